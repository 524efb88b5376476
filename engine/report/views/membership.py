"""The view of `measure --probability`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from faircube.engine.audit.estimator import flag_rule
from faircube.engine.report import charts, like_for_like
from faircube.engine.report.blocks import (
    Block,
    Bullets,
    Card,
    Charts,
    Facts,
    Line,
    Section,
    Table,
    View,
)
from faircube.engine.report.closing import audit_view
from faircube.engine.report.sentences import Narrator
from faircube.engine.report.views import audit
from faircube.engine.report.views.amount_cards import AmountNarrator
from faircube.engine.report.views.amount_charts import GAPS
from faircube.engine.report.views.comparison import marked_table, recounting
from faircube.engine.report.views.listing import Listing
from faircube.engine.report.wording import Row, in_units, percent, points, ratio_and_interval
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Manifest
from faircube.sql import quoting
from faircube.sql.expected import expected_sql, is_fitted, members_sql

_CHARTED = 12
_ASSUMPTION = (
    "These are estimates: no record names its group. They assume that the probabilities are "
    "calibrated (right on average), and tell nothing more of the outcome once the true group{} is "
    "known. If a neighbourhood or a name matters in itself, a gap can appear that is not the "
    "group's."
)
_CONTROLS = (
    "A control that also tells who is in the group pulls a like-for-like estimate towards no gap, "
    "so a small one is no clearance."
)
_FLAT = (
    "The probabilities do not vary enough here{} to tell the group from its reference, so there is "
    "no estimate."
)


def view(data: ResultData, full: bool) -> View:
    manifest, teller = data.manifest, _Estimates(data.manifest)
    rows, about = data.with_parts(data.detailed.collect()), manifest.about
    listing = Listing(
        full=full,
        card=partial(teller.card, full=full, named=full or data.will_be_saved),
        table=partial(teller.table, full=full),
        unjudged=teller.too_small,
    )
    p = pl.col("controlled_p" if about.controls else "p_gap")
    sections = listing.sections(rows, teller.roles.by, p)
    opening: list[Block] = [Bullets(teller.terms())] if full else [*teller.terms()]
    assumed = _ASSUMPTION.format(", with the controls," if about.controls else "")
    opening.append(Line(f"{assumed} {_CONTROLS}" if about.controls else assumed, "warning"))
    if full and (judged := rows.drop_nulls("gap").head(_CHARTED)).height:
        opening.insert(0, Line(teller.sentence(judged.row(0, named=True)), "strong"))
        sections.append(Section("The gaps in pictures", [Charts([teller.chart(judged)])]))
    title = f"Estimated audit of {about.outcome or 'decisions'}"
    return audit_view(manifest, full, title, opening, sections, teller.method())


def card(manifest: Manifest, row: Row) -> Card:
    return _Estimates(manifest).card(row, full=True, named=True)


def recount(manifest: Manifest, row: Row) -> str:
    counting = manifest.recount
    assert counting
    outcome = counting.amount or quoting.indicator(counting.adverse)
    return counting_sql(
        row, f"LN({outcome})" if manifest.settings["log"] else outcome, counting.weight
    )


def counting_sql(row: Row, outcome: str, weight: str | None) -> str:
    gap, terms = None, row["coefficients"]
    if is_fitted(terms):
        residual = f"({outcome} - {expected_sql(terms, is_logistic=False)})"
        gap = "controlled_gap" if "controlled_gap" in row else "gap", residual
    return members_sql((row["group_sql"], row["reference_sql"]), row["context"], weight, gap)


@dataclass(frozen=True)
class _Estimates(Narrator):
    """Speaks of estimates, for a decision or for an amount."""

    def read(self, row: Row) -> Row:
        """With what the shared sentences ask of any finding."""
        own = {"planned": True, "like": bool(self.about.controls), "trusted": True}
        gaps = {"shortfall": row["gap"], "controlled_shortfall": row.get("controlled_gap")}
        return {**row, **own, **gaps}

    def terms(self) -> list[str]:
        return (
            AmountNarrator(self.manifest).terms()
            if self.about.outcome
            else audit.terms(self, full=False)
        )

    def method(self) -> list[str]:
        lines = [
            "The outcome is regressed by least squares on each group's probability, with the "
            "reference's left out, and on any controls, with HC3 errors. A group's coefficient is "
            f"its gap. It {flag_rule(self.judging, 'a large-sample test')}"
        ]
        if not self.about.outcome:
            lines.append(
                "The bounds hold however the groups are placed among records of about the same "
                "probability. They need only that the probabilities are right on average, and do "
                "not allow for chance."
            )
        return [*lines, like_for_like.CLUSTERS] if self.roles.cluster else lines

    def who(self, row: Row) -> str:
        where = "" if row["context"] == "TRUE" else f", where {self.about.words(row['context'])}"
        return f"{row['group']}, against {row['reference']}{where}"

    def too_small(self, row: Row) -> str:
        counts = f"about {row['n1']:,.0f} against {row['n2']:,.0f}"
        return (
            f"{self.who(row)}: too few records ({counts}; --min-group is {self.judging.min_group})"
        )

    def sentence(self, row: Row) -> str:
        if row.get("controlled_gap") is None:
            return f"{self.who(row)}: the raw gap is estimated at {self._estimate(row, 'gap')}."
        like = self._estimate(row, "controlled_gap")
        return f"{self.who(row)}: like for like, the gap is estimated at {like}."

    def card(self, row: Row, *, full: bool, named: bool) -> Card:
        row = self.read(row)
        blocks: list[Block | None] = ["There are too few records to judge."]
        if row["verdict"]:
            blocks = [Facts(self._figures(row)), self._against_bounds(row), self._reading(row)]
        if full:
            scale = (
                "logarithms" if self.roles.log else self.about.outcome or "shares of the records"
            )
            blocks += like_for_like.coefficients({"controlled_gap": row["gap"], **row}, scale)
            blocks.append(recounting(recount(self.manifest, row), {}))
        return Card(
            verdict=row["verdict"] or "",
            label=f"estimate, {self.label(row)}",
            subject=self.who(row),
            id=row["id"] if named else None,
            blocks=list(filter(None, blocks)),
        )

    def _reading(self, row: Row) -> str | None:
        if row["caution"] == "group_given_away" and not row.get("withheld"):
            return _FLAT.format(", beside the controls," if row["gap"] is not None else "")
        return self.reading(row)

    def _figures(self, row: Row) -> list[tuple[str, str]]:
        entries = [("members", f"about {row['n1']:,.0f} against {row['n2']:,.0f}")]
        if row["gap"] is None:
            return entries
        if self.about.outcome:
            entries += like_for_like.unused_amounts(row, is_logged=self.roles.log)
            entries.append(("mean", " against ".join(in_units(row, row[f"mean{x}"]) for x in "12")))
        else:
            entries.append(("adverse rate", f"{percent(row['p1'])} against {percent(row['p2'])}"))
        for prefix in ("", "controlled_") if row.get("controlled_gap") is not None else ("",):
            like = " like for like" if prefix else ""
            entries.append((f"gap{like}", self._estimate(row, f"{prefix}gap")))
            if not self.about.outcome:
                entries += [
                    (name + like, ratio_and_interval(row, prefix + column, self.judging.level))
                    for name, column in (("adverse ratio", "slift"), ("impact ratio", "impact"))
                ]
        if not self.about.outcome:
            ends = " to ".join(points(row[f"bound_{end}"]) for end in ("lower", "upper"))
            entries.append(
                ("bounds", f"{ends} points for the raw gap, if the probabilities are calibrated")
            )
        if row["like"]:
            entries.append(("records compared", f"{row['records_compared']:,}"))
        return entries + like_for_like.clusters(row)

    def _against_bounds(self, row: Row) -> Line | None:
        if self.about.outcome or row["gap"] is None:
            return None
        is_outside = (
            row["lower"] > row["bound_upper"] + 1e-9 or row["upper"] < row["bound_lower"] - 1e-9
        )
        said = "The estimate lies outside the bounds, so its assumptions do not hold here."
        return Line(said, "warning") if is_outside else None

    def _estimate(self, row: Row, name: str) -> str:
        if row[name] is None:
            return "-"
        ends = (row[end if name == "gap" else f"{name}_{end}"] for end in ("lower", "upper"))
        limits = f" ({' to '.join(self.gap(row, x) for x in ends)})" if self.judging.level else ""
        return f"{self.gap(row, row[name])}{'' if self.about.outcome else ' points'}{limits}"

    def table(self, rows: Sequence[Row], *, full: bool) -> Table:
        """A page has room for the raw gap beside the controlled one."""
        gaps = {"controlled_gap": "like for like"} if self.about.controls else {"gap": "gap"}
        gaps = {"gap": "raw gap", **gaps} if full else gaps
        lines = [
            [
                *(self.who(row), f"{row['n1']:,.0f}"),
                *(self._estimate(row, name) for name in gaps),
                self.marked(self.read(row)),
            ]
            for row in rows
        ]
        table = marked_table(["estimate", "members", *gaps.values(), "verdict"], lines)
        return replace(table, bold=len(gaps) + 1)

    def chart(self, rows: pl.DataFrame) -> charts.Chart:
        outcome = self.about.outcome
        scaled = GAPS.exp() * 100 - 100 if self.roles.log else GAPS * (1 if outcome else 100)
        series = charts.gap_series(rows.with_columns(scaled))
        axis = f"gap in {outcome}{', %' if self.roles.log else ''}" if outcome else "gap in points"
        labels = list(map(self.who, rows.to_dicts()))
        return charts.Intervals(
            "Estimated gaps", labels, series, axis, 0, False, "A line is an interval."
        )
