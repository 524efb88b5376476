"""`compare`: its numbers against statsmodels and brute force, its words, and its case."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import as_keywords, decisions, slow, squeezed
from scipy.stats import fisher_exact, norm, ttest_ind
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import faircube
from faircube.engine.case.changes import holm
from faircube.engine.stats.change import rate

STORED = Path(__file__).parent / "stored" / "cases_1"
CHANGED = ["widened", "narrowed", "reversed", "moved", "rose", "fell"]
ASKED = {"adverse": "denied=yes", "protected": "group", "reference": "group=a"}
LOANS = {"adverse": "denied=true", "protected": "group=B"}
THEN = {"a": (200, 1000), "b": (110, 500), "c": (160, 400), "d": (120, 400), "e": (60, 300)}
NOW = {"a": (200, 1000), "b": (360, 900), "c": (88, 400), "d": (40, 400), "e": (66, 300)}


def loans(seed, n=3000, gap=0.0, pocket=0.0, repeats=1):
    rng = np.random.default_rng(seed)
    is_b, ltv, broker = rng.random(n) < 0.3, rng.integers(50, 100, n), rng.random(n) < 0.5
    chance = 0.1 + (ltv - 50) / 250 + is_b * (gap + pocket * (broker & (ltv > 85)))
    columns = {"group": np.where(is_b, "B", "A"), "ltv": ltv, "broker": broker}
    pay = np.exp(10 + ltv / 100 - gap * is_b + rng.normal(0, 0.3, n))
    frame = pl.DataFrame(columns | {"denied": rng.random(n) < chance, "pay": pay})
    return pl.concat([frame.with_row_index("person")] * repeats)


def compared(folder, then, now, audit=faircube.measure, **options):
    for name, frame in (("old", then), ("new", now)):
        audit(frame, save=folder / name, force=True, **options)
    return faircube.compare(folder / "old", folder / "new")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    then = decisions(**THEN, f=(1, 3), g=(9, 30))
    return folder, compared(folder, then, decisions(**NOW, f=(20, 40), h=(9, 30)), **ASKED)


def by_group(table):
    return {row["protected"].split("'")[1]: row for row in table.iter_rows(named=True)}


def mover(then, now, alpha):
    """From statsmodels' Newcombe interval of each gap."""
    gaps = [a1 / n1 - a2 / n2 for a1, n1, a2, n2 in (then, now)]
    (l0, u0), (l1, u1) = (
        confint_proportions_2indep(*x, method="newcomb", alpha=alpha) for x in (then, now)
    )
    change = gaps[1] - gaps[0]
    down, up = np.hypot(gaps[1] - l1, u0 - gaps[0]), np.hypot(u1 - gaps[1], gaps[0] - l0)
    return change, change - down, change + up


def test_raw_changes_agree_with_statsmodels(pair):
    rows = by_group(pair[1].findings)
    for name in "bcde":
        row, then, now = rows[name], (*THEN[name], *THEN["a"]), (*NOW[name], *NOW["a"])
        found = row["change"], row["change_lower"], row["change_upper"]
        assert found == pytest.approx(mover(then, now, 0.05))
        assert min(map(abs, mover(then, now, row["p_change"])[1:])) < 1e-6
        ratio = now[0] / now[1] / (then[0] / then[1])
        error = np.sqrt(sum(1 / a - 1 / n for x in (then, now) for a, n in (x[:2], x[2:])))
        assert row["slift_ratio"] == pytest.approx(ratio)
        assert row["slift_ratio_upper"] == pytest.approx(ratio * np.exp(1.96 * error), rel=0.01)
    expected = multipletests([rows[x]["p_change"] for x in "bcde"], method="holm")[1] / 0.6
    assert [rows[x]["p_adjusted"] for x in "bcde"] == pytest.approx(np.minimum(expected, 1))


