"""Every table of findings, screen, report and script, so that a change to one is seen in review.

`UPDATE_SNAPSHOTS=1 pytest tests/test_snapshots.py` writes them again.
"""

import os
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import polars as pl
import pytest
from described import DESCRIBED, given
from helpers import audit_toml
from pinned import AUDITS, CASES, FORMAT_2, TRAINING, WOMEN, run

import faircube
from faircube.engine.settings.bundled import bundled_file

SNAPSHOTS = Path(__file__).parent / "snapshots"

# The commands that save no case.
OTHERS = {
    "count": ("count", {**WOMEN, "context": "region,purpose", "depth": 2}),
    "inspect": ("inspect", {"source": "loans.csv"}),
    "proxies": ("proxies", {"source": "survey.csv", "protected": "minority=yes"}),
    "rules_train": ("rules.train", TRAINING),
    "rules_show": ("rules.show", {"model": "rules.json"}),
    "query": (
        "query",
        {
            "case": "measure",
            "sql": "SELECT protected, slift(a1, n1, a2, n2) AS ratio FROM findings ORDER BY ALL",
        },
    ),
    "verify": ("verify", {"case": "measure_truth"}),
}
LOANS = {"source": "demo:loans", "protected": "group=B"}
PAY = {"source": "demo:pay", "protected": "sex=F"}
DENIED = {**LOANS, "adverse": "denied=1"}
SCORED = {"score": "dti", "worse": "higher", "cutoff": 43, "truth": "denied=1"}
CHANCES = {"define": ["b=ltv / 200", "a=1 - ltv / 200"], "probability": ["B=b", "A=a"]}
# On the generated tables.
LATER = {
    "pay": ("measure", {**PAY, "outcome": "salary", "worse": "lower", "control": "job,grade"}),
    "pocket": ("discover", {**DENIED, "control": "score", "context": "channel,ltv"}),
    "scorecard": ("scorecard", {**LOANS, **SCORED}),
    "both_errors": ("measure", {**DENIED, "truth": "score < 650", "errors": "both"}),
    "funnel": ("measure", {**PAY, "stages": "grade=1,2,3,4"}),
    "benchmark": ("measure", {**PAY, "benchmark": 0.5}),
    "estimate": ("measure", {**DENIED, **CHANCES, "protected": None, "reference": "A"}),
    "paygap": ("paygap", {**PAY, "rules": "eu", "outcome": "salary", "category": "job"}),
    "regression": ("measure", {**DENIED, "control": "score,dti", "by": "channel"}),
    **{name: FORMAT_2[name] for name in ("clustered", "amount_search", "complete", "home")},
}
EXPLAINED = [
    "measure",
    "measure_control",
    "discover",
    "indirect_background",
    "probe",
    "ll144_selection",
    "correct_direct",
]


class VisibleText(HTMLParser):
    """A page's words: one block to a line, with ` | ` between a row's cells."""

    HIDDEN = frozenset({"head", "style", "script", "svg", "pre"})
    INLINE = frozenset({"a", "b", "code", "em", "i", "small", "span", "strong"})
    CELLS = frozenset({"td", "th", "dt", "dd"})

    def __init__(self, page):
        super().__init__()
        self.blocks = [[""]]
        self.hidden = 0
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.hidden += tag in self.HIDDEN
        if tag == "dt":
            self.blocks.append([""])
        elif tag == "tr":
            self.blocks.append([])
        elif tag in self.CELLS:
            self.blocks[-1].append("")
        elif tag not in self.INLINE:
            self.blocks.append([""])

    def handle_endtag(self, tag):
        self.hidden -= tag in self.HIDDEN
        if tag == "b":
            # Only the style sheet parts a tile's figure from its meaning.
            self.handle_data(" ")
        elif tag not in self.INLINE | self.CELLS:
            self.blocks.append([""])

    def handle_data(self, data):
        if not self.hidden and self.blocks[-1]:
            self.blocks[-1][-1] += data

    def __str__(self):
        lines = (" ".join(" | ".join(cells).split()) for cells in self.blocks)
        return "".join(f"{line}\n" for line in lines if line)


