"""The bodies that each kind of server takes and gives. docs/models.md has an example of each."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.models.model import ModelFault, as_numbers

# By its name, each output as an array with a row for each record.
Outputs = dict[str, Any]


@dataclass(frozen=True)
class Protocol:
    """How a batch is written, and how the reply's JSON is read. `reply` is an example of that."""

    request: Callable[[pl.DataFrame], str]
    outputs: Callable[[Any], Outputs]
    reply: str = '{"predictions": [...]}'
    takes_numbers: bool = False


def records_request(frame: pl.DataFrame) -> str:
    return f'{{"records": {_finite(frame).write_json()}}}'


def records_answers(reply: Any) -> dict[str, object]:
    given = {"prediction": reply["predictions"], "confidence": reply.get("confidences")}
    return {name: values for name, values in given.items() if values is not None}


def _mlflow(frame: pl.DataFrame) -> str:
    split = {"columns": frame.columns, "data": _plain(_finite(frame)).rows()}
    return json.dumps({"dataframe_split": split})


def _tf_serving(frame: pl.DataFrame) -> str:
    return json.dumps({"instances": _with_nan(_plain(frame)).to_dicts()})


def _tf_serving_matrix(frame: pl.DataFrame) -> str:
    return json.dumps({"instances": _with_nan(_plain(frame)).rows()})


def _kserve_v1(frame: pl.DataFrame) -> str:
    # KServe makes each instance into a pandas frame, which needs lists.
    lists = pl.DataFrame([column.reshape((-1, 1)) for column in _plain(_finite(frame))])
    return json.dumps({"instances": lists.to_dicts()})


def _kserve_v1_matrix(frame: pl.DataFrame) -> str:
    # One text among the numbers would make KServe take them all as text.
    return json.dumps({"instances": _matrix(frame).rows()})


def _kserve_v2(frame: pl.DataFrame) -> str:
    inputs = [_tensor(column) for column in _plain(_finite(frame))]
    # Without the content type, KServe gives the model the first input alone.
    return json.dumps({"parameters": {"content_type": "pd"}, "inputs": inputs})


def _kserve_v2_matrix(frame: pl.DataFrame) -> str:
    values = pl.Series("input-0", _matrix(frame).to_numpy().ravel(), nan_to_null=True)
    return json.dumps({"inputs": [_tensor(values) | {"shape": frame.shape}]})


def _tensor(column: pl.Series) -> dict[str, object]:
    if column.dtype == pl.String:
        datatype = "BYTES"
    elif column.dtype == pl.Float32:
        datatype = "FP32"
    elif column.dtype.is_float() or column.has_nulls():
        # As a BOOL, an unknown value would be read as false.
        datatype, column = "FP64", as_numbers(column)
    else:
        datatype = "BOOL" if column.dtype == pl.Boolean else "INT64"
    shape = [len(column)]
    return {"name": column.name, "shape": shape, "datatype": datatype, "data": column.to_list()}


def _matrix(frame: pl.DataFrame) -> pl.DataFrame:
    numbers = _finite(pl.DataFrame([as_numbers(column) for column in frame]))
    return numbers.cast(pl.Float32) if set(frame.dtypes) == {pl.Float32} else numbers


def _plain(frame: pl.DataFrame) -> pl.DataFrame:
    """In the types that JSON has."""
    return frame.with_columns(
        column.cast(pl.Float64) if column.dtype.is_decimal() else column.dt.to_string("iso:strict")
        for column in frame
        if column.dtype.is_decimal() or column.dtype.is_temporal()
    )


def _with_nan(frame: pl.DataFrame) -> pl.DataFrame:
    """TensorFlow Serving has no null, and its JSON allows NaN."""
    return frame.with_columns(
        column.cast(pl.Float64).fill_null(np.nan)
        for column in frame
        if column.dtype.is_numeric() and column.has_nulls()
    )


def _finite(frame: pl.DataFrame) -> pl.DataFrame:
    for column in frame:
        if column.dtype.is_float() and column.is_infinite().any():
            raise ModelFault(
                f"cannot be sent {column.name}, since JSON has no infinity. Leave those records "
                "out with --where, or change the values with --query"
            )
    return frame


def _predictions(reply: Any) -> Outputs:
    """MLflow writes a frame as an object for each record, and a mapping as a list for each name."""
    given = reply["predictions"]
    if isinstance(given, list) and isinstance(given[0], dict):
        given = {name: list(map(itemgetter(name), given)) for name in given[0]}
    named = given if isinstance(given, dict) else {"predictions": given}
    return {name: _array(rows) for name, rows in named.items()}


def _array(rows: Any) -> Any:
    # An ONNX classifier gives each record's probabilities as a mapping, unless told not to.
    if isinstance(rows, list) and isinstance(rows[0], dict):
        rows = list(map(itemgetter(*rows[0]), rows))
    return np.array(rows, dtype=object, ndmin=1)


def _outputs(reply: Any) -> Outputs:
    return {
        x["name"]: np.array(x["data"], dtype=object).reshape(x["shape"]) for x in reply["outputs"]
    }


_TENSORS = '{"outputs": [{"name": ..., "shape": [...], "data": [...]}]}'
PROTOCOLS = {
    "mlflow": Protocol(_mlflow, _predictions),
    "tf-serving": Protocol(_tf_serving, _predictions),
    "tf-serving-matrix": Protocol(_tf_serving_matrix, _predictions),
    "kserve-v1": Protocol(_kserve_v1, _predictions),
    "kserve-v1-matrix": Protocol(_kserve_v1_matrix, _predictions, takes_numbers=True),
    "kserve-v2": Protocol(_kserve_v2, _outputs, _TENSORS),
    "kserve-v2-matrix": Protocol(_kserve_v2_matrix, _outputs, _TENSORS, takes_numbers=True),
}
