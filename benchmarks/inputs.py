"""The benchmarks' input files, made on first use."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).parent.absolute()
WORK = HERE / "work"
REAL = Path(os.environ.get("FAIRCUBE_TEST_DATA", HERE.parent.parent / "shared" / "data")).absolute()
# About one mortgage in 2,000.
POCKET = "county_code = '01001' AND \"derived_msa-md\" = 32900"


def records(millions: int) -> Path:
    return _generated(f"records_{millions}m.parquet", "make_records.py", millions * 10**6)


def untidy(rows: int) -> Path:
    return _generated(f"untidy_{rows}.csv", "make_untidy.py", rows)


def as_parquet(file: Path) -> Path:
    return _made(f"{file.stem}.parquet", f"FROM read_csv('{file}', sample_size = -1)")


def with_column(millions: int, name: str, values: int) -> Path:
    """The records and one more column, of this many equally common values."""
    source = f"read_parquet('{records(millions)}', file_row_number = true)"
    column = f"'v' || hash(file_row_number) % {values} AS {name}"
    return _made(
        f"{name}_{millions}m.parquet", f"SELECT * EXCLUDE (file_row_number), {column} FROM {source}"
    )


def wide(width: int = 60, rows: int = 1_000_000, extension: str = "parquet") -> Path:
    """Context columns of 2 to 20 values each."""
    columns = ", ".join(f"'v' || hash(range, {i}) % {2 + i % 19} AS x{i}" for i in range(width))
    return _made(
        f"wide_{width}_{rows}.{extension}",
        f"SELECT {columns}, if(hash(range, 'sex') % 2 = 0, 'female', 'male') AS sex, "
        f"if(hash(range, 'decision') % 4 = 0, 'deny', 'grant') AS decision FROM range({rows})",
    )


def loans(millions: int) -> Path:
    """Six numbers and four categories that bear on a denial, and a branch of 5,000 values."""

    def uniform(name: str) -> str:
        return f"((hash(hash(range), '{name}') % 1000003 + 0.5) / 1000003)"

    def normal(name: str) -> str:
        return f"(sqrt(-2 * ln({uniform(name)})) * cos(2 * pi() * {uniform(name * 2)}))"

    sizes = {"product": 5, "purpose": 4, "channel": 3, "term": 2, "branch": 5000}
    columns = [
        f"{uniform('sex')} < 0.4 AS female",
        f"round(700 + 50 * {normal('score')} - 15 * female::INT)::INT AS score",
        f"round(40 + 60 * {uniform('ltv')}, 1) AS ltv",
        f"36 + 8 * {normal('dti')} AS dti",
        f"round(exp(11 + 0.5 * {normal('income')}), -2) AS income",
        f"round(exp(12.5 + 0.4 * {normal('amount')}), -3) AS amount",
        f"exp({normal('reserves')}) AS reserves",
        *(f"'v' || floor({n} * {uniform(name)})::INT AS {name}" for name, n in sizes.items()),
    ]
    odds = "exp(-2 - (score - 700) / 60 + (ltv - 70) / 40 + (dti - 36) / 20 + 0.4 * female::INT)"
    return _made(
        f"loans_{millions}m.parquet",
        "SELECT * EXCLUDE (range, female), if(female, 'female', 'male') AS sex, "
        f"if({uniform('decision')} < {odds} / (1 + {odds}), 'deny', 'grant') AS decision "
        f"FROM (SELECT range, {', '.join(columns)} FROM range({millions * 10**6}))",
    )


def wide_loans() -> Path:
    """A million loans in 100 columns, with a pocket. Five more columns go with sex or the score."""
    drawn = "hash(hash(file_row_number), {})"
    columns = [f"'v' || {drawn.format(i)} % {2 + i % 19} AS x{i}" for i in range(60)]
    columns += [f"{drawn.format(100 + i)} % 100000 / 100 AS n{i}" for i in range(22)]
    columns += [f"score + ({drawn.format(200 + i)} % 200)::INT AS s{i}" for i in range(3)]
    columns += [f"(sex = 'male')::INT + {drawn.format(300 + i)} % 4 AS g{i}" for i in range(2)]
    source = f"read_parquet('{loans(1)}', file_row_number = true)"
    pocket = f"sex = 'female' AND product = 'v1' AND {drawn.format(400)} % 5 = 0"
    own = f"* EXCLUDE (file_row_number) REPLACE (if({pocket}, 'deny', decision) AS decision)"
    select = f"SELECT {own}, {', '.join(columns)} FROM {source}"
    return _made("wide_loans.parquet", select)


def loans_as_csv(millions: int) -> Path:
    return _made(f"loans_{millions}m.csv", f"FROM '{loans(millions)}'")


def scores(millions: int) -> Path:
    """A probability with as many values as rows, whether it came true, and five groups."""
    one, other = (f"md5_number_lower(range || '{name}') / 2 ** 64" for name in "ab")
    return _made(
        f"scores_{millions}m.parquet",
        f"SELECT 'g' || hash(range) % 5 AS race, {one} AS score, {other} < score AS defaulted "
        f"FROM range({millions * 10**6})",
    )


def payroll(millions: int) -> Path:
    """Pay to the cent, a bonus for half, 40 jobs and 12 grades. Women are paid 3% less."""
    female, years, own, extra = (
        f"(md5_number_lower(range || '{name}') / 2 ** 64)" for name in "abcd"
    )
    logs = f"10.3 + job / 100 + grade / 12 + years / 100 - 0.03 * (sex = 'F')::INT + 0.2 * {own}"
    return _made(
        f"payroll_{millions}m.parquet",
        f"SELECT range AS employee, if({female} < 0.5, 'F', 'M') AS sex, "
        "(hash(range) % 40)::INT AS job, (hash(range, 1) % 12)::INT AS grade, "
        f"round(30 * {years}, 1) AS years, round(exp({logs}), 2) AS salary, "
        f"round(greatest(9000 * {extra} - 4500, 0), 2) AS bonus, 1720 AS hours "
        f"FROM range({millions * 10**6})",
    )


def applicants(millions: int) -> Path:
    """Five stages, twenty sites, and two probabilities of membership."""
    stage = (
        "['Applied', 'Screened', 'Tested', 'Interviewed', 'Offered'][1 + (hash(range) % 5)::INT]"
    )
    return _made(
        f"applicants_{millions}m.parquet",
        f"SELECT {stage} AS stage, if(hash(range, 'a') % 2 = 0, 'female', 'male') AS sex, "
        "'s' || hash(hash(range), 'b') % 20 AS site, hash(hash(range), 'c') % 500 / 1000 AS p1, "
        f"hash(hash(range), 'd') % 500 / 1000 AS p2 FROM range({millions * 10**6})",
    )


def shaped(rows: int, strata: int, groups: int, columns: int) -> Path:
    """Sites, races, two numbers and a decision, and categories to fill the columns.

    Race v1 is denied more often where x0 is v1.
    """

    def drawn(name: str, values: int) -> str:
        return f"(hash(hash(range), '{name}') % {values})::INT"

    sizes = {"site": strata, "race": groups} | {f"x{i}": 2 + i % 7 for i in range(columns - 6)}
    categories = ", ".join(f"'v' || {drawn(name, n)} AS {name}" for name, n in sizes.items())
    risk = "10 + (850 - score) / 15 + 15 * (race = 'v1' AND x0 = 'v1')::INT"
    return _made(
        f"shaped_{rows}_{strata}_{groups}_{columns}.parquet",
        f"SELECT {categories}, if({drawn('sex', 2)} = 0, 'female', 'male') AS sex, "
        f"550 + {drawn('score', 300)} AS score, 50 * score + {drawn('pay', 30_000)} AS salary, "
        f"if({drawn('decision', 100)} < {risk}, 'deny', 'grant') AS decision FROM range({rows})",
    )


def mortgages(millions: int, extension: str = "parquet", *, has_pocket: bool = False) -> Path:
    """A look-alike of a national HMDA year, with 4,000 lenders and 3,000 counties.

    Loans and applicants are drawn from one lender's file, mostly apart, so that gaps are mild. With
    a pocket they are wholly apart, and women's odds of denial are about tripled in `POCKET` alone.
    """

    def uniform(name: str) -> str:
        return f"(hash(hash(range), '{name}') % 1000003 / 1000003)"

    real = f"read_csv('{REAL / 'hmda_2024.csv'}', nullstr = ['NA', ''], sample_size = -1, "
    real += "auto_type_candidates = ['BIGINT', 'DOUBLE', 'VARCHAR'])"
    personal = "c LIKE '%applicant_%' OR c IN ('derived_race', 'derived_ethnicity', 'derived_sex')"
    county = f"format('{{:05}}', 1001 + 17 * floor(3000 * {uniform('county')} ** 2)::INT)"
    made = {
        "lei": f"format('LENDER{{:014}}', floor(4000 * {uniform('lei')} ** 4)::INT)",
        "county_code": county,
        "census_tract": f"{county} || format('{{:06}}', floor(25 * {uniform('tract')})::INT)",
        "income": f"(income * (0.9 + {uniform('income')} / 5))::BIGINT",
    }
    for name in ("loan_to_value_ratio", "interest_rate", "rate_spread"):
        made[name] = f"round({name} * (0.9 + {uniform(name)} / 5), 3)"
    if has_pocket:
        place = POCKET.replace("county_code", county)
        harmed = f"{place} AND derived_sex = 'Female' AND {uniform('harm')} < 0.375"
        made["action_taken"] = f"if(action_taken IN (1, 2) AND {harmed}, 3, action_taken)"
    loan, other = (f"floor(1442 * {uniform(name)})::INT" for name in ("loan", "person"))
    return _made(
        f"mortgages_{millions}m{'_pocket' * has_pocket}.{extension}",
        f"WITH real AS MATERIALIZED (SELECT *, row_number() OVER () - 1 AS k FROM {real}) "
        "SELECT * EXCLUDE (range, k, j) "
        f"REPLACE ({', '.join(f'{sql} AS {name}' for name, sql in made.items())}) "
        f"FROM range({millions * 10**6}) "
        f"JOIN (SELECT COLUMNS(lambda c: NOT ({personal})) FROM real) ON k = {loan} "
        f"JOIN (SELECT COLUMNS(lambda c: {personal}), k AS j FROM real) "
        f"ON j = if({uniform('same')} < {0 if has_pocket else 0.2}, {loan}, {other})",
    )


def named_mortgages() -> Path:
    """A million of them, each with one of the Census's surnames and ZIP codes."""
    folder = Path(find_spec("surgeo").origin).parent / "data"
    joins = (
        f"JOIN (SELECT {key}, row_number() OVER () - 1 AS {key}_at FROM read_csv("
        f"'{folder}/prob_race_given_{kind}_2010.csv', all_varchar = true)) "
        f"ON {key}_at = hash(hash(file_row_number), '{key}') % {size}"
        for key, kind, size in (("name", "surname", 160_000), ("zcta5", "zcta", 33_000))
    )
    return _made(
        "named_mortgages.parquet",
        "SELECT * EXCLUDE (name_at, zcta5_at, file_row_number) "
        f"FROM read_parquet('{mortgages(1)}', file_row_number = true) {' '.join(joins)}",
    )


