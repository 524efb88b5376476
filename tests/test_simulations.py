"""False alarms and power of the planned tests, on data whose truth is known.

Replicates are stacked in one frame and told apart by --by, which fits each on its own.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
import pytest
from helpers import slow
from scipy.special import expit
from scipy.stats import binom

import faircube

QUICK, FULL = 20, 300
DECISION = {"adverse": "y=1"}
AMOUNT = {"outcome": "y", "worse": "lower"}
CONTROLLED, CLUSTERED = {"control": "x"}, {"cluster": "cluster"}


def scores(rng, rows):
    """The group scores lower, so a raw gap is no evidence."""
    g = rng.random(rows) < 0.3
    return g, rng.normal(-0.6 * g, 1)


def confounded(rng, effect=0.0):
    g, x = scores(rng, 600)
    return {"g": g, "x": x, "y": rng.random(len(g)) < expit(-1.5 - x + effect * g)}


def step(rng, below, above):
    g, x = scores(rng, 500)
    return {"g": g, "x": x, "y": rng.random(len(g)) < np.where(x < -1.2, below, above)}


def skewed_pay(rng, slope=0.0):
    """Twenty people among 300, with twice the spread and the same mean."""
    g = np.arange(300) < 20
    x = rng.normal(-0.6 * g, 1)
    noise = (rng.lognormal(0, 0.8, len(g)) - np.exp(0.32)) * np.where(g, 2, 1)
    return {"g": g, "x": x, "y": 50 + slope * x + 5 * noise}


def heavy_tails(rng, effect=0.0):
    g, x = scores(rng, 300)
    return {"g": g, "x": x, "y": 50 + 4 * x - effect * g + 3 * rng.standard_t(2.5, len(g))}


def outcome(rng, g, cluster, harm, *, is_amount, slope):
    x = rng.normal(-0.6 * g, 1)
    harm = harm - slope * x + rng.logistic(size=len(g))
    return {"g": g, "x": x, "cluster": cluster, "y": 50 - harm if is_amount else harm > 0.5}


def repeats(rng, *, is_amount=False, slope=0, effect=0.0):
    """Most people apply once or twice and a few dozens of times, with much the same answer."""
    people = 250
    person = np.repeat(np.arange(people), np.ceil(rng.lognormal(0, 1.2, people)).astype(int))
    g = (rng.random(people) < 0.4)[person]
    harm = rng.normal(0, 3, people)[person] + effect * g
    return outcome(rng, g, person, harm, is_amount=is_amount, slope=slope)


def offices(rng, *, is_amount=False, slope=0):
    """Each office has both groups, and favours one or the other. On average it is neither."""
    count = 50
    office = np.repeat(np.arange(count), rng.integers(5, 25, count))
    g = rng.random(len(office)) < rng.uniform(0.15, 0.85, count)[office]
    harm = rng.normal(0, 1.5, (count, 2))[office, g * 1] + rng.normal(0, 1, count)[office]
    return outcome(rng, g, office, harm, is_amount=is_amount, slope=slope)


@dataclass(frozen=True)
class Scenario:
    draw: object
    options: dict

    def findings(self, runs):
        rng = np.random.default_rng(0)
        frames = [
            pl.DataFrame(self.draw(rng)).with_columns(run=pl.lit(f"r{run}")) for run in range(runs)
        ]
        frame = pl.concat(frames).cast({pl.Boolean: pl.Int8})
        result = faircube.measure(
            frame, protected="g=1", by="run", multiplicity="none", **self.options
        )
        rows = result.findings.filter(pl.col("context") != "TRUE")
        assert rows.height == runs
        return rows


def clustered(draw, *, is_amount, is_controlled, **more):
    options = (
        (AMOUNT if is_amount else DECISION) | CLUSTERED | (CONTROLLED if is_controlled else {})
    )
    return Scenario(partial(draw, is_amount=is_amount, slope=int(is_controlled), **more), options)


NO_EFFECT = {
    "confounded": Scenario(confounded, DECISION | CONTROLLED),
    "cut-off": Scenario(partial(step, below=1, above=0), DECISION | CONTROLLED),
    "cliff": Scenario(partial(step, below=0.7, above=0.05), DECISION | CONTROLLED),
    "skewed-raw": Scenario(skewed_pay, AMOUNT),
    "skewed-controlled": Scenario(partial(skewed_pay, slope=4), AMOUNT | CONTROLLED),
    "heavy-tails": Scenario(heavy_tails, AMOUNT | CONTROLLED),
    "repeats-decision-raw": clustered(repeats, is_amount=False, is_controlled=False),
    "repeats-decision-controlled": clustered(repeats, is_amount=False, is_controlled=True),
    "repeats-amount-raw": clustered(repeats, is_amount=True, is_controlled=False),
    "repeats-amount-controlled": clustered(repeats, is_amount=True, is_controlled=True),
    "offices-decision-raw": clustered(offices, is_amount=False, is_controlled=False),
    "offices-amount-controlled": clustered(offices, is_amount=True, is_controlled=True),
}
EFFECT = {
    "regression": Scenario(partial(confounded, effect=0.9), DECISION | CONTROLLED),
    "amounts": Scenario(partial(heavy_tails, effect=3), AMOUNT | CONTROLLED),
    "clusters": clustered(repeats, is_amount=False, is_controlled=True, effect=3),
}


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        *((name, QUICK) for name in ("cliff", "repeats-decision-raw", "offices-amount-controlled")),
        *(slow(name, FULL) for name in NO_EFFECT),
    ],
)
@pytest.mark.one_quick_case
def test_no_effect_is_seldom_significant(name, runs):
    rows = NO_EFFECT[name].findings(runs)
    # A true rate of 5% exceeds this once in twenty.
    most = binom.ppf(0.95, runs, 0.05)
    assert rows["significant"].sum() <= most
    assert rows.filter(verdict="flagged").height <= most


@pytest.mark.parametrize("runs", [QUICK, slow(FULL)])
@pytest.mark.parametrize("name", EFFECT)
@pytest.mark.one_quick_case
def test_a_real_effect_is_found(name, runs):
    assert EFFECT[name].findings(runs)["significant"].sum() >= 0.8 * runs


def test_a_small_side_that_misses_the_long_tail_is_seldom_flagged():
    """The hardest case, and cheap enough for the quick tier to see a rate of 10%."""
    assert NO_EFFECT["skewed-raw"].findings(FULL).filter(verdict="flagged").height <= 0.05 * FULL


def test_a_lender_with_a_pure_cut_off_is_not_flagged():
    g, x = scores(np.random.default_rng(1), 5000)
    score = np.round(700 + 50 * x)
    frame = pl.DataFrame({"g": g * 1, "x": score, "y": (score < 620) * 1})
    raw, like = (
        faircube.measure(frame, protected="g=1", **DECISION, **more).findings.row(0, named=True)
        for more in ({}, CONTROLLED)
    )
    assert raw["verdict"] == "flagged"
    assert (like["verdict"], like["caution"]) == ("inconclusive", "controls_decide")
    assert not like["significant"]
