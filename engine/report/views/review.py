"""The view of a review: every judged figure on one page, the worst first, and then each audit."""

import math
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from faircube.engine.challenging.firmness import UNSOUND
from faircube.engine.measures import MEASURES
from faircube.engine.report.audit.first_page import VERDICTS as MEANINGS
from faircube.engine.report.audit.page import narrator_of
from faircube.engine.report.blocks import Block, Bullets, Facts, Line, Link, Section, Table, View
from faircube.engine.report.closing import CLOSING, byline
from faircube.engine.report.labels import Labels, labelled
from faircube.engine.report.scope import source_name
from faircube.engine.report.wording import (
    Row,
    amount,
    counted,
    enumerated,
    in_units,
    percent,
    points,
)
from faircube.engine.result.data import ResultData
from faircube.engine.result.findings import VERDICTS
from faircube.engine.result.manifest import About
from faircube.engine.result.summary import summary_of

# On a screen and on a page.
_ROWS = (12, 40)
_SHORT = 3
_MARKS = {"impact": "†", "fpr_gap": " FA", "fnr_gap": " FF"}
_RATES = {"fpr_gap": "false adverse rate", "fnr_gap": "false favourable rate"}


def view(data: ResultData, full: bool) -> View:
    audits = {name: labelled(x) for name, x in (data.audits or {}).items()}
    rows = pl.concat(summary_of(each, name) for name, each in audits.items())
    # A command that gives no verdict still has its figures shown.
    is_shown = pl.col("verdict").is_not_null() | (pl.col("verdict").count().over("audit") == 0)
    ranked = _worst_first(rows.filter(is_shown, pl.col("estimate").is_not_null()), audits)
    # Strata are many, so only those that look adverse come to the front.
    is_adverse = pl.col("verdict").is_in(VERDICTS[:2]).fill_null(False)
    listed = ranked.filter((pl.col("context").fill_null("TRUE") == "TRUE") | is_adverse)
    front: list[Block] = [
        Line(f"The audit {k} failed: {x}", "warning") for k, x in data.failed.items()
    ]
    front += [*_answer(listed, audits), *_table(listed, audits, _ROWS[full]), _tests(rows, audits)]
    if small := rows.filter(~is_shown, context="TRUE").height:
        front.append(
            f"{counted(small, 'more comparison')} had no verdict, such as for a small group."
        )
    sections = [Section("What was found" if full else "", [*front, CLOSING], in_front=True)]
    if full:
        sections += [
            _section(name, each, ranked.filter(audit=name)) for name, each in audits.items()
        ]
    return View("Review", sections, byline(data.manifest))


def _worst_first(rows: pl.DataFrame, audits: Mapping[str, ResultData]) -> pl.DataFrame:
    """Order by verdict, then by whether a gap is shown, and then by how sure it is."""
    place = pl.col("verdict").replace_strict(VERDICTS, range(4), default=4)
    order = pl.col("audit").replace_strict(list(audits), range(len(audits)), default=0)
    is_shown = pl.col("significant").fill_null(False)
    sure = pl.when(is_shown | (place < 2)).then("p")
    return rows.sort(
        place,
        ~is_shown,
        pl.col("context") != "TRUE",
        sure,
        order,
        nulls_last=True,
        maintain_order=True,
    )


def _abouts(data: ResultData) -> list[About]:
    return [data.manifest.about, *(each.about for each in data.manifest.audits.values())]


def _who(row: Row, data: ResultData) -> tuple[str, str]:
    """Name a group with its context, and its reference. A plain word needs no column's name."""
    phrases = {sql: x for each in _abouts(data) for sql, x in each.phrases.items()}
    words = replace(data.manifest.about, phrases=phrases).words
    group, reference = (words(row[x]) if row[x] else "" for x in ("group", "reference"))
    column, joint, value = group.partition(" is ")
    reference = reference.removeprefix(column + joint)
    group = value if len(value) > _SHORT and " is " not in value and value[0].isupper() else group
    where = "" if row["context"] in (None, "TRUE") else f", where {words(row['context'])}"
    return group + where, reference


def _figure(row: Row) -> str:
    scale, is_sound = str(row["scale"]), row["caution"] not in UNSOUND
    limits = [row[end] for end in ("lower", "upper") if row[end] is not None and is_sound]
    reach = max(abs(x) for x in (row["estimate"], *limits))

    def written(x: float) -> str:
        if scale in MEASURES:
            return amount(scale, x)
        if scale == "log_difference":
            return f"{points(math.expm1(min(x, 700)))}%"
        if scale == "difference":
            return in_units(x, reach * 100, reach, "+")
        return f"{x:+.1f}%" if scale == "percent" else points(x) if scale in _RATES else percent(x)

    interval = f" ({' to '.join(map(written, limits))})" if len(set(limits)) == 2 else ""
    return written(row["estimate"]) + interval + _MARKS.get(scale, "")


