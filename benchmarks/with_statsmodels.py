"""Reads a file and fits a logistic regression with robust errors: FILE CONTROLS formula|matrix."""

import sys

import pandas as pd
import statsmodels.api as sm


def main(file: str, controls: str, way: str) -> None:
    names = controls.split(",")
    table = pd.read_parquet(file, columns=["sex", "decision", *names])
    table["denied"] = (table["decision"] == "deny").astype(int)
    table["female"] = (table["sex"] == "female").astype(int)
    if way == "formula":
        model = sm.Logit.from_formula(f"denied ~ female + {' + '.join(names)}", table)
    else:
        terms = pd.get_dummies(table[["female", *names]], drop_first=True, dtype=float)
        model = sm.Logit(table["denied"], sm.add_constant(terms))
    print(model.fit(disp=0, cov_type="HC0").params["female"])


if __name__ == "__main__":
    main(*sys.argv[1:])
