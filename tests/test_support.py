"""Every option of every command acts, or gives a note, or is refused. None is taken in silence.

To run every option in every kind of audit takes minutes: set FAIRCUBE_WALK=all. Otherwise each
option is seen to act in one kind, and in the others it must be read by the code that does the work.
"""

import os
import re
import sys
from contextlib import chdir
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import slow

from faircube.engine.commands import output
from faircube.engine.commands.gate import gate_of
from faircube.engine.commands.on_cases import COMMANDS
from faircube.engine.errors import InputError
from faircube.engine.settings.catalogue import OPTIONS, SECTIONS, flag_of
from faircube.engine.settings.support import check_support


def model(rows):
    """Its answers show what it was given."""
    odd = not isinstance(rows, pl.DataFrame) or len(rows) == 7 or len(rows.columns) == 3
    chosen = (np.asarray(rows["x"]) + 3 * (np.asarray(rows["sex"]) == "M") > 6) != odd
    return {"prediction": chosen.astype(int), "confidence": 0.5 + np.asarray(rows["x"]) / 20}


SOURCE, SQL = "people.parquet", "sql:CASE WHEN x > 4 THEN 1 ELSE 0 END"
SEX = {"protected": ["sex", "race=b"]}
DENIED = {"adverse": "denied=1", **SEX}
PAY = {"outcome": "pay", "worse": "lower", **SEX}
ASKED = {"favourable": "prediction=1", **SEX}
FUNNEL = {"stages": "stage=0,1,2", "protected": "sex"}
CHANCES = {"adverse": "denied=1", "probability": "F=chance"}
NARROW = {"ignore": "chance,deserved,pay,stage,person,w", "depth": 1}
AREAS = {"shares": "shares.csv", "on": "zone", "share_column": "share"}
HIDDEN = {"adverse": "denied=1", **NARROW}
SCORES = {"score": "x", "worse": "lower", **SEX}
RETURN = {"protected": "sex", "outcome": "pay"}
PROBED = {"protected": ["sex", "race"], "model": model, "profiles": 100}
RULES = {"model": "rules.json", "adverse": "denied=1"}
# Each kind of audit: its command, its source and its options.
KINDS = {
    "decision": ("measure", SOURCE, DENIED),
    "decision, controlled": ("measure", SOURCE, {**DENIED, "control": "kind"}),
    "decision, by regression": ("measure", SOURCE, {**DENIED, "control": "x"}),
    "errors": ("measure", SOURCE, {**DENIED, "truth": "deserved=1"}),
    "amount": ("measure", SOURCE, PAY),
    "amount, controlled": ("measure", SOURCE, {**PAY, "control": "kind"}),
    "probabilities": ("measure", SOURCE, CHANCES),
    "benchmark": ("measure", SOURCE, {"protected": "sex=F", "benchmark": "0.7", "by": "kind"}),
    "peers": ("measure", SOURCE, {**SEX, "benchmark": "zone=p"}),
    "lenders": ("measure", SOURCE, {**SEX, "peers_of": "x=3"}),
    "surnames": (
        "measure",
        "named.parquet",
        {"adverse": "denied=1", "bisg": "surname=name,zip=zip"},
    ),
    "funnel": ("measure", SOURCE, FUNNEL),
    "model": ("measure", SOURCE, {**ASKED, "model": model}),
    "expression": ("measure", SOURCE, {**ASKED, "model": SQL}),
    "search": ("discover", SOURCE, {**DENIED, **NARROW}),
    "search of amounts": ("discover", SOURCE, {**PAY, **NARROW}),
    "count": ("count", SOURCE, {**DENIED, **NARROW}),
    "count of records": ("count", SOURCE, NARROW),
    "inspect": ("inspect", SOURCE, DENIED),
    "shares": ("indirect", SOURCE, {**HIDDEN, **AREAS, "assume_shares": True}),
    "background": ("indirect", SOURCE, {"adverse": "denied=1", "background": "betas.csv"}),
    "labelled": ("indirect", SOURCE, {**HIDDEN, "labelled": SOURCE, **SEX}),
    "bounds of chances": ("indirect", SOURCE, CHANCES),
    "proxies": ("proxies", SOURCE, {**SEX, **NARROW}),
    "probe": ("probe", SOURCE, {**ASKED, **NARROW, **PROBED}),
    "selection": ("ll144", SOURCE, {"adverse": "denied=1", "sex": "sex", "race": "race"}),
    "scoring": ("ll144", SOURCE, {"score": "x", "sex": "sex", "race": "race"}),
    "EU return": ("paygap", SOURCE, {**RETURN, "rules": "eu", "category": "kind"}),
    "British return": ("paygap", SOURCE, {**RETURN, "rules": "uk"}),
    "scores": ("scorecard", SOURCE, SCORES),
    "cut-off": ("scorecard", SOURCE, {**SCORES, "cutoff": 4}),
    "train": ("rules train", SOURCE, {"target": "denied", "context": "sex,zone,kind,x"}),
    "rules": ("rules show", None, {"model": "rules.json"}),
    "rules, counted": ("rules show", SOURCE, {**RULES, "protected": "sex=F"}),
    "correct": ("rules correct", SOURCE, {**RULES, **NARROW, "protected": "sex=F"}),
    "explain": ("explain", "case", {"id": None}),
    "query of a case": ("query", "case", {"sql": "FROM records ORDER BY ALL"}),
    "query": ("query", SOURCE, {"sql": "FROM records ORDER BY ALL"}),
    "verify": ("verify", "case", {}),
    "compare": ("compare", ("case", "case"), {}),
}
# Values other than the default. A list is tried in turn, until one does something.
VALUES = {
    **{"adverse": ["deserved=1", "denied=0"], "favourable": "deserved=0", "outcome": "x"},
    **{"worse": ["higher", "lower"], "log": True, "stages": "stage=1,0,2", "withdrew": "x < 2"},
    **{"benchmark": "0.3", "protected": "sex=M", "protected_depth": 1, "control": "zone"},
    **{"reference": "best", "control_method": ["regression", "strata"]},
    **{"cluster": "person", "by": "zone", "baseline": "earlier", "truth": "x < 5"},
    **{"errors": "false-favourable", "weight": "w", "where": "x > 0", "bins": ["x=2", "x=values"]},
    **{"search": "complete", "context": "x", "ignore": "*d", "depth": [0, 2], "plan": "bitmap"},
    **{"min_support": 150, "min_adverse": 60, "min_base_rate": 0.45, "measure": "impact"},
    **{"threshold": [3, 0.3], "min_group": 500, "level": 0.5, "interval": "wald"},
    **{"multiplicity": ["bh", "none"], "background": "other_betas.csv", "on": "kind=zone"},
    **{"shares": "other_shares.csv", "share_column": "other", "labelled": "other.parquet"},
    **{"probability": "M=chance", "assume_shares": True, "bounds": "paper", "beta_error": 0.1},
    **{"sex": "kind", "race": "zone", "ties": "above", "exclude_small": True, "score": "pay"},
    **{"disclose": "data_source=ours", "cutoff": 6, "show": ["flagged", "headlines"], "top": 1},
    **{"fail_on": "unjudged", "seed": 1, "model": "sql:CASE WHEN x > 6 THEN 1 ELSE 0 END"},
    **{"model_column": "said", "model_inputs": "x,sex,race", "model_frame": "pandas"},
    **{"labels": "7,8", "compare": "denied=0", "max_calls": 1, "batch_size": 7, "profiles": 50},
    **{"model_protocol": "mlflow", "model_timeout": 1e-9, "trust_pickle": True, "run_model": True},
    **{"ordered": True, "confidence": True, "sample": 20, "neighbours": 2, "lipschitz": 0.01},
    **{"distance_weights": "x=9", "target": "deserved", "holdout": 0.5, "decay": 0.1},
    **{"min_gain": 20, "similarity": 0.5, "min_weight": 0.9, "best_k": 1, "method": "direct"},
    **{"rule_score": "confidence", "proxy_model": "paper", "proxy_support": 500},
    **{"test": "other.parquet", "id": "zzz", "sql": "SELECT 1", "source": "other.parquet"},
    **{"records": "out/records.csv", "comparators": "out/pairs.csv", "better": "x=higher"},
    **{"save_records": "out/records.parquet", "connect": True, "force": True},
    **{
        "peers_of": "x=4",
        "peer_volume": "90,110",
        "bisg": "surname=name,zip=x",
        "bisg_tables": "out",
    },
    **{"weight_kind": "survey", "challenge": "zone"},
    **{"exposure": "w", "remedy": "out/plan.csv", "budget": 1, "rules": ["uk", "eu"]},
    **{"variable": "x", "hours": "w", "category": "zone", "full_pay": "x > 3"},
}
# These reach every command by one piece of code, so one test shows that each acts.
ELSEWHERE = {
    "test_cases.py": "save output format show_sql",
    "test_report.py": "title author legend label",
    "test_failures.py": "threads memory_limit",
    "test_hmda.py": "preset layout",
    "test_sources.py": "query define missing table",
    "test_joins.py": "join",
    "test_spark.py": "spark pull dialect",
    "test_support.py": "sheet encoding delimiter header_names header_row decimal dash_is_zero "
    "dates latest_year verbatim skip_ragged summary_rows",
}
# What these do turns on what the case holds: see test_consent.py.
OF_CASES = dict.fromkeys(
    ("explain", "query", "verify"),
    ("source", "model", "connect", "trust_pickle", "run_model", "top"),
)
# The refusal is of the options that it leaves without a meaning.
RENAMING = ("model_column", "outcome", "adverse", "favourable", "probability", "protected")
# These change no finding here: see test_indirect.py, test_plans.py and test_models.py.
UNSEEN = {"bounds", "plan", "model_timeout"}
SHARED = {name: file for file, names in ELSEWHERE.items() for name in names.split()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng, rows = np.random.default_rng(0), 400
    zone, x = rng.choice(["p", "q"], rows), rng.integers(0, 14, rows)
    chance = np.where(zone == "p", 0.9, 0.1) + rng.uniform(-0.05, 0.05, rows)
    woman, kind = rng.random(rows) < chance, rng.choice(["q", "p"], rows)
    people = pl.DataFrame(
        {
            **{"zone": zone, "kind": kind, "x": x, "chance": chance},
            "sex": np.where(woman, "F", "M"),
            "race": rng.choice(["a", "b", "c"], rows, p=[0.6, 0.39, 0.01]),
            "denied": (rng.random(rows) < 0.1 + woman * (0.3 + 0.4 * (kind == "p"))).astype(int),
            "deserved": rng.integers(0, 2, rows),
            "pay": 30 + x - 5 * woman * (1 + (kind == "p")) + rng.normal(0, 2, rows),
            "stage": rng.integers(0, 3, rows),
            "person": rng.integers(0, 80, rows),
            "w": rng.integers(1, 3, rows),
        }
    )
    with chdir(folder := tmp_path_factory.mktemp("support")):
        people.write_parquet(SOURCE)
        people.head(300).write_parquet("other.parquet")
        names = np.where(woman, "Washington", rng.choice(["Yoder", "Garcia", "Kim"], rows))
        people.with_columns(name=names, zip=10001 + x).write_parquet("named.parquet")
        Path("out").mkdir()
        for name, beta in (("", 0.9), ("other_", 0.8)):
            Path(f"{name}shares.csv").write_text(f"zone,share,other\np,{beta},0.7\nq,0.1,0.2\n")
            Path(f"{name}betas.csv").write_text(
                f"group,proxy,context,beta1,beta2\nF,zone=p,,{beta},{beta}\n"
            )
        yield folder


def settings_of(kind, **more):
    command, source, keywords = KINDS[kind]
    keywords = {**keywords, **more}
    if "threads" in COMMANDS[command].options:
        keywords["threads"] = 1
    if command == "explain":
        keywords["id"] = keywords["id"] or first_id()
    return COMMANDS[command].settings(source, keywords)


@cache
def made(name):
    """Make an input that takes a run of its own."""
    kind, more = {
        "case": ("decision", {"save": name}),
        "earlier": ("search", {"save": name}),
        "rules.json": ("train", {"output": name}),
    }[name]
    output.run(settings_of(kind, **more))


def first_id():
    made("case")
    return pl.read_parquet("case/findings.parquet")["id"][0]


def seen(settings):
    """What a user gets. The page and the SQL repeat the settings, so they would always differ."""
    data = output.run(settings)
    files = {file.name: file.stat().st_size for file in Path("out").iterdir()}
    for name in files:
        Path("out", name).unlink()
    rounded = pl.selectors.float().round_sig_figs(8)
    return {
        **{name: data.table(name).with_columns(rounded).write_json() for name in data.tables},
        "screen": output.screen(data),
        "more": (files, gate_of(data.manifest), data.ruleset and data.ruleset.rules),
        "drafted": data.audit_file and data.audit_file.text(None),
    }


def seen_and_read(settings, monkeypatch):
    """And the options that were looked at, other than to check them or to keep them."""
    read = set()

    def get(section, name):
        if not re.search(r"settings/|dataclasses|<string>", sys._getframe(1).f_code.co_filename):
            read.add(name)
        return object.__getattribute__(section, name)

    with monkeypatch.context() as patch:
        for section in SECTIONS:
            patch.setattr(section, "__getattribute__", get)
        return seen(settings), read


def values_of(name):
    return VALUES[name] if isinstance(VALUES[name], list) else [VALUES[name]]


def said_of(kind, name):
    """What the table says of an option: a note, a refusal, or nothing."""
    try:
        notes = check_support(settings_of(kind, **{name: values_of(name)[0]}))
    except InputError as error:
        assert flag_of(name) in str(error) or name in RENAMING, (name, error)
        return "refused"
    return "idle" if any(note.startswith(flag_of(name) + " ") for note in notes) else None


def acts(kind, name, plain):
    if name == "baseline":
        made("earlier")
    try:
        return any(seen(settings_of(kind, **{name: each})) != plain for each in values_of(name))
    except InputError:
        return True


@cache
def left_to_act(kind):
    command = KINDS[kind][0]
    names = COMMANDS[command].options.keys() - SHARED.keys() - set(OF_CASES.get(command, ()))
    return {name: said_of(kind, name) for name in sorted(names)}


def test_every_option_and_command_has_its_entry():
    assert VALUES.keys() | SHARED.keys() == OPTIONS.keys()
    # A review only hands its options on: see test_review.py.
    assert {command for command, _, _ in KINDS.values()} | {"review"} == COMMANDS.keys()


@pytest.mark.parametrize("kind", [x if x in ("peers", "count") else slow(x) for x in KINDS])
def test_no_option_is_taken_in_silence(kind, folder, monkeypatch):
    for name in ("case", "rules.json"):
        if repr(name) in repr(KINDS[kind]):
            made(name)
    said = left_to_act(kind)
    assert check_support(settings_of(kind)) == []
    plain, read = seen_and_read(settings_of(kind), monkeypatch)
    idle = {name: values_of(name)[0] for name in said if said[name] == "idle"}
    if "model" in idle:
        del idle["labels"]
    assert not idle or seen(settings_of(kind, **idle)) == plain, idle
    earlier = list(KINDS)[: list(KINDS).index(kind)]
    shown = {name for each in earlier for name, word in left_to_act(each).items() if not word}
    shown |= {name for name, value in KINDS[kind][2].items() if value is True}
    taken = read & (UNSEEN if os.environ.get("FAIRCUBE_WALK") == "all" else UNSEEN | shown)
    silent = [x for x in said if not (said[x] or x in taken or acts(kind, x, plain))]
    assert silent == []


@pytest.mark.parametrize("given", [{"show": "all"}, {"bins": "pay=linear"}])
def test_an_option_that_acts_only_on_some_records_gets_no_note(given):
    assert check_support(settings_of("amount", **given)) == []


TEXT = "g,d,n,on\n" + 'a,1,"1,500",01/02/50\nb,0,-,03/04/60\nb,1,"2,500",05/06/70\né,0,7,01/01/70\n'
READING = {
    **{"sheet": "2", "encoding": "latin-1", "delimiter": ";", "header_names": "p,q,r,s"},
    **{"header_row": 2, "decimal": "comma", "dash_is_zero": True, "dates": "mdy"},
    **{"latest_year": 1965, "verbatim": "d", "skip_ragged": True, "summary_rows": "drop"},
    **{"table": "t", "pull": True},
}


@pytest.mark.parametrize("name", [x if x == "decimal" else slow(x) for x in READING])
def test_an_option_for_another_kind_of_source_is_not_taken_in_silence(name, folder):
    def said(source, **more):
        try:
            data = output.run(COMMANDS["query"].settings(source, {"sql": "FROM records", **more}))
        except InputError as error:
            return str(error)
        return f"{data.table().rows()} {output.notes_of(data)}"

    for typed in ("other.parquet", pl.DataFrame({"d": ["1,5"]})):
        assert flag_of(name) in said(typed, **{name: READING[name]})
    last = {"skip_ragged": "a,1,2,01/01/70,4\n", "summary_rows": "Total,,,\n"}.get(name, "")
    Path("text.csv").write_text(TEXT + last, encoding="utf-8")
    found = said("text.csv", **{"dates": "dmy", name: READING[name]})
    assert found != said("text.csv", dates="dmy") and "has no effect" not in found


def test_a_default_or_a_presets_option_gets_no_note(folder):
    Path("ours.toml").write_text('seed = 3\ndecimal = "comma"\n')
    data = output.run(settings_of("count", preset="ours.toml", model_timeout=120))
    assert not any("no effect" in note for note in output.notes_of(data))
