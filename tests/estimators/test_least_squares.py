import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeClassifier

import fastmaxent as fm
from tests import data


def objective(fitted, X, y, weights, C):
    scores = fitted.decision_function(X).reshape(len(y), -1)
    targets = 2 * (y[:, None] == fitted.classes_[-scores.shape[1] :]) - 1
    return C * (weights @ (scores - targets) ** 2).sum() + np.square(fitted.coef_).sum() / 2


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    ("shape", "form"), [((200, 10), np.asarray), ((200, 10), sp.csr_array), ((40, 600), np.asarray)]
)
def test_one_factorisation_gives_ridge_regression(shape, form, n_classes, fit_intercept):
    X, y = data.table(*shape, n_classes)
    weights = np.random.default_rng(0).integers(0, 5, len(y)) + (np.arange(len(y)) < n_classes)
    ours = fm.LeastSquaresClassifier(5, fit_intercept=fit_intercept).fit(form(X), y, weights)
    peer = RidgeClassifier(0.1, fit_intercept=fit_intercept, solver="svd").fit(X, y, weights)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-9)
    assert [step.solver for step in ours.history_] == ["cholesky"]
    assert ours.objective_ == pytest.approx(objective(peer, X, y, weights, 5))


def test_wide_sparse_data_come_within_the_gap():
    X, y = data.text(400, n_classes=3)
    ours, peer = fm.LeastSquaresClassifier().fit(X, y), RidgeClassifier(0.5, tol=1e-10).fit(X, y)
    reached, best = (objective(fitted, X, y, np.ones(len(y)), 1) for fitted in (ours, peer))
    assert reached / best - 1 <= ours.gap_ + 1e-12 <= 1e-4


@pytest.mark.parametrize("standardize", [False, True])
def test_raw_columns_reach_the_optimum(standardize):
    X, y = data.table(300, n_classes=3)
    X = X * 10.0 ** np.arange(8) + [1.7e9, 0, 0, 0, 0, 0, 0, 0]
    ours = fm.LeastSquaresClassifier(standardize=standardize).fit(X, y)
    A = (X - X.mean(axis=0)) / (X.std(axis=0) if standardize else 1)
    expected = RidgeClassifier(0.5, solver="svd").fit(A, y).decision_function(A)
    assert_allclose(ours.decision_function(X), expected, atol=1e-6)
    assert ours.gap_ < 1e-10
