"""A result is plain data: the same live, pickled and read from its case."""

import json
import pickle
import shutil
from dataclasses import replace
from importlib.metadata import version

import pytest
from helpers import one_in, squeezed
from pinned import AUDITS, CASES, run
from test_snapshots import OTHERS

import faircube
from faircube.engine.commands import output
from faircube.engine.report.audit import page
from faircube.engine.result.case import Case

ONE_OF_EACH = ["discover_control", "indirect_shares", "probe", "ll144_score", "correct_direct"]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(CASES, tmp_path / "cases"))
    return tmp_path / "cases"


def edit(case, change):
    manifest = json.loads((case / "manifest.json").read_text())
    change(manifest)
    (case / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.slow
@pytest.mark.parametrize("name", one_in(3, ONE_OF_EACH))
def test_a_pickled_result_saves_a_case_that_reads_back_as_the_same_data(name, here):
    result = run(*AUDITS[name])
    copy = pickle.loads(pickle.dumps(result))
    assert repr(copy) == repr(result)
    copy.save("new")
    live, stored = result._data, Case.open("new").data
    on_saving = ("saved", "folder", "files", "wording", "checksum")
    filled = {key: getattr(stored.manifest, key) for key in on_saving}
    settings = {**live.manifest.settings, **live.paths}
    expected = replace(live.manifest, settings=settings, inputs=stored.manifest.inputs, **filled)
    assert stored.manifest == expected and stored.sql == live.sql
    assert stored.manifest.versions == {x: version(x) for x in ("duckdb", "polars", "scipy")}
    assert set(stored.tables) == set(live.tables) - {"examples"}
    assert all(stored.table(table).equals(live.table(table)) for table in stored.tables)
    assert faircube.verify("new", run_model=True).findings.is_empty()


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHERS)
def test_every_other_result_is_pickled_and_written_as_markdown(name, here):
    result = run(*OTHERS[name])
    copy = pickle.loads(pickle.dumps(result))
    assert str(copy) == str(result) and copy.findings.equals(result.findings)
    copy.write("result.md")
    assert (here / "result.md").read_text().startswith("# ")


def test_a_case_worded_by_another_release_verifies_and_says_so(here):
    def reword(manifest):
        manifest["about"]["phrases"]["\"sex\" = 'Female'"] = "women"
        manifest["about"]["adverse"] = "a denial"

    edit(here / "discover", reword)
    verified = faircube.verify("discover")
    assert verified.findings.is_empty()
    assert "'women' is now 'sex is Female'" in squeezed(verified.notes)
    edit(here / "indirect_shares", lambda m: m["settings"].update(assumptions=["Shares hold."]))
    assert faircube.verify("indirect_shares").findings.is_empty()


def test_a_changed_fact_in_a_stored_case_does_not_verify(here):
    edit(here / "discover", lambda manifest: manifest["about"]["search"].update(flagged=99))
    assert faircube.verify("discover").findings["what"].to_list() == ["about.search.flagged"]


@pytest.mark.parametrize(
    ("change", "place"),
    [
        (lambda m: m["records"].update(used="many"), "records.used"),
        (lambda m: m["settings"].update(level="high"), "settings"),
        (lambda m: m["settings"].update(thresholds={"x": 1}), "settings.thresholds"),
        (lambda m: m["figures"].update(k="some"), "figures.k"),
        (lambda m: m["figures"].pop("fairness"), "figures.fairness"),
        (lambda m: m["recount"].pop("adverse"), "recount.adverse"),
    ],
)
def test_damage_is_named(change, place, here):
    edit(here / "probe", change)
    with pytest.raises(faircube.InputError, match=rf"is damaged \({place}"):
        faircube.report("probe")


def test_our_own_fault_is_not_blamed_on_the_case(here, monkeypatch):
    monkeypatch.setattr(page, "sections", lambda _: None + 1)
    with pytest.raises(TypeError):
        output.redraw("measure", None)
    (here / "measure" / "findings.parquet").write_bytes(b"cut short")
    with pytest.raises(faircube.InputError, match=r"is damaged \(findings.parquet"):
        output.redraw("measure", None)
