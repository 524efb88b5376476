"""A second value never replaces the first in silence."""

import pytest
from helpers import as_keywords
from typer.testing import CliRunner

import faircube
from faircube.cli.main import app

AUDIT = {"adverse": "credit=bad", "protected": "age <= 25"}


@pytest.mark.parametrize(
    "line",
    [
        "measure a.csv --outcome a --outcome b",
        "probe a.csv --model a --model b",
        "rules train a.csv --target a --target b",
        "verify case --source a --source b",
        "report case --output a --output b",
        "report case --title a --title b",
        "demo --save a --save b",
    ],
)
def test_two_values_of_a_flag_are_refused(line):
    with pytest.raises(faircube.InputError, match="takes one value, and was given 'a', 'b'"):
        CliRunner().invoke(app, line, catch_exceptions=False)


def test_the_refusal_shows_no_password():
    line = "verify case --source postgresql://u:hunter2@a/x --source b"
    with pytest.raises(faircube.InputError, match=r"given 'postgresql://[*]{3}@a/x', 'b'"):
        CliRunner().invoke(app, line, catch_exceptions=False)


def test_the_same_value_twice_is_one(cli):
    roles = ("--adverse", "credit=bad", "--protected", "age <= 25")
    assert "90% intervals" in cli("measure", "demo:german", *roles, *["--level", "0.9"] * 2).stdout


@pytest.mark.parametrize(
    ("function", "entries"),
    [
        (faircube.measure, {"bins": ["age=2", "Age=4"]}),
        (faircube.measure, {"define": ["x=age = 1", "x=age = 2"]}),
        (faircube.measure, {"probability": ["Black=p", "Black=q"]}),
        (faircube.measure, {"label": ["job=1=clerk", "job=1=cook"]}),
        (faircube.measure, {"label": ["favourable=hired", "favorable=paid"]}),
        (faircube.probe, {"distance_weights": ["age=1", "age=2"]}),
        (faircube.ll144, {"disclose": ["audit_date=May", "audit_date=June"]}),
    ],
)
def test_two_entries_for_one_name_are_refused(function, entries):
    with pytest.raises(faircube.InputError, match=as_keywords(r"names \w+ twice.*Keep one")):
        function("demo:german", **entries)


def test_a_flag_still_replaces_an_entry_of_a_preset(tmp_path):
    (tmp_path / "ours.toml").write_text('bins = ["duration=4"]')
    options = {"preset": tmp_path / "ours.toml", "by": "duration", "save": tmp_path / "case"}
    labels = ["credit=the rating", "credit=bad=poor", "credit=good=fine"]
    result = faircube.measure("demo:german", bins="duration=24,", label=labels, **options, **AUDIT)
    assert set(result.findings["context"]) == {"TRUE", '"duration" <= 24', '"duration" > 24'}
    assert faircube.verify(tmp_path / "case").figures["verified"]
