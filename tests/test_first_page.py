"""A report's first page and a screen: how long they are, and what they say."""

import re

import numpy as np
import polars as pl
import pytest
from helpers import audit_toml, decisions, slow, squeezed
from pages import loaded, printed
from scipy.stats import fisher_exact
from scipy.stats.contingency import odds_ratio, relative_risk
from test_snapshots import VisibleText
from test_views import tallies

import faircube
from faircube.engine.commands.output import page, screen, view_of
from faircube.engine.report.blocks import Beside
from faircube.engine.report.notes import is_routine

ROLES = {"adverse": "denied=yes", "protected": "group=a"}
HIRED = {"favourable": "denied=no", "protected": "group=a"}


def parts_of(result):
    """The text of a report's first page, of all that is in view, and of its appendix."""
    shown, _, appendix = page(result._data).partition('<details class="appendix">')
    front = shown[: shown.index("finding none is not a clearance")]
    return [squeezed(VisibleText(x)) for x in (front, shown, appendix)]


def picture_of(result):
    blocks = (x for each in view_of(result._data, full=True).sections for x in each.blocks)
    [beside] = (x for x in blocks if isinstance(x, Beside))
    return beside.chart


@pytest.fixture(scope="module")
def many():
    """40 origins, of which 18 are denied more; and 300 branches, of which 30 deny women more."""
    rng, n = np.random.default_rng(0), 40_000
    origin, branch, is_woman = rng.integers(0, 40, n), rng.integers(0, 300, n), rng.random(n) < 0.5
    score = rng.random(n) - 0.2 * (origin < 18) - 0.4 * is_woman * (branch < 30)
    return pl.DataFrame(
        {
            "origin": [f"Country {x}" for x in origin],
            "branch": [f"B{x}" for x in branch],
            "sex": np.where(is_woman, "F", "M"),
            "score": score,
            "pay": 100 + 20 * score,
            "stage": np.digitize(score, [0.2, 0.4, 0.6]),
            "denied": score < 0.2,
            "bad": rng.random(n) < 0.3,
        }
    )


DENIED = {"adverse": "denied=true"}
BY = {"protected": "sex=F", "by": "branch"}
PAID = {"outcome": "pay", "worse": "lower"}
SCORED = {"score": "score", "worse": "lower", "cutoff": 0.2, "truth": "bad=true"}
LARGE = [
    slow("measure", {**DENIED, "protected": "origin"}),
    slow("measure", {**DENIED, **BY}),
    slow("measure", {**PAID, **BY, "threshold": "2%"}),
    slow("measure", {**BY, "benchmark": 0.6}),
    slow("measure", {"stages": "stage=0,1,2,3", "protected": "origin"}),
    slow("measure", {**DENIED, "protected": "origin", "truth": "bad=true", "errors": "both"}),
    slow("discover", {**DENIED, "protected": "sex=F", "context": "origin,branch", "depth": 1}),
    slow("scorecard", {**SCORED, "protected": "origin"}),
    slow("paygap", {"rules": "eu", "protected": "sex", "outcome": "pay", "by": "origin"}),
    slow("ll144", {"favourable": "denied=false", "sex": "sex", "race": "origin", "by": "stage"}),
]


@pytest.mark.parametrize(("command", "options"), LARGE)
def test_a_report_is_short_however_many_groups_and_strata(
    browser, many, tmp_path, command, options
):
    getattr(faircube, command)(many, **options, save=tmp_path / "case")
    shown = loaded(browser, tmp_path / "case" / "report.html", 390)
    assert len(shown.inner_text("body").split()) <= 2500
    assert shown.locator("figure:visible").count() <= 1
    sheets = printed(shown, tmp_path / "out.pdf")
    assert len(sheets) <= 6 and "finding none is not a clearance" in sheets[0]
    assert "How to check it" not in " ".join(sheets)


def test_the_appendix_is_printed_once_it_is_opened(browser, tmp_path):
    faircube.measure(decisions(a=(60, 100), b=(20, 100)), **ROLES, save=tmp_path / "case")
    shown = loaded(browser, tmp_path / "case" / "report.html", 1280)
    assert "SELECT" not in " ".join(printed(shown, tmp_path / "shut.pdf"))
    shown.click(".appendix > summary")
    assert "SELECT" in " ".join(printed(shown, tmp_path / "open.pdf"))