def _meaning(rows: pl.DataFrame, data: ResultData) -> str:
    """Say what one audit's figures are."""
    about, labels = data.manifest.about, Labels.of(data.manifest.heading.label)
    outcome = " or ".join(map(labels.column, rows["outcome"].drop_nulls().unique().sort()))
    outcome = "as each row says" if data.manifest.audits else outcome
    of = f"rate of being {outcome}" if "adverse" in labels.terms else f"rate ({outcome})"
    meanings = {
        "slift": f"the group's {of}, as a multiple of its reference's",
        "impact": "† the group's favourable rate, as a multiple of its reference's",
        "olift": f"the group's odds ({outcome}), as a multiple of its reference's",
        "share": "the group's share of the records, against a benchmark",
        "gain": "the share that the model decides favourably",
        "percent": "how much less women are paid than men",
        **dict.fromkeys(["difference", "log_difference"], f"the gap in {outcome}"),
        **{
            name: f"{_MARKS[name].strip()}: the gap in the {x}, in points"
            for name, x in _RATES.items()
        },
    }
    said = "; ".join(
        meanings.get(x, f"{x} of {outcome}") for x in rows["scale"].unique(maintain_order=True)
    )
    held = enumerated(map(labels.column, about.controls)) or "nothing"
    return f"{said}; with {held} held constant" if "control" in data.manifest.settings else said


def _answer(rows: pl.DataFrame, audits: Mapping[str, ResultData]) -> list[Block]:
    def gaps(n: int, noun: str = "gap") -> str:
        return f"{counted(n, noun)} against a group {'is' if n == 1 else 'are'}"

    flagged = rows.filter(verdict="flagged")
    names = enumerated(_title(audits[x]) for x in flagged["audit"].unique(maintain_order=True))
    said = f"In {counted(len(audits), 'audit')}, no gap is flagged."
    said = f"{gaps(flagged.height)} flagged, in {names}." if flagged.height else said
    if n := rows.filter(pl.col("significant"), pl.col("verdict") != "flagged").height:
        which = gaps(n, "more gap" if flagged.height else "gap")
        said += f" {which} significant, but not shown to pass the threshold."
    return [Line(said, "strong")]


def _table(rows: pl.DataFrame, audits: Mapping[str, ResultData], most: int) -> list[Block]:
    cells, shown = [], rows.head(most)
    for row in shown.iter_rows(named=True):
        data, is_starred = (
            audits[row["audit"]],
            row["significant"] and row["verdict"] in VERDICTS[2:],
        )
        verdict = (row["verdict"] or "-") + "*" * bool(is_starred) + "‡" * bool(row["caution"])
        part = f", {row['outcome'].rpartition(': ')[0]}" if data.manifest.audits else ""
        cells.append([_title(data) + part, *_who(row, data), _figure(row), verdict])
    used = " ".join(row[-1] for row in cells)
    key = [said for verdict, said in MEANINGS.items() if verdict in used]
    key += ["* The gap itself is significant; the verdict is about its size."] * ("*" in used)
    key += ["‡ It comes with a caution: see its own report."] * ("‡" in used)
    key += [f"The summary has {rows.height - most:,} more, none worse."] * (rows.height > most)
    header = ["audit", "group", "against", "figure (interval)", "verdict"]
    each = ((audits[name], shown.filter(audit=name)) for name in audits if name in shown["audit"])
    figures = Facts([(_title(data), _meaning(own, data)) for data, own in each])
    return [Table(header, cells, 3, " ".join(key), 3), figures] if cells else []


def _tests(rows: pl.DataFrame, audits: Mapping[str, ResultData]) -> str:
    abouts = [about for each in audits.values() for about in _abouts(each)]
    searched = sum(each.search.tested for each in abouts if each.search)
    planned = rows["verdict"].count() - sum(each.search.headlines for each in abouts if each.search)
    said = f"This review made {counted(planned, 'planned test')}"
    said += f", and searched {counted(searched, 'narrower comparison')}" if searched else ""
    return f"{said}. Each audit allows for its own tests alone, and not for the other audits'."


def _title(data: ResultData) -> str:
    return data.manifest.heading.title or data.manifest.command


def _section(name: str, data: ResultData, rows: pl.DataFrame) -> Section:
    manifest, said = data.manifest, list[str]()
    if ledger := manifest.records:
        noun = Labels.of(manifest.heading.label).terms.get("records", "records")
        said.append(f"{ledger.used:,} of the {ledger.read:,} {noun} in {source_name(manifest)}")
    said += [f"Filter: {' and '.join(manifest.about.filters.values())}"] * bool(
        manifest.about.filters
    )
    if manifest.command in ("measure", "discover") and not manifest.audits:
        said += narrator_of(manifest).terms()
    if search := manifest.about.search:
        said.append(f"Headlines (parts whose gap stands out): {search.headlines or 'none'}")
    tally = rows["verdict"].drop_nulls().value_counts()
    found = [f"{n:,} {x}" for x in VERDICTS for n in tally.filter(verdict=x)["count"]]
    said += [f"Verdicts: {', '.join(found)}"] * bool(found)
    return Section(_title(data), [Bullets(said), Link("Its full report", f"{name}/report.html")])
