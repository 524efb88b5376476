"""`count` against brute force, published sums, and its own SQL."""

from collections import Counter
from itertools import combinations

import duckdb
import polars as pl
import pytest
from helpers import COUNTS, as_keywords, assert_recounts, given_in_tiers, simulated, slow
from hypothesis import assume
from hypothesis import strategies as st

import faircube

PLANS = ["cube", "bitmap"]
NAMES = ["0", "a1", "n", "protected", "c0", "cell", 'say "x"', "race-1", "a b", "outcome", "k", "v"]
VALUES = ["O'Brien", "a,b", "<b>", "=1+1", "'); DROP TABLE t; --", "<=50K", "x\ny", "é", None]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def item(name, value):
    if value is None:
        return f"{quoted(name)} IS NULL"
    if value == "x\ny":
        return f"{quoted(name)} = ('x' || CHR(10) || 'y')"
    return f"{quoted(name)} = '" + value.replace("'", "''") + "'"


@st.composite
def odd_tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=8, unique=True))
    pools = [draw(st.lists(st.sampled_from(VALUES), min_size=1, max_size=3)) for _ in names]
    row = st.fixed_dictionaries(
        {
            **{name: st.sampled_from(pool) for name, pool in zip(names, pools, strict=True)},
            "sex": st.sampled_from(["f", "m", "f", "m", None]),
            "race": st.sampled_from(["a", "b", "c", None]),
            "denied": st.sampled_from(["yes", "no", "yes", "no", None]),
            "weight": st.sampled_from([1, 1, 2, 0, 7]),
        }
    )
    rows = draw(st.lists(row, min_size=6, max_size=40))
    schema = dict.fromkeys([*names, "sex", "race", "denied"], pl.String) | {"weight": pl.Int64}
    return names, rows, pl.DataFrame(rows, schema=schema)


def brute_force(names, rows, support, depth):
    rows = [r for r in rows if r["denied"] and (r["sex"] or r["race"]) and r["weight"]]
    members = {}
    for size in range(depth + 1):
        for columns in combinations(names, size):
            for row in rows:
                context = " AND ".join(item(c, row[c]) for c in columns) or "TRUE"
                members.setdefault((context, size), []).append(row)
    expected = {}
    for columns in (["sex"], ["race"], ["sex", "race"]):
        for group in {tuple(r[c] for c in columns) for r in rows if all(r[c] for c in columns)}:
            protected = " AND ".join(map(item, columns, group))
            for (context, size), inside in members.items():
                n = Counter()
                for row in inside:
                    n["support"] += row["weight"]
                    if all(row[c] for c in columns):
                        side = "1" if tuple(row[c] for c in columns) == group else "2"
                        n["n" + side] += row["weight"]
                        n["a" + side] += row["weight"] * (row["denied"] == "yes")
                if n["support"] >= support or not size:
                    expected[protected, context] = (size, *(n[k] for k in ["support", *COUNTS]))
    return expected


@pytest.mark.parametrize("plan", PLANS)
@given_in_tiers(
    6,
    30,
    table=odd_tables(),
    support=st.integers(1, 8),
    depth=st.integers(1, 6),
    weighted=st.booleans(),
)
@pytest.mark.one_quick_case
def test_count_equals_brute_force_and_recounts(
    plan, tmp_path_factory, table, support, depth, weighted
):
    names, rows, frame = table
    rows = rows if weighted else [row | {"weight": 1} for row in rows]
    expected = brute_force(names, rows, support, depth)
    assume(expected and any(row["denied"] == "yes" and row["weight"] for row in rows))
    result = faircube.count(
        frame,
        adverse="denied=yes",
        protected=["sex", "race"],
        context=names,
        weight="weight" if weighted else None,
        min_support=support,
        depth=depth,
        plan=plan,
        save_records=tmp_path_factory.mktemp("records") / "records.parquet",
    )
    found = result.findings.drop("reference").rows()
    assert len(found) == len(expected)
    assert {row[:2]: row[2:] for row in found} == expected
    assert_recounts(result, "denied = 'yes'", "weight" if weighted else "1", most=8)


