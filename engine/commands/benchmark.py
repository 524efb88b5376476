"""`measure --benchmark`: each group's share of the records, against an outside one."""

import polars as pl

from faircube.engine.audit.columns import FIRMNESS, worst_of
from faircube.engine.benchmarking.file import of_file
from faircube.engine.benchmarking.shortfalls import COLUMNS, Shortfalls
from faircube.engine.benchmarking.tallies import of_peers, of_share
from faircube.engine.challenging.firmness import with_detectable
from faircube.engine.commands.results import MOST_RECOUNTED, finish
from faircube.engine.commands.source import open_schema
from faircube.engine.commands.unjudged import undecided
from faircube.engine.counting.strata import count_planned, reported_apart
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.conditions import read_condition
from faircube.engine.records.decision import Decision
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.records.repeats import cluster_for, design_effect, tell_of
from faircube.engine.report.audit import presence
from faircube.engine.result.data import ResultData
from faircube.engine.result.finding import Finding
from faircube.engine.result.manifest import About
from faircube.engine.settings.parsers import names_a_table, share_in
from faircube.engine.settings.settings import Settings
from faircube.sql.quoting import Predicate


def run(settings: Settings, progress: Progress) -> ResultData:
    roles, given = settings.roles, str(settings.roles.benchmark)
    share, is_file = share_in(given), names_a_table(given)
    with open_schema(settings, progress, narrow=True) as schema:
        peers = None if share or is_file else given
        records = _records(Population.of(schema, settings), Grouping.of(roles), peers)
        counts, _ = count_planned(
            records, reported_apart(records, roles.by, held_constant=True), ()
        )
        if share:
            benchmark = of_share(records, counts, share)
        elif is_file:
            benchmark = of_file(records, counts.contexts, given)
        else:
            benchmark = of_peers(records, counts)
        person = cluster_for(records, settings)
        tell_of(person, records, "To test people, keep one row for each, with --query.")
        effect = design_effect(records, person, of_shares=True) if person else 1
        frame = Shortfalls(
            records=records,
            counts=counts,
            benchmark=benchmark,
            judging=settings.judging,
            depth=roles.protected_depth,
            harm=1 if roles.worse == "higher" else -1,
            design_effect=effect,
        ).findings()
        frame = with_detectable(frame, settings.judging.level, is_two_sided=True)
        side = records.adverse_sql if peers else None
        about = _about(frame, settings.judging.min_group)
        for row in frame.head(MOST_RECOUNTED).iter_rows(named=True):
            query = presence.counting_sql(
                Finding.of(row, about), about, side, records.printed_weight
            )
            schema.db.log.statements.append(schema.db.printed(query))
        left_out = pl.col("left_out") if "left_out" in frame else pl.lit(0)
        details = frame.select("among", left_out=left_out.fill_null(0).cast(pl.Int64))
        details = details.with_columns(design_effect=float(effect)) if person else details
        return finish(
            settings,
            records,
            {
                "findings": frame.select(*COLUMNS, *["caution"] * bool(person), *FIRMNESS),
                "details": details,
            },
            about,
            derived={"basis": benchmark.basis},
        )


def _records(population: Population, grouping: Grouping, peers: str | None) -> Records:
    """A peer's row takes the place of an adverse decision."""
    if peers is None:
        return prepare(population, None, grouping, apart=False)
    condition = read_condition(peers, "--benchmark", population.schema)
    ours = Predicate(f"({condition.holds.sql}) IS NOT TRUE", condition.fails.words)
    decision = Decision(condition.holds, ours, (condition,), None)
    known = {"unknown_side": condition.known}
    return prepare(population, decision, grouping, further=known, apart=False)


def _about(frame: pl.DataFrame, least: int) -> About:
    words = [frame[x, f"{x}_words"].unique().sort(x).rows() for x in ("protected", "context")]
    about = About(phrases=dict(words[0] + words[1]))
    is_unjudged = pl.col("verdict").is_null() | pl.col("caution").is_not_null()
    return About(
        phrases=about.phrases,
        planned=frame["context"].unique(maintain_order=True).to_list(),
        worst=worst_of(frame["rank"]),
        significant=int(frame["significant"].sum()),
        unjudged=[
            presence.why_unjudged(about, Finding.of(row, about), least)
            for row in frame.filter(is_unjudged).iter_rows(named=True)
        ],
        caveats=undecided(
            frame.filter(~is_unjudged, verdict="inconclusive").height, "planned comparison"
        ),
    )
