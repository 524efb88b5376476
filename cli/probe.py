"""`faircube probe`."""

from __future__ import annotations

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.presenting import present
from faircube.engine.settings.commands import PROBE


@with_flags_of(PROBE)
def probe(source: SourceArgument, **options: object) -> None:
    """Ask whether a model decides differently when only the protected columns change.

    Example: faircube probe loans.csv --model model.skops --protected sex --favourable prediction=1
    """
    present(PROBE, source, options)
