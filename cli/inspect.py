"""`faircube inspect`."""

from pathlib import Path

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.present import present, tell
from faircube.engine.commands.on_sources import INSPECT

_DEFAULT = Path("audit.toml")


@with_flags_of(INSPECT)
def inspect(source: SourceArgument, **options: object) -> None:
    data = present(INSPECT, source, options)
    if options["output"] or options["format"]:
        return
    if _DEFAULT.exists():
        tell(f"{_DEFAULT} exists, and was left as it is. To write another, add --output NAME.toml.")
    else:
        from faircube.engine.commands.output import write_file
        from faircube.engine.settings.consent import addresses_in

        write_file(data, _DEFAULT, None)
        consent = " --connect" if addresses_in(data.manifest.settings) else ""
        lacking = data.audit_file.lacking if data.audit_file else []
        step = f"Set {'; and '.join(lacking)} in it" if lacking else "Check it"
        tell(f"Wrote {_DEFAULT}. {step}, then run: faircube review {_DEFAULT}{consent}")
