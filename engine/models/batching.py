"""Puts frames to a model in batches, within a budget and a time limit."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.lookahead import looking_ahead
from faircube.engine.models.model import Model, ModelFault, too_slow
from faircube.engine.models.validation import Labels, read_answers
from faircube.engine.models.worker import Worker
from faircube.engine.progress import Progress
from faircube.engine.settings.settings import Settings

Job = TypeVar("Job")


@dataclass(frozen=True)
class _Batch:
    number: int
    first: int
    last: int
    answers: Future[pl.DataFrame]


def check_calls(planned: int, most: int, otherwise: str) -> None:
    """A call is one record put to the model."""
    if planned > most:
        raise InputError(
            f"This takes {planned:,} model calls, and --max-calls is {most:,}. "
            f"Raise it, or {otherwise}. The model was not called."
        )


@contextmanager
def asking(model: Model, settings: Settings, planned: int, progress: Progress) -> Iterator[Asker]:
    """`planned` is the most calls that there will be."""
    # What a model prints must not land among the findings.
    with redirect_stdout(sys.stderr), Worker(model.patience) as worker:
        yield Asker(model, settings, planned, progress, worker)


class Asker:
    """Asks a model. The model gets one batch at a time, in order, and none after a failure."""

    def __init__(
        self, model: Model, settings: Settings, planned: int, progress: Progress, worker: Worker
    ) -> None:
        self.calls, self.labels = 0, Labels(model, settings)
        self.batch = settings.modelling.batch_size or model.batch
        self._model, self._planned, self._worker = model, planned, worker
        self._weighed, self._progress = settings.probing.confidence, progress
        self._batches = self._answered = 0

    def ask(self, frame: pl.DataFrame) -> pl.DataFrame:
        return self._received(self._sent(frame))

    def stream(
        self, jobs: Iterable[tuple[Job, pl.DataFrame]]
    ) -> Iterator[tuple[Job, pl.DataFrame]]:
        """Each job with its frame's answers. The model is by then at work on the next one."""

        def sent() -> Iterator[tuple[Job, list[_Batch]]]:
            for job, frame in jobs:
                yield job, self._sent(frame)
                if self._worker.has_stopped:
                    return

        for job, batches in looking_ahead(sent(), 1 if self._model.patience else 0):
            yield job, self._received(batches)

    def _sent(self, frame: pl.DataFrame) -> list[_Batch]:
        batches = []
        # Not `select`, which takes a name such as ^x$ or * for a pattern.
        inputs = pl.DataFrame([frame.get_column(name) for name in self._model.inputs or ()])
        for rows in inputs.iter_slices(self.batch):
            answers = self._worker.submit(partial(self._checked, self._converted(rows), len(rows)))
            self._batches += 1
            first, self.calls = self.calls + 1, self.calls + len(rows)
            batches.append(_Batch(self._batches, first, self.calls, answers))
            if self._worker.has_stopped:
                break
        return batches

    def _converted(self, rows: pl.DataFrame) -> Callable[[], object]:
        """Done ahead of the batch's turn. One that fails is left to fail in its turn."""
        try:
            given = self._model.convert(rows)
        except Exception:
            return partial(self._model.convert, rows)
        return lambda: given

    def _checked(self, given: Callable[[], object], rows: int) -> pl.DataFrame:
        self._progress(f"Asking the model: {self._answered:,} of {self._planned:,} calls")
        try:
            reply = self._model.answer(given())
        except (ModelFault, KeyboardInterrupt):
            raise
        except BaseException as error:
            said = " ".join(str(error).split())[:300].rstrip(".")
            raise ModelFault(f"raised {type(error).__name__}: {said}") from error
        answers = read_answers(reply, rows, weighed=self._weighed)
        self.labels.check(answers["prediction"])
        self._answered += rows
        return answers

    def _received(self, batches: list[_Batch]) -> pl.DataFrame:
        return pl.concat(map(self._awaited, batches), how="vertical_relaxed")

    def _awaited(self, batch: _Batch) -> pl.DataFrame:
        try:
            if not self._worker.ends_in_time(batch.answers):
                raise too_slow(self._model.patience)
            return batch.answers.result()
        except ModelFault as fault:
            raise InputError(
                f"In batch {batch.number} (calls {batch.first:,} to {batch.last:,}) the model "
                f"{fault}. No result is given."
            ) from fault.__cause__
