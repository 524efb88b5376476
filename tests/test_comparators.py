import re

import numpy as np
import polars as pl
import pytest
from helpers import as_keywords, one_in

import faircube
from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.stats import dominance

ROLES = {"adverse": "deny=1", "protected": "grp=B"}
WAYS = {"against the group": ("B", "W"), "for the group": ("W", "B")}


def saved(folder, source, **options):
    """Saves a case, and gives a function that returns its pairs, its counts and its notes."""
    if isinstance(source, pl.DataFrame):
        source.write_csv(folder / "loans.csv")
        source = folder / "loans.csv"
    finding = faircube.measure(source, save=folder / "case", **ROLES | options).findings["id"][0]

    def explain(**asked):
        file = folder / "pairs.parquet"
        notes = " ".join(
            faircube.explain(folder / "case", finding, comparators=file, **asked).notes
        )
        counts = re.findall(r"(\d+) of the \w+'s (\d+) records? with the adverse", notes)
        return pl.read_parquet(file), [tuple(map(int, each)) for each in counts], notes

    return explain


def loans(rows=160):
    rng = np.random.default_rng(0)

    def drawn(*values):
        return [values[i] for i in rng.integers(0, len(values), rows)]

    return pl.DataFrame(
        {
            "id": range(rows),
            "grp": drawn("B", "W"),
            "deny": drawn(0, 1),
            "purpose": drawn("buy", "refinance", None),
            "units": drawn(1, 2),
            "dti": drawn(*map(str, range(30, 50)), "Exempt", "Exempt", "waived", None),
            "score": drawn(*range(600, 640), None),
            "late": drawn("yes", "no"),
            "n": drawn(0, 1, 2, 3),
            "repaid": drawn(0, 1),
        }
    )


