import re
import sqlite3
import subprocess
from contextlib import closing
from datetime import date

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import one_in, simulated, squeezed
from pages import loaded, printed

import faircube
from faircube.engine.report.labels import Labels
from faircube.engine.settings.bundled import bundled_file

MARKUP = ["<script>alert(1)</script>", '"><img src=x.png>', "$\\frac{$ & </svg><b>中"]


@pytest.mark.parametrize("command", ["discover", "probe"])
def test_the_report_loads_alone_and_shows_markup_as_text(browser, tmp_path, command):
    frame = simulated(0, 6000, lambda x, female: 0.15 + 0.5 * female * (x[0] == 0), columns=2)
    frame = frame.select(
        pl.col("x0").replace_strict(dict(enumerate(MARKUP))).alias("<i>place"),
        pl.col("x1").replace_strict(dict(enumerate(MARKUP))).alias("<u>race"),
        "female",
        "denied",
        name=pl.format("person-{}", pl.int_range(pl.len())),
    )
    options = {"protected": ["female", "<u>race"], "adverse": "denied=true"}
    if command == "probe":
        options |= {"adverse": "prediction=true", "model": lambda f: f["denied"] & f["female"]}
    options |= {"title": MARKUP[0], "author": MARKUP[1], "legend": f'</style>{MARKUP[0]}"\\'}
    options["label"] = {"adverse": "<u>no", "records": "<i>rows", "female": "<i>woman"}
    getattr(faircube, command)(frame, save=tmp_path / "case", **options)
    report = tmp_path / "case" / "report.html"
    for width in (1200, 360):
        page = loaded(browser, report, width)
    assert page.locator("script, img, i, u, a, iframe").count() == 0
    assert page.locator("svg").count() >= 3
    page.click(".appendix > summary")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    shown = page.inner_text("body")
    assert all(each in shown for each in (*MARKUP, "<u>race is"))
    assert "<i>place is" in shown or command == "probe"
    assert "person-" not in report.read_text()
    assert page.title() == MARKUP[0] and "<i>rows" in shown
    assert "<i>woman is" in shown or command == "probe"
    assert all(options["legend"] in sheet for sheet in printed(page, tmp_path / "out.pdf"))


def test_the_demo_writes_a_small_report_and_prints_its_path(browser, cli, tmp_path):
    report = tmp_path / cli("demo", "--save", "case").stdout.split("The report: ")[1].strip()
    assert report.stat().st_size < 150_000
    shown = loaded(browser, report, 1200).inner_text("body")
    assert "Where occupation is Sales, 1,813 of the 1,947 people for whom sex is Female" in shown


def test_the_report_says_no_more_than_was_shown(tmp_path):
    frame = simulated(
        0, 9000, lambda x, female: 0.15 + 0.5 * female * ((x[0] == 0) | (x[1] == 0)), 3, 4
    )
    options = {"adverse": "denied=true", "protected": "female=true"}
    faircube.discover(frame, top=1, save=tmp_path / "top", **options)
    page = (tmp_path / "top" / "report.html").read_text()
    assert "found 2 headlines" in page and "holds only some" in page
    clift = {"measure": "clift", "threshold": 1.1, "level": 0, "truth": "x2=0"}
    faircube.measure(frame, save=tmp_path / "point", **options, **clift)
    page = (tmp_path / "point" / "report.html").read_text()
    assert "confirmed" not in page and "Where x2 is not 0, " in page and "lowest other" in page


def test_the_first_sheet_of_an_hmda_report_stands_alone(browser, data, tmp_path):
    result = faircube.measure(
        data / "hmda_2024.csv",
        preset="hmda",
        where="business_or_commercial_purpose=2",
        control="loan_purpose,income",
        title="Fair lending review",
        author="The audit team",
        legend="Privileged",
        save=tmp_path / "case",
    )
    page = loaded(browser, tmp_path / "case" / "report.html", 1200)
    first, *_ = printed(page, tmp_path / "out.pdf")
    # Two columns come out of a PDF line by line, so what is in them is read from the page.
    assert all(x in first for x in ("Privileged", "The audit team", "is not a clearance"))
    first = squeezed(page.inner_text("header") + " " + page.inner_text(".front"))
    told = [
        *("Privileged", "Fair lending review", "The audit team"),
        "71 of the 192 applications where race or ethnicity is Hispanic (37.0%) were denied",
        "1,205 of the 1,442 applications in hmda_2024.csv",
        "purpose is not business or commercial",
        "year is 2024",
        "54 outside the filter; 183 with neither decision",
        "race or ethnicity for 508 (42.2%)",
        "finding none is not a clearance",
    ]
    places = [first.index(words) for words in told]
    assert places == sorted(places)
    assert "action_taken" not in first and "people" not in first and "--" not in first
    rows = page.locator("section:has(h2:text-is('The figures')) tbody tr")
    assert rows.count() == result.findings.height
    cells = {row.locator("td").nth(1).inner_text(): row for row in rows.all()}
    for row in result.findings.iter_rows(named=True):
        own = cells[f"{row['p1']:.1%}\n({row['a1']:,} of {row['n1']:,})"]
        said, like = own.locator("td").all_inner_texts(), row["controlled_gap"]
        assert said[3] == f"{100 * row['slift_d']:+.1f}"
        assert said[5] == f"{row['records_compared']:,}"
        assert own.locator("b").all_inner_texts() == [f"{100 * like:+.1f}" if like else "-"]
    page.click(".appendix > summary")
    assert "denied action_taken is 3 or 7" in squeezed(page.inner_text("body"))


