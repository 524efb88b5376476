"""XGBoost and LightGBM. The oracle is each library's own prediction on its training frame."""

import json
import re
import sys
from functools import cache

import numpy as np
import polars as pl
import pytest
from helpers import as_keywords, counts_of, one_in, slow
from polars.testing import assert_frame_equal

import faircube

ROLES = {"adverse": "prediction > 0.5", "protected": "sex=F"}
LIBRARIES = ["xgboost", "lightgbm"]
SUFFIX = {"xgboost": ".json", "lightgbm": ".txt"}
# Not in the order of the alphabet, nor numbers that equal their codes.
KINDS = {"sex": ["M", "F"], "home town": ["west", "north", "south", "east"], "grade": [3, 1, 2]}


@cache
def training():
    import pandas as pd

    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"net income": rng.normal(0, 1, 600), "owner": rng.random(600) < 0.5})
    for name, kinds in KINDS.items():
        frame[name] = pd.Categorical(rng.choice(kinds, 600), kinds)
    frame["years"] = rng.integers(0, 40, 600)
    odds = frame["net income"] + frame["owner"] + 2 * (frame["sex"] == "F") - 2
    odds += 2 * frame["home town"].isin(["west", "east"]) - 2 * (frame["grade"] == 1)
    frame.loc[::17, "net income"] = np.nan
    frame.loc[::19, "home town"] = np.nan
    return frame, (odds + rng.logistic(size=600) > 0).to_numpy().astype(int)


def fitted(library, frame=None, target=None, categorical="auto", **parameters):
    """A booster, and the library's own way to predict a frame with it."""
    frame = training()[0] if frame is None else frame
    target = training()[1] if target is None else target
    if library == "lightgbm":
        import lightgbm

        usual = {"objective": "binary", "verbose": -1, "num_threads": 1, "min_data_per_group": 5}
        rows = lightgbm.Dataset(frame, target, categorical_feature=categorical)
        booster = lightgbm.train(usual | parameters, rows, 12)
        return booster, booster.predict
    import xgboost

    usual = {"objective": "binary:logistic", "nthread": 1}
    rows = xgboost.DMatrix(frame, target, enable_categorical=True)
    booster = xgboost.train(usual | parameters, rows, 12)
    return booster, lambda given: booster.predict(xgboost.DMatrix(given, enable_categorical=True))


def saved(booster, path):
    booster.save_model(path)
    return path


def records_of(frame):
    """With no category types, and its columns in another order."""
    plain = pl.from_pandas(frame).with_columns(pl.col(pl.Categorical).cast(pl.String))
    return plain[:, ::-1].with_row_index("row")


@pytest.fixture
def answers(tmp_path):
    """Each record's prediction, in order, and the result."""

    def run(records, model, column="prediction", **options):
        kept = tmp_path / "kept.parquet"
        kept.unlink(missing_ok=True)
        roles = ROLES | {"adverse": f"{column} > 0.5"} | options
        result = faircube.count(records, model=model, save_records=kept, **roles)
        return pl.read_parquet(kept).sort("row")[column].to_numpy(), result

    return run


@pytest.mark.parametrize(
    ("library", "suffix"),
    [*SUFFIX.items(), slow("xgboost", ".ubj"), slow("xgboost", ""), slow("lightgbm", "")],
)
def test_every_record_gets_the_librarys_own_prediction(library, suffix, answers, tmp_path):
    booster, predict = fitted(library)
    model = saved(booster, tmp_path / f"m{suffix}") if suffix else booster
    frame = training()[0]
    np.testing.assert_array_equal(answers(records_of(frame), model)[0], predict(frame))


@pytest.mark.slow
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize("form", ["reordered", "fewer", "enum", "csv"])
def test_the_records_own_categories_do_not_matter(library, is_wrapped, form, answers, tmp_path):
    import lightgbm
    import xgboost

    frame, target = training()
    model, predict = fitted(library)
    if is_wrapped:
        model = lightgbm.LGBMClassifier(n_estimators=12, verbose=-1, n_jobs=1)
        if library == "xgboost":
            model = xgboost.XGBClassifier(n_estimators=12, enable_categorical=True, n_jobs=1)
        model.fit(frame, target)
    if form == "fewer":
        frame = frame[(frame["home town"] != "west") & (frame["grade"] != 3)]
    records = records_of(frame)
    if form == "enum":
        records = records.cast({"home town": pl.Enum(["unused", *sorted(KINDS["home town"])])})
    elif form == "csv":
        records.write_csv(records := tmp_path / "records.csv")
    else:
        records = records.to_pandas().astype(dict.fromkeys(KINDS, "category"))
    found, _ = answers(records, model, "prediction_probability", batch_size=70)
    expected = model.predict_proba(frame)[:, 1] if is_wrapped else predict(frame)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.slow
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_new_category_is_unknown_to_lightgbm_and_refused_for_xgboost(library, answers):
    booster, predict = fitted(library)
    frame = training()[0].copy()
    frame["home town"] = frame["home town"].cat.rename_categories({"west": "abroad"})
    if library == "lightgbm":
        found, result = answers(records_of(frame), booster)
        np.testing.assert_array_equal(found, predict(frame))
        probed = faircube.probe(
            records_of(frame), model=booster, profiles=50, sample=9, **ROLES | {"protected": "sex"}
        )
        for each in (result, probed):
            assert "not trained on, such as 'abroad'" in " ".join(each.notes)
        return
    with pytest.raises(faircube.InputError, match="not trained on 'abroad' in home town"):
        answers(records_of(frame), booster)
    found, _ = answers(records_of(frame), booster, missing="home town=abroad")
    frame["home town"] = frame["home town"].cat.remove_categories("abroad")
    np.testing.assert_array_equal(found, predict(frame))


