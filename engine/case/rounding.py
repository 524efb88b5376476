"""Rounds the figures of an amount, so that a total less its parts is too coarse to be anyone's.

A mean's step is the largest amount over the number of people, so its total is uncertain by about
one whole amount. No step is over the gap's standard error, so the gap says what it did.
"""

from statistics import NormalDist

import polars as pl

from faircube.sql.amounts import LARGEST

# A p-value would give a gap back, so it is raised to the next of these, or to alpha.
_LEVELS = (0.001, 0.01, 0.05, 0.1, 1.0)


def with_steps(rows: pl.DataFrame, level: float, *, is_logged: bool) -> pl.DataFrame:
    """Add the steps to which each finding is rounded. They are null where it stays exact.

    Those that are `rounded` get `step1` and `step2` for their means, `step` for the raw gap and
    `mean_step` for the gap in means. Those that leave a `remainder` also get `controlled_step`.
    """

    def error(prefix: str) -> pl.Expr:
        width = pl.col(f"{prefix}upper") - pl.col(f"{prefix}lower")
        return _if_positive(width / (2 * NormalDist().inv_cdf((1 + level) / 2)))

    pooled = pl.col("gap") / pl.col("standardised") * (1 / pl.col("n1") + 1 / pl.col("n2")).sqrt()
    rows = rows.with_columns(
        error=pl.coalesce(error(""), _if_positive(pooled)), like_error=error("controlled_gap_")
    )
    raw, steps, wanted = pl.col("error"), {}, []
    for side in "12":
        mean, people = pl.col(f"mean{side}").abs(), pl.col(f"n{side}") / pl.col("each")
        # Groups of probabilities have no largest amount.
        share = pl.col(f"largest{side}").fill_null(4 * mean) / people
        # Logarithms hide how far one large amount moves a mean.
        unsure = pl.max_horizontal(raw * mean, share - mean / people) if is_logged else raw
        steps[f"step{side}"] = _step(share, unsure)
        wanted.append(0.5 / people if is_logged else share)
    steps |= {"step": _step(widest := pl.max_horizontal(wanted), raw)}
    return rows.with_columns(
        **{name: pl.when("rounded").then(step) for name, step in steps.items()},
        controlled_step=pl.when("remainder").then(_step(widest, pl.col("like_error"), raw)),
    ).with_columns(mean_step=pl.max_horizontal("step1", "step2"))


def of_findings(
    rows: pl.DataFrame, level: float, *, is_logged: bool, has_exposure: bool
) -> pl.DataFrame:
    """Round the means and gaps, and work out again from those whatever would give them back."""
    means = {f"mean{side}": nearest(f"mean{side}", f"step{side}") for side in "12"}
    gap, like = nearest("gap", "step"), nearest("controlled_gap", "controlled_step")
    difference = nearest(pl.col("mean1") - pl.col("mean2"), "mean_step")
    # The group's mean among the records that were compared.
    own = pl.col("controlled_gap") * (1 + 100 / pl.col("controlled_gap_percent"))
    closed = pl.coalesce(like, gap)
    moved = means["mean1"] * ((-closed).exp() - 1) if is_logged else closed

    def percent(change: pl.Expr, base: pl.Expr) -> pl.Expr:
        return 100 * (change.exp() - 1 if is_logged else change / base)

    def bound(p: str) -> pl.Expr:
        return pl.min_horizontal(pl.when(pl.col(p) <= x).then(x) for x in (*_LEVELS, 1.0 - level))

    unrounded = pl.when("rounded").then(0)
    derived = {
        "gap_percent": percent(gap, means["mean2"]),
        "mean_gap_percent": 100 * difference / means["mean2"],
        "controlled_gap_percent": percent(like, nearest(own, "step1") - like),
        "cost_to_close": (pl.coalesce("group_compared", "n1") * moved).abs(),
        "p_adjusted": _outward("p_adjusted", _step(pl.col("p_adjusted")), 1),
        "standardised": pl.lit(None, pl.Float64),
    }
    if has_exposure:
        share = closed / pl.coalesce("controlled_gap", "gap")
        derived["cost_to_close"] = (pl.col("cost_to_close") * share).round_sig_figs(3)
    return rows.with_columns(
        *(
            pl.when(pl.col("rounded") & (pl.col(name) != 0))
            .then(pl.when(value.is_finite()).then(value))
            .otherwise(name)
            .alias(name)
            for name, value in derived.items()
        ),
        **means,
        gap=gap,
        lower=_outward("lower", pl.col("step"), -1),
        upper=_outward("upper", pl.col("step"), 1),
        compared_gap=nearest("compared_gap", "step"),
        plain_gap=nearest("plain_gap", "step"),
        at_least=_outward("at_least", pl.col("step"), -pl.col("gap").sign()),
        robustness_value=nearest(
            value := pl.col("robustness_value"), _step(value / 20) + unrounded
        ),
        controlled_gap=like,
        controlled_gap_lower=_outward("controlled_gap_lower", pl.col("controlled_step"), -1),
        controlled_gap_upper=_outward("controlled_gap_upper", pl.col("controlled_step"), 1),
        controlled_p=pl.when("remainder").then(bound("controlled_p")).otherwise("controlled_p"),
        **{p: pl.when("rounded").then(bound(p)).otherwise(p) for p in ("p_gap", "p_value")},
    )


