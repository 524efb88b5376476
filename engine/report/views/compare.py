"""The view of `compare`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np
import polars as pl

from faircube.engine.report import charts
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
from faircube.engine.report.closing import CLOSING, byline
from faircube.engine.report.wording import (
    Row,
    counted,
    enumerated,
    p_phrase,
    percent,
    points,
    ratio,
    ratio_and_interval,
)
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About, Manifest
from faircube.engine.stats.change import harm_of

_CHANGES = ("widened", "narrowed", "reversed", "moved")
_NO_RATIO = "not as a ratio"
_CHANGED = pl.col("result").is_in(_CHANGES)
_SHIFTED = pl.col("result").is_in(["rose", "fell"])
_WHEN = {"old": "then", "new": "now"}
_WITHOUT_TABLE, _CHARTED, _TOLD = 2, 6, 3
_INDEPENDENT = (
    "The tests take the two cases as independent samples. If the same people are in both, they "
    "can miss a change."
)
_SCALED = (
    "“Not as a ratio”: the difference changed, but the ratio between the two sides is not shown to "
    "have changed with it. That happens when all rates or amounts rise or fall together."
)
_PAIRED = "A paired test instead has Student's t, from the change in each person's part in the gap."
_MIX = (
    "Each gap is of its own case's mix of the controls. If it differs among them, a change in "
    "that mix can move it."
)
_NOT_SHOWN = "“No change shown” does not mean that there was none: see the interval."
_NOT_FIXED = (
    "“No longer shown” does not mean fixed, and “new” does not mean that it began: a flag can come "
    "and go by chance, or with the number of records."
)
_SHRINKS = (
    "A search picks a context for its large gap, so in other records that gap tends to be smaller "
    "by chance alone. Its adjusted p-value allows for that, and its interval does not."
)
_ESTIMATED = (
    "Each gap is estimated from probabilities of being in a group. If those became more or less "
    "accurate, that alone can move it."
)
_BENCHMARK = "A gap can change because the share moved, or because its benchmark did."
_UNTESTED = {
    "too small": "a side is too small in one case",
    "not tested": "a case has no estimate to trust",
    "only in old": "it is only in the old case",
    "only in new": "it is only in the new case",
}


def view(data: ResultData, full: bool) -> View:
    manifest, rows, shares = data.manifest, data.table(), data.table("shares")
    teller = _Teller(manifest, rows["scale"][0], full)
    parts = list(teller.parts(rows))
    sections = [
        Section("What was found" if full else "", teller.opening(rows, shares), in_front=full),
        *(
            Section(f"Planned gaps{x.suffix}", x.gaps(own.filter(kind="planned")))
            for x, own in parts
        ),
        *(
            Section(
                f"The gaps then and now{x.suffix}", x.pictures(own), not at, in_appendix=bool(at)
            )
            for at, (x, own) in enumerate(parts if full else [])
        ),
        Section("Findings", teller.findings(rows)),
        Section("Who is in the records", teller.shares(shares) if shares.height else []),
    ]
    title = "What changed between two audits"
    if not full:
        return View(title, [*sections, Section("", [CLOSING])])
    limits = [
        CLOSING.text,
        teller.overlap(rows),
        _NOT_SHOWN,
        "A change does not show what caused it.",
    ]
    limits += [_MIX] * bool(manifest.about.controls) + teller.cautions()
    closing = [
        Section("Limits", [Bullets(limits)]),
        Section("Method", [Bullets(teller.method())], in_appendix=True),
        Section(
            "How to check it", provenance(manifest) if manifest.saved else [], in_appendix=True
        ),
    ]
    sections.sort(key=lambda x: not x.in_front)
    return View(title, [*sections, *closing], byline(manifest))


def untested(about: About, rows: pl.DataFrame) -> list[str]:
    """List the planned gaps whose change was not tested, and why, for a gate."""
    # A stratum that held none of a group in either case has no one to judge.
    is_someone = (pl.sum_horizontal("n1_old", "n1_new") > 0) | (pl.col("context") == "TRUE")
    rows = rows.filter(pl.col("result").is_in(list(_UNTESTED)), is_someone, kind="planned")
    return [
        f"{_subject(about, row, against=True)}: {_UNTESTED[row['result']]}"
        for row in rows.iter_rows(named=True)
    ]


def left_open(rows: pl.DataFrame, *, is_same_input: bool) -> list[str]:
    """Say what else a gate does not settle."""
    said = ["both cases read the same input, so the tests do not hold"] * is_same_input
    if n := rows.filter(result=_NO_RATIO).height:
        said.append(f"{counted(n, 'gap')} changed, but {_NO_RATIO}")
    if n := rows.filter(pl.col("p_change").is_null(), kind="searched", status="new").height:
        said.append(f"{counted(n, 'newly flagged context')} could not be tested for a change")
    return said


def _part(row: Row) -> str:
    """Name a row's step or kind of error, if it has one."""
    if step := row.get("step"):
        return "the whole funnel" if step == "overall" else f"the step {step}"
    return f"{row['errors']} errors" if row.get("errors") else ""


