"""Two-sided confidence intervals for the measures."""

import numpy as np
from scipy.special import ndtri

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.measures import MEASURES
from faircube.engine.stats.exact import exact_interval
from faircube.engine.stats.measures import value
from faircube.engine.stats.tables import ContingencyTables, Floats, Ints

# The 2009 paper's switch from the exact interval to plus-4.
SMALL_TABLE = 30


def interval(
    measure: str,
    tables: ContingencyTables,
    alpha: Floats | float,
    method: str,
    choices: Ints | None = None,
) -> tuple[Floats, Floats]:
    """The limits at level 1 - alpha, by `wald`, `plus4`, `exact` or `auto`.

    The lower one allows for a reference that was picked from so many `choices`.
    """
    rough, own = _wald if method == "wald" else _plus4, alpha
    lower, upper = rough(measure, tables, -ndtri(alpha / 2))
    if choices is not None:
        lower = rough(measure, tables, -ndtri((own := alpha / choices) / 2))[0]
    size = tables.n1 + tables.n2
    if method == "exact" and (size > limits.EXACT_RECORDS).any():
        raise InputError(
            f"An exact interval is limited to {limits.EXACT_RECORDS} records, and a comparison "
            f"here has {int(size.max()):,}. Use --interval auto, which is exact for small tables."
        )
    exact = size <= {"auto": SMALL_TABLE, "exact": np.inf}.get(method, -1)
    if exact.any():
        alphas = np.array([np.broadcast_to(x, size.shape)[exact] for x in (own, alpha)])
        lower[exact], upper[exact] = exact_interval(measure, tables[exact], alphas)
    return lower, upper


def _wald(measure: str, tables: ContingencyTables, z: Floats | float) -> tuple[Floats, Floats]:
    centre = value(measure, tables)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        margin = z * np.sqrt(_variance(measure, tables))
        if MEASURES[measure].is_difference:
            return np.maximum(centre - margin, -1), np.minimum(centre + margin, 1)
        finite = np.isfinite(margin)
        return (
            np.where(finite, centre * np.exp(-margin), 0),
            np.where(finite, centre * np.exp(margin), np.inf),
        )


def _plus4(measure: str, tables: ContingencyTables, z: Floats | float) -> tuple[Floats, Floats]:
    lower, upper = _wald(measure, tables.padded(z * z / 4), z)
    # Unstretched, the padding alone accuses a tiny group that has no adverse decision.
    observed = value(measure, tables)
    undefined = np.isnan(observed)
    return (
        np.where(undefined, 0, np.minimum(lower, observed)),
        np.where(undefined, np.inf, np.maximum(upper, observed)),
    )


def _variance(measure: str, tables: ContingencyTables) -> Floats:
    """Of a difference, or of a ratio's logarithm."""
    a1, n1, a2, n2 = tables.counts
    if measure == "slift":
        return 1 / a1 - 1 / n1 + (1 / a2 - 1 / n2)
    if measure == "olift":
        return 1 / a1 + 1 / (n1 - a1) + 1 / a2 + 1 / (n2 - a2)
    p1, p2, n = a1 / n1, a2 / n2, n1 + n2
    v1, v2 = p1 * (1 - p1) / n1, p2 * (1 - p2) / n2
    if measure == "slift_d":
        return v1 + v2
    # The delta method, in which the group's share of the context is a third source of noise.
    others = n2 / n
    share_noise = (p1 - p2) ** 2 * (n1 / n) * others / n
    if measure == "elift_d":
        return others**2 * (v1 + v2) + share_noise
    return (others**2 * (v1 * (p2 / p1) ** 2 + v2) + share_noise) / ((a1 + a2) / n) ** 2
