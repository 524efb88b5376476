"""The verdicts that a comparison can have, and the cautions that weaken one."""

from enum import IntEnum


class Verdict(IntEnum):
    """In the order in which findings are listed."""

    FLAGGED = 0
    LEAD = 1
    INCONCLUSIVE = 2
    WITHIN = 3
    NONE = 4


class Caution(IntEnum):
    """The first three leave a verdict inconclusive. The others cap it at a lead."""

    TOO_FEW_COMPARABLE = 0
    CONTROLS_DECIDE = 1
    GROUP_GIVEN_AWAY = 2
    TOO_MANY_TERMS = 3
    SEPARATION = 4
    FEW_CLUSTERS = 5
    REPEATED_PEOPLE = 6
    FEW_EVENTS = 7
    WEIGHT_KIND = 8
    LOPSIDED = 9
    SKEWED = 10
    MIXED_BASES = 11
    UNEVEN = 12
    NONE = 13
