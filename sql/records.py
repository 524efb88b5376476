"""The relation `records`, the totals that account for every row, and recounts."""

from collections.abc import Collection, Mapping, Sequence

from faircube.sql import quoting
from faircube.sql.columns import Column


def with_column(select: str, column: str, expression: str) -> str:
    return with_columns(select, {column: expression})


def with_columns(select: str, expressions: Mapping[str, str]) -> str:
    added = "".join(f", {sql} AS {quoting.name(name)}" for name, sql in expressions.items())
    return f"SELECT *{added} FROM (\n{select}\n)"


def filtered(select: str, predicates: Sequence[str]) -> str:
    if not predicates:
        return select
    return f"SELECT * FROM (\n{select}\n)\nWHERE " + "\n  AND ".join(predicates)


def view_sql(view: str, select: str) -> str:
    return f"CREATE OR REPLACE TEMP VIEW {view} AS\n{select}"


def group_counts_sql(
    relation: str,
    keys: Mapping[str, str],
    weight: str | None,
    most: int | None = None,
    spans: Mapping[str, str] | None = None,
    as_text: Collection[str] = (),
) -> str:
    """The number of records in each combination of `keys`, as n; and the ends of each span.

    The keys `as_text` are cast last, so that no warehouse spells a number in its own way.
    """
    selected = [f"{expression} AS {key}" for key, expression in {**keys, **(spans or {})}.items()]
    if weight:
        selected.append(f"{weight} AS w")
    # A key may be a constant, which not every engine will group by directly.
    keyed = f"SELECT{quoting.lines(selected)}\nFROM {relation}"
    listed, limit = ", ".join(keys), f" LIMIT {most}" if most else ""
    counted = f"{quoting.total(weight and 'w')} AS n"
    counted += "".join(f", MIN({x}) AS least_{x}, MAX({x}) AS greatest_{x}" for x in spans or ())
    shown = ", ".join(f"CAST({x} AS VARCHAR) AS {x}" if x in as_text else x for x in keys)
    return f"SELECT {shown}, {counted} FROM (\n{keyed}\n) AS keyed GROUP BY {listed}{limit}"


def recount_sql(findings: Sequence[tuple[str, str, str]], adverse: str, weight: str | None) -> str:
    """a1, n1, a2 and n2 for each (protected, reference, context), straight from `records`."""
    selects = []
    for protected, reference, context in findings:
        selected = [
            f"{quoting.string(protected)} AS protected",
            f"{quoting.string(reference)} AS reference",
            f"{quoting.string(context)} AS context",
            f"{quoting.total(weight, f'{protected} AND {adverse}')} AS a1",
            f"{quoting.total(weight, protected)} AS n1",
            f"{quoting.total(weight, f'{reference} AND {adverse}')} AS a2",
            f"{quoting.total(weight, reference)} AS n2",
        ]
        selects.append(f"SELECT{quoting.lines(selected)}\nFROM records WHERE {context}")
    return "\nUNION ALL\n".join(selects)


def counts_sql(counted: Mapping[str, str], context: str, weight: str | None) -> str:
    """Within a context, the records that meet each predicate, under its name."""
    selected = (f"{quoting.total(weight, test)} AS {name}" for name, test in counted.items())
    return f"SELECT{quoting.lines(selected)}\nFROM records WHERE {context}"


def peers_sql(
    counted: Mapping[str, str], strata: Sequence[str], context: str, weight: str | None
) -> str:
    """A benchmark's four counts, and what the peers' share of each stratum expects of n."""
    each = [f"{quoting.total(weight, test)} AS {name}" for name, test in counted.items()]
    expected = "SUM(CAST(n AS DOUBLE) * peers_observed / NULLIF(peers, 0))"
    sums = [f"CAST(SUM({name}) AS BIGINT) AS {name}" for name in counted]
    sums += [f"{expected} AS expected", f"{expected} / NULLIF(SUM(n), 0) AS benchmark"]
    return (
        f"SELECT{quoting.lines(sums)}\nFROM (\n"
        f"SELECT{quoting.lines([f'{quoting.first_match(strata)} AS stratum', *each])}\n"
        f"FROM records WHERE {context} GROUP BY 1\n) AS strata"
    )


def excess_sql(
    relation: str, findings: Sequence[tuple[str, str]], adverse: str, weight: str | None
) -> str:
    """The records and the adverse ones of each (protected, context) that no earlier one holds."""
    first = quoting.first_match(quoting.all_of(each) for each in findings)
    return group_counts_sql(relation, {"place": first, "adverse": f"({adverse}) IS TRUE"}, weight)


