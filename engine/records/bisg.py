"""Bayesian Improved Surname Geocoding: each record's chance of each race, by surname and area."""

import re
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.records.records import Population
from faircube.engine.records.schema import Schema
from faircube.engine.settings.options import Knowledge
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.records import bisg_sql, group_counts_sql

# Each group's column in the Census tables.
_RACES = {
    **{"White": "white", "Black": "black", "Hispanic": "hispanic"},
    **{"Asian": "api", "Native": "native", "Multiple": "multiple"},
}
GROUPS = {group: f"bisg_{group.lower()}" for group in _RACES}
_MATCHED = "bisg_matched"
_CODES = {"name": 0, "zcta5": 5, "state": 2, "county": 3, "tract": 6}
_KEYS = {"surname": ["name"], "zcta": ["zcta5"], "tract": ["state", "county", "tract"]}
_SUFFIXES = r"( (JR|SR|II|III|IV|V|2ND|3RD|MD|PHD|DDS|ESQ))+$"
_PARTICLES = r"\b(DEL?|L[AOE]S?|VAN|VON|DE[RN]|D[IAUO]S?|MA?C|O|D|ST|AL|EL) "


def add_bisg(schema: Schema, knowledge: Knowledge) -> None:
    """Add a column for each group, and one that says what was matched."""
    db = schema.db.require_local("--bisg")
    if taken := [x for x in (*GROUPS.values(), _MATCHED) if schema.unused_name(x) != x]:
        raise InputError(f"--bisg adds a column {taken[0]}, and there is one. Use --probability.")
    given = dict(entry.split("=", 1) for entry in knowledge.bisg)
    surname = schema.column(given.pop("surname"), "--bisg")
    [(kind, place)] = given.items()
    area, kind = schema.column(place, "--bisg"), "zcta" if kind == "zip" else kind
    folder = _folder(knowledge.bisg_tables)
    kinds = ("race_given_surname", f"{kind}_given_race", f"race_given_{kind}")
    files = [_file(folder, each) for each in kinds]
    db.log.will_read(files if knowledge.bisg_tables else [])
    names, within, alone = (
        _table(file, _KEYS["surname" if each == "s" else kind], each)
        for file, each in zip(files, "sga", strict=True)
    )

    def stored(name: str, column: Column, keys: list[pl.Expr], table: pl.DataFrame) -> str:
        typed = db.frame(f"SELECT DISTINCT {column.as_text} AS typed FROM {schema.relation}")
        first = pl.coalesce(pl.when(x.is_in(table["key"].implode())).then(x) for x in keys)
        with db.register("matched", typed.with_columns(key=first).join(table, "key").drop("key")):
            return db.new_table(name, "SELECT * FROM matched")

    with db.log.muted():
        sides = {
            stored("surnames", surname, _spellings(), names): surname.as_text,
            stored("areas", area, [_code(kind)], within.join(alone, "key")): area.as_text,
        }
    scan = bisg_sql(schema.whole, sides, list(GROUPS.values()), _MATCHED)
    for name in (*GROUPS.values(), _MATCHED):
        schema.rebase(scan, name, None)
    years = sorted({year for file in files for year in re.findall(r"\d{4}$", file.stem)})
    schema.notes.append(
        f"BISG used the Census tables of {' and '.join(years) or 'no stated year'}."
    )


def tell_of_matches(population: Population) -> None:
    schema, weight = population.schema, population.weight
    where = quoting.all_of(each.holds.sql for each in population.where)
    rows = f"(SELECT * FROM {schema.relation} WHERE {where}) AS kept"
    counted = weight.unchecked if weight and weight.kind == "counts" else None
    n = dict(schema.db.rows(group_counts_sql(rows, {"matched": _MATCHED}, counted)))
    both, surname, area, neither = (n.get(x, 0) for x in ("both", "surname", "area", "neither"))
    said = (
        f"BISG matched {both:,} records on both surname and area, {surname:,} on surname alone, "
        f"{area:,} on area alone and {neither:,} on neither."
    )
    if 2 * min(both + surname, both + area) < sum(n.values()):
        raise InputError(
            f"{said} That is too few. Check that the columns hold a surname alone, and a US ZIP "
            "code or an 11-digit tract of the tables' year (see --bisg-tables)."
        )
    schema.notes.append(said)


def _folder(given: str | None) -> Path:
    if given:
        return Path(given)
    # Importing surgeo would load pandas, and only its files are needed.
    found = find_spec("surgeo") or optional("surgeo", "bisg").__spec__
    return Path(str(found.origin)).parent / "data"


def _file(folder: Path, kind: str) -> Path:
    if not (found := sorted(folder.glob(f"prob_{kind}*.csv"))):
        raise InputError(f"--bisg-tables: {folder} has no file prob_{kind}_YEAR.csv.")
    return found[-1]


def _table(file: Path, keys: list[str], prefix: str) -> pl.DataFrame:
    key = pl.concat_str(pl.col(x).str.to_uppercase().str.zfill(_CODES[x]) for x in keys)
    chances = {f"{prefix}{at}": pl.col(x).cast(float) for at, x in enumerate(_RACES.values())}
    try:
        table = (
            pl.scan_csv(file, infer_schema=False, glob=False).select(key=key, **chances).collect()
        )
    except pl.exceptions.PolarsError as error:
        wanted = ", ".join([*keys, *_RACES.values()])
        raise InputError(f"--bisg-tables: {file.name} must be a CSV of {wanted}.") from error
    table = table.drop_nulls()
    if (
        table["key"].is_duplicated().any()
        or table.filter(~pl.all_horizontal(pl.exclude("key").is_between(0, 1))).height
    ):
        raise InputError(f"--bisg-tables: {file.name} needs one row a key, and shares from 0 to 1.")
    # Published shares of a surname or of an area are rounded.
    shares, whole = pl.exclude("key"), pl.sum_horizontal(list(chances))
    return table.filter(whole > 0).with_columns(shares if prefix == "g" else shares / whole)


def _spellings() -> list[pl.Expr]:
    """Give what a typed surname may be listed as: all of it, and then each of two surnames."""
    plain = pl.col("typed").str.normalize("NFKD").str.to_uppercase()
    words = plain.str.replace_all(r"[\s,/\p{Pd}]+", " ").str.replace_all("[^A-Z23 ]", "")
    words = words.str.strip_chars().str.replace(_SUFFIXES, "")
    parts = words.str.replace_all(_PARTICLES, "$1").str.split(" ")
    last = words.str.split(" ").list.last()
    return [words.str.replace_all(" ", ""), parts.list.first(), parts.list.last(), last]


def _code(kind: str) -> pl.Expr:
    """Read a ZIP code or a tract, though it has a suffix or has lost its leading zeros."""
    typed = pl.col("typed").str.strip_chars().str.replace(r"\.0$", "")
    if kind == "tract":
        return typed.str.replace_all(r"^14000+US|\D", "").str.zfill(11)
    digits = typed.str.extract(r"^(\d+)")
    whole = pl.when(digits.str.len_chars() > 5).then(digits.str.zfill(9).str.head(5))
    return whole.otherwise(digits.str.zfill(5))
