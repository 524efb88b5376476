"""A review gives what its audits give alone, and is saved, checked and compared as one."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import audit_toml, decisions, one_in, one_row_in, slow, squeezed
from pages import loaded, printed
from pinned import AUDITS, CASES, FORMAT_2, STORED, run
from polars.testing import assert_frame_equal
from test_failures import no_file_over

import faircube
from faircube.engine.commands import output
from faircube.engine.commands.on_cases import REVIEW

COLUMNS = [
    *("audit", "run_at", "id", "outcome", "group", "reference", "context", "n1", "n2", "scale"),
    *("raw", "estimate", "lower", "upper", "p", "significant", "verdict", "caution"),
]
DENIED, PAY = {"adverse": "denied=1"}, {"outcome": "pay", "worse": "lower"}
TOP = {"source": "people.csv", "protected": "sex=F"}
TWO = {"denials": DENIED, "pay": PAY}
BROKEN = {"adverse": "absent=1"}
EVERY = {k: x for k, x in (AUDITS | FORMAT_2).items() if k not in ("headed", "home", "compared")}


def people(gap=0.2, seed=0, rows=600):
    rng = np.random.default_rng(seed)
    woman = rng.random(rows) < 0.5
    return pl.DataFrame(
        {
            "sex": np.where(woman, "F", "M"),
            "team": rng.choice(["a", "b"], rows),
            "denied": (rng.random(rows) < 0.2 + gap * woman).astype(int),
            "pay": np.rint(rng.normal(50_000, 3_000, rows) - 2_000 * woman),
        }
    )


def plan(audits=TWO, **top):
    return audit_toml(Path("audit.toml"), audits, **TOP | top)


def files(folder="."):
    return {x: x.is_file() and x.read_bytes() for x in Path(folder).rglob("*")}


def timeless(result):
    return result.summary.drop("run_at", "audit")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people().write_csv("people.csv")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("first")):
        people().write_csv("people.csv")
        return folder, faircube.review(plan(legend="Draft").absolute(), save="q1", author="Ann")


@pytest.fixture
def saved(first):
    """The result of the review in q1, which has been moved here with its source."""
    shutil.copytree(first[0], ".", dirs_exist_ok=True)
    return first[1]


def test_each_audit_is_its_command_run_alone_and_the_file_is_read_once(monkeypatch):
    from faircube.engine.sources.cells import cleaning

    cleaned, clean = [], cleaning.clean
    monkeypatch.setattr(cleaning, "clean", lambda *x: cleaned.append(1) or clean(*x))
    audits = TWO | {"men": {**DENIED, "protected": "sex=M", "where": "team=a"}}
    review = faircube.review(plan(audits, level=0.9))
    assert len(cleaned) == 1 and list(review.audits) == list(audits)
    for name, own in audits.items():
        alone, within = faircube.measure(**TOP | own, level=0.9), review.audits[name]
        assert_frame_equal(within.findings, alone.findings)
        assert (within.records, within.notes) == (alone.records, alone.notes)
        assert str(within) == str(alone)
    assert review.summary["run_at"].n_unique() == 1
    assert review.findings["audit"].to_list() == list(audits)


@pytest.mark.slow
def test_every_kind_of_audit_in_one_review():
    shutil.copytree(CASES, ".", dirs_exist_ok=True)
    audits = {k: {"command": x.replace(".", " "), **own} for k, (x, own) in EVERY.items()}
    review = faircube.review(audit_toml(Path("all.toml"), audits), save="all", run_model=True)
    assert not review.failed and review.summary.columns == COLUMNS
    again = faircube.load("all")
    for name in ("measure_compare", "regression", "indirect_shares", "probe", "scorecard"):
        assert_frame_equal(review.audits[name].findings, run(*EVERY[name]).findings)
    for name, each in review.audits.items():
        assert_is_what_was_judged(each)
        kept = ["id", "n1", "scale", "verdict"]
        assert_frame_equal(again.audits[name].summary[kept], each.summary[kept])
    for file in ("all.duckdb", "all.json"):
        review.write(file)


def assert_is_what_was_judged(result):
    """A flag's interval is past its threshold, and that of `within` is not."""
    summary, bars = result.summary, result.settings.get("thresholds") or {}
    assert summary.columns == COLUMNS and summary["estimate"].count()
    assert summary["group"].count() == summary["scale"].count() == summary.height
    for row in summary.filter(pl.col("lower").is_not_null()).iter_rows(named=True):
        assert row["lower"] <= row["estimate"] <= row["upper"], row
        if row["scale"] in bars and row["verdict"] in ("flagged", "within"):
            sign, ends = (-1 if row["scale"] == "impact" else 1), (row["lower"], row["upper"])
            past = {sign * end >= sign * bars[row["scale"]] for end in ends}
            assert past == {row["verdict"] == "flagged"}, row


