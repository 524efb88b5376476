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
_SEXES = ({"female", "male"}, {"f", "m"}, {"woman", "man"}, {"women", "men"})
_PAINTS = ("red", "blue", "green", "silver", "grey", "gray")
_FILLERS = "is|was|got|flag|final|loan|application|person"
_HINTED = 1


def suggest_roles(profiles: Sequence[Profile], given: Mapping[str, Any]) -> dict[str, Any]:
    """Options for the roles that have not been given."""
    suggested: dict[str, Any] = {}
    usable = [each for each in profiles if each.binned and not each.is_identifier]
    if not given.keys() & {"adverse", "favourable", "outcome"}:
        suggested |= _best_decision(usable) or _amount(profiles)
    if "protected" not in given:
        groups = tuple(
            each.name
            for each in usable
            if _is_protected(each)
            and each.distinct > 1
            and each.binned
            and (each.binned.values <= _MOST_GROUPS or each.column.kind in ("date", "timestamp"))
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


def _is_protected(profile: Profile) -> bool:
    """Tell by its name, or else by values such as Female and Male."""
    values = {value.lower() for value in profile.commonest}
    is_sex = any(pair <= values for pair in _SEXES) and profile.distinct <= 4
    is_race = {"white", "black"} <= values and values.isdisjoint(_PAINTS)
    return is_sex or is_race or role_hints.is_protected(profile.name)


def _amount(profiles: Sequence[Profile]) -> dict[str, str]:
    """Take the whole of pay, or else a price, or else a part of pay."""
    names = [
        x.name for x in profiles if x.column.kind in ("integer", "real", "mixed") and x.distinct > 1
    ]
    pay = list(filter(role_hints.is_part_of_pay, names))
    found = [
        *((name, "lower") for name in pay if role_hints.is_wage(name)),
        *((name, "higher") for name in names if mentions(role_hints.PRICE, name)),
        *((name, "lower") for name in pay),
    ]
    return dict(zip(("outcome", "worse"), found[0], strict=True)) if found else {}


def _best_decision(profiles: Sequence[Profile]) -> dict[str, str]:
    few = [each for each in profiles if 2 <= each.distinct < EXAMPLES and not _is_protected(each)]
    few = [each for each in few if not mentions(role_hints.EARLIER, each.name)]
    guesses = [guess for each in few if (guess := _decision(each))]
    if any(role_hints.has_only(role_hints.DECISION, each.name) for each in few):
        # If its values say nothing, the user must choose among them.
        guesses = [guess for guess in guesses if guess[0] > _HINTED]
    best = max(guesses, key=lambda guess: guess[0], default=None)
    return {best[1]: best[2]} if best else {}


def _decision(profile: Profile) -> tuple[int, str, str] | None:
    """How sure the guess is, the option, and its condition."""
    name, values = profile.name, profile.commonest
    sides = {"adverse": role_hints.ADVERSE, "favourable": role_hints.FAVOURABLE}
    telling = "|".join([*sides.values(), role_hints.DECISION])
    # `denied` and `decision` say more than `failed_to_appear`, and that more than `status`.
    sureness = _HINTED * mentions(telling, name)
    sureness += role_hints.has_only(f"{telling}|{_FILLERS}", name)
    yes = [value for value in values if value.lower() in _YES]
    for option, words in sides.items():
        if mentions(words, name) and len(values) == 2 and len(yes) == 1:
            return sureness, option, _condition(name, yes)
    if sureness or mentions(role_hints.OUTCOME, name):
        # "not approved" is adverse, and "<=50K" is the lesser of two incomes.
        adverse = [v for v in values if _is_adverse(v) or (len(values) == 2 and v[0] == "<")]
        if 0 < len(adverse) < len(values):
            return sureness, "adverse", _condition(name, sorted(adverse))
        favourable = [v for v in values if mentions(role_hints.FAVOURABLE, v)]
        if sureness and 0 < len(favourable) < len(values):
            return sureness, "favourable", _condition(name, sorted(favourable))
    return None


def _is_adverse(value: str) -> bool:
    negated = mentions("not|non|no", value)
    return mentions(role_hints.FAVOURABLE if negated else role_hints.ADVERSE, value)


def _condition(name: str, values: Sequence[str]) -> str:
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(values)
    return f"{name}={row.getvalue()}"
