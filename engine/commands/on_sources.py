"""The commands that work on a source, and the options that each accepts."""

from faircube.engine.commands.command import Implementation, command
from faircube.engine.progress import Step

READING = (
    *("preset", "table", "query", "join", "spark", "dialect", "connect", "pull", "where", "define"),
    *("missing", "sheet", "encoding", "delimiter", "header_names", "header_row", "decimal"),
    *("layout", "dash_is_zero", "dates", "latest_year", "verbatim", "skip_ragged", "summary_rows"),
)
MODEL = (
    *("model", "model_column", "model_inputs", "model_frame", "labels", "max_calls"),
    *("model_protocol", "batch_size", "model_timeout", "trust_pickle", "run_model"),
)
WRITING = ("format", "output", "threads", "memory_limit")
_RUNNING = (*READING, *WRITING, "seed")
_ROLES = ("adverse", "favourable", "protected", "weight", "bins")
_COMPARING = (*_ROLES, "protected_depth", "reference", "truth", "errors")
_SEARCH = ("context", "ignore", "depth", "min_support")
_JUDGING = ("measure", "threshold", "min_group", "level", "multiplicity")
_RECOUNTING = ("save_records", "show_sql")
HEADING = ("title", "author", "legend", "label")
_SAVING = (*_RECOUNTING, "save", "force", *HEADING)
_FURTHER = (
    "control_method",
    "cluster",
    "weight_kind",
    "outcome",
    "worse",
    "log",
    "exposure",
    "baseline",
)
_AUDIT = (*_COMPARING, "control", "by", *_JUDGING, "interval", *MODEL, "compare", *_FURTHER)
_VERDICTS = (*_SAVING, "top", "fail_on")


@command(
    "measure",
    "loans.csv --adverse deny=yes --protected race",
    *(*_AUDIT, "stages", "withdrew", "benchmark", "probability", "challenge", "ignore"),
    *("peers_of", "peer_volume", "bisg", "bisg_tables"),
    *("show", *_VERDICTS, *_RUNNING),
    defaults={"min_group": 5},
)
def MEASURE() -> Implementation:
    """Test whether each group was treated worse overall."""
    from faircube.engine.commands.measure import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "discover",
    "loans.csv --adverse deny=yes --protected sex",
    *(*_AUDIT, "search", *_SEARCH, "min_adverse", "min_base_rate", "plan", "show"),
    *(*_VERDICTS, *_RUNNING),
    defaults={"depth": "auto"},
    steps=(Step.READING, Step.BANDING, Step.COUNTING, Step.JUDGING),
)
def DISCOVER() -> Implementation:
    """Search every context for a group that was treated worse."""
    from faircube.engine.commands.measure import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "count",
    "loans.csv --depth 2 --output counts.parquet",
    *(*_COMPARING, *_SEARCH, "plan", *MODEL, "top", *_RECOUNTING, *_RUNNING),
    steps=(Step.READING, Step.BANDING, Step.COUNTING),
)
def COUNT() -> Implementation:
    """Count every frequent context, with no statistics."""
    from faircube.engine.commands.count import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "inspect",
    "loans.csv",
    *(*_COMPARING, "outcome", "worse", "log", "control", "by", "context", "ignore", *_RUNNING),
    own_formats=("toml",),
    shows_screen=True,
)
def INSPECT() -> Implementation:
    """Profile a table, suggest its roles, and write them to audit.toml."""
    from faircube.engine.commands.inspect import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "indirect",
    "loans.csv --adverse deny=yes --background betas.csv",
    *("background", "shares", "on", "share_column", "labelled", "probability", "assume_shares"),
    *("bounds", "beta_error", *_ROLES, "protected_depth", *_SEARCH, "plan", *_JUDGING, *MODEL),
    *("show", *_VERDICTS, *_RUNNING),
    # With its proxy, a rule then has up to three items.
    defaults={"depth": 2},
)
def INDIRECT() -> Implementation:
    """Bound the gap for a group that the records do not name."""
    from faircube.engine.commands.indirect import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "proxies",
    "loans.csv --protected race --adverse deny=yes",
    *(*_ROLES, *_SEARCH, "top", *_RECOUNTING, *_RUNNING),
)
def PROXIES() -> Implementation:
    """Find the columns that give a protected column away."""
    from faircube.engine.commands.proxies import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "probe",
    "loans.csv --model model.skops --protected sex --favourable prediction=1",
    *(*MODEL, "profiles", "ordered", "confidence", "sample", "neighbours", "lipschitz"),
    *("distance_weights", *_ROLES, "protected_depth", *_SEARCH, "level", "top"),
    *(*_SAVING, *_RUNNING),
    defaults={"depth": 2, "min_support": 20},
    draws_records=True,
)
def PROBE() -> Implementation:
    """Ask whether a model decides differently when only the protected columns change."""
    from faircube.engine.commands.probe import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "ll144",
    "hires.csv --favourable hired=yes --sex sex --race race",
    *("sex", "race", "score", "ties", "exclude_small", "disclose"),
    *(*_ROLES, "by", *MODEL, *_SAVING, *_RUNNING),
    shows_screen=True,
)
def LL144() -> Implementation:
    """Give the bias-audit tables of New York City's Local Law 144."""
    from faircube.engine.commands.ll144 import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "paygap",
    "pay.csv --rules eu --protected sex --outcome basic --variable bonus --category grade",
    *("rules", "protected", "reference", "outcome", "variable", "hours", "category", "full_pay"),
    *("by", "control", "weight", "bins", "level", *_SAVING, "fail_on", *_RUNNING),
)
def PAYGAP() -> Implementation:
    """Give the gender pay gap return of the EU or of Great Britain."""
    from faircube.engine.commands.paygap import implementation

    return implementation(MEASURE)


