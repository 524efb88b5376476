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
    "adverse favourable protected reference control by outcome worse log threshold where "
    "label save",
    *(*_AUDIT, "stages", "withdrew", "benchmark", "probability", "challenge", "ignore"),
    *("peers_of", "peer_volume", "bisg", "bisg_tables"),
    *("show", *_VERDICTS, *_RUNNING),
    defaults={"min_group": 5},
)
def MEASURE() -> Implementation:
    """Test whether each group was treated worse overall.

    It compares how often a group and its reference got the adverse decision, or an amount such as
    their pay. A gap is flagged if it is shown to be past the threshold, and a lead if it only
    looks so.

    Are loans denied more often to group B, at the same score and dti?
    $ faircube measure demo:loans --adverse denied=1 --protected group=B --control score,dti

    Are women paid less for the same work?
    $ faircube measure demo:pay --outcome salary --worse lower --log --protected sex=F
      --control job,grade,years
    """
    from faircube.engine.commands.measure import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "discover",
    "adverse favourable protected control context ignore depth min_support where save output",
    *(*_AUDIT, "search", *_SEARCH, "min_adverse", "min_base_rate", "plan", "show"),
    *(*_VERDICTS, *_RUNNING),
    defaults={"depth": "auto"},
    steps=tuple(step for step in Step if step != Step.SAVING),
)
def DISCOVER() -> Implementation:
    """Search every context for a group that was treated worse.

    A context is a slice of the records, such as broker loans with an ltv over 90. The verdicts
    allow for how many were tried.

    Search raw rates, in two columns.
    $ faircube discover demo:german --adverse credit=bad --protected housing=rent
      --context purpose,age

    Compare like with like, and save a report in the folder `case`.
    $ faircube discover demo:loans --adverse denied=1 --protected group=B --control score,dti
      --ignore rate --save case
    """
    from faircube.engine.commands.measure import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "count",
    "adverse protected context ignore depth min_support where output",
    *(*_COMPARING, *_SEARCH, "plan", *MODEL, "top", *_RECOUNTING, *_RUNNING),
    steps=(Step.READING, Step.BANDING, Step.COUNTING),
)
def COUNT() -> Implementation:
    """Count every frequent context, with no statistics.

    A context is a slice of the records, such as those of one job and one grade.

    Count each job, each grade and each pair of them.
    $ faircube count demo:pay --context job,grade

    Count by group and decision too, into a file.
    $ faircube count demo:loans --adverse denied=1 --protected group=B --context channel,purpose
      --output counts.csv
    """
    from faircube.engine.commands.count import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "inspect",
    "adverse favourable outcome worse protected control ignore sheet output",
    *(*_COMPARING, "outcome", "worse", "log", "control", "by", "context", "ignore", *_RUNNING),
    own_formats=("toml",),
    shows_screen=True,
)
def INSPECT() -> Implementation:
    """Describe a table's columns, and draft an audit of it in audit.toml.

    Start here with a file of your own. `faircube review audit.toml` then runs the audit.

    See the columns, and the roles that they might have.
    $ faircube inspect demo:german

    Give the roles that you know, and name the file.
    $ faircube inspect demo:loans --adverse denied=1 --protected group=B --output loans.toml
    """
    from faircube.engine.commands.inspect import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "indirect",
    "adverse favourable shares on share_column labelled protected background probability save",
    *("background", "shares", "on", "share_column", "labelled", "probability", "assume_shares"),
    *("bounds", "beta_error", *_ROLES, "protected_depth", *_SEARCH, "plan", *_JUDGING, *MODEL),
    *("show", *_VERDICTS, *_RUNNING),
    # With its proxy, a rule then has up to three items.
    defaults={"depth": 2},
)
def INDIRECT() -> Implementation:
    """Bound the gap for a group that the records do not name.

    It needs outside knowledge of the group: one of --shares, --labelled, --background or
    --probability.

    From records that name the group, learn what stands in for it.
    $ faircube proxies demo:adult --protected sex=Female --context relationship --output betas.csv

    Bound the gap from those columns alone.
    $ faircube indirect demo:adult --adverse "income=<=50K" --background betas.csv
    """
    from faircube.engine.commands.indirect import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "proxies",
    "protected adverse context ignore depth output",
    *(*_ROLES, *_SEARCH, "top", *_RECOUNTING, *_RUNNING),
)
def PROXIES() -> Implementation:
    """Find the columns that give a protected column away.

    A decision that uses such a column can treat the group differently without naming it.

    Which columns tell a person's sex?
    $ faircube proxies demo:adult --protected sex --depth 1

    Also give the adverse rate with and without each.
    $ faircube proxies demo:adult --protected sex --depth 1 --adverse "income=<=50K"
    """
    from faircube.engine.commands.proxies import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "probe",
    "model protected favourable adverse model_inputs profiles trust_pickle save output",
    *(*MODEL, "profiles", "ordered", "confidence", "sample", "neighbours", "lipschitz"),
    *("distance_weights", *_ROLES, "protected_depth", *_SEARCH, "level", "top"),
    *(*_SAVING, *_RUNNING),
    defaults={"depth": 2, "min_support": 20},
    draws_records=True,
)
def PROBE() -> Implementation:
    """Test whether a model's decision turns on a protected column.

    It puts each record to the model again, with only the protected columns changed. The model's
    answer is the column `prediction`.

    A model that never looks at the group.
    $ faircube probe demo:loans --model "sql:score > 650" --favourable prediction=true
      --protected group

    One that does.
    $ faircube probe demo:pay --model "sql:years > IF(sex = 'F', 12, 10)"
      --favourable prediction=true --protected sex
    """
    from faircube.engine.commands.probe import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "ll144",
    "favourable score sex race by exclude_small disclose save output",
    *("sex", "race", "score", "ties", "exclude_small", "disclose"),
    *(*_ROLES, "by", *MODEL, *_SAVING, *_RUNNING),
    shows_screen=True,
)
def LL144() -> Implementation:
    """Give the bias-audit tables of New York City's Local Law 144.

    They have the rate and the impact ratio of each sex, each race and each pair of them.

    For a tool that selects people.
    $ faircube ll144 demo:adult --favourable "income=>50K" --sex sex --race race

    For one that scores them, with the tables in a file.
    $ faircube ll144 demo:adult --score education_num --sex sex --race race --output bias-audit.md
    """
    from faircube.engine.commands.ll144 import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "paygap",
    "rules protected outcome variable hours category full_pay control by save output",
    *("rules", "protected", "reference", "outcome", "variable", "hours", "category", "full_pay"),
    *("by", "control", "weight", "bins", "level", *_SAVING, "fail_on", *_RUNNING),
)
def PAYGAP() -> Implementation:
    """Give the gender pay gap return of the EU or of Great Britain.

    It needs a row for each employee. --protected is the column of sex, and --outcome that of basic
    pay.

    The EU's return, with each job as a category of workers.
    $ faircube paygap demo:pay --rules eu --protected sex --outcome salary --category job

    Also compare like with like, and save a report.
    $ faircube paygap demo:pay --rules eu --protected sex --outcome salary --category job
      --control grade,years --save return
    """
    from faircube.engine.commands.paygap import implementation

    return implementation(MEASURE)


