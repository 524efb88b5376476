"""--baseline: an earlier case's headlines, as a family of planned comparisons."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from faircube.engine.audit import findings
from faircube.engine.audit.estimator import Family
from faircube.engine.audit.question import Question
from faircube.engine.audit.rows import Rows, reach
from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.listed import count_listed
from faircube.engine.records.inherited import Headline
from faircube.engine.stats.evidence import CandidateReferences
from faircube.engine.stats.tables import Bools

# From a family, and its rows that are too small to test, to their findings.
Judge = Callable[[Family, Rows], pl.DataFrame]


def with_baseline(question: Question, planned: pl.DataFrame, judge: Judge) -> pl.DataFrame:
    """A headline that is a stratum of --by has been tested as that."""
    known = set(planned["id"])
    wanted = [x for x in question.records.population.inherited.headlines if x.id not in known]
    if not wanted:
        return planned
    contexts = list(dict.fromkeys(each.context for each in wanted))
    listed = count_listed(question.records, contexts, question.controls)
    groups, parts = question.groups(listed.counts), []
    for each in wanted:
        if sides := _sides(groups, each):
            parts.append(_row(question, groups, *sides, contexts.index(each.context) + 1))
        else:
            question.records.notes.append(
                f"A headline of the baseline is not tested, as this audit does not compare its "
                f"two groups: {each.words}."
            )
    if not parts:
        return planned
    rows = Rows.joined(parts)
    large = reach(rows.tables, question.judging.min_group)
    family = replace(question, records=listed.records).family(
        listed.counts, groups, rows[large], listed.stratified
    )
    frame = findings.named_planned(
        [judge(family, rows[~large])], groups, listed.counts.contexts, question.records.db
    )
    depths = {each.context.sql: len(each.items) for each in wanted}
    frame = frame.with_columns(
        depth=pl.col("context").replace_strict(depths, return_dtype=pl.Int64), inherited=True
    )
    return pl.concat([planned, frame], how="diagonal_relaxed")


def is_inherited(question: Question, contexts: Contexts, group: Group, rows: Rows) -> Bools:
    """Which of a group's comparisons in a search are the baseline's, and so already tested."""
    found = np.zeros(len(rows), dtype=bool)
    for each in question.records.population.inherited.headlines:
        if sides := _sides([group], each):
            # Spelling every context would be slow, so only those made of its items are.
            has = np.array([x.sql in each.context.sql for x in contexts.item_predicates])
            has[0] = True
            near = np.flatnonzero(has[contexts.items[rows.context]].all(axis=1))
            if (near := near[rows.reference[near] == sides[1]]).size:
                spelled = contexts.predicates(rows.context[near])
                found[near] |= (spelled == each.context.sql).to_numpy()
    return found


def _sides(groups: Sequence[Group], headline: Headline) -> tuple[int, int] | None:
    """The places of its group and of its reference, if this audit has them."""
    for index, group in enumerate(groups):
        if group.predicate.sql == headline.protected:
            fixed, parts = group.fixed_reference, group.split.partition.parts
            for reference in range(len(parts)) if fixed is None else [fixed]:
                if group.reference_predicate(reference).sql == headline.reference:
                    return index, reference
    return None


def _row(question: Question, groups: list[Group], index: int, reference: int, context: int) -> Rows:
    group, place, theirs = groups[index], np.array([context]), np.array([reference])
    row = Rows.of(index, group, place, by_clift=question.by_clift)
    if group.best is None:
        return row
    # The baseline chose the best-treated reference, so these records choose nothing.
    tables = group.tables(place, theirs)
    candidates = row.candidates if question.by_clift else CandidateReferences.single(tables)
    return replace(row, reference=theirs, tables=tables, candidates=candidates)
