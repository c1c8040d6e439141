"""Paths and cross-validation over candidate sets, against one fit at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import fastmaxent as fm
from tests.choices import choices, objective


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_each_point_of_a_path_is_a_fit(l1_ratio):
    data = choices(400, 9000, 6, overlap=0.4)
    path = fm.ConditionalMaxent(l1_ratio=l1_ratio).path(*data, Cs=np.geomspace(0.1, 4, 8))
    assert path.gaps.max() <= 1e-4
    for C, w, value in zip(path.Cs, path.coefs().toarray(), path.objectives, strict=True):
        assert objective(w, data, C, l1_ratio) == pytest.approx(value)
        alone = fm.ConditionalMaxent(C, l1_ratio=l1_ratio).fit(*data)
        assert value == pytest.approx(alone.objective_, rel=1e-4)


def test_a_lasso_path_starts_where_the_first_weight_enters():
    counts = fm.ConditionalMaxent(l1_ratio=1).path(*choices()).n_nonzero
    assert counts[0] <= 1 <= counts[1] < counts[-1] == 8


@pytest.mark.parametrize("form", ["sparse", "dense", "dicts"])
@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy"])
def test_folds_hold_out_whole_groups(form, scoring):
    X, y, groups = choices(soft=True, overlap=0.5)
    rng = np.random.default_rng(0)
    order = np.argsort(groups + 3 * np.append(0, np.diff(groups) == 0), kind="stable")
    X, y, groups = X[order], y[order], groups[order]
    if form != "sparse":
        X = X.toarray()
        X = X if form == "dense" else np.array([dict(enumerate(row)) for row in X])
    offset, weights, Cs = rng.normal(size=len(y)), rng.integers(3, size=60)[groups], [0.03, 0.3, 3]
    search = fm.ConditionalMaxentCV(Cs, cv=3, scoring=scoring, standardize=True)
    search.fit(X, y, groups, sample_weight=weights, offset=offset)

    def fitted(C, rows):
        more = {"sample_weight": weights[rows], "offset": offset[rows]}
        return fm.ConditionalMaxent(C, standardize=True).fit(X[rows], y[rows], groups[rows], **more)

    for scores, (_, held) in zip(search.scores_[:, 0], KFold(3).split(range(60)), strict=True):
        test = np.isin(groups, held)
        for C, score in zip(Cs, scores, strict=True):
            values = fitted(C, ~test).predict_log_proba(X[test], groups[test], offset=offset[test])
            if scoring == "accuracy":
                best = fitted(C, ~test).predict(X[test], groups[test], offset=offset[test])
                values = np.isin(np.arange(test.sum()), best)
            assert score == pytest.approx(np.average(values, weights=(y * weights)[test]))
    assert Cs[search.scores_.mean(axis=0).argmax()] == search.C_
    assert_allclose(search.coef_, fitted(search.C_, slice(None)).coef_, atol=1e-8)


def test_a_feature_function_and_a_grid_from_the_data():
    rng = np.random.default_rng(0)
    inputs = rng.integers(30, size=600)
    labels = np.where(rng.random(600) < 0.7, inputs % 3, rng.integers(3, size=600))
    search = fm.ConditionalMaxentCV(feature_function=lambda x, y: {(x, y): 1}, l1_ratios=(0, 1))
    search.fit(inputs, labels)
    assert search.Cs_[0] < search.C_ < search.Cs_[-1]
    assert search.predict(range(30)).tolist() == [0, 1, 2] * 10


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"scoring": "f7"}, "scoring"), ({"cv": [([], [1])]}, "no fold")],
)
def test_bad_settings_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        fm.ConditionalMaxentCV(**parameters).fit(*choices())


def test_another_scorer_sees_each_candidate_as_gold_or_not():
    rng = np.random.default_rng(0)
    X, groups = rng.standard_normal((90, 3)), np.arange(90) // 3
    y = np.eye(3)[(X[:, 0] + rng.gumbel(size=90)).reshape(-1, 3).argmax(axis=1)].ravel()
    folds = [(np.arange(20), np.arange(20, 30))]
    search = fm.ConditionalMaxentCV([1], cv=folds, scoring="roc_auc").fit(X, y, groups)
    alone = fm.ConditionalMaxent().fit(X[:60], y[:60], groups[:60])
    expected = roc_auc_score(y[60:], alone.predict_proba(X[60:], groups[60:]))
    assert search.scores_.item() == pytest.approx(expected)


def test_a_factor_may_name_a_feature_that_a_fold_lacks():
    X = [{"rare": 1, "a": 1}, {"a": 0}] + [{"a": 1}, {"a": 2}] * 9
    search = fm.ConditionalMaxentCV(2, penalty_factor={"rare": 2})
    assert np.isfinite(search.fit(X, [1, 0] * 10, np.arange(20) // 2).scores_).all()
