"""How firm a finding is, and what could not have been seen. None of it changes a verdict."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import ndtri, ndtri_exp, stdtrit

from faircube.engine.audit.columns import FIRMNESS
from faircube.engine.audit.criteria import amount_bar
from faircube.engine.audit.question import Question
from faircube.engine.challenging.targets import Target
from faircube.engine.stats import sensitivity
from faircube.engine.stats.evidence import CandidateReferences, weigh
from faircube.engine.stats.sensitivity import POWER
from faircube.engine.stats.tables import ContingencyTables, Floats

# The sizes of pocket, as shares of the records, of which a search says what it could have found.
_PARTS = (0.2, 0.05, 0.01)
UNSOUND = (
    *("too_few_comparable", "controls_decide", "group_given_away", "too_many_terms"),
    *("separation", "few_clusters", "few_events", "mixed_bases"),
)


class Judged:
    """Some rows of a working frame of findings, with the figures that were judged as arrays."""

    def __init__(self, rows: pl.DataFrame, level: float, *, is_amount: bool) -> None:
        self.rows, self.level, self.is_amount = rows, level, is_amount
        self.is_like = ~np.isnan(self["records_compared"])
        self.freedom = np.nan_to_num(self["freedom"], nan=np.inf, posinf=np.inf)
        cautions = rows.get_column(
            "caution", default=pl.Series([None] * rows.height, dtype=pl.String)
        )
        self.is_sound = ~cautions.is_in(UNSOUND).fill_null(False).to_numpy()

    def __getitem__(self, name: str) -> Floats:
        own = self.rows.get_column(name, default=pl.Series([None] * self.rows.height))
        return own.cast(pl.Float64).to_numpy()

    def figures(self, like: str, *raw: str) -> Floats:
        """Give [value or limit, row]: like for like where that was judged."""
        ends = [self[f"controlled_{like}{end}"] for end in ("", "_lower", "_upper")]
        return np.where(self.is_like, ends, [self[name] for name in raw])

    @property
    def gap(self) -> Floats:
        raw = next(name for name in ("slift_d", "gap", "share") if name in self.rows)
        return self.figures("gap", raw, "lower", "upper")

    def error(self, lower: Floats, upper: Floats) -> Floats:
        return np.asarray((lower - upper) / (2 * stdtrit(self.freedom, (1 - self.level) / 2)))

    @property
    def tables(self) -> ContingencyTables:
        """The counts of independent records that would be as precise as a decision's estimate."""
        a1, n1, a2, n2 = (self[name] for name in ("a1", "n1", "a2", "n2"))
        gap, p1 = self.gap, a1 / n1
        p2 = np.where(self.is_like, p1 - gap[0], a2 / n2).clip(0, 1)
        plain = p1 * (1 - p1) / n1 + p2 * (1 - p2) / n2
        like = self.error(*gap[1:]) ** 2 / plain
        effect = np.where(self.is_like, like, np.nan_to_num(self["design_effect"], nan=1))
        n1, n2 = n1 / effect, n2 / effect
        return ContingencyTables(a1=p1 * n1, n1=n1, a2=p2 * n2, n2=n2)

    @property
    def slift(self) -> Floats:
        given = self.figures("slift", "slift", "slift_lower", "slift_upper")
        if "measure" not in self.rows:
            return given
        # A search keeps only the interval of the measure that it judged.
        z, is_judged = (
            ndtri((1 + self.level) / 2),
            (self.rows["measure"] == "slift").fill_null(False),
        )
        counted = [sensitivity.slift_limit(self.tables, x) for x in (z, -z)]
        kept = np.where(is_judged.to_numpy(), [self["lower"], self["upper"]], counted)
        given[1:] = np.where(np.isnan(given[1:]) & ~self.is_like, kept, given[1:])
        return given


def with_firmness(frame: pl.DataFrame, question: Question, tested: int) -> pl.DataFrame:
    """Fill the figures of the planned rows and the headlines. A search `tested` so many."""
    is_told = (frame["planned"] | frame["headline"]) & (frame["p_gap"].is_not_null())
    level, is_amount = question.judging.level, bool(question.records.amount)
    rows, columns = Judged(frame.filter(is_told), level, is_amount=is_amount), {}
    is_headline = rows.rows["headline"].to_numpy()
    share = np.log(np.nan_to_num(rows["share"], nan=1 / max(tested, 1)).clip(1e-280) * (1 - level))
    reach = -stdtrit(rows.freedom, np.exp(share))
    if is_amount:
        gap, lower, upper = rows.gap
        least = gap - np.sign(gap) * reach * rows.error(lower, upper)
    else:
        ratio, lower, upper = rows.slift
        columns["e_value"] = sensitivity.e_value(ratio)
        nearer = np.where(ratio > 1, np.maximum(lower, 1), np.minimum(upper, 1))
        columns["e_value_limit"] = (
            sensitivity.e_value(nearer) + ratio * 0 if level else ratio * np.nan
        )
        way, logs = np.where(ratio < 1, -1, 1), np.log([lower, upper])
        by_counts = sensitivity.slift_limit(rows.tables, -way * ndtri_exp(share))
        like = np.exp(logs.mean(axis=0) - way * reach * rows.error(*logs))
        least = np.where(rows.is_like, like, by_counts)
    if level:
        columns["at_least"] = np.where(is_headline, least, np.nan)
        columns["detectable_gap"] = _detectable(rows, rows["gap_alpha"])
    places = pl.Series(np.where(is_told, is_told.cum_sum() - 1, np.nan), nan_to_null=True).cast(int)
    sound = pl.DataFrame({k: np.where(rows.is_sound, x, np.nan) for k, x in columns.items()})
    return frame.with_columns(x.fill_nan(None).gather(places) for x in sound)


