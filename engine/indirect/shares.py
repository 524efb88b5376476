"""--shares: a census-style table of the group's share in each area."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from faircube.engine.counting.strata import stratifying
from faircube.engine.errors import InputError, listed
from faircube.engine.indirect.areas import Areas, from_areas
from faircube.engine.indirect.proxy_bounds import ProxyBounds
from faircube.engine.progress import Progress
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.side_tables import column_of, read_side_table
from faircube.engine.sources.table import Table
from faircube.engine.stats.tables import Floats, Ints


def from_shares(records: Records, settings: Settings, progress: Progress) -> ProxyBounds:
    knowledge = settings.knowledge
    if not (knowledge.shares and knowledge.on and knowledge.share_column):
        raise InputError("--shares needs --on, the column of areas, and --share-column.")
    frame, table = read_side_table(records.db.local, knowledge.shares)
    share, unit = _fractions(
        column_of(frame, table, knowledge.share_column, "--share-column"), table
    )
    ours, _, theirs = knowledge.on.partition("=")
    area = records.schema.column(ours, "--on")
    columns = {area.name: column_of(frame, table, theirs or ours, "--on")}
    if columns[area.name].drop_nulls().is_duplicated().any():
        # An area that comes again is divided by the other columns that the records have too.
        for name in set(frame.columns) - {columns[area.name].name, share.name}:
            if (
                twin := records.schema.find(name, "--shares")
            ) and twin.name not in records.in_roles:
                columns[twin.name] = frame[name]
    records.binner.keep_values(columns)
    keys = stratifying(records, list(columns), "--on")
    shares: dict[tuple[str | None, ...], float | None] = {}
    for number, (*key, value) in enumerate(
        zip(*(columns[k.column.name] for k in keys), share, strict=True), start=1
    ):
        if None not in key and shares.setdefault(tuple(map(_join_key, key)), value) != value:
            raise InputError(f"Row {number} of --shares gives a second share for {listed(key)}.")
    absent: set[str] = set()

    def share_of(strata: Ints) -> Floats:
        distinct, which = np.unique(strata, return_inverse=True)
        values = [_values(keys, stratum) for stratum in distinct.tolist()]
        found = [shares.get(tuple(map(_join_key, each))) for each in values]
        absent.update(
            ", ".join(v or "(unknown)" for v in each)
            for each, s in zip(values, found, strict=True)
            if s is None
        )
        if all(each is None for each in found):
            raise InputError(
                f"No area of the records is in --shares: they have {listed(sorted(absent), 3)}."
            )
        return np.array(found, dtype=float)[which]

    exact = [key for key in keys if key.column != area]
    areas = Areas(group=share.name, basis="shares", keys=keys, exact=exact, share_of=share_of)
    rules = from_areas(records, areas, settings, progress)
    if absent:
        records.notes.append(
            f"Set aside, as areas that have no share: {listed(sorted(absent), 8)}."
        )
    where = ", and in every context alike" if knowledge.assume_shares else ""
    assumption = (
        f"Each area's share, read as a {unit}, holds among the people in these records{where}."
    )
    return replace(rules, assumptions=[assumption])


def _fractions(column: pl.Series, table: Table) -> tuple[pl.Series, str]:
    share = column.cast(pl.Float64, strict=False)
    # A share just above 1 is likelier a slip than a sign that all are percentages.
    in_percent = column.name in table.percentages or (share > 2).any()
    share = share / 100 if in_percent else share
    faulty = (share.is_null() & column.is_not_null()) | ~share.is_between(0, 1).fill_null(True)
    if faulty.any():
        row = faulty.arg_true()[0]
        raise InputError(
            f"Row {row + 1} of --shares: {column[row]!r} is not a fraction or a percentage."
        )
    return share, "percentage" if in_percent else "fraction"


def _values(keys: list[BinnedColumn], stratum: int) -> list[str | None]:
    values = []
    for key in keys:
        stratum, code = divmod(stratum, len(key.coding.items) + 1)
        values.append(key.kept[code])
    return values


def _join_key(value: object) -> str | None:
    """One file may hold an area's code as a number, without its leading zeros."""
    if value is None:
        return None
    key = " ".join(str(value).casefold().split())
    digits = re.fullmatch(r"0*(\d+)(\.0)?", key)
    return digits[1] if digits else key
