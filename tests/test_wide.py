"""The work before counting does not grow with the columns, and does not depend on the length."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import faircube
from faircube.engine.backends.duckdb import DuckDB
from faircube.engine.records import value_counts
from faircube.engine.settings.options import Running, Source
from faircube.engine.sources.cells import cleaning, type_inference
from faircube.engine.sources.connection import open_source

ROLES = {"adverse": "denied=yes", "protected": "sex=F"}
ROWS = 2600


def untidy(path, copies):
    """Each copy adds a column for every way in which one is surveyed."""
    rng = np.random.default_rng(0)
    columns = {"sex": rng.choice(["F", "M"], ROWS), "denied": rng.choice(["yes", "no"], ROWS)}
    streets = [f"{form} {n}" for n in range(20) for form in ("Road", "ROAD", " Road")]
    for copy in range(copies):
        serial = rng.permutation(ROWS)
        columns |= {
            f"box{copy}": rng.choice(["Y", "y", " N", " ", "NA", "\u00a0Y", "Y\u200b"], ROWS),
            f"street{copy}": rng.choice(streets, ROWS),
            f"amount{copy}": [str(n) if n % 50 else "n/a" for n in serial],
            f"price{copy}": [f" ${n},000" if 0 < n < 1000 else f"${n}" for n in serial],
            f"ratio{copy}": rng.choice(["1.5", "20", "Exempt", "exempt "], ROWS),
            f"day{copy}": rng.choice(["13/01/2024", "2/3/2024 ", ""], ROWS),
            f"note{copy}": [f"é {n}" if n > 30 else f"É  {n + 31}. " for n in serial],
        }
    pl.DataFrame(columns).write_csv(path)
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "options"), [(faircube.inspect, {}), (faircube.discover, {"depth": 1})]
)
def test_more_columns_take_no_more_queries(tmp_path, monkeypatch, command, options):
    sent, running = [], DuckDB._running

    def recording(self, sql, shown):
        sent.append(sql)
        return running(self, sql, shown)

    monkeypatch.setattr(DuckDB, "_running", recording)
    monkeypatch.chdir(tmp_path)

    def before_counting(copies):
        sent.clear()
        command(untidy(tmp_path / f"{copies}.csv", copies), **ROLES, **options)
        return next((at for at, sql in enumerate(sent) if "TABLE encoded" in sql), len(sent))

    assert before_counting(1) == before_counting(10)


@pytest.mark.slow
def test_a_long_table_is_read_as_a_short_one_is_and_as_its_recipe_says(tmp_path, monkeypatch):
    path = untidy(tmp_path / "untidy.csv", 2)

    def read():
        with open_source(path, Source(), Running(), lambda *_: None) as (db, table):
            rows = db.frame(table.scan)
            assert_frame_equal(rows, db.frame(table.recipe), check_row_order=False)
        return table.recipe, table.remarks, faircube.count(path, depth=1, **ROLES).findings.rows()

    short = read()
    monkeypatch.setattr(cleaning, "_STORED_CELLS", 0)
    monkeypatch.setattr(type_inference, "_CELLS", ROWS)
    for module in (type_inference, value_counts):
        monkeypatch.setattr(module, "SHORT_ROWS", 0)
    assert read() == short
