"""`inspect`, audit.toml, the HMDA preset, and the columns that would spoil a search."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import assert_recounts, counts_of, in_full, simulated, slow, squeezed

import faircube

CONSUMER = "business_or_commercial_purpose = 2"


def searched(result):
    return set(result.findings["context"].str.extract_all('"[^"]+"').explode().drop_nulls())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("boston_mortgages.csv", {"adverse": "deny=yes", "protected": ["afam"]}),
        (
            "german_credit.csv",
            {"adverse": "credit=bad", "protected": ["personal_status", "age", "foreign_worker"]},
        ),
        (
            "berkeley_admissions.csv",
            {"adverse": "Admit=Rejected", "protected": ["Gender"], "weight": "Freq"},
        ),
        ("resume_callbacks.csv", {"favourable": "call=yes", "ignore": ["rownames", "name"]}),
        slow("adult.parquet", {"adverse": "income=<=50K"}),
        slow("hmda_2024.csv", {"preset": "hmda"}),
    ],
)
def test_suggestions_make_a_file_that_runs(data, tmp_path, file, expected):
    faircube.inspect(data / file).write(tmp_path / "audit.toml")
    stored = tomllib.loads((tmp_path / "audit.toml").read_text())
    assert {name: stored.get(name) for name in expected} == expected
    assert faircube.measure(tmp_path / "audit.toml").findings.height


def test_the_profile(data):
    frame = pl.read_parquet(data / "adult.parquet")
    rows = faircube.inspect(frame).findings
    assert rows["column"].to_list() == frame.columns
    assert rows["unknown"].to_list() == list(frame.null_count().row(0))
    assert rows["distinct"].to_list() == [column.drop_nulls().n_unique() for column in frame]
    assert rows["role", "bands", "least", "greatest"].row(0) == (
        "protected",
        "28, 37, 48",
        "17",
        "90",
    )


@pytest.mark.slow
def test_every_command_takes_the_file_and_a_flag_replaces_its_value(cli, data, tmp_path):
    shutil.copy(data / "resume_callbacks.csv", tmp_path)
    assert "name: determines" in cli("inspect", "resume_callbacks.csv").stdout
    written = (tmp_path / "audit.toml").read_text()
    assert 'source = "resume_callbacks.csv"' in written and "# Suggested" in written
    (tmp_path / "audit.toml").write_text(written := f"depth = 1\nmin-group = 30\n{written}")
    for command in ("measure", "discover", "count", "ll144", "inspect"):
        cli(command, "audit.toml")
    assert (tmp_path / "audit.toml").read_text() == written
    flags = ["--protected", "ethnicity=afam", "--format", "json"]
    document = json.loads(cli("measure", "audit.toml", *flags).stdout)
    assert [row["a1"] for row in document["findings"]] == [2278]
    assert document["settings"]["min_group"] == 30


def test_a_stored_file_of_version_1_opens():
    stored = Path(__file__).parent / "stored" / "audit_1.toml"
    assert counts_of(faircube.measure(stored)) == (109, 310, 191, 690)
    result = faircube.measure(stored, control_method="strata")
    assert result.settings["bands"]["loan_size"] == ["2", "5"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('source = "x.csv"\nadvers = "a=b"', "no option 'advers'. Did you mean 'adverse'"),
        ('source = "x.csv"\nlevel = 95', "audit.toml: level must be"),
        ('adverse = "a=b"', "names no source"),
        ("version = 3", "Upgrade faircube"),
        ("adverse = deny", "not valid TOML"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "audit.toml").write_text(text)
    with pytest.raises(faircube.InputError, match=message):
        faircube.measure(tmp_path / "audit.toml")


@pytest.mark.slow
@pytest.mark.parametrize("dash", ["-", "_"])
def test_hmda_in_one_command(cli, data, tmp_path, dash):
    header, rows = (data / "hmda_2024.csv").read_text().split("\n", 1)
    (tmp_path / "hmda.csv").write_text(f"{header.replace('-', dash)}\n{rows}")
    flags = ["--preset", "hmda", "--where", CONSUMER, "--format", "json"]
    document = json.loads(cli("measure", "hmda.csv", *flags).stdout)
    [row] = [r for r in document["findings"] if r["protected"] == "\"race_ethnicity\" = 'Hispanic'"]
    assert (row["a1"], row["n1"], row["a2"], row["n2"]) == (71, 192, 63, 258)
    assert (round(row["impact"], 3), round(row["p_gap"], 5)) == (0.834, 0.00484)
    ledger = document["records"]
    assert ledger["read"] == ledger["used"] + sum(ledger["set_aside"].values()) == 1442
    assert ledger["used"] + ledger["set_aside"]["unknown_group"] == 1205

    result = faircube.discover(tmp_path / "hmda.csv", preset="hmda", where=CONSUMER, depth=1)
    assert '"debt_to_income"' in searched(result)
    assert not [name for name in searched(result) if "denial" in name or "applicant_race" in name]
    assert_recounts(result, "action_taken IN (3, 7)", most=10)


def test_a_preset_gives_way_to_flags(data):
    result = faircube.measure(
        data / "hmda_2024.csv",
        preset="hmda",
        protected="derived_sex=Female",
        define={"high": "loan_to_value_ratio > 80"},
        where="high",
        adverse="action_taken=3",
    )
    assert result.records["set_aside"]["outside_where"] == 1442 - 87
    assert result.findings["reference"].to_list() == ["\"derived_sex\" = 'Male'"]


@pytest.mark.slow
def test_discover_leaves_out_what_determines_the_decision_or_a_group(data):
    roles = {"adverse": "call=no", "protected": "ethnicity=afam", "depth": 1}
    result = faircube.discover(data / "resume_callbacks.csv", **roles)
    assert any("name (determines whether ethnicity is afam)" in note for note in result.notes)
    named = faircube.discover(data / "resume_callbacks.csv", context="name,city", **roles)
    assert "from 2 columns" in in_full(named)

    roles = {"adverse": "action_taken=3,7", "favourable": "action_taken=1,2,8", "depth": 1}
    result = faircube.discover(data / "hmda_2024.csv", protected="derived_sex=Female", **roles)
    assert any("denial_reason-1 (determines the decision)" in note for note in result.notes)


@pytest.mark.parametrize("rows", [2000, 60_000])
@pytest.mark.one_quick_case
def test_a_near_miss_is_only_a_warning_and_a_control_always_stays(rows):
    frame = simulated(0, rows, lambda x, female: 0.02 + 0.96 * (x[0] == 0), columns=2)
    frame = frame.with_columns(reason=pl.col("denied").cast(int) * (1 + pl.col("x1"))).sort(
        "denied"
    )
    roles = {"adverse": "denied", "protected": "female=true", "depth": 1}
    result = faircube.discover(frame, **roles)
    assert searched(result) == {'"x0"', '"x1"'}
    assert any(note.startswith("x0 nearly determines the decision") for note in result.notes)
    assert '"reason"' in searched(faircube.discover(frame, control="reason", **roles))


def test_context_brings_back_a_column_that_a_preset_ignores(data):
    result = faircube.count(
        data / "hmda_2024.csv", preset="hmda", protected="sex=Male", context="interest_rate"
    )
    assert searched(result) == {'"interest_rate"'}
    assert result.findings["reference"][0] == "\"sex\" <> 'Male'"


@pytest.mark.slow
def test_a_piped_table_leaves_the_source_to_be_filled_in(cli):
    written = cli("inspect", "-", "--format", "toml", input="sex,denied\nF,yes\nM,no\n").stdout
    assert tomllib.loads(written) == {
        "version": 2,
        "audits": {"gaps": {"challenge": "all"}, "search": {"command": "discover"}},
        "adverse": "denied=yes",
        "protected": ["sex"],
    }


def drafted(cli, tmp_path, **columns):
    """Inspect a table of these values, and read the draft and what was said of it."""
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({name: rng.choice(list(x), 300) for name, x in columns.items()})
    frame.write_csv(tmp_path / "table.csv")
    said = squeezed(cli("inspect", "table.csv").stderr)
    return tomllib.loads((tmp_path / "audit.toml").read_text()), said


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {
                "sex": "FM",
                "bonus": range(900),
                "pay_grade": range(9),
                "salary": range(30_000, 60_000),
            },
            {"outcome": "salary", "worse": "lower", "protected": ["sex"]},
        ),
        slow(
            {"v1": ["Black", "White"], "account_age": range(40), "apr": np.arange(3, 9, 0.125)},
            {"outcome": "apr", "worse": "higher", "protected": ["v1"]},
        ),
        slow(
            {
                "Geschlecht": "WM",
                "RAC1P": [1, 2, 3],
                "AGEP": range(18, 70),
                "DOB": [f"{year}-03-14" for year in range(1950, 2000)],
                "mit_age": [0, 1],
                "agg_failuretocomply": [0, 1],
                "failed_to_appear": [0, 1],
                "outcome": ["Fine", "Discharge", "Immediate custody"],
            },
            {
                "adverse": "outcome=Immediate custody",
                "protected": ["Geschlecht", "RAC1P", "AGEP", "DOB"],
            },
        ),
    ],
    ids=["pay", "price", "sentences"],
)
def test_a_draft_runs(cli, tmp_path, columns, expected):
    stored, said = drafted(cli, tmp_path, **columns)
    assert {name: stored.get(name) for name in expected} == expected and "Check it" in said
    assert faircube.measure(tmp_path / "audit.toml").findings.height


@pytest.mark.slow
def test_a_draft_that_cannot_run_says_what_it_lacks(cli, tmp_path):
    stored, said = drafted(cli, tmp_path, sex="FM", failed_to_appear=[0, 1], outcome="ABC")
    assert "adverse" not in stored and "Set adverse, or outcome and worse in it" in said