def test_flags_that_are_out_of_view_are_counted(many):
    result = faircube.measure(many, **DENIED, protected="origin")
    flagged = result.findings.filter(verdict="flagged").height
    front, shown, appendix = parts_of(result)
    assert f"and in {flagged - 3} more comparisons" in front
    assert f"And 26 more groups, {flagged - 14} flagged, in the appendix." in shown
    assert all(f"origin is Country {x}, against" in appendix for x in range(40))
    assert len(shown.split()) <= 2500
    brief = screen(result._data, width=100)
    assert f"And 34 more groups, {flagged - 6} flagged" in brief
    assert len(brief.splitlines()) <= 42 and "slift" not in brief + shown


def test_the_first_page_says_what_for_whom_how_large_and_how_sure():
    result = faircube.measure(decisions(a=(120, 200), b=(90, 300)), **ROLES)
    front, shown, _ = parts_of(result)
    p, odds = fisher_exact([[120, 80], [90, 210]]).pvalue, odds_ratio([[120, 80], [90, 210]])
    for text in (front, squeezed(result)):
        assert "With nothing held constant, a gap is flagged where group is a." in text
        assert "120 of the 200 people for whom group is a (60.0%)" in text
        assert "2.00 times the adverse rate" in text and "about 60 more adverse decisions" in text
        assert f"statistically significant (p = {p:.3g})" in text
    assert str(result).startswith("With nothing held constant")
    cells = (
        r"60.0% \(120 of 200\) \| 30.0% \(90 of 300\) \| \+30.0 \| .*? \| 3.50 \((.*?) to (.*?)\)"
    )
    limits = map(float, re.search(cells, shown).groups())
    assert list(limits) == pytest.approx(odds.confidence_interval(), rel=0.04)


def test_a_raw_gap_is_told_apart_from_the_like_for_like_one():
    strata = [(0, "a", 20, 200), (0, "b", 80, 800), (1, "a", 400, 800), (1, "b", 100, 200)]
    result = faircube.measure(tallies(strata, "x"), weight="n", control="x", **ROLES)
    front = parts_of(result)[0]
    assert "Like for like, no gap is flagged." in front and "held constant | x" in front.lower()
    assert "Raw gap +24.0 points; like for like +0.0" in front
    assert [x.name for x in picture_of(result).series] == ["raw", "like for like"]


def test_controls_that_fix_the_decision_are_not_said_to_explain_the_gap():
    frame = decisions(a=(120, 200), b=(90, 300)).with_columns(copy="denied")
    shown = parts_of(faircube.measure(frame, control="copy", **ROLES))[1]
    assert "The controls fix the decision" in shown
    assert "explain about" not in shown and "1.00" not in shown


def test_too_few_records_clear_nobody():
    result = faircube.measure(decisions(a=(6, 12), b=(4, 12)), **ROLES)
    for text in (parts_of(result)[0], squeezed(result)):
        assert "no gap is flagged. Nor is one ruled out" in text and "if the gap is real" in text


def test_hiring_is_told_in_rates_of_being_hired():
    frame = decisions(a=(360, 400), b=(280, 400))
    result = faircube.measure(frame, **HIRED, label="favourable=hired")
    front, shown, appendix = parts_of(result)
    assert "40 of the 400 people for whom group is a (10.0%) were hired, against 30.0%" in front
    said = r"0.33 times the favourable rate \((.*?) to (.*?)\): about 80 fewer"
    limits = map(float, re.search(said, front).groups())
    expected = relative_risk(40, 400, 120, 400).confidence_interval()
    assert list(limits) == pytest.approx(expected, abs=0.01)
    assert (
        "10.0% (40 of 400) | 30.0% (120 of 400) | -20.0 | 0.33 (" in shown and "| 0.26 (" in shown
    )
    assert [x.values[0] for x in picture_of(result).series] == pytest.approx([0.1, 0.3])
    assert "90.0%" not in shown + appendix + str(result)


def test_a_verdict_on_the_adverse_rate_is_said_to_be_so():
    result = faircube.measure(decisions(a=(200, 2000), b=(60, 2000)), **HIRED)
    front, shown, _ = parts_of(result)
    assert "0.93 times the favourable rate" in front
    assert "The verdict is on another figure: 3.33 times the adverse rate" in front
    assert "flagged§" in shown and "§ The verdict is on the adverse ratio." in shown


def test_a_like_for_like_gap_in_hiring_has_its_own_sign_and_interval():
    strata = [(0, "a", 150, 200), (0, "b", 100, 200), (1, "a", 90, 200), (1, "b", 50, 200)]
    result = faircube.measure(tallies(strata, "x"), weight="n", control="x", **HIRED)
    row = result.findings.row(0, named=True)
    gap, lower, upper = (-100 * row[f"controlled_gap{x}"] for x in ("", "_upper", "_lower"))
    assert f"like for like {gap:.1f} ({lower:.1f} to {upper:.1f})" in squeezed(result)
    assert f"{row['controlled_impact']:.2f} times the favourable rate" in squeezed(result)


