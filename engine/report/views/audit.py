"""The view of `measure` and `discover`."""

import polars as pl

from faircube.engine.discovery.question import ESTIMATORS
from faircube.engine.discovery.summary import SearchSummary
from faircube.engine.report import like_for_like
from faircube.engine.report.blocks import Block, Bullets, Line, Section, Table, Tiles, View
from faircube.engine.report.closing import audit_view
from faircube.engine.report.sentences import Narrator
from faircube.engine.report.views.audit_charts import audit_charts
from faircube.engine.report.views.comparison import comparison_table, finding_card, too_small
from faircube.engine.report.wording import counted, enumerated, hint, percent, thresholds, versus
from faircube.engine.result.data import ResultData
from faircube.engine.settings.options import AUTO_DEPTH, Output

_HEADLINES = 5
_WITHOUT_TABLE = 2
# A page has at most this many strata, cards in a section, and rows in a table.
_STRATA, _CARDS, _LISTED = 30, 20, 100
_ALLOWANCES = {"holm": "Holm", "by": "Benjamini-Yekutieli", "bh": "Benjamini-Hochberg"}
_SEARCH_LIMIT = (
    "A headline's boundaries are estimates. Having no headline does not prove that a gap is the "
    "same everywhere."
)
_ADVERSE = pl.col("verdict").is_in(["flagged", "lead"])


def view(data: ResultData, full: bool) -> View:
    manifest, narrator = data.manifest, Narrator(data.manifest)
    about, level = manifest.about, narrator.judging.level
    is_planned = pl.col("context").is_in(about.planned)
    planned = data.with_parts(data.detailed.filter(is_planned).collect())
    searched = data.detailed.filter(~is_planned)
    headlines = searched.filter("headline").collect()
    opening, lead = like_for_like.warnings(manifest), None
    if full:
        opening += _summary(narrator, planned, headlines)
    elif not about.search and (overall := planned.filter(context="TRUE")).height == 1:
        lead = narrator.lead(narrator.read(overall.row(0, named=True)))
        opening += [Line(lead, "strong")] if lead else []
    terms = [*narrator.question(), thresholds(manifest.thresholds, of_errors=narrator.of_errors)]
    terms += like_for_like.held_constant(manifest)
    if level and not about.search:
        terms.append(f"In brackets: {level * 100:g}% intervals")
    opening += [Bullets(terms)] if full else terms
    named = full or data.will_be_saved
    sections = _planned(narrator, planned, full, named, is_led=bool(lead))
    if about.search:
        many = planned["protected"].n_unique() > 1
        sections += _contexts(narrator, about.search, searched, headlines, full, named, many)
    if about.recorded:
        sections.append(_changes(narrator, data.table("changes"), full))
    if about.search:
        sections.append(Section("Search", [_extent(narrator, about.search, planned)]))
    if full:
        charts = audit_charts(narrator, planned, headlines, searched)
        sections.append(Section("The gaps in pictures", charts))
    title = "Audit of a model's decisions" if manifest.settings["model"] else "Audit of decisions"
    limits = [_SEARCH_LIMIT] if about.search else []
    return audit_view(manifest, full, title, opening, sections, _method(narrator), limits)


