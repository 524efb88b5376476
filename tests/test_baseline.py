"""--baseline: a case's headlines, counted again on new records as planned comparisons."""

import hashlib
import json
import shutil

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from helpers import as_keywords, assert_recounts, slow, squeezed
from scipy.special import expit

import faircube

ROLES = {"adverse": "denied=true", "protected": "group=B"}


def loans(seed, n=5000, harm=2.0, shift=0):
    rng = np.random.default_rng(seed)
    is_b, is_broker = rng.random(n) < 0.4, rng.random(n) < 0.4
    ltv, score = rng.integers(50, 101, n) + shift, rng.normal(size=n)
    pocket = harm * (is_b & is_broker & (ltv > 82))
    return pl.DataFrame(
        {
            "group": np.where(is_b, "B", "A"),
            "channel": np.where(is_broker, "broker", "retail"),
            "ltv": ltv,
            "score": score,
            "person": rng.permutation(n) // 2,
            "denied": rng.random(n) < expit(-1.5 - 0.5 * score + pocket),
            "rate": 5 - 0.3 * score + 0.4 * pocket + rng.normal(0, 0.5, n),
        }
    )


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    loans(0).write_parquet(folder / "old.parquet")
    found = faircube.discover(
        folder / "old.parquet", **ROLES, context="channel,ltv", save=folder / "case"
    )
    assert found.findings["headline"].any()
    return folder / "case"


def headlines(case):
    return pl.read_parquet(case / "findings.parquet").filter("headline")


def again(result, case):
    return result.findings.filter(pl.col("id").is_in(headlines(case)["id"].to_list()))


