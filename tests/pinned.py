"""The audits whose cases are stored and whose words are snapshotted.

Paths are relative to the folder of the sources. The stored cases of format N were written by the
first release of that format, with `python pinned.py N` in /data/audit. Never write them again: they
stand for the cases that users hold.
"""

import sys
from operator import attrgetter
from pathlib import Path

import numpy as np
import polars as pl

import faircube

CASES = Path(__file__).parent / "stored" / "cases_1"

DENIED = {"source": "loans.csv", "adverse": "denied=yes"}
WOMEN = {**DENIED, "protected": "sex=Female"}
HIDDEN = {"source": "town.csv", "adverse": "denied=yes"}
HIRING = {"source": "applicants.csv", "sex": "sex", "race": "race"}
PROBED = {"source": "loans.csv", "profiles": 200, "sample": 100, "context": "region,purpose"}
CORRECTED = {**WOMEN, "model": "rules.json", "context": "region,purpose", "depth": 1}
TRAINING = {
    "source": "loans.csv",
    "target": "denied",
    "context": "sex,region,defaulted",
    "holdout": 0.4,
}

LENDER = "sql:income < IF(sex = 'Female' AND region = 'north', 80, 35)"
GRADER = """sql:{
    'prediction': (income > 40)::INT + (income > IF(sex = 'Male' AND purpose = 'car', 50, 75))::INT,
    'confidence': least(abs(income - 40) / 50, 1)
}"""

# name: (command, its arguments)
AUDITS = {
    "measure": ("measure", {**DENIED, "protected": ["sex", "race"]}),
    "measure_control": ("measure", {**WOMEN, "control": "purpose", "by": "region"}),
    "measure_best": ("measure", {**DENIED, "protected": "race", "reference": "best"}),
    "measure_truth": ("measure", {**WOMEN, "truth": "defaulted=yes"}),
    "measure_weight": ("measure", {**WOMEN, "source": "tallies.csv", "weight": "people"}),
    "measure_compare": (
        "measure",
        {
            "source": "loans.csv",
            "model": LENDER,
            "adverse": "prediction=true",
            "compare": "denied=yes",
            "protected": ["sex=Female", "race=Black"],
        },
    ),
    "discover": ("discover", {**WOMEN, "context": "region,purpose,income", "depth": 2}),
    "discover_control": (
        "discover",
        {**WOMEN, "context": "region,income", "control": "purpose", "depth": 2},
    ),
    "indirect_background": ("indirect", {**HIDDEN, "background": "betas.csv"}),
    "indirect_shares": (
        "indirect",
        {**HIDDEN, "shares": "census.csv", "on": "postcode", "share_column": "minority"},
    ),
    "indirect_labelled": (
        "indirect",
        {**HIDDEN, "labelled": "survey.csv", "protected": "minority=yes"},
    ),
    "indirect_probability": ("indirect", {**HIDDEN, "probability": "minority=p_minority"}),
    "probe": (
        "probe",
        {**PROBED, "model": LENDER, "adverse": "prediction=true", "protected": ["sex", "race"]},
    ),
    "probe_ordered": (
        "probe",
        {
            **PROBED,
            "model": GRADER,
            "favourable": "prediction=2",
            "protected": "sex",
            "ordered": True,
            "confidence": True,
        },
    ),
    "ll144_selection": ("ll144", {**HIRING, "favourable": "hired=yes", "exclude_small": True}),
    "ll144_score": ("ll144", {**HIRING, "score": "score", "by": "job"}),
    "correct_direct": ("rules.correct", {**CORRECTED, "method": "direct", "holdout": 0}),
    "correct_holdout": ("rules.correct", {**CORRECTED, "holdout": 0.4}),
}

