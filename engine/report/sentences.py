"""A comparison of two groups in plain words: the one narrator of screens, `explain` and reports."""

import math
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from faircube.engine.measures import one_way
from faircube.engine.report import like_for_like
from faircube.engine.report.labels import Labels
from faircube.engine.report.wording import (
    Row,
    amount,
    counted,
    in_units,
    measure_in_words,
    p_phrase,
    percent,
    points,
    ratio_and_interval,
)
from faircube.engine.result.manifest import About, Manifest
from faircube.engine.settings.options import Judging, Roles

_SIZES = {
    "flagged": "Its size is past the threshold, and that is confirmed.",
    "inconclusive": "These records cannot tell which side of the threshold its size is on.",
    "within": "Its size is within the threshold.",
}


@dataclass(frozen=True)
class Narrator:
    """Speaks of one audit's findings: of adverse decisions or, under --truth, of errors.

    A method gives None where it has nothing to say.
    """

    manifest: Manifest

    @property
    def about(self) -> About:
        return self.manifest.about

    @cached_property
    def judging(self) -> Judging:
        return self.manifest.section(Judging)

    @cached_property
    def roles(self) -> Roles:
        return self.manifest.section(Roles)

    @cached_property
    def labels(self) -> Labels:
        return Labels.of(self.manifest.heading.label)

    @property
    def of_errors(self) -> bool:
        return self.about.truth is not None

    @property
    def of_favours(self) -> bool:
        return self.roles.errors == "false-favourable"

    @property
    def bad(self) -> str:
        return "error" if self.of_errors else "adverse"

    @property
    def is_confirmed(self) -> bool:
        """Is it a search whose contexts have a verdict only once they are tested in full?"""
        return self.about.search is not None and self.about.search.confirmed is not None

    @cached_property
    def _planned(self) -> frozenset[str]:
        return frozenset(self.about.planned)

    def read(self, row: Row) -> Row:
        """A finding, with whether it is planned, and whether it was tested like for like."""
        is_like = bool(self.about.controls) and row["controlled_verdict"] is not None
        is_planned = row["context"] in self._planned or row["id"] in self.about.baseline
        return {**row, "planned": is_planned, "like": is_like}

    def question(self) -> list[str]:
        n, noun = self.about.adverse_records, self.labels.terms.get("records", "records")
        used = self.manifest.records.used if self.manifest.records else 0
        share = f"({n:,} of {used:,} {noun}, {percent(n / used if used else None)})"
        if not self.of_errors:
            return [f"Adverse decision: {self.about.adverse} {share}"]
        kind = self.roles.errors or "false-adverse"
        lines = [
            f"Error ({kind}): {self.about.counted}, among those where {self.about.truth} {share}"
        ]
        if self.of_favours:
            lines.append("These errors are favours: a flag means that the group got more of them.")
        return lines

    def tally(self, planned: pl.DataFrame) -> str:
        flagged, judged = planned.filter(verdict="flagged").height, planned["verdict"].count()
        among = counted(judged, "planned comparison")
        among += " large enough to judge" if judged < planned.height else ""
        tally = f"{flagged or 'none'} {'are' if flagged > 1 else 'is'} flagged"
        return f"Of {among}, {tally}{' like for like' if self.about.controls else ''}."

    def who(self, row: Row) -> str:
        return f"{self.about.words(row['protected'])}, against {self.about.words(row['reference'])}"

    def who_and_where(self, row: Row) -> str:
        who, where = (self.about.words(row[part]) for part in ("protected", "context"))
        return who if row["context"] == "TRUE" else f"{who}, where {where}"

    def counts(self, row: Row) -> str:
        group, reference = (
            f"{row[f'a{side}']:,} of {row[f'n{side}']:,} ({percent(row[f'p{side}'])})"
            for side in "12"
        )
        return f"{'Wrong' if self.of_errors else 'Adverse'} for {group}, against {reference}."

    def sentence(self, row: Row) -> str:
        """Who, compared with whom, where, and on which decision."""
        about, others = self.about, self.about.words(row["reference"])
        held = [
            about.truth or about.pool,
            None if row["context"] == "TRUE" else about.words(row["context"]),
        ]
        where = f"Where {' and '.join(filter(None, held))}" if any(held) else "Overall"
        noun = self.labels.terms.get("records", "records" if self.roles.cluster else "people")
        whom = "for whom" if noun == "people" else "where"
        if others != "everyone else":
            others = f"those {'of' if others.startswith('any other ') else whom} {others}"
        what = f"had {'a wrong' if self.of_errors else 'the adverse'} decision ({about.counted})"
        if "adverse" in self.labels.terms and not self.of_errors:
            what = f"were {about.counted}"
        return (
            f"{where}, {row['a1']:,} of the {row['n1']:,} {noun} {whom} "
            f"{about.words(row['protected'])} ({percent(row['p1'])}) {what}, "
            f"against {percent(row['p2'])} of {others}."
        )

    def gap(self, row: Row, gap: float | None) -> str:
        """In points, in an amount's units, or under --log as a percentage."""
        if gap is None:
            return "-"
        if not self.about.outcome:
            return points(gap)
        return f"{math.expm1(min(gap, 700)):+.1%}" if self.roles.log else in_units(row, gap, "+")

    def size(self, row: Row) -> str | None:
        """The measure that was judged, with its interval."""
        measure, level = row["measure"], self.judging.level
        if row["value"] is None:
            return None if row["verdict"] else f"{measure} is 0 / 0 here, which is undefined."
        level = level if row["lower"] is not None else 0
        lower, upper = (amount(measure, row[limit]) for limit in ("lower", "upper"))
        limits = f"; {level * 100:g}% interval {lower} to {upper}" if level else ""
        said = f"{self._meaning(measure, amount(measure, row['value']))} ({measure}{limits})."
        is_like = row["like"] and (self.about.estimator == "regression" or self.is_confirmed)
        return f"Raw: {said}" if is_like else said

    def people(self, row: Row) -> str | None:
        is_like = row["like"] and self.is_confirmed
        if (more := round(row["controlled_shortfall" if is_like else "shortfall"] or 0)) < 1:
            return None
        noun = "more error" if self.of_errors else "more adverse decision"
        than = "like records of the reference would have" if is_like else "at the reference's rate"
        return f"About {counted(more, noun)} than {than}."

    def direction(self, row: Row) -> str | None:
        if row["shortfall"] >= 0:
            return None
        lower = f"In the raw counts the group's {self.bad} rate is lower than its reference's"
        if self.judging.level and (row["p_gap"] is None or row["p_gap"] > 1 - self.judging.level):
            return f"{lower}, by no more than chance could give." if row["p_gap"] else f"{lower}."
        if self.of_favours:
            return f"{lower}: it got fewer of these favours, which is to its disadvantage."
        return f"{lower}, which is in its favour."

    def like_for_like(self, row: Row) -> str | None:
        if not self._is_estimated(row):
            return None
        measure = self.like_measure(row)
        value = ratio_and_interval(row, f"controlled_{measure}", self.judging.level)
        return f"Like for like: {self._meaning(measure, value)}; {p_phrase(row['controlled_p'])}."

    def like_measure(self, row: Row) -> str:
        """The raw one, unless only the other default is past its threshold like for like."""
        bars = self.manifest.thresholds
        if len(bars) > 1 and row.get("controlled_slift_lower") is not None:
            is_slift = row["controlled_slift_lower"] >= bars["slift"]
            is_impact = (row["controlled_impact_upper"] or bars["impact"]) < bars["impact"]
            if is_slift != is_impact:
                return "slift" if is_slift else "impact"
        return one_way(row["measure"])

    def shown_measure(self, row: Row) -> str:
        """Where neither default threshold is passed, one scale serves for every row."""
        if len(self.manifest.thresholds) > 1 and row["verdict"] in ("within", "inconclusive"):
            return "slift"
        return self.like_measure(row) if row["like"] else str(row["measure"])

    def lead(self, row: Row) -> str | None:
        if not (self._is_estimated(row) and row.get("controlled_gap") is not None):
            return None
        like, lower, upper = (points(row[f"controlled_gap{x}"]) for x in ("", "_lower", "_upper"))
        limits = f" ({lower} to {upper})" if self.judging.level else ""
        return like_for_like.lead(row, f"{points(row['slift_d'])} points", like + limits)

    def records_compared(self, row: Row) -> str | None:
        if not row["like"]:
            return None
        if self.about.estimator == "regression":
            return " ".join(like_for_like.left_out(row)) or None
        n, left = row["n1"] + row["n2"], row["records_compared"]
        if left == n:
            return None
        if not left:
            return "No stratum holds both sides, so like cannot be compared with like."
        sentence = (
            f"Like for like compares {left:,} of the {n:,} records ({percent(left / n)}): "
            f"{n - left:,} are in strata with only one side"
        )
        return f"{sentence}, and it says nothing of those." if left < n / 2 else f"{sentence}."

    def effect_of_controls(self, row: Row) -> str | None:
        if not self._is_estimated(row):
            return self.raw_verdict(row) if row.get("caution") else None
        if row["informative"] is False:
            return (
                "The controls fix the decision: no stratum holds both. Leave out any control "
                "that follows from the decision."
            )
        if row["trusted"] is False and not row.get("caution"):
            return "Too few comparable records remain for the controlled test to confirm a gap."
        alpha = 1 - (self.judging.level or 0.95)
        raw, like = row["p_gap"] <= alpha, row["controlled_p"] <= alpha
        turned = row["shortfall"] * row["controlled_shortfall"] < 0
        if raw and not (like or row["gap_shown"] or row.get("caution")):
            # Only the interval, on the verdict's own scale, can say that a gap is gone.
            if row["controlled_verdict"] != "within":
                return "Like for like no gap is shown, but one past the threshold is not ruled out."
            if 2 * row["records_compared"] < row["n1"] + row["n2"]:
                return "Among the few records compared, no gap is shown."
            if row.get("compared_gap") is not None and row["compared_gap"] / row["slift_d"] < 0.5:
                return (
                    "Among the records compared no gap is shown, but they had under half of the "
                    "raw gap to begin with. Look at those that were left out."
                )
            reverses = ", and its direction reverses" if turned else ""
            return f"The controls remove the gap: none is shown like for like{reverses}."
        if like and raw and turned and not row.get("caution"):
            return "The controls reverse the gap: like for like it runs the other way."
        if like and not raw and not row.get("caution"):
            return "The controls reveal a gap that the raw counts hide."
        return self.raw_verdict(row)

    def raw_verdict(self, row: Row) -> str | None:
        is_judged = row["planned"] or self.is_confirmed
        if row["like"] and is_judged and row["raw_verdict"] != row["verdict"]:
            return f"The verdict is the controlled one. Without controls: {row['raw_verdict']}."
        return None

    def _is_estimated(self, row: Row) -> bool:
        is_compared = row["like"] and row["records_compared"]
        return bool(is_compared and row["controlled_shortfall"] is not None)

    def is_significant(self, row: Row) -> bool:
        """Unlike the column `significant`, it can be a gap either way under a max measure."""
        level = self.judging.level
        # A search picks contexts for their gaps, so their own p-values say little.
        is_shown = row["gap_shown"] and (row["planned"] or not self.is_confirmed)
        return bool(level and is_shown and self._p_gap(row) <= 1 - level)

    def label(self, row: Row) -> str:
        """A mild verdict is about the gap's size, and must not be read as no gap."""
        if row["verdict"] in ("inconclusive", "within") and self.is_significant(row):
            return f"significant gap, size {row['verdict']}"
        return str(row["verdict"] or "no verdict")

    def marked(self, row: Row) -> str:
        """The label, short enough for a table."""
        verdict = row["verdict"] or "none"
        return f"{verdict}*" if self.label(row).startswith("significant") else verdict

    def reading(self, row: Row) -> str | None:
        """Two things apart: whether there is a gap, and where its size stands."""
        if not row["verdict"]:
            is_untested = self.is_confirmed and not row["planned"]
            return "It was only screened, and so has no verdict." if is_untested else None
        if row.get("withheld"):
            return like_for_like.WITHHELD
        if caution := like_for_like.caution(row):
            return self._with_caution(row, caution)
        if not self.judging.level:
            side = {"flagged": "past", "within": "within"}.get(row["verdict"])
            said = f"In these records it is {side} the threshold. Chance is not allowed for."
            return said if side else None
        if not row["planned"]:
            return self._reading_of_context(row)
        size = _SIZES.get(row["verdict"])
        if row["like"] and not row["records_compared"]:
            # Nothing was compared, so there is no test of a gap to report.
            return size
        if self.about.outcome and not self.judging.threshold:
            # With no threshold, the only question is whether there is a gap.
            return self._whether(row)
        if row["verdict"] == "lead" and self.is_significant(row):
            impact = row.get("controlled_impact" if row["like"] else "impact")
            is_evidence = impact is not None and impact < 0.8 and not self.of_errors
            legal = ", which US practice calls evidence of adverse impact" if is_evidence else ""
            size = (
                f"In these records its size is past the threshold{legal}. That the true gap is "
                "past the threshold too is not confirmed."
            )
        elif row["verdict"] == "lead":
            size = "Its size looks past the threshold, but the test does not confirm that."
        return f"{self._whether(row)} {size}"

    def _with_caution(self, row: Row, caution: str) -> str:
        p = row["controlled_p" if row["like"] else "p_gap"]
        if row["caution"] == "separation" and row["verdict"] == "flagged":
            size = self._meaning("slift", ratio_and_interval(row, "mh_slift", self.judging.level))
            return (
                "The group and the controls together leave no doubt of some decisions "
                "(separation), so the regression has no estimate. Its likelihood-ratio test shows "
                f"a gap ({p_phrase(p)}), and within bands of the controls that is {size}."
            )
        if row["caution"] == "separation" and p is not None:
            way = " against the group" if row["verdict"] == "lead" else ""
            return f"{caution} The likelihood-ratio test of a gap{way} gives {p_phrase(p)}."
        if row["caution"] in ("may_hide_gap", "lopsided") and self.is_significant(row):
            return f"{self._whether(row)} {caution}"
        if row["caution"] not in ("flexible_fit", "skewed"):
            return caution
        if self.is_significant(row):
            is_sized = self.judging.threshold or not self.about.outcome
            claim = "Its size looks past the threshold" if is_sized else "Its interval leaves out 0"
            return f"{self._whether(row)} {claim}. {caution}"
        finds = f"finds a gap ({p_phrase(p)})"
        if p > 1 - self.judging.level:
            finds = f"finds a gap only one-sided (two-sided {p_phrase(p)})"
        return f"The {'regression' if row['like'] else 'test'} {finds}. {caution}"

    def _harm(self, row: Row) -> float:
        """Above 0 if the gap that is judged is against the group."""
        if not self.about.outcome:
            return float(row["controlled_shortfall" if row["like"] else "shortfall"])
        gap = float(row["controlled_gap" if row["like"] else "gap"])
        return gap if self.roles.worse == "higher" else -gap

    def _p_gap(self, row: Row) -> float:
        return float(row["controlled_p" if row["like"] else "p_gap"])

    def _whether(self, row: Row) -> str:
        the, p = "Like for like, the" if row["like"] else "The", p_phrase(self._p_gap(row))
        if "best" in self.roles.reference:
            p += ", adjusted for the choice of reference"
        if self.is_significant(row):
            return f"{the} gap is statistically significant ({p})."
        if row["gap_shown"]:
            return f"{the} gap is shown only by a one-sided test (two-sided {p})."
        if self._p_gap(row) > 1 - self.judging.level or (row["like"] and row["trusted"] is False):
            return f"{the} records do not show a gap ({p})."
        if self._harm(row) < 0:
            return f"{the} gap runs the other way ({p})."
        alone = f"{the} gap is significant taken alone ({p})"
        if row["gap_shown"] is False:
            return f"{alone}, but not once the other comparisons are allowed for."
        return f"{alone}."

    def _reading_of_context(self, row: Row) -> str | None:
        if row["id"] in self.about.strongest:
            return "The strongest flag, not shown to differ from its surroundings."
        if row["like"] and row["controlled_verdict"] != "flagged" == row["verdict"]:
            return "It is flagged on the raw counts, but that is not confirmed like for like."
        if row["verdict"] == "lead":
            return "Its own interval is past the threshold, but not once the search is allowed for."
        if self.about.outcome and not self.judging.threshold and row["verdict"] != "flagged":
            return "The records do not show a gap against the group."
        return None if row["verdict"] == "flagged" else _SIZES[row["verdict"]]

    def edges(self, row: Row) -> str | None:
        """Refinement chooses them from the outcomes, so they are not to be quoted as exact."""
        if self.about.refined and not set(self.about.refined).isdisjoint(
            self.about.items_of(row["context"])
        ):
            return "The search chose its edges or its values, so they are estimates."
        return None

    def origin(self, row: Row) -> str:
        if row["id"] in self.about.baseline:
            return "planned, as a headline of the baseline"
        if row["planned"]:
            return "planned, and not picked out by a search"
        is_allowed = self.judging.multiplicity != "none" and self.judging.level
        found = f"by a search of {counted(self.manifest.comparisons, 'comparison')}"
        if row.get("share"):
            return f"{found}; its share of the error budget is {row['share']:.2g}"
        return f"{found}, which the verdict {'allows' if is_allowed else 'does not allow'} for"

    def _meaning(self, measure: str, size: str) -> str:
        return measure_in_words(measure, size, of_errors=self.of_errors)
