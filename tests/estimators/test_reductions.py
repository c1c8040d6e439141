"""One-vs-rest, one-vs-one and multi-label fits: many binary problems on one matrix."""

import _thread
import signal
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

import fastmaxent as fm
from fastmaxent.core.weights import SparseWeights
from tests import data

NAMES = np.array(list("abcd"))
each_way = pytest.mark.parametrize("way", ["ovr", "ovo", "multilabel"])


def labelled():
    X, y = data.table(n_classes=4)
    return X, (np.eye(4, dtype=bool)[y] & (X[:, [7]] < 1) | (X[:, :4] > 0.8)).astype(int)


def case(way, **settings):
    """An estimator, and its X and y."""
    if way == "multilabel":
        return fm.LogisticRegression(**settings), *labelled()
    return fm.LogisticRegression(multiclass=way, **settings), *data.table(n_classes=4)


def binary_problems(way, y):
    """Each score's rows, and which of all the rows are positive."""
    if way == "ovo":
        return [(np.isin(y, pair), y == pair[1]) for pair in combinations(range(4), 2)]
    return [(slice(None), own == 1) for own in (np.eye(4)[y] if way == "ovr" else y).T]


@each_way
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_answers_of_scikit_learns_wrappers(way, form):
    ours, X, y = case(way, C=3)
    wrapper = OneVsOneClassifier if way == "ovo" else OneVsRestClassifier
    peer = wrapper(linear_model.LogisticRegression(C=3, solver="newton-cholesky", tol=1e-12))
    ours.fit(form(X), y)
    assert_array_equal(ours.predict(form(X)), peer.fit(X, y).predict(X))
    for method in ["decision_function"] + ["predict_proba"] * (way != "ovo"):
        assert_allclose(getattr(ours, method)(form(X)), getattr(peer, method)(X), atol=1e-5)


@each_way
@pytest.mark.parametrize("settings", [{}, {"l1_ratio": 1}, {"fit_intercept": False}], ids=str)
def test_each_score_is_a_weighted_binary_fit(way, settings):
    fitted, X, y = case(way, **settings)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    singles = [
        fm.LogisticRegression(**settings).fit(X[rows], positive[rows], weights[rows])
        for rows, positive in binary_problems(way, y)
    ]
    fitted.fit(X, y, weights)
    assert_allclose(fitted.coef_, np.vstack([one.coef_ for one in singles]), atol=1e-5)
    assert_allclose(fitted.intercept_, [one.intercept_[0] for one in singles], atol=1e-5)
    assert fitted.objective_ == pytest.approx(sum(one.objective_ for one in singles))
    assert fitted.gap_ <= fitted.tol


@pytest.mark.parametrize("way", ["ovr", "multilabel"])
def test_each_score_has_its_own_offsets(way):
    fitted, X, y = case(way)
    offsets = np.random.default_rng(0).standard_normal((len(y), 4))
    fitted.fit(X, y, offset=offsets)
    for k, (_, positive) in enumerate(binary_problems(way, y)):
        single = fm.LogisticRegression().fit(X, positive, offset=offsets[:, k])
        assert_allclose(fitted.coef_[k], single.coef_[0], atol=1e-5)


def test_balancing_is_done_for_each_label():
    fitted, X, Y = case("multilabel", class_weight="balanced")
    singles = [fm.LogisticRegression(class_weight="balanced").fit(X, y).coef_[0] for y in Y.T]
    assert_allclose(fitted.fit(X, Y).coef_, singles, atol=1e-5)


def test_every_form_of_labels_gives_the_same_model():
    X, Y = labelled()
    expected, lists = fm.LogisticRegression().fit(X, Y).coef_, [list(NAMES[y == 1]) for y in Y]
    assert [] in lists
    frame = pd.DataFrame(Y, columns=NAMES)
    numbered = Y == 1, 1.0 * Y, Y.tolist(), sp.csr_array(Y), sp.csc_matrix(Y), pd.DataFrame(Y)
    named = lists, [*map(set, lists)], [2 * tuple(own) for own in lists], pd.Series(lists)
    for forms, classes in (
        ((*numbered, [np.flatnonzero(y) for y in Y]), range(4)),
        ((*named, pl.Series(lists), pa.array(lists)), NAMES),
        ((frame, frame.astype("boolean"), pl.from_pandas(frame), pa.table(frame)), NAMES),
    ):
        for y in forms:
            fitted = fm.LogisticRegression().fit(X, y)
            assert fitted.classes_.tolist() == list(classes)
            assert_array_equal(fitted.coef_, expected)


def test_sets_are_labels_even_if_they_look_like_a_column():
    fitted = fm.LogisticRegression().fit(np.eye(2), [{0}, {1}])
    assert fitted.model_.link == "multilabel"
    assert_array_equal(fitted.predict(np.eye(2)), np.eye(2))


