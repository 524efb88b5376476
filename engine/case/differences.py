"""The ways in which a case can differ from its audit, run again."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from faircube.engine.backends.duckdb import connect
from faircube.engine.case.dossier import Dossier
from faircube.engine.case.opening import Case
from faircube.engine.case.recount import moved_files, relocated
from faircube.engine.case.save import manifest_of
from faircube.engine.errors import listed
from faircube.engine.output.formats import write_stream
from faircube.engine.result import Result
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.checksums import digest, digests
from faircube.engine.sources.parquet import plain_parquet_sql
from faircube.sql.cleaning import fingerprint_sql

Difference = tuple[str, str, str | None, str | None, str | None]

SCHEMA = dict.fromkeys(["kind", "what", "column", "saved", "now"], pl.String)


def of_edits(case: Case) -> Iterator[Difference]:
    present = {file.name: file for file in case.files}
    expected = dict.fromkeys(["findings.parquet", "findings.csv", "audit.sql"])
    for name, sha256 in (expected | case.manifest["files"]).items():
        now = digest(present[name]) if name in present else None
        if now != sha256 or now is None:
            yield "case", name, "sha256", sha256, now


def of_inputs(case: Case, dossier: Dossier) -> Iterator[Difference]:
    hashes = digests(dossier.stamps, dossier.origin)
    for path, then, now in case.changes(hashes):
        yield "data", path, "sha256", then, now
    sizes = {hashes[str(file)]: size for file, (size, _) in dossier.stamps.items()}
    for each in case.manifest["inputs"]:
        if sizes.get(each.get("sha256"), each.get("bytes")) != each.get("bytes"):
            yield "case", "inputs", "bytes", str(each["bytes"]), str(sizes[each["sha256"]])


def of_definition(
    case: Case, dossier: Dossier, asked: Settings, *, inputs_differ: bool
) -> Iterator[Difference]:
    """The SQL that `explain` prints must read the records that were counted."""
    saved, now = case.manifest["recount"], dossier.recount
    if "dialect" in saved or now.get("dialect"):
        is_comparable = (
            "dialect" in saved
            and "dialect" in now
            and not dossier.stamps
            and case.settings["source"]
        )
        same = not is_comparable or all(saved[key] == now[key] for key in ("records", "types"))
    elif saved["reads"]:
        same = saved["records"] == plain_parquet_sql([Path(saved["reads"])])
    elif now["reads"] or inputs_differ:
        same = True
    else:
        # A later release may word it otherwise, so where the two differ their rows are compared.
        with connect() as db:
            db.confine(dossier.stamps)
            select = relocated(case, moved_files(case, asked.reopening.source), db)[1]
            for statement in now["setup"]:
                db.run(statement)
            selects = dict.fromkeys([select, now["records"]])
            same = (
                len(selects) == 1 or len({str(db.rows(fingerprint_sql(x))) for x in selects}) == 1
            )
    if not same:
        yield "case", "recount", "records", "SQL that gives other rows", "the audit's"


def of_summaries(case: Case, again: Result) -> Iterator[Difference]:
    sides = []
    for manifest in (dict(case.manifest), manifest_of(again, hashed=False)):
        compared = {key: manifest[key] for key in ("records", "comparisons", "figures", "about")}
        compared["recount"] = {k: manifest["recount"][k] for k in ("kept", "adverse", "weight")}
        compared |= {key: manifest["settings"].get(key) for key in ("thresholds", "assumptions")}
        sides.append(dict(_leaves(compared)))
    saved, now = sides
    # A later release may know more than the one that saved the case, but not of other records.
    ledger = {
        key: 0 for key, n in now.items() if key.startswith(("records.", "assumptions.")) and n
    }
    for key, value in (ledger | saved).items():
        is_close = isinstance(value, float) and isinstance(now.get(key), float)
        if abs(value - now[key]) > 1e-9 * max(abs(value), 1) if is_close else value != now.get(key):
            yield "summary", key, None, str(value), None if key not in now else str(now[key])


def unchecked(case: Case, again: Result, stored: Mapping[str, pl.DataFrame]) -> Iterator[str]:
    """What may differ from one release to the next, and so is told without failing the case."""
    if lacking := [name for name in again.findings.columns if name not in stored["findings"]]:
        yield f"The case's findings lack {listed(lacking)}, which this run gives."
    for note in case.manifest["notes"]:
        if note not in again.notes:
            yield f"The case has a note that this run does not give: {note}"
    for note in again.notes:
        if note not in case.manifest["notes"]:
            yield f"This run gives a note that the case lacks: {note}"


def _leaves(tree: Mapping[Any, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, (dict, list)):
            branch = value if isinstance(value, dict) else dict(enumerate(value))
            yield from _leaves(branch, f"{above}{key}.")
        else:
            yield f"{above}{key}", value


def of_csv(case: Case, again: Result, findings: pl.DataFrame) -> list[Difference]:
    """The CSV must say what the Parquet says, even if its hash in the manifest was changed too."""
    file = case.folder / "findings.csv"
    if not file.is_file():
        return []
    expected = io.BytesIO()
    write_stream(replace(again._document, tables={"findings": findings.lazy()}), expected, "csv")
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


def of_tables(name: str, saved: pl.DataFrame, now: pl.DataFrame) -> pl.DataFrame:
    """Rows are matched by their id, or else by their place."""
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
    for column in ["row", *(each for each in saved.columns if each in now.columns)]:
        then, here = pl.col(column), pl.col(f"{column}_right")
        differs = then.cast(pl.String).ne_missing(here.cast(pl.String))
        if both.schema[column].is_float() and both.schema[f"{column}_right"].is_float():
            differs &= ~then.is_close(here, rel_tol=1e-9).fill_null(False)
        if column != "row":
            differs &= pl.col("row") == pl.col("row_right")
        values = {"saved": then.cast(pl.String), "now": here.cast(pl.String)}
        parts.append(both.filter(differs).select("what", column=pl.lit(column), **values))
    found = pl.concat(parts, how="vertical_relaxed").with_columns(kind=pl.lit("finding"))
    return found.select(list(SCHEMA)).cast(pl.String)
