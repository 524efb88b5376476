"""What the model does with the drawn records as they are: group gaps, QII and proxies."""

import numpy as np
import polars as pl

from faircube.engine.counting.comparisons import REST, groups_of
from faircube.engine.counting.strata import count_everyone
from faircube.engine.probing.sample import Draw
from faircube.engine.records.records import Records
from faircube.engine.search.proxies import giving_away
from faircube.engine.stats import fisher, measures
from faircube.engine.stats.intervals import interval
from faircube.engine.stats.tables import Bools, ContingencyTables, Floats

_PROXIES = 3
# A column whose own gap is under this share of its groups' gap does not explain that gap.
_BARELY = 0.25
IS_SHOWN = pl.col("lower") * pl.col("upper") > 0


def group_table(records: Records, level: float) -> pl.DataFrame:
    """Each group against the rest, on the favourable decision, as the 2016 paper has it."""
    everyone = np.zeros(1, dtype=np.int64)
    groups = list(groups_of(count_everyone(records), records.partitions, None))
    sides = [group.tables(everyone, np.array([REST])) for group in groups]
    tables = ContingencyTables.joined([ContingencyTables.of(a1=[], n1=[], a2=[], n2=[]), *sides])
    compared = (tables.n1 > 0) & (tables.n2 > 0)
    groups, tables = [g for g, kept in zip(groups, compared, strict=True) if kept], tables[compared]
    good = tables.favourable()
    columns: dict[str, Floats] = {}
    for name, measure in (("disparate_impact", "slift"), ("discrimination_score", "slift_d")):
        lower, upper = interval(measure, good, 1 - level, "auto")
        columns |= {name: measures.value(measure, good), f"{name}_lower": lower}
        columns[f"{name}_upper"] = upper
    p = fisher.two_sided(tables)
    labels = {
        "protected": [group.predicate.sql for group in groups],
        "reference": [group.reference_predicate(REST).sql for group in groups],
        "group": [group.predicate.words for group in groups],
        "columns": [", ".join(sorted(group.split.partition.lineage)) for group in groups],
    }
    figures = {**tables.as_columns(), **columns, "p_gap": p, "gap_shown": p * len(p) <= 1 - level}
    return (
        pl.DataFrame(labels, dict.fromkeys(labels, pl.String))
        .hstack(pl.DataFrame(figures, nan_to_null=True))
        .sort("discrimination_score", maintain_order=True)
    )


def influence_table(
    draw: Draw, few: pl.DataFrame, own: Bools, variants: Bools, groups: pl.DataFrame
) -> pl.DataFrame:
    """QII: a group's favourable rate, less that rate once some columns are taken from others."""
    tests = ["TRUE", *groups["protected"]]
    members = draw.db.computed(few, {str(i): f"({x}) IS TRUE" for i, x in enumerate(tests)})
    held = members.to_numpy().astype(float)
    sizes = held.sum(axis=0)
    qii, changed = (
        (each @ held / np.maximum(sizes, 1)).ravel()
        for each in (own.astype(float) - variants, (own != variants).astype(float))
    )
    return pl.DataFrame(
        {
            "columns": np.repeat([", ".join(swap) for swap in draw.swaps], len(tests)),
            "protected": tests * len(draw.swaps),
            "records": np.tile(sizes, len(draw.swaps)).astype(np.int64),
            "qii": qii,
            "changed": changed,
        }
    ).filter(pl.col("records") > 0)


def relied_on(influence: pl.DataFrame) -> pl.DataFrame:
    """Over the whole sample, the columns whose replacement changed some decision."""
    return influence.filter(pl.col("protected") == "TRUE", pl.col("changed") > 0)


def proxy_table(
    records: Records, tables: dict[str, pl.DataFrame], draw: Draw, seed: int
) -> pl.DataFrame:
    """For each column that the model all but ignores, though its groups' outputs differ."""
    used = relied_on(tables["influence"])
    rows = []
    for index, attribute in enumerate(records.attributes):
        own = tables["partial"].filter(columns=attribute.label).row(0, named=True)
        gaps = tables["groups"].filter("gap_shown", columns=attribute.label)
        if (
            gaps.is_empty()
            or (attribute.label in used["columns"] and not own["flipped"])
            or own["gap"] > _BARELY * gaps["discrimination_score"].abs().to_numpy().max()
        ):
            continue
        worst = gaps.row(0, named=True)
        qii = tables["influence"].filter(protected=worst["protected"])["columns", "qii"]
        is_driver = pl.col("input").is_in(draw.regular) & (pl.col("share") > 0) & IS_SHOWN
        likely = tables["drivers"].filter(is_driver, protected=worst["protected"])["input"]
        likely = likely.head(_PROXIES)
        columns = [c for name in likely if (c := records.schema.columns[name]).kind != "nested"]
        records.binner.count(columns, 5)
        binned = [records.binner.items_of(column, 5) for column in columns]
        scores = giving_away(records, binned, index, seed) if binned else {}
        said, own_qii = (attribute.label, not own["flipped"], worst["group"]), dict(qii.rows())
        rows += [(*said, x, scores.get(x), own_qii.get(x)) for x in likely.to_list() or [""]]
    schema = {
        **{"column": pl.String, "ignored": pl.Boolean, "group": pl.String, "proxy": pl.String},
        **{"gives_away": pl.Float64, "qii": pl.Float64},
    }
    return pl.DataFrame(rows, schema, orient="row").with_columns(pl.col("proxy").replace("", None))
