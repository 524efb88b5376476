"""`measure --probability`: against statsmodels, and on books whose true groups are known."""

import duckdb
import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from helpers import as_keywords, slow, squeezed

import faircube

GROUPS = {"Black": "p_black", "Hispanic": "p_hispanic", "White": "p_white"}
ASKED = {"probability": GROUPS, "reference": "White"}
DENIED = {**ASKED, "adverse": "denied=1"}


def book(seed=0, rows=20_000, gap=0.1):
    """Black applicants are denied `gap` more often, which is twice as often at 0.1."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([0.25, 0.25, 0.9, 0.1], rows)
    race = (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    risk, is_black = rng.uniform(-1, 1, rows), race == 0
    return pl.DataFrame(
        {
            **dict(zip(GROUPS.values(), chances.T, strict=False)),
            "risk": risk,
            "branch": rng.choice(["east", "west"], rows),
            "denied": (rng.random(rows) < 0.1 + 0.05 * risk + gap * is_black + 0.05 * (race == 3))
            * 1,
            "rate": 6 + 0.3 * risk + 2 * gap * is_black + rng.normal(0, 0.5, rows),
        }
    )


def fitted(records, formula):
    rest = 1 - pl.sum_horizontal(GROUPS.values())
    frame = records.with_columns(p_rest=rest * (rest > 0.0015)).to_pandas()
    return smf.ols(f"{formula} + p_black + p_hispanic + p_rest", frame).fit(
        cov_type="HC3", use_t=True
    )


@pytest.mark.parametrize("outcome", ["denied", "rate"])
def test_estimates_are_those_of_least_squares(outcome):
    records = book(rows=4000)
    asked = DENIED if outcome == "denied" else {**ASKED, "outcome": "rate", "worse": "higher"}
    found = faircube.measure(records, control="risk,branch", **asked).findings
    raw, like = (fitted(records, f"{outcome} ~ {x}") for x in ("1", "risk + branch"))
    assert sorted(found["group"]) == ["Black", "Hispanic"]
    for row in found.iter_rows(named=True):
        term, ends = GROUPS[row["group"]], ("", "_lower", "_upper")
        assert row["n1"] == pytest.approx(records[term].sum())
        for fit, names in (
            (raw, ("gap", "lower", "upper")),
            (like, [f"controlled_gap{x}" for x in ends]),
        ):
            wanted = fit.params[term], *fit.conf_int().loc[term]
            assert [row[name] for name in names] == pytest.approx(wanted, rel=1e-4)
        assert row["p2" if outcome == "denied" else "mean2"] == pytest.approx(
            raw.params["Intercept"]
        )


def test_a_true_ratio_of_two_is_flagged_as_an_estimate():
    result = faircube.measure(book(rows=50_000), **DENIED)
    black, hispanic = result.findings.iter_rows(named=True)
    assert (black["group"], black["verdict"], hispanic["verdict"]) == ("Black", "flagged", "within")
    assert black["slift_lower"] < 2 < black["slift_upper"]
    assert black["bound_lower"] < 0.1 < black["bound_upper"] and black["basis"] == "estimate"
    said = squeezed(result)
    assert "estimate, flagged: Black, against White" in said and "They assume that" in said


@pytest.mark.parametrize(("seeds", "least"), [(3, 2 / 3), slow(400, 0.925)])
def test_the_interval_holds_the_true_gap(seeds, least):
    """Each book is a stratum, so that one run fits them all."""
    books = [book(seed, 2500).with_columns(book=pl.lit(f"b{seed}")) for seed in range(seeds)]
    found = faircube.measure(pl.concat(books), by="book", control="risk", **DENIED).findings
    black, hispanic = (found.filter(depth=1, group=x) for x in ("Black", "Hispanic"))
    for rows, low, high, truth in (
        (black, "lower", "upper", 0.1),
        (black, "controlled_gap_lower", "controlled_gap_upper", 0.1),
        (black, "controlled_slift_lower", "controlled_slift_upper", 2),
        (hispanic, "lower", "upper", 0),
    ):
        held = ((rows[low] <= truth) & (truth <= rows[high])).mean()
        print(f"{low} to {high} held {truth} in {held:.1%}")
        assert held >= least
    assert hispanic["significant"].sum() <= 1


def test_certain_probabilities_give_the_plain_rates():
    counts = pl.DataFrame({"p": [1, 1, 0, 0], "denied": [1, 0, 1, 0], "n": [60, 140, 80, 720]})
    result = faircube.measure(counts, weight="n", adverse="denied=1", probability="Black=p")
    row = result.findings.row(0, named=True)
    found = [row[x] for x in ("p1", "p2", "slift", "bound_lower", "bound_upper")]
    assert (row["reference"], found) == ("everyone else", pytest.approx([0.3, 0.1, 3, 0.2, 0.2]))


def test_repeated_rows_add_no_evidence_under_a_cluster():
    once = book(rows=2000).with_row_index("person")
    alone = faircube.measure(once, **DENIED).findings.sort("group")
    thrice = faircube.measure(pl.concat([once] * 3), cluster="person", **DENIED).findings
    np.testing.assert_allclose(thrice.sort("group")["upper"], alone["upper"], rtol=0.02)


def test_a_probability_that_does_not_vary_has_no_estimate():
    result = faircube.measure(
        book(rows=500).with_columns(p=0.3), adverse="denied=1", probability="B=p"
    )
    assert result.findings["gap", "verdict"].row(0) == (None, "inconclusive")
    assert "do not vary enough" in squeezed(result)


@pytest.mark.parametrize(
    ("value", "said"), [(1.4, "from 0 to 1"), (-0.1, "from 0 to 1"), (0.99, "add up to at most 1")]
)
def test_impossible_probabilities_are_refused_by_row(tmp_path, value, said):
    records = book(rows=300)
    records[41, "p_black"], records[41, "p_white"] = value, 0.5
    records.write_csv(tmp_path / "book.csv")
    with pytest.raises(
        faircube.InputError, match=f"Row 42 of the records has p_black {value}.*{said}"
    ):
        faircube.measure(tmp_path / "book.csv", **DENIED)


@pytest.mark.parametrize(
    ("places", "whole", "sign"), [(2, 1, ""), (0, 100, "%"), slow(0, 100, ""), slow(1, 1, "")]
)
def test_rounded_probabilities_may_pass_one(tmp_path, places, whole, sign):
    chances = np.random.default_rng(0).dirichlet([1, 1, 1], 600)
    rounded = np.round(chances * whole, places)
    assert rounded.sum(axis=1).max() > 1.009 * whole
    denied = np.random.default_rng(1).random(600) < 0.2 + 0.3 * chances[:, 0]

    def saved():
        frame = pl.DataFrame(rounded, ["b", "h", "w"], orient="row").select(
            pl.all().cast(str) + sign
        )
        frame.with_columns(denied=denied).write_csv(tmp_path / "book.csv")
        return tmp_path / "book.csv"

    roles = {"adverse": "denied=true", "probability": ["B=b", "H=h", "W=w"], "reference": "W"}
    found = faircube.measure(saved(), **roles).findings.sort("group")
    terms = np.column_stack([np.ones(600), rounded[:, :2] / whole])
    np.testing.assert_allclose(found["gap"], np.linalg.lstsq(terms, denied * 1.0)[0][1:])
    if sign:
        bounded = faircube.indirect(saved(), adverse="denied=true", probability="B=b").findings
        [estimate] = bounded.filter(context="TRUE")["p1_estimate"]
        assert estimate == pytest.approx(np.average(denied, weights=rounded[:, 0]))
    rounded[41] = np.round(np.array([0.5, 0.5, 0.2 if places == 1 else 0.02]) * whole, places)
    with pytest.raises(faircube.InputError, match=r"Row 42 .* add up to at most"):
        faircube.measure(saved(), **roles)


def test_a_reference_must_have_some_probability():
    records = book(rows=300).with_columns(p_other=1 - pl.col("p_black"))
    with pytest.raises(
        faircube.InputError, match=as_keywords("Name one of the groups with --reference")
    ):
        faircube.measure(records, adverse="denied=1", probability=["B=p_black", "O=p_other"])


@pytest.mark.slow
def test_a_case_verifies_and_its_sql_gives_the_gap(tmp_path):
    records = book(rows=3000)
    records[5, "p_white"], records[6, "risk"] = None, None
    records.write_csv(source := tmp_path / "book.csv")
    result = faircube.measure(source, control="risk,branch", save=tmp_path / "case", **DENIED)
    assert result.records["set_aside"]["unknown_share"] == 1
    assert faircube.verify(tmp_path / "case").findings.is_empty()
    assert "These are estimates" in (tmp_path / "case" / "report.html").read_text()
    row = result.findings.row(0, named=True)
    [counted] = duckdb.sql(faircube.explain(tmp_path / "case", row["id"]).sql).fetchall()
    assert counted == pytest.approx((row["n1"], row["n2"], row["controlled_gap"]))


def test_a_file_of_settings_for_indirect_still_serves_measure(tmp_path):
    book(rows=300).write_csv(tmp_path / "book.csv")
    settings = (
        'source = "book.csv"\nadverse = "denied=1"\nprotected = "branch"\nprobability = "B=p_black"'
    )
    (tmp_path / "audit.toml").write_text(settings)
    assert "protected" in faircube.measure(tmp_path / "audit.toml").findings
    assert "basis" in faircube.measure(tmp_path / "audit.toml", probability="B=p_black").findings


def test_a_gap_of_over_100_points_is_not_given_as_an_estimate():
    chance = np.tile([0.0, 0.1], 200)
    denied = (chance > 0) & (np.arange(400) % 4 == 1)
    rows = pl.DataFrame({"p_b": chance, "p_a": 1 - chance, "denied": denied.astype(int)})
    found = faircube.measure(
        rows, adverse="denied=1", probability=["B=p_b", "A=p_a"], reference="A"
    )
    assert found.findings["gap"][0] == pytest.approx(5)
    assert "impossible value" in " ".join(str(found).split()) and "+500" not in str(found)


def test_an_impossible_gap_is_not_drawn():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0, 0.02, 3000)
    frame = pl.DataFrame({"b": chance, "a": 1 - chance, "denied": chance > 0.01})
    options = {"probability": ["B=b", "A=a"], "reference": "A", "adverse": "denied=true"}
    result = faircube.measure(frame, **options)
    assert result.findings["gap"][0] > 1 and "an impossible value" in squeezed(result)
    [figure] = result.plot()
    assert "is not drawn" in squeezed(figure.get_suptitle())
    assert np.isnan(figure.axes[0].lines[0].get_xdata()).all()
