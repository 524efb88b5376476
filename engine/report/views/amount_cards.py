"""Comparisons of an amount, as cards and as tables."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from faircube.engine.audit.criteria import amount_threshold
from faircube.engine.audit.estimator import flag_rule
from faircube.engine.report import like_for_like
from faircube.engine.report.blocks import Block, Card, Facts, Section, Table
from faircube.engine.report.sentences import Narrator
from faircube.engine.report.views.comparison import marked_table, recounting, too_small
from faircube.engine.report.views.first_page import Figures
from faircube.engine.report.wording import Row, enumerated, hint, in_units, p_phrase, percent
from faircube.engine.result.manifest import Manifest
from faircube.sql.amounts import QUARTERS, recount_sql
from faircube.sql.expected import with_expected

_WITHOUT_TABLE = 2
# At most so many cards on a screen and on a page, and rows in a table.
_ON_SCREEN, _CARDS, _LISTED = 3, 20, 100
_CATEGORIES = 30
_ADVERSE = pl.col("verdict").is_in(["flagged", "lead"])


def recount(manifest: Manifest, row: Row) -> str:
    counting, sides = manifest.recount, (row["protected"], row["reference"])
    assert counting and counting.amount
    is_logged, weight = bool(manifest.settings["log"]), counting.weight
    means = recount_sql(sides, row["context"], counting.amount, weight, is_logged=is_logged)
    return with_expected(means, row.get("coefficients"), sides[0], weight, is_logistic=False)


@dataclass(frozen=True)
class AmountNarrator(Narrator):
    """Speaks of amounts: in their own units, or under --log as percentages."""

    has_many_groups: bool = True

    @property
    def name(self) -> str:
        return self.labels.column(self.about.outcome or "")

    @cached_property
    def _threshold(self) -> str | None:
        size, is_percentage = amount_threshold(self.judging, is_logged=self.roles.log)
        return f"{size:,.12g}{'%' if is_percentage else ''}" if size else None

    def terms(self) -> list[str]:
        logs = ", in logarithms, so a gap is between geometric means" if self.roles.log else ""
        level = self.judging.level
        return [
            f"Outcome: {self.name}{logs}; {self.roles.worse} is worse",
            f"Threshold: {f'a gap of {self._threshold}' if self._threshold else 'any gap'}",
            *like_for_like.held_constant(self.manifest),
            *([f"In brackets: {level * 100:g}% intervals"] if level else []),
        ]

    def asked(self) -> str:
        return (
            f"This audit asks whether {self.name} was {self.roles.worse} for some groups than for "
            f"others, by {enumerated(map(self.labels.column, self.about.axes))}."
        )

    def summary(self, planned: pl.DataFrame) -> list[Block]:
        if (judged := planned.drop_nulls("verdict")).is_empty():
            return ["No group was large enough to judge."]
        if judged.height > 1:
            return [self.tally(planned)]
        only = self.read(judged.row(0, named=True))
        return [" ".join(filter(None, [self.lead(only), self.reading(only)]))]

    def figures(self, row: Row) -> Figures:
        like = self._estimate(row, "controlled_gap") if row["like"] else "-"
        means = " v ".join(self._means(row)[:2])
        if shares := like_for_like.left_out_shares(row):
            means += f" (left out: {' v '.join(shares)})"
        return Figures(means, self._estimate(row, "gap"), like)

    def method(self) -> list[str]:
        method = [f"A gap in means {flag_rule(self.judging, 'a t-test')}"]
        if self.roles.log:
            method.append("In logarithms, a gap is the percentage between two geometric means.")
        if self.about.controls:
            method.append(
                "The verdict is the like-for-like one: the group's coefficient in a least-squares "
                "fit with the controls, with HC3 errors. A flag, or a verdict of within, must "
                "also hold when each number is cut into bands beside its straight line."
            )
        if self.judging.level:
            method.append("A gap must also survive Hall's correction for skew.")
        return [*method, like_for_like.CLUSTERS] if self.roles.cluster else method

    def family(
        self, rows: pl.DataFrame, full: bool, named: bool, *, leads: bool = True
    ) -> list[Block]:
        tested = told = rows.drop_nulls("verdict")
        blocks: list[Block] = []
        is_overall = rows["context"][0] == "TRUE"
        is_whole = not self.about.search and self.manifest.settings.get("show") == "all"
        if tested.height > (_WITHOUT_TABLE if is_overall else 0):
            # A page has it in front.
            blocks += [] if full else self.table(tested, full)
            told = (
                tested if is_whole else tested.filter(_ADVERSE).sort("verdict", maintain_order=True)
            )
        shown = told.head(_CARDS if full else told.height if is_whole else _ON_SCREEN)
        blocks += [
            self.card(x, full=full, named=named, leads=leads) for x in shown.iter_rows(named=True)
        ]
        if more := told.height - shown.height:
            blocks.append(f"The findings have {more:,} more in full{hint(' (--output)', full)}.")
        small = rows.filter(pl.col("verdict").is_null(), pl.col("caution").is_null())
        mixed = rows.filter(pl.col("verdict").is_null()).drop_nulls("caution").head(1)
        blocks += filter(None, map(like_for_like.caution, mixed.iter_rows(named=True)))
        return [*blocks, *too_small(self, small, with_context=not is_overall)]

    def categories(self, strata: pl.DataFrame, full: bool) -> Section:
        """By the plain means, either way and with no test, as pay reporting asks."""
        if not self._threshold:
            return Section("", [])
        judged = strata.drop_nulls("verdict")
        past, most = judged.filter("past_threshold"), _LISTED if full else _CATEGORIES
        shown = past
        if past.height > most:
            is_percentage = self._threshold.endswith("%")
            size = (
                pl.col("mean_gap_percent") if is_percentage else pl.col("mean1") - pl.col("mean2")
            )
            shown = past.sort(-size.abs(), maintain_order=True, nulls_last=True).head(most)
        cells = [
            [self._subject(row), *(f"{row[n]:,}" for n in ("n1", "n2")), *self._means(row)]
            for row in shown.iter_rows(named=True)
        ]
        said = (
            f"{past.height:,} of {judged.height:,}, either way, by the plain means with no control "
            "and no test."
        )
        if small := strata.height - judged.height:
            said += f" {small:,} more {'is' if small == 1 else 'are'} under --min-group."
        if shown.height < past.height:
            said += f" These are the {most} widest; the findings have all."
        header = ["category", "group", "reference", "mean", "against", "gap"]
        table = [Table(header, cells)] if cells else []
        return Section(f"Categories whose mean gap is {self._threshold} or more", [*table, said])

    def card(
        self, row: Row, *, full: bool, named: bool, leads: bool = True, number: int | None = None
    ) -> Card:
        row = self.read(row)
        blocks: list[Block | None] = [
            like_for_like.caution(row) or "There are too few records to judge."
        ]
        if row.get("withheld"):
            blocks = [
                Facts([("records", f"{row['n1']:,} against {row['n2']:,}")]),
                self.reading(row),
            ]
        elif row["verdict"]:
            lead = self.lead(row) if leads else None
            blocks = [
                *(like_for_like.emphasised(lead, full) if lead else ()),
                Facts(self._figures(row) + self._origin(row, full)),
            ]
            blocks += self._steps(row)
            blocks += [self.records_compared(row), self.raw_verdict(row), self.reading(row)]
            blocks += [self.edges(row)]
        if full:
            blocks += like_for_like.coefficients(row, "logarithms" if self.roles.log else self.name)
            blocks.append(recounting(recount(self.manifest, row), row))
        where = "" if row["context"] == "TRUE" else f", where {self.about.words(row['context'])}"
        return Card(
            verdict=row["verdict"] or "",
            label=self.label(row),
            subject=self.who(row) + where,
            number=number,
            id=row["id"] if named else None,
            blocks=list(filter(None, blocks)),
        )

    def lead(self, row: Row) -> str | None:
        if not row["like"] or row["controlled_gap"] is None:
            return None
        return like_for_like.lead(
            row, self.gap(row, row["gap"]), self._estimate(row, "controlled_gap")
        )

    def _estimate(self, row: Row, name: str) -> str:
        limits = [row[f"{name}_{x}" if name != "gap" else x] for x in ("lower", "upper")]
        gap, lower, upper = (self.gap(row, x) for x in (row[name], *limits))
        return f"{gap} ({lower} to {upper})" if self.judging.level and None not in limits else gap

    def _means(self, row: Row, name: str = "mean") -> list[str]:
        if row.get("withheld"):
            return ["withheld"] * 3
        one, other, share = row[f"{name}1"], row[f"{name}2"], row[f"{name}_gap_percent"]
        gap = in_units(row, one - other, "+") if share is None else f"{share:+.1f}%"
        return [in_units(row, one), in_units(row, other), gap]

    def _subject(self, row: Row) -> str:
        is_plain = not self.has_many_groups and row["context"] != "TRUE"
        return self.about.words(row["context"]) if is_plain else self.who_and_where(row)

    def _figures(self, row: Row) -> list[tuple[str, str]]:
        raw = [self._estimate(row, "gap")]
        if row["standardised"] is not None:
            raw.append(f"effect size {abs(row['standardised']):.2f} (Cohen's d)")
        if row["p_gap"] is not None:
            raw.append(f"{'clustered' if self.roles.cluster else 'Welch'} {p_phrase(row['p_gap'])}")
        quarters = ", ".join(percent(row[f"quarter{at + 1}"]) for at in range(QUARTERS))
        share = percent(row["n1"] / (row["n1"] + row["n2"]))
        entries = [
            ("records", f"{row['n1']:,} against {row['n2']:,}"),
            *like_for_like.unused_amounts(row, is_logged=self.roles.log),
            *((x, "{} against {} ({})".format(*self._means(row, x))) for x in ("mean", "median")),
            ("raw gap", "; ".join(raw)),
            ("quarters", f"from lowest to highest, the group is {quarters}; overall {share}"),
            *like_for_like.clusters(row),
        ]
        if row["cost_to_close"] and row["caution"] != "too_few_comparable":
            which = "like-for-like" if row["like"] else "raw"
            cost = in_units(row, row["cost_to_close"])
            said = f"{cost} of {self.name}, summed over the group, would close the {which} gap"
            entries.append(
                (
                    "cost",
                    f"{said}, if it is real"
                    if not (row["significant"] or row["verdict"] == "flagged")
                    and self.judging.level
                    else said,
                )
            )
        return entries

    def _origin(self, row: Row, full: bool) -> list[tuple[str, str]]:
        if row["planned"] or not full:
            return []
        test = f"{p_phrase(row['p_adjusted'])}, adjusted for the search"
        return [("test", test), ("how found", self.origin(row))]

    def _steps(self, row: Row) -> list[Block]:
        whole = row["compared_gap"]
        columns = {"gap": ("gap", lambda gap: self.gap(row, gap))}
        if whole:
            columns["explained"] = (
                "share of the raw gap it explains",
                lambda x: f"{round(100 * x / whole)}%",
            )
        blocks = like_for_like.steps(row, columns)
        if blocks and whole and len(self.about.controls) > 1:
            blocks.append("Each share is from the fit with every control, whatever their order.")
        return blocks

    def table(self, rows: pl.DataFrame, full: bool) -> list[Block]:
        judged = "controlled_gap" if self.about.controls else "gap"
        cells, has_left_out = [], any(x.sum() for x in rows.select(pl.col("^left_out[12]$")))
        for row in map(self.read, (rows.head(_LISTED) if full else rows).iter_rows(named=True)):
            gaps = [self._means(row)[2], self.gap(row, row[judged])]
            lost = [" v ".join(like_for_like.left_out_shares(row)) or "-"] * has_left_out
            cells.append([self._subject(row), f"{row['n1']:,}", *lost, *gaps, self.marked(row)])
        header = [
            "group" if self.has_many_groups else "context" if self.about.search else "category",
            "size",
            *["left out"] * has_left_out,
            "mean gap",
            ("like for like" if self.about.controls else "gap")
            + ("" if self.roles.log else " (amount)"),
            "verdict",
        ]
        table = marked_table(header, cells)
        more = f"The first {len(cells)} of {rows.height:,}; the findings have all."
        return [table, more] if rows.height > len(cells) else [table]
