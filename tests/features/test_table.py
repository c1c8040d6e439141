import datetime as dt
import io
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fastmaxent as fm
from fastmaxent.core.table import Table
from fastmaxent.features.table import TableRecipe
from fastmaxent.io.tables import open_table

FIXTURE = Path(__file__).parents[1] / "model" / "files" / "v1-table.fmx"


def people(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(0, 90, n_rows)),
            "income": rng.lognormal(10, 1, n_rows),
            "city": rng.choice(np.array(["Paris", "Rome", "Köln", None]), n_rows),
            "member": rng.random(n_rows) < 0.3,
            "zip": rng.choice([7, 75001, 80331], n_rows),
        }
    )
    odds = frame.age.fillna(70) / 30 - 2 * (frame.city == "Rome") + frame.member - 1
    return frame, (odds + rng.logistic(size=n_rows) > 0).to_numpy()


def features(X, at=None, **settings):
    """The raw features of `at`, or of X, by name. Each row must give the same on its own."""
    fitted, rows = TableRecipe(**settings).fit(X, 1)
    if at is not None:
        rows = fitted.rows(at, 1)
    dense = rows.to_scipy().toarray()
    source = X if at is None else at
    if isinstance(source, pd.DataFrame | list):
        records = source if isinstance(source, list) else source.to_dict("records")
        for record, expected in zip(records, dense, strict=True):
            assert_allclose(np.bincount(*fitted.row(record), len(expected)), expected, rtol=1e-15)
    return dict(zip(fitted.names(np.arange(fitted.n_columns)), dense.T.tolist(), strict=True))


@pytest.mark.parametrize(("n_rows", "n_jobs"), [(50, 1), (60_000, 3)])
def test_the_matrix_is_that_of_a_column_transformer(n_rows, n_jobs):
    (X, _), (new, _) = people(n_rows), people(n_rows, seed=1)
    new.loc[0, "city"], new.loc[1, "zip"], new.loc[2, "income"] = "Oslo", 1, np.nan
    scaled = make_pipeline(SimpleImputer(), StandardScaler(with_mean=False))
    peer = make_column_transformer(
        (scaled, ["age"]),
        (MissingIndicator(), ["age"]),
        (scaled, ["income"]),
        (OneHotEncoder(handle_unknown="ignore"), ["city"]),
        ("passthrough", ["member"]),
        (OneHotEncoder(handle_unknown="ignore"), ["zip"]),
        sparse_threshold=0,
    )
    ours = fm.TableFeatures(categorical=["zip"], n_jobs=n_jobs)
    assert_allclose(ours.fit_transform(X).toarray(), peer.fit_transform(X), rtol=1e-10)
    shuffled = new[new.columns[::-1]].assign(extra="x")
    assert_allclose(ours.transform(shuffled).toarray(), peer.transform(new), rtol=1e-10)
    assert "|".join(ours.get_feature_names_out()) == (
        "age|age is missing|income|city=Köln|city=Paris|city=Rome|city is missing|member|"
        "zip=7|zip=75001|zip=80331"
    )


def test_a_fit_scales_numbers_and_reports_their_own_units():
    X, y = people()
    clf = fm.LogisticRegression(C=0.1).fit(X, y)
    scaled, raw = (fm.TableFeatures(scale=s).fit_transform(X).toarray() for s in (True, False))
    peer = linear_model.LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-12)
    assert_allclose(clf.predict_proba(X), peer.fit(scaled, y).predict_proba(scaled), atol=1e-6)
    assert_allclose(clf.decision_function(X), raw @ clf.coef_[0] + clf.intercept_)
    assert_array_equal(raw[:, 2], X.income)
    unscaled = fm.LogisticRegression(C=0.1, features=fm.TableFeatures(scale=False)).fit(X, y)
    assert_allclose(unscaled.coef_, fm.LogisticRegression(C=0.1).fit(raw, y).coef_, atol=1e-7)


def from_csv(frame, **types):
    with open_table(io.BytesIO(frame.to_csv().encode())) as file:
        return file.read(**types)


