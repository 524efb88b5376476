"""Drafts the audits of a fair-lending review, for an HMDA file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from faircube.engine.inspection.audit_toml import AuditFile
from faircube.engine.records.conditions import read_condition
from faircube.engine.records.records import Population
from faircube.engine.records.schema import Schema
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.names import find_name
from faircube.sql import quoting

_BORROWER = ("applicant_credit_score", "debt_to_income", "loan_to_value_ratio")
_LOAN = ("loan_purpose", "lien_status", "occupancy_type")
_MADE, _MARKET = "action_taken=1", "derived_msa-md"
_LARGEST = "the largest lender. For another, run inspect with --where lei=ID"


def with_lending_audits(draft: AuditFile, population: Population, settings: Settings) -> AuditFile:
    """Draft those of underwriting, pricing, steering and redlining that the records allow.

    Of several lenders, they are of the one that --where names, or else of the largest.
    """
    schema, given = population.schema, settings.source.where
    pairs = zip(given, population.where, strict=False)
    named = [x for x, own in pairs if len(own.values) == 1 and own.columns[0].name.lower() == "lei"]
    shared = tuple(x for x in given if x not in named)
    lenders = _lenders(schema, shared)
    lender = (*named, *lenders)[:1] if named or len(lenders) > 1 else ()
    where = (*shared, *lender)
    made = (*where, _MADE)

    def audit(where: tuple[str, ...], controls: Sequence[str], **more: Any) -> dict[str, Any]:
        usable = () if settings.roles.control else _varying(schema, where, controls)
        own = {"where": where, **more, "control": usable}
        return {key: value for key, value in own.items() if value}

    # Only a lender's own register has the ratio itself.
    ratio = _name(schema, "debt_to_income_ratio") if _name(schema, "uli") else None
    borrower = [ratio or x if x == "debt_to_income" else x for x in _BORROWER]
    audits = {"underwriting": audit(where, [*borrower, "loan_type", *_LOAN])}
    for price in _varying(schema, made, ["rate_spread", "interest_rate"])[:1]:
        audits["pricing"] = audit(
            made,
            [*borrower, "loan_amount", "loan_term", "loan_type", *_LOAN],
            outcome=price,
            worse="higher",
            exposure=_name(schema, "loan_amount"),
        )
    if _name(schema, "loan_type") and _varying(schema, (*made, "loan_type=1,2"), ["loan_type"]):
        # No FHA loan is a second lien.
        first = ("lien_status=1",) if _varying(schema, made, ["lien_status"]) else ()
        audits["steering"] = audit(
            (*made, *first),
            [*borrower, "loan_amount", *_LOAN],
            adverse="loan_type=2",
            favourable="loan_type=1",
            label=("adverse=given an FHA loan", "favourable=given a conventional loan"),
        )
    if len(lenders) > 1 and _varying(schema, shared, ["majority_minority"]):
        audits["redlining"] = audit(
            (), (), peers_of=lender[0], by=_name(schema, _MARKET), protected="majority_minority=yes"
        )
        if named:
            audits["redlining"]["where"] = shared
    reasons = {} if named else dict.fromkeys(lender, _LARGEST)
    return replace(draft, audits=audits, reasons={**draft.reasons, **reasons})


def _name(schema: Schema, name: str) -> str | None:
    return find_name(name, list(schema.columns))


def _rows(schema: Schema, where: Sequence[str]) -> str:
    tests = [read_condition(each, "--where", schema).holds.sql for each in where]
    return f"FROM {schema.relation} WHERE {quoting.all_of(tests)}"


def _lenders(schema: Schema, where: Sequence[str]) -> list[str]:
    """Give the conditions for the two with the most applications."""
    if (name := _name(schema, "lei")) is None:
        return []
    lei = schema.columns[name].sql
    rows = _rows(schema, [*where, f"{lei} IS NOT NULL", "action_taken=1,2,3,4,5,7,8"])
    found = schema.db.rows(f"SELECT {lei} {rows} GROUP BY 1 ORDER BY COUNT(*) DESC, 1 LIMIT 2")
    return [f"{name}={value}" for (value,) in found]


def _varying(schema: Schema, where: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """Pick the columns that are there, and have more than one value in these records."""
    own = [schema.columns[found] for name in names if (found := _name(schema, name))]
    if not own:
        return ()
    counts = ", ".join(f"COUNT(DISTINCT {column.sql})" for column in own)
    [row] = schema.db.rows(f"SELECT {counts} {_rows(schema, where)}")
    return tuple(column.name for column, values in zip(own, row, strict=True) if values > 1)
