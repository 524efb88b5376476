"""The commands that work on a saved case, and so may run one of the others again."""

from faircube.engine.commands.command import Implementation, command
from faircube.engine.commands.on_pairs import COMPARE
from faircube.engine.commands.on_sources import HEADING, MODEL, ON_SOURCES, READING, WRITING

_REOPENING = ("source", "connect", "pull", "model", "trust_pickle", "run_model", "top", *WRITING)


@command(
    "explain",
    "case f3b1c --show-sql",
    *("id", "records", "comparators", "remedy", "budget", "better", "distance_weights"),
    *("save_records", "show_sql", *_REOPENING),
)
def EXPLAIN() -> Implementation:
    """Tell one finding in full, or give its SQL, its records or its comparators."""
    from faircube.engine.commands.explain import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "query",
    'case "SELECT context, slift(a1, n1, a2, n2) FROM findings LIMIT 5"',
    *("sql", *_REOPENING, *READING, *MODEL),
)
def QUERY() -> Implementation:
    """Run SQL over a case's findings and records, with the measures as macros."""
    from faircube.engine.commands.query import IMPLEMENTATION

    return IMPLEMENTATION


@command("verify", "case --source moved/loans.csv", *_REOPENING, shows_screen=True)
def VERIFY() -> Implementation:
    """Count a case again from its source. Exit 1 if anything differs."""
    from faircube.engine.commands.verify import IMPLEMENTATION

    return IMPLEMENTATION


@command(
    "review",
    "audit.toml --save review",
    *("source", "connect", "pull", "run_model", "trust_pickle", "save", "force", "fail_on"),
    *(*(x for x in HEADING if x != "label"), *WRITING),
    shows_screen=True,
)
def REVIEW() -> Implementation:
    """Run every audit of an audit.toml, and give one report."""
    from faircube.engine.commands.review import IMPLEMENTATION

    return IMPLEMENTATION


COMMANDS = ON_SOURCES | {each.name: each for each in (REVIEW, EXPLAIN, QUERY, VERIFY, COMPARE)}
