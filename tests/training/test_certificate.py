"""The true error never exceeds `gap_`."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp

import fastmaxent as fm
from tests import data
from tests.reference import Objective

pytestmark = pytest.mark.usefixtures("no_shortcut")


def random_problem(seed, solver):
    rng = np.random.default_rng(seed)
    X, y = data.table(
        n_rows=rng.integers(20, 90),
        n_columns=rng.integers(2, 25),
        n_classes=rng.choice([2, 2, 3, 5]),
        density=rng.uniform(0.15, 1),
        seed=seed,
    )
    X = [X, np.abs(X), 1.0 * (X > 0)][rng.integers(3)] * 10 ** rng.uniform(-1, 0.3, X.shape[1])
    options = {
        "C": 10 ** rng.uniform(-2, 1.5),
        "l1_ratio": 0 if solver in ("dual", "newton-cg") else rng.choice([0, 0.3, 0.99, 1, 1]),
        "fit_intercept": bool(rng.random() < 0.7),
    }
    weights = rng.uniform(0.1, 3, len(y)) if rng.random() < 0.5 else None
    return sp.csr_array(X) if rng.random() < 0.5 else X, y, weights, options


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("solver", ["dual", "cd", "newton", "newton-cg"])
def test_gap_bounds_the_true_error(solver, seed):
    X, y, weights, options = random_problem(seed, solver)
    objective = Objective(X, y, weights, **options)
    optimum = objective.optimum()
    for tol in 10.0 ** -np.arange(1, 9):
        fitted = fm.LogisticRegression(solver=solver, tol=tol, **options).fit(X, y, weights)
        assert objective.of(fitted) / optimum - 1 <= fitted.gap_ + 1e-13
        assert fitted.gap_ <= tol
        for step in fitted.history_:
            assert step.objective / optimum - 1 <= step.gap + 1e-13


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("solver", ["dual", "cd", "newton", "newton-cg"])
def test_an_unfinished_fit_still_has_a_true_gap(solver, seed):
    X, y, weights, options = random_problem(seed, solver)
    objective = Objective(X, y, weights, **options)
    with warnings.catch_warnings(action="ignore"):
        fitted = fm.LogisticRegression(solver=solver, tol=0, max_iter=1, **options)
        fitted.fit(X, y, weights)
    assert objective.of(fitted) / objective.optimum() - 1 <= fitted.gap_ + 1e-13 < np.inf