def _summary(narrator: Narrator, planned: pl.DataFrame, headlines: pl.DataFrame) -> list[Block]:
    about, judged = narrator.about, planned.drop_nulls("measure")
    among = f", among those where {about.truth}" if about.truth else ""
    blocks: list[Block] = [
        f"This audit asks whether the {'wrong' if about.truth else 'adverse'} decision "
        f"({about.counted}{among}) fell more often on some groups than on others, by "
        f"{enumerated(about.axes)}."
    ]
    flagged = judged.filter(verdict="flagged").height
    if judged.is_empty():
        blocks.append("No group was large enough to judge.")
    else:
        first = narrator.read(judged.row(0, named=True))
        said = [
            narrator.sentence(first),
            narrator.lead(first) or narrator.like_for_like(first),
            narrator.records_compared(first),
            narrator.reading(first),
        ]
        if judged.height > 1:
            tally = f"{flagged or 'none'} {'are' if flagged > 1 else 'is'} flagged"
            like = " like for like" if about.controls else ""
            said.insert(0, f"Of {counted(judged.height, 'planned comparison')}, {tally}{like}.")
        blocks.append(" ".join(filter(None, said)))
    used = narrator.manifest.records.used if narrator.manifest.records else 0
    tiles = [
        (f"{used:,}", "records audited"),
        (percent(about.adverse_records / used), f"{narrator.bad} rate overall"),
        (f"{flagged:,} of {judged.height:,}", "planned comparisons flagged"),
    ]
    if search := about.search:
        found = f"A search of {counted(search.tested, 'narrower comparison')} found "
        found += counted(search.headlines, "headline") if search.headlines else "no headline"
        for context in headlines["context"].head(1):
            joint = "; the strongest is" if search.headlines > 1 else ":"
            found += f"{joint} where {about.words(context)}"
        blocks.append(f"{found}.")
        tiles.append((f"{search.headlines:,}", "headline contexts"))
    return [*blocks, Tiles(tiles)]


def _planned(
    narrator: Narrator, planned: pl.DataFrame, full: bool, named: bool, *, is_led: bool
) -> list[Section]:
    words = narrator.about.words
    strata, left = planned.partition_by("context", maintain_order=True), []
    if full and len(strata) > _STRATA:
        strata.sort(
            key=lambda rows: (rows["context"][0] != "TRUE", rows.filter(_ADVERSE).is_empty())
        )
        flags = counted(pl.concat(strata[_STRATA:]).filter(verdict="flagged").height, "flag")
        more = f"{len(strata) - _STRATA:,} more, with {flags}, are in the findings."
        strata, left = strata[:_STRATA], [Section("Further strata", [more])]
    sections = []
    for rows in strata:
        tested = told = rows.drop_nulls("measure")
        blocks: list[Block] = []
        if tested.height > _WITHOUT_TABLE:
            blocks += _listed(narrator, tested, "group", full)
            if narrator.about.search:
                told = tested.filter(_ADVERSE).head(_WITHOUT_TABLE if full else 1)
        shown = (told.head(_CARDS) if full else told).iter_rows(named=True)
        leads = not (is_led and rows["context"][0] == "TRUE")
        blocks += [finding_card(narrator, x, full=full, named=named, leads=leads) for x in shown]
        blocks += too_small(narrator, rows.filter(pl.col("measure").is_null()))
        context = rows["context"][0]
        title = "Overall" if context == "TRUE" else f"Where {words(context)}"
        sections.append(Section(title, blocks))
    return sections + left


def _listed(
    narrator: Narrator, rows: pl.DataFrame, subject: str, full: bool, many: bool = False
) -> list[Block]:
    if not (full and rows.height > _LISTED):
        return [comparison_table(narrator, rows, subject, many=many)] if rows.height else []
    table = comparison_table(narrator, rows.head(_LISTED), subject, many=many)
    return [table, f"The first {_LISTED} of {rows.height:,}; the findings have all."]


def _contexts(
    narrator: Narrator,
    search: SearchSummary,
    searched: pl.LazyFrame,
    headlines: pl.DataFrame,
    full: bool,
    named: bool,
    many: bool,
) -> list[Section]:
    output = narrator.manifest.section(Output)
    told = headlines.head(_CARDS if full else output.top or _HEADLINES)
    blocks: list[Block] = [
        finding_card(narrator, row, full=full, named=named, number=number)
        for number, row in enumerate(told.iter_rows(named=True), start=1)
    ]
    figures = narrator.manifest.figures
    if search.headlines > 1 and (once := round(figures["headline_shortfall"])) > 0:
        blocks.append(f"Together: a shortfall of about {once:,}, counting each person once.")
    if search.headlines > told.height:
        more = counted(search.headlines - told.height, "more headline")
        blocks.append(f"{more}{hint(': raise --top', full)}.")
    if output.show not in ("flagged", "all"):
        searched = searched.filter("headline" if full else False)
    others = searched.slice(told.height).collect()
    return [
        Section("Headline contexts", [*blocks, *_other_contexts(search, full)]),
        Section("Other contexts", _listed(narrator, others, "context", full, many)),
    ]


