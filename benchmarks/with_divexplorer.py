"""The same counts from DivExplorer, a published subgroup miner.

    with_divexplorer.py FILE PROTECTED=VALUE OUTCOME=VALUE MIN_SUPPORT

Prints the same checksum as baseline.py.
"""

import json
import sys

import pandas as pd
from divexplorer import DivergenceExplorer


def main(path: str, protected: str, adverse: str, min_support: str) -> None:
    frame = pd.read_parquet(path)
    (group, member), (outcome, denial) = protected.split("="), adverse.split("=")
    columns = [column for column in frame if column not in (group, outcome)]
    frame["n1"] = (frame[group] == member).astype(int)
    frame["a"] = (frame[outcome] == denial).astype(int)
    frame["a1"] = frame["n1"] * frame["a"]
    found = DivergenceExplorer(frame).get_pattern_divergence(
        min_support=(int(min_support) - 0.5) / len(frame),
        boolean_outcomes=["n1", "a", "a1"],
        attributes=columns,
    )
    size = found["support_count"]
    n1, a, a1 = (int((found[name] * size).round().sum()) for name in ("n1", "a", "a1"))
    sums = {"a1": a1, "n1": n1, "a2": a - a1, "n2": int(size.sum()) - n1}
    print(json.dumps({"contexts": len(found), **sums}))


if __name__ == "__main__":
    main(*sys.argv[1:])
