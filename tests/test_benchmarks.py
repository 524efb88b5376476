"""`measure --benchmark`: against published figures, SciPy and sums worked out in full."""

from functools import reduce

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import as_keywords, one_in, one_row_in, squeezed
from scipy import stats

import faircube
from faircube.engine.stats.outside_share import Benchmarked

LENDERS = pl.DataFrame(
    {
        "lender": ["Bank", "Bank", "Peers", "Peers"],
        "tract": ["MMCT", "other"] * 2,
        "n": [1660, 8340, 40_000, 160_000],
    }
)
HIRES = pl.DataFrame(
    {
        "site": ["east"] * 3 + ["west"] * 3 + ["north"],
        "race": ["Black", "White", "Asian"] * 2 + ["White"],
        "n": [10, 170, 20, 12, 80, 8, 30],
    }
)


def written(tmp_path, text):
    (tmp_path / "outside.csv").write_text(text.replace(" ", "\n"))
    return tmp_path / "outside.csv"


def hires(benchmark, **more):
    return faircube.measure(
        HIRES, **{"weight": "n", "protected": "race", **more}, benchmark=benchmark
    )


@pytest.mark.parametrize("share", [0.791, "79.1%"])
def test_castaneda(share):
    jurors = pl.DataFrame({"surname": ["Spanish", "other"], "n": [339, 531]})
    result = faircube.measure(jurors, weight="n", protected="surname=Spanish", benchmark=share)
    row = result.findings.row(0, named=True)
    assert (row["observed"], row["n"], row["verdict"]) == (339, 870, "flagged")
    assert (row["expected"], row["shortfall"]) == pytest.approx((688.17, 349.17))
    assert row["z"] == pytest.approx(-29.1149, abs=5e-5)
    assert row["p_exact"] == pytest.approx(4.18e-145, rel=2e-3, abs=0)
    assert (row["lower"], row["upper"]) == pytest.approx(stats.binomtest(339, 870).proportion_ci())
    assert "39.0% (339 of 870), against a benchmark of 79.1%" in squeezed(result)
    assert "only as good as the benchmark" in squeezed(result)


@pytest.mark.parametrize("is_file", [False, True])
def test_peers_are_a_sample(tmp_path, is_file):
    file = written(tmp_path, "tract,count mmct,40000 other,160000")
    how = {"benchmark": file, "where": "lender=Bank"} if is_file else {"benchmark": "lender=Peers"}
    result = faircube.measure(LENDERS, weight="n", protected="tract=MMCT", **how)
    row, table = result.findings.row(0, named=True), [[1660, 8340], [40_000, 160_000]]
    assert "16.6% (1,660 of 10,000), against 20.0% of the peers'" in squeezed(result)
    assert (row["expected"], row["shortfall"]) == pytest.approx((2000, 340))
    assert row["p_exact"] == pytest.approx(
        stats.fisher_exact(table, "less").pvalue, rel=1e-9, abs=0
    )
    assert row["z"] ** 2 == pytest.approx(stats.chi2_contingency(table, False).statistic)


def test_few_peers_are_weaker_evidence_than_a_known_share(tmp_path):
    file = written(tmp_path, "race,count Black,3 White,16 Asian,1")
    few, known = (hires(x, protected="race=Black").findings for x in (file, 0.15))
    assert few["expected"][0] == pytest.approx(known["expected"][0])
    assert (few["verdict"][0], known["verdict"][0]) == ("inconclusive", "flagged")


