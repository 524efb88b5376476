"""The engines that no test can reach get their SQL checked as far as a parser can."""

import re

import pytest
import sqlglot
from engines import ROLES, load_postgres, loans
from sqlglot import exp

import faircube
from faircube.sql.dialects import WAREHOUSES
from faircube.sql.translation import Translator


@pytest.fixture(scope="module")
def queries(postgres):
    """Every query of a real search, before it is translated."""
    load_postgres(postgres, "recorded", loans())
    seen, sql = [], Translator.sql
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Translator, "sql", lambda self, tree: seen.append((self.types, tree)) or sql(self, tree)
        )
        faircube.discover(postgres.url(), table="recorded", control="race", weight="n", **ROLES)
        faircube.probe(
            postgres.url(),
            table="recorded",
            model="sql:age > 9",
            favourable="prediction=1",
            protected="day",
            profiles=9,
        )
    return seen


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
