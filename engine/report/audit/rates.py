"""The words of a decision: of adverse rates or, under --truth, of errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from faircube.engine.audit.estimators import ESTIMATORS
from faircube.engine.measures import MEASURES, one_way
from faircube.engine.report.audit import like_for_like, rate_charts, rate_facts
from faircube.engine.report.audit.narrator import Figures, Narrator, strong
from faircube.engine.report.audit.readings import marked
from faircube.engine.report.blocks import Block, Facts, Table, marked_table
from faircube.engine.report.charts import Chart
from faircube.engine.report.references import chosen_references
from faircube.engine.report.wording import (
    amount,
    counted,
    enumerated,
    measure_in_words,
    measure_name,
    p_phrase,
    percent,
    points,
    thresholds,
    versus,
)
from faircube.engine.result.finding import Figure, Finding
from faircube.engine.result.findings import AuditFindings, Findings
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
        return "log odds of being let off" if self.manifest.lets_off else "log odds"

    @property
    def sides(self) -> str:
        if self.roles.stages:
            return "not advanced"
        is_named = "adverse" in self.labels.terms and not self.of_errors
        return str(self.about.adverse) if is_named else self.bad

    @property
    def of_errors(self) -> bool:
        return self.about.truth is not None

    def terms(self) -> list[str]:
        about, noun = self.about, self.labels.terms.get("records", "records")
        n, used = about.adverse_records, self.manifest.records.used if self.manifest.records else 0
        share = f"({n:,} of {used:,} {noun}, {percent(n / used if used else None)})"
        lines = [f"Adverse decision: {about.adverse} {share}"]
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
        lines += [*chosen_references(about), *like_for_like.held_constant(self.manifest)]
        return lines + (self.in_brackets() if self.full or not about.search else [])

    def introduction(self, planned: Findings) -> list[Block]:
        about = self.about
        among = f", among those where {about.truth}" if about.truth else ""
        often = "less" if self.manifest.lets_off else "more"
        return [
            f"This audit asks whether the {'wrong' if about.truth else 'adverse'} decision "
            f"({about.counted}{among}) fell {often} often on some groups than on others, by "
            f"{enumerated(map(self.labels.column, about.axes))}."
        ]

    def method(self) -> list[str]:
        about, is_confirmed, lines = self.about, self.reader.is_confirmed, []
        if not about.estimator or (about.search and not is_confirmed):
            lines.append(ESTIMATORS["decision", None].method(self.judging))
        if about.estimator:
            lines.append(ESTIMATORS["decision", about.estimator].method(self.judging))
            whose = "Every" if is_confirmed else "A planned comparison's"
            lines.append(f"{whose} verdict is the like-for-like one.")
        if self.manifest.thresholds.keys() == {"slift", "impact"}:
            lines.append(
                f"In tables, slift is the group's {self.measured} rate divided by its reference's, "
                "and impact is the same for the "
                f"{'correct' if self.measures_errors else 'favourable'} rate."
            )
        return lines

    def summary(self, planned: Findings) -> list[str | None]:
        first = planned.tested.first
        lead = self.lead(first)
        said = [str(lead)] if lead else [self._like_for_like(first), self._compared(first)]
        return [*super().summary(planned), self._sentence(first), *said, self.reader.reading(first)]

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
        return like_for_like.lead(
            finding, points, self.limits(finding.final.gap, points), " points"
        )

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
        group, reference = (f"{x.count:,} of {x.n:,} ({percent(x.rate)})" for x in finding.sides)
        what = "Wrong for" if self.of_errors else "Adverse for"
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
        what = f"had {'a wrong' if self.of_errors else 'the adverse'} decision ({about.counted})"
        if "adverse" in self.labels.terms and not self.of_errors:
            what = f"were {about.counted}"
        group, reference = finding.sides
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
                percent(x.rate),
            ]
            for who, x in zip((finding.protected, finding.reference), finding.sides, strict=True)
        ]
        sides = ("wrong", "right") if self.of_errors else (bad, good)
        return Table(["", *sides, "total", f"{self.bad} rate"], rows)

    def _size(self, finding: Finding, measure: str) -> str | None:
        """Give the measure that was judged, with its interval."""
        size, level = finding.size, self.judging.level
        if not size:
            return None if finding.verdict else f"{measure} is 0 / 0 here, which is undefined."
        value, lower, upper = (amount(measure, x) for x in size)
        is_bounded = level and not math.isnan(size.lower)
        limits = f"; {level * 100:g}% interval {lower} to {upper}" if is_bounded else ""
        if is_bounded and math.isinf(size.value) and size.lower > 0:
            value, limits = f"At least {lower}", f"; a {level * 100:g}% interval with no upper end"
        said = f"{self._meaning(measure, value)} ({measure}{limits})."
        is_like = self.about.estimator not in (None, "strata") or self.reader.is_confirmed
        return f"Raw: {said}" if finding.adjusted and (is_like or finding.held) else said

    def _people(self, finding: Finding) -> str | None:
        is_like = finding.adjusted and (self.reader.is_confirmed or finding.held)
        if not (more := (finding.final if is_like else finding.raw).shortfall) > 0.5:
            return None
        noun = "more error" if self.measures_errors else "more adverse decision"
        than = "like records of the reference would have" if is_like else "at the reference's rate"
        return f"About {counted(round(more), noun)} than {than}."

    def _direction(self, finding: Finding) -> str | None:
        raw, level = finding.raw, self.judging.level
        if raw.shortfall >= 0:
            return None
        lower = f"In the raw counts the group's {self.bad} rate is lower than its reference's"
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

    def shown_measure(self, finding: Finding) -> str:
        """Name the measure to show. Where neither default is passed, one serves for every row."""
        if len(self.manifest.thresholds) > 1 and finding.verdict in ("within", "inconclusive"):
            return "slift"
        return self._like_measure(finding) if finding.adjusted else str(finding.measure)

    def figures(self, finding: Finding) -> Figures:
        measure = self.shown_measure(finding)
        name = measure_name(measure, of_errors=self.measures_errors)
        example = "0.5" if MEASURES[measure].lower_is_worse else "2"
        said = f"{'An' if name[0] in 'aeio' else 'A'} {name} of {example} means "
        said += self._meaning(measure, example)
        is_shown = (measure == "impact") == self.manifest.lets_off
        said += "." if is_shown else ", which is 100% less the rate shown."
        raw, like = (
            self.written(measure, x) if x else "-" for x in rate_facts.both(finding, measure)
        )
        return Figures(versus(*(x.rate for x in finding.sides)), raw, like, name, said)

    def table(self, rows: Findings, subject: str) -> Table:
        words, is_best = self.about.words, "best" in self.roles.reference
        read = list(rows)
        is_judged = self.reader.is_confirmed or all(x.is_planned for x in read)
        is_like = bool(self.about.controls) and is_judged

        def cells(row: Finding) -> list[str]:
            # A fixed reference is named in the header, and would crowd out the group here.
            label = self.who(row) if is_best else words(row.protected)
            if subject != "group":
                is_named = self.has_many_groups or is_best
                label = words(row.context) + (f" [{label}]" if is_named else "")
            is_own = is_like or row.held
            measure = self._like_measure(row) if is_own else str(row.measure)
            value = amount(measure, (row.final.measures[measure] if is_own else row.size).value)
            rates = versus(*(side.rate for side in row.sides))
            return [label, f"{row.sides[0].n:,}", rates, f"{measure} {value}", marked(row)]

        references = {words(row.reference) for row in read}
        against = references.pop() if len(references) == 1 else "its reference"
        if set(self.roles.reference) <= {"auto", "rest"} and not self.about.references:
            against = "the rest"
        judged = "like for like" if is_like else "measure"
        header = [f"{subject} (against {against})", "size", self.bad, judged, "verdict"]
        return marked_table(header, list(map(cells, read)))

    def chart(self, rows: Findings, title: str, labels: list[str]) -> Chart:
        measure, *others = self.manifest.thresholds
        if not others:
            return rate_charts.intervals(self, list(rows), measure, title, labels)
        caption = "A line is an interval. A row can also be flagged by its impact ratio."
        own = list(rows.with_slift_limits())
        return rate_charts.intervals(self, own, "slift", title, labels, caption)

    def charts(self, found: AuditFindings, planned: Findings) -> list[Chart]:
        return rate_charts.charts(self, found, planned, self.shown_measure)
