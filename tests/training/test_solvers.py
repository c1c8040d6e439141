"""Every solver reaches the oracle's optimum."""

import gc
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import fastmaxent as fm
from fastmaxent.training import problem
from fastmaxent.training.solvers import working_set
from tests import data
from tests.reference import Objective

PENALTIES = {"l2": {}, "l1": {"l1_ratio": 1}, "elastic": {"l1_ratio": 0.5}, "none": {"C": np.inf}}
SUITS = {
    "auto": PENALTIES,
    "dual": ["l2", "l1", "elastic"],
    "cd": PENALTIES,
    "newton": PENALTIES,
    "newton-cg": ["l2", "none"],
}
CASES = [(solver, penalty) for solver in SUITS for penalty in SUITS[solver]]


def with_long_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMATS = {
    "dense": np.asarray,
    "fortran float32": lambda X: np.asfortranarray(X, np.float32),
    "frame": pd.DataFrame,
    "csr": sp.csr_matrix,
    "csr float32": lambda X: sp.csr_array(X.astype(np.float32)),
    "csr int64": with_long_indices,
    "csc": sp.csc_array,
    "coo": sp.coo_array,
}


@cache
def solved(penalty, n_classes, fit_intercept=True):
    X, y = data.table(n_classes=n_classes)
    objective = Objective(X, y, fit_intercept=fit_intercept, **PENALTIES[penalty])
    return X, y, objective, objective.minimiser()


@pytest.mark.usefixtures("no_shortcut")
@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("solver", "penalty"), CASES)
def test_every_solver_penalty_and_format(solver, penalty, n_classes, layout):
    X, y, objective, best = solved(penalty, n_classes)
    fitted = fm.LogisticRegression(solver=solver, tol=1e-9, **PENALTIES[penalty])
    fitted.fit(FORMATS[layout](X), y)
    assert objective.of(fitted) == pytest.approx(objective(best), rel=1e-9)
    assert fitted.objective_ == pytest.approx(objective.of(fitted), rel=1e-13)
    assert solver == "auto" or {step.solver for step in fitted.history_} == {solver}


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("solver", "penalty"), CASES)
def test_small_problems_get_full_precision(solver, penalty, n_classes, fit_intercept):
    X, y, _, best = solved(penalty, n_classes, fit_intercept)
    options = {"solver": solver, "fit_intercept": fit_intercept, **PENALTIES[penalty]}
    fitted = fm.LogisticRegression(tol=0.1, **options).fit(X, y)
    if n_classes > 2 and penalty == "none":
        best = best - best.mean(axis=1, keepdims=True)
    assert_allclose(fitted.coef_, best[:-1].T, atol=2e-6)
    assert ((fitted.coef_ == 0) == (best[:-1].T == 0)).all()


@pytest.mark.parametrize(
    ("solver", "penalty"), sorted({(s, p) for s in SUITS for p in PENALTIES} - set(CASES))
)
def test_an_unsuited_solver_is_refused(solver, penalty):
    with pytest.raises(ValueError, match=f"solver='{solver}'"):
        fm.LogisticRegression(solver=solver, **PENALTIES[penalty]).fit(*data.table())


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("l1_ratio", "solver"), [(0, "newton-cholesky"), (0.5, "saga")])
def test_coefficients_are_scikit_learns(n_classes, l1_ratio, solver):
    X, y = data.table(n_classes=n_classes)
    shared = {"C": 0.5, "l1_ratio": l1_ratio, "class_weight": "balanced"}
    theirs = linear_model.LogisticRegression(solver=solver, tol=1e-12, max_iter=9999, **shared)
    ours = fm.LogisticRegression(**shared).fit(X, y)
    assert_allclose(ours.coef_, theirs.fit(X, y).coef_, atol=1e-7)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 11])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_threads_and_blocks_leave_the_optimum_alone(monkeypatch, request, n_classes, l1_ratio):
    X, y = data.text(600, 3000, n_classes)
    options = {"C": 10, "l1_ratio": l1_ratio, "tol": 1e-7}
    plain = fm.LogisticRegression(n_jobs=1, **options).fit(X, y)
    request.getfixturevalue("eager_threads")
    monkeypatch.setattr(problem, "GRADIENT_BLOCK", 1)
    monkeypatch.setattr(working_set, "BLOCK", 1000)
    monkeypatch.setattr(working_set, "FIRST_SIZE", 5)
    split = fm.LogisticRegression(n_jobs=3, **options).fit(X, y)
    assert Objective(X, y, C=10, l1_ratio=l1_ratio).of(split) == pytest.approx(
        plain.objective_, 1e-7
    )


