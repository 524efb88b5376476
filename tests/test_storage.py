"""Sources at a URL give the findings of the same files on a disk."""

import io
import json
import os
import sys
import traceback
from urllib.parse import urlsplit

import duckdb
import numpy as np
import polars as pl
import pytest
from deltalake import DeltaTable
from engines import ROLES, assert_same, loans
from helpers import as_keywords, one_in, slow
from lake_tables import PLAIN, delta_with_vector, iceberg_table, partitioned_delta
from polars.testing import assert_frame_equal
from stores import AZURE_KEY, KEY_ID, SECRET, Minio, use_only

import faircube
from faircube.engine.backends.duckdb import connect
from faircube.engine.settings.options import Source
from faircube.engine.sources.lakes.stored import read_stored

FLAGS = ["--adverse", "denied=true", "--protected", "sex=F"]
SEARCH = {**ROLES, "depth": 1}
CLOUDS = [slow(name) for name in ("s3", "gs", "az")]


@pytest.fixture
def store(request):
    return request.getfixturevalue(request.param)


buckets = pytest.mark.parametrize("store", CLOUDS, indirect=True)
stores = pytest.mark.parametrize("store", [*CLOUDS, "web"], indirect=True)


def parquet(frame, **options):
    frame.write_parquet(stream := io.BytesIO(), **options)
    return stream.getvalue()


def padded(frame):
    """With two columns that are nearly all of the file."""
    noise = np.random.default_rng(1).random((2, frame.height, 40))
    return frame.select(pl.Series("noise", noise[0].tolist()), pl.all()).with_columns(
        pl.Series("essay", [row.tobytes().hex() for row in noise[1]])
    )


def flipped(frame):
    return frame.with_columns(~pl.col("denied"))


def text_of(case):
    return b"".join(file.read_bytes() for file in case.iterdir()).decode(errors="replace")


def refusal(source, **options):
    """The message, with all that Python would print above it."""
    with pytest.raises(faircube.InputError) as raised:
        faircube.measure(source, **ROLES, **options)
    return "".join(traceback.format_exception(raised.value))


@pytest.mark.slow
@stores
def test_a_file_is_read_as_on_a_disk_and_its_case_notices_a_change(store, tmp_path):
    content, case = parquet(padded(loans()), row_group_size=1000), tmp_path / "case"
    (tmp_path / "loans.parquet").write_bytes(content)
    store.put("a b/é+%41.parquet", content)
    key = "a%20b/%C3%A9+%2541.parquet" if store.url.startswith("http") else "a b/é+%41.parquet"
    url, options = f"{store.url}/{key}", {**SEARCH, "ignore": "noise,essay"}
    expected = faircube.count(tmp_path / "loans.parquet", **options)
    assert_same(faircube.count(url, **options), expected)
    found = faircube.measure(url, save=case, **ROLES)
    [read] = json.loads((case / "manifest.json").read_text())["inputs"]
    assert read["bytes"] == len(content) and read["url"] == f"{store.url}/a b/é+%41.parquet"
    assert f"ETag {read['etag']}" in (case / "report.html").read_text()
    assert faircube.verify(case, connect=True).findings.is_empty()

    row, copy = found.findings.row(0, named=True), tmp_path / "copy.parquet"
    told = faircube.explain(case, row["id"], source=url, save_records=copy)
    assert duckdb.sql(told.sql).fetchall() == [tuple(row[x] for x in ("a1", "n1", "a2", "n2"))]

    store.put("a b/é+%41.parquet", parquet(padded(loans()).with_columns(essay=pl.lit("x"))))
    differences = faircube.verify(case, connect=True).findings
    assert differences["kind", "column", "saved"].rows() == [("data", "etag", read["etag"])]
    with pytest.raises(faircube.InputError, match="source has changed"):
        faircube.explain(case, row["id"], connect=True, records=tmp_path / "records.csv")


