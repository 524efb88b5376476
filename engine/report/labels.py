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

# A value in a list: after "not", "either", "one of", "anything but", a comma or an "or".
_LISTED = r"(^(?:not |either |one of |anything but )??|, | or )({})(?=, | or |$)"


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

    def bare(self, words: str, column: str) -> str:
        """Drop the name of a column from labelled words, for a place that has just named it."""
        return words.removeprefix(f"{self.column(column)} is ")

    def phrase(self, words: str, sql: str = "") -> str:
        """Label a predicate's words. Its SQL says what in them is a column, and what one value."""
        if not any(name in words for name in (*self.columns, *self.values)):
            return words
        held = texts_by_column(sql)
        names = _any_of([*held, *self.columns, *self.values])
        values = _any_of(x for each in (*held.values(), *self.values.values()) for x in each)

        def swap(found: re.Match[str]) -> str:
            if name := found["name"]:
                said = _values(found["said"], self.values.get(name, {}), held.get(name, set()))
                return f"{self.column(name)} is {said}"
            # In the user's own SQL names can be labelled, though not values.
            return self.columns.get(found[0].strip('"'), found[0])

        clause = rf"(?P<name>{names}|(?:(?! and ).)+?) is (?P<said>(?>{values}|.)+?)(?= and |\Z)"
        word = rf"""'[^']*'|"[^"]*"|(?<!\w)(?:{names})(?![\w(])"""
        return re.sub(rf"(?s)(?:^|(?<= and )){clause}|{word}", swap, words)

    def about(self, about: About, sql: str) -> About:
        """Label all its words. `sql` is that of the decision."""
        adverse = about.adverse and self.terms.get("adverse", self.phrase(about.adverse, sql))
        good = about.favourable and self.terms.get("favourable", self.phrase(about.favourable, sql))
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


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(filter(None, texts), key=len, reverse=True))) or "(?!)"


def _values(said: str, labels: Mapping[str, str], held: set[str]) -> str:
    # A predicate can be told by the values that it leaves out.
    known = {*labels, *held} if all(x in said for x in held) else {*labels} - held
    return re.sub(_LISTED.format(_any_of(known)), lambda x: x[1] + labels.get(x[2], x[2]), said)


def labelled(data: ResultData) -> ResultData:
    """In the user's words."""
    manifest = data.manifest
    if not manifest.heading.label:
        return data
    labels = Labels.of(manifest.heading.label)
    about = labels.about(manifest.about, manifest.recount.adverse if manifest.recount else "")
    audits = {
        k: replace(x, about=labels.about(x.about, x.counted)) for k, x in manifest.audits.items()
    }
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
    decided = manifest.recount.adverse if manifest.recount else ""
    phrases |= {(decided, x) for a in abouts for x in (a.adverse, a.favourable, a.truth) if x}
    columns |= (
        set(manifest.settings.get("score") or ()) if manifest.command == "scorecard" else set()
    )
    every = pl.DataFrame(list(phrases), {"sql": pl.String, "words": pl.String}, orient="row")
    for entry in manifest.heading.label:
        one, name = Labels.of([entry]), label_name(entry)
        subject = next(iter(one.columns | one.values), name)
        named = every.filter(pl.col("words").str.contains(subject, literal=True))
        is_shown = any(one.phrase(words, sql) != words for sql, words in named.iter_rows())
        if one.terms or is_shown or (one.columns and name in columns):
            yield entry


def texts_by_column(sql: str) -> Mapping[str, set[str]]:
    """Give the text values that some SQL sets against each column."""
    # The parser is slow to load, and a screen never needs it.
    from faircube.sql import user_sql

    return user_sql.texts_by_column(sql)
