"""Finds the column that is plainly a person who has several records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import polars as pl

from faircube.engine.records.column_names import Hint, hint_of, is_age, is_trait
from faircube.engine.records.records import Records
from faircube.engine.records.value_counts import batch_size, is_short
from faircube.engine.sources import hmda
from faircube.sql import repeats as sql
from faircube.sql.columns import Column
from faircube.sql.value_counts import stacked_sql

_FIRST_ROWS, _SAMPLED_ROWS = 25_000, 20_000
_LEAST_VALUES = 20
_MOST_ROWS, _LARGEST_SHARE = 1_000, 0.15
# Repeats that could not raise a variance by more than this change nothing that matters.
_LEAST_EFFECT = 1.1
# People are sometimes entered under two groups. Any other column mixes them far more.
_MIXED, _MIXED_IF_NAMED = 0.15, 0.5
_LEAST_BY_CHANCE = 8
_AGES_APART = 0.4
# Over their range, ids have a standard deviation of 0.29 or more, and a bell curve about 0.17.
_LEAST_SPREAD = 0.22


def repeated_person(
    records: Records, groups: Sequence[str], ruled_out: Sequence[str] = ()
) -> Column | None:
    """Pick the likeliest such column. `groups` is the SQL of what one person keeps."""
    schema, taken = records.schema, records.in_roles.union(ruled_out)
    # A table of counts repeats every column, so only a name can vouch for one there.
    named = _possible(list(schema.columns), Hint.ID if records.weight else Hint.NONE)
    columns = [
        column
        for name, column in sorted(schema.columns.items())
        if column.kind in ("text", "integer", "real", "mixed")
        and not (schema.doubt(column) or column.labels or name in taken)
        and name in named
    ]
    survey = _Survey(records, groups)
    if survey.rows > 2 * _SAMPLED_ROWS:
        columns = survey.repeating(survey.uncommon(columns), _SAMPLED_ROWS / survey.rows)
    return next(iter(survey.unmeasured(survey.repeating(columns, 1))), None)


def read_for_people(names: Sequence[str]) -> set[str]:
    """The columns that `repeated_person` may look at, besides the groups."""
    named = _possible(names, Hint.NONE)
    return named | {name for name in names if named and (is_trait(name) or is_age(name))}


def _possible(names: Sequence[str], least: Hint) -> set[str]:
    """HMDA's public fields are chosen so that none identifies an applicant."""
    is_hmda = hmda.is_hmda(names)
    return {x for x in names if hint_of(x) >= least and not (is_hmda and hmda.is_public(x))}


