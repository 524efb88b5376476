"""The thresholds that an audit judges by."""

from __future__ import annotations

from faircube.engine.errors import InputError
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.measures import is_difference

_DEFAULTS = {"slift": 1.25, "impact": 0.8}


def criteria_of(settings: Settings) -> list[Criterion]:
    measure, threshold = settings.judging.measure, settings.judging.threshold
    if settings.roles.control and "best" in settings.roles.reference:
        raise InputError(
            "--control needs a fixed reference, since the best-treated group overall may not be "
            "so like for like. Name one, as in --reference race=White."
        )
    if measure is None:
        if threshold is not None:
            raise InputError("--threshold needs --measure, as in --measure slift --threshold 1.5.")
        return [Criterion(*default) for default in _DEFAULTS.items()]
    if threshold is None:
        if measure not in _DEFAULTS:
            example = 0.05 if is_difference(measure) else 1.5
            raise InputError(
                f"{measure} has no default threshold. Add --threshold, such as {example}."
            )
        threshold = _DEFAULTS[measure]
    _check_threshold(measure, threshold)
    if settings.roles.control and measure.removesuffix("_max") not in ("slift", "olift", "impact"):
        raise InputError(f"--control works with slift, olift and impact, and not with {measure}.")
    _check_reference(measure, settings.roles.reference)
    return [Criterion(measure, threshold)]


def _check_threshold(measure: str, threshold: float) -> None:
    if measure == "impact":
        fits, wanted = 0 < threshold <= 1, "above 0 and at most 1, such as 0.8"
    elif is_difference(measure):
        fits, wanted = threshold < 1, "a difference of rates below 1, such as 0.05 for five points"
    else:
        fits, wanted = threshold >= 1, "1 or more, such as 1.25"
    if not fits:
        raise InputError(f"--threshold for {measure} must be {wanted}, not {threshold:g}.")


def _check_reference(measure: str, reference: tuple[str, ...]) -> None:
    if set(reference) == {"rest"}:
        return
    if measure.startswith("elift"):
        raise InputError(f"{measure} compares a group with everyone, so it needs --reference rest.")
    if measure.startswith("clift"):
        raise InputError(f"{measure} picks its own reference. Leave out --reference.")
    if measure.endswith("_max") and "best" in reference:
        raise InputError(
            f"{measure} looks in both directions, and --reference best in one. "
            "Use --measure clift_max."
        )