@pytest.mark.parametrize("plan", [slow("cube"), "bitmap"])
def test_german_credit_equals_fp_growth(data, plan):
    findings = faircube.count(
        data / "german_credit_binned.csv",
        adverse="credit=bad",
        protected="personal_status=female not single",
        min_support=30,
        depth=4,
        plan=plan,
    ).findings
    assert findings.columns == ["protected", "reference", "context", "depth", "support", *COUNTS]
    assert findings.height == findings["context"].n_unique() == 39_063
    assert findings.select(COUNTS).sum().row(0) == (319938, 928246, 492541, 1922556)


@pytest.mark.slow
@pytest.mark.parametrize(
    "roles",
    [
        {"protected": ["race", "sex"], "reference": ["race=White", "sex=Male"]},
        slow({"protected": ["race", "sex"], "reference": "race=White,Other"}),
        {"protected": ["race=Black,Other", "sex=Female"], "reference": "best"},
        {"protected": ["age", "workclass"], "reference": "age=40", "bins": {"age": [25, 50]}},
        {"protected": ["age > 60 OR workclass = 'State-gov'", "occupation=Sales"]},
        slow({"protected": ["age > 50"], "reference": "age < 55"}),
        slow({"protected": ["sex", "race"], "context": ["race", "age", "occupation"]}),
    ],
)
def test_every_kind_of_group_and_reference_recounts(data, roles):
    result = faircube.count(
        data / "adult.parquet",
        where="hours_per_week > 20",
        adverse="income=<=50K",
        depth=2,
        min_support="2%",
        **roles,
    )
    assert_recounts(result, "income = '<=50K'")


def test_with_no_roles_it_gives_supports():
    frame = pl.DataFrame({"x": ["a", "a", "b", None], "y": [True, True, True, False]})
    assert faircube.count(frame, min_support=2).findings.rows() == [
        ("TRUE", 0, 4),
        ("\"x\" = 'a'", 1, 2),
        ('"y" = TRUE', 1, 3),
        ('"x" = \'a\' AND "y" = TRUE', 2, 2),
    ]


@pytest.mark.parametrize("plan", [slow("cube"), "bitmap"])
def test_more_columns_than_one_cube_can_hold(plan):
    frame = simulated(0, 400, lambda x, female: 0.5, columns=70, values=2)
    findings = faircube.count(frame, ignore="female,denied", depth=2, plan=plan).findings
    assert findings.height == 1 + 70 * 2 + 70 * 69 // 2 * 4
    pair = findings.filter(context='"x3" = 1 AND "x69" = 0')
    assert pair["support"].item() == frame.filter(x3=1, x69=0).height


@pytest.mark.slow
@pytest.mark.parametrize("plan", PLANS)
def test_the_printed_sql_runs_as_it_stands(data, cli, plan):
    arguments = ["--adverse", "deny=yes", "--protected", "afam=yes", "--plan", plan, "--show-sql"]
    sql = cli("discover", data / "boston_mortgages.csv", *arguments).stdout
    assert sql.startswith("CREATE OR REPLACE TEMP VIEW records AS")
    assert ("GROUP BY CUBE" if plan == "cube" else "BIT_COUNT") in sql
    assert duckdb.connect().execute(sql).fetchall()[0][3:] == (96, 339, 189, 2041)


@pytest.mark.slow
def test_findings_do_not_depend_on_row_order_or_threads(data):
    frame = pl.read_csv(data / "boston_mortgages.csv")
    options = {"adverse": "deny=yes", "protected": ["afam", "single"], "depth": 2}
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1)
    first = faircube.discover(frame, threads=1, **options).findings
    assert first.equals(faircube.discover(shuffled, threads=4, **options).findings)


@pytest.mark.parametrize(("plan", "columns"), [slow("cube", 100), ("bitmap", 25)])
def test_a_search_past_the_limit_is_refused_with_the_way_out(plan, columns):
    frame = simulated(0, 60, lambda x, female: 0.5, columns=columns, values=2).cast(pl.String)
    with pytest.raises(
        faircube.InputError, match=as_keywords(r"the limit.*--depth.*--min-support")
    ):
        faircube.count(frame, min_support=1, depth="all", plan=plan)
