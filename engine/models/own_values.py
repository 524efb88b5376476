"""A model that was trained elsewhere is asked about the source's own values, before cleaning."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from faircube.engine.errors import InputError, listed
from faircube.engine.models.model import Model
from faircube.engine.records.schema import Schema
from faircube.engine.sources.table import Original
from faircube.sql import model_inputs, quoting
from faircube.sql.columns import Column


def with_own_values(model: Model, schema: Schema) -> Model:
    """The model with `own_columns`, which this adds to the schema's `whole`."""
    asked: dict[str | None, dict[str, tuple[Column, str]]] = {}
    for name in model.inputs or ():
        if (original := schema.originals.get(name)) and name not in model.numbers:
            relation, column = original.left_in or (None, schema.columns[name])
            if sql := _asked(column, original, model.categories.get(name)):
                asked.setdefault(relation, {})[name] = column, sql
    kept = asked.pop(None, {})
    for relation, columns in asked.items():
        if lost := _differing(schema, relation or "", columns):
            raise InputError(
                f"--model needs the source's own values of {listed(lost)}, and this --query keeps "
                "only the cleaned ones, since it may merge rows. Take any GROUP BY, DISTINCT, "
                "UNION or COLUMNS out of it; or, for a text file, name those columns in --verbatim."
            )
    own = {name: kept[name][1] for name in _differing(schema, schema.whole, kept)}
    if unsure := [name for name in own if name not in model.categories]:
        schema.notes.append(
            f"The model is given the source's own spellings and markers in {listed(unsure)}. If "
            "its training took a marker as unknown, name that with --missing."
        )
    blank = [x for x in own if schema.originals[x].has_blanks and "" in model.categories.get(x, ())]
    if blank:
        schema.notes.append(
            f"The model knows the empty string in {listed(blank)}, so it is given that for a "
            "blank cell. If some blanks are unknown values, give the records as Parquet."
        )
    return replace(model, own_columns=schema.hidden(own))


def _asked(column: Column, original: Original, trained: Collection[str] | None) -> str | None:
    own = quoting.name(original.name)
    if trained is not None:
        return model_inputs.trained_or_cleaned(column, own, sorted(trained)) if trained else None
    if not (column.is_text and original.has_text):
        return None
    own = f"NULLIF({own}, '')" if original.has_blanks else own
    return f"COALESCE({own}, {column.sql})"


def _differing(schema: Schema, select: str, asked: Mapping[str, tuple[Column, str]]) -> list[str]:
    if not asked:
        return []
    [counts] = schema.db.rows(model_inputs.differences_sql(select, list(asked.values())))
    return [name for name, n in zip(asked, counts, strict=True) if n]
