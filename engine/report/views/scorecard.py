"""The view of `scorecard`."""

from collections.abc import Iterator

import polars as pl

from faircube.engine.report.audit.rate_charts import bars
from faircube.engine.report.audit.tables import VERDICTS as MEANINGS
from faircube.engine.report.blocks import (
    Block,
    Bullets,
    Card,
    Charts,
    Code,
    Facts,
    Line,
    Section,
    Table,
    View,
    appendix,
    marked_table,
)
from faircube.engine.report.charts import LINES, Chart
from faircube.engine.report.closing import audit_view
from faircube.engine.report.labels import Labels
from faircube.engine.report.references import chosen_references
from faircube.engine.report.views.scorecard_charts import scorecard_charts
from faircube.engine.report.wording import (
    Row,
    counted,
    hint,
    percent,
    points,
    ratio,
    ratio_and_interval,
    some,
    thresholds,
)
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Manifest
from faircube.engine.scoring.tables import LEAST_CLOSED, MOST_COST
from faircube.engine.settings.options import Judging
from faircube.sql import quoting
from faircube.sql.records import counts_sql

_NAMES = {
    "base_rate": "base rate",
    "selection_rate": "selection rate",
    "fpr": "false positive rate",
    "fnr": "false negative rate",
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
    "auc": "AUC",
}
_VERDICTS = {"selection_rate": "", "fpr": "fpr_", "fnr": "fnr_"}
_PLAINLY = {
    "selection_rate": "Rated favourably (selected)",
    "fpr": "Rated adverse, of those who turned out well",
    "fnr": "Rated favourably, of those who turned out badly",
}
_DRAWN, _ON_SCREEN, _LISTED, _CARDS = 5, 8, 100, 20
# On a screen and on a page, so many groups have a table of gaps.
_GAPS = (1, 3)
_METHOD = (
    "Rates have Wilson's intervals, and AUC has one of the same form with DeLong's variance. A gap "
    "is the group less its reference, with Newcombe's interval.",
    "A rate's verdict is that of a planned comparison: it is flagged if its whole interval is past "
    "the threshold, and an exact test confirms that. Each of the three rates is its own family.",
)
_LIMITS = ("The truth is taken as given. If it is itself biased, equal errors can hide that.",)


def view(data: ResultData, full: bool) -> View:
    manifest, every = data.manifest, data.detailed.collect()
    name, judging = every["score"][0], manifest.section(Judging)
    rows = every.filter(score=name)
    large = rows.filter(pl.col("n") >= judging.min_group)
    shown = large.head(_LISTED if full else _ON_SCREEN)
    named = Labels.of(manifest.heading.label).column(name)
    terms = [*_terms(manifest, named), *chosen_references(manifest.about)]
    compared = _worst_first(large.drop_nulls("reference"))
    parity = _parity(data.table("parity").filter(score=name), large, manifest)
    sections = [
        Section("By group", [*_by_group(shown), *_left_out(rows, large, shown, judging, full)]),
        Section("Gaps to the reference", _gaps(manifest, compared, _GAPS[full])),
        Section("Parity", parity, in_appendix=True),
    ]
    if "candidates" in data.tables:
        sections.append(Section("Candidate scores", _candidates(data.table("candidates"))))
    if full:
        cards = [card(manifest, row) for row in shown.head(_CARDS).iter_rows(named=True)]
        drawn = list(scorecard_charts(data, name, large["protected"].head(len(LINES)).to_list()))
        gaps = _gaps(manifest, compared, _LISTED) if compared.height > _GAPS[full] else []
        pictures = Section("The scores in pictures", [Charts(drawn)] if drawn else [])
        sections += appendix([Section("Every gap", gaps), pictures, Section("Each group", cards)])
    method = list(_METHOD)
    if manifest.allows_for:
        method.append(
            "Each rate's records are divided by its design effect, and so count as fewer."
        )
    picture = _selected(compared.head(_DRAWN), large.height) if full else None
    opening, title = _answer(manifest, compared, full), f"Scorecard of {named}"
    return audit_view(
        manifest, full, title, opening, sections, method, _LIMITS, terms=terms, picture=picture
    )