def with_detectable(frame: pl.DataFrame, level: float, *, is_two_sided: bool) -> pl.DataFrame:
    """For benchmarks and probabilities, which have none of the other figures."""
    size = pl.col("verdict").count().over(pl.col("context") == "TRUE") * (1 + is_two_sided)
    alpha = frame.select((1 - level) / size.clip(2)).to_series().to_numpy()
    rows = Judged(frame, level, is_amount=True)
    gaps = np.where(rows.is_sound & bool(level), _detectable(rows, alpha), np.nan)
    unknown = dict.fromkeys(FIRMNESS, pl.lit(None, pl.Float64))
    return frame.with_columns(**unknown | {"detectable_gap": pl.Series(gaps, nan_to_null=True)})


def _detectable(rows: Judged, alpha: Floats) -> Floats:
    """Give the least gap against the group that would be significant four times in five."""
    verdict = rows.rows["verdict"]
    is_found = rows.rows["significant"].fill_null(False) | (verdict == "flagged")
    is_open = ((verdict == "inconclusive") | ~is_found).fill_null(False).to_numpy()
    if rows.is_amount:
        needed = stdtrit(rows.freedom, POWER) - stdtrit(rows.freedom, alpha)
        gap = needed * rows.error(*rows.gap[1:])
    else:
        gap = sensitivity.detectable_gap(rows.tables, 2 * alpha)
    return np.where(is_open, gap, np.nan)


def pockets_seen(frame: pl.DataFrame, question: Question, share: float) -> pl.DataFrame:
    """For the largest group: the gap that a pocket needs, to be flagged four times in five.

    `share` is a usual context's of alpha, as a logarithm.
    """
    judging, amount = question.judging, question.records.amount
    whole = frame.filter("planned", pl.col("verdict").is_not_null(), context="TRUE")
    whole = whole.sort(pl.min_horizontal("n1", "n2"), "id").tail(1)
    rows = Judged(whole, judging.level, is_amount=bool(amount))
    least = np.minimum(rows["n1"], rows["n2"]).sum() / question.records.steps
    parts = np.array([x for x in _PARTS if x * least >= max(judging.min_group, 1)])
    gaps = np.full(len(parts), np.nan)
    if parts.size and judging.level and rows.is_sound.all():
        z = ndtri(POWER) - ndtri_exp(share + np.log(1 - judging.level))
        if amount:
            error = rows.error(*rows.gap[1:]) / np.sqrt(parts)
            gaps = amount_bar(judging, amount, rows["mean2"]) + z * error
        else:
            gaps = _rise_past(rows.tables, question, parts, z)
    else:
        parts, gaps = parts[:0], gaps[:0]
    table = {"id": whole["id"].gather([0] * len(parts)), "part": parts, "gap": gaps}
    return pl.DataFrame(table, nan_to_null=True)


def _rise_past(whole: ContingencyTables, question: Question, parts: Floats, z: float) -> Floats:
    """Give the rise in the rate at which each part's expected counts pass the test by this z."""
    rate = float((whole.a2 / whole.n2).clip(1e-6, 1 - 1e-6)[0])
    rises = np.geomspace(1e-4, 1, 150) * (1 - rate)
    n1, n2 = (np.ceil(np.repeat(parts * n, len(rises))) for n in (whole.n1, whole.n2))
    tables = ContingencyTables(a1=n1, n1=n1, a2=np.rint(rate * n2), n2=n2)
    tables = replace(tables, a1=np.rint(n1 * (rate + np.tile(rises, len(parts)))))
    p = weigh(question.criteria, CandidateReferences.single(tables), 0, "wald").p_value
    reached = np.maximum.accumulate(-ndtri(p.clip(1e-300, 0.5)).reshape(len(parts), -1), axis=1)
    return np.array([np.interp(z, each, rises, right=np.nan) for each in reached])


def targets_of(rows: pl.DataFrame, level: float) -> list[Target]:
    """Take these findings for a challenge, if they have a sound estimate."""
    judged = Judged(rows, level, is_amount="mean1" in rows)
    gap, p = judged.gap[0], np.where(judged.is_like, judged["controlled_p"], judged["p_gap"])
    odds = np.where(judged.is_like, judged["controlled_olift"], judged["olift"]).clip(1e-3, 1e3)
    rows = rows.select(
        *("id", "protected", "reference", "context", "n1", "n2"),
        gap=gap,
        effect=gap if judged.is_amount else np.log(odds),
        z=-ndtri(p / 2),
        is_significant=p <= 1 - level,
        stratum=pl.coalesce(pl.col("^held_sql$"), pl.lit("0")),
        strata=pl.coalesce(pl.col("^held_strata$"), 1),
    ).filter(judged.is_sound & ~np.isnan(gap + p))
    return [Target(**row) for row in rows.iter_rows(named=True)]
