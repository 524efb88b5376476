"""What differs between engines. All SQL is written for DuckDB, and translated by these facts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True, kw_only=True)
class Costs:
    """Roughly the nanoseconds of a block: for itself, and for each row, cell and grouping set."""

    query: float
    row: float
    row_column: float
    row_hashed: float
    cell: float
    cell_set: float
    set: float
    # Each grouping set has hash tables of its own, which take memory however small the input.
    most_sets: int
    # In a cluster each task of this many rows sends its own cells across the network.
    task_rows: float = math.inf


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """An engine's SQL and its limits.

    `name` is sqlglot's. `forms` holds the SQL that sqlglot would get wrong, by its job.
    `type_names` turns a driver's type codes into names, and `types` has the names whose meaning is
    this engine's own. The limits are the documented ones, or PostgreSQL's where none is.
    """

    name: str
    title: str
    costs: Costs
    cube_columns: int
    grouping_sets: int
    name_bytes: int = 255
    # How its driver wants a % to be written, even with no parameters.
    percent: str = "%"
    # Lists, bit operations on whole words, and cheap semi-joins.
    is_vectorised: bool = False
    materializes: bool = False
    # Ends a subquery whose columns the engine would otherwise work out again at each use.
    fence: str = ""
    forms: Mapping[str, str] = field(default_factory=dict)
    type_names: Mapping[int, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)

    def form(self, job: str, *arguments: str) -> str | None:
        template = self.forms.get(job) or _USUAL.get(job)
        return template and template.format(*arguments)


_USUAL = {
    "is_finite_date": "({0} = {0})",
    "month": "DATE_TRUNC('MONTH', {0})",
    "text": "CAST({0} AS VARCHAR)",
    "element": "CAST(ELEMENT_AT(ARRAY[{0}], {1}) AS DOUBLE)",
}
_WHOLE_QUOTIENT = "(CAST({0} AS BIGINT) / CAST({1} AS BIGINT))"
_NOT_A_NUMBER = "IF(IS_NAN({0}), NULL, {0})"
# A cluster pays for each query and each scan, and hardly for what it does with a row.
_CLUSTER = Costs(
    query=5e8,
    row=40,
    row_column=8,
    row_hashed=60,
    cell=300,
    cell_set=400,
    set=5e6,
    most_sets=64,
    task_rows=1e7,
)

DUCKDB = Dialect(
    name="duckdb",
    title="DuckDB",
    costs=Costs(
        query=4e6,
        row=2.4,
        row_column=0.3,
        row_hashed=25,
        cell=60,
        cell_set=14,
        set=5e5,
        most_sets=24,
    ),
    cube_columns=15,
    grouping_sets=65_535,
    is_vectorised=True,
    materializes=True,
)
POSTGRES = Dialect(
    name="postgres",
    title="PostgreSQL",
    costs=Costs(
        query=3e7,
        row=110,
        row_column=18,
        row_hashed=150,
        cell=300,
        cell_set=110,
        set=1e6,
        most_sets=48,
    ),
    cube_columns=12,
    grouping_sets=4_096,
    name_bytes=63,
    materializes=True,
    fence=" OFFSET 0",
    forms={
        "element": "(CAST('{{{0}}}' AS DOUBLE PRECISION[]))[{1}]",
        "is_finite_date": "ISFINITE({0})",
        # Under "C", values are equal and ordered by their bytes, as in DuckDB.
        "text": 'CAST({0} AS TEXT) COLLATE "C"',
        "lower": '(LOWER(({0}) COLLATE "default") COLLATE "C")',
        "upper": '(UPPER(({0}) COLLATE "default") COLLATE "C")',
        "month": "DATE_TRUNC('MONTH', CAST({0} AS TIMESTAMP))",
        "utc": "({0} AT TIME ZONE 'UTC')",
        "decimal": "NULLIF({0}, 'NaN')",
        "roughly_distinct": "COUNT(DISTINCT {0})",
        "quotient": _WHOLE_QUOTIENT,
        "try_double": "CASE WHEN {0} ~ '^ *[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)? *$' "
        "THEN CAST({0} AS DOUBLE PRECISION) END",
    },
    type_names={
        **{16: "boolean", 20: "bigint", 21: "smallint", 23: "integer", 700: "real"},
        **{701: "double", 1082: "date", 1114: "timestamp", 1184: "timestamptz", 1700: "decimal"},
        **dict.fromkeys([17, 114, 3802, 1000, 1005, 1007, 1009, 1015, 1016, 1022, 1231], "array"),
    },
)
SPARK = Dialect(
    name="spark",
    title="Spark",
    costs=_CLUSTER,
    cube_columns=12,
    grouping_sets=4_096,
    forms={
        "text": "CAST({0} AS STRING)",
        "element": "ELEMENT_AT(CAST(SPLIT('{0}', ',') AS ARRAY<DOUBLE>), CAST({1} AS INT))",
        # A cast would go through the session's zone, where an hour can come twice.
        "utc": "(TIMESTAMP_NTZ '1970-01-01 00:00:00' + "
        "MAKE_DT_INTERVAL(0, 0, 0, CAST(UNIX_MICROS({0}) AS DECIMAL(20, 0)) * 0.000001))",
        "month": "TRUNC(CAST({0} AS DATE), 'MM')",
        # A cast to an integer would cut the fraction off.
        "rounded_float": "BROUND({0})",
        "rounded_decimal": "ROUND({0})",
    },
    types={"float": "FLOAT", "timestamp": "TIMESTAMPTZ"},
)
SNOWFLAKE = Dialect(
    name="snowflake",
    title="Snowflake",
    costs=_CLUSTER,
    cube_columns=7,
    grouping_sets=128,
    forms={
        "text": "COLLATE(CAST({0} AS VARCHAR), '')",
        "utc": "CAST(CONVERT_TIMEZONE('UTC', {0}) AS TIMESTAMP_NTZ)",
        "quotient": "CAST((({0}) - MOD({0}, {1})) / ({1}) AS BIGINT)",
        "infinity": "inf",
        "element": "CAST(GET(ARRAY_CONSTRUCT({0}), {1} - 1) AS DOUBLE)",
        "try_double": "TRY_CAST({0} AS DOUBLE)",
    },
    type_names={
        **{0: "decimal", 1: "double", 3: "date", 4: "timestamp", 8: "timestamp", 13: "boolean"},
        **dict.fromkeys([6, 7], "timestamptz"),
        **dict.fromkeys([5, 9, 10, 11, 14, 15, 16, 17], "array"),
    },
)
BIGQUERY = Dialect(
    name="bigquery",
    title="BigQuery",
    costs=_CLUSTER,
    cube_columns=12,
    grouping_sets=4_096,
    forms={
        "text": "COLLATE(CAST({0} AS STRING), '')",
        "nested": "TO_JSON_STRING({0})",
        "element": "ARRAY<FLOAT64>[{0}][ORDINAL({1})]",
        "utc": "DATETIME({0}, 'UTC')",
        "month": "DATE_TRUNC(CAST({0} AS DATE), MONTH)",
        "known_number": _NOT_A_NUMBER,
        "joined": "ARRAY_TO_STRING([{1}], {0})",
    },
    types={"timestamp": "TIMESTAMPTZ", "numeric": "DECIMAL(38,9)"},
    percent="%%",
)
TRINO = Dialect(
    name="trino",
    title="Trino",
    costs=_CLUSTER,
    cube_columns=11,
    grouping_sets=2_048,
    forms={
        "nested": "FORMAT('%s', {0})",
        "month": "DATE_TRUNC('month', {0})",
        "utc": "CAST(AT_TIMEZONE({0}, 'UTC') AS TIMESTAMP(6))",
        "quotient": _WHOLE_QUOTIENT,
        "known_number": _NOT_A_NUMBER,
    },
)
DATABRICKS = replace(
    SPARK,
    name="databricks",
    title="Databricks",
    # Its driver gives one name to timestamps with a zone and without.
    forms={
        **SPARK.forms,
        "utc": "IF(TYPEOF({0}) = 'timestamp_ntz', CAST({0} AS TIMESTAMP_NTZ), "
        + SPARK.forms["utc"].format("CAST({0} AS TIMESTAMP)")
        + ")",
    },
)

WAREHOUSES = {each.name: each for each in (POSTGRES, SPARK, SNOWFLAKE, DATABRICKS, BIGQUERY, TRINO)}
