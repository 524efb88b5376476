"""Each dialect's SQL, word for word, and checked as far as a parser can.

`UPDATE_SNAPSHOTS=1 pytest tests/test_dialects.py` writes the snapshots again.
"""

import os
import re
from pathlib import Path

import pyarrow as pa
import pytest
import sqlglot
from engines import ROLES, load_postgres, loans
from expressions import EXPRESSIONS, TABLE, schema_of
from sqlglot import exp

import faircube
from faircube.sql.dialects import WAREHOUSES
from faircube.sql.translation import Translator
from faircube.sql.user_sql import UnreadableSQLError
from faircube.sql.warehouse_columns import warehouse_column
from faircube.sql.warehouse_queries import table_sql

SNAPSHOTS = Path(__file__).parent / "snapshots/dialects"
# As each driver describes a column: a name for its type, or a code.
DESCRIBED = {
    "postgres": [25, 1042, 23, 700, 1700, 1114, 1184, 3802],
    "spark": ["string", "char(8)", "int", "float", "timestamp_ntz", "timestamp", "array<int>"],
    "databricks": ["string", "char", "int", "float", "timestamp", "array"],
    "trino": ["varchar", "char(8)", "real", "timestamp(3)", "timestamp(3) with time zone", "json"],
    "snowflake": [2, 0, 1, 8, 7, 5],
    "bigquery": ["STRING", "INTEGER", "FLOAT", "NUMERIC", "DATETIME", "TIMESTAMP", "RECORD"],
}


def assert_snapshot(name, parts):
    text = "".join(f"{part}\n" for part in parts)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (SNAPSHOTS / name).write_text(text, encoding="utf-8")
    assert text == (SNAPSHOTS / name).read_text(encoding="utf-8")


def recorded(command, *arguments, **options):
    """Every query of a real audit, before it is translated."""
    seen, sql = [], Translator.sql
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Translator, "sql", lambda self, tree: seen.append((self.types, tree)) or sql(self, tree)
        )
        command(*arguments, **options)
    return seen


@pytest.fixture(scope="module")
def url(postgres):
    load_postgres(postgres, "recorded", loans())
    return postgres.url()


@pytest.fixture(scope="module")
def queries(url):
    asked = {"model": "sql:age > 9", "favourable": "prediction=1", "protected": "day"}
    amount = {"outcome": "age", "worse": "lower", "protected": "sex", "control": "ratio"}
    return [
        *recorded(faircube.discover, url, table="recorded", control="race", weight="n", **ROLES),
        *recorded(faircube.probe, url, table="recorded", profiles=9, **asked),
        *recorded(faircube.measure, url, table="recorded", **amount),
    ]


@pytest.fixture(scope="module")
def expressions():
    with schema_of(TABLE, {}) as schema:
        types = dict(schema.db.types(f"SELECT * FROM {schema.relation}"))
        return types, {each: schema.expression(each, "--define")[0].sql for each in EXPRESSIONS}


@pytest.mark.parametrize("name", WAREHOUSES)
def test_columns_and_expressions_are_written_as_before(expressions, name):
    (types, read), dialect, parts = expressions, WAREHOUSES[name], []
    for code in DESCRIBED[name]:
        column = warehouse_column(("c", code, None, None, 38, 0), dialect)
        parts.append(f"-- A column of type {code}, as {column.type}\n{column.sql}")
    for given, sql in read.items():
        parts.append(f"-- {given}\n{Translator(dialect, types, {}).sql(f'SELECT {sql}')}")
    assert_snapshot(f"{name}.expressions.sql", parts)


@pytest.mark.parametrize("name", WAREHOUSES)
def test_a_count_is_written_as_before(url, name):
    asked = {"query": "SELECT sex, denied, region, age, day FROM recorded", "depth": 2, **ROLES}
    queries = recorded(faircube.count, url, **asked)
    written = (Translator(WAREHOUSES[name], types, {}).sql(query) for types, query in queries)
    assert_snapshot(f"{name}.count.sql", (f"{sql};" for sql in written))


@pytest.mark.parametrize("name", ["snowflake", "databricks", "bigquery", "trino"])
def test_translated_sql_parses_and_keeps_to_the_documented_limits(queries, name):
    dialect, cubes = WAREHOUSES[name], 0
    for types, query in queries:
        written = Translator(dialect, types, {}).sql(query)
        assert not re.search(r"MATERIALIZED|ENUM|ISFINITE|GROUPING\(|IS (NOT )?TRUE| // ", written)
        tree = sqlglot.parse_one(written, dialect=name)
        for cube in tree.find_all(exp.Cube):
            cubes += 1
            assert len(cube.expressions) <= dialect.cube_columns
        for sets in tree.find_all(exp.GroupingSets):
            assert len(sets.expressions) <= dialect.grouping_sets
    assert cubes


@pytest.mark.parametrize("name", WAREHOUSES)
def test_a_table_is_only_a_name(name):
    for clause in [
        *("AT(TIMESTAMP => '2024-01-01')", "BEFORE(STATEMENT => 'a')", "FOR VERSION AS OF 3"),
        *("VERSION AS OF 3", "FOR SYSTEM_TIME AS OF '2024-01-01'", "TABLESAMPLE (10 PERCENT)"),
        *("JOIN people USING (id)", "a JOIN b ON a.id = b.id", ", people", "WHERE year = 2024"),
        *("LIMIT 5", "UNION ALL SELECT * FROM more", "PIVOT(SUM(a) FOR b IN (1))"),
    ]:
        with pytest.raises(UnreadableSQLError, match="any clause in --query"):
            table_sql(f"loans {clause}", WAREHOUSES[name])
    with pytest.raises(UnreadableSQLError, match="any clause in --query"):
        table_sql("loans@v3", WAREHOUSES["databricks"])
    assert table_sql("a.b.loans", WAREHOUSES[name]) == "SELECT * FROM a.b.loans"
    for whole in ("home loans", "loans (2024)", "loans--2024", "2024 loans"):
        assert table_sql(whole, WAREHOUSES[name])[15:-1] == whole


@pytest.mark.parametrize(
    ("name", "code", "kind"),
    [
        *(("bigquery", "GEOGRAPHY", None), ("bigquery", "RANGE", None), ("snowflake", 18, None)),
        *(("databricks", "geometry", None), ("trino", "NUMBER", None)),
        *(("spark", "INT_TYPE", "BIGINT"), ("bigquery", "TIME", "VARCHAR")),
        ("snowflake", pa.decimal128(10, 2), "DECIMAL(10,2)"),
        ("trino", pa.dictionary(pa.int8(), pa.large_string()), "VARCHAR"),
        *(("spark", pa.float32(), "FLOAT"), ("spark", pa.uint16(), "BIGINT")),
    ],
    ids=str,
)
def test_a_type_is_known_or_is_not_read(name, code, kind):
    column = warehouse_column(("c", code, *[None] * 4), WAREHOUSES[name])
    assert (None if column.unreadable else column.type) == kind
