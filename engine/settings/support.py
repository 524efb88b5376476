"""The one table of what is supported: where each option is refused, and where it has no effect."""

from collections.abc import Callable
from dataclasses import dataclass

from faircube.engine.errors import InputError
from faircube.engine.settings.catalogue import OPTIONS, STAND_INS, flag_of
from faircube.engine.settings.chosen import NO_CLUSTER
from faircube.engine.settings.options import Source
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.spec import AuditSpec


@dataclass(frozen=True)
class Rule:
    """Some `options`, the audits `where` they do not work, and the reason.

    In the reason, {flag} is the option that was set, and {measure} that of --measure. "!name"
    stands for an option that the command takes, and that was not set.
    """

    options: str
    where: Callable[[AuditSpec], object]
    reason: str

    def broken(self, spec: AuditSpec) -> list[str]:
        names = ((x.lstrip("!"), x[0] != "!") for x in self.options.split())
        found = [x for x, is_set in names if x in spec.settings.accepted and spec.has(x) == is_set]
        found = [x for x in found if (x, spec.settings.roles.cluster) != ("cluster", NO_CLUSTER)]
        return found if found and self.where(spec) else []


def _beside(option: str, others: str, advice: str = "Leave one of them out.") -> Rule:
    said = f"{{flag}} cannot go with {flag_of(option)}. {advice}"
    return Rule(others, lambda x: x.of("measure") and x.has(option), said)


def _without(needed: str, options: str, reason: str = "") -> Rule:
    """A rule for the commands that take `needed`, when none of those options is set."""
    names = needed.split()
    said = reason or f"there is no {' or '.join(map(flag_of, names))}"
    return Rule(options, lambda x: names[0] in x.settings.accepted and not x.has(*names), said)


