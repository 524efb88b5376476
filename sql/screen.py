"""What each record adds to a screen's two sums. Both are whole numbers of small steps."""

from faircube.sql.regression import chance, double

SUMS = ("s1", "s2")
STEPS = 2**20
# One wild amount would otherwise drown every gap around it.
_DEVIATIONS = 30


def expected_sums(log_odds: str) -> list[dict[str, str]]:
    """A decision's expected value and its variance. With no log odds, it is taken as expected."""
    return _with_variance(f"CASE WHEN odds IS NULL THEN y ELSE {chance('odds')} END", odds=log_odds)


def stratum_sums(weight: str) -> list[dict[str, str]]:
    """The same, from the rate of the record's stratum."""
    adverse, n = (
        f"CAST(SUM({x}) OVER (PARTITION BY stratum) AS DOUBLE)"
        for x in (f"{weight} * (outcome % 2)", weight)
    )
    return _with_variance("adverse / n", adverse=adverse, n=n)


def residual_sums(expected: str, scale: float, *, is_relative: bool) -> list[dict[str, str]]:
    """An amount's residual, times `scale`, and its square. A relative one expects a logarithm."""
    apart = f"y * EXP(-({expected})) - 1" if is_relative else f"y - {expected}"
    residual = f"COALESCE(({apart}) * {double(scale)}, 0)"
    held = f"LEAST(GREATEST({residual}, -{_DEVIATIONS}), {_DEVIATIONS})"
    return [{"r": held}, _in_steps("r", "r * r")]


def _with_variance(expected: str, **before: str) -> list[dict[str, str]]:
    return [before, {"r": expected}, _in_steps("r", "r * (1 - r)")]


def _in_steps(*values: str) -> dict[str, str]:
    return {name: f"FLOOR({x} * {STEPS} + 5e-1)" for name, x in zip(SUMS, values, strict=True)}
