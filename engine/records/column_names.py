"""What a column's name hints at, where its values cannot tell a person from a place or a price."""

import re
from enum import IntEnum

_PERSON = (
    "person|people|individual|employee|emp|staff|worker|personnel|applicant|candidate|customer|"
    "cust|client|borrower|member|patient|student|pupil|respondent|participant|subject|user|"
    "defendant|claimant|tenant"
)
_ID = "id|ident|identifier|uuid|guid|key|no|nr|num|number|code|ref"
_WHOLE_NAME = f"({_PERSON})( ?({_ID}|name))?|p?id|ssn|pernr|e ?mail|full name"
_THING = (
    "job|occupation|title|position|role|grade|branch|store|office|site|dept|department|division|"
    "team|school|lender|lei|tract|zip|zipcode|zcta|postcode|postal|county|city|town|district|"
    "precinct|neighbou?rhood|area|region|msa|block|geoid|surname|lastname|firstname|forename|"
    "(last|first|family|given) name"
)
_MEASURE = (
    "salary|pay|wages?|income|earnings|bonus|amount|balance|price|cost|value|score|fico|weight|"
    "wgt|population|age|year|dob|birth|date"
)
_WHOSE = f"((derived|{_PERSON}) )?"
_TRAIT = "sex|gender|race|ethnicity|dob|date of birth|birth ?(date|year)|year of birth"


class Hint(IntEnum):
    """How much a name sounds like a person's id."""

    OTHER = 0
    NONE = 1
    ID = 2
    PERSON = 3


def hint_of(name: str) -> Hint:
    words = _words(name)
    if re.fullmatch(_WHOLE_NAME, words) or re.search(rf"\b({_PERSON}) ?({_ID})$", words):
        return Hint.PERSON
    if re.search(rf"\b({_THING}|{_MEASURE})(id)?\b", words):
        return Hint.OTHER
    return Hint.ID if re.search(rf"\b({_ID})$", words) else Hint.NONE


def is_trait(name: str) -> bool:
    """Is it something of a person's own that does not change?"""
    return bool(re.fullmatch(f"{_WHOSE}({_TRAIT})", _words(name)))


def is_age(name: str) -> bool:
    return bool(re.fullmatch(f"{_WHOSE}age", _words(name)))


def _words(name: str) -> str:
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", apart.lower()))