_OF_DECISIONS = "truth errors compare baseline"
REFUSED = (
    Rule(
        "!rules !protected !outcome",
        lambda x: x.of("paygap"),
        "paygap needs {flag}, as in --rules eu --protected sex --outcome salary.",
    ),
    Rule(
        "hours category",
        lambda x: x.text("rules") == "uk",
        "{flag} is for --rules eu. Under uk, --outcome is the hourly pay, with no category.",
    ),
    Rule("full_pay", lambda x: x.text("rules") == "eu", "--full-pay is for --rules uk."),
    _without("category", "fail_on", "--fail-on judges categories, so it needs --category."),
    Rule(
        "fail_on",
        lambda x: x.of("paygap") and "significant" in x.settings.output.fail_on,
        "A pay return makes no test. Use --fail-on flagged.",
    ),
    _without("outcome", "exposure", "--exposure puts a cost on an amount. Name it with --outcome."),
    Rule("peers_of", lambda x: x.has_own("benchmark"), "Give --peers-of or --benchmark, not both."),
    Rule("bisg", lambda x: x.has_own("probability"), "Give --bisg or --probability, not both."),
    _without("peers_of", "peer_volume", "--peer-volume picks the peers of --peers-of. Add that."),
    _without("bisg", "bisg_tables", "--bisg-tables is for --bisg. Add that."),
    _without("remedy", "budget", "--budget limits a --remedy. Add that."),
    _beside("probability", "exposure", "Nobody is known to be in the group, so there is no cost."),
    _without(
        "query", "join", "--join gives --query further tables. Add the query that joins them."
    ),
    _without("stages", "withdrew", "--withdrew is about a funnel. Name its stages with --stages."),
    _beside("stages", "adverse favourable outcome", "Not advancing is the adverse decision."),
    _beside("stages", _OF_DECISIONS),
    _beside("challenge", "stages benchmark probability", "Name the column in --control or --by."),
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
    _without(
        "model", "compare", "{flag} sets recorded decisions beside a model's, so it needs --model."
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
        "{flag} needs a regression. Leave out --control-method strata.",
    ),
    Rule(
        "worse log",
        lambda x: x.outcome in ("decision", "funnel"),
        "--worse and --log are about a number. Name it with --outcome.",
    ),
    _without(
        "worse", "outcome", "{flag} needs --worse: lower, as for pay, or higher, as for a price."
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
        lambda x: x.of("compare") and {*x.settings.output.fail_on} - {"widened", "unjudged"},
        "compare judges changes, so its --fail-on is widened or unjudged. To gate on a period's "
        "own verdicts, give --fail-on to its audit.",
    ),
    Rule(
        "fail_on",
        lambda x: not x.of("compare") and "widened" in x.settings.output.fail_on,
        "--fail-on widened is for compare. Save this audit with --save, and compare it with an "
        "earlier one.",
    ),
    _without("cutoff", "fail_on", "--fail-on judges decisions, so it needs --cutoff."),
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
    _without("comparators", "better", "--better chooses among pairs. Add --comparators FILE."),
    Rule(
        "depth",
        lambda x: x.settings.search.depth == "auto",
        "--depth auto is for discover. Give {command} a number, or all.",
    ),
    Rule(
        "!model",
        lambda x: x.of("probe"),
        "Name the classifier with --model, as in --model model.py:predict.",
    ),
    Rule(
        "!target",
        lambda _: True,
        "Name the column to predict with --target, as in --target credit.",
    ),
    Rule(
        "!score",
        lambda x: x.of("scorecard") and not x.model,
        "Name the scores with --score COLUMN, or give a --model.",
    ),
    Rule(
        "!adverse",
        lambda x: x.needs_decision and not x.has("favourable", "outcome"),
        "Name the decision with --adverse or --favourable, as in {decision}.",
    ),
    Rule(
        "model",
        lambda x: x.needs_decision and not x.is_about_model,
        "With --model the decision must be about its output, as in {decision}. To set recorded "
        "decisions beside it, name them with --compare.",
    ),
    Rule(
        "!protected",
        lambda x: (
            (
                x.of("measure", "discover", "proxies", "probe", "scorecard", "rules correct")
                or (x.of("count") and x.needs_decision)
            )
            and not x.has("probability", "background")
        ),
        "Name a group with --protected, as in --protected sex or --protected sex=female.",
    ),
    Rule(
        "!worse",
        lambda x: x.of("scorecard"),
        "--score needs --worse: higher, as for a risk, or lower, as for a credit score.",
    ),
    Rule(
        "!shares",
        lambda x: not x.has("background", "labelled", "probability"),
        "Say what is known of the group, with --background, --shares, --labelled or --probability.",
    ),
    _without(
        "protected",
        "labelled",
        "--labelled needs --protected: the group, as the labelled records name it.",
    ),
    Rule(
        "score",
        lambda x: x.of("ll144") and x.settings.scoring.score[1:],
        "ll144 takes one --score. Run it once for each.",
    ),
    Rule(
        "score !score",
        lambda x: x.of("ll144") and x.has("score") == x.has("adverse", "favourable"),
        "Give either the decision, as in --favourable hired=yes, for selection rates; or --score "
        "COLUMN, for scoring rates.",
    ),
    Rule(
        "method",
        lambda x: (x.text("method") == "indirect") != x.has("background"),
        "--method indirect and --background go together.",
    ),
    Rule("test", lambda x: x.settings.training.holdout, "Give --test or --holdout, not both."),
    Rule(
        "protected",
        lambda x: x.of("rules show") and x.settings.data is None,
        "--protected needs records to count: add a SOURCE after the model.",
    ),
)
_ASKING = "model_inputs model_frame model_protocol model_timeout"
_ON_CASES = ("explain", "query", "verify")
_COLUMNS = "protected reference control by"
_OF_RECORDS = (
    f"{_COLUMNS} adverse favourable outcome stages withdrew benchmark peers_of bisg score truth "
    "where define sex race weight cluster"
)
# One audit.toml serves many commands, so these get a note and are not refused.
IDLE = (
    Rule("level", lambda x: x.of("paygap") and not x.has("control"), "there is no --control"),
    Rule("interval", lambda x: x.outcome not in ("decision", "funnel"), "it is for rates"),
    Rule("interval", lambda x: x.has_probable_groups, "an estimate has its regression's interval"),
    Rule("top", lambda x: x.of("measure"), "measure gives every planned comparison"),
    Rule("show", lambda x: x.of("measure") and x.text("show") != "all", "there is no search"),
    Rule(
        "multiplicity",
        lambda x: (
            x.of("measure") and not x.has("benchmark", "by") and x.text("multiplicity") != "none"
        ),
        "planned comparisons always share alpha equally, unless it is none",
    ),
    Rule(
        "bins",
        lambda x: (
            x.of("measure", "ll144", "scorecard")
            and not (x.has("baseline", "layout") or "=linear" in x.text("bins"))
            and not any(x.may_name(y.partition("=")[0], _COLUMNS) for y in x.settings.roles.bins)
        ),
        "it names no column of a group, a control or a stratum",
    ),
    Rule(
        "protected_depth",
        lambda x: (
            not (x.of("inspect") or (x.of("rules correct") and x.has("background")))
            and not (x.settings.roles.protected[1:] or {*",*"} & {*x.text("protected")})
        ),
        "there are no two protected columns to cross",
    ),
    Rule(
        "seed",
        lambda x: (
            not (x.of("probe", "proxies", "rules correct") or x.has("holdout")) or x.has("test")
        ),
        "nothing is drawn at random",
    ),
    Rule(
        "connect run_model",
        lambda x: not (x.of(*_ON_CASES) or x.settings.files or x.has("baseline")),
        "there is no audit.toml or case that needs consent",
    ),
    Rule("force", lambda x: not (x.has("save") or x.settings.files), "there is no --save"),
    _without("model", f"{_ASKING} model_column labels max_calls batch_size"),
    Rule("trust_pickle", lambda x: not (x.model or x.of(*_ON_CASES)), "there is no --model"),
    Rule(
        "model",
        lambda x: (
            (x.of("measure", "ll144") or x.has("score"))
            and not x.may_name(x.settings.modelling.model_column, _OF_RECORDS)
        ),
        "no other option names its output",
    ),
    Rule(_ASKING, lambda x: x.model == "sql", "the model is SQL"),
    Rule(
        "max_calls batch_size", lambda x: x.model == "sql" and not x.of("probe"), "the model is SQL"
    ),
    Rule("model_protocol", lambda x: x.model and x.model != "http", "the model is not a URL"),
    Rule("model_frame", lambda x: x.model in ("http", "onnx"), "the model is not Python code"),
    Rule(
        "trust_pickle",
        lambda x: x.model in ("sql", "http", "script", "module", "object"),
        "no pickle is loaded",
    ),
    _without("control", "control_method"),
    Rule(
        "ignore",
        lambda x: x.of("measure") and not (x.has("challenge") or x.settings.files),
        "there is no --challenge",
    ),
    _without("weight", "weight_kind"),
    _without("shares", "on share_column"),
    _without("shares probability", "assume_shares"),
    _without("labelled", "protected"),
    _without("labelled assume_shares", "context ignore"),
    _without("labelled shares assume_shares", "depth min_support plan"),
    _without("labelled shares probability", "min_group"),
    _without("score", "ties"),
    _without("comparators", "distance_weights"),
    Rule("protected", lambda x: x.has("sex") and x.has("race"), "--sex and --race name the groups"),
    Rule(
        " ".join(x for x in OPTIONS if OPTIONS[x].section is Source) + " adverse favourable weight",
        lambda x: x.of("rules show") and x.settings.data is None,
        "there is no source",
    ),
)
IDLE_FOR_SOURCE = (
    Rule(
        "decimal dash_is_zero dates latest_year verbatim summary_rows",
        lambda x: x.file_format not in ("text", "workbook", "JSON") and not x.has("test"),
        "the source carries its own types",
    ),
    Rule(
        "encoding",
        lambda x: x.file_format not in ("text", "JSON", "statistical") and not x.has("test"),
        "the source is not a text file",
    ),
)


