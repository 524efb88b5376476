"""`faircube demo`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from faircube.cli.presenting import present, tell
from faircube.engine.demos import find_demo
from faircube.engine.study.commands import DISCOVER


def demo(dataset: Annotated[str, typer.Argument(help="adult or german.")] = "adult") -> None:
    """See what faircube does, on bundled data."""
    chosen = find_demo(dataset)
    print(f"$ {chosen.command}\n")
    sys.stdout.flush()
    tell(chosen.about)
    present(DISCOVER, chosen.source, chosen.options)