@pytest.mark.parametrize(
    "name", one_in(8, [f"cases_{n}/{x}" for n, each in STORED.items() for x in each])
)
def test_the_summary_of_a_stored_case(name):
    result = faircube.load(CASES.parent / name)
    assert_is_what_was_judged(result)
    if "verdict" in result.findings and not name.endswith("scorecard"):
        assert not result.summary.join(result.findings, ["id", "verdict"], "anti")[
            "verdict"
        ].count()


def test_the_estimate_is_like_for_like_where_there_are_controls():
    # The raw gap is all the teams'.
    cells = [("F", "a", 90, 180), ("M", "a", 10, 20), ("F", "b", 2, 20), ("M", "b", 18, 180)]
    frame = pl.concat(
        decisions(**{sex: (a, n)}).with_columns(team=pl.lit(team)) for sex, team, a, n in cells
    )
    found = faircube.measure(frame, adverse="denied=yes", protected="group=F", control="team")
    assert found.summary.select("scale", "raw", "estimate", "n1").row(0) == pytest.approx(
        ("slift", 92 / 28, 1, 200)
    )


@pytest.mark.slow
def test_an_audit_overrides_the_top_name_by_name():
    top = {**DENIED, "define": ["low=pay < 48000", "side=team"], "title": "Whole"}
    own = {"adverse": "low", "define": "low=pay < 45000", "where": "side=a"}
    review = faircube.review(plan({"low_pay": own, "pay": PAY}, **top))
    kept = people().filter(sex="F", team="a")
    counts = review.audits["low_pay"].findings.select("a1", "n1").row(0)
    assert counts == ((kept["pay"] < 45_000).sum(), kept.height)
    assert review.summary["outcome"][1] == "pay" and "Low pay" in str(review)


@pytest.mark.parametrize(
    ("last", "said"),
    [
        ({**DENIED, "contrl": "team"}, "contrl.*control"),
        ({**DENIED, "level": "high"}, "level"),
        ({**DENIED, "cutoff": 3}, "cutoff"),
        ({**DENIED, "command": "mesure"}, "command.*measure"),
        ({**DENIED, "command": "count"}, "command.*saves a case"),
        ({**DENIED, "save": "x"}, "save is for the whole review"),
        ({**DENIED, "connect": True}, "connect"),
        ({**DENIED, "measure": "olift"}, "threshold"),
        ({"outcome": "pay"}, "worse"),
        ({}, "adverse"),
    ],
)
def test_an_error_names_its_table_and_key_before_any_work(last, said):
    steps = []
    with pytest.raises(faircube.InputError, match=rf"audit.toml, \[audits.last\]: .*{said}"):
        output.run(REVIEW.settings(plan(TWO | {"last": last}), {}), steps.append)
    assert not steps


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("version = 1\n[audits.a]", "Write version = 2"),
        ("version = 3\n[audits.a]", "Upgrade"),
        ("version = 2", "has no audit"),
        ("audits = 3", "a table of its own"),
        ("[audits.a]\n[audits.A]", "letter case"),
        *(
            (f"[audits.{json.dumps(name)}]", "cannot be named")
            for name in ("../x", "/x", "a\\b", ".", "", "report.html", "NUL", "a\n", "a" * 99)
        ),
    ],
)
def test_a_bad_version_or_name_is_refused(text, said):
    Path("audit.toml").write_text(f'source = "people.csv"\n{text}')
    with pytest.raises(faircube.InputError, match=said):
        faircube.review("audit.toml", save="q1")
    assert not Path("q1").exists()


def test_another_command_takes_the_top_and_says_so():
    assert "faircube review" in faircube.measure(plan(**DENIED)).notes[0]


@pytest.mark.slow
def test_a_failed_audit_is_told_and_the_others_are_kept(cli, tmp_path):
    audits = {"gone": {**DENIED, "source": str(tmp_path / "gone.csv")}, "odd": BROKEN, **TWO}
    done = cli("review", plan(audits), "--save", "q1", "--fail-on", "flagged", status=2)
    assert "absent" in done.stderr and "gone, odd" in done.stderr and "flagged" in done.stdout
    review, page = faircube.load("q1"), Path("q1/report.html").read_text()
    assert (list(review.audits), list(review.failed)) == (list(TWO), ["gone", "odd"])
    assert "The audit gone failed" in page
    assert str(tmp_path) not in page + Path("q1/review.json").read_text()
    with pytest.raises(faircube.InputError, match="The audit odd failed"):
        faircube.review(plan({"odd": BROKEN}), save="q2")
    assert not Path("q2").exists()


