"""A lender's own HMDA register, the kinds of tract, and the review that `inspect` drafts."""

import tomllib

import polars as pl
import pytest
from helpers import slow
from mortgages import BANK, market, public, register
from polars.testing import assert_frame_equal

import faircube

HMDA = {"preset": "hmda"}
BLACK = "race_ethnicity=Black or African American"
JOINED = "SELECT * FROM source LEFT JOIN tracts USING (census_tract)"
LOANS = market(0, 400, 1)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return register(LOANS, tmp_path_factory.mktemp("register") / "lar.txt")


@pytest.mark.parametrize("options", [{}, slow({"by": "debt_to_income", "protected": "age"})])
def test_the_same_loans_have_the_same_findings_in_each_layout(own, options):
    options = options | HMDA
    filed, published = (faircube.measure(x, **options) for x in (own, public(LOANS)))
    assert_frame_equal(filed.findings, published.findings)
    assert filed.records == published.records
    assert filed.findings["context"].n_unique() == (8 if "by" in options else 1)


@pytest.mark.slow
def test_the_fields_and_their_codes(tmp_path):
    scores = [7777, 8888, 1111, 640]
    loans = LOANS.head(4).with_columns(
        applicant_credit_score=pl.Series(scores), age=pl.Series([61, 62, 8888, 99])
    )
    path = register(loans, tmp_path / "lar.txt")
    rows = faircube.query(path, "SELECT * FROM records ORDER BY uli", **HMDA).findings
    assert rows["applicant_credit_score"].to_list() == [None, None, None, 640]
    assert rows["age"].to_list() == ["under 62", "62 or older", None, "62 or older"]
    assert rows["loan_to_value_ratio"].to_list() == loans["loan_to_value_ratio"].to_list()
    assert rows["co-applicant_credit_score"].null_count() == 4
    assert (rows["activity_year"][0], str(rows["application_date"][0])) == (2024, "2024-01-05")
    assert "secret" not in rows.drop("uli").write_csv().lower()
    assert "94999" not in rows.write_csv()
    # Other programs leave out the transmittal line, or end each line with a delimiter.
    path.write_text(
        "".join(f"{x}|\r\n" for x in path.read_text().replace('"', "").splitlines()[1:])
    )
    assert_frame_equal(faircube.query(path, "FROM records ORDER BY uli", **HMDA).findings, rows)


def test_without_the_preset_the_error_names_it(own):
    with pytest.raises(faircube.InputError, match=r"own HMDA register.*preset"):
        faircube.measure(own, adverse="action_taken=3", protected="applicant_sex=2")


@pytest.mark.parametrize(
    ("short", "said"),
    [([9], "Line 10 .* 109 cells where the header has 110. Mend"), (range(1, 401), "109 fields")],
)
def test_a_short_record_is_refused_without_its_loan_id(own, tmp_path, short, said):
    lines = own.read_text().replace('"', "").splitlines()
    for at in short:
        lines[at] = lines[at].rpartition("|")[0]
    (path := tmp_path / "lar.txt").write_text("\n".join(lines))
    with pytest.raises(faircube.InputError, match=said) as raised:
        faircube.measure(path, **HMDA)
    assert "secret" not in str(raised.value).lower()


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new"), [("SECRETLOAN", "987654"), ("LOAN1|", "loan2|")])
def test_loan_ids_that_are_numbers_or_nearly_alike_are_not_quoted(own, tmp_path, old, new):
    (path := tmp_path / "lar.txt").write_text(own.read_text().replace(old, new))
    result = faircube.inspect(path)
    said = f"{result} {result.findings.write_json()} {result.notes}".lower()
    assert "987654" not in said and "secret" not in said


@pytest.mark.slow
def test_no_address_or_loan_id_reaches_a_case(own, tmp_path):
    roles = {"protected": BLACK, **HMDA}
    results = [
        faircube.discover(own, depth=1, save=tmp_path / "search", **roles),
        faircube.measure(own, challenge="all", save=tmp_path / "gaps", **roles),
        faircube.inspect(own),
    ]
    texts = [x.findings.write_json() + str(x) for x in results]
    for file in filter(lambda x: x.is_file(), tmp_path.rglob("*")):
        is_table = file.suffix == ".parquet"
        texts.append(pl.read_parquet(file).write_json() if is_table else file.read_text())
    assert not [text for text in texts if "secret" in text.lower()]
    assert not [note for x in results for note in x.notes if "uli" in note.split()]
    assert faircube.verify(tmp_path / "gaps").findings.is_empty()


