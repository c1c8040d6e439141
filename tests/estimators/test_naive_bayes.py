import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import norm
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB

import fastmaxent as fm
from tests import data

KINDS = "multinomial", "bernoulli", "gaussian"


def counts(n_classes=3):
    X, y = data.table(300, 12, n_classes)
    return np.round(3 * np.abs(X + 0.3 * (X != 0))), y


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ({"alpha": 0.3}, MultinomialNB(alpha=0.3)),
        ({"alpha": 0}, MultinomialNB(alpha=1e-100)),
        ({"kind": "bernoulli", "threshold": 1}, BernoulliNB(binarize=1)),
        ({"kind": "gaussian", "alpha": 0}, GaussianNB()),
    ],
)
def test_scikit_learns_probabilities(settings, peer, n_classes, form):
    X, y = counts(n_classes)
    weights = np.random.default_rng(0).random(len(y))
    ours = fm.NaiveBayes(**settings).fit(form(X), y, weights)
    assert_allclose(
        ours.predict_proba(form(X)), peer.fit(X, y, weights).predict_proba(X), atol=1e-7
    )


@pytest.mark.parametrize("variances", ["class", "shared"])
def test_smoothed_gaussians_beside_a_timestamp(variances):
    X, y = data.table(200, 3, n_classes=3)
    X[:, 0] = 1.7e9 + 100 * X[:, 0]
    groups = [X[y == k] for k in range(3)]
    squares = np.array([len(rows) * rows.var(axis=0) for rows in groups])
    sizes = np.bincount(y)[:, None]
    if variances == "shared":
        squares, sizes = np.tile(squares.sum(axis=0), (3, 1)), len(y)
    deviations = np.sqrt((squares + 5 * X.var(axis=0)) / (sizes + 5))
    joint = [
        norm.logpdf(X, rows.mean(axis=0), own).sum(axis=1) + np.log(len(rows))
        for rows, own in zip(groups, deviations, strict=True)
    ]
    fitted = fm.NaiveBayes("gaussian", alpha=5, variances=variances).fit(X, y)
    for form in np.asarray, sp.csr_array:
        assert_allclose(fitted.predict_proba(form(X)), softmax(joint, axis=0).T, atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_without_smoothing_an_unseen_value_rules_a_class_out(kind):
    fitted = fm.NaiveBayes(kind, alpha=0).fit([[1, 0], [2, 0], [0, 1], [0, 3]], list("aabb"))
    assert_allclose(fitted.predict_proba([[1, 0], [0, 2]]), np.eye(2), atol=1e-100)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [1, 70])
def test_batches_give_the_bits_of_one_fit(kind, size):
    X, y = counts()
    X, weights = sp.csr_array(X / 7), np.random.default_rng(0).random(len(y))
    whole, parts = fm.NaiveBayes(kind).fit(X, y, weights), fm.NaiveBayes(kind)
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        parts.partial_fit(X[rows], y[rows], [0, 1, 2], weights[rows])
        assert set(parts.predict(X)) <= set(y[: start + size])
    assert_array_equal(parts.predict_proba(X), whole.predict_proba(X))


def test_a_bad_batch_changes_nothing():
    X, y = counts()
    fitted = fm.NaiveBayes().partial_fit(X, y)
    for batch, message in [
        ((X, y + 1), "y has 3, which is not among the classes"),
        ((X[:, 1:], y), "X has 11 features"),
        ((-np.eye(12, k=2), y[:12]), "X has -1 in row 0, column 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted.partial_fit(*batch)
    assert_array_equal(fitted.partial_fit(X, y).coef_, fm.NaiveBayes().fit(X, y, 2).coef_)
    with pytest.raises(ValueError, match="Counting began with"):
        fitted.set_params(kind="gaussian").partial_fit(X, y)


def test_later_batches_of_text_may_bring_new_words():
    fitted = fm.NaiveBayes().partial_fit(["win money", "see you"], ["spam", "ham"])
    fitted.partial_fit(["free prize", "lunch today"], ["spam", "ham"])
    assert fitted.predict(["prize", "lunch"]).tolist() == ["spam", "ham"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_large_sample_teaches_the_same_model(kind):
    X, y = counts()
    fitted = fm.NaiveBayes(kind).fit(X, np.array(list("abc"))[y])
    again = fm.NaiveBayes(kind, alpha=0).fit(*fitted.sample(60_000))
    assert_allclose(again.coef_, fitted.coef_, atol=0.08)
    assert_allclose(again.model_.prior, fitted.model_.prior, atol=0.01)


def test_sampled_rows_have_the_length_asked_for():
    assert fm.NaiveBayes().fit(*counts()).sample(5, length=9)[0].sum(axis=1).tolist() == [9] * 5


def test_terms_are_named_after_their_columns():
    texts, labels = ["win money", "see you"], ["spam", "ham"]
    model = fm.NaiveBayes("bernoulli").fit(texts, labels).model_
    assert model.explain("win").features.tolist() == ["win > 0"]
    model = fm.NaiveBayes("gaussian").fit([[1000], [1001], [1000], [1003]], [0, 0, 1, 1]).model_
    assert set(model.explain([1004]).features) == {"(0 - 1001)", "(0 - 1001)^2"}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [{"kind": kind} for kind in KINDS] + [{"kind": "gaussian", "variances": "shared"}],
    ids=str,
)
def test_pooling_the_empty_columns_changes_nothing(settings, n_classes, monkeypatch, tmp_path):
    (X, y), new = data.text(60, 3000, n_classes), data.text(20, 3000, seed=1)[0]
    X, new = (sp.csr_array(sp.hstack([rows, 1e4 + rows[:, [0]].toarray()])) for rows in (X, new))
    plain = fm.NaiveBayes(**settings).fit(X, y)
    monkeypatch.setattr("fastmaxent.training.family.counts.FEW", 0)
    pooled, parts = fm.NaiveBayes(**settings).fit(X, y), fm.NaiveBayes(**settings)
    assert len(pooled.model_.weights) < len(plain.model_.weights) / 3
    assert_allclose(pooled.coef_, plain.coef_, atol=1e-9)
    assert_allclose(*(sp.csr_array(one.sample(5)[0]).toarray() for one in (pooled, plain)))
    pooled.model_.save(tmp_path / "model.fmx")
    model, expected = fm.load(tmp_path / "model.fmx"), plain.model_.scores(new)
    for rows in new, new.toarray():
        assert_allclose(model.scores(rows), expected, atol=1e-8)
    assert_allclose(*(one.explain(new.toarray()[0], 1).score for one in (model, plain.model_)))
    for start in range(0, 60, 20):
        parts.partial_fit(X[start : start + 20], y[start : start + 20])
    assert_array_equal(parts.model_.scores(new), pooled.model_.scores(new))
    full = np.ones((1, X.shape[1])), [0]
    assert_array_equal(parts.partial_fit(*full).coef_, plain.partial_fit(*full).coef_)


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
def test_top_features_are_those_that_set_a_class_apart(kind):
    model = fm.NaiveBayes(kind).fit(["the oil", "the rice", "the gold"], [0, 1, 2]).model_
    assert [name.split()[0] for name, weight in model.top_features(label=1) if weight > 0.01] == [
        "rice"
    ]
