"""The screen of `probe`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from faircube.engine.output.sentences import ratio_and_interval
from faircube.engine.output.wording import (
    CLOSING,
    Screen,
    counted,
    grid,
    heading,
    indented,
    labelled,
    ledger_lines,
    line,
    percent,
)
from faircube.engine.probing.group_metrics import relied_on
from faircube.engine.records.totals import Ledger
from faircube.engine.settings.model_specs import described
from faircube.engine.settings.settings import Settings

_ROWS = 12
_FEW = 5


@dataclass(frozen=True, kw_only=True)
class Probe:
    findings: pl.DataFrame
    columns: str
    tables: Mapping[str, pl.DataFrame]
    figures: Mapping[str, Any]
    favourable: str
    settings: Settings
    ledger: Ledger


def probe_screen(probe: Probe) -> Screen:
    figures = probe.figures
    screen: Screen = [
        line(f"Model: {described(probe.settings.modelling.model)}"),
        line(f"Favourable decision: {probe.favourable}"),
        line(
            f"{counted(figures['k'], 'record')}, each under {probe.findings.height} protected "
            f"profiles; {counted(figures['calls'], 'model call')}"
        ),
        *heading("Scores (0 is best, 1 is worst)"),
        labelled(score_lines(figures, probe.settings.judging.level)),
        *map(indented, treatment(figures)),
    ]
    if warnings := proxy_warnings(probe.tables["proxies"], probe.tables["groups"]):
        screen += [line(""), line("Warning: these scores miss a gap", "bold yellow")]
        screen += map(indented, warnings)
    if figures["flipped"]:
        screen += (
            _gains(probe.findings, probe.columns) + _drivers(probe.tables) + _flips(probe.tables)
        )
    if "class_fairness" in figures:
        rows = probe.tables["classes"].sort(-pl.col("fairness"), maintain_order=True).head(_ROWS)
        cells = ((r[0], r[2] or "-", f"{r[1]:.3f}") for r in rows.iter_rows())
        screen += [*heading("By label"), grid(["label", "given most where", "fairness"], cells, 2)]
    screen += _unchanged(probe.tables["groups"]) + _sampled(probe)
    return [*screen, *ledger_lines(probe.ledger), line(""), line(CLOSING, "dim")]


def score_lines(figures: Mapping[str, Any], level: float) -> list[tuple[str, str]]:
    def limited(name: str) -> str:
        lower, upper = figures[f"{name}_interval"]
        return f"{figures[name]:.3f} ({level * 100:g}% interval {lower:.3f} to {upper:.3f})"

    lines = [(name, limited(name)) for name in ("fairness", "stability")]
    for kind, label in (("class", "over all labels"), ("confidence", "by confidence")):
        if f"{kind}_fairness" in figures:
            both = (f"{x} {figures[f'{kind}_{x}']:.3f}" for x in ("fairness", "stability"))
            lines.append((label, ", ".join(both)))
    if "ordered_fairness" in figures:
        lines.append(("as ordered", f"fairness {figures['ordered_fairness']:.3f}"))
    return lines


def treatment(figures: Mapping[str, Any]) -> list[str]:
    if not figures["flipped"] and figures.get("class_stability"):
        return [
            "Labels change with the protected columns, though never to or from a favourable one."
        ]
    if not figures["flipped"]:
        return ["No decision changed when only the protected columns did."]
    flipped = (
        f"The decision turns on the protected columns alone for {figures['flipped']:,} of "
        f"{counted(figures['k'], 'record')} ({percent(figures['flipped'] / figures['k'])})."
    )
    if figures["worst"] is None:
        return [flipped, "The flips cancel out: every profile has the same gain."]
    sentences = [
        flipped,
        f"Worst treated: {figures['worst']}.",
        f"Best treated: {figures['best']}.",
    ]
    if figures["fairness_occurring"] not in (None, figures["fairness"]):
        sentences.append(
            f"Among the profiles that occur, fairness is {figures['fairness_occurring']:.3f}."
        )
    return sentences


def proxy_warnings(proxies: pl.DataFrame, groups: pl.DataFrame) -> list[str]:
    sentences = []
    for rows in proxies.partition_by("column", maintain_order=True):
        first = rows.row(0, named=True)
        a1, n1, a2, n2 = groups.filter(group=first["group"])["a1", "n1", "a2", "n2"].row(0)
        names = [
            name + (f" (gives away {percent(share)})" if share >= 0.01 else "")
            for name, share in rows["proxy", "gives_away"].drop_nulls().rows()
        ]
        sentences.append(
            f"The model {'ignores' if first['ignored'] else 'barely uses'} {first['column']}, yet "
            f"its output differs by group: {percent(1 - a1 / n1)} favourable where "
            f"{first['group']}, against {percent(1 - a2 / n2)}. "
            + (f"Likely proxies: {', '.join(names)}." if names else "No one column shows why.")
        )
    return sentences


def _gains(findings: pl.DataFrame, columns: str) -> Screen:
    cells = [
        [
            row["values"] + " *" * (not row["occurs"]),
            percent(row["gain"]),
            f"{percent(row['lower'])} to {percent(row['upper'])}",
        ]
        for row in findings.iter_rows(named=True)
    ]
    if len(cells) > _ROWS:
        hidden = f"... {len(cells) - 2 * _FEW} more (--output FILE has all)"
        cells = [*cells[:_FEW], [hidden, "", ""], *cells[-_FEW:]]
    screen = heading("Gain: the share decided favourably under each profile")
    screen.append(grid([columns, "gain", "interval"], cells))
    if absent := findings.filter(~pl.col("occurs")).height:
        screen.append(indented(f"* Never occurs in the data ({counted(absent, 'profile')})."))
    return screen


def _drivers(tables: Mapping[str, pl.DataFrame]) -> Screen:
    if tables["partial"].height < 2:
        return []
    cells = (
        (row["columns"], row["worst"] or "-", f"{row['gap']:.3f}")
        for row in tables["partial"].head(_ROWS).iter_rows(named=True)
    )
    return [*heading("Which column drives it"), grid(["columns", "worst", "gap"], cells, 2)]


def context_cells(contexts: pl.DataFrame) -> list[list[str]]:
    return [
        [
            row["words"],
            f"{row['flipped']:,} of {row['records']:,}",
            f"{percent(row['rate'])} v {percent(row['other_rate'])}",
        ]
        for row in contexts.iter_rows(named=True)
    ]


def _flips(tables: Mapping[str, pl.DataFrame]) -> Screen:
    screen, cells = heading("Where flips concentrate"), context_cells(tables["contexts"].head(_FEW))
    header = ["context", "flips", "against the rest"]
    screen.append(grid(header, cells) if cells else indented("No context stands out."))
    screen += heading("Examples") if tables["examples"].height else []
    for number, row in enumerate(tables["examples"].iter_rows(named=True), start=1):
        values = ", ".join(f"{k}={v}" for k, v in json.loads(row["record"]).items())
        turn = f"turns {row['prediction']} into {row['new_prediction']}"
        screen += [
            indented(f"{number}. Changing {row['change']} {turn}."),
            indented(line(values if len(values) < 300 else values[:297] + "...", "dim"), 5),
        ]
    return screen


def group_cells(groups: pl.DataFrame, most: int) -> list[list[str]]:
    # The smallest groups have the wildest rates, so those whose gap is shown come first.
    worse = pl.col("gap_shown") & (pl.col("discrimination_score") < 0)
    return [
        [
            row["group"],
            f"{row['n1']:,}",
            ratio_and_interval(row, "disparate_impact", 1),
            f"{row['discrimination_score']:+.3f}",
        ]
        for row in groups.sort(~worse, maintain_order=True).head(most).iter_rows(named=True)
    ]


def _unchanged(groups: pl.DataFrame) -> Screen:
    cells = group_cells(groups, _ROWS if groups.height <= _ROWS else _FEW)
    if not cells:
        return []
    header = ["group (against the rest)", "size", "disparate impact", "discrimination score"]
    more = [indented(f"{groups.height - len(cells)} more in --format json or xlsx.")]
    title = heading("On the drawn records, unchanged")
    return [*title, grid(header, cells), *more * (groups.height > len(cells))]


def _sampled(probe: Probe) -> Screen:
    figures, entries = probe.figures, []
    overall = relied_on(probe.tables["influence"])
    if overall.height:
        strongest = overall.sort(-pl.col("changed"), maintain_order=True).head(_FEW)
        shares = (f"{name} {percent(x)}" for name, x in strongest["columns", "changed"].rows())
        entries.append(("influence", f"decisions changed by a random value: {'; '.join(shares)}"))
    entries += individual_lines(
        figures, probe.settings.probing.neighbours, probe.settings.probing.lipschitz
    )
    title = heading(f"On a sample of {counted(figures['sample'], 'record')}")
    return [*title, labelled(entries)] if entries else []


def individual_lines(figures: Mapping[str, Any], k: int, lipschitz: float) -> list[tuple[str, str]]:
    if figures["consistency"] is None:
        return []
    neighbours, closest = (
        counted(min(k, figures["sample"] - 1), "nearest neighbour"),
        figures["lipschitz_closest"],
    )
    times = "" if lipschitz == 1 else f"{lipschitz:g} times "
    return [
        ("consistency", f"{figures['consistency']:.3f} with {neighbours} (1 is best)"),
        (
            "Lipschitz",
            f"{figures['lipschitz_violations']:,} of {figures['lipschitz_pairs']:,} pairs differ "
            f"in output by more than {times}their distance"
            + ("" if closest is None else f"; the closest are {closest:.3f} apart"),
        ),
    ]
