"""How the command ends. Exit 1 means only that a gate was met; any failure is one message and 2."""

import errno
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import typer

from faircube.cli.help import HelpfulGroup
from faircube.cli.streams import drop_stdout, open_streams
from faircube.engine.errors import FaircubeError
from faircube.engine.files import escape_controls
from faircube.engine.full_disks import not_written
from faircube.engine.version import VERSION

_FAILED, _INTERRUPTED = 2, 130
_CLEANING_SECONDS, _EXIT_SECONDS = 5, 0.3
_OF_WRITING = (None, errno.EPIPE, errno.EBADF, errno.EIO, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class GateMet(typer.Exit):
    """The gate of --fail-on failed, or `verify` differed. Nothing else can exit 1."""

    def __init__(self) -> None:
        super().__init__(1)


class Commands(HelpfulGroup):
    """Makes Typer's own endings keep to those rules."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The options for completion end by sys.exit, or with 1 if the shell is unknown."""
        try:
            return super().parse_args(ctx, args)
        except SystemExit as ending:
            raise typer.Exit(_FAILED if ending.code else 0) from None
        except typer.Exit as ending:
            raise typer.Exit(_FAILED if ending.exit_code else 0) from None

    def invoke(self, ctx: Any) -> Any:
        """Typer takes any EOFError for a user who gave up at a prompt, and there are none."""
        try:
            return super().invoke(ctx)
        except EOFError as error:
            raise RuntimeError(f"EOFError: {error}") from error


def run_to_the_end(work: Callable[[], object]) -> NoReturn:
    open_streams()
    signals = _catch_signals()
    try:
        status = _status_of(work)
        sys.stdout.flush()
    # A panic in Polars is not an Exception.
    except BaseException as error:
        drop_stdout()
        # A library may have turned the interruption into an error of its own.
        if signals or isinstance(error, KeyboardInterrupt):
            sys.exit(_INTERRUPTED)
        if os.environ.get("FAIRCUBE_TRACEBACK"):
            traceback.print_exc()
        print(f"Error: {escape_controls(_message(error))}", file=sys.stderr)
        sys.exit(_FAILED)
    finally:
        if signals:
            # Our own cleaning is done. A driver's, at exit, may wait long for its server.
            leaving = threading.Timer(_EXIT_SECONDS, os._exit, [_INTERRUPTED])
            leaving.daemon = True
            leaving.start()
    sys.exit(status)


def _status_of(work: Callable[[], object]) -> int:
    try:
        work()
    except SystemExit as ending:
        cause = ending.__context__
        if isinstance(cause, GateMet):
            return 1
        if isinstance(cause, typer.Exit) or ending.code == _FAILED:
            return int(ending.code or 0)
        # Typer and Rich exit 1 on a closed pipe.
        if isinstance(cause, OSError):
            raise cause from None
        raise
    return 0


def _catch_signals() -> list[float]:
    """Each ends the run as Ctrl-C does, so that its files are removed. Gives their times."""
    times: list[float] = []

    def interrupt(*_: object) -> None:
        # A second signal must not cut short the cleaning up after the first.
        if not times or time.monotonic() - times[-1] > _CLEANING_SECONDS:
            times.append(time.monotonic())
            raise KeyboardInterrupt

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and nohup asks that it be ignored.
        with suppress(AttributeError):
            if signal.getsignal(number := getattr(signal, name)) is not signal.SIG_IGN:
                signal.signal(number, interrupt)
    return times


def _message(error: BaseException) -> str:
    if isinstance(error, FaircubeError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {str(error.filename)[:300]}: {error.strerror}."
    if isinstance(error, OSError) and error.errno in _OF_WRITING:
        return str(not_written("write the output", error))
    said = " ".join(str(error).split())[:300].rstrip(".")
    *_, last = traceback.extract_tb(error.__traceback__)
    way_out = (
        " It ran out of memory: a lower --memory-limit, --threads or --depth may get round it."
        if isinstance(error, MemoryError)
        else ""
    )
    return (
        f"This is a fault in faircube {VERSION}, and says nothing of your data: "
        f"{type(error).__name__}{said and ': '}{said} ({Path(last.filename).name}, line "
        f"{last.lineno}).{way_out} Please report it; FAIRCUBE_TRACEBACK=1 prints the details."
    )
