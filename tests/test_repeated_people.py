"""The default cluster: which columns are a person, and what each kind of audit makes of one."""

import numpy as np
import polars as pl
import pytest
from helpers import slow, squeezed
from scipy.special import expit
from scipy.stats import ttest_ind

import faircube

ROLES = {"adverse": "y=1", "protected": "g=B"}
ID, ROW = pl.col("k"), pl.int_range(pl.len())


def panel(seed=0, people=300, times=8, odds=1.0):
    """The column k is a person, who tends to get the same answer each time."""
    rng = np.random.default_rng(seed)
    k = np.repeat(np.arange(people), times)
    is_b, own = rng.random(people) < 0.35, rng.normal(-1, 3, people)
    y = rng.random(len(k)) < expit((own + np.log(odds) * is_b)[k])
    return pl.DataFrame(
        {
            "k": k + 5001,
            "g": np.where(is_b, "B", "A")[k],
            "site": rng.choice(list("NS"), people)[k],
            "x": rng.random(len(k)),
            "y": y * 1,
        }
    )


def chosen(frame, **options):
    notes = faircube.measure(frame, **ROLES | options).notes
    return next((x.split()[0] for x in notes if "looks like a person" in x), None)


def drawn(frame, *values):
    return pl.Series(np.random.default_rng(1).choice(values, frame.height))


def per_person(frame, values):
    return pl.Series(values[frame["k"].to_numpy() - 5001])


PEOPLE = {
    "whole numbers": lambda x: x,
    "text": lambda x: x.with_columns(k="E" + ID.cast(str)),
    "floats, with blanks": lambda x: x.with_columns(k=pl.when(ROW % 5 > 0).then(ID * 1.0)),
    "a tenth repeat": lambda x: x.filter((ROW % 8 == 0) | (ID % 10 == 0)),
    "some in two groups": lambda x: x.with_columns(
        g=pl.when(ROW % 160 == 0).then(pl.lit("B")).otherwise("g")
    ),
    "who grow older": lambda x: x.with_columns(age=20 + ID % 40 + ROW % 8),
}
_RNG = np.random.default_rng(2)
NOT_PEOPLE = {
    "a few duplicates": lambda x: pl.concat([x[::8], x[:80:8]]),
    "shuffled": lambda x: x.with_columns(ID.shuffle(0)),
    "named as a place": lambda x: x.rename({"k": "home_branch_id"}),
    "sexes mix": lambda x: x.with_columns(sex=drawn(x, "F", "M")),
    "ages mix": lambda x: x.with_columns(age=drawn(x, *range(20, 70))),
    "mostly segregated": lambda x: x.with_columns(
        g=pl.when(ROW % 11 == 0).then(drawn(x, "A", "B")).otherwise("g")
    ),
    "a few dozen names": lambda x: x.with_columns(k="g" + pl.col("g") + (ID % 18).cast(str)),
    "measured": lambda x: x.with_columns(k=per_person(x, _RNG.lognormal(11, 0.4, 300).astype(int))),
    "round": lambda x: x.with_columns(ID * 100),
    "fractions": lambda x: x.with_columns(ID / 7),
}


@pytest.mark.parametrize("shape", PEOPLE)
def test_a_person_is_found_by_the_data(shape):
    assert chosen(PEOPLE[shape](panel())) == "k"


@pytest.mark.parametrize("shape", NOT_PEOPLE)
def test_other_columns_that_repeat_are_no_person(shape):
    assert chosen(NOT_PEOPLE[shape](panel())) is None


def test_a_column_that_defines_the_group_is_no_person():
    assert chosen(panel(), protected="k > 5200") is None


def test_a_few_duplicates_leave_the_strata():
    found = faircube.measure(NOT_PEOPLE["a few duplicates"](panel()), **ROLES, control="site")
    assert found.findings["mh_slift"][0] > 0


def test_a_long_table_gives_one_choice_in_any_order():
    frame = panel(people=35_000, times=2).with_columns(other=ROW % 9_000, each=ROW)
    # No person is met twice in the first 35,000 rows.
    apart = frame.sort(ROW % 2, maintain_order=True)
    assert chosen(apart, threads=1) == chosen(frame, threads=2) == "k"


