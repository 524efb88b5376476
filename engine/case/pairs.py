"""Pairs of a finding's records that are alike but were decided apart, and how many have one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.case.comparators import FindingRecords
from faircube.engine.case.likeness import Likeness, likeness_of
from faircube.engine.models.gower import Gower
from faircube.engine.records.schema import Schema
from faircube.engine.report.wording import counted, enumerated
from faircube.engine.result.case import Case
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.dominance import at_most, at_most_any
from faircube.engine.stats.tables import Ints
from faircube.sql import quoting
from faircube.sql.probe import shuffled

_PAIRS = 25


@dataclass(frozen=True)
class _Direction:
    """The side whose record has the adverse decision, and the side of its comparator."""

    name: str
    side: str
    other: str


# Always both, since pairs can be found in either even where there is no gap.
_DIRECTIONS = (
    _Direction("against the group", "group", "reference"),
    _Direction("for the group", "reference", "group"),
)


def comparators(
    case: Case, row: Mapping[str, Any], schema: Schema, asked: Settings
) -> tuple[pl.DataFrame, list[str]]:
    """The closest pairs in each direction, and the notes that say how to read them."""
    likeness = likeness_of(
        case, row, schema, asked.reopening.better, asked.probing.distance_weights
    )
    pairing = _Pairing(case, FindingRecords(case, row, schema), schema, likeness)
    pairs, is_sample = pairing.closest(asked.output.top or _PAIRS)
    counts = {} if case.recount.amount else pairing.counts()
    each = (f"{(pairs[:, 0] == way.name).sum() // 2} {way.name}" for way in _DIRECTIONS)
    notes = [
        f"Wrote pairs to {asked.reopening.comparators}: {' and '.join(each)}. Read both "
        "directions: such pairs can be found even where there is no gap.",
        *(
            f"{way.name.capitalize()}: {met:,} of the {way.side}'s {counted(total, 'record')} with "
            f"the adverse decision {'has' if met == 1 else 'have'} a comparator in the {way.other}."
            for way, (met, total) in counts.items()
        ),
        _rule(likeness),
    ]
    if likeness.categories and any(total and not met for met, total in counts.values()):
        notes.append("To let a column differ within a pair, add --distance-weights COLUMN=0.")
    if likeness.is_guessed:
        notes.append(
            "The case has no --control, so every column but the identifiers was compared. To "
            "compare only the factors that count, name them with --better COLUMN=lower|higher, "
            "or save the case with --control."
        )
    elif likeness.factors and not (case.manifest.about.controls or case.manifest.about.search):
        notes.append(
            "The case has no --control, so only the factors of --better were compared. For pairs "
            "that also match on a column, save the case with --control COLUMN."
        )
    if case.recount.amount:
        notes.append("Of the closer half of the pairs, those whose amounts differ most come first.")
    if case.manifest.about.truth:
        notes.append("Under --truth, both records of a pair deserved the same decision.")
    if case.recount.weight:
        notes.append("The counts are weighted. A pair is two rows, whatever their weights.")
    if is_sample:
        notes.append(
            f"Pairs come from a sample of {limits.PAIRED_RECORDS:,} rows of each side and "
            "decision. The counts are of all records."
        )
    return pairs, notes


def _rule(likeness: Likeness) -> str:
    parts = []
    if likeness.categories:
        parts.append(f"match exactly on {enumerated(c.name for c in likeness.categories)}")
    if likeness.numbers:
        parts.append(f"are nearest, however far, on {enumerated(c.name for c in likeness.numbers)}")
    said = [f"Pairs {', and '.join(parts)}."] if parts else []
    if likeness.factors:
        factors = enumerated(factor.words for factor in likeness.factors)
        said.append(f"The record with the worse outcome is no worse on {factors}.")
    return " ".join([*said, "An unknown value, or a word with no order, matches only itself."])


class _Pairing:
    """A finding's records, each with the values that decide whom it can be paired with."""

    def __init__(
        self, case: Case, behind: FindingRecords, schema: Schema, likeness: Likeness
    ) -> None:
        self._schema, self._likeness = schema, likeness
        self._side, self._adverse = behind.side, behind.adverse
        self._weight = case.recount.weight or "1"
        keys = {schema.unused_name(f"key_{i}"): sql for i, sql in enumerate(likeness.keys)}
        self._keys = list(keys)
        self._factors = {
            schema.unused_name(f"factor_{i}"): factor for i, factor in enumerate(likeness.factors)
        }
        # Such a case counts the favourable decisions, which were its errors.
        is_reversed = case.manifest.settings.get("errors") == "false-favourable"
        adverse = quoting.name(self._adverse)
        # An amount has no decision, so that column holds how bad it is.
        self._is_amount, sign = (
            bool(case.recount.amount),
            "-" * (case.manifest.settings.get("worse") == "lower"),
        )
        outcome = (
            f"{sign}{case.recount.amount}"
            if self._is_amount
            else f"{'NOT ' * is_reversed}{adverse}"
        )
        selected = [
            quoting.name(self._side),
            f"{outcome} AS {adverse}",
            *(column.sql for column in schema.columns.values()),
            *(f"{sql} AS {name}" for name, sql in keys.items()),
            *(f"{factor.value} AS {name}" for name, factor in self._factors.items()),
        ]
        self._rows = f"(SELECT {', '.join(selected)} FROM ({behind.select}) AS behind) AS keyed"

    def counts(self) -> dict[_Direction, tuple[int, int]]:
        """Of all the records with the adverse decision, how many have a comparator; and all."""
        names = ", ".join(map(quoting.name, [self._side, self._adverse]))
        names = ", ".join([names, *self._keys, *self._factors])
        n = self._schema.unused_name("n")
        profiles = self._schema.db.frame(
            f"SELECT {names}, CAST(SUM({self._weight}) AS BIGINT) AS {n} "
            f"FROM {self._rows} GROUP BY {names}"
        )
        points, counts = self._points(profiles), {}
        for way in _DIRECTIONS:
            ones, others = self._places(profiles, way)
            met = at_most_any(points.take(ones, axis=1), points.take(others, axis=1))
            weights = profiles[n].to_numpy()[ones]
            counts[way] = int(weights[met].sum()), int(weights.sum())
        return counts

    def closest(self, most: int) -> tuple[pl.DataFrame, bool]:
        """Two rows for each pair, the group's first; and whether they come from a sample."""
        kinds = [None] if self._is_amount else [True, False]
        sides = [self._drawn(way.side, adverse) for way in _DIRECTIONS for adverse in kinds]
        everyone = pl.concat(side.head(limits.PAIRED_RECORDS) for side in sides)
        points, weights = self._points(everyone), self._likeness.weights
        mixed = (everyone[name] for name in weights if self._schema.columns[name].kind == "mixed")
        # One scale for both directions, so that their distances can be compared.
        gower = Gower(
            everyone.with_columns(x.cast(pl.Float64, strict=False) for x in mixed), weights
        )
        shown, parts = everyone.drop(*self._keys, *self._factors), []
        shown = shown.drop(self._adverse) if self._is_amount else shown
        for way in _DIRECTIONS:
            pairs = _nearest(gower, points, *self._places(everyone, way))
            pairs = (_widest(pairs, everyone[self._adverse]) if self._is_amount else pairs).head(
                most
            )
            pairs = pairs.rename({"one": way.side, "other": way.other}).with_row_index("pair", 1)
            labels = pairs.unpivot(
                ["group", "reference"], index=(told := pairs.drop("group", "reference").columns)
            )
            labels = labels.sort("pair", maintain_order=True)
            head = labels.select(pl.lit(way.name).alias("direction"), *told)
            head.columns = list(map(self._schema.unused_name, head.columns))
            parts.append(head.head(labels.height).hstack(shown[labels["value"]]))
        return pl.concat(parts), any(side.height > limits.PAIRED_RECORDS for side in sides)

    def _drawn(self, side: str, adverse: bool | None) -> pl.DataFrame:
        """One row more than the sample, to tell whether any was left out."""
        order = shuffled([column.sql for column in self._schema.columns.values()], 0)
        return self._schema.db.frame(
            f"SELECT * FROM {self._rows} WHERE {quoting.name(self._side)} = '{side}' "
            + f"AND {quoting.name(self._adverse)} = {adverse} " * (adverse is not None)
            + f"ORDER BY {order} LIMIT {limits.PAIRED_RECORDS + 1}"
        )

    def _places(self, rows: pl.DataFrame, way: _Direction) -> tuple[Ints, Ints]:
        """Where the rows with the adverse decision are, and those that may be their comparators."""
        side, adverse = rows[self._side], rows[self._adverse]
        ones, others = side == way.side, side == way.other
        if not self._is_amount:
            ones, others = ones & adverse, others & ~adverse
        return np.flatnonzero(ones.to_numpy()), np.flatnonzero(others.to_numpy())

    def _points(self, rows: pl.DataFrame) -> Ints:
        """The rows as points, such that a record is nowhere above any of its comparators."""
        cell = rows.select(pl.struct(self._keys).rank("dense")).to_series().to_numpy()
        # No higher on both signs is equal. These axes are the widest, and so are divided first.
        cell = cell.astype(np.int64) * rows.height
        ranks = (
            rows[name].rank("min", descending=factor.better == "higher").fill_null(0).to_numpy()
            for name, factor in self._factors.items()
        )
        return np.vstack([cell, -cell, *ranks])


