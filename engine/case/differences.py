"""The ways in which a case can differ from its audit, run again."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from math import isclose
from pathlib import Path
from typing import Any

import polars as pl

from faircube.engine.backends.database import Database
from faircube.engine.backends.duckdb import connect
from faircube.engine.case.recount import moved_files, relocated
from faircube.engine.errors import listed
from faircube.engine.measures import PLAIN
from faircube.engine.result.case import Case, csv_rows
from faircube.engine.result.data import ResultData
from faircube.engine.result.finding import COUNTED
from faircube.engine.result.formats import Document, write_document
from faircube.engine.result.manifest import WORDED, facts_of_audits
from faircube.engine.settings.urls import is_stored
from faircube.engine.sources.checksums import digest
from faircube.sql.cleaning import fingerprint_sql
from faircube.sql.files import plain_parquet_sql
from faircube.sql.records import view_sql

Difference = tuple[str, str, str | None, str | None, str | None]

SCHEMA = dict.fromkeys(["kind", "what", "column", "saved", "now"], pl.String)
_RECOUNTED = ("kept", "adverse", "weight", "amount", "among")
_PLAIN = (*PLAIN, "p1", "p2", "median1", "median2", "gap", "gap_percent", "share", "shortfall")
# The columns of text that are English, which another release may word otherwise.
_WORDED = (
    "term",
    "profile",
    "words",
    "protected_words",
    "reference_words",
    "context_words",
    "best",
    "worst",
    "most",
    "least",
)


def of_inputs(case: Case, again: ResultData) -> Iterator[Difference]:
    hashes = again.checksums()
    for path, then, now in case.changes(hashes):
        yield "data", path, "etag" if is_stored(path) else "sha256", then, now
    sizes = {hashes[str(file)]: size for file, (size, _) in again.stamps.items()}
    for each in case.manifest.inputs:
        if (size := sizes.get(each.sha256 or "", each.bytes)) != each.bytes:
            yield "case", "inputs", "bytes", str(each.bytes), str(size)


def of_definition(
    case: Case, again: ResultData, source: object, *, inputs_differ: bool
) -> Iterator[Difference]:
    """The SQL that `explain` prints must read the records that were counted."""
    if case.is_comparison or _is_as_saved(case):
        return
    saved, now = case.recount, again.manifest.recount
    assert now
    if saved.dialect or now.dialect:
        source_named = case.manifest.settings["source"]
        is_comparable = saved.dialect and now.dialect and not again.stamps and source_named
        same = not is_comparable or (saved.records, saved.types) == (now.records, now.types)
    elif saved.reads:
        same = saved.records == plain_parquet_sql([Path(saved.reads)])
    elif now.reads or inputs_differ:
        same = True
    else:
        # A later release may word it otherwise, so where the two differ their rows are compared.
        with connect() as db:
            db.confine(again.stamps)
            select = relocated(case, moved_files(case, source), db)[1]
            for statement in now.setup:
                db.run(statement)
            fingerprints = (str(db.rows(fingerprint_sql(x))) for x in (select, now.records))
            same = select == now.records or len(set(fingerprints)) == 1
    if not same:
        yield "case", "recount", "records", "SQL that gives other rows", "the audit's"


def _is_as_saved(case: Case) -> bool:
    """Say if an older case's `records` are those of its script, which unlike them has a hash."""
    recount = None if case.has_todays_methods else case.manifest.recount
    return bool(recount and f"{view_sql('records', recount.records)};\n" in case.data.sql)