def test_a_headline_is_in_front_and_drawn_against_its_surroundings(browser, tmp_path):
    faircube.demo("pocket").save(tmp_path / "case")
    page = loaded(browser, tmp_path / "case" / "report.html", 1200)
    front = page.locator(".front h2").all_inner_texts()
    assert front == ["What was found"]
    assert "channel is broker and ltv is over 90" in printed(page, tmp_path / "out.pdf")[0]
    page.click(".appendix > summary")
    titles = page.locator("figure h3").all_inner_texts()
    assert {"Before and after controls", "Across ltv, where channel is broker"} <= set(titles)
    # Without colour: a second kind of bar is hatched, and a second kind of mark has its own shape.
    assert page.locator("figure:has-text('Rates by group') pattern").count() == 1
    across = page.locator("figure:has-text('Across ltv')")
    assert "after controls" in across.inner_text()
    assert across.locator("defs path[id^=m]").count() >= 2


def text_of(result, folder):
    result.save(folder, force=True)
    return (folder / "report.html").read_text()


@pytest.mark.slow
def test_the_surroundings_are_those_that_sql_counts(tmp_path):
    faircube.demo("pocket").save(tmp_path / "case")
    rows = pl.read_parquet(tmp_path / "case" / "surroundings.parquet")
    loans = pl.read_parquet(bundled_file("demo:loans"))
    for row in rows.iter_rows(named=True):
        [other] = set(rows["item"]) - {row["item"]}
        sides = duckdb.from_arrow(loans).filter(f"{other} AND {row['part']}")
        inside = f"BOOL_AND({row['item']}) AS inside"
        found = sides.aggregate(f'"group", COUNT(*), AVG(denied), {inside}').order('"group" DESC')
        (_, n1, p1, is_inside), (_, n2, p2, _) = found.fetchall()
        assert (row["n1"], row["n2"], row["inside"]) == (n1, n2, is_inside)
        assert row["gap"] == pytest.approx(p1 - p2)
    # Better scores hide the pocket in the raw gaps.
    inside, outside = (rows.filter(inside=side)["residual_gap"] for side in (True, False))
    assert inside.min() > 0.08 > 0.05 > outside.abs().max()


def test_an_amounts_pictures_hold_its_percentiles_and_its_pocket(tmp_path):
    rng = np.random.default_rng(0)
    frame = simulated(0, 6000, lambda x, female: 0.5, columns=2).with_columns(
        n=rng.integers(1, 3, 6000)
    )
    pay = (
        50
        + 5 * pl.col("x1")
        - 4 * (pl.col("female") & (pl.col("x0") == 0))
        + rng.normal(0, 2, 6000)
    )
    frame = frame.with_columns(pay=pay).drop("denied")
    options = {"outcome": "pay", "worse": "lower", "protected": "female=true", "weight": "n"}
    page = text_of(faircube.discover(frame, control="x1", **options), tmp_path / "case")
    assert "The distribution of pay" in page and "Across x0" in page
    women = frame.filter("female")
    every = np.repeat(women["pay"].to_numpy(), women["n"].to_numpy())
    expected = np.percentile(every, [10, 25, 50, 75, 90], method="averaged_inverted_cdf")
    stored = pl.read_parquet(tmp_path / "case" / "distributions.parquet").row(0)
    assert stored[1] == len(every) and stored[2:] == pytest.approx(expected)
    around = pl.read_parquet(tmp_path / "case" / "surroundings.parquet").sort("words")
    assert around["residual_gap"].to_list() == pytest.approx([-4, 0, 0], abs=0.3)


