"""How the names that users type are matched to a source's columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from faircube.engine.errors import InputError, listed, nearest
from faircube.engine.settings.parsers import Lenient, split_row
from faircube.engine.sources.hmda import how_to_add, other_name

REPEATED = "two columns are named"
# In these, the name that two columns shared stands for both, now named by their positions.
_FOR_BOTH_TWINS = ("--ignore", "--missing", "--verbatim", "--bins")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def find_name(name: str, names: Sequence[str]) -> str | None:
    """The exact name, or else the only one that differs just in case, accents' form, - or _."""
    if name in names:
        return name
    alike = [other for other in names if _loose(other) == _loose(name)]
    return alike[0] if len(alike) == 1 else other_name(name, names)


def matching_names(pattern: str, names: Sequence[str], option: str, entry: str) -> list[str]:
    """The columns that a name, or a pattern with *, stands for in this entry of an option."""
    if found := find_name(pattern, names):
        return [found]
    form = ".*".join(map(re.escape, _loose(pattern).split("*")))
    matches = [name for name in names if "*" in pattern and re.fullmatch(form, _loose(name), re.S)]
    if not matches and option in _FOR_BOTH_TWINS:
        placed = [
            n for at, n in enumerate(names, start=1) if _loose(n) == f"{_loose(pattern)}_{at}"
        ]
        matches = placed if len(placed) > 1 else []
    if not matches and not isinstance(entry, Lenient):
        raise no_such_column(pattern, names, option)
    return matches


def is_row_label(name: str) -> bool:
    """Is this what pandas calls an index with no name, when it saves a frame?"""
    return re.fullmatch(r"__index_level_\d+__", name) is not None


def may_mention(source: str, name: str) -> bool:
    """Could this setting name the column, in any spelling or by a pattern? It errs towards yes."""
    patterns = (piece for piece in re.split("[,=]", source) if "*" in piece)
    return _loose(name) in _loose(source.replace('""', '"')) or any(
        matching_names(pattern.strip(), [name], "", Lenient()) for pattern in patterns
    )


def no_such_column(name: str, names: Sequence[str], option: str) -> InputError:
    guess = nearest(name, names)
    hint = f"Did you mean {guess!r}?" if guess else f"The columns are {listed(names, 30)}."
    if len(names) == 1 and (divider := re.search(r"[\s,;|:~^]", names[0])):
        mark = {" ": "space", "\t": "tab"}.get(divider[0], repr(divider[0]))
        hint += f" If that is several columns of a text file, add --delimiter {mark}."
    elif not guess and any(re.fullmatch(r"column_\d+", each) for each in names[1:]):
        hint += " If the wrong row was taken as the header, set --header-row."
    return InputError(f"{option}: there is no column {name!r}. {how_to_add(name, names) or hint}")


def listed_names(lists: Iterable[str], names: Sequence[str], option: str) -> list[str]:
    """The columns that an option of the form COLS names."""
    found = (
        name
        for entry in lists
        for each in ([entry] if entry in names else split_row(entry))
        if each.strip()
        for name in matching_names(each if each in names else each.strip(), names, option, entry)
    )
    return list(dict.fromkeys(found))


def doubts_of_repeats(header: Iterable[str]) -> dict[str, str]:
    """For each name that two columns share, why it cannot be used. SQL ignores letter case."""
    counts = Counter(name.lower() for name in header if name)
    return {
        name: f"{REPEATED} {name!r}. Rename one of them." for name, n in counts.items() if n > 1
    }


def check_same_columns(files: Mapping[str, Sequence[str]]) -> None:
    (first, expected), *others = files.items()
    for file, names in others:
        lacking = {name.lower() for name in names} ^ {name.lower() for name in expected}
        if lacking:
            raise InputError(
                f"{first} and {file} cannot be one table: only one has {listed(sorted(lacking))}. "
                "Give them the same columns, or audit them apart."
            )


def missing_markers(given: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """For each column, the markers of an unknown value that --missing adds."""
    markers: dict[str, list[str]] = {name: [] for name in names}
    for entry in given:
        left, equals, right = entry.partition("=")
        for name in matching_names(left, names, "--missing", entry) if equals else names:
            markers[name] += split_row(right if equals else entry)
    return markers


def without_controls(name: str) -> str:
    """SQL names every column of a text file, used or not, and cannot spell these out."""
    return _CONTROLS.sub("", name)


@lru_cache(maxsize=10_000)
def _loose(name: str) -> str:
    folded = unicodedata.normalize("NFC", without_controls(name)).lower()
    return re.sub(r" *[\r\n]+ *|[-\s]", "_", folded)