def of_summaries(case: Case, again: ResultData) -> Iterator[Difference]:
    """Facts alone: nothing that is in WORDED."""
    sides = []
    for stored in (case.stored, again.manifest.as_json()):
        compared = {key: stored.get(key) for key in ("records", "comparisons")}
        for part in ("figures", "about"):
            compared[part] = {k: v for k, v in stored[part].items() if k not in WORDED[part]}
        compared["recount"] = {k: (stored.get("recount") or {}).get(k) for k in _RECOUNTED}
        compared |= {key: stored["settings"].get(key) for key in ("thresholds", "question")}
        compared["audits"] = facts_of_audits(stored)
        sides.append(dict(_leaves(compared)))
    saved, now = sides
    # A later release may know more than the one that saved the case, but not of other records.
    ledger = {key: 0 for key, n in now.items() if key.startswith("records.") and n}
    for key, value in (ledger | saved).items():
        if key.startswith("recount.kept") and _is_as_saved(case) and str(value) in case.data.sql:
            continue
        is_close = isinstance(value, float) and isinstance(now.get(key), float)
        if abs(value - now[key]) > 1e-9 * max(abs(value), 1) if is_close else value != now.get(key):
            yield "summary", key, None, str(value), None if key not in now else str(now[key])


def miscounted(
    finding: Mapping[str, Any], counting: str, db: Database, *, is_rounded: bool = False
) -> Iterator[Difference]:
    """Count one finding again by its own SQL, and give each figure that differs.

    A count that `is_rounded`, as a survey's is, may differ by one.
    """
    db.check(counting)
    for name, now in db.frame(counting).row(0, named=True).items():
        saved = finding.get(name)
        is_close = isinstance(saved, float) and isclose(saved, now or 0, rel_tol=1e-9, abs_tol=1e-6)
        is_close |= is_rounded and isinstance(saved, int) and abs(saved - (now or 0)) <= 1
        if not (saved is None or saved == now or is_close):
            yield "finding", finding["id"], name, str(saved), str(now)


def allowing_for_methods(case: Case, differences: pl.DataFrame) -> pl.DataFrame:
    """Put the differences down to a change of method, unless one is in a count, a sum or a hash."""
    kind, what, column = pl.col("kind"), pl.col("what"), pl.col("column")
    # Early cases measured false-favourable errors themselves, and not the adverse decision.
    is_turned = case.manifest.settings.get("errors") in ("false-favourable", "both")
    firm = [*COUNTED, *(("p1", "p2") if is_turned else _PLAIN)]
    is_counted = (kind == "finding") & ~what.str.contains(" ") & column.is_in(firm)
    is_counted &= (column != "gap_percent") | pl.col("now").is_not_null()
    facts = r"^(audits\.[^.]*\.)?(records|recount|about\.(adverse_records|controls))\b"
    is_fact = (kind == "summary") & what.str.contains(facts)
    is_verdict = column.is_in(["verdict", "significant", "headline", "row"]).fill_null(False)
    # A tally of verdicts cannot change unless a verdict does.
    is_fact |= what.is_in(["about.worst", "about.significant"]) & ~is_verdict.any()
    is_firm = (is_counted | is_fact | kind.is_in(["data", "case"])).fill_null(False)
    # A figure that is no longer worked out contradicts nothing.
    told = differences.filter(is_firm | is_verdict | pl.col("now").is_not_null())
    if told.select(is_firm.any()).item():
        return told
    return told.sort(~is_verdict, maintain_order=True).with_columns(kind=pl.lit("method"))


def unchecked(case: Case, again: ResultData) -> Iterator[str]:
    """What may differ from one release to the next, and so is told without failing the case."""
    held, given = (data.tables["findings"].collect_schema() for data in (case.data, again))
    if case.has_todays_methods and (lacking := [x for x in given if x not in held]):
        yield f"The case's findings lack {listed(lacking)}, which this run gives."
    saved, now = _words(case.data), _words(again)
    if not case.has_todays_methods:
        # Other methods may put the rows in another order.
        saved = {key: words for key, words in saved.items() if ".parquet" not in key}
    if others := [(then, now[key]) for key, then in saved.items() if now.get(key, then) != then]:
        pairs = "; ".join(f"{then!r} is now {here!r}" for then, here in others[:3])
        yield f"The case's words differ from this run's in {len(others):,} places: {pairs}."
    for note in case.manifest.notes:
        if note not in again.manifest.notes:
            yield f"The case has a note that this run does not give: {note}"
    for note in again.manifest.notes:
        if note not in case.manifest.notes:
            yield f"This run gives a note that the case lacks: {note}"