def steady(text):
    """Text without what differs from one run, machine or release to the next."""
    for folder in (Path.cwd(), bundled_file("demo:pay").parent):
        text = text.replace(f"{folder}{os.sep}", "")
    text = text.replace(faircube.__version__, "VERSION")
    text = re.sub(r"\b[0-9a-f]{64}\b", "HASH", text)
    # A fitted coefficient's last digits depend on the order in which rows were added.
    text = re.sub(r"(\d\.\d{4})\d{10,}e", r"\1...e", text)
    return re.sub(r"\b\d{4}-\d\d-\d\d\b", "DATE", text)


def figures(findings):
    """The first findings, to five digits."""
    return (
        findings.head(12).with_columns(pl.selectors.float().round(12).round_sig_figs(5)).write_csv()
    )


def assert_snapshots(name, result, page=None):
    assert not given(result) - DESCRIBED, "Describe these in engine/result/columns.toml"
    texts = {
        f"{name}.findings.csv": figures(result.findings) if page else "",
        f"{name}.screen.txt": str(result) + "".join(f"Note: {note}\n" for note in result.notes),
        f"{name}.report.txt": str(VisibleText(page or "")),
        f"{name}.sql": result.sql,
    }
    texts = {file: steady(text) for file, text in texts.items() if text}
    if os.environ.get("UPDATE_SNAPSHOTS"):
        for old in SNAPSHOTS.glob(f"{name}.*"):
            old.unlink()
        for file, text in texts.items():
            (SNAPSHOTS / file).write_text(text, encoding="utf-8")
    assert {path.name for path in SNAPSHOTS.glob(f"{name}.*")} == set(texts)
    for file, text in texts.items():
        assert text == (SNAPSHOTS / file).read_text(encoding="utf-8"), file


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    folder = shutil.copytree(CASES, tmp_path_factory.mktemp("snapshots") / "cases")
    shutil.copytree(CASES.with_name("cases_2") / "car", folder / "car")
    return folder


@pytest.fixture(autouse=True)
def beside_the_sources(copies, monkeypatch):
    # With relative paths, no line's wrapping depends on the name of a temporary folder.
    monkeypatch.chdir(copies)


@pytest.mark.parametrize("name", AUDITS | LATER)
def test_an_audit(name, tmp_path):
    result = run(*(AUDITS | LATER)[name])
    result.save(tmp_path / "case")
    assert_snapshots(name, result, (tmp_path / "case" / "report.html").read_text(encoding="utf-8"))


def test_a_review(tmp_path):
    both = {"protected": ["sex", "race"], "control": "purpose"}
    audits = {
        "denials": {"adverse": "denied=yes"},
        "incomes": {"outcome": "income", "worse": "lower", "protected": "sex=Female"},
        "search": {"command": "discover", "adverse": "denied=yes", "context": "region"},
    }
    result = faircube.review(audit_toml(Path("review.toml"), audits, source="loans.csv", **both))
    result.save(tmp_path / "review")
    assert_snapshots("review", result, (tmp_path / "review/report.html").read_text("utf-8"))


@pytest.mark.parametrize("name", OTHERS)
def test_a_command_that_saves_no_case(name):
    assert_snapshots(name, run(*OTHERS[name]))


@pytest.mark.parametrize("name", EXPLAINED)
def test_an_explanation(name):
    findings = pl.read_parquet(Path(name, "findings.parquet"))
    if name == "discover":
        # Only a context has wider ones, and items that contribute.
        findings = findings.filter(pl.col("context").str.contains(" AND "))
    assert_snapshots(f"explain_{name}", faircube.explain(name, findings["id"][0], run_model=True))


def test_a_case_whose_source_has_changed():
    # A frame, since a changed file is named by its whole path, which would wrap.
    changed = pl.read_csv("tallies.csv").with_columns(pl.col("people") + 1)
    assert_snapshots("verify_changed", faircube.verify("measure_weight", source=changed))
