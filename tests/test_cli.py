"""The command as users run it: screens, formats, messages and exit codes."""

import inspect
import io
import json
import shlex

import openpyxl
import polars as pl
import pytest
from helpers import as_keywords, decisions, squeezed

import faircube

ROLES = ["--adverse", "denied=yes", "--protected", "group=a"]
HOSTILE = "[red]=1+1\x1b[2J<b>"


@pytest.fixture
def loans(tmp_path):
    frame = decisions(a=(50, 100), b=(0, 100)).with_columns(score=pl.int_range(200) % 50)
    frame.write_csv(tmp_path / "loans.csv")
    return tmp_path / "loans.csv"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["adult", "german", "pay", "pocket"])
def test_the_demo_prints_the_command_that_gives_its_screen(cli, name):
    command, screen = cli("demo", name, "--save", "demo").stdout.split("\n\n", 1)
    again = cli(*shlex.split(command.replace("\\\n", ""))[2:], "--save", "again").stdout
    assert f"{again}\nThe report: demo/report.html\n" == screen
    assert max(map(len, screen.splitlines())) <= 80
    assert not any(word in screen.lower().split() for word in ("fair", "pass", "compliant"))


@pytest.mark.slow
def test_the_german_demo_has_four_items_and_all_their_intersections():
    assert faircube.demo("german").findings.filter(context="TRUE").height == 15


@pytest.mark.slow
def test_formats_hold_the_same_rows(cli, loans, tmp_path):
    expected = faircube.discover(loans, adverse="denied=yes", protected="group=a").findings
    cli("discover", loans, *ROLES, "--output", "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(expected)
    text = cli("discover", loans, *ROLES, "--format", "csv").stdout
    assert pl.read_csv(io.StringIO(text), schema=expected.schema).equals(expected)

    document = json.loads(cli("discover", loans, *ROLES, "--format", "json").stdout)
    assert list(document) == [
        "format",
        "settings",
        "records",
        "findings",
        "challenges",
        "headline_shortfall",
    ]
    assert document["settings"]["min_group"] == 20 and document["records"]["used"] == 200
    spelled = [["inf" if v == float("inf") else v for v in row] for row in expected.rows()]
    assert [list(row.values()) for row in document["findings"]] == spelled
    assert document["findings"][0]["slift"] == "inf"

    cli("discover", loans, *ROLES, "--output", "out.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx")["findings"].values
    assert list(header) == expected.columns
    for row, wanted in zip(rows, spelled, strict=True):
        assert list(row) == pytest.approx(wanted)


@pytest.mark.slow
def test_fail_on(cli, loans):
    cli("measure", loans, *ROLES, "--fail-on", "flagged", status=1, process=True)
    cli("measure", loans, *ROLES, "--fail-on", "lead", status=1)
    cli("measure", loans, *ROLES[:3], "group=b", "--fail-on", "lead", status=0)


@pytest.mark.slow
def test_bad_input_is_one_line_and_exit_2(cli, loans):
    done = cli("discover", loans, "--adverse", "denyed=yes", "--protected", "group", status=2)
    assert done.stdout == ""
    assert done.stderr == "Error: --adverse: there is no column 'denyed'. Did you mean 'denied'?\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected": "grup"}, "no column 'grup'. Did you mean 'group'"),
        ({"protected": "grup=a b c"}, "no column 'grup'. Did you mean 'group'"),
        ({"adverse": "denied=maybe"}, "denied is never 'maybe'. Its values are 'no', 'yes'"),
        ({"adverse": "denied = yes"}, "write denied=yes"),
        ({"adverse": "score <"}, "cannot read 'score <' as SQL"),
        ({"adverse": "score < 5; DROP TABLE t"}, "not a single expression"),
        ({"adverse": "score + 1"}, "is not a condition"),
        ({"adverse": "score < abc"}, "no column 'abc'"),
        ({"adverse": "score < 'abc'"}, "abc"),
        ({"adverse": "score > 1000"}, "only one decision"),
        ({"adverse": "random() < 0.5"}, "other values each time"),
        ({"adverse": None}, "Name the decision with --adverse"),
        ({"favourable": "score < 10"}, "match both"),
        ({"protected": None}, "Name a group with --protected"),
        ({"where": "score > 1000"}, "200 outside --where"),
        ({"reference": "group=z"}, "group is never 'z'"),
        ({"reference": "score=1"}, "no --protected group is made from"),
        ({"reference": "worst"}, "must be auto, rest, best"),
        ({"reference": "best", "measure": "elift", "threshold": 2}, "needs --reference rest"),
        ({"measure": "olift"}, "no default threshold"),
        ({"measure": "impact", "threshold": 1.25}, "at most 1"),
        ({"threshold": 2}, "needs --measure"),
        ({"level": 95}, "--level must be at least 0 and below 1"),
        ({"depth": "deep"}, "--depth must be a whole number or 'all'"),
        ({"bins": "score=9,3"}, "each edge must be above"),
        ({"bins": "group=3"}, "only numbers and dates"),
        ({"interval": "exact"}, "limited to 100 records"),
        ({"min_suport": 3}, "Did you mean 'min_support'"),
        ({"output": "findings.doc"}, "Cannot tell which format"),
        ({"output": "/dev/null/findings.csv"}, "/dev/null is not a folder"),
    ],
)
def test_messages_name_the_cause(loans, options, message):
    with pytest.raises(faircube.InputError, match=as_keywords(message)):
        faircube.discover(loans, **{"adverse": "denied=yes", "protected": "group=a", **options})


@pytest.mark.slow
def test_the_input_is_never_written_over(cli, loans):
    before = loans.read_bytes()
    assert "it is the input" in cli("count", loans, "--output", loans.name, status=2).stderr
    assert loans.read_bytes() == before


def test_users_text_stays_text_on_screen(cli, tmp_path):
    frame = decisions(**{HOSTILE: (50, 100), "b": (0, 100)})
    frame.write_parquet(tmp_path / "loans.parquet")
    screen = cli("measure", "loans.parquet", *ROLES[:3], "group").stdout
    assert "\x1b" not in screen and r"[red]=1+1\x1b[2J<b>" in squeezed(screen)
    page = faircube.measure(frame, adverse="denied=yes", protected="group")._repr_html_()
    assert "2J<b>" not in page and "2J&lt;b&gt;" in page


def test_the_python_functions_show_their_options():
    assert inspect.signature(faircube.measure).parameters["min_group"].default == 5
    assert inspect.signature(faircube.discover).parameters["min_group"].default == 20
    assert "min_support: The least records" in faircube.count.__doc__
    assert isinstance(faircube.count(decisions(a=(1, 2))), faircube.Result)
