"""Which of a classifier's classes are adverse."""

from __future__ import annotations

from dataclasses import dataclass, replace

from faircube.engine.errors import InputError, listed
from faircube.engine.models.ruleset import Label, RuleSet
from faircube.engine.models.validation import label_key
from faircube.engine.records.schema import Schema
from faircube.engine.settings import role_hints
from faircube.engine.settings.parsers import split_row
from faircube.engine.settings.settings import Settings
from faircube.sql.columns import Column


@dataclass(frozen=True)
class Sides:
    target: Column
    adverse: tuple[Label, ...]

    def deciding(self, settings: Settings, column: Column) -> Settings:
        """The settings with this column's adverse classes as its decision."""
        literals = ", ".join(column.literal(str(label)) or "NULL" for label in self.adverse)
        roles = replace(settings.roles, adverse=f"({column.sql} IN ({literals}))", favourable=None)
        return replace(settings, roles=roles)


def read_sides(ruleset: RuleSet, schema: Schema, settings: Settings) -> Sides:
    roles, classes = settings.roles, ruleset.classes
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
        schema.notes += [f"Took {listed(adverse)} as adverse. To choose, give --adverse."] * bool(
            adverse
        )
    if not 0 < len(adverse) < len(classes):
        raise InputError(
            f"Say which of the classes {listed(classes)} are adverse, as in --adverse "
            f"{target.name}={classes[-1]}."
        )
    return Sides(target, tuple(adverse))