@pytest.mark.parametrize(
    "options",
    [
        {},
        slow({"control": "site", "by": "site"}),
        slow({"truth": "x > 0.5", "errors": "both"}),
        slow({"model": "sql:y", "adverse": "prediction=1", "compare": "y=1"}),
        slow({"protected": None, "probability": "B=p"}),
        slow({"adverse": None, "stages": "stage=0,1,2"}),
    ],
    ids=lambda options: "-".join(options),
)
def test_the_default_is_the_audit_with_that_cluster(options):
    frame = panel().with_columns(
        k=pl.when(ROW % 9 > 0).then(ID),
        p=0.1 + 0.8 * (pl.col("g") == "B"),
        stage=pl.col("y") * (1 + ROW % 2),
    )
    default, named, none = (
        faircube.measure(frame, **ROLES | options, cluster=x) for x in (None, "k", "none")
    )
    effects = [x.findings["design_effect"].to_list() for x in (default, named)]
    assert effects[0] == pytest.approx(effects[1])
    assert effects[0][0] > 1.2
    assert sum("--cluster none" in note for note in default.notes) == 1
    assert "design_effect" not in none.findings
    assert "Related records" not in squeezed(none)


def test_a_scorecard_takes_it_too():
    options = {"protected": "g=B", "score": "x", "worse": "higher", "cutoff": 0.5}
    assert faircube.scorecard(panel(), **options).findings["clusters"].sum() == 300


def test_a_record_with_no_id_is_a_cluster_of_its_own():
    frame = panel().with_columns(k=pl.when(ID % 4 > 0).then(ID))
    filled = frame.with_columns(ID.fill_null(-1 - ROW))
    found, right = (
        faircube.measure(x, **ROLES, cluster=k).findings for x, k in ((frame, None), (filled, "k"))
    )
    assert found["clusters"][0] == right["clusters"][0] == 225 + 75 * 8
    assert found["design_effect"][0] == pytest.approx(right["design_effect"][0])


CANNOT_CLUSTER = {
    "clift": ROLES | {"measure": "clift", "threshold": 1.25},
    "strata": ROLES | {"control": "site", "control_method": "strata"},
    "benchmark": {"protected": "g=B", "benchmark": "0.35"},
}


def z_of_people(frame, kind):
    people = frame.group_by("k", "g").agg(pl.col("y").mean())
    group, others = (people.filter(g=g)["y"] for g in "BA")
    if kind == "benchmark":
        return (0.35 * 300 - len(group)) / np.sqrt(300 * 0.35 * 0.65)
    return ttest_ind(group, others).statistic


@pytest.mark.parametrize("kind", CANNOT_CLUSTER)
def test_without_clusters_a_verdict_is_withheld_only_if_repeats_would_change_it(kind):
    options = CANNOT_CLUSTER[kind]
    # Chance gave these groups a gap of about one standard error, counted in people.
    by_chance = next(x for x in map(panel, range(99)) if 1 < z_of_people(x, kind) < 1.5)
    assert faircube.measure(by_chance, **options, cluster="none").findings["significant"][0]
    found = faircube.measure(by_chance, **options)
    row = found.findings["verdict", "caution", "significant"].row(0)
    assert row == (None, "repeated_people", False)
    assert "withholds any verdict" in " ".join(found.notes)
    assert "would change the verdict" in squeezed(found)
    real = options | ({"benchmark": "0.6"} if kind == "benchmark" else {})
    found = faircube.measure(panel(odds=30), **real)
    assert found.findings["verdict", "caution"].row(0) == ("flagged", None)


@pytest.mark.parametrize(
    "options", [ROLES, slow(CANNOT_CLUSTER["strata"])], ids=["plain", "strata"]
)
def test_a_case_verifies(tmp_path, options):
    panel().write_parquet(tmp_path / "a.parquet")
    faircube.measure(tmp_path / "a.parquet", **options).save(tmp_path / "case")
    assert faircube.verify(tmp_path / "case").findings.is_empty()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["clustered", *CANNOT_CLUSTER])
def test_false_gaps_are_rare_and_real_ones_are_found(kind):
    options = CANNOT_CLUSTER.get(kind, ROLES)

    def found(seeds, odds, **more):
        each = (faircube.measure(panel(x, odds=odds), **options | more) for x in range(seeds))
        return sum(x.findings["significant"][0] for x in each)

    assert found(40, 1) <= 4
    assert found(10, 6, **{"benchmark": "0.47"} if kind == "benchmark" else {}) >= 9