@pytest.mark.slow
def test_each_row_is_called_what_its_test_shows(pair):
    rows = by_group(pair[1].findings)
    assert {name: (row["result"], row["status"]) for name, row in rows.items()} == {
        "b": ("widened", "new"),
        "c": ("narrowed", "no longer shown"),
        "d": ("reversed", None),
        "e": ("no change shown", None),
        "f": ("too small", "new"),
        "g": ("only in old", None),
        "h": ("only in new", None),
    }
    assert all(rows[x]["change"] is None and rows[x]["p_adjusted"] is None for x in "fgh")
    screen = squeezed(pair[1])
    assert "1 widened, 1 narrowed and 1 reversed. 3 could not be tested." in screen
    assert "reversed, to a gap in the group's favour: group is d" in screen
    assert "does not mean fixed" in screen and "independent samples" in screen
    assert "unchanged" not in screen


def test_small_counts_have_exact_limits():
    a, n = np.array([0.0, 1, 9, 30]), np.full(4, 30.0)
    expected = proportion_confint(a, n, method="beta")
    assert np.allclose(rate(a, n).interval(0.95), expected)


def test_shares_agree_with_fisher(pair):
    rows = by_group(pair[1].tables["shares"])
    for name in "abe":
        then, now = THEN[name][1], NOW[name][1]
        assert (rows[name]["share_old"], rows[name]["share_new"]) == (then / 2633, now / 3070)
        expected = fisher_exact([[then, 2633 - then], [now, 3070 - now]]).pvalue
        assert rows[name]["p_change"] == pytest.approx(expected)
    assert [rows[x]["result"] for x in "abeg"] == ["fell", "rose", "no change shown", "only in old"]


@pytest.mark.slow
def test_the_case_verifies_reports_and_sees_a_changed_input(pair, tmp_path, cli):
    shutil.copytree(pair[0], tmp_path / "a")
    cli("compare", "a/old", "a/new", "--save", "a/change", "--output", "out.json")
    written = json.loads((tmp_path / "out.json").read_text())
    assert len(written["findings"]) == 7 and written["shares"]
    assert "## Planned gaps" in cli("compare", "a/old", "a/new", "--format", "markdown").stdout
    case = (tmp_path / "a").rename(tmp_path / "b") / "change"
    assert "<svg" in faircube.report(case).read_text()
    assert faircube.verify(case).findings.is_empty()
    with pytest.raises(faircube.InputError, match="compares two cases"):
        faircube.explain(case, "f")
    with pytest.raises(faircube.InputError, match="holds the input"):
        faircube.compare(
            case.parent / "old", case.parent / "new", save=case.parent / "old", force=True
        )
    for name in ("manifest.json", "findings.csv"):
        with (case.parent / "old" / name).open("a") as file:
            file.write("\n")
        assert faircube.verify(case).findings["kind"].to_list() == ["data"]
    with pytest.raises(faircube.InputError, match="changed after it was saved"):
        faircube.compare(case.parent / "old", case.parent / "new")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("measure", "ll144_score", "is a case of ll144"),
        ("discover", "discover_control", "--control was not given, and is purpose"),
        ("measure_truth", "measure_control", "--truth was defaulted"),
        ("measure_best", "measure_control", "--reference was best, and is rest"),
    ],
)
def test_other_questions_are_refused(old, new, said):
    with pytest.raises(faircube.InputError, match=as_keywords(said)):
        faircube.compare(STORED / old, STORED / new)


@pytest.mark.slow
@pytest.mark.parametrize(
    "other",
    [{"level": 0.9}, {"adverse": "denied=no"}, {"where": "group=a,b"}, {"measure": "impact"}],
)
def test_the_difference_is_named(pair, tmp_path, other):
    faircube.measure(decisions(**NOW), **ASKED | other, save=tmp_path / "new")
    with pytest.raises(faircube.InputError, match=as_keywords(f"--{next(iter(other))} was")):
        faircube.compare(pair[0] / "old", tmp_path / "new")


