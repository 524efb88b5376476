"""From a --model to a Model."""

import re
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import polars as pl

from faircube.engine.errors import InputError, listed
from faircube.engine.extras import optional
from faircube.engine.models.applied_rules import Applied
from faircube.engine.models.features import lacking_columns
from faircube.engine.models.lightgbm import is_lightgbm, read_lightgbm
from faircube.engine.models.model import Model
from faircube.engine.models.objects import python_model
from faircube.engine.models.own_values import with_own_values
from faircube.engine.models.rules_file import read_rules
from faircube.engine.models.ruleset import RuleSet
from faircube.engine.models.xgboost import is_xgboost, read_xgboost
from faircube.engine.records.schema import Schema
from faircube.engine.settings.model_specs import described, kind_of_model, names_a_file, sql_of
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.frame_types import index_columns
from faircube.engine.sources.names import is_row_label

# As pickle writes it, or joblib with zlib, gzip, bzip2, xz, LZMA or LZ4.
_PICKLED = re.compile(
    rb'\x80[\x02-\x05]|ccopy_?reg\n|x[\x01^\x9c\xda]|\x1f\x8b|BZh|\xfd7zX|]\0\0|\x04"M'
)


def load_model(settings: Settings, schema: Schema) -> Model:
    """The model, with `inputs` as the names of the columns that it will be given."""
    model = _with_inputs(settings, schema)
    for name in model.inputs or ():
        if doubt := schema.doubt(schema.use(schema.columns[name])):
            raise InputError(f"--model is given {name} (see --model-inputs), but {doubt}")
    narrow = [name for name in model.inputs or () if schema.columns[name].is_narrow]
    # SQL and rules are written against the cleaned columns.
    if model.is_sql or model.recipe:
        return model
    model = with_own_values(model, schema)
    if not narrow:
        return model
    # It was fitted on the source's own floats, and may take no others.
    return replace(
        model,
        convert=lambda frame: model.convert(frame.with_columns(pl.col(*narrow).cast(pl.Float32))),
    )


def _with_inputs(settings: Settings, schema: Schema) -> Model:
    spec = settings.modelling.model
    if isinstance(ruleset := getattr(spec, "_rules", spec), RuleSet):
        return Applied.to(ruleset, schema).model
    model = (
        _named(spec, settings, schema)
        if isinstance(spec, str)
        else python_model(spec, settings, schema)
    )
    if settings.modelling.model_inputs and not model.is_sql:
        chosen = schema.several(settings.modelling.model_inputs, "--model-inputs")
        if lacking := set(model.inputs or ()) - {column.name for column in chosen}:
            raise InputError(f"--model-inputs lacks {listed(sorted(lacking))}, which it needs.")
        return replace(model, inputs=model.inputs or tuple(column.name for column in chosen))
    if lacking := set(model.inputs or ()) - set(schema.columns):
        raise lacking_columns(lacking)
    if model.inputs is not None:
        return model
    # A model that was written for a pandas frame does not expect its index among the columns.
    index = set(map(str, index_columns(settings.data)))
    return replace(
        model, inputs=tuple(n for n in schema.columns if n not in index and not is_row_label(n))
    )


def _named(spec: str, settings: Settings, schema: Schema) -> Model:
    kind = kind_of_model(spec)
    if (source := sql_of(spec)) is not None:
        return _sql_model(source, schema)
    if kind == "http":
        from faircube.engine.models.endpoint import endpoint_model

        return endpoint_model(spec, settings.modelling, list(schema.columns))
    place, _, name = spec.rpartition(":") if kind in ("script", "module") else (spec, "", "")
    file = Path(place).expanduser().absolute() if names_a_file(spec) else None
    if file and not file.is_file():
        raise InputError(f"--model: there is no file {place}. Check the path.")
    with _loading(spec):
        if file is None:
            with _importable(Path.cwd()):
                return python_model(attrgetter(name)(import_module(place)), settings, schema)
        schema.db.log.will_read([file])
        return _from_file(kind, file, name, settings, schema)


def _from_file(kind: str, file: Path, name: str, settings: Settings, schema: Schema) -> Model:
    trusted = settings.modelling.trust_pickle
    with file.open("rb") as opened:
        start = opened.read(256)
    if is_xgboost(start):
        return python_model(read_xgboost(file), settings, schema)
    if is_lightgbm(start):
        return python_model(read_lightgbm(file), settings, schema)
    if kind == "booster" and not _PICKLED.match(start):
        raise InputError(
            f"--model: {file.name} is not XGBoost's JSON or UBJSON, LightGBM's text, or a pickle. "
            "If it is in XGBoost's old binary format, load it with XGBoost 2, and save it as .ubj."
        )
    if kind == "rules":
        return Applied.to(read_rules(file), schema).model
    if kind == "onnx":
        from faircube.engine.models.onnx import onnx_model

        return onnx_model(file, settings, schema)
    if kind == "script":
        with _importable(file.parent):
            defined = runpy.run_path(str(file), run_name=f"_faircube_model_{file.stem}")
        first, _, rest = name.partition(".")
        if first not in defined:
            raise InputError(f"--model: {file.name} defines no {first!r}.")
        return python_model(
            attrgetter(rest)(defined[first]) if rest else defined[first], settings, schema
        )
    if kind in ("pickle", "booster"):
        if not trusted:
            raise InputError(
                f"--model: loading {file.name} would run any code that is in it. If you trust "
                "whoever made it, add --trust-pickle. A file saved with skops needs no such trust."
            )
        with _importable(Path.cwd()):
            return python_model(optional("joblib", "models").load(file), settings, schema)
    skops = optional("skops.io", "models")
    unknown = skops.get_untrusted_types(file=file)
    if unknown and not trusted:
        raise InputError(
            f"--model: {file.name} holds {listed(unknown, 4)}, which skops does not vouch for. "
            "If you trust whoever made it, add --trust-pickle."
        )
    return python_model(skops.load(file, trusted=unknown), settings, schema)


def _sql_model(source: str, schema: Schema) -> Model:
    expression, _ = schema.expression(source, "--model")
    if expression.sees_other_rows:
        raise InputError("--model: to be probed, SQL must decide each record by its own values.")

    def answer(frame: pl.DataFrame) -> pl.Series:
        return schema.db.local.computed(frame, {"answer": expression.sql})["answer"]

    # Even a constant needs a column, to have a number of rows.
    inputs = tuple(column.name for column in expression.columns) or tuple(schema.columns)[:1]
    return Model(answer=answer, patience=0, inputs=inputs, is_sql=True, batch=500_000)


@contextmanager
def _loading(spec: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f"--model: cannot load {described(spec)}: {type(error).__name__}: {str(error)[:300]}"
        ) from error


@contextmanager
def _importable(folder: Path) -> Iterator[None]:
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
