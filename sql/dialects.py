"""What differs between engines. All SQL is written for DuckDB, and translated by these facts."""

import math
import sys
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
    # Stops the session's other queries, where the driver cannot.
    cancel: str = ""
    # Lists, bit operations on whole words, and cheap semi-joins.
    is_vectorised: bool = False
    materializes: bool = False
    # Whether a value of any type can be cast to text.
    has_text_for_all: bool = False
    # Whether its driver describes an array as it would one of the elements.
    hides_arrays: bool = False
    # If not, its integers are decimals with no fraction.
    has_integers: bool = True
    # Whether % takes doubles, and whether GREATEST and LEAST pass over a NULL.
    has_float_remainder: bool = True
    extremes_skip_nulls: bool = True
    # A CASE with more branches is cut into parts, each in the form `apart`.
    case_branches: int | None = None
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
    "unpadded": "TRIM(TRAILING ' ' FROM {0})",
}
# DuckDB's TRIM takes Unicode's spaces, and no tab or line break.
_SPACES = " " + "".join(
    rf"\u{code:04X}" for code in (0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000)
)
# DuckDB changes the case of each letter alone, into one letter. These engines would write SS for
# a sharp s, add a dot to a dotted I, and give a sigma its final form.
_BY_LETTER = {
    "upper": r"UPPER(REPLACE({0}, '\u00DF', '\u1E9E'))",
    "lower": r"LOWER(TRANSLATE({0}, '\u0130\u03A3', 'i\u03C3'))",
}
_HALF_TO_EVEN = "CASE WHEN ({0}) - FLOOR({0}) = 0.5 THEN 2 * ROUND(({0}) / 2) ELSE ROUND({0}) END"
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


def _nan_last(infinity: str, nan: str) -> dict[str, str]:
    """Where NaN has no order, it takes infinity's place, and infinity the largest double's."""
    most = repr(sys.float_info.max)
    return {
        "nan_last": f"IF(IS_NAN({{0}}), {infinity}, LEAST({{0}}, {most}))",
        "nan_restored": f"CASE {{0}} WHEN {infinity} THEN {nan} WHEN {most} THEN {infinity} "
        "ELSE {0} END",
    }


def _postgres_case(function: str, *swapped: str) -> str:
    """Like `_BY_LETTER`. As literals, the letters would be an error in another encoding."""
    old, new = (
        "CASE WHEN GETDATABASEENCODING() = 'UTF8' "
        f"THEN CONVERT_FROM(DECODE('{letters.encode().hex()}', 'hex'), 'UTF8') ELSE '' END"
        for letters in swapped
    )
    return f'({function}(TRANSLATE({{0}}, {old}, {new}) COLLATE "default") COLLATE "C")'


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
    has_text_for_all=True,
    materializes=True,
    has_float_remainder=False,
    fence=" OFFSET 0",
    forms={
        "element": "(CAST('{{{0}}}' AS DOUBLE PRECISION[]))[{1}]",
        "is_finite_date": "ISFINITE({0})",
        # Under "C", values are equal and ordered by their bytes, as in DuckDB.
        "text": 'CAST({0} AS TEXT) COLLATE "C"',
        "lower": _postgres_case("LOWER", "\u0130\u03a3", "i\u03c3"),
        "upper": _postgres_case("UPPER", "\u00df", "\u1e9e"),
        # As a pattern, since a database's encoding may lack these letters.
        "trim": f"REGEXP_REPLACE({{0}}, '^[{_SPACES}]+|[{_SPACES}]+$', '', 'g')",
        "trim_leading": f"REGEXP_REPLACE({{0}}, '^[{_SPACES}]+', '')",
        "trim_trailing": f"REGEXP_REPLACE({{0}}, '[{_SPACES}]+$', '')",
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
        **_BY_LETTER,
        "spaces": f"'{_SPACES}'",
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
    has_integers=False,
    cancel="SELECT SYSTEM$CANCEL_ALL_QUERIES(CURRENT_SESSION()::NUMBER)",
    forms={
        **_BY_LETTER,
        "spaces": f"'{_SPACES}'",
        "rounded_float": _HALF_TO_EVEN,
        "text": "COLLATE(CAST({0} AS VARCHAR), '')",
        "utc": "CAST(CONVERT_TIMEZONE('UTC', {0}) AS TIMESTAMP_NTZ)",
        "quotient": "CAST((({0}) - MOD({0}, {1})) / ({1}) AS BIGINT)",
        "infinity": "inf",
        "element": "CAST(GET(ARRAY_CONSTRUCT({0}), {1} - 1) AS DOUBLE)",
        "try_double": "TRY_CAST({0} AS DOUBLE)",
    },
    type_names={
        **{0: "decimal", 1: "double", 3: "date", 4: "timestamp", 8: "timestamp", 13: "boolean"},
        **{2: "text", 6: "timestamptz", 7: "timestamptz", 12: "time"},
        **dict.fromkeys([5, 9, 10, 11, 14, 15, 16, 17], "array"),
    },
)
BIGQUERY = Dialect(
    name="bigquery",
    title="BigQuery",
    costs=_CLUSTER,
    cube_columns=12,
    grouping_sets=4_096,
    has_float_remainder=False,
    extremes_skip_nulls=False,
    forms={
        **_BY_LETTER,
        "spaces": f"'{_SPACES}'",
        "rounded_float": _HALF_TO_EVEN,
        **_nan_last("CAST('inf' AS FLOAT64)", "CAST('NaN' AS FLOAT64)"),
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
    hides_arrays=True,
)
TRINO = Dialect(
    name="trino",
    title="Trino",
    costs=_CLUSTER,
    cube_columns=11,
    grouping_sets=2_048,
    extremes_skip_nulls=False,
    case_branches=100,
    forms={
        "spaces": "U&'" + _SPACES.replace("u", "") + "'",
        "upper": r"UPPER(REPLACE({0}, U&'\00DF', U&'\1E9E'))",
        "rounded_float": _HALF_TO_EVEN,
        **_nan_last("INFINITY()", "NAN()"),
        # Its cast of a REAL to text keeps only seven digits, which can make two values one.
        "narrow": "CAST(NULLIF(FORMAT('%s', {0}), 'null') AS DOUBLE)",
        # An expression is compiled into one Java method, which is limited in size. A lambda is
        # given a method of its own.
        "apart": "TRANSFORM(ARRAY[0], faircube_unused -> {0})[1]",
        "unboxed": "ELEMENT_AT({0}, 1)",
        "position": "ELEMENT_AT(CAST(JSON_PARSE({1}) AS MAP(VARCHAR, INTEGER)), {0})",
        "element": "ELEMENT_AT(CAST(SPLIT('{0}', ',') AS ARRAY(DOUBLE)), {1})",
        # A plain TIMESTAMP holds only milliseconds.
        "timestamp": "CAST({0} AS TIMESTAMP(6))",
        "nested": "JSON_FORMAT(CAST({0} AS JSON))",
        "binary": "TO_HEX({0})",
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
# SQLAlchemy's names, where sqlglot's differ.
_ALSO_CALLED = {
    "postgresql": "postgres",
    "mssql": "tsql",
    "mariadb": "mysql",
    "awsathena": "athena",
}


def dialect_of(database: str) -> Dialect:
    """One of WAREHOUSES, or else a dialect that serves only to read --table and --query."""
    import sqlglot

    name = _ALSO_CALLED.get(database, database)
    return WAREHOUSES.get(name) or Dialect(
        name=name if sqlglot.Dialect.get(name) else "",
        title=database,
        costs=_CLUSTER,
        cube_columns=0,
        grouping_sets=0,
    )
