"""`faircube indirect`."""

from __future__ import annotations

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.presenting import present
from faircube.engine.settings.commands import INDIRECT


@with_flags_of(INDIRECT)
def indirect(source: SourceArgument, **options: object) -> None:
    """Bound the gap for a group that the records do not name.

    Example: faircube indirect loans.csv --adverse deny=yes --background betas.csv
    """
    present(INDIRECT, source, options)
