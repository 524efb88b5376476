"""The view of a review: every judged figure on one page, the worst first, and then each audit."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from faircube.engine.challenging.firmness import UNSOUND
from faircube.engine.measures import MEASURES
from faircube.engine.pay.returns import THRESHOLD
from faircube.engine.pay.small_categories import IS_ROUNDED, withheld
from faircube.engine.report import notes
from faircube.engine.report.audit.cards import brief_card
from faircube.engine.report.audit.first_page import leading
from faircube.engine.report.audit.page import narrator_of, part_of
from faircube.engine.report.audit.tables import LISTED
from faircube.engine.report.audit.tables import VERDICTS as MEANINGS
from faircube.engine.report.blocks import (
    Beside,
    Block,
    Bullets,
    Facts,
    Line,
    Link,
    Section,
    Table,
    View,
    appendix,
)
from faircube.engine.report.charts import BLUE, GREY, ORANGE, Bars, series_of
from faircube.engine.report.closing import CLOSING, byline
from faircube.engine.report.labels import Labels, labelled
from faircube.engine.report.scope import source_name
from faircube.engine.report.views.paygap import in_percent
from faircube.engine.report.wording import (
    Row,
    amount,
    counted,
    enumerated,
    hint,
    in_units,
    measure_name,
    percent,
    points,
)
from faircube.engine.result.data import ResultData
from faircube.engine.result.findings import VERDICTS
from faircube.engine.result.manifest import About, Manifest
from faircube.engine.result.summary import outcome_of, summary_of
from faircube.engine.settings.bundled import bundled_notes

# On a screen and on a page.
_ROWS = (8, 14)
_TOLD = 3
_SHORT = 3
_IS_EMPLOYER = (pl.col("scale") == "percent") & pl.col("verdict").is_null()
_MARKS = {"impact": "†", "fpr_gap": " FA", "fnr_gap": " FF"}
_RATES = {"fpr_gap": "false adverse rate", "fnr_gap": "false favourable rate"}


def view(data: ResultData, full: bool) -> View:
    audits = {name: labelled(x) for name, x in (data.audits or {}).items()}
    rows = pl.concat(
        summary_of(_to_show(x), name).with_columns(is_like=_is_like(x))
        for name, x in audits.items()
    )
    # A command that gives no verdict still has its figures shown.
    has_none = (pl.col("verdict").count().over("audit") == 0) | (pl.col("scale") == "percent")
    is_shown = pl.col("verdict").is_not_null() | (has_none & pl.col("estimate").is_not_null())
    ranked = _worst_first(rows.filter(is_shown), audits)
    # Strata are many, so only those that look adverse come to the front.
    is_adverse = pl.col("verdict").is_in(VERDICTS[:2]) | pl.col("significant")
    is_whole = (pl.col("context").fill_null("TRUE") == "TRUE") | _IS_EMPLOYER
    has_figure = pl.col("estimate").is_not_null() & ~pl.col("caution").is_in(UNSOUND).fill_null(
        False
    )
    is_listed = (
        is_adverse | (is_whole & (has_figure | pl.col("verdict").ne_missing("inconclusive")))
    ).fill_null(False)
    # A search repeats the overall comparisons of an audit with the same settings.
    same = pl.struct(
        "outcome", "group", "reference", "context", "n1", "n2", "scale", "verdict", "p"
    )
    once = ranked.with_columns(pl.col("p").round_sig_figs(6)).select(same.is_first_distinct())
    once = ranked.filter(once.to_series() | ranked["verdict"].is_null() | ranked["p"].is_null())
    listed = once.filter(is_listed).head(_ROWS[full])
    table = [*_table(listed, audits, full), *_rest(once.join(listed, "place", "anti"), full)]
    failed = [Line(f"The audit {k} failed. {x}", "warning") for k, x in data.failed.items()]
    tests = _tests(rows, audits)
    if small := rows.filter(~is_shown, context="TRUE").height:
        tests += f" {counted(small, 'more comparison')} had no verdict, such as for a small group."
    tests += " A comparison that two audits share is counted once." * (once.height < ranked.height)
    repeating = {*ranked.join(once, "place", "anti").filter(verdict="flagged")["audit"]}
    found = [*failed, *_answer(once, audits, repeating), *_of_returns(ranked, audits)]
    asked = Facts([(_title(x), _asked(ranked.filter(audit=k), x)) for k, x in audits.items()])
    invented = {
        x for each in audits.values() for x in bundled_notes(each.manifest.settings["source"])
    }
    warnings = [Line(note, "warning") for note in sorted(invented) if full]
    if not full:
        sections = [
            Section("", [*found, *table]),
            Section("What was asked", [asked, tests, CLOSING]),
        ]
        return View("Review", sections)
    every = _table(ranked.head(LISTED), audits, full) if listed.height < ranked.height else []
    found += [*_told(listed, audits), *_cautions(audits), *_picture(ranked, audits, tests), CLOSING]
    links = [Link(f"The report of {_title(x)}", f"{k}/report.html") for k, x in audits.items()]
    detail = [_section(x, ranked.filter(audit=name)) for name, x in audits.items()]
    sections = [
        Section("What was found", [*warnings, *found], in_front=True),
        Section("The figures", table),
        Section("What was asked", [asked, *links]),
        *appendix([Section("Every figure", every), *detail]),
    ]
    return View("Review", sections, byline(data.manifest))


def _told(rows: pl.DataFrame, audits: Mapping[str, ResultData]) -> Iterator[Block]:
    """Tell the worst finding of each of the first audits, as its own report does."""
    is_notable = pl.col("verdict").is_in(VERDICTS[:2]) | pl.col("significant")
    named = [*rows.head(1)["audit"], *rows.filter(is_notable)["audit"]]
    for name in [x for x in dict.fromkeys(named) if _is_plain(audits[x])][:_TOLD]:
        part = part_of(audits[name], True, _title(audits[name]))
        narrator = part.narrator
        held = enumerated(map(narrator.labels.column, narrator.about.controls))
        bars = [x.partition(": ")[::2] for x in narrator.terms() if x.startswith("Threshold")]
        held_facts = [Facts([("held constant", held or "nothing: the gap is raw"), *bars])]
        for told in leading([part], 1)[:1]:
            card = brief_card(narrator, told.finding, part.name)
            yield replace(card, blocks=[*card.blocks, *held_facts * bool(narrator.basis)])
            yield from narrator.caveats()


def _cautions(audits: Mapping[str, ResultData]) -> list[Block]:
    said = [f"In {_title(x)}: {y}" for x in audits.values() for y in notes.cautions(x.manifest)]
    if more := len(said[_TOLD:]):
        said[_TOLD:] = [f"The audits' own reports have {counted(more, 'more note')}."]
    return [Line(" ".join(said), "warning")] * bool(said)


def _picture(rows: pl.DataFrame, audits: Mapping[str, ResultData], tests: str) -> list[Block]:
    rows = rows.filter(pl.col("verdict").is_not_null(), pl.col("scale") != "percent")
    counts = (
        rows.group_by("audit", maintain_order=True)
        .agg(**{x: (pl.col("verdict") == x).sum() for x in VERDICTS})
        .head(_ROWS[0] // 2)
    )
    if counts.is_empty():
        return [tests]
    series = [
        series_of(x, colour, counts, x)
        for x, colour in zip(VERDICTS, (ORANGE, BLUE, GREY), strict=False)
    ]
    labels = [
        _title(audits[k]) + f" (and {n:,} within)" * bool(n)
        for k, n in counts["audit", "within"].rows()
    ]
    key = [said for verdict, said in MEANINGS.items() if verdict in rows["verdict"]]
    chart = Bars(
        "The verdicts of the first audits"
        if counts.height < rows["audit"].n_unique()
        else "The verdicts of each audit",
        labels,
        series,
        "comparisons",
        share=False,
    )
    return [Beside(chart, [Bullets(key), tests])]


def _rest(rows: pl.DataFrame, full: bool) -> list[Block]:
    rows = rows.drop_nulls("verdict")
    where = "the appendix" if rows.height < LISTED - _ROWS[full] else "the summary"
    said = f"And {rows.height:,} more ({_tally(rows)}), in {where}{hint(' of the report', full)}."
    return [said] * bool(rows.height)


def _is_like(data: ResultData) -> pl.Expr:
    """Mark the figures that are like for like. A headline can hold its own parts constant."""
    is_controlled = any(x.controls for x in _abouts(data)) and data.manifest.command != "paygap"
    is_raw = pl.col("estimate").eq_missing(pl.col("raw")) | pl.col("raw").is_null()
    return pl.lit(is_controlled) | (~is_raw & (data.manifest.command == "discover"))


def _to_show(data: ResultData) -> ResultData:
    """A pay return withholds its small categories on a screen too."""
    if data.manifest.command != "paygap":
        return data
    return replace(data, tables={**data.tables, "findings": withheld(data.table()).lazy()})


def _worst_first(rows: pl.DataFrame, audits: Mapping[str, ResultData]) -> pl.DataFrame:
    """Order by verdict, then by whether a gap is shown, and then by how sure it is.

    A raw figure follows any like-for-like one of the same comparison, which moves up to meet it.
    """
    place = pl.col("verdict").replace_strict(VERDICTS, range(4), default=4)
    order = pl.col("audit").replace_strict(list(audits), range(len(audits)), default=0)
    is_shown = pl.col("significant").fill_null(False)
    sure = pl.when(is_shown | (place < 2)).then("p")
    rows = rows.sort(
        place,
        ~is_shown,
        pl.col("context") != "TRUE",
        sure,
        ~pl.col("is_like"),
        order,
        # A pay return has no test, so its widest gaps come first.
        pl.when((pl.col("scale") == "percent") & (place < 4)).then(-pl.col("estimate").abs()),
        nulls_last=True,
        maintain_order=True,
    ).with_row_index("place")
    same = ("outcome", "group", "reference", "context")
    is_pair = pl.col("is_like").n_unique().over(same) > 1
    first = pl.when(is_pair).then(pl.col("place").min().over(same)).otherwise("place")
    return rows.sort(first, ~pl.col("is_like"), "place")


def _abouts(data: ResultData) -> list[About]:
    return [data.manifest.about, *(each.about for each in data.manifest.audits.values())]


def _who(row: Row, data: ResultData) -> tuple[str, str]:
    """Name a group with its context, and its reference. A plain word needs no column's name."""
    phrases = {sql: x for each in _abouts(data) for sql, x in each.phrases.items()}
    words = replace(data.manifest.about, phrases=phrases).words
    group, reference = (words(row[x]) if row[x] else "" for x in ("group", "reference"))
    if row["scale"] == "share":
        reference = f"an expected {percent(data.table().filter(id=row['id'])['benchmark'][0])}"
    column, joint, value = group.partition(" is ")
    reference = reference.removeprefix(column + joint)
    columns = {x.partition(" is ")[0] for x in phrases.values() if x.partition(" is ")[2] == value}
    if len(value) > _SHORT and " is " not in value and value[0].isupper() and len(columns) == 1:
        group = value
    where = "" if row["context"] in (None, "TRUE") else f", where {words(row['context'])}"
    return group + where, reference


