import hashlib
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import COUNTS, as_keywords, simulated, squeezed

import faircube
from faircube.engine.demos import DEMOS

ROLES = {"adverse": "denied=true", "protected": "female=true"}
STORED = Path(__file__).parent / "stored"


def pockets(rows=20_000):
    def rate(x, female):
        return 0.15 + 0.45 * female * ((x[0] == 0) | ((x[1] == 1) & (x[2] == 1)))

    frame = simulated(0, rows, rate, columns=4)
    return frame.with_columns(amount=pl.Series(np.random.default_rng(1).integers(0, 500, rows)))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    pockets().write_csv(folder / "loans.csv")
    faircube.discover(folder / "loans.csv", save=folder / "case", **ROLES)
    return folder


@pytest.fixture
def case(original, tmp_path):
    """A copy, moved together with its source."""
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    return tmp_path / "case"


def findings_of(case):
    return pl.read_parquet(case / "findings.parquet")


def edit_manifest(case, edit):
    manifest = json.loads((case / "manifest.json").read_text())
    edit(manifest)
    (case / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.slow
def test_the_manifest_says_what_was_read_and_how(case):
    manifest = json.loads((case / "manifest.json").read_text())
    source = (case.parent / "loans.csv").read_bytes()
    [read] = manifest["inputs"]
    assert (read["bytes"], read["sha256"]) == (len(source), hashlib.sha256(source).hexdigest())
    assert (manifest["format"], manifest["seed"], manifest["settings"]["level"]) == (3, 0, 0.95)
    assert manifest["comparisons"] == findings_of(case).height - 1
    assert list(manifest["bands"]) == ["amount"] and manifest["records"]["used"] == 20_000


@pytest.mark.slow
def test_each_findings_sql_gives_its_counts_in_a_fresh_duckdb(case, cli):
    rows = findings_of(case)
    for row in pl.concat([rows.head(4), rows.sample(12, seed=0)]).iter_rows(named=True):
        [query] = duckdb.extract_statements(faircube.explain(case, row["id"]).sql)
        assert str(case.parent) in query.query
        assert duckdb.connect().execute(query).fetchall() == [tuple(row[n] for n in COUNTS)]
    printed = cli("explain", "case", rows["id"][1][:8], "--show-sql").stdout
    assert duckdb.connect().execute(printed).fetchall() == [rows[COUNTS].row(1)]


def test_shortfall_over_overlapping_headlines_counts_each_person_once(case):
    headlines, left, expected = findings_of(case).filter("headline"), pockets(), 0
    for row in headlines.iter_rows(named=True):
        inside = pl.sql_expr(f"{row['context']} AND {row['protected']}")
        expected += (left.filter(inside)["denied"] - row["p2"]).sum()
        left = left.filter(~inside)
    once = json.loads((case / "manifest.json").read_text())["figures"]["headline_shortfall"]
    assert once == pytest.approx(expected) and once < headlines["shortfall"].sum()


def test_explain_gives_relatives_contributions_records_and_comparators(case, tmp_path):
    rows = findings_of(case)
    row = rows.filter(context='"x1" = 1 AND "x2" = 1').row(0, named=True)
    files = {"records": tmp_path / "r.csv", "comparators": tmp_path / "c.csv"}
    result = faircube.explain(case, row["id"], **files)
    assert set(result.tables["parents"]["context"]) == {'"x1" = 1', '"x2" = 1'}
    assert result.tables["children"].height == 3 + 3 + 4
    added = result.tables["items"]["contribution"].sum()
    assert rows["slift_d"][0] + added == pytest.approx(row["slift_d"])
    assert "Where x1 is 1 and x2 is 1" in squeezed(result)

    behind = pl.read_csv(files["records"])
    tally = behind.group_by("side").agg(pl.col("adverse").sum(), pl.len()).sort("side")
    assert tally.drop("side").to_numpy().ravel().tolist() == [row[name] for name in COUNTS]
    pairs = pl.read_csv(files["comparators"])
    for direction, denied in (("against the group", True), ("for the group", False)):
        own = pairs.filter(direction=direction)
        assert own["female", "denied"].rows() == [(True, denied), (False, not denied)] * 25
        sides = (
            behind.filter(female=True, denied=denied),
            behind.filter(~pl.col("female"), denied=not denied),
        )
        alike = sides[0].join(sides[1], on=["x0", "x3"])
        least = (alike["amount"] - alike["amount_right"]).abs().min()
        assert abs(own["amount"][0] - own["amount"][1]) == least
        assert own["distance"].is_sorted()


@pytest.mark.slow
def test_query_and_the_macros(case, cli):
    measures = ["elift", "slift", "olift", "elift_d", "slift_d", "impact", "shortfall"]
    calls = ", ".join(f"{name}(a1, n1, a2, n2) AS {name}" for name in measures)
    found = faircube.query(case, f"SELECT {calls} FROM findings").findings
    assert found.equals(findings_of(case)[measures])
    denied = (
        'SELECT COUNT_IF(denied::BOOLEAN) AS n, [1] AS "=list" FROM records WHERE female::BOOLEAN'
    )
    expected = f"n,'=list\n{findings_of(case)['a1'][0]},[1]\n"
    assert cli("query", "case", denied, "--format", "csv").stdout == expected
    assert cli("query", "loans.csv", denied, "--format", "csv").stdout == expected
    (case.parent / "loans.csv").rename(case.parent / "gone.csv")
    edit_manifest(case, lambda manifest: manifest["settings"].update(source="/nowhere.csv"))
    assert faircube.query(case, "SELECT COUNT(*) FROM findings").findings.item() > 0
    with pytest.raises(faircube.InputError, match=as_keywords("--source")):
        faircube.query(case, "FROM records")

    with duckdb.connect() as own:
        faircube.register(own)
        edges = "slift(5, 10, 0, 10), slift(0, 10, 0, 10), clift(20, 100, [10, 90], [100, 100])"
        assert own.sql(f"SELECT {edges}, slift_max(1, 10, 7, 10)").fetchall() == [
            (np.inf, None, 2, 3)
        ]


@pytest.mark.slow
def test_verify_catches_one_changed_cell(case, cli):
    assert "Verified" in cli("verify", "case").stdout
    source = case.parent / "loans.csv"
    changed = pl.read_csv(source)
    changed[0, "denied"] = not changed[0, "denied"]
    changed.write_csv(source)
    screen = cli("verify", "case", status=1).stdout
    assert "The data changed" in screen and findings_of(case)["id"][0] in screen
    with pytest.raises(faircube.InputError, match="source has changed since"):
        faircube.explain(case, findings_of(case)["id"][0], records=case.parent / "r.csv")
    assert "has changed" in faircube.query(case, "FROM records LIMIT 1").notes[0]
    changed.drop("denied").write_csv(source)
    assert "no longer be audited" in squeezed(faircube.verify(case))


@pytest.mark.slow
def test_verify_takes_a_moved_source_and_notices_a_change_that_alters_no_count(case, tmp_path):
    pockets().write_csv(moved := tmp_path / "moved.csv")
    assert faircube.verify(case, source=moved).findings.is_empty()
    pockets().reverse().write_csv(moved)
    assert faircube.verify(case, source=moved).findings["kind"].to_list() == ["data"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["findings.parquet", "findings.csv"])
def test_verify_catches_an_edited_finding_even_if_its_hash_is_forged(case, name):
    rows = findings_of(case)
    rows[2, "a1"] += 1
    (rows.write_csv if name.endswith("csv") else rows.write_parquet)(case / name)
    assert name in faircube.verify(case).findings["what"]
    forged = hashlib.sha256((case / name).read_bytes()).hexdigest()
    edit_manifest(case, lambda manifest: manifest["files"].update({name: forged}))
    found = faircube.verify(case).findings
    assert found["what"].str.contains(rows["id"][2]).all() and set(found["column"]) == {"a1"}


@pytest.mark.parametrize(
    "edit",
    [
        lambda m: m["recount"].update(records=f"FROM ({m['recount']['records']}) WHERE x3 < 2"),
        lambda m: m["records"].pop("used"),
        lambda m: m["inputs"][0].update(bytes=5),
        lambda m: m["about"]["phrases"].update(dict.fromkeys(m["about"]["phrases"], "men")),
        lambda m: m["settings"].update(level=0.5),
    ],
)
@pytest.mark.one_quick_case
def test_verify_catches_an_edited_manifest(case, edit):
    edit_manifest(case, edit)
    assert faircube.verify(case).findings.height


@pytest.mark.slow
def test_piped_records_have_a_checksum_and_a_glob_moves_with_its_case(cli, tmp_path):
    (tmp_path / "a").mkdir()
    for name in "12":
        pockets(100 * int(name)).write_csv(tmp_path / "a" / f"{name}.csv")
    flags = ["--adverse", "denied=true", "--protected", "female"]
    cli("measure", "-", *flags, "--save", "piped", input=(tmp_path / "a/1.csv").read_text())
    assert faircube.verify(tmp_path / "piped", source=tmp_path / "a/1.csv").findings.is_empty()
    pockets(100).with_columns(amount=0).write_csv(tmp_path / "other.csv")
    assert faircube.verify(tmp_path / "piped", source=tmp_path / "other.csv").findings.height == 1
    faircube.measure(tmp_path / "a/?.csv", save=tmp_path / "a/case", **ROLES)
    assert faircube.verify((tmp_path / "a").rename(tmp_path / "b") / "case").findings.is_empty()


@pytest.mark.slow
def test_no_output_replaces_the_source(case):
    source, first = case.parent / "loans.csv", findings_of(case)["id"][0]
    for command, *more in (
        [faircube.explain, first],
        [faircube.query, "SELECT 1"],
        [faircube.report],
        [faircube.verify],
    ):
        with pytest.raises(faircube.InputError, match="it is the input"):
            command(case, *more, output=source)


@pytest.mark.slow
def test_a_kill_during_saving_leaves_the_earlier_case_whole(case):
    before = {file.name: file.read_bytes() for file in case.iterdir()}
    command = ["discover", "loans.csv", "--adverse", "denied=true", "--protected", "x0"]
    with subprocess.Popen(
        [sys.executable, "-m", "faircube", *command, "--save", "case", "--force"], cwd=case.parent
    ) as process:
        while process.poll() is None and not list(case.parent.glob(".*.partial/findings.csv")):
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert {file.name: file.read_bytes() for file in case.iterdir()} == before


def test_only_a_case_is_replaced_and_only_by_force(case, tmp_path):
    result = faircube.measure(tmp_path / "loans.csv", **ROLES)
    with pytest.raises(faircube.InputError, match=as_keywords("add --force")):
        result.save(case)
    (case / "my notes.txt").write_text("keep")
    with pytest.raises(faircube.InputError, match=r"my notes\.txt.*would be lost"):
        result.save(case, force=True)
    (case / "my notes.txt").unlink()
    result.save(case, force=True)
    assert findings_of(case).height == 1 and not list(tmp_path.glob(".*"))
    pockets(50).write_csv(tmp_path / "loans.csv")
    with pytest.raises(faircube.InputError, match="has changed since it was audited"):
        result.save(tmp_path / "other")


@pytest.mark.slow
def test_every_auditing_command_saves_a_case_that_verifies(tmp_path):
    german, sex = DEMOS["german"].source, "personal_status"
    (tmp_path / "b.csv").write_text("group,proxy,context,beta1,beta2\nA,housing=rent,,0.9,0.9\n")
    bad, model = {"adverse": "credit=bad"}, STORED / "rules_1.json"
    predicted = {"model": model, "adverse": "prediction=bad", "protected": sex}
    results = {
        "measure": faircube.measure(
            german, protected=[sex, "age"], by="housing", control="job", **bad
        ),
        "compare": faircube.discover(german, compare="credit=bad", depth=1, **predicted),
        "indirect": faircube.indirect(german, background=tmp_path / "b.csv", **bad),
        "ll144": faircube.ll144(german, sex=sex, race="job", score="amount"),
        "probe": faircube.probe(german, profiles=100, **predicted),
        "correct": faircube.rules.correct(model, german, protected=sex, depth=1, level=0, **bad),
    }
    for name, result in results.items():
        result.save(case := tmp_path / name)
        assert faircube.verify(case, run_model=True).findings.is_empty()
        assert "<svg" in faircube.report(case).read_text()
        row = result.findings.row(0, named=True)
        explained = faircube.explain(case, row["id"])
        if name not in ("probe", "correct"):
            counted = pl.DataFrame(duckdb.connect().sql(explained.sql)).row(0, named=True)
            assert counted.items() <= row.items()
    assert not (tmp_path / "probe" / "examples.parquet").exists()
    drawn = faircube.query(tmp_path / "probe", "SELECT SUM(times) FROM records", run_model=True)
    assert drawn.findings.item() == 100
    with pytest.raises(faircube.InputError, match=as_keywords("add --run-model")):
        faircube.verify(tmp_path / "probe")


@pytest.mark.slow
def test_sources_that_plain_sql_cannot_read_or_must_attach(tmp_path):
    frame = pockets(500)
    with duckdb.connect(tmp_path / "bank[1].duckdb") as bank:
        bank.register("frame", frame.to_arrow())
        bank.execute("CREATE TABLE loans AS FROM frame")
    for name, source in (("frame", frame), ("bank", tmp_path / "bank[1].duckdb")):
        result = faircube.measure(source, save=tmp_path / name, **ROLES)
        again = {"source": frame, "save_records": tmp_path / "r.parquet"} if name == "frame" else {}
        sql = faircube.explain(tmp_path / name, result.findings["id"][0], **again).sql
        assert duckdb.connect().execute(sql).fetchall() == result.findings[COUNTS].rows()
        assert faircube.verify(tmp_path / name, source=again.get("source")).findings.is_empty()


REACHING = [
    "(SELECT COUNT(*) FROM read_text('{secret}')) > 0",
    "(SELECT COUNT(*) FROM '{secret}') > 0",
    "(SELECT COUNT(*) FROM query('FROM ''{secret}''')) > 0",
    "(SELECT COUNT(*) FROM enable_logging(storage = 'file', storage_path = '{written}')) = 0",
]


@pytest.mark.parametrize("reach", REACHING)
@pytest.mark.one_quick_case
def test_someone_elses_sql_reads_only_the_declared_source(case, tmp_path, reach):
    (tmp_path / "secret.csv").write_text("a\n1\n")
    reach = reach.format(secret=tmp_path / "secret.csv", written=tmp_path / "log.csv")
    refused = pytest.raises(faircube.InputError, match="only the declared sources")
    for option, sql in (("where", reach), ("query", f"SELECT * FROM source WHERE {reach}")):
        (tmp_path / "audit.toml").write_text(f'source = "loans.csv"\n{option} = {json.dumps(sql)}')
        with refused:
            faircube.measure(tmp_path / "audit.toml", **ROLES)
    edit_manifest(case, lambda manifest: manifest["recount"].update(kept=[reach], adverse=reach))
    with refused:
        faircube.query(case, "FROM records")
    explained = faircube.explain(case, findings_of(case)["id"][0])
    assert explained.sql == "" and "only the declared sources" in explained.notes[0]
    assert not (tmp_path / "log.csv").exists()


def test_a_view_cannot_reach_out_and_a_file_cannot_write_elsewhere(tmp_path):
    pockets(100).write_csv(tmp_path / "secret.csv")
    with duckdb.connect(tmp_path / "bank.duckdb") as bank:
        bank.execute(f"CREATE VIEW loans AS FROM '{tmp_path / 'secret.csv'}'")
    for lines, message in (("", "only the declared"), ('output = "../x.csv"', "its own folder")):
        (tmp_path / "audit.toml").write_text(f'source = "bank.duckdb"\n{lines}')
        with pytest.raises(faircube.InputError, match=message):
            faircube.measure(tmp_path / "audit.toml", **ROLES)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest.update(format=9), "format 9.*Upgrade faircube"),
        (lambda manifest: manifest.pop("settings"), "is damaged"),
        (lambda manifest: manifest.update(command="rm"), "is damaged"),
    ],
)
def test_a_newer_or_damaged_case_is_refused(case, edit, message):
    edit_manifest(case, edit)
    for command in (faircube.verify, faircube.report, lambda c: faircube.query(c, "FROM records")):
        with pytest.raises(faircube.InputError, match=message):
            command(case)


@pytest.mark.slow
def test_a_case_of_format_1_opens_whole(tmp_path):
    case = STORED / "case_1"
    assert set(faircube.verify(case).findings["kind"]) == {"method"}
    rows = faircube.query(case, "FROM findings").findings
    assert rows.equals(findings_of(case))
    headline = rows.filter("headline").row(0, named=True)
    explained = faircube.explain(case, headline["id"])
    assert duckdb.connect().execute(explained.sql).fetchall() == [
        tuple(headline[n] for n in COUNTS)
    ]
    assert headline["id"] in faircube.report(case, output=tmp_path / "r.html").read_text()