@buckets
def test_folders_and_globs_name_the_files_that_they_would_on_a_disk(store, tmp_path):
    folder = tmp_path / "loans"
    for index, zip_code in enumerate(["02134", "far%20west", "__HIVE_DEFAULT_PARTITION__"]):
        part = PLAIN.filter(pl.col("id") % 3 == index)
        part = part.with_columns(pl.col("id").cast(pl.String)) if index else part
        (folder / f"year=202{index}" / f"zip={zip_code}").mkdir(parents=True)
        part.write_parquet(folder / f"year=202{index}" / f"zip={zip_code}" / "0.parquet")
    (folder / "_SUCCESS").write_text("done")
    (folder / ".draft").mkdir()
    PLAIN.write_parquet(folder / ".draft" / "0.parquet")
    url = store.upload(folder, "loans")
    store.put("loans_old/0.parquet", parquet(PLAIN))
    options = {**ROLES, "depth": 1, "context": "zip,year,region"}
    for end in ("", "/", "/**/*.parquet", "/year=202[01]/*/*", "/year=2020"):
        expected = faircube.count(f"{folder}{end}", **options)
        assert_same(faircube.count(url + end, **options), expected)
    faircube.measure(url, save=tmp_path / "case", **ROLES)
    assert faircube.verify(tmp_path / "case", connect=True).findings.is_empty()
    store.put("loans/year=2020/zip=1/0.parquet", parquet(PLAIN.clear()))
    assert faircube.verify(tmp_path / "case", connect=True).findings["what"].to_list() == [
        f"{url}/year=2020/zip=1/0.parquet"
    ]
    store.put("loans/year=2020/zip=1/0.parquet", parquet(PLAIN.drop("ratio")))
    assert f"{url}/year=2020/zip=1/0.parquet cannot be one table" in refusal(url)


@pytest.mark.slow
@stores
@pytest.mark.parametrize("make", [delta_with_vector, partitioned_delta, iceberg_table])
def test_a_table_has_only_its_current_rows(store, make, tmp_path):
    current, case = make(table := tmp_path / "loans"), tmp_path / "case"
    url = store.upload(table, "lake/loans") + "/"
    if make is iceberg_table:
        url += f"metadata/{max(table.glob('metadata/*.json')).name}"
    found = faircube.count(url, context="region", **SEARCH)
    assert_same(found, faircube.count(current, context="region", **SEARCH))
    assert_frame_equal(
        faircube.query(url, "FROM records ORDER BY id").findings,
        faircube.query(current, "FROM records ORDER BY id").findings,
    )
    faircube.measure(url, save=case, **ROLES)
    assert faircube.verify(case, connect=True).findings.is_empty()
    if not url.startswith("http"):
        assert faircube.measure(f"{store.url}/lake/loans", **ROLES).records == found.records
        for within in ("lake", "lake/loans/**/*.parquet"):
            assert "still hold deleted rows" in refusal(f"{store.url}/{within}")
    if make is partitioned_delta:
        DeltaTable(table).delete("id = 2000")
        store.upload(table, "lake/loans")
        assert "data" in faircube.verify(case, connect=True).findings["kind"]
        if not url.startswith("http"):
            assert "still hold deleted rows" in refusal(f"{url}region=north")


@pytest.mark.slow
@stores
def test_a_missing_or_cut_off_object_is_one_message(store):
    assert f"nothing at {store.url}/no.parquet" in refusal(f"{store.url}/no.parquet")
    for name, content in {"cut": parquet(PLAIN)[:-9], "text": b"a,b\n"}.items():
        store.put(f"{name}.parquet", content)
        assert "not Parquet, or it is cut short" in refusal(f"{store.url}/{name}.parquet")
    store.put("empty.parquet", b"")
    assert "it is empty" in refusal(f"{store.url}/empty.parquet")
    partial = parquet(PLAIN)
    store.put("gutted.parquet", partial[:100] + partial[-3000:])
    with pytest.raises(faircube.InputError):
        faircube.measure(f"{store.url}/gutted.parquet", **ROLES)


