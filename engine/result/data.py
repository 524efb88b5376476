"""A result as plain data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from faircube.engine.result.formats import Document
from faircube.engine.result.manifest import Manifest
from faircube.engine.sources.checksums import digests

if TYPE_CHECKING:
    from faircube.engine.inspection.audit_toml import AuditFile
    from faircube.engine.models.ruleset import RuleSet

# Tables that only views read. `details` has more columns for the rows of `findings`.
PRIVATE = ("details", "changes", "sets", "surroundings", "distributions", "seen")
# Tables with rows of their own for a finding, which they name by its id.
PARTS = ("coefficients", "terms", "steps", "heterogeneity", "challenges")
# The column that only saving reads: does a term or a challenge rest on a few people?
THIN = "thin"
CHANGES = ("protected", "context", "recorded_p1", "recorded_p2", "p1", "p2", "change")


@dataclass(frozen=True, kw_only=True)
class ResultData:
    """A result's tables, manifest and SQL. It holds no function and no connection.

    Attributes:
        recount_sql: The SQL less its working queries, which may hold a fit's coefficients.
        guarded: The files that no output may replace.
        stamps: For saving, each input's size and time of change.
        paths: For saving, the settings that are paths, made absolute.
        will_be_saved: --save was given, so its findings' ids are of use on a screen.
        idle: Notes on options that had no effect. They are no part of a case.
        subject: The manifest of the case that this result is about.
        audits, failed: For a review, each audit's result; and the error of each that has none.
        folder: Where it was loaded from, if it was.
    """

    manifest: Manifest
    tables: Mapping[str, pl.LazyFrame]
    sql: str
    recount_sql: str = ""
    guarded: tuple[Path, ...] = ()
    stamps: Mapping[Path, tuple[int, int]] = field(default_factory=dict)
    paths: Mapping[str, Any] = field(default_factory=dict)
    will_be_saved: bool = False
    idle: Sequence[str] = ()
    subject: Manifest | None = None
    audits: Mapping[str, ResultData] | None = None
    failed: Mapping[str, str] = field(default_factory=dict)
    folder: Path | None = None
    ruleset: RuleSet | None = None
    audit_file: AuditFile | None = None

    def table(self, name: str = "findings") -> pl.DataFrame:
        return self.tables[name].collect()

    def checksums(self) -> dict[str, str]:
        """Of the inputs of a live result, as they are now."""
        inputs = self.manifest.inputs
        etags = {each.url: each.etag for each in inputs if each.url and each.etag}
        return etags | digests(self.stamps, next((each.sha256 for each in inputs), None))

    @property
    def detailed(self) -> pl.LazyFrame:
        """The findings, with their details if they have any."""
        parts = [self.tables[name] for name in ("findings", "details") if name in self.tables]
        return pl.concat(parts, how="horizontal")

    def with_parts(self, findings: pl.DataFrame) -> pl.DataFrame:
        """Each finding with its rows of those tables, as lists."""
        for name in (name for name in PARTS if name in self.tables):
            own = self.table(name).group_by("id").agg(pl.struct(pl.exclude("id")).alias(name))
            findings = findings.join(own, on="id", how="left", maintain_order="left")
        return findings

    @property
    def document(self) -> Document:
        """What users are given."""
        manifest = self.manifest
        records: dict[str, Any] = asdict(manifest.records) if manifest.records else {}
        tables = {
            name: table.drop(THIN, strict=False) if name in PARTS else table
            for name, table in self.tables.items()
            if name not in PRIVATE
        }
        return Document(tables, manifest.figures, manifest.settings, records)


def parts_in(frame: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Make a table of each part that a frame of findings holds as lists."""
    return {x: frame["id", x].drop_nulls().explode(x).unnest(x) for x in PARTS if x in frame}
