"""Model servers' formats, and a server's failures. Each server is a real one on loopback."""

import base64
import itertools
import json
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import as_keywords, counts_of, one_in, slow
from polars.testing import assert_frame_equal

import faircube
from faircube.engine.models.protocols import PROTOCOLS

ROLES = {"adverse": "prediction=1", "protected": "sex=F"}
PEOPLE = pl.DataFrame(
    {"income": np.arange(40) * 2.5, "sex": ["F", "M", "M", "F"] * 10, "age": np.arange(40) % 7 + 30}
).with_columns(defaulted=pl.int_range(40) % 3 == 0)
ONE = pl.DataFrame({"sex": ["F", "M"], "income": 52.5, "age": 31})


def risk(age, income):
    return 1 / (1 + np.exp(np.asarray(income) / 20 - np.asarray(age) / 15))


@contextmanager
def serving(reply):
    """`reply` takes the request's JSON and headers, and gives the raw reply or its pieces."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            raw = reply(body, self.headers)
            for piece in [raw] if isinstance(raw, bytes) else raw:
                self.wfile.write(piece)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/predict"
        finally:
            server.shutdown()


def http(body, status=200):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return b"HTTP/1.0 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


def columns_of(protocol, body):
    """Age and income, from where the server's own documentation puts them."""
    if protocol == "mlflow":
        split = body["dataframe_split"]
        named = dict(zip(split["columns"], np.transpose(split["data"]), strict=True))
    elif protocol == "kserve-v2":
        named = {x["name"]: np.reshape(x["data"], x["shape"]) for x in body["inputs"]}
    elif protocol == "kserve-v2-matrix":
        [tensor] = body["inputs"]
        return np.reshape(tensor["data"], tensor["shape"]).T
    elif protocol.endswith("matrix"):
        return np.transpose(body["instances"])
    else:
        named = {x: np.ravel([row[x] for row in body["instances"]]) for x in ("age", "income")}
    return named["age"], named["income"]


def reply_of(protocol, **outputs):
    if protocol.startswith("kserve-v2"):
        tensors = (
            {"name": name, "shape": x.shape, "datatype": "FP64", "data": x.ravel().tolist()}
            for name, x in outputs.items()
        )
        return http({"model_name": "m", "id": "1", "outputs": list(tensors)})
    rows = zip(*(each.tolist() for each in outputs.values()), strict=True)
    return http(
        {"predictions": [dict(zip(outputs, x, strict=True)) if x[1:] else x[0] for x in rows]}
    )


def model_server(protocol, outputs):
    return serving(lambda body, _: reply_of(protocol, **outputs(risk(*columns_of(protocol, body)))))


def speaking(protocol, url):
    return {"model": url, "model_protocol": protocol, "model_inputs": "age,income"}


def expected_counts():
    held, women = risk(PEOPLE["age"], PEOPLE["income"]) > 0.5, (PEOPLE["sex"] == "F").to_numpy()
    return held[women].sum(), women.sum(), held[~women].sum(), (~women).sum()


@pytest.mark.parametrize("protocol", one_in(2, PROTOCOLS))
def test_each_protocol_sends_what_the_manual_shows_and_reads_the_reply(protocol):
    manual, sent = (Path(__file__).parent.parent / "docs/models.md").read_text(), []

    def reply(body, _):
        sent.append(body)
        return reply_of(protocol, label=np.array([1]))

    with serving(reply) as url:
        result = faircube.count(ONE, **speaking(protocol, url), **ROLES)
    shown = re.search(rf"^\| `{protocol}` \|.*\| `(.*)` \|$", manual, re.M)[1]
    assert sent == [json.loads(shown)]
    assert counts_of(result) == (1, 1, 1, 1)


OUTPUTS = {
    "labels": (lambda p: {"y": (p > 0.5).astype(int)}, {}),
    "text": (lambda p: {"y": np.where(p > 0.5, "deny", "grant")}, {"adverse": "prediction=deny"}),
    "sigmoid": (lambda p: {"y": p[:, None]}, {"adverse": "prediction > 0.5"}),
    "softmax": (lambda p: {"y": np.column_stack([1 - p, p])}, {}),
    "named": (lambda p: {"a": 1 - p, "b": p}, {"model_column": "b", "adverse": "b > 0.5"}),
}


