"""The tables of a report's first page: every planned comparison, and then the headlines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from faircube.engine.measures import MEASURES
from faircube.engine.report.blocks import Block, Section, Table
from faircube.engine.report.sentences import Narrator
from faircube.engine.report.views.search import SearchView
from faircube.engine.report.wording import (
    Row,
    amount,
    counted,
    measure_in_words,
    measure_name,
    versus,
)

_LISTED, _HEADLINES = 100, 5
_HEADLINE = "A headline is a part of the records whose gap stands out."
_VERDICTS = {
    "flagged": "Flagged: a gap against the group is shown to be past the threshold.",
    "lead": "Lead: a gap looks past the threshold, but that is not confirmed.",
    "inconclusive": "Inconclusive: these records cannot tell.",
    "within": "Within: any gap against the group is shown not to pass the threshold.",
}
_MARKS = {
    "*": "* The gap itself is statistically significant; the verdict is about its size.",
    "†": "† It is the strongest flag, but is not shown to differ from its surroundings.",
    "‡": "‡ Its figures come with a caution, and should not be quoted without its detail.",
}


@dataclass(frozen=True)
class Figures:
    """One comparison: both sides as they are, and its gap, raw and like for like.

    `measure` names the scale of those two, and `meaning` says how to read it.
    """

    sides: str
    raw: str
    like: str
    measure: str = ""
    meaning: str = ""


@dataclass(frozen=True)
class FirstPage:
    """`sides` is the title of the column that has each side's rate or mean."""

    narrator: Narrator
    sides: str
    figures: Callable[[Row], Figures]

    def planned(self, rows: pl.DataFrame, said: Sequence[Block], strata: int = 0) -> Section:
        """There are so many more in the `strata` of --by, which have a table of their own."""
        blocks: list[Block] = [self.table(rows.head(_LISTED))] if rows.height else []
        if rows.height > _LISTED:
            blocks.append(f"The first {_LISTED} of {rows.height:,}; the findings have all.")
        if strata:
            blocks.append(f"Within strata, after this page: {counted(strata, 'more comparison')}.")
        return Section("Planned comparisons", [*blocks, *said], in_front=True)

    def headlines(self, search: SearchView, rows: pl.DataFrame) -> Section:
        said, leads = search.found(rows), search.search.leads
        if leads and not rows.height:
            said += (
                f" There {'is' if leads == 1 else 'are'} {counted(leads, 'lead')}, not confirmed."
            )
        blocks: list[Block] = [f"{_HEADLINE} {said}"]
        if rows.height:
            note = "A headline was picked for its gap, which may therefore be somewhat overstated."
            blocks.append(self.table(rows.head(_HEADLINES), note))
        return Section("Headlines", blocks, in_front=True)

    def table(self, rows: pl.DataFrame, note: str = "") -> Table:
        narrator = self.narrator
        read = list(map(narrator.read, rows.iter_rows(named=True)))
        # The figures of a handful of people would give them away.
        each = [
            self.figures(row) if row["verdict"] or row.get("measure") else Figures("-", "-", "-")
            for row in read
        ]
        measures = {x.measure: x.meaning for x in each if x.measure}
        one = "ratio" if len(measures) > 1 else next(iter(measures), "gap")
        columns = {
            "group, against its reference": [_compared(narrator, row) for row in read],
            "measure": [x.measure for x in each],
            narrator.labels.terms.get("records", "records"): [
                f"{row['n1']:,} v {row['n2']:,}" for row in read
            ],
            self.sides: [x.sides for x in each],
        }
        pairs = [pair for pair in columns.items() if pair[0] != "measure" or len(measures) > 1]
        left, bold = len(pairs) - 2, len(pairs)
        pairs.append((f"raw {one}" if narrator.about.controls else one, [x.raw for x in each]))
        if narrator.about.controls:
            compared = [f"{x['records_compared']:,}" if x["like"] else "-" for x in read]
            pairs += [("like for like", [x.like for x in each]), ("records compared", compared)]
            bold += 1
        marks = [_verdict(narrator, row) for row in read]
        pairs.append(("verdict", marks))
        key = [*measures.values(), *_key(narrator, marks), note]
        header, cells = zip(*pairs, strict=True)
        return Table(
            header, list(zip(*cells, strict=True)), left, " ".join(filter(None, key)), bold
        )


def _compared(narrator: Narrator, row: Row) -> str:
    group, reference, context = (
        narrator.about.words(row[part]) for part in ("protected", "reference", "context")
    )
    if group.count(" is ") == 1 == reference.count(" is "):
        # The group has just named the column.
        reference = reference.removeprefix("".join(group.partition(" is ")[:2]))
    step = f"{row['step']}: " if row.get("step") else ""
    where = "" if row["context"] == "TRUE" else f", where {context}"
    return f"{step}{group}, against {reference}{where}"


def _verdict(narrator: Narrator, row: Row) -> str:
    if not row["verdict"]:
        return "none" if row.get("measure") or row.get("caution") else "too few"
    is_strongest = row["id"] in narrator.about.strongest
    return narrator.marked(row) + "†" * is_strongest + "‡" * bool(row.get("caution"))


def _key(narrator: Narrator, verdicts: list[str]) -> list[str]:
    used = " ".join(verdicts)
    marks = [said for mark, said in _MARKS.items() if mark in used]
    if not narrator.judging.level:
        return ["The verdicts describe these records, and do not allow for chance.", *marks]
    key = _VERDICTS
    if any(name.endswith("_max") for name in narrator.manifest.thresholds):
        key = {name: said.replace("against the group", "either way") for name, said in key.items()}
    elif narrator.of_favours:
        key = {
            name: said.replace("against the group", "in the group's favour")
            for name, said in key.items()
        }
        marks.append("Fewer of these errors harm a group, and no verdict here is about that.")
    return [*(said for verdict, said in key.items() if verdict in used), *marks]


def of_decisions(narrator: Narrator, sides: str = "") -> FirstPage:
    def figures(row: Row) -> Figures:
        measure = narrator.shown_measure(row)
        own = ("value", "lower", "upper") if measure == row["measure"] else _with_limits(measure)
        raw = written(measure, *map(row.get, own))
        like = written(measure, *map(row.get, _with_limits(f"controlled_{measure}")))
        name = measure_name(measure, of_errors=narrator.of_errors)
        example = "0.5" if MEASURES[measure].lower_is_worse else "2"
        meaning = measure_in_words(measure, example, of_errors=narrator.of_errors)
        said = f"{'An' if name[0] in 'aeio' else 'A'} {name} of {example} means {meaning}."
        if measure == "impact":
            said = f"{said[:-1]}, which is 100% less the rate shown."
        return Figures(versus(row), raw, like, name, said)

    def written(measure: str, value: float | None, *limits: float | None) -> str:
        if value is None:
            return "-"
        lower, upper = (amount(measure, limit) for limit in limits)
        has_limits = narrator.judging.level and None not in limits
        return amount(measure, value) + (f" ({lower} to {upper})" if has_limits else "")

    is_named = "adverse" in narrator.labels.terms and not narrator.of_errors
    own = str(narrator.about.adverse) if is_named else narrator.bad
    return FirstPage(narrator, sides or own, figures)


def _with_limits(column: str) -> tuple[str, str, str]:
    return column, f"{column}_lower", f"{column}_upper"
