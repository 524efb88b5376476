"""One suite, on every engine. DuckDB's own findings are checked against recounts."""

from dataclasses import replace

import duckdb
import polars as pl
import psycopg
import pytest
from engines import ODD, ROLES, VALUES, assert_same, load_postgres, loans
from helpers import COUNTS, as_keywords, assert_recounts, slow
from polars.testing import assert_frame_equal
from servers import PASSWORD

import faircube
from faircube.engine import limits
from faircube.engine.records import people
from faircube.sql import dialects, quoting

pytestmark = pytest.mark.filterwarnings("ignore:::pyspark", "ignore::ResourceWarning")
ON_SPARK = pytest.param("spark", marks=[pytest.mark.slow, pytest.mark.xdist_group("spark")])
ON_TRINO = pytest.param("trino", marks=[pytest.mark.slow, pytest.mark.xdist_group("trino")])
LONG = "x" * 70


@pytest.fixture(scope="session")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("engines") / "loans.parquet"
    loans().write_parquet(path)
    return path


@pytest.fixture(scope="session")
def loaded(postgres):
    load_postgres(postgres, "suite", loans())
    return postgres


@pytest.fixture(scope="session")
def loaded_trino(trino):
    trino.load("suite", loans())
    return trino


@pytest.fixture(params=["duckdb", slow("postgres"), slow("dbapi"), ON_SPARK, ON_TRINO])
def engine(request, file, monkeypatch):
    """The source, the options that go with it, and a way to run SQL there."""
    if request.param == "duckdb":
        yield file, {}, lambda sql: duckdb.connect().execute(sql).fetchall()
    elif request.param == "spark":
        session = request.getfixturevalue("spark")
        yield file, {"spark": "local"}, None
        assert session.catalog.listTables() == []
        assert session._jsc.getPersistentRDDs().size() == 0
    elif request.param == "trino":
        server = request.getfixturevalue("loaded_trino")
        yield server.url(), {"table": "suite"}, server.execute
    else:
        server = request.getfixturevalue("loaded")
        if request.param == "postgres":
            monkeypatch.setenv("PGPASSWORD", PASSWORD)
            yield server.url(password=""), {"table": "suite"}, server.execute
            return
        # The tightest limits of any engine, in a transaction that can only read.
        tightest = replace(
            dialects.POSTGRES,
            materializes=False,
            costs=dialects.SNOWFLAKE.costs,
            **{
                limit: min(getattr(each, limit) for each in dialects.WAREHOUSES.values())
                for limit in ("cube_columns", "grouping_sets", "name_bytes")
            },
        )
        monkeypatch.setitem(dialects.WAREHOUSES, "postgres", tightest)
        with psycopg.connect(server.url()) as connection:
            connection.read_only = True
            yield (
                connection,
                {"dialect": "postgres", "query": "SELECT * FROM suite"},
                server.execute,
            )


def named_again(source, options):
    """A case cannot hold a connection, and reaches no server on its own word."""
    return {"source": source} if "dialect" in options or "://" in str(source) else {}


def both(command, engine, file, **options):
    found = command(engine[0], **engine[1], **options)
    assert_same(found, command(file, **options))
    return found


@pytest.mark.slow
def test_count_with_every_type(engine, file):
    found = both(faircube.count, engine, file, depth=2, weight="n", ignore="chance", **ROLES)
    assert {"ratio", "rate", "fee", "day", "at"} <= found.settings["bands"].keys()
    if not engine[1]:
        assert_recounts(found, "denied", "n")


@pytest.mark.slow
def test_discover_with_intersections_controls_and_headlines(engine, file):
    roles = {**ROLES, "protected": ["sex", "race=a,A"]}
    found = both(
        faircube.discover, engine, file, context=[ODD, "region", "age"], control="rooms", **roles
    )
    assert found.findings.filter("headline").height > 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"weight": "n"},
        {"control": "ratio,rooms", "cluster": "id"},
        {"adverse": None, "outcome": "pay", "worse": "lower", "control": "ratio", "weight": "n"},
    ],
    ids=["raw", "regression", "amount"],
)
def test_a_refined_search(engine, file, options):
    pay = {"pay": "ratio + chance - CASE WHEN denied THEN 1 ELSE 0 END"}
    options = {**ROLES, "define": pay, "context": [ODD, "region", "age"], **options}
    found, local = (
        faircube.discover(engine[0], **engine[1], **options),
        faircube.discover(file, **options),
    )
    assert found.findings.filter("headline", pl.col("context").str.contains('"age" > 6')).height
    assert_frame_equal(found.findings, local.findings, rel_tol=1e-6)
    assert_frame_equal(found.tables["challenges"], local.tables["challenges"], rel_tol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"control": "rooms", "cluster": "age"},
        {"adverse": None, "outcome": "chance", "worse": "lower", "weight": "n"},
    ],
    ids=["decision", "amount"],
)
def test_challenges(engine, file, options):
    options = {**ROLES, "protected": "sex=F", "challenge": ["all", ODD, "day"], **options}
    found, local = (
        faircube.measure(engine[0], **engine[1], **options),
        faircube.measure(file, **options),
    )
    assert local.tables["challenges"].height > 1 and found.notes == local.notes
    assert_frame_equal(found.tables["challenges"], local.tables["challenges"], rel_tol=1e-6)


