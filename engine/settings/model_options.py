"""The options for asking, probing, training and correcting a model."""

from __future__ import annotations

from faircube.engine import limits
from faircube.engine.settings import parsers
from faircube.engine.settings.declaration import one_of, option, section

_PROTOCOLS = (
    *("faircube", "mlflow", "tf-serving", "tf-serving-matrix"),
    *("kserve-v1", "kserve-v1-matrix", "kserve-v2", "kserve-v2-matrix"),
)


@section("Model", "models.md")
class Modelling:
    """Which model to ask, and how."""

    model: object = option(
        None,
        parsers.path_or_object,
        "SPEC",
        "A classifier: sql:EXPRESSION, file.py:function, module:function, a URL, or a skops, "
        "ONNX, XGBoost, LightGBM, pickle or rules file.",
    )
    model_column: str = option("prediction", parsers.text, "NAME", "The name of its output.")
    model_inputs: tuple[str, ...] = option(
        (), parsers.texts, "COLS", "The columns to give it. Default: those it names, or else all."
    )
    model_frame: str | None = one_of(None, ("polars", "pandas"), "What Python code is given: {}.")
    model_protocol: str = one_of(
        "faircube", _PROTOCOLS, "The format that a URL speaks: {}.", see="models.md#endpoints"
    )
    labels: tuple[str, ...] = option(
        (), parsers.texts, "VALUES", "Every label that it can give. Any other stops the run."
    )
    compare: str | None = option(
        None,
        parsers.text,
        "CONDITION",
        "The recorded decision, to set beside the model's: the adverse one, or the favourable one "
        "if only --favourable is given.",
    )
    max_calls: int = option(
        10_000_000, parsers.whole(1), "N", "The most records to put to the model."
    )
    batch_size: int | None = option(
        None, parsers.whole(1), "N", "Records in a batch. Default: 50000, or 1000 over HTTP."
    )
    model_timeout: float = option(
        120,
        parsers.number(0, 1e6, "seconds, 0 or more"),
        "SECONDS",
        "For a batch, retries included; 0 for no limit.",
    )
    trust_pickle: bool = option(
        False, parsers.flag, "", "Load a file that can run code as it loads.", is_consent=True
    )
    run_model: bool = option(
        False,
        parsers.flag,
        "",
        "Run the model that an audit.toml or a case names.",
        is_consent=True,
    )


@section("Probing", "models.md#probe-it")
class Probing:
    """How a model is probed."""

    profiles: int | str = option(
        1000, parsers.or_words(1, "all"), "N|all", "How many records to draw."
    )
    ordered: bool = option(
        False, parsers.flag, "", "The labels have an order: that of --labels, or of their numbers."
    )
    confidence: bool = option(False, parsers.flag, "", "Also weigh answers by their confidence.")
    sample: int = option(
        1000,
        parsers.whole(2, f"from 2 to {limits.PAIRED_RECORDS}", limits.PAIRED_RECORDS),
        "N",
        "The records used for QII, consistency and Lipschitz.",
    )
    neighbours: int = option(
        5, parsers.whole(1), "N", "The k of k-NN consistency.", alias="neighbors"
    )
    lipschitz: float = option(
        1,
        parsers.number(1e-9, 1e9, "above 0"),
        "L",
        "Two outputs may differ by L times their records' distance.",
    )
    distance_weights: tuple[str, ...] = option(
        (), parsers.assignments, "COLUMN=WEIGHT", "A column's weight in the distance. Default: 1."
    )


@section("Training", "models.md#rules")
class Training:
    """How CPAR learns its rules."""

    target: str | None = option(None, parsers.text, "COLUMN", "The class to predict.")
    holdout: float | None = option(
        None,
        parsers.number(0, 0.99, "a share from 0 to 0.99"),
        "P",
        "The share of the records that is kept for testing.",
    )
    decay: float = option(
        2 / 3,
        parsers.number(0, 0.99, "from 0 to 0.99"),
        "F",
        "What a record's weight is multiplied by once a rule covers it.",
    )
    min_gain: float = option(
        0.7, parsers.number(0.001, 1e15, "0.001 or more"), "G", "The least gain of a further item."
    )
    similarity: float = option(
        0.99,
        parsers.number(0.5, 1, "from 0.5 to 1"),
        "F",
        "An item with this share of the best gain starts a rule of its own.",
    )
    min_weight: float = option(
        0.05,
        parsers.number(1e-6, 0.99, "above 0 and below 1"),
        "P",
        "A class is done when this share of its weight is left.",
    )
    best_k: int = option(5, parsers.whole(1), "N", "How many rules of each class are averaged.")
    rule_score: str = one_of("laplace", ("laplace", "confidence"), "A rule's score: {}.")


@section("Correcting", "models.md#rules")
class Correcting:
    """How rules are corrected."""

    method: str | None = one_of(
        None,
        ("direct", "semi-indirect", "indirect"),
        "Which rules to correct: {}. The last two include direct. Default: semi-indirect, or "
        "indirect with --background.",
    )
    proxy_model: str = one_of("mixture", ("mixture", "paper"), "A hidden group's rates: {}.")
    proxy_support: int = option(
        5, parsers.whole(1), "N", "The least members of a group that a proxy rule must cover."
    )
    test: object = option(None, parsers.path_or_object, "FILE", "Records to audit the output on.")
