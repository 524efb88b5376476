"""Parsers of option values. Each takes the command line's text or a Python value.

A ValueError's message completes "--option must be ...".
"""

import csv
import io
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

from faircube.engine.files import expanded


class Lenient(str):
    """An entry from a preset. It is passed over if the columns that it names do not apply."""


class Kept(Lenient):
    """Bands that a case chose for itself, given back to it when it is run again."""


class KeptDepth(int):
    """The depth that `auto` chose for a case's first step. Its refinement went as deep as ever."""


def split_row(text: str) -> list[str]:
    """Split a list as one CSV row, so that quotes protect a comma."""
    try:
        return next(csv.reader([text]), [])
    except csv.Error:
        return [text]


def join_row(values: list[str]) -> str:
    """Write a list as `split_row` reads it."""
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(values)
    return row.getvalue()


def text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("some text")
    return value


def word(value: object) -> str:
    """Text that may be a space or a number."""
    if isinstance(value, bool) or not isinstance(value, (str, int)) or value == "":
        raise ValueError("some text")
    return str(value)


def path(value: object) -> str:
    if not isinstance(value, (str, os.PathLike)):
        raise ValueError("a file's path")
    return expanded(text(os.fspath(value)))


def texts(value: object) -> tuple[str, ...]:
    if isinstance(value, Iterable) and not isinstance(value, (str, Mapping)):
        return tuple(map(text, value))
    return (text(value),)


def assignments(value: object) -> tuple[str, ...]:
    """NAME=VALUE pairs, which Python callers may give as a mapping."""
    if isinstance(value, Mapping):
        value = [f"{name}={_spelled(setting)}" for name, setting in value.items()]
    pairs = texts(value)
    if not all("=" in pair[1:-1] for pair in pairs):
        raise ValueError("written NAME=VALUE")
    return pairs


def sources(value: object) -> tuple[str, ...]:
    """NAME=SOURCE pairs, each a path or a URL."""
    if isinstance(value, Mapping):
        if not all(isinstance(each, (str, os.PathLike)) for each in value.values()):
            raise ValueError("names, each with a path or a URL")
        value = {name: os.fspath(each) for name, each in value.items()}
    return assignments(value)


def _spelled(setting: Any) -> str:
    if isinstance(setting, str) or not isinstance(setting, Iterable):
        return str(setting)
    # The last comma tells one edge from a number of bands.
    return "".join(f"{edge}," for edge in setting)


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def number(low: float, high: float, what: str) -> Callable[[object], float]:
    def parse(value: object) -> float:
        try:
            parsed = float(value) if isinstance(value, (str, Real)) else math.nan
        except (ValueError, OverflowError):
            parsed = math.nan
        if isinstance(value, bool) or not low <= parsed <= high:
            raise ValueError(what)
        return parsed

    return parse


def whole(least: int, what: str | None = None, most: float = 1e15) -> Callable[[object], int]:
    what = what or f"a whole number, {least} or more"

    def parse(value: object) -> int:
        parsed = number(least, most, what)(value)
        if not parsed.is_integer():
            raise ValueError(what)
        return int(parsed)

    return parse


def choice(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        value = value.replace("favorable", "favourable") if isinstance(value, str) else value
        if value not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return str(value)

    return parse


def choices(*each: str) -> Callable[[object], tuple[str, ...]]:
    parse = choice(*each)
    return lambda value: tuple(parse(x.strip()) for entry in texts(value) for x in entry.split(","))


def or_words(least: int, *words: str) -> Callable[[object], int | str]:
    number = f"a whole number from {least}" if least else "a whole number"
    parse = whole(least, " or ".join([number, *map(repr, words)]))
    return lambda x: x if isinstance(x, KeptDepth) else str(x) if x in words else parse(x)


def path_or_object(value: object) -> object:
    """Text that names a thing, or from Python the thing itself."""
    return path(value) if isinstance(value, (str, os.PathLike)) else value


def threshold(value: object) -> float | str:
    parse = number(0, 1e15, "a number, 0 or more")
    is_percentage = isinstance(value, str) and value.endswith("%")
    return f"{parse(str(value)[:-1]):g}%" if is_percentage else parse(value)


def support(value: object) -> int | str:
    what = "a number of records, such as 40, or a share, such as 1%"
    if isinstance(value, str) and value.endswith("%"):
        number(1e-12, 100, what)(value[:-1])
        return value
    return whole(1, what)(value)


def size(value: object) -> str:
    found = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([KMGT])i?B", str(value), re.IGNORECASE)
    # DuckDB counts bytes in 64 bits.
    if not (found and 0 < float(found[1]) * 1024 ** " KMGT".index(found[2].upper()) < 2**62):
        raise ValueError("a size, such as 500MB or 3GB")
    return str(value)


def named_texts(*names: str) -> Callable[[object], tuple[str, ...]]:
    def parse(value: object) -> tuple[str, ...]:
        pairs = assignments(value)
        if any(pair.partition("=")[0] not in names for pair in pairs):
            raise ValueError(f"written NAME=TEXT, with a name among {', '.join(names)}")
        return pairs

    return parse


def span(value: object) -> str:
    """Two percentages with 100 between them."""
    ends = value if isinstance(value, (list, tuple)) else str(value).replace("%", "").split(",")
    with suppress(ValueError, TypeError):
        least, most = map(float, ends)
        if 0 <= least <= 100 <= most < 1e9:
            return f"{least:g},{most:g}"
    raise ValueError("two percentages with 100 between them, such as 50,200")


def bisg(value: object) -> tuple[str, ...]:
    pairs = assignments(value)
    pairs = assignments([x for pair in pairs for x in re.split(r",\s*(?=\w+\s*=)", pair)])
    named = sorted((x.strip().lower(), y.strip()) for x, _, y in (x.partition("=") for x in pairs))
    if named and [x for x, _ in named] not in (["surname", "zip"], ["surname", "tract"]):
        raise ValueError("written surname=COLUMN,zip=COLUMN or surname=COLUMN,tract=COLUMN")
    return tuple(map("=".join, named))


def benchmark(value: object) -> str:
    """A share, a file or a condition."""
    if isinstance(value, Real) and not isinstance(value, bool):
        value = repr(float(value))
    if not isinstance(value, (str, os.PathLike)):
        raise ValueError("a share, a file's path or a condition")
    given = path(value)
    if (share := share_in(given)) is not None and not 0 < share < 1:
        raise ValueError("a share between 0 and 1, such as 0.2 or 20%")
    return given


def share_in(given: str) -> float | None:
    found = re.fullmatch(r"([-+]?[0-9]*\.?[0-9]+(?:e-?[0-9]+)?) ?(%?)", given.strip())
    return float(found[1]) / (100 if found[2] else 1) if found else None


def names_a_table(given: str) -> bool:
    """A file's name ends in an extension, and a condition has an operator before any dot."""
    return bool(re.search(r"(^|[/\\])[^/\\=<>]*\.[A-Za-z][A-Za-z0-9]*$", given))


def label_name(entry: str) -> str:
    """What an entry of --label starts with: a column, or a word such as adverse."""
    name = entry.partition("=")[0].strip()
    return "favourable" if name == "favorable" else name
