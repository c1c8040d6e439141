import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import fastmaxent as fm
from fastmaxent.features.similarities import Kernel
from tests import data
from tests.estimators.test_process import blas_threads

KERNELS = {
    "linear": lambda A, B: A @ B.T,
    "polynomial": lambda A, B: (0.2 * A @ B.T + 1) ** 3,
    "gaussian": lambda A, B: np.exp(-0.2 * cdist(A, B, "sqeuclidean")),
    "exponential": lambda A, B: np.exp(-0.2 * cdist(A, B)),
}


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_exact_machines_give_svcs_decision_values(kernel, n_classes, form):
    (X, y), (new, _) = data.table(150, 5, n_classes), data.table(50, 5, seed=1)
    weights = np.random.default_rng(0).random(len(y)) + 0.5
    ours = fm.KernelSVM(2, kernel=kernel, gamma=0.2, tol=1e-10).fit(form(X), y, weights)
    peer = SVC(C=2, kernel=KERNELS[kernel], tol=1e-9).fit(X, y, weights)
    assert_allclose(ours.decision_function(form(new)), peer.decision_function(new), atol=1e-3)
    distinct = X.any(axis=1)  # equal rows may share their part in any way
    assert (
        len({*ours.support_[distinct[ours.support_]]} ^ {*peer.support_[distinct[peer.support_]]})
        <= 2
    )


@pytest.mark.parametrize("budget", [40, 3000])
@pytest.mark.parametrize("kernel", list(KERNELS)[1:])
def test_logistic_regression_has_no_slope_in_any_landmarks_weight(kernel, budget):
    X, y = data.table(150, 5, n_classes=3)
    fitted = fm.KernelLogisticRegression(3, kernel=kernel, gamma=0.2, landmarks=budget, tol=1e-13)
    landmarks, weights = X[fitted.fit(X, y).landmarks_], fitted.coef_.T
    similarities, gram = KERNELS[kernel](X, landmarks), KERNELS[kernel](landmarks, landmarks)
    assert len(landmarks) <= budget
    assert_allclose(fitted.decision_function(X), similarities @ weights + fitted.intercept_)
    residuals = fitted.predict_proba(X) - np.eye(3)[y]
    assert_allclose(3 * similarities.T @ residuals + gram @ weights, 0, atol=1e-3)
    losses = -fitted.predict_log_proba(X)[np.arange(len(y)), y]
    assert fitted.objective_ == pytest.approx(
        3 * losses.sum() + np.vdot(weights, gram @ weights) / 2
    )


@pytest.mark.parametrize("machine", [fm.KernelSVM, fm.KernelLogisticRegression])
def test_a_few_landmarks_tell_rings_apart_in_a_tables_raw_units(machine):
    X, y = make_circles(2000, noise=0.08, factor=0.5, random_state=0)
    table = pd.DataFrame({"time": 1.7e9 + 1e5 * X[:, 0], "share": X[:, 1], "kind": "a"})
    fitted = machine(landmarks=30).fit(table, y, np.arange(2000) >= 1000)
    assert fitted.score(table[:1000], y[:1000]) > 0.98
    assert min([*fitted.landmarks_, *getattr(fitted, "support_", [])]) >= 1000


def test_the_default_gamma_is_svcs_on_centred_columns():
    X, y = data.table(100)
    X -= X.mean(axis=0)
    expected = SVC(tol=1e-9).fit(X, y).decision_function(X)
    assert_allclose(
        fm.KernelSVM(tol=1e-10).fit(X + 5, y).decision_function(X + 5), expected, atol=1e-4
    )


def test_running_out_of_steps_warns_with_the_gap():
    with pytest.warns(ConvergenceWarning, match="max_iter=1 with a gap of"):
        fm.KernelSVM(100, max_iter=1).fit(*data.table(200))


def test_a_tiny_c_leaves_the_base_rate():
    X, _ = data.table(200)
    fitted = fm.KernelLogisticRegression(1e-7).fit(X, np.arange(200) % 10 == 0)
    assert fitted.intercept_ == pytest.approx(np.log(1 / 9), abs=1e-4)


def test_an_overflowing_polynomial_is_refused():
    with pytest.raises(ValueError, match="Lower gamma or degree"):
        fm.KernelSVM(kernel="polynomial", gamma=1e30, degree=20).fit(*data.table())


@pytest.mark.parametrize("tol", [1e-10, 1e-4, 0.3])
@pytest.mark.parametrize("kernel", list(KERNELS)[1:])
def test_an_exact_svm_keeps_only_the_rows_that_it_needs(kernel, tol, no_shortcut):
    X, y = make_circles(300, noise=0.12, factor=0.4, random_state=0)
    fitted = fm.KernelSVM(10, kernel=kernel, gamma=0.2, tol=tol).fit(X, y)
    assert len(fitted.landmarks_) < 200
    assert tol > 1e-4 or {*fitted.landmarks_} <= {*fitted.support_}
    landmarks, weights = X[fitted.landmarks_], fitted.coef_[0]
    losses = (1 - (2 * y - 1) * fitted.decision_function(X)).clip(0)
    objective = 10 * losses.sum() + weights @ KERNELS[kernel](landmarks, landmarks) @ weights / 2
    assert 1 / (1 + fitted.gap_) - 1e-6 <= objective / fitted.objective_ <= 1 + 1e-6


def test_blas_adds_no_threads_to_a_prediction(monkeypatch):
    X, y = data.table()
    fitted, seen, of = fm.KernelSVM(n_jobs=1).fit(X, y), [], Kernel.of
    monkeypatch.setattr(Kernel, "of", lambda *given: seen.append(blas_threads()) or of(*given))
    with threadpool_limits(3, "blas"):
        fitted.predict(X)
        assert (seen, blas_threads()) == ([{1}], {3})
