"""The people of a pay return, checked, and their working table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from faircube.engine.counting.strata import reported_apart, stratum_sql
from faircube.engine.errors import InputError, listed
from faircube.engine.records.amount import Amount
from faircube.engine.records.attributes import Grouping
from faircube.engine.records.bases import check_amount
from faircube.engine.records.binning import BinnedColumn
from faircube.engine.records.conditions import Condition, read_condition
from faircube.engine.records.records import Population, Records, prepare
from faircube.engine.records.schema import Schema
from faircube.engine.settings.parsers import join_row
from faircube.engine.settings.settings import Settings
from faircube.sql import profile, quoting
from faircube.sql.columns import Column
from faircube.sql.regression import finite

_WORDS = {
    "women": {"f", "w", "v", "k", "female", "females", "woman", "women", "frau", "weiblich"}
    | {"femme", "féminin", "mujer", "femenino", "donna", "femmina", "vrouw", "kvinna", "kobieta"},
    "men": {"m", "h", "male", "males", "man", "men", "mann", "männlich", "homme", "masculin"}
    | {"hombre", "masculino", "uomo", "maschio", "mężczyzna"},
}
_NAMED, _VALUES, _HOURS_IN_A_WEEK = 5, 50, 168


@dataclass(frozen=True, kw_only=True)
class Employees:
    """The women and men of a return. `sexes` are their conditions, as options would give them.

    `unpooled` says why the categories' pay cannot be put together, if it cannot.
    """

    records: Records
    sexes: tuple[str, str]
    employers: list[BinnedColumn]
    categories: list[BinnedColumn]
    basic: Column
    variable: list[Column]
    hours: Column | None
    unpooled: str | None


def employees_of(schema: Schema, settings: Settings) -> Employees:
    """Check the amounts, and store the working table `employees`."""
    law, population = settings.pay_rules, Population.of(schema, settings)
    sexes, basic = (
        _sexes(schema, settings),
        _numbers(schema, settings.roles.outcome or "", "--outcome"),
    )
    variable = [
        _numbers(schema, x.name, "--variable") for x in schema.several(law.variable, "--variable")
    ]
    hours = _numbers(schema, law.hours, "--hours") if law.hours else None
    if basic in variable:
        raise InputError(f"--variable names {basic.name}, which is the --outcome. Leave it out.")
    women, men = (read_condition(x, "--protected", schema).holds.sql for x in sexes)
    grouping, amount = Grouping(sexes[:1], 1, sexes[1:]), Amount(basic, -1, False)
    full_pay = [read_condition(law.full_pay, "--full-pay", schema)] if law.full_pay else []
    # A bonus counts in Britain even for someone who has no hourly pay.
    kept = {"other_sex": f"({women} OR {men})", **(amount.kept if law.rules == "eu" else {})}
    records = prepare(population, None, grouping, further=kept)
    is_paid = quoting.all_of(x.holds.sql for x in full_pay)
    faults = {f"{x.name} is negative": f"{x.as_number} < 0" for x in variable}
    faults[f"{basic.name} is negative"] = f"{basic.as_number} < 0 AND {is_paid}"
    if hours:
        faults[f"{hours.name} is 0, negative or blank"] = f"COALESCE({hours.as_number}, 0) <= 0"
    blanks = {x: f"{x.as_number} IS NULL" for x in variable}
    blanks[basic] = f"{amount.sql} IS NULL AND {is_paid}"
    _check_rows(records, faults, blanks, hours)
    employers = reported_apart(records, settings.roles.by, held_constant=True)
    with schema.db.log.muted():
        paid = replace(population, where=(*population.where, *full_pay))
        paid_records = prepare(paid, None, grouping, amount=amount, further=kept, name="paid")
    categories = reported_apart(records, [law.category] if law.category else [], held_constant=True)
    unpooled = None
    try:
        check_amount(paid_records, (), [each.column for each in employers])
    except InputError as error:
        # Each category may still be on one basis.
        check_amount(paid_records, (), [each.column for each in (*employers, *categories)])
        unpooled = str(error).partition(":")[0]
    columns = {
        **{"employer": stratum_sql(employers), "category": stratum_sql(categories)},
        **{"g": quoting.indicator(women), "w": records.weight_sql or "1"},
        "basic": f"CASE WHEN {is_paid} THEN {amount.sql} END",
        "extra": " + ".join(f"COALESCE({finite(x.as_number)}, 0)" for x in variable) or "0",
        "hours": finite(hours.as_number) if hours else "1",
    }
    selected = quoting.lines(f"{sql} AS {name}" for name, sql in columns.items())
    records.db.store(
        "employees", f"SELECT{selected}\nFROM {records.relation} WHERE {columns['w']} > 0"
    )
    return Employees(
        records=records,
        sexes=sexes,
        employers=employers,
        categories=categories,
        basic=basic,
        variable=variable,
        hours=hours,
        unpooled=unpooled,
    )


def _numbers(schema: Schema, name: str, option: str) -> Column:
    column = schema.column(name, option)
    if column.kind == "mixed":
        schema.note_words(column, option)
    elif column.kind not in ("integer", "real"):
        [(known,)] = schema.db.rows(f"SELECT COUNT({column.sql}) FROM {schema.relation}")
        if known or option != "--variable":
            raise InputError(f"{option}: {column.name} holds no numbers. Make some with --define.")
        # Nobody got any.
        return replace(column, kind="mixed")
    return column


def _sexes(schema: Schema, settings: Settings) -> tuple[str, str]:
    """Give the conditions for women and for men: as they were named, or else by their words."""
    roles = settings.roles
    named = [x for x in roles.reference if x not in ("auto", "rest")]
    if len(roles.protected) != 1 or len(named) > 1:
        raise InputError("Name the women and the men, as in --protected sex=F --reference sex=M.")
    column = schema.find(roles.protected[0], "--protected")
    women: Condition | None = (
        None if column else read_condition(roles.protected[0], "--protected", schema)
    )
    column = women.columns[0] if women else column
    assert column
    values = [x for (x,) in schema.db.rows(profile.commonest_sql(schema.relation, column, _VALUES))]
    worded = {
        side: [x for x in values if x.strip().lower() in words] for side, words in _WORDS.items()
    }
    if women and women.values and {*women.values} <= {*worded["men"]} and worded["women"]:
        raise InputError(
            f"--protected names the women, and {listed(women.values)} looks like the men. The law "
            "sets the sign of a gap."
        )
    others = [x for x in values if women and women.values and x not in women.values]
    men = [x for x in worded["men"] if not women or x in others] or (
        others if len(others) == 1 else []
    )
    if not values:
        raise InputError(
            f"{column.name} is unknown for everyone. If it comes from --join, check that the keys "
            "match."
        )
    if not ((women or worded["women"]) and (named or men)):
        raise InputError(
            f"{column.name} holds {listed(values)}. Say which are the women and which the men, as "
            f"in --protected {column.name}=VALUE --reference {column.name}=VALUE."
        )
    return (
        roles.protected[0] if women else f"{column.name}={join_row(worded['women'])}",
        named[0] if named else f"{column.name}={join_row(men)}",
    )


def _check_rows(
    records: Records, faults: dict[str, str], blanks: dict[Column, str], hours: Column | None
) -> None:
    """Refuse amounts that cannot be right, and note the blanks."""
    counts = (quoting.total(records.weight_sql, x) for x in (*faults.values(), *blanks.values()))
    most = f"MAX({finite(hours.as_number)})" if hours else "0"
    [(longest, *found)] = records.db.rows(
        f"SELECT {most}, {', '.join(counts)} FROM {records.relation}"
    )
    for (fault, test), n in zip(faults.items(), found, strict=False):
        if n:
            raise InputError(
                f"{fault} for {n:,} of the people{_rows(records, test)}. Correct those records, or "
                "leave them out with --where."
            )
    *of_variable, unpaid = found[len(faults) :]
    said = [f"{x.name} for {n:,}" for x, n in zip(blanks, of_variable, strict=False) if n]
    records.notes.extend([f"A blank was taken as none: {'; '.join(said)}."] * bool(said))
    if unpaid:
        records.notes.append(f"Hourly pay is unknown for {unpaid:,}, who count only for the bonus.")
    if hours and longest <= _HOURS_IN_A_WEEK / 2:
        records.notes.append(
            f"{hours.name} looks to be a week's. The hourly gaps hold, but for hourly amounts it "
            "must be of the same period as the pay."
        )


def _rows(records: Records, test: str) -> str:
    """Say where the first few are. A warehouse's rows have no order."""
    if records.db is not records.db.local:
        return f" (those where {test})"
    own: Sequence[str] = [*records.kept, test]
    place = quoting.name(records.schema.unused_name("place"))
    numbered = f"(SELECT *, ROW_NUMBER() OVER () AS {place} FROM {records.schema.relation})"
    with records.db.local.keeping_order():
        rows = records.db.rows(
            f"SELECT {place} FROM {numbered} WHERE {quoting.all_of(own)} ORDER BY 1 LIMIT {_NAMED}"
        )
    return f", first in row {', '.join(f'{row:,}' for (row,) in rows)} of the records"
