"""The SQL for HMDA's files: race, ethnicity and sex from their codes, and what copies lose.

Each derivation takes the file's own name for each column. What is not available is NULL.
"""

import re
from collections.abc import Mapping, Sequence

from faircube.sql import quoting

_MINORITIES = {
    "American Indian or Alaska Native": "1",
    "Asian": "2[1-7]?",
    "Black or African American": "3",
    "Native Hawaiian or Other Pacific Islander": "4[1-4]?",
}
_WHITE, _HISPANIC, _NOT_HISPANIC = "5", "1[1-4]?", "2"
_MALE, _FEMALE = "[16]", "[26]"


def _has(names: Mapping[str, str], field: str, code: str) -> str:
    """Does any of the field's columns hold such a code?"""
    cells = [own for name, own in names.items() if re.fullmatch(rf"{field}(_\d)?", name)]
    if not cells:
        return "FALSE"
    return rf"REGEXP_MATCHES(CONCAT_WS(' ', {quoting.names(cells)}), '(^| ){code}(\.0)?( |$)')"


def _race(names: Mapping[str, str]) -> str:
    own = {race: _has(names, "applicant_race", code) for race, code in _MINORITIES.items()}
    minorities = " + ".join(f"CAST({test} AS INTEGER)" for test in own.values())
    each = "\n  ".join(f"WHEN {test} THEN '{race}'" for race, test in own.items())
    white = _has(names, "applicant_race", _WHITE)
    other_minority = _has(names, "co_applicant_race", f"({'|'.join(_MINORITIES.values())})")
    return f"""CASE
  WHEN {minorities} > 0 AND {_has(names, "co_applicant_race", _WHITE)} THEN 'Joint'
  WHEN {minorities} > 1 THEN '2 or more minority races'
  {each}
  WHEN {white} AND {other_minority} THEN 'Joint'
  WHEN {white} THEN 'White'
END"""


def _either(names: Mapping[str, str], field: str, values: Mapping[str, str]) -> str:
    """One of two values. It is Joint if the applicant has one and anyone has the other."""
    first, second = values
    a, b = (_has(names, f"applicant_{field}", code) for code in values.values())
    co_a, co_b = (_has(names, f"co_applicant_{field}", code) for code in values.values())
    return f"""CASE
  WHEN ({a} AND ({b} OR {co_b})) OR ({b} AND {co_a}) THEN 'Joint'
  WHEN {a} THEN '{first}'
  WHEN {b} THEN '{second}'
END"""


def _ethnicity(names: Mapping[str, str]) -> str:
    values = {"Hispanic or Latino": _HISPANIC, "Not Hispanic or Latino": _NOT_HISPANIC}
    return _either(names, "ethnicity", values)


def _sex(names: Mapping[str, str]) -> str:
    return _either(names, "sex", {"Male": _MALE, "Female": _FEMALE})


DERIVED = {"derived_race": _race, "derived_ethnicity": _ethnicity, "derived_sex": _sex}


def year_of(day: str) -> str:
    return f"SUBSTRING(TRIM({day}), 1, 4)"


def with_dashes(day: str) -> str:
    """20240131 as 2024-01-31, which is read as a date and not as a number."""
    return rf"REGEXP_REPLACE(TRIM({day}), '^(\d{{4}})(\d\d)(\d\d)$', '\1-\2-\3')"


def is_62_or_older(age: str) -> str:
    """8888 and 9999 are no ages."""
    years = f"TRY_CAST({age} AS DOUBLE)"
    return f"CASE WHEN {years} < 62 THEN 'No' WHEN {years} < 1111 THEN 'Yes' END"


def unless_zero(cell: str, people: str) -> str:
    return f"CASE WHEN TRY_CAST({people} AS DOUBLE) = 0 THEN NULL ELSE {cell} END"


def _is_blank(cell: str) -> str:
    return f"COALESCE(TRIM(CAST({cell} AS VARCHAR)), '') IN ('', 'nan', 'NaN')"


def _is_loan(action: str) -> str:
    return f"TRY_CAST({action} AS DOUBLE) IN (1, 6)"


def zero_if_blank(cell: str, zero: str, action: str | None, cost: str | None) -> str:
    """A blank is 0 on a loan that was made or bought, and whose closing costs are reported."""
    tests = [_is_blank(cell)]
    if action:
        tests.append(_is_loan(action))
    if cost:
        first = f"SUBSTRING(TRIM(CAST({cost} AS VARCHAR)), 1, 1)"
        tests.append(f"({first} BETWEEN '0' AND '9' OR {first} = '$')")
        tests.append(f"TRY_CAST({cost} AS DOUBLE) IS DISTINCT FROM 1111")
    return f"CASE WHEN {quoting.all_of(tests)} THEN {zero} ELSE {cell} END"


def lost_na_sql(select: str, cells: Sequence[str], action: str) -> str:
    """For each cell: is it never NA, and blank where no loan was made, as NA should be?"""
    tests = (
        f"{quoting.total(None, f'{_is_blank(x)} AND NOT {_is_loan(action)}')} > 0 AND "
        + quoting.total(None, f"UPPER(TRIM(CAST({x} AS VARCHAR))) = 'NA'")
        + " = 0"
        for x in cells
    )
    return f"SELECT {', '.join(tests)} FROM ({select}) AS raw"


def contents_sql(select: str, cells: Sequence[str]) -> str:
    """The rows; then each cell's least number, and whether it has any fraction, and any word."""
    numbers = (f"{x} AS v{n}, TRY_CAST({x} AS DOUBLE) AS x{n}" for n, x in enumerate(cells))
    figures = (
        f"MIN(x{n}), MAX(x{n} - FLOOR(x{n})) > 0, COUNT(v{n}) > COUNT(x{n})"
        for n in range(len(cells))
    )
    rows = f"SELECT {', '.join(numbers)} FROM ({select})"
    return f"SELECT COUNT(*), {', '.join(figures)} FROM ({rows})"