def test_a_gate_is_of_the_whole_review_and_progress_names_each_audit(cli):
    quiet, steps = {"men": {**DENIED, "protected": "sex=M"}}, []
    done = cli("review", plan(quiet | {"denials": DENIED}, fail_on="flagged"), status=1)
    assert (
        "A gap against a group is flagged in Denials (with nothing held constant)." in done.stdout
    )
    assert done.stdout.index("\nDenials ") < done.stdout.index("\nMen ")
    assert "made 2 tests. Each audit allows for its own tests alone" in squeezed(done.stdout)
    assert not faircube.review(plan(quiet), fail_on="flagged").gate.failed
    asked = REVIEW.settings(plan(quiet | {"odd": BROKEN}), {"fail_on": "unjudged"})
    assert faircube.Result(output.run(asked, steps.append)).gate.failed
    assert steps[0].startswith("men (1 of 2): ")


@pytest.mark.slow
def test_a_saved_review_opens_and_verifies_after_a_move(saved, first, cli):
    held = {"denials", "pay", "report.html", "review.json", "summary.parquet"}
    assert {x.name for x in Path("q1").iterdir()} == held
    assert_frame_equal(faircube.load("q1").summary, saved.summary)
    assert_frame_equal(pl.read_parquet("q1/summary.parquet"), saved.summary)
    assert cli("verify", "q1").stdout.startswith("Verified")
    page, case = (Path(f"q1/{x}report.html").read_text() for x in ("", "pay/"))
    assert 'href="./pay/report.html"' in page and str(first[0]) not in page + case
    assert all(word in each for word in ("Ann", "Draft") for each in (page, case))
    faircube.report("q1")
    assert Path("q1/report.html").read_text() == page
    asked = "SELECT audit, s.verdict FROM summary s JOIN findings USING (audit, id) ORDER BY 1"
    assert faircube.query("q1", asked).findings.rows() == [(x, "flagged") for x in TWO]
    for wrong in (
        lambda: faircube.query("q1", "FROM records"),
        lambda: faircube.explain("q1", "f"),
    ):
        with pytest.raises(faircube.InputError, match="q1/denials"):
            wrong()


def reindexed(**changes):
    index = Path("q1/review.json")
    index.write_text(json.dumps(json.loads(index.read_text()) | changes))


def rewritten(file):
    pl.read_parquet(file).with_columns(verdict=pl.lit("within")).write_parquet(file)


@pytest.mark.parametrize(
    ("edit", "said"),
    one_row_in(
        6,
        [
            (lambda: rewritten("q1/summary.parquet"), "summary.parquet"),
            (lambda: rewritten("q1/pay/findings.parquet"), "findings.parquet"),
            (lambda: reindexed(failed={"x": "y"}), "review.json"),
            (lambda: shutil.rmtree("q1/pay"), "pay"),
            (lambda: faircube.measure(**TOP, **DENIED, save="q1/pay", force=True), "pay"),
            (lambda: people(seed=1).write_csv("people.csv"), "people.csv"),
        ],
    ),
)
def test_verify_names_each_edit(saved, cli, edit, said):
    edit()
    told = cli("verify", "q1", status=1).stdout
    assert told.startswith("Not verified") and said in "".join(told.split())
    if said != "people.csv" and Path("q1/pay").exists():
        with pytest.warns(UserWarning, match="changed"):
            faircube.report("q1")
        assert "changed after it was saved" in Path("q1/report.html").read_text()


@pytest.mark.parametrize(
    "changes",
    [
        *({"audits": x} for x in ({"../q1/pay": ""}, {"/tmp": ""}, {}, [], {"pay": 1})),
        *({"command": "verify"}, {"heading": 3}, {"format": 2}, {"failed": None}),
    ],
)
def test_a_damaged_index_is_refused_and_never_replaced(saved, changes):
    reindexed(**changes)
    before = files()
    for use in (faircube.load, faircube.verify, lambda x: saved.save(x, force=True)):
        with pytest.raises(faircube.InputError, match=r"damaged|cannot be named|Upgrade|be lost"):
            use("q1")
    assert files() == before


