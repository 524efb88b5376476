"""What an audit did not judge, and what it left open, in the words that a gate says."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from faircube.engine.records.attributes import Grouping
from faircube.engine.records.decision import KINDS, decision_of
from faircube.engine.records.records import Records, prepare
from faircube.engine.report.wording import Row, counted
from faircube.engine.result.manifest import About
from faircube.engine.search.summary import SearchSummary
from faircube.engine.settings.settings import Settings

# Under these a gap of any size could not be flagged, so "not flagged" says nothing of it.
_UNTESTED = {
    "too_few_comparable": "too few records are comparable",
    "controls_decide": "the controls decide every case",
    "group_given_away": "the controls give the group away",
    "too_many_terms": "the controls have more terms than the records can bear",
    "separation": "the gap has no finite estimate (separation)",
    "few_clusters": "there are too few clusters",
    "few_events": "one side has too few of the rarer decision",
    "repeated_people": "allowing for repeated people or survey weights would change the verdict",
    "weight_kind": "the verdict depends on --weight-kind",
    "lopsided": "the amounts that are left out fall unevenly on the two sides",
    "uneven": "the gap is past the threshold if each stratum counts by the group's records",
    "mixed_bases": "the amounts are on different bases",
}
# A stratum of --by that holds none of a group has no one to judge.
_IS_SOMEONE = (pl.col("n1") > 0) | (pl.col("context") == "TRUE")


def unjudged_rows(planned: pl.DataFrame, least: int) -> list[str]:
    """Of planned findings. `least` is --min-group."""
    return [
        f"{_who(row)}: {_why(row, least)}"
        for row in planned.filter(_is_unjudged(planned), _IS_SOMEONE).iter_rows(named=True)
    ]


def left_open(planned: pl.DataFrame, search: SearchSummary | None = None) -> list[str]:
    """What was judged and is not settled, and what a search had no room to test."""
    verdicts = planned.filter(~_is_unjudged(planned))["verdict"]
    said = undecided(int((verdicts == "inconclusive").sum()), "planned comparison")
    if search and search.left_over:
        said.append(
            f"{counted(search.left_over, 'context')} that the screen picked out could not be "
            "tested in full"
        )
    return said


def undecided(n: int, noun: str) -> list[str]:
    be = "is" if n == 1 else "are"
    said = f"{counted(n, noun)} {be} inconclusive, so a gap past the threshold is not ruled out"
    return [said] if n else []


def absent_groups(records: Records, everyone: Records) -> Iterator[str]:
    """Under --truth, a group with no record that could be this error has no finding at all."""
    held = {part.sql for each in records.partitions for part in each.parts}
    # A column that only `everyone` has in bands is audited here by its values.
    unlike = everyone.binner.chosen.keys() - records.binner.chosen.keys()
    for each in (each for each in everyone.partitions if each.lineage.isdisjoint(unlike)):
        for group in (each.parts[index] for index in each.rests):
            if group.sql not in held:
                yield f"{group.words}: none of its records could be this kind of error"


def of_one_kind(about: About, records: Records, settings: Settings) -> About:
    """With what an audit of one kind of error cannot see."""
    roles = settings.roles
    if not roles.truth:
        return about
    with records.db.log.muted():
        decision = decision_of(roles, records.schema, errors="both")
        everyone = prepare(
            records.population,
            decision,
            Grouping.of(roles),
            name="everyone",
            binned_as=records.binner,
        )
    unjudged = [*about.unjudged, *absent_groups(records, everyone)]
    other = KINDS[roles.errors != KINDS[1]]
    said = f"{other} errors were not audited (--errors both audits them too)"
    # One who names a kind has chosen to leave the other out, so that is told and fails no gate.
    if roles.errors:
        return replace(about, unjudged=unjudged, caveats=[said, *about.caveats])
    return replace(about, unjudged=[said, *unjudged])


def _is_unjudged(planned: pl.DataFrame) -> pl.Expr:
    verdict = pl.col("verdict")
    if "caution" not in planned.columns:
        return verdict.is_null()
    is_untested = pl.col("caution").cast(pl.String).is_in(list(_UNTESTED)).fill_null(False)
    return verdict.is_null() | (is_untested & verdict.is_in(["inconclusive", "lead"]))


def _who(row: Row) -> str:
    where = "" if row["context"] == "TRUE" else f", where {row['context_words']}"
    return f"{row['protected_words']}{where}"


def _why(row: Row, least: int) -> str:
    if min(row["n1"], row["n2"]) < max(least, 1):
        return f"too few records ({row['n1']:,} against {row['n2']:,}; --min-group is {least:,})"
    return _UNTESTED.get(row.get("caution") or "", "the measure is undefined")
