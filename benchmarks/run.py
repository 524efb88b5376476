"""Runs the benchmarks named on the command line, or all of them. See docs/performance.md."""

import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import inputs
import tenfold
from inputs import HERE, REAL
from timing import OUTPUT, Side, compare

FAIRCUBE = Path(sys.executable).with_name("faircube")
SYNTHETIC = ("sex=female", "decision=deny")
ROLES = ("--protected", SYNTHETIC[0], "--adverse", SYNTHETIC[1])
# What a search imports of the libraries that faircube depends on.
DEPENDENCIES = "chardet, duckdb, numpy, polars, pydantic, rich.table, scipy.special, typer"
CONTROLS = "score,ltv,dti,income,amount,reserves,product,purpose,channel,term"
BENCHMARKS: dict[str, Callable[[], None]] = {}

# A file, the group, the adverse decision, the support and the depth.
Job = tuple[Path, str, str, int, int | str]


def benchmark(function: Callable[[], None]) -> Callable[[], None]:
    BENCHMARKS[function.__name__] = function
    return function


def ours(command: str, job: Job, *more: str, name: str | None = None) -> Side:
    file, protected, adverse, support, depth = job
    arguments: list[object] = [FAIRCUBE, command, file, "--protected", protected]
    arguments += ["--adverse", adverse, "--min-support", support, "--depth", depth, *more]
    arguments += ["--format", "parquet", "--output", OUTPUT]
    counts = str(job) if command == "count" else None
    return Side(name or f"faircube {command}", arguments, counts)


def theirs(script: str, job: Job) -> Side:
    arguments = job[:-1] if job[-1] == "all" else job
    return Side(script, [sys.executable, HERE / f"{script}.py", *arguments], str(job))


def against(title: str, job: Job, other: str, runs: int) -> None:
    compare(title, [ours("count", job), theirs(other, job), ours("discover", job)], runs)


def unit(file: Path) -> Side:
    """DuckDB reads and summarises a CSV. Work on a wide file is measured in these."""
    load = f"CREATE TABLE t AS FROM read_csv('{file}', sample_size = -1)"
    script = (
        "import duckdb, sys; duckdb.execute(sys.argv[1]); duckdb.execute('SUMMARIZE t').fetchall()"
    )
    return Side("the unit", [sys.executable, "-c", script, load])


def by_default(file: Path, *roles: str) -> list[Side]:
    return [
        Side(f"inspect, {file.suffix[1:]}", [FAIRCUBE, "inspect", file]),
        Side(f"discover, {file.suffix[1:]}", [FAIRCUBE, "discover", file, *roles]),
    ]


@benchmark
def german() -> None:
    job = (REAL / "german_credit_binned.csv", "foreign_worker=no", "credit=bad", 20, "all")
    against("German credit, support 20, all depths", job, "baseline", 7)


@benchmark
def adult() -> None:
    job = (REAL / "adult_binned.parquet", "sex=Female", "income=low", 100, "all")
    against("Adult, support 100, all depths", job, "baseline", 7)
    compare("The same", [ours("count", job), theirs("with_divexplorer", job)], 3)


@benchmark
def shallow() -> None:
    job = (REAL / "german_credit_binned.csv", "foreign_worker=no", "credit=bad", 40, 3)
    against("German credit, support 40, depth 3", job, "baseline", 5)


@benchmark
def million_deep() -> None:
    job = (inputs.records(1), *SYNTHETIC, 10_000, "all")
    against("1M records, support 10,000, all depths", job, "baseline", 3)


@benchmark
def million() -> None:
    job = (inputs.records(1), *SYNTHETIC, 100, 3)
    against("1M records, support 100, depth 3", job, "baseline", 3)