@pytest.mark.parametrize("case", one_in(28, list(itertools.product(PROTOCOLS, OUTPUTS))), ids=str)
def test_each_shape_of_output(case):
    protocol, (outputs, roles) = case[0], OUTPUTS[case[1]]
    with model_server(protocol, outputs) as url:
        result = faircube.count(PEOPLE, batch_size=13, **speaking(protocol, url), **ROLES | roles)
    assert counts_of(result) == expected_counts()


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["tf-serving", "kserve-v2"])
@pytest.mark.parametrize(
    ("outputs", "roles", "message"),
    [
        (lambda p: {"a": p, "b": p}, {}, "outputs 'a', 'b'. Name one with --model-column"),
        (lambda p: {"y": np.column_stack([p, p])}, {}, "not probabilities that sum to 1"),
        (lambda p: {"y": np.stack([1 - p, p])}, {}, "not probabilities that sum to 1"),
        (lambda p: {"y": p[1:]}, {}, "39 predictions for 40 records"),
        (lambda p: {"y": p * np.nan}, {}, "no prediction"),
        (lambda p: {"y": p}, {"adverse": "prediction_probability > 0.5"}, "--score prediction"),
    ],
)
def test_an_output_that_is_no_decision_is_refused(protocol, outputs, roles, message):
    with (
        model_server(protocol, outputs) as url,
        pytest.raises(faircube.InputError, match=as_keywords(message)),
    ):
        faircube.count(PEOPLE, **speaking(protocol, url), **ROLES | roles)


@pytest.mark.slow
def test_a_protocol_needs_its_columns_and_its_own_reply():
    with serving(lambda *_: http({"predictions": [1]})) as url:
        with pytest.raises(
            faircube.InputError, match=as_keywords("--model-protocol mlflow needs --model-inputs")
        ):
            faircube.count(ONE, model=url, model_protocol="mlflow", **ROLES)
        with pytest.raises(
            faircube.InputError, match=as_keywords(r"outputs.*Check --model-protocol")
        ):
            faircube.count(ONE, **speaking("kserve-v2", url), **ROLES)


def sent_for(frame, protocol):
    sent = []

    def reply(body, _):
        sent.append(body)
        return reply_of(protocol, y=np.arange(2))

    with serving(reply) as url:
        options = speaking(protocol, url) | {"model_inputs": frame.columns}
        faircube.count(frame.with_columns(sex=ONE["sex"]), **options, **ROLES)
    return sent[0]


@pytest.mark.slow
def test_types_and_unknown_values():
    first = {"n": 1, "owner": True, "day": date(2020, 1, 31), "at": datetime(2020, 1, 31, 9, 30)}
    first |= {"fee": Decimal("1.50"), "town": "Zürich"}
    frame = pl.DataFrame([first, dict.fromkeys(first)])
    known = [1, True, "2020-01-31", "2020-01-31T09:30:00.000000", 1.5, "Zürich"]
    assert sent_for(frame, "mlflow")["dataframe_split"]["data"] == [known, [None] * 6]
    tensors = sent_for(frame, "kserve-v2")["inputs"]
    assert [x["data"] for x in tensors] == [[value, None] for value in known]
    assert [x["datatype"] for x in tensors] == ["FP64", "FP64", "BYTES", "BYTES", "FP64", "BYTES"]
    assert sent_for(frame, "kserve-v1")["instances"][1] == {name: [None] for name in first}
    assert np.isnan(sent_for(frame["n", "fee"], "tf-serving-matrix")["instances"][1]).all()
    assert sent_for(frame["n", "fee"], "kserve-v2-matrix")["inputs"][0]["data"][2:] == [None] * 2
    with pytest.raises(faircube.InputError, match="takes town as a number"):
        sent_for(frame["n", "town"], "kserve-v1-matrix")
    for protocol in ("faircube", "mlflow", "kserve-v2-matrix"):
        with pytest.raises(faircube.InputError, match="JSON has no infinity"):
            sent_for(pl.DataFrame({"ratio": [1, np.inf]}, strict=False), protocol)