CODED = pl.DataFrame(
    {
        "race": ["Black or African American", "Black", "White", None] * 60,
        "kind": [1, 10, 2] * 80,
        "action": [3, 1, 1, 7, 1] * 48,
        "decided": [date(2024, 1, 5), date(2024, 6, 30), date(2025, 1, 1)] * 80,
        "date_of_birth": date(1980, 1, 1),
        "last_login": date(1980, 1, 1),
    }
)
ROLES = {"adverse": "action=3,7", "protected": "race", "reference": "race=White"}


def test_labels_name_only_what_they_match(tmp_path):
    labels = {"adverse": "denied", "race=Black": "B", "kind=1": "FHA", "kind": "type", "rase": "x"}
    result = faircube.measure(CODED, **ROLES, where="kind=1,10", by="kind", label=labels)
    page = text_of(result, tmp_path / "case")
    assert "race is B, against White, where type is FHA" in page and "type is FHA or 10" in page
    assert "race is Black or African American" in page and "B or African" not in page
    assert "type is 10" in page and "FHA0" not in page
    assert result.notes[-1] == "--label: nothing in this result is called 'rase'."
    assert "action is 3 or 7" in str(result) and "denied" not in str(result)
    assert result.findings.equals(
        faircube.measure(CODED, **ROLES, where="kind=1,10", by="kind").findings
    )
    # The period is that of the records audited, and a birthday is none.
    assert "decided runs from 2024-01-05 to 2024-06-30" in page and "1980" not in page
    assert "race for 40 (25.0%)" in page


BOTH = "race is Black or African American or Asian"


@pytest.mark.parametrize(
    ("options", "label", "said"),
    [
        ({"protected": "race=Black or African American,Asian"}, "race=Asian", BOTH[:-5] + "X"),
        (
            {"protected": "race=Black or African American,Asian"},
            "race=Black or African American",
            "race is X or Asian",
        ),
        ({"adverse": "end=held and lost,denied"}, "end=denied", "end is held and lost or X"),
        ({"adverse": "end=held and lost,denied"}, "end=held and lost", "end is X or denied"),
        ({"adverse": "step=-1,2"}, "step=-1", "step is X or 2"),
        ({"protected": ["race", "step IN (0, 2)"]}, "race=Asian", "race is X and step IN (0, 2)"),
        ({"protected": "race=Asian,Other race"}, "race", "X is Asian or Other race"),
    ],
)
@pytest.mark.one_quick_case
def test_a_label_names_one_of_several_listed_values(tmp_path, options, label, said):
    frame = pl.DataFrame({"race": ["Black or African American", "Asian", "Other race", "White"]})
    frame = frame.join(pl.DataFrame({"end": ["held and lost", "denied", "made"]}), how="cross")
    frame = frame.join(pl.DataFrame({"step": [-1, 0, 2] * 10}), how="cross")
    options = {"protected": "race", "adverse": "end=denied"} | options
    result = faircube.measure(frame, **options, label={label: "X"})
    assert said in text_of(result, tmp_path / "case")
    assert not [note for note in result.notes if note.startswith("--label")]


def test_a_label_names_a_whole_value_of_a_set_or_of_what_it_leaves_out():
    phrase = Labels.of(["race=Black=X", "race=Asian=Y"]).phrase
    assert phrase(BOTH, "race IN ('Black or African American', 'Asian')") == BOTH[:-5] + "Y"
    rest = "race IN ('Black', 'White')"
    said = "race is anything but Black or African American, South Asian or "
    assert phrase(f"{said}Asian", rest) == f"{said}Y"


def test_a_files_words_for_its_decision_do_not_name_another(tmp_path):
    CODED.write_parquet(tmp_path / "coded.parquet")
    audit = tmp_path / "audit.toml"
    audit.write_text(
        'source = "coded.parquet"\nadverse = "action=3,7"\nprotected = "race"\ntitle = "Review"\n'
        '[label]\nadverse = "refused"\nrecords = "files"\n'
    )
    assert "were refused" in text_of(faircube.measure(audit), tmp_path / "case")
    page = text_of(faircube.measure(audit, adverse="action=1"), tmp_path / "case")
    assert "refused" not in page and "files where" in page and "<h1>Review</h1>" in page


