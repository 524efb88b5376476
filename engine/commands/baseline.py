"""--baseline: what an audit takes from an earlier case, which may be someone else's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import polars as pl

from faircube.engine.audit.question import Question
from faircube.engine.audit.timeline import timeline
from faircube.engine.backends.confinement import check_select
from faircube.engine.backends.database import QueryError
from faircube.engine.errors import InputError
from faircube.engine.files import local_path
from faircube.engine.records.binning import Bins, bins_entry, parse_bins
from faircube.engine.records.inherited import Headline, Inherited
from faircube.engine.records.records import Population
from faircube.engine.records.schema import Schema
from faircube.engine.result.case import MANIFEST, Case, DamagedCase
from faircube.engine.result.manifest import About
from faircube.engine.settings.catalogue import flag_of
from faircube.engine.settings.chosen import Chosen
from faircube.engine.settings.model_specs import mentions
from faircube.engine.settings.parsers import Lenient
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.spec import AuditSpec
from faircube.engine.settings.support import check_support
from faircube.engine.sources.checksums import digest
from faircube.engine.stamps import stamped
from faircube.sql import quoting
from faircube.sql.quoting import Predicate

_QUESTION = (
    *("adverse", "favourable", "truth", "errors", "outcome", "worse", "log"),
    *("protected", "reference"),
)
_OPTION = "--baseline"


def as_baseline_chose(settings: Settings) -> Settings:
    """Take what any baseline was given, or chose, for the options that are left open here."""
    if not settings.roles.baseline or settings.is_of_case:
        return settings
    then = Case.open(local_path(settings.roles.baseline)).manifest
    stored = {x.name: then.settings.get(x.name) for x in fields(Chosen)}
    lenient, spec = then.lenient.get("reference", ()), AuditSpec(settings)
    stored["reference"] = [Lenient(x) if x in lenient else x for x in stored["reference"] or ()]
    chosen = then.chosen
    if then.settings.get("weight") != settings.roles.weight:
        # The baseline says nothing of another weight.
        chosen, stored["weight_kind"] = replace(chosen, weight_kind=""), None
    given = {name: x for name, x in stored.items() if x and x != ["auto"] and not spec.has(name)}
    settings = settings.following(chosen, given)
    try:
        check_support(settings)
    except InputError as error:
        taken = " and ".join(map(flag_of, given))
        raise InputError(f"This audit takes {taken} from its baseline. {error}") from error
    return settings


def population_of(schema: Schema, settings: Settings) -> Population:
    """With what it inherits from any baseline."""
    population = Population.of(schema, settings)
    if not settings.roles.baseline:
        return population
    case = Case.open(local_path(settings.roles.baseline))
    stamps = stamped(case.folder / name for name in (MANIFEST, "findings.parquet"))
    if edited := next(case.edits(), None):
        raise DamagedCase(case.folder, edited[0], "it does not match its checksum")
    rows = _headlines(case, schema.notes)
    _check_question(case, settings, rows["context"].to_list())
    inherited = Inherited(
        bands=_bands(case, schema),
        headlines=tuple(_checked(case, row, schema) for row in rows.iter_rows(named=True)),
        is_same_input=_is_same_input(case, schema),
    )
    # So a case of this audit holds their checksums, and no output replaces them.
    schema.db.log.has_read(stamps)
    return replace(population, inherited=inherited)


def about_planned(about: About, question: Question, overall: pl.DataFrame) -> About:
    """With the order of any dates; and with a baseline's rows told apart from the strata."""
    inherited, counted = question.records.population.inherited, set(overall["id"])
    headlines = [each for each in inherited.headlines if each.id in counted]
    items = [item for each in headlines for item in each.items]
    own = overall.filter(pl.col("inherited").is_null()) if "inherited" in overall else overall
    return replace(
        about,
        planned=own["context"].unique(maintain_order=True).to_list(),
        timeline=timeline(question.by),
        baseline=[each.id for each in headlines],
        baseline_untested=len(inherited.headlines) - len(headlines),
        baseline_is_same=inherited.is_same_input,
        items=list(dict.fromkeys([*about.items, *(item.sql for item in items)])),
        phrases={item.sql: item.words for item in items} | about.phrases,
    )


