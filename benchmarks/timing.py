"""Times whole processes side by side, and checks that their counts agree."""

import ast
import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from inputs import WORK, in_duckdb

OUTPUT = WORK / "output.parquet"


@dataclass
class Side:
    """One command. Sides that name the same `counts` must give the same checksum.

    One that is to be refused names a part of the message in `refusal`.
    """

    name: str
    command: list[object]
    counts: str | None = None
    refusal: str | None = None
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    checksum: tuple[int, ...] = ()

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def run(self) -> None:
        OUTPUT.unlink(missing_ok=True)
        with (
            tempfile.TemporaryFile("w+") as out,
            tempfile.TemporaryFile("w+") as err,
            # For the audit.toml that `inspect` writes.
            tempfile.TemporaryDirectory() as folder,
        ):
            started = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, self.command)), stdout=out, stderr=err, cwd=folder
            )
            _, status, usage = os.wait4(process.pid, 0)
            self.seconds.append(time.perf_counter() - started)
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            said = err.read()
            if self.refusal and self.refusal not in " ".join(said.split()):
                raise SystemExit(f"{self.name} was not refused as expected:\n{said}")
            if process.returncode and not self.refusal:
                raise SystemExit(f"{self.name} failed:\n{said}")
            self.peak_bytes = max(self.peak_bytes, usage.ru_maxrss * 1024)
            if not self.checksum:
                self.checksum = _checksum(OUTPUT, out.read(), self.counts)


def compare(title: str, sides: list[Side], runs: int) -> None:
    """Print each side's median, with its ratio to the first's. Turns alternate, to share noise."""
    for _ in range(runs):
        for side in sides:
            side.run()
    print(f"\n{title} (median of {runs})")
    for side in sides:
        if side.counts and any(
            o.checksum != side.checksum for o in sides if o.counts == side.counts
        ):
            raise SystemExit(f"The counts differ: {[(each.name, each.checksum) for each in sides]}")
        rows = f"{side.checksum[0]:,} rows" if side.checksum else ""
        print(
            f"  {side.name:<28}{side.median:8.2f} s {side.median / sides[0].median:7.2f} x"
            f"{side.peak_bytes / 1e9:7.2f} GB  {rows}",
            flush=True,
        )


def _checksum(output: Path, printed: str, counts: str | None) -> tuple[int, ...]:
    if output.exists():
        sums = ", SUM(a1), SUM(n1), SUM(a2), SUM(n2)" if counts else ""
        return tuple(ast.literal_eval(in_duckdb(f"SELECT COUNT(*){sums} FROM '{output}'"))[0])
    return tuple(json.loads(printed.splitlines()[-1]).values()) if counts else ()