@command(
    "scorecard",
    "scored.csv --score risk --worse higher --cutoff 5 --truth default=1 --protected race",
    *("score", "worse", "cutoff", "truth", "protected", "protected_depth", "reference", "weight"),
    *("weight_kind", "bins", "cluster", "measure", "threshold", "min_group", "level", *MODEL),
    *(*_SAVING, "fail_on", *_RUNNING),
    defaults={"min_group": 5},
)
def SCORECARD() -> Implementation:
    """Give a model's errors, AUC and calibration by group, at every cut-off."""
    from faircube.engine.commands.scorecard import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "rules train",
    "loans.csv --target credit --holdout 0.4 --output model.json",
    *("target", "holdout", "decay", "min_gain", "similarity", "min_weight", "best_k"),
    *("rule_score", "weight", "bins", "context", "ignore", "min_support", *_RUNNING),
    defaults={"min_support": 1},
    own_formats=("rules",),
    shows_screen=True,
)
def RULES_TRAIN() -> Implementation:
    """Learn a CPAR classifier."""
    from faircube.engine.commands.rules_train import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "rules show",
    "model.json",
    *("model", "adverse", "favourable", "protected", "weight", "top", "show_sql", *_RUNNING),
)
def RULES_SHOW() -> Implementation:
    """List the rules with their counts and measures, or with --show-sql as one query."""
    from faircube.engine.commands.rules_show import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "rules correct",
    "model.json loans.csv --protected sex=F --output corrected.json",
    *("model", "method", "proxy_model", "proxy_support", "test", "holdout", "background"),
    *(*_ROLES, "protected_depth", *_JUDGING, "interval", *_SEARCH, "plan", *_VERDICTS, *_RUNNING),
    own_formats=("rules",),
    shows_screen=True,
    draws_records=True,
    keeps_bands=False,
)
def RULES_CORRECT() -> Implementation:
    """Change discriminatory rules by the least that will do, and audit the output again."""
    from faircube.engine.commands.rules_correct import IMPLEMENTATION

    return IMPLEMENTATION


ON_SOURCES = {
    each.name: each
    for each in (
        *(INSPECT, MEASURE, DISCOVER, COUNT, INDIRECT, PROXIES, PROBE, LL144, PAYGAP, SCORECARD),
        *(RULES_TRAIN, RULES_SHOW, RULES_CORRECT),
    )
}
