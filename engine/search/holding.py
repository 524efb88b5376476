"""Tests flagged contexts again, within each value or band of the sets and ranges that they pool.

A set can join the group's harsh jobs to the reference's mild ones, and show a gap that no job has.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from math import ceil, prod

import numpy as np
import polars as pl

from faircube.engine.audit.estimates import Assessment, Judgement
from faircube.engine.audit.judge import Allowance
from faircube.engine.audit.question import Question, assess
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.parts import Parts
from faircube.engine.counting.strata import stratified_of
from faircube.engine.regression.added import Held, all_items
from faircube.engine.search.family import SearchFamily
from faircube.engine.stats.tables import Floats, Ints
from faircube.engine.stats.verdicts import Caution
from faircube.sql.encoded import counts_within_sql
from faircube.sql.items import Coding
from faircube.sql.quoting import first_match
from faircube.sql.regression import band_sql

# Neighbouring bands merge, until a stratum has about so many of the rarer decision, or records.
_EVENTS, _MOST_STRATA = 10, 400


def pooling(question: Question, parts: Parts, contexts: Contexts, rows: Ints) -> dict[int, Ints]:
    """Give the parts of each of these contexts' items that has several, and is of no control."""
    column_of, tests, codes = contexts.column_of_item, {}, {}
    for item in np.setdiff1d(contexts.items[rows], 0).tolist():
        fine = parts.fine[column_of[item]]
        is_made = fine.bands or contexts.code_of_item[item] < 0
        if is_made and fine.column.name not in question.controls.names:
            tests[item], codes[item] = contexts.item_tests[item], parts.code(column_of[item])
    if not tests:
        return {}
    found = parts.db.frame(counts_within_sql(replace(parts.layout, sums=()), tests, codes))
    found = found.group_by("context").agg(pl.col("stratum").unique().sort())
    return {item: np.array(own) for item, own in found.rows() if len(own) > 1}


def hold(
    question: Question,
    family: SearchFamily,
    parts: Parts,
    pooled: Mapping[int, Ints],
    *,
    picked: Ints,
    p: Floats,
    overall: Assessment | None,
) -> Assessment:
    """Judge the contexts that were `picked`, with their `pooled` items held constant.

    Each has passed the test of its size, with this `p`. Now a gap must be shown at its share of
    alpha, and its own interval must still be past the threshold.
    """
    counts, controls = family.searched.counts, question.controls
    rows = family.rows[np.isin(np.arange(len(family.rows)), picked)]
    a1, n1, a2, n2 = rows.tables.counts
    events = n1 + n2 if question.records.amount else np.minimum(a1 + a2, n1 + n2 - a1 - a2)
    if question.records.is_survey:
        events = events * parts.layout.rows / question.records.ledger.used
    by_strata = controls.method == "strata" or not question.confirms
    if by_strata and controls.stratified:
        events = events / len(np.unique(controls.stratified.stratum))
    room = pl.DataFrame({"row": rows.context, "n": np.minimum(events / _EVENTS, _MOST_STRATA)})
    held = {}
    for row, most in room.group_by("row").min().rows():
        items = [item for item in counts.contexts.items[row] if item in pooled]
        held[row] = _held(
            parts, {counts.contexts.column_of_item[x]: pooled[x] for x in items}, most
        )
    comparisons = question.comparisons(counts, family.groups, rows)
    comparisons = replace(comparisons, layout=parts.layout, held=held, stratified=None)
    if not (question.records.amount or question.cluster):
        strata = {row: each.stratum for row, each in held.items()}
        if controls.method == "strata":
            size = max(len(each.levels.items) for each in held.values())
            strata = {k: f"stratum % {2**62 // size} * {size} + {x}" for k, x in strata.items()}
        tests, layout = counts.contexts.tests(rows.context), replace(parts.layout, sums=())
        found = parts.db.frame(counts_within_sql(layout, tests, strata), shown=True)
        comparisons = replace(comparisons, stratified=stratified_of(found, question.records))
    allowance = Allowance(question.judging, family.size, "shortlist", family.shares[picked])
    method = controls.method or ("strata" if by_strata else "regression")
    tested = assess(overall.lent_to(comparisons) if overall else comparisons, method, allowance)
    estimates, own = tested.final.estimates, tested.final.estimates.tests
    # The first test had room for its terms, and this one can only take its flag away.
    is_crowded = np.isin(own.caution, [Caution.TOO_MANY_TERMS, Caution.FEW_EVENTS])
    own = replace(
        own,
        evidence=replace(own.evidence, p_value=p),
        caution=np.where(is_crowded, Caution.NONE, own.caution),
    )
    return replace(tested, adjusted=Judgement.of(replace(estimates, tests=own), allowance))


def _held(parts: Parts, items: Mapping[int, Ints], most: float) -> Held:
    """Cross the parts of some columns, in about `most` strata. Only neighbouring bands merge."""

    def cut(column: int, step: int) -> list[Ints]:
        own = items[column]
        is_first = (np.diff(own, prepend=-2) > 1) | (own >= parts.fine[column].bands)
        return np.split(own, np.flatnonzero(is_first | (np.arange(len(own)) % step == 0))[1:])

    for pieces in range(max(map(len, items.values())), 1, -1):
        runs = {column: cut(column, ceil(len(own) / pieces)) for column, own in items.items()}
        if prod(map(len, runs.values())) <= most:
            break
    stratum = over_records = "0"
    each = [[parts.fine[at].item(run.tolist()) for run in own] for at, own in runs.items()]
    for (column, own), said in zip(runs.items(), each, strict=True):
        place = band_sql(parts.code(column), [run[0] for run in own[1:]])
        stratum = f"({stratum} * {len(own)} + {place})"
        over_records = f"({over_records} * {len(own)} + {first_match((x.sql for x in said), 0)})"
    levels = Coding(tuple(map(all_items, product(*each))), "stratum")
    name = " and ".join(parts.fine[column].column.name for column in items)
    form = f"as {len(levels.items):,} levels"
    return Held((), form, levels, name=name, stratum=stratum, over_records=over_records)
