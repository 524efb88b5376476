"""Counts the records of a wider context inside and outside one item, by the codes of a column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faircube.engine.backends.database import Database
from faircube.engine.counting.contexts import Contexts, counted
from faircube.engine.stats.tables import Floats, Ints
from faircube.sql.encoded import Layout, counts_within_sql
from faircube.sql.quoting import indicator


@dataclass(frozen=True)
class Across:
    """The records of test[i], code[i] and cell[i] have the sums kinds[:, i].

    Test 2k is inside the item of split k, and test 2k + 1 is outside it.
    """

    test: Ints
    code: Ints
    cell: Ints
    kinds: Floats


def count_across(
    db: Database, layout: Layout, contexts: Contexts, splits: Sequence[tuple[int, int, str]]
) -> Across:
    """Each split is a wider context, an item, and a column of the encoded records. One pass."""
    wider, tests, strata = contexts.tests(np.array([parent for parent, _, _ in splits])), {}, {}
    for at, (parent, item, column) in enumerate(splits):
        tests[at] = wider[parent]
        strata[at] = f"2 * CAST({column} AS INTEGER) + {indicator(contexts.item_tests[item])}"
    found = db.frame(counts_within_sql(layout, tests, strata))
    split, stratum = (found[name].to_numpy().astype(np.int64) for name in ("context", "stratum"))
    return Across(2 * split + 1 - stratum % 2, stratum // 2, *counted(found, layout))
