"""The people who are in the records of both cases, and the error of a change among them.

A row for each record is held in memory. Nothing of one person is given out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.limits import FEWEST_PEOPLE
from faircube.engine.records.column_names import Hint, hint_of
from faircube.engine.records.schema import Schema
from faircube.engine.result.data import ResultData
from faircube.engine.result.sub_audits import sub_audit
from faircube.engine.stats.change import error_of, influences

PAIRED = pl.Schema({"id": pl.String(), "error": pl.Float64(), "freedom": pl.Float64()})
_MOST_ROWS, _MOST_CELLS, _MOST_TRIED = 100, 20_000_000, 3


@dataclass(frozen=True)
class Period:
    """A case's data, and a database that has its view `records`."""

    data: ResultData
    schema: Schema

    def frame(self, selected: Sequence[str], where: str = "TRUE") -> pl.DataFrame:
        named = ", ".join(f"{sql} AS c{at}" for at, sql in enumerate(selected))
        self.schema.db.check(select := f"SELECT {named} FROM records WHERE {where}")
        return self.schema.db.frame(select)

    def planned(self) -> dict[str, dict[str, Any]]:
        data = self.data
        rows = data.detailed.filter(pl.col("context").is_in(data.manifest.about.planned))
        rows = rows.sort(pl.col("context") != "TRUE", maintain_order=True).head(_MOST_ROWS)
        return {row["id"]: row for row in data.with_parts(rows.collect()).iter_rows(named=True)}

    def ids(self) -> set[str]:
        """The columns that could name each record's person."""
        if cluster := self.data.manifest.cluster:
            return {cluster}
        least = {"text": Hint.NONE, "integer": Hint.ID, "mixed": Hint.ID, "real": Hint.PERSON}
        own = self.schema.columns.values()
        columns = [x for x in own if x.kind in least and hint_of(x.name) >= least[x.kind]]
        counts = (f"COUNT(DISTINCT {x.sql})" for x in columns)
        rows, *values = self.frame(["COUNT(*)", *counts]).row(0)
        return {x.name for x, n in zip(columns, values, strict=True) if 2 * n > rows}

    def groups(self, name: str, groups: Sequence[str]) -> pl.DataFrame:
        key = self.schema.columns[name].as_text
        rows = self.frame([key, *(f"({x}) IS TRUE" for x in groups)], f"{key} IS NOT NULL")
        return rows.group_by(person="c0").agg(group=pl.struct(pl.exclude("c0")).hash().min())

    def parts(self, name: str, row: Mapping[str, Any]) -> pl.DataFrame | None:
        """Each person's part in a gap's error. None unless least squares gives the saved gap."""
        manifest, recount = self.data.manifest, self.data.manifest.recount
        assert recount
        y = recount.amount or f"({recount.adverse}) IS TRUE"
        y = f"LN({y})" if manifest.settings.get("log") else y
        terms = (x for x in row.get("coefficients") or () if x["role"] != "group" and x["sql"])
        held = [x["sql"] if x["records"] is None else f"({x['sql']}) IS TRUE" for x in terms]
        size = (row["n1"] + row["n2"]) * (len(held) + 1)
        if min(row["n1"], row["n2"]) < FEWEST_PEOPLE or size > _MOST_CELLS:
            return None
        numbers = (y, f"({row['protected']}) IS TRUE", "1", *held)
        rows = self.frame(
            [self.schema.columns[name].as_text, *(f"CAST({x} AS DOUBLE)" for x in numbers)],
            f"({recount.where(row['context'])}) AND (({row['protected']}) OR ({row['reference']}))",
        )
        rows = rows.drop_nulls(rows.columns[1:])
        if rows["c2"].n_unique() < 2:
            return None
        values = rows.drop("c0").to_numpy()
        gap, part, weight = influences(values[:, 0], values[:, 1], values[:, 2:])
        saved = row["p1"] - row["p2"] if not recount.amount else row["gap"]
        saved = row["controlled_gap"] if manifest.about.controls else saved
        # So a gap that its case rounds or withholds gives away nothing more here.
        if saved is None or not abs(gap - saved) <= 1e-7 * np.linalg.norm(part):
            return None
        lone = pl.when(pl.col("c0").is_null()).then(pl.int_range(pl.len()))
        return (
            rows.with_columns(part=part, weight=weight)
            .group_by(person="c0", lone=lone)
            .agg(side=pl.max("c2"), part=pl.sum("part") / (1 - pl.sum("weight")).clip(1e-6))
        )


def shared_column(then: Period, now: Period) -> tuple[str, int] | None:
    """Find the column of people who are in both, and count them."""
    groups = [x["protected"] for x in now.planned().values() if x["context"] == "TRUE"]
    for name in sorted(then.ids() & now.ids(), key=lambda x: (-hint_of(x), x))[:_MOST_TRIED]:
        both = then.groups(name, groups).join(now.groups(name, groups), on="person")
        if both.height < FEWEST_PEOPLE:
            continue
        # Two files can number their rows alike, but then a number does not keep its group.
        by_chance = 1 - ((both["group"].value_counts()["count"] / both.height) ** 2).sum()
        mixed = (both["group"] != both["group_right"]).sum() / both.height
        if mixed < by_chance / 2 or now.data.manifest.cluster:
            return name, both.height
    return None


def paired_errors(then: Period, now: Period, name: str) -> pl.DataFrame:
    """Give the error of each planned change for which most of each side is in both cases."""
    manifest, found = now.data.manifest, []
    about = manifest.about
    if manifest.audits:
        pairs = (
            [Period(sub_audit(x.data, part), x.schema) for x in (then, now)]
            for part in manifest.audits
            if part in then.data.manifest.audits
        )
        each = (paired_errors(old, new, name) for old, new in pairs)
        return pl.concat([pl.DataFrame(schema=PAIRED), *each])
    if manifest.settings.get("weight") or (about.controls and not about.outcome):
        return pl.DataFrame(schema=PAIRED)
    before = then.planned()
    for key, row in now.planned().items():
        old = then.parts(name, before[key]) if key in before else None
        if old is None or (new := now.parts(name, row)) is None:
            continue
        both = old.join(new, on="person", how="full")
        shares = both.group_by(pl.coalesce("side", "side_right")).agg(
            shared=pl.all_horizontal(pl.col("part", "part_right").is_not_null()).sum(),
            most=pl.max_horizontal(pl.count("part"), pl.count("part_right")),
        )
        if (2 * shares["shared"] < shares["most"]).any():
            continue
        parts = (both["part_right"].fill_null(0) - both["part"].fill_null(0)).to_numpy()
        # No spread does not show that there could be none: add one changed decision to each side.
        # Amounts get only enough to outweigh the rounding of floats.
        slight = 1e-5 * float(np.linalg.norm(new["part"])) / np.sqrt(len(parts))
        extra = (
            np.full(len(parts), slight) if about.outcome else 1 / np.array([row["n1"], row["n2"]])
        )
        error, freedom = error_of(np.concatenate([parts, extra]))
        # If few amounts changed, exact figures would tell by how much each did.
        found.append((key, float(f"{error:.2g}"), max(np.floor(freedom + 1e-6), 1)))
    return pl.DataFrame(found, PAIRED, orient="row")
