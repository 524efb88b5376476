"""False-favourable errors are judged by the adverse decision, and are published as errors."""

from typing import TypeVar

import polars as pl

from faircube.engine.records.records import Records

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


def as_errors(table: Frame, records: Records) -> Frame:
    """Turn a table's counts, rates and coefficients from the adverse decision to the error."""
    if not (records.decision and records.decision.lets_off):
        return table
    held = table.collect_schema()
    counts = {side: pl.col(f"n{side}") - pl.col(f"a{side}") for side in "12"}
    turned = {f"a{side}": a for side, a in counts.items()}
    turned |= {f"p{side}": (a / pl.col(f"n{side}")).fill_nan(None) for side, a in counts.items()}
    turned |= {"estimate": -pl.col("estimate")} if "term" in held else {}
    return table.with_columns(**{name: x for name, x in turned.items() if name in held})
