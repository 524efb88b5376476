"""Gathers the knowledge that was given, and judges its bounds."""

import numpy as np
import polars as pl

from faircube.engine.audit.columns import VERDICTS
from faircube.engine.audit.judge import Allowance, Tests, judge
from faircube.engine.errors import InputError
from faircube.engine.indirect.background import from_background
from faircube.engine.indirect.labelled import from_labelled
from faircube.engine.indirect.probability import from_probability
from faircube.engine.indirect.proxy_bounds import ProxyBounds
from faircube.engine.indirect.shares import from_shares
from faircube.engine.progress import Progress
from faircube.engine.records.records import Records
from faircube.engine.settings.options import Judging
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.bounded_evidence import beta_needed, weigh_bounds
from faircube.engine.stats.bounds import Bounds
from faircube.engine.stats.evidence import CandidateReferences, Criterion, point_value
from faircube.engine.stats.tables import ContingencyTables, Floats, Ints
from faircube.engine.stats.verdicts import Verdict

COLUMNS = (
    *("id", "group", "basis", "proxy", "context", "b1", "m1", "b2", "m2", "beta1", "beta2", "n1"),
    *("n2", "p1_lower", "p1_upper", "p2_lower", "p2_upper", "measure", "bound_lower"),
    *("bound_upper", "lower", "upper", "p_value", "p_adjusted", "verdict", "beta_needed"),
    *("p1_estimate", "p2_estimate", "estimate"),
)


def gather_bounds(records: Records, settings: Settings, progress: Progress) -> list[ProxyBounds]:
    known = settings.knowledge
    gathered = [from_shares(records, settings, progress)] if known.shares else []
    gathered += [
        from_probability(records, entry, settings, progress) for entry in known.probability
    ]
    if not all(rules.labels.height for rules in gathered):
        raise InputError("There is nothing to compare: everyone is in the group, or no one is.")
    gathered += [from_background(records, known)] if known.background else []
    return gathered + ([from_labelled(records, settings, progress)] if known.labelled else [])


def judge_bounds(
    gathered: list[ProxyBounds], criteria: list[Criterion], judging: Judging
) -> pl.DataFrame:
    blank = pl.DataFrame(schema=dict.fromkeys(["p1_estimate", "p2_estimate"], pl.Float64))
    labels = pl.concat([*(each.labels for each in gathered), blank], how="diagonal")
    labels = labels.with_columns(
        whole=pl.col("basis").is_in(["shares", "probability"]) & (pl.col("context") == "TRUE")
    )
    tables = ContingencyTables.joined([each.tables for each in gathered])
    bounds = Bounds.joined([each.bounds for each in gathered])
    evidence, lower, upper = weigh_bounds(criteria, bounds, judging.level)
    # The whole-population rows are one family, and the rules another.
    p, whole = np.ones(len(tables)), labels["whole"].to_numpy()
    verdicts = np.zeros(len(tables), dtype=np.int64)
    for family in (whole, ~whole):
        allowance = Allowance(judging, int(family.sum()), "stepwise")
        judged = judge(Tests(evidence=evidence[family]), allowance)
        p[family], verdicts[family] = judged.p_adjusted, judged.verdicts
    needed = np.full(len(tables), np.nan)
    undecided = (verdicts == Verdict.INCONCLUSIVE) & (tables.n1 > 0) & (tables.n2 > 0)
    needed[undecided] = beta_needed(criteria, tables[undecided])
    columns = {
        **{
            name: n.astype(np.int64)
            for name, n in zip(("b1", "m1", "b2", "m2"), tables.counts, strict=True)
        },
        "beta1": np.concatenate([each.beta1 for each in gathered]),
        "beta2": np.concatenate([each.beta2 for each in gathered]),
        "n1": bounds.n1,
        "n2": bounds.n2,
        "p1_lower": bounds.l1,
        "p1_upper": bounds.u1,
        "p2_lower": bounds.l2,
        "p2_upper": bounds.u2,
        "measure": pl.Series([each.measure for each in criteria]).gather(evidence.criterion),
        "bound_lower": lower,
        "bound_upper": upper,
        "lower": evidence.lower,
        "upper": evidence.upper,
        "p_value": evidence.p_value,
        "p_adjusted": p,
        "rank": verdicts,
        "verdict": VERDICTS.gather(verdicts),
        "beta_needed": needed,
        "estimate": _estimates(labels, bounds, criteria, evidence.criterion),
    }
    frame = labels.hstack(pl.DataFrame(columns, nan_to_null=True))
    # Among equals, the better the proxy the sooner it is listed.
    order = [
        ~pl.col("whole"),
        pl.col("rank"),
        pl.col("p_value"),
        -pl.col("beta1") * pl.col("beta2"),
    ]
    return frame.sort(order, maintain_order=True, nulls_last=True)


def _estimates(
    labels: pl.DataFrame, bounds: Bounds, criteria: list[Criterion], chosen: Ints
) -> Floats:
    estimates = np.full(labels.height, np.nan)
    known = labels["p1_estimate"].is_not_null().to_numpy()
    p1, p2 = (labels[name].to_numpy()[known] for name in ("p1_estimate", "p2_estimate"))
    n1, n2 = bounds.n1[known], bounds.n2[known]
    candidates = CandidateReferences.single(ContingencyTables(a1=p1 * n1, n1=n1, a2=p2 * n2, n2=n2))
    values = [point_value(criterion, candidates) for criterion in criteria]
    estimates[known] = np.choose(chosen[known], values)
    return estimates
