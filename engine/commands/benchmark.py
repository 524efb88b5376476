"""`measure --benchmark`: each group's share of the records, against an outside one."""

import polars as pl

from faircube.engine.audit.columns import FIRMNESS, worst_of
from faircube.engine.benchmarking.file import of_file
from faircube.engine.benchmarking.peers import peers_in, with_peers
from faircube.engine.benchmarking.shortfalls import COLUMNS, Shortfalls
from faircube.engine.benchmarking.spread import detectable
from faircube.engine.benchmarking.tallies import of_peers, of_share
from faircube.engine.challenging.firmness import with_detectable
from faircube.engine.commands.results import MOST_RECOUNTED, finish
from faircube.engine.commands.source import open_schema
from faircube.engine.commands.unjudged import undecided
from faircube.engine.counting.strata import count_planned, reported_apart
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.conditions import read_condition
from faircube.engine.records.decision import Decision
from faircube.engine.records.records import Population, prepare
from faircube.engine.records.repeats import cluster_for, design_effect, tell_of
from faircube.engine.records.schema import Schema
from faircube.engine.report.audit import presence
from faircube.engine.result.data import ResultData
from faircube.engine.result.finding import Finding
from faircube.engine.result.manifest import About
from faircube.engine.settings.options import Roles
from faircube.engine.settings.parsers import names_a_table, share_in
from faircube.engine.settings.settings import Settings
from faircube.sql.quoting import Predicate


def run(settings: Settings, progress: Progress) -> ResultData:
    roles, given, level = settings.roles, str(settings.roles.benchmark), settings.judging.level
    share, is_file = share_in(given), names_a_table(given)
    harm, peers = 1 if roles.worse == "higher" else -1, None
    with open_schema(settings, progress, narrow=True) as schema:
        sides = None if share or is_file else _sides(roles, schema)
        population = Population.of(schema, settings)
        known = {"unknown_side": sides.conditions[0].known} if sides else {}
        records = prepare(population, sides, Grouping.of(roles), further=known, apart=False)
        counts, _ = count_planned(
            records, reported_apart(records, roles.by, held_constant=True), ()
        )
        person = cluster_for(records, settings)
        tell_of(person, records, "To test people, keep one row for each, with --query.")
        effect = design_effect(records, person, of_shares=True) if person else 1
        # A survey's record is worth 1 / effect, and a file's counts are of whole records.
        worth = effect if is_file and records.weight and records.weight.kind == "survey" else 1
        if share:
            benchmark = of_share(records, counts, share)
        elif is_file:
            benchmark = of_file(records, counts.contexts, given, worth)
        elif sides and roles.peers_of:
            least, most = map(float, roles.peer_volume.split(","))
            peers = peers_in(records, counts.contexts, sides.columns[0], (least, most))
            benchmark = peers.benchmark
        else:
            benchmark = of_peers(records, counts)
        frame, lenders = Shortfalls(
            records=records,
            counts=counts,
            benchmark=benchmark,
            judging=settings.judging,
            depth=roles.protected_depth,
            harm=harm,
            design_effect=effect,
        ).findings()
        frame = with_detectable(frame, level, is_two_sided=True)
        if sides and peers:
            frame = with_peers(frame, peers, sides.conditions[0].holds.sql)
            frame = frame.with_columns(detectable_gap=detectable(frame, level, harm))
        if worth != 1:
            own = pl.col("peers", "peers_observed") * records.steps / worth
            frame = frame.with_columns(own.round().cast(pl.Int64))
        side = records.adverse_sql if sides else None
        about = _about(frame, settings.judging.min_group)
        for row in frame.head(MOST_RECOUNTED).iter_rows(named=True):
            query = presence.counting_sql(
                Finding.of(row, about), about, side, records.printed_weight
            )
            schema.db.log.statements.append(schema.db.printed(query))
        left_out = pl.col("left_out") if "left_out" in frame else pl.lit(0)
        details = frame.select("among", left_out=left_out.fill_null(0).cast(pl.Int64))
        details = details.with_columns(design_effect=float(effect)) if person else details
        more = ["peer_lenders", "peer_rank"] * bool(peers) + ["caution"] * bool(person)
        return finish(
            settings,
            records,
            {
                "findings": frame.select(*COLUMNS, *more, *FIRMNESS),
                "details": details,
                **({} if lenders is None else {"peers": lenders}),
            },
            about,
            derived={"basis": benchmark.basis},
        )


def _sides(roles: Roles, schema: Schema) -> Decision:
    """A peer's row takes the place of an adverse decision."""
    if roles.peers_of:
        condition = read_condition(roles.peers_of, "--peers-of", schema)
        if not condition.values:
            raise InputError("--peers-of names a column and a lender in it, as in lei=ABC123.")
        theirs, ours = condition.fails, condition.holds
    else:
        condition = read_condition(str(roles.benchmark), "--benchmark", schema)
        theirs, ours = condition.holds, condition.fails
    return Decision(
        theirs, Predicate(f"({theirs.sql}) IS NOT TRUE", ours.words), (condition,), None
    )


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
