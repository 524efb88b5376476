"""Progress names its step, and how far along that is."""

import re

import pytest
from helpers import simulated

from faircube.engine.commands.on_sources import COUNT, DISCOVER, MEASURE
from faircube.engine.commands.output import run

STEPS = ["reading", "banding", "counting", "refining", "judging", "challenging", "saving"]


@pytest.mark.slow
@pytest.mark.parametrize("plan", ["cube", "bitmap"])
@pytest.mark.parametrize(("command", "steps"), [(COUNT, 3), (DISCOVER, 6), (DISCOVER, 7)])
def test_steps_are_numbered_and_only_go_forward(tmp_path, command, steps, plan):
    frame = simulated(0, 2000, lambda x, female: 0.2 + 0.5 * female * (x[0] == 0), columns=8)
    frame.write_parquet(tmp_path / "loans.parquet")
    options = {"adverse": "denied", "protected": "female", "plan": plan}
    options |= {"save": tmp_path / "case"} if steps == 7 else {}
    reports = []
    run(command.settings(tmp_path / "loans.parquet", options), reports.append)

    # The overall gap is tested before the search.
    reports = [report for report in reports if "testing comparisons" not in report]
    form = rf"Step (\d) of {steps}, (\w+) [a-z ]+(?:: (\d+)%)?"
    parsed = [re.fullmatch(form, report).groups("0") for report in reports]
    assert list(dict.fromkeys(name for _, name, _ in parsed)) == STEPS[:steps]
    places = [(int(step), int(share)) for step, _, share in parsed]
    assert places == sorted(places)
    assert {step for step, share in places if 0 < share < 100} >= set(range(2, steps + 1))


def test_a_regression_says_how_far_along_it_is():
    frame, reports = simulated(0, 500, lambda x, female: 0.3, values=50), []
    options = {"adverse": "denied", "protected": "female=true", "control": "x0"}
    run(MEASURE.settings(frame, options), reports.append)
    assert reports[-2:] == [f"Fitting regressions: {share}%" for share in (0, 60)]
