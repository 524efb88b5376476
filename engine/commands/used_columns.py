"""Tells, from names alone, which of a source's columns a run can look at."""

from pathlib import Path

from faircube.engine.records.people import read_for_people
from faircube.engine.settings.catalogue import variant_of
from faircube.engine.settings.role_hints import dates_a_decision
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.databases.pull import named_columns
from faircube.engine.sources.hmda import group_codes

# Each of these reads, checks or writes columns that no option names.
_READ_ANY = ("query", "join", "model", "baseline", "challenge", "outcome", "weight", "bisg")


def used_columns(names: list[str], settings: Settings) -> set[str]:
    """All of them, except for a plain `measure` of decisions whose SQL is not kept."""
    given = settings.as_dict
    is_plain = settings.command == "measure" and not variant_of(settings.command, given)
    if _keeps_sql(settings) or not is_plain or any(map(given.get, _READ_ANY)):
        return set(names)
    # A preset says how to read and to word many columns, which is no use of them.
    given |= {"missing": [], "label": []}
    given["bins"] = [entry for entry in given["bins"] if not entry.endswith("=values")]
    defined = [entry.partition("=")[0].strip() for entry in settings.source.define]
    unnamed = read_for_people([*names, *defined]) | group_codes(names)
    return named_columns(names, given) | {x for x in names if x in unnamed or dates_a_decision(x)}


def _keeps_sql(settings: Settings) -> bool:
    """The SQL of the records gives every column's type, and so does a copy of them."""
    output = settings.output
    chosen = output.format or (Path(output.output).suffix[1:] if output.output else "table")
    is_asked = output.save or output.save_records or output.show_sql
    return bool(settings.is_kept or is_asked or chosen not in ("table", "csv", "parquet"))
