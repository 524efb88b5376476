"""--fail-on, which says what it did not judge; and --errors both."""

import duckdb
import polars as pl
import pytest
from helpers import COUNTS, decisions, in_full, slow, squeezed

import faircube

ASKED = {"adverse": "denied=yes", "protected": "group", "reference": "group=a"}
# Group b has the same false rejections as a, and far fewer false approvals.
ERRORS = pl.DataFrame(
    [
        (group, denied, deserved, n)
        for group, lenient in (("a", 120), ("b", 20))
        for denied, deserved, n in (
            *(("yes", "no", 60), ("no", "no", 540)),
            *(("no", "yes", lenient), ("yes", "yes", 200 - lenient)),
        )
    ],
    ["group", "denied", "deserved", "n"],
    orient="row",
)
ERRING = {**ASKED, "truth": "deserved=yes", "weight": "n"}


@pytest.mark.parametrize(
    ("b", "failing"),
    [
        ((500, 1000), {"flagged", "lead", "significant"}),
        ((260, 1000), {"lead", "significant"}),
        ((2300, 10_000), {"significant"}),
        ((200, 1000), set()),
        ((4, 4), {"unjudged"}),
    ],
)
@pytest.mark.one_quick_case
def test_each_word_fails_on_what_it_names(b, failing):
    records = decisions(a=(2000, 10_000), b=b)
    words = ("flagged", "lead", "significant", "unjudged")
    assert {
        x for x in words if faircube.measure(records, fail_on=x, **ASKED).gate.failed
    } == failing
    assert faircube.measure(records, **ASKED).gate is None


@pytest.mark.parametrize(("words", "status"), [(["flagged"], 0), (["flagged", "unjudged"], 1)])
def test_a_gate_says_what_it_did_not_judge(cli, tmp_path, words, status):
    decisions(a=(20, 100), b=(20, 100), c=(4, 4)).write_csv(file := tmp_path / "loans.csv")
    flags = [x for word in words for x in ("--fail-on", word)]
    flags += [x for name, value in ASKED.items() for x in (f"--{name}", value)]
    told = squeezed(cli("measure", file, *flags, status=status).stderr)
    assert "Not judged: group is c: too few records (4 against 100; --min-group is 5)." in told
    gate = faircube.measure(file, fail_on=words, **ASKED).gate
    assert gate.failed == bool(status) and squeezed(gate) in told


def test_one_kind_of_error_leaves_the_other_unjudged():
    unnamed = faircube.measure(ERRORS, fail_on=["flagged", "unjudged"], **ERRING).gate
    assert unnamed.reasons == ("Not everything was judged.",)
    assert "false-favourable errors were not audited" in unnamed.unjudged[0]
    named = faircube.measure(ERRORS, fail_on="unjudged", errors="false-adverse", **ERRING).gate
    assert not named.failed and "false-favourable errors were not audited" in str(named)
    assert faircube.measure(ERRORS, fail_on="flagged", errors="both", **ERRING).gate.failed


@pytest.mark.parametrize("command", [faircube.measure, slow(faircube.discover)])
@pytest.mark.slow
def test_both_errors_are_the_two_audits(command, tmp_path):
    ERRORS.write_csv(file := tmp_path / "errors.csv")
    both = command(file, errors="both", save=tmp_path / "case", **ERRING)
    for kind in ("false-adverse", "false-favourable"):
        own, alone = (
            both.findings.filter(errors=kind),
            command(file, errors=kind, **ERRING).findings,
        )
        assert own.drop("id", "errors").equals(alone.drop("id"))
        explained = faircube.explain(tmp_path / "case", own["id"][0])
        assert duckdb.sql(explained.sql).fetchall() == [own[COUNTS].row(0)]
    assert faircube.verify(tmp_path / "case").findings.is_empty()
    assert "is flagged where group is b (false-favourable errors)" in in_full(both)


def test_a_kind_that_nobody_made_is_not_judged():
    records = ERRORS.filter((pl.col("denied") == "no") | (pl.col("deserved") == "yes"))
    gate = faircube.measure(records, errors="both", fail_on="unjudged", **ERRING).gate
    assert gate.failed and gate.unjudged[0].startswith("false-adverse errors, as no record is one")


def test_a_word_that_could_never_be_met_is_refused():
    with pytest.raises(faircube.InputError, match="needs a test"):
        faircube.measure(ERRORS, fail_on="significant", level=0, **ASKED)


def let_off(women, men):
    """Of 1,000 of each sex who deserved refusal, so many were let off, in each of two offices."""
    counts = {"sex": [*"FFMM"] * 2, "y": [0] * 4 + [1] * 4, "pred": [1, 0] * 4}
    table = pl.DataFrame({**counts, "n": [women, 1000 - women, men, 1000 - men, *[800, 200] * 2]})
    return table.join(pl.DataFrame({"office": ["a", "b"]}), how="cross")


LET_OFF = {"favourable": "pred=1", "truth": "y=0", "weight": "n", "errors": "false-favourable"}


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"errors": "both"},
        *({"control": "office", "control_method": x} for x in ("strata", "regression")),
    ],
)
def test_the_group_that_is_let_off_less_often_is_flagged(more):
    result = faircube.measure(let_off(90, 280), protected="sex", **LET_OFF | more)
    women, men = result.findings.filter(n1=2000).tail(2).sort("protected").iter_rows(named=True)
    assert [women[x] for x in ("a1", "a2", "p1", "verdict")] == [180, 560, 0.09, "flagged"]
    assert women["significant"] and women["impact"] == pytest.approx(90 / 280)
    assert men["verdict"] == "within" and not men["significant"]
    assert "Let off: 180 of 2,000 (9.0%), against 560 of 2,000 (28.0%)" in in_full(result)


@pytest.mark.slow
def test_being_let_off_reads_alike_in_every_command(tmp_path):
    asked = {**LET_OFF, "protected": "sex=F"}
    fitted = {"control": "office", "control_method": "regression"}
    for name, women in (("old", 250), ("new", 90)):
        let_off(women, 280).write_csv(file := tmp_path / f"{name}.csv")
        found = faircube.measure(file, save=tmp_path / name, fail_on="flagged", **asked, **fitted)
        assert found.gate.failed == (name == "new")
    explained = faircube.explain(tmp_path / "new", found.findings["id"][0])
    assert duckdb.sql(explained.sql).fetchall()[0] == pytest.approx((180, 2000, 560, 2000, 560))
    assert "to a gap against the group" in squeezed(
        faircube.compare(tmp_path / "old", tmp_path / "new")
    )
    assert faircube.count(file, **asked).findings[COUNTS].row(0) == (180, 2000, 560, 2000)
    scoring = {"score": "pred", "worse": "lower", "cutoff": 0, "truth": "y=0", "weight": "n"}
    assert (
        faircube.scorecard(file, protected="sex=F", **scoring).findings["fnr_verdict"][0]
        == "flagged"
    )
