"""Explanations, decision rules and priors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastmaxent as fm
from tests.model.cases import LAYOUTS, make, pair, rows


@pytest.mark.usefixtures("as_stored")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_contributions_sum_to_the_score(layout, n_classes):
    model, weights = make(n_classes, layout)
    for row in rows(4):
        scores = np.atleast_1d(model.scores(row[None])[0])
        for x in row, pair(row):
            found = model.explain(x)
            assert found.label == (10 if n_classes == 2 else model.predict_one(x))
            assert_allclose(
                [found.score, found.intercept + found.contributions.sum()], scores.max()
            )
            assert_allclose(
                found.contributions, (row * weights[:, scores.argmax()])[found.features]
            )
            assert (np.diff(np.abs(found.contributions)) <= 0).all()
            assert_allclose(model.explain(x, 0).score, -scores[0] if n_classes == 2 else scores[0])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_top_features(layout):
    for n_classes, label, k, sign in (2, None, 0, 1), (2, 0, 0, -1), (4, 20, 2, 1):
        model, weights = make(n_classes, layout)
        own = sign * weights[:, k]
        assert model.top_features(3, label) == [(j, own[j]) for j in np.argsort(-own)[:3]]
        assert len(model.top_features(1000, label)) == (own > 0).sum()


def test_features_go_by_name():
    names, weights = np.array(["a", "b"], object), np.array([[1.0], [2.0]])
    model = fm.Model(np.array(["no", "yes"]), 2, names, np.ones(1), weights, None)
    assert model.top_features() == [("b", 2), ("a", 1)]
    assert str(model.explain(([0, 1, 0], [1, 1, 2]))).split("\n") == [
        "     +6.0000  score of 'yes'",
        "     +1.0000  intercept",
        "     +3.0000  a = 3",
        "     +2.0000  b = 1",
    ]


@pytest.mark.parametrize(
    ("n_classes", "rule", "choose"),
    [
        (2, {"threshold": 0.9}, lambda p: p[:, 1] >= 0.9),
        (2, {"threshold": 0}, lambda p: p[:, 1] >= 0),
        (2, {"costs": [[0, 1], [9, 0]]}, lambda p: p[:, 1] > 0.1),
        (3, {"costs": {10: 30}}, lambda p: (p * [1, 30, 1]).argmax(axis=1)),
        (3, {"costs": np.tri(3, k=-1)}, lambda p: (p @ np.tri(3, k=-1)).argmin(axis=1)),
    ],
)
def test_decisions_change_no_probability_and_are_saved(n_classes, rule, choose, path):
    model, X = make(n_classes)[0], rows() / 3
    model.with_decision(**rule).save(path)
    expected = model.classes.take(choose(model.predict_proba(X)))
    assert (expected != model.predict(X)).any()
    for decided in model.with_decision(**rule), fm.load(path):
        assert_array_equal(decided.predict(X), expected)
        assert_array_equal([decided.predict_one(row) for row in X], expected)
        assert_array_equal(decided.predict_proba(X), model.predict_proba(X))
        assert_array_equal(decided.with_decision().predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("rates", "shares"),
    [
        (0.01, [0.99, 0.01]),
        ([1, 2, 7], [0.1, 0.2, 0.7]),
        ({20: 0.7, 0: 0.1, 10: 0.2}, [0.1, 0.2, 0.7]),
        (pd.Series({20: 7, 0: 1, 10: 2}), [0.1, 0.2, 0.7]),
    ],
)
def test_prior_follows_bayes_rule(rates, shares, path):
    model, _ = make(len(shares))
    model.with_prior(np.arange(len(shares)) + 1).with_prior(rates).save(path)
    expected = model.predict_proba(rows()) * shares
    assert_allclose(fm.load(path).predict_proba(rows()), expected / expected.sum(1, keepdims=True))
    assert_allclose(fm.load(path).prior, shares)
    assert model.with_prior(rates).weights is model.weights


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_prior_undoes_downsampling_and_class_weights(class_weight):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 2))
    y = rng.logistic(size=len(X)) < X[:, 0] - 4
    kept = y | (rng.random(len(X)) < 0.1)
    model = fm.LogisticRegression(class_weight=class_weight).fit(X[kept], y[kept]).model_
    assert model.with_prior(y.mean()).intercept[0] == pytest.approx(-4, abs=0.1)


@pytest.mark.parametrize(
    ("n_classes", "call", "message"),
    [
        (3, lambda m: m.with_decision(threshold=0.5), "needs two classes"),
        (2, lambda m: m.with_decision(threshold=np.nan), "from 0 to 1"),
        (2, lambda m: m.with_decision(threshold=0.5, costs=[1, 2]), "not both"),
        (3, lambda m: m.with_decision(costs=[1, 2]), r"shape \(3,\) or \(3, 3\)"),
        (2, lambda m: m.with_decision(costs=[[0, np.inf], [1, 0]]), r"costs\[0, 1\]"),
        (2, lambda m: m.with_decision(costs=[1, -1]), "negative"),
        (2, lambda m: m.with_decision(costs={7: 1}), "7 is not a class"),
        (2, lambda m: m.with_prior(1), "between 0 and 1"),
        (3, lambda m: m.with_prior({0: 1, 10: 1}), "rate for the class 20"),
        (3, lambda m: m.with_prior(0.5), "one a class"),
        (3, lambda m: m.top_features(), "Give the label"),
        (3, lambda m: m.explain(([300], [1])), "names column 300"),
    ],
)
def test_bad_arguments(n_classes, call, message):
    with pytest.raises(ValueError, match=message):
        call(make(n_classes)[0])


def test_a_frame_of_costs_is_read_by_label():
    model, _ = make()
    costs = pd.DataFrame(np.arange(9).reshape(3, 3), model.classes, model.classes)
    shuffled = costs.loc[[10, 20, 0], [20, 0, 10]]
    assert_array_equal(model.with_decision(costs=shuffled).costs, costs)
    for bad in costs.loc[[0, 10]], costs[[0, 10, 10]]:
        with pytest.raises(ValueError, match="each class once"):
            model.with_decision(costs=bad)
    with pytest.raises(ValueError, match="1 is not a class"):
        model.with_decision(costs=costs.reset_index(drop=True))


def test_extreme_rates():
    model, _ = make(2)
    assert_array_equal(model.with_prior([1e308, 1e308]).intercept, model.intercept)
    with pytest.raises(ValueError, match="class 0 is so small"):
        model.with_prior([1e-320, 1e10])


@pytest.mark.parametrize("name", ["intercept", "prior", "threshold", "costs"])
def test_numbers_that_would_not_load_are_not_saved(name, path):
    value = np.nan if name == "threshold" else np.array([1, np.inf, 1])
    with pytest.raises(ValueError, match=f"its {name} is not finite"):
        make(**{name: value})[0].save(path)
