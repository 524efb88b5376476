"""Cases that release 0.1.0 wrote go on opening, whatever becomes of the engine."""

import json
import shutil

import duckdb
import polars as pl
import pytest
from helpers import COUNTS, one_in
from pinned import AUDITS, CASES

import faircube


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    return shutil.copytree(CASES, tmp_path_factory.mktemp("stored") / "cases")


@pytest.fixture(params=AUDITS)
def case(request, copies):
    return copies / request.param


def findings_of(case):
    return pl.read_parquet(case / "findings.parquet")


def test_every_stored_case_is_listed_and_of_format_1():
    formats = {
        path.parent.name: json.loads(path.read_bytes())["format"]
        for path in CASES.glob("*/manifest.json")
    }
    assert formats == dict.fromkeys(AUDITS, 1)


def test_it_verifies(case):
    assert faircube.verify(case, run_model=True).findings.rows() == []


def test_its_first_finding_is_explained(case):
    first = findings_of(case).row(0, named=True)
    explained = faircube.explain(case, first["id"], run_model=True)
    assert first["id"] in explained.findings["id"]
    assert first["id"] in str(explained)
    if AUDITS[case.name][0] in ("measure", "discover"):
        with duckdb.connect() as plain:
            assert plain.execute(explained.sql).fetchall() == [tuple(first[n] for n in COUNTS)]


@pytest.mark.parametrize("case", one_in(6, AUDITS), indirect=True)
def test_it_is_queried(case):
    stored = findings_of(case)
    assert faircube.query(case, "FROM findings").findings.select(stored.columns).equals(stored)
    assert faircube.query(case, "SELECT COUNT(*) FROM records", run_model=True).findings.item()


@pytest.mark.parametrize("case", one_in(6, AUDITS), indirect=True)
def test_its_report_is_drawn_again(case, tmp_path):
    page = faircube.report(case, output=tmp_path / "report.html").read_text(encoding="utf-8")
    assert "</html>" in page
    assert "A disparity is not a legal finding" in page
