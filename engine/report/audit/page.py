"""The one view of an audit, on a screen or as a page, whatever its outcome."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from faircube.engine.report.audit import firmness, first_page, like_for_like, strata, tables
from faircube.engine.report.audit.amounts import Amounts
from faircube.engine.report.audit.cards import card_of
from faircube.engine.report.audit.first_page import Part
from faircube.engine.report.audit.narrator import Narrator
from faircube.engine.report.audit.peers import AmongPeers
from faircube.engine.report.audit.presence import Presence
from faircube.engine.report.audit.probabilities import Probabilities
from faircube.engine.report.audit.rates import Rates
from faircube.engine.report.audit.search import LIMIT
from faircube.engine.report.blocks import Block, Card, Charts, Line, Section, Table, View, appendix
from faircube.engine.report.charts import Chart
from faircube.engine.report.closing import audit_view
from faircube.engine.report.wording import Row, counted, versus
from faircube.engine.result.data import CHANGES, ResultData
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import ADVERSE, AuditFindings, Findings
from faircube.engine.result.manifest import Manifest

_WITHOUT_TABLE, _LISTED = 2, 100
# On a screen and on a page: cards in the detail, findings told in brief, and a table's rows.
_CARDS, _TOLD, _ROWS = (3, 20), (2, 3), (6, 14)
_OVERSTATED = (
    "A headline was picked for its gap, which may therefore be somewhat overstated. Its interval "
    "and p do not allow for the search."
)
_SAME = (
    "These records come from the same file as the baseline's (its checksum is the same). Unless "
    "they are other rows of it, the verdicts on its headlines overstate the evidence."
)


def narrator_of(manifest: Manifest) -> Narrator:
    """Pick the words for an audit's kind of outcome."""
    if manifest.variant == "benchmark":
        return (AmongPeers if manifest.settings.get("peers_of") else Presence)(manifest)
    if manifest.variant == "probability":
        return Probabilities(manifest)
    return Amounts(manifest) if manifest.about.outcome else Rates(manifest)


def narrating(data: ResultData, full: bool, groups: int) -> Narrator:
    """Pick the words for a result that compares so many groups, on a page or on a screen."""
    shows_ids = full or data.will_be_saved
    return replace(
        narrator_of(data.manifest), full=full, shows_ids=shows_ids, has_many_groups=groups > 1
    )


def card(manifest: Manifest, row: Row) -> Card:
    return card_of(narrator_of(manifest), Finding.of(row, manifest.about))


def recount(manifest: Manifest, row: Row) -> str:
    return narrator_of(manifest).recount(Finding.of(row, manifest.about))


def view(data: ResultData, full: bool) -> View:
    part = part_of(data, full)
    terms = part.narrator.terms()
    return whole_view(data.manifest, [part], part.narrator.title, terms, sections(part))


def part_of(data: ResultData, full: bool, name: str = "") -> Part:
    found = AuditFindings(data)
    return Part(narrating(data, full, len(found.planned.groups)), found, name)


