"""The words by which a column's name, or a value, hints at its role."""

import re
from collections.abc import Iterable, Sequence

from faircube.engine.settings.currencies import ALSO_NAMES, CURRENCIES, SYMBOLS

SEX = "sex|gender|geschlecht|sexe|sexo|g[eé]nero|sesso|geslacht|k[oö]n|kjønn|køn|płeć"
RACE = r"race|racial|ethni\w*|[eé]tnia|raza|raça|rac\dp"
PROTECTED = (
    rf"{SEX}|{RACE}|afam|black|hisp|hispanic|female|minority|religio\w*|nationalit\w+"
    r"|native country|national origin|foreign\w*|citizen\w*|disab\w*|marital\w*|personal status"
    r"|veteran|pregnan\w*|dob|birth ?(date|day|year)|(date|year) of birth|geburts(datum|jahr)"
)
_AGE = "agep?|âge|alter|edad|idade|età|leeftijd|ålder"
# Beside these an age is a person's, as it is not in `account_age`.
_OF_A_PERSON = (
    r"applicant|borrower|co|employee|person|customer|client|candidate|driver|subject|patient"
    r"|defendant|offender|student|worker|head|years?|yrs?|in|at|of|is|over|under|above|below|plus"
    r"|group|grp|band|range|bracket|cat|category|class|bin|binned|derived|hire|current|\d+"
)
ADVERSE = (
    r"den(y|ied|ial)|reject\w*|declin\w*|refus\w*|bad|fail(s|ed|ure)?|default\w*|fired|terminated"
    r"|low|(?!re)\w*search\w*|arrest\w*|custody|prison|jail\w*|detained|convicted|abgelehnt"
)
FAVOURABLE = (
    r"approv\w*|accept\w*|admit\w*|grant\w*|hired?|select\w*|promot\w*|pass(ed)?|good|call\w*"
    r"|offer\w*|originated|high|released"
)
DECISION = "decision|outcome|result|disposition|entscheidung"
OUTCOME = f"{DECISION}|label|target|class|status|action|credit|income|prediction"
EARLIER = "prior|priors|previous|prev|past|ever|former|history|starting|last"
PRICE = r"apr|interest rate|note rate|rate spread|premium|markup"
WEIGHT = ("freq", "frequency", "count", "n")
COUNT_WORDS = (*WEIGHT, "counts", "cnt", "num", "number", "headcount", "times", "rows", "records")
# Those of the ACS, IPUMS, CPS, NHANES, NHIS, BRFSS, GSS, ESS and the like, and plain words for one.
SURVEY_WEIGHT = (
    r"pwgtp\d*|wgtp\d*|(per|hh|asec|earn|sup)wt|asecwth|wtfinl|wtsupp|marsupwt|pw\w*wgt|fnlwgt"
    r"|wt(mec|int)\w+|wtfa\w*|_?(llcp|final)wt|wtss\w*|pspwght|[dp]weight|anweight"
    r"|(survey|sampl(e|ing)|design|final|person|household|expansion)[_ ]?(weight|wgt|wt)"
)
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
_CLASS = "grade|band|bracket|class|group|category|level|tier|step|type|center|centre"
_WAGE = r"salary|wage|\w*gehalt|\w*lohn|lön|loon"
_PAY = rf"pay|salar\w*|wages|earnings|comp|compensation|remuneration|{_WAGE}"
_MONEY = rf"{_PAY}|bonus\w*|commission|incentive|income|price|fees?|cost|hourly"
_PER = r"annu\w*|year|yearly|month|monthly|week|weekly|hour|hourly|fte"
# Beside these, pay is still the whole of it, as it is not in `overtime_pay` or `salary_increase`.
_WHOLE = rf"{_PER}|per|months|base|basic|gross|net|total|current|global|local|rate|amount|\d+"
_BASIS = (
    r"currenc\w*|ccy|curr?|fx|w(ä|ae)hrung|devise|moneda|valuta|basis|base|type|period\w*|freq\w*"
    r"|units?|per|rate|class|flsa|hourly|salaried|interval|schedule|country|pay\w*|\w*lohn\w*"
)
# A name that says that its numbers are in one currency, or are no money.
_IN_ONE_UNIT = (
    r"converted|common|normali[sz]ed|ppp|ratio|compa|percent\w*|pct|apr|interest|spread"
    r"|bps|score|rating|rank|grade|level|count"
)
# These say so only where no word for money stands beside them.
_TIME = "hours|days|weeks|months|years|age|tenure|term|fte|leave"
_SPELT_OUT = r"euros?|dollars?|pounds?|francs?|kron[aeo]r?|yen|yuan|rupees?|pesos?|z[lł]otys?"
# A name may hold `all` or `top`, and a value may be `FT`.
_IN_NAMES = "|".join([_SPELT_OUT, *sorted(filter(str.isalpha, CURRENCIES - ALSO_NAMES))])
_AS_VALUES = {x.casefold() for x in CURRENCIES if len(x) > 2 or x not in ALSO_NAMES}
_PERIODS_A_YEAR = ("1", "12", "13", "14", "24", "26", "27", "52", "53", "260", "2080")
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
_NO_ONE_GROUP = re.compile(
    r"(.*\W)?(others?(?! pacific)|joint|both|mixed|multi(ple|.?racial|.?ethnic)?"
    r"|(two|2) or more|more than one"
    r"|not applicable|does not apply|free.?form|exempt|declined|refused|no co.applicant"
    r"|(not |un)(recorded|assigned|determined|listed|collected|asked|classified|sure))(\W.*)?"
    r"|n\W?[ak]|u|unk|null|blank|no data|(do not|don.t) know|\W+|-\d+|9{2,}|8{3,}",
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
    return has_only(f"{_WHEN}|{_EVENTS}", name)


def is_amount(name: str) -> bool:
    return mentions(_AMOUNT, name)


def is_class(name: str) -> bool:
    """`pay_grade` and `cost_center` are classes, and `years_in_grade` is not."""
    return mentions(f"({_CLASS})$", name) and not mentions("per|in|at|by|of", name)


def is_pay(name: str) -> bool:
    return mentions(_PAY, name)


def is_part_of_pay(name: str) -> bool:
    """`overtime` and `hourly_rate` are. `pay_grade`, `prior_salary` and `salary_min` are not."""
    is_named = mentions(rf"{_PAY}|bonus\w*|commission|incentive|overtime|allowance|hourly", name)
    other = rf"{EARLIER}|min\w*|mid\w*|max\w*|market|range|scale|expected|requested|pct|percent\w*"
    return is_named and not (is_class(name) or is_time(name) or mentions(other, name))


def is_time(name: str) -> bool:
    return mentions(f"{_TIME}|experience|seniority|service|yrs", name)


def is_protected(name: str) -> bool:
    is_age = mentions(_AGE, name) and has_only(f"{_AGE}|{_OF_A_PERSON}", name)
    return is_age or mentions(PROTECTED, name)


def has_only(words: str, name: str) -> bool:
    return not mentions(rf"(?!({words})\b)\w+", name)


def is_salary(name: str) -> bool:
    return mentions(f"({_WAGE})$", name)


def is_wage(name: str) -> bool:
    """Is it named for what everyone who works is paid, which is never zero?"""
    is_whole = has_only(f"{_WAGE}|pay|wages|{_WHOLE}|{_IN_NAMES}", name)
    return is_salary(name) or (is_pay(name) and is_whole)


def states_period(name: str) -> bool:
    return mentions(_PER, name)


def is_currency(value: str) -> bool:
    said = value.strip().casefold().rstrip(".")
    spelt = rf"(\w+ )?({_SPELT_OUT})( sterling)?|\w{{0,2}}[{SYMBOLS}]"
    return said in _AS_VALUES or re.fullmatch(spelt, said) is not None


def is_local_money(name: str, *, is_large: bool, currencies: Iterable[str] = ()) -> bool:
    """Could its numbers be in each record's own currency? Those of `salary_usd` could not.

    A name that says nothing is taken for money if the numbers are large.
    """
    units = "|".join([_IN_ONE_UNIT, _IN_NAMES, *filter(str.isalpha, currencies)])
    if mentions(units, name) or set(name) & set(f"{SYMBOLS}%"):
        return False
    return mentions(_MONEY, name) or (is_large and not mentions(_TIME, name))


def may_name_basis(name: str) -> bool:
    """Is it named like `currency` or `pay_type`?"""
    return mentions(_BASIS, name)


def hours_in(values: Sequence[str]) -> list[float | None]:
    """Give the working hours in the periods that are named, as by "Per annum" or by 52 a year."""
    if {*values} <= {*_PERIODS_A_YEAR, "unknown"}:
        return [2080 / int(value) if value.isdigit() else None for value in values]
    return [_hours_in(value) for value in values]


def _hours_in(value: str) -> int | None:
    # A single letter counts only as the whole value.
    said = value if len(value.strip()) == 1 else re.sub(r"\b\w\b", " ", value)
    return next((hours for words, hours in _HOURS.items() if mentions(words, said)), None)


def _ends_in(nouns: str, name: str) -> bool:
    """`branch_size` and `hours_per_week` are amounts."""
    is_named = mentions(rf"({nouns})( ?(no|nr|num|number|key|id|code))? ?$", name)
    return is_named and not is_amount(name)


def names_a_group(value: str) -> bool:
    """Is it the name of one group, and not a word for unknown, declined, other or joint?"""
    words = " ".join(value.replace("_", " ").split())
    return not (declined([words]) or _NO_ONE_GROUP.fullmatch(words))


def declined(values: Iterable[str | None]) -> list[str]:
    """The values that say that a person's group is not known."""
    return sorted(
        v for v in values if v and _DECLINED.fullmatch(" ".join(v.split()).strip(".()[]"))
    )
