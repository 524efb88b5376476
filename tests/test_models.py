import itertools
import json
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import polars as pl
import pytest
from helpers import COUNTS, as_keywords, assert_recounts, counts_of, simulated, squeezed
from polars.testing import assert_frame_equal
from test_probe import people

import faircube
from faircube.engine.settings.bundled import bundled_file

ROLES = {"favourable": "prediction=1", "protected": "sex"}
TEXTS = ["education", "marital_status", "relationship", "race", "sex"]
TEXTS += ["workclass", "occupation", "native_country"]
NUMBERS = ["age", "fnlwgt", "education_num", "hours_per_week", "capital_gain", "capital_loss"]


@pytest.fixture(scope="module")
def adult():
    return pl.read_parquet(bundled_file("demo:adult")).drop_nulls().head(6000)


@pytest.fixture(scope="module")
def pipeline(adult):
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, TEXTS), (StandardScaler(), NUMBERS))
    rich = (adult["income"] == ">50K").cast(int).to_numpy()
    inputs = adult[TEXTS + NUMBERS].to_pandas()
    return make_pipeline(columns, LogisticRegression(max_iter=500)).fit(inputs, rich)


@contextmanager
def serving(reply):
    """A real server on loopback. `reply` gives a status, headers and a body for a request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            records = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["records"]
            status, headers, body = reply(pl.DataFrame(records), self.headers)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            for piece in body if isinstance(body, Iterator) else [json.dumps(body).encode()]:
                self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/predict"
        finally:
            server.shutdown()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_one_pipeline_gives_one_answer_by_every_road(adult, pipeline, tmp_path):
    import joblib
    import skops.io
    from skl2onnx import to_onnx

    inputs = adult[TEXTS + NUMBERS].cast(dict.fromkeys(NUMBERS, pl.Float32)).to_pandas()
    onnx = to_onnx(pipeline, inputs.head(1).astype(dict.fromkeys(TEXTS, object)))
    (tmp_path / "m.onnx").write_bytes(onnx.SerializeToString())
    skops.io.dump(pipeline, tmp_path / "m.skops")
    joblib.dump(pipeline, tmp_path / "m.joblib")

    def run(model, **more):
        options = {**ROLES, "protected": ["sex", "race"], "model_inputs": TEXTS + NUMBERS}
        return faircube.probe(adult, model=model, profiles=300, depth=0, **options, **more)

    expected = run(pipeline, confidence=True)
    assert expected.figures["fairness"] > 0

    def predict(frame):
        return pipeline.predict(frame.to_pandas())

    with serving(lambda frame, _: (200, {}, {"predictions": predict(frame).tolist()})) as url:
        for model in (predict, tmp_path / "m.skops", url):
            found = run(model)
            assert_frame_equal(found.findings[:, :8], expected.findings[:, :8])
            assert found.figures["stability"] == expected.figures["stability"]
    by_onnx = run(tmp_path / "m.onnx", confidence=True).figures
    for name in ("fairness", "stability", "confidence_fairness"):
        assert by_onnx[name] == pytest.approx(expected.figures[name], abs=1 / 300)
    with pytest.raises(faircube.InputError, match=as_keywords("add --trust-pickle")):
        run(tmp_path / "m.joblib")
    assert run(tmp_path / "m.joblib", trust_pickle=True).figures["k"] == 300

    by_hand = adult.with_columns(prediction=predict(adult))
    assert_frame_equal(
        faircube.measure(adult, model=pipeline, **ROLES).findings,
        faircube.measure(by_hand, **ROLES).findings,
    )


def rich(frame):
    return (frame["income"] > 50).cast(int)


@pytest.mark.slow
def test_a_busy_endpoint_is_asked_again(monkeypatch):
    monkeypatch.setenv("FAIRCUBE_MODEL_HEADERS", "Authorization: Bearer s3cret\nX-Team: audit")
    times = []

    def reply(frame, headers):
        assert (headers["Authorization"], headers["X-Team"]) == ("Bearer s3cret", "audit")
        times.append(time.monotonic())
        if len(times) == 1:
            return 429, {"Retry-After": "1"}, {}
        return 200, {}, {"predictions": rich(frame).to_list()}

    with serving(reply) as url:
        result = faircube.measure(people(), model=f"{url}?key=s3cret", model_timeout=9, **ROLES)
    assert len(times) >= 2 and times[1] - times[0] >= 1
    assert_frame_equal(result.findings, faircube.measure(people(), model=rich, **ROLES).findings)
    assert "s3cret" not in json.dumps(result.settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {}, {"predictions": [1, 0]}), "returned 2 predictions for 100 records"),
        ((200, {}, ["?"]), "not JSON such as"),
        ((429, {"Retry-After": "3600"}, {}), "asks for a wait of 3,600 s"),
        ((503, {}, {}), "HTTP 503, in each of 4 tries"),
        ((401, {}, {}), "FAIRCUBE_MODEL_HEADERS"),
        ((307, {"Location": "/elsewhere"}, {}), "HTTP 307"),
        (None, "no answer in 0.05 s"),
        ((503, {"Retry-After": "60"}, {}), "HTTP 503.* for another try"),
    ],
)
def test_an_endpoint_that_fails_stops_the_run(reply, message):
    options = {"batch_size": 100, "model_timeout": 5 if reply else 0.05, **ROLES}
    with (
        serving(lambda *_: reply or time.sleep(0.3)) as url,
        pytest.raises(faircube.InputError, match=f"In batch 1 .*{message}") as raised,
    ):
        faircube.measure(people(), model=f"{url}?key=s3cret", **options)
    assert "s3cret" not in str(raised.value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda f: 1 / 0, "raised ZeroDivisionError"),
        (lambda f: sys.exit(), "raised SystemExit"),
        (lambda f: time.sleep(2), "no answer in 0.5 s"),
        (lambda f: rich(f)[1:], "returned 99 predictions for 100 records"),
        (lambda f: rich(f).shift(), "no prediction"),
        (lambda f: np.full(len(f), np.nan), "no prediction"),
        (lambda f: rich(f) - 1, "unknown labels"),
        (lambda f: rich(f).cast(str), "after numbers"),
        (lambda f: [1, "no"] * 50, "mixed types"),
        (lambda f: np.ones((len(f), 2)), "not one prediction a record"),
        (lambda f: None, "not one prediction a record"),
    ],
)
@pytest.mark.parametrize("command", [faircube.measure, faircube.probe])
def test_a_failure_is_never_a_decision(command, fault, message):
    models = iter([lambda frame: np.arange(len(frame)) % 2, fault])
    with pytest.raises(faircube.InputError, match=f"In batch 2 .calls 101 to 200.*{message}"):
        command(
            people(), model=lambda f: next(models)(f), batch_size=100, model_timeout=0.5, **ROLES
        )


@pytest.mark.parametrize("fails", [False, True])
def test_a_model_gets_one_batch_at_a_time_and_none_once_the_run_has_stopped(fails):
    events = []

    def model(frame):
        events.append(("start", threading.get_ident()))
        time.sleep(0.02)
        events.append(("end", threading.get_ident()))
        return 1 / 0 if fails and len(events) == 6 else rich(frame)

    # With no failure, the decision proves unreadable while the model is at its next chunk.
    options = {**ROLES, "favourable": "prediction=yes", "labels": "0,1", "profiles": "all"}
    with pytest.raises(faircube.InputError, match="In batch 3 " if fails else "favourable or"):
        faircube.probe(people(n=9000), model=model, batch_size=2000, **options)
    at_the_end = list(events)
    time.sleep(0.1)
    thread = events[0][1]
    assert events == at_the_end == [("start", thread), ("end", thread)] * (len(events) // 2)
    assert len(events) == 6 or not fails


@pytest.mark.parametrize("form", [np.asarray, pl.Series])
@pytest.mark.parametrize("kind", [np.int64, np.float64, bool])
@pytest.mark.one_quick_case
def test_a_model_may_write_every_batch_into_one_array(form, kind):
    held = np.zeros(100, dtype=kind)

    def model(frame):
        held[: len(frame)] = rich(frame)
        return form(held[: len(frame)])

    found, expected = (
        faircube.measure(people(), model=each, batch_size=100, **ROLES) for each in (model, rich)
    )
    assert_frame_equal(found.findings, expected.findings)


def test_a_model_gets_the_records_own_values_once_each():
    frame = people().with_columns(
        pl.col("race").cast(pl.Categorical), day=pl.date(2020, 1, 1), rate=pl.lit(0.7, pl.Float32)
    )
    seen = []
    faircube.count(
        pl.concat([frame, frame]),
        model=lambda batch: seen.append(batch) or rich(batch),
        where=["region=north", "prediction >= 0"],
        **ROLES,
    )
    expected = frame.filter(region="north").unique()
    assert_frame_equal(pl.concat(seen), expected, check_row_order=False)


def test_a_pandas_source_gives_pandas_batches_that_may_be_reordered():
    frame = people().to_pandas().astype({"race": "category"})

    def model(batch):
        assert batch["race"].dtype == frame["race"].dtype
        return next(ways)(batch)["income"] > 50

    ways = itertools.cycle(
        [
            lambda f: f.sort_values("age"),
            lambda f: f.set_index(f.age.rank(method="first").astype(int) - 1),
        ]
    )

    found, expected = (
        faircube.measure(frame, model=m, batch_size=99, **ROLES) for m in (model, "sql:income > 50")
    )
    assert_frame_equal(found.findings, expected.findings)


@pytest.mark.slow
def test_every_auditing_command_takes_a_model(cli, tmp_path):
    people().write_csv(tmp_path / "people.csv")
    (tmp_path / "lender.py").write_text(
        "def decide(frame):\n    print('noise')\n    return frame['income'] > 50\n"
    )
    roles = ["--favourable", "prediction=true", "--protected", "sex", "--format", "csv"]
    outputs = {
        cli("discover", "people.csv", "--model", model, *roles).stdout
        for model in ("lender.py:decide", "lender:decide", "sql:income > 50")
    }
    assert len(outputs) == 1
    result = faircube.count(tmp_path / "people.csv", model="sql:income > 50", **ROLES)
    assert_recounts(result, "NOT prediction")
    chances = people().with_columns(p=(pl.col("sex") == "F").cast(float))
    bounded = faircube.indirect(chances, model=rich, favourable="prediction=1", probability="F=p")
    assert bounded.findings["p1_lower"][0] == pytest.approx(
        result.findings["a1"][0] / result.findings["n1"][0]
    )


def test_a_model_in_a_file_of_settings_runs_only_when_the_user_says_so(tmp_path):
    people().write_csv(tmp_path / "people.csv")
    (tmp_path / "m.py").write_text(
        "open(__file__ + '.ran', 'w').close()\ndef f(frame): return frame['income'] > 50\n"
    )
    audit = tmp_path / "audit.toml"
    audit.write_text('source = "people.csv"\nmodel = "m.py:f"\n')
    with pytest.raises(faircube.InputError, match=as_keywords("add --run-model")):
        faircube.measure(audit, **ROLES)
    assert not (tmp_path / "m.py.ran").exists()
    assert faircube.measure(audit, run_model=True, **ROLES).findings.height == 2
    audit.write_text(audit.read_text() + "run_model = true\n")
    with pytest.raises(faircube.InputError, match="cannot set run_model"):
        faircube.measure(audit, **ROLES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "sql:CASE WHEN age > 30 THEN 1 END"}, "gives NULL for"),
        ({"model": "nowhere.skops"}, "no file nowhere.skops"),
        ({"model": "no_such_module:f"}, "ModuleNotFoundError"),
        ({"model": "what is this"}, "cannot tell what"),
        ({"model": 5}, "cannot predict"),
        ({"model": rich, "define": "prediction=1"}, "--model-column"),
        ({"model": "sql:age % 3", "labels": "0,1"}, "unknown labels: '2'"),
        ({"compare": "race=a", "favourable": "age=30"}, "needs --model"),
    ],
)
def test_bad_models(options, message):
    with pytest.raises(faircube.InputError, match=as_keywords(message)):
        faircube.measure(people(), **ROLES | options)


def test_compare_says_what_a_model_inherited_removed_and_added():
    def table(*pockets):
        return simulated(5, 30_000, lambda x, f: 0.2 + 0.4 * f * np.isin(x[0], pockets), 3, 4)

    frame = table(0, 1).with_columns(score=table(0, 2)["denied"])
    frame = frame.with_columns(pl.when(pl.int_range(pl.len()) >= 9).then("denied").alias("denied"))
    options = {"protected": "female=true", "depth": 1, "ignore": "score", "search": "complete"}
    result = faircube.discover(
        frame, model="sql:score", adverse="prediction=1", compare="denied=true", **options
    )
    change = dict(result.findings["context", "change"].rows())
    assert [change[f'"x0" = {v}'] for v in range(4)] == ["inherited", "removed", "added", None]
    assert result.records["set_aside"]["unknown_decision"] == 9
    recorded = faircube.discover(frame, adverse="denied=true", **options).findings.sort("id")
    beside = result.findings.sort("id").select("recorded_a1", "n1", "recorded_a2", "n2")
    assert beside.rows() == recorded[COUNTS].rows()
    assert "1 removed, 1 added" in squeezed(result)


def applicants():
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], 400)
    income = rng.normal(50, 10, 400) + 8 * (sex == "M")
    return pl.DataFrame({"sex": sex, "debt": rng.normal(50, 10, 400), "net income": income})


def favoured(frame, held):
    """The counts of `measure` for sex=F, when `held` marks the adverse records."""
    women = (frame["sex"] == "F").to_numpy()
    return held[women].sum(), women.sum(), held[~women].sum(), (~women).sum()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_cut_off_takes_the_probability_and_not_the_label(tmp_path):
    from skl2onnx import to_onnx
    from sklearn.linear_model import LogisticRegression

    frame = applicants()
    inputs = frame.drop("sex").to_pandas()
    model = LogisticRegression(C=0.001).fit(inputs, (inputs["net income"] > 55).astype(int))
    (tmp_path / "m.onnx").write_bytes(to_onnx(model, inputs.to_numpy("f4")).SerializeToString())
    expected = favoured(frame, model.predict_proba(inputs)[:, 1] > 0.3)
    for spec in (model, str(tmp_path / "m.onnx")):
        roles = {"model": spec, "model_inputs": "debt,net income", "protected": "sex=F"}
        with pytest.raises(faircube.InputError, match=r"prediction_probability > 0\.3"):
            faircube.measure(frame, adverse="prediction > 0.3", **roles)
        result = faircube.measure(frame, adverse="prediction_probability > 0.3", **roles)
        assert counts_of(result) == expected
    roles = {"model": model, "protected": "sex", "sample": 20}
    assert faircube.probe(frame, adverse="prediction_probability > 0.3", **roles).findings.height
    with pytest.raises(faircube.InputError, match="is the model's label"):
        faircube.probe(frame, adverse="prediction > 0.3", **roles)


def test_a_booster_gets_its_columns_by_name_or_as_listed():
    import lightgbm

    frame = applicants()
    inputs = frame.select("net income", "debt").to_pandas()
    roles = {"adverse": "prediction < 0.5", "protected": "sex=F"}
    for given in (inputs, inputs.to_numpy()):
        rows = lightgbm.Dataset(given, inputs["net income"] > 55)
        booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, rows, 5)
        if given is not inputs:
            with pytest.raises(faircube.InputError, match=as_keywords("--model-inputs")):
                faircube.measure(frame, model=booster, **roles)
            roles["model_inputs"] = "net income,debt"
        result = faircube.measure(frame, model=booster, **roles)
        assert counts_of(result) == favoured(frame, booster.predict(given) < 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("value", [2.0, 2.7, 300, -1])
def test_onnx_inputs_are_never_cast_with_loss(tmp_path, value):
    from onnx import TensorProto, helper

    x, y = (helper.make_tensor_value_info(name, TensorProto.UINT8, [None]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "same", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    frame = pl.DataFrame({"sex": ["F", "M"], "x": [value, type(value)(1)]})
    roles = {"model": str(tmp_path / "m.onnx"), "adverse": "prediction > 1", "protected": "sex=F"}
    if value == 2:
        assert counts_of(faircube.measure(frame, **roles)) == (1, 1, 0, 1)
    else:
        with pytest.raises(faircube.InputError, match=f"x as uint8, which cannot hold .* {value}"):
            faircube.measure(frame, **roles)


@pytest.mark.parametrize("name", ["^x$", "*"])
def test_a_name_that_looks_like_a_pattern(name):
    frame = pl.DataFrame({"g": ["F", "M"] * 10, name: [0, 1, 2, 3] * 5})
    for model in (f'sql:"{name}" > 1', lambda rows: rows[name].to_numpy() > 1):
        result = faircube.probe(frame, model=model, favourable="prediction=true", protected="g")
        assert result.tables["groups"]["a1"].to_list() == [5, 5]


@pytest.mark.parametrize("answer", [10**30, 10**50, 2**63])
def test_an_answer_too_large(answer):
    with (
        serving(lambda rows, _: (200, {}, {"predictions": [answer] * len(rows)})) as url,
        pytest.raises(faircube.InputError, match="too large"),
    ):
        faircube.measure(applicants(), model=url, **ROLES)


@pytest.mark.slow
@pytest.mark.parametrize(("status", "said"), [(200, "over 64 MB"), (302, "302"), (503, "503")])
def test_an_endless_reply(status, said):
    def reply(*_):
        return status, {"Location": "/predict"}, itertools.repeat(b" " * 2**16)

    with serving(reply) as url, pytest.raises(faircube.InputError, match=said):
        faircube.measure(applicants(), model=url, **ROLES)
