"""`measure --stages`: each step among those who reached it, and where the gap sits."""

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import COUNTS, as_keywords, in_full, slow, squeezed

import faircube

STAGES = ["Applied", "Screened", "Interviewed", "Offered"]
STEPS = ["Applied to Screened", "Screened to Interviewed", "Interviewed to Offered"]
ASKED = {"stages": f"stage={','.join(STAGES)}", "protected": "sex=F"}


def applicants(seed=0, rows=6000, biased_at=1, leaving=0.0):
    """Women pass one step 0.7 times as often. A requisition sets everyone's chances."""
    rng = np.random.default_rng(seed)
    req, is_woman = rng.integers(0, 6, rows), rng.random(rows) < 0.45
    furthest, is_in, left = np.zeros(rows, int), np.ones(rows, bool), np.zeros(rows, bool)
    for step in range(3):
        left |= is_in & (rng.random(rows) < leaving)
        chance = (0.45 + 0.05 * req) * np.where(is_woman & (step == biased_at), 0.7, 1)
        is_in &= ~left & (rng.random(rows) < chance)
        furthest += is_in
    return pl.DataFrame(
        {
            "sex": np.where(is_woman, "F", "M"),
            "req": [f"R{x}" for x in req],
            "years": rng.integers(0, 30, rows),
            "stage": np.array(STAGES)[furthest],
            "left": left,
        }
    )


def pool(records, step):
    """Those in one step, with its decision, worked out apart from faircube."""
    place = pl.col("stage").replace_strict(STAGES, range(4))
    stopped = place == step if step is not None else place < 3
    kept = records.filter(place >= (step or 0), ~(stopped & pl.col("left")))
    return kept.with_columns(stopped=stopped).drop("stage", "left")


@pytest.mark.parametrize(
    "more",
    [
        {"by": "req"},
        slow({"control": "req"}),
        slow({"control": "req,years"}),
        slow({"cluster": "years"}),
    ],
)
def test_each_step_is_a_plain_audit_of_its_pool(more):
    records = applicants(leaving=0.05)
    found = faircube.measure(records, withdrew="left=true", **ASKED, **more).findings
    assert found["step"].unique(maintain_order=True).to_list() == ["overall", *STEPS]
    for name, step in zip(["overall", *STEPS], [None, 0, 1, 2], strict=True):
        alone = faircube.measure(pool(records, step), adverse="stopped", protected="sex=F", **more)
        same = [*COUNTS, "p_gap", *(["controlled_impact", "controlled_p"] * ("control" in more))]
        own, theirs = (x.sort("context")[same] for x in (found.filter(step=name), alone.findings))
        np.testing.assert_allclose(own.to_numpy(), theirs.to_numpy(), rtol=1e-5)


def test_those_who_withdrew_are_in_the_ledger_and_in_the_steps_they_passed():
    records = applicants(leaving=0.1)
    gone = pl.DataFrame({"sex": ["F"] * 7, "stage": "Withdrew", "left": True})
    result = faircube.measure(
        pl.concat([records, gone], how="diagonal"), withdrew="left=true", **ASKED
    )
    assert result.records["set_aside"]["withdrew"] == records["left"].sum() + 7
    assert result.records["used"] == pool(records, None).height
    first = pool(records, 0)
    counts = 6000, 6000 - first.height, first.height, (~first["stopped"]).sum()
    assert f"{STEPS[0]} {' '.join(f'{n:,}' for n in counts)}" in in_full(result)


@pytest.mark.parametrize("seeds", [1, slow(4)])
@pytest.mark.parametrize("step", [0, 1, 2])
@pytest.mark.one_quick_case
def test_a_planted_gap_is_put_at_its_step(step, seeds):
    for seed in range(seeds):
        result = faircube.measure(applicants(seed, 20_000, biased_at=step), **ASKED)
        steps = result.findings.filter(pl.col("step") != "overall")
        assert steps["gap_share"].arg_max() == step and steps["significant"][step]
        assert steps["gap_share"].sum() == pytest.approx(1)
        assert steps["impact"].product() == pytest.approx(result.findings["impact"][0])
        said = squeezed(result)
        assert any(f"step {STEPS[step]} makes {x} of the gap" in said for x in ("most", "all"))


@pytest.mark.slow
def test_with_no_bias_few_runs_name_a_step():
    runs = (faircube.measure(applicants(seed, 2000, None), **ASKED) for seed in range(40))
    assert sum(x.findings["significant"][1:].any() for x in runs) <= 4


def test_the_steps_share_one_allowance():
    records = applicants()
    own = faircube.measure(records, **ASKED).findings.filter(step=STEPS[1])
    alone = faircube.measure(pool(records, 1), adverse="stopped", protected="sex=F").findings
    assert own["p_adjusted"][0] == pytest.approx(3 * alone["p_adjusted"][0])


def test_a_step_that_all_pass_and_one_that_none_of_the_group_passes():
    counts = {("F", "Screened"): 60, ("M", "Screened"): 30, ("M", "Offered"): 30}
    records = pl.DataFrame(
        [(*k, n) for k, n in counts.items()], ["sex", "stage", "n"], orient="row"
    )
    result = faircube.measure(records, weight="n", **ASKED)
    assert result.findings["step", "gap_share"].rows()[1:] == [(STEPS[0], None), (STEPS[1], 1)]
    assert f"the step {STEPS[1]} makes all of the gap" in squeezed(result)
    assert f"Not judged: the step {STEPS[2]}, as no record is in the group" in squeezed(result)


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"stages": "stage=Applied,Screened,Offered"}, "does not list 'Interviewed'"),
        ({"stages": "stage=Applied"}, "2 to 30 stages"),
        ({"stages": "stage=Applied,Applied,Offered"}, "twice"),
        ({"withdrew": "req=R9"}, "req is never 'R9'"),
        ({"adverse": "left"}, "--adverse cannot go with --stages"),
        ({"stages": None, "adverse": "left", "withdrew": "left"}, "Name its stages"),
    ],
)
def test_refusals(more, said):
    with pytest.raises(faircube.InputError, match=as_keywords(said)):
        faircube.measure(applicants(rows=300), **ASKED | more)


@pytest.mark.slow
def test_a_case_verifies_and_each_step_recounts(tmp_path):
    applicants(leaving=0.05).write_csv(file := tmp_path / "applicants.csv")
    case = tmp_path / "case"
    result = faircube.measure(file, withdrew="left=true", control="req", save=case, **ASKED)
    assert faircube.verify(case).findings.is_empty()
    assert "Who advances: sex is F" in (case / "report.html").read_text()
    for row in result.findings[::2].iter_rows(named=True):
        explained = faircube.explain(case, row["id"], records=tmp_path / "behind.parquet")
        assert duckdb.sql(explained.sql).fetchall() == [tuple(row[x] for x in COUNTS)]
        assert pl.read_parquet(tmp_path / "behind.parquet").height == row["n1"] + row["n2"]
    assert "Where the stage Screened was reached" in squeezed(explained)
    last = duckdb.connect().execute(result.sql).fetchall()
    assert last[0][3:] == result.findings[COUNTS].row(-1)
