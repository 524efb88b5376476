"""Reads a file of shares, or of peers' counts, by group and by stratum."""

from collections.abc import Sequence

import polars as pl

from faircube.engine import limits
from faircube.engine.benchmarking.tallies import Benchmark, part_names, parts_of
from faircube.engine.counting.contexts import Contexts
from faircube.engine.errors import InputError, listed
from faircube.engine.records.attributes import ProtectedAttribute
from faircube.engine.records.records import Records
from faircube.engine.sources.names import find_name
from faircube.engine.sources.side_tables import column_of, fractions, join_key, read_side_table
from faircube.engine.sources.table import Table
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.items import value_item
from faircube.sql.quoting import Predicate

_OPTION = "--benchmark"
_COUNTS = ("count", "n")
# Published shares are rounded, so a whole can add up to this much more or less than 1.
_ROUNDING = 0.02


def of_file(records: Records, contexts: Contexts, path: str, worth: float) -> Benchmark:
    """Each of the file's counted records is taken as `worth` of the records' own units."""
    frame, table = read_side_table(records.db.local, path)
    amount, is_share = _amounts(frame, table, records)
    grouped = list(dict.fromkeys(c for each in records.attributes for c in each.columns))
    by = {
        at: each
        for at, each in enumerate(contexts.columns)
        if find_name(each.column.name, frame.columns)
    }
    columns = list(dict.fromkeys([*grouped, *(each.column for each in by.values())]))
    theirs = {column: column_of(frame, table, column.name, _OPTION) for column in columns}
    spare = [x for x in frame.columns if x not in {amount.name, *(s.name for s in theirs.values())}]
    _check_spare(frame.select(spare), records, is_share=is_share)
    records.binner.count((c for c in columns if c.is_text), 1, limits.STRATA)
    for column in (column for column in columns if column.is_text):
        values = records.binner.values_of(column, 1, limits.STRATA).listed
        theirs[column] = _respelled(theirs[column], list(values))
        if column in grouped:
            _check_values(column, theirs[column], list(values), records, is_share=is_share)
    parts, names = parts_of(records), part_names(records)
    with records.db.local.register("benchmark", pl.DataFrame(_as_text(theirs)).with_row_index("#")):
        typed = records.db.local.new_table("outside", _typed_sql(records, columns))
    _check_types(records, typed, theirs)
    for attribute, own in zip(records.attributes, parts, strict=True):
        own += _absent_groups(records, typed, attribute)
    codings = dict(zip(names, parts, strict=True)) | {f"by{k}": x.items for k, x in by.items()}
    codes = (f"{quoting.first_match(x.sql for x in each)} AS {k}" for k, each in codings.items())
    rows = records.db.local.frame(f'SELECT {", ".join(codes)} FROM {typed} ORDER BY "#"')
    rows = rows.cast(pl.Int64).with_columns(amount=amount if is_share else amount * worth)
    strata = [f"by{at}" for at in by]
    if is_share:
        _check_shares(rows, pl.DataFrame(_as_text(theirs)), strata, records)
    else:
        _check_counts(rows, records)
    if lacking := [x.column.name for at, x in enumerate(contexts.columns) if at not in by]:
        records.notes.append(
            f"The benchmark has no column {listed(lacking)}, so it is the same for each value."
        )
    return Benchmark(
        rows=_by_context(rows, contexts, list(by)),
        basis="shares" if is_share else "counts",
        parts=parts,
        is_stratified=bool(by),
    )


def _amounts(frame: pl.DataFrame, table: Table, records: Records) -> tuple[pl.Series, bool]:
    """And whether they are shares."""
    counts = [*_COUNTS, *([records.weight.column.name] if records.weight else [])]
    found = {x: name for name in ("share", *counts) if (x := find_name(name, frame.columns))}
    if len(found) != 1 or frame.is_empty():
        raise InputError(
            f"{_OPTION}: the file needs a row for each group, and either a column share or a "
            f"column count. It has {listed(frame.columns)}."
        )
    [(name, meaning)] = found.items()
    column = column_of(frame, table, name, _OPTION)
    amount = column.cast(pl.Float64, strict=False)
    if meaning == "share":
        amount = fractions(column, table, _OPTION)[0]
        is_faulty, wanted = amount.is_null(), "a share"
    else:
        is_proper = amount.is_between(0, limits.RECORDS) & (amount == amount.floor())
        is_faulty, wanted = ~is_proper.fill_null(False), "a whole number of records"
    if is_faulty.any():
        row = is_faulty.arg_true()[0]
        held = "blank" if column[row] is None else repr(column[row])
        raise InputError(f"Row {row + 1} of {_OPTION}: {name} is {held}, and must be {wanted}.")
    return amount, meaning == "share"


def _check_spare(spare: pl.DataFrame, records: Records, *, is_share: bool) -> None:
    """Adding up over a column that picks the records would count the wrong rows."""
    varied = [column.name for column in spare if column.n_unique() > 1]
    picking = [c.name for each in records.population.where for c in each.columns]
    if both := [name for name in varied if find_name(name, picking)]:
        raise InputError(
            f"{_OPTION}: the file has several values of {both[0]}, and --where picks only among "
            "the records. Keep just the benchmark's rows in the file; or if the peers are in the "
            f"source, drop that --where and name them, as in {_OPTION} {both[0]}=VALUE."
        )
    if varied and not is_share:
        records.notes.append(f"The benchmark's counts are added up over {listed(varied)}.")


