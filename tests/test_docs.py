"""The manual's commands run, and it covers what the code declares."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import slow

from faircube.cli.main import app
from faircube.engine import limits
from faircube.engine.settings.catalogue import OPTIONS, flag_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"bash": ["bash", "-euc"], "python": [sys.executable, "-c"]}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [p if p.name == "README.md" else slow(p) for p in PAGES if RUNNERS.keys() & dict(blocks(p))],
    ids=lambda page: page.name,
)
def test_commands_run_and_print_what_the_page_shows(page, tmp_path):
    (tmp_path / "engine").symlink_to(ROOT / "engine")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = ""
    for language, code in blocks(page):
        if language in RUNNERS:
            done = subprocess.run(
                [*RUNNERS[language], code],
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            printed = done.stdout
        elif language == "text":
            assert code in printed


def test_every_command_option_and_limit_is_documented():
    readme, options = (ROOT / "README.md").read_text(), (ROOT / "docs/options.md").read_text()
    for command in app.registered_commands:
        assert f"| `{command.name or command.callback.__name__}`" in readme
    assert "| `rules train`" in readme
    for option in OPTIONS:
        is_no_flag = option in ("id", "sql", "dialect")
        assert is_no_flag or re.search(f"`{flag_of(option)}[ `]", options), option
    stated = (ROOT / "docs/limits.md").read_text()
    assert all(f"{value:,}" in stated for name, value in vars(limits).items() if name.isupper())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(["faircube", *file.parent.relative_to(ROOT).parts])
        for folder in ("sql", "engine", "cli")
        for file in (ROOT / folder).rglob("__init__.py")
    }
    assert found | {"faircube"} == set(listed)