def test_the_command_ends_with_one_line_and_2(s3, cli, monkeypatch):
    s3.put("loans.parquet", parquet(PLAIN))
    assert "nothing at" in cli("measure", f"{s3.url}-not/loans/", *FLAGS, status=2).stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-s3cret")
    said = cli("measure", f"{s3.url}/loans.parquet", *FLAGS, status=2).stderr
    assert said.count("\n") == 1 and "is denied" in said and "s3cret" not in said


def test_aws_profiles_and_public_buckets(s3, minio, monkeypatch, tmp_path):
    s3.put("open/2024/0.parquet", parquet(PLAIN))
    (tmp_path / "config").write_text(
        f"[profile audit]\nregion = us-east-1\naws_access_key_id = {KEY_ID}\n"
        f"aws_secret_access_key = {SECRET}\n"
    )
    keyless = {name: value for name, value in minio.settings.items() if "KEY" not in name}
    use_only(monkeypatch, keyless | {"AWS_CONFIG_FILE": f"{tmp_path}/config"})
    assert "Set AWS credentials" in refusal(f"{s3.url}/open")
    monkeypatch.setenv("AWS_PROFILE", "nobody")
    assert "profile (nobody)" in refusal(f"{s3.url}/open")
    monkeypatch.setenv("AWS_PROFILE", "audit")
    found = faircube.measure(f"{s3.url}/open", save=tmp_path / "case", **ROLES)
    assert SECRET not in text_of(tmp_path / "case") and KEY_ID not in text_of(tmp_path / "case")
    use_only(monkeypatch, keyless)
    minio.make_public(s3, "open/")
    public = faircube.measure(f"{s3.url}/open", **ROLES)
    assert_frame_equal(public.findings, found.findings)
    assert any("cannot be listed" in note for note in set(public.notes) - set(found.notes))


@pytest.mark.slow
def test_azure_takes_a_signature_and_never_shows_it(az, monkeypatch):
    az.put("loans/0.parquet", parquet(PLAIN))
    monkeypatch.delenv("AZURE_STORAGE_ACCOUNT_KEY")
    az.signature = "sig=right"
    monkeypatch.setenv("AZURE_STORAGE_SAS_KEY", "sp=rl&sig=right")
    assert faircube.measure(f"{az.url}/loans", **ROLES).records["read"] == PLAIN.height
    monkeypatch.setenv("AZURE_STORAGE_SAS_KEY", "sp=rl&sig=s3cret")
    for end in ("loans/", "loans/0.parquet"):
        said = refusal(f"{az.url}/{end}")
        assert "is denied" in said and "s3cret" not in said and AZURE_KEY not in said


def test_a_url_that_s3_signed_is_read_and_not_kept(s3, minio, tmp_path):
    s3.put("my loans.parquet", parquet(padded(PLAIN)))
    place = {"Bucket": urlsplit(s3.url).netloc, "Key": "my loans.parquet"}
    url, case = minio.client.generate_presigned_url("get_object", place), tmp_path / "case"
    faircube.measure(url, save=case, **ROLES)
    assert url[-64:] not in text_of(case) and KEY_ID not in text_of(case)
    assert faircube.verify(case, source=url).findings.is_empty()
    with pytest.raises(faircube.InputError, match="Give a signed URL"):
        faircube.verify(case, connect=True)


@pytest.mark.slow
def test_no_secret_of_a_url_is_shown_or_kept(web, cli, tmp_path):
    web.put("loans.parquet", parquet(PLAIN))
    web.signature = "sig=s3cret"
    url = f"{web.url}/loans.parquet?sig=s3cret".replace("//", "//s3cret:s3cret@")
    said = [cli("measure", url, *FLAGS, "--save", "case"), cli("inspect", url, *FLAGS)]
    said += [cli("verify", "case", "--source", url, "--format", "json")]
    assert "review audit.toml --connect" in " ".join(said[1].stderr.split())
    kept = text_of(tmp_path / "case") + (tmp_path / "audit.toml").read_text()
    errors = [refusal(url + "2"), refusal(url.replace("loans", "no")), refusal(url, table="t")]
    errors += [refusal(url, query="SELECT nothing FROM source")]
    web.cuts_off = True
    errors += [refusal(url)]
    assert "cut off" in errors[-1]
    for scheme in ("s3://id:s3cret@bank/a", "az://bank/a?sig=s3cret"):
        errors += [refusal(scheme)]
    assert "s3cret" not in "".join([kept, *errors, *(x.stdout + x.stderr for x in said)])