def of_steps() -> list[pl.Expr]:
    is_last = pl.int_range(pl.len()).reverse().over("id") == 0
    gap = pl.when(is_last & pl.col("rounded")).then("controlled_gap")
    return [gap.otherwise(nearest("gap", "step")).alias("gap"), nearest("explained", "step")]


def usual_step(*, is_logged: bool) -> pl.Expr:
    """Give the step that a finding's gap has, or would have were it rounded."""
    people = pl.min_horizontal("n1", "n2") / pl.col("each")
    return _step(
        0.5 / people if is_logged else pl.max_horizontal(LARGEST) / people, pl.col("error")
    )


def of_challenges() -> list[pl.Expr]:
    step = pl.when(pl.col("thin") | pl.col("rounded")).then("own_step")
    gap = nearest("gap", step)
    explained = pl.when(step.is_null()).then("explained").otherwise(1 - gap / pl.col("judged"))
    ends = (_outward(name, step, sign) for name, sign in (("lower", -1), ("upper", 1)))
    return [gap.alias("gap"), *ends, explained.alias("explained")]


def of_surroundings() -> list[pl.Expr]:
    wider = (pl.col("smaller") / pl.min_horizontal("n1", "n2")).sqrt()
    return [nearest(name, _step(pl.col("step") * wider)) for name in ("gap", "residual_gap")]


def of_terms() -> list[pl.Expr]:
    """Two fits that differ by a few people differ by their residuals, so those are rounded too."""
    step = pl.when("remainder").then(_step(pl.col("error") / 3))
    is_gap = pl.col("remainder") & (pl.col("role") == "group")
    estimate = pl.when(is_gap).then("controlled_gap").otherwise(nearest("estimate", step))
    return [estimate.alias("estimate"), *(_outward(x, step, 1) for x in ("error", "robust_error"))]


def nearest(value: str | pl.Expr, step: str | pl.Expr) -> pl.Expr:
    value, step = (pl.col(x) if isinstance(x, str) else x for x in (value, step))
    return _multiple(value, _steps_in(value, step).round(), step)


def _outward(name: str, step: pl.Expr, sign: int | pl.Expr) -> pl.Expr:
    return _multiple(pl.col(name), (_steps_in(pl.col(name), step) * sign).ceil() * sign, step)


def _steps_in(value: pl.Expr, step: pl.Expr) -> pl.Expr:
    # So that the order in which rows were added up does not decide a tie.
    return (value / step).round(6)


def _multiple(value: pl.Expr, count: pl.Expr, step: pl.Expr) -> pl.Expr:
    rounded = pl.when(count == 0).then(0.0).otherwise((count * step).round_sig_figs(12))
    return pl.when(step.is_null()).then(value).otherwise(rounded)


def _step(*limits: pl.Expr) -> pl.Expr:
    """Give the largest of 1, 2 or 5 times a power of ten that is within all the limits."""
    most = pl.min_horizontal(limits) * (1 + 1e-9)
    return pl.max_horizontal(x * 10.0 ** (most / x).log10().floor() for x in (1, 2, 5)).replace(
        0, None
    )


def _if_positive(value: pl.Expr) -> pl.Expr:
    return pl.when(value.is_finite() & (value > 0)).then(value)
