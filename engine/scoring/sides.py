"""The sets of records that a scorecard tells of: each group, its reference, and everyone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from faircube.engine.counting.comparisons import REST, groups_of
from faircube.engine.counting.strata import count_everyone
from faircube.engine.records.records import Records
from faircube.engine.stats.tables import Bools
from faircube.sql.quoting import EVERYONE, Predicate


@dataclass(frozen=True)
class Sides:
    """`cells` is [side, cell], and the first side is everyone.

    `rows` has a row for each group, with its `side` and that of its reference (`against`), and one
    for each reference that is not a group itself. `among` names the columns that divide them.
    """

    cells: Bools
    rows: pl.DataFrame

    @classmethod
    def of(cls, records: Records) -> Sides:
        every = np.arange(len(records.cells.n))
        cells, numbers, rows = [np.ones(len(every), dtype=bool)], {EVERYONE.sql: 0}, []

        def side(who: Predicate, held: Bools) -> dict[str, object]:
            if numbers.setdefault(who.sql, len(cells)) == len(cells):
                cells.append(held)
            return {"group": who.words, "protected": who.sql, "side": numbers[who.sql]}

        for partition in records.partitions:
            among = [x.label for x in records.attributes if x.lineage <= partition.lineage]
            label, references = {"among": " and ".join(among)}, {}
            for group in groups_of(count_everyone(records), [partition], None):
                reference = REST if group.fixed_reference is None else group.fixed_reference
                own, theirs = group.sides(every, reference)
                other = side(group.reference_predicate(reference), theirs)
                against = {"reference": other["protected"], "against": other["side"]}
                rows.append(
                    label | side(group.predicate, own) | against | {"versus": other["group"]}
                )
                if len(partition.rests) == 1 or reference not in (REST, *partition.rests):
                    references[other["protected"]] = label | other
            rows += references.values()
        return cls(np.array(cells), pl.DataFrame(rows, infer_schema_length=None))
