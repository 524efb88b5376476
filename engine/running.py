"""Runs a command by name. The heavy libraries are imported only now, so --help is instant."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from faircube.engine.progress import Progress, silent
from faircube.engine.settings.settings import Settings

if TYPE_CHECKING:
    from faircube.engine.result import Result

_MODULES = {
    "count": "counting.count",
    "measure": "discovery.audit",
    "discover": "discovery.audit",
    "inspect": "inspection.inspecting",
    "indirect": "indirect.judging",
    "proxies": "indirect.proxies",
    "probe": "probing.probe",
    "rules train": "rules.training",
    "rules show": "rules.showing",
    "rules correct": "rules.correcting",
    "explain": "case.explaining",
    "query": "case.querying",
    "verify": "case.verifying",
    "ll144": "ll144.tables",
}


def run(settings: Settings, progress: Progress = silent) -> Result:
    from faircube.engine.case.folders import check_folder
    from faircube.engine.output.formats import format_for

    output, name = settings.output, settings.command.name
    format_for(
        Path(output.output) if output.output else None, output.format, settings.command.own_formats
    )
    if output.save:
        check_folder(Path(output.save), output.force)
    command = getattr(import_module(f"faircube.engine.{_MODULES[name]}"), name.split()[-1])
    result: Result = command(settings, progress)
    if output.save:
        progress("Saving the case")
        result.save(output.save, force=output.force)
    return result
