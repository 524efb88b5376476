"""The SQL of the cube plan: one pass over `encoded`, then a roll-up of its small result."""

from __future__ import annotations

from math import prod

from faircube.sql import text
from faircube.sql.blocks import Block
from faircube.sql.encoded import Floor, Layout, integer_type


def block_sql(block: Block, layout: Layout) -> str:
    """A row for each frequent context of the block and each cell in it.

    c<i> is the context's item in column i, or NULL if it has none there. Of the cell's n records
    in that context, a had the adverse decision. A group's counts are a sum of cells, and its
    negated itemset's are the sum of the others.
    """
    columns = [f"c{column}" for column in block.spans]
    listed = ", ".join(columns)
    # Items outside their column's span are folded into one, which is never reported.
    having = [f"COALESCE(c{column}, 0) < {span}" for column, span in block.spans.items()]
    if block.is_cube:
        grouping = f"CUBE ({listed}), cell"
        if len(columns) > layout.depth:
            left_out = " + ".join(f"GROUPING({column})" for column in columns)
            having.append(f"{left_out} >= {len(columns) - layout.depth}")
    else:
        sets = ("(" + ", ".join(f"c{column}" for column in s) + ")" for s in block.sets)
        grouping = f"GROUPING SETS ({', '.join(sets)}), cell"
    sums = [f"{_held(floor)} OVER context AS held{i}" for i, floor in enumerate(layout.floors)]
    enough = (f"held{index} >= {floor.least}" for index, floor in enumerate(layout.floors))
    return f"""\
WITH cells AS (
{_pass_sql(block, layout)}
), cubed AS (
  SELECT {listed}, cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a
  FROM cells
  GROUP BY {grouping}
  HAVING {text.all_of(having)}
)
SELECT {listed}, cell, n, a
FROM (SELECT *, {", ".join(sums)} FROM cubed WINDOW context AS (PARTITION BY {listed})) AS summed
WHERE {text.all_of(enough)}"""


def _held(floor: Floor) -> str:
    if floor.cells is None:
        return "SUM(n)"
    return f"SUM(CASE WHEN cell IN ({', '.join(map(str, floor.cells))}) THEN n END)"


def _pass_sql(block: Block, layout: Layout) -> str:
    codes = {
        column: f"c{column}" if span == layout.sizes[column] else f"LEAST(c{column}, {span})"
        for column, span in block.spans.items()
    }
    keys = layout.outcomes * prod(span + 1 for span in block.spans.values())
    records = text.total(layout.weight)
    if keys >= 2**63:
        selected = ", ".join(f"{code} AS c{column}" for column, code in codes.items())
        positions = ", ".join(str(position + 1) for position in range(len(codes) + 2))
        return (
            f"  SELECT {selected}, outcome // 2 AS cell, outcome % 2 AS adverse, {records} AS n\n"
            f"  FROM encoded GROUP BY {positions}"
        )
    # One packed key is faster to group by than its columns.
    kind = integer_type(keys)
    packed, unpacked, stride = [f"CAST(outcome AS {kind})"], [], layout.outcomes
    for column, span in block.spans.items():
        packed.append(f"{stride} * CAST({codes[column]} AS {kind})")
        unpacked.append(f"k // {stride} % {span + 1} AS c{column}")
        stride *= span + 1
    return f"""\
  SELECT {", ".join(unpacked)}, k % {layout.outcomes} // 2 AS cell, k % 2 AS adverse, n
  FROM (SELECT {" + ".join(packed)} AS k, {records} AS n FROM encoded GROUP BY 1) AS packed"""