def test_score_takes_labels_in_the_form_that_fit_took():
    X, Y = labelled()
    lists = [list(NAMES[y == 1]) for y in Y]
    fitted = fm.LogisticRegression().fit(X, lists)
    expected = (fitted.predict(X) == Y).all(axis=1).mean()
    for y in Y, lists, sp.csr_array(Y), pd.DataFrame(Y, columns=NAMES).iloc[:, ::-1]:
        assert fitted.score(X, y) == pytest.approx(expected)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    "settings", [{}, {"l1_ratio": 1}, {"class_weight": "balanced"}, {"C": np.inf}], ids=str
)
def test_a_label_of_no_row_or_of_every_row(settings, is_large, request):
    if is_large:
        request.getfixturevalue("no_shortcut")
    X, Y = labelled()
    Y[:, 1], Y[:, 2] = 0, 1
    fitted = fm.LogisticRegression(**settings).fit(X, Y)
    assert_allclose(fitted.predict_proba(100 * X)[:, 1:3], Y[:, 1:3], atol=1e-6)
    assert_allclose(fitted.coef_[1:3], 0, atol=1e-9)
    assert fitted.gap_ <= fitted.tol


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.array([[0, 1], [2, 0]]), "2 in row 1, column 0"),
        (np.array([[0, 1], [np.nan, 0]]), "nan in row 1, column 0"),
        (sp.csr_array([[0, 1], [0, -1]]), "-1 in row 1, column 1"),
        (pd.DataFrame([[0, 1], [1, None]], dtype="Int64"), "<NA>' in row 1, column 1"),
        (np.eye(3), "2 rows, but y has 3"),
        ([["a"], "b"], "'b' in row 1"),
        ([[], []], "at least one label"),
    ],
)
def test_bad_labels_are_refused_with_their_place(y, message):
    with pytest.raises(ValueError, match=message):
        fm.LogisticRegression().fit(np.eye(2), y)


@pytest.mark.parametrize(
    "name", ["LinearSVM", "KernelSVM", "NaiveBayes", "Perceptron", "LinearDiscriminant"]
)
def test_other_classifiers_name_the_one_that_learns_several_labels(name):
    X, Y = labelled()
    for y in Y, sp.csr_array(Y), [list(NAMES[y == 1]) for y in Y]:
        with pytest.raises(ValueError, match="only LogisticRegression"):
            getattr(fm, name)().fit(np.abs(X), y)


@pytest.mark.parametrize("settings", [{"grouped": True, "l1_ratio": 1}, {"max_nonzero": 3}])
def test_penalties_across_labels_are_refused(settings):
    with pytest.raises(ValueError, match="fitted alone"):
        fm.LogisticRegression(**settings).fit(*labelled())


def test_each_label_has_a_threshold_which_is_saved(tmp_path):
    X, Y = labelled()
    model = fm.LogisticRegression().fit(X, pd.DataFrame(Y, columns=NAMES)).model_
    model.with_decision(threshold={"a": 0.1, "d": 0.9}).save(tmp_path / "model.fmx")
    loaded = fm.load(tmp_path / "model.fmx")
    expected = model.predict_proba(X) >= [0.1, 0.5, 0.5, 0.9]
    assert_array_equal(loaded.predict(X), expected)
    assert [loaded.predict_one(x) for x in X] == [list(NAMES[own]) for own in expected]


@each_way
def test_l1_keeps_only_the_weights_that_are_not_zero(way):
    fitted, X, y = case(way, l1_ratio=1, C=0.2)
    expected, narrow = fitted.fit(X, y).decision_function(X), sp.csr_array(X)
    wide = sp.csr_array((narrow.data, narrow.indices * 600_000, narrow.indptr), (120, 5_000_000))
    weights = fitted.fit(wide, y).model_.weights
    assert isinstance(weights, SparseWeights)
    assert weights.values.all()
    assert len(weights.bounds) <= 10
    assert_allclose(fitted.decision_function(wide), expected, atol=1e-5)


@each_way
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_warm_start_begins_each_problem_at_its_own_answer(way, l1_ratio):
    fitted, X, y = case(way, l1_ratio=l1_ratio, warm_start=True)
    cold, steps = fitted.fit(X, y).coef_, fitted.n_iter_
    assert fitted.fit(X, y).n_iter_ <= 2 * len(cold) < steps
    assert_allclose(fitted.coef_, cold, atol=1e-5)


@each_way
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_threads_change_no_bit(way, l1_ratio, no_shortcut, eager_threads):
    X, y = data.text(300, 2000, n_classes=4)
    y = np.eye(4)[y] if way == "multilabel" else y
    fitted = case(way, C=10, l1_ratio=l1_ratio, n_jobs=1)[0]
    expected = fitted.fit(X, y).coef_
    for n_jobs in 2, 3, 3:
        assert_array_equal(fitted.set_params(n_jobs=n_jobs).fit(X, y).coef_, expected)


@each_way
def test_a_callback_sees_every_step_and_may_end_them_all(way):
    seen = []
    fitted, X, y = case(way, callback=seen.append, n_jobs=2)
    assert fitted.fit(X, y).n_iter_ == len(seen)
    steps, seen = len(seen), []
    fitted.set_params(callback=lambda step: seen.append(step) or True).fit(X, y)
    assert len(seen) == 1
    assert fitted.n_iter_ < steps
    assert fitted.model_.training["status"] == "stopped"


@each_way
def test_running_out_of_steps_warns_once(way):
    fitted, X, y = case(way, max_iter=1, tol=1e-12)
    with pytest.warns(ConvergenceWarning, match="max_iter=1") as caught:
        fitted.fit(X, y)
    assert len(caught) == 1


@each_way
def test_ctrl_c_ends_every_problem_and_leaves_the_earlier_model(way):
    fitted, X, y = case(way, n_jobs=2)
    model, steps, seen = fitted.fit(X, y).model_, fitted.n_iter_, []

    def interrupt(step):
        seen.append(step)
        if len(seen) == 1:
            _thread.interrupt_main()

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        fitted.set_params(callback=interrupt).fit(X, y)
    signal.signal(signal.SIGINT, earlier)
    assert fitted.model_ is model
    assert len(seen) < steps
