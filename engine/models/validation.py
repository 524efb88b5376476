"""Checks what a model returned. A failure must never count as a decision."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.errors import InputError, listed
from faircube.engine.models.model import TRUTHS, Model, ModelFault
from faircube.engine.models.outputs import cut_offs
from faircube.engine.settings.model_specs import probability_column
from faircube.engine.settings.parsers import split_row
from faircube.engine.settings.settings import Settings

_TOO_LARGE = "that is too large: a whole number must fit in 64 bits"


def read_answers(reply: Any, rows: int, *, weighed: bool) -> pl.DataFrame:
    """The column `prediction`, and `confidence` too if the answers are to be weighed."""
    if isinstance(reply, pl.Series) and reply.dtype == pl.Struct:
        reply = reply.struct.unnest()
    if isinstance(reply, Mapping) or hasattr(reply, "columns"):
        names = list(reply if isinstance(reply, Mapping) else reply.columns)
        if "prediction" not in names and len(names) != 1:
            raise ModelFault(f"returned the columns {listed(names)}, and none is `prediction`")
        given = {name: reply[name] for name in names}
        given.setdefault("prediction", reply[names[0]])
    else:
        given = {"prediction": reply}
    columns = [_column("prediction", given["prediction"], rows)]
    if weighed:
        if "confidence" not in given:
            raise ModelFault("returned no confidence. Leave out --confidence")
        trust = _column("confidence", given["confidence"], rows)
        if not (trust.dtype.is_numeric() and trust.is_between(0, 1).all()):
            raise ModelFault("returned a confidence that is not from 0 to 1")
        columns.append(trust.cast(pl.Float64))
    return pl.DataFrame(columns)


def _column(name: str, values: Any, rows: int) -> pl.Series:
    if hasattr(values, "iloc"):
        # A model may have sorted the rows. An index with a name is a column, and not their order.
        reordered = not any(values.index.names) and np.array_equal(
            np.sort(values.index), np.arange(rows)
        )
        values = (values.sort_index() if reordered else values).to_numpy(na_value=None)
    if not isinstance(values, (pl.Series, list, tuple)):
        array = np.asarray(values)
        if not array.ndim or array.size != len(array):
            raise ModelFault(f"returned a {type(values).__name__} that is not one {name} a record")
        values = array.ravel().tolist() if array.dtype.kind in "OU" else array.ravel()
    if len(values) != rows:
        raise ModelFault(f"returned {len(values):,} {name}s for {rows:,} records")
    try:
        if isinstance(values, (list, tuple)) and set(map(type, values)) == {int, float}:
            values = np.array(values, dtype=float)
        column = pl.Series(name, values)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        if any(isinstance(value, int) and abs(value) >= 2**63 for value in values):
            raise ModelFault(f"returned a {name} {_TOO_LARGE}") from None
        raise ModelFault(f"returned {name}s of mixed types") from None
    kind = column.dtype
    if kind in (pl.String, pl.Categorical, pl.Enum):
        column = column.cast(pl.String).replace("", None)
    elif kind.is_float() or kind.is_decimal():
        column = column.cast(pl.Float64).fill_nan(None)
    elif kind.is_integer():
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() > column.null_count():
            raise ModelFault(f"returned a {name} {_TOO_LARGE}")
        column = whole
    elif kind not in (pl.Boolean, pl.Null):
        raise ModelFault(f"returned {name}s that are not numbers, text or true and false")
    if unknown := column.null_count():
        raise ModelFault(f"returned no {name} (NULL, NaN or empty) for {unknown:,} records")
    # A copy, since a model may write its next answers into the same array.
    return pl.Series(name, column.to_numpy().copy()) if kind.is_numeric() else column


def label_key(label: object) -> str:
    """A label as typed and as returned are the same if their keys are: 1, 1.0 and true."""
    spelled = TRUTHS.get(str(label).lower(), str(label))
    try:
        return repr(float(spelled) + 0)
    except ValueError:
        return spelled


class Labels:
    """The answers that a model may give.

    They are those of --labels, or else its own classes. Failing both, a decision that names labels
    leaves room for one more, its opposite: a third could be an error code.
    """

    def __init__(self, model: Model, settings: Settings) -> None:
        given = [label for entry in settings.modelling.labels for label in split_row(entry)]
        self.declared: tuple[object, ...] = tuple(given) or model.labels or ()
        prefix = f"{settings.modelling.model_column}="
        named = [
            split_row(side.removeprefix(prefix).removeprefix("="))
            for side in (settings.roles.adverse, settings.roles.favourable)
            if side
            and side.startswith(prefix)
            and not side.startswith((f"{prefix}'", f"{prefix}='"))
        ]
        self._known = self.declared or tuple(label for side in named for label in side)
        self._is_open = model.is_probability or (not self.declared and (model.is_sql or not named))
        self._cut_offs = [] if model.is_sql or model.is_probability else cut_offs(settings)
        self._model, self._column = model, settings.modelling.model_column
        self._room = 0 if self.declared or len(named) > 1 else 1
        self._others: dict[str, object] = {}
        self._kind: str | None = None

    def check(self, predictions: pl.Series) -> None:
        kind = "numbers" if predictions.dtype.is_numeric() else str(predictions.dtype)
        if kind != (self._kind or kind):
            raise ModelFault(f"returned {kind} values, after {self._kind} in earlier batches")
        self._kind = kind
        if self._cut_offs:
            self._check_cut_offs(predictions)
        if not self._is_open:
            self._check(predictions.unique().sort().head(len(self._known) + 6))

    def _check_cut_offs(self, predictions: pl.Series) -> None:
        """Between the labels 0 and 1, every cut-off would give the same counts."""
        if self.declared:
            known = set(map(label_key, self.declared))
            is_label = not any(key.startswith("0.") and key != "0.0" for key in known)
        else:
            is_label = predictions.dtype.is_integer() or predictions.dtype == pl.Boolean
        if is_label:
            name, cut = self._column, f"{self._cut_offs[0]:g}"
            remedy = (
                f"For its probability write '{probability_column(name)} > {cut}'"
                if self._model.chances
                else "For a cut-off, have it return its score"
            )
            raise InputError(
                f"{name} is the model's label, so a cut-off at {cut} gives the same counts as any "
                f"other. {remedy}. For a label write {name}=VALUE."
            )

    def _check(self, labels: Iterable[object]) -> None:
        known = set(map(label_key, self._known))
        self._others |= {key: label for label in labels if (key := label_key(label)) not in known}
        if len(self._others) > self._room:
            raise ModelFault(
                f"returned unknown labels: {listed(self._others.values(), 5)}, beside "
                f"{listed(self._known)}. If they are real decisions, list every one with --labels; "
                "for a score, write a condition such as 'prediction >= 0.5'"
            )
