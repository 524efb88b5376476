"""A million probes of a scikit-learn pipeline, against its own time on the same batches.

The command's start-up is the time that it takes to probe two records.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import faircube
from faircube.engine.demos import DEMOS

ADULT = DEMOS["adult"].source
ROLES: dict[str, Any] = {"protected": ["sex", "race", "age"], "favourable": "prediction=1"}
PROFILES = 25_000


def trained(classifier: Any) -> Any:
    records = pd.read_parquet(ADULT)
    inputs = records.drop(columns="income")
    texts = [name for name in inputs if inputs[name].dtype != "int64"]
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, texts), remainder=StandardScaler())
    return make_pipeline(columns, classifier).fit(inputs, records["income"] == ">50K")


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def command(model: Path, profiles: int) -> None:
    arguments = [sys.executable, "-m", "faircube", "probe", str(ADULT), "--model", str(model)]
    arguments += ["--trust-pickle", "--favourable", ROLES["favourable"], f"--profiles={profiles}"]
    arguments += [f"--protected={column}" for column in ROLES["protected"]]
    subprocess.run(arguments, check=True, capture_output=True)


def batches_of(pipeline: Any) -> list[pd.DataFrame]:
    batches = []

    def watched(frame: pd.DataFrame) -> Any:
        batches.append(frame)
        return pipeline.predict(frame)

    options = {"model_inputs": list(pipeline.feature_names_in_), "model_frame": "pandas"}
    faircube.probe(ADULT, model=watched, profiles=PROFILES, **options, **ROLES)
    return batches


def against_the_model(pipeline: Any, runs: int) -> None:
    batches = batches_of(pipeline)
    with tempfile.TemporaryDirectory() as folder:
        [saved] = joblib.dump(pipeline, Path(folder, "pipeline.joblib"))
        sides: list[Callable[[], object]] = [
            partial(command, saved, 2),
            partial(command, saved, PROFILES),
            lambda: [pipeline.predict(batch) for batch in batches],
            partial(faircube.probe, ADULT, model=pipeline, profiles=PROFILES, **ROLES),
        ]
        rounds = [[seconds(side) for side in sides] for _ in range(runs)]
    start_up, _, own, _ = map(statistics.median, zip(*rounds, strict=True))
    print(f"  {type(pipeline[-1]).__name__}: {sum(map(len, batches)):,} calls take it {own:.2f} s")
    for name, ratios in {
        f"the command, less {start_up:.2f} s of start-up": [(b - a) / c for a, b, c, _ in rounds],
        "faircube.probe, with nothing taken off": [d / c for *_, c, d in rounds],
    }.items():
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"    {name}: {statistics.median(ratios):.2f} x (median of {runs}; {spread})")


if __name__ == "__main__":
    if sys.argv[1:]:
        model = lambda frame: frame["age"] + 9 * (frame["sex"] == "Male").cast(int) > 45  # noqa: E731
        probed = faircube.probe(ADULT, model=model, profiles=sys.argv[1], **ROLES)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(f"  k = {probed.figures['k']:,}: {probed.figures['calls']:,} calls, {peak:.2f} GB")
    else:
        print("\nPeak memory of a probe", flush=True)
        for k in ("5000", "15000", "all"):
            subprocess.run([sys.executable, __file__, k], check=True)
        print("Probing Adult")
        against_the_model(trained(LogisticRegression(max_iter=500)), 15)
        against_the_model(trained(HistGradientBoostingClassifier(random_state=0)), 3)
