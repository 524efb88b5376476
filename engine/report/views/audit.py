"""The view of `measure` and `discover`."""

import polars as pl

from faircube.engine.audit.question import ESTIMATORS
from faircube.engine.report import like_for_like
from faircube.engine.report.blocks import Block, Bullets, Card, Line, Section, Table, View
from faircube.engine.report.closing import audit_view
from faircube.engine.report.sentences import Narrator
from faircube.engine.report.views import first_page
from faircube.engine.report.views.audit_charts import audit_charts, with_slift_limits
from faircube.engine.report.views.baseline import baseline_section
from faircube.engine.report.views.comparison import comparison_table, finding_card, too_small
from faircube.engine.report.views.decision_strata import DecisionStrata
from faircube.engine.report.views.search import LIMIT, SearchView
from faircube.engine.report.views.strata import FEW
from faircube.engine.report.wording import Row, counted, enumerated, thresholds, versus
from faircube.engine.result.data import ResultData

_WITHOUT_TABLE = 2
# A page has at most this many cards in a section, and rows in a table.
_CARDS, _LISTED = 20, 100
_ON_SCREEN = 3
_ADVERSE = pl.col("verdict").is_in(["flagged", "lead"])


def view(data: ResultData, full: bool) -> View:
    manifest, narrator = data.manifest, Narrator(data.manifest)
    about = manifest.about
    is_planned = pl.col("context").is_in(about.planned)
    planned = data.with_parts(data.detailed.filter(is_planned).collect())
    is_inherited = pl.col("id").is_in(about.baseline)
    inherited = data.with_parts(data.detailed.filter(is_inherited).collect())
    searched = data.detailed.filter(~is_planned, ~is_inherited)
    headlines = data.with_parts(searched.filter("headline").collect())
    named, groups, search = full or data.will_be_saved, planned["protected"].n_unique(), None
    if about.search:
        search = SearchView(
            narrator,
            about.search,
            full,
            lambda row, number: finding_card(narrator, row, full=full, named=named, number=number),
            lambda rows: _listed(narrator, rows, "context", full, groups > 1),
            data,
        )
    opening, lead = like_for_like.warnings(manifest), None
    if not (full or about.search) and (overall := planned.filter(context="TRUE")).height == 1:
        lead = narrator.lead(narrator.read(overall.row(0, named=True)))
        opening += [Line(lead, "strong")] if lead else []
    opening += (
        [_question(narrator), Bullets(terms(narrator, full))] if full else terms(narrator, full)
    )
    every = pl.concat([planned, inherited]).unique("id", maintain_order=True)

    def placed(row: Row) -> Card:
        return finding_card(narrator, row, full=full, named=named, placed=True)

    by, overall = DecisionStrata(narrator, full, placed), planned.filter(context="TRUE")
    if planned["context"].n_unique() - 1 > FEW:
        sections = planned_sections(narrator, overall, full, named, is_led=bool(lead))
        sections.append(by.section(overall, planned.filter(pl.col("context") != "TRUE")))
        planned = overall
    else:
        sections = planned_sections(narrator, planned, full, named, is_led=bool(lead))
        sections.append(Section(by.title, by.tests(overall)))
    sections.append(
        baseline_section(
            narrator,
            inherited,
            full,
            placed,
            lambda rows: [
                comparison_table(narrator, rows, "context", many=groups > 1, planned=True)
            ],
        )
    )
    if search:
        sections += search.contexts(searched, headlines)
    if about.recorded:
        sections.append(_changes(narrator, data.table("changes"), full))
    if search:
        sections.append(search.extent(groups))
    if full:
        page = first_page.of_decisions(narrator)
        listed = pl.concat([planned, inherited]).unique("id", maintain_order=True)
        listed = with_slift_limits(narrator, listed)
        front = [page.planned(listed, _tally(narrator, every), every.height - listed.height)]
        front += [page.headlines(search, headlines)] if search else []
        charts = audit_charts(narrator, planned, headlines, searched)
        sections = [*front, Section("The gaps in pictures", charts), *sections]
    title = "Audit of a model's decisions" if manifest.settings["model"] else "Audit of decisions"
    how = [*method(narrator), *(search.method() if search else ())]
    return audit_view(manifest, full, title, opening, sections, how, [LIMIT] if search else [])


def terms(narrator: Narrator, full: bool) -> list[str]:
    manifest, level = narrator.manifest, narrator.judging.level
    lines = [*narrator.question(), thresholds(manifest.thresholds, of_errors=narrator.of_errors)]
    lines += like_for_like.held_constant(manifest)
    if level and (full or not manifest.about.search):
        lines.append(f"In brackets: {level * 100:g}% intervals")
    return lines


def _question(narrator: Narrator) -> str:
    about = narrator.about
    among = f", among those where {about.truth}" if about.truth else ""
    return (
        f"This audit asks whether the {'wrong' if about.truth else 'adverse'} decision "
        f"({about.counted}{among}) fell more often on some groups than on others, by "
        f"{enumerated(map(narrator.labels.column, about.axes))}."
    )


