"""`faircube ll144`."""

from __future__ import annotations

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.presenting import present
from faircube.engine.settings.commands import LL144


@with_flags_of(LL144)
def ll144(source: SourceArgument, **options: object) -> None:
    """Give the bias-audit tables of New York City's Local Law 144.

    Example: faircube ll144 hires.csv --favourable hired=yes --sex sex --race race
    """
    present(LL144, source, options)
