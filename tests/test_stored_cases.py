"""Cases that a release wrote go on opening, whatever becomes of the engine."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import duckdb
import polars as pl
import pytest
from helpers import COUNTS, one_in, squeezed
from pinned import CASES, STORED

import faircube
from faircube.engine.commands.on_sources import MEASURE
from faircube.engine.commands.output import run
from faircube.engine.progress import silent

NAMES = [f"cases_{format}/{name}" for format, audits in STORED.items() for name in audits]
NAMES.remove("cases_3/review")
# A comparison has no records of its own.
AUDITS = [name for name in NAMES if not name.endswith("compared")]


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    return shutil.copytree(CASES.parent, tmp_path_factory.mktemp("stored") / "cases")


@pytest.fixture
def case(request, copies):
    return copies / request.param


def findings_of(case):
    return pl.read_parquet(case / "findings.parquet")


def test_every_stored_case_is_listed_under_its_format():
    formats = {
        f"cases_{json.loads(path.read_bytes())['format']}/{path.parent.name}"
        for path in CASES.parent.glob("cases_*/*/manifest.json")
    }
    assert formats == set(NAMES)


@pytest.mark.parametrize("case", one_in(3, NAMES), indirect=True)
def test_it_verifies(case):
    result = faircube.verify(case, run_model=True)
    # A complete search's flags were raw, and are now like for like. Favours were flagged, and
    # parity was of the adverse decision. A regression had no added terms.
    is_rejudged = case.name in ("discover_control", "complete", "both_errors", "scorecard")
    is_rejudged &= case.parent.name != "cases_3"
    is_rejudged |= case.parent.name == "cases_2" and case.name in (
        "headed",
        "regression",
        "compared",
    )
    # The gap that could have been seen now allows for more, and a probe asks about drivers too.
    is_known = pl.col("column").eq_missing("detectable_gap") | (pl.col("what") == "figures.calls")
    assert set(result.findings.filter(~is_known)["kind"]) == ({"method"} if is_rejudged else set())
    assert result.figures["verified"]


@pytest.mark.parametrize("case", one_in(6, AUDITS), indirect=True)
def test_its_first_finding_is_explained(case):
    first = findings_of(case).row(0, named=True)
    explained = faircube.explain(case, first["id"], run_model=True)
    assert first["id"] in explained.findings["id"]
    assert first["id"] in str(explained)
    if "a1" in first and "reference" in first:
        with duckdb.connect() as plain:
            assert plain.execute(explained.sql).fetchone()[:4] == tuple(first[n] for n in COUNTS)


@pytest.mark.parametrize("case", one_in(11, AUDITS), indirect=True)
def test_it_is_queried(case):
    stored = findings_of(case)
    assert faircube.query(case, "FROM findings").findings.select(stored.columns).equals(stored)
    assert faircube.query(case, "SELECT COUNT(*) FROM records", run_model=True).findings.item()


@pytest.mark.parametrize("case", one_in(11, NAMES), indirect=True)
def test_its_report_is_drawn_again(case, tmp_path):
    page = faircube.report(case, output=tmp_path / "report.html").read_text(encoding="utf-8")
    assert "</html>" in page
    assert "A disparity is not a legal finding" in page


@pytest.mark.slow
def test_a_stored_review_opens_and_verifies(copies, tmp_path):
    review = copies / "cases_3" / "review"
    loaded = faircube.load(review)
    assert list(loaded.audits) == ["denials", "incomes", "search"]
    assert loaded.summary.equals(pl.read_parquet(review / "summary.parquet"))
    assert faircube.verify(review).figures["verified"]
    assert "</html>" in faircube.report(review, output=tmp_path / "a.html").read_text("utf-8")


@pytest.mark.slow
def test_a_stored_audit_toml_of_version_2_runs_as_it_did(copies):
    folder, same = copies / "cases_3", ["audit", "id", "n1", "n2"]
    summary = faircube.review(folder / "review.toml").summary
    assert summary[same].equals(pl.read_parquet(folder / "review" / "summary.parquet")[same])


@pytest.mark.slow
def test_stored_settings_give_their_heading_and_labels(copies, tmp_path):
    faircube.measure(copies / "cases_2" / "audit.toml", save=tmp_path / "case")
    page = (tmp_path / "case" / "report.html").read_text(encoding="utf-8")
    assert "<h1>A review</h1>" in page and "sex is female (40.2%) were refused" in page


def as_format_2(folder, release="0.1.0"):
    """Makes a new case's manifest what the last release would have written."""
    manifest = json.loads((folder / "manifest.json").read_bytes()) | {
        "format": 2,
        "faircube": release,
    }
    del manifest["methods"], manifest["checksum"]
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_an_older_case_whose_source_was_misread_fails_and_nobody_is_blamed(tmp_path, cli):
    rows = pl.DataFrame({"sex": ["F", "M"] * 40, "bonus": [" $-   ", "$900", "$500", "$700"] * 20})
    rows.write_csv(tmp_path / "pay.csv")
    # As that release did, take the accountant's zero for unknown.
    asked = {"outcome": "bonus", "worse": "lower", "protected": "sex=F", "missing": "bonus=$-"}
    faircube.measure(tmp_path / "pay.csv", save=tmp_path / "case", **asked)
    as_format_2(tmp_path / "case")
    cli("verify", "case")
    text = (tmp_path / "case" / "manifest.json").read_text()
    (tmp_path / "case" / "manifest.json").write_text(text.replace('["bonus=$-"]', "[]"))
    said = squeezed(cli("verify", "case", status=1).stdout)
    assert "nobody edited them" in said and "misread the source" in said
    assert "n1 is 20 in the case, and 40 now" in said and "were edited" not in said


