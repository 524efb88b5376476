"""--errors both: an audit of each kind of error, joined in one result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from faircube.engine.commands.audit_result import Audited
from faircube.engine.commands.sub_audits import SubAudits
from faircube.engine.commands.unjudged import absent_groups
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.decision import KINDS, Decision, decision_of
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.records.repeats import Cluster, cluster_for
from faircube.engine.result.data import ResultData
from faircube.engine.settings.settings import Settings


def both_errors(
    population: Population, settings: Settings, audit: Callable[[Records, Cluster | None], Audited]
) -> ResultData:
    """`records` and the ledger are of everyone with a known truth. Each kind has part of them."""
    schema, roles, grouping = population.schema, settings.roles, Grouping.of(settings.roles)
    everyone = prepare(population, decision_of(roles, schema, errors="both"), grouping)
    cluster = cluster_for(everyone, settings)

    def of_kind(decision: Decision) -> Audited:
        # With the same bands for a protected column, both kinds have the same groups.
        records = prepare(
            population,
            decision,
            grouping,
            name="erring",
            binned_as=everyone.binner,
            ranked_as=everyone,
        )
        one = audit(records, cluster)
        unjudged = [*one.about.unjudged, *absent_groups(one.records, everyone)]
        return replace(one, about=replace(one.about, unjudged=unjudged))

    audits = SubAudits(everyone, "errors")
    for errors in KINDS:
        decision = decision_of(roles, schema, errors=errors)
        assert decision and decision.truth
        audits.add(errors, f"{errors} errors", decision.truth.base.sql, partial(of_kind, decision))
    return audits.result(settings)