def _figure(row: Row) -> tuple[str, str]:
    """Write the figure and its interval. A case can withhold them, and a fit can fail."""
    if row["estimate"] is None or row["caution"] in UNSOUND:
        return "-", ""
    scale = str(row["scale"])
    limits = [row[end] for end in ("lower", "upper") if row[end] is not None]
    reach = max(abs(x) for x in (row["estimate"], *limits))

    def written(x: float) -> str:
        if scale in MEASURES:
            return amount(scale, x)
        if scale == "log_difference":
            return f"{points(math.expm1(min(x, 700)))}%"
        if scale == "difference":
            return in_units(x, reach * 100, reach, "+")
        return f"{x:+.1f}%" if scale == "percent" else points(x) if scale in _RATES else percent(x)

    interval = " to ".join(map(written, limits)) if len(set(limits)) == 2 else ""
    return written(row["estimate"]) + _MARKS.get(scale, ""), interval


def _asked(rows: pl.DataFrame, data: ResultData) -> str:
    """Say what one audit's figures are, of which records, and what they were judged against."""
    manifest = data.manifest
    about, labels = manifest.about, Labels.of(manifest.heading.label)
    outcome = labels.column(outcome_of(manifest) or "")
    of = f"rate of being {outcome}" if outcome in labels.terms.values() else f"rate ({outcome})"
    of = "adverse rate" if manifest.audits or not outcome else of
    among = f", among those where {about.truth}" if about.truth and not manifest.audits else ""
    of = "adverse rate under the corrected rules" if manifest.command == "rules correct" else of
    meanings = {
        "slift": f"the group's {of}{among}, as a multiple of its reference's",
        "impact": "† the group's favourable rate, as a multiple of its reference's",
        "share": "the group's share of the records",
        "gain": "the share that the model decides favourably",
        "percent": "how much less women are paid than men; a verdict is of that plain gap, "
        "either way, with no test",
        **dict.fromkeys(["difference", "log_difference"], f"the gap in {outcome}"),
        **{k: f"{_MARKS[k].strip()}: the gap in the {x}, in points" for k, x in _RATES.items()},
    }
    scales = rows["scale"].drop_nulls().unique(maintain_order=True)
    said = ["; ".join(meanings.get(x) or f"the {measure_name(x)} ({outcome})" for x in scales)]
    said += ["each figure is the mildest that the records allow"] * (manifest.command == "indirect")
    if "control" in manifest.settings and not {"share", "percent"} & {*scales}:
        said.append(f"held constant: {enumerated(map(labels.column, about.controls)) or 'nothing'}")
    said += [x for x in _terms(data) if x.startswith(("Threshold", "Lender", "Benchmark"))]
    said += (
        [f"{manifest.settings['worse']} is worse"]
        if about.outcome and manifest.settings.get("worse")
        else []
    )
    if search := about.search:
        found = (search.headlines, "part"), (search.leads, "lead")
        parts, leads = (counted(n, noun) if n else f"no {noun}" for n, noun in found)
        said.append(f"the search found {parts} of the records whose gap stands out, and {leads}")
    said.append(_population(manifest))
    return " ".join(f"{x[0].upper()}{x[1:]}." for x in said if x)