@pytest.mark.slow
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_categorys_spelling_is_kept(library, answers, tmp_path):
    frame = training()[0].copy()
    frame["home town"] = frame["home town"].cat.rename_categories({"west": " west"})
    booster, predict = fitted(library, frame)
    records_of(frame).write_csv(file := tmp_path / "records.csv")
    np.testing.assert_array_equal(answers(file, booster)[0], predict(frame))
    np.testing.assert_array_equal(answers(file, booster, verbatim="home town")[0], predict(frame))


@pytest.mark.slow
@pytest.mark.parametrize("library", LIBRARIES)
def test_categories_that_are_not_ascii_are_never_shifted(library, answers):
    frame = training()[0].copy()
    # XGBoost 3.2 stores these as é, a, b and c.
    frame["home town"] = frame["home town"].cat.rename_categories(["éa", "b", "c", "d"])
    booster, predict = fitted(library, frame)
    np.testing.assert_array_equal(answers(frame.assign(row=range(600)), booster)[0], predict(frame))
    frame = frame[frame["home town"].isin(["b", "c"])]
    if library == "lightgbm":
        np.testing.assert_array_equal(answers(records_of(frame), booster)[0], predict(frame))
    else:
        with pytest.raises(faircube.InputError, match="not ASCII"):
            answers(records_of(frame), booster)


@pytest.mark.slow
def test_two_columns_that_lightgbm_spells_alike_are_refused(answers):
    booster, predict = fitted("lightgbm")
    frame = training()[0]
    records = records_of(frame).with_columns(net_income=0.0)
    with pytest.raises(faircube.InputError, match="each of 'net income', 'net_income'"):
        answers(records, booster)
    found, _ = answers(records, booster, model_inputs=sorted(frame.columns))
    np.testing.assert_array_equal(found, predict(frame))


@pytest.mark.slow
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop("years"), "needs the columns 'years'"),
        (lambda f: f.with_columns(years=pl.lit("many")), "years as a number, which 'many' is not"),
        (lambda f: f.with_columns(years=pl.date(2020, 1, 1)), "years as a number"),
        (lambda f: f.with_columns(pl.col("grade") + 10), "none of the values|not trained on '11'"),
    ],
)
def test_records_that_do_not_fit(library, change, message, answers):
    with pytest.raises(faircube.InputError, match=message):
        answers(change(records_of(training()[0])), fitted(library)[0])


@pytest.mark.slow
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_booster_without_names_needs_each_column_listed(library, answers):
    frame = training()[0]
    matrix = frame[["years", "net income"]].to_numpy()
    booster, predict = fitted(library, matrix)
    for listing in (None, "years"):
        with pytest.raises(faircube.InputError, match="2 columns with no names"):
            answers(records_of(frame), booster, model_inputs=listing)
    found, _ = answers(records_of(frame), booster, model_inputs="years,net income")
    np.testing.assert_array_equal(found, predict(matrix))


@pytest.mark.slow
def test_an_xgboost_file_without_its_categories_is_refused(answers, tmp_path):
    stored = json.loads(fitted("xgboost")[0].save_raw("json"))
    del stored["learner"]["gradient_booster"]["model"]["cats"]
    (tmp_path / "m.json").write_text(json.dumps(stored | {"version": [2, 1, 4]}, indent=2))
    with pytest.raises(faircube.InputError, match=r"categories of 'sex', .* 3\.1 or later"):
        answers(records_of(training()[0]), tmp_path / "m.json")


