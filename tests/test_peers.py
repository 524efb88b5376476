"""`measure --peers-of`: against peers picked one by one, SciPy, and simulated markets."""

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import as_keywords, in_full, slow, squeezed
from scipy import stats
from scipy.special import expit

import faircube
from faircube.engine.benchmarking.spread import against_spread

ROLES = {"peers_of": "lei=0", "protected": "tract=minority", "weight": "count", "by": "msa"}
COUNTED = ("observed", "n", "peers_observed", "peers")


def drawn(books, markets=6, lenders=12, carried=0.5, law="logit", odds=1.0):
    """Lenders that differ. `carried` of a leaning holds in all markets. Lender 0 has `odds`."""
    rng, shape = np.random.default_rng(0), (books, markets, lenders)
    leaning = np.sqrt(carried) * rng.normal(size=(books, 1, lenders))
    leaning = leaning + np.sqrt(1 - carried) * rng.normal(size=shape)
    book, msa, lei = np.indices(shape)
    usual = rng.uniform(-2, -0.5, (books, markets, 1)) + np.log(odds) * (lei == 0)
    share = expit(usual + 0.4 * leaning)
    if law == "beta":
        share = stats.beta.ppf(stats.norm.cdf(leaning), 30 * expit(usual), 30 * expit(-usual))
    size = 20 + rng.lognormal(6, 0.7, (books, markets, 1))
    n = (size * 2 ** (rng.uniform(-1, 1, shape) * (lei > 0))).astype(int)
    columns = {"book": book, "msa": msa + 1, "lei": lei, "k": rng.binomial(n, share), "n": n}
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


def untidy():
    """Rows of (market, lender, in the group, in all)."""
    rows = drawn(1, markets=3, odds=0.2).drop("book").rows()
    # Just in and just out of the range; too few peers; nobody in the group; not our market.
    rows += [(4, lei, n // 4, n) for lei, n in enumerate([100, 49, 50, 90, 110, 150, 200, 201])]
    rows += [(5, lei, 9, 40) for lei in range(5)] + [(6, lei, 0, 30) for lei in range(7)]
    rows += [(7, lei, 9, 40) for lei in range(1, 8)] + [(None, lei, 9, 40) for lei in range(8)]
    return [*rows, (4, None, 20, 100)]


def records(rows):
    cells = [(m, x, *y) for m, x, k, n in rows for y in (("minority", k), ("other", n - k))]
    return pl.DataFrame(cells, ["msa", "lei", "tract", "count"], orient="row")


def by_hand(rows):
    """For each market that can be judged: the lender's two counts, and each peer's."""
    found = {}
    for market, _, k, n in (row for row in rows if row[1] == 0 and row[0]):
        peers = {x: (a, b) for m, x, a, b in rows if m == market and x and n / 2 <= b <= 2 * n}
        if len(peers) >= 5:
            found[market] = k, n, peers
    return found


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("peers")
    records(untidy()).write_csv(folder / "loans.csv")
    return faircube.measure(folder / "loans.csv", **ROLES, save=folder / "case"), folder / "case"


def of_market(result, market):
    return result.findings.filter(context=f'"msa" = {market}').row(0, named=True)


def test_each_market_has_its_peers_shortfall_rank_and_tests(case):
    for market, (k, n, peers) in by_hand(untidy()).items():
        row, (theirs, sizes) = of_market(case[0], market), np.array(list(peers.values())).T
        assert [row[x] for x in COUNTED] == [k, n, theirs.sum(), sizes.sum()]
        assert row["shortfall"] == pytest.approx(n * theirs.sum() / sizes.sum() - k)
        assert set(case[0].tables["peers"].filter(id=row["id"])["lender"]) == set(map(str, peers))
        assert row["peer_lenders"] == len(peers)
        assert row["peer_rank"] == (1 + (theirs * n < k * sizes).sum() if theirs.any() else None)
        table = [[k, n - k], [theirs.sum(), (sizes - theirs).sum()]]
        assert row["p_exact"] == pytest.approx(stats.fisher_exact(table, "less").pvalue)
        assert row["p_gap"] >= min(row["p_exact"], stats.fisher_exact(table, "greater").pvalue)


def test_among_equal_volumes_the_test_is_students():
    counts = [30, 210, 150, 260, 180, 120, 300]
    row = faircube.measure(
        records([(1, lei, k, 1000) for lei, k in enumerate(counts)]), **{**ROLES, "by": None}
    ).findings.row(0, named=True)
    angles = np.arcsin(np.sqrt((np.array(counts) + 0.375) / 1000.75))
    assert row["p_gap"] == pytest.approx(stats.ttest_ind(angles[:1], angles[1:]).pvalue)


def test_the_total_comes_first_and_adds_up_the_judged_markets(case):
    row, sums = case[0].findings.row(0, named=True), {}
    for k, n, peers in by_hand(untidy()).values():
        theirs, sizes = np.sum(list(peers.values()), axis=0)
        for lei, (a, b) in {0: (k, n), **peers}.items():
            sums[lei] = sums.get(lei, 0) + np.array([a, b * theirs / sizes])
    ratios = [observed / expected for observed, expected in sums.values()]
    assert (row["context"], row["verdict"]) == ("TRUE", "flagged")
    assert [row["observed"], row["expected"]] == pytest.approx(sums[0])
    assert (row["peer_rank"], row["peer_lenders"]) == (sorted(ratios).index(ratios[0]) + 1, 11)


def test_what_is_left_out_is_said(case):
    said = in_full(case[0])
    assert "msa is 5 (4 peers)" in said and "msa is 7" not in said
    assert "It leaves out 80 records with no market, or too few peers" in said
    assert "100 that may or may not be a peer's" in said
    assert of_market(case[0], 5)["verdict"] is None
    page = (case[1] / "report.html").read_text()
    assert "observed over expected" in page and "msa is 5 (4 peers)" in page


def recounted(case, id):
    printed = faircube.explain(case, id).sql
    with duckdb.connect() as plain:
        return plain.execute(printed).fetchall()[0][:4]


def test_the_sql_recounts_each_finding_and_the_case_verifies(case):
    for id, *counts in case[0].findings.drop_nulls("verdict").select("id", *COUNTED)[:3].rows():
        assert list(recounted(case[1], id)) == counts
    assert faircube.verify(case[1]).findings.is_empty()


@pytest.mark.slow
def test_a_group_that_too_few_peers_record_is_not_judged_there(tmp_path):
    is_known = (pl.col("msa") != 1) | (pl.col("lei") < 2)
    frame = records(untidy()).with_columns(again=pl.when(is_known).then("tract"))
    frame.write_parquet(file := tmp_path / "loans.parquet")
    roles = {**ROLES, "protected": ["tract=minority", "again=minority"], "protected_depth": 1}
    rows = faircube.measure(file, **roles, save=tmp_path / "case").findings
    rows = rows.filter(pl.col("protected").str.contains("again"))
    assert rows.filter(context='"msa" = 1')["verdict"].to_list() == [None]
    assert recounted(tmp_path / "case", rows["id"][0]) == rows.select(COUNTED).row(0)


@pytest.mark.slow
def test_a_higher_share_can_be_the_harm(case):
    roles = {**ROLES, "protected": "tract=other", "worse": "higher"}
    turned = faircube.measure(records(untidy()), **roles)
    for market in (1, 2, 3, 4):
        ours, theirs = of_market(turned, market), of_market(case[0], market)
        assert ours["p_gap"] == pytest.approx(theirs["p_gap"])
        assert (ours["verdict"], ours["peer_rank"]) == (theirs["verdict"], theirs["peer_rank"])


@pytest.mark.slow
def test_with_no_market_of_five_peers_nothing_is_judged():
    result = faircube.measure(records([x for x in untidy() if x[0] == 5]), **ROLES)
    assert result.findings["verdict"].is_null().all()
    assert "it has 4 peers, and 5 in one market are needed" in squeezed(result)


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"peer_volume": "120,200"}, "with 100 between them"),
        slow({"peers_of": "lei=99"}, "lei is never '99'"),
        slow({"peers_of": "lei > 3"}, "names a column and a lender"),
        slow({"where": "lei > 0"}, "the lender has none of the records"),
        ({"control": "msa"}, "--control cannot go with --peers-of"),
    ],
)
def test_refusals(more, said):
    with pytest.raises(faircube.InputError, match=as_keywords(said)):
        faircube.measure(records(untidy()), **{**ROLES, **more})


