"""Gives each column one type across the files of a table, so that equal values stay equal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.sources.table import Part
from faircube.engine.sources.typed import as_text_sql, cleaned_sql, kind_of
from faircube.sql import quoting
from faircube.sql.value_labels import ValueLabels

_FAMILIES = {"integer": "numbers", "real": "numbers", "date": "dates", "timestamp": "dates"}
_FAMILIES |= {"boolean": "true or false", "text": "text", "nested": "nested values"}
# What all the text of a column may turn out to be, narrowest first.
_FORMS = {
    "BIGINT": r"-?(0|[1-9]\d{0,17})",
    "DOUBLE": r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?",
    "DATE": r"\d{4}-\d\d-\d\d",
    "TIMESTAMP": r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?",
    "BOOLEAN": "(?i)true|false",
}
_CODE = r"0\d+|\s+[\d.]+\s*|[\d.]+\s+"
_CLEANED = {"FLOAT": "DOUBLE", "TIMESTAMP WITH TIME ZONE": "TIMESTAMP"}


@dataclass(frozen=True)
class _Held:
    """One file's column. `forms` are the types that all its values could be read as."""

    file: str
    sql: str
    type: str
    is_empty: bool
    has_codes: bool
    forms: frozenset[str]

    @property
    def family(self) -> str:
        return _FAMILIES[kind_of(self.type)]


def of_one_type(db: DuckDB, parts: Sequence[Part], files: Sequence[str]) -> list[Part]:
    """The parts, ready to be put end to end. The first tells what was done to them all."""
    types = [{name.lower(): kind for name, kind in db.types(part.scan)} for part in parts]
    first, labels = parts[0], _all_labels(parts)
    differing = [n for n in first.names if len({each[n.lower()] for each in types}) > 1]
    surveys = [_survey(db, *each, differing) for each in zip(parts, files, types, strict=True)]
    doubts = {name: doubt for part in parts for name, doubt in part.doubts.items()}
    remarks = {name: [*said] for part in parts for name, said in part.remarks.items()}
    mixed = {name for part in parts for name in part.mixed}
    changes: list[dict[str, str]] = [{} for _ in parts]
    for name in differing:
        held = [survey[name] for survey in surveys]
        families = {each.family: each.file for each in reversed(held) if not each.is_empty}
        found = " and ".join(f"{family} in {file}" for family, file in sorted(families.items()))
        target = _common_type(held, is_labelled=name in labels)
        if target is None:
            doubts[name.lower()] = (
                f"{name} holds {found}, which cannot be matched. Save the files with one type "
                "for it, or leave it out with --ignore."
            )
        elif len(families) > 1 and name not in labels:
            remarks.setdefault(name, []).append(f"{{}} holds {found}. Equal values are one value.")
        if target == "VARCHAR" and "numbers" in families:
            mixed.add(name)
        for change, each in zip(changes, held, strict=True):
            change[name] = _converted(each, target or "VARCHAR", has_numbers=name in mixed)
    for part, change in zip(parts, changes, strict=True):
        for name, known in labels.items():
            change[name] = _labelled(change.get(name, quoting.name(name)), known, part, name)
    first = replace(first, doubts=doubts, remarks=remarks, mixed=frozenset(mixed), labels=labels)
    return [_changed(*each) for each in zip([first, *parts[1:]], changes, strict=True)]


def _survey(
    db: DuckDB, part: Part, file: str, types: Mapping[str, str], names: Sequence[str]
) -> dict[str, _Held]:
    """One pass over a file, for all the columns whose type differs between files."""
    columns, figures = {}, []
    for name in names:
        x, declared = quoting.name(name), types[name.lower()]
        if declared == "BLOB":
            x, declared = as_text_sql(x), "VARCHAR"
        x = cleaned_sql(x, declared)
        text = x if kind_of(declared) == "text" else "CAST(NULL AS VARCHAR)"
        fits = (
            f"BOOL_AND(REGEXP_FULL_MATCH({text}, '{form}') AND "
            f"({text} IS NULL OR TRY_CAST({text} AS {kind}) IS NOT NULL))"
            for kind, form in _FORMS.items()
        )
        codes = f"BOOL_OR(REGEXP_FULL_MATCH({text}, '{_CODE}'))"
        figures.append(f"[COUNT({x}) = 0, {codes}, {', '.join(fits)}]")
        columns[name] = x, _CLEANED.get(declared, declared)
    found = db.rows(f"SELECT {', '.join(figures)} FROM ({part.scan})")[0] if names else ()
    return {
        name: _Held(
            file,
            *columns[name],
            is_empty=is_empty,
            has_codes=bool(has_codes),
            forms=frozenset(kind for kind, fit in zip(_FORMS, fitting, strict=True) if fit),
        )
        for name, (is_empty, has_codes, *fitting) in zip(names, found, strict=True)
    }


def _common_type(held: Sequence[_Held], *, is_labelled: bool) -> str | None:
    """The type for the text and the empty columns. DuckDB widens the others without loss."""
    filled = [each for each in held if not each.is_empty] or held[:1]
    texts = [each for each in filled if each.family == "text"]
    others = [each for each in filled if each.family != "text"]
    families = {each.family for each in others}
    if not others or is_labelled:
        return "VARCHAR"
    if "nested values" in families and len({each.type for each in filled}) > 1:
        return None
    if not texts:
        is_alike = len(families) == 1 or families == {"numbers", "true or false"}
        return others[0].type if is_alike else None
    for kind in _FORMS:
        if families == {_FAMILIES[kind_of(kind)]} and all(kind in each.forms for each in texts):
            return kind
    # 02134 as text may or may not be the 2134 of another file.
    return "VARCHAR" if families == {"numbers"} and not any(t.has_codes for t in texts) else None


def _converted(held: _Held, target: str, *, has_numbers: bool) -> str:
    if held.is_empty:
        return f"CAST(NULL AS {target})"
    if target != "VARCHAR" and held.family != "text":
        return held.sql
    cast = f"CAST({held.sql} AS {target})"
    if target == "VARCHAR" and has_numbers:
        # 3, 3.0 and 3.00 must be spelled alike.
        return rf"REGEXP_REPLACE({cast}, '^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$', '\1\2')"
    return cast


def _all_labels(parts: Sequence[Part]) -> dict[str, ValueLabels]:
    labels: dict[str, ValueLabels] = {}
    for part in parts:
        for name, own in part.labels.items():
            known = labels.get(name, own)
            pairs = tuple(dict.fromkeys(known.pairs + own.pairs))
            labels[name] = ValueLabels(pairs, known.are_numbers and own.are_numbers)
    return labels


def _labelled(sql: str, labels: ValueLabels, part: Part, name: str) -> str:
    """A code that one file leaves bare takes the label that another gives it."""
    own = {text for _, text in part.labels[name].pairs} if name in part.labels else set()
    cases = " ".join(
        f"WHEN {quoting.string(code)} THEN {quoting.string(text)}"
        for code, text in labels.pairs
        if code not in own
    )
    return f"CASE {sql} {cases} ELSE {sql} END" if cases else sql


def _changed(part: Part, change: Mapping[str, str]) -> Part:
    if not change:
        return part
    columns = ", ".join(f"{sql} AS {quoting.name(name)}" for name, sql in change.items())
    start = f"SELECT * REPLACE ({columns}) FROM"
    return replace(
        part, scan=f"{start} ({part.scan})", recipe=part.recipe and f"{start} ({part.recipe})"
    )
