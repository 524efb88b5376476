"""Asks the model a probe's questions, a chunk of bases at a time, and keeps only sums."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from faircube.engine import limits
from faircube.engine.models.batching import asking, check_calls
from faircube.engine.models.model import Model
from faircube.engine.models.validation import label_key
from faircube.engine.probing import examples
from faircube.engine.probing.chunks import Chunk, chunks
from faircube.engine.probing.decisions import Decider
from faircube.engine.probing.profiles import Profiles
from faircube.engine.probing.sample import Draw
from faircube.engine.progress import Progress
from faircube.engine.records.decision import Decision
from faircube.engine.settings.settings import Settings
from faircube.engine.stats.gains import Gains
from faircube.engine.stats.tables import Bools
from faircube.sql import probe

_EXAMPLES = 3


@dataclass(frozen=True, kw_only=True)
class Answers:
    """What a probe learned from the model.

    The table `outcomes` has each drawn row's own answer, and whether it flips. `variants` is [swap,
    record of the small sample]. `classes` is None if there are too many.
    """

    gains: Gains
    classes: list[object] | None
    declared: tuple[object, ...]
    variants: Bools
    examples: pl.DataFrame
    decision: Decision
    calls: int


def question(
    draw: Draw,
    model: Model,
    profiles: Profiles,
    settings: Settings,
    progress: Progress,
    on_flips: Callable[[], object],
) -> Answers:
    """`on_flips` is called once a decision has flipped, while the model is still at work."""
    wanted = _EXAMPLES if settings.output.top is None else settings.output.top
    planned = draw.calls + wanted * examples.most_calls(draw, profiles)
    check_calls(planned, settings.modelling.max_calls, "lower --profiles")
    decider, sums = Decider(draw.db, settings), _Sums(draw, profiles, wanted)
    with asking(model, settings, planned, progress) as asker:
        for chunk, answers in asker.stream(chunks(draw)):
            sums.add(chunk, decider.decided(answers))
            if sums.gains.flipped:
                on_flips()

        def ask(questions: pl.DataFrame) -> pl.DataFrame:
            return decider.decided(asker.ask(draw.inputs(questions)))

        changes = examples.smallest_changes(sums.flipping, sums.known, draw, ask)
    assert decider.decision
    return Answers(
        gains=sums.gains,
        classes=sums.classes,
        declared=asker.labels.declared,
        variants=sums.variants,
        examples=changes,
        decision=decider.decision,
        calls=asker.calls,
    )


class _Sums:
    """A probe's running sums.

    `flipping` has the records to serve as examples, and `known` the answers to their bases.
    """

    def __init__(self, draw: Draw, profiles: Profiles, wanted: int) -> None:
        self._draw, self._wanted = draw, wanted
        draw.db.run(probe.OUTCOMES_SQL)
        self.gains = Gains(profiles.shape)
        self.classes: list[object] | None = []
        self.variants = np.zeros((len(draw.swaps), len(draw.few)), dtype=bool)
        self.flipping = self.known = pl.DataFrame()

    def add(self, chunk: Chunk, answers: pl.DataFrame) -> None:
        rows = chunk.rows.hstack(answers[chunk.rows["place"]]).drop("place")
        changed, own = rows.filter(pl.col("variant") >= 0), rows.filter(variant=-1)
        self.variants[changed["variant"], changed["row"]] = changed["favourable"]
        own = own.with_columns(flips=self._flips(chunk, answers, own))
        if room := self._wanted - len(self.flipping):
            chosen = own.filter("flips").unique("base", keep="first", maintain_order=True)
            chosen = chosen.sort("favourable", maintain_order=True)[:room]
            known = chunk.keys.hstack(answers).join(chosen, on="base", how="semi")
            self.flipping = pl.concat([self.flipping, chosen], how="diagonal_relaxed")
            self.known = pl.concat([self.known, known], how="diagonal_relaxed")
        trust = "confidence" if "confidence" in own.columns else pl.lit(1.0).alias("confidence")
        with self._draw.db.register("lent", own.select("row", "favourable", "flips", trust)):
            self._draw.db.run("INSERT INTO outcomes FROM lent")

    def _flips(self, chunk: Chunk, answers: pl.DataFrame, own: pl.DataFrame) -> Bools:
        """Count the drawn rows, and say which of them flip."""
        matrix = partial(chunk.matrix, draw=self._draw)
        base = own["base"].rle_id().to_numpy()
        times = np.bincount(base, own["times"].to_numpy()).astype(float)
        y = matrix(answers["favourable"]).astype(bool)
        flips = self.gains.add(y, times)
        if "confidence" in answers.columns:
            self.gains.add_confidence(y, matrix(answers["confidence"]).astype(float), times)
        probed = answers["prediction"][: chunk.bases * self._draw.grid.height]
        if (codes := self._class_codes(probed)) is not None:
            self.gains.add_classes(matrix(codes).astype(int), len(self.classes or ()), times)
        return flips.take(base)

    def _class_codes(self, predictions: pl.Series) -> pl.Series | None:
        labels = predictions.unique().sort().head(limits.CLASSES + 1).to_list()
        if self.classes is not None:
            known = set(map(label_key, self.classes))
            self.classes += [label for label in labels if label_key(label) not in known]
        if self.classes is None or len(self.classes) > limits.CLASSES:
            self.classes = None
            return None
        code = {label_key(label): index for index, label in enumerate(self.classes)}
        codes = [code[label_key(label)] for label in labels]
        return predictions.replace_strict(labels, codes, return_dtype=pl.Int64) if labels else None
