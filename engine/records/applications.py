"""HMDA's applications. A loan that a lender bought was applied for, and priced, at another."""

from collections.abc import Sequence
from contextlib import suppress

from faircube.engine.records.conditions import Condition
from faircube.engine.records.schema import Schema
from faircube.engine.settings.parsers import split_row
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.names import find_name
from faircube.sql import quoting
from faircube.sql.quoting import Predicate

ACTION, OPTION = "action_taken", "--layout"
_PURCHASED = {"6", "6.0"}


def not_purchased(
    schema: Schema, settings: Settings, where: Sequence[Condition]
) -> tuple[Condition, ...]:
    """Give the condition that sets purchased loans aside, unless the settings place them."""
    source, roles = settings.source, settings.roles
    name = find_name(ACTION, list(schema.columns)) if source.layout == "hmda" else None
    # A query is the user's own SQL, and has no ledger.
    if name is None or settings.command == "query":
        return ()
    sides = [_listed(side or "", schema) for side in (roles.adverse, roles.favourable)]
    # Such a decision sets them aside itself.
    if all(column == name and not values & _PURCHASED for column, values in sides):
        return ()
    column = schema.columns[name]
    if (six := column.literal("6")) is None:
        return ()
    bought = Predicate(f"{column.sql} = {six}", f"{name} is 6")
    is_named = _names_purchases(name, schema, settings)
    found = quoting.all_of([bought.sql, *(each.holds.sql for each in where)])
    if not schema.db.rows(f"SELECT 1 FROM {schema.relation} WHERE {found} LIMIT 1"):
        return ()
    note = (
        "Purchased loans are kept, as the settings name their code. They were not applications to "
        f"this lender. To leave them out, add --where '{name} <> 6'."
        if is_named
        else "Purchased loans are set aside, as they were not applications to this lender. To "
        f"audit them, name their code, as in --where {name}=1,6."
    )
    if note not in schema.notes:
        schema.notes.append(note)
    if is_named:
        return ()
    others = quoting.any_of([f"{column.sql} <> {six}", f"{column.sql} IS NULL"])
    holds = Predicate(others, f"{name} is not 6")
    return (Condition(option=OPTION, holds=holds, fails=bought, columns=(column,)),)


def _listed(source: str, schema: Schema) -> tuple[str | None, set[str]]:
    """The column and the values of COLUMN=A,B. SQL has no such column."""
    left, equals, right = source.partition("=")
    name = find_name(left, list(schema.columns)) if equals and right[:1] != "'" else None
    return name, {x.strip() for x in split_row(right.removeprefix("="))} if name else set()


def _names_purchases(action: str, schema: Schema, settings: Settings) -> bool:
    """Does a role or a filter compare the action with 6, itself or through a --define?"""
    from faircube.sql.user_sql import UnreadableSQLError, compared_values

    source, roles, used = settings.source, settings.roles, set[str | None]()

    def names_them(text: str) -> bool:
        column, values = _listed(text, schema)
        compared = {column: values} if column else {x.strip(): set() for x in text.split(",")}
        if not column:
            with suppress(UnreadableSQLError):
                compared |= compared_values(text)
        found = [(find_name(x, list(schema.columns)), own) for x, own in compared.items()]
        used.update(name for name, _ in found)
        return any(name == action and own & _PURCHASED for name, own in found)

    asked = (roles.adverse, roles.favourable, roles.stages, roles.withdrew, roles.benchmark)
    asked_for = (*asked, roles.truth, roles.outcome, *roles.protected, *roles.by, *roles.control)
    if any(map(names_them, filter(None, (*asked_for, source.query, *source.where)))):
        return True
    through = schema.lineage(schema.columns[name] for name in used if name)
    return any(names_them(sql) for name, (sql, _) in schema.derived.items() if name in through)
