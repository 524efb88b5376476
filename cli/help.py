"""Lays out --help, which fits one screen, and --help-all.

A command's docstring has its summary, then any more paragraphs. A paragraph with lines that start
`$ ` is an example, under its caption. An option with no panel is one that most runs use.
"""

import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from typer.core import TyperCommand, TyperGroup

NAMES = ["--help", "-h", "--help-all"]
_WIDEST, _WIDEST_NAME, _NARROWEST_TEXT = 100, 23, 30
_TERMS = {
    "CONDITION": 'A CONDITION is like denied=1, action=3,7 or "age >= 62".',
    "COLS": "COLS is a list of columns, like score,dti.",
}


class _Helpful:
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["help_all"] = "--help-all" in args
        try:
            return super().parse_args(ctx, args)  # type: ignore[misc, no-any-return]
        except Exception as error:
            # Typer's message ends by naming the first of these, which must show every option.
            if hasattr(error, "option_name"):
                ctx.help_option_names = ["--help-all"]
            raise

    def get_usage(self: Any, ctx: Any) -> str:
        arguments = (x for x in self.params if x.param_type_name == "argument")
        takes = [x.metavar if x.required else f"[{x.metavar}]" for x in arguments]
        takes += ["COMMAND"] * isinstance(self, TyperGroup)
        return " ".join(["Usage:", ctx.command_path, *takes, "[OPTIONS]"])

    def get_help(self, ctx: Any) -> str:
        width = min(shutil.get_terminal_size().columns, _WIDEST) - 1
        return "\n\n".join(_blocks(self, ctx, width))


class HelpfulCommand(_Helpful, TyperCommand):
    """A command with this help."""


class HelpfulGroup(_Helpful, TyperGroup):
    """A group of commands with this help."""


def _blocks(command: Any, ctx: Any, width: int) -> Iterator[str]:
    arguments = [x for x in command.params if x.param_type_name == "argument"]
    options = [x for x in command.params if x.param_type_name == "option"]
    within = getattr(command, "commands", {})
    yield _filled(command.get_usage(ctx), width)
    paragraphs = command.help.split("\n\n")
    yield _filled(" ".join(x for x in paragraphs if "\n$ " not in x), width)
    examples = (line for x in paragraphs if "\n$ " in x for line in _example(x, width))
    yield "\n".join(["Examples:", *examples])

    is_all = ctx.meta["help_all"]
    shown = [x for x in options if is_all or not x.rich_help_panel]
    panels: dict[str, list[tuple[str, str]]] = {}
    for name, each in within.items():
        summary = each.help.partition("\n")[0]
        panels.setdefault(each.rich_help_panel or "Commands", []).append((name, summary))
    for each in arguments:
        panels.setdefault("Arguments", []).append((each.metavar, each.help))
    for each in shown:
        name = ", ".join(each.opts if is_all else each.opts[:1]) + (
            "" if each.is_flag else f" {each.metavar}"
        )
        panels.setdefault(each.rich_help_panel or "Options", []).append((name, each.help))
    for title, rows in panels.items():
        yield "\n".join([f"{title}:", *_table(rows, width)])

    last = [said for term, said in _TERMS.items() if any(x.metavar == term for x in shown)]
    if within:
        last.append(f"For a command's options: {ctx.command_path} COMMAND --help")
    elif len(shown) < len(options):
        last.append(f"For all {len(options)} options: {ctx.command_path} --help-all")
    if last:
        yield "\n".join(_filled(line, width) for line in last)


def _filled(text: str, width: int, first: str = "", rest: str = "") -> str:
    """No word is split, so that an option's name can always be read and copied."""
    wrapper = textwrap.TextWrapper(
        width, first, rest, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(" ".join(text.split()))


def _example(paragraph: str, width: int) -> Iterator[str]:
    """A command is wrapped before an option, so that it can be pasted into a shell."""
    caption, *commands = paragraph.split("\n$ ")
    yield _filled(caption, width, "  # ", "  # ")
    for command in commands:
        line, *parts = re.split(r" (?=--)", " ".join(command.split()))
        line = f"  {line}"
        for part in parts:
            if len(f"{line} {part} \\") > width:
                yield f"{line} \\"
                line = " " * 5
            line += f" {part}"
        yield line


def _table(rows: Sequence[tuple[str, str]], width: int) -> Iterator[str]:
    indent = 4 + max((len(name) for name, _ in rows if len(name) <= _WIDEST_NAME), default=2)
    indent = indent if width - indent >= _NARROWEST_TEXT else 6
    for name, text in rows:
        if len(start := f"  {name}  ") > indent:
            yield start.rstrip()
            start = ""
        yield _filled(text, width, start.ljust(indent), " " * indent)
