"""Opens a saved case, with the command that made it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faircube.engine.commands.command import Command
from faircube.engine.commands.on_pairs import COMPARE
from faircube.engine.commands.on_sources import ON_SOURCES
from faircube.engine.errors import FaircubeError, InputError
from faircube.engine.files import local_path
from faircube.engine.result.case import Case, DamagedCase
from faircube.engine.result.review import Review, is_review


@contextmanager
def open_case(place: object, *, or_comparison: bool = False) -> Iterator[tuple[Case, Command]]:
    if is_review(place):
        names = ", ".join(f"{Path(str(place)) / name}" for name in Review(place).names)
        raise InputError(f"{place} is a review. Name one of its cases: {names}.")
    case = Case.open(local_path(place) if isinstance(place, (str, Path)) else place)
    if case.is_comparison and not or_comparison:
        raise InputError(
            f"{case.folder} compares two cases, and has no records of its own. Name one of those."
        )
    command = COMPARE if case.is_comparison else ON_SOURCES.get(case.manifest.command)
    if command is None or "save" not in command.options:
        raise DamagedCase(case.folder, "command", "no such command saves a case")
    if lacking := set(command.load().figures) - set(case.manifest.figures):
        raise DamagedCase(case.folder, f"figures.{min(lacking)}", "it is missing")
    with blaming_edits(case.folder):
        yield case, command


@contextmanager
def blaming_edits(folder: Path) -> Iterator[None]:
    """Put a failure down to a case, if one of its files was in fact changed."""
    try:
        yield
    except FaircubeError:
        raise
    except Exception as error:
        for each in [folder / x for x in Review(folder).names] if is_review(folder) else [folder]:
            if edited := next(Case.open(each).edits(), None):
                raise DamagedCase(each, edited[0], "it does not match its checksum") from error
        raise
