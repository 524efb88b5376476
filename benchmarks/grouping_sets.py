"""The obvious SQL for the job: one GROUPING SETS query over the file.

    grouping_sets.py FILE PROTECTED=VALUE OUTCOME=VALUE MIN_SUPPORT DEPTH

Prints the same checksum as baseline.py.
"""

import json
import sys
from itertools import combinations

import duckdb


def main(path: str, protected: str, adverse: str, min_support: str, depth: str) -> None:
    (group, member), (outcome, denial) = protected.split("="), adverse.split("=")
    columns = [c for c in duckdb.read_parquet(path).columns if c not in (group, outcome)]
    sets = (s for size in range(int(depth) + 1) for s in combinations(columns, size))
    [sums] = duckdb.sql(f"""
        SELECT COUNT(*), SUM(a1), SUM(n1), SUM(a - a1), SUM(n - n1) FROM (
          SELECT COUNT(*) AS n, SUM(d) AS a, SUM(g) AS n1, SUM(g * d) AS a1
          FROM (SELECT *, ({group} = '{member}')::INT AS g, ({outcome} = '{denial}')::INT AS d
                FROM '{path}')
          GROUP BY GROUPING SETS ({", ".join(f"({', '.join(s)})" for s in sets)})
          HAVING n >= {min_support})""").fetchall()
    print(json.dumps(dict(zip(("contexts", "a1", "n1", "a2", "n2"), map(int, sums), strict=True))))


if __name__ == "__main__":
    main(*sys.argv[1:])
