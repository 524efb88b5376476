"""The options of an audit. The CLI, the Python keywords and saved settings come from here."""

from __future__ import annotations

from faircube.engine import limits
from faircube.engine.measures import LIFTS, MEASURES
from faircube.engine.settings import parsers
from faircube.engine.settings.declaration import one_of, option, section
from faircube.sql.dialects import WAREHOUSES

FORMATS = ("table", "csv", "json", "parquet", "xlsx", "markdown", "toml", "rules")
_GATES = ("flagged", "lead", "significant", "unjudged", "widened")
AUTO_DEPTH = 3
DISCLOSURES = ("audit_date", "data_source", "exclusion_reason", "first_use")


@section("Source", "sources.md")
class Source:
    """How the records are read and filtered."""

    preset: str | None = option(
        None,
        parsers.path,
        "NAME",
        "Settings to start from: hmda, or the path of an audit.toml.",
        see="settings.md#audittoml",
    )
    layout: str | None = option(
        None,
        parsers.choice("hmda"),
        "NAME",
        "hmda reads blanks, codes and purchased loans by HMDA's rules. Its preset sets it.",
        see="lending.md#from-an-hmda-file",
    )
    table: str | None = option(
        None, parsers.text, "NAME", "The table to read from a database that has several."
    )
    query: str | None = option(
        None,
        parsers.text,
        "SQL",
        "A SELECT that gives the records. A file is named `source`.",
        see="settings.md#the-records",
    )
    join: tuple[str, ...] = option(
        (),
        parsers.sources,
        "NAME=SOURCE",
        "A further table for --query, under that name.",
        see="sources.md#joining-tables",
    )
    spark: str | None = option(
        None,
        parsers.text,
        "MASTER",
        "Count Parquet files with Spark, such as on local[*] or yarn.",
        see="warehouses.md#spark",
    )
    dialect: str | None = one_of(
        None,
        tuple(WAREHOUSES),
        "The engine behind a DB-API connection: {}.",
        python_only=True,
        see="warehouses.md",
    )
    connect: bool = option(
        False,
        parsers.flag,
        "",
        "Reach the server or bucket that an audit.toml or a case names.",
        is_consent=True,
        see="cases.md#files-from-someone-else",
    )
    pull: bool = option(
        False,
        parsers.flag,
        "",
        "Copy the needed columns from a warehouse, and count them here. Implies --connect.",
        is_consent=True,
        see="warehouses.md",
    )
    where: tuple[str, ...] = option(
        (),
        parsers.texts,
        "CONDITION",
        "Audit only the records that match.",
        see="settings.md#the-records",
    )
    define: tuple[str, ...] = option(
        (), parsers.assignments, "NAME=SQL", "Add a derived column.", see="settings.md#the-records"
    )
    missing: tuple[str, ...] = option(
        (), parsers.texts, "TOKENS", "More markers of an unknown value, or COLUMN=TOKENS."
    )
    sheet: str | None = option(None, parsers.word, "NAME", "A workbook's sheet, or its number.")
    encoding: str | None = option(
        None, parsers.text, "NAME", "A text file's encoding, if not UTF-8, UTF-16 or Windows-1252."
    )
    delimiter: str | None = option(
        None, parsers.word, "CHAR", "What divides the cells: a character, tab or space."
    )
    header_names: tuple[str, ...] = option(
        (), parsers.texts, "COLS", "Name the columns of a file that has no header."
    )
    header_row: int | None = option(None, parsers.whole(1), "N", "The row that is the header.")
    decimal: str | None = one_of(None, ("point", "comma"), "The decimal mark, if in doubt: {}.")
    dash_is_zero: bool = option(False, parsers.flag, "", "Among numbers, read a lone dash as 0.")
    dates: str | None = one_of(None, ("dmy", "mdy"), "The order of 01/02/2020, if in doubt: {}.")
    latest_year: int | None = option(
        None,
        parsers.whole(1900, "a year from 1900 to 2200", 2200),
        "YEAR",
        "The latest year that a two-digit year can mean.",
    )
    verbatim: tuple[str, ...] = option(
        (), parsers.texts, "COLS", "Take these columns as text, exactly as the file has them."
    )
    skip_ragged: bool = option(
        False, parsers.flag, "", "Set aside rows that have too few or too many cells."
    )
    summary_rows: str | None = one_of(
        None, ("drop", "keep"), "What to do with rows that look like totals or footnotes: {}."
    )


