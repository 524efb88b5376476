import gc
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from helpers import lacking
from hypothesis import HealthCheck, Phase, settings
from typer.testing import CliRunner

from faircube.cli.main import app

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    # Shrinking an example that runs whole audits takes minutes.
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# As the command does: with so many libraries loaded, each full collection is slow.
gc.set_threshold(200_000, 50, 100)

pytest_plugins = ["pages", "servers", "stores", "trino_server"]

ROOT = Path(__file__).parent.parent


# First, so that -m sees the marks.
# Each takes minutes. The other of these two engines, or a like test, covers the same SQL.
ONLY_IF_NAMED = (
    "test_a_refined_search[trino-amount]",
    "test_a_refined_search[trino-regression]",
    "test_a_refined_search[spark-raw]",
    "test_a_refined_search[spark-regression]",
    "test_challenges[spark-amount]",
    "test_challenges[trino-decision]",
    "test_regressions[spark-decision]",
    "test_discover_with_intersections_controls_and_headlines[trino]",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.option.keyword:
        items[:] = [item for item in items if item.name not in ONLY_IF_NAMED]
    quick = set()
    for item in items:
        if {"browser", "postgres", "spark", "minio"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if "trino" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.xdist_group("trino"))
        if item.get_closest_marker("one_quick_case") and not item.get_closest_marker("slow"):
            if item.function in quick:
                item.add_marker(pytest.mark.slow)
            quick.add(item.function)


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which may not all be shipped with the project."""
    folder = Path(os.environ.get("FAIRCUBE_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        lacking(f"no real data at {folder}; set FAIRCUBE_TEST_DATA")
    return folder.absolute()


@pytest.fixture
def cli(tmp_path):
    """Runs the command in a scratch folder, and checks its exit status.

    Starting Python takes a second, so it runs in this process unless a real one is the point:
    for a refusal, which the entry point words, with `process`, or with options for `subprocess`.
    """

    def run(*arguments, status=0, process=False, **more):
        arguments = [*map(str, arguments)]
        if process or more or status == 2:
            done = subprocess.run(
                [sys.executable, "-m", "faircube", *arguments],
                cwd=tmp_path,
                **{"capture_output": True, "text": True, **more},
            )
        else:
            with chdir(tmp_path):
                ran = CliRunner().invoke(
                    app, arguments, prog_name="faircube", catch_exceptions=False
                )
            done = subprocess.CompletedProcess(arguments, ran.exit_code, ran.stdout, ran.stderr)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in str(done.stderr)
        return done

    return run
