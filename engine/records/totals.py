"""One pass over the source that checks the roles, fills the ledger and counts everyone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.errors import InputError, NothingToCompare, in_no_item, listed
from faircube.engine.records import applications
from faircube.engine.records.attributes import Draft, ProtectedAttribute
from faircube.engine.records.conditions import Condition, check_values
from faircube.engine.records.decision import Decision
from faircube.engine.records.ledger import Ledger
from faircube.engine.records.periods import Periods, dating_columns, periods_in, spans
from faircube.engine.records.schema import Schema
from faircube.engine.records.weights import FAULTS, Weight
from faircube.engine.stats.tables import Ints
from faircube.sql import quoting
from faircube.sql.records import group_counts_sql


@dataclass(frozen=True, kw_only=True)
class Cells:
    """The combinations of protected values that occur, in the order of their numbers in SQL."""

    numbers: Ints
    parts: Ints
    n: Ints
    adverse: Ints


@dataclass(frozen=True)
class Totals:
    """The counts of the whole population, by protected value and decision."""

    attributes: list[ProtectedAttribute]
    cells: Cells
    ledger: Ledger
    # For each attribute, the records whose group is unknown, and how many of them count as adverse.
    unknowns: list[tuple[int, int]]
    periods: Periods


def count_totals(
    schema: Schema,
    where: Sequence[Condition],
    decision: Decision | None,
    drafts: Sequence[Draft],
    weight: Weight | None,
    *,
    keep_unknown: bool,
    further: Mapping[str, str],
) -> Totals:
    """With `keep_unknown`, a record whose groups are all unknown is not set aside.

    `further` has more that a record must meet, by its reason in the ledger.
    """
    conditions = [
        condition
        for condition in (
            *where,
            *(decision.all_conditions if decision else ()),
            *(condition for draft in drafts for condition in draft.conditions),
        )
        if condition.values
    ]
    keys = _keys(where, decision, drafts, weight)
    keys |= {f"which{index}": each.which_value for index, each in enumerate(conditions)}
    keys |= {reason: f"COALESCE({test}, FALSE)" for reason, test in further.items()}
    most, dating = limits.GROUP_COMBINATIONS, dating_columns(schema)
    weighted = weight.unchecked if weight else None
    cast = [f"value{at}" for at, x in enumerate(drafts) if x.by_value and not x.by_value.is_text]
    rows = schema.db.frame(
        group_counts_sql(schema.relation, keys, weighted, most + 1, spans(dating), cast)
    )
    if rows.height > most:
        raise _too_many_combinations()
    rows = rows.filter(pl.col("n") > 0)
    if rows.is_empty():
        raise InputError("There is nothing to audit: the source has no records.")
    for index, condition in enumerate(conditions):
        check_values(condition, set(rows[f"which{index}"].unique()), schema)
    _check_weights(rows, weight)

    placed = [pl.col(f"position{index}").is_not_null() for index in range(len(drafts))]
    decided = pl.col("adverse") | pl.col("favourable")
    tests = {
        "outside_where": pl.col("asked" if "asked" in keys else "included"),
        **({"purchased": pl.col("included")} if "asked" in keys else {}),
        "unknown_decision": (decided | pl.col("stated")) & pl.col("both_known"),
        "other_decision": decided,
        **{reason: pl.col(reason) for reason in further},
    }
    if decision and decision.truth:
        tests |= {"unknown_truth": pl.col("truth_known"), "other_truth": pl.col("base")}
    rows = rows.with_columns(counted=pl.col("n") * pl.col("adverse"))
    steps = weight.steps if weight else 1
    set_aside = {reason: round(n * steps) for reason, n in schema.skipped.items() if n}
    read = _records(rows) + sum(set_aside.values())
    for reason, kept in tests.items():
        set_aside[reason] = _records(rows.filter(~kept))
        rows = rows.filter(kept)
    unknowns = [
        (_records(lost := rows.filter(~known)), int(lost["counted"].sum())) for known in placed
    ]
    used = rows.filter(pl.any_horizontal(placed)) if placed and not keep_unknown else rows
    ledger = Ledger(
        read=read,
        used=_records(used),
        set_aside=set_aside | {"unknown_group": _records(rows) - _records(used)},
        unknown_groups={draft.label: n for draft, (n, _) in zip(drafts, unknowns, strict=True)},
    )
    if not ledger.used:
        raise NothingToCompare("no record is left", ledger.in_words(), "audit")
    if decision:
        _check_decision(used, decision, schema)
    return Totals(*_divide(used, drafts, schema), ledger, unknowns, periods_in(used, dating))


def _records(rows: pl.DataFrame) -> int:
    return int(rows["n"].sum())


def _keys(
    where: Sequence[Condition],
    decision: Decision | None,
    drafts: Sequence[Draft],
    weight: Weight | None,
) -> dict[str, str]:
    truths = {
        "included": quoting.all_of(condition.holds.sql for condition in where),
        "adverse": decision.adverse.sql if decision else "FALSE",
        "favourable": decision.favourable.sql if decision else "TRUE",
        "stated": quoting.all_of(each.known for each in (decision.conditions if decision else ())),
    }
    if len(asked := [x.holds.sql for x in where if x.option != applications.OPTION]) < len(where):
        truths["asked"] = quoting.all_of(asked)
    truths["both_known"] = (decision and decision.also_known) or "TRUE"
    if decision and decision.truth:
        truths |= {"truth_known": decision.truth.condition.known, "base": decision.truth.base.sql}
    keys = {name: f"COALESCE({truth}, FALSE)" for name, truth in truths.items()}
    if decision and decision.is_one_sided:
        keys["decision"] = decision.columns[0].as_text
    if weight:
        keys["weight_fault"] = weight.fault
    for index, draft in enumerate(drafts):
        keys[f"position{index}"] = draft.position
        keys[f"value{index}"] = draft.by_value.sql if draft.by_value else "CAST(NULL AS VARCHAR)"
    return keys


def _check_weights(rows: pl.DataFrame, weight: Weight | None) -> None:
    if weight is None:
        return
    faulty = rows.filter(pl.col("included"), pl.col("weight_fault").is_not_null())
    if faulty.height:
        fault = faulty["weight_fault"].sort()[0]
        fix = "A weight is 0 or more."
        if FAULTS[fault] == "fractional":
            fix = "Counts are whole. measure, discover and scorecard take --weight-kind survey."
        count = int(faulty.filter(pl.col("weight_fault") == fault)["n"].sum())
        raise InputError(
            f"--weight: {weight.column.name} is {FAULTS[fault]} in {count:,} of the rows. {fix}"
        )
    if rows["n"].cast(pl.Float64).sum() > limits.RECORDS:
        raise InputError(
            f"--weight: the weights add up to more than the limit, {limits.RECORDS:,}."
        )


def _check_decision(rows: pl.DataFrame, decision: Decision, schema: Schema) -> None:
    if both := int(rows.filter(pl.col("adverse") & pl.col("favourable"))["n"].sum()):
        raise InputError(
            f"{both:,} records match both --adverse and --favourable. Make the two exclusive."
        )
    if "decision" in rows.columns and rows["decision"].n_unique() > 2:
        side = "favourable" if decision.conditions[0].option == "--adverse" else "adverse"
        if others := rows.filter(pl.col(side))["decision"].unique().sort().to_list():
            column = decision.columns[0]
            # So many numbers are amounts, and each may be one person's.
            is_amount = column.kind in ("integer", "real") and len(others) > 12
            which = f"{len(others):,} values of " * is_amount + column.name
            which += f" {listed(others)}" * (not is_amount)
            schema.notes.append(
                f"Counted as {side}: {which}. To set some aside, give --{side} too."
            )


def _divide(
    rows: pl.DataFrame, drafts: Sequence[Draft], schema: Schema
) -> tuple[list[ProtectedAttribute], Cells]:
    attributes, parts = [], []
    for index, draft in enumerate(drafts):
        position, value = pl.col(f"position{index}"), pl.col(f"value{index}")
        unnamed = position == len(draft.named)
        values = rows.filter(unnamed).select(value.drop_nulls().unique()).to_series().to_list()
        attribute = draft.finish(values, schema)
        if part_of := attribute.values:
            by_value = value.replace_strict(part_of, default=None, return_dtype=pl.Int64)
            position = pl.when(unnamed).then(by_value).otherwise(position)
        elif not draft.group and rows.filter(unnamed).height:
            raise in_no_item(draft.label)
        attributes.append(attribute)
        parts.append(position.fill_null(len(attribute.coding.items)).cast(pl.Int64))
    radices = [len(attribute.coding.items) + 1 for attribute in attributes]
    if prod(radices) >= 2**30:
        raise _too_many_combinations()
    strides = np.cumprod([1, *radices])[:-1]
    number = sum(
        (part * int(stride) for part, stride in zip(parts, strides, strict=True)), pl.lit(0)
    )
    cells = (
        rows.with_columns(number=number)
        .group_by("number")
        .agg(pl.col("n").sum(), adverse=pl.col("counted").sum())
        .sort("number")
    )
    numbers = cells["number"].to_numpy().astype(np.int64)
    return attributes, Cells(
        numbers=numbers,
        parts=numbers[:, None] // strides % np.array(radices, dtype=np.int64),
        n=cells["n"].to_numpy(),
        adverse=cells["adverse"].to_numpy(),
    )


def _too_many_combinations() -> InputError:
    return InputError(
        "The decision and the protected columns have too many combinations of values (the limit "
        f"is {limits.GROUP_COMBINATIONS:,}). Audit fewer protected columns at a time."
    )
