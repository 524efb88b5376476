"""A joined table is read, hashed and guarded as the first one is."""

import hashlib
import json
import shutil
from pathlib import Path

import duckdb
import polars as pl
import pytest
from engines import load_postgres
from helpers import COUNTS, assert_recounts, audit_toml, counts_of, slow
from servers import PASSWORD
from test_consent import ADD_CONNECT, listener  # noqa: F401

import faircube

LOANS = pl.DataFrame({"id": range(200), "denied": [int(x % 6 < 2 - x % 2) for x in range(200)]})
PEOPLE = pl.DataFrame({"id": range(200), "sex": ["F", "M"] * 100})
QUERY = "SELECT * FROM source JOIN people USING (id)"
ROLES = {"adverse": "denied=1", "protected": "sex=F"}
ASKED = {"source": "loans.csv", "join": "people=people.csv", "query": QUERY, **ROLES}
EXPECTED = (LOANS["denied"][::2].sum(), 100, LOANS["denied"][1::2].sum(), 100)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")
    LOANS.write_csv("loans.csv")
    PEOPLE.write_csv("people.csv")


def test_it_is_cleaned_and_the_printed_sql_recounts():
    untidy = "".join(f" {n} ;{' F' if n % 2 == 0 else 'M '}\n" for n in range(198))
    Path("people.csv").write_text(f"id;sex\n{untidy}198;NA\n199;refused\n")
    found = faircube.measure(**ASKED, missing="sex=refused", save="case")
    assert counts_of(found)[1::2] == (99, 99) and found.records["used"] == 198
    assert_recounts(found, "denied = 1")
    sql = faircube.explain("case", found.findings["id"][0]).sql
    assert duckdb.sql(sql).fetchall() == found.findings.select(COUNTS).rows()


@pytest.mark.slow
def test_it_is_hashed_and_verified_also_after_a_move(tmp_path, monkeypatch):
    faircube.review(audit_toml(Path("audit.toml"), {"a": {}}, **ASKED), save="review")
    inputs = json.loads(Path("review/a/manifest.json").read_text())["inputs"]
    assert hashlib.sha256(Path("people.csv").read_bytes()).hexdigest() in str(inputs)
    assert not [x for x in Path("review").rglob("*.html") if str(tmp_path) in x.read_text()]
    monkeypatch.chdir(tmp_path)
    shutil.move("in", "moved")
    assert faircube.verify("moved/review").figures["verified"]
    PEOPLE.reverse().write_csv("moved/people.csv")
    found = faircube.verify("moved/review/a").findings
    assert found["kind"].to_list() == ["data"] and "people.csv" in found["what"][0]
    Path("moved/people.csv").unlink()
    with pytest.raises(faircube.InputError, match=r"people\.csv"):
        faircube.verify("moved/review/a")


@pytest.mark.parametrize(
    ("people", "said"),
    [
        (PEOPLE.head(150), "150 records, 50 fewer than the source's 200"),
        (pl.concat([PEOPLE, PEOPLE.head(7)]), "207 records, 7 more than the source's 200"),
        slow(PEOPLE, None),
    ],
)
def test_records_that_are_lost_or_repeated_are_counted(people, said):
    people.write_parquet("people.parquet")
    notes = faircube.measure(**ASKED | {"join": {"people": Path("people.parquet")}}).notes
    assert [said in x for x in notes if "query gives" in x] == [True] * bool(said)


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"query": None}, "Add the query"),
        ({"join": "people.csv"}, "join"),
        ({"join": "source=people.csv"}, "one word"),
        ({"join": "a;b=people.csv"}, "one word"),
        ({"join": ["people=people.csv", "people=loans.csv"]}, "people"),
        ({"join": "people=absent.csv"}, r"people.*absent\.csv"),
        ({"missing": "nowhere=x"}, "nowhere"),
        ({"output": "people.csv"}, r"people\.csv"),
    ],
)
def test_bad_input_is_named(more, said):
    with pytest.raises(faircube.InputError, match=said):
        faircube.measure(**ASKED | more)
    assert pl.read_csv("people.csv").equals(PEOPLE)


@pytest.mark.parametrize("source", [{"source": "loans.csv"}, slow({"table": "loans"})])
def test_in_a_database_the_name_is_that_of_the_table(source):
    with duckdb.connect("bank.duckdb") as db:
        db.execute(
            "CREATE TABLE people AS FROM 'people.csv'; CREATE TABLE loans AS FROM 'loans.csv'"
        )
    asked = ASKED | {"source": "bank.duckdb", "join": "people=bank.duckdb"} | source
    found = faircube.measure(**asked, save="case")
    assert counts_of(found) == EXPECTED and faircube.verify("case").figures["verified"]


def test_a_files_query_still_reads_only_what_is_declared():
    shutil.copy("people.csv", "private.csv")
    query = QUERY.replace("people", "'private.csv'")
    with pytest.raises(faircube.InputError, match=r"private\.csv"):
        faircube.review(audit_toml(Path("audit.toml"), {"a": {}}, **ASKED | {"query": query}))


@pytest.mark.parametrize("url", ["postgresql://ann@{}/bank", "http://{}/people.csv"])
def test_an_address_in_a_file_or_a_case_needs_consent(listener, url):  # noqa: F811
    join = [f"people={url.format(listener[0])}"]
    faircube.measure(**ASKED, save="case")
    manifest = json.loads(Path("case/manifest.json").read_text())
    manifest["settings"]["join"] = join
    Path("case/manifest.json").write_text(json.dumps(manifest))
    top = audit_toml(Path("top.toml"), {"a": {}}, **ASKED | {"join": join})
    own = audit_toml(Path("own.toml"), {"a": {}, "b": {"join": join}}, **ASKED)
    for use in (
        lambda: faircube.measure(top),
        lambda: faircube.measure("loans.csv", preset=top),
        lambda: faircube.review(top, source="loans.csv"),
        lambda: faircube.review(own),
        lambda: faircube.verify("case", source="loans.csv"),
        lambda: faircube.query("case", "FROM records"),
    ):
        with pytest.raises(faircube.InputError, match=ADD_CONNECT):
            use()
    assert not listener[1]


def test_postgres_on_either_side_and_no_password_is_kept(postgres, monkeypatch):
    load_postgres(postgres, "joined_loans", LOANS)
    load_postgres(postgres, "joined_people", PEOPLE)
    remote = {"source": postgres.url(), "table": "joined_loans"}
    with pytest.raises(faircube.InputError, match="pull"):
        faircube.measure(**ASKED | remote)
    assert counts_of(faircube.measure(**ASKED | remote, pull=True)) == EXPECTED
    other = {"join": f"joined_people={postgres.url()}", "query": QUERY.replace("peo", "joined_peo")}
    found = faircube.measure(**ASKED | other, save="case")
    assert counts_of(found) == EXPECTED and PASSWORD not in repr(found) + found.sql
    assert not [x for x in Path("case").iterdir() if PASSWORD.encode() in x.read_bytes()]
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert faircube.verify("case", connect=True).figures["verified"]
