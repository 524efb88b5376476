"""The one table of what is supported: where each option is refused, and where it has no effect."""

from collections.abc import Callable
from dataclasses import dataclass

from faircube.engine.errors import InputError
from faircube.engine.settings.catalogue import flag_of
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.spec import AuditSpec


@dataclass(frozen=True)
class Rule:
    """Some `options`, the audits `where` they do not work, and the reason.

    In the reason, {flag} is the option that was set, and {measure} that of --measure.
    """

    options: str
    where: Callable[[AuditSpec], object]
    reason: str

    def broken(self, spec: AuditSpec) -> list[str]:
        found = [name for name in self.options.split() if spec.has(name)]
        return found if found and self.where(spec) else []


def _beside(option: str, others: str, advice: str = "Leave one of them out.") -> Rule:
    said = f"{{flag}} cannot go with {flag_of(option)}. {advice}"
    return Rule(others, lambda x: x.of("measure") and x.has(option), said)


_OF_DECISIONS = "truth errors compare baseline"
REFUSED = (
    Rule(
        "withdrew",
        lambda x: x.outcome != "funnel",
        "--withdrew is about a funnel. Name its stages with --stages.",
    ),
    _beside("stages", "adverse favourable outcome", "Not advancing is the adverse decision."),
    _beside("stages", _OF_DECISIONS),
    _beside("stages", "benchmark probability", "Run one at a time."),
    _beside(
        "benchmark", "adverse favourable outcome log", "Pick the records to count with --where."
    ),
    _beside("benchmark", "control", "Use --by, with a benchmark for each stratum."),
    _beside("benchmark", "cluster", "Keep one row for each person, with --query."),
    _beside("benchmark", "measure threshold", "Any shortfall is tested."),
    _beside("benchmark", _OF_DECISIONS),
    _beside("benchmark", "probability", "Run one at a time."),
    _beside("probability", "protected", "The probabilities name the groups."),
    _beside("probability", _OF_DECISIONS),
    Rule(
        "benchmark",
        lambda x: x.reference != "rest",
        "--benchmark is the reference. Leave out --reference.",
    ),
    Rule(
        "control_method",
        lambda x: x.has_probable_groups and x.settings.roles.control_method == "strata",
        "--probability needs a regression. Leave out --control-method.",
    ),
    Rule(
        "measure",
        lambda x: (
            x.has_probable_groups and (x.measure.against_everyone or x.measure.picks_reference)
        ),
        "--probability has one reference, so not elift or clift. Use slift.",
    ),
    Rule(
        "reference measure",
        lambda x: x.outcome == "score" and (x.reference == "best" or x.measure.picks_reference),
        "A scorecard needs one reference for every rate and cut-off, so not --reference best or "
        "clift. Name it, as in --reference race=White.",
    ),
    Rule(
        "compare",
        lambda x: not x.has("model"),
        "--compare sets recorded decisions beside a model's, so it needs --model.",
    ),
    Rule(
        "compare",
        lambda x: x.has("truth") or x.reference == "best",
        "--compare cannot go with --truth or --reference best.",
    ),
    Rule(
        "control",
        lambda x: x.is_search and x.reference == "best",
        "--control needs a fixed reference in a search, since the best-treated group overall may "
        "not be so like for like. Name one, as in --reference race=White.",
    ),
    Rule(
        "level multiplicity",
        lambda x: (
            x.settings.given.get("search") == "refined"
            and x.settings.search.depth
            and not x.settings.refined_depth
        ),
        "--search refined shares one error budget among all contexts, so it needs --multiplicity "
        "holm and a --level above 0. Leave out one or the other.",
    ),
    Rule(
        "outcome cluster",
        lambda x: x.has("control") and x.settings.roles.control_method == "strata",
        "{flag} needs --control-method regression. To hold a number constant by bands, give it "
        "--bins.",
    ),
    Rule(
        "worse log",
        lambda x: x.outcome in ("decision", "funnel"),
        "--worse and --log are about a number. Name it with --outcome.",
    ),
    Rule(
        "outcome",
        lambda x: not x.has("worse"),
        "--outcome needs --worse: lower, as for pay, or higher, as for a price.",
    ),
    Rule(
        "adverse favourable truth measure compare min_adverse min_base_rate",
        lambda x: x.outcome == "amount",
        "{flag} is about a decision, and --outcome names a number. Give one of them. To audit only "
        "some records' amounts, use --where.",
    ),
    Rule(
        "outcome",
        lambda x: x.is_search and x.reference == "best",
        "--outcome needs a fixed reference in a search, as in --reference sex=Male.",
    ),
    Rule(
        "control",
        lambda x: not x.measure.can_be_controlled,
        "--control works with slift, olift and impact, and not with {measure}.",
    ),
    Rule(
        "cluster",
        lambda x: x.measure.picks_reference,
        "--cluster does not work with {measure}. Use --reference best.",
    ),
    Rule(
        "reference",
        lambda x: x.reference != "rest" and x.measure.against_everyone,
        "{measure} compares a group with everyone, so it needs --reference rest.",
    ),
    Rule(
        "reference",
        lambda x: x.reference != "rest" and x.measure.picks_reference,
        "{measure} picks its own reference. Leave out --reference.",
    ),
    Rule(
        "reference",
        lambda x: x.reference == "best" and x.measure.is_max,
        "{measure} looks in both directions, and --reference best in one. Use --measure clift_max.",
    ),
    Rule(
        "fail_on",
        lambda x: x.outcome == "score" and not x.has("cutoff"),
        "--fail-on judges decisions, so it needs --cutoff.",
    ),
    Rule(
        "fail_on",
        lambda x: x.of("indirect", "rules correct") and "significant" in x.settings.output.fail_on,
        "--fail-on significant is not for {command}, which reports no test of whether there is a "
        "gap at all. Use flagged, lead or unjudged.",
    ),
    Rule(
        "fail_on",
        lambda x: "significant" in x.settings.output.fail_on and not x.settings.judging.level,
        "--fail-on significant needs a test, and --level 0 makes none.",
    ),
    Rule(
        "bounds",
        lambda x: not x.has("background", "labelled"),
        "--bounds paper is for one proxy at a time: --background or --labelled.",
    ),
    Rule(
        "level",
        lambda x: x.of("probe") and not x.settings.judging.level,
        "probe gives intervals, so --level must be above 0.",
    ),
    Rule(
        "better",
        lambda x: not x.has("comparators"),
        "--better chooses among pairs. Add --comparators FILE.",
    ),
    Rule(
        "depth",
        lambda x: x.settings.search.depth == "auto",
        "--depth auto is for discover. Give {command} a number, or all.",
    ),
)
# One audit.toml serves many commands, so these get a note and are not refused.
IDLE = (
    Rule(
        "interval", lambda x: x.outcome != "decision" and x.outcome != "funnel", "it is for rates"
    ),
    Rule("interval", lambda x: x.has_probable_groups, "an estimate has its regression's interval"),
    Rule("control_method", lambda x: not x.has("control"), "there is no --control"),
    Rule("top", lambda x: x.of("measure"), "measure gives every planned comparison"),
    Rule(
        "multiplicity",
        lambda x: (
            x.of("measure")
            and x.outcome != "presence"
            and x.settings.judging.multiplicity != "none"
        ),
        "planned comparisons always share alpha equally, unless it is none",
    ),
)


def check_support(settings: Settings) -> list[str]:
    """Refuse options that do not work together, and give a note on each that has no effect."""
    spec = AuditSpec(settings)
    words = {"measure": settings.judging.measure, "command": settings.command}
    for rule in REFUSED:
        for name in rule.broken(spec):
            raise InputError(rule.reason.format(flag=flag_of(name), **words))
    # A preset's options are not the user's own.
    idle = {x: rule.reason for rule in IDLE for x in rule.broken(spec) if x in settings.given}
    return [f"{flag_of(name)} has no effect here, as {reason}." for name, reason in idle.items()]