@pytest.mark.slow
def test_an_audit_toml_and_a_case_keep_the_protocol(tmp_path):
    PEOPLE.write_parquet(tmp_path / "people.parquet")
    roles = {"worse": "higher", "cutoff": 0.5, "truth": "defaulted=true", "protected": "sex=F"}
    with model_server("kserve-v2", OUTPUTS["softmax"][0]) as url:
        options = {"source": "people.parquet", **speaking("kserve-v2", url)}
        audit = tmp_path / "audit.toml"
        audit.write_text("".join(f'{name} = "{value}"\n' for name, value in options.items()))
        card = faircube.scorecard(audit, run_model=True, save=tmp_path / "card", **roles)
        probed = faircube.probe(
            audit,
            run_model=True,
            confidence=True,
            save=tmp_path / "probe",
            **ROLES | {"protected": "sex"},
        )
        for case in ("card", "probe"):
            assert faircube.verify(tmp_path / case, run_model=True).figures["verified"]
    assert card.settings["model_protocol"] == "kserve-v2"
    assert probed.figures["fairness"] == 0
    scored = PEOPLE.with_columns(prediction_probability=risk(PEOPLE["age"], PEOPLE["income"]))
    by_hand = faircube.scorecard(scored, score="prediction_probability", **roles)
    assert_frame_equal(card.findings, by_hand.findings)


WHOLE = b'{"predictions": [1, 0]}'


