"""`paygap`: the statutory pay returns of the EU and of Great Britain."""

from functools import partial

import polars as pl

from faircube.engine.audit.columns import identify
from faircube.engine.audit.planned import planned_findings
from faircube.engine.audit.question import Question
from faircube.engine.challenging.firmness import UNSOUND
from faircube.engine.commands.command import Command, Implementation
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_schema
from faircube.engine.limits import FEWEST_PEOPLE
from faircube.engine.pay.employees import Employees, employees_of
from faircube.engine.pay.returns import COLUMNS, figures_of, filing
from faircube.engine.pay.small_categories import PAID
from faircube.engine.progress import Progress
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.people import repeated_person
from faircube.engine.records.records import Population, records_of
from faircube.engine.records.schema import derive
from faircube.engine.report.views import paygap
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About
from faircube.engine.settings.parsers import join_row
from faircube.engine.settings.settings import Settings
from faircube.sql import quoting

_LIKE = ("controlled_gap", "controlled_gap_lower", "controlled_gap_upper")


def run(measure: Command, settings: Settings, progress: Progress) -> ResultData:
    rules = str(settings.pay_rules.rules)
    with open_schema(settings, progress, narrow=True) as schema:
        staff = employees_of(schema, settings)
        records = staff.records
        progress("Ranking the pay")
        rows = figures_of(staff, rules)
        keys = rows.select(pl.col("figure", "basis", "context"))
        rows = rows.with_columns(id=identify(keys, schema.db))
        if settings.roles.control:
            # A stratum's fit comes with the overall one, but not with its employer's.
            cuts = [staff.employers] * bool(staff.employers and staff.categories)
            cuts.append([*staff.employers, *staff.categories])
            like = pl.concat(_like_for_like(measure, staff, x, settings, progress) for x in cuts)
            like = like.unique("context", keep="first")
            rows = rows.join(like, ["context", "figure", "basis"], "left", maintain_order="left")
        unjudged = []
        if staff.unpooled:
            rows = rows.drop_nulls("category")
            unjudged.append(
                f"the figures to publish, since {staff.unpooled}. Put it on one basis with "
                f"--define, or if it is right add --bins {staff.basic.name}=linear"
            )
        groups = [each.coding.sql for each in records.attributes]
        if not staff.employers and (person := repeated_person(records, groups)):
            records.notes.append(f"{person.name} repeats, and each of its rows counts as a person.")
        listed = rows.filter(pl.col("category").is_not_null(), figure="mean")
        if listed.filter(pl.min_horizontal("n_women", "n_men") < FEWEST_PEOPLE).height:
            records.notes.append(
                f"A category with under {FEWEST_PEOPLE} women or men has its amounts only in "
                "--output, --format and Python. Those are for workers' representatives."
            )
        alone = listed.filter(pl.col("past_threshold").is_null())["context"].n_unique()
        about = About(
            outcome=staff.basic.name,
            phrases=_phrases(listed, staff),
            controls=[each.name for each in schema.several(settings.roles.control, "--control")],
            worst=("flagged" if listed["past_threshold"].any() else "within")
            if staff.categories
            else None,
            unjudged=unjudged + [f"categories that hold one sex: {alone:,}"] * bool(alone),
        )
        tables = {"findings": rows.select(*COLUMNS, *(x for x in (*PAID, *_LIKE) if x in rows))}
        tables |= {"details": rows.select("context")}
        tables |= {"filing": filing(rows)} if rules == "uk" else {}
        return finish(settings, records, tables, about, note_bands=False)


def _phrases(listed: pl.DataFrame, staff: Employees) -> dict[str, str]:
    """Put each category's context in words."""
    words = (
        pl.lit(f"{', '.join(x.column.name for x in columns)} is ") + pl.col(name)
        for name, columns in (("employer", staff.employers), ("category", staff.categories))
    )
    said = pl.concat_str(words, separator=" and ", ignore_nulls=True)
    return dict(listed.select("context", words=said).rows())


def _like_for_like(
    measure: Command,
    staff: Employees,
    strata: list[BinnedColumn],
    settings: Settings,
    progress: Progress,
) -> pl.DataFrame:
    """Give the gap that `measure --log` gives, with the legal sign: by the hour, if it can be."""
    schema, roles = staff.records.schema, settings.roles
    is_eu = settings.pay_rules.rules == "eu"
    parts = [
        staff.basic.as_number,
        *(f"COALESCE({x.as_number}, 0)" for x in staff.variable if is_eu),
    ]
    total, name = f"({' + '.join(parts)})", schema.unused_name("compared amount")
    total += f" / {staff.hours.as_number}" if staff.hours else ""
    apart = [each.column.name for each in strata]
    binned = {x.partition("=")[0].strip().lower() for x in roles.bins}
    asked = measure.settings(
        None,
        {
            **{"outcome": quoting.name(name)[1:-1], "worse": "lower", "log": True},
            **{"protected": staff.sexes[0], "reference": staff.sexes[1], "control": roles.control},
            **{"by": join_row(apart) or None, "level": settings.judging.level},
            "where": (*settings.source.where, *filter(None, [settings.pay_rules.full_pay])),
            "bins": [
                *roles.bins,
                f"{name}=linear",
                *(f"{x}=values" for x in apart if x.lower() not in binned),
            ],
            **({"weight": roles.weight, "weight_kind": "counts"} if roles.weight else {}),
        },
    )
    with schema.db.log.muted():
        wider = derive(schema, [f"{name}={total}"])
        records = records_of(wider, asked, population=Population.of(wider, asked))
        found = planned_findings(Question.of(records, asked, progress), in_full=False).rows
    is_sound = ~pl.col("caution").is_in(UNSOUND).fill_null(False)
    # A fit that rests on a few people of a side would give their pay.
    women = pl.col("group_compared")
    is_sound &= pl.min_horizontal(women, pl.col("records_compared") - women) >= FEWEST_PEOPLE
    legal = zip(_LIKE, (_LIKE[0], _LIKE[2], _LIKE[1]), strict=True)
    basis = "yearly" if is_eu and not staff.hours else "hourly"
    return found.filter(is_sound).select(
        "context",
        *((100 * (1 - pl.col(own).exp())).alias(name) for name, own in legal),
        figure=pl.lit("mean"),
        basis=pl.lit(basis),
    )


def implementation(measure: Command) -> Implementation:
    """It is handed `measure`, whose module imports this one."""
    return Implementation(partial(run, measure), paygap.view)
