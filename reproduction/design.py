"""What the experiment holds fixed. docs/methods.md gives the reasons."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "engine" / "data" / "german_credit.csv"
PAGE = ROOT / "reproduction" / "results.md"
FIGURES = ROOT / "reproduction" / "figures"

# The bands of the file that one of the authors published later.
BINS = {
    "duration": "17.6,31.2",
    "age": "30.2,41.4,52.6",
    "amount": "3884.8,7519.6,11154.4,14789.2",
    "installment_rate": "1,2",
    "residence_since": "1,2",
    "existing_credits": "1,2",
}
# UCI's labels make the first the foreign workers, and the authors' file the second.
CODINGS = ("yes", "no")

SEEDS = range(10)
TRAINING_SHARE = 0.6
DECAY = 1 / 3
THRESHOLD = 1.5
LEVEL = 0.9
LEVELS = (0.9, 0.95, 0.99)
# faircube's default, and the least possible: how many rules change depends on it.
PROXY_SUPPORTS = (5, 1)

# Supports are counts of the group's adverse decisions, a1: the paper's supp(A, B, C).
FULL_DEPTH = 3
FULL_SUPPORT = 10
SUPPORTS = (5, 10, 20, 40)
BASE_RATES = (0.0, 0.2, 0.4, 0.6)
TEST_DEPTH = 2
TEST_SUPPORT = 4


def protected_items(coding: str) -> list[str]:
    """As SQL in faircube's own spelling, so that they can be found in a context's predicate."""
    return [
        "\"personal_status\" = 'female not single'",
        '"age" > 52.6',
        "\"job\" = 'unskilled non-resident'",
        f"\"foreign_worker\" = '{coding}'",
    ]
