"""The bundled tables are sources like any other, and each demo finds what was planted."""

import runpy
import shutil
from pathlib import Path

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import faircube
from faircube.engine.settings import bundled
from faircube.engine.settings.bundled import bundled_file

ROOT = Path(__file__).parent.parent
GENERATED = "is generated data. It describes no real person or organisation."
TOP_GRADE = {"favourable": "grade=4", "protected": "sex=F"}


def words(text):
    return " ".join(text.split())


def test_the_generated_tables_are_those_of_their_seed():
    for name, table in runpy.run_path(str(ROOT / "tools/generate_demo_data.py"))["TABLES"].items():
        assert_frame_equal(pl.read_parquet(bundled_file(name)), table(), check_exact=True)


@pytest.mark.parametrize(
    ("name", "rows", "is_generated"),
    [("adult", 48_842, False), ("loans", 30_000, True), ("pay", 1200, True)],
)
def test_a_name_is_a_source_that_says_if_it_is_generated(name, rows, is_generated):
    result = faircube.query(f"demo:{name}", "SELECT COUNT(*) FROM records")
    assert result.findings.item() == rows
    assert (f"demo:{name} {GENERATED}" in result.notes) == is_generated


def test_another_name_is_a_file_or_is_refused_with_the_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(faircube.InputError, match=r"table demo:loan\. Give one of demo:adult"):
        faircube.count("demo:loan")
    for name in ("demo:loan", "./demo:pay"):
        Path(name).write_text("x,y\na,1\nb,2\n")
        assert faircube.query(name, "SELECT COUNT(*) FROM records").findings.item() == 2


def test_a_case_verifies_and_recounts_in_another_installation(tmp_path, monkeypatch):
    case, there = tmp_path / "case", tmp_path / "there"
    (there / "data").mkdir(parents=True)
    shutil.copy(bundled_file("demo:pay"), there / "data")
    with monkeypatch.context() as patch:
        patch.setattr(bundled, "__file__", str(there / "settings" / "bundled.py"))
        result = faircube.measure("demo:pay", save=case, **TOP_GRADE)
    assert str(there) in result.sql and result.settings["source"] == "demo:pay"
    shutil.rmtree(there)

    assert faircube.verify(case).findings.is_empty()
    row = result.findings.row(0, named=True)
    counts = duckdb.sql(faircube.explain(case, row["id"]).sql).fetchall()
    assert counts == [(row["a1"], row["n1"], row["a2"], row["n2"])]
    assert GENERATED in words((case / "report.html").read_text())


@pytest.mark.slow
def test_an_audit_toml_keeps_the_name(cli, tmp_path):
    cli("inspect", "demo:german")
    assert 'source = "demo:german"' in (tmp_path / "audit.toml").read_text()
    cli("measure", "audit.toml", "--protected", "age", "--save", "case")
    cli("verify", "case")


@pytest.mark.slow
def test_the_pay_demo_finds_the_gap_in_sales_alone(cli, tmp_path):
    done = cli("demo", "pay", "--save", "case")
    said = words(done.stdout + done.stderr)
    assert done.stdout.startswith("$ faircube measure demo:pay") and GENERATED in said
    assert "-2.0% (-2.7% to -1.3%)" in said and "-8.0% (-9.2% to -6.7%)" in said
    flagged = pl.read_parquet(tmp_path / "case/findings.parquet").filter(verdict="flagged")
    assert flagged["context"].to_list() == ["\"job\" = 'sales'"]


@pytest.mark.slow
def test_the_pocket_demo_finds_what_the_raw_rates_hide(cli):
    done = cli("demo", "pocket", "--save", "case")
    said = words(done.stdout + done.stderr)
    assert "is flagged where group is B and channel is broker and ltv is over 90" in said
    assert "found 1 headline" in said and GENERATED in said
    assert "1.99 times the adverse rate (1.73 to 2.28)" in said
    cli("verify", "case")
    raw = faircube.discover("demo:loans", adverse="denied=1", protected="group=B", ignore="rate")
    assert not raw.findings["headline"].any()
