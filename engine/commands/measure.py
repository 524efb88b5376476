"""`measure`: a plain audit or, by its options, a funnel, a benchmark or an estimate."""

from faircube.engine.commands import audit
from faircube.engine.commands.command import Implementation
from faircube.engine.progress import Progress
from faircube.engine.report.blocks import Card, View
from faircube.engine.report.wording import Row
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Manifest
from faircube.engine.settings.catalogue import variant_of
from faircube.engine.settings.settings import Settings


def _implementation(variant: str | None) -> Implementation:
    """Each is imported only when it is needed."""
    if variant == "stages":
        from faircube.engine.commands import funnel

        return funnel.IMPLEMENTATION
    if variant == "benchmark":
        from faircube.engine.commands import benchmark

        return benchmark.IMPLEMENTATION
    if variant == "probability":
        from faircube.engine.commands import membership

        return membership.IMPLEMENTATION
    return audit.IMPLEMENTATION


def run(settings: Settings, progress: Progress) -> ResultData:
    return _implementation(variant_of(settings.command, settings.as_dict)).run(settings, progress)


def _view(data: ResultData, full: bool) -> View:
    return _implementation(data.manifest.variant).view(data, full)


def _recount(manifest: Manifest, row: Row) -> str | None:
    recount = _implementation(manifest.variant).recount
    assert recount
    return recount(manifest, row)


def _card(manifest: Manifest, row: Row) -> Card:
    card = _implementation(manifest.variant).card
    assert card
    return card(manifest, row)


IMPLEMENTATION = Implementation(run, _view, _recount, _card)
