"""Shows pyiceberg the files of one folder, whatever places and settings its metadata holds."""

import gzip
import re
from collections.abc import Collection, Iterator

from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFile, PyArrowFileIO, _read_all_delete_files
from pyiceberg.serializers import FromByteStream
from pyiceberg.table import DataScan

from faircube.engine.storage.folders import Folder


class Snapshot:
    """The table as one metadata file has it."""

    def __init__(self, folder: Folder, name: str) -> None:
        self._folder, self._name = folder, name
        [path] = folder.fetch([name])
        folder.record([name])
        # The library knows only one of the two ways in which a packed file is named.
        with (gzip.open if name.endswith((".gz", ".gz.metadata.json")) else open)(
            path, "rb"
        ) as stream:
            self._metadata = FromByteStream.table_metadata(stream)
        location = self._metadata.location.rstrip("/")
        # The table's location may be the hidden folder itself.
        location = location.removesuffix("/_iceberg") if name.startswith("_iceberg/") else location
        self._files = _Files(folder, location)
        self._ids = {field.name: field.field_id for field in self._metadata.schema().fields}
        self.columns = list(self._ids)

    def batches(self, left: Collection[str]) -> Iterator[object]:
        tasks = list(DataScan(self._metadata, self._files).plan_files())
        data = [self._files.name_of(task.file.file_path) for task in tasks]
        deletes = {self._files.name_of(x.file_path) for task in tasks for x in task.delete_files}
        unwanted = {self._ids[name] for name in left}
        self._folder.fetch(data, lambda _, field_id: field_id in unwanted)
        self._folder.fetch(deletes)
        self._folder.record(sorted({*data, *deletes}))
        wanted = self._metadata.schema().select(*(x for x in self.columns if x not in left))
        scan = ArrowScan(self._metadata, self._files, wanted, AlwaysTrue())
        for task in tasks:
            # The public method holds every batch of a file at once. pyproject.toml pins for this.
            deleted = _read_all_delete_files(self._files, [task])
            yield from scan._record_batches_from_scan_tasks_and_deletes([task], deleted)


class _Files(PyArrowFileIO):
    """Paths are full ones, under the table's `location`. It may have been copied from there."""

    def __init__(self, folder: Folder, location: str) -> None:
        super().__init__()
        self._folder, self._location = folder, f"{_plain(location).rstrip('/')}/"

    def name_of(self, location: str) -> str:
        if not _plain(location).startswith(self._location):
            raise self._folder.leads_out(location)
        return _plain(location).removeprefix(self._location)

    def new_input(self, location: str) -> PyArrowFile:
        [path] = self._folder.fetch([self.name_of(location)])
        return super().new_input(str(path))


def _plain(location: str) -> str:
    """Writers spell one place as s3:// or s3a://, and as file:/, file:/// or a bare path."""
    return re.sub(r"^(\w\w+:)?/*", "", location)