def test_measure_with_sql_that_engines_read_differently(engine, file):
    both(
        faircube.measure,
        engine,
        file,
        define={
            LONG + "a": "CAST(fee AS INTEGER) + CAST(rooms / 2 AS INTEGER) + age // 30",
            LONG + "b": "age / n > 30",
            "folded": f"lower({quoting.name(ODD)})",
        },
        where=["rate <> 0.2", "(ratio > 0.30000000000000004) IS NOT TRUE"],
        adverse="denied AND day IS NOT NULL",
        protected=[LONG + "a", LONG + "b", "folded", f"{ODD}={VALUES[1]}", "at", "rate=0.1"],
        protected_depth=1,
        missing="race=b",
        by="race",
    )


@pytest.mark.parametrize("most", [10**5, slow(100)])
def test_scorecard(engine, file, most, monkeypatch):
    monkeypatch.setattr(limits, "EXACT_SCORES", most)
    monkeypatch.setattr(limits, "SCORE_BINS", 50)
    options = {"score": "ratio", "worse": "lower", "cutoff": 0.1, "weight": "n", "cluster": "age"}
    options |= {"truth": "denied=true", "protected": "sex"}
    found, local = (
        faircube.scorecard(engine[0], **engine[1], **options),
        faircube.scorecard(file, **options),
    )
    for name, table in local.tables.items():
        assert_frame_equal(found.tables[name], table, rel_tol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"stages": "region=north,south,west", "withdrew": "rooms=3", "protected": "sex=F"},
        {"benchmark": "region=west", "by": "rooms", "protected": "sex"},
        slow({"peers_of": "age=40", "by": "region", "protected": "sex"}),
        {"probability": ["A=ratio", "B=half"], "adverse": "denied=true", "control": "region"},
    ],
    ids=["funnel", "benchmark", "peers", "probability"],
)
def test_the_variants_of_measure(engine, file, options):
    options = {**options, "weight": "n", "define": "half=chance * 0.5"}
    found, local = (
        faircube.measure(engine[0], **engine[1], **options),
        faircube.measure(file, **options),
    )
    assert_frame_equal(found.findings, local.findings, rel_tol=1e-6)
    assert found.records == local.records


def test_inspect(engine, file):
    columns = "sex, denied, rooms, rate, fee, day"
    source, options, _ = engine
    table = "source" if source == file else "suite"
    options = {**options, "table": None, "query": f"SELECT {columns} FROM {table}"}
    assert_same(
        faircube.inspect(source, **options),
        faircube.inspect(file, query=f"SELECT {columns} FROM source"),
    )


@pytest.mark.slow
def test_indirect_proxies_and_ll144(engine, file, tmp_path):
    (tmp_path / "b.csv").write_text(
        "group,proxy,context,beta1,beta2\nA,region=north,age>40,.9,.9\n"
    )
    (tmp_path / "s.csv").write_text("region,share\nnorth,0.9\nsouth,0.1\n")
    known = {
        "background": tmp_path / "b.csv",
        "shares": tmp_path / "s.csv",
        "probability": "P=chance",
    }
    areas = {"on": "region", "share_column": "share", "assume_shares": True, "context": "race"}
    both(faircube.indirect, engine, file, adverse="denied=true", **known, **areas)
    both(faircube.proxies, engine, file, protected="denied", context="sex,region")
    both(faircube.ll144, engine, file, sex="sex", race="race", score="ratio", weight="n")


@pytest.mark.slow
def test_a_case_explains_and_verifies(engine, file, tmp_path):
    source, options, run = engine
    case, again = tmp_path / "case", named_again(source, options)
    found = faircube.discover(source, context="region", save=case, **options, **ROLES)
    row = found.findings.row(1, named=True)
    explained = faircube.explain(case, row["id"], records=tmp_path / "r.parquet", **again)
    assert pl.read_parquet(tmp_path / "r.parquet").height == row["n1"] + row["n2"]
    assert faircube.verify(case, **again).findings.is_empty()
    if run:
        assert run(explained.sql) == [tuple(row[name] for name in COUNTS)]


@pytest.mark.slow
def test_comparators_are_counted_as_in_a_file(engine, file, tmp_path):
    source, options, _ = engine
    again = named_again(source, options)

    def counts(case, source, options, again):
        found = faircube.measure(source, control="region", save=case, **options, **ROLES)
        asked = {"comparators": tmp_path / "pairs.csv", "better": "ratio=lower", **again}
        notes = faircube.explain(case, found.findings["id"][0], **asked).notes
        return [note for note in notes if "a comparator" in note]

    expected = counts(tmp_path / "local", file, {}, {})
    assert len(expected) == 2 and counts(tmp_path / "case", source, options, again) == expected