def tables_sql(
    relation: str, rules: Sequence[tuple[str, str]], adverse: str, weight: str | None
) -> str:
    """One row with b1, m1, b2 and m2 for each (proxy, context), in one pass."""
    totals = (
        quoting.total(weight, quoting.all_of([context, side, *decision]))
        for proxy, context in rules
        for side in (proxy, f"({proxy}) IS NOT TRUE")
        for decision in ([adverse], [])
    )
    return f"SELECT{quoting.lines(totals)}\nFROM {relation}"


def probability_sql(
    relation: str, column: Column, whole: int, band: str, adverse: str, weight: str | None
) -> str:
    """For each band of a probability: its records, and its expected members of the group."""
    x = column.sql if whole == 1 else f"(CAST({column.sql} AS DOUBLE) / {whole})"
    # In decimals, whose sum does not depend on the order of the rows.
    members = f"CAST(LEAST(GREATEST({x}, 0), 1) AS DECIMAL(19, 15)) * {weight or 1}"
    return f"""\
SELECT {band} AS band, {quoting.total(weight)} AS n, {quoting.total(weight, adverse)} AS a,
  SUM({members}) AS k, SUM(CASE WHEN {adverse} THEN {members} ELSE 0 END) AS ak,
  {quoting.total(None, f"{x} NOT BETWEEN 0 AND 1")} AS improper
FROM {relation} WHERE {x} IS NOT NULL AND {weight or 1} > 0 GROUP BY 1 ORDER BY 1"""


def sides_sql(
    letters: str, sides: Sequence[str], context: str, adverse: str, weight: str | None
) -> str:
    """A 2x2 table. With the letters "an", its columns are a1, n1, a2 and n2."""
    counted = {
        f"{letter}{number}": quoting.all_of(tests)
        for number, who in enumerate(sides, start=1)
        for letter, tests in zip(letters, ([who, adverse], [who]), strict=True)
    }
    return counts_sql(counted, context, weight)


def collapsed_sql(relation: str, columns: Sequence[str], weight: str | None, name: str) -> str:
    """The distinct rows of some columns, with their number of records in the column `name`."""
    listed = quoting.names(columns)
    counted = f"{quoting.total(weight)} AS {quoting.name(name)}"
    return f"SELECT {listed}, {counted} FROM {relation} GROUP BY {listed}"


def cells_sql(relation: str, columns: Sequence[str]) -> str:
    """Count the distinct rows of these columns, the most that are alike, and each one's values."""
    listed, sizes = ", ".join(columns), ", ".join(f"COUNT(DISTINCT {x})" for x in columns)
    cells = f"(SELECT {listed}, COUNT(*) AS n_in_cell FROM {relation} GROUP BY {listed}) AS cells"
    return f"SELECT COUNT(*), MAX(n_in_cell), {sizes} FROM {cells}"


def bisg_sql(scan: str, lookups: Mapping[str, str], names: Sequence[str], matched: str) -> str:
    """The rows with each group's chance, by Bayes' rule. Either lookup alone will do.

    The first has P(group | surname) as s0 and on. The second has P(area | group) as g0, and
    P(group | area) as a0. Each is joined on the SQL that it is given with.
    """
    keyed = ", ".join(f"{key} AS faircube_key{at}" for at, key in enumerate(lookups.values()))
    joins = (
        f"LEFT JOIN {table} AS {alias} ON own.faircube_key{at} = {alias}.typed"
        for at, (table, alias) in enumerate(zip(lookups, "sg", strict=True))
    )
    whole = f"NULLIF({' + '.join(f's.s{at} * g.g{at}' for at in range(len(names)))}, 0)"
    chances = [
        f"COALESCE(s.s{at} * g.g{at} / {whole}, s.s{at}, g.a{at}) AS {name}"
        for at, name in enumerate(names)
    ]
    how = (
        f"CASE WHEN {whole} > 0 THEN 'both' WHEN s.typed IS NOT NULL THEN 'surname' "
        f"WHEN g.typed IS NOT NULL THEN 'area' ELSE 'neither' END AS {matched}"
    )
    return (
        f"SELECT own.* EXCLUDE (faircube_key0, faircube_key1), {', '.join(chances)}, {how} "
        f"FROM (SELECT *, {keyed} FROM ({scan})) AS own {' '.join(joins)}"
    )
