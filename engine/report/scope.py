"""What a first page says of which records were audited, and which were not."""

import textwrap
from pathlib import PurePath

from faircube.engine.records.ledger import COUNTED_AS_A_VALUE, REASONS
from faircube.engine.report.labels import Labels
from faircube.engine.report.provenance import without_folders
from faircube.engine.report.wording import percent
from faircube.engine.result.manifest import Manifest
from faircube.engine.settings.urls import is_url

_LONGEST_QUERY = 240
PLAIN_REASONS = REASONS | {"outside_where": "outside the filter"}


def scope(manifest: Manifest) -> list[tuple[str, str]]:
    if (ledger := manifest.records) is None:
        return []
    about, labels = manifest.about, Labels.of(manifest.heading.label)
    noun = labels.terms.get("records", "records")
    filters = list(about.filters.values()) or manifest.settings.get("where") or []
    if len(filters) > 1:
        filters = [f"({words})" if " or " in words.lower() else words for words in filters]
    if query := manifest.settings.get("query"):
        shown = textwrap.shorten(without_folders(query, manifest), _LONGEST_QUERY, placeholder=" …")
        filters = [*filters, f"what this query selects: {shown}"]
    aside = [f"{n:,} {PLAIN_REASONS[why]}" for why, n in ledger.set_aside.items() if n]
    # Records that have no group at all are set aside, and each attribute's count has them too.
    among = ledger.used + ledger.set_aside.get("unknown_group", 0)
    unknown = [
        f"{labels.column(name)} for {n:,} ({percent(n / among)})"
        for name, n in ledger.unknown_groups.items()
        if n
    ]
    used = f"{ledger.used:,} of the {ledger.read:,}" if aside else f"all {ledger.used:,}"
    source = source_name(manifest)
    entries = [
        ("population", f"{used} {noun} {'that the query gave from' if query else 'in'} {source}"),
        ("filter", " and ".join(filters)),
        ("period", _period(manifest, labels)),
        ("excluded", "; ".join(aside)),
    ]
    if ledger.unknown_groups:
        said = [f"{'; '.join(unknown)}; these are on neither side"] if unknown else []
        notes = (note.partition(COUNTED_AS_A_VALUE) for note in manifest.notes)
        said += [start + words for start, words, _ in notes if words]
        entries.append(("group unknown", ". ".join(said)))
    if weight := manifest.settings.get("weight"):
        entries.append(("weight", f"each row stands for as many {noun} as {weight} says"))
    if model := manifest.settings.get("model"):
        beside = ", set beside the recorded ones" if about.recorded else ""
        shown = textwrap.shorten(without_folders(model, manifest), _LONGEST_QUERY, placeholder=" …")
        entries.append(("decisions", f"those of the model {shown}{beside}"))
    return [entry for entry in entries if entry[1]]


def _period(manifest: Manifest, labels: Labels) -> str:
    found = "; ".join(
        labels.column(name) + (f" is {first}" if first == last else f" runs from {first} to {last}")
        for name, (first, last) in manifest.about.periods.items()
    )
    stated = labels.terms.get("period")
    return f"{stated} ({found})" if stated and found else stated or found


def source_name(manifest: Manifest) -> str:
    source, table = manifest.settings["source"], manifest.settings.get("table")
    if source in (None, "-"):
        return table or "a table in memory"
    is_remote = is_url(source) and ":///" not in source
    return (f"{table} of " if table else "") + (source if is_remote else PurePath(source).name)
