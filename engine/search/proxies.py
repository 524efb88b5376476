"""The columns, and small sets of them, that give a protected column away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.counting.columns import context_columns, least_records
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.records import Records
from faircube.engine.settings.options import Search
from faircube.engine.stats.information import contributions, given_away
from faircube.engine.stats.tables import Ints
from faircube.sql import quoting
from faircube.sql.encoded import encode_sql
from faircube.sql.strata import stratified_sql

_ITEMS = 3
_COLUMNS = 10
# Less than this share of the entropy is not worth a row, or a further column.
_LEAST = 0.01
_SCHEMA = {
    **dict.fromkeys(["protected", "columns"], pl.String),
    **{"size": pl.Int64, "score": pl.Float64, "held_out": pl.Float64},
    **dict.fromkeys(["group", "proxy", "context", "proxy_words"], pl.String),
    **{"support": pl.Int64, **dict.fromkeys(["beta1", "beta2", "rate", "other_rate"], pl.Float64)},
}


@dataclass(frozen=True, kw_only=True)
class _Candidate:
    """Columns that may be a proxy.

    `counts` is [pattern of codes, part of the attribute], and `adverse` is by pattern.
    """

    columns: tuple[int, ...]
    patterns: Ints
    counts: Ints
    adverse: Ints
    score: float
    held_out: float


def find_proxies(
    records: Records, search: Search, top: int | None, seed: int, progress: Progress
) -> pl.DataFrame:
    columns = [each for each in context_columns(records, search, progress) if each.coding.items]
    if not columns:
        raise InputError("No column is left that could be a proxy. Lower --min-support.")
    records.db.store(
        "encoded", encode_sql([c.coding for c in columns], records.encoding, stratum="0")
    )
    depth, rows = search.deepest(len(columns)), []
    for index, attribute in enumerate(records.attributes):
        progress(f"Looking for proxies of {attribute.label}")
        finder = _Finder(records, columns, index, seed, least_records(search, records))
        rows += [row for each in finder.ranked(depth, top) for row in finder.items(each)]
    return pl.DataFrame(rows, schema=_SCHEMA)


def giving_away(
    records: Records, columns: Sequence[BinnedColumn], attribute: int, seed: int
) -> dict[str, float]:
    """Measure how much of a protected column each of these gives away, on held-out records."""
    columns = [each for each in columns if each.coding.items]
    if not columns:
        return {}
    encoded = encode_sql([each.coding for each in columns], records.encoding, stratum="0")
    records.db.store("encoded", encoded)
    finder = _Finder(records, columns, attribute, seed, 1)
    singles = finder.scored([(i,) for i in range(len(columns))])
    return {columns[each.columns[0]].column.name: each.held_out for each in singles}


@dataclass(frozen=True)
class _Finder:
    records: Records
    columns: Sequence[BinnedColumn]
    attribute: int
    seed: int
    least: int

    def ranked(self, depth: int, top: int | None) -> list[_Candidate]:
        """Rank single columns, then sets grown from the best. Held-out records only confirm."""
        every = range(len(self.columns))
        singles = sorted(self.scored([(column,) for column in every]), key=lambda c: -c.score)
        confirmed = [each for each in singles if each.held_out >= _LEAST]
        found = confirmed[: _COLUMNS if top is None else top]
        best = next(iter(confirmed), singles[0])
        for _ in range(min(depth, len(self.columns)) - 1):
            wider = [tuple(sorted((*best.columns, c))) for c in every if c not in best.columns]
            grown = max(self.scored(wider), key=lambda each: each.score)
            if grown.held_out < max(best.held_out, 0) + _LEAST:
                break
            found.append(best := grown)
        return found

    def scored(self, sets: list[tuple[int, ...]]) -> Iterator[_Candidate]:
        records, parts = self.records, len(self.records.attributes[self.attribute].coding.items)
        query = partial(stratified_sql, "encoded", weight=records.encoding.weight_column)
        for columns, rows in records.db.frames(sets, query):
            cell, adverse = np.divmod(rows["outcome"].to_numpy(), 2)
            part = records.cells.parts[np.searchsorted(records.cells.numbers, cell), self.attribute]
            known = part < parts
            codes = rows.select(f"c{column}" for column in columns).to_numpy()[known]
            patterns, pattern = np.unique(codes, axis=0, return_inverse=True)
            n, pattern = rows["n"].to_numpy()[known], pattern.ravel()
            counts = np.zeros((len(patterns), parts), dtype=np.int64)
            np.add.at(counts, (pattern, part[known]), n)
            score, held_out = given_away(counts, self.seed)
            yield _Candidate(
                columns=columns,
                patterns=patterns,
                counts=counts,
                adverse=np.bincount(pattern, n * adverse[known], len(patterns)).astype(np.int64),
                score=score,
                held_out=held_out,
            )

    def items(self, candidate: _Candidate) -> Iterator[dict[str, Any]]:
        """Find the patterns that say most about a group, with their betas and adverse rates."""
        attribute, counts = self.records.attributes[self.attribute], candidate.counts
        columns = [self.columns[column] for column in candidate.columns]
        size, terms = counts.sum(axis=1), contributions(counts)
        named = (candidate.patterns < [len(each.coding.items) for each in columns]).all(axis=1)
        terms[~named | (size < self.least)] = 0
        terms[:, [part for part in range(counts.shape[1]) if part not in attribute.rests]] = 0
        for flat in np.argsort(-terms, axis=None, kind="stable")[:_ITEMS]:
            pattern, part = divmod(int(flat), counts.shape[1])
            if terms[pattern, part] <= 1e-12:
                return
            codes = candidate.patterns[pattern]
            items = [c.coding.items[code] for c, code in zip(columns, codes, strict=True)]
            inside, adverse = int(size[pattern]), int(candidate.adverse[pattern])
            rates = adverse / inside, (candidate.adverse.sum() - adverse) / (size.sum() - inside)
            yield {
                "protected": attribute.label,
                "columns": ", ".join(each.column.name for each in columns),
                "size": len(columns),
                "score": candidate.score,
                "held_out": candidate.held_out,
                "group": attribute.coding.items[part].words,
                "proxy": quoting.all_of(item.sql for item in items),
                "context": "TRUE",
                "proxy_words": " and ".join(item.words for item in items),
                "support": inside,
                "beta1": counts[pattern, part] / counts[:, part].sum(),
                "beta2": counts[pattern, part] / inside,
                **({"rate": rates[0], "other_rate": rates[1]} if self.records.decision else {}),
            }
