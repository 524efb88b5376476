"""How often the default settings are wrong on ordinary records. See docs/controls.md.

traps.py [SEEDS] [TRAP]...
"""

import math
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import seeded
from scenarios import names_pocket
from scipy import stats
from scipy.special import expit
from situations import HIDDEN, TRAPS, Trap

import faircube

MOST_FALSE, LEAST_FOUND, MOST_ERROR = 0.05, 0.9, 0.1
HEADER = "| trap | truth | false gaps | false headlines | found | withheld | mean estimate |"
_SCALES = {"slift": "rate", "olift": "odds", "impact": "let off"}


@dataclass(frozen=True)
class Run:
    """One audit. What does not apply to its trap is None.

    Attributes:
        estimate: The logarithm of the ratio.
        findable, named: The true model finds the gap; and a headline names the pocket.
    """

    estimate: float
    withheld: bool
    false_gap: bool | None = None
    false_headline: bool | None = None
    found: bool | None = None
    findable: bool | None = None
    named: bool | None = None


def audit(name: str, seed: int) -> Run:
    trap = TRAPS[name]
    whole = trap.records(seed)
    records = whole.drop(HIDDEN)
    if trap.command == "compare":
        return _compared(trap, records)
    findings = getattr(faircube, trap.command)(records, **trap.settings).findings
    rows = findings.filter(pl.col("depth") == 0, pl.col("protected_words") != "grp is A")
    if trap.pocket:
        return _of_pocket(trap, whole, findings.filter("headline"))
    run = _planned(trap, whole, rows)
    if trap.command == "discover":
        run = replace(run, false_headline=findings["headline"].any())
    return run


def _planned(trap: Trap, whole: pl.DataFrame, findings: pl.DataFrame) -> Run:
    rows = findings.to_dicts()
    assert rows
    run = Run(
        estimate=float(np.mean([_log_ratio(trap, row) for row in rows])),
        # The check for skew is a second test of a gap, and no refusal to judge.
        withheld=any(not x["verdict"] or x.get("caution") not in (None, "skewed") for x in rows),
    )
    is_shown = all(row["significant"] for row in rows)
    if trap.ratio != 1:
        return replace(run, found=is_shown, findable=_true_model_finds(whole))
    return run if trap.has_raw_gap else replace(run, false_gap=is_shown)


def _log_ratio(trap: Trap, row: dict[str, Any]) -> float:
    like = "controlled_" * ("control" in trap.options)
    if "outcome" in trap.options:
        return math.log1p((row[f"{like}gap_percent"] or 0) / 100)
    return math.log(row[like + trap.scale] or math.nan)


def _of_pocket(trap: Trap, whole: pl.DataFrame, headlines: pl.DataFrame) -> Run:
    """A searched context is never `significant`, so that is asked of --by on its columns."""
    inside = " AND ".join(f"{column} = '{value}'" for column, value in trap.pocket.items())
    records = whole.with_columns(pocket=pl.sql_expr(inside))
    strata = faircube.measure(whole.drop(HIDDEN), by=",".join(trap.pocket), **trap.settings)
    own = (pl.col("context").str.contains(f"'{x}'") for x in trap.pocket.values())
    naming = [x for x in headlines.to_dicts() if names_pocket(records, [x["context"]])]
    with duckdb.connect() as db:
        pocket = db.from_arrow(records.filter("pocket"))
        misses = any(not len(pocket.filter(context)) for context in headlines["context"])
    return replace(
        _planned(trap, records.filter("pocket"), strata.findings.filter(*own)),
        estimate=_log_ratio(trap, naming[0]) if naming else math.nan,
        false_headline=misses,
        named=bool(naming),
    )


def _compared(trap: Trap, records: pl.DataFrame) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        cases = Path(folder, "old"), Path(folder, "new")
        for case, own in zip(cases, records.partition_by("period"), strict=True):
            faircube.measure(own, **trap.settings).save(case)
        [row] = faircube.compare(*cases).findings.to_dicts()
    if row["change"] is None:
        return Run(math.nan, withheld=True, false_gap=False)
    return Run(row["change"], withheld=False, false_gap=row["result"] != "no change shown")


