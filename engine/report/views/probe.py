"""The view of `probe`."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from faircube.engine.probing.group_metrics import IS_SHOWN, relied_on
from faircube.engine.report.blocks import (
    Block,
    Card,
    Charts,
    Facts,
    Line,
    Section,
    Table,
    View,
    appendix,
)
from faircube.engine.report.charts import BLUE, ORANGE, Bars, Chart, series_of
from faircube.engine.report.closing import audit_view
from faircube.engine.report.wording import (
    counted,
    enumerated,
    hint,
    percent,
    points,
    ratio_and_interval,
    versus,
)
from faircube.engine.result.data import ResultData
from faircube.engine.settings.model_options import Probing
from faircube.engine.settings.options import Judging

FIGURES = (
    *("fairness", "stability", "fairness_interval", "stability_interval", "fairness_occurring"),
    *("best", "worst", "k", "flipped", "calls", "sample", "consistency"),
)
_ROWS, _FEW, _LISTED = 12, 5, 25
_METHOD = (
    "A profile's gain is the share of the records that the model favours when they are given "
    "that profile. Fairness is the largest gain less the least. Stability is the mean of twice "
    "the share of profiles in a record's minority (Duguépéroux, Gambs and Tapp 2016)."
)
_NO_FLIPS = "No decision changed when only the protected columns did."
_ONLY_LABELS = "Labels change with the protected columns, though never to or from a favourable one."
_LIMITS = (
    "Both scores are 0 for a model that uses only a proxy. The records as they are show that.",
    "A probe makes records that may not exist, and the model may treat them unlike real ones.",
)


def view(data: ResultData, full: bool) -> View:
    manifest, gains, figures = data.manifest, data.detailed.collect(), data.manifest.figures
    terms = [
        f"Model: {' '.join(manifest.settings['model'].split())}",
        f"Favourable decision: {manifest.about.favourable}",
        f"Tried: {counted(figures['k'], 'record')}, each under {gains.height} protected profiles; "
        f"{counted(figures['calls'], 'model call')}",
    ]
    first, *others = _treatment(figures)
    warnings = _proxy_warnings(data.table("proxies"), data.table("groups"))
    opening: list[Block] = [
        Line(first, "strong"),
        *[" ".join([*others, *_extremes(gains, figures)])] * bool(others),
    ]
    opening += (Line(f"The scores miss a gap. {each}", "warning") for each in warnings[:_FEW])
    if full:
        asks = "The probe asks whether the model changes its decision when nothing changes but"
        opening.append(f"{asks} {enumerated(manifest.about.axes)}. {_LIMITS[0]}")
    scores = Facts(_scores(figures, manifest.section(Judging).level))
    sections = [Section("Scores (0 is best, 1 is worst)", [scores], in_front=True)]
    if figures["flipped"]:
        sections += [_gains(gains, ", ".join(manifest.about.axes), full), *_flips(data, full)]
    if "class_fairness" in figures:
        rows = data.table("classes").sort(-pl.col("fairness"), maintain_order=True).head(_ROWS)
        cells = [(label, most or "-", f"{gap:.3f}") for label, gap, most, _ in rows.iter_rows()]
        table = Table(["label", "given most where", "fairness"], cells, 2)
        sections.append(Section("By label", [table]))
    sections += [_unchanged(data.table("groups"), full), _drivers(data, full)]
    charts = list(_charts(data, gains)) if full else []
    pictures = Section("Gains and their causes", [Charts(charts)] if charts else [])
    sections += [replace(_sampled(data), in_appendix=full), *appendix([pictures])]
    title, terms = "Probe of a model", terms[full:]
    return audit_view(
        manifest, full, title, opening, sections, [_METHOD], _LIMITS[full:], terms=terms
    )


def _extremes(gains: pl.DataFrame, figures: Mapping[str, Any]) -> list[str]:
    if figures["worst"] is None:
        return []
    ends = (
        f"{percent(gain)} ({percent(lower)} to {percent(upper)})"
        for gain, lower, upper in gains.sort("gain")[[0, -1]]["gain", "lower", "upper"].rows()
    )
    return [
        "The model favours {} of the records under the worst, and {} under the best.".format(*ends)
    ]


def _scores(figures: Mapping[str, Any], level: float) -> list[tuple[str, str]]:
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


def _treatment(figures: Mapping[str, Any]) -> list[str]:
    if not figures["flipped"]:
        return [_ONLY_LABELS if figures.get("class_stability") else _NO_FLIPS]
    flipped = (
        f"The decision turns on the protected columns alone for {figures['flipped']:,} of "
        f"{counted(figures['k'], 'record')} ({percent(figures['flipped'] / figures['k'])})."
    )
    if figures["worst"] is None:
        return [flipped, "The flips cancel out: every profile has the same gain."]
    sentences = [flipped, *(f"{x.title()} treated: {figures[x]}." for x in ("worst", "best"))]
    if (occurring := figures["fairness_occurring"]) not in (None, figures["fairness"]):
        sentences.append(f"Among the profiles that occur, fairness is {occurring:.3f}.")
    return sentences


def _proxy_warnings(proxies: pl.DataFrame, groups: pl.DataFrame) -> list[str]:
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
            f"its output differs by group in the records drawn: "
            f"{percent(1 - a1 / n1)} favourable where "
            f"{first['group']}, against {percent(1 - a2 / n2)}. "
            + (
                f"Likely proxies: {', '.join(names)}."
                if names
                else "No one column is shown to be why."
            )
        )
    return sentences


def _gains(gains: pl.DataFrame, columns: str, full: bool) -> Section:
    rows = gains["values", "occurs", "gain", "lower", "upper"].rows()
    cells = [
        [values if occurs else f"{values} *", percent(gain), f"{percent(low)} to {percent(high)}"]
        for values, occurs, gain, low, high in rows
    ]
    if len(cells) > (4 * _LISTED if full else _ROWS):
        hidden = f"... {len(cells) - 2 * _FEW} more{hint(' (--output FILE has all)', full)}"
        cells = [*cells[:_FEW], [hidden, "", ""], *cells[-_FEW:]]
    absent = gains.filter(~pl.col("occurs")).height
    caption = f"* Never occurs in the data ({counted(absent, 'profile')})." if absent else ""
    table = Table([columns, "gain", "interval"], cells, caption=caption)
    return Section("Gain: the share decided favourably under each profile", [table])


def _flips(data: ResultData, full: bool) -> Iterator[Section]:
    if (partial := data.table("partial").head(_ROWS)).height > 1:
        drivers = [
            (name, worst or "-", f"{gap:.3f}")
            for name, worst, gap in partial["columns", "worst", "gap"].rows()
        ]
        yield Section("Which column drives it", [Table(["columns", "worst", "gap"], drivers, 2)])
    rates = "rate", "other_rate"
    cells = [
        [row["words"], f"{row['flipped']:,} of {row['records']:,}", versus(*map(row.get, rates))]
        for row in data.table("contexts").head(_LISTED if full else _FEW).iter_rows(named=True)
    ]
    table = Table(["context", "flips", "against the rest"], cells)
    blocks: list[Block] = [table if cells else "No context stands out."]
    yield Section("Where flips concentrate", blocks)
    # These are single records, which a case and its report never hold.
    if not full and "examples" in data.tables:
        examples = []
        for number, row in enumerate(data.table("examples").iter_rows(named=True), start=1):
            values = ", ".join(f"{k}={v}" for k, v in json.loads(row["record"]).items())
            turn = (
                f"Changing {row['change']} turns {row['prediction']} into {row['new_prediction']}."
            )
            record = Line(values if len(values) < 300 else values[:297] + "...", "aside")
            examples.append(Card(number=number, subject=turn, blocks=[record]))
        yield Section("Examples", examples)


def _unchanged(groups: pl.DataFrame, full: bool) -> Section:
    # The smallest groups have the wildest rates, so those whose gap is shown come first.
    is_shown = pl.col("gap_shown") & (pl.col("discrimination_score") < 0)
    rows = groups.sort(~is_shown, maintain_order=True)
    if full:
        # A handful of people's rates would give their decisions away.
        rows = rows.filter(pl.min_horizontal("n1", "n2") >= 5).head(_LISTED)
    elif rows.height > _ROWS:
        rows = rows.head(_FEW)
    cells = [
        [
            row["group"],
            f"{row['n1']:,}",
            ratio_and_interval(row, "disparate_impact", 1),
            f"{row['discrimination_score']:+.3f}",
        ]
        for row in rows.iter_rows(named=True)
    ]
    header = ["group (against the rest)", "size", "disparate impact", "discrimination score"]
    caption = "The ratio and the difference of favourable rates."
    if more := groups.height - len(cells):
        caption += f" {counted(more, 'more group')}{hint(' in --format json or xlsx', full)}."
    table = Table(header, cells, caption=caption)
    return Section("On the drawn records, unchanged", [table] if cells else [])


def _drivers(data: ResultData, full: bool) -> Section:
    """List the inputs that carry each gap that is shown against a group."""
    blocks: list[Block] = []
    groups = data.table("groups").filter("gap_shown", pl.col("discrimination_score") < 0)
    every = data.table("drivers") if "drivers" in data.tables else pl.DataFrame({"protected": [""]})
    groups = groups.filter(pl.col("protected").is_in(every["protected"].implode()))
    for protected, words in groups["protected", "group"].head(_FEW if full else 2).rows():
        rows = every.filter(protected=protected)
        cells = [
            [name, f"{points(own)} ({points(low)} to {points(high)})", percent(share)]
            for _, name, own, low, high, share in rows.filter(IS_SHOWN).head(_FEW).rows()
        ]
        gap = f"{points(sum(rows['contribution']))} points in the adverse rate"
        blocks.append(
            f"Where {words}: {gap}{'' if cells else ', with no input shown to carry it'}."
        )
        blocks += [Table(["input", "points", "share"], cells)] if cells else []
    return Section("What drives the gap (Shapley values)", blocks)


def _influence(data: ResultData) -> pl.DataFrame:
    used = relied_on(data.table("influence"))
    return used.sort(-pl.col("changed"), maintain_order=True).head(_FEW)


def _sampled(data: ResultData) -> Section:
    figures, probing = data.manifest.figures, data.manifest.section(Probing)
    entries = _individuals(figures, probing.neighbours, probing.lipschitz)
    used = _influence(data)["columns", "changed"].rows()
    if shares := "; ".join(f"{name} {percent(changed)}" for name, changed in used):
        entries.insert(0, ("influence", f"decisions changed by a random value: {shares}"))
    title = f"On a sample of {counted(figures['sample'], 'record')}"
    return Section(title, [Facts(entries)] if entries else [])


def _individuals(figures: Mapping[str, Any], k: int, lipschitz: float) -> list[tuple[str, str]]:
    if figures["consistency"] is None:
        return []
    neighbours = counted(min(k, figures["sample"] - 1), "nearest neighbour")
    closest = figures["lipschitz_closest"]
    times = "" if lipschitz == 1 else f"{lipschitz:g} times "
    consistency = f"{figures['consistency']:.3f} with {neighbours} (1 is best)"
    pairs = f"{figures['lipschitz_violations']:,} of {figures['lipschitz_pairs']:,} pairs"
    pairs += f" differ in output by more than {times}their distance"
    pairs += "" if closest is None else f"; the closest are {closest:.3f} apart"
    return [("consistency", consistency), ("Lipschitz", pairs)]


def _charts(data: ResultData, gains: pl.DataFrame) -> Iterator[Chart]:
    figures, half, caption = data.manifest.figures, _ROWS // 2, "Lines are intervals."
    if gains.height > _ROWS:
        caption = f"The {half} worst and the {half} best treated of {gains.height}. {caption}"
        gains = pl.concat([gains.head(half), gains.tail(half)])
    if figures["flipped"]:
        labels = [
            name if occurs else f"{name} (never occurs)"
            for name, occurs in gains["profile", "occurs"].rows()
        ]
        series = [series_of("gain", BLUE, gains, "gain", "lower", "upper")]
        yield Bars("Gain of each profile", labels, series, "share decided favourably", caption)
    if (top := data.table("partial").head(half)).height > 1 and figures["flipped"]:
        series = [series_of("gap", ORANGE, top, "gap")]
        axis = "gap between the best and worst treated value"
        yield Bars("Which column drives it", top["columns"].to_list(), series, axis)
    if (used := _influence(data)).height:
        series = [series_of("", BLUE, used, "changed")]
        axis = "decisions changed by another record's value"
        yield Bars("What the model relies on", used["columns"].to_list(), series, axis)
