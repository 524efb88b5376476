"""The words by which a column's name, or a value, hints at its role."""

import re
from collections.abc import Iterable

SEX = "sex|gender"
RACE = r"race|racial|ethnic\w*"
PROTECTED = (
    rf"{SEX}|{RACE}|age|afam|black|hispanic|female|minority|religio\w*|nationality|native country"
    r"|national origin|foreign\w*|citizen\w*|disab\w*|marital\w*|personal status|veteran|pregnan\w*"
)
ADVERSE = (
    r"den(y|ied|ial)|reject\w*|declin\w*|refus\w*|bad|fail\w*|default\w*|fired|terminated|low"
    r"|\w*search\w*|arrest\w*"
)
FAVOURABLE = (
    r"approv\w*|accept\w*|admit\w*|grant\w*|hired?|select\w*|promot\w*|pass\w*|good|call\w*"
    r"|offer\w*|originated|high"
)
OUTCOME = "decision|outcome|result|label|target|class|status|action|credit|income|prediction"
WEIGHT = ("freq", "frequency", "count", "n")
_UNIT = (
    "officer|branch|precinct|store|shop|office|site|plant|station|beat|district|ward|county|state"
    "|region|sector|zone|department|dept|division|team|school|hospital|clinic|court|judge"
    "|agent|broker|dealer|lender|underwriter|manager|supervisor|recruiter|interviewer|reviewer"
    "|examiner|caseworker|employer|agency|location|badge|msa|req|requisition|posting|vacancy"
)
_PERIOD = "year|yr|quarter|month|week|day|period|yyyy|yyyymm|yearmonth"
_WHEN = "date|datetime|day|time|timestamp|dt|ts|year|yr|yyyy|at|on|of|the|utc"
_EVENTS = (
    r"decision|decided|action|taken|activity|app|application|applied|filed|filing|submi\w+|received"
    r"|created|review\w*|stop|offer|interview|pay|payroll|fiscal|report\w*|scored|originat\w+|event"
)
_AMOUNT = (
    "age|income|salary|pay|wage|amount|price|cost|value|score|balance|limit|size|total|sales"
    "|tenure|hours|days|months|years|rate|count|population|per|n|number of|num of|no of|in|at|by"
)
_PAY = r"pay|salar\w*|wages?|earnings|comp|compensation|remuneration|\w*gehalt|\w*lohn|lön|loon"
_BASIS = (
    r"currenc\w*|ccy|curr?|fx|w(ä|ae)hrung|devise|moneda|valuta|basis|base|type|period\w*|freq\w*"
    r"|units?|per|rate|class|flsa|hourly|salaried|interval|schedule|country|pay\w*|\w*lohn\w*"
)
# A name that says that its numbers are in one currency, or are no money.
_IN_ONE_UNIT = (
    r"converted|common|normali[sz]ed|global|ppp|ratio|compa|percent\w*|pct|apr|interest|spread"
    r"|bps|score|rating|rank|grade|level|hours|days|weeks|months|years|age|tenure|count|term|fte"
)
CURRENCY = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK"
    "|JPY|KES|KRW|KWD|KZT|LKR|MAD|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK"
    r"|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR|\w{0,2}[$€£¥₹]|kr\.?|zł|(\w+ )?(euro|dollar|pound|franc"
    r"|kron[aeo]r?|yen|yuan|rupee|peso|z[lł]oty)s?( sterling)?"
)
# The working hours in each period. A salary is for a month at least.
_HOURS = {
    r"bi ?weekly|fortnight\w*": 80,
    "semi ?monthly": 87,
    r"hour\w*|hrl?y?|h|stunde\w*|horaire": 1,
    r"daily|day|diem|d": 8,
    r"week\w*|wk|w": 40,
    r"month\w*|mo|mth|m|monat\w*|mensuel": 173,
    r"annu\w*|year\w*|yr|y|a|j(ä|a)hr\w*": 2080,
    "salary|salaried|s": 173,
}
_DECLINED = re.compile(
    r"(i )?(declined?|declines|refused?|prefers? not|chooses? not|chose not|would rather not"
    r"|(do(es)? not|don.t) (wish|want))\b.*"
    r"|(.* )?(not|un)[ -]?(known|specified|disclosed|stated|provided|reported|available|answered"
    r"|declared|given|(self.)?identified)\b.*|no (answer|response)|opt(ed)?[ -]out"
    r"|withheld|missing",
    re.IGNORECASE,
)


def mentions(words: str, text: str) -> bool:
    """Is one of these words in a name such as `derived_race` or `personSearch`?"""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", text)
    return re.search(rf"\b({words})\b", spaced, re.IGNORECASE) is not None


def is_code(name: str) -> bool:
    """Do a column's numbers name things, as postcodes do, and so have no order to band by?"""
    return mentions(r"zip\d*|zipcode|postcode|postal|plz|fips|tract|(id|code)$", name)


def is_unit(name: str) -> bool:
    """Is it named for a person or a place, as `officer` and `store_no` are?"""
    return _ends_in(_UNIT, name)


def is_period(name: str) -> bool:
    return _ends_in(_PERIOD, name)


def is_year(name: str) -> bool:
    return _ends_in("year|yr|yyyy", name)


def dates_a_decision(name: str) -> bool:
    """`date` and `app_date` may; `last_login` and `date_of_birth` say nothing of the period."""
    return not mentions(rf"(?!({_WHEN}|{_EVENTS})\b)\w+", name)


def is_amount(name: str) -> bool:
    return mentions(_AMOUNT, name)


def is_pay(name: str) -> bool:
    return mentions(_PAY, name)


def is_local_money(name: str) -> bool:
    """Could its numbers be in each record's own currency? Those of `salary_usd` could not."""
    is_rate = mentions("rate", name) and not mentions(f"{_PAY}|hourly|daily|day", name)
    return not (is_rate or mentions(f"{CURRENCY}|{_IN_ONE_UNIT}", name) or set(name) & set("$€£%"))


def may_name_basis(name: str) -> bool:
    """Is it named like `currency` or `pay_type`?"""
    return mentions(_BASIS, name)


def hours_in(value: str) -> int | None:
    """Give the working hours in the period that a value such as "Per annum" names."""
    # A single letter counts only as the whole value.
    said = value if len(value.strip()) == 1 else re.sub(r"\b\w\b", " ", value)
    return next((hours for words, hours in _HOURS.items() if mentions(words, said)), None)


def _ends_in(nouns: str, name: str) -> bool:
    """`branch_size` and `hours_per_week` are amounts."""
    is_named = mentions(rf"({nouns})( ?(no|nr|num|number|key|id|code))? ?$", name)
    return is_named and not is_amount(name)


def declined(values: Iterable[str | None]) -> list[str]:
    """The values that say that a person's group is not known."""
    return sorted(
        v for v in values if v and _DECLINED.fullmatch(" ".join(v.split()).strip(".()[]"))
    )
