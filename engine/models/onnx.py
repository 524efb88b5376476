"""An ONNX file as a model: one input for each column, or one matrix of --model-inputs."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.models.model import Model, ModelFault, second_class, trust_of
from faircube.engine.records.schema import Schema
from faircube.engine.settings.settings import Settings

_TYPES = {"float": "float32", "double": "float64"}


def onnx_model(file: Path, settings: Settings, schema: Schema) -> Model:
    runtime = optional("onnxruntime", "models")
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    session = runtime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
    inputs, weighs = session.get_inputs(), settings.probing.confidence
    outputs = [output.name for output in session.get_outputs()]
    is_matrix = len(inputs) == 1 and inputs[0].shape[1:] not in ([], [1])
    if is_matrix and not settings.modelling.model_inputs:
        raise InputError(
            f"{file.name} takes one matrix. List its columns, in order, with --model-inputs."
        )

    def fed(frame: pl.DataFrame) -> dict[str, Any]:
        return {i.name: _tensor(list(frame) if is_matrix else [frame[i.name]], i) for i in inputs}

    def answer(frame: pl.DataFrame) -> object:
        prediction, *more = session.run(outputs[: 2 if weighs else 1], fed(frame))
        if not more:
            return prediction
        chances = _chances(more[0])
        trust = trust_of(chances.max_horizontal(), chances.width)
        return {"prediction": prediction, "confidence": trust}

    def probability(frame: pl.DataFrame) -> object:
        return second_class(_chances(session.run(outputs[1:2], fed(frame))[0]))

    numbers = [each.name for each in inputs if each.type != "tensor(string)"]
    if is_matrix and numbers:
        numbers = list(schema.columns)
    return Model(
        numbers=numbers,
        answer=answer,
        chances=probability if len(outputs) > 1 else None,
        patience=settings.modelling.model_timeout,
        inputs=None if is_matrix else tuple(each.name for each in inputs),
    )


def _chances(given: Any) -> pl.DataFrame:
    # skl2onnx gives each record's probabilities as a mapping, unless told not to.
    rows = given if isinstance(given, np.ndarray) else np.array([[*r.values()] for r in given])
    return pl.DataFrame(rows, orient="row")


def _tensor(columns: list[pl.Series], wanted: Any) -> Any:
    kind = wanted.type.removeprefix("tensor(").removesuffix(")")
    values = np.column_stack([_cast(column.alias(""), column.name, kind) for column in columns])
    return values.ravel() if len(wanted.shape) == 1 else values


def _cast(column: pl.Series, name: str, kind: str) -> Any:
    """The column in the model's type. Rounding to its floats is the only change allowed."""
    if kind == "string":
        # ONNX has no unknown text, and the empty string is what its converters expect for one.
        return column.cast(pl.String).fill_null("").to_numpy().astype(object)
    target = np.dtype(_TYPES.get(kind, kind))
    if target.kind != "f" and column.null_count():
        raise ModelFault(f"takes {name} as {kind}, which cannot hold its unknown values")
    numbers = column if column.dtype.is_integer() else column.cast(pl.Float64, strict=False)
    lost = (numbers.is_null() & column.is_not_null()).to_numpy() | column.dtype.is_temporal()
    given = numbers.to_numpy()
    with np.errstate(all="ignore"):
        values = given.astype(target)
    lost |= np.isinf(values) != np.isinf(given) if target.kind == "f" else values != given
    if lost.any():
        raise ModelFault(
            f"takes {name} as {kind}, which cannot hold its value {column[int(lost.argmax())]}. "
            "Convert the column with --query, or export the model with a wider type"
        )
    return values
