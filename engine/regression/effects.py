"""What a fit says of the group, with errors that need no trust in the model's own variance."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from faircube.engine.regression.design import Design
from faircube.engine.regression.fit import Fit, predicted
from faircube.engine.stats.tables import Bools, Columnar, Floats, divide
from faircube.engine.stats.wald import Estimate, RatePair
from faircube.sql import regression as sql

# With fewer clusters on a side, or fewer degrees of freedom, a test is not to be trusted.
LEAST_CLUSTERS, _LEAST_FREEDOM = 10, 4


@dataclass(frozen=True, kw_only=True)
class Effects(Columnar):
    """For each fit: the group's coefficient `b`, and the sum of its records' outcomes.

    Attributes:
        observed, expected: That sum as they are, and as if they were of the reference.
        covariance: [fit, 3, 3], of b, observed and expected.
        skewness: That of b.
        pooled_skewness: The same for least squares, were every residual of one shape.
        level: The group's mean amount, with each record weighed as it is in b.
        squares: The sum of squared residuals.
        model_error: That of b for least squares, were every residual of one spread.
        cohens_f2: For least squares, the group's partial R squared over what is left.
        sizes: [fit, side], the sum of the clusters' squared sizes.
        fewest_clusters: Those of the side that has fewer.
    """

    b: Floats
    observed: Floats
    expected: Floats
    marginal: Floats
    covariance: Floats
    skewness: Floats
    pooled_skewness: Floats
    level: Floats
    squares: Floats
    model_error: Floats
    cohens_f2: Floats
    clusters: Floats
    fewest_clusters: Floats
    design_effect: Floats
    has_few_clusters: Bools
    sizes: Floats
    freedom: Floats

    @property
    def coefficient(self) -> Estimate:
        return Estimate.of_difference(self.b, np.sqrt(self.covariance[:, 0, 0]), self.freedom)

    def rates(self, n1: Floats, n: Floats) -> RatePair:
        """The group's rate, and the rate that its n1 records would have as the reference."""
        per_record = divide(self.covariance, (n1 * n1)[:, None, None])
        return RatePair(
            p1=divide(self.observed, n1),
            p2=divide(self.expected, n1),
            v1=per_record[:, 1, 1],
            v2=per_record[:, 2, 2],
            covariance=per_record[:, 1, 2],
            share=divide(n1, n),
            freedom=self.freedom,
        )


def gap_of(found: Fit, member: str, n1: Floats) -> Floats:
    """Give the group's coefficient; or for a decision, its members' excess as a share of n1."""
    if not found.design.is_logistic:
        return found.coefficients[:, -1]
    return divide(_as_reference(found).sums([f"{member} * e"]).whole[:, 0], n1)


def effects_of(found: Fit, member: str, *, by_cluster: bool) -> Effects:
    """By HC0 for log odds and HC3 for an amount, or by the jackknife over clusters.

    A decision's sums are over the records that `member` marks.
    """
    design, b = found.design, found.coefficients[:, -1]
    rows, is_estimated = predicted(design, found.coefficients), design.rivals is not None
    members = found.of_group[:, design.places[sql.INTERCEPT].start]
    member = member if design.is_logistic else sql.GROUP
    own = np.zeros_like(found.coefficients)
    own[:, -1] = 1
    # An estimate's error is the sum of the residuals, each times its row's influence q.
    rows = rows.with_columns(q=design.linear(found.equations.solve(own)))
    if design.is_logistic:
        expected, slope, marginal = _counterfactual(found, member)
        rows = rows.with_columns(q0=design.linear(found.equations.solve(slope)))
    else:
        expected, slope, marginal = *_expected_by_line(found), b
        baseline = f"g - {design.lookup(members)} * q"
        rows = rows.with_columns(
            q0=design.linear(found.equations.solve(slope)) if is_estimated else baseline
        )
    influences = ["q", f"(q0 + {design.lookup(members)} * q)" if is_estimated else member, "q0"]
    rows = rows.with_columns(u=_residual(found))
    totals = ["u * q * u * q * u * q", "e * e / v", f"{member} * y", "1"]
    shapes = ["e * e * e / (v * SQRT(v))", "q * q * q * v * SQRT(v)", "q * q * v"]
    totals += [] if design.is_logistic else [*shapes, f"q * g * v * {design.amount}"]
    sums = rows.sums([*_products([f"u * {each}" for each in influences]), *totals]).whole
    covariance, (cubes, squares, observed, n, *more) = _square(sums), sums[:, -len(totals) :].T
    pooled_skewness = np.zeros(design.fits)
    if not design.is_logistic:
        pooled_skewness = np.sqrt(n) * _skewness(more[0], squares) * _skewness(more[1], more[2])
        observed = expected + b * members if is_estimated else observed
        expected = observed - b * members
    unknown, never = np.full(design.fits, np.nan), np.zeros(design.fits, dtype=bool)
    freedom = np.maximum(n - found.equations.rank, 1)
    effects = Effects(
        b=b,
        observed=observed,
        expected=expected,
        marginal=marginal,
        covariance=covariance,
        skewness=_skewness(cubes, covariance[:, 0, 0]),
        pooled_skewness=pooled_skewness,
        level=more[3] if more else unknown,
        squares=squares,
        model_error=np.sqrt(np.abs(found.equations.inverse[:, -1, -1]) * squares / freedom),
        cohens_f2=divide(b * b, found.equations.inverse[:, -1, -1] * squares),
        clusters=unknown,
        fewest_clusters=unknown,
        design_effect=unknown,
        has_few_clusters=never,
        sizes=np.zeros((design.fits, 2)),
        freedom=np.where(design.is_logistic, np.inf, freedom),
    )
    return _clustered(effects, rows, influences) if by_cluster else effects