@benchmark
def tall() -> None:
    job, taller = ((inputs.records(millions), *SYNTHETIC, 100, 3) for millions in (10, 100))
    sides = [
        ours("count", job),
        theirs("grouping_sets", job),
        ours("discover", job),
        ours("count", taller, "--memory-limit", "3GB", name="faircube count, 100M"),
        Side("faircube measure, 100M", [FAIRCUBE, "measure", taller[0], *ROLES]),
    ]
    compare("10M records, support 100, depth 3", sides, 3)


@benchmark
def groups() -> None:
    file = inputs.with_column(1, "team", 50)
    for depth in (2, 3):
        sides = [
            ours("count", (file, protected, SYNTHETIC[1], 100, depth), "--ignore", "sex", name=name)
            for name, protected in (("one group", "team=v1"), ("50 groups", "team"))
        ]
        compare(f"1M records, support 100, depth {depth}", sides, 3)


@benchmark
def shapes() -> None:
    sides = [
        ours("count", (inputs.records(1), *SYNTHETIC, 20, 3), name="16 columns, depth 3"),
        ours(
            "count",
            (inputs.with_column(1, "zip", 50_000), *SYNTHETIC, 20, 3),
            name="and 50,000 values",
        ),
        ours("count", (inputs.wide(), *SYNTHETIC, 20, 2), name="60 columns, depth 2"),
    ]
    compare("1M records, support 20", sides, 3)


@benchmark
def csv() -> None:
    file = inputs.as_csv(10)
    plain = f"import duckdb; duckdb.execute(\"CREATE TABLE t AS FROM read_csv('{file}')\")"
    sides = [
        Side("read_csv into a table", [sys.executable, "-c", plain]),
        Side("faircube measure", [FAIRCUBE, "measure", file, *ROLES]),
    ]
    compare("Loading 10M rows of CSV", sides, 3)


@benchmark
def review() -> None:
    file, plan = inputs.loans_as_csv(1), inputs.WORK / "review.toml"
    denied, amount = {"adverse": SYNTHETIC[1]}, {"outcome": "amount", "worse": "lower"}
    audits = [
        *(denied, denied | {"control": "product,purpose"}, denied | {"by": "channel"}),
        *(amount, amount | {"control": "product,term"}, {"benchmark": "0.4", "by": "channel"}),
    ]
    lines, commands = [f"source = '{file}'", f"protected = '{SYNTHETIC[0]}'"], []
    for at, audit in enumerate(audits):
        lines += [f"[audits.a{at}]", *(f"{key} = '{value}'" for key, value in audit.items())]
        flags = (f"--{key}={value}" for key, value in audit.items())
        commands.append(shlex.join([str(FAIRCUBE), "measure", str(file), *ROLES[:2], *flags]))
    plan.write_text("\n".join(lines))
    sides = [
        Side("six commands", ["sh", "-c", " && ".join(commands)]),
        Side("faircube review", [FAIRCUBE, "review", plan]),
    ]
    compare("Six audits of 1M rows of CSV (at most 0.4 x, and under 1.5 GB)", sides, 3)


@benchmark
def hmda() -> None:
    file, preset = REAL / "hmda_2024.csv", ("--preset", "hmda")
    sides = [unit(file), *by_default(file, *preset), *by_default(inputs.as_parquet(file), *preset)]
    compare("HMDA, 1,442 rows of 99 columns", sides, 3)


def of_mortgages(command: str, file: Path, *more: str, name: str | None = None) -> Side:
    return Side(name or command, [FAIRCUBE, command, file, "--preset", "hmda", *more])


def in_duckdb(name: str, sql: str) -> Side:
    script = "import duckdb, sys; duckdb.execute(sys.argv[1]).fetchall()"
    return Side(name, [sys.executable, "-c", script, sql])


