"""The measures, for users' own SQL."""

from faircube.engine.measures import MEASURES, shortfall_quotient
from faircube.sql.macros import macro_sql


def macros_sql() -> list[str]:
    return [macro_sql("shortfall", shortfall_quotient)] + [
        macro_sql(name, each.quotient, is_max=each.is_max, listed=each.picks_reference)
        for name, each in MEASURES.items()
    ]