@pytest.mark.slow
def test_redlining_from_a_register_asks_for_tracts(own, tmp_path):
    options = {"protected": "majority_minority=yes", "benchmark": "40%", **HMDA}
    with pytest.raises(faircube.InputError, match=r"no figures on tracts.*tracts=FILE"):
        faircube.measure(own, **options)
    tracts = LOANS.select("census_tract", "tract_minority_population_percent").unique()
    applied = LOANS.filter(pl.col("action_taken") != 6)["tract_minority_population_percent"]
    # A spreadsheet drops the zero that California's tracts start with.
    for kind in (pl.String, pl.Int64):
        tracts.cast({"census_tract": kind}).write_csv(tmp_path / "tracts.csv")
        found = faircube.measure(own, join=f"tracts={tmp_path}/tracts.csv", query=JOINED, **options)
        assert found.findings["observed"][0] == (applied > 50).sum()


def test_the_kinds_of_tract_and_the_markets():
    tracts = public(LOANS.head(5)).with_columns(
        pl.Series("derived_msa-md", [31084, 31084, 99999, 0, 31084]),
        tract_population=pl.Series([900, 900, 900, 0, 900]),
        tract_minority_population_percent=pl.Series([50.01, 50, 0, 0, None]),
        tract_to_msa_income_percentage=pl.Series([79.9, 80, 0, 0, None]),
    )
    asked = 'SELECT majority_minority, low_moderate_income, "derived_msa-md" FROM records'
    assert faircube.query(tracts, asked, **HMDA).findings.rows() == [
        ("yes", "yes", 31084),
        ("no", "no", 31084),
        ("no", None, None),
        (None, None, None),
        (None, None, 31084),
    ]
    stricter = {"majority_minority": "tract_minority_population_percent > 80"}
    assert not faircube.query(tracts, asked, define=stricter, **HMDA).findings[0, 0]


@pytest.mark.slow
def test_a_tract_is_searched_by_its_figure_alone():
    found = faircube.count(public(LOANS), protected=BLACK, depth=1, **HMDA).findings["context"]
    assert found.str.contains("tract_minority").any()
    assert not found.str.contains("majority_minority").any()


def reviewed(source, folder, **options):
    faircube.inspect(source, **options).write(folder / "audit.toml")
    audits = tomllib.loads((folder / "audit.toml").read_text())["audits"]
    summary = faircube.review(folder / "audit.toml").summary
    assert set(summary["audit"]) == set(audits)
    return audits, summary.filter(verdict="flagged")


@pytest.mark.slow
def test_the_draft_for_a_register_controls_for_the_score(own, tmp_path):
    audits, _ = reviewed(own, tmp_path)
    assert list(audits) == ["underwriting", "pricing", "steering"]
    assert all("applicant_credit_score" in each["control"] for each in audits.values())


@pytest.mark.slow
@pytest.mark.parametrize("unfair", [True, False])
def test_one_review_finds_the_planted_gaps_and_no_others(tmp_path, unfair):
    public(market(1, unfair=unfair)).write_parquet(tmp_path / "market.parquet")
    audits, flagged = reviewed(tmp_path / "market.parquet", tmp_path, where=f"lei={BANK}")
    assert list(audits) == ["underwriting", "pricing", "steering", "redlining"]
    assert set(flagged["audit"]) == ({"pricing", "steering", "redlining"} if unfair else set())
    assert flagged["group"].str.contains("Black|majority_minority").all()


@pytest.mark.slow
def test_the_draft_for_a_market_is_of_its_largest_lender(tmp_path):
    # No other is near its size, so it has no peers.
    public(market(0, 600, 3).head(700)).write_csv(tmp_path / "market.csv")
    audits, _ = reviewed(tmp_path / "market.csv", tmp_path)
    assert audits["redlining"]["peers_of"] == f"lei={BANK}"
    assert audits["pricing"]["where"] == [f"lei={BANK}", "action_taken=1"]


@pytest.mark.parametrize("way", ["quoted", slow("split"), slow("sep"), slow("numbered")])
def test_a_register_that_a_spreadsheet_saved_again(own, tmp_path, way):
    text = own.read_text().replace('"', "").replace("|Bank|", "|Bank, N.A.|")
    lines = text.replace("|1 Secret Street", "|1 Secret Street, Flat 2").splitlines()
    saved = {
        "quoted": [f'"{x}"' if "," in x else x for x in lines],
        "split": [x if "," in x else f"{x}," for x in lines],
        "sep": ["sep=|", *lines],
        "numbered": ["|".join(f"Column{n + 1}" for n in range(110)), *lines],
    }
    (path := tmp_path / "lar.csv").write_text("\n".join(saved[way]))
    read = (faircube.query(x, "FROM records ORDER BY uli", **HMDA).findings for x in (path, own))
    assert_frame_equal(*read)


def test_a_register_whose_lines_are_single_cells_is_refused_as_that(own):
    with pytest.raises(faircube.InputError, match="register, with each line in one cell"):
        faircube.measure(own, delimiter="tab", **HMDA)
