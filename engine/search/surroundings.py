"""Sets a context's odds ratio against that of its surroundings, within like parts of both.

Pooling records of unlike risk shrinks an odds ratio. So where one odds ratio holds everywhere, a
narrow band of middling risk still looks stronger, on both scales, than all the rest together.
"""

import numpy as np

from faircube.engine.counting.across import count_across
from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.parts import Parts
from faircube.engine.stats.screens import RateScreen, turned
from faircube.engine.stats.stratified import Strata
from faircube.engine.stats.tables import Bools, Floats, Ints


def stratified_contrast(
    parts: Parts,
    contexts: Contexts,
    group: Group,
    screen: RateScreen,
    *,
    rows: Ints,
    references: Ints,
    is_turned: Bools,
    design_effects: Floats,
) -> Floats:
    """Give each context's least z-score against the remainder of a parent.

    Both are stratified by the column in which they differ. It is infinite where that cannot be
    done. `design_effects` is [context, inside or outside].
    """
    owner, position = np.nonzero(contexts.items[rows])
    items, parents = contexts.items[rows][owner, position], contexts.parents[rows][owner, position]
    columns = map(parts.code, contexts.column_of_item[items].tolist())
    splits = list(zip(parents.tolist(), items.tolist(), columns, strict=True))
    found = count_across(parts.db, parts.layout, contexts, splits)
    test, code, cell, kinds = found.test, found.code, found.cell, found.kinds
    keys, stratum = np.unique(test * (code.max() + 1) + code, return_inverse=True)
    sides = group.sides(cell, references[owner[test // 2]])
    sums = np.array([[np.bincount(stratum, kind * side) for side in sides] for kind in kinds])
    test = keys // (code.max() + 1)
    tables = screen.tables(turned(sums, is_turned[owner[test // 2]]))
    tables = tables[has_both := sums[0].min(axis=0) > 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = Strata.of(tables, test[has_both], 2 * len(splits)).ratio("olift", tables, 0)
    centre, variance = odds.centre.reshape(-1, 2), odds.error.reshape(-1, 2) ** 2
    z = (centre[:, 0] - centre[:, 1]) / np.sqrt((variance * design_effects[owner]).sum(axis=1))
    least = np.full(len(rows), np.inf)
    np.fmin.at(least, owner, z)
    return least