def whole_view(
    manifest: Manifest,
    parts: Sequence[Part],
    title: str,
    terms: list[str],
    own: Sequence[Section],
    *,
    said: Sequence[Block] = (),
    method: Sequence[str] = (),
    limits: Sequence[str] = (),
    picture: Chart | None = None,
) -> View:
    """Put the answer, and what is `said` with it, before some sections."""
    narrator, full = parts[0].narrator, parts[0].narrator.full
    is_crowded = len(parts) > 1 or (len(parts[0].planned.groups) > 1 and bool(narrator.roles.by))
    most = (not full and parts[0].search and manifest.settings.get("top")) or _TOLD[full] - (
        is_crowded and not full
    )
    opening = first_page.opening(parts, first_page.leading(parts, most))
    opening[1:1] = said
    warnings = [f"Not judged: {x}." for x in manifest.about.unaudited]
    warnings += [_SAME] * any(
        x.narrator.about.baseline_is_same and x.found.inherited for x in parts
    )
    opening += [Line(x, "warning") for x in warnings]
    opening += [like_for_like.ROUNDED] * any(x.found.has_rounded for x in parts)
    how, limits = list(method), list(limits)
    for part in parts:
        how += [*like_for_like.how(part.narrator.about), *part.narrator.method()]
        how += [like_for_like.CLUSTERS] * bool(part.narrator.manifest.allows_for)
        how += part.search.method() if part.search else []
        limits += [LIMIT] * bool(part.search)
        data = part.found.data
        limits += [firmness.LIMIT] * bool(
            "challenges" in data.tables and data.table("challenges").height
        )
    if not full:
        terms = terms + narrator.in_brackets()
        own = [*own, Section("", like_for_like.how(narrator.about), in_appendix=True)]
    elif narrator.basis and not narrator.about.controls:
        terms = [*terms, "Held constant: nothing"]
    picture = picture or (first_page.picture(parts) if full else None)
    own = [_without(x, picture) for x in own] if picture else own
    how, limits = ([*dict.fromkeys(x)] for x in (how, limits))
    return audit_view(
        manifest, full, title, opening, own, how, limits, terms=terms, picture=picture, picks=False
    )


def _without(section: Section, picture: Chart) -> Section:
    """Leave out any chart that the first page has drawn already."""

    def subject(chart: Chart) -> object:
        return type(chart), sorted(getattr(chart, "labels", ()))

    blocks: list[Block] = []
    for block in section.blocks:
        if not isinstance(block, Charts):
            blocks.append(block)
        elif others := [x for x in block.charts if subject(x) != subject(picture)]:
            blocks.append(Charts(others))
    return replace(section, blocks=blocks)


def sections(part: Part) -> list[Section]:
    """Write one audit's tables, and then its detail for the appendix."""
    narrator, found, search = part.narrator, part.found, part.search
    full, overall, by = narrator.full, found.planned.overall, found.planned.strata
    is_whole = not full and narrator.manifest.shows_detail
    rows, most = (overall if full else overall.tested).by_verdict(), _ROWS[full]
    groups = tables.listed(narrator, rows, len(rows) if is_whole else most)
    groups = groups if full or len(rows) > 1 else []
    shown = [Section("The figures" * full, [*groups, *tables.unjudged(narrator, overall.untested)])]
    detail = [Section("Overall", family(narrator, overall))]
    if full and len(rows) > most:
        detail.insert(0, Section("Every group", tables.listed(narrator, rows, tables.LISTED)))
    if by:
        brief = (
            []
            if is_whole and by.context_count > strata.FEW
            else strata.in_brief(narrator, overall, by, most)
        )
        categories = [Section(*each) for each in narrator.of_strata(by)]
        shown += [Section(strata.title(narrator), brief)]
        shown += [replace(x, blocks=x.blocks[:1]) for x in categories if not is_whole]
        detail += [*categories, *_strata(narrator, overall, by)]
    if narrator.roles.baseline:
        said = _baseline(narrator, found.inherited)
        table = tables.listed(narrator, found.inherited.judged.by_verdict(), most, "context")
        shown.append(Section("Headlines of the baseline", [*said, *table]))
        detail.append(Section("Headlines of the baseline", _inherited(narrator, found.inherited)))
    if search:
        table = tables.listed(narrator, found.headlines, most, "context")
        table = [*table, _OVERSTATED] if table and (full or len(found.headlines) > 1) else []
        others = [*filter(None, [" ".join(search.others())])]
        shown.append(Section("Headlines" if full or table else "", [*table, *others]))
        shown += search.contexts()
        detail.append(search.extent(len(found.planned.groups)))
    shown += [_changes(narrator, found.data)] if narrator.about.recorded else []
    if full and (
        drawn := narrator.charts(found, overall if by.context_count > strata.FEW else found.planned)
    ):
        detail.insert(0, Section("The gaps in pictures", [Charts(drawn)]))
    return sorted([*appendix(detail), *shown], key=lambda x: x.in_appendix)