def in_arrow(frame):
    pytest.importorskip("pyarrow")
    return frame.convert_dtypes(dtype_backend="pyarrow")


def in_polars(frame):
    return pytest.importorskip("polars").from_pandas(in_arrow(frame))


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame.astype(object),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype({"city": "category", "zip": "category"}),
        lambda frame: frame.astype({"zip": float}),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_dict("list"),
        lambda frame: Table({name: cells.to_numpy() for name, cells in frame.items()}),
        lambda frame: from_csv(frame.astype({"zip": float}), text=["zip"]),
        from_csv,
        in_arrow,
        in_polars,
    ],
)
def test_every_form_of_a_table_trains_and_is_served_alike(form):
    X, _ = people(40)
    expected = features(X, categorical=["zip"])
    assert features(form(X), categorical=["zip"]) == expected
    assert features(form(X), at=X, categorical=["zip"]) == expected
    assert features(X, at=form(X), categorical=["zip"]) == expected
    assert features(X, at=from_csv(X, text=list(X)), categorical=["zip"]) == expected


def test_a_category_is_its_text():
    cells = [1, 1.0, "1", " 1.0", np.int8(1), True, "TRUE", "01", "1.10", 1.1, 2**53 + 1, "NA", " "]
    found = features([{"c": cell} for cell in cells], categorical="c")
    assert {name: sum(column) for name, column in found.items()} == {
        **{"c=1": 5, "c=true": 2, "c is missing": 1},
        **dict.fromkeys(["c=01", "c=1.10", "c=1.1", "c=9007199254740993", "c=NA"], 1),
    }


def test_what_training_never_saw_fires_nothing():
    X = pd.DataFrame({"n": [1, 3], "c": ["a", "b"], "blank": [None, None]})
    at = [{"n": None, "c": None, "blank": "x"}, {"n": "NA", "c": "z", "blank": 5}]
    assert features(X, at) == {"n": [2, 2], "c=a": [0, 0], "c=b": [0, 0]}


def test_objects_are_numbers_if_their_cells_are():
    cells = ["1.5", Decimal(2), "?", 2.5, pd.NA]
    expected = {"n": [1.5, 2, 2, 2.5, 2], "n is missing": [0, 0, 1, 0, 1]}
    assert features({"n": cells}) == expected
    assert list(features({"n": ["a", "b", "3"]})) == ["n=3", "n=a", "n=b"]


@pytest.mark.parametrize("form", [lambda frame: frame, in_arrow, in_polars])
def test_times_are_seconds(form):
    naive = pd.to_datetime(pd.Series(["1970-01-02", None, "1970-01-04"]))
    X = pd.DataFrame(
        {"t": naive, "zoned": naive.dt.tz_localize("Etc/GMT-1"), "d": naive - naive[0]}
    )
    found = features(form(X))
    assert found["t"] == [86400, 172800, 259200]
    assert found["zoned"] == [seconds - 3600 for seconds in found["t"]]
    assert found["d"] == [0, 86400, 172800]
    assert features(X) == found
    at = [{"t": dt.date(1970, 1, 2), "zoned": "1970-01-01T02:00+01:00", "d": dt.timedelta(0, 5)}]
    assert [features(X, at)[name] for name in X] == [[86400], [3600], [5]]


def test_iso_strings_are_times():
    X = {"t": ["1970-01-02", "NA", "1970-01-01T02:00:00+01:00", "1970-01-01 00:01:00.5"]}
    seconds = fm.TableFeatures(scale=False).fit_transform(X).toarray()
    assert seconds[[0, 2, 3], 0].tolist() == [86400, 3600, 60.5]
    assert seconds[:, 1].tolist() == [0, 1, 0, 0]


