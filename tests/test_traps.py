"""A few seeds of `make traps`, and that its targets can be missed."""

import math
from dataclasses import replace

import pytest
from helpers import slow
from situations import TRAPS
from traps import Run, audit, missed, row_of

import faircube

QUICK = ("job_numbers", "ladders_hidden", "bonus_zeros", "three_groups")


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        (name, seed)
        if name in QUICK and not seed
        else pytest.param(name, seed, marks=pytest.mark.slow)
        for name in TRAPS
        for seed in range(2)
    ],
)
def test_the_defaults_are_right(name, seed):
    trap, run = TRAPS[name], audit(name, seed)
    assert not (run.false_gap or run.false_headline or run.withheld)
    if run.findable:
        assert run.found
    # One firm of 80 cannot place its gap within a half.
    if run.findable and not (trap.pocket or trap.is_diluted or name == "tiny_firm"):
        assert run.estimate == pytest.approx(math.log(trap.ratio), rel=0.5)


@pytest.mark.parametrize("name", ["job_numbers", slow("new_engineers"), slow("matrix")])
def test_a_trap_catches_the_textbook_fit(name):
    trap = TRAPS[name]
    result = faircube.measure(trap.records(0), control_method="linear", **trap.settings)
    assert result.findings["significant"][0]


def test_the_targets_allow_for_chance_and_no_more():
    def runs(right, n, **wrong):
        return [replace(right, **wrong)] * n + [right] * (100 - n)

    none, clean = TRAPS["ladders"], Run(0, withheld=False, false_gap=False)
    assert not missed(none, runs(clean, 9, false_gap=True))
    assert missed(none, runs(clean, 10, false_gap=True)) == ["false or withheld"]
    assert missed(none, runs(clean, 10, withheld=True)) == ["false or withheld"]
    assert missed(none, runs(clean, 10, false_headline=True)) == ["false headlines"]
    planted, found = TRAPS["ladders_hidden"], Run(-0.02, withheld=False, found=True, findable=True)
    assert not missed(planted, runs(found, 10, found=False))
    assert missed(planted, runs(found, 11, found=False)) == ["found"]
    assert missed(planted, runs(found, 90, estimate=-0.017)) == ["estimate"]
    weak = runs(found, 40, found=False, findable=False)
    assert not missed(planted, weak)
    assert "| 60% (true model 60%) |" in row_of("ladders_hidden", weak)
