"""--cluster, against a jackknife that really leaves each cluster out."""

import numpy as np
import polars as pl
import pytest
from helpers import as_keywords, counts_of, squeezed
from scipy.special import expit

import faircube
from faircube import InputError

ROLES = {"adverse": "y=1", "protected": "g=1"}


def applicants(seed, people=300, b=0.0):
    """A few people apply very often, and each tends to get the same answer."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), np.ceil(rng.lognormal(0.5, 1, people)).astype(int))
    g, quality = rng.random(people) < 0.4, rng.normal(0, 3, people)
    x = rng.normal(0, 1, len(person))
    y = rng.random(len(person)) < expit((quality + b * g)[person] + x)
    amount = (quality + b * g)[person] + x + rng.normal(0, 1, len(person))
    return pl.DataFrame(
        {"person": person, "g": g[person] * 1, "x": x, "y": y * 1, "amount": amount}
    )


def jackknife_variance(frame, estimate):
    whole = estimate(frame)
    people = frame["person"].unique()
    return sum((estimate(frame.filter(pl.col("person") != x)) - whole) ** 2 for x in people)


def test_the_design_effect_is_the_jackknifes():
    frame = applicants(0, 80)

    def gap(rows):
        return rows.filter(g=1)["y"].mean() - rows.filter(g=0)["y"].mean()

    alone = jackknife_variance(frame.with_columns(person=pl.int_range(frame.height)), gap)
    result = faircube.measure(frame, **ROLES, cluster="person")
    row = result.findings.row(0, named=True)
    assert row["design_effect"] == pytest.approx(jackknife_variance(frame, gap) / alone)
    assert row["clusters"] == 80
    assert counts_of(result) == counts_of(faircube.measure(frame, **ROLES))


def test_a_regressions_error_is_close_to_the_jackknifes():
    frame = applicants(1, 150)

    def coefficient(rows):
        x = np.column_stack([rows["g"], rows["x"], np.ones(rows.height)])
        return np.linalg.lstsq(x, rows["amount"].to_numpy())[0][0]

    result = faircube.measure(
        frame, outcome="amount", worse="higher", protected="g=1", control="x", cluster="person"
    )
    error = result.tables["coefficients"]["robust_error"][0]
    assert error == pytest.approx(np.sqrt(jackknife_variance(frame, coefficient)), rel=0.03)


@pytest.fixture
def by_chance():
    """No true effect, and yet flagged if the rows are taken as independent."""
    tried = (applicants(seed) for seed in range(100))
    return next(x for x in tried if x.filter(g=1)["y"].mean() > 1.33 * x.filter(g=0)["y"].mean())


def test_a_run_without_it_takes_the_person_and_says_so(by_chance):
    assert faircube.measure(by_chance, **ROLES, cluster="none").findings["significant"][0]
    result = faircube.measure(by_chance, **ROLES)
    assert result.findings["clusters"][0] == 300
    assert "--cluster none" in result.notes[0]
    assert not faircube.measure(by_chance, **ROLES, cluster="person").notes


def test_too_few_clusters_confirm_nothing():
    frame = applicants(3, b=5).with_columns(office=pl.col("person") % 6)
    for options in ({}, {"control": "x"}):
        result = faircube.measure(frame, **ROLES, cluster="office", **options)
        assert result.findings["verdict", "caution"].row(0) == ("lead", "few_clusters")
        assert "too few clusters to trust" in squeezed(result)


def test_a_side_with_one_decision_counts_each_cluster_once():
    rows = [(p, p < 12, p < 12 or p % 4 > 0) for p in range(40) for _ in range(50)]
    frame = pl.DataFrame(rows, ["person", "g", "y"], orient="row").cast(int)
    assert faircube.measure(frame, **ROLES, cluster="none").findings["verdict"][0] == "flagged"
    assert faircube.measure(frame, **ROLES, cluster="person").findings["verdict"][0] != "flagged"


@pytest.mark.slow
def test_a_case_verifies(tmp_path):
    applicants(4, b=2).with_columns(person=pl.col("person").replace(3, None)).write_csv(
        tmp_path / "a.csv"
    )
    result = faircube.measure(tmp_path / "a.csv", **ROLES, cluster="person", control="x")
    assert any("unrelated to any other" in note for note in result.notes)
    result.save(tmp_path / "case")
    assert faircube.verify(tmp_path / "case").findings.is_empty()
    assert "different values of person" in (tmp_path / "case" / "report.html").read_text()


def test_strata_cannot_allow_for_clusters():
    with pytest.raises(InputError, match=as_keywords("Leave out --control-method strata")):
        faircube.measure(
            applicants(5), **ROLES, cluster="person", control="x", control_method="strata"
        )


def test_no_command_passes_over_the_cluster_of_an_audit_file(tmp_path):
    applicants(6).write_csv(tmp_path / "a.csv")
    settings = 'source = "a.csv"\nadverse = "y=1"\nprotected = "g=1"\ncluster = "person"'
    (tmp_path / "audit.toml").write_text(settings)
    assert faircube.measure(tmp_path / "audit.toml").findings["clusters"][0] == 300
    assert faircube.discover(tmp_path / "audit.toml").findings["clusters"][0] == 300
    with pytest.raises(InputError, match="as if they were independent"):
        faircube.indirect(tmp_path / "audit.toml")
