"""Premises as people and other tools write them, turned into SQL items."""

import re
from functools import cache

import duckdb

from faircube.sql import quoting

_QUOTED = r"""(?<![\w])'(?:[^']|'')*'|"[^"]*\""""
_JOINT = re.compile(r"\s+and\s+|\s*(?:&+|;|,|∧)\s*", re.IGNORECASE)
_IN_BETWEEN = re.compile(r"\sbetween\s+\S+(\s+_+)?$", re.IGNORECASE)
_COMPARES = re.compile(r"[=<>]|^\0|^not\s|\s(is|in|like|between)\b", re.IGNORECASE)
_VALUE = re.compile(r"""([^<>!=()'"]+?)\s*(==?|!=|<>)\s*+([^'].*)""", re.DOTALL)
_SPACED_NAME = re.compile(r"(\w+(?:[ -]\w+)+)\s*([<>!].*)", re.DOTALL)


def read_premise(premise: str) -> tuple[str, ...]:
    """`a=x AND b > 3`, with &, ; or a comma for AND, or in braces as arules writes it."""
    premise = re.sub(
        r"^\{(.*)\}$", r"\1", premise.replace("\xa0", " ").strip(), flags=re.DOTALL
    ).strip()
    if premise.lower() in ("", "true", "default", "else"):
        return ()
    bare = re.sub(_QUOTED, lambda quoted: "_" * len(quoted[0]), premise)
    while (inner := re.sub(r"\([^()]*\)", lambda held: "\0" * len(held[0]), bare)) != bare:
        bare = inner
    # In lower case, `or` and `and` are SQL only if a test follows: not so in `use=radio or tv`.
    if re.search(r"\bOR\b|(?i:\sor\s*(\0|not\s|[\w.\0]+\s*([=<>!]|(is|in|like|between)\b)))", bare):
        return (f"({premise})",)
    joints = list(_JOINT.finditer(bare))
    ends = [joint.start() for joint in joints[1:]] + [len(bare)]
    cuts = [
        joint
        for joint, end in zip(joints, ends, strict=False)
        if _COMPARES.search(bare[joint.end() : end])
        or (joint[0].strip() == "AND" and not _IN_BETWEEN.search(bare[: joint.start()]))
    ]
    starts, stops = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), None]
    return tuple(dict.fromkeys(_item(premise[a:b]) for a, b in zip(starts, stops, strict=True)))


def _item(source: str) -> str:
    if listed := _VALUE.fullmatch(source):
        name, value = listed[1], re.sub(r'^"(.*)"$', r"\1", listed[3].strip())
        # Quoted, a number suits a column of codes too; but 2.5 would be rounded for whole numbers.
        literal = value if re.fullmatch(r"-?\d*\.\d+", value) else quoting.string(value)
        return f"{readable_name(name)} {'=' if listed[2][0] == '=' else '<>'} {literal}"
    if spaced := _SPACED_NAME.fullmatch(source):
        return f"{quoting.name(spaced[1])} {spaced[2]}"
    return source


def readable_name(name: str) -> str:
    """A column's name, quoted only if it must be, since JSON would escape the quotes."""
    plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in _keywords()
    return name if plain else quoting.name(name)


@cache
def _keywords() -> frozenset[str]:
    from sqlglot.dialects.duckdb import DuckDB

    with duckdb.connect() as connection:
        rows = connection.sql("SELECT keyword_name FROM duckdb_keywords()").fetchall()
    parsed = [*DuckDB.Tokenizer.KEYWORDS, *DuckDB.Parser.NO_PAREN_FUNCTION_PARSERS]
    return frozenset([*(word for (word,) in rows), *map(str.lower, parsed)])
