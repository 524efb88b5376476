"""The measures as DuckDB macros of a1, n1, a2 and n2."""

from collections.abc import Callable
from typing import Any

# From a1, n1, a2 and n2, as numbers or as SQL, to the top and bottom of a fraction.
Quotient = Callable[[Any, Any, Any, Any], tuple[Any, Any]]


def macro_sql(name: str, quotient: Quotient, *, is_max: bool = False, listed: bool = False) -> str:
    """A positive number over 0 is infinite, and 0 / 0 is NULL.

    If `listed`, a2 and n2 are lists of possible references, and the largest value is given.
    """
    from sqlglot import exp, parse_one

    counts = ("a1", "n1", "a2[j]", "n2[j]") if listed else ("a1", "n1", "a2", "n2")
    a1, n1, a2, n2 = (exp.cast(parse_one(count), "DOUBLE") for count in counts)
    sides = [quotient(a1, n1, a2, n2)]
    if is_max:
        sides.append(quotient(n1 - a1, n1, n2 - a2, n2))
    values = ", ".join(f"NULLIF(({top}) / ({bottom}), 'NaN')" for top, bottom in sides)
    body = f"GREATEST({values})"
    if listed:
        body = f"LIST_MAX(LIST_TRANSFORM(RANGE(1, LEN(n2) + 1), lambda j: {body}))"
    return f"CREATE OR REPLACE TEMP MACRO {name}(a1, n1, a2, n2) AS {body}"
