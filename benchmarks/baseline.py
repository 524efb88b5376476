#!/usr/bin/env python3
"""The baseline for context mining: FP-growth in C, then roaring bitmaps for the four counts.

This is the method of the fastest published tool for the job, with a faster loader. It shares no
code or idea with the SQL plans, so its checksum is also an independent check of their counts.

    pip install polars numpy pyfim pyroaring
    baseline.py FILE PROTECTED=VALUE OUTCOME=VALUE MIN_SUPPORT [DEPTH]

Prints the number of contexts (the empty one included) and the sums of a1, n1, a2 and n2.
"""

import json
import sys

import fim
import numpy as np
import polars as pl
from pyroaring import BitMap


def main(path: str, protected: str, adverse: str, min_support: str, depth: str = "64") -> None:
    frame = (
        pl.read_parquet(path)
        if path.endswith(".parquet")
        else pl.read_csv(path, infer_schema=False)
    )

    def rows(item: str) -> BitMap:
        column, value = item.split("=", 1)
        return BitMap(np.flatnonzero((frame[column] == value).to_numpy()).tolist())

    group, denied = rows(protected), rows(adverse)
    group_denied = group & denied
    covers: list[BitMap] = []
    columns = []
    for column in frame.drop(protected.split("=")[0], adverse.split("=")[0]):
        codes = column.rank("dense").to_numpy().astype(np.int64) - 1
        columns.append(codes + len(covers))
        covers += [
            BitMap(np.flatnonzero(codes == code).tolist()) for code in range(codes.max() + 1)
        ]

    contexts = fim.fpgrowth(
        np.column_stack(columns).tolist(), supp=-int(min_support), zmin=1, zmax=int(depth)
    )
    tables = [(len(group_denied), len(group), len(denied), frame.height)]
    for items, size in contexts:
        cover = BitMap.intersection(*[covers[item] for item in items])
        count = cover.intersection_cardinality
        tables.append((count(group_denied), count(group), count(denied), size))
    a1, n1, a, n = (int(total) for total in np.array(tables).sum(axis=0))
    print(json.dumps({"contexts": len(tables), "a1": a1, "n1": n1, "a2": a - a1, "n2": n - n1}))


if __name__ == "__main__":
    main(*sys.argv[1:])
