"""`measure` and `discover`: a plain audit, a funnel, a benchmark or an estimate."""

from importlib import import_module

from faircube.engine.commands.command import Implementation
from faircube.engine.progress import Progress
from faircube.engine.report.audit import both_errors, funnel, page
from faircube.engine.report.blocks import View
from faircube.engine.result.data import ResultData
from faircube.engine.settings.catalogue import variant_of
from faircube.engine.settings.settings import Settings

# Each is imported only when it is needed.
_RUNS = {None: "audit", "stages": "funnel", "benchmark": "benchmark", "probability": "membership"}


def run(settings: Settings, progress: Progress) -> ResultData:
    name = _RUNS[variant_of(settings.command, settings.as_dict)]
    data: ResultData = import_module(f"{__package__}.{name}").run(settings, progress)
    return data


def view(data: ResultData, full: bool) -> View:
    if not data.manifest.audits:
        return page.view(data, full)
    return (funnel.view if data.manifest.variant else both_errors.view)(data, full)


IMPLEMENTATION = Implementation(run, view, page.recount, page.card)