@section("Roles", "settings.md")
class Roles:
    """Which columns give the decision, the groups and the controls."""

    adverse: str | None = option(
        None, parsers.text, "CONDITION", "The adverse decision, such as deny=yes."
    )
    favourable: str | None = option(
        None,
        parsers.text,
        "CONDITION",
        "The favourable decision. If --adverse is given too, other records are set aside.",
        alias="favorable",
    )
    outcome: str | None = option(
        None,
        parsers.text,
        "COLUMN",
        "A number to audit in place of a decision, such as pay.",
        see="controls.md#amounts",
    )
    worse: str | None = one_of(
        None,
        ("lower", "higher"),
        "Which way --outcome, --score or a share under --benchmark harms: {}.",
    )
    log: bool = option(False, parsers.flag, "", "Compare --outcome in logarithms: gaps in percent.")
    stages: str | None = option(
        None,
        parsers.text,
        "COLUMN=A,B,C",
        "A funnel in place of a decision: the furthest stage reached, and the stages in order.",
        see="hiring.md#a-funnel",
    )
    withdrew: str | None = option(
        None, parsers.text, "CONDITION", "With --stages: those who left of their own accord."
    )
    benchmark: str | None = option(
        None,
        parsers.benchmark,
        "SHARE|FILE|CONDITION",
        "Set each group's share of the records beside a share, a file of shares or counts, or "
        "the rows of peers.",
        see="hiring.md#against-the-labour-market",
    )
    peers_of: str | None = option(
        None,
        parsers.text,
        "COLUMN=VALUE",
        "Set one lender's share of a group beside those of lenders of its size, in each --by.",
        see="lending.md#redlining",
    )
    peer_volume: str = option(
        "50,200", parsers.span, "LEAST,MOST", "A peer's volume, in percent of the lender's."
    )
    exposure: str | None = option(
        None,
        parsers.text,
        "COLUMN",
        "What one unit of --outcome costs: a share of full time, or a loan's balance.",
    )
    protected: tuple[str, ...] = option(
        (),
        parsers.texts,
        "CONDITION",
        "A protected group, or a column to take each of its values in turn.",
    )
    protected_depth: int = option(
        2, parsers.whole(1), "N", "The most protected columns in an intersection."
    )
    reference: tuple[str, ...] = option(
        ("auto",),
        parsers.texts,
        "WHO",
        "Whom groups are compared with: auto, rest, best or COLUMN=VALUE.",
        see="settings.md#the-reference",
    )
    control: tuple[str, ...] = option(
        (),
        parsers.texts,
        "COLS",
        "Compare like with like: hold these columns constant.",
        see="controls.md",
    )
    challenge: tuple[str, ...] = option(
        (),
        parsers.texts,
        "COLS|all",
        "Try each of these columns as one more control. It changes no verdict.",
        see="controls.md#challenges",
    )
    control_method: str = one_of(
        "auto",
        ("auto", "strata", "regression", "linear"),
        "How --control holds things constant: {}. linear is the textbook regression, with every "
        "number a line and no term added.",
        see="controls.md#choosing-the-method",
    )
    cluster: str | None = option(
        None,
        parsers.text,
        "COLUMN|none",
        "Rows that share this value are related. By default, a person's id that repeats.",
        see="controls.md#clusters",
    )
    by: tuple[str, ...] = option(
        (),
        parsers.texts,
        "COLS",
        "Also test each value of these columns apart.",
        see="controls.md#officers-branches-and-months",
    )
    baseline: str | None = option(
        None,
        parsers.path,
        "CASE",
        "Reuse this case's bands and choices, and test its headlines as planned.",
        see="monitoring.md#a-baseline",
    )
    truth: str | None = option(
        None, parsers.text, "CONDITION", "The record turned out badly. Audits error rates."
    )
    errors: str | None = one_of(
        None,
        ("false-adverse", "false-favourable", "both"),
        "The errors to audit under --truth: {}. Default: false-adverse.",
    )
    weight: str | None = option(
        None, parsers.text, "COLUMN", "How many records each row stands for."
    )
    weight_kind: str | None = one_of(
        None,
        ("counts", "survey"),
        "What --weight holds: {}. By default, what its name and values show.",
        see="settings.md#weights",
    )
    bins: tuple[str, ...] = option(
        (),
        parsers.assignments,
        "COLUMN=BANDS",
        "A number of bands, their edges, year, quarter, month, values for no bands, or linear to "
        "control for it as a number.",
    )


