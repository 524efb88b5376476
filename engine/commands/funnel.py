"""`measure --stages`: the whole funnel, and then each step among those who reached it."""

from dataclasses import replace
from functools import partial

from faircube.engine.audit.criteria import criteria_of
from faircube.engine.audit.gap_shares import with_gap_shares
from faircube.engine.audit.question import FunnelStep, Question
from faircube.engine.commands.audit import answered
from faircube.engine.commands.audit_result import Audited
from faircube.engine.commands.source import open_schema
from faircube.engine.commands.sub_audits import SubAudits
from faircube.engine.errors import InputError, listed
from faircube.engine.progress import Progress
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.conditions import read_condition
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.records.repeats import Cluster, cluster_for
from faircube.engine.records.stages import OVERALL, Stages, Step
from faircube.engine.records.weights import Weight
from faircube.engine.result.data import ResultData
from faircube.engine.settings.settings import Settings
from faircube.sql import profile, quoting
from faircube.sql.records import collapsed_sql, filtered

_NAMED = 8


def run(settings: Settings, progress: Progress) -> ResultData:
    criteria_of(settings)
    roles, grouping = settings.roles, Grouping.of(settings.roles)
    with open_schema(settings, progress, narrow=True) as schema:
        stages = Stages.read(schema, str(roles.stages), roles.withdrew)
        everyone = _everyone(Population.of(schema, settings), stages, grouping)
        cluster = cluster_for(everyone, settings)
        population, (whole, *steps) = _collapsed(everyone, settings, cluster), stages.steps
        printed = len(schema.db.log.statements)

        def asked(step: Step, like: Records, among: FunnelStep | None = None) -> Question:
            records = prepare(
                population,
                step.decision,
                grouping,
                further=step.kept,
                name="pool",
                binned_as=like.binner,
                ranked_as=like if among else None,
            )
            return Question.of(records, settings, progress, cluster, among)

        overall = asked(whole, everyone)
        # Its counts are of a working table, which the printed SQL does not make.
        del schema.db.log.statements[printed:]
        among = FunnelStep(len(steps), overall.controls.method)

        def audit(step: Step) -> Audited:
            question = overall if step is whole else asked(step, overall.records, among)
            one = answered(question, settings)
            return replace(one, about=replace(one.about, pool=step.pool))

        audits = SubAudits(_as_overall(everyone, overall.records), "step")
        for step in (whole, *steps):
            words = "the whole funnel" if step.name == OVERALL else f"the step {step.name}"
            audits.add(step.name, words, quoting.all_of(step.kept.values()), partial(audit, step))
        data = audits.result(settings)
    findings = with_gap_shares(data.table(), [step.name for step in steps])
    return replace(data, tables={**data.tables, "findings": findings.lazy()})


def _everyone(population: Population, stages: Stages, grouping: Grouping) -> Records:
    step, db = stages.everyone, population.schema.db
    records = prepare(population, step.decision, grouping, further=step.kept)
    if not records.ledger.set_aside.pop("unlisted_stage"):
        return records
    (column,), where = stages.listed.columns, [each.holds.sql for each in population.where]
    others = db.new_view("unlisted", filtered(population.schema.scan, [*where, stages.is_unlisted]))
    values = [value for (value,) in db.rows(profile.commonest_sql(others, column, _NAMED))]
    raise InputError(
        f"--stages does not list {listed(values)}, which {column.name} holds. Put each stage in "
        "its place in the list. If it marks those who left, name it with --withdrew."
    )


def _collapsed(everyone: Records, settings: Settings, cluster: Cluster | None) -> Population:
    """The distinct rows of the columns in use, so that the steps need not read the source."""
    schema, roles, db = everyone.schema, settings.roles, everyone.db
    used = [*schema.several(roles.by, "--by"), *schema.several(roles.control, "--control")]
    used += [cluster] if cluster else []
    # A preset names references for columns that are not audited too.
    references = (read_condition(x, "--reference", schema) for x in roles.reference if "=" in x)
    used += [column for each in references for column in each.columns]
    weighted_by = {everyone.weight.column.name} if everyone.weight else set()
    names = sorted({column.name for column in used} | (everyone.in_roles - weighted_by))
    weight, rows = schema.unused_name("times"), everyone.relation
    if cluster and cluster.has_blanks:
        # Records of unknown people stay apart.
        names.append(schema.unused_name("apart"))
        rows = f"(SELECT *, {cluster.blank_number} AS {quoting.name(names[-1])} FROM {rows}) AS own"
    table = db.new_table("collapsed", collapsed_sql(rows, names, everyone.weight_sql, weight))
    schema = schema.over(f"SELECT * FROM {table}", weight)
    summed = Weight(schema.columns[weight])
    if everyone.weight:
        summed = replace(everyone.weight, column=summed.column, scale=1)
    return replace(everyone.population, schema=schema, where=(), weight=summed)


def _as_overall(everyone: Records, overall: Records) -> Records:
    """The ledger is that of the overall comparison, which leaves out all who withdrew."""
    ledger, gone = everyone.ledger, everyone.ledger.used - overall.ledger.used
    set_aside = dict(ledger.set_aside)
    if gone:
        set_aside["withdrew"] += gone
    return replace(
        everyone,
        ledger=replace(ledger, used=overall.ledger.used, set_aside=set_aside),
        cells=overall.cells,
    )