def _true_model_finds(records: pl.DataFrame) -> bool:
    """Test at 5% in a regression that is told the true form of the controls, and who is harmed."""
    x = records.select(pl.lit(1.0), *HIDDEN).to_numpy().astype(float)
    y = records["pay" if "pay" in records else "denied"].to_numpy()
    if y.all():
        inverse = np.linalg.pinv(x.T @ x)
        b = inverse @ x.T @ np.log(y)
        inverse *= np.var(np.log(y) - x @ b, ddof=len(b))
    else:
        b = np.zeros(x.shape[1])
        for _ in range(15):
            p = expit(x @ b)
            inverse = np.linalg.pinv(x.T * p * (1 - p) @ x, 1e-10)
            b += inverse @ x.T @ ((y > 0) - p)
    return bool(abs(b[-1]) / math.sqrt(inverse[-1, -1]) > stats.t.isf(0.025, len(y) - len(b)))


def missed(trap: Trap, runs: Sequence[Run]) -> list[str]:
    """Name the targets that these runs miss. A withheld verdict counts as a wrong one."""
    n, estimates = len(runs), _estimates(runs)
    allowed = stats.binom.ppf(0.95, n, MOST_FALSE)
    misses = {
        "false or withheld": sum(bool(x.false_gap or x.withheld) for x in runs) > allowed,
        "false headlines": sum(bool(x.false_headline) for x in runs) > allowed,
    }
    if trap.ratio != 1:
        power, found = _share(runs, "findable"), sum(bool(x.found and not x.withheld) for x in runs)
        least = LEAST_FOUND * n if power >= LEAST_FOUND else stats.binom.ppf(0.05, n, power)
        misses["found"] = found < math.floor(least)
    if trap.ratio != 1 and not (trap.pocket or trap.is_diluted):
        truth = math.log(trap.ratio)
        # A few seeds cannot place the mean within a tenth.
        chance = stats.t.isf(0.005, n - 1) * stats.sem(estimates) if n > 1 else math.inf
        misses["estimate"] = abs(np.mean(estimates) - truth) > max(MOST_ERROR * abs(truth), chance)
    return [target for target, is_missed in misses.items() if is_missed]


def _estimates(runs: Sequence[Run]) -> list[float]:
    return [run.estimate for run in runs if math.isfinite(run.estimate)]


def _share(runs: Sequence[Run], what: str) -> float:
    return sum(bool(getattr(run, what)) for run in runs) / len(runs)


def row_of(name: str, runs: Sequence[Run]) -> str:
    trap, estimates = TRAPS[name], _estimates(runs)

    def share(what: str) -> str:
        return "" if getattr(runs[0], what) is None else f"{_share(runs, what):.0%}"

    def size(ratio: float) -> str:
        is_pay = "outcome" in trap.options
        return f"{ratio - 1:+.1%}" if is_pay else f"{_SCALES[trap.scale]} {ratio:.2f}"

    truth, found = "none" if trap.ratio == 1 else size(trap.ratio), share("found")
    truth += ", for some" * bool(trap.pocket or trap.is_diluted)
    if found and _share(runs, "findable") < LEAST_FOUND:
        found += f" (true model {share('findable')})"
    if trap.pocket:
        found += f" (as a headline {share('named')})"
    mean = size(math.exp(np.mean(estimates))) if estimates else ""
    cells = [truth, share("false_gap"), share("false_headline"), found, share("withheld"), mean]
    return f"| `{name}` | {' | '.join(cells)} |"


def table(pool: Executor, seeds: int, wanted: set[str]) -> list[str]:
    print(HEADER, "|---" * (HEADER.count("|") - 1) + "|", sep="\n")
    misses = []
    for name in (name for name in TRAPS if name in wanted or not wanted):
        runs = list(pool.map(partial(audit, name), range(seeds)))
        print(row_of(name, runs), flush=True)
        misses += [f"{name} ({target})" for target in missed(TRAPS[name], runs)]
    return misses


if __name__ == "__main__":
    seeded.run(table, TRAPS)
