"""Tests a lender's share against the spread of its peers' shares.

Lenders differ by more than chance. On the arcsine scale a lender is taken as one more draw from
its peers, which gives Student's t. Over markets, a lender's leaning may carry from one to the next.
"""

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from faircube.engine.limits import FEWEST_PEERS
from faircube.engine.stats.sensitivity import POWER

_KEYS = ("protected", "context")
_N, _K = pl.col("n"), pl.col("peer_lenders")
# Anscombe's transform, and its sampling variance.
_Y, _V = ((pl.col("observed") + 3 / 8) / (_N + 3 / 4)).sqrt().arcsin(), 1 / (4 * _N + 2)


def against_spread(
    rows: pl.DataFrame, lenders: pl.DataFrame, harm: int, *, is_stratified: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Add the test to the findings. Also give each peer's count beside what is expected of it.

    `lenders` has the `observed` and `n` of each peer, by group and context.
    """
    ours = rows.drop_nulls("share").select(*_KEYS, "share", "observed", "n")
    lenders = lenders.join(ours.select(*_KEYS, "share"), _KEYS).sort(*_KEYS, "lender")
    spread = pl.max_horizontal(_Y.var(), _V.mean())
    markets = lenders.group_by(_KEYS).agg(
        peer_lenders=pl.len(), mean=_Y.mean(), spread=spread, between=spread - _V.mean()
    )
    markets = markets.join(ours, _KEYS).sort(_KEYS)
    tests = markets = markets.with_columns(
        apart=_Y - pl.col("mean"),
        error=(pl.col("between") + _V + pl.col("spread") / _K).sqrt(),
        freedom=_K - 1,
    )
    peers = lenders.select(*_KEYS, "lender", "observed", "n", expected=_N * pl.col("share"))
    if is_stratified:
        tests = pl.concat([_of_all(markets, lenders), markets], how="diagonal_relaxed")
        whole = peers.group_by("protected", "lender").agg(pl.exclude("context").sum(), context=0)
        peers = pl.concat([whole, peers], how="diagonal_relaxed")
    ratio = (pl.col("observed") / pl.col("expected")).round(12).fill_nan(None)
    peers = peers.with_columns(ratio=ratio)
    beside = peers.join(rows.select(*_KEYS, own=ratio), _KEYS).group_by(_KEYS)
    is_worse = harm * (pl.col("ratio") - pl.col("own")) > 0
    # Where the peers have none of the group there is no ratio, and so no rank.
    ranks = beside.agg(peer_rank=pl.when(is_worse.count() > 0).then(1 + is_worse.sum()))
    tests = tests.select(*_KEYS, "peer_lenders", "apart", "error", "freedom").join(ranks, _KEYS)
    rows = rows.join(tests, _KEYS, "left", maintain_order="left")
    t, freedom = rows.select(pl.col("apart") / pl.col("error"), "freedom").cast(pl.Float64)
    below, above = (stdtr(freedom.to_numpy(), sign * t.to_numpy()) for sign in (1, -1))
    rows = rows.with_columns(peers_at_most=below, peers_at_least=above)
    return rows.cast(dict.fromkeys(("peer_lenders", "peer_rank"), pl.Int64)), peers


def _of_all(markets: pl.DataFrame, lenders: pl.DataFrame) -> pl.DataFrame:
    """Weigh the markets by the lender's volume. Peers in several show how far they go together."""
    known = markets.select(*_KEYS, "peer_lenders", "mean", "spread", size=_N * pl.col("error"))
    size, residual = (
        pl.col("size"),
        (_Y - pl.col("mean")) / (pl.col("spread") * (1 - 1 / _K)).sqrt(),
    )

    def in_pairs(x: pl.Expr) -> pl.Expr:
        return x.sum() ** 2 - (x**2).sum()

    by_lender = lenders.join(known, _KEYS).group_by("protected", "lender")
    each = by_lender.agg(
        seen=in_pairs(size * residual), most=in_pairs(size), weight=(size / _K).sum()
    )
    seen, most, weight = (pl.col(x) for x in ("seen", "most", "weight"))
    usual = seen.sum() / most.sum()
    # One standard error is added. With too few to tell by, the markets go wholly together.
    allowed = usual + ((seen - usual * most) ** 2).sum().sqrt() / most.sum()
    groups = (
        each.sort("lender")
        .group_by("protected")
        .agg(
            together=pl.when((most > 0).sum() >= FEWEST_PEERS)
            .then(allowed.clip(0, 1))
            .otherwise(1),
            freedom=weight.sum() ** 2 / (weight**2).sum() - 1,
            peer_lenders=pl.len(),
        )
    )
    size = _N * pl.col("error") / _N.sum()
    whole = markets.group_by("protected").agg(
        apart=(_N * pl.col("apart")).sum() / _N.sum(), alone=(size**2).sum(), pairs=in_pairs(size)
    )
    error = (pl.col("alone") + pl.col("together") * pl.col("pairs")).sqrt()
    return whole.join(groups, "protected").with_columns(context=0, error=error)


def detectable(findings: pl.DataFrame, level: float, harm: int) -> pl.Expr:
    """Give the gap in shares that would stand out from the peers four times in five."""
    size = pl.col("verdict").count().over(pl.col("place") == 0).clip(1)
    wanted = findings.select("benchmark", "error", "freedom", size)
    share, error, freedom, tests = wanted.cast(pl.Float64).to_numpy().T
    needed = stdtrit(freedom, POWER) - stdtrit(freedom, (1 - level) / 2 / tests)
    angle = np.arcsin(np.sqrt(share)) + harm * needed * error
    gap = np.where((angle > 0) & (angle < np.pi / 2), abs(np.sin(angle) ** 2 - share), np.nan)
    return pl.when(pl.col("detectable_gap").is_not_null()).then(pl.Series(gap, nan_to_null=True))
