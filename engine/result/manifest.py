"""The manifest: all that is known of a result beside its tables. docs/cases.md describes it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from faircube.engine.records.ledger import Ledger
from faircube.engine.search.summary import SearchSummary
from faircube.engine.settings.catalogue import OPTIONS, variant_of
from faircube.engine.settings.chosen import NO_CLUSTER, Chosen
from faircube.engine.settings.options import Heading
from faircube.engine.settings.urls import is_url
from faircube.engine.version import VERSION
from faircube.sql import quoting
from faircube.sql.regression import Link

FORMAT = 3
KIND = "faircube case"
# What is English, and so may be worded otherwise by another release.
WORDED = {
    "about": (
        "adverse",
        "counted",
        "favourable",
        "recorded",
        "truth",
        "phrases",
        "why",
        "repeated",
        "pool",
        "filters",
        "unjudged",
        "caveats",
        "unaudited",
    ),
    "figures": ("best", "worst"),
    "settings": ("assumptions",),
}
Section = TypeVar("Section")


@dataclass(frozen=True, kw_only=True)
class Input:
    """A file or a stream, with its checksum; an object, with its ETag; or a database's query."""

    path: str | None = None
    url: str | None = None
    bytes: int | None = None
    sha256: str | None = None
    etag: str | None = None
    database: str | None = None
    query: str | None = None
    rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class Recount:
    """The SQL from which any finding can be counted again.

    `records` gives that relation, after `setup`. Where plain SQL cannot reach the source, it
    `reads` a Parquet copy. For a warehouse it is in that `dialect`, over columns of these `types`.
    A sub-audit is counted only `among` some of those records.
    """

    setup: list[str]
    records: str
    reads: str | None
    kept: list[str]
    adverse: str
    weight: str | None
    amount: str | None = None
    dialect: str | None = None
    types: dict[str, str] | None = None
    among: str | None = None

    def where(self, context: str) -> str:
        """The records of a finding with this context."""
        if self.among is None:
            return context
        return self.among if context == "TRUE" else quoting.all_of([self.among, context])


