"""A simulated mortgage market, as the public file and as a lender's own register."""

import numpy as np
import polars as pl

BANK = "BANK0000000000000000"
RACES = {"5": "White", "3": "Black or African American", "22": "Asian"}


def market(seed, rows=2000, lenders=12, *, unfair=False):
    """Black applicants have lower scores. If `unfair`, BANK redlines, steers and overcharges."""
    rng = np.random.default_rng(seed)
    lender = np.repeat(np.arange(lenders), rows)
    n, guilty = len(lender), unfair & (lender == 0)
    reach = rng.normal(0.3, 0.02, lenders)[lender] - 0.17 * guilty
    minority = rng.random(n) < reach
    black = rng.random(n) < np.where(minority, 0.55, 0.15)
    race = np.where(black, "3", rng.choice(["5", "22"], n, p=[0.85, 0.15]))
    score = rng.normal(730 - 30 * black, 45).clip(520, 840).astype(int)
    dti, ltv = rng.uniform(15, 65, n).round(2), rng.uniform(60, 97, n).round(3)

    def drawn(odds):
        return rng.random(n) < 1 / (1 + np.exp(-odds))

    denied = drawn(-2 - (score - 720) / 50 + (dti - 40) / 20)
    fha = drawn(-1.7 - (score - 720) / 60 + (ltv - 80) / 15 + 1.3 * guilty * black)
    spread = 0.4 - (score - 720) / 400 + 0.2 * fha + rng.normal(0.15 * guilty * black, 0.2)
    area = rng.integers(0, 2, n)
    return pl.DataFrame(
        {
            "lei": [f"PEER{x:016}" if x else BANK for x in lender],
            "derived_msa-md": 31084 + 5000 * area,
            "census_tract": [f"0600{a}00{int(m)}100" for a, m in zip(area, minority, strict=True)],
            "tract_minority_population_percent": np.where(minority, 72.5, 21.25),
            "action_taken": np.where(denied, 3, rng.choice([1, 2, 4, 6], n, p=[0.85, *[0.05] * 3])),
            "race": race,
            "derived_sex": rng.choice(["Male", "Female", "Joint"], n),
            "age": rng.integers(25, 80, n),
            "applicant_credit_score": score,
            "dti": dti,
            "loan_to_value_ratio": ltv,
            "loan_type": 1 + fha,
            "loan_amount": rng.integers(10, 60, n) * 10_000 + 5000,
            "rate_spread": pl.Series(spread.round(3)).set(pl.Series(denied), None),
        }
    ).with_columns(
        derived_race=pl.col("race").replace(RACES),
        derived_ethnicity=pl.lit("Not Hispanic or Latino"),
    )


def public(loans):
    """The Data Browser's columns. It keeps the score, as if that had been joined on."""
    whole = pl.col("dti").floor().cast(int)
    edges = {0: "<20%", 20: "20%-<30%", 30: "30%-<36%", 50: "50%-60%", 61: ">60%"}
    bands = pl.coalesce(pl.when(whole >= x).then(pl.lit(edges[x])) for x in reversed(edges))
    return loans.with_columns(
        applicant_age_above_62=pl.when(pl.col("age") >= 62)
        .then(pl.lit("Yes"))
        .otherwise(pl.lit("No")),
        debt_to_income_ratio=pl.when(whole.is_between(36, 49))
        .then(whole.cast(str))
        .otherwise(bands),
    ).drop("race", "age", "dti")


def register(loans, path):
    """Each field is placed by its number in the filing guide."""
    lines = [
        f"1|Bank|2024|4|Al|555-555-5555|a@b.example|1 Way|Town|UT|84096|"
        f"9|{loans.height}|02-1234567|{BANK}"
    ]
    for at, x in enumerate(loans.iter_rows(named=True)):
        sexes = {"Male": (1, 5), "Female": (2, 2), "Joint": (2, 1)}[x["derived_sex"]]
        made, denied = x["action_taken"] in (1, 6), x["action_taken"] == 3
        spread = "NA" if x["rate_spread"] is None else f"{x['rate_spread']:.3f}"
        fields = {1: 2, 2: x["lei"], 3: f"SECRETLOAN{at}", 4: 20240105 + at % 20, 5: x["loan_type"]}
        fields |= {
            6: 1,
            7: 2,
            8: 1,
            9: 1,
            10: x["loan_amount"],
            11: x["action_taken"],
            12: 20240301,
        }
        fields |= {13: f'"{at % 3} Secret Street', 14: "Secretville", 15: "CA", 16: "94999-1234"}
        fields |= {17: x["census_tract"][:5], 18: x["census_tract"], 19: 2, 25: 5, 31: 2, 32: 4}
        fields |= {
            33: x["race"],
            39: "Secret text",
            41: 8,
            49: 2,
            50: 4,
            51: sexes[0],
            52: sexes[1],
        }
        fields |= {53: 2, 54: 4, 55: x["age"], 56: 9999, 57: 90, 58: 0, 59: spread, 60: 2, 61: 1}
        fields |= {62: x["applicant_credit_score"], 63: 9999, 64: 1, 66: 10}
        fields |= {68: 1 + at % 4 if denied else 10, 69: 9 if denied and at % 3 == 0 else ""}
        fields |= dict.fromkeys([73, 75], "900.00" if made else "NA")
        fields |= dict.fromkeys([76, 77], "" if made else "NA")
        fields |= {74: "NA", 78: "NA" if denied else "6.125", 79: "NA", 80: x["dti"]}
        fields |= {
            81: f"{x['loan_to_value_ratio']:.3f}",
            82: 360,
            83: "NA",
            88: 700000,
            89: 3,
            90: 5,
        }
        fields |= {91: 1, 92: "NA", 93: 1, 94: 1, 95: 100 + at % 5, 96: 1}
        fields |= {102: 1 if x["applicant_credit_score"] > 680 else 5}
        fields |= dict.fromkeys([84, 85, 86, 87, 108, 109, 110], 2)
        lines.append("|".join(str(fields.get(n, "")) for n in range(1, 111)))
    path.write_text("\n".join(lines) + "\n")
    return path
