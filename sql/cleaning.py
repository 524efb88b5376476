"""The SQL that cleans cells that were read as text."""

from collections.abc import Collection, Mapping, Sequence

from faircube.sql import quoting

# Blank, tab, line ends, no-break and zero-width spaces, and a stray byte-order mark.
SPACES = " \t\r\n\u00a0\u202f\u200b\ufeff"
# What may stand within a number: a blank, and no-break, figure and thin spaces.
GAPS = " \u00a0\u202f\u2007\u2009"
# The hyphen, the minus sign, and the figure, en and em dashes.
DASHES = "-\u2212\u2012\u2013\u2014"
# Dashes in place of a number, such as - or -,--
NIL = f"[{DASHES}]+([.,][{DASHES}]+)?"
_SPACES_SQL = " || ".join(f"CHR({ord(space)})" for space in SPACES)
TOTALS = r"(grand |sub[ -]?)?(totals?|sum|summe|gesamt|average):?"
LABEL_COLUMNS = 3
FEW_BRANCHES = 8

_NARROW = "".join(map(chr, range(0x21, 0x7F)))
# By blocks, since \PL takes 5 ms to compile, for each column of every query.
_NO_LETTERS = r"[^A-Za-z\xC0-\x{1FFF}\x{3005}-\x{FEFE}\x{FF21}-\x{FFDF}]*"


def _narrowed(cell: str, when: str, characters: str) -> str:
    """Full-width forms, as East Asian keyboards type them, in place of these ASCII characters."""
    wide = "".join(chr(ord(each) + 0xFEE0) for each in characters)
    narrowed = f"TRANSLATE({cell}, {quoting.string(wide)}, {quoting.string(characters)})"
    return f"CASE WHEN REGEXP_MATCHES({cell}, '{when}') THEN {narrowed} ELSE {cell} END"


def tidy(cell: str) -> str:
    wide_number = rf"^{_NO_LETTERS}[\x{{FF10}}-\x{{FF19}}]{_NO_LETTERS}$"
    number = _narrowed(f"NFC_NORMALIZE({cell})", wide_number, "0123456789.,-+%")
    return f"NULLIF(TRIM({number}, {_SPACES_SQL}), '')"


def tidy_quickly(cell: str) -> str:
    """The same as `tidy`, with next to no work for ASCII that has no outer spaces."""
    is_plain = f"{cell} >= '!' AND STRLEN({cell}) = LENGTH({cell}) AND {cell}[-1] >= '!'"
    return f"CASE WHEN {is_plain} THEN {cell} WHEN {cell} <> ' ' THEN {tidy(cell)} END"


def likeness(cell: str) -> str:
    """Equal for values that differ only in letter case, width, spacing or a final full stop."""
    narrowed = _narrowed(cell, r"[\x{FF01}-\x{FF5E}]", _NARROW)
    return rf"RTRIM(REGEXP_REPLACE(LOWER({narrowed}), '[\s\pZ]+', ' ', 'g'), '.')"


def without(cell: str, markers: Sequence[str]) -> str:
    """NULL for these markers, which are in lower case."""
    return f"CASE WHEN LOWER({cell}) NOT IN ({quoting.strings(markers)}) THEN {cell} END"


def as_written(cell: str, markers: Sequence[str], has_blanks: bool) -> str:
    """The cell as it is, or NULL for these markers. If it `has_blanks`, each is ''."""
    cell = f"COALESCE({cell}, '')" if has_blanks else cell
    folded = f"LOWER(COALESCE({tidy_quickly(cell)}, ''))"
    is_kept = f"{folded} NOT IN ({quoting.strings(markers)})"
    return f"CASE WHEN {is_kept} THEN {cell} END" if markers else cell


def respelled(cell: str, spellings: Mapping[str, str | None]) -> str:
    branches = " ".join(
        f"WHEN {quoting.string(old)} THEN {'NULL' if new is None else quoting.string(new)}"
        for old, new in spellings.items()
    )
    return f"CASE {cell} {branches} ELSE {cell} END"


def respelled_quickly(cell: str, spellings: Mapping[str, str]) -> str:
    """The same as `respelled`, whose every branch is a pass over the cells."""
    if len(spellings) <= FEW_BRANCHES:
        return respelled(cell, spellings)
    old, new = quoting.strings(spellings), quoting.strings(spellings.values())
    return f"COALESCE([{new}][LIST_POSITION([{old}], {cell})], {cell})"