@dataclass(frozen=True, kw_only=True)
class About:
    """What a view needs beside the tables. A command fills in the part that it has.

    Attributes:
        counted: What a1 and a2 count, in words: the adverse decision, or an error.
        truth, recorded: In words, who could err under --truth; and the decision of --compare.
        pool: In words, who is in a step of a funnel.
        filters: The words for each predicate of --where.
        periods: The first and the last day, or year, in the columns that date the records.
        phrases: The words for each predicate.
        references: Those that `auto` chose, each with why: best, largest, kept, or next, if it
            is for the group before it.
        choices: By group, how many values its reference was picked from, if more than one.
        axes: Each protected attribute's parts.
        items: The predicates that contexts are made of.
        refined: Those of them that refinement made.
        planned: The contexts that were not found by a search.
        timeline: The strata of --by in order of date, if they are dates.
        baseline, baseline_untested: The ids of the headlines of --baseline; and how many it lacks.
        baseline_is_same: That case was made from the same file.
        estimator, why: The like-for-like method, and in words why it was taken.
        numbers: The controls that entered a regression as numbers.
        outcome, has_zeros: The column of a numeric outcome; and under --log, whether any is 0.
        exposure, rate_unit: The column of --exposure; and if the outcome is a rate, its unit.
        repeated: In an older case, a column of repeated people that was not allowed for.
        compared: The columns by which two records are alike.
        strongest: The ids of headlines that were not shown to stand out.
        verdicts, changes: How many rows have each, shown or not.
        median: The median score, and the number of records that have a score.
        total: How many rows there are, shown or not.
        worst: The verdict that --fail-on looks at.
        significant: How many planned comparisons have a significant gap.
        widened: Of a comparison, how many gaps against a group are shown to have widened.
        unjudged: In words, each planned comparison that was not judged, and why.
        caveats: In words, what else a gate leaves open. These never fail it.
        unaudited: Those of the `unjudged` that are a whole sub-audit.
    """

    adverse: str | None = None
    counted: str | None = None
    favourable: str | None = None
    truth: str | None = None
    recorded: str | None = None
    pool: str | None = None
    filters: dict[str, str] = field(default_factory=dict)
    periods: dict[str, tuple[str, str]] = field(default_factory=dict)
    phrases: dict[str, str] = field(default_factory=dict)
    adverse_records: int = 0
    axes: dict[str, list[str]] = field(default_factory=dict)
    references: dict[str, str] = field(default_factory=dict)
    choices: dict[str, int] = field(default_factory=dict)
    items: list[str] = field(default_factory=list)
    refined: list[str] = field(default_factory=list)
    planned: list[str] = field(default_factory=list)
    timeline: list[str] = field(default_factory=list)
    baseline: list[str] = field(default_factory=list)
    baseline_untested: int = 0
    baseline_is_same: bool = False
    controls: list[str] = field(default_factory=list)
    estimator: str | None = None
    why: str | None = None
    numbers: list[str] = field(default_factory=list)
    outcome: str | None = None
    has_zeros: bool = False
    exposure: str | None = None
    rate_unit: str | None = None
    repeated: str | None = None
    compared: list[str] = field(default_factory=list)
    strongest: list[str] = field(default_factory=list)
    search: SearchSummary | None = None
    verdicts: dict[str, int] = field(default_factory=dict)
    changes: dict[str, int] = field(default_factory=dict)
    median: tuple[str, int] | None = None
    total: int = 0
    worst: str | None = None
    significant: int = 0
    widened: int = 0
    unjudged: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    unaudited: list[str] = field(default_factory=list)

    @property
    def link(self) -> Link:
        """How a regression's formula gives the outcome."""
        return "log" if self.has_zeros else "identity" if self.outcome else "logit"

    @cached_property
    def _items(self) -> frozenset[str]:
        return frozenset(self.items or self.phrases)

    @cached_property
    def planned_contexts(self) -> frozenset[str]:
        return frozenset(self.planned)

    def items_of(self, predicate: str) -> list[str]:
        """A predicate as the known items that it joins. An item can itself hold an AND."""
        pieces, items = [] if predicate == "TRUE" else predicate.split(" AND "), []
        while pieces:
            joined = (" AND ".join(pieces[:n]) for n in range(len(pieces), 0, -1))
            items.append(next((x for x in joined if x in self._items), " AND ".join(pieces)))
            del pieces[: items[-1].count(" AND ") + 1]
        return items

    def words(self, predicate: str) -> str:
        known = self.phrases
        items = (known.get(item, item) for item in self.items_of(predicate))
        return known.get(predicate) or " and ".join(items) or "everyone"