def _respelled(theirs: pl.Series, ours: Sequence[str]) -> pl.Series:
    """Letter case, spaces and leading zeros make no other value."""
    known, spelled = set(ours), {join_key(value): value for value in ours}
    text = theirs.cast(pl.String)
    changed = {x: spelled.get(join_key(x), x) for x in text.drop_nulls().unique() if x not in known}
    return text.replace(changed)


def _check_values(
    column: Column, theirs: pl.Series, ours: Sequence[str], records: Records, *, is_share: bool
) -> None:
    listing = set(theirs.drop_nulls())
    lacking, absent = sorted(set(ours) - listing), sorted(listing - set(ours))
    if lacking and (absent or not is_share):
        also = f", and lists {listed(absent, 5)}, which no record has" if absent else ""
        raise InputError(
            f"{_OPTION} has no row where {column.name} is {listed(lacking, 5)}{also}. Spell each "
            "group alike in both, and give each a row; or take it as unknown with --missing."
        )
    if absent:
        records.notes.append(
            f"The benchmark lists {column.name} {listed(absent, 5)}, which no record has."
        )


def _as_text(theirs: dict[Column, pl.Series]) -> dict[str, pl.Series]:
    return {column.name: values.cast(pl.String) for column, values in theirs.items()}


def _typed_sql(records: Records, columns: Sequence[Column]) -> str:
    """With the records' own types, so that their predicates mean the same here."""
    types = dict(records.db.types(records.schema.scan))
    cast = (f"TRY_CAST({c.sql} AS {types[c.name]}) AS {c.sql}" for c in columns)
    return f'SELECT "#", {", ".join(cast)} FROM benchmark'


def _check_types(records: Records, typed: str, theirs: dict[Column, pl.Series]) -> None:
    rows = records.db.local.frame(f'SELECT * FROM {typed} ORDER BY "#"')
    for column, given in theirs.items():
        is_lost = rows[column.name].is_null() & given.is_not_null()
        if column.kind == "integer":
            is_lost |= (given.cast(pl.Float64, strict=False) % 1 != 0).fill_null(False)
        if is_lost.any():
            row = is_lost.arg_true()[0]
            raise InputError(
                f"Row {row + 1} of {_OPTION}: {column.name} is {given[row]!r}, and in the records "
                f"it is of the kind {column.kind}. Give a value of that kind, or --define a column "
                "that matches."
            )


def _absent_groups(records: Records, typed: str, attribute: ProtectedAttribute) -> list[Predicate]:
    """A group with no record at all has the largest shortfall that it can have."""
    if attribute.is_condition:
        return []
    [column], placed = attribute.columns, quoting.any_of(x.sql for x in attribute.coding.items)
    values = records.db.local.rows(
        f"SELECT DISTINCT {column.as_text} FROM {typed} "
        f"WHERE {column.sql} IS NOT NULL AND ({placed}) IS NOT TRUE ORDER BY 1"
    )
    return [value_item(column, value) for (value,) in values]


def _check_shares(
    rows: pl.DataFrame, keys: pl.DataFrame, strata: list[str], records: Records
) -> None:
    names = part_names(records)
    is_blank = rows.select(pl.any_horizontal(pl.col(names).is_null())).to_series()
    problems = {
        "has no group. Take it out, and give the shares among those whose group is known": is_blank,
        "repeats an earlier one. Keep one, or name what sets them apart with --by or "
        "--protected": ~keys.select(pl.struct(pl.all()).is_first_distinct()).to_series(),
    }
    for problem, is_so in problems.items():
        if is_so.any():
            raise InputError(f"Row {is_so.arg_true()[0] + 1} of {_OPTION} {problem}.")
    wholes = (
        rows.drop_nulls(strata or "amount").group_by(strata or pl.lit(0)).sum()["amount"].to_numpy()
    )
    if (wholes > 1 + _ROUNDING).any():
        raise InputError(
            f"{_OPTION}: the shares of one stratum add up to {wholes.max():.3g}. They must be of "
            "groups that do not overlap, with one row for each stratum of --by."
        )
    # A group that joins several rows would be understated by any that is missing.
    is_joined = len(names) > 1 or not all(x.is_of_values for x in records.attributes)
    if is_joined and (wholes < 1 - _ROUNDING).any():
        raise InputError(
            f"{_OPTION}: a group here joins several rows, so the shares must list everyone. Those "
            f"of one stratum add up to only {wholes.min():.3g}."
        )


def _check_counts(rows: pl.DataFrame, records: Records) -> None:
    """A share is of all the counts, so a missing group would raise every other's."""
    for at, (name, parts) in enumerate(zip(part_names(records), parts_of(records), strict=True)):
        occurring = set(records.cells.parts[:, at].tolist()) - {len(parts)}
        if lacking := sorted(occurring - set(rows[name])):
            raise InputError(
                f"{_OPTION} has no count where {parts[lacking[0]].words}. Give it a row, with 0 if "
                "it has none."
            )


def _by_context(rows: pl.DataFrame, contexts: Contexts, by: list[int]) -> pl.DataFrame:
    places = pl.DataFrame({"context": range(len(contexts))})
    if not by:
        return places.join(rows, how="cross")
    codes = {f"by{at}": contexts.code_of_item[contexts.items[1:, at]] for at in by}
    return places[1:].with_columns(**codes).join(rows, on=list(codes)).drop(codes)
