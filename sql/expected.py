"""What a regression expects of each record, in plain SQL from its table of coefficients."""

from collections.abc import Sequence
from itertools import groupby
from typing import NotRequired, TypedDict

from faircube.sql import quoting
from faircube.sql.regression import Link, added


class Term(TypedDict):
    """A row of the table of coefficients."""

    control: str
    term: str
    role: str
    sql: str | None
    records: int | None
    estimate: float | None
    error: float | None
    robust_error: float | None
    one_sided: NotRequired[bool | None]


Terms = Sequence[Term]


def is_fitted(terms: Terms | None) -> bool:
    """Do the terms give a formula? Those of a case may not, if some are withheld."""
    is_whole = terms and all(term["role"] != "withheld" for term in terms)
    return bool(terms and is_whole and terms[0]["estimate"] is not None)


def expected_sql(terms: Terms, link: Link) -> str:
    """A record's outcome as if it were of the reference. NULL if the fit left the record out."""
    parts = []
    for _, own in groupby(terms, lambda term: (term["control"], term["records"] is None)):
        branches = []
        for term in own:
            estimate = f"{term['estimate'] or 0.0:.16e}"
            is_out = term["role"] == "decides" or (link == "logit" and term.get("one_sided"))
            if is_out or term["role"] == "level":
                value = "NULL" if is_out else estimate
                branches.append(f"WHEN {term['sql']} THEN {value}")
            elif term["role"] == "intercept":
                parts.append(estimate)
            elif term["records"] is None and term["sql"]:
                parts.append(f"{estimate} * {term['sql']}")
        if branches:
            parts.append(f"CASE {' '.join(branches)} ELSE 0 END")
    linear = "\n    + ".join(parts) if len(parts) < 100 else added(parts)
    # The first is the same as 1 / (1 + EXP(-x)), which overflows.
    forms = {"logit": "(1 + TANH({} * 5e-1)) * 5e-1", "log": "EXP{}", "identity": "{}"}
    return forms[link].format(f"(\n    {linear}\n  )")


def with_expected(
    recount: str, terms: Terms | None, group: str, weight: str | None, link: Link
) -> str:
    """A recount, with the sum over the group of what its regression expects, if it has one."""
    if not (terms and is_fitted(terms)):
        return recount
    each = expected_sql(terms, link)
    total = f"SUM(CASE WHEN {group} THEN {weight or 1} * {each} END) AS expected"
    selected, _, rest = recount.rpartition("\nFROM records")
    return f"{selected},{quoting.lines([total])}\nFROM records{rest}"


def members_sql(
    chances: Sequence[str], context: str, weight: str | None, gap: tuple[str, str] | None
) -> str:
    """The members that two probabilities expect, n1 and n2.

    `gap` names a residual. Its slope on the first probability is then that group's coefficient.
    """
    times = f"{weight} * " if weight else ""
    selected = [f"SUM({times}{x}) AS n{side}" for side, x in enumerate(chances, start=1)]
    if gap:
        (name, residual), own = gap, chances[0]
        squares = f"SUM(CASE WHEN {residual} IS NOT NULL THEN {times}{own} * {own} END)"
        selected.append(f"SUM({times}{own} * {residual}) / {squares} AS {name}")
    return f"SELECT{quoting.lines(selected)}\nFROM records WHERE {context}"
