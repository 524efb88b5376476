"""The screens of `rules train`, `rules show` and `rules correct`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from faircube.engine.models.ruleset import RuleSet
from faircube.engine.output.sentences import Row, thresholds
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
    ratio,
)
from faircube.engine.records.totals import Ledger
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.evidence import Criterion

WHAT_IF = "This is a what-if. Adjusting scores by group may itself be unlawful."
STAGES = ("recorded", "before", "after")
_RULES = 20
_TOLD = 5


@dataclass(frozen=True, kw_only=True)
class Correction:
    findings: pl.DataFrame
    tables: Mapping[str, pl.DataFrame]
    figures: Mapping[str, Any]
    adverse: str
    criteria: Sequence[Criterion]
    tested_on: str
    settings: Settings
    ledger: Ledger


def _about(ruleset: RuleSet) -> Screen:
    sizes = Counter(rule.label for rule in ruleset.rules)
    each = ", ".join(f"{sizes[label]:,} for {label}" for label in ruleset.classes)
    score = "Laplace accuracy" if ruleset.score == "laplace" else "confidence"
    return [
        line(f"{counted(len(ruleset.rules), 'rule')}: {each}", "bold"),
        line(
            f"A record gets the class whose best {ruleset.best_k} matching rules have the highest "
            f"mean {score}, or {ruleset.classes[0]} if none matches."
        ),
    ]


def training_screen(ruleset: RuleSet, figures: Mapping[str, Any], ledger: Ledger) -> Screen:
    held_out, sizes = ruleset.training["holdout"], ruleset.training["records"]
    which = "held-out records" if held_out else "training records (add --holdout for a real test)"
    return [
        *_about(ruleset),
        *heading(f"On {figures['test_records']:,} {which}"),
        indented(
            f"Accuracy {percent(figures['accuracy'])}; balanced accuracy "
            f"{percent(figures['balanced_accuracy'])}. Always answering {ruleset.classes[0]} is "
            f"right for {percent(sizes[0] / sum(sizes))} of the training records."
        ),
        *ledger_lines(ledger),
    ]


def rules_screen(
    ruleset: RuleSet, rules: pl.DataFrame, top: int | None, ledger: Ledger | None
) -> Screen:
    shown, judged = rules.head(_RULES if top is None else top), "slift" in rules.columns
    cells = (
        [
            row["premise"],
            row["class"],
            "-" if row["covered"] is None else f"{row['hits']:,} of {row['covered']:,}",
            f"{row['score']:.3f}",
            "-" if row["lift"] is None else ratio(row["lift"]),
            *[ratio(row["slift"]) if row.get("protected") else "-"] * judged,
        ]
        for row in shown.iter_rows(named=True)
    )
    header = ["if", "then", "right", "score", "lift", *["slift"] * judged]
    screen = [*_about(ruleset), line(""), grid(header, cells)]
    if rules.height > shown.height:
        screen.append(indented(f"{rules.height - shown.height:,} more: raise --top."))
    return screen + (ledger_lines(ledger) if ledger else [])


def correction_screen(correction: Correction) -> Screen:
    figures, top = correction.figures, correction.settings.output.top
    screen: Screen = [
        line(WHAT_IF, "bold"),
        line(f"Adverse class: {correction.adverse}"),
        line(thresholds(correction.criteria)),
        *heading(f"Rules, judged on {counted(figures['training_records'], 'record')}"),
        indented(changes(correction.findings)),
    ]
    touched = correction.findings.filter(pl.col("status") != "unchanged")
    for row in touched.head(_TOLD if top is None else top).iter_rows(named=True):
        screen += [line(""), indented(f"{row['premise']} -> {row['class']}"), indented(why(row), 4)]
    screen += heading(f"The output, on {figures['test_records']:,} {correction.tested_on} records")
    screen += [grid(["", *STAGES], before_and_after(correction.tables["audit"], figures)), line("")]
    screen += map(indented, outcome(correction.tables, figures))
    return [*screen, *ledger_lines(correction.ledger), line(""), line(CLOSING, "dim")]


def changes(findings: pl.DataFrame) -> str:
    changed = findings.filter(status="corrected")
    bases = changed["basis"].value_counts().sort("basis").rows()
    unsolved = findings.filter(status="no solution").height
    return (
        f"{changed.height:,} of {counted(findings.height, 'rule')} changed"
        + (f" ({', '.join(f'{n:,} {basis}' for basis, n in bases)})" if bases else "")
        + (f"; {unsolved:,} left as they were, since no change would do." if unsolved else ".")
    )


def why(row: Row) -> str:
    rates = f"{percent(row['a1'] / row['n1'])} against {percent(row['a2'] / row['n2'])}"
    reason = f"Adverse for {rates} where {row['protected']}"
    if row["proxy"]:
        reason = f"{row['proxy']} stands in for {row['protected']}: an estimated {rates} adverse"
    if row["status"] == "no solution":
        return f"{reason}. No change to its confidence is enough."
    return f"{reason}. Score {row['score_before']:.3f} becomes {row['score_after']:.3f}."


def before_and_after(audit: pl.DataFrame, figures: Mapping[str, Any]) -> list[list[str]]:
    rows = [
        [label, *(percent(figures.get(f"{name}_{stage}")) for stage in STAGES)]
        for name, label in (("accuracy", "accuracy"), ("balanced_accuracy", "balanced accuracy"))
    ]
    for group in audit.filter(pl.col("measure").is_not_null()).partition_by("id")[: 2 * _TOLD]:
        rates = {
            s: f"{percent(p1)} v {percent(p2)}" for s, p1, p2 in group["stage", "p1", "p2"].rows()
        }
        rows.append(
            [f"adverse where {group['protected_words'][0]}", *(rates.get(s, "-") for s in STAGES)]
        )
    for name, label in (("flagged", "flagged contexts"), ("leads", "leads")):
        rows.append([label, *(f"{figures[f'{name}_{stage}']:,}" for stage in STAGES)])
    return rows


def outcome(tables: Mapping[str, pl.DataFrame], figures: Mapping[str, Any]) -> list[str]:
    left = pl.concat([tables["audit"], tables["contexts"]]).filter(stage="after", verdict="flagged")
    if left.is_empty():
        return [
            "Nothing is flagged in the corrected output. That is no guarantee: correcting rules "
            "one at a time says nothing of what they do together, and a small test finds little."
        ]
    return [
        "The corrected classifier still discriminates, by this threshold:",
        *(
            f"- {row['protected_words']}"
            + ("" if row["context"] == "TRUE" else f", where {row['context_words']}")
            + f": adverse for {row['a1']:,} of {row['n1']:,}, "
            f"against {row['a2']:,} of {row['n2']:,}."
            for row in left.head(_TOLD).iter_rows(named=True)
        ),
    ]