def flagged(books=2000, turned=False, **more):
    """How often the pool's test alone would flag the total; the total is; and anything is."""
    rows = drawn(books, **more).select(
        "n",
        protected="book",
        context="msa",
        lender="lei",
        observed=pl.col("n") - pl.col("k") if turned else "k",
    )
    keys, n, share = ["protected", "context"], pl.col("n"), pl.col("share")
    peers = rows.filter(pl.col("lender") > 0)
    pools = peers.group_by(keys).agg(share=pl.col("observed").sum() / n.sum(), pool=n.sum())
    ours = rows.filter(lender=0).join(pools, keys)
    variance = n * share * (1 - share) * (1 + n / pl.col("pool"))
    ours = ours.with_columns(expected=n * share, variance=variance)
    sums = pl.col("observed", "n", "expected", "variance").sum()
    ours = pl.concat(
        [ours.group_by("protected").agg(sums, context=0), ours], how="diagonal_relaxed"
    )
    found, _ = against_spread(ours, peers, -1, is_stratified=True)
    z = (found["observed"] - found["expected"]) / found["variance"].sqrt()
    found = found.with_columns(by_pool=stats.norm.cdf(z))
    is_total = pl.col("context") == 0
    # Holm's method flags something just when the least p-value is under its equal share.
    is_flagged = pl.max_horizontal("by_pool", "peers_at_most") < 0.025 / pl.len().over(
        is_total, "protected"
    )
    each = found.with_columns(flagged=is_flagged).group_by("protected")
    each = each.agg(
        pool=(is_total & (pl.col("by_pool") < 0.025)).any(),
        total=(is_total & pl.col("flagged")).any(),
        any=pl.col("flagged").any(),
    )
    return each.drop("protected").mean().row(0)


@pytest.mark.parametrize("law", ["logit", slow("beta")])
@pytest.mark.parametrize("carried", [slow(0), 0.5, slow(1)])
@pytest.mark.parametrize("lenders", [6, slow(12), slow(40)])
def test_lenders_that_differ_are_seldom_flagged(law, carried, lenders):
    pool, total, anything = flagged(law=law, carried=carried, lenders=lenders)
    assert total <= 0.03 and anything <= 0.05 and pool > 0.2


@pytest.mark.slow
def test_a_large_groups_share_has_the_longer_tail():
    _, total, anything = flagged(turned=True, carried=0)
    assert total <= 0.04 and anything <= 0.06


@pytest.mark.parametrize(("carried", "least"), [(0, 0.95), slow(0.5, 0.6), slow(1, 0.45)])
def test_a_lender_with_a_third_of_the_odds_is_found(carried, least):
    assert flagged(carried=carried, odds=1 / 3)[1] > least
