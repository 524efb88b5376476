"""Whether alike records get alike answers: k-NN consistency and the Lipschitz condition."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from faircube.engine.models.gower import Gower
from faircube.engine.settings.model_options import Probing
from faircube.engine.stats.tables import Floats


def individual_figures(
    few: pl.DataFrame, output: Floats, weights: Mapping[str, float], probing: Probing
) -> dict[str, Any]:
    """`output` is each record's decision as 0 or 1, drawn towards a half by any doubt."""
    figures: dict[str, Any] = {"sample": few.height}
    if few.height < 2 or not weights:
        names = ("consistency", "lipschitz_pairs", "lipschitz_violations", "lipschitz_closest")
        return figures | dict.fromkeys(names)
    k, decided = min(probing.neighbours, few.height - 1), (output > 0.5).astype(float)
    strays, violations, closest = 0.0, 0, np.inf
    for rows, distance in Gower(few, weights).blocks(slice(None), slice(None)):
        broken = np.abs(output[rows, None] - output) > probing.lipschitz * distance + 1e-12
        violations += int(broken.sum())
        closest = min(closest, distance.min(where=broken, initial=np.inf))
        np.fill_diagonal(distance[:, rows], np.inf)
        # Those tied for the last places share them, so that the order of the rows plays no part.
        edge = np.partition(distance, k - 1, axis=1)[:, [k - 1]]
        nearer, tied = distance < edge, distance == edge
        share = (k - nearer.sum(axis=1)) / tied.sum(axis=1)
        around = (nearer @ decided + share * (tied @ decided)) / k
        strays += np.abs(decided[rows] - around).sum()
    return figures | {
        "consistency": float(1 - strays / few.height),
        "lipschitz_pairs": few.height * (few.height - 1) // 2,
        "lipschitz_violations": violations // 2,
        "lipschitz_closest": float(closest) if violations else None,
    }
