"""`review`: each audit of an audit.toml, as one result."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from faircube.engine.audit.criteria import criteria_of
from faircube.engine.commands.command import Command, Implementation
from faircube.engine.commands.on_sources import ON_SOURCES
from faircube.engine.commands.results import packaged
from faircube.engine.errors import InputError, nearest
from faircube.engine.files import local_path
from faircube.engine.full_disks import DiskFull
from faircube.engine.progress import Progress
from faircube.engine.report import labels
from faircube.engine.report.views import review
from faircube.engine.result.data import ResultData
from faircube.engine.result.review import gathered, is_review
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.settings_file import audits_in, read_settings
from faircube.engine.settings.support import check_support
from faircube.engine.sources.shared import reading_once

# What the user says of a review holds for each audit that can take it.
_PASSED = (
    *("connect", "pull", "run_model", "trust_pickle", "threads", "memory_limit"),
    *("author", "legend"),
)


def run(asked: Settings, progress: Progress) -> ResultData:
    if asked.file is None:
        raise InputError("review takes an audit.toml. To draft one, run: faircube inspect SOURCE")
    audits = {
        name: _planned(asked, asked.file, name, x) for name, x in audits_in(asked.file).items()
    }
    if not audits:
        raise InputError(f"{asked.file.name} has no audit. Add a table such as [audits.denials].")
    manifest = packaged(asked, {}, "", guarded=()).manifest
    jobs = {name: partial(_audited, name, manifest.run_at, *x) for name, x in audits.items()}
    done, failed = each_of(jobs, progress)
    if not done:
        raise InputError(
            " ".join(f"The audit {name} failed: {why}" for name, why in failed.items())
        )
    # Shared bands are for whichever audits use those columns.
    if "bins" in read_settings(asked.file)[1]:
        for name, data in done.items():
            done[name] = replace(data, idle=[x for x in data.idle if not x.startswith("--bins ")])
    return gathered(manifest, done, failed)


@reading_once()
def each_of(
    jobs: Mapping[str, Callable[[Progress], ResultData]], progress: Progress
) -> tuple[dict[str, ResultData], dict[str, str]]:
    """Run them in turn, and give the results, and the errors of those that failed."""
    done, failed = {}, {}
    for at, (name, job) in enumerate(jobs.items(), start=1):
        try:
            done[name] = job(partial(_within, progress, f"{name} ({at} of {len(jobs)})"))
        except DiskFull:
            raise
        except InputError as error:
            failed[name] = str(error)
    return done, failed


def _within(progress: Progress, audit: str, doing: str) -> None:
    progress(f"{audit}: {doing[:1].lower()}{doing[1:]}")


def _planned(asked: Settings, file: Path, name: str, word: str) -> tuple[Command, Settings]:
    saving = [each.name for each in ON_SOURCES.values() if "save" in each.options]
    with _naming(file, name):
        if word not in saving:
            guess = nearest(word, saving)
            hint = f"Did you mean {guess!r}?" if guess else f"Choose from {', '.join(saving)}."
            raise InputError(f"command: {word!r} is not a command that saves a case. {hint}")
        command = ON_SOURCES[word]
        passed = {x: asked.given[x] for x in _PASSED if x in asked.given and x in command.options}
        if word == "rules correct" and asked.given.get("run_model"):
            # It has no --run-model of its own, so the rules count as the user's.
            passed["model"] = (read_settings(file)[1] | read_settings(file, name)[1]).get("model")
        settings = command.settings(file, passed, audit=name, source=asked.reopening.source)
        if (baseline := settings.roles.baseline) and is_review(baseline):
            own = local_path(baseline) / name
            settings = settings.overridden({"baseline": own if own.is_dir() else None})
        check_support(settings)
        if "measure" in command.options:
            criteria_of(settings)
    return command, settings


def _audited(
    name: str, run_at: str, command: Command, settings: Settings, progress: Progress
) -> ResultData:
    data = command.run(settings, progress)
    heading = labels.kept_heading(data.manifest)
    heading = replace(heading, title=heading.title or name.replace("_", " ").capitalize())
    return replace(data, manifest=replace(data.manifest, heading=heading, run_at=run_at))


@contextmanager
def _naming(file: Path, name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        said = str(error).removeprefix(f"{file.name}: ").removeprefix(f"[audits.{name}] ")
        raise InputError(f"{file.name}, [audits.{name}]: {said}") from error


IMPLEMENTATION = Implementation(run, review.view)
