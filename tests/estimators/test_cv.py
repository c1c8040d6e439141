"""LogisticRegressionCV and regularization_path, against plain loops of single fits."""

import threading
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastmaxent as fm
from fastmaxent.training.parameters import Parameters
from fastmaxent.training.paths import selection
from tests import data, reference

CS = [0.01, 0.1, 1, 10]


def looped(X, y, Cs=CS, cv=5, scoring="neg_log_loss", groups=None, **parameters):
    """Folds x Cs."""
    fits = (fm.LogisticRegression(C, **parameters) for C in Cs)
    scores = [cross_val_score(f, X, y, cv=cv, scoring=scoring, groups=groups) for f in fits]
    return np.transpose(scores)


def texts(n_rows=150):
    X, y = data.text(n_rows, 400, words=8)
    return [" ".join(f"w{column}" for column in row.indices) for row in X], y


@parametrize_with_checks([fm.LogisticRegressionCV(3, cv=2)])
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_takes_every_parameter_that_a_path_leaves_free():
    fixed = {"C", "alpha", "l1_ratio", "warm_start", "multiclass"}
    names = {field.name for field in fields(Parameters)}
    assert names - fixed <= set(fm.LogisticRegressionCV().get_params())


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_agrees_with_scikit_learn(n_classes):
    X, y = data.table(n_classes=n_classes)
    ours = fm.LogisticRegressionCV(CS).fit(X, y)
    peer = linear_model.LogisticRegression(tol=1e-10, solver="newton-cholesky")
    expected = np.transpose(
        [cross_val_score(peer.set_params(C=C), X, y, scoring="neg_log_loss") for C in CS]
    )
    assert_allclose(ours.scores_[:, 0], expected, rtol=1e-6)
    assert CS[expected.mean(axis=0).argmax()] == ours.C_
    assert_array_equal(ours.coef_, fm.LogisticRegression(ours.C_).fit(X, y).coef_)
    assert ours.model_.training["C"] == ours.C_


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_several_ratios_on_sparse_data(n_jobs):
    X, y = data.text(400, 3000, 3)
    fitted = fm.LogisticRegressionCV(CS, l1_ratios=[0, 1], cv=3, tol=1e-7, n_jobs=n_jobs).fit(X, y)
    expected = np.stack([looped(X, y, cv=3, l1_ratio=r, tol=1e-7) for r in (0, 1)], axis=1)
    assert_allclose(fitted.scores_, expected, rtol=2e-3)
    ratio, place = np.unravel_index(expected.mean(axis=0).argmax(), (2, 4))
    assert (fitted.l1_ratio_, fitted.C_) == (ratio, CS[place])
    assert fitted.gaps_.max() <= 1e-7


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy", lambda e, X, y: -abs(e.coef_).sum()])
def test_any_scorer_and_splitter(scoring):
    (X, y), cv, groups = data.table(), GroupKFold(3), np.arange(120) // 7
    y = np.array(["no", "yes"])[y]
    fitted = fm.LogisticRegressionCV(CS, cv=cv, scoring=scoring, standardize=True)
    expected = looped(X, y, cv=cv, scoring=scoring, groups=groups, standardize=True)
    assert_allclose(fitted.fit(X, y, groups=groups).scores_[:, 0], expected, rtol=1e-6)


def test_features_are_fitted_inside_each_fold():
    X, y = texts()
    features = fm.TextFeatures(ngrams=2)
    fitted = fm.LogisticRegressionCV(CS, cv=3, features=features, tol=1e-9).fit(X, y)
    assert_allclose(fitted.scores_[:, 0], looped(X, y, cv=3, features=features, tol=1e-9), 1e-4)
    assert fitted.model_.predict_one(X[0]) == fitted.predict(X[:1])[0]


