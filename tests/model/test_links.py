"""Each link against plain NumPy or scikit-learn, through every method and the file."""

import pickle
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import LinearSVC

import fastmaxent as fm
from tests.model.cases import pair, rows

X = rows(150, 30)
SHAPES = [
    *[("margin", n, width) for n, width in ((1, 1), (2, 1), (5, 5))],
    *[("ovr", n, n) for n in (1, 3, 200)],
    *[(link, n, n * (n - 1) // 2) for link in ("ovo", "ovo-margin") for n in (3, 4, 25)],
    *[("multilabel", n, n) for n in (1, 2, 7)],
    ("identity", 0, 1),
]


def linked(link, n_classes, width):
    rng = np.random.default_rng(n_classes)
    intercept, weights = rng.normal(size=width), rng.normal(size=(30, width))
    return fm.Model(np.arange(n_classes) * 10, 30, None, intercept, weights, None, link=link)


def linear(model):
    return X @ model.weights + model.intercept


def coupled(scores, n):
    """Wu, Lin and Weng's equations (20) and (21)."""
    r = np.zeros((n, n))
    for score, (i, j) in zip(scores, combinations(range(n), 2), strict=True):
        r[i, j], r[j, i] = expit(-score), expit(score)
    system = np.ones((n + 1, n + 1))
    system[:n, :n], system[n, n] = np.diag((r**2).sum(axis=0)) - r * r.T, 0
    return np.linalg.solve(system, np.eye(n + 1)[n])[:n]


def expected_probabilities(model):
    if model.link == "ovo":
        return np.array([coupled(row, len(model.classes)) for row in linear(model)])
    each = expit(linear(model))
    return each / each.sum(axis=1, keepdims=True) if model.link == "ovr" else each


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_one_row_a_batch_a_file_and_a_pickle_agree(shape, path):
    model = linked(*shape)
    model.save(path)
    one_by_one = [model.predict_one(pair(row)) for row in X]
    for copy in fm.load(path), fm.load(path, mmap=True), pickle.loads(pickle.dumps(model)):
        assert copy.link == model.link
        for predicted in copy.predict(X), copy.predict(sp.csr_array(X)):
            if model.link == "multilabel":
                assert [model.classes[row == 1].tolist() for row in predicted] == one_by_one
            else:
                assert_allclose(predicted, one_by_one)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_probabilities_are_right_or_refused(shape):
    model = linked(*shape)
    if not model.has_probabilities:
        for call in (
            lambda: model.predict_proba(X),
            lambda: model.predict_log_proba(X),
            lambda: model.predict_proba_one(X[0]),
            lambda: model.top_k(X, 1),
            lambda: model.with_decision(threshold=0.5),
            lambda: model.with_prior(0.5),
        ):
            with pytest.raises(ValueError, match=f"the {model.link} link has none"):
                call()
        return
    expected = expected_probabilities(model)
    assert_allclose(model.predict_proba(X), expected, atol=1e-11)
    assert_allclose(np.exp(model.predict_log_proba(X)), expected, atol=1e-11)
    assert_allclose(model.predict_proba_one(X[1]), expected[1], atol=1e-11)
    best, probabilities = model.top_k(X, 2)
    assert_allclose(probabilities, -np.sort(-expected)[:, :2], atol=1e-11)
    assert_allclose(np.take_along_axis(expected, best // 10, axis=1), probabilities, atol=1e-11)
    assert np.isfinite(model.predict_log_proba(X * 1e4)).all()
    if model.link != "multilabel":
        assert_allclose(model.predict_proba(X * 1e4).sum(axis=1), 1)
        costs = np.random.default_rng(0).random((shape[1],) * 2)
        chosen = model.with_decision(costs=costs).predict(X)
        assert_array_equal(chosen, (expected @ costs).argmin(axis=1) * 10)


def test_the_highest_score_wins_and_a_regression_gives_its_score():
    two, five, number = linked("margin", 2, 1), linked("margin", 5, 5), linked("identity", 0, 1)
    assert_array_equal(two.predict(X), 10 * (linear(two)[:, 0] > 0))
    assert_array_equal(five.predict(X), 10 * linear(five).argmax(axis=1))
    assert_allclose(number.predict(X), linear(number)[:, 0])
    assert number.explain(X[1]).score == pytest.approx(number.predict_one(X[1]))


def test_votes_are_those_of_scikit_learn():
    peer = OneVsOneClassifier(LinearSVC(fit_intercept=False)).fit(X, np.arange(len(X)) % 5)
    weights = np.vstack([one.coef_ for one in peer.estimators_]).T
    model = fm.Model(peer.classes_, 30, None, np.zeros(10), weights, None, link="ovo-margin")
    assert_allclose(model.scores(X), peer.decision_function(X))  # the empty row ties every pair
    assert_array_equal(model.predict(X), peer.predict(X))


def test_pairs_that_agree_couple_to_their_softmax_under_any_prior():
    whole = replace(linked("softmax", 4, 4), prior=np.full(4, 0.25))
    i, j = np.triu_indices(4, 1)
    weights, intercept = whole.weights, whole.intercept
    pairs = replace(
        whole,
        weights=weights[:, j] - weights[:, i],
        intercept=intercept[j] - intercept[i],
        link="ovo",
    )
    assert_allclose(pairs.predict_proba(X), softmax(linear(whole), axis=1), atol=1e-12)
    moved = [model.with_prior([1, 2, 3, 9]).predict_proba(X) for model in (pairs, whole)]
    assert_allclose(*moved, atol=1e-12)


def test_a_pair_is_explained_as_one_class_against_another():
    model = linked("ovo", 4, 6)
    for k, (first, second) in enumerate(combinations([0, 10, 20, 30], 2)):
        assert model.explain(X[1], (second, first)).score == pytest.approx(linear(model)[1, k])
        assert model.explain(X[1], (first, second)).score == pytest.approx(-linear(model)[1, k])
        assert model.top_features(1, (first, second))[0][0] == model.weights[:, k].argmin()
    for label in None, 10, (10, 10):
        with pytest.raises(ValueError, match="each pair of classes"):
            model.explain(X[1], label)


@pytest.mark.parametrize("n", [1, 2, 7])
def test_each_label_has_its_score_and_threshold(n, path):
    model = linked("multilabel", n, n)
    assert_allclose(model.scores(X), linear(model))
    assert_array_equal(model.predict(X), linear(model) > 0)
    assert model.explain(X[1], 0).score == pytest.approx(linear(model)[1, 0])
    rising = np.linspace(0.1, 0.9, n)
    for given, meant in (0.2, 0.2), (rising, rising), ({0: 0.9}, [0.9] + [0.5] * (n - 1)):
        model.with_decision(threshold=given).save(path)
        expected = expit(linear(model)) >= meant
        assert_array_equal(fm.load(path).predict(X), expected)
        assert fm.load(path).predict_one(X[1]) == model.classes[expected[1]].tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.with_decision(threshold=[0.5]), "one number or 2"),
        (lambda m: m.with_decision(threshold=[0.5, np.nan]), "from 0 to 1"),
        (lambda m: m.with_decision(threshold={5: 0.5}), "5 is not a class"),
        (lambda m: m.with_decision(costs=[1, 2]), "thresholds, not costs"),
        (lambda m: m.with_prior(0.5), "cannot adjust the multilabel link"),
        (lambda m: m.top_features(), "one of the 2 labels"),
        (lambda m: replace(m, link="probit"), "link must be one of"),
        (lambda m: replace(m, link="margin").predict(X), "shapes .* disagree"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(linked("multilabel", 2, 2))


def test_two_classes_have_one_name_for_one_link():
    names = [linked(link, 2, 1).link for link in ("", "softmax", "ovr", "ovo", "ovo-margin")]
    assert names == ["logistic"] * 4 + ["margin"]


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("ovr", ["a", "b"]),
        ("margin", ["a", "b"]),
        ("ovo", ["b", "b"]),  # the second row ties, with sums of -2.5, 3 and -0.5
        ("ovo-margin", ["b", "b"]),
        ("multilabel", [[1, 0, 1], [1, 1, 0]]),  # thresholds of 0.5, 0.5 and 0.1
        ("identity", [-1.5, 2.5]),
    ],
)
def test_version_1_files_still_load(link, expected):
    model = fm.load(Path(__file__).with_name("files") / f"v1-{link}.fmx")
    rows = [[1, 0], [0, 2]]  # scores of (1, -1.5, -0.5) and (0, 2.5, -3)
    assert (model.link, model.predict(rows).tolist()) == (link, expected)
