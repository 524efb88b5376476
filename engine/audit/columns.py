"""Writes the findings table. Only this and `result/finding*.py` know its columns' names.

A working frame also has each row's `group`, `context_row` and `reference_part`, and its verdicts as
the numbers `rank` and `raw_rank`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.audit.adverse_impact import AdverseImpact
from faircube.engine.audit.comparisons import Comparisons
from faircube.engine.audit.criteria import amount_threshold
from faircube.engine.audit.estimates import Adjustment, Assessment, Estimates, Judgement
from faircube.engine.audit.estimators.probabilities import ProbableGroup
from faircube.engine.audit.heterogeneity import GroupTests
from faircube.engine.audit.judge import Judged
from faircube.engine.audit.question import Question
from faircube.engine.audit.rows import Rows
from faircube.engine.backends.database import Database
from faircube.engine.counting.comparisons import NOBODY, Group
from faircube.engine.counting.contexts import Contexts
from faircube.engine.measures import MEASURES, PLAIN
from faircube.engine.records.inherited import Headline
from faircube.engine.records.records import Records
from faircube.engine.stats import measures
from faircube.engine.stats.means import percent
from faircube.engine.stats.tables import Bools, Floats, divide
from faircube.engine.stats.verdicts import Caution, Verdict
from faircube.engine.stats.wald import Figures, RatePair
from faircube.sql import quoting
from faircube.sql.amounts import PERCENTILES

VERDICTS = pl.Series([None if each is Verdict.NONE else each.name.lower() for each in Verdict])
_CAUTIONS = pl.Series([None if each is Caution.NONE else each.name.lower() for each in Caution])
_ENDS = ("", "_lower", "_upper")
_RATIOS = [name + end for name in ("slift", "impact", "olift") for end in _ENDS]
_KEYS = ("id", "protected", "reference", "context", "depth")
_WORDS = ("protected_words", "reference_words", "context_words")
_OF_DECISIONS = (
    *(*_KEYS, "a1", "n1", "a2", "n2", "p1", "p2"),
    *(name for name, each in MEASURES.items() if not each.is_max),
    *("measure", "lower", "upper", "p_gap", "p_value", "p_adjusted", "shortfall", "verdict"),
    "headline",
)
_OF_IMPACT = (
    *("slift_lower", "slift_upper", "impact_lower", "impact_upper", "z", "shortfall_pooled"),
    "changes_to_alter",
)
FIRMNESS = ("detectable_gap", "robustness_value", "e_value", "e_value_limit")
_OF_STRATA = [f"mh_{name}" for name in (*_RATIOS, "shortfall")]
_STRATA_TESTS = ("cmh", "cmh_p", "breslow_day", "breslow_day_p", "records_lost")
_CONTROLLED_DECISIONS = (
    *(f"controlled_{name}" for name in (*_RATIOS, "gap", "gap_lower", "gap_upper")),
    *("controlled_p", "controlled_shortfall", "marginal_effect", "controlled_method"),
    *("records_compared", "group_compared", "plain_gap", "log_likelihood"),
)
_OF_AMOUNTS = (
    *(*_KEYS, "n1", "n2", "mean1", "mean2", "median1", "median2", "gap", "gap_percent"),
    *("lower", "upper", "mean_gap_percent", "median_gap_percent", "standardised"),
    *("quarter1", "quarter2", "quarter3", "quarter4", "p_gap", "cost_to_close"),
    *("past_threshold", "significant", "verdict", "caution", "left_out1", "left_out2"),
)
_CONTROLLED_AMOUNTS = (
    *(f"controlled_gap{end}" for end in (*_ENDS, "_percent")),
    *("controlled_p", "controlled_method", "records_compared", "raw_verdict"),
    *("group_compared", "plain_gap"),
)
RECEIVED = ("received1", "received2")
# What a view needs beside the findings.
DETAILS = (
    *("value", "compared_gap", "share", "fewest_clusters", "controlled_verdict"),
    *("gap_shown", "shows_gap", "informative", "trusted", "takes_more", "records_used"),
)
# Every other column holds floats.
_TYPES = {
    pl.Int64: (
        *("depth", "a1", "n1", "a2", "n2", "left_out1", "left_out2", "changes_to_alter"),
        *("records_lost", "records_compared", "clusters", "fewest_clusters"),
        *("group_compared", "records_used", *RECEIVED),
    ),
    pl.Boolean: (
        *("headline", "significant", "past_threshold", "gap_shown", "shows_gap"),
        *("informative", "trusted", "takes_more", "value_past"),
    ),
    pl.String: (
        *(*_KEYS[:4], *_WORDS, "measure", "verdict", "raw_verdict", "mh_verdict", "caution"),
        *("controlled_verdict", "controlled_method", "held"),
    ),
}
_TYPE_OF = {name: kind for kind, names in _TYPES.items() for name in names}
_HETEROGENEITY = {
    **dict.fromkeys(["protected", "scale", "method"], pl.String),
    **dict.fromkeys(["strata", "left_out"], pl.Int64),
    **dict.fromkeys(["statistic", "df", "p", "p_adjusted"], pl.Float64),
    "withheld": pl.String,
}


def public_columns(question: Question, *, is_search: bool, more: Sequence[str] = ()) -> list[str]:
    """List the columns of an audit's findings. `more` go before `significant`."""
    method, clusters = question.controls.method, ("clusters", "design_effect")
    holds = is_search and question.refined_depth
    parts: list[tuple[object, Sequence[str]]] = [
        (True, _OF_DECISIONS),
        (not is_search, _OF_IMPACT),
        (method == "strata", _OF_STRATA),
        (method, _STRATA_TESTS),
        (method == "strata", ["mh_verdict"]),
        (method or holds, ["raw_verdict"]),
        (True, [*more, "significant"]),
        (method or holds, _CONTROLLED_DECISIONS),
        (method or holds or question.cluster or question.design_effect > 1, ["caution"]),
        (question.cluster, clusters),
    ]
    if question.records.amount:
        parts = [(True, _OF_AMOUNTS), (method or holds, _CONTROLLED_AMOUNTS)]
        parts.append((question.cluster, clusters))
        parts.append((question.records.amount.has_zeros, RECEIVED))
        parts.append((is_search, ("p_value", "p_adjusted", "headline")))
    parts += [(holds, ["held"]), (True, FIRMNESS), (is_search, ["at_least"])]
    return [*(name for has, names in parts if has for name in names), *_WORDS]


