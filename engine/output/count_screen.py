"""The screen of `count`: the first few contexts, and how to get them all."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import Counts
from faircube.engine.output.wording import Screen, counted, grid, heading, ledger_lines, line
from faircube.engine.records.totals import Ledger

_ROWS = 20
_GROUPS = 3


def count_screen(
    counts: Counts, groups: Sequence[Group], ledger: Ledger, top: int | None
) -> Screen:
    contexts = counts.contexts
    rows = np.arange(min(len(contexts), _ROWS if top is None else top + 1))
    words, support = contexts.words(rows), counts.support[rows]
    screen: Screen = [
        line(f"{counted(len(contexts), 'frequent context')}, counting everyone as one.", "bold")
    ]
    if not groups:
        cells = zip(words, (f"{n:,}" for n in support), strict=True)
        screen += [line(""), grid(["context", "support"], cells)]
    for group in groups[:_GROUPS]:
        fixed = group.fixed_reference
        against = "the best treated" if fixed is None else group.reference_predicate(fixed).words
        numbers = np.array([support, *group.tables(rows, group.references(rows)).counts]).T
        screen += [
            *heading(f"Group: {group.predicate.words}. Reference: {against}."),
            grid(
                ["context", "support", "a1", "n1", "a2", "n2"],
                (
                    [text, *(f"{n:,.0f}" for n in row)]
                    for text, row in zip(words, numbers, strict=True)
                ),
            ),
        ]
    if len(rows) < len(contexts) or len(groups) > _GROUPS:
        screen += [
            line(""),
            line("These are the first rows. For all, add --output FILE or --format csv."),
        ]
    return screen + ledger_lines(ledger)