def test_arrow_dates_are_times_and_its_lists_are_refused():
    pyarrow = pytest.importorskip("pyarrow")
    X = pyarrow.table({"day": [dt.date(1970, 1, 2), None], "many": [[1], [2]]})
    X = X.to_pandas(types_mapper=pd.ArrowDtype)
    assert features(X[["day"]]) == {"day": [86400, 86400], "day is missing": [0, 1]}
    with pytest.raises(ValueError, match="'many', row 0"):
        features(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"n": ["1.5", "2", "3O"]}, r"'n', row 2, has '3O', which is not a .*categorical=\['n'\]"),
        ({"t": ["2024-01-31", "2024-02-31"]}, "'t', row 1, has '2024-02-31', which is not a time"),
        ({"t": ["2024-01-31", "2024-02-01", "soon"]}, "row 2, has 'soon'.*categorical"),
        ({"n": [1, 2, "x"]}, "'n', row 2, has 'x'"),
        ({"n": ["1,5", "2,5"]}, "row 0, has '1,5'"),
        ({"n": ["01", "2"]}, "'n' has whole numbers as text"),
        ({"n": np.array([1, -np.inf])}, "'n', row 1, has -inf"),
        ({"n": [1, 10**400]}, "row 1, has 1000.*the limit"),
        ({"n": np.array([1j])}, "row 0, has 1j"),
        ({"c": ["a", ["b"]]}, r"'c', row 1, has \['b'\], but a cell holds one"),
        ({"a": [1], "b": [1, 2]}, "'b' has 2 rows"),
        ({"a": 1}, "'a' has shape"),
        ([{"a": 1}, {"b": 1}], "Row 1 has no 'a'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "several columns named 'a'"),
        (pd.DataFrame({"a": []}), "no rows"),
        ({"a": [None]}, "no features"),
        (np.eye(2), "matched by name"),
    ],
)
def test_a_bad_table_is_refused_with_the_place(X, message):
    with pytest.raises(ValueError, match=message):
        fm.TableFeatures().fit(X)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"categorical": ["zap"]}, "no column 'zap'. It has 'age', 'income'"),
        ({"categorical": "city", "text": "city"}, "both"),
        ({"text": True}, "text must be a list"),
        ({"text_features": 2}, "must be a TextFeatures"),
        ({"scale": "no"}, "scale must be"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        fm.TableFeatures(**settings).fit(people()[0])


@pytest.mark.parametrize(
    ("options", "levels"),
    [
        ({}, "z=low z=high c=a c=b"),
        ({"penalised": False}, "z=high c=b"),
        ({"penalised": False, "intercept": False}, "z=low z=high c=b"),
    ],
)
def test_without_a_penalty_the_first_level_is_the_reference(options, levels):
    z = pd.Categorical(["high", "low", "low"], ["unused", "low", "high"])
    fitted, _ = TableRecipe().fit(pd.DataFrame({"z": z, "c": ["b", "a", "b"]}), 1, **options)
    assert fitted.names(np.arange(fitted.n_columns)) == levels.split()


def test_an_unpenalised_fit_is_that_of_dummy_columns():
    X, y = people()
    X = X[["income", "city"]].fillna("Oslo")
    peer = linear_model.LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12)
    peer.fit(pd.get_dummies(X, drop_first=True), y)
    assert_allclose(fm.LogisticRegression(C=np.inf).fit(X, y).coef_, peer.coef_, rtol=1e-5)


def test_weights_equal_repeated_and_dropped_rows():
    X, _ = people(60)
    X.loc[0, ["city", "income"]] = "Oslo", np.nan
    weights = np.append(0, np.random.default_rng(0).integers(0, 4, 59))
    weighted = fm.TableFeatures().fit(X, sample_weight=weights)
    repeated = fm.TableFeatures().fit(X.loc[X.index.repeat(weights)])
    assert_array_equal(weighted.get_feature_names_out(), repeated.get_feature_names_out())
    assert_allclose(weighted.transform(X).toarray(), repeated.transform(X).toarray())


@pytest.mark.parametrize("C", [1, np.inf])
def test_a_weighted_fit_is_that_of_repeated_rows(C):
    X, y = people()
    X.loc[0, ["city", "income"]] = "Athens", np.nan
    weights = np.append(0, np.random.default_rng(0).integers(0, 4, len(y) - 1))
    rows = X.index.repeat(weights)
    weighted = fm.LogisticRegression(C).fit(X, y, weights)
    assert_allclose(weighted.coef_, fm.LogisticRegression(C).fit(X.loc[rows], y[rows]).coef_, 1e-6)


