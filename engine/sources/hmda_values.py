"""Under --layout hmda, a file's values as the public file means them, whatever program saved it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from faircube.engine.backends.database import Database
from faircube.engine.settings.options import Source
from faircube.engine.sources.hmda import TRACT_FIGURES, is_field, plain
from faircube.engine.sources.lakes.narrowing import Needed
from faircube.engine.sources.table import Part, Table
from faircube.sql import cleaning, hmda, quoting
from faircube.sql.columns import Column, Kind

# The filing guide has these left blank if there were none, and NA if they do not apply.
_NONE_IF_BLANK = ("discount_points", "lender_credits")
# These apply to the same loans, and are never blank on one.
_COSTS = ("origination_charges", "total_loan_costs")
_DIGITS = {"county_code": 5, "census_tract": 11}
_PERCENTAGES = ("interest_rate", "rate_spread")
_STORED_ROWS = 20_000
_ALWAYS_WORDS = re.compile(r"lei|state_code|.*applicant_age.*")


def with_zeros(db: Database, part: Part, options: Source) -> Part:
    """Make 0 of the blanks that mean none, and blanks of the zeros that mean unknown."""
    if options.layout != "hmda":
        return part
    names = {plain(name): name for name in part.names}
    return _with_unknown_tracts(db, _with_none_as_zero(db, part, names), names)


def read_for_zeros(names: Sequence[str], used: Collection[str]) -> set[str]:
    """The columns that `with_zeros` may read to mend those that are `used`."""
    own = set(map(plain, used))
    more = ["tract_population"] if own & {*TRACT_FIGURES.values()} else []
    more += ["action_taken", *_COSTS] if own & {*_NONE_IF_BLANK} else []
    return {name for name in names if plain(name) in more}


def _with_unknown_tracts(db: Database, part: Part, names: Mapping[str, str]) -> Part:
    """The public file writes 0 for each figure of a tract that it does not know."""
    own = [names[name] for name in TRACT_FIGURES.values() if name in names]
    if not (own and (people := names.get("tract_population"))):
        return part
    cells = {name: hmda.unless_zero(quoting.name(name), quoting.name(people)) for name in own}
    recipe = part.recipe and _replaced(db, part.recipe, cells)
    return replace(part, scan=_replaced(db, part.scan, cells), recipe=recipe)


def _with_none_as_zero(db: Database, part: Part, names: Mapping[str, str]) -> Part:
    """It comes before cleaning, which makes NA blank too."""
    own = [names[name] for name in _NONE_IF_BLANK if name in names]
    if not own:
        return part
    cells = {name: quoting.name(each) for name, each in names.items()}
    action, cost = cells.get("action_taken"), next(filter(None, map(cells.get, _COSTS)), None)
    doubts = {}
    if action and not cost:
        [lost] = db.rows(hmda.lost_na_sql(part.scan, [*map(quoting.name, own)], action))
        doubts = {
            name.lower(): f"In this copy {name} is blank both for none and for NA. Use the "
            "original file, or keep its origination_charges, which tells them apart."
            for name, is_lost in zip(own, lost, strict=True)
            if is_lost
        }
    types = dict(db.types(f"SELECT {quoting.names(own)} FROM ({part.scan})"))
    filled = {
        name: hmda.zero_if_blank(
            quoting.name(name), "'0'" if kind == "VARCHAR" else "0", action, cost
        )
        for name, kind in types.items()
    }
    said = "A blank on a loan that was made means none, and is read as 0, in {}."
    return replace(
        part,
        scan=_replaced(db, part.scan, filled),
        recipe=part.recipe and _replaced(db, part.recipe, filled),
        doubts={**doubts, **part.doubts},
        remarks={**part.remarks, **{x: [*part.remarks.get(x, ()), said] for x in own}},
    )


def with_public_types(db: Database, table: Table, options: Source, needed: Needed) -> Table:
    """Undo what a copy does: 1.0 for 1, 6001 for 06001, and numbers kept as text."""
    if options.layout != "hmda":
        return table
    rates = (x.name for x in table.columns if plain(x.name) in _PERCENTAGES)
    table = replace(table, percentages=table.percentages.union(rates))
    if db is not db.local or table.originals:
        # A warehouse's SQL has one type for each name, and a model is given the source's own.
        texts = (x for x in table.columns if x.is_text and plain(x.name) not in _DIGITS)
        return _changed(table, {x.name: ("mixed", x.sql) for x in texts if _may_be_mistyped(x)})
    if table.case_sensitive is None:
        # The two names of the loan-to-value ratio stand for each other.
        wanted = {*needed([x.name for x in table.columns])}
        wanted |= {x.name for x in table.columns if plain(x.name).endswith("loan_to_value_ratio")}
        unsure = [x for x in table.columns if x.name in wanted and _may_be_mistyped(x)]
    else:
        unsure = [x for x in table.columns if plain(x.name) in _DIGITS and x.kind == "integer"]
    if not unsure:
        return table
    [(rows, *row)] = db.rows(hmda.contents_sql(table.scan, [x.sql for x in unsure]))
    retyped = ((x.name, _retyped(x, *row[3 * n : 3 * n + 3])) for n, x in enumerate(unsure))
    table = _changed(table, {name: change for name, change in retyped if change})
    if rows > _STORED_ROWS:
        return table
    # Planning each query over a hundred such expressions would take longer than running it.
    with db.local.keeping_order():
        return replace(table, scan=f"SELECT * FROM {db.new_table('retyped', table.scan)}")


def _may_be_mistyped(column: Column) -> bool:
    name = plain(column.name)
    if column.labels or not is_field(name) or _ALWAYS_WORDS.fullmatch(name):
        return False
    return column.kind in ("text", "real") or (name in _DIGITS and column.kind == "integer")


def _retyped(
    column: Column, least: float | None, has_fraction: bool, has_words: bool
) -> tuple[Kind, str] | None:
    if least is None:
        return None
    if has_words:
        return "mixed", column.sql
    number = f"CAST({column.sql} AS DOUBLE)"
    if has_fraction:
        return ("real", number) if column.is_text else None
    whole, digits = f"CAST({number} AS BIGINT)", _DIGITS.get(plain(column.name))
    if digits and least < 10 ** (digits - 1):
        return "text", f"LPAD(CAST({whole} AS VARCHAR), {digits}, '0')"
    return None if column.kind == "integer" else ("integer", whole)


def _changed(table: Table, changes: Mapping[str, tuple[Kind, str]]) -> Table:
    cells = {name: sql for name, (_, sql) in changes.items() if sql != quoting.name(name)}
    return replace(
        table,
        scan=cleaning.replaced(table.scan, cells),
        recipe=table.recipe and cleaning.replaced(table.recipe, cells),
        columns=tuple(
            Column(x.name, changes[x.name][0]) if x.name in changes else x for x in table.columns
        ),
    )


def _replaced(db: Database, select: str, cells: Mapping[str, str]) -> str:
    """Few warehouses have SELECT * REPLACE."""
    if db is db.local:
        return cleaning.replaced(select, cells)
    names = [name for name, _ in db.types(select)]
    each = (f"{cells.get(name, quoting.name(name))} AS {quoting.name(name)}" for name in names)
    return f"SELECT{quoting.lines(each)}\nFROM ({select})"
