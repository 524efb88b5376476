"""Makes a request so that it can be given up at once, has a time limit, and is tried again."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, wait
from typing import TypeVar

from faircube.engine.backends.aside import begun
from faircube.engine.errors import InputError

Reply = TypeVar("Reply")
# A request calls this with the size of each part of its reply.
Arrived = Callable[[int], None]

# A reply may fall this many seconds behind this pace, so a large one has all the time it needs.
SECONDS = 60
BYTES_A_SECOND = 5_000
CHUNK = 2**16
PAUSES = (0.25, 0.5, 1.0, 2.0)
_LONGEST_PAUSE = 30
_GLANCE = 0.1


class Dropped(InputError):
    """A request failed in a way that may pass. `pause` is what the server asked for."""

    pause: float = 0


class TooSlow(Exception):
    """A reply ran out of time twice."""


def patiently(request: Callable[[Arrived], Reply], closed: threading.Event) -> Reply:
    pauses, was_slow = list(PAUSES), False
    while True:
        try:
            return _in_time(request, closed)
        except TooSlow:
            if was_slow:
                raise
            was_slow = True
        except Dropped as error:
            if not pauses:
                raise
            closed.wait(max(pauses.pop(0), min(error.pause, _LONGEST_PAUSE)))


def _in_time(request: Callable[[Arrived], Reply], closed: threading.Event) -> Reply:
    """No library's read can be cut short, so it has a thread that nothing need wait for."""
    deadline, is_wanted = time.monotonic() + SECONDS, True

    def arrived(size: int) -> None:
        nonlocal deadline
        if not is_wanted:
            raise CancelledError
        deadline = min(deadline + size / BYTES_A_SECOND, time.monotonic() + SECONDS)

    if closed.is_set():
        raise CancelledError
    try:
        reply = begun(lambda: request(arrived))
        while not wait([reply], _GLANCE).done:
            if closed.is_set():
                raise CancelledError
            if time.monotonic() > deadline:
                raise TooSlow
        return reply.result()
    finally:
        is_wanted = False