@pytest.mark.parametrize(
    "name",
    ["discover_control", *map(slow, ["discover", "measure", "measure_best", "measure_truth"])],
)
def test_a_case_of_format_1_against_itself(name):
    result = faircube.compare(STORED / name, STORED / name)
    assert result.figures["same_input"] and "same input" in squeezed(result)
    assert set(result.findings["change"].drop_nulls()) == {0}
    if name == "discover_control":
        saved, row = pl.read_parquet(STORED / name / "findings.parquet"), result.findings[0]
        assert row["scale"][0] == "log_slift"
        assert np.exp(row["gap_old"][0]) == pytest.approx(saved["mh_slift"][0])


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        (LOANS | {"control": "ltv"}, "controlled_slift"),
        slow(LOANS | {"control": "broker"}, "controlled_slift"),
        slow(LOANS | {"control": "broker", "measure": "impact"}, "controlled_impact"),
        slow(LOANS | {"control": "broker", "measure": "olift", "threshold": 2}, "controlled_olift"),
        slow({"protected": "group=B", "outcome": "pay", "worse": "lower", "log": True}, "gap"),
    ],
)
def test_a_case_keeps_its_own_estimate(tmp_path, options, columns):
    result = compared(tmp_path, loans(1), loans(2, gap=0.15), **options)
    limits = ("lower", "upper") if columns == "gap" else (f"{columns}_lower", f"{columns}_upper")
    then, now = (
        pl.read_parquet(tmp_path / x / "findings.parquet")[columns, *limits].row(0)
        for x in ("old", "new")
    )
    then, now = (then, now) if columns == "gap" else np.log([then, now])
    error = np.hypot(then[2] - then[1], now[2] - now[1]) / 2 / norm.ppf(0.975)
    row = result.findings.row(0, named=True)
    assert row["change"] == pytest.approx(now[0] - then[0])
    assert row["change_upper"] - row["change"] == pytest.approx(norm.ppf(0.975) * error)
    assert "widened, to a gap against the group" in squeezed(result)


@pytest.mark.slow
def test_copies_of_a_person_add_no_evidence(tmp_path):
    once = compared(tmp_path, loans(1), loans(2, gap=0.05), **LOANS).findings
    frames = loans(1, repeats=4), loans(2, gap=0.05, repeats=4)
    result = compared(tmp_path, *frames, **LOANS, cluster="person")
    assert result.findings["change_lower"][0] == pytest.approx(once["change_lower"][0], abs=5e-4)
    assert set(result.tables["shares"]["result"]) == {"not tested"}


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"control": "ltv"}, {"cluster": "person"}])
def test_a_headline_that_goes_is_not_called_fixed(tmp_path, more):
    options = LOANS | more | {"context": "ltv,broker" if "control" not in more else "broker"}
    frames = loans(1, 12000, pocket=0.6), loans(2, 12000)
    result = compared(tmp_path, *frames, faircube.discover, **options)
    gone = result.findings.filter("headline_old")
    assert set(gone["status"]) == {"no longer shown"} and set(gone["kind"]) == {"searched"}
    assert "by chance alone" in squeezed(result) and "does not mean fixed" in squeezed(result)
    if gone["held_new"][0] is None:
        assert "Now: that audit did not test it." in squeezed(result)
    result.save(tmp_path / "change")
    assert faircube.verify(tmp_path / "change").findings.is_empty()


@pytest.mark.slow
@pytest.mark.parametrize("rows", [1, 20])
@pytest.mark.parametrize("rates", [(0.3, 0.2), (0.02, 0.01), (0.9, 0.5)])
@pytest.mark.parametrize("sizes", [(500, 2000, 500, 2000), (8, 5000, 5000, 5000), (30, 30, 60, 60)])
def test_one_population_seldom_shows_a_change(rows, rates, sizes):
    rng, runs = np.random.default_rng(0), 2000
    a, b, c, d = (
        rate(rng.binomial(n, p, runs * rows).astype(float), np.full(runs * rows, float(n)))
        for n, p in zip(sizes, rates * 2, strict=True)
    )
    p = ((c - d) - (a - b)).two_sided().reshape(runs, rows)
    assert np.mean([holm(each, "overall").min() <= 0.05 for each in p]) <= 0.055


@pytest.mark.slow
def test_whole_audits_of_one_population_seldom_show_a_change(tmp_path):
    alarms, options = 0, LOANS | {"context": "ltv,broker"}
    for seed in range(12):
        frames = (loans(2 * seed + x, gap=0.05, pocket=0.3) for x in (0, 1))
        tables = compared(tmp_path, *frames, faircube.discover, **options).tables.values()
        alarms += any(table["result"].is_in(CHANGED).any() for table in tables)
    assert alarms <= 2


