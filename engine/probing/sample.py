"""Draws a probe's records, and works out its questions before the model is called."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.counting.columns import Selection
from faircube.engine.models.model import Model
from faircube.engine.probing.profiles import Profiles
from faircube.engine.records.records import Records
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.tables import Ints
from faircube.sql import probe, quoting
from faircube.sql.model_inputs import spellings_sql
from faircube.sql.records import filtered

# Past this many columns, QII is found for the protected ones alone.
_SWAPPED_COLUMNS = 100


@dataclass(frozen=True, kw_only=True)
class Draw:
    """A probe's sample.

    The tables `drawn` and `questions`. `places` has the name there of each source column. `values`
    has a row for each protected profile. The model may not read every probed column, so `grid` has
    those that differ to it, and `slots` the row there of each profile. `redone` is the SQL of the
    derived inputs that follow from a probed column. `few` is the drawn row of each record in the
    small sample, and `swaps` the columns that each of its variants replaces.

    `asked` has the place of what the model is given for each column. Where that is the source's
    own value, `spellings` pairs it with the cleaned one.
    """

    db: DuckDB
    k: int
    places: dict[str, str]
    asked: dict[str, str]
    spellings: dict[str, pl.DataFrame]
    regular: list[str]
    read: list[str]
    redone: dict[str, str]
    values: pl.DataFrame
    grid: pl.DataFrame
    slots: Ints
    few: Ints
    swaps: list[list[str]]
    bases: int
    calls: int

    @property
    def free(self) -> list[str]:
        return [*self.regular, *self.read]

    @property
    def keys(self) -> list[str]:
        return [self.asked[name] for name in self.read]

    def inputs(self, questions: pl.DataFrame) -> pl.DataFrame:
        """Some questions as the model takes them."""
        frame = questions.select(pl.col(self.asked[name]).alias(name) for name in self.free)
        if not self.redone:
            return frame
        # A definition is written against the cleaned columns.
        cleaned = pl.DataFrame([_respelled(x, self.spellings.get(x.name), "own") for x in frame])
        for name, sql in self.redone.items():
            cleaned = cleaned.hstack(self.db.computed(cleaned, {name: sql}))
        return frame.hstack([_respelled(cleaned[x], self.spellings.get(x)) for x in self.redone])


def _respelled(values: pl.Series, pairs: pl.DataFrame | None, given: str = "cleaned") -> pl.Series:
    """From one side of the pairs to the commonest on the other."""
    if pairs is None:
        return values
    old, new = pairs.unique(given, keep="first").select(given, pl.exclude(given))
    return values.replace_strict(old, new, default=values.cast(new.dtype, strict=False))


def draw(records: Records, model: Model, profiles: Profiles, settings: Settings) -> Draw:
    db, schema, seed = records.db.local, records.schema, settings.running.seed
    probed = [each.column.name for each in profiles.columns]
    inputs, redone = _inputs(model, probed, records)
    regular, read = [n for n in inputs if n not in probed], [n for n in probed if n in inputs]
    selection = Selection.of(records.population, settings.search)
    ignored = set(selection.ignored)
    if records.weight and records.weight.column.name not in selection.named:
        ignored.add(records.weight.column.name)
    names = [name for name in schema.columns if name not in ignored - {*inputs, *probed}]
    own = model.own_columns
    listed = [*names, *own.values()]
    places = {name: f"u{index}" for index, name in enumerate(names)}
    asked = places | {name: f"u{index}" for index, name in enumerate(own, start=len(names))}
    rows = filtered(schema.whole, records.kept)
    relation = f"({rows}) AS whole" if own else records.relation
    spellings = {
        name: records.db.frame(spellings_sql(rows, schema.columns[name], column))
        for name, column in own.items()
        if redone or name in probed
    }

    used, wanted = records.ledger.used, settings.probing.profiles
    k = used if wanted == "all" else min(int(wanted), used)
    drawn = records.db.fetched(probe.draw_sql(relation, listed, records.weight_sql, k, used, seed))
    db.store("drawn", probe.numbered_sql(drawn, len(listed), all_drawn=k == used), shown=False)

    swaps = [[name] for name in (inputs if len(inputs) <= _SWAPPED_COLUMNS else read)]
    if len(read) > 1:
        swaps.append(read)
    few, donors = _small_sample(db, min(settings.probing.sample, k), seed)
    values = _values(db, profiles, places)
    values = values.with_columns(
        _respelled(values[places[name]], spellings.get(name)).alias(asked[name]) for name in read
    )
    keys = [asked[name] for name in read]
    grid = values.select(keys).unique(maintain_order=True).with_row_index("slot")
    slots = np.zeros(values.height, dtype=np.int64)
    if read:
        slots = values.join(grid, on=keys, maintain_order="left")["slot"].to_numpy()
    else:
        grid = pl.DataFrame({"slot": [0]})
    pairs = pl.DataFrame({"row": few, "donor": donors}).with_row_index("position")
    for name, frame in (("pairs", pairs), ("grid", grid)):
        with db.register("lent", frame):
            db.store(name, "FROM lent", shown=False)
    swapped = [[asked[name] for name in swap] for swap in swaps]
    questions = probe.questions_sql([asked[name] for name in regular], keys, swapped, seed)
    db.store("questions", questions, shown=False)
    [(bases, drawn_bases, others)] = db.rows(probe.calls_sql(keys))
    return Draw(
        db=db,
        k=k,
        places=places,
        asked=asked,
        spellings=spellings,
        regular=regular,
        read=read,
        redone=redone,
        values=values,
        grid=grid,
        slots=slots,
        few=few,
        swaps=swaps,
        bases=bases,
        calls=drawn_bases * grid.height + others,
    )


def _inputs(model: Model, probed: list[str], records: Records) -> tuple[list[str], dict[str, str]]:
    """The columns that the model's answer rests on, and those to derive again from them."""
    schema, inputs, redone = records.schema, set(model.inputs or ()), {}
    for name, (sql, columns) in reversed(schema.derived.items()):
        made_from = schema.lineage([schema.columns[name]]) - {name}
        if name in probed and (kept := sorted(made_from & inputs - set(probed))):
            records.notes.append(
                f"{name} is made from {', '.join(kept)}, which the model is also given and the "
                "probe leaves as it is. To test that too, name it in --protected."
            )
        elif name in inputs and name not in probed and made_from & set(probed):
            redone[name] = sql
            inputs = inputs - {name} | {column.name for column in columns}
    return [name for name in schema.columns if name in inputs], dict(reversed(redone.items()))


def _small_sample(db: DuckDB, size: int, seed: int) -> tuple[Ints, Ints]:
    rows = np.sort(db.frame("SELECT row FROM drawn")["row"].to_numpy())
    rng = np.random.default_rng(seed)
    few = rows[np.searchsorted(rows, rng.choice(rows[-1], size, replace=False), side="right")]
    return few, rng.permutation(few)


def _values(db: DuckDB, profiles: Profiles, places: dict[str, str]) -> pl.DataFrame:
    """The profiles in the columns' own types."""
    types = dict(db.types("FROM drawn"))
    keys = [places[each.column.name] for each in profiles.columns]
    rows = pl.DataFrame(list(product(*(c.values for c in profiles.columns))), keys, orient="row")
    return db.computed(rows, {key: f"CAST({quoting.name(key)} AS {types[key]})" for key in keys})