@pytest.mark.slow
def test_lightgbm_trained_on_codes_takes_codes_alone(answers, tmp_path):
    frame = training()[0][["home town", "net income", "sex"]]
    coded = frame.assign(**{name: frame[name].cat.codes for name in ("home town", "sex")})
    booster, predict = fitted("lightgbm", coded, categorical=["home town"])
    found, _ = answers(records_of(coded), booster, protected="sex=1")
    np.testing.assert_array_equal(found, predict(coded))
    with pytest.raises(faircube.InputError, match="trained on codes for 'home town'"):
        answers(records_of(frame), booster)
    (tmp_path / "m.txt").write_text(booster.model_to_string().partition("pandas_categorical")[0])
    with pytest.raises(faircube.InputError, match="does not say what its categories were"):
        answers(records_of(coded), tmp_path / "m.txt", protected="sex=1")


@pytest.mark.slow
@pytest.mark.parametrize("odd", ["ordered text", "ordered numbers", "codes", "both", "constant"])
def test_lightgbms_nameless_lists_go_to_their_columns_or_are_refused(odd, answers):
    frame, categorical = training()[0].copy(), "auto"
    if odd == "ordered text":
        frame["home town"] = frame["home town"].cat.as_ordered()
    if odd in ("ordered numbers", "both"):
        frame["grade"] = frame["grade"].cat.as_ordered()
    if odd in ("codes", "both"):
        frame["years"] = (frame["years"] + training()[1]) % 3
        categorical = ["sex", "home town", "years", *["grade"] * (odd == "codes")]
    if odd == "constant":
        frame.insert(0, "year", 2020)
        frame["year"] = frame["year"].astype("category")
    booster, predict = fitted("lightgbm", frame, categorical=categorical)
    records = records_of(frame)
    if odd != "ordered text":
        with pytest.raises(faircube.InputError, match="do not settle whose they are"):
            answers(records, booster)
        records = frame.assign(row=range(len(frame)))
    np.testing.assert_array_equal(answers(records, booster)[0], predict(frame))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "several", "score"),
    [("xgboost", "multi:softprob", "binary:logitraw"), ("lightgbm", "multiclass", "regression")],
)
def test_other_objectives(library, several, score, answers):
    frame, target = training()
    records = records_of(frame)
    booster, predict = fitted(
        library, target=target + frame["owner"], objective=several, num_class=3
    )
    found, _ = answers(records, booster, adverse="prediction=2", labels="0,1,2")
    np.testing.assert_array_equal(found, predict(frame).argmax(axis=1))
    with pytest.raises(faircube.InputError, match="for 3 classes"):
        answers(records, booster, "prediction_probability")
    booster, predict = fitted(library, objective=several, num_class=2)
    found, _ = answers(records, booster, "prediction_probability")
    np.testing.assert_array_equal(found, predict(frame)[:, 1])
    booster, predict = fitted(library, objective=score)
    np.testing.assert_array_equal(answers(records, booster)[0], predict(frame))
    with pytest.raises(faircube.InputError, match="gives no probabilities"):
        answers(records, booster, "prediction_probability")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:(?s).*deprecated")
@pytest.mark.parametrize("kind", ["dart", "gblinear"])
def test_xgboosts_other_boosters(kind, answers):
    frame = training()[0]
    inputs = frame if kind == "dart" else frame[["years", "net income"]]
    booster, predict = fitted("xgboost", inputs, booster=kind)
    np.testing.assert_allclose(answers(records_of(frame), booster)[0], predict(inputs), atol=1e-6)


@pytest.mark.slow
def test_an_early_stopped_file_predicts_as_what_saved_it(answers, tmp_path):
    import xgboost

    frame, target = training()
    model = xgboost.XGBClassifier(enable_categorical=True, early_stopping_rounds=5, n_jobs=1)
    model.fit(frame[:300], target[:300], eval_set=[(frame[300:], target[300:])], verbose=False)
    best = model.predict_proba(frame)[:, 1]
    every = model.get_booster().predict(xgboost.DMatrix(frame, enable_categorical=True))
    assert (best != every).any()
    for saver, expected in ((model, best), (model.get_booster(), every)):
        found, result = answers(records_of(frame), saved(saver, tmp_path / "m.ubj"))
        np.testing.assert_array_equal(found, expected)
        assert f"best round was {model.best_iteration + 1} of" in " ".join(result.notes)