def products(share, times=1.6):
    """B's rate is so many times A's in each product."""
    rows = [
        (group, product, denied, round(size * part * (p if denied else 1 - p)))
        for group, size, ratio in (("A", 6000, 1), ("B", 2500, times))
        for product, part, p in (("sub", share, 0.4 * ratio), ("prime", 1 - share, 0.08 * ratio))
        for denied in (True, False)
    ]
    return pl.DataFrame(rows, ["group", "product", "denied", "n"], orient="row")


@pytest.mark.parametrize(
    ("more", "now", "result"),
    [
        ({"control": "product"}, products(0.7), "no change shown"),
        slow({"control": "product"}, products(0.15, 2.2), "widened"),
        slow({}, products(0.7), "not as a ratio"),
        slow({}, products(0.7, 2), "widened"),
        slow({"measure": "olift", "threshold": 2}, products(0.55), "not as a ratio"),
        slow({"measure": "slift_d", "threshold": 0.05}, products(0.7), "widened"),
    ],
)
def test_a_mix_that_moves_is_no_wider_gap(tmp_path, more, now, result):
    found = compared(tmp_path, products(0.25), now, **LOANS, weight="n", **more)
    assert found.findings["result"][0] == result
    assert ("rise or fall together" in squeezed(found)) == (result == "not as a ratio")


@pytest.mark.slow
def test_strata_take_nothing_from_the_overall_change(tmp_path):
    frames = loans(1), loans(2, gap=0.07)
    alone, among = (
        compared(tmp_path, *frames, **LOANS, **x).findings for x in ({}, {"by": "broker"})
    )
    assert among.height > 2 and among["p_adjusted"][0] == alone["p_adjusted"][0] < 1


PAY = {"outcome": "pay", "worse": "lower", "protected": "sex=F"}


def payrolls(folder, seed, hers=0.0, n=60, left=0, noise=0.015, ids="E{}"):
    """Two years of staff, who all get 3%. Some leave, and as many join."""
    rng, files = np.random.default_rng(seed), []
    is_f, job = rng.permutation(n + left) % 2 == 0, rng.integers(0, 3, n + left)
    own = 10.5 + 0.1 * job - 0.2 * is_f + rng.normal(0, 0.1, n + left)
    staff = pl.DataFrame({"sex": np.where(is_f, "F", "M"), "job": [f"j{x}" for x in job]})
    for year in (0, 1):
        pay = np.exp(own + year * (0.03 + hers * is_f) + rng.normal(0, noise, n + left)).round()
        rows = staff.with_columns(pay=pay, id=pl.format(ids, pl.int_range(pl.len())))
        files.append(folder / f"{year}.csv")
        rows.slice(year * left, n).write_csv(files[-1])
    return files


def test_the_same_people_are_paired(tmp_path):
    files = payrolls(tmp_path, 0, hers=0.03, ids="secret{}")
    found = compared(tmp_path, *files, **PAY, log=True)
    then, now = map(pl.read_csv, files)
    raises, row = (now["pay"] / then["pay"]).log(), found.findings.row(0, named=True)
    welch = ttest_ind(*(raises.filter(now["sex"] == x) for x in "FM"), equal_var=False)
    assert (row["result"], row["paired"]) == ("narrowed", True)
    limits = row["change_lower"], row["change_upper"]
    assert limits == pytest.approx(tuple(welch.confidence_interval()), abs=0.0015)
    assert "60 values of id are in both cases' records, so each gap's test is" in squeezed(found)
    found.save(case := tmp_path / "change")
    assert not any(b"secret" in file.read_bytes() for file in case.iterdir())


@pytest.mark.slow
def test_a_changed_source_is_not_paired_and_a_comparison_verifies_as_it_was_made(tmp_path):
    files = payrolls(tmp_path, 0, hers=0.03)
    compared(tmp_path, *files, **PAY).save(tmp_path / "paired")
    assert faircube.verify(tmp_path / "paired").findings.is_empty()
    files[1].write_text((whole := files[1].read_text()) + "F,j0,40000,E99\n")
    apart = faircube.compare(tmp_path / "old", tmp_path / "new", save=tmp_path / "apart")
    assert "If the same people are in both, they can miss a change." in squeezed(apart)
    assert not apart.findings["paired"][0]
    with pytest.raises(faircube.InputError, match="put them back"):
        faircube.verify(tmp_path / "paired")
    files[1].write_text(whole)
    assert faircube.verify(tmp_path / "apart").findings.is_empty()


