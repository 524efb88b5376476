"""`indirect`: bounds on the gap for a group that the records do not name."""

from dataclasses import replace

import polars as pl

from faircube.engine.audit.columns import identify
from faircube.engine.audit.criteria import criteria_of
from faircube.engine.commands.command import Implementation
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_schema
from faircube.engine.commands.unjudged import undecided
from faircube.engine.errors import InputError
from faircube.engine.indirect.findings import COLUMNS, gather_bounds, judge_bounds
from faircube.engine.indirect.proxy_bounds import ProxyBounds
from faircube.engine.progress import Progress
from faircube.engine.records.decision import decision_of
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.report.views import indirect
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.verdicts import Verdict


def run(settings: Settings, progress: Progress) -> ResultData:
    criteria, output = criteria_of(settings), settings.output
    with open_schema(settings, progress) as schema:
        records = prepare(Population.of(schema, settings), decision_of(settings.roles, schema))
        if records.cells.adverse.sum() in (0, records.cells.n.sum()):
            raise InputError("There is nothing to compare: only one decision occurs.")
        gathered = gather_bounds(records, settings, progress)
        progress("Judging the bounds")
        frame = judge_bounds(gathered, criteria, settings.judging)
        ranks = frame.group_by("rank").len().sort("rank").rows()
        tally, whole = {Verdict(rank).name.lower(): n for rank, n in ranks}, frame["whole"].sum()
        phrases = {item.sql: item.words for each in gathered for item in each.predicates}
        unjudged = _unjudged(frame, About(phrases=phrases))
        if output.show == "flagged":
            frame = frame.filter(pl.col("whole") | (pl.col("rank") == Verdict.FLAGGED))
        elif output.show == "headlines":
            frame = frame.head(int(whole) + (output.top or 5))
        if output.top is not None:
            frame = frame.head(int(whole) + output.top)
        frame = frame.with_columns(id=identify(frame["group", "proxy", "context"], records.db))
        about = About(
            phrases=phrases,
            verdicts=tally,
            worst=next(iter(tally)),
            unjudged=unjudged,
            caveats=undecided(tally.get("inconclusive", 0), "comparison"),
        )
        derived = {
            "assumptions": list(dict.fromkeys(x for each in gathered for x in each.assumptions)),
            "comparisons": sum(tally.values()),
            "thresholds": {each.measure: each.threshold for each in criteria},
        }
        tables = {"findings": frame.select(COLUMNS)}
        return finish(settings, _with_unreached(records, gathered), tables, about, derived=derived)


def _unjudged(frame: pl.DataFrame, about: About) -> list[str]:
    """The planned rows are those of the whole population, and the rules that the user gave."""
    is_planned = pl.col("whole") | (pl.col("basis") == "background")
    rows = frame.filter(is_planned, pl.col("verdict").is_null())
    return [
        f"{group}, through {about.words(proxy)}"
        + ("" if context == "TRUE" else f", where {about.words(context)}")
        + ": the measure is undefined"
        for group, proxy, context in rows["group", "proxy", "context"].rows()
    ]


def _with_unreached(records: Records, gathered: list[ProxyBounds]) -> Records:
    """With one kind of knowledge, the records that it does not reach go in the ledger."""
    unreached, ledger = {each.unreached for each in gathered}, records.ledger
    if len(unreached) > 1:
        records.notes.append(
            f"Up to {max(unreached):,} records have no share, and are left out of those rows."
        )
    if len(unreached) > 1 or not max(unreached):
        return records
    set_aside = ledger.set_aside | {"unknown_share": max(unreached)}
    ledger = replace(ledger, used=ledger.used - max(unreached), set_aside=set_aside)
    return replace(records, ledger=ledger)


IMPLEMENTATION = Implementation(run, indirect.view, indirect.recount, indirect.card)
