"""How often a search names a planted pocket, and how often it flags a context where there is none.

pockets.py [SEEDS] [METHOD or SCENARIO]...
"""

from concurrent.futures import Executor
from functools import partial
from statistics import median
from typing import Any

import polars as pl
import seeded
from scenarios import NO_BIAS, OVERLAP, POCKETS, names_pocket

import faircube

SCENARIOS = POCKETS | NO_BIAS
METHODS: dict[str, dict[str, Any]] = {
    "refined": {},
    "complete": {"search": "complete"},
    # Each rule alone, by its interval. The paper has no controls, clusters or amounts.
    "paper": {"multiplicity": "none", "measure": "slift", "control": None, "cluster": None},
}
LEAST_NAMED, MOST_FALSE = {"category": 0.95}, 0.05


def audit(name: str, method: str, seed: int) -> tuple[bool, int]:
    """Is the pocket named, or with no pocket, is any context flagged? And how many are?"""
    scenario = SCENARIOS[name]
    records, options = scenario.records(seed), scenario.roles | scenario.options | METHODS[method]
    if method == "paper":
        records = records.drop("person", strict=False)
    result = faircube.discover(records, show="flagged", threads=1, **options)
    flagged = result.findings.filter(pl.col("depth") > 0)
    if name in NO_BIAS:
        return flagged.height > 0, flagged.height
    # The paper has no headlines, so any of its rules may name the pocket.
    named = flagged if method == "paper" else flagged.filter("headline")
    size = (pl.col("n1") + pl.col("n2")) / records["pocket"].sum()
    near = named.filter(size.is_between(OVERLAP, 1 / OVERLAP))
    return names_pocket(records, near["context"].to_list()), flagged.height


def table(pool: Executor, seeds: int, wanted: set[str]) -> list[str]:
    methods, names = (
        [x for x in each if x in wanted] or list(each) for each in (METHODS, SCENARIOS)
    )
    missed = []
    print(f"| scenario | {' | '.join(methods)} |")
    for name in names:
        cells = []
        for method in methods:
            if method == "paper" and "outcome" in SCENARIOS[name].options:
                cells.append("")
                continue
            runs = list(pool.map(partial(audit, name, method), range(seeds)))
            share = sum(is_so for is_so, _ in runs) / seeds
            cells.append(f"{share:.0%} ({median(count for _, count in runs):,.0f})")
            is_met = share <= MOST_FALSE if name in NO_BIAS else share >= LEAST_NAMED.get(name, 0.9)
            missed += [name] if method == "refined" and not is_met else []
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    return missed


if __name__ == "__main__":
    seeded.run(table, [*METHODS, *SCENARIOS])