@benchmark
def national() -> None:
    text, file = inputs.mortgages(1, "csv"), inputs.mortgages(1)
    used = "action_taken, derived_race, derived_ethnicity, derived_sex, applicant_age_above_62"
    grouped = f"SELECT {used}, COUNT(*) FROM read_csv('{text}', all_varchar = true) GROUP BY ALL"
    sides = [in_duckdb("reading and grouping", grouped), of_mortgages("measure", text)]
    compare("1M mortgages in CSV (at most 2.5 x)", sides, 3)
    by = of_mortgages("measure", file, "--by", "lei", name="--by lei")
    compare("In Parquet (at most 2 x)", [of_mortgages("measure", file), by], 3)
    five = "loan_to_value_ratio,income,debt_to_income_ratio,loan_purpose,lien_status"
    for controls, most in ((five, 0.67), (f"{five},lei,county_code", 1.5)):
        peer = Side("pyfixest", [sys.executable, HERE / "with_pyfixest.py", file, controls])
        own = of_mortgages("measure", file, "--protected", "sex=Female", "--control", controls)
        linear = Side("with no added term", [*own.command, "--control-method", "linear"])
        compare(f"{controls.count(',') + 1} controls (at most {most} x)", [peer, own, linear], 1)


@benchmark
def peers() -> None:
    file = inputs.mortgages(10)
    roles = ["--protected", "majority_minority=yes", "--by", "derived_msa-md"]
    own = of_mortgages(
        "measure", file, *roles, "--peers-of", f"lei=LENDER{300:014}", name="--peers-of"
    )
    sides = [of_mortgages("measure", file, *roles), own]
    compare("10M mortgages (at most 2 x, and under 2 GB)", sides, 3)


@benchmark
def bisg() -> None:
    file, known = inputs.named_mortgages(), inputs.WORK / "probable_mortgages.parquet"
    asked = ["--bisg", "surname=name,zip=zcta5"]
    if not known.exists():
        saving = ["--adverse", "action_taken=3", "--save-records", known]
        Side("saving", [FAIRCUBE, "measure", file, *asked, *saving]).run()
    groups = ("White", "Black", "Hispanic", "Asian", "Native", "Multiple")
    given = [f"--probability={group}=bisg_{group.lower()}" for group in groups]
    sides = [
        of_mortgages("measure", known, *given, "--reference", "White", name="--probability"),
        of_mortgages("measure", file, *asked, name="--bisg"),
    ]
    compare("1M mortgages (at most 2 x, and under 2 GB)", sides, 3)


@benchmark
def national_search() -> None:
    for millions, most, memory in ((1, 4, 1.5), (10, 2, 4)):
        file = inputs.mortgages(millions)
        sides = [in_duckdb("SUMMARIZE", f"SUMMARIZE FROM '{file}'"), of_mortgages("discover", file)]
        compare(f"{millions}M mortgages (at most {most} x, and under {memory} GB)", sides, 1)


@benchmark
def national_pocket() -> None:
    file = inputs.mortgages(10, has_pocket=True)
    search = of_mortgages("discover", file, "--show", "headlines", "--output", OUTPUT)
    compare("10M with one pocket", [in_duckdb("SUMMARIZE", f"SUMMARIZE FROM '{file}'"), search], 1)
    named = f"SELECT protected, context, n1 + n2 FROM '{OUTPUT}' WHERE headline"
    print(f"  Planted: {inputs.POCKET}\n  Named: {inputs.in_duckdb(named)}")


@benchmark
def whole_year() -> None:
    file = inputs.mortgages(26)
    compare("26M mortgages", [of_mortgages(x, file) for x in ("measure", "discover")], 1)


@benchmark
def untidy() -> None:
    file = inputs.untidy(45_000)
    sides = [unit(file), *by_default(file, *ROLES), *by_default(inputs.as_parquet(file), *ROLES)]
    compare("45,000 untidy rows of 112 columns", sides, 3)


@benchmark
def untidy_tall() -> None:
    file = inputs.untidy(450_000)
    compare("450,000 untidy rows of 112 columns", [unit(file), *by_default(file, *ROLES)], 1)


