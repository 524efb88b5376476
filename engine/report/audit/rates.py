"""The words of a decision: of adverse rates or, under --truth, of errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from faircube.engine.audit.estimators import ESTIMATORS
from faircube.engine.measures import MEASURES, one_way
from faircube.engine.report.audit import like_for_like, rate_charts, rate_facts
from faircube.engine.report.audit.narrator import Brief, Narrator, strong
from faircube.engine.report.audit.readings import marked
from faircube.engine.report.blocks import Block, Facts, Table, marked_table
from faircube.engine.report.charts import Chart
from faircube.engine.report.references import chosen_references
from faircube.engine.report.wording import (
    amount,
    counted,
    measure_in_words,
    measure_name,
    p_phrase,
    percent,
    thresholds,
    versus,
)
from faircube.engine.result.finding import Figure, Finding
from faircube.engine.result.findings import ADVERSE, AuditFindings, Findings
from faircube.sql.expected import with_expected
from faircube.sql.records import sides_sql


@dataclass(frozen=True)
class Rates(Narrator):
    """Tells how often each side had the adverse decision, or a wrong one."""

    parts_strata = True

    @property
    def title(self) -> str:
        is_of_model = self.manifest.settings["model"]
        return "Audit of a model's decisions" if is_of_model else "Audit of decisions"

    @property
    def scale(self) -> str:
        of = " of the adverse decision" * self.is_favourable
        return "log odds of being let off" if self.manifest.lets_off else f"log odds{of}"

    @property
    def of_errors(self) -> bool:
        return self.about.truth is not None

    def terms(self) -> list[str]:
        about, noun = self.about, self.labels.terms.get("records", "records")
        n, used = about.adverse_records, self.manifest.records.used if self.manifest.records else 0
        n = used - n if self.is_favourable else n
        share = f"({n:,} of {used:,} {noun}, {percent(n / used if used else None)})"
        lines = [f"{self.shown.capitalize()} decision: {self._decision} {share}"]
        if self.of_errors:
            kind = self.roles.errors or "false-adverse"
            lines = [f"Error ({kind}): {about.counted}, among those where {about.truth} {share}"]
        if self.manifest.lets_off:
            lines.append(
                "A group is harmed if it is let off less often, so ratios and gaps are of the "
                "decisions among these records"
            )
        elif self.roles.errors == "false-favourable":
            lines.append("These errors are favours: a flag means that the group got more of them.")
        lines.append(thresholds(self.manifest.thresholds, of_errors=self.measures_errors))
        return [*lines, *chosen_references(about), *like_for_like.held_constant(self.manifest)]

    @property
    def _decision(self) -> str | None:
        return self.about.favourable if self.is_favourable else self.about.counted

    def method(self) -> list[str]:
        about, is_confirmed, lines = self.about, self.reader.is_confirmed, []
        if not about.estimator or (about.search and not is_confirmed):
            lines.append(ESTIMATORS["decision", None].method(self.judging))
        if about.estimator:
            lines.append(ESTIMATORS["decision", about.estimator].method(self.judging))
            whose = "Every" if is_confirmed else "A planned comparison's"
            lines.append(f"{whose} verdict is the like-for-like one.")
        return lines

    def read(self, rows: Findings) -> list[Finding]:
        return list(rows.with_limits("slift", "impact", *["olift"] * self.full))

    def brief(self, finding: Finding) -> Brief:
        if finding.measure is None:
            return Brief(["There are too few records to judge."])
        reader, is_like = self.reader, self.reader.is_like(finding)
        is_sound = not is_like or (
            rate_facts.is_estimated(finding) and like_for_like.is_sound(finding)
        )
        lead = self.lead(finding) if is_like and is_sound else None
        is_lost = is_like and not lead and finding.controlled.controlled_method == "strata"
        effect = self._effect_of_controls(finding)
        lost = self._compared(finding) if is_lost else like_for_like.uncompared(finding)
        return Brief(
            [self._sentence(finding)],
            [str(lead or ""), self._how_large(finding) if is_sound else None],
            [*self.sure(finding), None if effect == rate_facts.OPEN else effect],
            [lost, like_for_like.idle(finding), reader.edges(finding)],
        )

    def _how_large(self, finding: Finding) -> str | None:
        """Give the ratio of the rates that are told, the people, and any other judged figure."""
        is_like = self.reader.is_like(finding)
        estimate = finding.final if is_like else finding.raw

        def said(measure: str) -> str:
            figure = rate_facts.both(finding, measure)[is_like]
            if math.isinf(figure.value) and 0 < figure.lower < math.inf:
                return self._meaning(measure, f"at least {amount(measure, figure.lower)}")
            if not math.isfinite(figure.value):
                return ""
            limits = self.limits(figure, partial(amount, measure))
            return self._meaning(measure, amount(measure, figure.value)) + limits

        parts, judged = [said(self._first_measure)], self._judged_measure(finding)
        if (more := estimate.shortfall) > 0.5:
            than = "for like records of the reference" if is_like else "at the reference's rate"
            doubt = ", if the gap is real" * bool(
                self.judging.level and not estimate.p <= 1 - self.judging.level
            )
            parts.append(f"about {counted(round(more), self.harm)} than {than}{doubt}")
        start = "Like for like, that" if is_like else "Raw, that" if self.about.controls else "That"
        sentences = [f"{start} is {': '.join(filter(None, parts))}."] * any(parts)
        if judged != self._first_measure and said(judged):
            sentences.append(f"The verdict is on another figure: {said(judged)}.")
        return " ".join(sentences)

    @property
    def _first_measure(self) -> str:
        """The ratio of the rates that are told, unless the user chose a measure for them."""
        first, *others = self.manifest.thresholds or ["slift"]
        first = self._as_told(first, bool(self.about.controls))
        return "impact" if self.is_favourable else "slift" if others else first

    @staticmethod
    def _as_told(measure: str, is_like: bool) -> str:
        """Like for like, a measure that is judged either way has a figure for one way alone."""
        return one_way(measure) if is_like else measure

    def _judged_measure(self, finding: Finding) -> str:
        """Name the measure that a verdict rests on. `within` rests on both of the two defaults."""
        bars, first = self.manifest.thresholds, self._first_measure
        is_like = self.reader.is_like(finding)
        if len(bars) < 2:
            return self._as_told(next(iter(bars), first), is_like)
        slift, impact = (rate_facts.both(finding, x)[is_like] for x in ("slift", "impact"))
        is_past = {"slift": slift.lower >= bars["slift"], "impact": impact.upper < bars["impact"]}
        if finding.verdict in ADVERSE:
            other = self._like_measure(finding) if is_like else str(finding.measure)
            looks = {"slift": slift.value >= bars["slift"], "impact": impact.value < bars["impact"]}
            past = [x for each in (is_past, looks) for x in (first, other, *each) if each.get(x)]
            return next(iter(past), other)
        is_open = {"slift": slift.upper >= bars["slift"], "impact": impact.lower < bars["impact"]}
        others = [x for x in is_open if is_open[x] and finding.verdict == "inconclusive"]
        return first if first in others or not others else others[0]

    def subject(self, finding: Finding) -> str:
        is_planned = finding.is_planned
        return (
            super().subject(finding) if is_planned else f"where {self.about.words(finding.context)}"
        )

    def recount(self, finding: Finding) -> str:
        sides, of = (finding.protected, finding.reference), self.manifest.recount
        assert of
        counts = sides_sql("an", sides, of.where(finding.context), of.adverse, of.weight)
        return with_expected(counts, finding.coefficients, sides[0], of.weight, "logit")

    def lead(self, finding: Finding) -> like_for_like.Lead | None:
        if not rate_facts.is_estimated(finding):
            return None
        limits = self.gap_limits(finding, finding.final.gap)
        return like_for_like.lead(finding, partial(self.gap, finding), limits, " points")

    def told(self, finding: Finding, lead: like_for_like.Lead | None) -> Sequence[Block | None]:
        full, impact, reader = self.full, finding.impact, self.reader
        counts: list[Block | None] = [self._counts(finding)]
        if full:
            # Where there are controls, it is their figure that gets quoted.
            said = self._sentence(finding)
            counts = [said if finding.adjusted else strong(said), self._two_by_two(finding)]
        elif not finding.is_planned:
            counts.insert(0, f"{self.who(finding)}.")
        if finding.measure is None:
            return [*counts, "There are too few records to judge."]
        is_led = bool(impact and self.lead(finding))
        top = lead.blocks(full) if lead and impact else []
        controlled = self._like_for_like(finding)
        if full and controlled and not is_led:
            top, controlled = [strong(controlled)], None
        raw = [Facts(rate_facts.raw(self, finding, is_led=is_led))] if full or impact else []
        like = rate_facts.controlled(self, finding) if is_led else []
        is_in_table = impact and finding.measure in ("slift", "impact") and finding.verdict
        size = None if is_in_table else self._size(finding, finding.measure)
        people, controlled = (None, None) if impact else (self._people(finding), controlled)
        sizes = [people, self._direction(finding), controlled]
        if finding.adjusted and (reader.is_confirmed or finding.held):
            sizes.append(sizes.pop(0))
        return [
            *([*top, *counts, *raw, *like] if full else [*top, *like, *counts, *raw]),
            *(size, *sizes, self._compared(finding), self._effect_of_controls(finding)),
            *(reader.reading(finding), reader.edges(finding)),
        ]

    def _counts(self, finding: Finding) -> str:
        sides = map(self.side, finding.sides)
        group, reference = (f"{x.count:,} of {x.n:,} ({percent(x.rate)})" for x in sides)
        what = "Wrong for" if self.of_errors else f"{self.shown.capitalize()} for"
        return f"{'Let off:' if self.manifest.lets_off else what} {group}, against {reference}."

    def _sentence(self, finding: Finding) -> str:
        """Say who is compared with whom, where, and on which decision."""
        about, others = self.about, self.about.words(finding.reference)
        held = [about.truth or about.pool, not finding.is_overall and about.words(finding.context)]
        where = f"Where {' and '.join(x for x in held if x)}" if any(held) else "Overall"
        noun = self.labels.terms.get("records", "records" if self.roles.cluster else "people")
        whom = "for whom" if noun == "people" else "where"
        if others != "everyone else":
            others = f"those {'of' if others.startswith('any other ') else whom} {others}"
        kind = "a wrong" if self.of_errors else f"the {self.shown}"
        what = f"had {kind} decision ({self._decision})"
        if "adverse" in self.labels.terms and not self.of_errors:
            what = f"were {self._decision}"
        elif self.roles.stages:
            what = str(self._decision)
        group, reference = map(self.side, finding.sides)
        return (
            f"{where}, {group.count:,} of the {group.n:,} {noun} {whom} "
            f"{about.words(finding.protected)} ({percent(group.rate)}) {what}, "
            f"against {percent(reference.rate)} of {others}."
        )

    def _two_by_two(self, finding: Finding) -> Table:
        bad, good = (self.labels.terms.get(side, side) for side in ("adverse", "favourable"))
        rows = [
            [
                self.about.words(who),
                *(f"{n:,}" for n in (x.count, x.n - x.count, x.n)),
                percent(self.side(x).rate),
            ]
            for who, x in zip((finding.protected, finding.reference), finding.sides, strict=True)
        ]
        sides = ("wrong", "right") if self.of_errors else (bad, good)
        return Table(["", *sides, "total", f"{self.shown} rate"], rows)

    def _size(self, finding: Finding, measure: str) -> str | None:
        """Give the measure that was judged, with its interval."""
        size, level = finding.size, self.judging.level
        if not size:
            return (
                None
                if finding.verdict
                else f"The {self._name(measure)} is 0 / 0 here, which is undefined."
            )
        value, lower, upper = (amount(measure, x) for x in size)
        is_bounded = level and not math.isnan(size.lower)
        limits = f" ({level * 100:g}% interval {lower} to {upper})" if is_bounded else ""
        if is_bounded and math.isinf(size.value) and size.lower > 0:
            value, limits = f"At least {lower}", f" (a {level * 100:g}% interval with no upper end)"
        said = f"{self._meaning(measure, value)}{limits}."
        is_like = self.about.estimator not in (None, "strata") or self.reader.is_confirmed
        return f"Raw: {said}" if finding.adjusted and (is_like or finding.held) else said

    def _people(self, finding: Finding) -> str | None:
        is_like = finding.adjusted and (self.reader.is_confirmed or finding.held)
        if not (more := (finding.final if is_like else finding.raw).shortfall) > 0.5:
            return None
        than = "like records of the reference would have" if is_like else "at the reference's rate"
        return f"About {counted(round(more), self.harm)} than {than}."

    def _direction(self, finding: Finding) -> str | None:
        raw, level = finding.raw, self.judging.level
        if raw.shortfall >= 0:
            return None
        way = "higher" if self.is_favourable else "lower"
        lower = f"In the raw counts the group's {self.shown} rate is {way} than its reference's"
        if self.manifest.lets_off:
            lower = "In the raw counts the group was let off more often than its reference"
        if level and not raw.p <= 1 - level:
            return f"{lower}, by no more than chance could give." if raw.p > 0 else f"{lower}."
        if self.roles.errors == "false-favourable" and not self.manifest.lets_off:
            return f"{lower}: it got fewer of these favours, which is to its disadvantage."
        return f"{lower}, which is in its favour."

    def _like_for_like(self, finding: Finding) -> str | None:
        if not rate_facts.is_estimated(finding):
            return None
        measure, like = self._like_measure(finding), finding.final
        figure = like.measures[measure]
        value = self.written(measure, figure)
        if not math.isfinite(figure.value):
            is_bounded = 0 < figure.lower < math.inf
            value = f"At least {amount(measure, figure.lower)}" if is_bounded else "inf"
        return f"Like for like: {self._meaning(measure, value)}; {p_phrase(like.p)}."

    def _compared(self, finding: Finding) -> str | None:
        method = finding.controlled.controlled_method or self.about.estimator
        if not finding.adjusted or method != "strata":
            return self.fitted(finding)
        n, left = finding.n, finding.controlled.records_compared
        if left == n:
            return None
        if not left:
            return "No stratum holds both sides, so like cannot be compared with like."
        sentence = (
            f"Like for like compares {left:,} of the {n:,} records ({percent(left / n)}): "
            f"{n - left:,} are in strata with only one side"
        )
        return f"{sentence}, and it says nothing of those." if left < n / 2 else f"{sentence}."

    def _effect_of_controls(self, finding: Finding) -> str | None:
        if not finding.caution and not rate_facts.is_estimated(finding):
            return None
        said = rate_facts.effect_of_controls(finding, 1 - (self.judging.level or 0.95))
        return said or self.reader.raw_verdict(finding)

    def _meaning(self, measure: str, size: str) -> str:
        return measure_in_words(measure, size, of_errors=self.measures_errors)

    def _name(self, measure: str) -> str:
        return measure_name(measure, of_errors=self.measures_errors)

    def written(self, measure: str, figure: Figure) -> str:
        """Write a measure with its interval."""
        write = partial(amount, measure)
        return write(figure.value) + self.limits(figure, write)

    def _like_measure(self, finding: Finding) -> str:
        """Name the raw measure, unless like for like only the other is past its threshold."""
        bars, like = self.manifest.thresholds, finding.final.measures
        if len(bars) > 1 and finding.adjusted and not math.isnan(like["slift"].lower):
            is_slift = like["slift"].lower >= bars["slift"]
            if is_slift != (0 < like["impact"].upper < bars["impact"]):
                return "slift" if is_slift else "impact"
        return one_way(finding.measure or "slift")

    def columns(self, rows: Sequence[Finding]) -> tuple[list[str], list[str]]:
        first, judged = self._first_measure, [self._judged_measure(x) for x in rows]
        measures = [*dict.fromkeys([first, *judged])]
        ratios = [*dict.fromkeys(map(self._name, [*measures, "olift"]))]
        gaps = ["raw gap", "like-for-like gap", "records compared"]
        what = "a wrong decision" if self.of_errors else f"the {self.shown} decision"
        what = "getting past that step" if self.roles.stages else f"{what} ({self._decision})"
        key = [f"Each side's rate is of {what}. Gaps are in percentage points"]
        key[0] += (
            ", and they and the ratios are of the adverse decision."
            if self.manifest.lets_off
            else "."
        )
        for measure in measures:
            example = "0.5" if MEASURES[measure].lower_is_worse else "2"
            said = f"{'An' if self._name(measure)[0] in 'aeio' else 'A'} {self._name(measure)} of"
            key.append(f"{said} {example} means {self._meaning(measure, example)}.")
        if any(map(self.reader.is_like, rows)):
            key.append("The ratios and p are like for like, unless they are marked raw.")
        key += [f"§ The verdict is on the {self._name(x)}." for x in measures[1:]]
        return ["group", "reference", *gaps, *ratios], key

    def mark(self, finding: Finding) -> str:
        return "§" * bool(finding.verdict and self._judged_measure(finding) != self._first_measure)

    def figures(self, finding: Finding) -> dict[str, str]:
        is_like, sides = self.reader.is_like(finding), map(self.side, finding.sides)
        counts = (f"{percent(x.rate)} ({x.count:,} of {x.n:,})" for x in sides)
        cells = dict(zip(("group", "reference"), counts, strict=True)) | self.gaps(finding)
        if finding.controlled.informative is False:
            # The controls fix the decision, so a gap of 0 says nothing.
            return cells | {"like-for-like gap": "-"}
        bars = (self._as_told(x, is_like) for x in self.manifest.thresholds)
        for measure in ("slift", "impact", "olift", *bars):
            figure = rate_facts.both(finding, measure)[is_like]
            if measure == "olift" and measure not in map(one_way, self.manifest.thresholds):
                figure = rate_facts.odds(self, figure)
            raw = "raw " * bool(self.about.controls and not is_like)
            cells[self._name(measure)] = raw + self.written(measure, figure) if figure else "-"
        return cells

    def table(self, rows: Findings, subject: str) -> Table:
        words, is_best = self.about.words, "best" in self.roles.reference
        read = self.read(rows)
        is_judged = self.reader.is_confirmed or all(x.is_planned for x in read)
        is_like = bool(self.about.controls) and is_judged
        measures = {self._judged_measure(x) for x in read}
        is_named_each = is_like or len(measures) > 1

        def cells(row: Finding) -> list[str]:
            # A fixed reference is named in the header, and would crowd out the group here.
            label = self.who(row) if is_best else words(row.protected)
            if subject != "group":
                is_named = self.has_many_groups or is_best
                label = words(row.context) + (f" [{label}]" if is_named else "")
            measure = self._judged_measure(row)
            figure = rate_facts.both(row, measure)[bool(is_like or row.held)]
            name = f"{self._name(measure).removesuffix(' ratio')} " * is_named_each
            value = name + amount(measure, figure.value)
            value = value if figure and row.controlled.informative is not False else "-"
            return [label, f"{row.sides[0].n:,}", versus(*self.rates(row)), value, marked(row)]

        references = {words(row.reference) for row in read}
        against = references.pop() if len(references) == 1 else "its reference"
        is_rest = set(self.roles.reference) <= {"auto", "rest"} and not self.about.references
        if is_rest and against == "its reference":
            against = "the rest"
        judged = "ratio" if is_named_each else self._name(next(iter(measures), "slift"))
        judged = "like for like" if is_like else judged
        header = [f"{subject} (against {against})", "size", self.shown, judged, "verdict"]
        return marked_table(header, list(map(cells, read)))

    def chart(self, rows: Sequence[Finding], title: str, labels: list[str]) -> Chart:
        first, bars = self._first_measure, self.manifest.thresholds
        first = first if first in bars else next(iter(bars))
        others = (f" A row can also be flagged by its {self._name(x)}." for x in bars if x != first)
        caption = (
            f"A line is an interval. A flag needs all of it past the threshold.{''.join(others)}"
        )
        return rate_charts.intervals(self, rows, first, title, labels, caption)

    def picture(self, rows: Sequence[Finding], part: str) -> Chart:
        if self.about.controls:
            return super().picture(rows, part)
        title = f"{self.shown.capitalize()} rates" + f": {part}" * bool(part)
        labels, rates = [*map(self.who_and_where, rows)], [*map(self.rates, rows)]
        return rate_charts.bars(
            title, labels, rates, f"{self.shown} rate, with nothing held constant"
        )

    def charts(self, found: AuditFindings, planned: Findings) -> list[Chart]:
        return rate_charts.charts(self, found, planned)
