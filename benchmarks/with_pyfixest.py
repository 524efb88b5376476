"""Fits women's odds of denial with pyfixest. Usage: with_pyfixest.py FILE CONTROLS"""

import sys

import duckdb
import pyfixest

file, controls = sys.argv[1], sys.argv[2].split(",")
lines, levels = controls[:2], controls[2:]
held = ", ".join([*lines, *(f"COALESCE({x}::VARCHAR, 'unknown') AS {x}" for x in levels)])
loans = duckdb.execute(
    "SELECT (action_taken IN (3, 7))::DOUBLE AS denied, (derived_sex = 'Female')::DOUBLE AS woman, "
    f"{held} FROM read_parquet(?) "
    "WHERE action_taken IN (1, 2, 3, 7, 8) AND derived_sex IN ('Female', 'Male')",
    [file],
).df()
formula = f"denied ~ woman + {' + '.join(lines)} | {' + '.join(levels)}"
print(pyfixest.feglm(formula, loans, family="logit", vcov="hetero").coef()["woman"])
