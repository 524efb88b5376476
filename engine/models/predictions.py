"""Adds a model's output to the records as one more column."""

import polars as pl

from faircube.engine.errors import InputError
from faircube.engine.models.batching import asking, check_calls
from faircube.engine.models.loader import load_model
from faircube.engine.models.model import Model, ModelFault
from faircube.engine.models.outputs import is_used, of_probability
from faircube.engine.models.validation import Labels
from faircube.engine.progress import Progress
from faircube.engine.records.conditions import read_condition
from faircube.engine.records.schema import Schema
from faircube.engine.settings.model_specs import mentions, probability_column, sql_of
from faircube.engine.settings.settings import Settings
from faircube.sql import model_inputs, quoting


def add_prediction(schema: Schema, settings: Settings, progress: Progress) -> None:
    name = settings.modelling.model_column
    if schema.find(name, "--model"):
        raise InputError(
            f"--model: there is already a column {name!r}. Give the model's output another name "
            "with --model-column."
        )
    # The model is not asked about records outside the population, which it may not handle.
    asked = quoting.all_of(
        read_condition(source, "--where", schema).holds.sql
        for source in settings.source.where
        if not _needs_prediction(source, schema, settings)
    )
    if (source := sql_of(settings.modelling.model)) is None:
        schema.db.require_local("A model that is not sql:")
        model, most = load_model(settings, schema), settings.modelling.max_calls
        outputs, chance = {name: model}, probability_column(name)
        if chance not in schema.columns and is_used(chance, settings):
            outputs = outputs if is_used(name, settings) else {}
            outputs[chance] = of_probability(model, settings, schema.notes)
        for column, each in outputs.items():
            share = most // len(outputs) or 1
            add_answers(schema, each, column, settings, progress, asked=asked, most_calls=share)
    else:
        schema.define(name, source, "--model", inherits=False)
        _check_expression(schema, settings, asked)


def _needs_prediction(source: str, schema: Schema, settings: Settings) -> bool:
    """Does this condition use the prediction, or a column that is defined after it?"""
    defined = (entry.partition("=")[0].strip() for entry in settings.source.define)
    pending = [name for name in defined if name not in schema.columns]
    label = settings.modelling.model_column
    pending += {label, probability_column(label)} - schema.columns.keys()
    return any(mentions(source, name) for name in pending)


def _check_expression(schema: Schema, settings: Settings, asked: str) -> None:
    column = schema.columns[settings.modelling.model_column]
    [(unknown,)] = schema.db.rows(
        f"SELECT COUNT(*) FROM {schema.relation} WHERE {asked} AND {column.sql} IS NULL"
    )
    if unknown:
        raise InputError(
            f"--model gives NULL for {unknown:,} rows, and a failure is not a decision. Give the "
            "expression an ELSE or a COALESCE, or leave those records out with --where."
        )
    labels = Labels(Model(answer=len, patience=0, is_sql=True), settings)
    if labels.declared:
        query = f"SELECT DISTINCT {column.sql} FROM {schema.relation} WHERE {asked} LIMIT 1000"
        try:
            labels.check(schema.db.frame(query).to_series())
        except ModelFault as fault:
            raise InputError(f"The model {fault}.") from None


def add_answers(
    schema: Schema,
    model: Model,
    name: str,
    settings: Settings,
    progress: Progress,
    *,
    asked: str = "TRUE",
    most_calls: int | None = None,
) -> None:
    """Put each distinct input of the `asked` rows to the model once."""
    db = schema.db.local
    inputs = {name: model.own_columns.get(name, name) for name in model.inputs or ()}
    number, kept = schema.unused_name("question"), [*schema.columns, *model.own_columns.values()]
    rows = f"(SELECT {quoting.names(kept)} FROM ({schema.whole}))"
    progress("Listing the model's inputs")
    numbered = model_inputs.numbered_sql(rows, [*inputs.values()], asked, number)
    db.store("questions", numbered, shown=False)
    [(planned,)] = db.rows(f"SELECT COALESCE(MAX({quoting.name(number)}), 0) FROM questions")
    if not planned:
        raise InputError("There is nothing to audit: no record matches --where.")
    check_calls(planned, most_calls or planned, "narrow --where")
    with asking(model, settings, planned, progress) as asker:
        step = asker.batch * max(50_000 // asker.batch, 1)
        frames = (
            (first, db.frame(model_inputs.batch_sql("questions", inputs, number, first, step)))
            for first in range(1, planned + 1, step)
        )
        answers = pl.concat((part for _, part in asker.stream(frames)), how="vertical_relaxed")
    with db.register("answers", answers.with_row_index("question", 1)):
        db.store("answered", model_inputs.answered_sql("questions", number, name), shown=False)
    db.run("DROP TABLE questions")
    schema.rebase("SELECT * FROM answered", name, model.recipe)