@pytest.mark.parametrize("own", ["notes.txt", "findings.csv", "pay/notes.txt", "other/a.csv"])
def test_force_never_loses_a_file_of_the_users(saved, own):
    with pytest.raises(faircube.InputError, match="already holds a review"):
        saved.save("q1")
    Path("q1", own).parent.mkdir(exist_ok=True)
    Path("q1", own).write_text("mine")
    with pytest.raises(faircube.InputError, match="would be lost"):
        saved.save("q1", force=True)
    assert Path("q1", own).read_text() == "mine"


def test_a_full_disk_leaves_the_earlier_review(saved):
    before = files()
    for folder in ("q1", "new/q2"):
        with no_file_over(3000), pytest.raises(faircube.InputError, match=f"to {folder}.*is full"):
            saved.save(folder, force=True)
    assert files() == before


@pytest.mark.slow
def test_ctrl_c_while_saving_leaves_the_earlier_review(saved):
    command = [sys.executable, "-m", "faircube", "review", plan(dict.fromkeys("abcd", DENIED))]
    before = files()
    with subprocess.Popen(
        [*command, "--save", "q1", "--force"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not any(Path().glob(".q1.*/a")) and process.poll() is None:
            pass
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130 and files() == before
    faircube.review("audit.toml", save="q1", force=True)
    assert sorted(x.name for x in Path("q1").iterdir() if x.is_dir()) == list("abcd")


def test_a_few_peoples_amounts_are_withheld_and_their_verdict_is_not():
    few = pl.DataFrame({"sex": "X", "team": "a", "denied": 0, "pay": [20_001.0, 20_003, 20_005]})
    pl.concat([people(), few], how="vertical_relaxed").write_csv("people.csv")
    own = {**PAY, "protected": "sex=X", "min_group": 2}
    live = faircube.review(plan({"pay": own}), save="q1").summary
    kept, page = pl.read_parquet("q1/summary.parquet"), Path("q1/report.html").read_text()
    assert live["verdict"][0] == kept["verdict"][0] == "flagged"
    assert kept.select("raw", "estimate", "lower", "upper", "p").row(0) == (None,) * 5
    assert "is flagged in Pay" in page and ">3 v " in page and "left out" in page
    assert f"{-live['estimate'][0]:,.0f}" not in page


@pytest.mark.slow
def test_compare_pairs_audits_by_name_and_gates_on_a_wider_gap(saved, cli):
    people(gap=0.6, seed=1).write_csv("later.csv")
    later = faircube.review(plan({"denials": DENIED, "new": PAY}), source="later.csv", save="q2")
    done = cli("compare", "q1", "q2", "--fail-on", "widened", "--save", "change", status=1)
    said = squeezed(done.stdout)
    assert "pay was not compared. It is only in the old" in said and "only in the new" in said
    assert not faircube.compare("q2", "q1", fail_on="widened").gate.failed
    alone = faircube.compare("q1/denials", "q2/denials")
    for each in (faircube.load("change"), faircube.compare(saved, later)):
        assert_frame_equal(timeless(each), timeless(alone))
    cli("verify", "change")
    faircube.review(plan({"other": DENIED}), save="q3")
    for other, more, said in (
        ("q2/denials", {}, "two cases or two reviews"),
        ("q3", {}, "No audit could be compared"),
        ("q2", {"fail_on": "flagged"}, "widened or unjudged"),
    ):
        with pytest.raises(faircube.InputError, match=said):
            faircube.compare("q1", other, **more)


@pytest.mark.slow
def test_a_search_takes_its_namesake_in_a_review_as_its_baseline():
    search = {"search": {"command": "discover", **DENIED, "context": "team"}}
    faircube.review(plan(search), save="q1")
    later = faircube.review(plan(search | {"new": search["search"]}, baseline="q1")).audits
    assert later["search"].settings["baseline"].endswith("search")
    assert later["new"].settings["baseline"] is None


@pytest.mark.parametrize("source", [slow("people.csv"), slow(people())])
def test_a_result_stands_for_a_folder(source):
    review = faircube.review(plan({"denials": DENIED}), source=source)
    denials, before = review.audits["denials"], files()
    assert faircube.query(review, "SELECT audit FROM summary").findings.rows() == [("denials",)]
    assert faircube.query(denials, "SELECT COUNT(*) FROM records").findings.item() == 600
    assert_frame_equal(
        timeless(faircube.explain(denials, denials.findings["id"][0])), timeless(denials)
    )
    assert faircube.verify(review).figures["verified"] and files() == before


def test_a_comparison_of_unsaved_results_cannot_be_saved(saved):
    for save in (
        lambda x: faircube.compare(x, x, save="change"),
        lambda x: faircube.compare(x, x).save("change"),
    ):
        with pytest.raises(faircube.InputError, match="Save them first"):
            save(saved.audits["denials"])
    assert not Path("change").exists()


def rows_of(sql):
    with duckdb.connect("all.duckdb") as db:
        return db.execute(sql).fetchall()


def test_runs_accumulate_in_a_database_whatever_their_columns(saved):
    rows_of("CREATE TABLE mine AS SELECT 7")
    saved.audits["denials"].write("all.duckdb")
    rows_of("ALTER TABLE findings ALTER p1 TYPE INTEGER")
    faircube.review(plan(), output="all.duckdb")
    assert rows_of("SELECT COUNT(*) FROM summary GROUP BY run_at ORDER BY run_at") == [(1,), (2,)]
    rate, mean = people().filter(sex="F").select("denied", "pay").mean().row(0)
    found = rows_of("SELECT p1, mean1 FROM findings WHERE audit <> 'measure' ORDER BY audit")
    assert found == [(pytest.approx(rate), None), (None, pytest.approx(mean))]
    assert rows_of("FROM mine") == [(7,)]


@pytest.mark.parametrize("own", ["TABLE Findings", "VIEW findings"])
def test_a_users_table_is_never_touched_and_then_nothing_is_added(saved, own):
    rows_of(f"CREATE {own} AS SELECT 7 AS n")
    with pytest.raises(faircube.InputError, match="findings of your own"):
        saved.write("all.duckdb")
    assert rows_of("FROM findings") == [(7,)] and len(rows_of("SHOW TABLES")) == 1


@pytest.mark.slow
def test_a_failure_adds_nothing_to_a_database(saved):
    Path("text.duckdb").write_text("mine")
    before = files()
    with pytest.raises(faircube.InputError, match="Nothing was added"):
        saved.write("text.duckdb")
    with no_file_over(3000), pytest.raises(faircube.InputError, match=r"all\.duckdb.*is full"):
        saved.write("all.duckdb")
    with no_file_over(20_000), pytest.raises(faircube.InputError, match="is full"):
        faircube.review("audit.toml", save="q2", output="all.duckdb")
    assert {k: x for k, x in files().items() if "q2" not in k.parts} == before


@pytest.mark.slow
@pytest.mark.parametrize("source", ["people.csv", "demo:pay"])
def test_the_draft_of_inspect_runs_as_a_review(cli, source):
    assert "faircube review audit.toml" in squeezed(cli("inspect", source).stderr)
    assert "\nversion = 2\n" in Path("audit.toml").read_text()
    review = faircube.review("audit.toml")
    assert not review.failed and set(review.summary["audit"]) == {"gaps", "search"}


@pytest.mark.slow
def test_the_demo(cli):
    assert "[audits.prices]" in cli("demo", "review", "--save", "demo").stdout
    assert list(faircube.load("demo").audits) == ["denials", "prices", "search"]


def test_the_answer_for_an_hmda_file_is_on_the_first_page(data, browser, tmp_path):
    price = {"outcome": "rate_spread", "worse": "higher", "where": "action_taken=1"}
    audits = {"denials": {}, "prices": price, "search": {"command": "discover", "depth": 1}}
    top = {"source": str(data / "hmda_2024.csv"), "preset": "hmda", "control": "loan_purpose"}
    faircube.review(audit_toml(Path("audit.toml"), audits, **top), save="q1")
    sheet = printed(loaded(browser, tmp_path / "q1/report.html", 390), tmp_path / "a.pdf")[0]
    for said in ("is Hispanic", "Threshold", "Held constant", "not a clearance"):
        assert said in sheet
    assert "_" not in sheet.replace("hmda_2024", "")


def test_the_first_page_says_what_a_share_is_set_against():
    tally = "lender,tract,n\nBank,minority,166\nBank,other,834\nPeers,minority,400\nPeers,other,900"
    Path("tally.csv").write_text(tally)
    own = 'weight = "n"\nprotected = "tract=minority"\nbenchmark = "lender=Peers"'
    Path("share.toml").write_text(f'source = "tally.csv"\n[audits.redlining]\n{own}')
    said = " ".join(str(faircube.review("share.toml")).split())
    assert "Benchmark: the peers, where lender is Peers" in said
