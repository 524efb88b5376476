"""An ONNX file as a model: one input for each column, or one matrix of --model-inputs."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.models.model import Model, ModelFault, trust_of
from faircube.engine.settings.settings import Settings

_TYPES = {"float": "float32", "double": "float64", "string": "object"}


def onnx_model(file: Path, settings: Settings) -> Model:
    runtime = optional("onnxruntime", "models")
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    session = runtime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
    inputs, weighs = session.get_inputs(), settings.probing.confidence
    outputs = [output.name for output in session.get_outputs()][: 2 if weighs else 1]
    is_matrix = len(inputs) == 1 and inputs[0].shape[1:] not in ([], [1])
    if is_matrix and not settings.modelling.model_inputs:
        raise InputError(
            f"{file.name} takes one matrix. List its columns, in order, with --model-inputs."
        )

    def answer(frame: pl.DataFrame) -> object:
        fed = {i.name: _tensor(frame if is_matrix else frame.select(i.name), i) for i in inputs}
        prediction, *more = session.run(outputs, fed)
        if not more:
            return prediction
        # skl2onnx gives each record's probabilities as a mapping, unless told not to.
        chances = pl.DataFrame(more[0]) if isinstance(more[0], np.ndarray) else _mapped(more[0])
        trust = trust_of(chances.max_horizontal(), chances.width)
        return {"prediction": prediction, "confidence": trust}

    return Model(
        answer=answer,
        patience=settings.modelling.model_timeout,
        inputs=None if is_matrix else tuple(each.name for each in inputs),
    )


def _mapped(rows: list[dict[Any, float]]) -> pl.DataFrame:
    return pl.DataFrame(np.array(list(map(list, map(dict.values, rows)))))


def _tensor(frame: pl.DataFrame, wanted: Any) -> Any:
    name = wanted.type.removeprefix("tensor(").removesuffix(")")
    if name == "string":
        # ONNX has no unknown text, and the empty string is what its converters expect for one.
        frame = frame.cast(pl.String).fill_null("")
    elif name not in ("float", "double") and frame.null_count().sum_horizontal().item():
        raise ModelFault(f"takes {wanted.name} as {name}, which cannot hold its unknown values")
    values = frame.to_numpy().astype(_TYPES.get(name, name))
    return values.ravel() if len(wanted.shape) == 1 else values
