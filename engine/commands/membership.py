"""`measure --probability`: estimates for groups that are known only by their probabilities."""

from functools import partial

import numpy as np
import polars as pl

from faircube.engine.audit.columns import FIRMNESS, VERDICTS, identify, selected, worst_of
from faircube.engine.audit.control_method import control_columns
from faircube.engine.audit.criteria import criteria_of
from faircube.engine.audit.estimators.probabilities import ProbableGroup
from faircube.engine.audit.probable import probable_findings
from faircube.engine.challenging.firmness import with_detectable
from faircube.engine.commands.results import MOST_RECOUNTED, finish
from faircube.engine.commands.source import open_schema
from faircube.engine.commands.unjudged import left_open, unjudged_rows
from faircube.engine.counting.contexts import Contexts
from faircube.engine.counting.strata import count_planned, reported_apart, stratum_sql
from faircube.engine.errors import InputError, NothingToCompare
from faircube.engine.progress import Progress
from faircube.engine.records import bisg
from faircube.engine.records.amount import amount_of
from faircube.engine.records.bases import check_amount
from faircube.engine.records.decision import decision_of
from faircube.engine.records.left_out import count_left_out, has_left_out
from faircube.engine.records.probabilities import Probabilities
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.records.repeats import cluster_for, name_of, tell_of
from faircube.engine.regression.membership import Memberships
from faircube.engine.regression.samples import strata_of
from faircube.engine.regression.terms import Control, controls_of
from faircube.engine.report.audit.probabilities import counting_sql
from faircube.engine.result.data import ResultData, parts_in
from faircube.engine.result.finding import Finding
from faircube.engine.result.manifest import About
from faircube.engine.settings.chosen import Chosen
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.tables import Floats

_KEYS = ("id", "group", "reference", "context", "depth", "basis", "n1", "n2")
_SIZES = ("gap", "gap_lower", "gap_upper", "gap_percent")
_RATIOS = tuple(f"{x}{end}" for x in ("slift", "impact") for end in ("", "_lower", "_upper"))
# Those that a result has are its columns, in this order.
_COLUMNS = (
    *(*_KEYS, "p1", "p2", "mean1", "mean2", "gap", "lower", "upper", "gap_percent", "p_gap"),
    *(*_RATIOS, "bound_lower", "bound_upper"),
    *(f"controlled_{name}" for name in (*_SIZES, *_RATIOS, "p")),
    *("plain_gap", "records_compared", "significant", "verdict", "caution"),
    *("left_out1", "left_out2", *FIRMNESS),
)
_DETAILS = ("gap_shown", "shows_gap", "fewest_clusters", "group_sql", "reference_sql")


def run(settings: Settings, progress: Progress) -> ResultData:
    criteria, roles = criteria_of(settings), settings.roles
    with open_schema(settings, progress, narrow=True, in_order=True) as schema:
        population = Population.of(schema, settings)
        entries, reference = settings.knowledge.probability, roles.reference
        if settings.knowledge.bisg:
            bisg.tell_of_matches(population)
            entries = tuple(map("=".join, bisg.GROUPS.items()))
            reference = ("White",) if reference == ("auto",) else reference
            if reference[0].title() not in bisg.GROUPS:
                raise InputError(f"With --bisg, --reference is one of {', '.join(bisg.GROUPS)}.")
        probabilities = Probabilities.read(schema, entries, reference)
        if not settings.knowledge.bisg:
            probabilities = probabilities.checked(population)
        decision, amount = decision_of(roles, schema), amount_of(settings, schema)
        known = {"unknown_share": probabilities.known}
        records = prepare(population, decision, amount=amount, further=known)
        if decision and records.cells.adverse.sum() in (0, records.ledger.used):
            raise NothingToCompare("only one decision occurs", records.ledger.in_words())
        # One person keeps about the same probabilities.
        bands = [f"CAST(FLOOR(({x}) * 4) AS INTEGER)" for x in probabilities.sql.values()]
        controls, cluster = _controls(records, settings), cluster_for(records, settings, bands)
        tell_of(cluster, records)
        contexts = count_planned(records, reported_apart(records, roles.by), ())[0].contexts
        progress("Fitting regressions")
        every = Memberships.of(records, probabilities.sql, contexts, controls, cluster)
        families = [
            probable_findings(
                each,
                probabilities,
                _left_out(records, probabilities.sql, contexts, is_overall=each is every[0]),
                partial(ProbableGroup, amount=amount, criteria=criteria, judging=settings.judging),
                settings.judging,
            )
            for each in every
        ]
        frame = _named(families, contexts, probabilities, records)
        frame = with_detectable(frame, settings.judging.level, is_two_sided=False)
        about = _about(frame, records, controls, settings)
        for row in frame.head(MOST_RECOUNTED).iter_rows(named=True):
            query = counting_sql(
                Finding.of(row, about), records.outcome_sql, records.printed_weight, about
            )
            schema.db.log.statements.append(schema.db.printed(query))
        columns = [name for name in _COLUMNS if name in frame or name == "significant"]
        tables = {
            "findings": selected(frame, columns + ["clusters", "design_effect"] * bool(cluster)),
            "details": frame.select(_DETAILS),
            **parts_in(frame),
        }
        thresholds = {each.measure: each.threshold for each in criteria}
        return finish(
            settings,
            records,
            tables,
            about,
            derived={"thresholds": thresholds},
            chosen=Chosen(cluster=name_of(cluster)),
            unsaid=about.numbers,
        )


