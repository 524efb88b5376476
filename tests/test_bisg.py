"""`measure --bisg`: against surgeo, and on simulated books with a planted gap."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import surgeo
from helpers import as_keywords, slow
from polars.testing import assert_frame_equal

import faircube

CENSUS = Path(surgeo.__file__).parent / "data"
RACES = {
    **{"white": "white", "black": "black", "hispanic": "hispanic"},
    **{"api": "asian", "native": "native", "multiple": "multiple"},
}
CHANCES = [f"bisg_{group}" for group in RACES.values()]
ROLES = {"bisg": "surname=last_name,zip=zip", "adverse": "denied=1"}
NAMES = {
    **{"O'Brien": "OBRIEN", "o\u2019brien": "OBRIEN", " Washington Jr. ": "WASHINGTON"},
    **{"Smith, III": "SMITH", "Muñoz": "MUNOZ", "De La Cruz": "DELACRUZ", "Nguyen": "NGUYEN"},
    **{"Garcia-Yoder": "GARCIA", "Qqzzx Yoder": "YODER", "Mc Donald": "MCDONALD"},
    **{"van Dyke-Garcia": "VANDYKE", "Begay": "BEGAY", "Jefferson": "JEFFERSON"},
}
ZIPS = {
    **{"02134": "02134", "2134": "02134", "02134-1234": "02134", "21341234": "02134"},
    **{"60619 ": "60619", "606191234": "60619", "78521.0": "78521", "94112 0001": "94112"},
}


def census(kind):
    return pl.read_csv(CENSUS / f"prob_{kind}_2010.csv", infer_schema=False)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """A few rows of the real tables, as if of another year."""
    folder = tmp_path_factory.mktemp("census")
    for kind in ("race_given_surname", "zcta_given_race", "race_given_zcta"):
        kept = census(kind).filter(pl.first().is_in([*NAMES.values(), *ZIPS.values()]))
        kept.write_csv(folder / f"prob_{kind}_2020.csv")
    return folder


def book(rows, seed=0):
    """Typed names and ZIP codes, whose people are drawn by Bayes' rule. Black ones fare worse."""
    rng = np.random.default_rng(seed)
    columns, weights = {}, 1
    for name, typed, kind in (
        ("last_name", NAMES, "race_given_surname"),
        ("zip", ZIPS, "zcta_given_race"),
    ):
        listed = census(kind).filter(pl.first().is_in(list(typed.values())))
        shares = dict(zip(listed[:, 0], listed[list(RACES)].cast(float).rows(), strict=True))
        picked = rng.integers(len(typed), size=rows)
        columns[name] = np.array(list(typed))[picked]
        weights = weights * np.array([shares[x] for x in typed.values()])[picked]
    race = (weights.cumsum(1) < rng.random((rows, 1)) * weights.sum(1, keepdims=True)).sum(1)
    score = rng.random(rows)
    denied = rng.random(rows) < 0.1 + 0.2 * score + 0.1 * (race == 1)
    rate = 6 + score + 0.25 * (race == 1) + rng.normal(0, 0.5, rows)
    return pl.DataFrame({**columns, "score": score, "denied": denied.astype(int), "rate": rate})


def worked_out(frame, tmp_path, **more):
    frame = frame.with_row_index("row").with_columns(denied=pl.col("row") % 2)
    file = tmp_path / "records.parquet"
    result = faircube.measure(frame, **{**ROLES, **more}, save_records=file)
    return pl.read_parquet(file).sort("row"), result


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["zip", "tract"])
def test_the_probabilities_are_surgeos(kind, tmp_path):
    names = census("race_given_surname")["name"].sample(300, seed=0)
    areas = census(f"{'zcta' if kind == 'zip' else kind}_given_race").drop_nulls()
    areas = areas.drop(*RACES).sample(300, seed=0)
    model = surgeo.SurgeoModel("ZCTA" if kind == "zip" else "TRACT")
    if kind == "tract":
        # surgeo loads P(race | tract) here, which counts each group's national share twice.
        table = census("tract_given_race").cast(dict.fromkeys(RACES, float)).to_pandas()
        model._PROB_GEO_GIVEN_RACE = table.set_index(areas.columns)
    expected = model.get_probabilities(pd.Series(names.to_list()), areas.to_pandas().squeeze())
    expected = expected[list(RACES)].to_numpy()
    frame = areas.select(area=pl.concat_str(pl.all()).cast(int), last_name=names)
    found, result = worked_out(frame, tmp_path, bisg={"surname": "last_name", kind: "area"})
    is_matched = ~np.isnan(expected).any(axis=1)
    assert (found["bisg_matched"] == "both").to_list() == is_matched.tolist()
    assert is_matched.mean() > 0.95 and "Census tables of 2010" in " ".join(result.notes)
    np.testing.assert_allclose(found[CHANCES].to_numpy()[is_matched], expected[is_matched])


