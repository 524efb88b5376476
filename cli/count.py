"""`faircube count`."""

from __future__ import annotations

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.presenting import present
from faircube.engine.settings.commands import COUNT


@with_flags_of(COUNT)
def count(source: SourceArgument, **options: object) -> None:
    """Count every frequent context, with no statistics.

    Example: faircube count loans.csv --depth 2 --output counts.parquet
    """
    present(COUNT, source, options)
