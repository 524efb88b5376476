"""`compare`: what changed between two cases."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import polars as pl

from faircube.engine.case import pay_changes, questions
from faircube.engine.case.changes import KEYS, SIDES, audits_of, changes
from faircube.engine.case.shared_people import PAIRED, Period, paired_errors, shared_column
from faircube.engine.case.shifts import shifts
from faircube.engine.commands.command import Implementation
from faircube.engine.commands.on_sources import ON_SOURCES
from faircube.engine.commands.rerun import reopened
from faircube.engine.commands.results import packaged
from faircube.engine.errors import InputError
from faircube.engine.files import local_path
from faircube.engine.progress import Progress
from faircube.engine.report.blocks import View
from faircube.engine.report.views import compare, paygap_changes
from faircube.engine.result.case import Case, counted_files
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About, Manifest
from faircube.engine.settings.chosen import NO_CLUSTER, Chosen
from faircube.engine.settings.parsers import Lenient
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.urls import is_url
from faircube.engine.stamps import check_unchanged, stamped

_SQL = "-- Each of the two cases holds its own SQL.\n"
_FIGURES = ("records_old", "records_new", "partial_old", "partial_new", "same_input")


def run(asked: Settings, progress: Progress) -> ResultData:
    assert isinstance(asked.data, tuple)
    places = [local_path(x) if isinstance(x, (str, Path)) else x for x in asked.data]
    old, new = cases = [Case.open(place) for place in places]
    stamps = stamped(file for case in cases for file in counted_files(case.folder))
    questions.check_comparable(old, new)
    question = questions.question(new.manifest)
    if new.manifest.command == "paygap":
        data, person = _of_returns(old, new, asked), NO_CLUSTER
    else:
        data, person = _of_audits(old, new, asked, progress)
    check_unchanged(stamps, "while it was read")
    folders = {side: case.folder for side, case in zip(SIDES, cases, strict=True)}
    settings = data.manifest.settings | {"question": question}
    labels = (*map(Lenient, new.manifest.heading.label), *asked.heading.label)
    return replace(
        data,
        manifest=replace(
            data.manifest,
            settings=settings | {k: str(x) for k, x in folders.items()},
            chosen=Chosen(cluster=person),
            audits={
                name: replace(x, figures={}, derived={}, bands={}, about=_in_words(x.about))
                for name, x in (old.manifest.audits | new.manifest.audits).items()
            },
            heading=replace(asked.heading, label=labels),
        ),
        stamps=stamps,
        paths={side: str(folder.absolute()) for side, folder in folders.items()},
    )


def _of_returns(old: Case, new: Case, asked: Settings) -> ResultData:
    rows = pay_changes.changes(old.data, new.data)
    return packaged(
        asked,
        {"findings": rows},
        _SQL,
        guarded=[*old.guarded(), *new.guarded()],
        about=pay_changes.for_gate(rows, new.manifest.about),
        figures=_figures(old.manifest, new.manifest),
    )


def _of_audits(old: Case, new: Case, asked: Settings, progress: Progress) -> tuple[ResultData, str]:
    """It also gives the column by which people were paired."""
    level = new.manifest.settings["level"]
    person, shared, paired = _shared([old, new], asked, progress)
    audits = audits_of(old.data, new.data)
    tables = {"findings": changes(audits, level, paired), "shares": shifts(audits, level)}
    figures = _figures(old.manifest, new.manifest) | ({"shared_people": shared} if shared else {})
    about = _about(old, new, pl.concat(x.select(KEYS[1:]) for x in tables.values()))
    data = packaged(
        asked,
        tables,
        _SQL,
        guarded=[*old.guarded(), *new.guarded()],
        notes=list(questions.notes_on(old.manifest, new.manifest, is_shared=bool(shared))),
        about=_for_gate(about, tables["findings"], new.manifest, bool(figures["same_input"])),
        figures=figures,
    )
    return data, person


def _figures(old: Manifest, new: Manifest) -> dict[str, int]:
    figures = {"same_input": int(questions.is_same_input(old, new))}
    for side, manifest in zip(SIDES, (old, new), strict=True):
        assert manifest.records
        figures[f"records_{side}"] = manifest.records.used
        figures[f"partial_{side}"] = int(manifest.is_partial)
    return figures


def _shared(
    cases: list[Case], asked: Settings, progress: Progress
) -> tuple[str, int, pl.DataFrame]:
    """Look for people who are in both sources: their column, their number, and paired errors."""
    nobody, manifests = (NO_CLUSTER, 0, pl.DataFrame(schema=PAIRED)), [x.manifest for x in cases]
    # A rerun does as the saved comparison did, whichever sources are at hand now.
    if asked.chosen and asked.chosen.cluster == NO_CLUSTER:
        return nobody
    if questions.is_same_input(*manifests) or not all(map(_may_read, manifests)):
        return nobody
    try:
        with ExitStack() as stack:
            periods = []
            for case in cases:
                opening = reopened(case, ON_SOURCES[case.manifest.command], asked, progress)
                schema, is_changed = stack.enter_context(opening)
                if is_changed:
                    raise InputError(f"The source of {case.folder} has changed since it was saved.")
                periods.append(Period(case.data, schema))
            then, now = periods
            found = shared_column(then, now)
            return (*found, paired_errors(then, now, found[0])) if found else nobody
    except InputError as error:
        if asked.chosen:
            raise InputError(
                f"This comparison read the sources of both its cases, so put them back. {error}"
            ) from error
        return nobody


def _may_read(manifest: Manifest) -> bool:
    """Only files on this machine, whose checksums can show that they are as they were."""
    settings = manifest.settings
    is_local = manifest.has_checksum and not is_url(settings["source"] or "")
    if manifest.variant in ("benchmark", "probability"):
        return False
    return is_local and not settings.get("model") and settings.get("cluster") != NO_CLUSTER


def _about(old: Case, new: Case, predicates: pl.DataFrame) -> About:
    abouts = [x.manifest.about for x in (old, new)]
    abouts += [each.about for x in (old, new) for each in x.manifest.audits.values()]
    known = About(
        phrases={sql: words for x in abouts for sql, words in x.phrases.items()},
        items=[item for x in abouts for item in x.items],
    )
    used = sorted({each for column in predicates for each in column.drop_nulls().unique()})
    return replace(_in_words(new.manifest.about), phrases={x: known.words(x) for x in used})


def _in_words(about: About) -> About:
    """Only what says what its gap is."""
    kept = ("adverse", "favourable", "counted", "truth", "pool", "outcome", "has_zeros", "controls")
    return About(**{name: getattr(about, name) for name in kept})


def _for_gate(about: About, rows: pl.DataFrame, new: Manifest, is_same_input: bool) -> About:
    return replace(
        about,
        widened=int(rows["worsened"].sum()),
        unjudged=[*new.about.unaudited, *compare.untested(about, rows)],
        caveats=compare.left_open(rows, is_same_input=is_same_input),
    )


def _view(data: ResultData, full: bool) -> View:
    is_return = "rules" in data.manifest.settings["question"]
    return paygap_changes.view(data, full) if is_return else compare.view(data, full)


IMPLEMENTATION = Implementation(run, _view, figures=_FIGURES)
