"""What a screen and a report say: each figure is its finding's, and no sentence claims more."""

import re
import shutil

import polars as pl
import pytest
from helpers import decisions, in_full, simulated, squeezed
from pinned import AUDITS, CASES, run
from scipy.stats import fisher_exact
from test_snapshots import VisibleText

import faircube
from faircube.engine.commands.output import view_of
from faircube.engine.report.blocks import Bullets, Card, Charts, Facts, Line

ROLES = {"adverse": "denied=yes", "protected": "group=a"}


@pytest.fixture(scope="module")
def audits(tmp_path_factory):
    """Each pinned audit's result, with the text of its report."""
    folder, done = shutil.copytree(CASES, tmp_path_factory.mktemp("views") / "cases"), {}

    def audit(name):
        if name not in done:
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(folder)
                result = run(*AUDITS[name])
            done[name] = result, report_of(result, folder / f"new_{name}")
        return done[name]

    return audit


def report_of(result, folder):
    result.save(folder)
    return str(VisibleText((folder / "report.html").read_text()))


def tallies(rows, *columns):
    """Rows of (*columns, group, denied, total), as a table of counts."""
    return pl.DataFrame(
        [
            (*keys, decision, n)
            for *keys, denied, total in rows
            for decision, n in (("yes", denied), ("no", total - denied))
        ],
        [*columns, "group", "denied", "n"],
        orient="row",
    )


def blocks_of(result, full):
    waiting = [block for each in view_of(result._data, full=full).sections for block in each.blocks]
    for block in waiting:
        yield block
        waiting += block.blocks if isinstance(block, Card) else []


@pytest.mark.parametrize("name", ["measure", "measure_control", "discover", "discover_control"])
@pytest.mark.one_quick_case
def test_each_card_of_a_report_holds_its_findings_figures(name, audits):
    result, page = audits(name)
    cards = re.findall(r" (f[0-9a-f]{12})\n(.*?)SQL that recounts it", page, re.S)
    assert len(cards) > 1
    for id, card in cards:
        row = result.findings.filter(id=id).row(0, named=True)
        a1, n1, a2, n2 = (row[count] for count in ("a1", "n1", "a2", "n2"))
        p1, p2 = a1 / n1, a2 / n2
        lines = card.splitlines()
        if "mh_slift" in row:
            assert lines[0].startswith("Like for like")
            lines = lines[2 if lines[1].startswith("Raw gap") else 1 :]
        sentence, _, group, reference, adverse, impact, *rest = lines
        assert re.search(
            rf"{a1:,} of the {n1:,} people .*\({p1:.1%}\) .*against {p2:.1%} ", sentence
        )
        assert group.endswith(f"| {a1:,} | {n1 - a1:,} | {n1:,} | {p1:.1%}")
        assert reference.endswith(f"| {a2:,} | {n2 - a2:,} | {n2:,} | {p2:.1%}")
        raw = "raw " if "mh_slift" in row else ""
        assert adverse.startswith(f"adverse ratio | {raw}{p1 / p2:.2f}")
        assert impact.startswith(f"impact ratio | {raw}{(1 - p1) / (1 - p2):.2f}")
        assert f"gap | {100 * (p1 - p2):+.1f} points" in card
        assert f"shortfall | {a1 - n1 * p2:,.1f} to the reference's" in card
        assert f"{row['lower']:.2f} to {row['upper']:.2f}" in card
        if "mh_slift" in row:
            odds = f"{row['mh_olift']:.2f} ({row['mh_olift_lower']:.2f} to"
            assert any(line.startswith("odds ratio") and odds in line for line in rest)
            for line, ratio in ((adverse, "mh_slift"), (impact, "mh_impact")):
                limits = f"({row[f'{ratio}_lower']:.2f} to {row[f'{ratio}_upper']:.2f})"
                assert line.endswith(f"like for like {row[ratio]:.2f} {limits}")


def test_the_table_of_groups_and_its_chart_hold_each_findings_rates(audits):
    result, page = audits("measure")
    words = result._data.manifest.about.words
    for row in result.findings.iter_rows(named=True):
        cells = " | ".join(
            f"{row[f'p{x}']:.1%} ({row[f'a{x}']:,} of {row[f'n{x}']:,})" for x in "12"
        )
        [line] = re.findall(
            rf"\n{words(row['protected'])}, against .*\| {re.escape(cells)} \| (.*)", page
        )
        assert line.startswith(f"{100 * row['slift_d']:+.1f} | {row['slift']:.2f} (")
        assert f"| {row['verdict']}" in line
    [charts] = (block.charts for block in blocks_of(result, True) if isinstance(block, Charts))
    [rates] = (chart for chart in charts if chart.title == "Rates by group")
    drawn = zip(rates.labels, *(series.values for series in rates.series), strict=True)
    found = {
        (words(who), p1, p2) for who, p1, p2 in result.findings["protected", "p1", "p2"].rows()
    }
    assert [series.name for series in rates.series] == ["the group", "its reference"]
    assert len(rates.labels) == 5 and set(drawn) <= found


