"""The screens of `indirect` and `proxies`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import polars as pl

from faircube.engine.output.sentences import Row, amount, thresholds
from faircube.engine.output.wording import (
    CLOSING,
    Screen,
    counted,
    grid,
    heading,
    indented,
    ledger_lines,
    line,
    percent,
    verdict_label,
)
from faircube.engine.records.decision import Decision
from faircube.engine.records.totals import Ledger
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.evidence import Criterion
from faircube.engine.stats.verdicts import Verdict

_TOLD = 5


def indirect_screen(
    rows: pl.DataFrame,
    tally: Mapping[int, int],
    assumptions: Sequence[str],
    criteria: Sequence[Criterion],
    settings: Settings,
    decision: Decision,
    ledger: Ledger,
) -> Screen:
    screen: Screen = [
        line(f"Adverse decision: {decision.adverse.words}"),
        line(thresholds(criteria)),
    ]
    if settings.output.show in (None, "headlines"):
        rows = rows.head(rows.filter("whole").height + (settings.output.top or _TOLD))
    for row in rows.iter_rows(named=True):
        verdict = "cannot tell" if row["verdict"] == "inconclusive" else row["verdict"]
        where = "overall" if row["context"] == "TRUE" else f"where {row['context_words']}"
        title = verdict_label(verdict) + line(
            f": {row['group']}, against the rest, {where}", "bold"
        )
        screen += [
            line(""),
            indented(title),
            *(indented(s, 4) for s in told(row, settings.judging.level)),
        ]
    verdicts = ", ".join(
        f"{n:,} {'cannot tell' if rank == Verdict.INCONCLUSIVE else Verdict(rank).name.lower()}"
        for rank, n in sorted(tally.items())
    )
    more = " For the rest, add --output FILE." * (sum(tally.values()) > rows.height)
    screen += [
        *heading("Search"),
        indented(f"{counted(sum(tally.values()), 'comparison')}: {verdicts}.{more}"),
    ]
    screen += [*heading("This assumes"), *map(indented, assumptions)]
    if error := settings.knowledge.beta_error:
        screen.append(indented(f"Each beta or share may be off by up to {error:g}."))
    return [*screen, *ledger_lines(ledger), line(""), line(CLOSING, "dim")]


def told(row: Row, level: float) -> list[str]:
    measure = row["measure"]
    proxy = f"Proxy: {row['proxy_words']}"
    if row["basis"] in ("shares", "probability"):
        proxy = f"Proxy: {row['proxy_words']}, taking high shares against low"
    if row["beta2"] is not None:
        beta1, beta2 = percent(row["beta1"]), percent(row["beta2"])
        proxy += f". It takes in {beta1} of the group, who are {beta2} of it"

    def span(low: str, high: str) -> str:
        return f"{amount(measure, row[low])} to {amount(measure, row[high])}"

    def rates(side: str) -> str:
        return f"{percent(row[f'{side}_lower'])} to {percent(row[f'{side}_upper'])}"

    limits = f" ({level * 100:g}% interval {span('lower', 'upper')})" if level else ""
    sentences = [
        f"{proxy}.",
        f"The group's adverse rate is from {rates('p1')}, and the rest's from {rates('p2')}.",
        f"So {measure} is from {span('bound_lower', 'bound_upper')}{limits}.",
    ]
    if row["p1_estimate"] is not None:
        sentences.append(
            f"Estimate, weighted by probability: {percent(row['p1_estimate'])} against "
            f"{percent(row['p2_estimate'])}; {measure} {amount(measure, row['estimate'])}."
        )
    if row["beta_needed"] is not None and row["beta_needed"] > min(row["beta1"], row["beta2"]):
        sentences.append(
            f"To tell, both figures of the proxy must reach {percent(row['beta_needed'])}."
        )
    elif row["verdict"] == "inconclusive":
        sentences.append("To tell would take more records, or firmer knowledge of the group.")
    return sentences


def proxies_screen(rows: pl.DataFrame, protected: Sequence[str], ledger: Ledger) -> Screen:
    screen: Screen = [
        line(
            "Gives away: the share of uncertainty about the group that a column removes, "
            "on held-out records."
        ),
        line(
            "beta1: the share of the group that has the item. beta2: the share of those with the "
            "item that is in the group."
        ),
    ]
    for label in protected:
        screen += heading(f"Proxies of {label}")
        found = rows.filter(protected=label).partition_by("columns", maintain_order=True)
        if not found:
            screen.append(indented("No column gives away as much as 1%."))
        for items in found:
            title = f"{items['columns'][0]}: gives away {percent(items['held_out'][0])}"
            decided = items["rate"][0] is not None
            cells = (
                [
                    f"{row['proxy_words']} -> {row['group']}",
                    f"{row['beta1']:.2f}",
                    f"{row['beta2']:.2f}",
                    *[f"{percent(row['rate'])} v {percent(row['other_rate'])}"] * decided,
                ]
                for row in items.iter_rows(named=True)
            )
            screen += [
                line(""),
                indented(line(title, "bold")),
                grid(["item", "beta1", "beta2", *["adverse"] * decided], cells),
            ]
    return screen + ledger_lines(ledger)
