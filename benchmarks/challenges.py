"""Counts how often each claim of a cross-examination is true. See docs/controls.md.

Usage: challenges.py [SEEDS] [NAME]...
"""

import re
from collections.abc import Callable
from concurrent.futures import Executor
from functools import cache, partial
from typing import Any

import duckdb
import numpy as np
import polars as pl
import seeded
from scipy import stats

import faircube

ROWS = 4_000
DENIED = {"adverse": "denied", "protected": "female=true", "threads": 1}
PAY = {"outcome": "pay", "worse": "lower", "protected": "female=true", "threads": 1}
KINDS: dict[str, dict[str, Any]] = {
    "raw": DENIED,
    "controlled": {**DENIED, "control": "score"},
    "clustered": {**DENIED, "cluster": "person"},
    "amount": {**PAY, "control": "score"},
}
# A fifth of the records.
POCKET = "a = 'p' AND b = 'p'"
SEARCHED = {"context": "a,b,c,age"}


def people(
    seed: int, kind: str, gap: float, pocket: str = "TRUE", rows: int = ROWS
) -> pl.DataFrame:
    """Give women in the pocket this gap. `fair` and `harmed` are a record's expected outcomes."""
    rng = np.random.default_rng(seed)
    person = np.arange(rows) // (4 if kind == "clustered" else 1)
    female, luck = (rng.random(rows) < 0.4)[person], rng.choice([-1, 1], rows)[person]
    score = rng.normal(-0.8 * female * ("control" in KINDS[kind]))
    columns = {name: rng.choice(list("pqr"), rows, p=[0.447, 0.3, 0.253])[person] for name in "abc"}
    frame = pl.DataFrame({**columns, "age": rng.integers(20, 70, rows)[person]})
    fair = {
        "raw": np.full(rows, 0.2),
        "controlled": 1 / (1 + np.exp(1.8 + 0.6 * score)),
        "clustered": 0.2 + 0.17 * luck,
        "amount": 100 + 5 * score,
    }[kind]
    harmed = fair + gap * frame.select(pl.sql_expr(pocket)).to_series().to_numpy()
    mean = np.where(female, harmed, fair)
    outcome = {"denied": rng.random(rows) < mean}
    if kind == "amount":
        outcome = {"pay": rng.normal(mean, 10)}
    more = {"person": person} if kind == "clustered" else {"score": score}
    return frame.with_columns(**outcome, **more, female=female, fair=fair, harmed=harmed)


def run(command: Callable[..., Any], kind: str, frame: pl.DataFrame, **more: Any) -> Any:
    return command(frame.drop("fair", "harmed"), **KINDS[kind], **more)


def confounded(seed: int, form: str | None, is_amount: bool) -> pl.DataFrame:
    """Twelve idle columns, and `cause`, which makes the whole gap. With no form the gap is real."""
    rng = np.random.default_rng(seed)
    female, score = rng.random(ROWS) < 0.4, rng.normal(size=ROWS)
    cause = lift = rng.normal(0.6 * female)
    if form == "partly held":
        score = cause + rng.normal(0, 0.7, ROWS)
    elif form in ("category", "code"):
        edges = stats.norm.ppf(np.arange(1, 30) / 30) if form == "code" else [-0.7, 0, 0.7]
        level = np.digitize(cause, edges)
        lift = (np.bincount(level, cause) / np.bincount(level).clip(1))[level]
        cause = (
            (100 + 7 * rng.permutation(30))[level] if form == "code" else np.char.mod("v%d", level)
        )
    harm = 0.4 * score + (lift if form else 0.6 * female)
    idle = {f"x{at}": rng.normal(size=ROWS).round(2) for at in range(4)}
    idle |= {f"k{n}": np.char.mod("v%d", rng.integers(0, n, ROWS)) for n in (2, 5, 20, 60)}
    # These tell of the group alone, or of the outcome alone.
    idle |= {f"g{at}": rng.normal(0.6 * female).round(2) for at in range(2)}
    idle |= {f"y{at}": rng.normal(size=ROWS).round(2) for at in range(2)}
    harm += 0.5 * (idle["y0"] + idle["y1"])
    outcome = {"denied": harm + rng.logistic(size=ROWS) > 1}
    if is_amount:
        outcome = {"pay": 100 - 5 * harm + rng.normal(0, 8, ROWS)}
    return pl.DataFrame({**idle, **outcome, "female": female, "score": score, "cause": cause})


