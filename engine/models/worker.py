"""The thread on which a model is called, so that a hang can be given up on."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

Outcome = TypeVar("Outcome")


class Worker:
    """Runs tasks in turn until one fails. With no `patience` they run at once, on this thread."""

    def __init__(self, patience: float) -> None:
        self.has_stopped = False
        self._patience, self._is_hung = patience, False
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        # A daemon, unlike a pool's thread, does not keep the process alive when it hangs.
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Worker:
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.has_stopped = True
        self._tasks.put(None)
        # The caller must not get control back while its model is still in use.
        if not (self._is_hung or kind is KeyboardInterrupt):
            self._thread.join(self._patience)

    def submit(self, task: Callable[[], Outcome]) -> Future[Outcome]:
        outcome: Future[Outcome] = Future()
        if self._patience:
            self._tasks.put((task, outcome))
        else:
            self._run(task, outcome)
        return outcome

    def ends_in_time(self, outcome: Future[Any]) -> bool:
        """Wait for a task, those before it being done."""
        self._is_hung = not wait([outcome], self._patience).done
        return not self._is_hung

    def _work(self) -> None:
        while not self.has_stopped and (task := self._tasks.get()):
            self._run(*task)

    def _run(self, task: Callable[[], Outcome], outcome: Future[Outcome]) -> None:
        try:
            outcome.set_result(task())
        except BaseException as error:
            self.has_stopped = True
            outcome.set_exception(error)