def _selected(rows: pl.DataFrame, groups: int) -> Chart | None:
    if (rows := rows.drop_nulls("selection_rate_gap")).is_empty():
        return None
    rates = [(x, x - gap) for x, gap in rows["selection_rate", "selection_rate_gap"].rows()]
    cut = f" ({rows.height} of {groups:,} groups)" * (rows.height < groups)
    return bars(f"Who is selected{cut}", rows["group"].to_list(), rates, "selection rate")


def _worst_first(rows: pl.DataFrame) -> pl.DataFrame:
    verdicts = pl.col(f"{start}verdict" for start in _VERDICTS.values())
    rank = pl.min_horizontal(verdicts.replace_strict({"flagged": 0, "lead": 1}, default=2))
    return rows.with_columns(rank=rank).sort("rank", maintain_order=True)


def _answer(manifest: Manifest, rows: pl.DataFrame, full: bool) -> list[Block]:
    """Say whose rates are flagged, and tell the worst group's in plain words."""
    verdicts = [x for start in _VERDICTS.values() for x in rows[f"{start}verdict"].drop_nulls()]
    if not verdicts:
        return [Line("No gap has a verdict, so nothing is shown or ruled out.", "strong")]
    flagged, leads = ([f"where {x}" for x in rows.filter(rank=at)["group"]] for at in range(2))
    said = f"a gap is flagged {some(flagged)}." if flagged else "no gap is flagged."
    if leads and not flagged:
        said += f" There is a lead, which is not confirmed, {some(leads)}."
    if "inconclusive" in verdicts:
        said += f" Of {counted(len(verdicts), 'verdict')}, {verdicts.count('inconclusive')} "
        said += "cannot tell, and so do not rule a gap out."
    row = rows.row(0, named=True)
    told = [
        f"{words}: {percent(row[name])} against {percent(row[name] - row[f'{name}_gap'])}, a gap "
        f"in points of {_gap(row, name)}; {_verdict(row, name)}."
        for name, words in _PLAINLY.items()
        if row[f"{name}_gap"] is not None
    ]
    if (fewer := -(row["selection_rate_gap"] or 0) * row["n"]) > 0.5:
        told[0] += (
            f" That is about {fewer:,.0f} fewer, of {row['n']:,}, than at the reference's rate."
        )
    used = " ".join(told)
    key = [x for verdict, x in MEANINGS.items() if f"; {verdict}" in used and full]
    key += ["* The gap itself is statistically significant."] * ("*." in used)
    subject = f"{row['group']}, against {manifest.about.words(row['reference'])}"
    worst = "flagged" if flagged else "lead" if leads else ""
    blocks: list[Block] = [Bullets(told), *[Line(" ".join(key), "aside")] * bool(key)]
    return [
        Line(f"With nothing held constant, {said}", "strong"),
        Card(verdict=worst, label=worst, subject=subject, blocks=blocks),
    ]


def _verdict(row: Row, name: str) -> str:
    if (start := _VERDICTS.get(name)) is None:
        return "-"
    verdict: str = row[f"{start}verdict"] or "no verdict"
    return verdict + "*" * bool(
        verdict in ("inconclusive", "within") and row[f"{start}significant"]
    )


def recount(manifest: Manifest, row: Row) -> str:
    assert manifest.recount
    adverse, truth, tests = row["adverse_sql"], row["truth_sql"], {"n": "TRUE"}
    if adverse:
        tests["selected"] = f"NOT ({adverse})"
    if adverse and truth:
        both = ((x, y) for x in (adverse, tests["selected"]) for y in (truth, f"NOT ({truth})"))
        tests |= dict(zip(("tp", "fp", "fn", "tn"), map(quoting.all_of, both), strict=True))
    return counts_sql(tests, row["protected"], manifest.recount.weight)


