"""Editors and type checkers know each function's keywords, however faircube was installed."""

import runpy
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PROGRAM = """\
from pathlib import Path

import faircube

result = faircube.discover(Path("a.csv"), adverse="y=1", protected=["g"], depth=2, bins={"x": 4})
notes: tuple[str, ...] = result.notes
faircube.rules.train("a.csv", target="y", holdout=0.4, output=Path("m.json"))
faircube.measure("a.csv", favorable="y=1", level=0.9)
faircube.discover("a.csv", advers="y=1")
faircube.measure("a.csv", depth=2)
faircube.count("a.csv", weight=3)
"""


def test_the_generated_keywords_are_current():
    tool = runpy.run_path(str(ROOT / "tools" / "generate_options.py"))
    assert tool["TARGET"].read_text() == tool["generated"](), "Run: make generate"


@pytest.mark.slow
@pytest.mark.parametrize("editable", [False, True], ids=["wheel", "editable"])
def test_mypy_and_pyright_reject_a_wrong_keyword(editable, tmp_path):
    unwanted = shutil.ignore_patterns(".*", "build", "*.egg-info", "tests", "benchmarks", "docs")
    project = shutil.copytree(ROOT, tmp_path / "project", symlinks=True, ignore=unwanted)
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    install = ["pip", "--python", python, "install", "--quiet", "--no-deps"]
    isolated = {"cwd": tmp_path / "work", "env": {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}}
    subprocess.run(
        [sys.executable, "-m", *install, *(["--editable"] if editable else []), project], check=True
    )
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "program.py").write_text(PROGRAM)
    for checker in (["mypy", "--python-executable"], ["pyright", "--pythonpath"]):
        command = [sys.executable, "-m", *checker, python, "program.py"]
        said = subprocess.run(command, capture_output=True, text=True, **isolated).stdout
        errors = [line for line in said.splitlines() if "program.py:" in line and "error" in line]
        assert [line.split("program.py:")[1].split(":")[0] for line in errors] == ["9", "10", "11"]
        assert "advers" in errors[0]
