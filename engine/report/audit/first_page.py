"""What an audit says first, on a screen or a page: the answer, and its main findings in brief."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from faircube.engine.report.audit import like_for_like
from faircube.engine.report.audit.cards import brief_card
from faircube.engine.report.audit.narrator import Narrator, strong
from faircube.engine.report.audit.search import SearchView
from faircube.engine.report.audit.tables import verdict_key
from faircube.engine.report.blocks import Block, Line
from faircube.engine.report.charts import Chart
from faircube.engine.report.wording import counted, enumerated
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import ADVERSE, VERDICTS, AuditFindings, Findings

_NAMED, _DRAWN = 3, 5
_SIGNIFICANT = "Significant: chance alone would seldom give such a gap."
_LIKE = "Like for like: between records that are alike in the controls, which are held constant."


@dataclass(frozen=True)
class Part:
    """One audit of a result: its only one, a step of a funnel, or a kind of error."""

    narrator: Narrator
    found: AuditFindings
    name: str = ""

    @property
    def planned(self) -> Findings:
        return self.found.planned + self.found.inherited

    @property
    def search(self) -> SearchView | None:
        summary = self.narrator.about.search
        return SearchView(self.narrator, summary, self.found) if summary else None


class Told(NamedTuple):
    """A finding, and the audit that it is of."""

    part: Part
    finding: Finding

    @property
    def place(self) -> str:
        words, finding = self.part.narrator.about.words, self.finding
        where = "" if finding.is_overall else f" and {words(finding.context)}"
        is_raw = self.part.narrator.about.controls and not self.part.narrator.reader.is_like(
            finding
        )
        asides = ", ".join(filter(None, [self.part.name, "raw" * bool(is_raw)]))
        return f"where {words(finding.protected)}{where}" + f" ({asides})" * bool(asides)


def leading(parts: Sequence[Part], most: int) -> list[Told]:
    """Pick the findings to tell, the worst first. A lone group's overall one is always told."""
    ranked = []
    for part in parts:
        planned, found = part.found.planned, part.found
        strata = planned.strata.judged.notable
        kinds = (
            planned.overall.tested.notable.by_verdict(),
            found.headlines,
            found.inherited.judged.notable.by_verdict(),
            strata.worst_first() if strata else strata,
        )
        for kind, rows in enumerate(kinds):
            for x in part.narrator.read(rows[: max(most, _DRAWN)]):
                weight = ADVERSE.index(x.verdict) if x.verdict in ADVERSE else 3 - bool(x.shows_gap)
                ranked.append((weight, kind, Told(part, x)))
    told = [each for *_, each in sorted(ranked, key=lambda x: x[:2])][:most]
    whole = parts[0].found.planned.overall.tested.by_verdict()
    if whole and (len(whole) == 1 or not told):
        first = Told(parts[0], parts[0].narrator.read(whole[:1])[0])
        if not any(x.part is first.part and x.finding.id == first.finding.id for x in told):
            told = [*told[: max(most - 1, 1)], first]
    return told


def opening(parts: Sequence[Part], told: Sequence[Told]) -> list[Block]:
    """Write the answer, and then each finding that is `told`, with what must be read beside it."""
    narrator = parts[0].narrator
    blocks: list[Block] = [strong(_answer(parts)), *filter(None, [" ".join(_extent(parts))])]
    blocks += (brief_card(x.part.narrator, x.finding, x.part.name) for x in told)
    blocks += narrator.caveats()
    if narrator.full and (verdicts := [x.finding.verdict or "" for x in told]):
        level = narrator.judging.level
        brackets = f"In brackets is the range that chance allows, a {level * 100:g}% interval."
        key = [
            *verdict_key(narrator, ["flagged", *verdicts]),
            *[_SIGNIFICANT, brackets] * bool(level),
        ]
        key += [_LIKE] * bool(narrator.about.controls)
        blocks.append(Line(" ".join(key), "aside"))
    return blocks


def _answer(parts: Sequence[Part]) -> str:
    narrator = parts[0].narrator
    if not any(x.planned.judged or x.found.headlines for x in parts):
        return "No comparison has a verdict, so nothing is shown or ruled out."
    gap = "estimated gap" if narrator.manifest.variant == "probability" else "gap"
    one = f"{'an' if gap[0] == 'e' else 'a'} {gap}"
    either_way = any(name.endswith("_max") for name in narrator.manifest.thresholds)
    if places := _places(parts, lambda rows: rows.having("flagged")):
        said = f"{one} is flagged {places}."
    elif places := _places(parts, lambda rows: rows.showing_a_gap(either_way).judged):
        one += " against the group" * (not either_way)
        said = f"{one} is statistically significant {places}. "
        is_sized = narrator.reader.has_threshold and narrator.manifest.variant != "benchmark"
        said += f"None is flagged{', as none is shown to be past the threshold' * is_sized}."
    elif places := _places(parts, lambda rows: rows.having("lead")):
        said = f"no {gap} is flagged. There is a lead, which is not confirmed, {places}."
    else:
        is_open = any(x.planned.having("inconclusive") for x in parts)
        said = f"no {gap} is flagged." + " Nor is one ruled out: the records cannot tell." * is_open
    said = narrator.basis + said
    return said[0].upper() + said[1:]


def _places(parts: Sequence[Part], pick: Callable[[Findings], Findings]) -> str:
    """Name the first few findings of some kind, and count the rest."""
    each = [(x, pick(x.planned.overall).by_verdict()) for x in parts]
    each += [(x, pick(x.found.headlines)) for x in parts]
    each += [(x, rows.worst_first()) for x in parts if (rows := pick(x.planned.strata))]
    named = [Told(part, x).place for part, rows in each for x in rows[:_NAMED]][:_NAMED]
    more = sum(len(rows) for _, rows in each) - len(named)
    return "; ".join([*named, *[f"and in {counted(more, 'more comparison')}"] * bool(more)])


def _extent(parts: Sequence[Part]) -> Iterator[str]:
    """Count the verdicts, and say what any search found."""
    planned = [x.planned for x in parts]
    if (n := sum(map(len, planned))) > 1:
        counts = {x: sum(len(rows.having(x)) for rows in planned) for x in VERDICTS}
        counts["with no verdict"] = n - sum(counts.values())
        names = {"lead": "lead" if counts["lead"] == 1 else "leads"}
        tally = enumerated(f"{k:,} {names.get(x, x)}" for x, k in counts.items() if k)
        yield f"Of {n:,} planned comparisons: {tally}."
        if counts["inconclusive"]:
            yield "Inconclusive does not mean cleared."
    for part in parts:
        if part.search:
            yield f"{part.name.capitalize()}: " * bool(part.name) + part.search.outcome()


def picture(parts: Sequence[Part]) -> Chart | None:
    """Draw the leading findings of one audit, and then its other groups as far as there is room."""
    if not (told := leading(parts, _DRAWN)):
        return None
    part = told[0].part
    rows = [x.finding for x in told if x.part is part]
    rest = part.narrator.read(part.found.planned.overall.judged.by_verdict()[:_DRAWN])
    rows += [x for x in rest if x.id not in {y.id for y in rows}]
    rows = [x for x in rows if x.verdict and not x.withheld]
    # A picture has no room for a caution.
    if not (rows := [x for x in rows if like_for_like.is_sound(x)][:_DRAWN]):
        return None
    chart, n = part.narrator.picture(rows, part.name), len(part.planned) + len(part.found.headlines)
    cut = f" ({len(rows)} of {n:,} comparisons)" * (len(rows) < n)
    return replace(chart, title=chart.title + cut)
