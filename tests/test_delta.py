import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake
from engines import ROLES, assert_same, loans
from helpers import one_in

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
