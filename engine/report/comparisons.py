"""The report of `measure` and `discover`."""

from __future__ import annotations

import polars as pl

from faircube.engine.case.opening import Case
from faircube.engine.case.recount import counting_sql
from faircube.engine.case.telling import Teller
from faircube.engine.output.sentences import thresholds
from faircube.engine.output.wording import counted, enumerated, percent, ratio
from faircube.engine.report import gaps
from faircube.engine.report.blocks import Block, Body, Card, Charts, Facts, Section, Table

_CARDS = 10
_LISTED = 60


def comparisons_body(case: Case) -> Body:
    teller, scan = Teller(case), case.scan()
    is_planned = pl.col("context").is_in(list(teller.planned))
    planned = scan.filter(is_planned).collect()
    judged = planned.filter(pl.col("measure").is_not_null())
    headlines = scan.filter("headline").collect()
    adverse = judged.filter(pl.col("verdict").is_in(["flagged", "lead"]))
    told = (adverse if judged.height > 2 and adverse.height else judged).head(
        2 if headlines.height else _CARDS // 2
    )
    title = "Overall" if len(teller.planned) == 1 else "Planned comparisons"
    sections = [Section(title, _cards(teller, told) + _others(teller, planned, told))]
    if case.command == "discover":
        sections.append(Section("Headline contexts", _headlines(teller, headlines)))
    pictures = [
        *gaps.interval_charts(
            teller,
            pl.concat(
                [
                    judged.head(gaps.CHARTED // 2 if headlines.height else gaps.CHARTED),
                    headlines.head(gaps.CHARTED // 2),
                ]
            ),
        ),
        *gaps.rates_charts(teller, judged.filter(context="TRUE")),
        *gaps.intersections_charts(teller, planned.filter(context="TRUE")),
        *gaps.spread_charts(teller, scan.filter(~is_planned), told),
    ]
    sections.append(Section("The gaps in pictures", [Charts(pictures)] if pictures else []))
    if case.settings["compare"]:
        sections.append(
            Section(
                "Beside the recorded decisions", _changes(teller, judged, scan.filter(~is_planned))
            )
        )
    return Body(
        title="Audit of a model's decisions" if case.settings["model"] else "Audit of decisions",
        summary=_summary(teller, judged, headlines),
        tiles=_tiles(teller, judged),
        sections=sections,
        method=_method(teller),
        limits=[
            "A headline's boundaries are estimates. Having no headline does not prove that a gap "
            "is the same everywhere."
        ]
        * (case.command == "discover"),
    )


def _summary(teller: Teller, judged: pl.DataFrame, headlines: pl.DataFrame) -> list[Block]:
    case, about = teller.case, teller.case.about
    among = f", among those where {about['truth']}" if teller.of_errors else ""
    blocks: list[Block] = [
        f"This audit asks whether the {'wrong' if teller.of_errors else 'adverse'} decision "
        f"({about['counted']}{among}) fell more often on some groups than on others, by "
        f"{enumerated(about['axes'])}."
    ]
    like = " like for like" * bool(about["controls"])
    if judged.is_empty():
        blocks.append("No group was large enough to judge.")
    else:
        first, tally = judged.row(0, named=True), dict(judged["verdict"].value_counts().rows())
        flagged = tally.get("flagged", 0)
        lead = (
            f"Of {counted(judged.height, 'planned comparison')}, {flagged or 'none'} "
            f"{'are' if flagged > 1 else 'is'} flagged{like}. "
        ) * (judged.height > 1)
        meaning = teller.meaning(first)
        meaning = f"Like for like, {meaning[0].lower()}{meaning[1:]}" if like else meaning
        blocks.append(f"{lead}{teller.sentence(first)} {meaning}")
    return [*blocks, _found(case, headlines)] if "search" in about else blocks


def _found(case: Case, headlines: pl.DataFrame) -> str:
    search = case.about["search"]
    searched = f"A search of {counted(search['tested'], 'narrower comparison')}"
    if not search["flagged"]:
        return f"{searched} flagged none."
    if not search["headlines"]:
        found = f"{searched} flagged {search['flagged']:,}, but none stands out from the rest."
        explained = f" {search['explained']:,} are not confirmed like for like."
        return found + explained * bool(search["explained"])
    found = f"{searched} found {counted(search['headlines'], 'headline')}"
    if headlines.is_empty():
        return f"{found}."
    where = case.words(headlines["context"][0])
    if search["headlines"] == 1:
        return f"{found}: where {where}."
    return (
        f"{found}; the strongest is where {where}. Together they fall short by about "
        f"{round(case.figures['headline_shortfall']):,} decisions, counting each person once."
    )


def _tiles(teller: Teller, judged: pl.DataFrame) -> list[tuple[str, str]]:
    used, about = teller.case.manifest["records"]["used"], teller.case.about
    tiles = [
        (f"{used:,}", "records audited"),
        (percent(about["adverse_records"] / used), f"{teller.outcomes[0].lower()} overall"),
        (
            f"{judged.filter(verdict='flagged').height:,} of {judged.height:,}",
            "planned comparisons flagged",
        ),
    ]
    if "search" in about:
        tiles.append((f"{about['search']['headlines']:,}", "headline contexts"))
    return tiles


def _cards(teller: Teller, rows: pl.DataFrame) -> list[Block]:
    return [
        Card(
            verdict=row["verdict"] or "none",
            label=teller.meaning(row),
            id=row["id"],
            sentence=teller.sentence(row),
            blocks=[Table(teller.table(row)), Facts(teller.facts(row))],
            sql=counting_sql(teller.case, row),
        )
        for row in rows.iter_rows(named=True)
    ]


def _listing(teller: Teller, rows: pl.DataFrame, caption: str) -> list[Block]:
    header = [
        "Group",
        "People",
        f"{teller.outcomes[0]} rate",
        "Others",
        "Adverse ratio",
        "Impact ratio",
        "Verdict",
    ]
    cells = [
        [gaps.labelled(teller, row), f"{row['n1']:,}"]
        # The rates of a handful of people would give their decisions away.
        + (
            [
                percent(row["p1"]),
                percent(row["p2"]),
                ratio(row["slift"]),
                ratio(row["impact"]),
                row["verdict"] or "none",
            ]
            if row["measure"]
            else [*"----", "too few"]
        )
        for row in rows.head(_LISTED).iter_rows(named=True)
    ]
    more = f" The first {_LISTED} of {rows.height:,}; findings.csv has all." * (
        rows.height > _LISTED
    )
    return [Table([header, *cells], caption=caption + more)] if cells else []


def _others(teller: Teller, planned: pl.DataFrame, told: pl.DataFrame) -> list[Block]:
    return (
        _listing(teller, planned, "Every planned comparison.")
        if planned.height > told.height
        else []
    )


def _headlines(teller: Teller, headlines: pl.DataFrame) -> list[Block]:
    search = teller.case.about["search"]
    others = counted(search["flagged"] - search["headlines"], "other flagged context")
    where = "were found" if teller.case.is_partial else "are in findings.csv"
    rest = (
        f"{others} and {counted(search['leads'], 'lead')} {where}. A lead is past the threshold "
        "when taken alone, as a wide search finds by chance."
    )
    if not search["headlines"]:
        return ["No context stands out from its surroundings.", rest.replace("other ", "")]
    return [
        *_cards(teller, headlines.head(_CARDS)),
        *_listing(teller, headlines.slice(_CARDS), "Further headlines."),
        rest,
    ]


def _changes(teller: Teller, judged: pl.DataFrame, searched: pl.LazyFrame) -> list[Block]:
    cells = [
        [
            gaps.labelled(teller, row),
            *(f"{percent(row[f'{x}p1'])} v {percent(row[f'{x}p2'])}" for x in ("recorded_", "")),
            row["change"] or "-",
        ]
        for row in judged.head(_LISTED).iter_rows(named=True)
    ]
    tally = searched.group_by("change").len().drop_nulls().sort("change").collect().rows()
    counts = ", ".join(f"{n:,} {change}" for change, n in tally)
    header = ["Group", "Recorded adverse", "Model's adverse", "Disparity"]
    return [
        Table([header, *cells]),
        *[f"Contexts flagged on either side: {counts}."]
        * (bool(tally) and not teller.case.is_partial),
    ]


def _method(teller: Teller) -> list[str]:
    settings, about = teller.case.settings, teller.case.about
    method = [
        f"{thresholds(teller.criteria, of_errors=teller.of_errors)}.",
        f"A comparison is flagged if its whole {teller.level * 100:g}% interval is past the "
        "threshold, and an exact test confirms that."
        if teller.level
        else "Each comparison is judged by its value alone, with no allowance for chance.",
    ]
    if about["controls"]:
        method.append(
            "Like-for-like results compare people who are alike in "
            f"{enumerated(about['controls'])}, "
            "and combine those comparisons (Mantel-Haenszel)."
        )
    if search := about.get("search"):
        allowance = {
            "holm": "Holm's",
            "by": "Benjamini and Yekutieli's",
            "bh": "Benjamini and Hochberg's",
        }.get(settings["multiplicity"])
        method += [
            f"The search tried every context of up to {counted(search['depth'], 'item')} from "
            f"{counted(search['columns'], 'column')}. It tested the {search['tested']:,} that had "
            f"{settings['min_group']} records on each side, "
            + (
                f"and allows for that number by {allowance} method."
                if allowance and teller.level
                else "and makes no allowance for that number, so some flags will be chance."
            ),
            "A headline is a flagged context whose gap is larger than in its surroundings.",
        ]
    return method