SEARCHED = {**WOMEN, "context": "region,purpose,income"}
INCOME = {"source": "loans.csv", "protected": "sex=Female", "outcome": "income", "worse": "lower"}
HIRED = {"source": "applicants.csv", "protected": "race=Black"}
ROWS = "SELECT * FROM source WHERE purpose ="
FORMAT_2 = {
    "headed": ("measure", {"source": "audit.toml"}),
    "refined": ("discover", SEARCHED),
    "complete": ("discover", {**SEARCHED, "search": "complete", "depth": 2, "control": "purpose"}),
    "regression": ("discover", {**SEARCHED, "control": "income,defaulted", "depth": 2}),
    "clustered": ("measure", {**WOMEN, "define": "unit=income", "cluster": "unit", "by": "region"}),
    "amount": ("measure", {**INCOME, "log": True, "control": "purpose", "by": "region"}),
    "amount_search": ("discover", {**INCOME, "context": "region,purpose"}),
    "both_errors": ("measure", {**WOMEN, "truth": "defaulted=yes", "errors": "both"}),
    "funnel": ("measure", {**HIRED, "define": "stage=score // 34", "stages": "stage=0,1,2"}),
    "benchmark": ("measure", {**HIRED, "where": "hired=yes", "benchmark": 0.3}),
    "estimate": (
        "measure",
        {
            **HIDDEN,
            "define": "p_other=1 - p_minority",
            "probability": ["minority=p_minority", "other=p_other"],
            "reference": "other",
        },
    ),
    "scorecard": (
        "scorecard",
        {**HIRED, "score": "score", "worse": "lower", "cutoff": 60, "truth": "hired=no"},
    ),
    "car": ("discover", {**WOMEN, "query": f"{ROWS} 'car'", "context": "region"}),
    "home": (
        "discover",
        {**WOMEN, "query": f"{ROWS} 'home'", "context": "region", "baseline": "car"},
    ),
    "compared": ("compare", {"old": "car", "new": "home"}),
}
PAID = {"source": "loans.csv", "protected": "sex=Female", "outcome": "income"}
FORMAT_3 = {
    **{name: FORMAT_2[name] for name in ("refined", "funnel", "estimate", "scorecard")},
    "challenged": (
        "measure",
        {**DENIED, "protected": "race", "control": "income", "challenge": "all"},
    ),
    "withheld": (
        "measure",
        {**INCOME, "define": "team=income // 2", "by": "team,race,region"}
        | {"where": "income < 24", "min_group": 2},
    ),
    "survey": ("measure", {**WOMEN, "define": "w=income / 7", "weight": "w", "by": "region"}),
    "joined": (
        "measure",
        {
            **HIDDEN,
            "join": "census=census.csv",
            "query": "SELECT * FROM source JOIN census USING (postcode)",
            "protected": "minority > 50",
        },
    ),
    "peers": (
        "measure",
        {"source": "loans.csv", "protected": "race=Black", "by": "region"}
        | {"define": "lender=income % 8", "peers_of": "lender=0"},
    ),
    "paygap": ("paygap", {**PAID, "rules": "eu", "category": "purpose"}),
    "drivers": AUDITS["probe"],
    "review": ("review", {"file": "review.toml"}),
}
STORED = {1: AUDITS, 2: FORMAT_2, 3: FORMAT_3}
REVIEW = """\
version = 2
source = "loans.csv"
protected = "sex=Female"
control = "purpose"

[audits.denials]
adverse = "denied=yes"

[audits.incomes]
outcome = "income"
worse = "lower"

[audits.search]
command = "discover"
adverse = "denied=yes"
context = "region"
"""
SETTINGS = """\
version = 1
source = "loans.csv"
adverse = "denied=yes"
protected = ["sex", "race"]
control = "income"
title = "A review"
legend = "Draft"

[label]
adverse = "refused"
"sex=Female" = "female"
"""


def run(command, arguments):
    return attrgetter(command)(faircube)(**arguments)


def write_sources():
    rng = np.random.default_rng(0)

    def answers(rate, rows):
        return np.where(rng.random(rows) < rate, "yes", "no")

    rows = 2_000
    sex = rng.choice(["Female", "Male"], rows)
    race = rng.choice(["Asian", "Black", "White"], rows, p=[0.2, 0.3, 0.5])
    region = rng.choice(["east", "north", "south"], rows)
    purpose = rng.choice(["car", "home", "study"], rows)
    defaulted = answers(0.2, rows)
    # A wide gap for a headline, and a narrow one for leads.
    gap = 0.45 * (region == "north") + 0.12 * (purpose == "car")
    rate = 0.12 + 0.3 * (defaulted == "yes") + 0.15 * (race == "Black") + gap * (sex == "Female")
    loans = pl.DataFrame(
        {
            "sex": sex,
            "race": race,
            "region": region,
            "purpose": purpose,
            "income": rng.integers(20, 100, rows),
            "defaulted": defaulted,
            "denied": answers(rate, rows),
        }
    )
    # Unknown values give the ledger something to set aside.
    loans = loans.with_columns(sex=pl.when(pl.int_range(rows) % 100 > 0).then("sex"))
    loans.write_csv("loans.csv")
    tallied = ["sex", "region", "denied"]
    loans.group_by(tallied).len("people").sort(tallied).write_csv("tallies.csv")

    def town(rows):
        postcode = rng.choice(["A", "B", "C"], rows)
        share = np.where(postcode == "A", 0.92, 0.03)
        return pl.DataFrame(
            {
                "postcode": postcode,
                "purpose": rng.choice(["buy", "refinance"], rows),
                "p_minority": (share + rng.uniform(-0.02, 0.02, rows)).round(2),
                "minority": answers(share, rows),
                "denied": answers(np.where(postcode == "A", 0.65, 0.15), rows),
            }
        )

    town(1_500).drop("minority").write_csv("town.csv")
    town(1_000).drop("denied", "p_minority").write_csv("survey.csv")
    Path("census.csv").write_text("postcode,minority\nA,92\nB,3\nC,3\n")
    Path("betas.csv").write_text(
        "group,proxy,context,beta1,beta2\n"
        "minority,postcode=A,,0.93,0.92\n"
        "minority,postcode=A,purpose=buy,0.9,0.9\n"
        "renters,purpose=buy,,0.6,0.5\n"
    )

    rows = 900
    sex = rng.choice(["Female", "Male", ""], rows, p=[0.48, 0.49, 0.03])
    race = rng.choice(["Asian", "Black", "Native", "White"], rows, p=[0.2, 0.3, 0.012, 0.488])
    score = rng.integers(40, 100, rows) - 10 * (race == "Black") - 5 * (sex == "Female")
    applicants = {"sex": sex, "race": race, "job": rng.choice(["clerk", "driver"], rows)}
    hired = np.where(score >= 70, "yes", "no")
    pl.DataFrame({**applicants, "score": score, "hired": hired}).write_csv("applicants.csv")

    run("rules.train", TRAINING).write("rules.json")


if __name__ == "__main__":
    write_sources()
    Path("audit.toml").write_text(SETTINGS)
    Path("review.toml").write_text(REVIEW)
    for name, audit in STORED[int(sys.argv[1])].items():
        run(*audit).save(name)