def _headlines(case: Case, notes: list[str]) -> pl.DataFrame:
    """With those that it inherited itself, which its own search left out."""
    about, command = case.manifest.about, case.manifest.command
    if command not in ("measure", "discover"):
        raise InputError(
            f"{_OPTION} takes a case of measure or discover, and {case.folder} is of {command}."
        )
    if variant := case.manifest.variant:
        raise InputError(f"{_OPTION} does not take {case.folder}, which was run with --{variant}.")
    is_own = pl.col("headline") if about.search else pl.lit(False)
    try:
        rows = case.data.tables["findings"].filter(is_own | pl.col("id").is_in(about.baseline))
        names = pl.col("id", "protected", "reference", "context").cast(pl.String)
        found = rows.select(names, is_own.alias("own")).drop_nulls().collect()
    except pl.exceptions.PolarsError as error:
        raise DamagedCase(case.folder, "findings.parquet", str(error).splitlines()[0]) from error
    if about.search and (held := found["own"].sum()) < about.search.headlines:
        notes.append(
            f"The baseline was saved with --top, and holds only {held:,} of its "
            f"{about.search.headlines:,} headlines. The others are not tested again."
        )
    return found.unique("id", keep="first", maintain_order=True)


def _check_question(case: Case, settings: Settings, contexts: list[str]) -> None:
    then, now = (
        each | {"reference": case.manifest.chosen.references(each.get("reference") or ())}
        for each in (case.manifest.settings, settings.as_dict)
    )
    differences = [
        f"{flag_of(name)} was {_said(name, then)}, and is now {_said(name, now)}"
        for name in _QUESTION
        if _said(name, then) != _said(name, now)
    ]
    before, after = _definitions(then), _definitions(now)
    texts = [*contexts, *(_said(name, then) for name in _QUESTION)]
    # A definition can read only those before it.
    for name in reversed(before):
        if any(mentions(text, name) for text in texts):
            texts.append(before[name])
            if after.get(name, before[name]) != before[name]:
                differences.append(
                    f"{name} was defined as {before[name]}, and now as {after[name]}"
                )
    if differences:
        raise InputError(
            f"The baseline {case.folder} asked a different question: {'; '.join(differences)}."
        )


def _said(name: str, settings: Mapping[str, Any]) -> str:
    value = settings.get(name)
    if name == "errors" and settings.get("truth"):
        value = value or "false-adverse"
    if isinstance(value, list):
        value = " and ".join(sorted(map(str, value)))
    return "given" if value is True else str(value or "not given")


def _definitions(settings: Mapping[str, Any]) -> dict[str, str]:
    entries = (str(entry).partition("=") for entry in settings.get("define") or ())
    return {name.strip(): sql.strip() for name, _, sql in entries}


def _bands(case: Case, schema: Schema) -> dict[str, Bins]:
    bands = {}
    for name, cut in case.manifest.bands.items():
        if cut and name in schema.columns:
            try:
                bands[name] = parse_bins(schema.columns[name], bins_entry("", cut)[1:])
            except InputError:
                schema.notes.append(f"The baseline's bands do not fit what {name} now holds.")
    return bands


def _checked(case: Case, row: Mapping[str, Any], schema: Schema) -> Headline:
    """Its groups are only looked up among this audit's own, so just its context is ever run."""
    about, context = case.manifest.about, row["context"]
    who, whom, where = (about.words(row[x]) for x in ("protected", "reference", "context"))
    try:
        if not all(map(quoting.is_plain, context.split())):
            raise InputError("Its SQL holds control characters.")
        if schema.expression(context, _OPTION)[1] != "BOOLEAN" or context == "TRUE":
            raise InputError("It is not a condition on the records.")
        check_select(schema.db.rows, select := f"SELECT 1 FROM {schema.relation} WHERE ({context})")
        schema.db.check(select)
        schema.db.types(select)
    except (InputError, QueryError) as error:
        reason = error.reason if isinstance(error, QueryError) else str(error)
        raise InputError(
            f"The baseline's headline where {where} cannot be counted in these records. "
            + reason.removeprefix(f"{_OPTION}: ")
        ) from error
    return Headline(
        id=row["id"],
        protected=row["protected"],
        reference=row["reference"],
        context=Predicate(context, where),
        items=tuple(Predicate(item, about.words(item)) for item in about.items_of(context)),
        words=f"{who}, against {whom}, where {where}",
    )


def _is_same_input(case: Case, schema: Schema) -> bool:
    stored, piped = case.manifest.settings, (schema.origin or {}).get("sha256")

    def holds_records(path: str) -> bool:
        is_model = bool(path) and str(stored.get("model")).startswith(path)
        is_case = str(Path(path).parent) == stored.get("baseline")
        return not (is_model or is_case or path.lower().endswith(".toml"))

    objects = schema.db.log.objects
    if any(objects.get(x.url or "") == (x.bytes, x.etag) for x in case.manifest.inputs):
        return True
    inputs = [x for x in case.manifest.inputs if x.sha256 and holds_records(x.path or "")]
    # Only a file of the same size can be the same, which spares reading the others.
    sizes, stamps = {each.bytes for each in inputs}, schema.db.log.stamps
    now = {digest(file) for file, (size, _) in stamps.items() if size and size in sizes}
    return any(each.sha256 in {piped, *now} for each in inputs)