def _tally(narrator: Narrator, planned: pl.DataFrame) -> list[Block]:
    """How many are flagged, and the first of them all in words."""
    if (judged := planned.drop_nulls("measure")).is_empty():
        return ["No group was large enough to judge."]
    first = narrator.read(judged.row(0, named=True))
    said = [
        narrator.tally(planned) if judged.height > 1 else None,
        narrator.sentence(first),
        narrator.lead(first) or narrator.like_for_like(first),
        None if narrator.lead(first) else narrator.records_compared(first),
        narrator.reading(first),
    ]
    return [" ".join(filter(None, said))]


def planned_sections(
    narrator: Narrator, planned: pl.DataFrame, full: bool, named: bool, *, is_led: bool = False
) -> list[Section]:
    """Beside a table, a screen has cards only for what matters, unless all are asked for."""
    words, sections = narrator.about.words, []
    is_brief = not full and narrator.manifest.settings.get("show") != "all"
    for rows in planned.partition_by("context", maintain_order=True):
        tested = told = rows.drop_nulls("measure")
        blocks: list[Block] = []
        if tested.height > _WITHOUT_TABLE:
            # A page has it in front.
            blocks += [] if full else _listed(narrator, tested, "group", full)
            if narrator.about.search:
                told = tested.filter(_ADVERSE).head(_WITHOUT_TABLE if full else 1)
            elif is_brief:
                told = tested.filter(_matters(tested)).head(_ON_SCREEN)
        shown = (told.head(_CARDS) if full else told).iter_rows(named=True)
        leads = not (is_led and rows["context"][0] == "TRUE")
        blocks += [finding_card(narrator, x, full=full, named=named, leads=leads) for x in shown]
        if is_brief and not narrator.about.search and (more := tested.height - told.height):
            rest = counted(more, "other group") if told.height else "each group"
            blocks.append(Line(f"For the detail of {rest}: --show all.", "aside"))
        blocks += too_small(narrator, rows.filter(pl.col("measure").is_null()))
        context = rows["context"][0]
        title = "Overall" if context == "TRUE" else f"Where {words(context)}"
        sections.append(Section(title, blocks))
    return sections


def _matters(rows: pl.DataFrame) -> pl.Expr:
    """An adverse verdict, with the controls or without them; or a significant gap."""
    verdicts = pl.col([name for name in ("verdict", "raw_verdict") if name in rows])
    is_significant = pl.col("significant") if "significant" in rows else pl.lit(False)
    return pl.any_horizontal(verdicts.is_in(["flagged", "lead"])) | is_significant


def _listed(
    narrator: Narrator, rows: pl.DataFrame, subject: str, full: bool, many: bool = False
) -> list[Block]:
    if not (full and rows.height > _LISTED):
        return [comparison_table(narrator, rows, subject, many=many)] if rows.height else []
    table = comparison_table(narrator, rows.head(_LISTED), subject, many=many)
    return [table, f"The first {_LISTED} of {rows.height:,}; the findings have all."]


def _changes(narrator: Narrator, rows: pl.DataFrame, full: bool) -> Section:
    recorded = "recorded_p1", "recorded_p2"
    cells = [
        [narrator.who_and_where(row), versus(row, *recorded), versus(row), row["change"] or "-"]
        for row in (rows.head(_LISTED) if full else rows).iter_rows(named=True)
    ]
    blocks: list[Block] = [
        f"Recorded as adverse: {narrator.about.recorded}",
        Table(["group", "recorded adverse", "model's adverse", "disparity"], cells),
    ]
    if tally := narrator.about.changes:
        kinds = ("inherited", "removed", "added", "unclear")
        counts = ", ".join(f"{tally.get(kind, 0):,} {kind}" for kind in kinds)
        blocks.append(f"Contexts flagged on either side: {counts}.")
    return Section("Beside the recorded decisions", blocks)


def method(narrator: Narrator) -> list[str]:
    about, lines = narrator.about, []
    if not about.estimator or (about.search and not narrator.is_confirmed):
        lines.append(ESTIMATORS["raw"].method(narrator.judging))
    if about.estimator:
        lines.append(ESTIMATORS[about.estimator].method(narrator.judging))
        whose = "Every" if narrator.is_confirmed else "A planned comparison's"
        lines.append(f"{whose} verdict is the like-for-like one.")
    if narrator.manifest.thresholds.keys() == {"slift", "impact"}:
        lines.append(
            f"In tables, slift is the group's {narrator.bad} rate divided by its reference's, and "
            f"impact is the same for the {'correct' if narrator.of_errors else 'favourable'} rate."
        )
    if narrator.roles.cluster:
        lines.append(like_for_like.CLUSTERS)
    return lines
