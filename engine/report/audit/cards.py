"""The card of one finding, whatever its outcome."""

from faircube.engine.records.stages import OVERALL
from faircube.engine.report.audit import firmness, like_for_like
from faircube.engine.report.audit.narrator import Narrator
from faircube.engine.report.blocks import Card, Code
from faircube.engine.result.finding import Finding
from faircube.sql.expected import is_fitted

_LONGEST_SQL = 8000


def card_of(
    narrator: Narrator, finding: Finding, *, number: int | None = None, leads: bool = True
) -> Card:
    """Tell of one finding. Unless it `leads`, its like-for-like sentence was said before."""
    blocks = [*narrator.told(finding, narrator.lead(finding) if leads else None)]
    blocks += firmness.told(narrator, finding)
    if narrator.full:
        blocks += like_for_like.coefficients(finding, narrator.scale)
        blocks.append(_recounting(narrator, finding))
    step = "" if finding.step in (None, OVERALL) else f"{finding.step}: "
    return Card(
        verdict=finding.verdict or "",
        label=narrator.label(finding),
        subject=step + narrator.subject(finding),
        number=number,
        id=finding.id if narrator.shows_ids else None,
        blocks=list(filter(None, blocks)),
    )


def _recounting(narrator: Narrator, finding: Finding) -> Code:
    sql = narrator.recount(finding)
    if finding.chances[0] or not is_fitted(finding.coefficients):
        return Code("SQL that recounts it", sql)
    title = "SQL that recounts it, with the group's total as the coefficients expect it"
    if len(sql) > _LONGEST_SQL:
        sql = "-- Too long to show here: run faircube explain with --show-sql."
    return Code(title, sql, is_on_screen=True)