def test_an_older_case_that_left_zeros_out_of_its_logarithms_verifies(tmp_path, cli):
    rows = pl.DataFrame({"sex": ["F", "M"] * 60, "bonus": [0, 900, 500, 700, 600, 850] * 20})
    rows.write_csv(tmp_path / "pay.csv")
    asked = {"outcome": "bonus", "worse": "lower", "protected": "sex=F", "log": True}
    # Do as that release did. Only the case's ledger tells of it.
    settings = MEASURE.settings(tmp_path / "pay.csv", asked | {"save": tmp_path / "case"})
    run(replace(settings, drops_zeros=True), silent)
    as_format_2(tmp_path / "case")
    first = findings_of(tmp_path / "case").row(0, named=True)
    assert (first["n1"], first["mean1"]) == (40, 550)
    cli("verify", "case")
    cli("explain", "case", first["id"], "--records", "behind.csv")


@pytest.mark.parametrize("edited", ["findings", "source", "adverse", "records", "worst"])
@pytest.mark.one_quick_case
def test_an_older_case_still_fails_if_anything_was_edited(tmp_path, edited):
    case = shutil.copytree(CASES.parent / "cases_2", tmp_path / "copy") / "complete"
    manifest = json.loads((case / "manifest.json").read_bytes())
    if edited == "findings":
        findings_of(case).with_columns(verdict=pl.lit("within")).write_parquet(
            case / "findings.parquet"
        )
    elif edited == "source":
        source = case.parent / Path(manifest["inputs"][0]["path"]).name
        source.write_text("".join(source.read_text().splitlines(keepends=True)[:-1]))
    elif edited == "worst":
        case = case.parent / "regression"
        manifest = json.loads((case / "manifest.json").read_bytes())
        manifest["about"]["worst"] = "within"
    elif edited == "adverse":
        manifest["recount"]["adverse"] = "\"sex\" = 'Female'"
    else:
        manifest["recount"]["records"] = (
            f"FROM ({manifest['recount']['records']}) WHERE income > 60"
        )
    (case / "manifest.json").write_text(json.dumps(manifest))
    result = faircube.verify(case)
    assert not result.figures["verified"] and "misread" not in str(result)
    assert "method" not in result.findings["kind"]


def test_a_new_case_cannot_pass_itself_off_as_an_older_one(tmp_path):
    roles = {"adverse": "credit=bad", "protected": "personal_status"}
    faircube.measure("demo:german", save=tmp_path / "case", **roles)
    as_format_2(tmp_path / "case", release=faircube.__version__)
    assert faircube.verify(tmp_path / "case").findings["kind"].to_list() == ["case"]
