import json
import shutil

import pytest
from engines import ROLES, assert_same, loans
from lake_tables import PLAIN, add_file, iceberg_table, new_iceberg
from polars.testing import assert_frame_equal
from pyiceberg.manifest import DataFileContent

import faircube


def newest(folder):
    return max(folder.glob("metadata/*.metadata.json"))


@pytest.mark.slow
def test_only_current_rows_are_counted_even_in_a_copy(tmp_path):
    current, table = iceberg_table(tmp_path / "made"), tmp_path / "my loans"
    (tmp_path / "made").rename(table)
    expected = faircube.measure(current, **ROLES)
    assert_same(faircube.measure(newest(table), **ROLES), expected)
    found = faircube.measure(table, save=tmp_path / "case", **ROLES)
    assert_frame_equal(found.findings, expected.findings)
    assert any(newest(table).name in note for note in found.notes)
    assert faircube.verify(tmp_path / "case").findings.is_empty()
    for within in (table / "data", table / "*" / "*.parquet"):
        with pytest.raises(faircube.InputError, match="Iceberg"):
            faircube.measure(within, **ROLES)
    shutil.copy(newest(table), newest(table).with_name(f"{newest(table).name[:6]}x.metadata.json"))
    with pytest.raises(faircube.InputError, match="which version"):
        faircube.measure(table, **ROLES)


@pytest.mark.slow
def test_types_partitions_and_a_later_commit(tmp_path):
    frame, options = loans(), {"depth": 1, **ROLES}
    with new_iceberg(tmp_path / "loans", frame.head(1000)) as table:
        table.update_spec().add_identity("region").commit()
        faircube.measure(tmp_path / "loans", save=tmp_path / "case", **ROLES)
        table.append(frame.tail(-1000).to_arrow())
    found = faircube.count(newest(tmp_path / "loans"), **options)
    assert_same(found, faircube.count(frame, **options))
    assert "data" in faircube.verify(tmp_path / "case").findings["kind"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("place", "content", "message"),
    [
        ("loans/data/ids.parquet", DataFileContent.EQUALITY_DELETES, "equality deletes"),
        ("other.parquet", DataFileContent.DATA, "outside its folder"),
        ("loans/../other.parquet", DataFileContent.POSITION_DELETES, "outside its folder"),
    ],
)
def test_files_that_cannot_be_used_are_refused(tmp_path, place, content, message):
    with new_iceberg(tmp_path / "loans") as table:
        PLAIN.write_parquet(tmp_path / place)
        add_file(table, tmp_path / place, content, PLAIN.height)
    with pytest.raises(faircube.InputError, match=message):
        faircube.measure(tmp_path / "loans", **ROLES)


def test_metadata_cannot_load_code_or_lead_to_a_server(tmp_path, web):
    with new_iceberg(table := tmp_path / "loans"):
        metadata = json.loads(newest(table).read_text())
    metadata["properties"] |= {"py-io-impl": "no.such.Class", "s3.endpoint": web.url}
    newest(table).write_text(json.dumps(metadata))
    assert faircube.measure(table, **ROLES).records["read"] == PLAIN.height
    metadata["snapshots"][-1]["manifest-list"] = f"{web.url}/list.avro"
    newest(table).write_text(json.dumps(metadata))
    with pytest.raises(faircube.InputError, match="outside its folder"):
        faircube.measure(table, **ROLES)
    assert web.asked == []


@pytest.mark.slow
@pytest.mark.parametrize("linked", ["data", "data/del*", "metadata", "metadata/*.avro"])
def test_a_link_cannot_lead_out_of_its_folder(tmp_path, linked):
    iceberg_table(table := tmp_path / "loans")
    place = next(table.glob(linked))
    place.symlink_to(place.rename(tmp_path / "other"))
    with pytest.raises(faircube.InputError, match=r"a link takes .* outside its folder"):
        faircube.measure(table, **ROLES)