@pytest.mark.slow
def test_what_is_not_paired_or_no_wider(tmp_path):
    files = payrolls(tmp_path, 0, noise=0)
    assert compared(tmp_path, *files, **PAY).findings["result"][0] == "not as a ratio"
    # Other people, numbered alike.
    now = pl.read_csv(files[1])
    now.with_columns(pl.col("id").shuffle(0)).write_csv(files[1])
    assert "shared_people" not in compared(tmp_path, *files, **PAY).figures
    few = compared(tmp_path, *payrolls(tmp_path, 0, left=40), **PAY)
    assert "20 values of id" in squeezed(few) and "No test could be paired" in squeezed(few)


@pytest.mark.slow
def test_paired_tests_seldom_raise_a_false_alarm_and_see_a_raise(tmp_path):
    def is_changed(seed, **more):
        files = payrolls(tmp_path, seed, n=100, **more)
        row = compared(tmp_path, *files, **PAY, log=True, control="job").findings[0]
        assert row["paired"][0]
        return row["result"][0] in CHANGED

    assert sum(is_changed(seed, left=seed) for seed in range(6)) <= 1
    assert all(is_changed(seed, hers=0.02) for seed in range(2))


FUNNEL = {"stages": "stage=applied,seen,hired", "protected": "group=B"}
KINDS = {
    "share": {"benchmark": "0.4", "protected": "group=B"},
    "peers": {"benchmark": "broker=true", "protected": "group=B"},
    "probability": {"adverse": "denied=true", "probability": "B=chance"},
    "probable pay": {"outcome": "pay", "worse": "lower", "probability": "B=chance"},
    "funnel": FUNNEL,
    "errors": LOANS | {"truth": "bad=true", "errors": "both"},
    "survey": LOANS | {"weight": "w"},
    "surveyed share": {"benchmark": "0.4", "protected": "group=B", "weight": "w"},
}


def people(seed, harm=0.0, areas=1, n=4000):
    """Records for every kind of audit, n to an area. With `harm`, B does worse in each."""
    rng, n = np.random.default_rng(seed), n * areas
    broker, bad = rng.random((2, n)) < 0.5
    chance = np.where(rng.random(n) < 0.3 - harm * ~broker, 0.95, 0.05)
    is_b = rng.random(n) < chance
    denied = rng.random(n) < 0.25 + is_b * (0.05 + harm * ~bad * 2)
    is_seen, is_hired = rng.random(n) < 0.7, rng.random(n) < 0.6 - is_b * (0.05 + 1.5 * harm)
    weight = rng.integers(20, 400, n)
    return pl.DataFrame(
        {
            **{"group": np.where(is_b, "B", "A"), "chance": chance, "broker": broker, "bad": bad},
            **{"denied": denied, "pay": rng.normal(50 - is_b * (1 + 30 * harm), 5)},
            **{"w": weight / 7, "area": [f"a{x % areas}" for x in range(n)]},
            "stage": np.where(is_seen, np.where(is_hired, "hired", "seen"), "applied"),
        }
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_holds_its_level_and_sees_a_wider_gap(tmp_path, kind):
    """Each area is a trial of its own. In the last 20 of them the gap widens."""
    wider = people(3, 0.2, 20, 1000).with_columns(area="z" + pl.col("area"))
    then = pl.concat([people(1, 0, 200, 400), people(4, 0, 20, 1000).with_columns(wider["area"])])
    now = pl.concat([people(2, 0, 200, 400), wider])
    rows = compared(tmp_path, then, now, **KINDS[kind], by="area").findings
    same, changed = (rows.filter(pl.col("context").str.contains(x)) for x in ("'a", "'z"))
    assert same["p_change"].count() >= 200
    assert (same["p_change"] < 0.05).mean() <= 0.09 and 0.3 < (same["p_change"] < 0.5).mean() < 0.65
    assert same["worsened"].sum() <= 1
    assert changed.group_by("context").agg(pl.min("p_change") < 0.05)["p_change"].mean() >= 0.7


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("share", "v a benchmark of 40"),
        slow("peers", "because its benchmark did"),
        slow("probability", "estimated from probabilities"),
        slow("probable pay", "Then: gap -"),
        slow("errors", "Planned gaps: false-favourable errors"),
        slow("funnel", "“did not reach hired” less its reference's, in points, among those where"),
        slow("survey", "With survey weights, the cases do not hold enough to test a shift."),
    ],
)
def test_each_kind_is_told_and_gated(tmp_path, kind, said):
    screen = squeezed(compared(tmp_path, people(1), people(2, 0.2), **KINDS[kind]))
    assert said in screen and "widened, to a gap against the group" in screen
    old, new, case = (tmp_path / x for x in ("old", "new", "change"))
    assert faircube.compare(old, new, fail_on="widened").gate.failed
    assert not faircube.compare(new, old, fail_on=["widened", "unjudged"]).gate.failed
    if kind in ("peers", "funnel"):
        faircube.compare(old, new, save=case)
        assert faircube.verify(case).findings.is_empty()
        assert "<svg" in (case / "report.html").read_text()


