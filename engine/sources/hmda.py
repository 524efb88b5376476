"""The three public layouts of HMDA's loan-level file: Data Browser, snapshot and modified LAR."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from faircube.engine.sources.table import Table
from faircube.sql import hmda
from faircube.sql.columns import Column
from faircube.sql.records import with_column

_CODES = {"applicant_race_1", "applicant_ethnicity_1", "applicant_sex"}
_SYNONYMS = (
    {"loan_to_value_ratio", "combined_loan_to_value_ratio"},
    {"other_nonamortizing_features", "other_non_amortizing_features"},
    {"applicant_credit_score_type", "applicant_credit_scoring_model"},
    {"co_applicant_credit_score_type", "co_applicant_credit_scoring_model"},
)
_WORKED_OUT = (
    *("conforming_loan_limit", "derived_loan_product_type", "derived_dwelling_category"),
    *("race_ethnicity", "sex"),
)
# What the preset's two kinds of tract are made from. Only the Data Browser and snapshot have it.
TRACT_FIGURES = {
    "majority_minority": "tract_minority_population_percent",
    "low_moderate_income": "tract_to_msa_income_percentage",
}


def _numbered(stem: str, last: int = 5) -> str:
    return " ".join(f"{stem}_{number}" for number in range(1, last + 1))


_MODIFIED_LAR = f"""
    activity_year lei loan_type loan_purpose preapproval construction_method occupancy_type
    loan_amount action_taken state_code county_code census_tract
    {_numbered("applicant_ethnicity")} {_numbered("co_applicant_ethnicity")}
    applicant_ethnicity_observed co_applicant_ethnicity_observed
    {_numbered("applicant_race")} {_numbered("co_applicant_race")}
    applicant_race_observed co_applicant_race_observed
    applicant_sex co_applicant_sex applicant_sex_observed co_applicant_sex_observed
    applicant_age applicant_age_above_62 co_applicant_age co_applicant_age_above_62
    income purchaser_type rate_spread hoepa_status lien_status
    applicant_credit_scoring_model co_applicant_credit_scoring_model {_numbered("denial_reason", 4)}
    total_loan_costs total_points_and_fees origination_charges discount_points lender_credits
    interest_rate prepayment_penalty_term debt_to_income_ratio combined_loan_to_value_ratio
    loan_term intro_rate_period balloon_payment interest_only_payment negative_amortization
    other_non_amortizing_features property_value manufactured_home_secured_property_type
    manufactured_home_land_property_interest total_units multifamily_affordable_units
    submission_of_application initially_payable_to_institution {_numbered("aus")}
    reverse_mortgage open_end_line_of_credit business_or_commercial_purpose
""".split()


def is_hmda(names: Sequence[str]) -> bool:
    own = set(map(plain, names))
    return "action_taken" in own and (own >= hmda.DERIVED.keys() or own >= _CODES)


def is_field(name: str) -> bool:
    """Is it a field that lenders report, or a figure of the place that the public file adds?"""
    name = plain(name)
    is_reported = name in _MODIFIED_LAR or any(name in each for each in _SYNONYMS)
    return is_reported or name.startswith(("tract_", "ffiec_", "derived_msa"))


def is_public(name: str) -> bool:
    """Is it a column of the public file, or a group or a kind of tract that the preset defines?"""
    return is_field(name) or plain(name) in {*_WORKED_OUT, *hmda.DERIVED, *TRACT_FIGURES}


def synonyms(name: str) -> set[str]:
    """What any layout calls this column."""
    return next((each for each in _SYNONYMS if plain(name) in each), {name})


def group_codes(names: Sequence[str]) -> set[str]:
    """The columns that `with_derived_groups` may read."""
    if not has_group_codes(names) or set(map(plain, names)) >= hmda.DERIVED.keys():
        return set()
    return {name for name in names if re.search("applicant_(race|ethnicity|sex)", plain(name))}


def has_group_codes(names: Sequence[str]) -> bool:
    return set(map(plain, names)) >= _CODES


def unwritten_header(row: Sequence[str]) -> tuple[str, ...] | None:
    """The modified LAR's names, if this is one of its records: a year, a lender, and the rest."""
    fits = len(row) == len(_MODIFIED_LAR) and re.fullmatch(r"20\d\d \w{20}", " ".join(row[:2]))
    return tuple(_MODIFIED_LAR) if fits else None


def other_name(name: str, names: Sequence[str]) -> str | None:
    """What this layout calls a column that another layout calls `name`."""
    same = synonyms(name)
    if len(same) == 1 or not is_hmda(names):
        return None
    return next((each for each in names if plain(each) in same), None)


def applicable(definitions: Sequence[str], names: Iterable[str]) -> list[str]:
    """Pass over a kind of tract whose figure is lacking, or that the source or the user defines."""
    own, kept = set(map(plain, names)), []
    defined = [plain(entry.partition("=")[0].strip()) for entry in definitions]
    for at, (name, entry) in enumerate(zip(defined, definitions, strict=True)):
        figure = TRACT_FIGURES.get(name)
        is_idle = name in {*own, *defined[at + 1 :]} or figure not in {*own, *defined[:at]}
        if not (figure and figure in entry and is_idle):
            kept.append(entry)
    return kept


def how_to_add(name: str, names: Sequence[str]) -> str | None:
    """Say how to get a figure of the place that this HMDA file lacks."""
    figure = TRACT_FIGURES.get(plain(name), plain(name))
    if figure not in (*TRACT_FIGURES.values(), "derived_msa_md") or not is_hmda(names):
        return None
    if figure in map(plain, names):
        return "Add --preset hmda, which defines it."
    return (
        f"This file has no figures on tracts. Join a table that has census_tract and {figure}: "
        "--join tracts=FILE --query 'SELECT * FROM source LEFT JOIN tracts USING (census_tract)'."
    )


def with_derived_groups(table: Table, definitions: Sequence[str]) -> Table:
    """The modified LAR has only codes. Add the derived columns that a definition reads."""
    names = {plain(column.name): column.name for column in table.columns}
    if not has_group_codes(list(names)):
        return table
    defined = {entry.partition("=")[0].strip() for entry in definitions}
    for name, derivation in hmda.DERIVED.items():
        if name not in {*names, *defined} and any(name in entry for entry in definitions):
            sql = derivation(names)
            table = replace(
                table,
                scan=with_column(table.scan, name, sql),
                recipe=table.recipe and with_column(table.recipe, name, sql),
                columns=(*table.columns, Column(name, "text")),
            )
    return table


def plain(name: str) -> str:
    return name.lower().replace("-", "_")