def test_a_note_that_matters_is_on_the_first_page_and_a_routine_one_is_not(cli, tmp_path):
    frame = decisions(a=(30, 60), b=(10, 60), NA=(50, 100)).with_row_index("id")
    frame.with_columns(x=pl.col("id") % 50 / 7).write_csv(tmp_path / "a.csv")
    roles = "--adverse", "denied=yes", "--protected", "group=a", "--missing", "group=NA"
    done = cli("discover", "a.csv", *roles, "--save", "case")
    case = faircube.load(tmp_path / "case")
    front, _, appendix = parts_of(case)
    assert any(map(is_routine, case.notes)) and "Bands" in appendix
    assert "Bands" not in front + done.stderr and "The report's appendix has" in done.stderr
    [overturn] = (x for x in case.notes if "overturn" in x)
    assert overturn in front and f"Note: {overturn}\n" in done.stderr
    cli("report", "case", "--output", "r.md")
    text = (tmp_path / "r.md").read_text()
    places = [text.index(x) for x in ("## What was found", "## The figures", "# Appendix")]
    assert places == sorted(places) and "<html" not in text


@pytest.mark.slow
def test_a_review_puts_a_raw_figure_after_its_like_for_like_one(data, tmp_path):
    audits = {
        "search": {"command": "discover", "depth": 1},
        "denials": {"control": "debt_to_income,loan_to_value_ratio,loan_purpose"},
    }
    source = str(data / "hmda_2024.csv")
    result = faircube.review(audit_toml(tmp_path / "a.toml", audits, source=source, preset="hmda"))
    lines = str(VisibleText(page(result._data).partition("<details")[0])).splitlines()
    first, second, *rest = (x for x in lines if x.count(" | ") > 5 and "basis" not in x)
    assert "Hispanic | Non-Hispanic White | like for like" in first
    assert "Hispanic | Non-Hispanic White | raw | 195 v 260 | 1.54" in second
    assert not [x for x in rest if "| - |" in x]


def test_an_edge_is_rounded_in_words_and_exact_in_sql():
    frame = decisions(a=(30, 60), b=(10, 60)).with_columns(x=pl.int_range(120) % 20 / 10)
    result = faircube.measure(frame, **ROLES, by="x", bins="x=0.953191489362,")
    assert "x is over about 0.9532" in squeezed(result) and "0.95319" not in str(result)
    assert "0.953191489362" in result.findings["context"][-1]


def test_bands_are_listed_only_for_columns_that_were_searched():
    rng = np.random.default_rng(0)
    frame = decisions(a=(300, 600), b=(100, 600)).with_columns(x=rng.integers(0, 99, 1200))
    paid = pl.when(denied="no").then(pl.lit(rng.integers(0, 99, 1200)))
    [bands] = (
        x for x in faircube.discover(frame.with_columns(fee=paid), **ROLES).notes if "Bands" in x
    )
    assert "x at" in bands and "fee" not in bands


def two_groups(a1, a2, n=400):
    rows = [(x, "yes" if at < a else "no") for x, a in (("a", a1), ("b", a2)) for at in range(n)]
    frame = pl.DataFrame(rows, ["group", "denied"], orient="row")
    return frame.with_columns(x=(pl.int_range(pl.len()) % 2).cast(str))


def test_a_value_that_never_occurs_is_on_the_first_page():
    result = faircube.measure(two_groups(100, 100), adverse="denied=yes", protected="group=a,bb")
    assert "is never 'bb'" in parts_of(result)[0]


def test_a_failed_four_fifths_test_is_not_put_down_to_another_figure():
    front, shown, _ = parts_of(faircube.measure(two_groups(240, 120), **HIRED))
    assert "0.57 times the favourable rate" in front and "another figure" not in front
    assert "§" not in shown


def test_a_judged_odds_ratio_is_the_one_that_its_key_explains():
    result = faircube.measure(two_groups(240, 120), **HIRED, measure="olift", threshold=1.5)
    table = parts_of(result)[1].partition("The figures")[2]
    assert "3.50" in table and "0.29" not in table and "times the adverse odds" in table


def test_a_measure_of_either_way_says_which_way_its_figure_is_and_that_there_is_a_gap():
    asked = {**ROLES, "measure": "slift_max", "threshold": 1.25}
    front = parts_of(faircube.measure(two_groups(120, 280), **asked, control="x"))[0]
    assert "0.43 times the adverse rate" in front
    assert "gap is statistically significant where" in str(
        faircube.measure(two_groups(120, 160), **asked)
    )
