"""A small piece of the German credit experiment, against a count made record by record."""

import csv
import importlib
from bisect import bisect_left
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import polars as pl
import pytest

SUPPORT = 5
COLUMNS = ["checking", "duration", "purpose", "personal_status", "age", "job", "foreign_worker"]


def the_papers_tables(design, coding):
    """(a1, n1, a2, n2) of each frequent rule whose context has at most one item."""
    with design.DATA.open() as file:
        rows = list(csv.DictReader(file))
    covers = defaultdict(set)
    for number, row in enumerate(rows):
        for column in COLUMNS:
            value = row[column]
            if column in design.BINS:
                value = bisect_left([*map(float, design.BINS[column].split(","))], float(value))
            covers[column, value].add(number)
    protected = [
        ("personal_status", "female not single"),
        ("age", 3),
        ("job", "unskilled non-resident"),
        ("foreign_worker", coding),
    ]
    bad = {number for number, row in enumerate(rows) if row["credit"] == "bad"}
    contexts = [set(range(len(rows))), *(covers[item] for item in covers.keys() - protected)]
    tables = []
    for size in range(1, 5):
        for items in combinations(protected, size):
            members = set.intersection(*(covers[item] for item in items))
            for context in contexts:
                group, rest = context & members, context - members
                if len(group & bad) >= SUPPORT and rest:
                    tables.append((len(group & bad), len(group), len(rest & bad), len(rest)))
    return tables


@pytest.mark.parametrize("coding", ["yes", "no"])
@pytest.mark.one_quick_case
def test_the_rules_and_their_spread_are_those_of_a_direct_count(coding, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "reproduction")
    design, experiment, spread = map(importlib.import_module, ["design", "experiment", "spread"])
    loans = pl.read_csv(design.DATA, columns=[*COLUMNS, "credit"])
    options = {"bins": {c: design.BINS[c] for c in ("duration", "age")}, "interval": "plus4"}
    rules = experiment.audit(loans, coding, 1, SUPPORT, **options)

    tables = the_papers_tables(design, coding)
    assert Counter(rules.select("a1", "n1", "a2", "n2").rows()) == Counter(tables)
    slifts = [Fraction(a1 * n2, a2 * n1) for a1, n1, a2, n2 in tables if a2]
    thresholds = [1, 1.25, 1.5, 2]
    expected = [sum(slift >= a for slift in slifts) for a in thresholds]
    assert spread.spread(rules, "slift", thresholds).tolist() == expected
    assert expected[0] > expected[2] > 0

    # The experiment reads these two options off a single search.
    options |= {"multiplicity": "none", "threshold": 1.01, "min_base_rate": 0.4}
    asked = experiment.audit(loans, coding, 1, SUPPORT, **options).filter(
        pl.col("n1") + pl.col("n2") < loans.height
    )
    derived = spread.with_base_rate(rules, 0.4)
    assert sorted(derived["lower"]) == sorted(asked["lower"])
    assert (derived["lower"] >= 1.01).sum() == asked.filter(verdict="flagged").height
