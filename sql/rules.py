"""A rule classifier as SQL, and the counts that its rules are judged by."""

from collections.abc import Sequence

from faircube.sql import quoting


def label_sql(label: object) -> str:
    return quoting.string(label) if isinstance(label, str) else str(label).upper()


def classifier_sql(
    classes: Sequence[object], ranked: Sequence[Sequence[tuple[str, int]]], best_k: int
) -> str:
    """The class whose best matching rules have the highest mean score; the first on a tie.

    `ranked` has each class's premises and scores, best first.
    """
    lists = []
    for rules in ranked:
        cases = (f"CASE WHEN {premise} THEN {score} END" for premise, score in rules)
        lists.append(f"CAST([{quoting.lines(cases) if rules else ''}\n] AS BIGINT[])")
    best = f"LIST_FILTER(scores, lambda score: score IS NOT NULL)[1:{best_k}]"
    mean = f"COALESCE(CAST(LIST_SUM({best}) AS DOUBLE) / LEN({best}), -1)"
    means = f"LIST_TRANSFORM([{', '.join(lists)}], lambda scores: {mean})"
    labels = ", ".join(map(label_sql, classes))
    return f"[{labels}][LIST_GRADE_UP({means}, 'DESC')[1]]"


def held_sql(
    relation: str, items: Sequence[str], outcome: str, label: str, weight: str | None
) -> str:
    """The records, by which items they hold (i0, i1...), outcome and class."""
    selected = [
        *(f"CAST(({item}) IS TRUE AS BIGINT) AS i{index}" for index, item in enumerate(items)),
        f"{outcome} AS outcome",
        f"{label} AS label",
        f"{weight or 1} AS n",
    ]
    return f"SELECT{quoting.lines(selected)}\nFROM {relation}"


def patterns_sql(premises: Sequence[Sequence[int]], first: int) -> str:
    """For many premises in one pass: the records by which of its items they hold, as bits."""
    masks = (" + ".join(f"{1 << bit} * i{i}" for bit, i in enumerate(p)) or "0" for p in premises)
    return f"""\
SELECT premise, mask, outcome, label, {quoting.total("n")} AS n
FROM (
  SELECT UNNEST(RANGE({first}, {first + len(premises)})) AS premise,
    UNNEST([{", ".join(masks)}]) AS mask, outcome, label, n
  FROM held
) GROUP BY ALL"""
