"""The ways to estimate a gap. Each gives arrays and tests, and none gives a verdict."""

from faircube.engine.audit.estimates import Estimator
from faircube.engine.audit.estimators.amounts import LeastSquares, Means
from faircube.engine.audit.estimators.logistic import Logistic
from faircube.engine.audit.estimators.rates import Rates
from faircube.engine.audit.estimators.strata import MantelHaenszel

# By the kind of outcome, and by the method that holds any controls constant.
ESTIMATORS: dict[tuple[str, str | None], Estimator] = {
    ("decision", None): Rates(),
    ("decision", "strata"): MantelHaenszel(),
    ("decision", "regression"): Logistic("regression"),
    ("decision", "linear"): Logistic("linear"),
    ("amount", None): Means(),
    ("amount", "regression"): LeastSquares("regression"),
    ("amount", "linear"): LeastSquares("linear"),
}