@pytest.mark.slow
def test_a_funnel_has_one_budget_and_each_step_is_its_own_audit(tmp_path):
    frames = people(1), people(2, 0.07)
    rows = compared(tmp_path, *frames, **FUNNEL).findings
    assert list(rows["step"]) == ["overall", "applied to seen", "seen to hired"]
    expected = multipletests(rows["p_change"], method="holm")[1] / 0.6
    assert list(rows["p_adjusted"]) == pytest.approx(np.minimum(expected, 1))
    seen = (x.filter(pl.col("stage") != "applied") for x in frames)
    alone = compared(tmp_path, *seen, adverse="stage=seen", protected="group=B").findings
    assert rows["change", "p_change"].row(2) == pytest.approx(alone["change", "p_change"].row(0))
    # None of B passes the first step now, so that case has no audit of the second.
    is_b = pl.col("group") == "B"
    compared(
        tmp_path, frames[0], frames[1].filter(~is_b | (pl.col("stage") == "applied")), **FUNNEL
    )
    result = faircube.compare(tmp_path / "old", tmp_path / "new", fail_on="unjudged")
    assert list(result.findings["result"]) == ["widened", "widened", "only in old"]
    assert "for the step seen to hired: it is only in the old case" in str(result.gate)
    assert "Now: that audit did not test it." in squeezed(result)


@pytest.mark.slow
def test_both_errors_of_the_same_people_are_paired(tmp_path):
    then = people(1).with_row_index("applicant_id")
    is_hit = (pl.col("group") == "B") & ~pl.col("bad") & (pl.col("applicant_id") % 20 == 0)
    then.write_csv(old := tmp_path / "0.csv")
    then.with_columns(denied=pl.col("denied") | is_hit).write_csv(new := tmp_path / "1.csv")
    rows = compared(tmp_path, old, new, **KINDS["errors"]).findings
    assert rows["errors", "paired", "worsened"].rows() == [
        ("false-adverse", True, True),
        ("false-favourable", True, False),
    ]


@pytest.mark.slow
def test_a_search_for_both_errors(tmp_path):
    frames, options = (people(1), people(2, 0.15)), KINDS["errors"] | {"context": "broker"}
    result = compared(tmp_path, *frames, faircube.discover, **options)
    assert set(result.findings.filter("worsened")["errors"]) == {"false-adverse"}
    result.save(tmp_path / "change")


