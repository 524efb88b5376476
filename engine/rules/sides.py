"""Which of a classifier's classes are adverse."""

from dataclasses import dataclass

from faircube.engine.errors import InputError, listed
from faircube.engine.models.ruleset import Label, RuleSet
from faircube.engine.models.validation import label_key
from faircube.engine.records.decision import Decision, read_decision
from faircube.engine.records.schema import Schema
from faircube.engine.settings import role_hints
from faircube.engine.settings.options import Roles
from faircube.engine.settings.parsers import split_row
from faircube.sql.columns import Column


@dataclass(frozen=True)
class Sides:
    """The column of recorded classes, and the classes that are adverse."""

    target: Column
    adverse: tuple[Label, ...]

    def decision(self, schema: Schema, column: Column) -> Decision:
        """The decision by which this column's adverse classes are adverse."""
        literals = ", ".join(column.literal(str(label)) or "NULL" for label in self.adverse)
        decision = read_decision(schema, f"({column.sql} IN ({literals}))")
        assert decision
        return decision


def read_sides(ruleset: RuleSet, schema: Schema, roles: Roles) -> Sides:
    classes = ruleset.classes
    if roles.adverse and roles.favourable:
        raise InputError(
            "Give --adverse or --favourable, not both: every class is one or the other."
        )
    name, _, values = (roles.adverse or roles.favourable or "").partition("=")
    name = (ruleset.target if name in ("", "prediction") else name) or ""
    if not name:
        raise InputError(
            "Name the recorded decision and its adverse class, as in --adverse credit=bad."
        )
    target = schema.column(name.strip(), "The recorded class")
    if values:
        named = {label_key(value).casefold() for value in split_row(values)}
        chosen = [label for label in classes if label_key(label).casefold() in named]
        adverse = [label for label in classes if (label in chosen) == bool(roles.adverse)]
    else:
        adverse = [c for c in classes if role_hints.mentions(role_hints.ADVERSE, str(c))]
        if adverse:
            schema.notes.append(f"Took {listed(adverse)} as adverse. To choose, give --adverse.")
    if not 0 < len(adverse) < len(classes):
        raise InputError(
            f"Say which of the classes {listed(classes)} are adverse, as in --adverse "
            f"{target.name}={classes[-1]}."
        )
    return Sides(target, tuple(adverse))
