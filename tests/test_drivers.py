"""Each input's share of a model's gap, against exact Shapley values."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from helpers import squeezed
from polars.testing import assert_frame_equal

import faircube

ROLES = {"favourable": "prediction=1", "protected": "sex", "profiles": "all", "sample": 20}
INPUTS = ["sex", "hours", "job", "idle"]


def people(seed=0, n=300):
    rng = np.random.default_rng(seed)
    woman = rng.random(n) < 0.4
    hours, job = rng.binomial(4, 0.6 - 0.3 * woman), rng.binomial(2, 0.5 - 0.1 * woman)
    # `idle` gives the group away best, and the model never looks at it.
    idle = woman ^ (rng.random(n) < 0.05)
    return pl.DataFrame([np.where(woman, "F", "M"), hours, job, idle], INPUTS, orient="col")


def model(rows):
    return rows["hours"] + rows["job"] * (1 + (rows["sex"] == "M").cast(int)) > 2


def exact(frame):
    """Go through every pair of a woman and a man, in every order of the inputs."""
    women, men = (frame.filter(sex=x).group_by(INPUTS).len() for x in "FM")
    pairs, shares = men.join(women, how="cross"), dict.fromkeys(INPUTS, 0)
    weight = (pairs["len"] * pairs["len_right"]).to_numpy()

    def adverse(swapped):
        mixed = pairs.with_columns(**{x: f"{x}_right" for x in swapped})
        return np.average(~model(mixed).to_numpy(), weights=weight)

    for order in permutations(INPUTS):
        for at, name in enumerate(order):
            shares[name] += (adverse(order[: at + 1]) - adverse(order[:at])) / 24
    return shares


def of_women(result):
    return result.tables["drivers"].filter(pl.col("protected").str.contains("'F'"))


def test_the_shares_are_shapleys_and_sum_to_the_gap():
    found = faircube.probe(frame := people(), model=model, **ROLES)
    rows, expected = of_women(found), exact(frame)
    for _, name, own, lower, upper, _ in rows.rows():
        assert abs(own - expected[name]) <= upper - lower + 1e-12 < 0.2
    assert rows["contribution"].sum() == pytest.approx(sum(expected.values()))
    assert rows["share"].sum() == pytest.approx(1)
    assert (rows["input"][0], rows["input"][-1], rows["contribution"][-1]) == ("hours", "idle", 0)
    said = squeezed(found).partition("What drives the gap")[2]
    assert f"Where sex is F: {100 * sum(expected.values()):+.1f} points" in said
    assert "hours" in said and "idle" not in said[: said.index("hours") + 80]


def test_the_likely_proxy_is_what_carries_the_gap():
    found = faircube.probe(people(), model="sql:hours > 1", **ROLES)
    assert found.tables["proxies"]["proxy"].to_list() == ["hours"]
    assert "Likely proxies: hours (gives away" in squeezed(found)


@pytest.mark.slow
def test_the_intervals_hold_the_populations_shares():
    expected, held = exact(people(99, 200_000)), []
    for seed in range(10):
        rows = of_women(faircube.probe(people(seed), model=model, seed=seed, **ROLES))
        held += [
            low <= expected[x] <= high
            for x, low, high in rows["input", "lower", "upper"][:3].rows()
        ]
    assert np.mean(held) >= 0.85


@pytest.mark.slow
def test_drivers_keep_within_max_calls():
    def run(**options):
        asked = []
        found = faircube.probe(
            frame, model=lambda rows: asked.append(len(rows)) or model(rows), **ROLES, **options
        )
        assert sum(asked) == found.figures["calls"] <= options.get("max_calls", np.inf)
        return found

    frame = people().with_columns(idle=pl.int_range(pl.len()))
    whole = run()
    some, none = (run(max_calls=most) for most in (1_700, 1_100))
    assert of_women(some)["input"][0] == "hours" and "too few" not in " ".join(some.notes)
    assert none.tables["drivers"].is_empty() and "too few calls" in " ".join(none.notes)
    assert_frame_equal(whole.findings, none.findings)


@pytest.mark.slow
def test_drivers_are_saved_and_verified_in_any_order_of_rows(tmp_path):
    people().write_parquet(source := tmp_path / "people.parquet")
    options = {**ROLES, "model": "sql:hours + job > 2"}
    found = faircube.probe(source, **options, save=tmp_path / "case").tables["drivers"]
    assert_frame_equal(pl.read_parquet(tmp_path / "case/drivers.parquet"), found)
    assert faircube.verify(tmp_path / "case", run_model=True).findings.is_empty()
    assert_frame_equal(faircube.probe(people().reverse(), **options).tables["drivers"], found)