@pytest.mark.slow
def test_a_benchmark_may_move_and_few_peers_count_as_few(tmp_path):
    for name, share in (("old", 0.4), ("new", 0.5)):
        faircube.measure(
            decisions(a=(0, 2800), b=(0, 1200)),
            protected="group=b",
            benchmark=str(share),
            save=tmp_path / name,
        )
    row = faircube.compare(tmp_path / "old", tmp_path / "new").findings.row(0, named=True)
    assert (row["change"], row["worsened"]) == (pytest.approx(-0.1), True)
    # Our records are nearly all in an area that has 50 of the 20,050 peers.
    sizes = {(False, "x"): 9900, (False, "y"): 100, (True, "x"): 50, (True, "y"): 20000}
    cells = [(*key, group, n // 2) for key, n in sizes.items() for group in "AB"]
    frame = pl.DataFrame(cells, ["broker", "area", "group", "n"], orient="row")
    rows = compared(tmp_path, frame, frame, **KINDS["peers"], by="area", weight="n").findings
    error = np.sqrt(2 * 0.25 * (1 / 10000 + 0.99**2 / 50 + 0.01**2 / 20000))
    assert rows["change_upper"][0] == pytest.approx(1.96 * error, rel=0.05)


@pytest.mark.slow
def test_strata_cannot_allow_for_survey_weights(tmp_path):
    options = KINDS["survey"] | {"control": "broker", "control_method": "strata"}
    assert compared(tmp_path, people(1), people(2), **options).findings["result"][0] == "not tested"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "other", "said"),
    [
        ("funnel", {"stages": "stage=seen,applied,hired"}, "--stages was stage=applied,seen,hired"),
        ("share", {"benchmark": "broker=true"}, "was a known share, and is the peers where broker"),
        ("share", {"worse": "higher"}, "--worse was lower, and is higher"),
        ("probability", {"probability": "C=chance"}, "--probability was B=chance, and is C=chance"),
        ("errors", {"errors": "false-adverse"}, "--errors was both, and is false-adverse"),
    ],
)
def test_other_questions_of_each_kind_are_refused(tmp_path, kind, other, said):
    for name, more in (("old", {}), ("new", other)):
        faircube.measure(people(1, n=400), **KINDS[kind] | more, save=tmp_path / name)
    with pytest.raises(faircube.InputError, match=as_keywords(said)):
        faircube.compare(tmp_path / "old", tmp_path / "new")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["benchmark", "both_errors", "estimate", "funnel"])
def test_each_kind_of_format_2_against_itself(name):
    case = STORED.with_name("cases_2") / name
    result = faircube.compare(case, case, fail_on="widened")
    assert set(result.findings["change"].drop_nulls()) == {0}
    assert "same input" in squeezed(result) and "same input" in str(result.gate)


@pytest.mark.slow
def test_a_challenge_makes_no_difference(tmp_path):
    faircube.measure(loans(1), **LOANS, save=tmp_path / "old")
    faircube.measure(loans(2), **LOANS, challenge="ltv", ignore="pay", save=tmp_path / "new")
    assert not faircube.compare(tmp_path / "old", tmp_path / "new").notes


def test_the_gate_counts_only_gaps_against_a_group(pair, cli):
    old, new = pair[0] / "old", pair[0] / "new"
    # Forwards, d turns to its own favour. Backwards, it turns against d.
    for cases, groups in (((old, new), {"b"}), ((new, old), {"c", "d"})):
        result = faircube.compare(*cases, fail_on="widened")
        assert set(by_group(result.findings.filter("worsened"))) == groups
        assert f"widened in {len(groups)} comparison" in result.gate.reasons[0]
    assert "group is f, against group is a: a side is too small in one case" in result.gate.unjudged
    assert len(result.gate.unjudged) == 3
    cli("compare", old, new, "--fail-on", "widened", status=1)


@pytest.mark.slow
def test_a_gap_that_widens_in_a_groups_favour_fails_no_gate(tmp_path):
    compared(tmp_path, loans(1, gap=-0.02), loans(2, gap=-0.15), **LOANS)
    result = faircube.compare(tmp_path / "old", tmp_path / "new", fail_on="widened")
    assert result.findings["result"][0] == "widened" and not result.gate.failed


def test_a_gate_of_another_command_is_refused_before_any_work():
    for word in ("flagged", "lead", "significant"):
        with pytest.raises(faircube.InputError, match="widened or unjudged"):
            faircube.compare("no", "such", fail_on=word)
    with pytest.raises(faircube.InputError, match="is for compare"):
        faircube.measure("no.csv", **LOANS, fail_on="widened")
