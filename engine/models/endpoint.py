"""An HTTP endpoint as a model."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import polars as pl

from faircube.engine.errors import InputError, listed
from faircube.engine.models.http_client import Client
from faircube.engine.models.model import Model, ModelFault, likeliest_class, second_class
from faircube.engine.models.protocols import PROTOCOLS, records_answers, records_request
from faircube.engine.settings.model_options import Modelling

Read = TypeVar("Read")

_BATCH = 1_000
# What ONNX's converters and H2O call their outputs, which MLflow passes on.
_LABELS = ("label", "output_label", "predict")
_CHANCES = ("probabilities", "output_probability")


def endpoint_model(url: str, options: Modelling, columns: list[str]) -> Model:
    client = Client(url, patience := options.model_timeout)

    def asked(body: str, read: Callable[[Any], Read], example: str) -> Read:
        try:
            return read(client.post(body))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ModelFault(
                f"gave a reply that is not JSON such as {example}. Check --model-protocol"
            ) from None

    if options.model_protocol == "faircube":
        answer = partial(asked, read=records_answers, example='{"predictions": [...]}')
        return Model(answer=answer, convert=records_request, patience=patience, batch=_BATCH)
    if not options.model_inputs:
        raise InputError(
            f"--model-protocol {options.model_protocol} needs --model-inputs: the model's columns, "
            "in the order of its training. A server may read them by their order."
        )
    protocol, labels = PROTOCOLS[options.model_protocol], (options.model_column, *_LABELS)

    def output(body: str, wanted: Sequence[str]) -> Any:
        def read(reply: Any) -> Any:
            outputs = protocol.outputs(reply)
            return outputs[_chosen(list(outputs), wanted)]

        return asked(body, read, protocol.reply)

    return Model(
        answer=lambda body: _answers(output(body, labels)),
        chances=lambda body: _probability(output(body, (*_CHANCES, *labels)), options.model_column),
        convert=protocol.request,
        numbers=columns if protocol.takes_numbers else (),
        patience=patience,
        batch=_BATCH,
    )


def _chosen(names: list[str], wanted: Sequence[str]) -> str:
    if found := next((name for name in wanted if name in names), None):
        return found
    if len(names) > 1:
        raise ModelFault(f"gave the outputs {listed(names)}. Name one with --model-column")
    return names[0]


def _answers(output: Any) -> object:
    return output.ravel().tolist() if _is_single(output) else likeliest_class(_chances(output))


def _probability(output: Any, column: str) -> object:
    if _is_single(output):
        raise ModelFault(
            "gave one value for each record, and not its classes' probabilities. If that is a "
            f"score, use {column} itself, as in --score {column}"
        )
    return second_class(pl.DataFrame(_chances(output), orient="row"))


def _is_single(output: Any) -> bool:
    return all(size == 1 for size in output.shape[1:])


def _chances(output: Any) -> Any:
    """Several values for each record. Only probabilities say which class was chosen."""
    if output.ndim == 2 and set(map(type, output.flat)) <= {int, float}:
        chances = output.astype(float)
        # A server may round them.
        if (chances >= 0).all() and np.allclose(chances.sum(axis=1), 1, atol=0.01):
            return chances
    raise ModelFault(
        "gave several values for each record, which are not probabilities that sum to 1. Have it "
        "return a label, a score or its classes' probabilities"
    )