@pytest.mark.parametrize("is_sample", [False, True])
def test_the_law_of_a_sum_is_exact(is_sample):
    rng = np.random.default_rng(0)
    for _ in range(40):
        size = rng.integers(1, 6)
        n, m = rng.integers(1, rng.choice([5, 60, 400]), (2, size))
        k = rng.binomial(m, rng.random(size))
        observed = rng.binomial(n, np.clip(k / m + rng.choice([-1, -0.3, 0, 0.3, 1]), 0, 1))
        laws = [stats.binom(*each) for each in zip(n, k / m, strict=True)]
        if is_sample:
            laws = [stats.hypergeom(*x) for x in zip(n + m, observed + k, n, strict=True)]
        mass = reduce(np.convolve, (x.pmf(np.arange(y + 1)) for x, y in zip(laws, n, strict=True)))
        peers = m * (1.0 if is_sample else np.inf)
        found = Benchmarked(observed=observed * 1.0, n=n * 1.0, share=k / m, peers=peers)
        wanted = mass[: observed.sum() + 1].sum(), mass[observed.sum() :].sum()
        assert found.tails_of_sum() == pytest.approx(wanted, rel=1e-7, abs=1e-290)


@pytest.mark.slow
def test_false_alarms_and_power_of_the_sum():
    rng, n, share = np.random.default_rng(1), np.full(8, 60.0), np.linspace(0.1, 0.5, 8)

    def rejected(scale):
        observed = rng.binomial(60, share * scale) * 1.0
        sample = rng.binomial(200, share) / 200
        found = Benchmarked(observed=observed, n=n, share=sample, peers=np.full(8, 200.0))
        return 2 * min(found.tails_of_sum()) <= 0.05

    assert np.mean([rejected(1) for _ in range(1500)]) <= 0.06
    assert np.mean([rejected(0.7) for _ in range(40)]) >= 0.9


def test_shares_by_stratum_and_a_stratum_with_none(tmp_path):
    file = written(tmp_path, "site,race,share east,Black,12% WEST,black,30%")
    result = hires(file, protected="race=Black", by="site", fail_on="unjudged")
    overall = result.findings.row(0, named=True)
    assert (overall["observed"], overall["n"], overall["expected"]) == (22, 300, pytest.approx(54))
    mass = np.convolve(
        stats.binom.pmf(range(201), 200, 0.12), stats.binom.pmf(range(101), 100, 0.3)
    )
    assert overall["p_exact"] == pytest.approx(mass[:23].sum(), rel=1e-9, abs=0)
    assert "It leaves out 30 records in strata with no benchmark" in squeezed(result)
    assert result.gate.unjudged == ("race is Black, where site is north: it has no benchmark",)


def test_a_group_with_no_record_is_found(tmp_path):
    file = written(tmp_path, "race,share Black,0.07 White,0.7 Asian,0.08 Hispanic,0.15")
    first = hires(file).findings.row(0, named=True)
    assert (first["protected"], first["observed"]) == ("\"race\" = 'Hispanic'", 0)
    assert (first["p_exact"], first["verdict"]) == (
        pytest.approx(0.85**330, rel=1e-9, abs=0),
        "flagged",
    )


def test_intersections_and_conditions_add_up_rows(tmp_path):
    people = pl.DataFrame({"sex": ["F", "F", "M", "M"], "age": [30, 50] * 2, "n": [40, 5, 35, 20]})
    file = written(tmp_path, "sex,age,share F,25,0.2 F,45,0.2 F,60,0.1 M,25,0.3 M,60,0.2")
    found = faircube.measure(people, weight="n", protected=["sex=F", "age >= 40"], benchmark=file)
    expected = sorted(found.findings.select("observed", pl.col("expected").round(6)).rows())
    assert expected == [(5, 30), (25, 50), (45, 50)]