def forged(case, folder, contexts):
    """With other SQL for its headlines, and a checksum to match."""
    shutil.copytree(case, folder)
    file, manifest = folder / "findings.parquet", json.loads((case / "manifest.json").read_text())
    rows = headlines(case)[[0] * len(contexts)]
    ids = [f"f{at}" for at in range(len(contexts))]
    rows.with_columns(context=pl.Series(contexts), id=pl.Series(ids)).write_parquet(file)
    manifest["files"][file.name] = hashlib.sha256(file.read_bytes()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.mark.slow
def test_headlines_are_planned_and_the_case_verifies(old, tmp_path):
    loans(1, shift=5).write_parquet(source := tmp_path / "new.parquet")
    result = faircube.discover(
        source, **ROLES, context="channel,ltv", baseline=old, save=tmp_path / "case"
    )
    rows, screen = again(result, old), squeezed(result)
    assert rows["id", "context", "depth"].equals(headlines(old)["id", "context", "depth"])
    assert rows["verdict", "significant", "headline"].row(0) == ("flagged", True, False)
    assert result.findings["id"].is_unique().all()
    assert_recounts(result, "denied", rows=rows)
    assert result.settings["bands"] == json.loads((old / "manifest.json").read_text())["bands"]
    assert "from the baseline case" in screen and "fair test only on records" in screen
    assert "checksum" not in screen
    assert faircube.verify(tmp_path / "case").figures["verified"]
    assert "headline of the baseline" in squeezed(
        faircube.explain(tmp_path / "case", rows["id"][0])
    )
    # A later audit still follows it, though the search in between left it out.
    assert again(faircube.measure(loans(2), **ROLES, baseline=tmp_path / "case"), old).height


@pytest.mark.slow
def test_the_same_file_is_warned_of_and_nothing_is_found_twice(old):
    result = faircube.discover(
        old.parent / "old.parquet", **ROLES, context="channel,ltv", baseline=old
    )
    assert "its checksum is the same" in squeezed(result)
    assert result.findings["id"].is_unique().all()
    assert again(result, old)["a1", "n1"].equals(headlines(old)["a1", "n1"])


def test_overlapping_headlines_like_for_like_agree_with_statsmodels(old, tmp_path):
    frame = loans(3)
    tests = {"ltv > 70": pl.col("ltv") > 70, "channel = 'broker'": pl.col("channel") == "broker"}
    case = forged(old, tmp_path / "two", list(tests))
    result = faircube.measure(
        frame, **ROLES, control="score", control_method="linear", baseline=case
    )
    for context, test in tests.items():
        own = frame.filter(test)
        design = np.c_[own["group"] == "B", own["score"], np.ones(own.height)].astype(float)
        fit = sm.Logit(own["denied"].to_numpy().astype(float), design).fit(disp=0)
        odds = result.findings.filter(context=context)["controlled_olift"].item()
        assert odds == pytest.approx(np.exp(fit.params[0]))


@pytest.mark.parametrize(
    "more", [{"cluster": "person"}, {"control": "side"}, slow({"weight": "people"})]
)
def test_one_headline_is_tested_as_its_own_audit_would_be(old, more):
    frame = loans(4).with_columns(side=pl.col("score") > 0, people=pl.col("person") % 3)
    row = again(faircube.measure(frame, **ROLES, **more, baseline=old), old)[0]
    alone = faircube.measure(frame, **ROLES, **more, where=row["context"][0]).findings
    names = [x for x in ("a1", "lower", "p_gap", "controlled_p", "design_effect") if x in alone]
    assert row.select(names).row(0) == pytest.approx(alone.select(names).row(0))


@pytest.mark.parametrize(
    "roles",
    [
        {"outcome": "rate", "worse": "higher", "protected": "group=B"},
        slow({"adverse": "denied=true", "protected": "group", "reference": "best"}),
    ],
)
@pytest.mark.slow
def test_amounts_and_best_references(roles, tmp_path):
    faircube.discover(loans(5), **roles, context="channel,ltv", save=tmp_path / "old")
    loans(6).write_parquet(source := tmp_path / "new.parquet")
    result = faircube.measure(source, **roles, baseline=tmp_path / "old", save=tmp_path / "new")
    assert again(result, tmp_path / "old")["verdict"][0] == "flagged"
    assert "Headlines of the baseline" in str(result)
    assert faircube.verify(tmp_path / "new").figures["verified"]


def test_a_headline_with_no_records_is_said_to_be_unjudged(old):
    result = faircube.measure(loans(7).filter(channel="retail"), **ROLES, baseline=old)
    assert again(result, old)["n1", "verdict"].row(0) == (0, None)
    assert "Too small to judge" in str(result)


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"adverse": "denied=false"}, "--adverse was denied=true, and is now denied=false"),
        ({"protected": "group=A"}, "--protected was group=B, and is now group=A"),
        ({"reference": "best"}, "--reference was"),
        ({"adverse": None, "outcome": "rate", "worse": "higher"}, "--outcome was not given"),
    ],
)
def test_another_question_is_refused(old, changed, said):
    with pytest.raises(faircube.InputError, match=as_keywords(said)):
        faircube.measure(loans(8, 200), **ROLES | changed, baseline=old)


def test_a_missing_column_is_named(old):
    with pytest.raises(faircube.InputError, match=r"cannot be counted.*ltv"):
        faircube.measure(loans(8, 200).drop("ltv"), **ROLES, baseline=old)


@pytest.mark.parametrize(
    "sql",
    [
        "ltv > (SELECT COUNT(*) FROM read_csv('{}'))",
        "TRUE); COPY (SELECT 1) TO '{}'; SELECT (1",
        "ltv > 1 --",
        "ltv",
    ],
)
def test_a_baselines_sql_is_checked(old, tmp_path, sql):
    (other := tmp_path / "other.csv").write_text("a\n7\n")
    case = forged(old, tmp_path / "forged", [sql.format(other)])
    with pytest.raises(faircube.InputError, match="cannot be counted"):
        faircube.measure(loans(8, 200), **ROLES, baseline=case)
    assert other.read_text() == "a\n7\n"


@pytest.mark.slow
@pytest.mark.parametrize(("harm", "least", "most"), [(0, 0, 0.05), (1.2, 0.8, 1)])
def test_false_alarms_and_power(old, harm, least, most):
    results = (
        faircube.measure(loans(seed, harm=harm), **ROLES, baseline=old) for seed in range(1, 61)
    )
    assert (
        least <= np.mean([(again(x, old)["verdict"] == "flagged").any() for x in results]) <= most
    )