def _other_contexts(search: SearchSummary, full: bool) -> list[str]:
    """What there is beyond the headlines, and how to read it."""
    if not search.tested:
        return ["No context is large enough to test."]
    sentences, flags, leads = [], hint(" (--show flagged)", full), hint(" (--show all)", full)
    others = search.flagged - search.explained - search.headlines
    if not search.flagged:
        sentences.append("No context is flagged.")
    elif others and not search.headlines:
        sentences.append(
            f"None stands out from its surroundings. Read the {counted(others, 'flagged context')} "
            f"as the overall gap, seen again{flags}."
        )
    elif others:
        sentences.append(
            f"{counted(others, 'other flagged context')}, not shown to add to these or to the "
            f"overall gap{flags}."
        )
    if search.explained:
        sentences.append(
            f"{counted(search.explained, 'flagged context')} not confirmed like for like: the "
            "controls may explain them, so none is a headline."
        )
    if search.echoes:
        sentences.append(
            f"{counted(search.echoes, 'lead')}: past the threshold taken alone. They repeat the "
            f"overall gap, and are not shown to differ from it{leads}."
        )
    if rest := search.leads - (search.echoes or 0):
        why = "a search this wide finds such contexts by chance"
        if search.echoes is None:
            why = "such contexts can be chance, or repeat an overall gap"
        which = "other lead" if search.echoes else "lead"
        sentences.append(
            f"{counted(rest, which)}: past the threshold taken alone, but {why}{leads}."
        )
    elif not (search.flagged or search.leads):
        sentences.append("No leads either: none is past the threshold even when taken alone.")
    return sentences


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


def _extent(narrator: Narrator, search: SearchSummary, planned: pl.DataFrame) -> str:
    if not (search.columns and search.depth):
        return "No column was left to make contexts from."
    judging, groups = narrator.judging, planned["protected"].n_unique()
    allowance = "make no allowance for the search, so some flags will be chance"
    if judging.level and judging.multiplicity in _ALLOWANCES:
        allowance = f"allow for all of them ({_ALLOWANCES[judging.multiplicity]})"
    whose = f" and for {groups} groups" if groups > 1 else ""
    stored, chosen = narrator.manifest.settings, ""
    if stored.get("depth_is_auto") and stored["depth"] < AUTO_DEPTH:
        chosen = " That depth was chosen as a deeper search would be slow; --depth overrides it."
    return (
        f"Contexts of up to {counted(search.depth, 'item')}, from "
        f"{counted(search.columns, 'column')}{whose}: {search.tested:,} tested, and "
        f"{search.repeats:,} the same as a wider one. The rest are too small to test, or were "
        f"planned. Verdicts {allowance}.{chosen}"
    )


def _method(narrator: Narrator) -> list[str]:
    about, method = narrator.about, []
    if about.search or not about.estimator:
        method.append(ESTIMATORS["raw"].method(narrator.judging))
    if about.estimator:
        method.append(ESTIMATORS[about.estimator].method(narrator.judging))
        method.append("A planned comparison's verdict is the like-for-like one.")
    if narrator.roles.cluster:
        method.append(like_for_like.CLUSTERS)
    if about.search:
        like = ", like for like too," if about.estimator else ""
        method.append(
            f"A context is tested if it has {narrator.judging.min_group} records on each side. A "
            f"headline is a flagged context{like} whose gap is larger than in its surroundings."
        )
    return method