def _subject(about: About, row: Row, *, against: bool) -> str:
    said = [about.words(row["protected"])]
    said += [f"against {about.words(row['reference'])}"] if against else []
    said += [f"where {about.words(row['context'])}"] * (row["context"] != "TRUE")
    return ", ".join(said + [f"for {_part(row)}"] * bool(_part(row)))


@dataclass(frozen=True)
class _Teller:
    """`part` names the step or the kind of error, if it tells of only one of several."""

    manifest: Manifest
    scale: str
    full: bool
    part: str = ""

    def parts(self, rows: pl.DataFrame) -> Iterator[tuple["_Teller", pl.DataFrame]]:
        """Give each audit's rows, with a teller of its own words and scale."""
        if not self.manifest.audits:
            yield self, rows
            return
        column = "step" if "step" in rows.columns else "errors"
        for (name,), own in rows.group_by(column, maintain_order=True):
            about = replace(self.manifest.audits[name].about, phrases=self.manifest.about.phrases)
            manifest = replace(self.manifest, about=about, audits={})
            yield _Teller(manifest, own["scale"][0], self.full, _part({column: name})), own

    @property
    def suffix(self) -> str:
        return self.part and f": {self.part}"

    @property
    def _is_benchmark(self) -> bool:
        return bool(self._question.get("benchmark"))

    @property
    def _allows_for(self) -> str | None:
        is_survey = self._question.get("weight_kind") == "survey"
        return "clusters" if self._question["cluster"] else "survey weights" if is_survey else None

    def cautions(self) -> list[str]:
        is_estimated = bool(self._question.get("probability"))
        return [_BENCHMARK] * self._is_benchmark + [_ESTIMATED] * is_estimated

    @property
    def _question(self) -> Row:
        return dict(self.manifest.settings["question"])

    @property
    def _is_ratio(self) -> bool:
        return self.scale.startswith("log_")

    @property
    def _most(self) -> tuple[int, int]:
        """Cards in a section, and rows in a table."""
        return (20, 100) if self.full else (3, 10)

    def opening(self, rows: pl.DataFrame, shares: pl.DataFrame) -> list[Block]:
        settings, figures = self.manifest.settings, self.manifest.figures
        planned = rows.filter(kind="planned")
        tested = planned.drop_nulls("p_change")
        tally = [f"{n:,} {x}" for x in _CHANGES if (n := tested.filter(result=x).height)]
        lead = f"Of {counted(tested.height, 'planned gap')} tested, "
        if n := tested.filter(result=_NO_RATIO).height:
            tally.append(f"{n:,} changed but {_NO_RATIO}")
        lead += f"{enumerated(tally)}." if tally else "none is shown to have changed."
        lead = lead if tested.height else "No planned gap could be tested for a change."
        if left := planned.height - tested.height:
            lead += f" {left:,} could not be tested."
        if found := rows.filter(_CHANGED, kind="searched").height:
            lead += f" The gap changed in {counted(found, 'context')} that a search flagged."
        if shifted := shares.filter(_SHIFTED).height:
            lead += f" {counted(shifted, 'share')} of the records shifted."
        cases = [
            (
                when.capitalize(),
                f"{PurePath(settings[x]).name}, {figures[f'records_{x}']:,} records",
            )
            for x, when in _WHEN.items()
        ]
        level = f"{self._question['level'] * 100:g}% intervals, each taken alone"
        cases += [] if self.manifest.audits else [("Gap", self._meaning())]
        blocks: list[Block] = [Line(lead, "strong"), *(self._changed(planned) if self.full else [])]
        blocks.append(Facts([*cases, ("In brackets", level)]))
        if figures["same_input"]:
            blocks.append(
                Line("Both cases read the same input, so the tests do not hold.", "warning")
            )
        else:
            blocks.append(self.overlap(rows))
        return (
            [*blocks, Bullets(self.manifest.notes)] if self.full and self.manifest.notes else blocks
        )

    def _changed(self, planned: pl.DataFrame) -> list[Block]:
        """Say for whom a gap changed and by how much, with what must be read beside that."""
        said = [
            f"{_subject(self.manifest.about, row, against=True)}: {teller._result(row)}, from "
            f"{teller._number(row['gap_old'])} to {teller._number(row['gap_new'])}."
            for teller, own in self.parts(planned)
            for row in own.filter(_CHANGED).head(_TOLD).iter_rows(named=True)
        ][:_TOLD]
        if more := planned.filter(_CHANGED).height - len(said):
            said.append(f"And {more:,} more, in the tables.")
        blocks: list[Block] = [Bullets(said), *self.cautions()] if said else []
        blocks += [_SCALED] * (_NO_RATIO in planned["result"])
        return blocks + [_NOT_SHOWN] * ("no change shown" in planned["result"])

    def overlap(self, rows: pl.DataFrame) -> str:
        if not (shared := self.manifest.figures.get("shared_people")):
            return _INDEPENDENT
        said = f"{shared:,.0f} values of {self.manifest.chosen.cluster} are in both cases' records"
        paired, tested = rows["paired"].sum(), rows["paired"].count()
        if paired and paired == tested:
            return f"{said}, so each gap's test is paired by it."
        some = f"{paired:,} of the {tested:,} tests of a gap are paired by it. The others"
        return (
            f"{said}. {some if paired else 'No test could be paired by it. They'} take the cases "
            "as independent samples, and so can miss a change."
        )

    def _meaning(self) -> str:
        about = self.manifest.about
        if self._is_benchmark:
            return "the group's share of the records less its benchmark, in points"
        among = f", among those where {pool}" if (pool := about.truth or about.pool) else ""
        rate = f"the group's rate of “{about.counted}”"
        meaning = {
            "rate": f"{rate} less its reference's, in points{among}",
            "log_slift": f"{rate} over its reference's{among}",
            "log_impact": f"the group's rate of not “{about.counted}” over its reference's{among}",
            "log_olift": f"the group's odds of “{about.counted}” over its reference's{among}",
            "amount": f"the group's mean {about.outcome} less its reference's",
            "log_amount": f"the group's {'geometric ' * (not about.has_zeros)}mean "
            f"{about.outcome} over its reference's",
        }[self.scale]
        return meaning + (
            f", like for like by {enumerated(about.controls)}" if about.controls else ""
        )

    def _number(self, gap: float | None) -> str:
        if gap is None:
            return "-"
        if self._is_ratio:
            return f"{math.exp(min(gap, 700)):.3f}"
        if self.scale == "rate":
            return points(gap)
        return f"{gap:+,.0f}" if abs(gap) >= 100 else f"{gap:+.3g}"

    def _ranged(self, row: Row, name: str) -> str:
        value, lower, upper = (self._number(row[name + x]) for x in ("", "_lower", "_upper"))
        return value if row[name] is None else f"{value} ({lower} to {upper})"

    def _subject(self, row: Row, *, against: bool = False) -> str:
        # A section of one step or kind of error has named it.
        row = {**row, "step": None, "errors": None} if self.part else row
        return _subject(self.manifest.about, row, against=against)

    def _result(self, row: Row) -> str:
        """A gap that favours the group must not read as one against it."""
        question, result = self._question, str(row["result"])
        if result not in _CHANGES[:3] and not row.get("worsened"):
            return result
        harm = harm_of(question["worse"], row.get("errors") or question["errors"], row["scale"])
        favours = harm * row["gap_old" if result == "narrowed" else "gap_new"] < 0
        whose = "in the group's favour" if favours else "against the group"
        return f"{result}, {'from' if result == 'narrowed' else 'to'} a gap {whose}"

    def gaps(self, planned: pl.DataFrame) -> list[Block]:
        blocks: list[Block] = [Facts([("Gap", self._meaning())])] if self.part else []
        told = planned = planned.sort(
            ~_CHANGED,
            pl.col("result") != _NO_RATIO,
            pl.col("change").is_null(),
            maintain_order=True,
        )
        if planned.height > _WITHOUT_TABLE:
            blocks += self._table(planned)
            told = planned.filter(_CHANGED)
        for row in told.head(self._most[0]).iter_rows(named=True):
            said = [*self._sides(row), self._change(row)]
            blocks.append(self._card(row, self._result(row), said))
        blocks += [_SCALED] * (_NO_RATIO in planned["result"])
        blocks += self.cautions() if planned.filter(_CHANGED).height else []
        return [*blocks, _NOT_SHOWN] if "no change shown" in planned["result"] else blocks

    def _table(self, rows: pl.DataFrame) -> list[Block]:
        header = ["group", "result", "then", "now", "change"]
        has_ratio = self.full and self.scale == "rate"
        header += ["adjusted p"] * self.full + [
            f"{'ratio' if self._is_benchmark else 'adverse ratio'}, now over then"
        ] * has_ratio
        many = rows.select(pl.col("reference").n_unique().over("protected").max()).item() > 1
        cells = [
            [
                self._subject(row, against=many),
                row["result"],
                *(self._number(row[f"gap_{side}"]) for side in _WHEN),
                self._ranged(row, "change"),
                _p(row["p_adjusted"]),
                "-" if row["slift_ratio"] is None else ratio(row["slift_ratio"]),
            ][: len(header)]
            for row in rows.head(self._most[1]).iter_rows(named=True)
        ]
        caption = "A change is the gap now over the gap then." if self._is_ratio else ""
        return [Table(header, cells, 2, caption), *_rest(rows.height, len(cells))]

    def _card(self, row: Row, label: str, said: list[str]) -> Card:
        subject, blocks = self._subject(row, against=True), [x for x in said if x]
        return Card(
            subject=subject, label=label, blocks=blocks, id=row["id"] if self.full else None
        )

    def _sides(self, row: Row) -> Iterator[str]:
        for side, when in _WHEN.items():
            yield f"{when.capitalize()}: {self._knew(row, side)}."

    def _verdict(self, row: Row, side: str) -> str:
        if row[f"held_{side}"] is None:
            return "not saved" if self.manifest.figures[f"partial_{side}"] else "not tested"
        return str(row[f"verdict_{side}"] or "no verdict")

    def _knew(self, row: Row, side: str) -> str:
        if row[f"held_{side}"] is None:
            if self.manifest.figures[f"partial_{side}"]:
                return "not in the case, which was saved with only some of its findings"
            return "that audit did not test it"
        a1, n1, a2, n2 = (row[f"{name}_{side}"] for name in ("a1", "n1", "a2", "n2"))
        if self._is_benchmark:
            against = row[f"benchmark_{side}"]
            against = "no benchmark" if against is None else f"a benchmark of {percent(against)}"
            counts = f"{a1:,} of {n1:,} v {against}"
        elif a1 is None:
            about = "about " * bool(self._question.get("probability"))
            counts = f"{about}{n1:,} v {n2:,} records"
        else:
            raw = "raw counts " if self.manifest.about.controls else ""
            counts = f"{raw}{a1:,} of {n1:,} v {a2:,} of {n2:,}"
        gap = "" if row[f"gap_{side}"] is None else f"gap {self._ranged(row, f'gap_{side}')}"
        caution = row[f"caution_{side}"] and f"caution {row[f'caution_{side}']}"
        verdict = row[f"verdict_{side}"] and f"verdict {row[f'verdict_{side}']}"
        headline = row[f"headline_{side}"] and "a headline"
        return "; ".join(filter(None, [gap, counts, verdict or "no verdict", headline, caution]))

    def _change(self, row: Row) -> str:
        if row["p_change"] is None:
            why = _UNTESTED[row["result"]].capitalize()
            return "" if row["result"].startswith("only") else f"{why}, so no change was tested."
        unit = " points" if self.scale == "rate" else " times" if self._is_ratio else ""
        said = (
            f"Change: {self._ranged(row, 'change')}{unit}, adjusted {p_phrase(row['p_adjusted'])}."
        )
        if self.scale == "rate" and row["slift_ratio"] is not None:
            times = ratio_and_interval(row, "slift_ratio", self._question["level"])
            then, now = ratio(row["slift_old"]), ratio(row["slift_new"])
            what = "to the benchmark" if self._is_benchmark else "of rates (slift)"
            said += f" The ratio {what} went from {then} to {now}, or {times} times."
        return said

    def findings(self, rows: pl.DataFrame) -> list[Block]:
        found = rows.drop_nulls("status")
        if found.is_empty():
            return ["Neither case holds a flag."]
        statuses = {"new": "new", "persists": "in both", "no longer shown": "no longer shown"}
        tally = (f"{found.filter(status=x).height:,} {words}" for x, words in statuses.items())
        blocks: list[Block] = [f"Flags: {enumerated(tally)}."]
        if any(note.endswith("case made no search.") for note in self.manifest.notes):
            blocks.append("Only one case made a search, so the other did not test its contexts.")
        is_headline = (pl.col("headline_old") | pl.col("headline_new")).fill_null(False)
        is_planned, contexts = pl.col("kind") == "planned", dict(found["id", "context"].rows())
        order = pl.col("status").cast(pl.Enum(list(statuses)))
        found = found.sort(order, ~is_planned, ~_CHANGED, maintain_order=True)
        told = found.filter(is_headline).group_by("status", maintain_order=True).head(self._most[0])
        listed = found.filter(~is_headline, is_planned | _CHANGED | self.full)
        listed = listed.group_by("status", maintain_order=True).head(self._most[1] // 3)
        cells = [
            [
                self._subject(row, against=self.full),
                row["status"],
                *(self._verdict(row, side) for side in _WHEN),
                "-" if row["p_change"] is None else row["result"],
            ]
            for row in listed.iter_rows(named=True)
        ]
        blocks += [Table(["group", "flag", "then", "now", "gap"], cells, 5)] if cells else []
        tellers = {x.part: x for x, _ in self.parts(rows)}
        for row in told.iter_rows(named=True):
            own = tellers[_part(row)]
            said = [*own._sides(row), own._change(row)]
            if row["p_change"] is not None:
                said.append(f"{self._result(row).capitalize()}.")
            if similar := contexts.get(row["similar"]):
                said.append(
                    "The other case has a headline on the same columns, which may be the same "
                    f"pocket: where {self.manifest.about.words(similar)}."
                )
            blocks.append(self._card(row, row["status"], said))
        blocks += _rest(found.height, told.height + listed.height)
        blocks += [_NOT_FIXED] if (found["status"] != "persists").any() else []
        return [*blocks, _SHRINKS] if "searched" in found["kind"] else blocks

    def shares(self, rows: pl.DataFrame) -> list[Block]:
        is_stratum = pl.col("context") != "TRUE"
        listed = rows.sort(~_SHIFTED, is_stratum, maintain_order=True)
        listed = listed if self.full else listed.filter(_SHIFTED | ~is_stratum)
        cells = []
        for row in listed.head(self._most[1]).iter_rows(named=True):
            change = "-" if row["change"] is None else points(row["change"])
            if row["change_lower"] is not None:
                change += f" ({points(row['change_lower'])} to {points(row['change_upper'])})"
            shares = (percent(row[f"share_{side}"]) for side in _WHEN)
            subject = self._subject(row, against=self.full and row["reference"] is not None)
            cells.append(
                [subject, row["result"], *shares, change] + [_p(row["p_adjusted"])] * self.full
            )
        said = ["Each group's share of the records audited, and its change in points."]
        if listed.filter(is_stratum).height:
            said.append("In a stratum, it is of the group and its reference together.")
        if self._question.get("probability"):
            said.append("It is a sum of probabilities.")
        if self._allows_for:
            said.append(f"With {self._allows_for}, the cases do not hold enough to test a shift.")
        if rows.filter(_SHIFTED).height:
            said.append(
                "When the people change, a gap can change with no change in how they are treated."
            )
        header = ["group", "result", "then", "now", "change"] + ["adjusted p"] * self.full
        return [Table(header, cells, 2, " ".join(said)), *_rest(rows.height, len(cells))]

    def pictures(self, rows: pl.DataFrame) -> list[Block]:
        drawn, rows = [], rows.drop_nulls("change").sort(~_CHANGED, maintain_order=True)
        axis = {"rate": "gap, in points", "amount": "gap"}.get(self.scale, "ratio to the reference")
        caption = "Two intervals can overlap although the gap changed: the test is of the change."
        for kind, title in (("planned", "Planned gaps"), ("searched", "Flagged by a search")):
            if (own := rows.filter(kind=kind).head(_CHARTED)).is_empty():
                continue
            series = []
            for (side, when), colour in zip(
                _WHEN.items(), (charts.BLUE, charts.ORANGE), strict=True
            ):
                values = own.select(f"gap_{side}{x}" for x in ("", "_lower", "_upper")).to_numpy().T
                values = np.exp(values) if self._is_ratio else values
                series.append(
                    charts.Series(when, colour, *values * (100 if self.scale == "rate" else 1))
                )
            labels = [self._subject(row) for row in own.iter_rows(named=True)]
            scale = axis, float(self._is_ratio), self._is_ratio
            drawn.append(charts.Intervals(title, labels, series, *scale, caption))
        return [Charts(drawn)] if drawn else []

    def method(self) -> list[str]:
        about, question = self.manifest.about, self._question
        basis = "the four rates, each with Wilson's limits, or exact ones for a count under 10"
        if self._is_benchmark:
            basis = "each share's Wilson or exact limits, and its benchmark's if that is a sample"
        if about.controls or about.outcome or question.get("probability"):
            basis = "each case's own estimate and interval"
        elif self._allows_for:
            basis += ", once the counts are divided by each case's design effect"
        return [
            f"The interval and the two-sided test of a change combine {basis} (MOVER).",
            *[_PAIRED] * bool(self.manifest.figures.get("shared_people")),
            *["A shift in a share has Fisher's two-sided test."] * (not self._is_benchmark),
            "If nothing changed, the chance of calling any gap or share changed is about "
            f"{(1 - question['level']) * 100:.3g}% at most. Overall gaps have 60% of that, "
            "other planned gaps 20% and shares 10%, each by Holm's method. The rest is spread over "
            "all that a search could have found."
            + " All the steps, or kinds of error, share that one allowance."
            * bool(self.manifest.audits),
        ]


def _p(p: float | None) -> str:
    return "-" if p is None else p_phrase(p).removeprefix("p ").removeprefix("= ")


def _rest(total: int, shown: int) -> list[Block]:
    more = f"{total - shown:,} more not listed here. The data, as JSON or xlsx, has all."
    return [Line(more, "aside")] if total > shown else []


def provenance(manifest: Manifest) -> list[Block]:
    files = ((PurePath(each.path or ""), each.sha256) for each in manifest.inputs)
    return [
        "The command “faircube verify CASE” checks the files of both cases by checksum, "
        "and compares them again. To count either from its source, verify that case.",
        Facts([("File", f"{x.parent.name}/{x.name}, SHA-256 {sha256}") for x, sha256 in files]),
    ]