def _is_plain(data: ResultData) -> bool:
    return data.manifest.command in ("measure", "discover") and not data.manifest.audits


def _terms(data: ResultData) -> list[str]:
    return narrator_of(data.manifest).terms() if _is_plain(data) else []


def _population(manifest: Manifest) -> str:
    if not (ledger := manifest.records):
        return ""
    noun = Labels.of(manifest.heading.label).terms.get("records", "records")
    where = " and ".join(manifest.about.filters.values())
    used = f"{ledger.used:,} of the" if ledger.used < ledger.read else "All"
    return f"{used} {ledger.read:,} {noun} in {source_name(manifest)}" + f", where {where}" * bool(
        where
    )


def _tally(rows: pl.DataFrame) -> str:
    counts = {x: rows.filter(verdict=x).height for x in VERDICTS}
    ends = {"lead": "s" * (counts["lead"] > 1), "within": " the threshold"}
    return enumerated(f"{n:,} {x}{ends.get(x, '')}" for x, n in counts.items() if n)


def _answer(
    rows: pl.DataFrame, audits: Mapping[str, ResultData], repeating: set[str]
) -> list[Block]:
    audits = {k: x for k, x in audits.items() if x.manifest.command != "paygap"}
    rows = rows.filter(pl.col("audit").is_in(list(audits)))
    if not (n := rows["verdict"].count()):
        return [Line("No comparison has a verdict.", "strong")] * bool(audits)
    # A flag that only repeats another audit's is not in these rows.
    names = {k for k, x in audits.items() if x.manifest.about.worst == "flagged"} - repeating
    names |= {*rows.filter(verdict="flagged")["audit"]}
    asked = {k: x.manifest for k, x in audits.items() if x.manifest.variant != "benchmark"}
    raw = {k for k, x in asked.items() if "control" in x.settings and not x.settings["control"]}
    flagged = enumerated(
        _title(x) + " (with nothing held constant)" * (k in raw)
        for k, x in audits.items()
        if k in names
    )
    said = f"A gap against a group is flagged in {flagged}." if flagged else "No gap is flagged."
    said += f" Of {counted(n, 'comparison')} in {counted(len(audits), 'audit')}: {_tally(rows)}."
    if n := rows.filter(pl.col("significant"), pl.col("verdict") != "flagged").height:
        said += f" {counted(n, 'more gap' if flagged else 'gap')} {'is' if n == 1 else 'are'} "
        said += "significant, but not flagged."
    if "inconclusive" in rows["verdict"]:
        said += " Where it is inconclusive, a gap past the threshold is not ruled out."
    return [Line(said, "strong")]