def survey() -> Path:
    return _made("survey.parquet", f"SELECT * EXCLUDE (decision) FROM '{records(1)}' LIMIT 200000")


def shares(areas: int) -> Path:
    columns = f"'v' || range AS area, range / {areas} AS share"
    return _made("shares.csv", f"SELECT {columns} FROM range({areas})")


def as_csv(millions: int) -> Path:
    return _made(f"records_{millions}m.csv", f"FROM '{records(millions)}'")


def in_duckdb(sql: str) -> str:
    """Run in another process: a child's peak memory starts from that of its parent."""
    script = "import duckdb, sys; print(duckdb.execute(sys.argv[1]).fetchall())"
    quiet = f"SET enable_progress_bar = false; {sql}"
    return subprocess.check_output([sys.executable, "-c", script, quiet], text=True)


def _generated(name: str, script: str, rows: int) -> Path:
    if not (WORK / name).exists():
        draft = (WORK / name).with_suffix(".partial")
        subprocess.run([sys.executable, HERE / script, str(rows), draft], check=True)
        draft.rename(WORK / name)
    return WORK / name


def _made(name: str, select: str) -> Path:
    if not (WORK / name).exists():
        in_duckdb(f"COPY ({select}) TO '{WORK / name}' (USE_TMP_FILE true)")
    return WORK / name
