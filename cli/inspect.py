"""`faircube inspect`."""

from __future__ import annotations

from pathlib import Path

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.presenting import present, tell
from faircube.engine.settings.commands import INSPECT

_DEFAULT = Path("audit.toml")


@with_flags_of(INSPECT)
def inspect(source: SourceArgument, **options: object) -> None:
    """Profile a table, suggest its roles, and write them to audit.toml.

    Example: faircube inspect loans.csv
    """
    result = present(INSPECT, source, options)
    if options["output"] or options["format"]:
        return
    if _DEFAULT.exists():
        tell(f"{_DEFAULT} exists, and was left as it is. To write another, add --output NAME.toml.")
    else:
        result.write(_DEFAULT)
        tell(f"Wrote {_DEFAULT}. Check it, then run: faircube measure {_DEFAULT}")
