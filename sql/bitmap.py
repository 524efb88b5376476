"""The SQL of the bitmap plan, for small tables searched deeply. DuckDB only.

A context's cover is the set of its rows, as 64-bit words. Columns are taken one at a time: each
cover so far is ANDed with each item of the next column, and kept if enough bits are left.

All the rows of a word have the same weight. A row of weight 5 appears once with weight 1 and once
with weight 4.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from faircube.sql import quoting
from faircube.sql.encoded import Layout, integer_type

# A cover of up to this many words is one row of a table. A longer one is a row for each word that
# is not zero, and few are, since the records are sorted first.
WIDEST = 40


@dataclass(frozen=True)
class Mask:
    """The bits of a word whose rows have one outcome."""

    word: int
    outcome: int
    weight: int
    bits: int


def column_order(layout: Layout) -> list[int]:
    """Columns of many items first: the last are tried against the most covers."""
    return sorted(range(len(layout.sizes)), key=lambda column: -layout.sizes[column])


def _worths(layout: Layout) -> str:
    if not layout.weighted:
        return "(SELECT *, 1 AS worth FROM encoded)"
    return (
        "(SELECT encoded.*, CAST(1 AS BIGINT) << power AS worth "
        "FROM encoded, RANGE(50) AS powers(power) WHERE (weight >> power) & 1 = 1)"
    )


def is_narrow_sql(layout: Layout) -> str:
    """Do the records fit in few enough words for `Wide`?"""
    words = f"SELECT (COUNT(*) + 63) // 64 AS words FROM {_worths(layout)} GROUP BY worth"
    return f"SELECT SUM(words) <= {WIDEST} FROM ({words})"


def bits_sql(layout: Layout, *, mixes_outcomes: bool) -> str:
    """Give each row of `encoded` a bit in a word."""
    columns = ", ".join(f"c{column}" for column in column_order(layout))
    apart = "worth" if mixes_outcomes else "outcome, worth"
    return f"""\
SELECT {columns}, outcome, worth,
  CAST(DENSE_RANK() OVER (ORDER BY {apart}, place // 64) - 1 AS INTEGER) AS word,
  CAST(1 AS UBIGINT) << CAST(place % 64 AS UBIGINT) AS bit
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY {apart} ORDER BY outcome, {columns}) - 1 AS place
  FROM {_worths(layout)}
)"""


MASKS_SQL = "SELECT word, outcome, worth, bits FROM items WHERE item = 0 ORDER BY word, outcome"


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


def _count_type(layout: Layout) -> str:
    return "BIGINT" if layout.weighted else integer_type(layout.rows)


def _items_of(column: int, table: str, layout: Layout) -> str:
    first, after = layout.first_items[column : column + 2]
    return f"(SELECT * FROM {table} WHERE item BETWEEN {first} AND {after - 1}) AS i"


@dataclass(frozen=True)
class Sparse:
    """The plan for many words.

    The table `covers` has a row for each context and each of its words that is not zero. All the
    rows of a word have the same outcome.
    """

    layout: Layout

    def tables(self) -> dict[str, str]:
        kind = _count_type(self.layout)
        zeros = ", ".join(f"CAST(0 AS {kind}) AS {name}" for name in _counts(self.layout))
        return {
            "contexts": f"SELECT 0 AS parent, 0 AS item, 0 AS depth, {zeros}",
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
        enough = quoting.all_of(
            " + ".join(f"n{cell}" for cell in floor.cells or layout.cells) + f" >= {floor.least}"
            for floor in layout.min_supports
        )
        return f"""\
INSERT INTO contexts SELECT parent, item, depth + 1,{quoting.lines(sums)}
FROM (
  SELECT c.id AS parent, item, depth, outcome, SUM({records}) AS records
  FROM covers AS c JOIN {_items_of(column, "items", layout)} USING (word)
  WHERE c.bits & i.bits <> 0 GROUP BY c.id, item, depth, outcome
)
GROUP BY parent, item, depth HAVING {enough}"""

    def cover(self, column: int) -> str | None:
        """Add the covers of the contexts that `extend` found."""
        return f"""\
INSERT INTO covers SELECT k.rowid, k.depth, word, c.bits & i.bits
FROM covers AS c JOIN {_items_of(column, "items", self.layout)} USING (word)
JOIN contexts AS k ON k.parent = c.id AND k.item = i.item
WHERE c.bits & i.bits <> 0 AND c.depth < {self.layout.depth - 1}"""

    def counted(self) -> str:
        """Each context is its parent and one more item. A cell's n records hold a adverse ones."""
        return f"SELECT rowid AS id, parent, item, {', '.join(_counts(self.layout))} FROM contexts"


@dataclass(frozen=True)
class Wide:
    """The plan for few words.

    Each row of `contexts` holds its own cover, the words side by side. Only the frequent contexts
    are counted by cell, so many cells cost little.
    """

    layout: Layout
    masks: Sequence[Mask]

    @property
    def _words(self) -> range:
        return range(self.masks[-1].word + 1)

    def tables(self) -> dict[str, str]:
        words = [f"BIT_OR(CASE WHEN word = {n} THEN bits ELSE 0 END) AS w{n}" for n in self._words]
        return {
            "wide_items": f"SELECT item,{quoting.lines(words)}\nFROM items GROUP BY item",
            "contexts": "SELECT 0 AS parent, 0 AS depth, * FROM wide_items WHERE item = 0",
        }

    def extend(self, column: int) -> str:
        layout = self.layout
        words = ", ".join(f"c.w{n} & i.w{n} AS w{n}" for n in self._words)
        enough = quoting.all_of(
            f"{self._records(floor.cells or layout.cells)} >= {floor.least}"
            for floor in layout.min_supports
        )
        return f"""\
INSERT INTO contexts SELECT * FROM (
  SELECT c.rowid AS parent, depth + 1 AS depth, i.item, {words}
  FROM contexts AS c, {_items_of(column, "wide_items", layout)} WHERE depth < {layout.depth}
)
WHERE {enough}"""

    def cover(self, column: int) -> str | None:
        return None

    def counted(self) -> str:
        sums = [
            f"{self._records([cell], adverse=name == 'a')} AS {name}{cell}"
            for cell in self.layout.cells
            for name in "an"
        ]
        return f"SELECT rowid AS id, parent, item,{quoting.lines(sums)}\nFROM contexts"

    def _records(self, cells: Collection[int], *, adverse: bool = False) -> str:
        """How many records of a cover are in these cells; or only the adverse ones."""
        kind, terms = _count_type(self.layout), []
        for word, group in groupby(self.masks, lambda mask: mask.word):
            masks = list(group)
            own = [m for m in masks if m.outcome // 2 in cells and (m.outcome % 2 or not adverse)]
            if own:
                mask = "" if own == masks else f" & CAST({sum(m.bits for m in own)} AS UBIGINT)"
                weight = f" * {own[0].weight}" if own[0].weight > 1 else ""
                terms.append(f"CAST(BIT_COUNT(w{word}{mask}) AS {kind}){weight}")
        return " + ".join(terms) or f"CAST(0 AS {kind})"
