"""--baseline: an earlier case's headlines, as a family of planned comparisons."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.question import Question
from faircube.engine.audit.rows import Rows
from faircube.engine.counting.comparisons import Group
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.listed import count_listed
from faircube.engine.records.inherited import Headline
from faircube.engine.stats.evidence import CandidateReferences
from faircube.engine.stats.tables import Bools


def inherited_comparisons(question: Question, tested: Collection[str]) -> Comparisons | None:
    """Count the baseline's headlines, but for those whose ids were `tested` as strata of --by."""
    wanted = [x for x in question.records.population.inherited.headlines if x.id not in tested]
    if not wanted:
        return None
    contexts = list(dict.fromkeys(each.context for each in wanted))
    listed = count_listed(question.records, contexts, question.controls.strata)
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
        return None
    comparisons = question.comparisons(listed.counts, groups, Rows.joined(parts))
    return replace(comparisons, records=listed.records, stratified=listed.stratified)


def is_inherited(question: Question, contexts: Contexts, group: Group, rows: Rows) -> Bools:
    """Mark a group's comparisons in a search that are the baseline's, and so already tested."""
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
    """Find the places of its group and of its reference, if this audit has them."""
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
