"""HMDA's applications. A loan that a lender bought was applied for, and priced, at another."""

import re

from faircube.engine.records.conditions import Condition
from faircube.engine.records.schema import Schema
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.names import find_name, mentions
from faircube.sql import quoting
from faircube.sql.quoting import Predicate

ACTION, OPTION = "action_taken", "--layout"
# As in action_taken=1,6 and action_taken IN (1, 6).
_NAMES_PURCHASES = re.compile(
    r"action[-_ ]taken(\W|\d|\b(not|in|between|and)\b)*?(?<![\d.])6(?!\d)", re.IGNORECASE
)


def not_purchased(schema: Schema, settings: Settings) -> tuple[Condition, ...]:
    """Give the condition that sets purchased loans aside, unless the settings place them."""
    source, roles = settings.source, settings.roles
    name = find_name(ACTION, list(schema.columns)) if source.layout == "hmda" else None
    # A query is the user's own SQL, and has no ledger.
    if name is None or settings.command == "query":
        return ()
    sides = (roles.adverse, roles.favourable)
    asked = (*sides, roles.stages, roles.withdrew, roles.benchmark, source.query, roles.truth)
    asked_for = (*asked, *source.where, *source.define, *roles.protected)
    if all(mentions(side or "", ACTION) for side in sides) or any(
        _NAMES_PURCHASES.search(each or "") for each in asked_for
    ):
        return ()
    column = schema.columns[name]
    if (six := column.literal("6")) is None:
        return ()
    bought = Predicate(f"{column.sql} = {six}", f"{name} is 6")
    if not schema.db.rows(f"SELECT 1 FROM {schema.relation} WHERE {bought.sql} LIMIT 1"):
        return ()
    note = (
        "Purchased loans are set aside, as they were not applications to this lender. To audit "
        f"them, name their code, as in --where {name}=1,6."
    )
    if note not in schema.notes:
        schema.notes.append(note)
    others = quoting.any_of([f"{column.sql} <> {six}", f"{column.sql} IS NULL"])
    holds = Predicate(others, f"{name} is not 6")
    return (Condition(option=OPTION, holds=holds, fails=bought, columns=(column,)),)
