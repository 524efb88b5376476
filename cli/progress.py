"""Progress on stderr, shown only once the work has proved to be long."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from faircube.engine.files import escape_controls
from faircube.engine.progress import Progress


@contextmanager
def progress_line() -> Iterator[Progress]:
    """A terminal gets one line, rewritten as work goes on. A log gets a line now and then."""
    doing, done = ["Starting"], threading.Event()
    started, is_terminal = time.monotonic(), sys.stderr.isatty()

    def tick() -> None:
        shown = False
        while not done.wait((0.2 if shown else 1) if is_terminal else 10):
            status = f"{escape_controls(doing[0])[:64]} ({time.monotonic() - started:.0f} s)"
            sys.stderr.write(f"\r\x1b[K{status}" if is_terminal else f"{status}\n")
            sys.stderr.flush()
            shown = True
        if shown and is_terminal:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()

    def report(now: str) -> None:
        doing[0] = now

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield report
    finally:
        done.set()
        ticker.join()
