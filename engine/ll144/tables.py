"""Selection or scoring rates and impact ratios by sex, by race and ethnicity, and crossed."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import polars as pl

from faircube.engine.counting.contexts import Counts
from faircube.engine.errors import InputError
from faircube.engine.records.amount_sizes import check_codes
from faircube.engine.records.attributes import ProtectedAttribute
from faircube.engine.records.records import Records
from faircube.engine.settings import role_hints
from faircube.engine.settings.options import LocalLaw
from faircube.engine.settings.settings import Settings
from faircube.sql.columns import number
from faircube.sql.median import middle_values_sql

COLUMNS = (
    *("context", "table", "protected", "sex", "race", "applicants", "selected", "rate"),
    *("impact_ratio", "excluded", "unknown", "id"),
)
_TABLES = {"sex": ["sex"], "race": ["race"], "intersectional": ["sex", "race"]}
_SMALL_PERCENT = 2


def category_columns(settings: Settings) -> tuple[str, str]:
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


def above_median(records: Records, score: str, law: LocalLaw) -> tuple[str, tuple[str, int]]:
    """The condition of scoring above the median; and that median, with the records behind it."""
    column = records.schema.column(score, "--score")
    if column.kind not in ("integer", "real", "mixed"):
        raise InputError(f"--score: {column.name} does not hold numbers.")
    check_codes(records, column)
    [(low, high, scored)] = records.db.rows(
        middle_values_sql(records.relation, column, records.weight_sql)
    )
    if not scored:
        raise InputError(f"--score: {column.name} is unknown in every record.")
    if "inf" in low + high:
        raise InputError(f"--score: the median of {column.name} is infinite.")
    median = f"{((Decimal(low) + Decimal(high)) / 2).normalize() + 0:f}"
    sign = ">" if law.ties == "below" else ">="
    return f"{column.sql} {sign} {number(median)}", (median, scored)


def rate_rows(counts: Counts, records: Records, *, exclude_small: bool) -> pl.DataFrame:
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
