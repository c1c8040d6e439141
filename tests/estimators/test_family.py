"""What every classifier beside LogisticRegression must do."""

import itertools
import multiprocessing
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmaxent as fm
from fastmaxent.core.threads import Split
from tests import data

FAMILY = [
    fm.NaiveBayes(),
    fm.NaiveBayes("bernoulli", threshold=0.9),
    fm.NaiveBayes("gaussian"),
    fm.NaiveBayes("gaussian", variances="shared"),
    fm.LinearDiscriminant(),
    fm.Perceptron(),
    fm.LeastSquaresClassifier(),
    fm.KernelLogisticRegression(),
    fm.KernelSVM(),
]
ORDER = "the perceptron's updates depend on the order of the rows, and two steps are not one of 2"


def excused(estimator):
    if not isinstance(estimator, fm.Perceptron):
        return {}
    return {
        f"check_sample_weight_equivalence_on_{form}_data": ORDER for form in ("dense", "sparse")
    }


@parametrize_with_checks(FAMILY, expected_failed_checks=excused)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(params=FAMILY, ids=repr)
def estimator(request):
    return clone(request.param)


def problem(n_classes=3, n_rows=90):
    """Sparse, not negative, exact in float32, and easy for every kind."""
    X, y = np.abs(data.table(n_rows)[0]) / 2, np.arange(n_rows) % n_classes
    X[np.arange(n_rows), y] += 4
    return np.round(X * 16) / 16, y


def scores(estimator, X, y, weights=None, on=None):
    return clone(estimator).fit(X, y, weights).model_.scores(X if on is None else on)


def assert_close(actual, expected):
    assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())


def test_every_form_of_a_matrix_gives_the_same_scores(estimator):
    X, y = problem()
    plain, expected = sp.csr_array(X), scores(estimator, X, y)
    wide = sp.csr_array((plain.data, plain.indices.astype(np.int64), plain.indptr.astype(np.int64)))
    # Each row backwards, with each entry in two halves.
    halves = (plain.data[::-1] / 2).repeat(2), plain.indices[::-1].repeat(2)
    messy = sp.csr_array((*halves, 2 * (plain.nnz - plain.indptr[::-1])))[::-1]
    assert not messy.has_canonical_format
    for array in X, messy.data, messy.indices, messy.indptr:
        array.flags.writeable = False
    for form in (
        plain,
        plain.tocsc(),
        plain.tocoo(),
        wide,
        messy,
        X.astype(np.float32),
        X.T.copy().T,
    ):
        assert_close(scores(estimator, form, y, on=X), expected)
        assert_close(scores(estimator, X, y, on=form), expected)


def test_weights_repeat_or_drop_rows_and_order_is_nothing(estimator):
    X, y = problem(4)
    weights = np.random.default_rng(0).integers(0, 4, len(y)) * (y != 1)
    if isinstance(estimator, fm.Perceptron):
        rows = np.flatnonzero(weights := weights.clip(0, 1))
    else:
        rows = np.arange(len(y)).repeat(weights)[::-1]
    assert_close(scores(estimator, X, y, weights), scores(estimator, X[rows], y[rows], on=X))


def test_awkward_columns_and_rows(estimator):
    X, y = problem()
    X = np.c_[X, np.ones(len(y)), np.zeros(len(y)), X[:, 0]]
    X[0], y[1] = 0, 3  # an empty row, and a class with one row
    for form in np.asarray, sp.csr_array:
        assert estimator.fit(form(X), y).score(form(X), y) > 0.85
        assert estimator.model_.scores(form(X)).shape == (len(y), 4)
        assert np.isfinite(estimator.model_.scores(form(1000 * X))).all()
    if hasattr(estimator, "predict_proba"):
        assert np.isfinite(estimator.predict_log_proba(1000 * X)).all()
        assert_allclose(estimator.predict_proba(1000 * X).sum(axis=1), 1)


def test_the_origin_of_a_timestamp_does_not_matter(estimator):
    if isinstance(estimator, fm.Perceptron) or getattr(estimator, "kind", "gaussian") != "gaussian":
        pytest.skip("by its definition, this model depends on the origin")
    X, y = problem()
    for form in np.asarray, sp.csr_array:
        assert_close(scores(estimator, form(X + 1.7e9 * np.eye(8)[0]), y), scores(estimator, X, y))


@pytest.mark.parametrize("size", [1e100, 1e29, 1e-208])
def test_extreme_values_give_finite_scores_or_a_clear_error(estimator, size):
    X, y = problem()
    try:
        outcome = scores(estimator, X * size, y)
    except ValueError as error:
        outcome = str(error)
    assert (
        "Rescale the column" in outcome if isinstance(outcome, str) else np.isfinite(outcome).all()
    )


def test_bad_input_is_refused_with_its_place(estimator):
    X, y = problem()
    holed, stray, negative = X.copy(), sp.csr_array(X), np.where(np.arange(len(y)) == 7, -1, 1)
    holed[5, 2], stray.indices[0] = np.nan, 99
    for arguments, message in [
        ((holed, y), "NaN in row 5, column 2"),
        ((stray, y), "Row 0 of X names column 99"),
        ((X, y, negative), "-1.0 in row 7"),
        ((X, y[1:]), "90 rows, but y has 89"),
        ((X, 0 * y), "only one class"),
    ]:
        with pytest.raises(ValueError, match=message):
            estimator.fit(*arguments)
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    model = estimator.fit(frame, y).model_
    for method, given, message in [
        (model.predict, holed, "NaN in row 5, column 2"),
        (model.predict, stray, "names column 99"),
        (model.predict, X[:, 1:], "7 features.* 8 features"),
        (model.predict, frame.rename(columns={"b": "z"}), "named 'z'.* 'b'"),
        (model.predict_one, holed[5], "NaN in .*column 2"),
        (model.predict_one, ([99], [1.0]), "names column 99"),
    ]:
        with pytest.raises(ValueError, match=message):
            method(given)


