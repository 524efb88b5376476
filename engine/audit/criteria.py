"""The thresholds that an audit judges by."""

import numpy as np

from faircube.engine.errors import InputError
from faircube.engine.measures import MEASURES
from faircube.engine.records.amount import Amount
from faircube.engine.settings.options import Judging
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.tables import Floats


def criteria_of(settings: Settings) -> list[Criterion]:
    name, threshold, roles = settings.judging.measure, settings.judging.threshold, settings.roles
    if roles.outcome:
        size, is_percentage = amount_threshold(settings.judging, is_logged=roles.log)
        if is_percentage and size >= 100 and roles.worse == "lower":
            raise InputError(
                "--threshold is a percentage here, so it must be under 100, such as 5."
            )
        return []
    if isinstance(threshold, str):
        raise InputError(f"--threshold {threshold}: a percentage is for --outcome. Give a number.")
    if name is None:
        if threshold is not None:
            raise InputError("--threshold needs --measure, as in --measure slift --threshold 1.5.")
        return [Criterion(name, m.threshold) for name, m in MEASURES.items() if m.threshold]
    measure = MEASURES[name]
    threshold = measure.threshold if threshold is None else threshold
    if threshold is None:
        example = 0.05 if measure.is_difference else 1.5
        raise InputError(f"{name} has no default threshold. Add --threshold, such as {example}.")
    _check_threshold(name, threshold)
    return [Criterion(name, threshold)]


def amount_threshold(judging: Judging, *, is_logged: bool) -> tuple[float, bool]:
    """Give the threshold of a numeric outcome, and whether it is a percentage."""
    given = judging.threshold or 0
    return float(str(given).rstrip("%")), is_logged or isinstance(given, str)


def amount_bar(judging: Judging, amount: Amount, base: Floats | float) -> Floats | float:
    """Give an amount's threshold as a harmful gap. `base` is what a percentage is of."""
    size, is_percentage = amount_threshold(judging, is_logged=amount.is_logged)
    if amount.is_logged:
        return float(amount.harm * np.log1p(amount.harm * size / 100))
    return np.abs(base) * size / 100 if is_percentage else size


def _check_threshold(name: str, threshold: float) -> None:
    if MEASURES[name].lower_is_worse:
        fits, wanted = 0 < threshold <= 1, "above 0 and at most 1, such as 0.8"
    elif MEASURES[name].is_difference:
        fits, wanted = threshold < 1, "a difference of rates below 1, such as 0.05 for five points"
    else:
        fits, wanted = 1 <= threshold <= 1e6, "1 or more, such as 1.25"
    if not fits:
        raise InputError(f"--threshold for {name} must be {wanted}, not {threshold:g}.")