@pytest.mark.slow
def test_a_report_is_drawn_again_in_other_words_and_the_saved_ones_are_checked(cli, tmp_path):
    CODED.write_parquet(tmp_path / "coded.parquet")
    case = tmp_path / "case"
    faircube.measure(tmp_path / "coded.parquet", **ROLES, label="adverse=denied", save=case)
    cli("report", "case", "--output", "b.html", "--legend", "Draft", "--label", "records=loans")
    page = (tmp_path / "b.html").read_text()
    assert "Draft" in page and "loans where" in page and "were denied" in page
    assert faircube.verify(case).figures["verified"]
    manifest = case / "manifest.json"
    manifest.write_text(manifest.read_text().replace("adverse=denied", "adverse=approved"))
    assert not faircube.verify(case).figures["verified"]


@pytest.mark.parametrize(
    "kind", one_in(4, ["csv", "glob", "folder", "frame", "sqlite", "duckdb", "xlsx", "toml"])
)
@pytest.mark.one_quick_case
def test_a_report_holds_no_local_path(tmp_path, monkeypatch, kind):
    home = tmp_path / "o'secret [1]"
    (home / "parts").mkdir(parents=True)
    monkeypatch.chdir(home)
    CODED.write_csv("coded.csv")
    CODED.write_parquet("parts/1.parquet")
    CODED.write_parquet("parts/2.parquet")
    CODED.write_excel("coded.xlsx")
    (home / "audit.toml").write_text('source = "coded.csv"')
    with closing(sqlite3.connect("coded.sqlite")) as lite, lite:
        lite.execute("CREATE TABLE t (race, action)")
        lite.executemany("INSERT INTO t VALUES (?, ?)", CODED["race", "action"].rows())
    with duckdb.connect("coded.duckdb") as duck:
        duck.execute("CREATE TABLE t AS FROM 'coded.csv'")
    sources = {"glob": "parts/*.parquet", "folder": home / "parts", "toml": home / "audit.toml"}
    source = CODED if kind == "frame" else sources.get(kind, home / f"coded.{kind}")
    faircube.measure(source, **ROLES, save="old")
    faircube.measure(source, **ROLES, baseline=home / "old", save="new")
    faircube.compare(home / "old", home / "new", save="both")
    for case in ("old", "new", "both"):
        page = (home / case / "report.html").read_text()
        assert "secret" not in page and tmp_path.name not in page


@pytest.mark.slow
def test_the_screen_has_the_table_what_matters_and_then_the_notes(cli, data):
    arguments = "measure", data / "hmda_2024.csv", "--preset", "hmda"
    both = cli(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, capture_output=False)
    screen, _, notes = both.stdout.partition("Note: ")
    assert len(both.stdout.splitlines()) < 45 and screen.endswith("clearance.\n")
    assert "Read as unknown" not in notes and notes.count("overturn") == 1
    assert screen.count("how sure") == 1 and "lead: race_ethnicity is Hispanic" in screen
    assert "And 4 more groups, none flagged (--show all)" in screen
    assert cli(*arguments, "--show", "all").stdout.count("Adverse for") == 10


@pytest.mark.slow
def test_one_columns_words_never_name_anothers_code(tmp_path):
    frame = simulated(0, 9000, lambda x, female: 0.1 + 0.6 * female * (x[0] == 1) * (x[1] > 0), 2)
    roles = {"favourable": "denied=false", "protected": "female=true", "where": "x1 < 5"}
    labels = {"x0=1": "retail", "x0=2": "broker", "x1": "risk", "favourable": "approved"}
    faircube.discover(frame, **roles, label=labels, save=tmp_path / "old")
    faircube.discover(frame[1:], **roles, label=labels, save=tmp_path / "new")
    compared = faircube.compare(tmp_path / "old", tmp_path / "new")
    own = (tmp_path / "new" / "report.html").read_text()
    assert "risk &lt; 5" in own and "were approved" in own
    for page in (own, text_of(compared, tmp_path / "both")):
        assert "x0 is retail and risk is" in page and "not approved" in page
        assert not re.search(r"risk is [\w ]*(retail|broker)", page)


def test_a_scorecard_takes_labels_and_still_gives_its_cut_off(tmp_path):
    labels = {"adverse": "held", "kind": "risk", "race=White": "white"}
    scored = {"score": "kind", "worse": "higher", "cutoff": 2, "truth": "action=3"}
    result = faircube.scorecard(CODED, protected="race", **scored, label=labels)
    page = text_of(result, tmp_path / "case")
    assert "Scorecard of risk" in page and "the cut-off is 2" in page
    assert "<td>race is white</td>" in page and "race is White" not in page.split("Words used")[0]