def test_a_higher_share_can_be_the_harm():
    lower, higher = (
        hires(0.02, protected="race=Black", worse=x).findings for x in (None, "higher")
    )
    assert (lower["verdict"][0], higher["verdict"][0]) == ("within", "flagged")
    assert higher["p_exact"][0] == pytest.approx(stats.binom.sf(21, 330, 0.02), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("text", "more", "said"),
    one_row_in(
        3,
        [
            ("race,share African,0.2 White,0.7", {}, "no row where race is 'Asian', 'Black'"),
            ("race,count Black,20 White,70", {}, "no row where race is 'Asian'"),
            ("race,share Black,0.6 White,0.7", {}, "add up to 1.3"),
            ("race,site,share Black,east,0.1 Black,west,0.2", {}, "Row 2 of --benchmark repeats"),
            ("race,share Black,0.1", {"protected": "race=Black,Asian"}, "must list everyone"),
            ("race,count Black,2.5 White,7 Asian,1", {}, "Row 1 of --benchmark: count is 2.5"),
            ("race,percent Black,20", {}, "either a column share or a column count"),
            ("group,share Black,0.2", {}, "race"),
            (
                "race,site,n Black,east,2 White,west,7",
                {"where": "site=east"},
                "several values of site",
            ),
            (None, {"benchmark": 20}, "between 0 and 1"),
            (None, {"benchmark": 0.2}, "one group"),
            (None, {"benchmark": "n > 0"}, "every record is a peer's"),
            (None, {"benchmark": 0.2, "control": "site"}, "Use --by"),
        ],
    ),
)
def test_refusals(tmp_path, text, more, said):
    with pytest.raises(faircube.InputError, match=as_keywords(said)):
        hires(**{"benchmark": text and written(tmp_path, text), **more})


@pytest.mark.slow
@pytest.mark.parametrize("is_file", [True, False])
def test_a_case_verifies_and_recounts(tmp_path, is_file):
    peers = HIRES.filter(pl.col("site") != "north").with_columns(pl.col("n") + 40, peer=True)
    peers = pl.concat([peers, peers[:1].with_columns(site=pl.lit("south"))])
    peers.drop("peer").write_csv(outside := tmp_path / "outside.csv")
    records = HIRES if is_file else pl.concat([HIRES.with_columns(peer=False), peers])
    records.write_csv(source := tmp_path / "hires.csv")
    asked = {"weight": "n", "protected": "race=Black", "by": "site", "save": tmp_path / "case"}
    result = faircube.measure(source, benchmark=outside if is_file else "peer=true", **asked)
    assert faircube.verify(tmp_path / "case").findings.is_empty()
    assert "only as good as the benchmark" in (tmp_path / "case" / "report.html").read_text()
    for row in result.findings[:2].iter_rows(named=True):
        counts = duckdb.sql(faircube.explain(tmp_path / "case", row["id"]).sql)
        assert counts.fetchall() == [tuple(row[name] for name in counts.columns)]
    if is_file:
        outside.write_text(outside.read_text().replace("50", "51"))
        assert "data" in faircube.verify(tmp_path / "case").findings["kind"]


@pytest.mark.parametrize("by", one_in(2, ["market", "market,kind"]))
def test_the_sql_weighs_peers_as_the_finding_does(tmp_path, by):
    """The peers' pooled share is 35%, but the bank lends mostly where it is 10%."""
    counts = {
        ("Bank", "a"): (60, 740),
        ("Bank", "b"): (100, 100),
        ("Bank", "no peers"): (5, 50),
        ("Peers", "a"): (100, 900),
        ("Peers", "b"): (600, 400),
    }
    rows = [
        (*key, kind, tract, n)
        for key, both in counts.items()
        for tract, n in zip(("MMCT", "other"), both, strict=True)
        for kind in "xy"
    ]
    frame = pl.DataFrame(rows, ["lender", "market", "kind", "tract", "n"], orient="row")
    frame.write_csv(source := tmp_path / "loans.csv")
    asked = {"weight": "n", "protected": "tract=MMCT", "by": by, "save": tmp_path / "case"}
    row = faircube.measure(source, benchmark="lender=Peers", **asked).findings.row(0, named=True)
    explained = faircube.explain(tmp_path / "case", row["id"])
    counted = duckdb.sql(explained.sql).pl().row(0, named=True)
    assert counted == pytest.approx({name: row[name] for name in counted})
    assert counted["benchmark"] == pytest.approx(0.8 * 0.1 + 0.2 * 0.6)
