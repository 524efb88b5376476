"""The strata of --by as one table and one picture, and whether the gap differs among them."""

from faircube.engine.audit.heterogeneity import LEAST_SIDE
from faircube.engine.report.audit.cards import card_of
from faircube.engine.report.audit.narrator import Narrator
from faircube.engine.report.audit.tables import LISTED, listed
from faircube.engine.report.blocks import Block, Charts, Section
from faircube.engine.report.charts import Chart
from faircube.engine.report.wording import counted, hint, p_phrase
from faircube.engine.result.findings import ADVERSE, VERDICTS, Findings, GroupTest

# Up to so many strata are each told in full.
FEW = 4
# On a screen and on a page, at most so many of each.
_RANKED, _DATED, _CARDS, _TESTS = (15, LISTED), (36, LISTED), (3, 10), (5, 100)
_CHARTED, _CHARTED_DATES, _CHARTS = 20, 60, 4
_SCALES = {
    "odds_ratio": "an odds ratio",
    "difference": "a difference in means",
    "log_difference": "a percentage",
}
_METHODS = {
    "likelihood_ratio": "likelihood ratio",
    "conditional_score": "conditional score",
    "cochran_q": "Cochran's Q",
}
_WITHHELD = {
    "too_few_strata": "under two of them can inform a test",
    "too_few_records": "they hold too few records",
    "separation": "in each the odds ratio is 0, or in each it is infinite",
    "mixed_bases": "their amounts are on different bases",
    "reference_varies": "under --reference best each has its own reference",
}


def title(narrator: Narrator) -> str:
    return f"By {', '.join(map(narrator.labels.column, narrator.roles.by))}"


def in_brief(narrator: Narrator, overall: Findings, strata: Findings, most: int) -> list[Block]:
    """List the worst strata, and say whether the gap differs among them."""
    ranked = strata.judged.worst_first()
    is_dated = bool(narrator.about.timeline)
    blocks = listed(
        narrator, ranked[:most].by_date() + ranked if is_dated else ranked, most, "stratum"
    )
    if len(ranked) > most:
        order = "These are the worst, in order of date." if is_dated else "The worst come first."
        blocks.append(
            order + " Among many, some stand out by chance." * bool(narrator.judging.level)
        )
    return [
        *blocks,
        *narrator.unjudged_strata(strata.unjudged)[:1],
        *tests(narrator, overall, briefly=True),
    ]


def section(narrator: Narrator, overall: Findings, strata: Findings) -> Section:
    full, dates, ranked = narrator.full, narrator.about.timeline, strata.judged.worst_first()
    # Each group's dates stay together, and those that are cut are the mildest.
    is_whole = not full and narrator.manifest.shows_detail
    shown = ranked if is_whole else ranked[: (_DATED if dates else _RANKED)[full]]
    shown = shown.by_date() if dates else shown
    blocks: list[Block] = [*tests(narrator, overall)]
    if shown:
        tally = ", ".join(f"{n:,} {x}" for x in VERDICTS if (n := len(ranked.having(x))))
        order = "In order of date" if dates else "Worst first"
        blocks.append(f"{counted(len(ranked), 'comparison')}: {tally}. {order}:")
        blocks.append(narrator.table(shown, "stratum"))
    if rest := ranked[len(shown) :]:
        blocks.append(
            f"{len(rest):,} more, {len(rest.having('flagged')) or 'none'} of them flagged, in the "
            f"findings{hint(' (--output)', full)}."
        )
    blocks += narrator.unjudged_strata(strata.unjudged)
    if shown and not dates and narrator.judging.level:
        blocks.append(
            f"They are ranked by verdict, and then by {narrator.ranked_by}. Among many, some come "
            "first by chance."
        )
    if full and ranked:
        blocks.append(Charts(_charts(narrator, ranked)))
    blocks += (card_of(narrator, x) for x in ranked.having(*ADVERSE)[: _CARDS[full]])
    return Section(title(narrator), blocks)


def tests(narrator: Narrator, overall: Findings, *, briefly: bool = False) -> list[str]:
    """Say for each group whether its gap differs among the strata."""
    every = overall.heterogeneity() if narrator.judging.level else []
    told = every[: 1 if briefly else _TESTS[narrator.full]]
    said = [_test(narrator, test, len(every) > 1, briefly) for test in told]
    if more := len(every) - len(said):
        differ = sum(
            x.p_adjusted <= 1 - narrator.judging.level for x in every[len(said) :] if not x.withheld
        )
        said[-1] += (
            f" Of {counted(more, 'more group')}, it is shown to differ for {differ or 'none'}."
        )
    return said


def _test(narrator: Narrator, test: GroupTest, is_named: bool, briefly: bool) -> str:
    about, judging = narrator.about, narrator.judging
    gap = "like-for-like gap" if about.controls else "gap"
    gap += f" where {about.words(test.protected)}" if is_named else ""
    if test.withheld:
        why = _WITHHELD[test.withheld]
        return f"Whether the {gap} differs among the strata is not tested, as {why}."
    figures = (
        f"{_METHODS[test.method]} {test.statistic:,.2f} on {round(test.df, 1):,g} "
        f"degree{'' if test.df == 1 else 's'} of freedom, {p_phrase(test.p)}"
    )
    if test.p_adjusted != test.p:
        figures += f"; {p_phrase(test.p_adjusted)} allowing for the other groups"
    figures = p_phrase(test.p_adjusted) if briefly else figures
    among = f"among {test.strata:,} strata ({figures})"
    said = f"As {_SCALES[test.scale]}, the {gap} "
    if test.p_adjusted <= 1 - judging.level:
        said += f"differs {among}."
    else:
        said += f"is not shown to differ {among}. It may still do so."
    why = "only one side or one decision"
    if test.method == "cochran_q":
        why = f"under {max(LEAST_SIDE, judging.min_group)} records on a side or no sound estimate"
    return (
        f"{said} The test leaves out {test.left_out:,} more, with {why}." if test.left_out else said
    )


def _charts(narrator: Narrator, ranked: Findings) -> list[Chart]:
    words, drawn = narrator.about.words, []
    if not narrator.about.timeline:
        rows, is_named = ranked[:_CHARTED], narrator.has_many_groups
        labels = [narrator.who_and_where(x) if is_named else words(x.context) for x in rows]
        cut = f": {len(rows)} of {len(ranked):,}" if len(rows) < len(ranked) else ""
        return [narrator.chart(narrator.read(rows), f"Worst first{cut}", labels)]
    for group in ranked.groups[:_CHARTS]:
        own = ranked.of_groups(group).by_date()
        rows = own[-_CHARTED_DATES:]
        cut = f" (the last {len(rows)})" if len(rows) < len(own) else ""
        labels = [words(row.context) for row in rows]
        drawn.append(
            narrator.chart(narrator.read(rows), f"The gap over time: {words(group)}{cut}", labels)
        )
    return drawn