def is_comparator(denied, approved, better):
    def shape(value):
        return "number" if str(value).isdigit() else value

    if any(denied[c] != approved[c] for c in ("purpose", "units")):
        return False
    if any(shape(denied[c]) != shape(approved[c]) for c in ("dti", "score")):
        return False
    if not better:
        return denied["late"] == approved["late"]
    return (
        (shape(denied["dti"]) != "number" or int(denied["dti"]) <= int(approved["dti"]))
        and (denied["score"] or 0) >= (approved["score"] or 0)
        and (denied["late"], approved["late"]) != ("yes", "no")
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("better", "options", "kept"),
    [
        ((), {}, True),
        (["dti=lower, score=higher", "late=lower"], {"weight": "n"}, pl.col("n") > 0),
        (
            {"dti,late": "lower", "score": "higher"},
            {"truth": "repaid=0", "errors": "false-favourable"},
            pl.col("repaid") == 0,
        ),
    ],
)
def test_pairs_and_counts_against_brute_force(tmp_path, monkeypatch, better, options, kept):
    frame = loans(300)
    explain = saved(tmp_path, frame, control="purpose,units,dti,score,late", **options)
    pairs, counts, notes = explain(better=better, top=1000)
    assert pairs.columns == ["direction", "pair", "distance", "side", "adverse", *frame.columns]
    assert pairs["adverse"].to_list() == (pairs["deny"] == 1).to_list()
    assert ("late (no is better)" in notes) == bool(better) and "sample" not in notes
    frame = frame.filter(kept).with_columns(n="n" if "weight" in options else 1)
    numbers = frame.select(pl.col("dti", "score").cast(pl.Float64, strict=False))
    ranges = (numbers.max() - numbers.min()).row(0, named=True)

    def distance(a, b):
        gaps = (abs(int(a[c]) - int(b[c])) / r for c, r in ranges.items() if str(a[c]).isdigit())
        return (sum(gaps) + (a["late"] != b["late"])) / 5

    for (way, (side, other)), count in zip(WAYS.items(), counts, strict=True):
        denied = frame.filter(grp=side, deny=1).to_dicts()
        approved = frame.filter(grp=other, deny=0).to_dicts()
        near = {
            a["id"]: {b["id"]: distance(a, b) for b in approved if is_comparator(a, b, better)}
            for a in denied
        }
        assert count == (sum(a["n"] for a in denied if near[a["id"]]), sum(a["n"] for a in denied))
        own = pairs.filter(direction=way)
        assert own.height and own["id"].is_unique().all() and own["distance"].is_sorted()
        assert own["grp"].to_list() == ["B", "W"] * (own.height // 2)
        for a, b in zip(*(own.filter(deny=d).to_dicts() for d in (1, 0)), strict=True):
            assert a["distance"] == pytest.approx(near[a["id"]][b["id"]])
            assert a["distance"] == pytest.approx(min(near[a["id"]].values()))

    if "weight" in options:
        monkeypatch.setattr(limits, "PAIRED_RECORDS", 5)
        _, sampled, notes = explain(better=better)
        assert sampled == counts and "a sample of 5 rows" in notes


def test_halving_finds_what_trying_every_pair_does(monkeypatch):
    monkeypatch.setattr(dominance, "_PAIRS", 4)
    rng = np.random.default_rng(0)
    for axes, values in ((1, 50), (2, 3), (4, 40), (7, 6)):
        ones, others = rng.integers(-values, values, (2, axes, 150))
        expected = (ones[:, :, None] <= others[:, None, :]).all(axis=0).any(axis=1)
        assert dominance.at_most_any(ones, others).tolist() == expected.tolist()


@pytest.mark.slow
def test_a_band_in_words_pairs_only_with_itself(tmp_path):
    frame = pl.DataFrame(
        {
            "id": range(1, 11),
            "grp": list("BBBBBWWWWW"),
            "deny": [1, 1, 0, 0, 0, 0, 0, 0, 1, 0],
            "dti": [">60%", "40", "38", "41", "42", "<20%", ">60%", "40", "44", "45"],
            "ltv": [80, 70, 60, 61, 62, 80, 81, 72, 50, 51],
        }
    )
    pairs, counts, _ = saved(tmp_path, frame, control="dti,ltv")()
    assert pairs["id"].to_list() == [1, 7, 2, 8, 5, 9]
    assert counts == [(2, 2), (1, 1)]


def test_boston(data, tmp_path):
    explain = saved(
        tmp_path, data / "boston_mortgages.csv", adverse="deny=yes", protected="afam=yes"
    )
    _, counts, _ = explain(better="pirat,hirat,lvrat,chist,mhist,phist,insurance,selfemp=lower")
    assert counts == [(43, 96), (106, 189)]


@pytest.mark.slow
def test_a_case_with_no_control(tmp_path):
    frame = loans().with_columns(name=pl.format("person {}", "id"), desk=pl.col("deny") + 1)
    explain = saved(tmp_path, frame.select("id", "name", "grp", "deny", "desk", "score"))
    pairs, counts, notes = explain()
    assert pairs.is_empty() and [met for met, _ in counts] == [0, 0]
    assert "match exactly on desk, and are nearest, however far, on score." in notes
    assert "--distance-weights COLUMN=0" in notes and "--control" in notes
    assert explain(distance_weights="desk=0")[0].height
    pairs, _, notes = explain(better="score=higher")
    assert pairs.height and "only the factors of --better" in notes


@pytest.mark.slow
def test_refusals_name_the_fix(tmp_path):
    explain = saved(tmp_path, loans())
    for better, message in (
        ("purpose=lower", "no order, such as 'buy', 'refinance'.*--define"),
        ("score=more", "COLUMN=lower or COLUMN=higher"),
        ("score=lower,score=higher", "both lower and higher"),
        ("scor=lower", "score"),
        ("deny=lower", "cannot be a factor"),
    ):
        with pytest.raises(InputError, match=as_keywords(message)):
            explain(better=better)
    with pytest.raises(InputError, match=as_keywords("Add --comparators")):
        faircube.explain(tmp_path / "case", "f", better="score=lower")


@pytest.mark.parametrize(
    "bands",
    one_in(
        4,
        [
            ["<20%", "20%-<30%", "36%-43%", "50%-60%", ">60%"],
            ["<20%", "20", "20%-<30%", "36", "37", "38", "39", "40", "41", ">60%"],
            ["< 1 year", "1 to 4 years", "5-9 years", "10+ years"],
            ["under $9,000", "$9,000-$20k", "$20k or more"],
        ],
    ),
)
def test_bands_go_by_their_numbers(tmp_path, bands):
    """A denial is no worse than an approval at the same place in the list, or a later one."""
    rows = [(at, side, int(side == "B"), x) for at, x in enumerate(bands) for side in "BW"]
    rows = [row for row in rows if row[1] == "B" or row[0] == len(bands) - 2]
    frame = pl.DataFrame(rows, ["id", "grp", "deny", "dti"], orient="row")
    pairs, counts, _ = saved(tmp_path, frame)(better="dti=lower")
    assert counts[0] == (len(bands) - 1, len(bands)) and bands[-1] not in pairs["dti"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "bands", [["6-12 months", "1-2 years"], ["-5 to 10", "<-5"], ["1-5", "3-9"]]
)
def test_bands_with_no_plain_order_are_refused(tmp_path, bands):
    frame = pl.DataFrame({"grp": ["B", "W"], "deny": [1, 0], "dti": bands})
    with pytest.raises(InputError, match="text with no order"):
        saved(tmp_path, frame)(better="dti=lower")