@pytest.mark.slow
@pytest.mark.parametrize("library", LIBRARIES)
def test_measure_probe_and_scorecard_agree_with_the_library_and_verify(library, tmp_path):
    frame, target = training()
    booster, predict = fitted(library)
    model = saved(booster, tmp_path / f"m{SUFFIX[library]}")
    records = records_of(frame).with_columns(defaulted=target)
    records.write_parquet(file := tmp_path / "records.parquet")

    held, women = predict(frame) > 0.5, (frame["sex"] == "F").to_numpy()
    result = faircube.measure(file, model=model, save=tmp_path / "measure", **ROLES)
    assert counts_of(result) == (held[women].sum(), women.sum(), held[~women].sum(), (~women).sum())

    roles = ROLES | {"protected": "sex", "profiles": "all", "sample": 20}
    result = faircube.probe(file, model=model, save=tmp_path / "probe", **roles)
    as_men, as_women = (
        predict(frame.assign(sex=frame["sex"].where(frame["sex"] == sex, sex))) > 0.5
        for sex in "MF"
    )
    assert result.figures["fairness"] == pytest.approx(as_women.mean() - as_men.mean())
    assert result.figures["fairness"] > 0.1

    roles = {"worse": "higher", "cutoff": 0.4, "truth": "defaulted=1", "protected": "sex=F"}
    result = faircube.scorecard(file, model=model, save=tmp_path / "scorecard", **roles)
    scored = records.with_columns(prediction_probability=predict(frame).astype(float))
    by_hand = faircube.scorecard(scored, score="prediction_probability", **roles)
    assert_frame_equal(result.findings, by_hand.findings)

    for case in ("measure", "probe", "scorecard"):
        assert faircube.verify(tmp_path / case, run_model=True).figures["verified"]
    saved(fitted(library, target=1 - target)[0], model)
    assert not faircube.verify(tmp_path / "measure", run_model=True).figures["verified"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["xgboost.json", "xgboost.ubj", "lightgbm.txt"])
def test_a_file_that_is_cut_off_is_one_message(name, cli, tmp_path):
    whole = saved(fitted(name.partition(".")[0])[0], tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    records_of(training()[0]).write_parquet(tmp_path / "records.parquet")
    roles = ["--adverse", ROLES["adverse"], "--protected", "sex"]
    done = cli("measure", "records.parquet", "--model", name, *roles, status=2)
    assert re.fullmatch(r"Error: --model: .*(damaged|cut off).*\n", done.stderr)


@pytest.mark.slow
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_missing_library_gives_its_install_command(library, answers, tmp_path, monkeypatch):
    model = saved(fitted(library)[0], tmp_path / f"m{SUFFIX[library]}")
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(faircube.InputError, match=rf"pip install '\.\[{library}\]'"):
        answers(records_of(training()[0]), model)


@pytest.mark.slow
def test_rules_that_mention_a_learner_are_still_rules(tmp_path):
    rules = {"format": 1, "kind": "faircube rules", "bands": {"learner": []}, "target": None}
    rules |= {"classes": [0, 1], "best_k": 1, "score": "laplace", "training": {}, "corrections": []}
    rules["rules"] = [{"if": ["learner > 1"], "then": 1, "score": 0.9}]
    (tmp_path / "m.json").write_text(json.dumps(rules))
    frame = pl.DataFrame({"sex": ["F", "F", "M"], "learner": [1, 2, 3]})
    result = faircube.count(frame, model=tmp_path / "m.json", **ROLES | {"adverse": "prediction=1"})
    assert counts_of(result) == (1, 2, 1, 1)


FILES = [("lightgbm", ".txt", name) for name in ("m.lgb", "M.MODEL", "m.bst")]
FILES += [("xgboost", form, name) for form in (".ubj", ".json") for name in ("m.xgb", "M.BST")]
FILES += [("xgboost", ".ubj", "m.json"), ("xgboost", ".json", "m.UBJ")]


@pytest.mark.parametrize("case", one_in(9, FILES), ids=str)
def test_a_file_is_told_by_its_content(case, answers, tmp_path):
    library, form, name = case
    booster, predict = fitted(library)
    file, frame = saved(booster, tmp_path / f"first{form}").rename(tmp_path / name), training()[0]
    np.testing.assert_array_equal(answers(records_of(frame), file)[0], predict(frame))


@pytest.mark.slow
@pytest.mark.parametrize("compress", [0, 3, ("gzip", 3), ("xz", 3)], ids=str)
def test_a_pickle_that_is_named_like_a_booster_needs_trust(compress, answers, tmp_path):
    import joblib

    (booster, predict), frame = fitted("xgboost"), training()[0]
    joblib.dump(booster, file := tmp_path / "m.model", compress=compress)
    with pytest.raises(faircube.InputError, match=as_keywords("--trust-pickle")):
        answers(records_of(frame), file)
    found, _ = answers(records_of(frame), file, trust_pickle=True)
    np.testing.assert_array_equal(found, predict(frame))
    file.write_bytes(b"binf" + bytes(200))
    with pytest.raises(faircube.InputError, match="old binary format"):
        answers(records_of(frame), file, trust_pickle=True)