def test_the_levels_stand_in_for_an_intercept():
    X, y = people()
    fits = (fm.LogisticRegression(np.inf, fit_intercept=b).fit(X, y) for b in (True, False))
    assert_allclose(*(fit.predict_proba(X) for fit in fits), atol=1e-7)


def reviews():
    X, y = people(60)
    X["review"] = np.where(y, "very good film", "not good")
    X.loc[0, "review"] = None
    return X.assign(day=pd.date_range("2024-01-01", periods=60)), y


@pytest.mark.parametrize("words", [{"ngrams": 2}, {"hash_bits": 10}])
def test_text_columns_are_those_of_text_features(words):
    X, y = reviews()
    table = fm.TableFeatures(text=["review"], text_features=fm.TextFeatures(**words))
    expected = fm.TextFeatures(**words).fit_transform(X.review).toarray()
    assert_array_equal(table.fit_transform(X[["member", "review"]]).toarray()[:, 1:], expected)
    model = fm.LogisticRegression(features=table).fit(X, y).model_
    assert {"review: good", "income"} < set(model.explain(X.iloc[1]).features)


def test_a_grid_search_reaches_the_settings():
    table = fm.TableFeatures(text="review", text_features=fm.TextFeatures())
    grid = {"features__text_features__ngrams": [1, 2]}
    search = GridSearchCV(fm.LogisticRegression(features=table), grid, cv=2).fit(*reviews())
    assert search.best_score_ > 0.8


def fitted_on_reviews():
    table = fm.TableFeatures(categorical=["zip"], text=["review"])
    return fm.LogisticRegression(features=table).fit(*reviews()).model_


def test_a_saved_model_serves_rows_of_every_form(tmp_path):
    X, model = reviews()[0], fitted_on_reviews()
    expected = model.predict_proba(X)
    model.save(tmp_path / "m.fmx")
    for copy in fm.load(tmp_path / "m.fmx", mmap=True), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict_proba(X), expected)
        for rows in X.to_dict("records"), X.itertuples(), (row for _, row in X.iterrows()):
            assert_allclose([copy.predict_proba_one(row) for row in rows], expected)
    assert model.predict_proba(X[:0]).shape == (0, 2)
    row = X.iloc[0].to_dict()
    with pytest.raises(ValueError, match="Column 'age' has 'old', which is not a number"):
        model.predict_one({**row, "age": "old"})
    with pytest.raises(ValueError, match="no column 'age', 'zip'"):
        model.predict_one({name: row[name] for name in row.keys() - {"age", "zip"}})
    with pytest.raises(ValueError, match="no column 'city'"):
        model.predict(X.drop(columns="city"))
    with pytest.raises(ValueError, match="One row of a table is a dict"):
        model.predict_one([1, 2])


def test_a_file_of_format_1_is_served_with_numpy_alone():
    row = {"age": None, "income": 3e4, "city": "Köln", "member": True, "zip": 7}
    row |= {"review": "Good film", "day": "2024-02-01"}
    script = f"""
import sys, fastmaxent as fm
print(fm.load(sys.argv[1]).predict_proba_one({row!r})[1])
assert not {{"pandas", "scipy", "sklearn", "duckdb"}} & set(sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", script, FIXTURE], capture_output=True, check=True)
    assert_allclose(float(run.stdout), fitted_on_reviews().predict_proba_one(row)[1], rtol=1e-4)


def test_a_column_of_text_follows_the_weights():
    X, y = reviews()
    weights = np.random.default_rng(0).integers(0, 6, len(y)) * (1 + 3 * y)
    rows = X.index.repeat(weights)
    clf = fm.LogisticRegression(features=fm.TableFeatures(text=["review"]))
    weighted = clf.fit(X, y, weights).predict_proba(X)
    assert_allclose(weighted, clf.fit(X.loc[rows], y[rows]).predict_proba(X), atol=1e-7)
