"""From a case back to its command, its settings and its records."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from faircube.engine.commands.command import Command
from faircube.engine.commands.source import open_schema
from faircube.engine.errors import InputError
from faircube.engine.files import scratch_folder, written_together
from faircube.engine.progress import Progress
from faircube.engine.records.binning import bins_entry
from faircube.engine.records.schema import Schema
from faircube.engine.result.case import Case, is_case
from faircube.engine.settings.bundled import is_bundled
from faircube.engine.settings.consent import check_consent
from faircube.engine.settings.options import Source
from faircube.engine.settings.parsers import Kept, KeptDepth, Lenient
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.settings_file import is_path_setting, joined_at
from faircube.engine.settings.urls import database_path, is_url, masked
from faircube.engine.sources.checksums import digests
from faircube.engine.sources.connection import open_source
from faircube.sql.records import filtered

_FROM_THE_USER = (
    *("model", "run_model", "trust_pickle", "connect", "pull"),
    *("threads", "memory_limit"),
)


def settings_of(case: Case, command: Command, asked: Settings, **more: object) -> Settings:
    """The audit as it was run. `asked` has what the user says now: the source, and consent."""
    if case.is_comparison:
        return command.settings(_pair_of(case, asked), {}).following(case.manifest.chosen, {})
    options: dict[str, Any] = {}
    about = case.manifest.about
    for name, option in command.options.items():
        value = case.manifest.settings.get(name)
        if not option.is_setting or name == "preset" or value in (None, []):
            continue
        if name == "join":
            value = [joined_at(entry, case.located) for entry in value or ()]
        elif isinstance(value, list):
            value = [Lenient(x) if x in case.manifest.lenient.get(name, ()) else x for x in value]
        elif isinstance(value, str) and value.startswith("<Python"):
            if name != "model" or asked.modelling.model is None:
                hint = "Give it again with --model." if name == "model" else "Save it from a file."
                raise InputError(f"The {name} of this case was a Python object. {hint}")
        elif is_path_setting(name, value):
            value = case.located(value)
        options[name] = value
    if case.manifest.settings.get("depth_is_auto") and isinstance(options.get("depth"), int):
        options["depth"] = KeptDepth(options["depth"])
    # An older case is judged as today's methods would choose.
    if about.estimator and "control_method" in command.options and case.has_todays_methods:
        options["control_method"] = about.estimator
    if case.manifest.settings.get("preset") == "hmda" and "layout" in command.options:
        # Earlier releases read such a file without HMDA's rules, and so could misread it.
        options.setdefault("layout", "hmda")
    named = options | {"source": _named_source(case)}
    check_consent({k: v for k, v in named.items() if k not in asked.given}, asked.given)
    # With the same bands, a changed record changes only the findings that it is in.
    if command.keeps_bands:
        # Bands would take the place of a --bins that makes a control a line.
        bands = (each for each in case.manifest.bands.items() if each[0] not in about.numbers)
        cuts = (Kept(bins_entry(name, cut)) for name, cut in bands if cut)
        options["bins"] = [*options.get("bins", ()), *cuts]
    options |= {
        n: asked.given[n] for n in _FROM_THE_USER if n in asked.given and n in command.options
    }
    settings = command.settings(_source_of(case, asked), options | more, is_of_case=True)
    ledger = case.manifest.records
    dropped = not case.has_todays_methods and ledger and ledger.set_aside.get("not_positive")
    return settings.following(case.manifest.chosen, {}, drops_zeros=bool(dropped))


def _pair_of(case: Case, asked: Settings) -> tuple[str, ...]:
    if asked.reopening.source is not None:
        raise InputError(f"{case.folder} compares two cases, so it has no source. Drop --source.")
    places = tuple(case.located(case.manifest.settings[side]) for side in ("old", "new"))
    if gone := [place for place in places if not is_case(place)]:
        raise InputError(f"A case that was compared is no longer at {gone[0]}. Put it back there.")
    return places


def _named_source(case: Case) -> Any:
    source = case.manifest.settings["source"]
    return database_path(source, case.folder) or source


def _source_of(case: Case, asked: Settings) -> object:
    if asked.reopening.source is not None:
        return asked.reopening.source
    source = _named_source(case)
    if source in (None, "-") or str(source).lower().endswith(".toml"):
        raise InputError("This case was made from a frame, a connection or a pipe. Give --source.")
    if is_bundled(source) or is_url(source):
        return source
    place = case.located(source)
    if not any(mark in place for mark in "*?[") and not Path(place).exists():
        raise InputError(
            f"The source is no longer at {masked(place)}. Say where it is with --source."
        )
    return place


@contextmanager
def reopened(
    case: Case, command: Command, asked: Settings, progress: Progress
) -> Iterator[tuple[Schema, bool]]:
    """A database that has the case's view `records`; and whether its source has changed."""
    with ExitStack() as stack:
        if command.draws_records:
            drawn = stack.enter_context(scratch_folder()) / "records.parquet"
            settings = settings_of(case, command, asked, save_records=drawn)
            # It is read at once, so it cannot wait for the command's own outputs.
            with written_together():
                again = command.run(settings, progress)
            opening = open_source(drawn, Source(), asked.running, progress, confined_to=())
            schema, kept, read = Schema(*stack.enter_context(opening)), [], again.checksums()
        else:
            schema = stack.enter_context(open_schema(settings_of(case, command, asked), progress))
            kept = case.recount.kept
            read = digests(schema.db.log.files, (schema.origin or {}).get("sha256"))
            read |= {url: etag for url, (_, etag) in schema.db.log.objects.items()}
        schema.db.check(select := filtered(f"SELECT * FROM {schema.relation}", kept))
        schema.db.view("records", select)
        # Side files are not read here, so only what is read and is unlike any input counts.
        yield schema, any(now for _, _, now in case.changes(read))