def _of_returns(rows: pl.DataFrame, audits: Mapping[str, ResultData]) -> list[Block]:
    """Their categories are judged either way and with no test, so they are told apart."""
    said = list[Block]()
    for name, data in audits.items():
        whole = rows.filter(_IS_EMPLOYER, audit=name, context="TRUE")
        gaps = [
            f"{in_percent(gap)} in {figure} pay"
            for figure, gap in whole.select("outcome", "estimate").rows()
            if figure.endswith(("mean", "median"))
        ]
        if gaps:
            gap = f"In {_title(data)}, the gap is {enumerated(gaps)}."
            said.append(Line(f"{gap} Above 0, women are paid less.", "strong"))
        if data.manifest.command == "paygap" and data.manifest.about.worst:
            n = rows.filter(audit=name, verdict="flagged")["context"].n_unique()
            where = f"{n:,} {'category' if n == 1 else 'categories'}"
            differs = f"mean pay differs by {THRESHOLD}% or more, either way"
            said.append(Line(f"In {_title(data)}, {differs}, in {where}.", "strong"))
    return said


def _table(rows: pl.DataFrame, audits: Mapping[str, ResultData], full: bool) -> list[Block]:
    cells, kinds = [], set[str]()
    for row in rows.iter_rows(named=True):
        data, is_shown = audits[row["audit"]], row["significant"] and row["verdict"] != "flagged"
        verdict = (row["verdict"] or "-") + "*" * bool(is_shown) + "‡" * bool(row["caution"])
        if row["scale"] == "percent" and row["verdict"]:
            verdict = f"{THRESHOLD}% or more" if verdict == "flagged" else f"under {THRESHOLD}%"
        has_parts = data.manifest.audits or data.manifest.command == "paygap"
        part = f", {row['outcome'].partition(': ')[0].replace('_', ' ')}" if has_parts else ""
        sizes = " v ".join(f"{row[n]:,}" for n in ("n1", "n2") if row[n] is not None)
        (figure, interval), who = _figure(row), _who(row, data)
        is_raw = not row["is_like"] and row["scale"] not in ("share", "gain", "percent")
        kind = "raw" if is_raw else "like for like" * row["is_like"]
        kinds.add(kind)
        brief = "raw " * is_raw + figure + f" ({interval})" * bool(interval)
        figures = [kind, sizes, figure, interval] if full else [brief]
        cells.append([_title(data) + part, *who, *figures, verdict])
    used = " ".join(row[-1] for row in cells)
    key = [said for verdict, said in MEANINGS.items() if verdict in used]
    key += ["* The gap itself is significant; the verdict is about its size."] * ("*" in used)
    cautioned = "‡ Its own report has a caution, such as too few records for so many controls."
    key += [cautioned] * ("‡" in used)
    details = (x.table("details") for x in audits.values() if "details" in x.tables)
    returns = (_to_show(x).table() for x in audits.values() if x.manifest.command == "paygap")
    is_masked = pl.col("past_threshold") & (IS_ROUNDED | pl.col("gap").is_null())
    if any(x["rounded"].any() or x["withheld"].any() for x in details if "rounded" in x) or any(
        x.filter(is_masked).height for x in returns
    ):
        key.append("Some amounts are rounded or left out, so as not to give away a few people's.")
    key += ["Raw: nothing is held constant."] * ("raw" in kinds)
    names = ["basis", "records", "figure", "interval"] if full else ["figure (interval)"]
    header = ["audit", "group", "against", *names, "verdict"]
    return [Table(header, cells, 3 + full, " ".join(key), 5)] if cells else []


def _tests(rows: pl.DataFrame, audits: Mapping[str, ResultData]) -> str:
    searches = [x.search for each in audits.values() for x in _abouts(each) if x.search]
    tests = rows.filter(pl.col("scale") != "percent")["verdict"].count() - sum(
        each.headlines for each in searches
    )
    said = f"This review made {counted(tests, 'test')}"
    if searched := sum(each.tested for each in searches):
        said += f", and searched {counted(searched, 'narrower comparison')}"
    return f"{said}. Each audit allows for its own tests alone, and not for the other audits'."


def _title(data: ResultData) -> str:
    return data.manifest.heading.title or data.manifest.command


def _section(data: ResultData, rows: pl.DataFrame) -> Section:
    said = [_population(data.manifest), *_terms(data), f"Verdicts: {_tally(rows) or 'none'}"]
    return Section(_title(data), [Bullets([x for x in said if x])])
