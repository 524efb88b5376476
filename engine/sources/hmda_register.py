"""A lender's own HMDA register, as it is filed: a transmittal line, then records of 110 fields."""

import re
from collections.abc import Sequence
from dataclasses import replace

from faircube.engine.errors import InputError
from faircube.engine.settings.options import Source
from faircube.engine.sources.table import Part
from faircube.sql import hmda, quoting

LOAN_ID = "uli"
NOTE = "Read as a lender's own HMDA register, without its addresses and free text."
_LOOKED_AT = 5
# What Excel and its Power Query may put above the first line.
_ADDED_ROW = re.compile(r"sep=.?|Column1 Column2")


class NeedsPreset(InputError):
    """A register was given without the preset, and so its codes would be read as numbers."""


def _coded(stem: str, codes: int, texts: int) -> str:
    """A field's numbered codes, and the free text that follows them."""
    named = [f"{stem}-{n + 1}" for n in range(codes)]
    return " ".join([*named, *(f"_{stem}_text_{n + 1}" for n in range(texts))])


# In the order of the filing guide, with the Data Browser's names. Those with a _ are not read.
FIELDS = tuple(
    f"""
    _record lei {LOAN_ID} application_date loan_type loan_purpose preapproval construction_method
    occupancy_type loan_amount action_taken action_taken_date
    _street _city state_code _zip county_code census_tract
    {_coded("applicant_ethnicity", 5, 1)} {_coded("co-applicant_ethnicity", 5, 1)}
    applicant_ethnicity_observed co-applicant_ethnicity_observed
    {_coded("applicant_race", 5, 3)} {_coded("co-applicant_race", 5, 3)}
    applicant_race_observed co-applicant_race_observed
    applicant_sex co-applicant_sex applicant_sex_observed co-applicant_sex_observed
    applicant_age co-applicant_age income purchaser_type rate_spread hoepa_status lien_status
    applicant_credit_score co-applicant_credit_score
    applicant_credit_score_type _model_text co-applicant_credit_score_type _co_model_text
    {_coded("denial_reason", 4, 1)}
    total_loan_costs total_points_and_fees origination_charges discount_points lender_credits
    interest_rate prepayment_penalty_term debt_to_income_ratio loan_to_value_ratio loan_term
    intro_rate_period balloon_payment interest_only_payment negative_amortization
    other_nonamortizing_features property_value manufactured_home_secured_property_type
    manufactured_home_land_property_interest total_units multifamily_affordable_units
    submission_of_application initially_payable_to_institution loan_originator
    {_coded("aus", 5, 1)} {_coded("aus_result", 5, 1)}
    reverse_mortgage open-end_line_of_credit business_or_commercial_purpose
    """.split()
)


def has_records(text: str) -> bool:
    """Is one of its first lines a record as it is filed, even if a spreadsheet has quoted it?"""
    lines = re.split(r"\r\n?|\n", text, maxsplit=_LOOKED_AT)[:_LOOKED_AT]
    return any(re.match(r'"?2\|\w{20}\|', x) and x.count("|") >= len(FIELDS) - 1 for x in lines)


def first_record(rows: Sequence[Sequence[str]], options: Source, file: str) -> int | None:
    """Give the row at which the records start, if these are the first rows of a register."""
    if any(row and has_records(row[0]) for row in rows[:_LOOKED_AT]):
        raise InputError(
            f"{file} is a lender's own HMDA register, with each line in one cell. Give the text "
            "file that was filed, or split the lines at each |."
        )
    start = 1 if _ADDED_ROW.fullmatch(" ".join(filter(None, rows[0][:2]))) else 0
    sheet = rows[min(start, len(rows) - 1)]
    has_sheet = len(sheet) >= 15 and re.fullmatch(r'"?1 20\d\d', f"{sheet[0]} {sheet[2]}")
    first = rows[start : start + (4 if has_sheet else 1)]
    widths = [len(row) for row in first if re.fullmatch(r'"?2 \w{20}', " ".join(row[:2]))]
    if max(widths, default=0) < len(FIELDS):
        if has_sheet and widths:
            raise InputError(
                f"{file} starts like a lender's own HMDA register, but its first record has "
                f"{widths[0]} fields and not {len(FIELDS)}. Export it as it is filed."
            )
        return None
    if options.layout != "hmda":
        raise NeedsPreset(f"{file} is a lender's own HMDA register. Add --preset hmda to read it.")
    return start + bool(has_sheet)


def with_id_as_text(options: Source, part: Part) -> Source:
    """Take the loan's id as it is written, so that no note or range quotes one."""
    has_id = options.layout == "hmda" and LOAN_ID in part.names
    return replace(options, verbatim=(*options.verbatim, LOAN_ID)) if has_id else options


def as_public(part: Part) -> Part:
    """Leave out a register's addresses and free text, and add what the public file works out."""
    if part.names != FIELDS:
        return part
    cells = {name: quoting.name(name) for name in FIELDS if not name.startswith("_")}
    cells = {"activity_year": hmda.year_of(cells["action_taken_date"]), **cells}
    cells[LOAN_ID] = f"NULLIF(TRIM({cells[LOAN_ID]}), '')"
    # A spreadsheet that took a line for text may have quoted it, or added empty cells.
    cells[FIELDS[-1]] = f"RTRIM({cells[FIELDS[-1]]}, '\",;')"
    for name in ("application_date", "action_taken_date"):
        cells[name] = hmda.with_dashes(cells[name])
    for name in ("applicant_age", "co-applicant_age"):
        cells[f"{name}_above_62"] = hmda.is_62_or_older(cells[name])
    named = (x if x == quoting.name(k) else f"{x} AS {quoting.name(k)}" for k, x in cells.items())
    start = f"SELECT{quoting.lines(named)}\nFROM"
    return replace(
        part,
        scan=f"{start} ({part.scan})",
        recipe=part.recipe and f"{start} ({part.recipe})",
        names=tuple(cells),
        header=tuple(cells),
        machine_written=frozenset(cells),
    )
