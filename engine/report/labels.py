"""--label: the user's own words, put in place of columns and codes when a report is drawn."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import permutations

import polars as pl

from faircube.engine.errors import listed
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About, Manifest
from faircube.engine.settings.entries import TERMS, label_parts
from faircube.engine.settings.options import Heading
from faircube.engine.settings.parsers import Lenient, label_name
from faircube.sql import quoting

# What can come between "COLUMN is" and a list of values, and between two of those.
_START = re.compile("not |either |one of |anything but |")
_BETWEEN_ITEMS = re.compile(" and (?=(?:(?! and ).)+ is )")
_SQL_WORD = re.compile(r"""'[^']*'|"[^"]*"|\w+\b(?!\()""")
_BETWEEN = re.compile("(, | or )")


@dataclass(frozen=True)
class Labels:
    """The words for each of the TERMS, for each column, and for each column's values."""

    terms: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    values: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, entries: Iterable[str]) -> "Labels":
        """A later entry replaces an earlier one."""
        labels = cls()
        for name, value, words in map(label_parts, entries):
            if value is not None:
                labels.values.setdefault(name, {})[value] = words
            else:
                (labels.terms if name in TERMS else labels.columns)[name] = words
        for side, other in permutations(("adverse", "favourable")):
            if side not in labels.terms and other in labels.terms:
                said = labels.terms[other]
                labels.terms[side] = said[4:] if said.startswith("not ") else f"not {said}"
        return labels

    def column(self, name: str) -> str:
        return self.columns.get(name, name)

    def phrase(self, words: str, sql: str = "") -> str:
        """A predicate in words. Its SQL tells a list of values from one value with an "or"."""
        items = _BETWEEN_ITEMS.split(words) if " AND " in sql else [words]
        return " and ".join(self._item(each, sql) for each in items)

    def _item(self, words: str, sql: str) -> str:
        if (other := words.removeprefix("any other ")) != words and other in self.columns:
            return f"any other {self.columns[other]}"
        for name in sorted({*self.columns, *self.values}, key=len, reverse=True):
            if words.startswith(f"{name} is "):
                said = _values(words.removeprefix(f"{name} is "), self.values.get(name, {}), sql)
                return f"{self.column(name)} is {said}"
        if " is " in words:
            return words
        # It is the user's own SQL, whose names can be labelled, though not its values.
        return _SQL_WORD.sub(lambda x: self.columns.get(x[0].strip('"'), x[0]), words)

    def about(self, about: About) -> About:
        adverse = about.adverse and self.terms.get("adverse", self.phrase(about.adverse))
        good = about.favourable and self.terms.get("favourable", self.phrase(about.favourable))
        return replace(
            about,
            adverse=adverse,
            favourable=good,
            counted={about.favourable: good, about.adverse: adverse}.get(
                about.counted, about.counted
            ),
            truth=about.truth and self.phrase(about.truth),
            phrases={sql: self.phrase(words, sql) for sql, words in about.phrases.items()},
            filters={sql: self.phrase(words, sql) for sql, words in about.filters.items()},
        )


def _values(said: str, labels: Mapping[str, str], sql: str) -> str:
    if said in labels:
        return labels[said]
    if " is " in said:
        # It runs on to another column, whose codes mean something else.
        return said
    start = found[0] if (found := _START.match(said)) else ""
    pieces = _BETWEEN.split(said.removeprefix(start))
    return start + "".join(
        labels[x] if x in labels and (quoting.string(x) in sql or x.isdigit()) else x
        for x in pieces
    )


def labelled(data: ResultData) -> ResultData:
    """In the user's words."""
    manifest = data.manifest
    if not manifest.heading.label:
        return data
    labels = Labels.of(manifest.heading.label)
    about = labels.about(manifest.about)
    audits = {name: replace(x, about=labels.about(x.about)) for name, x in manifest.audits.items()}
    # Some commands keep a group's words in their tables too.
    reworded = {words: about.phrases[sql] for sql, words in manifest.about.phrases.items()}
    worded = pl.selectors.matches("^(group|versus|protected_words)$") & pl.selectors.string()
    tables = {x: rows.with_columns(worded.replace(reworded)) for x, rows in data.tables.items()}
    return replace(data, manifest=replace(manifest, about=about, audits=audits), tables=tables)


def key(manifest: Manifest) -> list[tuple[str, str]]:
    """Each label that was used, and what it stands for. The manifest is not yet `labelled`."""
    entries = {}
    for name, value, words in map(label_parts, _used(manifest)):
        if name in ("adverse", "favourable"):
            entries[name, value] = words, getattr(manifest.about, name) or f"the {name} decision"
        elif name not in TERMS:
            meaning = f"the column {name}" if value is None else f"{name} is {value}"
            entries[name, value] = words, meaning
    return list(entries.values())


def kept_heading(manifest: Manifest) -> Heading:
    """Without the labels of a preset that this result has no use for."""
    used, given = set(_used(manifest)), manifest.heading.label
    kept = (str(x) for x in given if x in used or not isinstance(x, Lenient))
    return replace(manifest.heading, label=tuple(kept))


def unused(manifest: Manifest) -> list[str]:
    """A note, as a misspelled label would otherwise be lost in silence."""
    used = set(_used(manifest))
    names = [x.rpartition("=")[0] for x in manifest.heading.label if x not in used]
    return [f"--label: nothing in this result is called {listed(names)}."] if names else []


def _used(manifest: Manifest) -> Iterator[str]:
    if not manifest.heading.label:
        return
    abouts = [manifest.about, *(each.about for each in manifest.audits.values())]
    columns = {x for a in abouts for x in (*a.controls, *a.axes, *a.periods, a.outcome)}
    phrases = {x for a in abouts for x in (*a.phrases.items(), *a.filters.items())}
    phrases |= {("", x) for a in abouts for x in (a.adverse, a.favourable, a.truth) if x}
    columns |= (
        set(manifest.settings.get("score") or ()) if manifest.command == "scorecard" else set()
    )
    for entry in manifest.heading.label:
        one, name = Labels.of([entry]), label_name(entry)
        is_shown = any(one.phrase(words, sql) != words for sql, words in phrases if name in words)
        if one.terms or is_shown or (one.columns and name in columns):
            yield entry