def test_probe_and_pull(engine, file):
    source, options, _ = engine
    roles = {"favourable": "prediction=true", "protected": ["sex=F,M", "age"], "depth": 0}
    drawn = []

    def model(frame):
        drawn.append(frame)
        return frame["sex"].eq_missing("M") | (frame["region"] == "north")

    probed = faircube.probe(source, model=model, profiles=150, **options, **roles)
    assert probed.figures["k"] == 150 and probed.figures["fairness"] == pytest.approx(
        2 / 3, abs=0.15
    )
    assert (
        pl.concat(drawn).schema
        == loans().with_columns(pl.col("at").dt.replace_time_zone(None)).schema
    )
    if options:
        roles = {
            "adverse": "prediction=true",
            "protected": "race",
            "model": lambda f: f["age"] > 40,
        }
        with pytest.raises(faircube.InputError, match=as_keywords("add --pull")):
            faircube.measure(source, **options, **roles)
        assert_same(
            faircube.measure(source, pull=True, **options, **roles), faircube.measure(file, **roles)
        )


def test_empty_results_and_sql_that_fails(engine, file):
    source, options, _ = engine
    both(faircube.count, engine, file, context="region", min_support=10**6)
    for more, message in (
        ({"where": "age > 200"}, "nothing to audit"),
        ({"where": "agee=1"}, "'age'"),
    ):
        with pytest.raises(faircube.InputError, match=message):
            faircube.measure(source, **options, **ROLES, **more)


@pytest.mark.slow
@pytest.mark.parametrize(
    "outcome",
    [
        {"adverse": ROLES["adverse"]},
        {"outcome": "age", "worse": "lower", "log": True, "reference": "best", "cluster": "rate"},
    ],
    ids=["decision", "amount"],
)
def test_regressions(engine, file, outcome):
    options = {"protected": "sex", "control": "ratio,region,rooms", "by": "day", "weight": "n"}
    options |= {"bins": "day=year", **outcome}
    found, local = (
        faircube.measure(engine[0], **engine[1], **options),
        faircube.measure(file, **options),
    )
    assert found.findings["controlled_p"].is_not_null().any()
    for name, table in found.tables.items():
        assert_frame_equal(table, local.tables[name], rel_tol=1e-6)


BENT = "100 + 300 * ratio * rooms + CASE WHEN age > 60 THEN 40 ELSE 0 END + 10 * chance"
AMOUNT = {"outcome": "pay", "worse": "lower", "protected": "sex=F"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({**AMOUNT, "define": f"pay={BENT}", "control": "ratio,rooms,age"}, "plain_gap"),
        ({**ROLES, "control": "age,region", "by": "rooms"}, "plain_gap"),
        (
            {
                **{**AMOUNT, "log": True, "control": "age,region", "by": "rooms"},
                "define": f"pay=CASE WHEN denied THEN 0 ELSE {BENT} END",
            },
            "received1",
        ),
        ({**ROLES, "weight": "chance", "control": "ratio", "by": "region"}, "clusters"),
        ({**AMOUNT, "outcome": "age", "weight": "n", "weight_kind": "survey"}, "clusters"),
        ({**ROLES, "context": "age"}, "held"),
        ({**ROLES, "context": "age", "weight": "chance"}, "held"),
    ],
    ids=["terms", "logistic terms", "zeros", "fractions", "survey", "held", "held survey"],
)
@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
def test_added_terms_zeros_survey_weights_and_holding(engine, file, options, shown):
    command = faircube.discover if "context" in options else faircube.measure
    found, local = command(engine[0], **engine[1], **options), command(file, **options)
    assert found.findings[shown].is_not_null().any()
    assert found.records == local.records
    for name, table in local.tables.items():
        assert_frame_equal(found.tables[name], table, rel_tol=1e-6)


@pytest.mark.slow
def test_a_repeated_person_is_found(engine, file, monkeypatch):
    # So that this short table is sampled too.
    monkeypatch.setattr(people, "_SAMPLED_ROWS", 1_000)
    rows = "FROM suite" if "table" in engine[1] or "dialect" in engine[1] else "FROM source"
    copies = (
        "SELECT CASE WHEN copy < 5 THEN 1e0 * own END AS holder, sex, denied FROM "
        f"(SELECT ROW_NUMBER() OVER (ORDER BY sex, denied) AS own, sex, denied {rows}) AS once "
        "CROSS JOIN (SELECT 1 AS copy UNION ALL SELECT 2 UNION ALL SELECT 5) AS copies"
    )
    options = {k: x for k, x in engine[1].items() if k != "table"} | {"query": copies}
    found = faircube.measure(engine[0], **options, adverse="denied", protected="sex")
    assert any(note.startswith("holder looks like a person") for note in found.notes)
    assert found.findings["design_effect"][0] == pytest.approx(5 / 3, rel=0.01)