def card(manifest: Manifest, row: Row) -> Card:
    counts = (
        f"{x} {row[x]:,}" for x in ("n", "selected", "tp", "fp", "fn", "tn") if row[x] is not None
    )
    entries = [("records", ", ".join(counts))]
    for name, words in _NAMES.items():
        if row[name] is not None:
            gap = f"; gap {_gap(row, name)}" if row[f"{name}_gap"] is not None else ""
            lower, upper = (_value(name, row[f"{name}_{x}"]) for x in ("lower", "upper"))
            entries.append((words, f"{_value(name, row[name])} ({lower} to {upper}){gap}"))
    if row["impact"] is not None:
        entries.append(("impact ratio", ratio_and_interval(row, "impact", 1)))
    if row["brier"] is not None:
        entries.append(("Brier score", f"{row['brier']:.4f}"))
    against = f", against {manifest.about.words(row['reference'])}" if row["reference"] else ""
    cutoff = "" if row["cutoff"] is None else f" at {row['cutoff']:.6g}"
    blocks: list[Block] = [Facts(entries), Code("SQL that recounts it", recount(manifest, row))]
    return Card(
        subject=f"{row['group']}{against} ({row['score']}{cutoff})", id=row["id"], blocks=blocks
    )


def _terms(manifest: Manifest, name: str) -> list[str]:
    about, figures, settings = manifest.about, manifest.figures, manifest.settings
    terms = [f"Score: {name}; {settings['worse']} is worse"]
    if "adverse" in Labels.of(manifest.heading.label).terms and about.adverse:
        terms[0] += f"; the cut-off is {settings['cutoff']:g}, and a score equal to it is adverse"
    if about.adverse:
        selected = f"The rest are selected ({percent(figures['selection_rate'])})"
        terms += [f"Adverse decision, or positive: {about.adverse}. {selected}"]
        terms += [thresholds(manifest.thresholds)]
    if about.truth:
        overall = [f"base rate {percent(figures['base_rate'])}", f"AUC {figures['auc']:.3f}"]
        overall += (
            [] if figures["accuracy"] is None else [f"accuracy {percent(figures['accuracy'])}"]
        )
        overall += [] if figures["brier"] is None else [f"Brier score {figures['brier']:.4f}"]
        terms += [f"Turned out badly: {about.truth}", f"Overall: {', '.join(overall)}"]
    if manifest.cluster:
        terms.append(f"Related records: those with the same {manifest.cluster}")
    lacking = [
        x for x, given in (("--cutoff", about.adverse), ("--truth", about.truth)) if not given
    ]
    return (
        [*terms, f"With no {' or '.join(lacking)}, some figures are left out"] if lacking else terms
    )


def _value(name: str, value: float | None) -> str:
    return f"{value:.3f}" if name == "auc" and value is not None else percent(value)


def _gap(row: Row, name: str) -> str:
    gap, lower, upper = (
        f"{x:+.3f}" if name == "auc" else points(x)
        for x in (row[f"{name}_gap{end}"] for end in ("", "_lower", "_upper"))
    )
    return f"{gap} ({lower} to {upper})"


def _by_group(rows: pl.DataFrame) -> list[Block]:
    if rows.is_empty():
        return []
    names = [name for name in _NAMES if rows[name].count()]
    titles = ({"base_rate": "base", "selection_rate": "selected"}.get(x, x.upper()) for x in names)
    cells = [
        [row["group"], f"{row['n']:,}", *(_value(name, row[name]) for name in names)]
        for row in rows.iter_rows(named=True)
    ]
    bold = 2 + names.index("selection_rate") if "selection_rate" in names else None
    meanings = (
        "FPR: adverse among those who turned out well. FNR: selected among those who turned out "
        "badly. PPV and NPV: the shares of the adverse and of the selected that were right."
    )
    return [Table(["group", "n", *titles], cells, 1, meanings if "fpr" in names else "", bold)]


