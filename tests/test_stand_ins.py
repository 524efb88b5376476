"""Snowflake and BigQuery cannot be run here, so their SQL is run on programs that stand in."""

import pickle
import subprocess
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from engines import ODD, ROLES, assert_same, loans
from expressions import EXPRESSIONS, TABLE, evaluated
from polars.testing import assert_frame_equal
from servers import installed
from sqlglot import exp

import faircube
from faircube.engine.records import people
from faircube.sql import dialects

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("stand_ins")]

# Neither engine has 32-bit floats, and BigQuery has no such names.
TABLES = {
    "loans": loans(600).drop("rate").rename({ODD: "odd"}),
    "awkward": TABLE.with_columns(pl.col("narrow").cast(pl.Float64)),
}
TYPES = {
    "snowflake": {
        **{pl.String: "VARCHAR", pl.Int64: "NUMBER(38, 0)", pl.Boolean: "BOOLEAN", pl.Date: "DATE"},
        **{pl.Float64: "FLOAT", pl.Decimal: "NUMBER(8, 2)", pl.Datetime: "TIMESTAMP_NTZ"},
        "UTC": "TIMESTAMP_TZ",
    },
    "bigquery": {
        **{pl.String: "STRING", pl.Int64: "INT64", pl.Boolean: "BOOL", pl.Date: "DATE"},
        **{pl.Float64: "FLOAT64", pl.Decimal: "NUMERIC", pl.Datetime: "DATETIME"},
        "UTC": "TIMESTAMP",
    },
}


class Connection:
    """As much of DB-API as a runner uses. It is its own cursor."""

    def __init__(self, process, dialect):
        self.process, self.dialect = process, dialect
        self.send({name: frame.cast(pl.String).rows() for name, frame in TABLES.items()})

    def options(self, table):
        types, columns = TYPES[self.dialect], []
        for at, (name, kind) in enumerate(TABLES[table].schema.items()):
            declared = types[getattr(kind, "time_zone", None) or kind.base_type()]
            quoted = exp.to_identifier(name, quoted=True).sql(self.dialect)
            columns.append(f"CAST(c{at} AS {declared}) AS {quoted}")
        return {"dialect": self.dialect, "query": f"SELECT {', '.join(columns)} FROM {table}"}

    def send(self, request):
        pickle.dump(request, self.process.stdin)
        self.process.stdin.flush()

    def cursor(self):
        return self

    def execute(self, sql):
        self.send(sql)
        if isinstance(reply := pickle.load(self.process.stdout), str):
            raise RuntimeError(reply)
        self.description, self.rows = reply

    def fetchall(self):
        rows, self.rows = self.rows, []
        return rows

    def fetchmany(self, size):
        return self.fetchall()


@pytest.fixture(scope="module", params=TYPES)
def connection(request):
    name, script = request.param, Path(__file__).parent / "stand_ins/serve.py"
    command = [installed("stand_ins") / "bin/python", script, name]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
        pytest.MonkeyPatch.context() as patch,
    ):
        # Neither stand-in has collations.
        dialect = dialects.WAREHOUSES[name]
        forms = {**dialect.forms, "text": "CAST({0} AS STRING)"}
        patch.setitem(dialects.WAREHOUSES, name, replace(dialect, forms=forms))
        yield Connection(process, name)


def test_expressions_mean_the_same(connection):
    # fakesnow drops a TRIM's side and its letters.
    left_out = {"LTRIM(word)", "RTRIM(word)", "TRIM(word, ' 1')"}
    tried = [x for x in EXPRESSIONS if connection.dialect != "snowflake" or x not in left_out]
    found = evaluated(connection, connection.options("awkward"), tried)
    assert found == evaluated(TABLES["awkward"], {}, tried)


def test_a_remainder_of_doubles_is_right_or_refused(connection):
    def remainders():
        return evaluated(connection, connection.options("awkward"), ["x % 2"])

    if connection.dialect == "snowflake":
        assert remainders() == evaluated(TABLES["awkward"], {}, ["x % 2"])
    else:
        with pytest.raises(faircube.InputError, match="BigQuery: it has no % for doubles"):
            remainders()


def test_arrays_and_places_stop_only_their_own_use(connection, monkeypatch):
    """As BigQuery's driver describes them. Neither stand-in has a type for places."""
    execute, codes = connection.execute, {"ids": "INTEGER", "place": "GEOGRAPHY"}

    def described_so(sql):
        execute(sql)
        if connection.dialect == "bigquery":
            connection.description = [
                (name, codes.get(name, code), *rest) for name, code, *rest in connection.description
            ]

    monkeypatch.setattr(connection, "execute", described_so)
    options = connection.options("loans")
    many = "[1]" if connection.dialect == "bigquery" else "PARSE_JSON('[1]')"
    options["query"] = options["query"].replace(" FROM", f", {many} AS ids, {many} AS place FROM")
    found = faircube.count(connection, **options, depth=1, **ROLES)
    assert (
        found.findings.height == faircube.count(TABLES["loans"], depth=1, **ROLES).findings.height
    )
    with pytest.raises(faircube.InputError, match=r"(?i)place has the type geography|holds nested"):
        faircube.measure(connection, **options, by="place", **ROLES)


def test_count_with_every_type(connection):
    options = {"depth": 1, "weight": "n", "ignore": "chance", **ROLES}
    found = faircube.count(connection, **connection.options("loans"), **options)
    assert_same(found, faircube.count(TABLES["loans"], **options))


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (faircube.discover, {"context": "odd,region,age", "control": "rooms", **ROLES}),
        (faircube.measure, {"control": "ratio,region", "cluster": "age", "weight": "n", **ROLES}),
        (faircube.measure, {"outcome": "age", "worse": "lower", "log": True, "protected": "sex"}),
        (
            faircube.scorecard,
            {"score": "ratio", "worse": "lower", "truth": "denied=true", "protected": "sex"},
        ),
        (faircube.measure, {"stages": "region=north,south,west", "protected": "sex=F"}),
        (faircube.measure, {"benchmark": "region=west", "protected": "sex"}),
        (faircube.measure, {"probability": "A=chance", "adverse": "denied=true"}),
    ],
    ids=["search", "regression", "amount", "scorecard", "funnel", "benchmark", "probability"],
)
def test_audits(connection, command, options):
    found = command(connection, **connection.options("loans"), **options)
    assert found.findings.height
    for name, table in command(TABLES["loans"], **options).tables.items():
        assert_frame_equal(found.tables[name], table, rel_tol=1e-6)


def test_a_repeated_person_is_found(connection, monkeypatch):
    monkeypatch.setattr(people, "_SAMPLED_ROWS", 400)
    options = connection.options("loans")
    options["query"] = (
        "SELECT CASE WHEN turn < 5 THEN own END AS holder, sex, denied FROM (SELECT ROW_NUMBER() "
        f"OVER (ORDER BY sex, denied) AS own, sex, denied FROM ({options['query']}) AS l) AS once "
        "CROSS JOIN (SELECT 1 AS turn UNION ALL SELECT 2 UNION ALL SELECT 5) AS turns"
    )
    found = faircube.measure(connection, **options, adverse="denied", protected="sex")
    assert any(note.lower().startswith("holder looks like a person") for note in found.notes)