def replaced(select: str, expressions: Mapping[str, str]) -> str:
    """The same rows, with an expression in place of each of these columns."""
    changes = [f"{sql} AS {quoting.name(name)}" for name, sql in expressions.items()]
    return f"SELECT * REPLACE ({', '.join(changes)}) FROM ({select})" if changes else select


def emptied(select: str, names: Sequence[str], empty: Collection[str]) -> str:
    """These columns of a SELECT, which need not have those that are to be `empty`."""
    columns = (f"{'CAST(NULL AS VARCHAR) AS ' * (x in empty)}{quoting.name(x)}" for x in names)
    return f"SELECT {', '.join(columns)} FROM ({select})"


def matches(cell: str, pattern: str) -> str:
    return f"REGEXP_FULL_MATCH({cell}, {quoting.string(pattern)})"


def _is_total(cells: Sequence[str]) -> str:
    labels = (matches(f"LOWER(TRIM({cell}))", TOTALS) for cell in cells[:LABEL_COLUMNS])
    return f"{quoting.any_of(labels)} IS TRUE"


def row_tests(cells: Sequence[str], header: Sequence[str]) -> dict[str, str]:
    """Predicates for the rows that may not be records."""
    filled = [f"NULLIF(TRIM({cell}), '')" for cell in cells]
    label = f"LOWER(COALESCE({', '.join(filled)}))"
    tests = {
        "blank": f"{label} IS NULL",
        "total": _is_total(cells),
        "header": "FALSE",
        "footnote": "FALSE",
    }
    if len(cells) > 1:
        same = [
            f"LOWER({tidy(c)}) = LOWER({quoting.string(h)})"
            for c, h in zip(cells, header, strict=True)
            if h
        ]
        tests["header"] = (
            f"CASE WHEN {same[0]} THEN ({quoting.all_of(same)}) IS TRUE ELSE FALSE END"
        )
    if len(cells) > 2:
        sentence = matches(filled[0], r"(?s).*\pL.*[ :].*|[#*].*")
        tests["footnote"] = f"(COALESCE({', '.join(filled[1:])}) IS NULL AND {sentence} IS TRUE)"
    return tests


def odd_rows_sql(relation: str, cells: Sequence[str], tests: Mapping[str, str]) -> str:
    """For each kind of odd row: how many, how many of them have no blank cell, and an example."""
    kind = " ".join(f"WHEN {test} THEN '{name}'" for name, test in tests.items())
    full = quoting.all_of(f"TRIM({cell}) <> ''" for cell in cells)
    return f"""\
SELECT CASE {kind} END, COUNT(*), {quoting.total(None, full)},
  MIN(CONCAT_WS(' ', {", ".join(cells)}))
FROM {relation} WHERE {quoting.any_of(tests.values())} GROUP BY 1"""


def any_odd_row_sql(relation: str, cells: Sequence[str], header: Sequence[str]) -> str:
    """A quick look, at the first columns only, for a row that `row_tests` could pick out."""
    first, second = (f"LOWER(TRIM({cell}))" for cell in (cells[0], cells[min(1, len(cells) - 1)]))
    label = f"{first} = '' OR {first} = LOWER({quoting.string(header[0])})"
    suspect = f"({label}) IS NOT FALSE OR ({second} = '') IS NOT FALSE OR {_is_total(cells)}"
    return f"SELECT 1 FROM {relation} WHERE {suspect} LIMIT 1"


def any_difference_sql(select: str, sets: Sequence[Sequence[str]]) -> str:
    """For each set of columns, whether they differ in any row."""
    tests = (
        quoting.any_of(f"TRIM({first}) IS DISTINCT FROM TRIM({other})" for other in others)
        for first, *others in sets
    )
    return f"SELECT {', '.join(f'BOOL_OR({test})' for test in tests)} FROM ({select})"


def fingerprint_sql(select: str) -> str:
    """Equal for two queries that give the same rows, in any order."""
    return f"SELECT COUNT(*), SUM(HASH(each_row)) FROM ({select}) AS each_row"
