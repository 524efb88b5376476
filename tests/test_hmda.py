"""What the HMDA preset makes of blanks, of purchased loans, and of files that were saved again."""

import duckdb
import pandas as pd
import polars as pl
import pytest
from helpers import slow
from polars.testing import assert_frame_equal

import faircube

SAME = {
    "derived_race": "White",
    "derived_ethnicity": "Not Hispanic or Latino",
    "applicant_age_above_62": "No",
    "debt_to_income_ratio": "40",
}
PRICES = {"preset": "hmda", "protected": "sex=Female", "worse": "higher"}
SHARES = {"preset": "hmda", "protected": "tract_minority_population_percent > 50"}


def written(folder, names, rows, **same):
    frame = pl.DataFrame(rows, names.split(), orient="row", infer_schema_length=None)
    frame = frame.with_columns(**{name: pl.lit(x) for name, x in (SAME | same).items()})
    frame.write_csv(folder / "lar.csv")
    return folder / "lar.csv"


def copied(path, tool, form):
    copy = path.with_name(f"copy.{form}")
    if tool == "pandas":
        getattr(pd.read_csv(path), f"to_{form}")(copy, index=False)
    elif tool in ("polars", "text"):
        options = {"infer_schema_length": None, "null_values": "NA"} if tool == "polars" else {}
        frame = pl.read_csv(path, **(options or {"infer_schema": False}))
        getattr(frame, f"write_{form}")(copy)
    elif form == "duckdb":
        with duckdb.connect(copy) as db:
            db.sql(f"CREATE TABLE lar AS FROM '{path}'")
    elif tool == "duckdb":
        duckdb.connect().sql(f"COPY (FROM '{path}') TO '{copy}'")
    return copy if tool else path


COPIES = [
    ("duckdb", "parquet"),
    ("pandas", "csv"),
    *(slow("duckdb", form) for form in ("csv", "duckdb")),
    *(slow(tool, "parquet") for tool in ("pandas", "polars", "text")),
]


def priced(folder, cost="origination_charges"):
    """Of the women's loans that report points, three in four had some; of the men's, one."""
    rows = []
    for sex, paid in (("Female", 3), ("Male", 1)):
        own = [("1", "2000" if n < paid else None, "900.00") for n in range(4)]
        own += [("1", "NA", "NA"), ("1", "Exempt", "Exempt"), ("1", "1111", "1111")]
        own += [("3", "NA", "NA"), ("6", None, "900.00")]
        rows += [(sex, action, x, x, charges) for action, x, charges in own] * 3
    return written(folder, f"derived_sex action_taken discount_points lender_credits {cost}", rows)


@pytest.mark.parametrize(("tool", "form"), [(None, "csv"), *COPIES])
def test_a_blank_is_no_points(tmp_path, tool, form):
    path = copied(priced(tmp_path), tool, form)
    result = faircube.measure(
        path, outcome="lender_credits" if tool else "discount_points", **PRICES
    )
    assert result.findings["mean1", "n1", "mean2", "n2"].row(0) == (1500, 12, 500, 12)


def test_a_copy_that_cannot_tell_none_from_not_applicable_is_refused(tmp_path):
    path = priced(tmp_path, cost="other")
    assert faircube.measure(path, outcome="discount_points", **PRICES).findings["mean1"][0] == 1500
    with pytest.raises(faircube.InputError, match="blank both for none and for NA"):
        faircube.measure(copied(path, "pandas", "csv"), outcome="discount_points", **PRICES)


@pytest.fixture
def market(tmp_path):
    """A tenth of the bank's applications are from minority tracts, and all that it bought."""
    counts = [("BANK", 1, 80, 8), ("BANK", 3, 80, 1), ("BANK", 4, 80, 1), ("BANK", 6, 80, 26)]
    counts += [("BANK", 1, 20, 90), ("PEER", 1, 80, 100), ("PEER", 1, 20, 300)]
    rows = [row for *row, n in counts for _ in range(n)]
    names = "lei action_taken tract_minority_population_percent"
    return written(tmp_path, names, rows, derived_sex="Male")


def test_purchased_loans_are_not_applications(market, tmp_path):
    result = faircube.measure(market, benchmark="lei=PEER", save=tmp_path / "case", **SHARES)
    assert "10.0% (10 of 100)" in " ".join(str(result).split())
    assert result.records["set_aside"]["purchased"] == 26
    assert "26 purchased from another lender" in (tmp_path / "case" / "report.html").read_text()
    assert faircube.verify(tmp_path / "case").findings.is_empty()


@pytest.mark.parametrize(
    ("options", "used"),
    [
        ({"adverse": "action_taken=3"}, 500),
        ({"adverse": "action_taken=3", "where": "action_taken <> 4"}, 499),
        ({"adverse": "action_taken=3", "where": "action_taken IN (1, 3, 6)"}, 525),
        ({"adverse": "action_taken=6"}, 526),
        ({"adverse": "action_taken=3", "favourable": "action_taken <> 3"}, 500),
        ({"adverse": "action_taken=3", "define": "bought=action_taken = 6"}, 500),
        ({"adverse": "action_taken=3", "where": "action_taken NOT IN (4, 5) AND 6 < 7"}, 499),
        ({"adverse": "action_taken=3", "define": "own=action_taken <> 6", "where": "own"}, 500),
        ({"adverse": "b=true", "define": ["a=6 = action_taken", "b=a OR action_taken = 3"]}, 526),
        slow({"adverse": "action_taken=3", "query": "SELECT *, action_taken = 6 FROM source"}, 500),
        slow({"stages": "action_taken=4,3,1"}, 500),
    ],
)
@pytest.mark.one_quick_case
def test_purchased_loans_come_back_only_by_name(market, options, used):
    result = faircube.measure(market, **SHARES, **options)
    assert result.records["used"] == used
    assert any("Purchased loans are kept" in note for note in result.notes) == (used > 500)


@pytest.mark.parametrize(("tool", "form"), COPIES)
def test_a_file_that_was_saved_again_has_the_same_findings(tmp_path, tool, form):
    rows = [
        (
            *(["Female", "Male"][n % 2], 3 if n % 7 < 2 else 1, ["Yes", "No", "No"][n % 3]),
            *(["06001", "36061", "NA"][n % 11 % 3], "NA" if n % 13 == 0 else str(30 + n % 90)),
            *("Exempt" if n % 5 == 0 else f"{60 + n % 37}.5", "1" if n % 17 > 8 else None),
        )
        for n in range(400)
    ]
    names = "derived_sex action_taken older county_code income loan_to_value_ratio aus-2"
    path = written(tmp_path, names, rows)
    frame = pl.read_csv(path, infer_schema=False)
    frame.with_columns(applicant_age_above_62="older").drop("older").write_csv(path)
    options = {"preset": "hmda", "protected": "age", "depth": 1}
    copy, original = (faircube.count(x, **options) for x in (copied(path, tool, form), path))
    assert_frame_equal(copy.findings, original.findings)