def check_support(settings: Settings) -> list[str]:
    """Refuse options that do not work together, and give a note on each that has no effect."""
    spec, label = AuditSpec(settings), settings.modelling.model_column
    words = {"measure": settings.judging.measure, "command": settings.command}
    words["decision"] = f"--favourable {label}=1" if spec.has("model") else "--adverse deny=yes"
    for rule in REFUSED:
        for name in rule.broken(spec):
            said = rule.reason.format(flag=flag_of(name), **words)
            for option, stand_in in STAND_INS.items():
                if spec.has(stand_in) and not spec.has_own(option):
                    said = said.replace(flag_of(option), flag_of(stand_in))
            raise InputError(said)
    return idle_notes(spec, IDLE)


def refuses_clusters(settings: Settings) -> bool:
    """Would this audit refuse --cluster?"""
    spec = AuditSpec(settings)
    return any("cluster" in rule.options.split() and rule.where(spec) for rule in REFUSED)


def idle_notes(spec: AuditSpec, rules: tuple[Rule, ...]) -> list[str]:
    """Give a note on each option that has no effect. A preset's are not the user's own."""
    idle = {x: rule.reason for rule in rules for x in rule.broken(spec) if x in spec.settings.given}
    return [f"{flag_of(name)} has no effect here, as {reason}." for name, reason in idle.items()]