def _controls(records: Records, settings: Settings) -> list[Control]:
    columns = control_columns(records, settings)
    check_amount(records, columns)
    return controls_of(records, columns, is_textbook=settings.roles.control_method == "linear")


def _left_out(
    records: Records, chances: dict[str, str], contexts: Contexts, *, is_overall: bool
) -> dict[str, Floats]:
    """Count each group's members whose amount could not be used, in everyone or by stratum."""
    strata = strata_of(contexts)[slice(1) if is_overall else slice(1, None)]
    counts = np.zeros(len(chances) * len(strata))
    if has_left_out(records):
        sides = [chance for chance in chances.values() for _ in strata]
        stratum = stratum_sql(() if is_overall else contexts.columns)
        counts = count_left_out(records, sides, stratum, np.tile(strata, len(chances)))
    return dict(zip(chances, counts.reshape(len(chances), -1), strict=True))


def _named(
    families: list[pl.DataFrame], contexts: Contexts, probabilities: Probabilities, records: Records
) -> pl.DataFrame:
    reference, chances = probabilities.reference, probabilities.sql
    if not families[0]["n2"][0]:
        raise InputError(
            f"No probability is left for the reference ({reference}). Name one of the groups "
            f"with --reference, as in --reference {probabilities.groups[-1]}."
        )
    if reference not in probabilities.columns and reference != "everyone else":
        records.notes.append(
            f"{reference} is taken to be all the probability that is left. If there are other "
            "groups, give each a --probability."
        )
    # The strata come after everyone, which is context 0.
    placed = (x.with_columns(pl.col("fit") + first) for first, x in enumerate(families))
    frame = pl.concat(placed, how="diagonal_relaxed").sort("fit", "rank", maintain_order=True)
    places = frame["fit"].to_numpy()
    frame = frame.with_columns(
        reference=pl.lit(reference),
        context=contexts.predicates(places),
        context_words=contexts.words(places),
        depth=contexts.depth[places].astype(np.int64),
        basis=pl.lit("estimate"),
        verdict=VERDICTS.gather(frame["rank"]),
        group_sql=pl.col("group").replace_strict(chances),
        reference_sql=pl.lit(chances[reference]),
    )
    return frame.with_columns(id=identify(frame["group", "reference", "context"], records.db))


def _about(
    frame: pl.DataFrame, records: Records, controls: list[Control], settings: Settings
) -> About:
    rounded = frame.with_columns(pl.col("n1", "n2").cast(pl.Int64), protected_words="group")
    return About(
        phrases=dict(frame["context", "context_words"].rows()),
        planned=frame["context"].unique(maintain_order=True).to_list(),
        controls=[each.column.name for each in controls],
        estimator="linear" if settings.roles.control_method == "linear" else "regression",
        numbers=[each.column.name for each in controls if each.line],
        outcome=records.amount.column.name if records.amount else None,
        has_zeros=bool(records.amount and records.amount.has_zeros),
        worst=worst_of(frame["rank"]),
        significant=int(selected(frame, ["significant"]).to_series().sum()),
        unjudged=unjudged_rows(rounded, settings.judging.min_group),
        caveats=left_open(frame),
    )
