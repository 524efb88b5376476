"""A plain `measure` parses only the columns that it uses, and says what a full reading says."""

import numpy as np
import polars as pl
import pytest
from helpers import slow
from mortgages import market, public

from faircube.engine.commands.on_sources import ON_SOURCES
from faircube.engine.commands.source import open_schema
from faircube.engine.errors import InputError

ROLES = {"protected": "sex=F", "adverse": "denied=1"}
ROWS = 300


def lines(**changed):
    """The last eight columns have names that no audit looks for."""
    rng = np.random.default_rng(0)
    columns = {
        "year": [2024] * ROWS,
        "sex": ["F", "M"] * (ROWS // 2),
        "denied": rng.integers(0, 2, ROWS),
        "amount": [1000 + at for at in range(ROWS)],
        **{f"cost{at}": rng.integers(0, 900, ROWS) for at in range(8)},
    }
    columns |= {name: list(cells) * (ROWS // len(cells)) for name, cells in changed.items()}
    return pl.DataFrame(columns).write_csv().encode().splitlines()


def measured(path, *, is_kept, **options):
    command = ON_SOURCES["measure"]
    try:
        data = command.run(command.settings(path, options, is_kept=is_kept), lambda *_: None)
    except InputError as error:
        return str(error)
    manifest = data.manifest
    return data.table().write_csv(), manifest.notes, manifest.records, manifest.about


def unread(path, **options):
    with open_schema(ON_SOURCES["measure"].settings(path, options), lambda *_: None) as schema:
        return {name for name, column in schema.columns.items() if schema.doubt(column)}


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (lines(person=range(ROWS // 3)), {}, "person looks like a person"),
        ([*lines(), b"2024,F,1,5,1,1,1,1,1,1,1"], {}, "Line 302"),
        ([*lines(), b"2024,F,1,5,1,1,1,1,1,1,1,\xe9"], {"encoding": "utf-8"}, "not utf-8"),
        ([*lines(), b",,,,,,,,,,,7"], {}, "read=301"),
        slow([*lines(), b",,,,,,,,,,,"], {}, "read=300"),
        slow([*lines(), b"2024,,1,5,1,1,1,1,1,1,1,1"], {}, "read=301"),
        slow([*lines(), lines()[0]], {}, "The header comes again"),
        slow([*lines(), b"Total,,,,,,,,,,,7"], {}, "Total 7"),
        slow([*lines(), b"2024,F"], {"skip_ragged": True}, "Skipped"),
        slow(lines(), {"by": "cots3"}, "Did you mean 'cost3'"),
        # Only another column shows that the stop divides thousands, or that the day comes first.
        (lines(amount=["1.234"], cost7=["2,5"]), {"where": "amount > 1000"}, "used=300"),
        slow(lines(cost0=["01/02/2024"], cost7=["25/02/2024"]), {"by": "cost0"}, "2024-02-01"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
@pytest.mark.one_quick_case
def test_it_says_what_a_full_reading_says(tmp_path, rows, options, said):
    (path := tmp_path / "loans.csv").write_bytes(b"\n".join(rows))
    few, every = (measured(path, is_kept=x, **ROLES, **options) for x in (False, True))
    assert few == every
    assert said in str(few)


def test_a_mortgage_file_is_read_in_part_unless_more_is_asked(tmp_path):
    stems = ("aus", "applicant_race", "co-applicant_race", "applicant_ethnicity")
    fields = {f"{x}-{n}": pl.lit("NA") for x in stems for n in range(1, 6)}
    loans = public(market(0, 400, 1)).with_columns(**fields, tract_population=100)
    loans.write_csv(path := tmp_path / "loans.csv")
    assert unread(path, preset="hmda", by="aus-1") >= fields.keys() - {"aus-1"}
    for more in ({"save": tmp_path / "case"}, {"challenge": "all"}, {"format": "markdown"}):
        assert not unread(path, preset="hmda", **more)
    few, every = (measured(path, is_kept=x, preset="hmda") for x in (False, True))
    assert few == every