@benchmark
def refusal() -> None:
    file = inputs.wide(600, 45_000, "csv")
    search = [FAIRCUBE, "discover", file, *ROLES, "--depth", 3]
    sides = [unit(file), Side("discover --depth 3", search, refusal="would finish")]
    compare("Refusing 45,000 rows of 600 columns", sides, 1)


@benchmark
def small() -> None:
    file = HERE.parent / "engine" / "data" / "german_credit.csv"
    roles = ["--protected", "foreign_worker=no", "--adverse", "credit=bad"]
    sides = [
        Side("importing the dependencies", [sys.executable, "-c", f"import {DEPENDENCIES}"]),
        Side("discover", [FAIRCUBE, "discover", file, *roles]),
    ]
    compare("German credit, at default settings", sides, 5)


def controlled(name: str, millions: int, controls: str, *more: str) -> Side:
    file = inputs.loans(millions)
    return Side(name, [FAIRCUBE, "measure", file, *ROLES, "--control", controls, *more])


@benchmark
def regression() -> None:
    script = [sys.executable, HERE / "with_statsmodels.py", inputs.loans(1), CONTROLS]
    sides = [controlled("faircube measure", 1, CONTROLS)]
    sides += [Side(f"statsmodels, {way}", [*script, way]) for way in ("formula", "matrix")]
    sides.append(controlled("and 5,000 levels", 1, f"{CONTROLS},branch"))
    compare("A regression on 1M records with 10 controls", sides, 3)


@benchmark
def added_terms() -> None:
    sides = [
        controlled("--control-method linear", 1, CONTROLS, "--control-method", "linear"),
        controlled("by default", 1, CONTROLS),
    ]
    compare("Choosing terms for 1M records (at most 1.5 x, and under 1.5 GB)", sides, 3)


@benchmark
def challenges() -> None:
    given = [inputs.wide_loans(), *ROLES]
    measure = [FAIRCUBE, "measure", *given, "--control", CONTROLS]
    sides = [Side("measure", measure), Side("--challenge all", [*measure, "--challenge", "all"])]
    compare("Challenges to 1M records of 100 columns (at most 3 x, and under 1.5 GB)", sides, 3)
    script = "from faircube.engine import limits; limits.CHALLENGED_HEADLINES = 0; "
    script += "from faircube.cli.main import run; run()"
    sides = [
        Side("with no challenge", [sys.executable, "-c", script, "discover", *given]),
        Side("discover", [FAIRCUBE, "discover", *given]),
    ]
    compare("The same in a search (at most 1.25 x)", sides, 3)


@benchmark
def regression_tall() -> None:
    compare("The same on 10M", [controlled("faircube measure", 10, CONTROLS)], 1)


@benchmark
def refinement() -> None:
    def search(name: str, file: Path, *options: str) -> Side:
        return Side(name, [FAIRCUBE, "discover", file, *options])

    for title, file in (("categories", inputs.records(1)), ("loans", inputs.loans(1))):
        sides = [
            search("complete", file, *ROLES, "--search", "complete"),
            search("refined", file, *ROLES),
        ]
        if title == "loans":
            amount = (*ROLES[:2], "--outcome", "amount", "--worse", "lower", "--log")
            sides += [
                search("one control", file, *ROLES, "--control", "score"),
                search("ten controls", file, *ROLES, "--control", CONTROLS),
                search("an amount, one control", file, *amount, "--control", "score"),
            ]
        else:
            sides.append(search("strata", file, *ROLES, "--control", "x00,x01"))
        compare(f"discover on 1M records of {title}", sides, 3)


@benchmark
def scorecard() -> None:
    def card(millions: int) -> Side:
        options = ["--score", "score", "--worse", "higher", "--cutoff", 0.5, "--truth", "defaulted"]
        command = [FAIRCUBE, "scorecard", inputs.scores(millions), *options, "--protected", "race"]
        return Side(f"faircube scorecard, {millions}M", command)

    other = Side("MetricFrame", [sys.executable, HERE / "with_fairlearn.py", inputs.scores(1)])
    compare("A scorecard of 1M records in five groups", [card(1), other, card(10)], 1)


