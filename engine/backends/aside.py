"""Calls on threads of their own, so that Ctrl-C never waits for a driver or its server."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import TypeVar

Outcome = TypeVar("Outcome")


def begun(call: Callable[[], Outcome]) -> Future[Outcome]:
    """Start a call. A daemon, unlike a pool's thread, does not keep the process alive."""
    future: Future[Outcome] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def awaited(future: Future[Outcome]) -> Outcome:
    """Wait in short spells, since a signal that reaches another thread does not end a wait."""
    while wait([future], 0.1).not_done:
        pass
    return future.result()