def test_a_probes_report_tells_fairness_from_stability(tmp_path):
    frame = simulated(0, 600, lambda x, female: 0.3, columns=2)
    model = "sql:CASE x0 WHEN 0 THEN female WHEN 1 THEN NOT female AND x1 = 0 ELSE TRUE END"
    result = faircube.probe(frame, model=model, favourable="prediction=true", protected="female")
    page, figures = report_of(result, tmp_path / "case"), result.figures
    assert figures["stability"] - figures["fairness"] > 0.1
    for score in ("fairness", "stability"):
        lower, upper = figures[f"{score}_interval"]
        assert f"{score} | {figures[score]:.3f} (95% interval {lower:.3f} to {upper:.3f})" in page
    assert "Worst treated: female is false" in page and "Best treated: female is true" in page
    for value, gain in zip(("false", "true"), result.findings["gain"], strict=True):
        assert f"\n{value} | {gain:.1%} |" in page


def test_the_report_of_local_law_144_names_the_lowest_ratio(audits):
    result, page = audits("ll144_selection")
    rows = result.findings.drop_nulls("impact_ratio").sort("impact_ratio").rows(named=True)
    assert f"The lowest impact ratio is {rows[0]['impact_ratio']:.3f}, for Female, Black" in page
    for row in rows:
        who = ", ".join(filter(None, (row["sex"], row["race"])))
        counts = f"{row['applicants']:,} | {row['selected']:,} | {row['rate']:.1%}"
        assert f"\n{who} | {counts} | {row['impact_ratio']:.3f}\n" in page


@pytest.mark.slow
def test_the_reports_of_bounds_and_of_a_correction_hold_their_figures(audits):
    result, page = audits("indirect_background")
    for row in result.findings.iter_rows(named=True):
        card = page.split(row["id"])[1].split("SQL that")[0]
        assert (
            f"group's adverse rate is from {row['p1_lower']:.1%} to {row['p1_upper']:.1%}" in card
        )
        assert f"the rest's from {row['p2_lower']:.1%} to {row['p2_upper']:.1%}" in card
        assert f"is from {row['bound_lower']:.2f} to {row['bound_upper']:.2f}" in card
    result, page = audits("correct_direct")
    figures = result.figures
    assert f"from {figures['accuracy_before']:.1%} to {figures['accuracy_after']:.1%}." in page
    flags = (str(figures[f"flagged_{stage}"]) for stage in ("recorded", "before", "after"))
    assert "| recorded | before | after\n" in page and f"contexts | {' | '.join(flags)}\n" in page


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["measure_control", "discover_control", "indirect_shares", "probe"]
)
def test_a_report_says_all_that_the_screen_says(name, audits):
    result, page = audits(name)
    said = []
    for section in view_of(result._data, full=False).sections[:-1]:
        for block in [] if section.in_appendix else section.blocks:
            for part in block.blocks if isinstance(block, Card) else [block]:
                match part:
                    case str() | Line(style="strong" | "warning"):
                        said.append(getattr(part, "text", part))
                    case Facts():
                        said += map(" | ".join, part.entries)
                    case Bullets():
                        said += part.items
    assert len(said) > 4
    page = squeezed(page).replace(" (a part of the records whose gap stands out)", "")
    for text in said:
        assert squeezed(re.sub(r" \(--show \w+\)", "", text)) in page


@pytest.mark.slow
def test_the_methods_sentence_comes_from_the_method(tmp_path):
    frame = tallies([(0, "a", 60, 100), (0, "b", 20, 100)], "x")
    pages = {
        name: report_of(faircube.measure(frame, weight="n", **ROLES, **more), tmp_path / name)
        for name, more in {
            "plain": {},
            "none": {"multiplicity": "none"},
            "like": {"control": "x"},
        }.items()
    }
    assert ["an exact test confirms" in page for page in pages.values()] == [True, False, False]
    assert "No further test is made" in pages["none"] and "large-sample test" in pages["like"]
    assert all("a count of independent records" in page for page in pages.values())


