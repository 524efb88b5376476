"""What a run leaves for its reader, beside its findings."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from faircube.engine.stamps import Stamps, stamped


class UnknownMarkers(str):
    """A remark that lists the markers which were read as unknown in a column."""


@dataclass(frozen=True)
class RunLog:
    """A run's notes to the user, the statements that --show-sql prints, and the files it read."""

    notes: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    stamps: dict[Path, tuple[int, int]] = field(default_factory=dict)
    # Those of the plain files that were read as tables.
    formats: set[str] = field(default_factory=set)
    # By URL, with no secret: the size and the ETag of each object that was read.
    objects: dict[str, tuple[int, str]] = field(default_factory=dict)
    # Notes on how columns were read, each with the used columns that stand for its {}.
    remarks: dict[str, dict[str, None]] = field(default_factory=dict)

    def will_read(self, files: Iterable[Path]) -> None:
        self.has_read(stamped(files))

    def has_read(self, stamps: Stamps) -> None:
        """A file keeps its first stamp."""
        new = {file: stamp for file, stamp in stamps.items() if file not in self.stamps}
        self.stamps.update(new)
        self.files.extend(new)

    @property
    def all_notes(self) -> list[str]:
        said = {x: x.replace("{}", ", ".join(names), 1) for x, names in self.remarks.items()}
        # Each column has its own markers, and one note serves for them all.
        unknown = [said.pop(x) for x in self.remarks if isinstance(x, UnknownMarkers)]
        joined = [f"Read as unknown in {'; in '.join(unknown)}."] if unknown else []
        return [*joined, *said.values(), *self.notes]

    @contextmanager
    def muted(self) -> Iterator[None]:
        """For side work, whose notes and SQL would be taken for the audit's own."""
        notes, statements = len(self.notes), len(self.statements)
        yield
        del self.notes[notes:], self.statements[statements:]