def _strata(narrator: Narrator, overall: Findings, by: Findings) -> list[Section]:
    if by.context_count > strata.FEW:
        return [strata.section(narrator, overall, by)]
    title, tests = strata.title(narrator), strata.tests(narrator, overall)
    every = tables.listed(narrator, by.judged.worst_first(), tables.LISTED) if narrator.full else []
    if not narrator.parts_strata:
        return [Section(title, [*tests, *every, *family(narrator, by, is_titled=False)])]
    words = narrator.about.words
    apart = [
        Section(f"Where {words(x.first.context)}", family(narrator, x)) for x in by.by_context()
    ]
    return [*apart, Section(title, [*tests, *every])]


def family(narrator: Narrator, rows: Findings, *, is_titled: bool = True) -> list[Block]:
    """Tell of some planned findings in full. A section of one context names it in its title."""
    told = rows.tested.by_verdict()
    if narrator.about.search and len(told) > _WITHOUT_TABLE:
        told = told.having(*ADVERSE)[:_WITHOUT_TABLE]
    blocks: list[Block] = []
    for finding in told[: _CARDS[1]] if narrator.full else told:
        card = card_of(narrator, finding)
        blocks.append(replace(card, subject=narrator.who(finding)) if is_titled else card)
    return blocks + narrator.unjudged(rows.untested, with_context=not is_titled)


def _baseline(narrator: Narrator, rows: Findings) -> list[Block]:
    about, baseline = narrator.about, narrator.roles.baseline or ""
    name, blocks = PurePath(baseline).name, list[Block]()
    if rows:
        blocks = [
            f"{counted(len(rows), 'headline')} from the baseline {name}, counted again and "
            f"tested as planned{', and so left out of the search' if about.search else ''}. That "
            "is a fair test only on records that the baseline did not see."
        ]
    elif not about.baseline_untested:
        blocks = [f"The baseline {name} has no headline, so only its bands are used."]
    if about.baseline_untested:
        blocks.append(
            f"Not tested, as this audit does not compare the same two groups: "
            f"{counted(about.baseline_untested, 'headline')} of the baseline."
        )
    return blocks + tables.unjudged(narrator, rows.unjudged)


def _inherited(narrator: Narrator, rows: Findings) -> list[Block]:
    told = rows.judged.by_verdict()
    is_cut = len(told) > _ROWS[narrator.full]
    table = tables.listed(narrator, told, tables.LISTED, "context") if is_cut else []
    return [*table, *(card_of(narrator, x) for x in told[: _CARDS[narrator.full]])]


def _changes(narrator: Narrator, data: ResultData) -> Section:
    rows, words = data.table("changes").select(CHANGES), narrator.about.words

    def told(rate: float | None) -> float | None:
        return 1 - rate if narrator.is_favourable and rate is not None else rate

    cells = [
        [
            words(group) + ("" if context == "TRUE" else f", where {words(context)}"),
            *(versus(*map(told, rates[:2])), versus(*map(told, rates[2:])), change or "-"),
        ]
        for group, context, *rates, change in (rows.head(_LISTED) if narrator.full else rows).rows()
    ]
    blocks: list[Block] = [
        f"Recorded as adverse: {narrator.about.recorded}",
        Table(
            ["group", f"recorded {narrator.shown}", f"model's {narrator.shown}", "disparity"], cells
        ),
    ]
    if tally := narrator.about.changes:
        kinds = ("inherited", "removed", "added", "unclear")
        counts = ", ".join(f"{tally.get(kind, 0):,} {kind}" for kind in kinds)
        blocks.append(f"Contexts flagged on either side: {counts}.")
    return Section("Beside the recorded decisions", blocks)
