"""`faircube discover`."""

from __future__ import annotations

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.presenting import present
from faircube.engine.settings.commands import DISCOVER


@with_flags_of(DISCOVER)
def discover(source: SourceArgument, **options: object) -> None:
    """Search every context for a group that was treated worse.

    Example: faircube discover loans.csv --adverse deny=yes --protected sex
    """
    present(DISCOVER, source, options)
