"""`faircube proxies`."""

from __future__ import annotations

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.presenting import present
from faircube.engine.settings.commands import PROXIES


@with_flags_of(PROXIES)
def proxies(source: SourceArgument, **options: object) -> None:
    """Find the columns that give a protected column away.

    Example: faircube proxies loans.csv --protected race --adverse deny=yes
    """
    present(PROXIES, source, options)
