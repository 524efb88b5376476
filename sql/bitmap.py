"""The SQL of the bitmap plan, for small tables searched deeply. DuckDB only.

A context's cover is the set of its rows, as 64-bit words. Columns are taken one at a time: each
cover so far is ANDed with each item of the next column, and kept if enough bits are left.

All the rows of a word have the same outcome and weight, so counting needs no masks. A row of
weight 5 appears once with weight 1 and once with weight 4.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from faircube.sql import quoting
from faircube.sql.encoded import Layout, integer_type

# A cover of up to this many words is one row of a table. A longer one is a row for each word that
# is not zero, and few are, since the records are sorted first.
WIDEST = 40


@dataclass(frozen=True)
class Word:
    """64 rows of a bitmap."""

    outcome: int
    weight: int


def column_order(layout: Layout) -> list[int]:
    """Columns of many items first: the last are tried against the most covers."""
    return sorted(range(len(layout.sizes)), key=lambda column: -layout.sizes[column])


def bits_sql(layout: Layout) -> str:
    """Give each row of `encoded` a bit in a word."""
    columns = ", ".join(f"c{column}" for column in column_order(layout))
    source = "(SELECT *, 1 AS worth FROM encoded)"
    if layout.weighted:
        source = (
            "(SELECT encoded.*, CAST(1 AS BIGINT) << power AS worth "
            "FROM encoded, RANGE(50) AS powers(power) WHERE (weight >> power) & 1 = 1)"
        )
    return f"""\
SELECT {columns}, outcome, worth,
  CAST(DENSE_RANK() OVER (ORDER BY outcome, worth, place // 64) - 1 AS INTEGER) AS word,
  CAST(1 AS UBIGINT) << CAST(place % 64 AS UBIGINT) AS bit
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY outcome, worth ORDER BY {columns}) - 1 AS place
  FROM {source}
)"""


WORDS_SQL = (
    f"SELECT MIN(outcome), MIN(worth) FROM bits GROUP BY word ORDER BY word LIMIT {WIDEST + 1}"
)


def items_sql(layout: Layout) -> str:
    """The words of every item. Item 0 is everyone."""
    items = [
        f"CASE WHEN c{column} < {size} THEN {first} + CAST(c{column} AS INTEGER) END"
        for column, (size, first) in enumerate(zip(layout.sizes, layout.first_items, strict=False))
    ]
    return f"""\
SELECT item, word, outcome, worth, BIT_OR(bit) AS bits
FROM (SELECT UNNEST([0, {", ".join(items)}]) AS item, word, outcome, worth, bit FROM bits)
WHERE item IS NOT NULL GROUP BY item, word, outcome, worth"""


def _counts(layout: Layout) -> list[str]:
    return [f"{name}{cell}" for cell in layout.cells for name in "an"]


def _root_sql(layout: Layout) -> str:
    """The first row of the table `contexts`: everyone, whose counts are not needed."""
    zeros = ", ".join(f"CAST(0 AS {_count_type(layout)}) AS {name}" for name in _counts(layout))
    return f"SELECT 0 AS parent, 0 AS item, 0 AS depth, {zeros}"


def _count_type(layout: Layout) -> str:
    return "BIGINT" if layout.weighted else integer_type(layout.rows)


def contexts_sql(layout: Layout) -> str:
    """Each context is its parent and one more item. A cell's n records hold a adverse ones."""
    return f"SELECT rowid AS id, parent, item, {', '.join(_counts(layout))} FROM contexts"


def _items_of(column: int, table: str, layout: Layout) -> str:
    first, after = layout.first_items[column : column + 2]
    return f"(SELECT * FROM {table} WHERE item BETWEEN {first} AND {after - 1}) AS i"


def _is_frequent(layout: Layout) -> str:
    return quoting.all_of(
        " + ".join(f"n{cell}" for cell in floor.cells or layout.cells) + f" >= {floor.least}"
        for floor in layout.min_supports
    )


@dataclass(frozen=True)
class Sparse:
    """The plan for many words.

    The table `covers` has a row for each context and each of its words that is not zero.
    """

    layout: Layout

    def tables(self) -> dict[str, str]:
        return {
            "contexts": _root_sql(self.layout),
            "covers": "SELECT 0 AS id, 0 AS depth, word, bits FROM items WHERE item = 0",
        }

    def extend(self, column: int) -> str:
        """Add the frequent contexts that are one found before, with an item of this column."""
        layout = self.layout
        records = "BIT_COUNT(c.bits & i.bits)" + (" * worth" if layout.weighted else "")
        sums = [
            f"SUM(CASE WHEN outcome {test} THEN records ELSE 0 END) AS {name}{cell}"
            for cell in layout.cells
            for name, test in (("a", f"= {2 * cell + 1}"), ("n", f">> 1 = {cell}"))
        ]
        return f"""\
INSERT INTO contexts SELECT parent, item, depth + 1,{quoting.lines(sums)}
FROM (
  SELECT c.id AS parent, item, depth, outcome, {records} AS records
  FROM covers AS c JOIN {_items_of(column, "items", layout)} USING (word)
  WHERE c.bits & i.bits <> 0
)
GROUP BY parent, item, depth HAVING {_is_frequent(layout)}"""

    def cover(self, column: int) -> str | None:
        """Add the covers of the contexts that `extend` found."""
        return f"""\
INSERT INTO covers SELECT k.rowid, k.depth, word, c.bits & i.bits
FROM covers AS c JOIN {_items_of(column, "items", self.layout)} USING (word)
JOIN contexts AS k ON k.parent = c.id AND k.item = i.item
WHERE c.bits & i.bits <> 0 AND k.depth < {self.layout.depth}"""


@dataclass(frozen=True)
class Wide:
    """The plan for few words.

    Each row of `contexts` holds its own cover, the words side by side.
    """

    layout: Layout
    words: Sequence[Word]

    def tables(self) -> dict[str, str]:
        words = [
            f"BIT_OR(CASE WHEN word = {index} THEN bits ELSE 0 END) AS w{index}"
            for index in range(len(self.words))
        ]
        root = _root_sql(self.layout)
        return {
            "wide_items": f"SELECT item,{quoting.lines(words)}\nFROM items GROUP BY item",
            "contexts": f"{root}, * EXCLUDE (item) FROM wide_items WHERE item = 0",
        }

    def extend(self, column: int) -> str:
        layout = self.layout
        words = ", ".join(f"c.w{n} & i.w{n} AS w{n}" for n in range(len(self.words)))
        sums = []
        for cell in layout.cells:
            sums.append(f"{self._records(2 * cell + 1)} AS a{cell}")
            sums.append(f"a{cell} + {self._records(2 * cell)} AS n{cell}")
        return f"""\
INSERT INTO contexts BY NAME SELECT * FROM (
  SELECT *,{quoting.lines(sums)}
  FROM (
    SELECT c.rowid AS parent, i.item, depth + 1 AS depth, {words}
    FROM contexts AS c, {_items_of(column, "wide_items", layout)} WHERE depth < {layout.depth}
  )
)
WHERE {_is_frequent(layout)}"""

    def cover(self, column: int) -> str | None:
        return None

    def _records(self, outcome: int) -> str:
        terms = [
            f"CAST(BIT_COUNT(w{index}) AS {_count_type(self.layout)})"
            + (f" * {word.weight}" if word.weight > 1 else "")
            for index, word in enumerate(self.words)
            if word.outcome == outcome
        ]
        return " + ".join(terms) or "0"
