"""`faircube measure`."""

from __future__ import annotations

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.presenting import present
from faircube.engine.settings.commands import MEASURE


@with_flags_of(MEASURE)
def measure(source: SourceArgument, **options: object) -> None:
    """Test whether each group was treated worse overall.

    Example: faircube measure loans.csv --adverse deny=yes --protected race
    """
    present(MEASURE, source, options)