def _widest(pairs: pl.DataFrame, harm: pl.Series) -> pl.DataFrame:
    """Of the closer half, keep the pairs whose first is the worse off, by the most first."""
    pairs = pairs.with_columns(difference=harm.gather(pairs["one"]) - harm.gather(pairs["other"]))
    is_close = pl.col("distance") <= pl.col("distance").median()
    return pairs.filter(is_close, pl.col("difference") > 0).sort(
        -pl.col("difference"), maintain_order=True
    )


def _nearest(gower: Gower, points: Ints, ones: Ints, others: Ints) -> pl.DataFrame:
    """Each record's nearest comparator, closest first, with no record used twice."""
    schema = {"one": pl.Int64, "other": pl.Int64, "distance": pl.Float64}
    parts = [pl.DataFrame(schema=schema)]
    if ones.size and others.size:
        # The rows of each side and decision were drawn together, and so are adjacent.
        mine, theirs = slice(ones[0], ones[-1] + 1), slice(others[0], others[-1] + 1)
        for rows, distance in gower.blocks(mine, theirs):
            distance[~at_most(points[:, rows], points[:, theirs])] = np.inf
            places, least = np.arange(rows.start, rows.stop), distance.min(axis=1)
            # Equally near comparators are taken in turn, or all would claim the same one.
            tied = np.cumsum(distance == least[:, None], axis=1)
            nearest = (tied > (places % tied[:, -1])[:, None]).argmax(axis=1)
            found = places, others[nearest], least
            parts.append(pl.DataFrame(dict(zip(schema, found, strict=True)), schema))
    pairs = pl.concat(parts).filter(pl.col("distance").is_finite()).sort("distance", "one")
    return pairs.unique("other", keep="first", maintain_order=True)
