"""The view of `paygap`: the figures to publish, and then the categories."""

from collections.abc import Iterator

import polars as pl

from faircube.engine.pay.returns import THRESHOLD
from faircube.engine.pay.small_categories import IS_ROUNDED, few_are_paid, withheld
from faircube.engine.report.blocks import Block, Line, Section, Table, View
from faircube.engine.report.charts import GREY, ORANGE, Bars, Chart, series_of
from faircube.engine.report.closing import audit_view
from faircube.engine.report.wording import Row, counted, enumerated, hint, in_units
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Manifest
from faircube.engine.settings.parsers import split_row

_LAWS = {"eu": "Directive (EU) 2023/970, Article 9", "uk": "Great Britain's SI 2017/172"}
_QUARTERS = ("lower", "lower middle", "upper middle", "top")
_FIGURES = {
    **{x: f"{x} pay" for x in ("mean", "median")},
    **{f"{x}_variable": f"{x} {{}}, of those who got any" for x in ("mean", "median")},
    **{f"{x}_variable_all": f"{x} {{}}, of everyone" for x in ("mean", "median")},
    "receiving": "share who got any {}",
    **{f"quarter{at}": f"share of the {x} quarter" for at, x in enumerate(_QUARTERS, start=1)},
}
# On a screen and on a page.
EMPLOYERS, CATEGORIES = (3, 200), (8, 500)
_NAMED = 20
ROUNDED = "Gaps are rounded or withheld, as exact ones would give away the pay of a few people."
_FEW_PAID = (
    "Basic and variable gaps are left out where they would give a few people's variable pay."
)
_METHOD = (
    "A gap is the men's amount less the women's, as a percentage of the men's. Medians are exact. "
    "Quarters hold whole people, and people on the same pay are split in their own mix of sexes."
)
_LIMIT = "These are plain figures, with no test. This is not legal advice: national law may differ."


def view(data: ResultData, full: bool) -> View:
    manifest, rows = data.manifest, withheld(data.table())
    rows = rows.with_columns(rounded=IS_ROUNDED, few_paid=few_are_paid(rows))
    settings, sections = manifest.settings, list[Section]()
    variable = enumerated([x for given in settings["variable"] for x in split_row(given)])
    pay = f"Hourly pay: {manifest.about.outcome}" + f"; bonus: {variable}" * bool(variable)
    if settings["rules"] == "eu":
        pay = f"Pay: {manifest.about.outcome}" + f", plus the variable pay {variable}" * bool(
            variable
        )
    opening = [*_answer(rows, settings["rules"])]
    opening.append(
        f"The figures of {_LAWS[settings['rules']]}. A gap above 0 means that women are paid less."
    )
    employers = rows.partition_by("employer", maintain_order=True)
    for own in employers[: EMPLOYERS[full]]:
        whose = f": {own['employer'][0]}" if own["employer"][0] else ""
        pooled = own.filter(pl.col("category").is_null())
        whole: list[Block] = [f"Not given: {x}." for x in manifest.about.unjudged[:1]]
        whole = _published(pooled, manifest) if pooled.height else whole
        sections.append(Section(f"For publishing{whose}", whole, in_front=len(employers) == 1))
        listed = own.filter(pl.col("category").is_not_null())
        title = f"Categories, not for publishing{whose}"
        sections += [Section(title, _categories(listed, manifest, full))] if listed.height else []
    sections.append(more_employers(len(employers), full))
    picture = _quarters(employers[0]) if full and len(employers) == 1 else None
    title = "Gender pay gap"
    return audit_view(
        manifest, full, title, opening, sections, [_METHOD], [_LIMIT], terms=[pay], picture=picture
    )


def _answer(rows: pl.DataFrame, rules: str) -> Iterator[Block]:
    """Give the gap in mean and in median pay, and count the categories past the threshold."""
    whole, n = rows.filter(pl.col("category").is_null()), rows["employer"].n_unique()
    if n > 1:
        gaps = (
            whole.filter(figure="mean").unique("employer", keep="first")["gap"].drop_nulls().sort()
        )
        ends = f"{in_percent(gaps[0])} to {in_percent(gaps[-1])}" if len(gaps) else ""
        said = f"Among {n:,} employers, the gap in mean pay runs from {ends}." * bool(ends)
    else:
        pair = whole.filter(pl.col("figure").is_in(["mean", "median"])).drop_nulls("gap").head(2)
        said = " ".join(
            f"Women's {figure_name(x, rules)}{',' * (x['basis'] == 'hourly')} is "
            f"{in_percent(abs(x['gap']))} {'higher' if x['gap'] < 0 else 'lower'} than men's."
            for x in pair.iter_rows(named=True)
        )
    past = rows.filter(pl.col("category").is_not_null(), "past_threshold", figure="mean")
    if n := past.n_unique(["employer", "category"]):
        said += f" Mean pay differs by {THRESHOLD}% or more, either way, in {n:,} "
        said += "category." if n == 1 else "categories."
    if said:
        yield Line(said.strip(), "strong")
        yield "Those are plain gaps, with nothing held constant and no test for chance."