def _left_out(
    rows: pl.DataFrame, large: pl.DataFrame, shown: pl.DataFrame, judging: Judging, full: bool
) -> list[Block]:
    said: list[Block] = []
    if more := large.height - shown.height:
        said.append(f"The findings have {counted(more, 'more group')}{hint(' (--output)', full)}.")
    if small := rows.filter(pl.col("n") < judging.min_group)["group"].to_list():
        said += [
            f"Too small to judge (under {judging.min_group} records):",
            Bullets(small[:_LISTED]),
        ]
    return said


def _gaps(manifest: Manifest, rows: pl.DataFrame, most: int) -> list[Block]:
    shown, blocks = rows.head(most), list[Block]()
    for row in shown.iter_rows(named=True):
        if cells := list(_gap_cells(row)):
            against = f"{row['group']}, against {manifest.about.words(row['reference'])}:"
            blocks += [Line(against, "strong"), marked_table(["", "gap", "verdict"], cells)]
    if blocks and (others := rows.slice(shown.height)).height:
        adverse = others.filter(pl.col("rank") < 2).height
        blocks.append(
            f"And {counted(others.height, 'more group')}, {adverse or 'none'} with a flag or a "
            f"lead, in {'the findings' if rows.height > _LISTED else 'the appendix of the report'}."
        )
    if blocks:
        said = "The gaps in rates are in points."
        if rows["fnr_verdict"].count():
            said += " Each verdict asks whether the group has more adverse decisions, so false "
            said += "negatives are flagged for being few."
        blocks.append(said)
    return blocks


def _gap_cells(row: Row) -> Iterator[list[str]]:
    for name, words in _NAMES.items():
        if row[f"{name}_gap"] is None:
            continue
        yield [words, _gap(row, name), _verdict(row, name)]
        if name == "selection_rate" and row["impact"] is not None:
            yield ["  as an impact ratio", ratio_and_interval(row, "impact", 1), "-"]


def _parity(parity: pl.DataFrame, rows: pl.DataFrame, manifest: Manifest) -> list[Block]:
    names = {"demographic parity": "demographic_parity", "equal opportunity": "equal_opportunity"}
    names["equalised odds"] = "equalised_odds"
    cells = [
        [row["among"], words, f"{row[f'{name}_difference']:.3f}", ratio(row[f"{name}_ratio"])]
        for row in parity.iter_rows(named=True)
        for words, name in names.items()
        if row[f"{name}_difference"] is not None
    ]
    if not cells:
        return []
    # Early cases took the adverse decision.
    side = "favourable" if manifest.methods else "adverse"
    caption = (
        f"Of the {side} decision: the widest between any two groups, with no allowance for chance."
    )
    blocks: list[Block] = [Table(["among", "figure", "difference", "ratio"], cells, 2, caption)]
    if rows["base_rate"].count():
        blocks.append(
            "Where base rates differ, a score that is not perfect cannot make selection rates, "
            "error rates and predictive values all equal."
        )
    return blocks


def _candidates(rows: pl.DataFrame) -> list[Block]:
    marks = {True: "alternative", False: "no", None: "-"}
    cells = [
        [
            x["score"],
            ratio(x["lowest_impact"]),
            percent(x["accuracy"]),
            _value("auc", x["auc"]),
            marks[x["alternative"]],
        ]
        for x in rows.iter_rows(named=True)
    ]
    caption = f"Each selects {percent(rows['selection_rate'][0])}, by one cut-off for everyone."
    said = (
        f"An alternative closes at least {LEAST_CLOSED:.0%} of the first score's gap in selection, "
        f"and costs at most {MOST_COST * 100:g} point of accuracy. That is so of these records, "
        "and is not a test: try it on others."
    )
    if not rows["accuracy"].count():
        said = "With no --truth the cost in accuracy is unknown, so no alternative is marked."
    return [
        Table(["score", "lowest impact", "accuracy", "AUC", "marked"], cells, caption=caption),
        said,
    ]
