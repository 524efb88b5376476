"""Selection or scoring rates and impact ratios by sex, by race and ethnicity, and crossed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial

import numpy as np
import polars as pl

from faircube.engine.counting.contexts import Counts
from faircube.engine.counting.strata import count_planned, stratifying
from faircube.engine.discovery.findings import identify
from faircube.engine.errors import InputError
from faircube.engine.ll144.publishing import Tables, ll144_markdown, ll144_screen
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import ProtectedAttribute
from faircube.engine.records.opening import derive, open_source
from faircube.engine.records.records import Records, prepare
from faircube.engine.result import Result, finish
from faircube.engine.settings import role_hints
from faircube.engine.settings.settings import Settings
from faircube.sql.columns import number
from faircube.sql.median import middle_values_sql

COLUMNS = (
    *("context", "table", "protected", "sex", "race", "applicants", "selected", "rate"),
    *("impact_ratio", "excluded", "unknown", "id"),
)
_TABLES = {"sex": ["sex"], "race": ["race"], "intersectional": ["sex", "race"]}
_SMALL_PERCENT = 2


def ll144(settings: Settings, progress: Progress) -> Result:
    law, roles, given = settings.law, settings.roles, settings
    if bool(law.score) == bool(roles.adverse or roles.favourable):
        raise InputError(
            "Give either the decision, as in --favourable hired=yes, for selection rates; or "
            "--score COLUMN, for scoring rates."
        )
    categories = _categories(settings)
    bins = (*roles.bins, *(f"{column}=values" for column in categories))
    settings = replace(settings, roles=replace(roles, protected=categories, bins=bins))
    with open_source(settings, progress) as (db, table):
        schema, median = derive(db, table, settings, progress), None
        if law.score:
            above, median = _above_median(prepare(schema, settings, keep_unknown=True), settings)
            settings = replace(settings, roles=replace(settings.roles, favourable=above))
        records = prepare(schema, settings, keep_unknown=True)
        if len(records.attributes) != 2 or any(
            attribute.is_condition for attribute in records.attributes
        ):
            raise InputError("--sex and --race must name two different columns.")
        counts, _ = count_planned(records, stratifying(records, roles.by, "--by"), ())
        rows = _rows(counts, records, exclude_small=law.exclude_small)
        categorised = rows.filter(pl.col("protected").is_not_null())
        if categorised.is_empty():
            raise InputError(
                f"There is nothing to audit: {' and '.join(categories)} are all unknown."
            )
        assert records.decision
        tables = Tables(
            rows=rows,
            selected=records.decision.favourable.words,
            median=median,
            law=law,
            ledger=records.ledger,
        )
        return finish(
            given,
            records,
            categorised.with_columns(id=identify(categorised["protected", "context"], db))
            .lazy()
            .select(COLUMNS),
            partial(ll144_screen, tables),
            texts={"markdown": lambda _: ll144_markdown(tables)},
            recount=[(p, f"NOT ({p})", c) for p, c in categorised["protected", "context"].rows()],
            about=lambda: {
                "favourable": tables.selected,
                "median": median,
                "phrases": dict(rows["context", "context_words"].rows()),
            },
            extra={"sex": categories[0], "race": categories[1]}
            | ({"median": float(median[0])} if median else {}),
        )


def _categories(settings: Settings) -> tuple[str, str]:
    """The columns of sex and of race: as given, or else picked out of --protected by name."""
    given = [settings.law.sex, settings.law.race]
    left = [name for name in settings.roles.protected if name not in given]
    for index, words in enumerate((role_hints.SEX, role_hints.RACE)):
        alike = [name for name in left if role_hints.mentions(words, name)]
        if given[index] is None and len(alike) == 1:
            given[index] = left.pop(left.index(alike[0]))
    sex, race = given
    if len(left) == 1 and (sex is None) != (race is None):
        sex, race = sex or left[0], race or left[0]
    if sex is None or race is None:
        raise InputError("Name the two category columns, as in --sex gender --race ethnicity.")
    return sex, race


def _above_median(records: Records, settings: Settings) -> tuple[str, tuple[str, int]]:
    """The condition of scoring above the median; and that median, with the records behind it."""
    column = records.schema.column(settings.law.score or "", "--score")
    if column.kind not in ("integer", "real", "mixed"):
        raise InputError(f"--score: {column.name} does not hold numbers.")
    [(low, high, scored)] = records.db.rows(
        middle_values_sql("records", column, records.weight_sql)
    )
    if not scored:
        raise InputError(f"--score: {column.name} is unknown in every record.")
    if "inf" in low + high:
        raise InputError(f"--score: the median of {column.name} is infinite.")
    median = f"{((Decimal(low) + Decimal(high)) / 2).normalize() + 0:f}"
    sign = ">" if settings.law.ties == "below" else ">="
    return f"{column.sql} {sign} {number(median)}", (median, scored)


def _rows(counts: Counts, records: Records, *, exclude_small: bool) -> pl.DataFrame:
    tally, contexts = counts.tally, counts.contexts
    cells = pl.DataFrame(
        {
            "set": tally.row,
            "applicants": tally.n.astype(np.int64),
            "selected": (tally.n - tally.adverse).astype(np.int64),
        }
    )
    for name, attribute, parts in zip(
        ("sex", "race"), records.attributes, records.cells.parts.T, strict=True
    ):
        cells = cells.hstack(_labels(attribute, name)[parts[tally.cell]])
    rows = pl.concat([_table(cells, name, keys) for name, keys in _TABLES.items()], how="diagonal")
    applicants, within = pl.col("applicants"), ["set", "table"]
    small = 100 * applicants < _SMALL_PERCENT * applicants.sum().over(within)
    rows = rows.with_columns(rate=pl.col("selected") / applicants, excluded=small & exclude_small)
    counted = pl.when(~pl.col("excluded")).then("rate")
    places = rows["set"].to_numpy()
    return rows.with_columns(
        impact_ratio=(counted / counted.max().over(within)).fill_nan(None),
        context=contexts.predicates(places),
        context_words=contexts.words(places),
    ).sort("set", maintain_order=True)


def _labels(attribute: ProtectedAttribute, name: str) -> pl.DataFrame:
    """Each part's value and predicate, and nulls for the unknown."""
    items = attribute.coding.items
    return pl.DataFrame(
        {
            name: [*(item.words.removeprefix(f"{attribute.label} is ") for item in items), None],
            f"{name}_sql": [*(item.sql for item in items), None],
        },
        schema=dict.fromkeys([name, f"{name}_sql"], pl.String),
    )


def _table(cells: pl.DataFrame, name: str, keys: Sequence[str]) -> pl.DataFrame:
    known = pl.all_horizontal(pl.col(keys).is_not_null())
    predicates = [f"{key}_sql" for key in keys]
    # A set with no known category keeps one blank row, which carries its count of unknowns.
    return (
        cells.with_columns(
            *(pl.when(known).then(column).alias(column) for column in (*keys, *predicates)),
            unknown=(pl.col("applicants") * ~known).sum().over("set"),
        )
        .filter(known | ~known.any().over("set"))
        .group_by("set", "unknown", *keys, *predicates)
        .agg(pl.col("applicants", "selected").sum())
        .with_columns(table=pl.lit(name), protected=pl.concat_str(predicates, separator=" AND "))
        .sort("set", *keys)
    )