def _skewness(cubes: Floats, squares: Floats) -> Floats:
    return np.nan_to_num(divide(cubes, squares**1.5), posinf=0, neginf=0)


def _as_reference(found: Fit) -> Design:
    coefficients = found.coefficients.copy()
    coefficients[:, -1] = 0
    return predicted(found.design, coefficients)


def _expected_by_line(found: Fit) -> tuple[Floats, Floats]:
    """For least squares: the group's total as the reference, and its slope by each coefficient."""
    slope = found.of_group.copy()
    for term in (sql.GROUP, *(found.design.rivals or ())):
        slope[:, found.design.places[term]] = 0
    return (slope * found.coefficients).sum(axis=1), slope


def _counterfactual(found: Fit, member: str) -> tuple[Floats, Floats, Floats]:
    """The expected total, its slope by each coefficient, and the average marginal effect."""
    design, rows = found.design, _as_reference(found)
    odds = design.lookup(np.exp(np.clip(found.coefficients[:, -1], -30, 30)))
    changed = f"({odds} * p / (1 - p + {odds} * p) - p)"
    sums = rows.with_columns(own=member).sums(
        [*design.weighted("own * v"), "own * p", changed, "1"], ["own * v"]
    )
    slope = design.by_term(sums, slice(-3))
    slope[:, -1] = 0
    expected, effect, n = sums.whole[:, -3:].T
    return expected, slope, divide(effect, n)


def _residual(found: Fit) -> str:
    design = found.design
    if design.is_logistic:
        return "e"
    # With two large factors the exact leverage costs too much. The odds of that on the group's
    # coefficient, and of each level's, about add up.
    own = f"q * q / {design.lookup(found.equations.inverse[:, -1, -1].clip(1e-100))}"
    leverages = [own if design.is_linked else _leverage(found)]
    for each in (x for x in design.factors if design.is_linked and not x.is_slope):
        leverages.append(design.lookup(1 / found.mass[:, design.places[each]].clip(1e-100), each))
    # A record that is alone in its level is fitted exactly, and so has no influence.
    swellings = [f"1 / GREATEST(1 - v * {each}, 1e-6)" for each in leverages]
    return f"e * ({sql.added(swellings)} - {len(swellings) - 1})"


def _leverage(found: Fit) -> str:
    design, equations = found.design, found.equations
    inverse = np.concatenate([equations.crossed, equations.inverse], axis=1)
    places, terms = list(design.places.items()), []
    for at, (one, rows) in enumerate(places):
        for other, place in places[at:]:
            columns = slice(place.start - design.absorbed, place.stop - design.absorbed)
            factors = [x for x in dict.fromkeys([one, other]) if isinstance(x, sql.Factor)]
            if one != other:
                values = 2 * inverse[:, rows, columns]
            elif place.start < design.absorbed:
                values = equations.level_diagonal
            else:
                values = inverse[:, rows, columns].diagonal(axis1=1, axis2=2)
            if values.any():
                numbers = (x if isinstance(x, str) else x.times for x in (one, other))
                terms.append(sql.product(design.lookup(values, *factors), *numbers))
    return sql.added(terms)


def _products(three: list[str]) -> list[str]:
    return [f"({three[a]}) * ({three[b]})" for a, b in zip(*np.triu_indices(3), strict=True)]


def _square(sums: Floats) -> Floats:
    return sums[:, [[0, 1, 2], [1, 3, 4], [2, 4, 5]]]


def _clustered(alone: Effects, rows: Design, influences: list[str]) -> Effects:
    grouped = sql.clusters_sql(rows.relation, rows.weight, influences, rows.db.dialect.fence)
    totals = ["reach", "reach * reach", "1", "SIGN(n1)", "SIGN(n0)", "n1 * n1", "n0 * n0"]
    by_cluster = replace(rows, relation=grouped, weight="1")
    sums = by_cluster.sums([*_products(["u0", "u1", "u2"]), *totals]).whole
    reach, squared, clusters, of_group, of_reference, *sizes = sums[:, 6:].T
    # Satterthwaite's rule: a few large clusters count as few, however many small ones there are.
    freedom = np.maximum(np.nan_to_num(divide(reach * reach, squared)) - 1, 1)
    design_effect = divide(sums[:, 0], alone.covariance[:, 0, 0])
    return replace(
        alone,
        # Clusters never make a result surer.
        covariance=np.where((design_effect > 1)[:, None, None], _square(sums), alone.covariance),
        clusters=clusters,
        fewest_clusters=np.minimum(of_group, of_reference),
        design_effect=np.fmax(design_effect, 1),
        has_few_clusters=(np.minimum(of_group, of_reference) < LEAST_CLUSTERS)
        | (freedom < _LEAST_FREEDOM),
        sizes=np.column_stack(sizes),
        freedom=np.minimum(freedom, alone.freedom),
    )
