"""The view of `rules correct`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.report.blocks import Block, Bullets, Card, Charts, Line, Section, Table, View
from faircube.engine.report.charts import BLUE, GREY, ORANGE, Bars, Chart, Series
from faircube.engine.report.closing import audit_view
from faircube.engine.report.wording import Row, counted, percent, thresholds, versus
from faircube.engine.result.data import ResultData

_STAGES = {"recorded": GREY, "before": ORANGE, "after": BLUE}
FIGURES = (
    *("changed", "training_records", "test_records", "accuracy_before", "accuracy_after"),
    *(f"{count}_{stage}" for count in ("flagged", "leads") for stage in _STAGES),
)
_TOLD, _LISTED = 5, 25
_METHOD = (
    "Each discriminatory rule's score was changed by the least that brings it within the "
    "threshold (Pedreschi, Ruggieri and Turini 2009). The output was then audited again."
)
_LIMIT = "Correcting rules one at a time guarantees nothing about what they do together."


def view(data: ResultData, full: bool) -> View:
    manifest = data.manifest
    findings = data.table()
    audit = data.table("audit").drop_nulls("measure")
    figures, settings = manifest.figures, manifest.settings
    said = (
        f"Changing {figures['changed']:,} of {counted(findings.height, 'rule')} takes the "
        f"flagged contexts from {figures['flagged_before']:,} to {figures['flagged_after']:,}, and "
        f"accuracy from {percent(figures['accuracy_before'])} to "
        f"{percent(figures['accuracy_after'])}."
    )
    opening: list[Block] = [
        Line(said, "strong"),
        Line("This is a what-if. Adjusting scores by group may itself be unlawful.", "warning"),
    ]
    terms = [f"Adverse class: {manifest.about.adverse}", thresholds(manifest.thresholds)]
    most = (_LISTED if full else _TOLD) if settings["top"] is None else settings["top"]
    touched = findings.filter(pl.col("status") != "unchanged").head(most)
    rules = [
        Card(subject=f"{row['premise']} -> {row['class']}", blocks=[_why(row)])
        for row in touched.iter_rows(named=True)
    ]
    tested = "test" if settings["test"] else "held-out" if settings["holdout"] else "training"
    outcome = _outcome(pl.concat([audit, data.table("contexts")]))
    output = [_before_and_after(audit, figures), *outcome]
    trained = counted(figures["training_records"], "record")
    sections = [
        Section(f"Rules, judged on {trained}", [_changes(findings), *rules], in_appendix=full),
        Section(
            f"The output, on {figures['test_records']:,} {tested} records", output, in_front=True
        ),
        Section(
            "Before and after",
            [Charts(list(_charts(audit, figures)))] if full else [],
            in_appendix=True,
        ),
    ]
    title = "What correcting a classifier's rules would do"
    return audit_view(manifest, full, title, opening, sections, [_METHOD], [_LIMIT], terms=terms)


def _changes(findings: pl.DataFrame) -> str:
    changed = findings.filter(status="corrected")
    bases = changed["basis"].value_counts().sort("basis").rows()
    unsolved = findings.filter(status="no solution").height
    return (
        f"{changed.height:,} of {counted(findings.height, 'rule')} changed"
        + (f" ({', '.join(f'{n:,} {basis}' for basis, n in bases)})" if bases else "")
        + (f"; {unsolved:,} left as they were, since no change would do." if unsolved else ".")
    )


def _why(row: Row) -> str:
    rates = f"{percent(row['a1'] / row['n1'])} against {percent(row['a2'] / row['n2'])}"
    reason = f"Adverse for {rates} where {row['protected']}"
    if row["proxy"]:
        reason = f"{row['proxy']} stands in for {row['protected']}: an estimated {rates} adverse"
    if row["status"] == "no solution":
        return f"{reason}. No change to its confidence is enough."
    return f"{reason}. Score {row['score_before']:.3f} becomes {row['score_after']:.3f}."


def _before_and_after(audit: pl.DataFrame, figures: Mapping[str, Any]) -> Table:
    rows = [
        [name.replace("_", " "), *(percent(figures.get(f"{name}_{stage}")) for stage in _STAGES)]
        for name in ("accuracy", "balanced_accuracy")
    ]
    for group in audit.partition_by("id")[: 2 * _TOLD]:
        rates = {row["stage"]: versus(row["p1"], row["p2"]) for row in group.iter_rows(named=True)}
        label = f"adverse where {group['protected_words'][0]}"
        rows.append([label, *(rates.get(stage, "-") for stage in _STAGES)])
    for name, label in (("flagged", "flagged contexts"), ("leads", "leads")):
        rows.append([label, *(f"{figures[f'{name}_{stage}']:,}" for stage in _STAGES)])
    return Table(["", *_STAGES], rows)


def _outcome(audited: pl.DataFrame) -> list[Block]:
    flagged = audited.filter(stage="after", verdict="flagged").head(_TOLD)
    left = [
        row["protected_words"]
        + ("" if row["context"] == "TRUE" else f", where {row['context_words']}")
        + f": adverse for {row['a1']:,} of {row['n1']:,}, against {row['a2']:,} of {row['n2']:,}."
        for row in flagged.iter_rows(named=True)
    ]
    if left:
        return ["The corrected classifier still discriminates, by this threshold:", Bullets(left)]
    return [
        "Nothing is flagged in the corrected output. That is no guarantee: correcting rules one at "
        "a time says nothing of what they do together, and a small test finds little."
    ]


def _charts(audit: pl.DataFrame, figures: Mapping[str, Any]) -> Iterator[Chart]:
    rates = {(stage, who): p for stage, who, p in audit["stage", "protected_words", "p1"].rows()}
    if groups := audit["protected_words"].unique(maintain_order=True).head(6).to_list():
        series = [
            Series(s, c, np.array([rates.get((s, who), np.nan) for who in groups]))
            for s, c in _STAGES.items()
        ]
        yield Bars("Adverse rates", groups, series, "adverse rate")
    kinds = ["flagged", "leads"]
    counts = {s: np.array([figures[f"{x}_{s}"] for x in kinds], float) for s in _STAGES}
    series = [Series(stage, colour, counts[stage]) for stage, colour in _STAGES.items()]
    yield Bars("Contexts past the threshold", kinds, series, "contexts", share=False)
