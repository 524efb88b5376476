"""The words by which a column's name, or a value, hints at its role."""

import re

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


def mentions(words: str, text: str) -> bool:
    """Is one of these words in a name such as `derived_race` or `personSearch`?"""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", text)
    return re.search(rf"\b({words})\b", spaced, re.IGNORECASE) is not None
