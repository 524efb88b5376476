"""The line that says which reference was chosen for a column, and why."""

from itertools import pairwise

from faircube.engine.result.manifest import About

_WHY = {
    "best": "the best-treated {} with 10% or more of the records",
    "largest": "the largest {}",
    "kept": "as in the baseline",
}


def chosen_references(about: About) -> list[str]:
    lines, each = [], [(about.words(x), why) for x, why in about.references.items()]
    for (first, why), (second, then) in pairwise([*each, ("", "")]):
        if why in _WHY and then == "next":
            lines.append(
                f"Reference: {first}, {_WHY[why].format('group')}; for that group, {second}"
            )
        elif why in _WHY:
            # The audited group was not among those to choose from.
            lines.append(f"Reference: {first}, {_WHY[why].format('other group')}")
    return lines
