"""Puts a case on one page."""

from __future__ import annotations

import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any

import jinja2

from faircube.engine.case.opening import Case, opened
from faircube.engine.files import check_destination, written_whole
from faircube.engine.output.wording import CLOSING, escape_controls
from faircube.engine.records.totals import REASONS
from faircube.engine.report.blocks import Block, Body, Bullets, Callout, Facts, Section, Table
from faircube.engine.settings.urls import is_url

_BODIES = {
    **dict.fromkeys(["measure", "discover"], "comparisons.comparisons_body"),
    "indirect": "bounds.bounds_body",
    "probe": "models.probe_body",
    "rules correct": "models.correction_body",
    "ll144": "local_law.local_law_body",
}
_LIMITS = (
    CLOSING,
    "The tests show association. Something that is not in the data can explain a gap.",
    "Records are taken to be independent of each other.",
)
_MOST = 20
_LONGEST_SQL = 8000
_PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters |= {
    "kind": lambda block: type(block).__name__,
    "escape_controls": escape_controls,
    "lines": lambda sql: "\n".join(map(escape_controls, sql.splitlines())),
}


def redraw(place: object, output: str | None) -> Path:
    with opened(place) as case:
        page, guarded = report_html(case), case.guarded()
    path = Path(output) if output else case.folder / "report.html"
    check_destination(path, [file for file in guarded if file != case.folder / "report.html"])
    # Writing through a link that someone else put in the case could replace any file.
    if not output and path.is_symlink():
        path.unlink()
    with written_whole(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return path


def report_html(case: Case) -> str:
    module, function = _BODIES[case.command].split(".")
    body: Body = getattr(import_module(f"faircube.engine.report.{module}"), function)(case)
    manifest, source = case.manifest, case.settings["source"]
    named = (
        "records in memory"
        if source in (None, "-")
        else source
        if is_url(source)
        else PurePath(source).name
    )
    notes = [
        note[:600].replace(" (set them with --bins)", "") for note in manifest["notes"][:_MOST]
    ]
    closing = [
        Section("Every record accounted for", _ledger(manifest["records"])),
        Section("Method", [Bullets([*body.method, *notes])]),
        Section("Limits", [Bullets([*_LIMITS, *body.limits])]),
    ]
    if case.is_partial:
        left_out = "It was run with --show or --top, so this case holds only some of its findings."
        body = replace(body, summary=[*body.summary, Callout(left_out)])
    select = manifest["recount"]["records"]
    return _PAGES.get_template("page.html").render(
        body=body,
        sections=[section for section in (*body.sections, *closing) if section.blocks],
        about=f"{named} · {manifest['saved'][:10]} · faircube {manifest['faircube']}",
        provenance=_provenance(case),
        records_sql=select
        if len(select) < _LONGEST_SQL
        else "-- Too long for this page: see audit.sql.",
    )


def _ledger(ledger: dict[str, Any]) -> list[Block]:
    rows = [
        ["Records", "Number"],
        ["Read", f"{ledger['read']:,}"],
        *([f"Set aside: {REASONS[why]}", f"{n:,}"] for why, n in ledger["set_aside"].items() if n),
        ["Used", f"{ledger['used']:,}"],
    ]
    unknown = "; ".join(f"{name} for {n:,}" for name, n in ledger["unknown_groups"].items() if n)
    return [Table(rows, caption=f"Unknown, and so on neither side: {unknown}." * bool(unknown))]


def _provenance(case: Case) -> list[Block]:
    inputs = [
        (
            "File",
            f"{PurePath(each.get('path', 'piped in')).name}, {each['bytes']:,} bytes, SHA-256 "
            f"{each['sha256']}",
        )
        if "sha256" in each
        else ("Database", f"{each['query']} ({each['rows']:,} rows)")
        for each in case.manifest["inputs"][:_MOST]
    ]
    settings = [
        (name, (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:400])
        for name, value in case.settings.items()
        if value not in (None, [], {}, False) or name in ("seed", "level")
    ]
    return [Facts(inputs), Facts(settings)]