@section("Search", "search.md#which-columns-are-searched")
class Search:
    """Which contexts are counted."""

    search: str = one_of(
        "refined",
        ("refined", "complete"),
        "The kind of search: {}. A refined search also tries ranges and sets of values, and "
        "confirms what it finds.",
        see="search.md",
    )
    context: tuple[str, ...] = option(
        (), parsers.texts, "COLS", "The columns to search. Default: all that have no other role."
    )
    ignore: tuple[str, ...] = option((), parsers.texts, "COLS", "Columns to leave out.")
    depth: int | str = option(
        3,
        parsers.or_words(0, "all", "auto"),
        "N|all|auto",
        f"The most items in a context. In discover, auto is {AUTO_DEPTH}, or less if that is slow.",
        see="limits.md#the-depth-of-a-search",
    )
    min_support: int | str = option(40, parsers.support, "N|P%", "The least records in a context.")
    min_adverse: int = option(
        0, parsers.whole(0), "N", "Drop contexts where the group has fewer adverse decisions."
    )
    min_base_rate: float = option(
        0,
        parsers.number(0, 1, "a rate from 0 to 1"),
        "P",
        "Drop contexts whose adverse rate is lower.",
    )
    plan: str = one_of(
        "auto", ("auto", "cube", "bitmap"), "How to count: {}. The findings are the same."
    )

    def deepest(self, columns: int) -> int:
        return int({"all": columns, "auto": AUTO_DEPTH}.get(str(self.depth), self.depth))


@section("Judging", "settings.md#thresholds")
class Judging:
    """How a gap gets its verdict."""

    measure: str | None = option(
        None,
        parsers.choice(*MEASURES),
        "NAME",
        f"impact, or one of {', '.join(LIFTS)}, each also with _max. "
        "Default: slift at 1.25 or impact at 0.8.",
        see="methods.md#measures",
        choices=tuple(MEASURES),
    )
    threshold: float | str | None = option(
        None, parsers.threshold, "A", "The measure's threshold. For --outcome, an amount or 5%."
    )
    min_group: int = option(20, parsers.whole(1), "N", "The least records on each side.")
    level: float = option(
        0.95,
        parsers.number(0, 1 - 1e-9, "at least 0 and below 1, such as 0.95"),
        "P",
        "The confidence level. 0 judges the point value alone.",
    )
    interval: str = one_of(
        "auto", ("auto", "wald", "plus4", "exact"), "The interval: {}.", see="methods.md#intervals"
    )
    multiplicity: str = one_of(
        "holm",
        ("holm", "by", "bh", "none"),
        "The allowance for many comparisons: {}.",
        see="methods.md#families",
    )


@section("What is known of the group", "search.md#groups-that-were-not-recorded")
class Knowledge:
    """What is known of a group that the records do not name."""

    background: str | None = option(
        None, parsers.path, "FILE", "Rows of group, proxy, context, beta1 and beta2."
    )
    shares: str | None = option(None, parsers.path, "FILE", "The group's share in each area.")
    on: str | None = option(
        None, parsers.text, "COLUMN", "The column of areas, or OURS=THEIRS if the names differ."
    )
    share_column: str | None = option(
        None, parsers.text, "COLUMN", "The shares' column: fractions or percentages."
    )
    labelled: str | None = option(
        None, parsers.path, "FILE", "Other records that name the group given by --protected."
    )
    probability: tuple[str, ...] = option(
        (), parsers.assignments, "GROUP=COLUMN", "Each record's chance of being in a group."
    )
    bisg: tuple[str, ...] = option(
        (),
        parsers.bisg,
        "surname=COLUMN,zip=COLUMN",
        "Estimate each record's race from its surname, and its US zip or tract.",
        see="lending.md#bisg",
    )
    bisg_tables: str | None = option(
        None, parsers.path, "DIR", "Census tables for --bisg, in place of those of 2010."
    )
    assume_shares: bool = option(
        False, parsers.flag, "", "Take shares to hold in every context, and search them all."
    )
    bounds: str = one_of(
        "sharp", ("sharp", "paper"), "The bounds for --background and --labelled: {}."
    )
    beta_error: float = option(
        0, parsers.number(0, 1, "from 0 to 1"), "E", "Let each beta or share be off by this much."
    )


@section("Pay returns", "pay.md")
class PayRules:
    """What a statutory pay return is made of."""

    rules: str | None = one_of(None, ("eu", "uk"), "Whose return to give: {}.")
    variable: tuple[str, ...] = option(
        (), parsers.texts, "COLS", "The parts of variable pay, or for uk of the bonus."
    )
    hours: str | None = option(
        None, parsers.text, "COLUMN", "The hours that the pay is for. Adds figures by the hour."
    )
    category: str | None = option(
        None, parsers.text, "COLUMN", "The category of workers who do work of equal value."
    )
    full_pay: str | None = option(
        None, parsers.text, "CONDITION", "Who was not on reduced pay for leave. Default: everyone."
    )