@dataclass(frozen=True, kw_only=True)
class SubAudit:
    """The audit of one kind of error under --errors both, or of one step under --stages.

    Attributes:
        among, counted: In SQL, its records, and those of them that are adverse.
        derived: What it adds to the settings.
    """

    among: str
    counted: str
    records: Ledger
    bands: dict[str, list[str] | str]
    figures: dict[str, float]
    derived: dict[str, bool | int | str]
    about: About


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """How a result was made, and its totals. The last six fields are filled in by saving."""

    format: int = FORMAT
    kind: str = KIND
    faircube: str = VERSION
    methods: int = 0
    versions: dict[str, str] = field(default_factory=dict)
    command: str
    settings: dict[str, Any]
    lenient: dict[str, list[str]] = field(default_factory=dict)
    chosen: Chosen = field(default_factory=Chosen)
    bands: dict[str, list[str] | str] = field(default_factory=dict)
    seed: int = 0
    records: Ledger | None
    comparisons: int = 0
    inputs: list[Input] = field(default_factory=list)
    figures: dict[str, Any]
    notes: list[str]
    recount: Recount | None = None
    about: About
    audits: dict[str, SubAudit] = field(default_factory=dict)
    fail_on: list[str] = field(default_factory=list)
    heading: Heading = field(default_factory=Heading)
    run_at: str = ""
    saved: str = ""
    folder: str = ""
    files: dict[str, str] = field(default_factory=dict)
    brief_csv: bool = False
    wording: str = ""
    checksum: str = ""

    def section(self, kind: type[Section]) -> Section:
        """One section of the settings, such as Judging."""
        own = (option for option in OPTIONS.values() if option.section is kind)
        stored = ((option, self.settings.get(option.name)) for option in own)
        return kind(**{o.name: o.declared.parse(value) for o, value in stored if value is not None})

    @property
    def audit_column(self) -> str:
        """The column of the findings that names each row's sub-audit."""
        return "step" if self.settings.get("stages") else "errors"

    @property
    def lets_off(self) -> bool:
        """Do its counts hold favours, and its measures the adverse decision? Not in early cases."""
        return self.settings.get("errors") == "false-favourable" and self.methods > 0

    @property
    def is_favourable(self) -> bool:
        """Is it told in rates of the favourable decision? A preset's are of the adverse one."""
        given = self.settings.get
        is_preset = given("adverse") and given("preset")
        is_named = given("stages") or (given("favourable") and not is_preset)
        return bool(is_named and not (self.about.truth or self.about.outcome))

    @property
    def detail_option(self) -> str:
        """What --show takes to put the detail on a screen. For a search, `all` is very long."""
        return "flagged" if self.command == "discover" else "all"

    @property
    def shows_detail(self) -> bool:
        return self.settings.get("show") in ("all", self.detail_option)

    @property
    def variant(self) -> str | None:
        return variant_of(self.command, self.settings)

    @property
    def worse(self) -> str | None:
        """Which way an amount or a share harms."""
        return self.settings.get("worse") or ("lower" if self.variant == "benchmark" else None)

    @property
    def allows_for(self) -> str | None:
        """What makes its errors wider than those of independent records, if anything does."""
        is_survey = self.chosen.weight_kind != "counts"
        return "clusters" if self.cluster else "survey weights" if is_survey else None

    @property
    def cluster(self) -> str | None:
        """The column that the tests were clustered by, whether it was named or chosen."""
        name = self.settings.get("cluster") or self.chosen.cluster
        return None if name == NO_CLUSTER else str(name)

    @property
    def thresholds(self) -> dict[str, float]:
        return dict(self.settings.get("thresholds", {}))

    @property
    def is_partial(self) -> bool:
        """Did --show or --top leave findings out?"""
        is_cut = self.settings.get("show") in ("headlines", "flagged")
        abouts = [self.about, *(audit.about for audit in self.audits.values())]
        is_search = any(about.search or about.verdicts for about in abouts)
        return is_search and (is_cut or self.settings.get("top") is not None)

    @property
    def has_checksum(self) -> bool:
        """A frame has none, and nor does a database."""
        source = self.settings["source"]
        return any(x.etag for x in self.inputs) or (source is not None and not is_url(source))

    def as_json(self) -> dict[str, Any]:
        stored: dict[str, Any] = json.loads(json.dumps(asdict(self)))
        stored["inputs"] = [
            {key: value for key, value in each.items() if value is not None}
            for each in stored["inputs"]
        ]
        return stored


def facts_of_audits(stored: dict[str, Any]) -> dict[str, Any]:
    """The sub-audits, less their words."""
    return {
        name: audit
        | {"about": {k: v for k, v in audit["about"].items() if k not in WORDED["about"]}}
        for name, audit in stored.get("audits", {}).items()
    }


def wording_checksum(stored: dict[str, Any]) -> str:
    """Words cannot be checked against a later release's, so they are checked against this."""
    words = [stored[part].get(key) for part, keys in WORDED.items() for key in keys]
    words.append(stored.get("heading"))
    for audit in stored.get("audits", {}).values():
        words += [audit["about"].get(key) for key in WORDED["about"]]
    return hashlib.sha256(json.dumps(words, sort_keys=True).encode()).hexdigest()


def manifest_checksum(stored: dict[str, Any]) -> str:
    """Hash all of a manifest but its checksums, however its JSON is laid out."""
    rest = {key: value for key, value in stored.items() if key not in ("checksum", "files")}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()
