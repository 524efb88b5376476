"""The manual's commands run, and it covers what the code declares.

A block marked `bash` or `python` is run, in a folder that starts empty, and one marked `text` must
be in what the block before it printed. One marked `sh` needs something of the reader's own.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
from helpers import slow
from mortgages import market, public, register

from faircube.cli.main import app
from faircube.engine import limits

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("[RC]*.md")), *sorted((ROOT / "docs").glob("*.md"))]
# .ci/run names the environment in which it installed the wheel.
INSTALLED = os.environ.get("FAIRCUBE_TEST_INSTALLED")
BIN = Path(INSTALLED, "bin") if INSTALLED else Path(sys.executable).parent
RUNNERS = {"bash": ["bash", "-euc"], "python": [str(BIN / "python"), "-c"]}
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page):
    return BLOCK.findall(page.read_text())


def words(text):
    return " ".join(text.split())


def run(language, code, folder):
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "TMPDIR": str(folder)}
    if INSTALLED:
        env.pop("PYTHONPATH", None)
    command = [*RUNNERS[language], code]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    "page",
    [p if p.name == "strata.md" else slow(p) for p in PAGES if RUNNERS.keys() & dict(blocks(p))],
    ids=lambda page: page.name,
)
def test_commands_run_and_print_what_the_page_shows(page, tmp_path):
    printed = ""
    for language, code in blocks(page):
        if language in RUNNERS:
            printed = run(language, code, tmp_path)
        elif language == "text":
            assert words(code) in words(printed), f"{code}\nis not in:\n{printed}"


@pytest.mark.slow
def test_the_commands_for_an_hmda_file_run_on_a_real_one(data, tmp_path):
    shutil.copy(data / "hmda_2024.csv", tmp_path / "hmda.csv")
    commands = [code for page in PAGES for _, code in blocks(page) if " hmda.csv " in code]
    assert commands
    for code in commands:
        run("bash", code, tmp_path)


@pytest.mark.slow
def test_the_recipes_for_a_lender_run_on_a_simulated_market(tmp_path):
    loans = market(0, 600, unfair=True)
    register(loans.head(600), tmp_path / "lar.txt")
    public(loans).drop("applicant_credit_score").write_csv(tmp_path / "market.csv")
    tracts = loans.select("census_tract", "tract_minority_population_percent").unique()
    tracts.write_csv(tmp_path / "tracts.csv")
    for language, code in blocks(ROOT / "docs" / "lending.md"):
        if language == "toml":
            (tmp_path / "audit.toml").write_text(code)
        elif re.search(r" (lar.txt|market.csv) ", code):
            run("bash", code, tmp_path)
    assert "Redlining" in run("bash", "faircube review audit.toml", tmp_path)


@pytest.mark.skipif(not INSTALLED, reason="only .ci/run installs a wheel")
def test_the_wheel_is_what_runs(tmp_path):
    assert INSTALLED in run("python", "import faircube; print(faircube.__file__)", tmp_path)


def test_the_commands_that_need_a_server_or_a_file_are_well_formed():
    shown = (code for page in PAGES for language, code in blocks(page) if language == "sh")
    lines = [x for code in shown for x in code.replace("\\\n", "").splitlines()]
    commands = typer.main.get_command(app).commands
    for name, *arguments in (shlex.split(x)[1:] for x in lines if x.startswith("faircube ")):
        commands[name].make_context(name, arguments)


def test_the_options_page_is_current():
    tool = runpy.run_path(str(ROOT / "tools" / "generate_options_page.py"))
    assert tool["TARGET"].read_text() == tool["generated"](), "Run: make generate"


def test_every_command_page_and_limit_is_documented():
    readme = (ROOT / "README.md").read_text()
    for command in app.registered_commands:
        assert f"| `{command.name or command.callback.__name__}`" in readme
    assert "| `rules train`" in readme
    assert not [page for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name}" not in readme]
    stated = (ROOT / "docs/limits.md").read_text()
    assert all(f"{value:,}" in stated for name, value in vars(limits).items() if name.isupper())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert not broken


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(["faircube", *file.parent.relative_to(ROOT).parts])
        for folder in ("sql", "engine", "cli")
        for file in (ROOT / folder).rglob("__init__.py")
    }
    assert found | {"faircube"} == set(listed)