@section("Local Law 144", "hiring.md#local-law-144")
class LocalLaw:
    """The choices that Local Law 144 leaves open."""

    sex: str | None = option(
        None, parsers.text, "COLUMN", "The column of sex. Default: taken from --protected."
    )
    race: str | None = option(
        None,
        parsers.text,
        "COLUMN",
        "The column of race and ethnicity. Default: taken from --protected.",
    )
    ties: str = one_of("below", ("below", "above"), "A score at the median counts as {}.")
    exclude_small: bool = option(
        False, parsers.flag, "", "Leave categories under 2% out of the ratios."
    )
    disclose: tuple[str, ...] = option(
        (),
        parsers.named_texts(*DISCLOSURES),
        "NAME=TEXT",
        f"What is published with the tables: {', '.join(DISCLOSURES)}.",
    )


@section("Scores", "models.md#scorecards")
class Scoring:
    """A model's scores."""

    score: tuple[str, ...] = option(
        (),
        parsers.texts,
        "COLUMN",
        "A column of scores. scorecard sets several side by side; ll144 gives the share above "
        "its median.",
    )
    cutoff: float | None = option(
        None,
        parsers.number(-1e100, 1e100, "a number"),
        "T",
        "A score this bad or worse is the adverse decision.",
    )


@section("Case", "cases.md")
class Reopening:
    """What is asked of a saved case."""

    id: str | None = option(None, parsers.text, "ID", "A finding's id, or its start.")
    sql: str | None = option(None, parsers.text, "SQL", "A SELECT over findings and records.")
    source: object = option(None, parsers.path_or_object, "SOURCE", "Where the source is now.")
    records: str | None = option(
        None, parsers.path, "FILE", "Write the records behind the finding."
    )
    comparators: str | None = option(
        None, parsers.path, "FILE", "Write the most alike pairs whose outcomes differ."
    )
    remedy: str | None = option(
        None, parsers.path, "FILE", "Write a raise or a refund for each person of the group."
    )
    budget: float | None = option(
        None, parsers.number(0, 1e18, "0 or more"), "N", "The most that --remedy may cost."
    )
    better: tuple[str, ...] = option(
        (),
        parsers.assignments,
        "COLUMN=lower|higher",
        "Keep pairs whose adverse record is no worse on this factor. No is lower than yes.",
    )


@section("Output", "settings.md#output")
class Output:
    """What is shown, and where it is written."""

    show: str | None = one_of(
        None,
        ("headlines", "flagged", "all"),
        "Which contexts to give: {}. Default: headlines on screen, otherwise all.",
    )
    top: int | None = option(None, parsers.whole(0), "N", "Keep only the first N contexts.")
    format: str | None = one_of(
        None, FORMATS, "table, markdown, csv, json, parquet or xlsx. Default: by the extension."
    )
    output: str | None = option(None, parsers.path, "FILE", "Write the findings to this file.")
    save: str | None = option(
        None,
        parsers.path,
        "DIR",
        "Save a case: findings, SQL, a manifest and a report.",
        see="cases.md",
    )
    force: bool = option(
        False, parsers.flag, "", "Replace the case that is there already.", is_consent=True
    )
    save_records: str | None = option(
        None, parsers.path, "FILE", "Write the relation `records` as Parquet."
    )
    show_sql: bool = option(
        False, parsers.flag, "", "Print the SQL instead of the findings.", terminal_only=True
    )
    fail_on: tuple[str, ...] = option(
        (),
        parsers.choices(*_GATES),
        "WHAT",
        "Exit 1 on any of: flagged, lead (or worse), significant, unjudged. For compare: widened, "
        "unjudged.",
        see="settings.md#gates",
        choices=_GATES,
    )


@section("The report", "cases.md#your-heading-and-your-words")
class Heading:
    """The report's heading, and the user's own words. None of it can change a finding."""

    title: str | None = option(None, parsers.text, "TEXT", "The report's title.")
    author: str | None = option(None, parsers.text, "TEXT", "Who prepared the report.")
    legend: str | None = option(
        None, parsers.text, "TEXT", "A notice for every page, such as a claim of privilege."
    )
    label: tuple[str, ...] = option(
        (),
        parsers.assignments,
        "NAME=WORDS",
        "The report's words for a COLUMN, a COLUMN=VALUE, adverse, favourable, records or period.",
    )


@section("Running")
class Running:
    """The machine's resources, and the seed."""

    threads: int | None = option(
        None,
        parsers.whole(1, f"a whole number from 1 to {limits.THREADS:,}", limits.THREADS),
        "N",
        "Threads. Default: one a core.",
    )
    memory_limit: str | None = option(
        None,
        parsers.size,
        "SIZE",
        "The run's memory, such as 3GB. Default: 80% of the machine's.",
        see="performance.md#memory",
    )
    seed: int = option(0, parsers.whole(0), "N", "The seed of any random choice.")