def _words(data: ResultData) -> dict[str, Any]:
    stored = data.manifest.as_json()
    tree = {part: {key: stored[part].get(key) for key in keys} for part, keys in WORDED.items()}
    for name in data.document.tables:
        rows = data.tables[name].select(_worded(name, data.tables[name].collect_schema()))
        tree[f"{name}.parquet"] = rows.collect().to_dict(as_series=False)
    return {key: words for key, words in _leaves(tree) if words is not None}


def _worded(table: str, schema: Mapping[str, pl.DataType]) -> list[str]:
    # A finding's `group` is part of its id, and so a fact.
    names = _WORDED if table.startswith("findings") else (*_WORDED, "group")
    return [name for name, kind in schema.items() if name in names and kind == pl.String]


def _leaves(tree: Mapping[Any, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, (dict, list)):
            branch = value if isinstance(value, dict) else dict(enumerate(value))
            yield from _leaves(branch, f"{above}{key}.")
        else:
            yield f"{above}{key}", value


def of_csv(case: Case, findings: pl.DataFrame) -> list[Difference]:
    """The CSV must say what the Parquet says, even if its hash in the manifest was changed too."""
    file = case.folder / "findings.csv"
    if not file.is_file():
        return []
    expected = io.BytesIO()
    rows = csv_rows(findings.lazy(), is_brief=case.manifest.brief_csv)
    write_document(Document({"findings": rows}), expected, "csv")
    if hashlib.sha256(expected.getvalue()).hexdigest() == digest(file):
        return []
    try:
        saved, now = (
            pl.read_csv(x, infer_schema=False) for x in (file.read_bytes(), expected.getvalue())
        )
        numbers = [name for name, kind in findings.schema.items() if kind.is_float()]
        sides = (side.with_columns(pl.col(numbers).cast(pl.Float64)) for side in (saved, now))
        return of_tables("findings.csv", *sides).with_columns(kind=pl.lit("case")).rows()
    except pl.exceptions.PolarsError:
        return [("case", file.name, "content", "unreadable", None)]


def of_tables(
    name: str, saved: pl.DataFrame, now: pl.DataFrame, *, of_sums: bool = False
) -> pl.DataFrame:
    """Rows are matched by their id, or else by their place.

    Figures made `of_sums` of fractions vary a little with the order in which rows were added.
    """
    prefix = "" if name == "findings" else f"{name} "

    def keyed(frame: pl.DataFrame) -> pl.DataFrame:
        by_id = "id" in saved.columns and name.startswith("findings")
        key = pl.col("id") if by_id else pl.format("row {}", pl.int_range(1, pl.len() + 1))
        return frame.with_columns(what=pl.lit(prefix) + key, row=pl.lit("present"))

    both = keyed(saved).join(
        keyed(now), on="what", how="full", coalesce=True, maintain_order="left_right"
    )
    repeated = pl.col("what").is_duplicated()
    parts = [
        both.filter(repeated).select(
            "what", column=pl.lit("id"), saved=pl.lit("repeated"), now=None
        )
    ]
    # The CSV is compared with the case's own Parquet, so there the words must agree too.
    worded = [] if name.endswith(".csv") else _worded(name, now.schema)
    for column in ["row", *(x for x in saved.columns if x in now.columns and x not in worded)]:
        then, here = pl.col(column), pl.col(f"{column}_right")
        differs = then.cast(pl.String).ne_missing(here.cast(pl.String))
        if both.schema[column].is_float() and both.schema[f"{column}_right"].is_float():
            near_zero = 1e-9 if of_sums and "p" not in column.split("_") else 0
            is_close = then.is_close(here, rel_tol=1e-6 if of_sums else 1e-9, abs_tol=near_zero)
            differs &= ~is_close.fill_null(False)
        if column != "row":
            differs &= pl.col("row") == pl.col("row_right")
        values = {"saved": then.cast(pl.String), "now": here.cast(pl.String)}
        parts.append(both.filter(differs).select("what", column=pl.lit(column), **values))
    found = pl.concat(parts, how="vertical_relaxed").with_columns(kind=pl.lit("finding"))
    return found.select(list(SCHEMA)).cast(pl.String)
