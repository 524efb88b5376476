"""The commands that work on a saved case, and so may run one of the others again."""

from faircube.engine.commands.command import Implementation, command
from faircube.engine.commands.on_pairs import COMPARE
from faircube.engine.commands.on_sources import HEADING, MODEL, ON_SOURCES, READING, WRITING

_REOPENING = ("source", "connect", "pull", "model", "trust_pickle", "run_model", "top", *WRITING)


@command(
    "explain",
    "records comparators better remedy budget show_sql source",
    *("id", "records", "comparators", "remedy", "budget", "better", "distance_weights"),
    *("save_records", "show_sql", *_REOPENING),
)
def EXPLAIN() -> Implementation:
    """Tell one finding in full, or write the records behind it.

    A finding's id is in the report and in the findings.

    Save a case, and explain a finding of it.
    $ faircube demo pocket --save case
    $ faircube explain case f2522

    Write pairs of like records that were decided differently.
    $ faircube explain case f2522 --comparators pairs.xlsx
    """
    from faircube.engine.commands.explain import IMPLEMENTATION

    return IMPLEMENTATION


@command("query", "source format output", *("sql", *_REOPENING, *READING, *MODEL))
def QUERY() -> Implementation:
    """Run SQL over a case's findings and records.

    Each measure is a function of the four counts, as in slift(a1, n1, a2, n2).

    A source has the one table `records`.
    $ faircube query demo:pay "SELECT sex, AVG(salary) FROM records GROUP BY sex"

    A case also has `findings`.
    $ faircube demo pay --save case
    $ faircube query case "SELECT context, verdict FROM findings"
    """
    from faircube.engine.commands.query import IMPLEMENTATION

    return IMPLEMENTATION


@command("verify", "source model run_model connect", *_REOPENING, shows_screen=True)
def VERIFY() -> Implementation:
    """Count a case again from its source. Exit 1 if anything differs.

    Save a case, and check it.
    $ faircube demo pay --save case
    $ faircube verify case

    Say where the source is, if it has moved.
    $ faircube verify case --source demo:pay
    """
    from faircube.engine.commands.verify import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "review",
    "save force source fail_on title output",
    *("source", "connect", "pull", "run_model", "trust_pickle", "save", "force", "fail_on"),
    *(*(x for x in HEADING if x != "label"), *WRITING),
    shows_screen=True,
)
def REVIEW() -> Implementation:
    """Run every audit of an audit.toml, and give one report.

    `faircube inspect` drafts that file from your records.

    Draft the audits.
    $ faircube inspect demo:loans --adverse denied=1 --protected group=B --control score,dti
      --ignore rate

    Run them, and save the report in the folder `q1`.
    $ faircube review audit.toml --save q1
    """
    from faircube.engine.commands.review import IMPLEMENTATION

    return IMPLEMENTATION


COMMANDS = ON_SOURCES | {each.name: each for each in (REVIEW, EXPLAIN, QUERY, VERIFY, COMPARE)}
