"""Which of a model's answers are favourable."""

import polars as pl

from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.errors import InputError, listed
from faircube.engine.models.outputs import decided_column
from faircube.engine.records.decision import Decision, decision_of
from faircube.engine.records.schema import Schema
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.frames import stored
from faircube.engine.sources.typed import typed_table


class Decider:
    """The decision can be read only once the first answers have shown their type."""

    def __init__(self, db: DuckDB, settings: Settings) -> None:
        self._db, self._settings = db, settings
        self.decision: Decision | None = None
        self._labels = self._good = pl.Series()

    def decided(self, answers: pl.DataFrame) -> pl.DataFrame:
        """The answers with the column `favourable`."""
        labels = answers["prediction"].unique().sort()
        if labels.dtype != self._labels.dtype or not labels.is_in(self._labels.implode()).all():
            self._labels, self._good = labels, self._favourable(labels)
        return answers.with_columns(favourable=pl.col("prediction").is_in(self._good.implode()))

    def _favourable(self, given: pl.Series) -> pl.Series:
        labels = given.to_frame(decided_column(self._settings))
        if self.decision is None:
            table = typed_table(self._db, stored(self._db, labels.head()), (), portable=False)
            self.decision = decision_of(self._settings.roles, Schema(self._db, table))
        assert self.decision
        sides = {"good": self.decision.favourable.sql, "bad": self.decision.adverse.sql}
        held = self._db.computed(labels, {name: f"({sql}) IS TRUE" for name, sql in sides.items()})
        if (unclear := given.filter(held["good"] == held["bad"])).len():
            raise InputError(
                f"The model's answer {listed(unclear, 3)} must be either favourable or adverse. "
                "Give one of --favourable and --adverse, with values of the answers' own type."
            )
        return given.filter(held["good"])
