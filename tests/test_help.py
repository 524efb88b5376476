"""Help fits a screen and its examples run; a shell completes commands, flags and choices."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer.main

from faircube.cli.main import app


def walk(command, path=(), parent=None):
    settings = command.context_settings
    context = command.context_class(command, parent, ("faircube", *path)[-1], **settings)
    yield " ".join(path), context
    for name, within in getattr(command, "commands", {}).items():
        yield from walk(within, (*path, name), context)


CONTEXTS = dict(walk(typer.main.get_command(app)))


@pytest.fixture
def shown(monkeypatch, capsys):
    def show(name, flag="--help", columns=80):
        monkeypatch.setenv("COLUMNS", str(columns))
        assert (
            CONTEXTS[""].command.main([*name.split(), flag], "faircube", standalone_mode=False) == 0
        )
        return capsys.readouterr().out

    return show


def examples_in(text):
    block = text.partition("Examples:\n")[2].partition("\n\n")[0].replace("\\\n", "")
    return [words[1:] for line in block.splitlines() if (words := shlex.split(line, comments=True))]


@pytest.mark.parametrize("name", CONTEXTS)
def test_help_fits_a_screen_and_help_all_has_every_name_whole(name, shown):
    brief, flags = shown(name), [x for each in CONTEXTS[name].command.params for x in each.opts]
    assert len(brief.splitlines()) <= 50 and shown(name, "-h") == brief
    for columns in (80, 40):
        full = shown(name, "--help-all", columns)
        listed = re.findall(r"^  (--[\w-]+)(?:, (--[\w-]+))?", full, re.MULTILINE)
        assert {x for pair in listed for x in pair if x} == {x for x in flags if x[:2] == "--"}
        assert not re.search(r"<\w+>|…|None", full)
        assert examples_in(full) == examples_in(brief)
        # An example is broken only between options.
        prose = re.sub(r"(?s)Examples:.*?\n\n", "", full) if columns < 80 else full + brief
        assert max(map(len, prose.splitlines())) <= columns
    assert (shown(name, "--help-all") == brief) != ("--help-all" in brief)


@pytest.mark.parametrize("name", CONTEXTS)
def test_the_examples_are_well_formed(name, shown):
    examples = examples_in(shown(name))
    assert 2 <= len(examples) <= 3 and any(" ".join(x).startswith(name) for x in examples)
    for words in examples:
        depth = 2 if words[0] == "rules" else 1
        CONTEXTS[" ".join(words[:depth])].command.make_context("faircube", words[depth:])


@pytest.mark.slow
@pytest.mark.parametrize("name", CONTEXTS)
def test_the_examples_run_in_an_empty_folder(name, shown, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for words in examples_in(shown(name)):
        cli(*words)


def test_an_unknown_option_points_to_all_the_options(cli):
    said = cli("measure", "demo:pay", "--treshold", "5%", status=2).stderr
    assert "--threshold" in said and "faircube measure --help-all" in said


def started(*arguments, status=0, **variables):
    """What a real process prints, which must not have loaded a heavy library."""
    command = [sys.executable, "-X", "importtime", "-m", "faircube", *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == status and "Error:" not in done.stderr
    assert not re.search(r"\| +(duckdb|polars|numpy|scipy|sqlglot)\n", done.stderr)
    return done.stdout


def test_help_and_completion_load_no_heavy_library():
    assert "\nJudging:\n" in started("discover", "--help-all")
    asked = {"COMP_WORDS": "faircube rules correct --method ", "COMP_CWORD": "4"}
    offered = started(_FAIRCUBE_COMPLETE="complete_bash", **asked)
    assert offered.split() == ["direct", "semi-indirect", "indirect"]


# Each loads the script that the command gives it, and prints what it offers for the line in $LINE.
SHELLS = {
    "bash": 'eval "$(faircube --show-completion)"; COMP_WORDS=($LINE); '
    'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _faircube_completion faircube; echo "${COMPREPLY[@]}"',
    "zsh": 'compdef() {}; _arguments() { echo $@ }; eval "$(faircube --show-completion)"; '
    "words=(${=LINE}); CURRENT=$#words; _faircube_completion",
    "fish": 'faircube --show-completion | source; complete -C "$LINE"',
}


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "faircube").write_text(f'#!/bin/bash\nexec "{sys.executable}" -m faircube "$@"\n')
    (tmp_path / "faircube").chmod(0o755)
    env = os.environ | {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(tmp_path),
    }
    wanted = {"disc": "discover", "measure --thresh": "--threshold", "measure --worse l": "lower"}
    for line, word in wanted.items():
        command, env["LINE"] = [shell, "-c", SHELLS[shell]], f"faircube {line}"
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert word in done.stdout and not done.stderr


@pytest.mark.slow
def test_fish_is_told_when_to_offer_files():
    asked = {"_TYPER_COMPLETE_FISH_ACTION": "is-args", "_TYPER_COMPLETE_ARGS": "faircube measure x"}
    started(status=1, _FAIRCUBE_COMPLETE="complete_fish", **asked)
