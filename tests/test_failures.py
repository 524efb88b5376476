"""Any failure is one message and exit 2, with nothing lost or left behind."""

import gzip
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
from helpers import as_keywords, slow

import faircube
from faircube import InputError

ROLES = {"adverse": "hired=no", "protected": "sex=F"}
AUDIT = ("measure", "a.csv", "--adverse", "hired=no", "--protected", "sex=F")
SETTINGS = 'source = "a.csv"\nadverse = "hired=no"\nprotected = ["sex=F"]\n'
HIRES = pl.DataFrame(
    {
        "sex": ["F"] * 20 + ["M"] * 20,
        "hired": ["no"] * 12 + ["yes"] * 8 + ["no"] * 4 + ["yes"] * 16,
        "x": range(40),
    }
)
RIGHT = (12, 20, 4, 20)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test works beside a.csv. Gives the temporary folder of any command that it starts."""
    HIRES.write_csv(tmp_path / "a.csv")
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def counts(result):
    return result.findings.select("a1", "n1", "a2", "n2").row(0)


def names(folder):
    return sorted(file.name for file in folder.iterdir())


def one_line(done):
    [line] = done.stderr.splitlines()
    assert line.startswith("Error: ")
    return line


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("def work(): work()", "RecursionError"),
        ("def work(): bytearray(2**60)", "MemoryError"),
        ("def work(): input()", "EOFError"),
        ("def work(): raise SystemExit(1)", "SystemExit"),
        slow("def work(): import polars; raise polars.exceptions.PanicException('x')", "Panic"),
    ],
)
@pytest.mark.one_quick_case
def test_a_fault_of_ours_says_so(fault, said):
    script = f"from faircube.cli.main import app, run\n{fault}\napp.command()(work)\nrun()"
    command = [sys.executable, "-c", script, "work"]
    done = subprocess.run(command, capture_output=True, text=True, input="")
    assert done.returncode == 2
    assert "a fault in faircube" in one_line(done) and said in done.stderr


@pytest.mark.slow
def test_a_closed_stderr_changes_nothing(cli):
    done = cli(*AUDIT, "--format", "csv", "--output", "o.csv", preexec_fn=lambda: os.close(2))
    assert pl.read_csv("o.csv").select("a1", "n1", "a2", "n2").rows() == [RIGHT]
    assert not done.stdout


@pytest.mark.slow
def test_a_broken_stream_never_looks_like_a_gate(cli):
    reading, broken = os.pipe()
    os.close(reading)
    piped = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": broken}
    cli(*AUDIT, "--output", "o.csv", **piped)
    cli(*AUDIT, "--fail-on", "lead", status=1, **piped)
    cli(*AUDIT, "--depth", "x", status=2, **piped)
    cli("--help", status=2, capture_output=False, stdout=broken, stderr=subprocess.PIPE)
    os.close(broken)
    assert "Cannot write" in one_line(cli(*AUDIT, status=2, preexec_fn=lambda: os.close(1)))
    one_line(cli("count", "-", status=2, preexec_fn=lambda: os.close(0)))


@pytest.mark.parametrize("ending", [signal.SIGHUP, slow(signal.SIGTERM), slow(signal.SIGINT)])
def test_a_signal_leaves_no_copy_of_the_records(scratch, ending):
    def as_in_a_terminal():
        signal.signal(ending, signal.SIG_DFL)

    command = [sys.executable, "-m", "faircube", "count", "-"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=as_in_a_terminal, **pipes) as process:
        while not any(scratch.glob("*/stream")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(ending)
        process.send_signal(ending)
        errors = process.communicate(HIRES.write_csv().encode())[1]
    assert (process.returncode, errors, names(scratch)) == (130, b"", [])


@pytest.mark.slow
@pytest.mark.parametrize("rows", [5000, 5])
def test_a_workbook_on_a_full_disk_leaves_nothing(cli, tmp_path, scratch, monkeypatch, rows):
    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    # The limit would also cut short what coverage saves.
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)
    (tmp_path / "q.xlsx").write_text("earlier")
    asked = ("query", "a.csv", f"FROM range({rows})", "--output", "q.xlsx")
    said = one_line(cli(*asked, status=2, preexec_fn=full))
    assert f"files in {scratch}: the disk is full" in said and "TMPDIR" in said
    assert (tmp_path / "q.xlsx").read_text() == "earlier"
    assert names(tmp_path) == ["a.csv", "q.xlsx", "scratch"] and not names(scratch)


@contextmanager
def no_file_over(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_is_named_with_its_place_and_nothing_is_left(tmp_path, scratch):
    """Small limits stop Parquet at its pages or at its footer, where Polars loses the cause."""
    (tmp_path / "a.gz").write_bytes(gzip.compress(HIRES.write_csv().encode()))
    result = faircube.measure(HIRES, **ROLES)
    result.write("old.parquet")
    before, earlier = names(tmp_path), (tmp_path / "old.parquet").read_bytes()
    for size, write, place in (
        (99, lambda: faircube.measure("a.csv", **ROLES), f"files in {scratch}"),
        (99, lambda: faircube.measure("a.gz", **ROLES), f"files in {scratch}"),
        (99, lambda: result.write("new/er/a.csv"), "new/er/a.csv"),
        (99, lambda: result.save("new/case"), "new/case"),
        *(
            (len(earlier) * n // 10, lambda: result.write("old.parquet"), "old.parquet")
            for n in (1, 5, 9)
        ),
    ):
        with pytest.raises(InputError) as raised, no_file_over(size):
            write()
        assert f"{place}: the disk is full" in str(raised.value)
        assert names(tmp_path) == before and not names(scratch)
    assert (tmp_path / "old.parquet").read_bytes() == earlier


@pytest.mark.slow
def test_a_spill_that_finds_no_room_is_not_a_lack_of_memory(scratch):
    large = "SELECT COUNT(*) FROM (SELECT DISTINCT range::VARCHAR FROM range(8000000))"
    with pytest.raises(InputError, match=f"in {scratch}: the disk is full"), no_file_over(2**20):
        faircube.query(HIRES, large, memory_limit="60MB", threads=1)


def test_missing_folders_are_made_and_none_outlives_a_failure(tmp_path):
    outputs = {"save": "a/b/case", "output": "a/c/o.csv", "save_records": "d/e/r.parquet"}
    for wrong in ({"where": "x > 99"}, {"output": "a", "format": "csv"}, {"save": "a.csv/case"}):
        with pytest.raises(InputError, match=r"nothing to|inside the other|a\.csv is not a folder"):
            faircube.measure("a.csv", **ROLES, **outputs | wrong)
        assert names(tmp_path) == ["a.csv", "scratch"]
    found = faircube.measure("a.csv", **ROLES, **outputs)
    assert pl.read_csv("a/c/o.csv").select("a1", "n1", "a2", "n2").rows() == [RIGHT]
    assert counts(faircube.measure("d/e/r.parquet", **ROLES)) == RIGHT
    faircube.explain("a/b/case", found.findings["id"][0], records="f/g/r.csv")
    assert pl.read_csv("f/g/r.csv").height and faircube.verify("a/b/case").findings.is_empty()


def test_a_workbook_changes_no_value():
    exact = {"id": 2**53 + 1, "low": -(10**15) - 1, "sum": Decimal("12345678901234567.89")}
    plain = {"n": 10**15 - 1, "x": 0.5, "is": True, "tag": "<r>a&b</r>", "long": "x" * 32_767}
    frame = pl.DataFrame([exact | plain | {"cents": Decimal("1.25")}])
    faircube.query(frame, "FROM records", output="q.xlsx")
    _, row = openpyxl.load_workbook("q.xlsx")["findings"].values
    assert row == (*map(str, exact.values()), *plain.values(), 1.25)


@pytest.mark.parametrize("text", ["x" * 32_768, "\N{GRINNING FACE}" * 16_384], ids=["x", "emoji"])
def test_a_cell_too_long_for_a_workbook_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"'remark' has 32,768 characters.*Parquet or CSV"):
        faircube.query(pl.DataFrame({"remark": [text], "n": 1}), "FROM records", output="q.xlsx")
    assert names(tmp_path) == ["a.csv", "scratch"]


@pytest.mark.parametrize("changed", ["a.csv", "model.py", "audit.toml"])
def test_an_input_that_changes_during_a_run_is_refused(tmp_path, changed):
    (tmp_path / "audit.toml").write_text('source = "a.csv"\nprotected = ["sex=F"]\n')
    # It keeps the file's size and time, as a copy that preserves them can.
    (tmp_path / "model.py").write_text(
        "import os, pathlib\n"
        "def decide(rows):\n"
        f"    file = pathlib.Path({changed!r})\n"
        "    was = file.stat()\n"
        "    file.write_text(file.read_text().replace('M', 'F'))\n"
        "    os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))\n"
        "    return [x % 2 for x in rows['x']]\n"
    )
    asked = {"model": "model.py:decide", "adverse": "prediction=1", "save_records": "r.parquet"}
    with pytest.raises(InputError, match=f"{changed} has changed during the audit"):
        faircube.measure("audit.toml", **asked, save="case")
    assert set(names(tmp_path)) - {"__pycache__"} == {"a.csv", "audit.toml", "model.py", "scratch"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("FROM source USING SAMPLE 30", "draws at random"),
        ("FROM source ORDER BY random() LIMIT 30", "draws at random"),
        ("FROM source LIMIT 30", "no set order"),
        ("FROM source WHERE x < 30 AND current_date > DATE '2000-01-01'", "reads the clock"),
        ("FROM source ORDER BY x LIMIT 30", None),
    ],
)
def test_a_query_that_may_not_repeat_is_run_once_with_a_note(query, said):
    result = faircube.measure("a.csv", **ROLES, query=query, save_records="r.parquet")
    assert [said in note for note in result.notes if "--query" in note] == [True] * bool(said)
    assert counts(result) == counts(faircube.measure("r.parquet", **ROLES))


def test_what_is_replaced_stays_private(tmp_path):
    asked = {"output": "o.csv", "save_records": "r.parquet", "save": "case", "force": True}
    faircube.measure("a.csv", **ROLES, **asked)
    files = [tmp_path / "o.csv", tmp_path / "r.parquet", *(tmp_path / "case").iterdir()]
    for file in files:
        file.chmod(0o600)
    faircube.measure("a.csv", **ROLES, **asked)
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    shutil.copy("a.csv", "case/findings.csv")
    with pytest.raises(InputError, match="holds the input"):
        faircube.measure("case/findings.csv", **ROLES, **asked)


def test_no_output_takes_the_place_of_another(tmp_path):
    (tmp_path / "link.parquet").symlink_to("o.parquet")
    for other in ("o.parquet", "scratch/../o.parquet", "link.parquet"):
        with pytest.raises(InputError, match=as_keywords("--output and --save-records both name")):
            faircube.measure("a.csv", **ROLES, output="o.parquet", save_records=other)
    with pytest.raises(InputError, match=as_keywords("Put --output outside")):
        faircube.measure("a.csv", **ROLES, output="scratch/o.csv", save="scratch")


def test_a_preset_writes_only_where_the_audit_is(tmp_path, monkeypatch):
    (tmp_path / "preset.toml").write_text('output = "o.csv"')
    shutil.copy("a.csv", "scratch")
    (tmp_path / "scratch/audit.toml").write_text(SETTINGS + 'preset = "../preset.toml"')
    with pytest.raises(InputError, match="can write only within"):
        faircube.measure("scratch/audit.toml")
    monkeypatch.chdir("scratch")
    with pytest.raises(InputError, match="can write only within"):
        faircube.measure("a.csv", **ROLES, preset="../preset.toml")
    assert counts(faircube.measure("audit.toml", output="mine.csv")) == RIGHT
    assert not (tmp_path / "o.csv").exists()


@pytest.mark.parametrize("key", ["output", "save_records"])
def test_a_settings_file_replaces_nothing_unasked(tmp_path, key):
    (tmp_path / "audit.toml").write_text(f'{SETTINGS}{key} = "mine.parquet"')
    (mine := tmp_path / "mine.parquet").write_text("mine")
    with pytest.raises(InputError, match=as_keywords(r"would replace mine\.parquet.*--force")):
        faircube.measure("audit.toml")
    assert mine.read_text() == "mine"
    faircube.measure("audit.toml", force=True)
    assert pl.read_parquet(mine).height


def test_a_home_that_is_no_ones_is_refused_in_any_path(tmp_path):
    path, result = "~nosuchuser/a.csv", faircube.measure("a.csv", **ROLES)
    (tmp_path / "audit.toml").write_text(f'source = "{path}"')
    keys = ("output", "save", "save_records", "preset", "model")
    for attempt in (
        *(lambda key=key: faircube.measure("a.csv", **ROLES, **{key: path}) for key in keys),
        *(lambda call=call: call(path) for call in (faircube.count, faircube.verify)),
        *(lambda call=call: call(path) for call in (faircube.report, result.write, result.save)),
        lambda: faircube.indirect("a.csv", background=path),
        lambda: faircube.count("audit.toml"),
    ):
        with pytest.raises(InputError, match="no user 'nosuchuser'"):
            attempt()
    shutil.copy("a.csv", "~draft.csv")
    assert counts(faircube.measure("~draft.csv", **ROLES)) == RIGHT


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("by = " + "[" * 2000 + "]" * 2000, "more than 8 deep"),
        ("by = " + "[" * 20 + "]" * 20, "more than 8 deep"),
        ("by" + ".a" * 2000 + " = 1", "more than 8 deep"),
        ("threads = 99999999999", "from 1 to 1,024"),
        ("seed = " + "9" * 400, "a whole number"),
        ('memory_limit = "99999999999TB"', "a size"),
        ('version = "one"', "Write version = 1"),
        ('favourable = "a=1"\nfavorable = "a=2"', "twice"),
        ('output = "a\\u0000.csv"', "NUL"),
    ],
    ids=lambda text: text[:12],
)
def test_unusable_settings_are_refused(tmp_path, line, said):
    (tmp_path / "audit.toml").write_text(SETTINGS + line)
    with pytest.raises(InputError, match=said):
        faircube.measure("audit.toml")


def test_ordinary_spellings_are_accepted(tmp_path):
    (tmp_path / "audit.toml").write_text('version = "1"\n' + SETTINGS)
    assert counts(faircube.measure("audit.toml")) == RIGHT
    wrongly_hired = faircube.measure("audit.toml", truth="x < 30", errors="false-favorable")
    assert wrongly_hired.settings["errors"] == "false-favourable"


@pytest.mark.slow
def test_a_second_value_does_not_replace_the_first(cli):
    done = cli(*AUDIT, "--favourable", "hired=yes", "--favorable", "hired=maybe", status=2)
    assert "--favourable takes one value, and was given 'hired=yes', 'hired=maybe'" in done.stderr
    cli(*AUDIT, "--adverse", "hired=no")


@pytest.mark.slow
def test_printed_sql_holds_no_control_character(cli):
    HIRES.with_columns((pl.col("x") % 2).alias("a\x1b[2Jb")).write_parquet("e.parquet")
    asked = ("measure", "e.parquet", *AUDIT[2:], "--show-sql")
    done = cli(*asked, "--by", "a*", status=2)
    assert "cannot print" in one_line(done) and "\x1b" not in done.stdout + done.stderr
    assert "\x1b" not in cli(*asked).stdout