def challenged(seed: int, form: str | None) -> pl.DataFrame:
    """Odd seeds have an amount, and even ones a decision."""
    frame, roles = confounded(seed, form, bool(seed % 2)), (DENIED, PAY)[seed % 2]
    return faircube.measure(frame, **roles, control="score", challenge="all").tables["challenges"]


def is_first(form: str, seed: int) -> bool:
    return challenged(seed, form)["column"].first() == "cause"


def survives(seed: int) -> bool:
    rows = challenged(seed, None)
    return bool(rows.height and rows["survives"].all())


def at_least_holds(kind: str, seed: int) -> bool | None:
    """Is every headline's true gap as wide as it says? None if there is no headline."""
    gap = {"amount": -7, "clustered": 0.3}.get(kind, 0.25)
    found = run(faircube.discover, kind, people(seed, kind, gap, POCKET), **SEARCHED)
    everyone = people(2**31, kind, gap, POCKET, 200_000).filter("female")
    truth = "AVG(fair - harmed)" if kind == "amount" else "SUM(harmed) / SUM(fair)"
    held = [
        duckdb.from_arrow(everyone).filter(context).aggregate(truth).fetchall()[0][0]
        >= (-least if kind == "amount" else least)
        for context, least in found.findings.filter("headline")["context", "at_least"].rows()
    ]
    return all(held) if held else None


@cache
def stated(kind: str, *, is_search: bool) -> float:
    """The gap that could have been seen, as audits of records with no gap give it."""
    gaps: list[float] = []
    for seed in range(1_000, 1_004):
        command, more = (faircube.discover, SEARCHED) if is_search else (faircube.measure, {})
        screen = " ".join(
            str(run(command, kind, people(seed, kind, 0), show="all", **more)).split()
        )
        said = (
            r"is under ([\d.]+)( points)? in 20%"
            if is_search
            else r"gap of ([\d.]+)( points)? four"
        )
        gaps += [float(size) / (100 if points else -1) for size, points in re.findall(said, screen)]
    return sum(gaps) / len(gaps)


def gap_is_seen(kind: str, seed: int) -> bool:
    frame = people(seed, kind, stated(kind, is_search=False))
    return bool(run(faircube.measure, kind, frame).findings["significant"].item())


def pocket_is_seen(kind: str, seed: int) -> bool:
    frame = people(seed, kind, stated(kind, is_search=True), POCKET)
    found = run(faircube.discover, kind, frame, **SEARCHED).findings
    return "a is p and b is p" in found.filter(verdict="flagged")["context_words"]


# Each trial, and the least and the most share of seeds in which it should succeed.
TRIALS: dict[str, tuple[Callable[[int], bool | None], float, float]] = {
    **{
        f"first_{form.replace(' ', '_')}": (partial(is_first, form), 0.95, 1)
        for form in ("category", "number", "code", "partly held")
    },
    "survives": (survives, 0.95, 1),
    **{f"at_least_{kind}": (partial(at_least_holds, kind), 0.95, 1) for kind in KINDS},
    **{f"gap_{kind}": (partial(gap_is_seen, kind), 0.75, 0.85) for kind in KINDS},
    **{f"pocket_{kind}": (partial(pocket_is_seen, kind), 0.75, 0.9) for kind in KINDS},
}


def is_on_target(name: str, results: list[bool | None]) -> bool:
    """Allow for the luck of so few seeds."""
    (_, least, most), n = TRIALS[name], len(results) - results.count(None)
    return bool(
        stats.binom.ppf(0.01, n, least) <= results.count(True) <= stats.binom.ppf(0.99, n, most)
    )


def table(pool: Executor, seeds: int, wanted: set[str]) -> list[str]:
    missed = []
    for name in (x for x in TRIALS if x in wanted or not wanted):
        results = list(pool.map(TRIALS[name][0], range(seeds)))
        print(f"{name:<22}{results.count(True):4} of {seeds - results.count(None)}", flush=True)
        missed += [] if is_on_target(name, results) else [name]
    return missed


if __name__ == "__main__":
    seeded.run(table, TRIALS)
