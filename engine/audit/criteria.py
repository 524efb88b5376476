"""The thresholds that an audit judges by."""

from faircube.engine.errors import InputError
from faircube.engine.measures import MEASURES
from faircube.engine.settings.options import Judging
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.evidence import Criterion


def criteria_of(settings: Settings) -> list[Criterion]:
    name, threshold, roles = settings.judging.measure, settings.judging.threshold, settings.roles
    _check_roles(settings)
    if roles.outcome:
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
    if roles.control and not measure.can_be_controlled:
        raise InputError(f"--control works with slift, olift and impact, and not with {name}.")
    if roles.cluster and measure.picks_reference:
        raise InputError(f"--cluster does not work with {name}. Use --reference best.")
    if set(roles.reference) != {"rest"}:
        _check_reference(name, roles.reference)
    return [Criterion(name, threshold)]


def _check_roles(settings: Settings) -> None:
    roles, judging = settings.roles, settings.judging
    if roles.control and "best" in roles.reference and "depth" in settings.accepted:
        raise InputError(
            "--control needs a fixed reference in a search, since the best-treated group overall "
            "may not be so like for like. Name one, as in --reference race=White."
        )
    if (
        settings.given.get("search") == "refined"
        and settings.search.depth
        and not settings.refined_depth
    ):
        raise InputError(
            "--search refined shares one error budget among all contexts, so it needs "
            "--multiplicity holm and a --level above 0. Leave out one or the other."
        )
    if roles.control and roles.control_method == "strata" and (roles.cluster or roles.outcome):
        raise InputError(
            f"{'--outcome' if roles.outcome else '--cluster'} needs --control-method regression. "
            "To hold a number constant by bands, give it --bins."
        )
    if not roles.outcome:
        if (roles.worse and "cutoff" not in settings.accepted) or roles.log:
            raise InputError("--worse and --log are about a number. Name it with --outcome.")
        return
    if not roles.worse:
        raise InputError("--outcome needs --worse: lower, as for pay, or higher, as for a price.")
    others = {
        **{"--adverse": roles.adverse, "--favourable": roles.favourable, "--truth": roles.truth},
        **{"--measure": judging.measure, "--compare": settings.modelling.compare},
        "--min-adverse": settings.search.min_adverse,
        "--min-base-rate": settings.search.min_base_rate,
    }
    if given := [flag for flag, value in others.items() if value]:
        raise InputError(
            f"{given[0]} is about a decision, and --outcome names a number. Give one of them. To "
            "audit only some records' amounts, use --where."
        )
    if "best" in roles.reference and "depth" in settings.accepted:
        raise InputError(
            "--outcome needs a fixed reference in a search, as in --reference sex=Male."
        )
    size, is_percentage = amount_threshold(judging, is_logged=roles.log)
    if is_percentage and size >= 100 and roles.worse == "lower":
        raise InputError("--threshold is a percentage here, so it must be under 100, such as 5.")


def amount_threshold(judging: Judging, *, is_logged: bool) -> tuple[float, bool]:
    """The threshold of a numeric outcome, and whether it is a percentage."""
    given = judging.threshold or 0
    return float(str(given).rstrip("%")), is_logged or isinstance(given, str)


def _check_threshold(name: str, threshold: float) -> None:
    if MEASURES[name].lower_is_worse:
        fits, wanted = 0 < threshold <= 1, "above 0 and at most 1, such as 0.8"
    elif MEASURES[name].is_difference:
        fits, wanted = threshold < 1, "a difference of rates below 1, such as 0.05 for five points"
    else:
        fits, wanted = 1 <= threshold <= 1e6, "1 or more, such as 1.25"
    if not fits:
        raise InputError(f"--threshold for {name} must be {wanted}, not {threshold:g}.")


def _check_reference(name: str, reference: tuple[str, ...]) -> None:
    measure = MEASURES[name]
    if measure.against_everyone:
        raise InputError(f"{name} compares a group with everyone, so it needs --reference rest.")
    if measure.picks_reference:
        raise InputError(f"{name} picks its own reference. Leave out --reference.")
    if measure.is_max and "best" in reference:
        raise InputError(
            f"{name} looks in both directions, and --reference best in one. "
            "Use --measure clift_max."
        )
