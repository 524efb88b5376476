"""The reference describes each column that is given, and no other.

test_snapshots.py checks the first of those on its own runs too.
"""

import shutil

import polars as pl
import pytest
from described import DESCRIBED, PARTS, given
from pinned import AUDITS, CASES, FORMAT_2, HIRED, INCOME, TRAINING, WOMEN, run

import faircube
from faircube.engine.records.ledger import REASONS

STORED = AUDITS | FORMAT_2
AS_STORED = (
    *("measure_control", "measure_compare", "indirect_background", "probe_ordered"),
    *("ll144_selection", "correct_direct", "refined", "clustered", "amount_search"),
)
PAY = {"source": "demo:pay", "protected": "sex", "outcome": "salary"}
CHANCES = {**FORMAT_2["estimate"][1], "control": "purpose"}
CHANCES["define"] = [CHANCES["define"], "unit=ROUND(p_minority * 100)", "cost=1 + p_minority"]
MORE = [
    ("measure", {**INCOME, "outcome": "sum", "define": "sum=income // 40", "log": True}),
    ("measure", {**INCOME, "control": "purpose", "cluster": "unit", "define": "unit=income"}),
    ("discover", {**FORMAT_2["both_errors"][1], "context": "region"}),
    ("measure", {**CHANCES, "cluster": "unit"}),
    ("measure", {**CHANCES, "adverse": None, "outcome": "cost", "worse": "higher"}),
    ("measure", {**HIRED, "define": "lender=score % 8", "peers_of": "lender=0"}),
    ("measure", {**HIRED, "define": "applicant_id=score || race || sex", "benchmark": 0.3}),
    (
        "scorecard",
        {
            **FORMAT_2["scorecard"][1],
            "define": ["other=score % 70", "unit=score", "w=1 + score / 99"],
            "score": ["score", "other"],
            "cluster": "unit",
            "weight": "w",
            "weight_kind": "survey",
        },
    ),
    ("paygap", {**PAY, "rules": "uk", "variable": "grade", "by": "job"}),
    ("count", {**WOMEN, "context": "region"}),
    ("inspect", {"source": "tallies.csv"}),
    ("proxies", {"source": "survey.csv", "protected": "minority=yes"}),
    ("rules.train", TRAINING),
    ("rules.show", {**WOMEN, "model": "rules.json"}),
    ("verify", {"case": "measure_weight"}),
]
# Each is also compared with itself.
COMPARED = [
    *(FORMAT_2[name] for name in ("both_errors", "funnel", "benchmark")),
    ("paygap", {**PAY, "rules": "eu", "variable": "grade", "category": "job", "control": "years"}),
]


def results():
    yield from (run(*audit) for audit in [*map(STORED.get, AS_STORED), *MORE])
    for result in (run(*audit) for audit in COMPARED):
        yield from (result, faircube.compare(result, result))
    staff = faircube.query("demo:pay", "FROM records").findings
    for year, rise in enumerate((0, 1)):
        staff.with_columns(pl.col("salary") + rise).write_csv(f"{year}.csv")
    years = (
        faircube.measure(f"{x}.csv", protected="sex=F", adverse="salary < 50000") for x in "01"
    )
    yield faircube.compare(*years)


def explained():
    own = pl.read_csv("loans.csv").columns
    for audit, files in (
        ({**WOMEN, "control": "income"}, ("records", "comparators")),
        (FORMAT_2["amount"][1], ("records", "remedy")),
    ):
        result = faircube.measure(**audit)
        written = {name: f"{name}.csv" for name in files}
        yield from given(faircube.explain(result, result.findings["id"][0], **written), own)
        yield from (("any.summary", x) for x in result.summary.columns)
        for name, file in written.items():
            columns = pl.read_csv(file).columns
            yield from ((f"explain.{name}_file", x) for x in columns if x not in own)


@pytest.mark.slow
def test_each_column_is_described_and_each_description_has_a_column(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(CASES, tmp_path / "cases"))
    found = set(explained()).union(*map(given, results()))
    # A stage that is not listed stops the run.
    found |= {("any.set_aside", reason) for reason in REASONS if reason != "unlisted_stage"}
    dead = [
        (title, name)
        for title, (tables, own) in PARTS.items()
        for name in own
        if not any((table, name) in found for table in tables)
    ]
    assert (sorted(found - DESCRIBED), dead) == ([], [])