def test_names_and_zip_codes_are_taken_as_typed(tables, tmp_path):
    pairs = [(name, code) for name in NAMES for code in ZIPS]
    odd = [("Begay", None), ("Begay", "K1A 0B1"), (None, "60619"), ("Qqzzx", "00000")]
    rows = [*pairs, *((NAMES[name], ZIPS[code]) for name, code in pairs), *odd]
    frame = pl.DataFrame(rows, ["last_name", "zip"], orient="row")
    found, result = worked_out(frame, tmp_path, bisg_tables=tables)
    chances, size = found[CHANCES].to_numpy(), len(pairs)
    np.testing.assert_allclose(chances[:size], chances[size : 2 * size])
    for at, kind, key in ((1, "surname", "BEGAY"), (2, "zcta", "60619")):
        alone = census(f"race_given_{kind}").filter(pl.first() == key)[list(RACES)].cast(float)
        assert chances[2 * size + at] == pytest.approx(alone.row(0), abs=1e-3)
    said = " ".join(result.notes)
    assert "208 records on both surname and area, 2 on surname alone, 1 on area alone and 1" in said
    assert "Census tables of 2020" in said and result.records["used"] == len(rows) - 1


@pytest.mark.slow
def test_a_case_holds_no_surname_and_verifies(tables, tmp_path):
    book(600).write_csv(file := tmp_path / "book.csv")
    faircube.measure(file, **ROLES, bisg_tables=tables, save=(case := tmp_path / "case"))
    for each in case.iterdir():
        held = pl.read_parquet(each).write_json() if each.suffix == ".parquet" else each.read_text()
        assert not [x for x in ("brien", *NAMES.values()) if x.lower() in held.lower()], each.name
    assert faircube.verify(case).findings.is_empty()


@pytest.mark.slow
def test_it_is_the_estimator_of_probability(tables, tmp_path):
    roles = {"outcome": "rate", "worse": "higher", "control": "score"}
    file = tmp_path / "records.parquet"
    ours = faircube.measure(
        book(3000), bisg=ROLES["bisg"], bisg_tables=tables, save_records=file, **roles
    )
    given = [f"{group.title()}=bisg_{group}" for group in RACES.values()]
    theirs = faircube.measure(file, probability=given, reference="White", cluster="none", **roles)
    assert_frame_equal(ours.findings, theirs.findings, rel_tol=1e-6)


@pytest.mark.slow
def test_a_surname_is_not_taken_for_a_person_but_an_id_is():
    listed = census("race_given_surname")
    names = pl.concat(
        listed.filter(pl.col(race).cast(float) > 0.9)["name"].sample(200, seed=0)
        for race in ("white", "hispanic", "api")
    )
    frame = book(3000).with_columns(
        borrower=names.gather(np.arange(3000) % 600), zip=pl.lit("94112")
    )
    roles = {**ROLES, "bisg": "surname=borrower,zip=zip"}
    assert "looks like a person" not in " ".join(faircube.measure(frame, **roles).notes)
    frame = frame.with_columns(customer_id=np.arange(3000) % 600)
    assert "customer_id looks like a person" in " ".join(faircube.measure(frame, **roles).notes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("roles", "ends", "gap", "books"),
    [
        ({"adverse": "denied=1"}, "", 0.1, 400),
        ({"outcome": "rate", "worse": "higher", "control": "score"}, "controlled_gap_", 0.25, 60),
    ],
)
def test_a_planted_gap_is_within_its_interval(roles, ends, gap, books, tables):
    size = 1000
    frame = book(books * size).with_columns(book=np.arange(books * size) // size)
    found = faircube.measure(
        frame, bisg=ROLES["bisg"], bisg_tables=tables, by="book", bins="book=values", **roles
    ).findings.filter(group="Black", depth=1)
    covered = ((found[f"{ends}lower"] < gap) & (found[f"{ends}upper"] > gap)).mean()
    assert found.height == books and covered == pytest.approx(0.95, abs=0.6 / books**0.5)


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"bisg": "surname=last_name"}, "written surname=COLUMN,zip=COLUMN"),
        ({"protected": "zip"}, "--protected cannot go with --bisg"),
        slow({"bisg": "surname=zip,zip=last_name"}, "That is too few"),
        slow({"bisg": "surname=last_name,tract=zip"}, "no file prob_tract_given_race_YEAR.csv"),
        slow({"reference": "best"}, "is one of White, Black"),
    ],
)
def test_refusals(more, said, tables):
    frame = pl.DataFrame({"last_name": "Smith", "zip": "02134", "denied": [0, 1]})
    with pytest.raises(faircube.InputError, match=as_keywords(said)):
        faircube.measure(frame, **{**ROLES, "bisg_tables": tables, **more})