@pytest.mark.parametrize(
    "header", one_in(3, ["Authorization: Bearer ours", "authorization: Bearer ours", ""])
)
def test_the_header_wins_over_netrc(header, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login ann password dummy\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("FAIRCUBE_MODEL_HEADERS", header)
    seen = []
    with serving(lambda _, sent: seen.extend(sent.get_all("Authorization")) or http(WHOLE)) as url:
        faircube.count(ONE, model=url, **ROLES)
    assert seen == ["Bearer ours" if header else f"Basic {base64.b64encode(b'ann:dummy').decode()}"]


CUT_OFF = {
    "length": http(WHOLE)[:-5],
    "chunks": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\n" + WHOLE[:5] + b"\r\n",
    "no length": b"HTTP/1.0 200 OK\r\n\r\n" + WHOLE[:-5],
    "nothing": b"",
}


@pytest.mark.parametrize("how", one_in(4, CUT_OFF))
def test_a_reply_that_is_cut_off_is_asked_for_again(how):
    replies = [http(WHOLE), CUT_OFF[how]]
    with serving(lambda *_: replies.pop()) as url:
        assert counts_of(faircube.count(ONE, model=url, **ROLES)) == (1, 1, 0, 1)
    assert not replies


@pytest.mark.parametrize(
    ("reply", "tries", "message"),
    [
        slow(CUT_OFF["length"], 4, "broke off its reply, in each of 4 tries"),
        slow(http(b"no such column", 500), 4, "500, in each of 4 tries, and said 'no such column'"),
        slow(http(WHOLE[:-5]), 1, "not JSON such as"),
        (http(b"", 413), 1, "HTTP 413: the request is too large. Lower --batch-size"),
        slow(http(b"age 31 " * 200 + b"no income", 400), 1, r"said 'age 31 .* \.\.\. .*no income'"),
        slow(http(b"", 400), 1, "HTTP 400. Check --model-protocol"),
        slow(http(b"no column age", 400)[:-4], 1, "HTTP 400"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_failure_is_tried_again_only_if_it_may_pass(reply, tries, message):
    seen = []
    with (
        serving(lambda body, _: seen.append(body) or reply) as url,
        pytest.raises(faircube.InputError, match=as_keywords(message)),
    ):
        faircube.count(ONE, model=url, **ROLES)
    assert len(seen) == tries


@pytest.mark.parametrize(
    "header", ["Authorization: Bearer t0ken/b3arer", slow("X-Api-Key: t0ken/b3arer")]
)
def test_a_refusal_is_quoted_briefly_inertly_and_without_secrets(header, monkeypatch):
    monkeypatch.setenv("FAIRCUBE_MODEL_HEADERS", header)

    def reply(_, sent):
        said = f"no column\n'age'\x1b[2J\u202e {sent['Authorization']} {sent['X-Api-Key']} "
        said += r"t0ken\/b3arer pa55word sig=s1gned+va1ue, s1gned%2Bva1ue"
        start = b"HTTP/1.0 400 X\r\n\r\n" + said.encode() + b"\xff"
        return itertools.chain([start], itertools.repeat(b"and so on " * 1000))

    with serving(reply) as url, pytest.raises(faircube.InputError) as raised:
        model = url.replace("//", "//ann:pa55word@") + "?sig=s1gned%2Bva1ue"
        faircube.count(ONE, model=model, **ROLES)
    message = str(raised.value)
    assert r"""HTTP 400, and said "no column 'age'\x1b[2J\u202e""" in message
    assert message.isprintable() and "and so on" in message and len(message) < 500
    login = base64.b64encode(b"ann:pa55word").decode()
    assert not re.search(f"t0ken|b3arer|pa55word|s1gned|va1ue|{login}", message)


def _zipped(p):
    return [{"0": 1 - x, "1": x} for x in p]


# What MLflow's scoring server writes for a model's mapping, Series and frame.
MLFLOW = {
    "mapping": lambda y, p: {"label": y},
    "mapping of matrices": lambda y, p: {"dense": [[x] for x in y]},
    "onnx": lambda y, p: {"probabilities": [[1 - x, x] for x in p], "label": y},
    "onnx with maps": lambda y, p: {"output_label": y, "output_probability": _zipped(p)},
    "series": lambda y, p: [{"0": x} for x in y],
    "frame": lambda y, p: [
        {"output_label": a, "output_probability": b} for a, b in zip(y, _zipped(p), strict=True)
    ],
    "squeezed": lambda y, p: y if y[1:] else y[0],
}


@pytest.mark.parametrize("shape", one_in(7, MLFLOW))
def test_each_shape_that_mlflow_writes(shape):
    def reply(body, _):
        p = risk(*columns_of("mlflow", body))
        return http({"predictions": MLFLOW[shape]((p > 0.5).astype(int).tolist(), p.tolist())})

    chance = ["prediction_probability > 0.5"] * (shape.startswith("onnx") or shape == "frame")
    with serving(reply) as url:
        for adverse in ("prediction=1", *chance):
            roles = ROLES | {"adverse": adverse}
            result = faircube.count(PEOPLE, batch_size=13, **speaking("mlflow", url), **roles)
            assert counts_of(result) == expected_counts()


@contextmanager
def trickling(start):
    """A server whose reply never ends, and an event that is set once it has begun."""
    begun, over = threading.Event(), threading.Event()

    def reply(*_):
        yield start
        begun.set()
        while not over.wait(0.1):
            yield b" "

    with serving(reply) as url:
        try:
            yield url, begun
        finally:
            over.set()


STARTS = [b"HTTP/1.0 200 X\r\n\r\n", b"HTTP/1.0 200 X\r\nSlow:", b"HTTP/1.0 500 X\r\n\r\n"]


@pytest.mark.parametrize("start", one_in(3, STARTS))
def test_the_time_limit_is_for_the_whole_reply(start):
    with trickling(start) as (url, _):
        began = time.monotonic()
        with pytest.raises(faircube.InputError, match=r"no answer in 0\.4 s"):
            faircube.count(PEOPLE, model=url, model_timeout=0.4, **ROLES)
        assert time.monotonic() - began < 15


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "sent", "limit"), [(STARTS[0], signal.SIGINT, "0"), (STARTS[1], signal.SIGTERM, "99")]
)
def test_a_signal_ends_the_wait_for_a_slow_server(start, sent, limit, tmp_path):
    PEOPLE.write_csv(file := tmp_path / "a.csv")
    with trickling(start) as (url, begun):
        options = ["--model", url, "--model-timeout", limit, "--adverse", "prediction=1"]
        command = [sys.executable, "-m", "faircube", "count", file, "--protected", "sex", *options]
        # A shell's background job inherits an ignored SIGINT.
        run = subprocess.Popen(command, preexec_fn=lambda: signal.signal(sent, signal.SIG_DFL))
        try:
            assert begun.wait(60)
            run.send_signal(sent)
            assert run.wait(10) == 130
        finally:
            run.kill()
