"""How much of a funnel's gap each step makes.

The impact ratios of the steps multiply to that of the whole, so their logarithms add up.
"""

from collections.abc import Sequence

import polars as pl

from faircube.engine.records.stages import OVERALL

_COMPARISON = ("protected", "reference", "context")


def with_gap_shares(findings: pl.DataFrame, steps: Sequence[str]) -> pl.DataFrame:
    """Add each step's `gap_share`, where the whole funnel shows a gap against the group."""
    has_gap = (
        pl.col("significant").fill_null(pl.col("shortfall") > 0) & pl.col("verdict").is_not_null()
    )
    wholes = findings.filter(has_gap, step=OVERALL).select(_COMPARISON)
    wanted = wholes.join(pl.DataFrame({"step": steps}), how="cross")
    logs = (_controlled if "controlled_impact" in findings else _raw)(wanted, findings)
    own, within = pl.col("log").fill_nan(None), ("protected", "context")
    # A step that none of the group passes makes all of the gap, and leaves no later pool.
    is_total, total = own == float("-inf"), own.sum().over(within)
    is_whole = own.is_finite().fill_null(False).all().over(within)
    share = pl.when(is_total).then(1.0).when(is_whole & (total < 0)).then(own / total + 0.0)
    shares = logs.select("step", *within, gap_share=share)
    return findings.join(shares, on=["step", *within], how="left", maintain_order="left")


def _raw(wanted: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
    """Set a step against the whole funnel's reference, though another may be best at that step."""
    rates = pl.concat(
        findings.select("step", "context", who=who, rate=1 - pl.col(p))
        for who, p in (("protected", "p1"), ("reference", "p2"))
    ).unique(["step", "context", "who"], keep="first", maintain_order=True)
    for who in ("protected", "reference"):
        own = rates.rename({"who": who, "rate": f"{who}_rate"})
        wanted = wanted.join(own, on=["step", "context", who], how="left")
    return wanted.with_columns(log=(pl.col("protected_rate") / pl.col("reference_rate")).log())


def _controlled(wanted: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
    all_passed = pl.col("a1") + pl.col("a2") == 0
    log = pl.when(all_passed).then(0.0).otherwise(pl.col("controlled_impact").log())
    keys = ["step", *_COMPARISON]
    return wanted.join(findings.select(*keys, log=log), on=keys, how="left")
