"""Roles guessed from columns' names and values. They are for the user to check."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from faircube.engine.inspection.profile import EXAMPLES, Profile
from faircube.engine.settings import role_hints
from faircube.engine.settings.role_hints import mentions

_YES = ("yes", "y", "true", "1")
_MOST_GROUPS = 50


def suggest_roles(profiles: Sequence[Profile], given: Mapping[str, Any]) -> dict[str, Any]:
    """Options for the roles that have not been given."""
    suggested: dict[str, Any] = {}
    usable = [each for each in profiles if each.binned and not each.is_identifier]
    if not given.keys() & {"adverse", "favourable"}:
        guesses = (guess for each in usable if (guess := _decision(each)))
        # A name such as `denied` says more than one such as `status`.
        if best := max(guesses, key=lambda guess: guess[0], default=None):
            suggested[best[1]] = best[2]
    if "protected" not in given:
        groups = tuple(
            each.name
            for each in usable
            if mentions(role_hints.PROTECTED, each.name)
            and each.distinct > 1
            and each.binned
            and each.binned.values <= _MOST_GROUPS
        )
        suggested |= {"protected": groups} if groups else {}
    # A column named weight may be a person's, so only a plain word for a count is trusted.
    weights = [
        each.name
        for each in profiles
        if each.name.lower() in role_hints.WEIGHT
        and each.column.kind == "integer"
        and not each.unknown
        and int(each.least or -1) >= 0
    ]
    if weights and "weight" not in given:
        suggested["weight"] = weights[0]
    return suggested


def _decision(profile: Profile) -> tuple[int, str, str] | None:
    """How sure the guess is, the option, and its condition."""
    name, values = profile.name, profile.commonest
    if not 2 <= profile.distinct < EXAMPLES or mentions(role_hints.PROTECTED, name):
        return None
    sides = {"adverse": role_hints.ADVERSE, "favourable": role_hints.FAVOURABLE}
    yes = [value for value in values if value.lower() in _YES]
    for option, words in sides.items():
        if mentions(words, name) and len(values) == 2 and len(yes) == 1:
            return 2, option, _condition(name, yes)
    telling = mentions("|".join(sides.values()), name)
    if telling or mentions(role_hints.OUTCOME, name):
        # "not approved" is adverse, and "<=50K" is the lesser of two incomes.
        adverse = [v for v in values if _is_adverse(v) or (len(values) == 2 and v[0] == "<")]
        if 0 < len(adverse) < len(values):
            return 1 + telling, "adverse", _condition(name, sorted(adverse))
    return None


def _is_adverse(value: str) -> bool:
    negated = mentions("not|non|no", value)
    return mentions(role_hints.FAVOURABLE if negated else role_hints.ADVERSE, value)


def _condition(name: str, values: Sequence[str]) -> str:
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(values)
    return f"{name}={row.getvalue()}"
