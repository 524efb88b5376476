"""The seams hold: no import hides a cycle, and a command gets only the options that it lists."""

import graphlib
import re
import subprocess
import sys
from pathlib import Path

import grimp
import polars as pl
import pytest
from helpers import decisions

import faircube
from faircube.engine.commands.on_cases import COMMANDS
from faircube.engine.commands.on_sources import MEASURE
from faircube.engine.commands.source import open_schema
from faircube.engine.progress import silent
from faircube.engine.records.decision import read_decision
from faircube.engine.records.records import Population, prepare
from faircube.engine.settings.catalogue import OPTIONS

ENGINE = Path(__file__).parent.parent / "engine"


def test_no_modules_import_each_other_even_inside_functions():
    graph = grimp.build_graph("faircube", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 200


def test_no_module_of_ours_is_imported_by_name_and_no_settings_are_forged():
    for file in ENGINE.rglob("*.py"):
        source = file.read_text()
        assert not re.search(r"import_module\(f?\"faircube", source), file
        assert not re.search(r"replace\(\s*(settings|asked),", source), file


def test_every_option_is_accepted_by_some_command():
    assert {name for command in COMMANDS.values() for name in command.options} == set(OPTIONS)
    with pytest.raises(faircube.InputError, match="count has no option 'control'"):
        faircube.count(decisions(a=(1, 2)), control="group")


def test_several_records_can_be_alive():
    frame = decisions(a=(10, 40), b=(5, 60)).with_columns(n=pl.int_range(100))
    with open_schema(MEASURE.settings(frame, {}), silent) as schema:
        decision = read_decision(schema, "denied=yes")
        both = [
            prepare(Population.read(schema, where, None), decision) for where in ([], ["n < 37"])
        ]
        for records, used in zip(both, (100, 37), strict=True):
            assert schema.db.rows(f"SELECT COUNT(*) FROM {records.relation}") == [(used,)]
            assert records.ledger.used == used


def test_the_count_command_loads_no_statistics(tmp_path):
    """They would add a tenth to a short run."""
    (tmp_path / "a.csv").write_text("x,y\na,b\n")
    command = [sys.executable, "-X", "importtime", "-m", "faircube", "count", tmp_path / "a.csv"]
    imported = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "duckdb" in imported and "scipy" not in imported and "sqlglot" not in imported