@pytest.mark.parametrize("sparse", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_tall_data_with_a_rare_class(sparse, n_classes):
    X, y = data.table(60_000, 12, n_classes)
    y[3:][y[3:] == 1] = 0
    fitted = fm.LogisticRegression(solver="newton").fit(sp.csr_array(X) if sparse else X, y)
    assert fitted.objective_ == pytest.approx(Objective(X, y).optimum(), rel=1e-4)


def test_a_slow_solver_hands_over():
    X, y = data.text(1500, 4000)
    X = sp.hstack([X, 60 + np.random.default_rng(0).standard_normal((1500, 10))]).tocsr()
    fitted = fm.LogisticRegression(C=50, fit_intercept=False).fit(X, y)
    assert [fitted.history_[0].solver, fitted.history_[-1].solver] == ["dual", "newton-cg"]
    assert fitted.gap_ <= 1e-4


@pytest.mark.parametrize("n_classes", [2, 6])
@pytest.mark.parametrize(("C", "l1_ratio"), [(1000, 0), (100, 0.5), (1, 1), (1, np.float32(0.99))])
def test_dual_ascent_needs_few_passes_where_l2_is_weak(C, l1_ratio, n_classes):
    X, y = data.text(6000, 300, n_classes)
    options = {"C": C, "l1_ratio": l1_ratio, "warm_start": True}
    exact = fm.LogisticRegression(solver="newton", tol=1e-10, **options).fit(X, y)
    fitted = fm.LogisticRegression(solver="dual", max_iter=200, **options).fit(X, y)
    assert -1e-10 <= fitted.objective_ / exact.objective_ - 1 <= fitted.gap_ <= 1e-4
    assert exact.set_params(solver="dual", tol=1e-4).fit(X, y).n_iter_ < fitted.n_iter_


@pytest.mark.parametrize("n_classes", [3, 9])
def test_light_rows_that_the_model_is_sure_are_mislabelled(n_classes):
    X, y = data.text(600, 3000, n_classes, words=10)
    X, y = sp.vstack([X, 10 * X[:50]]), np.r_[y, (y[:50] + 1) % n_classes]
    weights = np.r_[np.ones(600), np.full(50, 1e-6)]
    fitted = fm.LogisticRegression(C=100).fit(X, y, weights)
    exact = fm.LogisticRegression(C=100, solver="newton-cg", tol=1e-9).fit(X, y, weights)
    assert {step.solver for step in fitted.history_} == {"dual"}
    assert Objective(X, y, weights, C=100).of(fitted) == pytest.approx(exact.objective_, rel=1e-4)


@pytest.mark.parametrize("solver", ["dual", "cd", "newton"])
def test_an_overwhelming_penalty_leaves_no_weight(solver):
    X, y = data.table()
    fitted = fm.LogisticRegression(C=1e-300, l1_ratio=0.5, solver=solver).fit(X, y)
    assert not fitted.coef_.any()
    assert_allclose(fitted.predict_proba(X)[:, 1], y.mean())


@pytest.mark.usefixtures("no_shortcut")
@pytest.mark.parametrize("tol", [np.float16(1e-4), np.float32(1e-4)])
def test_a_numpy_tol_acts_as_its_value(tol):
    X, y = data.table()
    fits = [
        fm.LogisticRegression(l1_ratio=1, solver="dual", tol=each).fit(X, y, np.full(len(y), 10))
        for each in (tol, float(tol))
    ]
    assert (fits[0].coef_ == fits[1].coef_).all()


def test_weights_too_far_apart_for_float64_end_in_a_warning():
    X, y = data.table(30, 8, 3, seed=5)
    weights = 10 ** np.random.default_rng(5).uniform(-30, 30, len(y))
    with pytest.warns(ConvergenceWarning):
        fitted = fm.LogisticRegression(l1_ratio=1, max_iter=40).fit(X, y, weights)
    assert np.isfinite(fitted.coef_).all()


@pytest.mark.parametrize("solver", ["dual", "cd", "newton"])
def test_a_fit_frees_its_arrays_without_the_garbage_collector(solver):
    X, y = data.text(600, 300, 3)
    gc.collect()
    gc.disable()
    try:
        fm.LogisticRegression(l1_ratio=1, solver=solver).fit(X, y)
        assert not any(type(thing) is problem.Problem for thing in gc.get_objects())
    finally:
        gc.enable()
