import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake
from engines import ROLES, assert_same, loans
from helpers import one_in
from lake_tables import PLAIN, commit, delta_with_vector, first_add, partitioned_delta

import faircube


@pytest.mark.slow
@pytest.mark.parametrize("vectors", one_in(2, ["true", "false"]))
def test_deleted_and_replaced_rows_are_not_counted(tmp_path, vectors):
    frame, table = loans().select("id", "sex", "region", "ratio", "denied"), tmp_path / "my loans"
    features = {"delta.enableDeletionVectors": vectors}
    write_deltalake(
        table, frame.reverse().head(500).to_arrow(), partition_by="region", configuration=features
    )
    write_deltalake(table, frame.to_arrow(), mode="overwrite")
    DeltaTable(table).delete("id < 700")
    DeltaTable(table).update({"denied": "true"}, predicate="id > 2900")
    current = frame.filter(pl.col("id") >= 700).with_columns(
        pl.col("denied") | (pl.col("id") > 2900)
    )
    found = faircube.discover(table, save=tmp_path / "case", **ROLES)
    assert_same(found, faircube.discover(current, **ROLES))
    assert faircube.verify(tmp_path / "case").findings.is_empty()
    for within in (table / "region=north", table / "*" / "*.parquet"):
        with pytest.raises(faircube.InputError, match="Delta Lake"):
            faircube.measure(within, **ROLES)
    DeltaTable(table).delete("id = 701")
    assert "data" in faircube.verify(tmp_path / "case").findings["kind"]


@pytest.mark.parametrize("storage", one_in(3, ["i", "u", "p"]))
def test_the_rows_of_a_deletion_vector_are_not_counted(tmp_path, storage):
    current = delta_with_vector(tmp_path / "loans", storage)
    assert current.height < PLAIN.height - 200
    assert_same(faircube.measure(tmp_path / "loans", **ROLES), faircube.measure(current, **ROLES))


@pytest.mark.slow
def test_a_checkpoint_and_escaped_partitions(tmp_path):
    current, options = partitioned_delta(tmp_path / "loans"), {"context": "region", **ROLES}
    assert_same(faircube.count(tmp_path / "loans", **options), faircube.count(current, **options))


@pytest.mark.parametrize(
    "place", ["../other", "%2E%2E/other", "..\\other", "{}/other", "file://{}/other"]
)
@pytest.mark.parametrize("action", one_in(3, ["add", "vector", "sidecar"]))
def test_a_log_cannot_lead_out_of_its_folder(tmp_path, place, action):
    write_deltalake(table := tmp_path / "loans", PLAIN.to_arrow())
    PLAIN.write_parquet(tmp_path / "other")
    add, place = first_add(table), place.format(tmp_path)
    vector = {"storageType": "p", "pathOrInlineDv": place, "sizeInBytes": 1, "cardinality": 1}
    actions = {
        "add": {"add": add | {"path": place}},
        "vector": {"add": add | {"deletionVector": vector}},
        "sidecar": {"sidecar": {"path": place, "sizeInBytes": 1, "modificationTime": 1}},
    }
    commit(table, actions[action])
    with pytest.raises(faircube.InputError, match="outside its folder"):
        faircube.measure(table, **ROLES)


@pytest.mark.slow
def test_a_log_cannot_lead_to_a_server(tmp_path, web):
    write_deltalake(table := tmp_path / "loans", PLAIN.to_arrow())
    commit(table, {"add": first_add(table) | {"path": f"{web.url}/other.parquet"}})
    for source in (table, web.upload(table, "loans") + "/"):
        with pytest.raises(faircube.InputError, match="outside its folder"):
            faircube.measure(source, **ROLES)
    assert "/other.parquet" not in web.asked


@pytest.mark.slow
def test_paths_and_column_names_as_other_writers_give_them(tmp_path, web):
    """Under column mapping, a column's name in the files is not its name in the table."""
    mapped = {"delta.columnMapping.mode": "name"}
    write_deltalake(table := tmp_path / "loans", PLAIN.to_arrow(), configuration=mapped)
    add = first_add(table)
    assert "sex" not in pl.read_parquet_schema(table / add["path"])
    (table / "at=é 10%3A30").mkdir()
    (table / add["path"]).rename(table / "at=é 10%3A30" / "a-b+.parquet")
    removal = {"path": add["path"], "dataChange": True, "deletionTimestamp": 1}
    commit(table, {"remove": removal}, {"add": add | {"path": "at=é%2010%253A30/a%2db+.parquet"}})
    (table / "_delta_log" / "_last_checkpoint").touch()
    for source in (table, web.upload(table, "loans") + "/"):
        assert_same(
            faircube.count(source, depth=0, **ROLES), faircube.count(PLAIN, depth=0, **ROLES)
        )


@pytest.mark.parametrize(
    "linked",
    ["*.parquet", "ab", "ab/*.bin", "_delta_log", "_delta_log/*0.json", "_delta_log/*.crc"],
)
def test_a_link_cannot_lead_out_of_its_folder(tmp_path, linked):
    delta_with_vector(table := tmp_path / "loans")
    (table / "_delta_log" / f"{1:020}.crc").touch()
    place = next(table.glob(linked))
    place.symlink_to(place.rename(tmp_path / "other"))
    with pytest.raises(faircube.InputError, match=r"a link takes .* outside its folder"):
        faircube.measure(table, **ROLES)


def test_a_table_may_be_reached_by_a_link_and_hold_its_own(tmp_path):
    current = delta_with_vector(table := tmp_path / "loans", "p")
    place = next(table.glob("*.parquet"))
    place.symlink_to(place.rename(table / "moved"))
    (tmp_path / "link").symlink_to(table)
    assert_same(faircube.measure(tmp_path / "link", **ROLES), faircube.measure(current, **ROLES))
