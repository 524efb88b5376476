"""Reads one row of the findings table back as a typed `Finding`. An unknown number is NaN."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeVar

from faircube.engine.measures import MEASURES
from faircube.engine.result.manifest import About
from faircube.sql.amounts import QUARTERS
from faircube.sql.expected import Term

Row = Mapping[str, Any]
Part = TypeVar("Part")
# A finding's predicates, counts and sums, which no change of method can move.
COUNTED = (
    *("id", "protected", "reference", "context", "proxy", "a1", "n1", "a2", "n2", "mean1", "mean2"),
    *("b1", "m1", "b2", "m2", "observed", "n", "peers_observed", "peers", "applicants", "selected"),
    *("tp", "fp", "fn", "tn", "recorded_a1", "recorded_a2", "k", "favourable", "records"),
)


class Figure(NamedTuple):
    """An estimate and its interval. It is false if there is no estimate."""

    value: float = math.nan
    lower: float = math.nan
    upper: float = math.nan

    def __bool__(self) -> bool:
        return not math.isnan(self.value)


@dataclass(frozen=True)
class Side:
    """A group or its reference: `count` of its `n` records, at that `rate`; or their amounts."""

    n: float
    count: float
    rate: float
    mean: float
    median: float
    left_out: float
    received: float


@dataclass(frozen=True)
class Estimate:
    """A gap, raw or like for like. `p` is of no gap, and `measures` are by their names."""

    gap: Figure
    measures: Mapping[str, Figure]
    p: float
    shortfall: float


@dataclass(frozen=True)
class Controlled:
    """How a like-for-like estimate was made. `compared_gap` is the raw one in `records_used`."""

    controlled_method: str | None
    records_compared: int
    group_compared: int | None
    records_used: int
    plain_gap: float
    compared_gap: float
    marginal_effect: float
    informative: bool | None
    trusted: bool | None
    cmh: float
    cmh_p: float
    breslow_day: float
    breslow_day_p: float


@dataclass(frozen=True)
class Impact:
    """The further figures of an adverse-impact table. A margin `takes_more` decisions or fewer."""

    z: float
    shortfall_pooled: float
    changes_to_alter: int | None
    takes_more: bool | None


@dataclass(frozen=True)
class Firmness:
    """What it would take to remove a gap; or with none, the least that could have been seen."""

    robustness_value: float
    e_value: float
    e_value_limit: float
    at_least: float
    detectable_gap: float


@dataclass(frozen=True)
class Challenge:
    """A gap with one more `column` held constant."""

    column: str
    size: Figure
    explained: float
    survives: bool


@dataclass(frozen=True)
class Spread:
    """How two sides' amounts differ, beside the gap that is judged."""

    mean_gap_percent: float
    median_gap_percent: float
    standardised: float
    cost_to_close: float
    quarters: Sequence[float]


@dataclass(frozen=True)
class Presence:
    """A count against its benchmark. It is counted `among` the records that have a benchmark."""

    expected: float
    ratio: float
    z: float
    p_exact: float
    among: str
    left_out: int
    peer_lenders: int | None
    peer_rank: int | None


@dataclass(frozen=True)
class Form:
    """How a control entered a regression: at the start, or by a term that was `added`."""

    control: str
    form: str
    added: bool


