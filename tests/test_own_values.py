"""A model gets the source's own values. The oracle is its own answer on the training frame."""

import json
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import polars as pl
import pytest
from helpers import as_keywords, counts_of, one_in, slow
from test_boosters import LIBRARIES, fitted
from test_endpoints import http, serving

import faircube

ROLES = {"adverse": "prediction > 0.5", "protected": "sex=F"}
RISKY = ["Driver", " clerk", "(Missing)", "NA", "cafe\u0301"]
JOBS = [*RISKY, "driver", "clerk", "None", "caf\u00e9", "nurse"]


@cache
def people(*more):
    """Cleaning would make each risky job unknown, or one with a safe job."""
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "row": range(600),
            "sex": rng.choice(["F", "M"], 600),
            "job": rng.choice([*JOBS, *more], 600),
            "grade": rng.choice(["1", "2", "(Missing)"], 600),
            "income": rng.normal(0, 1, 600).round(3),
        }
    )
    unknown = pl.when(pl.col("row") % 7 > 0)
    return frame.with_columns(unknown.then("income"), unknown.then("job"))


def is_risky(frame):
    return frame["job"].is_in([*RISKY, ""]).fill_null(False).cast(float)


def booster_of(library, frame, columns=("sex", "job", "grade", "income")):
    given = frame[list(columns)].to_pandas()
    given = given.astype(dict.fromkeys(set(columns) - {"income"}, "category"))
    target = (is_risky(frame) == 1) ^ (frame["grade"] == "(Missing)")
    booster, predict = fitted(library, given, target.cast(int).to_numpy())
    return booster, predict(given)


def written(frame, path):
    if path.suffix == ".xlsx":
        frame.to_pandas().to_excel(path, index=False)
    elif path.suffix == ".db":
        with closing(sqlite3.connect(path)) as connection:
            frame.to_pandas().to_sql("people", connection, index=False)
    else:
        getattr(frame, f"write_{path.suffix[1:]}")(path)
    return path


@pytest.fixture
def answers(tmp_path):
    def run(source, model, **options):
        (kept := tmp_path / "kept.parquet").unlink(missing_ok=True)
        faircube.count(source, model=model, save_records=kept, **ROLES | options)
        return pl.read_parquet(kept).sort("row")

    return run


@pytest.mark.parametrize(
    "form", one_in(7, ["csv", "xlsx", "ndjson", "parquet", "ipc", "pandas", "db"])
)
def test_a_function_gets_each_text_as_the_source_has_it(form, answers, tmp_path):
    frame, seen = people(*([] if form in ("csv", "xlsx") else [""])), []
    source = frame.to_pandas() if form == "pandas" else written(frame, tmp_path / f"a.{form}")

    def model(given):
        seen.append(given)
        return is_risky(given)

    kept = answers(source, model, model_frame="polars")
    assert kept["prediction"].to_list() == is_risky(frame).to_list()
    assert kept.columns == [*seen[0].columns, "prediction"] == [*frame.columns, "prediction"]
    assert seen[0]["income"].dtype == pl.Float64
    assert "" not in kept["job"] and ("NA" in kept["job"]) == (
        form not in ("csv", "xlsx", "ndjson")
    )


@pytest.mark.parametrize("case", one_in(4, [(x, y) for y in ("csv", "parquet") for x in LIBRARIES]))
def test_a_booster_gets_the_categories_that_it_was_trained_on(case, answers, tmp_path):
    library, form = case
    # XGBoost garbles accents, and a text file cannot tell '' from an unknown value.
    frame = people("").filter(~pl.col("job").str.starts_with("caf").fill_null(form == "csv"))
    booster, expected = booster_of(library, frame)
    source = written(frame, tmp_path / f"a.{form}")
    np.testing.assert_array_equal(answers(source, booster)["prediction"], expected)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "pipeline", "skops", "onnx"])
@pytest.mark.parametrize("markers_are_categories", [True, False])
def test_a_marker_is_a_category_only_if_it_was_one(kind, markers_are_categories, answers, tmp_path):
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    frame = people().filter(~pl.col("job").str.contains("caf|None"))
    file, options = written(frame, tmp_path / "a.csv"), {}
    read = pd.read_csv(file, keep_default_na=not markers_are_categories, usecols=["job", "grade"])
    if kind in LIBRARIES:
        model, predict = fitted(kind, read.astype("category"), is_risky(frame).to_numpy())
        expected = predict(read.astype("category"))
    else:
        steps = [SimpleImputer(strategy="constant")] * (kind != "onnx")
        encoder = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"))
        model = make_pipeline(make_column_transformer((encoder, [*read])), LogisticRegression())
        if kind == "onnx":
            read = read.fillna("").assign(grade=read["grade"].replace("(Missing)", ""))
        expected = model.fit(read, is_risky(frame).to_numpy()).predict_proba(read)[:, 1]
    if kind == "skops":
        import skops.io

        skops.io.dump(model, model := tmp_path / "m.skops")
    elif kind == "onnx":
        from skl2onnx import to_onnx

        (tmp_path / "m.onnx").write_bytes(to_onnx(model, read).SerializeToString())
        model, options = tmp_path / "m.onnx", {} if markers_are_categories else {"missing": "NA"}
    roles = {"adverse": "prediction_probability > 0.5", "trust_pickle": True}
    found = answers(file, model, **roles, **options)["prediction_probability"]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_named_marker_stays_unknown_and_sql_keeps_the_cleaned_values(answers, tmp_path):
    file, job = written(people(), tmp_path / "a.csv"), people()["job"]
    found = answers(file, lambda x: x["job"].is_null().cast(float), missing="job=na,CLERK")
    expected = job.is_in(["NA", "clerk", " clerk"]).fill_null(True)
    assert found["prediction"].cast(bool).to_list() == expected.to_list()
    found = answers(file, "sql:CAST(job IS NULL AS DOUBLE)")["prediction"].cast(bool)
    assert found.to_list() == job.is_in(["NA", "(Missing)"]).fill_null(True).to_list()


