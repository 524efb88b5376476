"""No report gives away a folder of the machine that it was made on."""

import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from helpers import one_in
from pinned import AUDITS, CASES, FORMAT_2, HIRED, SETTINGS, WOMEN, run
from test_snapshots import OTHERS

import faircube

SCRIPT = {"model": "lender.py:decide", "adverse": "prediction=true"}
SIDE = "FROM source WHERE income > (SELECT MIN(minority) FROM read_csv('{}'))"
RUNS = {
    "script": ("probe", {**AUDITS["probe"][1], **SCRIPT}),
    "rules": ("probe", {**AUDITS["probe"][1], "model": "rules.json", "adverse": "prediction=yes"}),
    "model": ("measure", {**WOMEN, **SCRIPT}),
    "preset": ("measure", {**WOMEN, "preset": "preset.toml"}),
    "shares": ("measure", {**HIRED, "benchmark": "market.csv"}),
    "side": ("measure", {**WOMEN, "query": SIDE}),
    **{x: y for x, y in AUDITS.items() if x.startswith(("indirect", "ll144_sc", "correct_h"))},
    **{x: FORMAT_2[x] for x in ("headed", "scorecard", "home", "compared")},
    **OTHERS,
    "changed": ("verify", {"case": "car", "source": "fewer.csv"}),
    "explain": ("explain", {"case": "car"}),
}
RELATIVE = ("script", "preset", "indirect_shares", "home", "changed")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    place = shutil.copytree(CASES, tmp_path_factory.mktemp("machine") / "secret client's")
    (place / "lender.py").write_text("def decide(frame):\n    return frame['income'] < 50\n")
    (place / "audit.toml").write_text(SETTINGS)
    (place / "preset.toml").write_text('version = 1\nwhere = "income > 25"\n')
    (place / "market.csv").write_text("race,share\nBlack,0.3\nWhite,0.5\nAsian,0.2\n")
    pl.read_csv(place / "loans.csv")[9:].write_csv(place / "fewer.csv")
    return place


def placed(options, base):
    is_file = re.compile(r"\w+\.(csv|json|toml|py:decide)").fullmatch
    cases = ("case", "old", "new", "baseline")
    return {x: str(base / y) if x in cases or is_file(str(y)) else y for x, y in options.items()}


@pytest.mark.parametrize(
    "case",
    one_in(99, [*((x, "whole") for x in RUNS), *((x, "relative") for x in RELATIVE)]),
    ids=str,
)
def test_a_report_names_files_without_their_folders(case, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder.parent)
    base = folder if case[1] == "whole" else Path(folder.name)
    command, options = RUNS[case[0]]
    for name in ("car", "home"):
        if name in options.values():
            asked = {**FORMAT_2["car"][1], "query": FORMAT_2[name][1]["query"]}
            run("discover", placed(asked, base)).save(base / name, force=True)
    options = placed(options, base)
    if case[0] == "side":
        options["query"] = SIDE.format(shutil.copy(folder / "census.csv", tmp_path))
    if command == "explain":
        options["id"] = pl.read_parquet(base / "car" / "findings.parquet")["id"][0]
    result = run(command, options)
    result.write(tmp_path / "report.md")
    reports = [result._repr_html_(), (tmp_path / "report.md").read_text()]
    if case[0] not in (*OTHERS, "changed", "explain"):
        result.save(saved := tmp_path / "case")
        reports.append((saved / "report.html").read_text())
        assert command != "probe" or faircube.verify(saved, run_model=True).findings.is_empty()
    for report in reports:
        assert not re.findall(r".{0,60}(?:secret|pytest|machine0).{0,60}", report)
