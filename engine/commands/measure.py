"""`measure` and `discover`: a plain audit, a funnel, a benchmark or an estimate."""

from faircube.engine.commands import audit, benchmark, funnel, membership
from faircube.engine.commands.baseline import as_baseline_chose
from faircube.engine.commands.command import Implementation
from faircube.engine.progress import Progress
from faircube.engine.report.audit import both_errors, page
from faircube.engine.report.audit import funnel as steps
from faircube.engine.report.blocks import View
from faircube.engine.result.data import ResultData
from faircube.engine.settings.catalogue import variant_of
from faircube.engine.settings.settings import Settings

_RUNS = {
    None: audit.run,
    "stages": funnel.run,
    "benchmark": benchmark.run,
    "probability": membership.run,
}


def run(settings: Settings, progress: Progress) -> ResultData:
    settings = as_baseline_chose(settings)
    return _RUNS[variant_of(settings.command, settings.as_dict)](settings, progress)


def view(data: ResultData, full: bool) -> View:
    if not data.manifest.audits:
        return page.view(data, full)
    return (steps.view if data.manifest.variant else both_errors.view)(data, full)


IMPLEMENTATION = Implementation(run, view, page.recount, page.card)