def test_a_certificate_must_be_trusted(web, monkeypatch):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    assert "certificate is not trusted" in refusal(f"{web.url}/loans.parquet")


def test_a_received_file_reaches_no_url_unasked(web, tmp_path):
    web.put("loans.parquet", parquet(PLAIN))
    url, case, toml = f"{web.url}/loans.parquet", tmp_path / "case", tmp_path / "audit.toml"
    found = faircube.measure(url, save=case, **ROLES)
    manifest = json.loads((case / "manifest.json").read_text())
    manifest["settings"]["pull"] = True
    (case / "manifest.json").write_text(json.dumps(manifest))
    PLAIN.write_parquet(tmp_path / "local.parquet")
    web.asked.clear()
    toml.write_text(f'source = "{url}"')
    for run in (
        lambda: faircube.measure(toml, **ROLES),
        lambda: faircube.verify(case),
        lambda: faircube.query(case, "FROM records"),
        lambda: faircube.explain(case, found.findings["id"][0], records=tmp_path / "a.csv"),
    ):
        with pytest.raises(faircube.InputError, match=as_keywords("add --connect")):
            run()
    for lines, message in (
        (f'source = "{url}"\npull = true', "cannot set pull"),
        (f'source = "{url}"\nspark = "local"', "add --connect"),
        (f'source = "local.parquet"\nlabelled = "{url}"', "Only the source can be a URL"),
    ):
        (other := tmp_path / "other.toml").write_text(lines)
        with pytest.raises(faircube.InputError, match=as_keywords(message)):
            faircube.indirect(other, **ROLES)
    with pytest.raises(faircube.InputError, match="Only the source can be a URL"):
        faircube.measure(tmp_path / "local.parquet", protected="sex", benchmark=url)
    assert faircube.explain(case, found.findings["id"][0]).findings.height == 1
    assert web.asked == []
    assert_same(faircube.measure(toml, pull=True, **ROLES), found)


@pytest.mark.parametrize("make", one_in(3, [None, delta_with_vector, iceberg_table]))
def test_only_the_needed_columns_are_fetched(web, make, tmp_path):
    frame, table = padded(PLAIN), tmp_path / "loans"
    if make is None:
        web.put("loans.parquet", parquet(frame))
        url = f"{web.url}/loans.parquet"
    else:
        frame = make(table, frame=frame)
        url = web.upload(table, "loans") + "/"
        url += (
            f"metadata/{max(table.glob('metadata/*.json')).name}" if make is iceberg_table else ""
        )
    options = {**ROLES, "define": "high=ratio > 0.2", "by": "high"}
    found = faircube.measure(url, **options)
    assert_frame_equal(found.findings, faircube.measure(frame, **options).findings)
    assert sum(web.sent) < sum(map(len, web.files.values())) / 4
    assert any("no other was checked for repeated people" in note for note in found.notes)
    queried = {**ROLES, "query": "FROM source WHERE essay > '8'"}
    assert_same(faircube.measure(url, **queried), faircube.measure(frame, **queried))


@pytest.mark.slow
def test_a_column_that_sql_reads_without_its_name_is_fetched(web):
    web.put("loans.parquet", parquet(PLAIN))
    url = f"{web.url}/loans.parquet"
    for where in ("COALESCE(#3, '') <> 'west'", "COLUMNS('gio') > 's'"):
        options = {**ROLES, "where": where}
        assert (
            faircube.measure(url, **options).records == faircube.measure(PLAIN, **options).records
        )
    assert "several columns" in refusal(url, where="COLUMNS(*) IS NULL")