QUERIES = [
    "SELECT s.job, row, sex FROM (FROM source WHERE 500 > row) AS s",
    "FROM source WHERE job IS NULL OR row IN (SELECT row FROM source WHERE income > 0)",
    "WITH a AS (SELECT row, sex, job AS work FROM source) SELECT * RENAME (work AS job) FROM a",
    "SELECT a.row, a.sex, b.job FROM source AS a JOIN source AS b USING (row) ORDER BY 1 LIMIT 99",
    "SELECT * FROM source WHERE 99 > row UNION ALL SELECT * FROM source WHERE row > 400",
    "SELECT row, sex, job FROM source WHERE 99 > row UNION ALL SELECT row, sex, job FROM source",
    "SELECT DISTINCT ON (row) * FROM source",
    "(SELECT * EXCLUDE (income) FROM source)",
    "FROM source USING SAMPLE 200",
]


@pytest.mark.parametrize("case", one_in(18, [(x, y) for y in ("csv", "parquet") for x in QUERIES]))
def test_a_query_passes_on_the_columns_that_it_leaves_alone(case, answers, tmp_path):
    query, form = case
    frame = people(*[""] * (form == "parquet"))
    kept = answers(written(frame, tmp_path / f"a.{form}"), is_risky, query=query)
    assert kept["prediction"].to_list() == is_risky(frame[kept["row"]]).to_list()
    assert not [name for name in kept.columns if "faircube" in name]


@pytest.mark.slow
def test_what_sql_changes_is_given_as_it_was_changed(answers, tmp_path):
    file = written(people(), tmp_path / "a.csv")
    changed = "SELECT * REPLACE (COALESCE(UPPER(job), '') AS job) FROM source"
    unknown = people()["job"].is_in(["NA", "(Missing)"]).fill_null(True).cast(float).to_list()
    assert answers(file, is_risky, query=changed)["prediction"].to_list() == unknown
    for sql, expected in (
        ("job", is_risky(people()).to_list()),
        ("IF(job IS NULL, '', 'x')", unknown),
    ):
        found = answers(file, lambda x: is_risky({"job": x["work"]}), define=f"work={sql}")
        assert found["prediction"].to_list() == expected
    merging = {"query": "SELECT row, sex, job FROM source GROUP BY ALL"}
    with pytest.raises(faircube.InputError, match=as_keywords("own values of 'job'.*--verbatim")):
        answers(file, is_risky, **merging)
    found = answers(file, is_risky, verbatim="job", **merging)
    assert found["prediction"].to_list() == is_risky(people()).to_list()


@pytest.mark.slow
def test_an_endpoint_and_a_search(tmp_path):
    frame = people()

    def reply(body, _):
        return http({"predictions": is_risky(pl.DataFrame(body["records"])).to_list()})

    with serving(reply) as url:
        options = {"model": url, "model_inputs": "job", "save": tmp_path / "case", **ROLES}
        faircube.discover(file := written(frame, tmp_path / "a.csv"), **options)
        found = faircube.count(file, model=url, model_inputs="job", **ROLES)
    women, men = (is_risky(frame.filter(sex=x)) for x in "FM")
    assert counts_of(found) == (women.sum(), len(women), men.sum(), len(men))
    for saved in (tmp_path / "case").iterdir():
        assert (
            b"faircube_cell" not in saved.read_bytes() and b"faircube_own" not in saved.read_bytes()
        )


@pytest.mark.parametrize("column", ["sex", slow("gender"), slow("both")])
def test_a_probe_changes_a_value_to_the_sources_spelling_of_another(column, tmp_path):
    frame = people()
    frame = frame.with_columns(sex=" " + people()["sex"])
    # A definition reads the cleaned values.
    define = ["gender=sex", "both=sex || COALESCE(LOWER(job), '')"]

    def model(given):
        woman = given[column].str.starts_with("F") if column == "both" else given[column] == " F"
        return is_risky(given) * woman

    file = written(frame, tmp_path / "a.csv")
    options = {"adverse": ROLES["adverse"], "define": define * (column != "sex"), "profiles": "all"}
    result = faircube.probe(file, model=model, protected="sex", **options)
    assert result.figures["flipped"] == is_risky(frame).sum()
    assert json.loads(result.tables["examples"]["record"][0])["job"] in RISKY


def test_a_warehouse_gives_its_empty_strings(postgres, answers):
    import psycopg

    frame = people("")["row", "sex", "job"]
    with psycopg.connect(url := postgres.url(), autocommit=True) as connection:
        connection.execute('CREATE TABLE own_values ("row" int, sex text, job text)')
        connection.cursor().executemany("INSERT INTO own_values VALUES (%s, %s, %s)", frame.rows())
    found = answers(url, is_risky, table="own_values", pull=True)
    assert found["prediction"].to_list() == is_risky(frame).to_list()
    assert found.columns == [*frame.columns, "prediction"]
    options = {"protected": "sex", "adverse": ROLES["adverse"], "profiles": "all"}
    probed = faircube.probe(
        url, table="own_values", model=lambda x: is_risky(x) * (x["sex"] == "F"), **options
    )
    assert probed.figures["flipped"] == is_risky(frame).sum()