def _quarters(rows: pl.DataFrame) -> Chart | None:
    own = rows.filter(pl.col("figure").str.starts_with("quarter")).head(len(_QUARTERS))
    own = own.with_columns(pl.col("women", "men") / 100)
    series = [series_of("women", ORANGE, own, "women"), series_of("men", GREY, own, "men")]
    is_whole = own.height == len(_QUARTERS)
    return (
        Bars("Each quarter of pay", _QUARTERS, series, "share of its people") if is_whole else None
    )


def more_employers(n: int, full: bool) -> Section:
    more = max(n - EMPLOYERS[full], 0)
    said = f"{counted(more, 'more employer')}{hint(': add --output FILE', full)}."
    return Section("", [said] * bool(more))


def in_percent(value: float | None, is_rounded: bool = False) -> str:
    """A half goes away from zero, as in the government's file."""
    if value is None:
        return "-"
    return f"{value + 1e-9 * (1 if value > 0 else -1):z.{int(not is_rounded)}f}%"


def figure_name(row: Row, rules: str) -> str:
    noun = "bonus" if rules == "uk" else "variable pay"
    name = _FIGURES[row["figure"]].format(noun)
    return f"{name}, hourly" if row["basis"] == "hourly" else name


def _like(row: Row) -> str:
    if row.get("controlled_gap") is None:
        return "-"
    gap, lower, upper = (
        in_percent(row[f"controlled_gap{end}"], row["rounded"]) for end in ("", "_lower", "_upper")
    )
    return f"{gap} ({lower} to {upper})"


def _published(rows: pl.DataFrame, manifest: Manifest) -> list[Block]:
    cells, said = [], list[Block]()
    for row in rows.iter_rows(named=True):
        is_share = not row["figure"].startswith("me")
        name = figure_name(row, manifest.settings["rules"])
        sides = (
            in_percent(x) if is_share or x is None else in_units(x, x or 1000, 0)
            for x in (row["women"], row["men"])
        )
        cells.append([name, *sides, "" if is_share else in_percent(row["gap"])])
        if row["figure"] == "mean" and not said:
            said.append(f"Women: {row['n_women']:,}. Men: {row['n_men']:,}.")
        if row.get("controlled_gap") is not None:
            held = enumerated(manifest.about.controls)
            said.append(f"Like for like by {held}, which no law asks for: {_like(row)}.")
    return [*said[:1], Table(["figure", "women", "men", "gap"], cells), *said[1:]]


def _categories(rows: pl.DataFrame, manifest: Manifest, full: bool) -> list[Block]:
    means = rows.filter(figure="mean")
    past = means.filter("past_threshold")["category"].unique(maintain_order=True)
    alone = means.filter(pl.min_horizontal("n_women", "n_men") == 0)["category"].unique(
        maintain_order=True
    )
    both = means["category"].n_unique() - len(alone)
    said = f"In {len(past):,} of the {both:,} with both sexes, mean pay differs by {THRESHOLD}% or "
    said += (
        "more, either way. Under Article 10, one that is neither justified nor remedied calls for "
        "a joint pay assessment."
        if len(past)
        else "more."
    )
    wide = rows.group_by("category", "basis", maintain_order=True).agg(
        pl.exclude("figure").first(),
        **{
            x: pl.col("gap").filter(pl.col("figure") == f"mean_{x}").first()
            for x in ("basic", "variable")
        },
    )
    wide = wide.filter(~pl.col("category").is_in(alone.implode()))
    wide = wide.filter(pl.col("category").is_in(past.implode()) | full)
    wide = wide.sort(
        "past_threshold", pl.col("gap").abs(), descending=True, nulls_last=True, maintain_order=True
    )
    has_hours, is_like = wide["basis"].n_unique() > 1, bool(manifest.about.controls)
    parts = ["basic", "variable"] if manifest.settings["variable"] else []
    cells = [
        [
            row["category"] + f", {row['basis']}" * has_hours,
            *(f"{row[x]:,}" for x in ("n_women", "n_men")),
            ("withheld" if row["gap"] is None else in_percent(row["gap"], row["rounded"]))
            + "*" * bool(row["past_threshold"]),
            *(in_percent(row[x], row["rounded"]) for x in parts),
            *[_like(row)] * is_like,
        ]
        for row in wide.head(CATEGORIES[full]).iter_rows(named=True)
    ]
    header = ["category", "women", "men", "gap", *parts, *["like for like"] * is_like]
    caption = (
        f"* {THRESHOLD}% or more."
        + f" The findings have {wide.height - len(cells):,} more." * (wide.height > len(cells))
        + f" {ROUNDED}" * bool(wide["rounded"].any())
        + f" {_FEW_PAID}" * bool(wide["few_paid"].head(len(cells)).any())
    )
    blocks: list[Block] = [
        Line(said, "strong"),
        *[Table(header, cells, caption=caption)] * bool(cells),
    ]
    names = [*alone[:_NAMED], *[f"and {len(alone) - _NAMED:,} more"] * (len(alone) > _NAMED)]
    return blocks + [f"With one sex, and so no gap: {', '.join(names)}."] * bool(names)
