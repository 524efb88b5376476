"""The command line and the two processes of a benchmark that runs simulations over seeds."""

import sys
from collections.abc import Callable, Collection
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context
from typing import NoReturn


def run(table: Callable[[Executor, int, set[str]], list[str]], names: Collection[str]) -> NoReturn:
    """Read `[SEEDS] [NAME]...`, print the `table`, and exit 1 if it gives any missed targets."""
    seeds, wanted = int(sys.argv[1]) if sys.argv[1:] else 100, set(sys.argv[2:])
    if unknown := wanted - set(names):
        raise SystemExit(f"No {unknown.pop()}. Choose from: {' '.join(names)}")
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        missed = table(pool, seeds, wanted)
    raise SystemExit(f"Short of their targets: {', '.join(missed)}" if missed else 0)