@pytest.mark.slow
def test_flags_that_the_controls_explain_are_counted_once_everywhere(tmp_path):
    frame = simulated(1, 12_000, lambda x, female: 0.15 + 0.2 * female * (x[0] == 0), columns=3)
    confounded = pl.col("female") & (pl.col("x1") == 1) & (pl.int_range(pl.len()) % 3 == 0)
    frame = frame.with_columns(risky=confounded | (pl.int_range(pl.len()) % 20 == 0))
    frame = frame.with_columns(denied=pl.col("denied") | pl.col("risky"))
    result = faircube.discover(
        frame, adverse="denied", protected="female=true", control="risky", search="complete"
    )
    rows = result.findings.filter(pl.col("depth") > 0, verdict="flagged", headline=False)
    raw = result.findings.filter(pl.col("depth") > 0, raw_verdict="flagged")
    explained = raw.filter(pl.col("verdict").ne_missing("flagged"))
    assert set(rows["mh_verdict"]) == {"flagged"} and explained.height > 1
    for text in (squeezed(result), report_of(result, tmp_path / "case")):
        assert f" {rows.height} other flagged contexts" in f" {squeezed(text)}"
        assert f"The raw counts would flag {explained.height} more contexts" in text


def test_a_gap_is_not_said_to_be_removed_on_a_few_of_the_records(tmp_path):
    shared = [(0, "a", 300, 1000), (0, "b", 300, 1000)]
    frame = tallies([*shared, (1, "a", 9000, 20000), (2, "b", 4000, 20000)], "x")
    result = faircube.measure(frame, weight="n", control="x", control_method="strata", **ROLES)
    page = report_of(result, tmp_path / "case")
    for text in (result, page, faircube.explain(tmp_path / "case", result.findings["id"][0])):
        assert "compares 2,000 of the 42,000 records (4.8%)" in squeezed(text)
        assert "remove the gap" not in squeezed(text)


def test_no_test_is_reported_where_the_controls_leave_nothing_to_compare():
    frame = tallies([(1, "a", 90, 200), (2, "b", 40, 200)], "x")
    result = faircube.measure(frame, weight="n", control="x", control_method="strata", **ROLES)
    assert result.findings["records_lost"].to_list() == [400]
    assert "do not show a gap" not in squeezed(result)
    assert "statistically significant" not in squeezed(result)


@pytest.mark.parametrize(("denied", "said"), [(99, []), (98, ["About 1 more adverse decision "])])
def test_a_shortfall_that_rounds_to_nothing_is_not_told(denied, said):
    frame = tallies([("a", 50, 100), ("b", denied, 200)])
    result = faircube.discover(frame.with_columns(x=1), weight="n", **ROLES)
    assert re.findall(r"About \d+ more adverse decisions? ", in_full(result)) == said


def test_a_significant_gap_of_uncertain_size_is_said_to_be_both():
    frame = tallies([("a", 8340, 10000), ("b", 160000, 200000)])
    screen = in_full(faircube.measure(frame, weight="n", **ROLES))
    assert "significant gap, size inconclusive" in screen and "accident" not in screen
    assert re.search(r"\d+ fewer adverse decisions in this group would alter", screen)


def test_fishers_p_is_given_alone_and_adjusted_for_the_best_reference():
    frame = decisions(a=(40, 100), b=(20, 100), c=(25, 100), d=(30, 100))
    screen = in_full(
        faircube.measure(frame, adverse="denied=yes", protected="group", reference="best")
    )
    p = fisher_exact([[40, 60], [20, 80]]).pvalue
    assert f"Fisher p = {p:.3g} (p = {3 * p:.3g} adjusted for the choice of reference)" in screen


def test_leads_under_a_uniform_gap_are_not_put_down_to_chance():
    frame = simulated(0, 1000, lambda x, female: 0.33 + 0.3 * female, columns=3, values=4)
    screen = squeezed(faircube.discover(frame, adverse="denied", protected="female=true", depth=2))
    assert "They repeat the overall gap" in screen and "by chance" not in screen


def test_the_direction_names_its_gap_and_which_way_harms():
    strata = [(0, "a", 60, 900), (0, "b", 1, 100), (1, "a", 90, 100), (1, "b", 450, 900)]
    screen = in_full(faircube.measure(tallies(strata, "x"), weight="n", control="x", **ROLES))
    assert "In the raw counts the group's adverse rate is lower" in screen
    assert "The controls reverse the gap" in screen and "treated better" not in screen
    favours = {"truth": "deserved", "errors": "false-favourable"}
    frame = decisions(a=(90, 100), b=(50, 100)).with_columns(deserved=True)
    assert "A group is harmed if it is let off less often" in in_full(
        faircube.measure(frame, **ROLES, **favours)
    )


def test_a_blank_value_is_shown():
    frame = decisions(a=(30, 60), b=(10, 60)).with_columns(beat=pl.lit(" "))
    assert "Where beat is blank (' ')" in str(faircube.measure(frame, by="beat", **ROLES))