def test_every_setting_is_checked(estimator):
    for name in estimator.get_params().keys() - {"verbose"}:
        with pytest.raises(ValueError, match=name if name != "random_state" else "seed"):
            clone(estimator).set_params(**{name: "nonsense"}).fit(*problem())


@pytest.mark.parametrize("classes", [[False, True], ["x", "é", "z"], [-5, 2**53 + 1, 2**53 + 2]])
def test_a_saved_model_predicts_the_same_labels(estimator, classes, tmp_path):
    X, y = problem(len(classes))
    for form in np.asarray, sp.csr_array:
        model = estimator.fit(form(X), np.array(classes)[y]).model_
        model.save(path := tmp_path / "model.fmx")
        for copy in fm.load(path), fm.load(path, mmap=True), pickle.loads(pickle.dumps(model)):
            assert_array_equal(copy.scores(X), model.scores(X))
            assert copy.training["estimator"] == type(estimator).__name__
            predicted = copy.predict(X).tolist()
            assert set(predicted) == set(classes)
            assert [copy.predict_one(x) for x in X] == predicted
            assert [copy.predict_one((x.nonzero()[0], x[x != 0])) for x in X] == predicted
        assert model.predict(X[:0]).shape == (0,)


def raw_inputs():
    X, y = problem(2)
    texts = [" ".join(f"w{j}" for j in np.flatnonzero(x > 1.5)) for x in X]
    table = pd.DataFrame({"size": 1e5 * X[:, 0], "note": np.where(X[:, 1] > 3, "high", "low")})
    dicts = table.assign(size=X[:, 0]).to_dict("records")
    return y, [(texts, texts[3]), (table, table.iloc[3].to_dict()), (dicts, dicts[3])]


def test_texts_tables_and_dicts_are_saved_with_the_model(estimator, tmp_path):
    y, inputs = raw_inputs()
    for X, row in inputs:
        estimator.fit(X, y).model_.save(tmp_path / "model.fmx")
        model = fm.load(tmp_path / "model.fmx")
        assert (model.predict(X) == y).mean() > 0.9
        assert model.predict_one(row) == model.predict(X)[3]
        assert model.explain(row).score == pytest.approx(estimator.model_.scores(X)[3])


def test_predicting_needs_numpy_alone(tmp_path):
    y, [(texts, _), *_] = raw_inputs()
    for number, each in enumerate(FAMILY):
        each = clone(each).set_params(features=fm.TextFeatures(ngrams=2))
        each.fit(texts, y).model_.save(tmp_path / f"{number}.fmx")
    script = """if True:
        import sys, fastmaxent as fm
        sys.modules.update(dict.fromkeys(["scipy", "sklearn", "pandas", "threadpoolctl"]))
        for model in map(fm.load, sys.argv[1:]):
            assert model.predict(["w0", "w1"]).tolist() == [0, 1] == [0, model.predict_one("w1")]
    """
    subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], check=True)


def test_memory_follows_the_used_columns(estimator):
    X, y = problem()
    narrow = sp.csr_array(X)
    wide = sp.csr_array((narrow.data, narrow.indices * 600_000, narrow.indptr), (90, 5_000_000))
    tracemalloc.start()
    actual, peak = scores(estimator, wide, y), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000
    if getattr(estimator, "kind", "gaussian") == "gaussian":  # smoothing counts the empty columns
        assert_close(actual, scores(estimator, X, y))


def test_what_cannot_fit_is_refused_with_its_size(estimator):
    size = 400_000
    X = sp.csr_array((np.ones(size), np.arange(size), np.arange(size + 1)))
    with pytest.raises(MemoryError, match="GiB"):
        estimator.fit(X, np.arange(size) // 2)


def test_threads_change_no_bit(estimator, eager_threads):
    X, y = problem()
    estimator.set_params(n_jobs=3)
    expected, before = scores(estimator, X, y), threading.active_count()
    with ThreadPoolExecutor(3) as pool:
        for actual in pool.map(lambda _: scores(estimator, X, y), range(3)):
            assert_array_equal(actual, expected)
    assert_close(scores(estimator.set_params(n_jobs=1), X, y), expected)
    assert threading.active_count() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit(estimator, eager_threads):
    arguments = estimator.set_params(n_jobs=2), *problem()
    expected = scores(*arguments)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(scores, arguments).get(60), expected)


def test_ctrl_c_at_any_stage_leaves_the_earlier_fit(estimator, monkeypatch):
    earlier, split = dict(vars(estimator.set_params(n_jobs=1).fit(*problem(2)))), Split.__init__

    def interrupting(*arguments, **named):
        if next(countdown) == 0:
            raise KeyboardInterrupt
        split(*arguments, **named)

    monkeypatch.setattr(Split, "__init__", interrupting)
    for stage in (2**n - 1 for n in range(20)):
        countdown = itertools.count(stage, -1)
        try:
            estimator.fit(*problem())
            break
        except KeyboardInterrupt:
            assert all(value is earlier[name] for name, value in vars(estimator).items())
    assert stage > 1