@command(
    "scorecard",
    "score worse cutoff truth protected reference fail_on save output",
    *("score", "worse", "cutoff", "truth", "protected", "protected_depth", "reference", "weight"),
    *("weight_kind", "bins", "cluster", "measure", "threshold", "min_group", "level", *MODEL),
    *(*_SAVING, "fail_on", *_RUNNING),
    defaults={"min_group": 5},
)
def SCORECARD() -> Implementation:
    """Give a model's errors, AUC and calibration by group.

    It needs a column of scores, and --truth to say who turned out badly.

    How well does a cut-off of 650 predict a denial, in each group?
    $ faircube scorecard demo:loans --score score --worse lower --cutoff 650 --truth denied=1
      --protected group=B

    With no cut-off, and a saved report.
    $ faircube scorecard demo:loans --score score --worse lower --truth denied=1 --protected group=B
      --save card
    """
    from faircube.engine.commands.scorecard import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "rules train",
    "target holdout context ignore bins output",
    *("target", "holdout", "decay", "min_gain", "similarity", "min_weight", "best_k"),
    *("rule_score", "weight", "bins", "context", "ignore", "min_support", *_RUNNING),
    defaults={"min_support": 1},
    own_formats=("rules",),
    shows_screen=True,
)
def RULES_TRAIN() -> Implementation:
    """Learn a classifier made of if-then rules, by the CPAR algorithm.

    Test it on 40% of the records, and keep it.
    $ faircube rules train demo:german --target credit --holdout 0.4 --output model.json

    Use only some columns, with your own bands of age.
    $ faircube rules train demo:german --target credit --context age,housing,purpose
      --bins age=30,41,52
    """
    from faircube.engine.commands.rules_train import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "rules show",
    "adverse protected top show_sql output",
    *("model", "adverse", "favourable", "protected", "weight", "top", "show_sql", *_RUNNING),
)
def RULES_SHOW() -> Implementation:
    """List a classifier's rules, with their counts.

    Train a classifier, and list its first rules.
    $ faircube rules train demo:german --target credit --holdout 0.4 --output model.json
    $ faircube rules show model.json --top 10

    Give it as one SQL query.
    $ faircube rules show model.json --show-sql
    """
    from faircube.engine.commands.rules_show import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "rules correct",
    "adverse protected method measure threshold holdout test save output",
    *("model", "method", "proxy_model", "proxy_support", "test", "holdout", "background"),
    *(*_ROLES, "protected_depth", *_JUDGING, "interval", *_SEARCH, "plan", *_VERDICTS, *_RUNNING),
    own_formats=("rules",),
    shows_screen=True,
    draws_records=True,
    keeps_bands=False,
)
def RULES_CORRECT() -> Implementation:
    """Change the rules that fall too hard on a group, and audit again.

    Each rule's score is changed by the least that will do.

    Train a classifier.
    $ faircube rules train demo:german --target credit --holdout 0.4 --output model.json

    Correct it into a new file.
    $ faircube rules correct model.json demo:german --adverse credit=bad --protected housing=rent
      --depth 1 --output corrected.json
    """
    from faircube.engine.commands.rules_correct import IMPLEMENTATION

    return IMPLEMENTATION


ON_SOURCES = {
    each.name: each
    for each in (
        *(INSPECT, MEASURE, DISCOVER, COUNT, INDIRECT, PROXIES, PROBE, LL144, PAYGAP, SCORECARD),
        *(RULES_TRAIN, RULES_SHOW, RULES_CORRECT),
    )
}