@dataclass(frozen=True)
class Step:
    """A regression's figures once this control is added to those before it.

    The strongest has its partial R squared, `of_outcome` and `of_group`.
    """

    control: str | None
    gap: float
    olift: float
    explained: float
    of_outcome: float
    of_group: float


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One comparison of a group with its reference, as a view tells it.

    Attributes:
        protected, reference, context: Predicates; or for groups of probabilities, their names.
        step: Its step of a funnel, which makes this `gap_share` of the whole gap.
        held: The columns of its sets and ranges, if `adjusted` holds them constant.
        measure, size: What a decision was judged by, and its figure.
        gap_shown, shows_gap, significant: As in `Judged`.
        share: Its part of a search's error budget.
        withheld, rounded: Its case lacks its figures, or their last digits.
        bounds, chances: For groups of probabilities, what the gap lies between; and their SQL.
    """

    id: str
    protected: str
    reference: str
    context: str
    step: str | None
    is_planned: bool
    sides: tuple[Side, Side]
    raw: Estimate
    adjusted: Estimate | None
    controlled: Controlled
    held: str | None
    measure: str | None
    size: Figure
    verdict: str | None
    raw_verdict: str | None
    controlled_verdict: str | None
    caution: str | None
    gap_shown: bool | None
    shows_gap: bool | None
    significant: bool | None
    p_adjusted: float
    share: float
    gap_share: float
    withheld: bool | None
    rounded: bool | None
    clusters: int | None
    design_effect: float
    impact: Impact | None
    spread: Spread
    presence: Presence
    bounds: Figure
    chances: tuple[str, str]
    coefficients: Sequence[Term]
    forms: Sequence[Form]
    steps: Sequence[Step]
    firmness: Firmness
    challenges: Sequence[Challenge]

    @property
    def final(self) -> Estimate:
        """The estimate that was judged."""
        return self.adjusted or self.raw

    @property
    def n(self) -> float:
        return self.sides[0].n + self.sides[1].n

    @property
    def is_overall(self) -> bool:
        return self.context == "TRUE"

    @classmethod
    def of(cls, row: Row, about: About) -> Finding:
        """Read a row of the findings, with its details and its parts."""
        if "observed" in row:
            row = {**row, **{ours: row[theirs] for ours, theirs in _OF_PRESENCE.items()}}
        size = _figure(row, "value", "lower", "upper")
        gap = _figure(row, "slift_d") if "slift_d" in row else _figure(row, "gap", "lower", "upper")
        is_adjusted = (about.controls or row.get("held")) and row.get(
            "controlled_verdict", row["verdict"]
        )
        quarters = [_number(row, f"quarter{at + 1}") for at in range(QUARTERS)]
        return _read(
            cls,
            row,
            protected=row.get("protected") or row["group"],
            is_planned=row["context"] in about.planned_contexts or row["id"] in about.baseline,
            sides=(_side(row, 1), _side(row, 2)),
            raw=_estimate(row, "", gap, "p_gap"),
            adjusted=_estimate(row, "controlled_", _limited(row, "controlled_gap"), "controlled_p")
            if is_adjusted
            else None,
            controlled=_read(
                Controlled, row, records_used=row.get("records_used", row.get("records_compared"))
            ),
            size=size,
            impact=_read(Impact, row) if "z" in row else None,
            spread=_read(Spread, row, quarters=quarters),
            presence=_read(Presence, row),
            bounds=_limited(row, "bound"),
            chances=(row.get("group_sql"), row.get("reference_sql")),
            coefficients=row.get("coefficients") or (),
            forms=[_read(Form, form) for form in row.get("terms") or ()],
            steps=[_read(Step, step) for step in row.get("steps") or ()],
            firmness=_read(Firmness, row),
            challenges=[
                _read(Challenge, each, size=_figure(each, "gap", "lower", "upper"))
                for each in row.get("challenges") or ()
            ],
        )


_OF_PRESENCE = {
    **{"a1": "observed", "n1": "n", "p1": "share", "value": "share"},
    **{"a2": "peers_observed", "n2": "peers", "p2": "benchmark"},
}


def judged_gap(row: Row) -> str:
    """Name the column of the gap that a decision's verdict is about."""
    return "slift_d" if row.get("controlled_gap") is None else "controlled_gap"


def _read(kind: type[Part], row: Row, **given: object) -> Part:
    """Fill each field that is not given from the column of its name."""
    own = {
        each.name: _number(row, each.name) if each.type == "float" else row.get(each.name)
        for each in fields(kind)  # type: ignore[arg-type]
    }
    return kind(**own | given)


def _number(row: Row, column: str) -> float:
    return math.nan if (value := row.get(column)) is None else value


def _figure(row: Row, *columns: str) -> Figure:
    return Figure(*(_number(row, column) for column in columns))


def _limited(row: Row, column: str) -> Figure:
    return _figure(row, column, f"{column}_lower", f"{column}_upper")


def _side(row: Row, side: int) -> Side:
    return Side(
        *(
            _number(row, f"{x}{side}")
            for x in ("n", "a", "p", "mean", "median", "left_out", "received")
        )
    )


def _estimate(row: Row, prefix: str, gap: Figure, p: str) -> Estimate:
    measures = {name: _limited(row, prefix + name) for name in MEASURES}
    return Estimate(gap, measures, _number(row, p), _number(row, f"{prefix}shortfall"))
