"""Counts the encoded records once more, by which of a few contexts' items they hold."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from faircube.engine.backends.database import Database
from faircube.engine.counting.contexts import Contexts
from faircube.engine.stats.tables import Bools, Ints
from faircube.sql.encoded import Layout, patterns_sql


class Overlaps:
    """The records, by which of some contexts' items they hold.

    Each pattern has `n` records of one `cell`, and `adverse` of them are: all, or none.
    """

    def __init__(self, db: Database, layout: Layout, contexts: Contexts, rows: Ints) -> None:
        self.items = [frozenset(row[row > 0].tolist()) for row in contexts.items[rows]]
        places = {}
        codes = defaultdict(list)
        for item in sorted(frozenset().union(*self.items)):
            column = int(contexts.column_of_item[item])
            places[item] = column, item - layout.first_items[column]
            codes[column].append(places[item][1])
        patterns = db.frame(patterns_sql(codes, layout), shown=True)
        self._holds = {
            item: patterns[f"held{column}"].to_numpy() == code
            for item, (column, code) in places.items()
        }
        self.cell, is_adverse = np.divmod(patterns["outcome"].to_numpy(), 2)
        self.n = patterns["n"].to_numpy()
        self.adverse = self.n * is_adverse

    def holding(self, items: Iterable[int]) -> Bools:
        """The patterns that hold all of these items."""
        held = np.ones(len(self.n), dtype=bool)
        for item in items:
            held &= self._holds[item]
        return held