def test_a_mixed_frame():
    X, y = data.table()
    frame = pd.DataFrame({"size": 50 * X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")})
    fitted = fm.LogisticRegressionCV(CS).fit(frame, y)
    assert_allclose(fitted.scores_[:, 0], looped(frame, y), rtol=1e-6)


def test_weights_and_offsets_reach_both_sides_of_a_fold():
    X, y = data.table()
    rng = np.random.default_rng(0)
    weights, offset = rng.integers(0, 4, 120).astype(float), rng.standard_normal(120)
    fitted = fm.LogisticRegressionCV([1], cv=KFold(3), class_weight={1: 3})
    fitted.fit(X, y, weights, offset)
    weights *= 1 + 2 * y
    for score, (train, test) in zip(fitted.scores_.ravel(), KFold(3).split(X), strict=True):
        single = fm.LogisticRegression().fit(X[train], y[train], weights[train], offset[train])
        p = 1 / (1 + np.exp(-single.decision_function(X[test]) - offset[test]))
        assert score == pytest.approx(-log_loss(y[test], p, sample_weight=weights[test]))


def test_the_one_standard_error_rule():
    X, y = data.table()
    fitted = fm.LogisticRegressionCV(np.geomspace(0.01, 100, 20), one_standard_error=True).fit(X, y)
    scores = fitted.scores_[:, 0]
    means = scores.mean(axis=0)
    least = means.max() - scores[:, means.argmax()].std(ddof=1) / np.sqrt(5)
    assert fitted.C_ == fitted.Cs_[means >= least].min() < fitted.Cs_[means.argmax()]


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("fold_turn", [selection.FOLD_TURN, (1, 0)])
def test_an_early_end_keeps_the_choice(l1_ratio, fold_turn, monkeypatch):
    monkeypatch.setattr(selection, "FOLD_TURN", fold_turn)  # hasty folds must be called back
    X, y = data.table(90, 30)
    early = fm.LogisticRegressionCV(l1_ratios=l1_ratio, cv=3).fit(X, y)
    whole = fm.LogisticRegressionCV(early.Cs_, l1_ratios=l1_ratio, cv=3).fit(X, y)
    reached = ~np.isnan(early.scores_)
    assert not reached[:, :, -3:].any()
    assert not np.isnan(whole.scores_).any()
    assert_allclose(early.scores_[reached], whole.scores_[reached], rtol=1e-6)
    assert early.C_ == whole.C_


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_large_noisy_columns_do_not_hide_a_small_telling_one(l1_ratio):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200)
    X = np.c_[1e5 * rng.standard_normal((200, 12)), y ^ (rng.random(200) < 0.05)]
    assert fm.LogisticRegressionCV(l1_ratios=l1_ratio, cv=3).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("make", [data.table, data.text])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_that_a_fold_lacks(n_classes, make, l1_ratio):
    X, y = make(300, 8 if make is data.table else 3000, n_classes)
    y += 1
    y[0] = 0
    fitted = fm.LogisticRegressionCV(CS, l1_ratios=l1_ratio, cv=KFold(3), tol=1e-7).fit(X, y)
    assert fitted.predict_proba(X).shape == (300, n_classes + 1)
    assert np.isfinite(fitted.scores_).all()
    if n_classes == 3:  # with two left, a single fit would have one weight vector
        single = fm.LogisticRegression(1, l1_ratio=l1_ratio, tol=1e-7).fit(X[100:], y[100:])
        expected = log_loss(y[1:100], single.predict_proba(X[1:100]))
        assert fitted.scores_[0, 0, 2] == pytest.approx(-expected, rel=1e-3)


def test_a_fold_with_one_class_is_left_out():
    X, _ = data.table(12)
    fitted = fm.LogisticRegressionCV(CS, cv=LeaveOneOut()).fit(X, np.arange(12) == 0)
    assert fitted.scores_.shape == (11, 1, 4)


def test_a_failure_in_one_fold_ends_them_all():
    def scorer(*_):
        calls.append(threading.get_ident())
        if len(calls) == 3:
            raise KeyboardInterrupt
        return 0

    calls = []
    with pytest.raises(KeyboardInterrupt):
        fm.LogisticRegressionCV(50, scoring=scorer, n_jobs=2).fit(*data.text())
    assert len(calls) < 10


def test_a_point_that_misses_tol_is_reported():
    with pytest.warns(ConvergenceWarning, match="On the path: .* max_iter=1 "):
        fm.regularization_path(*data.text(), [100], max_iter=1)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        *(({"Cs": Cs}, "Cs must be") for Cs in (0, 2.5, [], [0], [np.inf], [np.nan], "a", [[1]])),
        *(({"l1_ratios": ratios}, "l1_ratios must be") for ratios in ([], [2], None, "a")),
        ({"one_standard_error": "yes"}, "one_standard_error must be"),
        ({"scoring": "best"}, "not a valid scoring"),
        ({"scoring": lambda *_: np.nan}, "returned NaN"),
        ({"cv": [([0], [1])]}, "no fold with two classes"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        fm.LogisticRegressionCV(**{"Cs": 2} | parameters).fit(*data.table())


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_a_path_has_the_optima(n_classes, l1_ratio):
    X, y = data.table(n_classes=n_classes)
    path = fm.regularization_path(X, y, CS[::-1], l1_ratio=l1_ratio)
    assert_array_equal(path.Cs, CS)
    optima = [reference.Objective(X, y, C=C, l1_ratio=l1_ratio).optimum() for C in CS]
    assert_allclose(path.objectives, optima, rtol=1e-9)
    assert_array_equal(path.coefs(1).toarray(), [m.coef[n_classes - 2] for m in path.models])
    assert_array_equal(path.n_nonzero, [np.count_nonzero(m.coef) for m in path.models])
    assert path.intercepts.shape == (4, 1 if n_classes == 2 else 3)


def test_a_lasso_paths_models_are_small_and_can_be_saved(tmp_path):
    X, y = data.text()
    path = fm.regularization_path(X, y, np.geomspace(0.05, 2, 10), l1_ratio=1)
    assert max(model.weights.size for model in path.models) < X.shape[1] / 10
    path.models[-1].save(tmp_path / "last.fmx")
    expected = X @ path.coefs().toarray()[-1] + path.intercepts[-1]
    assert_allclose(fm.load(tmp_path / "last.fmx").scores(X), expected, atol=1e-12)


def test_a_callback_ends_a_path():
    path = fm.regularization_path(*texts(), 10, callback=lambda step: step.objective > 100)
    assert 1 < len(path.Cs) == len(path.models) < 10


@pytest.mark.parametrize("parameters", [{"C": 2}, {"multiclass": "ovr"}])
def test_what_a_path_refuses(parameters):
    with pytest.raises(ValueError, match="A path"):
        fm.regularization_path(*data.table(n_classes=3), **parameters)