@pytest.mark.slow
def test_hmda_keeps_the_columns_that_its_groups_are_derived_from(web, data):
    frame = pl.read_csv(data / "hmda_2024.csv", infer_schema_length=None)
    frame = frame.drop(pl.selectors.starts_with("derived_"))
    web.put("lar.parquet", parquet(frame))
    found = faircube.measure(f"{web.url}/lar.parquet", preset="hmda")
    assert_frame_equal(found.findings, faircube.measure(frame, preset="hmda").findings)


@pytest.mark.slow
@pytest.mark.parametrize("habit", ["has_ranges", "has_etags"])
def test_a_plain_web_server_sends_the_file_once(web, habit, tmp_path):
    setattr(web, habit, False)
    web.put("loans.parquet", content := parquet(padded(PLAIN)))
    found = faircube.measure(f"{web.url}/loans.parquet", save=tmp_path / "case", **ROLES)
    assert_frame_equal(found.findings, faircube.measure(PLAIN, **ROLES).findings)
    assert sum(web.sent) - len(content) in (0, 1)
    web.put("loans.parquet", parquet(PLAIN))
    assert faircube.verify(tmp_path / "case", connect=True).findings["kind"][0] == "data"
    web.cuts_off = True
    assert "cut off" in refusal(f"{web.url}/loans.parquet")
    assert "cannot list" in refusal(f"{web.url}/*.parquet") + refusal(f"{web.url}/loans/")


@pytest.mark.parametrize("heeds_if_match", [slow(True), False])
def test_a_file_that_changes_between_two_requests_stops_the_audit(web, heeds_if_match):
    web.heeds_if_match, frame = heeds_if_match, padded(PLAIN)
    web.put("loans.parquet", parquet(frame, compression="uncompressed"))
    new = parquet(flipped(frame), compression="uncompressed")
    web.before = lambda _: len(web.asked) == 3 and web.put("loans.parquet", new)
    assert "has changed during the audit" in refusal(f"{web.url}/loans.parquet")


@buckets
@pytest.mark.parametrize("change", ["replace", "delete", "add"])
def test_a_bucket_that_changes_during_the_read_stops_the_audit(store, change):
    """The columns are picked between the reading of the footers and that of the pages."""
    store.put("loans/0.parquet", parquet(padded(PLAIN)))

    def needed(names):
        if change == "delete":
            store.delete("loans/0.parquet")
        else:
            store.put(f"loans/{int(change == 'add')}.parquet", parquet(padded(flipped(PLAIN))))
        return names

    url = f"{store.url}/loans" + ("" if change == "add" else "/0.parquet")
    with connect() as db, pytest.raises(faircube.InputError, match="has changed during the audit"):
        read_stored(db, url, Source(), needed)


@pytest.mark.slow
def test_a_reply_that_s3_cuts_off_is_never_counted(web, monkeypatch):
    web.put("bank/loans.parquet", parquet(PLAIN))
    web.cuts_off = True
    bundle = os.environ["REQUESTS_CA_BUNDLE"]
    use_only(monkeypatch, Minio(web.url, None).settings | {"AWS_CA_BUNDLE": bundle})
    assert "cut off" in refusal("s3://bank/loans.parquet")


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore", None)
    assert "pip install '.[storage]'" in refusal("s3://bank/loans.parquet")


@pytest.mark.slow
def test_two_audits_of_one_object_are_not_taken_as_independent(web, tmp_path):
    web.put("loans.parquet", parquet(PLAIN))
    url, old, new = f"{web.url}/loans.parquet", tmp_path / "old", tmp_path / "new"
    faircube.discover(url, save=old, **SEARCH)
    faircube.measure(url, save=new, baseline=old, **ROLES)
    assert json.loads((new / "manifest.json").read_text())["about"]["baseline_is_same"]
    assert any("the same input" in note for note in faircube.compare(old, old).notes)
