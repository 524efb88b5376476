"""Runs several audits of parts of the same records, and joins them in one result."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import polars as pl

from faircube.engine.audit.columns import identify
from faircube.engine.commands.audit_result import Audited
from faircube.engine.commands.results import (
    MOST_RECOUNTED,
    bands_note,
    bands_of,
    finish,
    with_roles,
)
from faircube.engine.errors import InputError, NothingToCompare
from faircube.engine.records.records import Records
from faircube.engine.result.data import ResultData
from faircube.engine.result.in_records import totals_in_records
from faircube.engine.result.manifest import About, SubAudit
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.verdicts import Verdict
from faircube.sql import quoting
from faircube.sql.records import recount_sql


@dataclass(frozen=True)
class _Done:
    audited: Audited
    words: str
    among: str
    notes: list[str]


@dataclass
class SubAudits:
    """`column` is that of the findings which names each row's audit."""

    everyone: Records
    column: str
    _done: dict[str, _Done] = field(default_factory=dict)
    _unaudited: list[str] = field(default_factory=list)

    def add(self, name: str, words: str, among: str, audit: Callable[[], Audited]) -> None:
        """`among` is the SQL of its records. If they hold nothing to compare, that is told."""
        log = self.everyone.db.log
        earlier = list(log.notes)
        with log.muted():
            try:
                one = self._named(audit(), name)
            except NothingToCompare as error:
                self._unaudited.append(f"{words}, as {error.problem}")
            except InputError as error:
                raise InputError(f"For {words}: {error}") from error
            else:
                bands = bands_note(one.records, {*one.unsaid, *bands_of(self.everyone)})
                notes = [note for note in (*log.notes, *bands) if note not in earlier]
                self._done[name] = _Done(one, words, among, notes)
            # An audit may put a note first, which muting alone would not take back.
            log.notes[:] = earlier

    def result(self, settings: Settings) -> ResultData:
        if not self._done:
            raise NothingToCompare("; ".join(self._unaudited), self.everyone.ledger.in_words())
        self._log()
        each = [done.audited for done in self._done.values()]
        tables = {
            name: pl.concat(
                [x.tables[name] for x in each if name in x.tables], how="diagonal_relaxed"
            )
            for name in dict.fromkeys(name for one in each for name in one.tables)
        }
        figures = {
            f"{figure}_{name.replace('-', '_')}": value
            for name, done in self._done.items()
            for figure, value in done.audited.figures.items()
        }
        derived = {"thresholds": each[0].derived["thresholds"]}
        if "comparisons" in each[0].derived:
            derived["comparisons"] = sum(one.derived["comparisons"] for one in each)
        about, chosen = self._about(), each[0].chosen
        data = finish(
            settings, self.everyone, tables, about, figures=figures, derived=derived, chosen=chosen
        )
        audits = {
            k: totals_in_records(_stored(x), self.everyone.steps) for k, x in self._done.items()
        }
        return replace(data, manifest=replace(data.manifest, audits=audits))

    def _named(self, one: Audited, name: str) -> Audited:
        """The audits have the same predicates, so the name goes into each id."""
        findings = one.tables["findings"]
        ids = identify(findings.select("id", audit=pl.lit(name)), one.records.db)
        renamed = pl.col("id").replace_strict(findings["id"], ids)
        tables = {
            key: table.with_columns(renamed) if "id" in table.columns and table.height else table
            for key, table in one.tables.items()
        }
        tables["findings"] = tables["findings"].select(
            "id", pl.lit(name).alias(self.column), pl.exclude("id")
        )
        strongest = ids.filter(findings["id"].is_in(one.about.strongest)).to_list()
        about = replace(with_roles(one.about, one.records), strongest=strongest)
        return replace(one, tables=tables, about=about)

    def _log(self) -> None:
        """Each audit's notes, those that all share once, and the SQL that recounts it."""
        db, every = self.everyone.db, [done.notes for done in self._done.values()]
        common = set(every[0]).intersection(*every) if len(every) > 1 else set()
        for done in self._done.values():
            db.log.notes.extend(x if x in common else f"For {done.words}: {x}" for x in done.notes)
            rows = [
                (who, whom, quoting.all_of(x for x in (done.among, where) if x != "TRUE"))
                for who, whom, where in done.audited.recount[:MOST_RECOUNTED]
            ]
            query = recount_sql(
                rows, done.audited.records.counted_sql, self.everyone.printed_weight
            )
            db.log.statements.append(db.printed(query))

    def _about(self) -> About:
        """What holds of the whole: all that a gate needs."""
        abouts = {done.words: done.audited.about for done in self._done.values()}
        each = list(abouts.values())
        estimators = {one.estimator for one in each}
        return About(
            phrases={sql: words for one in each for sql, words in one.phrases.items()},
            planned=list(dict.fromkeys(context for one in each for context in one.planned)),
            controls=each[0].controls,
            estimator=estimators.pop() if len(estimators) == 1 else None,
            worst=min(Verdict[str(one.worst).upper()] for one in each).name.lower(),
            significant=sum(one.significant for one in each),
            unaudited=self._unaudited,
            unjudged=[
                *self._unaudited,
                *(f"for {words}, {x}" for words, one in abouts.items() for x in one.unjudged),
            ],
            caveats=[f"for {words}, {x}" for words, one in abouts.items() for x in one.caveats],
        )


def _stored(done: _Done) -> SubAudit:
    one = done.audited
    return SubAudit(
        among=done.among,
        counted=one.records.counted_sql,
        records=one.records.ledger,
        bands=bands_of(one.records),
        figures=one.figures,
        derived={name: value for name, value in one.derived.items() if name != "thresholds"},
        about=one.about,
    )
