"""The reports of `probe` and `rules correct`."""

from __future__ import annotations

import numpy as np
import polars as pl

from faircube.engine.case.opening import Case
from faircube.engine.case.telling import Teller
from faircube.engine.output.sentences import thresholds
from faircube.engine.output.wording import counted, enumerated, percent
from faircube.engine.probing import screen as probing
from faircube.engine.probing.group_metrics import relied_on
from faircube.engine.report import charts
from faircube.engine.report.blocks import (
    Block,
    Body,
    Bullets,
    Callout,
    Chart,
    Charts,
    Facts,
    Section,
    Table,
)
from faircube.engine.report.charts import BLUE, GREY, ORANGE, Series
from faircube.engine.report.gaps import numbers
from faircube.engine.rules import screens as rules

_CHARTED = 12
_LISTED = 25


def probe_body(case: Case) -> Body:
    figures, settings, gains = case.figures, case.settings, case.table()
    groups, partial = case.table("groups"), case.table("partial")
    contexts = probing.context_cells(case.table("contexts").head(_LISTED))
    # A handful of people's rates would give their decisions away.
    unchanged = probing.group_cells(groups.filter(pl.min_horizontal("n1", "n2") >= 5), _LISTED)
    influence = relied_on(case.table("influence"))
    influence = influence.sort("changed", descending=True).head(_CHARTED // 2)
    pictures = [_gains(gains)] if figures["flipped"] else []
    if partial.height > 1 and figures["flipped"]:
        top = partial.head(_CHARTED // 2)
        svg = charts.bars(
            top["columns"].to_list(),
            [Series("gap", ORANGE, numbers(top, "gap"))],
            "gap between the best and worst treated value",
        )
        pictures.append(Chart("Which column drives it", svg))
    if influence.height:
        svg = charts.bars(
            influence["columns"].to_list(),
            [Series("", BLUE, numbers(influence, "changed"))],
            "decisions changed by another record's value",
        )
        pictures.append(
            Chart(
                "What the model relies on",
                svg,
                f"On a sample of {counted(figures['sample'], 'record')}.",
            )
        )
    scores = probing.score_lines(figures, settings["level"]) + probing.individual_lines(
        figures, settings["neighbours"], settings["lipschitz"]
    )
    return Body(
        title="Probe of a model",
        summary=[
            f"This probe asks whether the model changes its decision when nothing changes but "
            f"{enumerated(case.about['axes'])}. Each of {counted(figures['k'], 'record')} was put "
            "to "
            f"it under all {gains.height} protected profiles. The favourable decision is: "
            f"{case.about['favourable']}.",
            " ".join(probing.treatment(figures)),
            *map(Callout, probing.proxy_warnings(case.table("proxies"), groups)),
        ],
        tiles=[
            (f"{figures['fairness']:.3f}", "fairness (0 is best)"),
            (f"{figures['stability']:.3f}", "stability (0 is best)"),
            (percent(figures["flipped"] / figures["k"]), "of records flip"),
            (f"{figures['calls']:,}", "model calls"),
        ],
        sections=[
            Section(
                "Scores", [Facts([(name[0].upper() + name[1:], value) for name, value in scores])]
            ),
            Section("Gains and their causes", [Charts(pictures)] if pictures else []),
            Section(
                "Where flips concentrate",
                [Table([["Context", "Flips", "Rate, against the rest"], *contexts])]
                if contexts
                else [],
            ),
            Section(
                "On the records as they are",
                [
                    Table(
                        [
                            [
                                "Group, against the rest",
                                "People",
                                "Disparate impact",
                                "Discrimination score",
                            ],
                            *unchanged,
                        ],
                        caption="The ratio and the difference of favourable rates.",
                    )
                ]
                if unchanged
                else [],
            ),
        ],
        method=[
            "A profile's gain is the share of the records that the model favours when they are "
            "given that profile. Fairness is the largest gain less the least. Stability is the "
            "mean "
            "of twice the share of profiles in a record's minority (Duguépéroux, Gambs and Tapp "
            "2016).",
        ],
        limits=[
            "Both scores are 0 for a model that uses only a proxy. The records as they are show "
            "that.",
            "A probe makes records that may not exist, and the model may treat them unlike real "
            "ones.",
        ],
    )


def _gains(gains: pl.DataFrame) -> Chart:
    half = _CHARTED // 2
    shown = gains if gains.height <= _CHARTED else pl.concat([gains.head(half), gains.tail(half)])
    labels = [
        profile + " (never occurs)" * (not occurs)
        for profile, occurs in shown["profile", "occurs"].rows()
    ]
    series = Series("gain", BLUE, *(numbers(shown, name) for name in ("gain", "lower", "upper")))
    part = f"The {half} worst and the {half} best treated of {gains.height}. " * (
        gains.height > _CHARTED
    )
    return Chart(
        "Gain of each profile",
        charts.bars(labels, [series], "share decided favourably"),
        f"{part}Lines are intervals.",
    )


def correction_body(case: Case) -> Body:
    figures, findings, teller = case.figures, case.table(), Teller(case)
    tables = {name: case.table(name) for name in ("audit", "contexts")}
    touched = findings.filter(pl.col("status") != "unchanged")
    listed = [
        [f"{row['premise']} → {row['class']}", rules.why(row)]
        for row in touched.head(_LISTED).iter_rows(named=True)
    ]
    verdict, *left = rules.outcome(tables, figures)
    header = ["", *(stage.capitalize() for stage in rules.STAGES)]
    changed: list[Block] = [
        Table(
            [["Rule", "Why"], *listed],
            2,
            f"The first {len(listed)} of {touched.height:,}." * (touched.height > _LISTED),
        )
    ]
    return Body(
        title="What correcting a classifier's rules would do",
        summary=[
            Callout(rules.WHAT_IF),
            f"{rules.changes(findings)} {verdict}",
            *[Bullets([each.removeprefix("- ") for each in left])] * bool(left),
        ],
        tiles=[
            (f"{figures['changed']:,} of {findings.height:,}", "rules changed"),
            (
                f"{percent(figures['accuracy_before'])} → {percent(figures['accuracy_after'])}",
                "accuracy",
            ),
            (f"{figures['flagged_before']:,} → {figures['flagged_after']:,}", "flagged contexts"),
        ],
        sections=[
            Section(
                "Before and after",
                [
                    Table(
                        [header, *rules.before_and_after(tables["audit"], figures)],
                        caption=f"On {counted(figures['test_records'], 'record')}.",
                    ),
                    Charts(_before_and_after(case, tables["audit"])),
                ],
            ),
            Section("The rules that were touched", changed if listed else []),
        ],
        method=[
            f"{thresholds(teller.criteria)}.",
            "Each discriminatory rule's score was changed by the least that brings it within the "
            "threshold (Pedreschi, Ruggieri and Turini 2009). The output was then audited again.",
        ],
        limits=["Correcting rules one at a time guarantees nothing about what they do together."],
    )


def _before_and_after(case: Case, audit: pl.DataFrame) -> list[Chart]:
    audit = audit.filter(pl.col("measure").is_not_null())
    groups = audit["protected_words"].unique(maintain_order=True).head(_CHARTED // 2).to_list()
    rates = {(stage, who): p for stage, who, p in audit["stage", "protected_words", "p1"].rows()}
    colours = dict(zip(rules.STAGES, (GREY, ORANGE, BLUE), strict=True))
    by_group = [
        Series(s, c, np.array([rates.get((s, who), np.nan) for who in groups]))
        for s, c in colours.items()
    ]
    counts = [
        Series(s, c, np.array([case.figures[f"{x}_{s}"] for x in ("flagged", "leads")], float))
        for s, c in colours.items()
    ]
    pictures = [
        Chart(
            "Contexts past the threshold",
            charts.bars(["flagged", "leads"], counts, "contexts", share=False),
        )
    ]
    return (
        [Chart("Adverse rates", charts.bars(groups, by_group, "adverse rate")), *pictures]
        if groups
        else pictures
    )
