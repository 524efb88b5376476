"""The one view of an audit, on a screen or as a page, whatever its outcome."""

from dataclasses import replace
from pathlib import PurePath

from faircube.engine.report.audit import firmness, first_page, like_for_like, strata
from faircube.engine.report.audit.amounts import Amounts
from faircube.engine.report.audit.cards import card_of
from faircube.engine.report.audit.narrator import Narrator, strong
from faircube.engine.report.audit.peers import AmongPeers
from faircube.engine.report.audit.presence import Presence
from faircube.engine.report.audit.probabilities import Probabilities
from faircube.engine.report.audit.rates import Rates
from faircube.engine.report.audit.search import LIMIT, SearchView
from faircube.engine.report.blocks import Block, Bullets, Card, Charts, Line, Section, Table, View
from faircube.engine.report.closing import audit_view
from faircube.engine.report.wording import Row, counted, versus
from faircube.engine.result.data import CHANGES, ResultData
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import ADVERSE, AuditFindings, Findings
from faircube.engine.result.manifest import Manifest

_WITHOUT_TABLE, _LISTED = 2, 100
# On a screen and on a page.
_CARDS = (3, 20)
_SAME = (
    "These records come from the same file as the baseline's (its checksum is the same). Unless "
    "they are other rows of it, the verdicts below overstate the evidence."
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
    found, about = AuditFindings(data), data.manifest.about
    planned, overall, by = found.planned, found.planned.overall, found.planned.strata
    narrator = narrating(data, full, len(planned.groups))
    search = SearchView(narrator, about.search, found) if about.search else None
    lead = narrator.lead(overall.first) if len(overall) == 1 and not (full or search) else None
    opening = list[Block]([strong(str(lead))] if lead else [])
    opening += (
        [*narrator.introduction(planned), Bullets(narrator.terms())] if full else narrator.terms()
    )
    sections = [Section("Overall", family(narrator, overall, leads=not lead))]
    if by:
        sections += [Section(*each) for each in narrator.of_strata(by)]
        sections += _strata(narrator, overall, by)
    sections.append(_baseline(narrator, found.inherited))
    sections += search.contexts() if search else []
    sections += [_changes(narrator, data)] if about.recorded else []
    sections += [search.extent(len(planned.groups))] if search else []
    if full:
        listed = overall if by.context_count > strata.FEW else planned
        front = [first_page.planned(narrator, listed + found.inherited, planned + found.inherited)]
        front += [first_page.headlines(search)] if search else []
        drawn = narrator.charts(found, listed)
        sections[:0] = [*front, Section("The gaps in pictures", [Charts(drawn)] if drawn else [])]
    how = [*method(narrator), *(search.method() if search else ())]
    opening += narrator.caveats() + [like_for_like.ROUNDED] * found.has_rounded
    limits = [LIMIT] if search else []
    if "challenges" in data.tables and data.table("challenges").height:
        limits.append(firmness.LIMIT)
        sections += [] if full else [Section("", [Line(firmness.LIMIT, "aside")])]
    return audit_view(data.manifest, full, narrator.title, opening, sections, how, limits)


def method(narrator: Narrator) -> list[str]:
    return narrator.method() + [like_for_like.CLUSTERS] * bool(narrator.manifest.allows_for)


def _strata(narrator: Narrator, overall: Findings, by: Findings) -> list[Section]:
    if by.context_count > strata.FEW:
        return [strata.section(narrator, overall, by)]
    title, tests = strata.title(narrator), strata.tests(narrator, overall)
    if not narrator.parts_strata:
        return [Section(title, [*tests, *family(narrator, by, without_table=0)])]
    words = narrator.about.words
    apart = [
        Section(f"Where {words(x.first.context)}", family(narrator, x)) for x in by.by_context()
    ]
    return [*apart, Section(title, tests)]


def family(
    narrator: Narrator, rows: Findings, *, leads: bool = True, without_table: int = _WITHOUT_TABLE
) -> list[Block]:
    """Tell of some planned findings. Beside a table, a screen has cards only for what matters."""
    full, is_search = narrator.full, narrator.about.search is not None
    is_brief = not full and narrator.manifest.settings.get("show") != "all"
    tested = told = rows.tested
    blocks: list[Block] = []
    if len(tested) > without_table:
        # A page has it in front.
        blocks += [] if full else [narrator.table(tested, "group")]
        if is_search:
            told = tested.having(*ADVERSE)[: _WITHOUT_TABLE if full else 1]
        elif is_brief:
            told = tested.notable.by_verdict()[: _CARDS[0]]
    # A section of one context names it in its title.
    is_titled = bool(without_table)
    for finding in told[: _CARDS[1]] if full else told:
        card = card_of(narrator, finding, leads=leads)
        blocks.append(replace(card, subject=narrator.who(finding)) if is_titled else card)
    if is_brief and not is_search and (more := len(tested) - len(told)):
        noun = "group" if is_titled else "comparison"
        rest = counted(more, f"other {noun}") if told else f"each {noun}"
        blocks.append(Line(f"For the detail of {rest}: --show all.", "aside"))
    return blocks + narrator.unjudged(rows.untested, with_context=not is_titled)


def _baseline(narrator: Narrator, rows: Findings) -> Section:
    about, baseline = narrator.about, narrator.roles.baseline
    if not baseline:
        return Section("", [])
    name, blocks = PurePath(baseline).name, list[Block]()
    if rows:
        blocks = [
            f"{counted(len(rows), 'headline')} from the baseline {name}, counted again and "
            f"tested as planned{', and so left out of the search' if about.search else ''}. That "
            "is a fair test only on records that the baseline did not see."
        ]
        blocks += [Line(_SAME, "warning")] if about.baseline_is_same else []
    elif not about.baseline_untested:
        blocks = [f"The baseline {name} has no headline, so only its bands are used."]
    if about.baseline_untested:
        blocks.append(
            f"Not tested, as this audit does not compare the same two groups: "
            f"{counted(about.baseline_untested, 'headline')} of the baseline."
        )
    told = rows.judged
    if len(told) > _CARDS[0]:
        blocks.append(narrator.table(told, "context"))
        told = told.having(*ADVERSE)
    blocks += (card_of(narrator, x) for x in told.by_verdict()[: _CARDS[narrator.full]])
    return Section("Headlines of the baseline", [*blocks, *narrator.unjudged(rows.unjudged)])


def _changes(narrator: Narrator, data: ResultData) -> Section:
    rows, words = data.table("changes").select(CHANGES), narrator.about.words
    cells = [
        [
            words(group) + ("" if context == "TRUE" else f", where {words(context)}"),
            *(versus(*rates[:2]), versus(*rates[2:]), change or "-"),
        ]
        for group, context, *rates, change in (rows.head(_LISTED) if narrator.full else rows).rows()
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