@benchmark
def pay() -> None:
    roles, case = (
        [inputs.payroll(1), "--protected", "sex=F", "--outcome", "salary"],
        inputs.WORK / "pay",
    )
    measure = [FAIRCUBE, "measure", *roles, "--worse", "lower", "--log", "--bins", "job=values"]
    measure += ["--control", "job,grade,years"]
    Side("saving", [*measure, "--save", case, "--force"]).run()
    parts = ["--rules", "eu", "--variable", "bonus", "--hours", "hours", "--category", "grade"]
    # Every id starts with f, and the case has one finding.
    remedy = [FAIRCUBE, "explain", case, "f", "--remedy", OUTPUT]
    sides = [
        Side("measure --control", measure),
        Side("paygap", [FAIRCUBE, "paygap", *roles, *parts]),
        Side("explain --remedy", remedy),
    ]
    compare("Pay of 1M employees (at most 2 x, and under 1.5 GB)", sides, 3)


@benchmark
def variants() -> None:
    def measure(name: str, *options: str) -> Side:
        return Side(name, [FAIRCUBE, "measure", inputs.applicants(10), *options])

    women, offered = ("--protected", "sex=female"), ("--favourable", "stage=Offered")
    stages = "stage=Applied,Screened,Tested,Interviewed,Offered"
    sides = [
        measure("plain", *women, *offered),
        measure("--stages", *women, "--stages", stages),
        measure("--benchmark, a share", *women, "--benchmark", "0.5"),
        measure("--benchmark, peers", *women, "--benchmark", "stage=Applied", "--by", "site"),
        measure("--probability", *offered, "--probability", "A=p1", "--probability", "B=p2"),
    ]
    compare("measure on 10M records", sides, 3)


@benchmark
def indirect() -> None:
    job = (inputs.records(1), *SYNTHETIC, 100, 3)
    survey, areas, shares = inputs.survey(), inputs.with_column(1, "area", 100), inputs.shares(100)
    by_area = ["--shares", str(shares), "--on", "area", "--share-column", "share"]
    sides = [
        ours("discover", job),
        ours(
            "indirect",
            (*job[:-1], 2),
            "--labelled",
            str(survey),
            "--ignore",
            "sex",
            name="--labelled",
        ),
        ours("indirect", (areas, *job[1:-1], 2), *by_area, name="--shares"),
        ours(
            "indirect",
            (areas, *job[1:-1], 2),
            *by_area,
            "--assume-shares",
            name="and --assume-shares",
        ),
    ]
    compare("indirect on 1M records, support 100", sides, 3)


@benchmark
def probe() -> None:
    subprocess.run([sys.executable, HERE / "probing.py"], check=True)


@benchmark
def rules() -> None:
    data, model = HERE.parent / "engine" / "data", inputs.WORK / "model.json"
    sides = [
        Side(file, [FAIRCUBE, "rules", "train", data / file, "--target", target, "--output", model])
        for file, target in (("german_credit.csv", "credit"), ("adult.parquet", "income"))
    ]
    compare("Training CPAR", sides, 3)


@benchmark
def warehouses() -> None:
    subprocess.run([sys.executable, HERE / "warehouses.py"], check=True)


@benchmark
def bucket() -> None:
    subprocess.run([sys.executable, HERE / "bucket.py"], check=True)


BENCHMARKS["tenfold"] = tenfold.run


@benchmark
def start() -> None:
    sides = [
        Side("--help", [FAIRCUBE, "--help"]),
        Side("discover --help", [FAIRCUBE, "discover", "--help"]),
    ]
    compare("Start-up", sides, 9)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
        raise SystemExit(f"No benchmark {unknown.pop()}. Choose from: {' '.join(BENCHMARKS)}")
    inputs.WORK.mkdir(exist_ok=True)
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
