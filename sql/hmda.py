"""HMDA's derived race, ethnicity and sex, from the codes of the applicant and the co-applicant.

Each function takes the file's own name for each column. What is not available is NULL.
"""

import re
from collections.abc import Mapping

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