@dataclass(frozen=True)
class _Survey:
    """Each step keeps the columns that could still be a person."""

    records: Records
    groups: Sequence[str]

    @cached_property
    def rows(self) -> int:
        if not self.records.weight:
            return self.records.ledger.used
        return int(self.records.db.rows(f"SELECT COUNT(*) FROM {self.records.relation}")[0][0])

    def uncommon(self, columns: list[Column]) -> list[Column]:
        """Drop only what all the rows would rule out too, so that their order cannot matter."""
        db, relation = self.records.db, self.records.relation
        if reals := [column for column in columns if column.kind == "real"]:
            (counts,) = db.rows(sql.fractions_sql(relation, reals, _FIRST_ROWS))
            broken = {column for column, n in zip(reals, counts, strict=True) if n}
            columns = [column for column in columns if column not in broken]
        if not columns:
            return []
        found = self._each(
            [sql.key_sql(db.dialect, column) for column in columns],
            lambda keys: sql.first_rows_sql(db.dialect, relation, keys, _FIRST_ROWS),
            _FIRST_ROWS,
        )
        common = set(found.filter(pl.col("largest") > _MOST_ROWS)["place"])
        return [column for place, column in enumerate(columns) if place not in common]

    def repeating(self, columns: list[Column], share: float) -> list[Column]:
        """Judge by this share of each column's values, and put the likeliest first."""
        if not columns:
            return []
        schema, keys = self.records.schema, list(self.groups)
        own = [column for column in schema.columns.values() if not schema.doubt(column)]
        # An audited column is among the groups already.
        own = [column for column in own if column.name not in self.records.in_roles]
        keys += [x.as_text for x in own if is_trait(x.name) and x.kind != "nested"]
        ages = [x.sql for x in own if is_age(x.name) and x.kind in ("integer", "real")]
        db = self.records.db
        stack: Callable[[Sequence[str], Sequence[str]], str] = self._stacked
        if share < 1 and db is db.local:
            stack = partial(sql.sample_sql, self.records.relation)
        sizes = self._each(
            [sql.key_sql(db.dialect, column, share) for column in columns],
            lambda some: sql.repeats_sql(stack(some, keys + ages), len(keys), len(ages)),
            self.rows,
        )
        n, values = pl.col("n").cast(pl.Float64), pl.col("n_values")
        effect = (values * n * n).sum() / (values * n).sum()
        sizes = sizes.filter(effect.over("place") > _LEAST_EFFECT)
        if sizes.is_empty():
            return []
        chances = [1 - agree * most ** (n - 2) for agree, most in self._agreement(keys)]
        chances += [pl.lit(_AGES_APART)] * len(ages)
        by_chance = [(values * (n > 1) * chance).sum() for chance in chances]
        mixed = [pl.col(f"mixed{at}").sum() / x.clip(1) for at, x in enumerate(by_chance)]
        shown = [
            pl.when(x >= _LEAST_BY_CHANCE).then(y) for x, y in zip(by_chance, mixed, strict=True)
        ]
        hints = pl.Series([int(hint_of(column.name)) for column in columns])
        found = sizes.group_by("place").agg(
            values=values.sum(),
            rows=(values * n).sum(),
            largest=n.max(),
            effect=effect,
            least=pl.min_horizontal(mixed[: len(self.groups)]),
            shown=pl.min_horizontal(shown[: len(self.groups)]),
            most=pl.max_horizontal(shown),
        )
        is_person = pl.when(pl.col("hint") == int(Hint.PERSON))
        tests = [
            is_person.then(pl.col("least") <= _MIXED_IF_NAMED).otherwise(
                (pl.col("shown") <= _MIXED) & (pl.col("most") <= _MIXED_IF_NAMED)
            )
        ]
        if share == 1:
            tests += [
                pl.col("values") >= _LEAST_VALUES,
                pl.col("largest") <= (pl.col("rows") * _LARGEST_SHARE).clip(0, _MOST_ROWS),
                # A few dozen names or places, each with many records, can keep one group too.
                is_person.then(True).otherwise(pl.col("values") ** 2 >= pl.col("rows")),
            ]
        found = found.with_columns(hint=hints.gather(found["place"])).filter(tests)
        order = -pl.col("hint"), pl.col("least").round(6), -pl.col("effect").round(6), "place"
        return [columns[place] for place in found.sort(order)["place"]]

    def unmeasured(self, columns: list[Column]) -> list[Column]:
        """Drop the numbers that look like measurements: fractions, round, or bunched."""
        if not (numbers := [column for column in columns if not column.is_text]):
            return columns
        shapes = self._each(
            [f"CAST({column.sql} AS DOUBLE)" for column in numbers],
            lambda keys: sql.shape_sql(self._stacked(keys)),
            self.rows,
        )
        measured = {
            numbers[place]
            for place, rounded, fractions, spread in shapes.iter_rows()
            if fractions
            or (
                hint_of(numbers[place].name) < Hint.ID
                and (rounded > 0.5 or (spread or 0) < _LEAST_SPREAD)
            )
        }
        return [column for column in columns if column not in measured]

    def _agreement(self, traits: Sequence[str]) -> list[tuple[float, float]]:
        keys = [f"CAST({trait} AS VARCHAR)" for trait in traits]
        found = self._each(keys, lambda some: sql.agreement_sql(self._stacked(some)), self.rows)
        known = {place: (agree, most) for place, agree, most in found.iter_rows()}
        return [known.get(place, (1, 1)) for place in range(len(traits))]

    def _stacked(self, keys: Sequence[str], beside: Sequence[str] = ()) -> str:
        db, relation = self.records.db, self.records.relation
        return stacked_sql(
            db.dialect, relation, keys, None, beside, is_short=is_short(db, self.rows)
        )

    def _each(
        self, keys: Sequence[str], query: Callable[[Sequence[str]], str], rows: int
    ) -> pl.DataFrame:
        """Run a query for as many keys at once as fit."""
        db, step = self.records.db, batch_size(self.records.db, rows)
        return pl.concat(
            db.frame(query(keys[start : start + step])).with_columns(
                pl.col("place").cast(pl.Int64) + start
            )
            for start in range(0, len(keys), step)
        )
