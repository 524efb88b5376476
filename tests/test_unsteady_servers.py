"""A server that fails once is asked again, and one that is slow holds no one up."""

import io
import os
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from helpers import slow

import faircube
from faircube.engine.storage import patience

ROLES = {"adverse": "denied=true", "protected": "sex=F"}
ROWS = 100_000
schemes = pytest.mark.parametrize(
    "unsteady", ["web", *map(slow, ["s3", "gs", "az"])], indirect=True
)


@pytest.fixture
def url(unsteady, monkeypatch):
    """Of 800 kB, nearly all in a column that is needed."""
    monkeypatch.setattr(patience, "PAUSES", (0,) * len(patience.PAUSES))
    n = np.arange(ROWS)
    frame = pl.DataFrame({"sex": np.where(n % 2, "F", "M"), "denied": n % 4 == 1})
    frame.with_columns(x=np.random.default_rng(1).random(ROWS)).write_parquet(file := io.BytesIO())
    unsteady.put("loans.parquet", file.getvalue())
    return f"{unsteady.url}/loans.parquet"


def assert_read(url):
    found = faircube.measure(url, where="x >= 0", **ROLES).findings
    assert found.select("a1", "n1", "a2", "n2").rows() == [(ROWS / 4, ROWS / 2, 0, ROWS / 2)]


def on_pages(site, fault, times):
    """The footer is asked for first, and then the pages, from the file's first byte."""
    ranges, left = [], iter(range(times))
    site.before = ranges.append
    is_pages = lambda: str(ranges[-1]).startswith("bytes=0-") and ranges[-1] != "bytes=0-0"  # noqa: E731
    site.fault = lambda _: fault if is_pages() and next(left, None) is not None else None
    return lambda: sum(str(x).startswith("bytes=0-") and x != "bytes=0-0" for x in ranges)


@schemes
@pytest.mark.parametrize("fault", ["cut", 503, *map(slow, ["drop", 429])])
def test_a_passing_fault_changes_nothing(unsteady, url, fault):
    tries = on_pages(unsteady, fault, 1)
    assert_read(url)
    # Google's and Azure's library goes on from where it was cut off.
    assert tries() == (1 if fault == "cut" and url.startswith(("gs", "az")) else 2)


@pytest.mark.slow
@pytest.mark.parametrize("unsteady", ["az"], indirect=True)
@pytest.mark.parametrize("fault", ["cut", "drop", 503])
def test_a_listing_is_asked_for_again(unsteady, url, fault):
    unsteady.fault = {1: fault}.get
    assert_read(url.removesuffix("loans.parquet"))


@pytest.mark.parametrize("unsteady", ["web"], indirect=True)
def test_a_lasting_fault_is_tried_five_times_and_a_refusal_once(unsteady, url):
    for fault, said, count in ((503, "answered 503", 5), (400, "answered 400", 1)):
        tries = on_pages(unsteady, fault, 99)
        with pytest.raises(faircube.InputError, match=said):
            assert_read(url)
        assert tries() == count
    unsteady.has_ranges, unsteady.fault = False, {len(unsteady.asked) + 1: "cut"}.get
    assert_read(url)


@pytest.mark.slow
@schemes
def test_a_time_limit_stops_a_trickle_and_not_a_long_download(unsteady, url, monkeypatch):
    monkeypatch.setattr(patience, "SECONDS", 1)
    on_pages(unsteady, "steady", 1)
    assert_read(url)
    for fault in ("slow head", "slow body"):
        on_pages(unsteady, fault, 2)
        with pytest.raises(faircube.InputError, match="too slow"):
            assert_read(url)


@pytest.mark.slow
@schemes
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_waits_for_no_server(unsteady, url, ending, tmp_path):
    if ending == signal.SIGINT:
        unsteady.fault, is_waiting = lambda _: "slow head", lambda: unsteady.asked
    else:
        is_waiting = on_pages(unsteady, "slow body", 9)
    with subprocess.Popen(
        [sys.executable, "-m", "faircube", "count", url],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
    ) as process:
        try:
            while not is_waiting() and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(ending)
            errors = process.communicate(timeout=10)[1]
        finally:
            process.kill()
    assert (process.returncode, errors, list(tmp_path.iterdir())) == (130, b"", [])
