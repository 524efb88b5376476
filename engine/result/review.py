"""A review: several audits as one result, and its folder, which may be someone else's."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.files import local_path
from faircube.engine.result.case import Case, is_case
from faircube.engine.result.data import ResultData
from faircube.engine.result.findings import VERDICTS
from faircube.engine.result.manifest import About, Manifest, manifest_checksum
from faircube.engine.result.summary import summary_of
from faircube.engine.settings.settings_file import check_name
from faircube.engine.sources.checksums import digest

INDEX, SUMMARY, FORMAT, KIND = "review.json", "summary.parquet", 1, "faircube review"


def gathered(
    manifest: Manifest, audits: Mapping[str, ResultData], failed: Mapping[str, str]
) -> ResultData:
    """Put results together, with the column `audit` in each table. `failed` has the errors."""
    abouts = {name: each.manifest.about for name, each in audits.items()}
    about = About(
        worst=next((x for x in VERDICTS if x in {each.worst for each in abouts.values()}), None),
        significant=sum(each.significant for each in abouts.values()),
        widened=sum(each.widened for each in abouts.values()),
        unjudged=[
            *(f"{name}: {why.rstrip('.')}" for name, why in failed.items()),
            *(f"in {name}, {x}" for name, each in abouts.items() for x in each.unjudged),
        ],
        caveats=[f"in {name}, {x}" for name, each in abouts.items() for x in each.caveats],
    )
    each: dict[str, list[pl.LazyFrame]] = {"findings": [pl.LazyFrame(schema={"audit": pl.String})]}
    for audit, data in audits.items():
        for name, table in data.document.tables.items():
            own = table.select(pl.lit(audit).alias("audit"), pl.exclude("audit"))
            each.setdefault(name, []).append(own)
    tables = {name: pl.concat(parts, how="diagonal_relaxed") for name, parts in each.items()}
    whole = ResultData(
        manifest=replace(manifest, about=about),
        tables=tables,
        sql="\n".join(f"-- {name}\n{data.sql}" for name, data in audits.items()),
        guarded=tuple(dict.fromkeys(file for data in audits.values() for file in data.guarded)),
        audits=audits,
        failed=failed,
    )
    return replace(whole, tables={"summary": summary_of(whole).lazy(), **tables})


def is_review(place: object) -> bool:
    folder = local_path(place) if isinstance(place, (str, Path)) else None
    return folder is not None and (folder / INDEX).is_file() and not is_case(folder)


def index_of(data: ResultData, checksums: Mapping[str, str], summary: Path) -> dict[str, Any]:
    """Write what a review's folder says of itself. `checksums` are those of its cases."""
    stored = data.manifest.as_json()
    index = {"kind": KIND, "format": FORMAT, **{name: stored[name] for name in _KEPT}}
    index |= {"audits": dict(checksums), "failed": dict(data.failed), "summary": digest(summary)}
    return index | {"checksum": manifest_checksum(index)}


_KEPT = ("command", "faircube", "run_at", "saved", "heading", "fail_on", "notes")


class Review:
    """A saved review in its folder."""

    def __init__(self, place: object) -> None:
        from pydantic import TypeAdapter, ValidationError

        self.folder = folder = Path(str(place)).expanduser()
        try:
            self._index = index = json.loads((folder / INDEX).read_bytes())
            if index["kind"] != KIND or index["format"] != FORMAT:
                raise InputError(f"{folder} is not a review that this faircube reads. Upgrade it.")
            texts = TypeAdapter(dict[str, str])
            self._checksums, self.failed = (
                texts.validate_python(index[x]) for x in ("audits", "failed")
            )
            kept = {name: index[name] for name in _KEPT}
            plain: dict[str, Any] = {"settings": {}, "records": None, "figures": {}, "about": {}}
            self.manifest: Manifest = TypeAdapter(Manifest).validate_python(kept | plain)
        except (OSError, ValueError, KeyError, TypeError, RecursionError, ValidationError) as error:
            raise InputError(f"{folder / INDEX} is damaged. Get a new copy.") from error
        if self.manifest.command not in ("review", "compare") or not self.names:
            raise InputError(f"{folder / INDEX} is damaged. Get a new copy.")
        for name in self.names:
            check_name(name, INDEX)
            if (folder / name).is_symlink():
                raise InputError(f"{folder / name} is a link. Get a whole copy of the review.")

    @property
    def names(self) -> Sequence[str]:
        return list(self._checksums)

    def opened(self) -> ResultData:
        cases = {name: Case.open(self.folder / name) for name in self.names}
        audits = {k: replace(x.data, guarded=tuple(x.guarded())) for k, x in cases.items()}
        whole = gathered(self.manifest, audits, self.failed)
        own = (self.folder / INDEX, self.folder / SUMMARY)
        return replace(whole, guarded=(*whole.guarded, *own))

    def edits(self) -> list[str]:
        """Name its own files that were changed, and any case that is not the one that it saved."""
        summary = self.folder / SUMMARY
        edited = [INDEX] * (manifest_checksum(self._index) != self._index.get("checksum"))
        edited += [SUMMARY] * (
            not summary.is_file() or digest(summary) != self._index.get("summary")
        )
        for name, checksum in self._checksums.items():
            try:
                is_same = Case.open(self.folder / name).manifest.checksum == checksum
            except InputError:
                is_same = False
            edited += [name] * (not is_same)
        return edited

    def warnings(self) -> list[str]:
        own = self.edits()
        own += [x for x in self.names if x not in own and any(Case.open(self.folder / x).edits())]
        said = (
            f"This review was changed after it was saved ({', '.join(own)}). Run: faircube verify"
        )
        return [said] if own else []