def selected(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Pick these columns. One that no row has is null, and still has its type."""
    lacking = (pl.lit(None, _TYPE_OF.get(x, pl.Float64)).alias(x) for x in names if x not in frame)
    return frame.with_columns(lacking).select(names)


def completed(frame: pl.DataFrame, question: Question) -> pl.DataFrame:
    """Add the columns that a frame lacks if none of its rows was tested."""
    names = [*public_columns(question, is_search=True), *DETAILS, "value_past"]
    return frame.with_columns(selected(frame, list(dict.fromkeys(names))))


def untested(rows: Rows, records: Records, caution: Caution = Caution.NONE) -> pl.DataFrame:
    """Write who is compared, and where, and for a decision what the counts alone say."""
    tables, none = rows.tables, np.full(len(rows), Verdict.NONE, dtype=np.int8)
    keys = {"group": rows.group, "context_row": rows.context, "reference_part": rows.reference}
    frame = pl.DataFrame({**keys, **tables.as_columns(), "rank": none, "raw_rank": none})
    if records.amount:
        return frame.drop("a1", "a2").with_columns(caution=pl.lit(_CAUTIONS[caution], pl.String))
    values = {name: measures.value(name, tables) for name in PLAIN}
    values |= {"elift": rows.elift, "elift_d": rows.elift_d}
    values |= {"p1": divide(tables.a1, tables.n1), "p2": divide(tables.a2, tables.n2)}
    values |= {"clift": rows.clift, "shortfall": measures.shortfall(tables)}
    return frame.with_columns(_frame(values))


def findings_of(assessed: Assessment) -> pl.DataFrame:
    """Write a row for each comparison."""
    comparisons, raw, family = assessed.comparisons, assessed.raw, assessed.allowance.family
    evidence, final = raw.estimates.tests.evidence, assessed.final.judged
    columns: dict[str, Any] = {"p_value": evidence.p_value, "p_adjusted": raw.judged.p_adjusted}
    columns |= {"value_past": evidence.value_past, "raw_rank": raw.judged.verdicts.astype(np.int8)}
    columns |= _of_judgements(raw, assessed.adjusted)
    if comparisons.records.amount:
        columns |= _of_amounts(comparisons) | {"p_value": raw.judged.p, "p_adjusted": None}
        # Where amounts take both signs their mean is no scale: it can be as near 0 as it likes.
        spread = comparisons.amounts.percentiles
        is_signed = (spread["tenth"][1] < 0) & (spread["ninetieth"][1] > 0)
        for name in ("gap_percent", "mean_gap_percent", "median_gap_percent"):
            columns[name] = np.where(is_signed, np.nan, columns[name])
    else:
        names = pl.Series([each.measure for each in comparisons.criteria])
        columns |= {"measure": names.gather(evidence.criterion), "value": evidence.value}
        columns |= {"lower": evidence.lower, "upper": evidence.upper}
    if family == "planned":
        columns["gap_alpha"] = assessed.allowance.gap_alpha / comparisons.choices
    if family == "shortlist":
        columns |= {"p_value": final.p, "p_adjusted": final.p_adjusted}
        columns |= {"value_past": final.value_past}
        if held := comparisons.held:
            said = [(x.name, x.over_records, len(x.levels.items)) for x in held.values()]
            table = pl.DataFrame(said, ["held", "held_sql", "held_strata"], orient="row")
            places = pl.Series(comparisons.rows.context).replace_strict(
                list(held), range(len(held))
            )
            columns |= table[places].to_dict()
    elif family == "stepwise":
        columns = {
            k: x for k, x in columns.items() if k not in ("gap_shown", "shows_gap", "significant")
        }
    return untested(comparisons.rows, comparisons.records).with_columns(_frame(columns))


def _of_judgements(raw: Judgement, adjusted: Judgement | None) -> dict[str, Any]:
    """Name the figures of a raw estimate and of any like-for-like one, with the final verdict."""
    columns = _of_estimates(raw.estimates, "") | {"p_gap": raw.estimates.tests.two_sided}
    if raw.estimates.gap:
        columns |= {end: columns.pop(f"gap_{end}") for end in ("lower", "upper")}
    if adjusted and (adjustment := adjusted.estimates.adjustment):
        verdicts = VERDICTS.gather(adjusted.judged.verdicts)
        columns |= _of_estimates(adjusted.estimates, "controlled_") | _of_adjustment(adjustment)
        columns |= {"controlled_p": adjusted.estimates.tests.two_sided}
        columns |= {"controlled_verdict": verdicts}
        if adjustment.strata:
            columns |= {f"mh_{x}": columns[f"controlled_{x}"] for x in (*_RATIOS, "shortfall")}
            columns |= {"mh_verdict": verdicts}
    return columns | _of_verdicts((adjusted or raw).judged)


def verdicts_of(judged: Judged) -> pl.DataFrame:
    return selected(_frame(_of_verdicts(judged)), ["rank", "significant", "caution"])


def spread_over(tested: pl.DataFrame, is_tested: Bools) -> pl.DataFrame:
    """Put the rows of those that were tested in their places, with no verdict for the others."""
    places = pl.Series(np.where(is_tested, is_tested.cumsum() - 1, np.nan), nan_to_null=True)
    frame = tested.select(pl.all().gather(places.cast(pl.Int64)))
    rank = frame["rank"].fill_null(Verdict.NONE)
    return frame.with_columns(rank, verdict=VERDICTS.gather(rank))


def _of_verdicts(judged: Judged) -> dict[str, Any]:
    return {
        "rank": judged.verdicts.astype(np.int8),
        "caution": _CAUTIONS.gather(judged.caution),
        "gap_shown": judged.gap_shown,
        "shows_gap": judged.shows_gap,
        "significant": judged.significant,
    }


def of_figures(named: Mapping[str, Figures | Floats]) -> dict[str, Any]:
    return {x + end: y for x, each in named.items() for end, y in zip(_ENDS, each, strict=True)}


def _of_estimates(estimates: Estimates, prefix: str) -> dict[str, Any]:
    named = {**estimates.ratios, **({"gap": estimates.gap} if estimates.gap else {})}
    columns = of_figures(named) | {"gap_percent": estimates.percent}
    columns = {prefix + name: values for name, values in columns.items()}
    if fit := estimates.fit:
        columns |= {"clusters": fit.clusters, "fewest_clusters": fit.fewest_clusters}
        columns |= {"design_effect": fit.design_effect}
    if estimates.effect:
        columns["freedom"] = np.full(len(estimates.effect.value), estimates.effect.freedom, float)
    return columns | {"cost_to_close": estimates.cost, "robustness_value": estimates.robustness}


def _of_adjustment(adjustment: Adjustment) -> dict[str, Any]:
    columns = {
        "controlled_method": adjustment.method,
        "records_compared": adjustment.compared,
        "group_compared": adjustment.compared1,
        "records_used": adjustment.used,
        "plain_gap": adjustment.plain_gap,
        "compared_gap": adjustment.compared_gap,
        "controlled_shortfall": adjustment.shortfall,
        "marginal_effect": adjustment.marginal_effect,
        "log_likelihood": adjustment.log_likelihood,
        "informative": adjustment.informative,
        "trusted": adjustment.trusted,
        **{part.name: part for part in adjustment.parts},
    }
    if tests := adjustment.strata:
        columns |= {"cmh": tests.cmh, "cmh_p": tests.cmh_p, "records_lost": tests.lost}
        columns |= {"breslow_day": tests.breslow_day, "breslow_day_p": tests.breslow_day_p}
    return columns


def _of_amounts(comparisons: Comparisons) -> dict[str, Any]:
    amounts, amount = comparisons.amounts, comparisons.records.amount
    sides = {"mean": amounts.means, "left_out": comparisons.left_out, **amounts.percentiles}
    sides |= {"largest": amounts.largest, "received": amounts.received}
    columns = {f"{x}{at + 1}": pair[at] for x, pair in sides.items() for at in range(2)}
    columns |= {f"quarter{at + 1}": shares for at, shares in enumerate(amounts.quarters)}
    columns |= {
        f"{x}_gap_percent": percent(sides[x][0] - sides[x][1], sides[x][1])
        for x in ("mean", "median")
    }
    logged = bool(amount and amount.is_logged)
    size, is_percentage = amount_threshold(comparisons.judging, is_logged=logged)
    gap = columns["mean_gap_percent"] if is_percentage else amounts.means[0] - amounts.means[1]
    reaches = np.abs(gap) >= size * (1 - 1e-9) if size else None
    return columns | {"standardised": amounts.standardised, "past_threshold": reaches}


def of_impact(impact: AdverseImpact) -> pl.DataFrame:
    limits = {k: x for k, x in of_figures(impact.ratios).items() if k not in impact.ratios}
    return _frame(
        {
            **limits,
            "z": impact.z,
            "shortfall_pooled": impact.shortfall_pooled,
            "changes_to_alter": np.abs(impact.changes),
            "takes_more": np.maximum(np.sign(impact.changes), 0),
        }
    )


def _frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    """Make a frame in which what is undefined is null."""
    frame = pl.DataFrame({k: x for k, x in columns.items() if x is not None}, nan_to_null=True)
    return frame.cast({name: _TYPE_OF[name] for name in frame.columns if name in _TYPE_OF})


def estimated(
    group: ProbableGroup,
    raw: Judgement,
    adjusted: Judgement | None,
    means: RatePair,
    bounds: tuple[Floats, Floats],
) -> pl.DataFrame:
    """Write the figures of a group that is known only by its probabilities."""
    own = {"p1": means.p1, "p2": means.p2, "bound_lower": bounds[0], "bound_upper": bounds[1]}
    if amount := group.amount:
        pair = np.exp([means.p1, means.p2]) if amount.is_geometric else (means.p1, means.p2)
        own = {"mean1": pair[0], "mean2": pair[1]}
    frame = _frame(_of_judgements(raw, adjusted) | own)
    lost = {"left_out1": group.left_out[0], "left_out2": group.left_out[1]}
    return frame.with_columns(**lost if amount else {})


def only_screened(frame: pl.DataFrame, question: Question) -> pl.DataFrame:
    """Take the verdict from rows that were not tested in full, and any test without clusters."""
    unknown, none = ["p_value", "p_adjusted"], ["rank"]
    if question.cluster:
        unknown, none = [*unknown, "lower", "upper", "p_gap"], [*none, "raw_rank"]
    return frame.with_columns(
        **dict.fromkeys(unknown, pl.lit(None, pl.Float64)),
        **dict.fromkeys(none, pl.lit(Verdict.NONE, pl.Int8)),
        **({"value_past": pl.lit(None, pl.Boolean)} if question.controls.method else {}),
    )


def add_predicates(
    frame: pl.DataFrame, groups: Sequence[Group], contexts: Contexts, db: Database
) -> pl.DataFrame:
    """Add each row's predicates, the same in words, its id and its verdict's name."""
    width = max(len(group.split.partition.parts) for group in groups) - NOBODY
    group, reference = (frame[name].to_numpy() for name in ("group", "reference_part"))
    pairs, pair = np.unique(group * width + reference - NOBODY, return_inverse=True)
    references = [groups[key // width].reference_predicate(key % width + NOBODY) for key in pairs]
    rows = frame["context_row"].to_numpy()
    frame = frame.with_columns(
        protected=pl.Series([each.predicate.sql for each in groups]).gather(group),
        protected_words=pl.Series([each.predicate.words for each in groups]).gather(group),
        reference=pl.Series([x.sql for x in references], dtype=pl.String).gather(pair),
        reference_words=pl.Series([x.words for x in references], dtype=pl.String).gather(pair),
        context=contexts.predicates(rows),
        context_words=contexts.words(rows),
        depth=pl.Series(contexts.depth[rows], dtype=pl.Int64),
        verdict=VERDICTS.gather(frame["rank"]),
        raw_verdict=VERDICTS.gather(frame["raw_rank"]),
    )
    return frame.with_columns(id=identify(frame.select("protected", "reference", "context"), db))


def named_planned(frame: pl.DataFrame, comparisons: Comparisons) -> pl.DataFrame:
    """Name a family of planned rows, and put the worst of each context first."""
    records, contexts = comparisons.records, comparisons.counts.contexts
    p = ["p_value"] if "p_value" in frame and not records.amount else []
    frame = frame.sort("context_row", "rank", *p, "group", nulls_last=True)
    frame = add_predicates(frame, comparisons.groups, contexts, records.db)
    return frame.with_columns(headline=False, planned=True)


def as_inherited(frame: pl.DataFrame, headlines: Sequence[Headline]) -> pl.DataFrame:
    depths = {each.context.sql: len(each.items) for each in headlines}
    depth = pl.col("context").replace_strict(depths, return_dtype=pl.Int64)
    return frame.with_columns(depth=depth, inherited=True)


def with_heterogeneity(overall: pl.DataFrame, found: GroupTests) -> pl.DataFrame:
    """Give each group's overall row its test, as a list of one."""
    rows = [{**asdict(test), "left_out": found.strata - test.strata} for test in found.tests]
    table = pl.DataFrame(rows, _HETEROGENEITY).with_columns(
        scale=pl.Series(found.scales), p_adjusted=pl.Series(found.p_adjusted, nan_to_null=True)
    )
    own = table[overall["group"]].with_columns(protected=overall["protected"])
    return overall.hstack(own.select(heterogeneity=pl.concat_list(pl.struct(pl.all()))))


def distributions(frame: pl.DataFrame) -> pl.DataFrame:
    """Write the percentiles of each group and reference, in all the records."""
    overall = frame.filter("planned", context="TRUE").sort("protected", "reference")
    sides = (
        overall.select(who=who, n=f"n{side}", **{x: f"{x}{side}" for x in PERCENTILES})
        for side, who in (("1", "protected"), ("2", "reference"))
    )
    # With fewer, the tenth percentile is the amount of one of the lowest few.
    rows = pl.concat(sides).drop_nulls().filter(pl.col("n") >= 10 * limits.FEWEST_PEOPLE)
    return rows.unique("who", keep="first", maintain_order=True)


def worst_of(ranks: Iterable[int]) -> str:
    """Name the verdict that a gate looks at."""
    return Verdict(min(ranks)).name.lower()


def identify(predicates: pl.DataFrame, db: Database) -> pl.Series:
    """Hash each row. The first letter keeps spreadsheets from reading an id as a number."""
    joined = ", ".join(map(quoting.name, predicates.columns))
    with db.local.register("predicates", predicates.with_row_index("position")):
        hashed = db.local.frame(
            f"SELECT position, 'f' || LEFT(MD5(CONCAT_WS(CHR(10), {joined})), 12) AS id "
            "FROM predicates"
        )
    return hashed.sort("position")["id"]
