"""The calls to faircube. Each part returns rules as rows, labelled with the audit they are from."""

from itertools import product
from typing import Any

import design
import numpy as np
import polars as pl

import faircube
from faircube.rules import Classifier

_KEPT = ["a1", "n1", "a2", "n2", "elift", "slift", "olift", "lower", "verdict"]


def audit(
    loans: pl.DataFrame, coding: str, depth: int, support: int, **options: Any
) -> pl.DataFrame:
    """The paper's rules A, B -> bad. Its verdict is `lower` alone; `verdict` is under Holm."""
    found = faircube.discover(
        loans,
        search="complete",
        # Naming the protected columns lets their other values into contexts, as in the paper.
        context=[column for column in loans.columns if column != "credit"],
        depth=depth,
        min_support=support,
        min_adverse=support,
        min_group=1,
        **_roles(coding) | {"level": design.LEVEL} | options,
    ).findings
    return found.filter(
        # Whole-population rows come back whatever their support.
        pl.col("a1") >= support,
        # In the paper every protected item of a premise belongs to the group.
        ~pl.col("context").str.contains_any(design.protected_items(coding)),
    ).select(_KEPT)


def whole_table(loans: pl.DataFrame, coding: str) -> pl.DataFrame:
    """Audit all the loans at each level, and again with the decisions shuffled."""
    runs = [("recorded", 0, "auto", design.LEVEL)]
    # Exact intervals are slow, and are worked out afresh for each level.
    runs += [("recorded", 0, "plus4", level) for level in design.LEVELS]
    runs += [("shuffled", seed, "auto", design.LEVEL) for seed in design.SEEDS]
    return pl.concat(
        _labelled(
            # One search at the least support holds the rules of all the greater ones.
            audit(
                shuffled(loans, seed) if stage == "shuffled" else loans,
                coding,
                design.FULL_DEPTH,
                min(design.SUPPORTS),
                interval=interval,
                level=level,
                plan="bitmap",
            ),
            coding=coding,
            stage=stage,
            seed=seed,
            interval=interval,
            level=level,
        )
        for stage, seed, interval, level in runs
    )


def one_split(loans: pl.DataFrame, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Train, correct, and audit each stage on the test set: its rules, and the corrections."""
    mixed = loans[np.random.default_rng(seed).permutation(loans.height)]
    cut = round(loans.height * design.TRAINING_SHARE)
    training, test = mixed[:cut], mixed[cut:]
    cpar = Classifier(bins=design.BINS, decay=design.DECAY, threads=1).fit(training, "credit")
    rules, corrections = [], []
    for coding in design.CODINGS:
        stages = {"recorded": test, "shuffled": shuffled(test, seed), "cpar": _decided(test, cpar)}
        for level, proxy_support in product((0.0, design.LEVEL), design.PROXY_SUPPORTS):
            result = faircube.rules.correct(
                cpar,
                training,
                test=test,
                level=level,
                method="semi-indirect",
                proxy_model="paper",
                proxy_support=proxy_support,
                # Its own second audit keeps only the leading contexts, and a spread needs all.
                depth=0,
                **_roles(coding),
            )
            stage = corrected_at(level, proxy_support)
            stages[stage] = _decided(test, result.model)
            figures = ("changed", "accuracy_before", "accuracy_after")
            corrections.append(
                {"coding": coding, "seed": seed, "stage": stage, "rules": result.findings.height}
                | {name: result.figures[name] for name in figures}
            )
        for stage, decisions in stages.items():
            found = audit(decisions, coding, design.TEST_DEPTH, design.TEST_SUPPORT)
            rules.append(_labelled(found, coding=coding, stage=stage, seed=seed))
    return pl.concat(rules), pl.DataFrame(corrections)


def corrected_at(level: float, proxy_support: int = design.PROXY_SUPPORTS[0]) -> str:
    return f"corrected at {level} with {proxy_support}"


def shuffled(loans: pl.DataFrame, seed: int) -> pl.DataFrame:
    # A stream of its own, so that a shuffle has nothing to do with the split of the same seed.
    order = np.random.default_rng([seed, 1]).permutation(loans.height)
    return loans.with_columns(loans["credit"].gather(order))


def _decided(loans: pl.DataFrame, model: Classifier) -> pl.DataFrame:
    return loans.with_columns(pl.Series("credit", model.predict(loans)))


def _labelled(rules: pl.DataFrame, **labels: str | float) -> pl.DataFrame:
    return rules.with_columns(**{name: pl.lit(value) for name, value in labels.items()})


def _roles(coding: str) -> dict[str, Any]:
    items = design.protected_items(coding)
    return {
        "adverse": "credit=bad",
        "protected": items,
        "protected_depth": len(items),
        "reference": "rest",
        "bins": design.BINS,
        "measure": "slift",
        "threshold": design.THRESHOLD,
        "threads": 1,
    }
