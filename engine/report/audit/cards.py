"""The card of one finding, whatever its outcome."""

from faircube.engine.records.stages import OVERALL
from faircube.engine.report.audit import firmness, like_for_like
from faircube.engine.report.audit.narrator import Narrator
from faircube.engine.report.blocks import Card, Code, Facts
from faircube.engine.result.finding import Finding
from faircube.sql.expected import is_fitted

_LONGEST_SQL = 8000


def card_of(narrator: Narrator, finding: Finding, *, number: int | None = None) -> Card:
    """Tell all of one finding."""
    blocks = [*narrator.told(finding, narrator.lead(finding))]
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


def brief_card(narrator: Narrator, finding: Finding, part: str = "") -> Card:
    """Tell how large a gap is and how sure, with whatever changes the meaning of that."""
    brief = narrator.brief(finding)
    brief = brief._replace(how_sure=[*brief.how_sure, *firmness.briefly(narrator, finding)])
    said = ((name, " ".join(filter(None, x))) for name, x in zip(brief._fields, brief, strict=True))
    subject = narrator.who(finding) + narrator.where(finding)
    return Card(
        verdict=finding.verdict or "",
        label=narrator.label(finding),
        subject=f"{part}: {subject}" if part else subject,
        id=finding.id if narrator.shows_ids and not narrator.full else None,
        blocks=[Facts([(name.replace("_", " "), text) for name, text in said if text])],
    )


def _recounting(narrator: Narrator, finding: Finding) -> Code:
    sql = narrator.recount(finding)
    if finding.chances[0] or not is_fitted(finding.coefficients):
        return Code("SQL that recounts it", sql)
    title = "SQL that recounts it, with the group's total as the coefficients expect it"
    if len(sql) > _LONGEST_SQL:
        sql = "-- Too long to show here: run faircube explain with --show-sql."
    return Code(title, sql, is_on_screen=True)
