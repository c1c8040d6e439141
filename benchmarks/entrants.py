"""fastmaxent and its peers, each set up to minimise the same objective.

An entrant converts the problem to its own input, and returns a `Fit`. Only the `Fit` is timed.
"""

import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.metadata import distributions
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

import fastmaxent as fm
from benchmarks.problem import Problem, Solution
from fastmaxent.core.machine import usable_cores

Fit = Callable[[float], Callable[[], Solution]]  # trains at a tolerance; the result reads the model
Entrant = Callable[[Problem], Fit]

OURS = "fastmaxent"
THREADS = usable_cores()
LIBLINEAR_PRIMAL, LIBLINEAR_L1, LIBLINEAR_DUAL = 0, 6, 7
FEW_WEIGHTS = 8_000  # for the solvers that store a Hessian


def entrants(p: Problem) -> dict[str, Entrant]:
    """The installed solvers that suit this problem. A name starts with the module that it needs."""
    l2, l1, dense = p.l1_ratio == 0, p.l1_ratio == 1, not sp.issparse(p.X)
    narrow = p.X.shape[1] * (1 if p.binary else int(p.y.max()) + 1) <= FEW_WEIGHTS
    # Both editions of LIBLINEAR install the same module.
    multicore = any(True for _ in distributions(name="liblinear-multicore"))
    sklearn = partial(_like_sklearn, "sklearn.linear_model")
    dual, primal, lasso = (
        partial(_liblinear, solver=solver)
        for solver in (LIBLINEAR_DUAL, LIBLINEAR_PRIMAL, LIBLINEAR_L1)
    )
    field: dict[str, tuple[bool, Entrant]] = {
        OURS: (True, _fastmaxent),
        "liblinear:s7": (l2 and p.binary, dual),
        "liblinear:s7-B10": (l2 and p.binary and p.intercept, partial(dual, bias=10)),
        "liblinear:s0": (l2 and p.binary, primal),
        "liblinear:s0-threads": (l2 and p.binary and multicore, partial(primal, threads=THREADS)),
        "liblinear:s6": (l1 and p.binary, lasso),
        "liblinear:s6-threads": (l1 and p.binary and multicore, partial(lasso, threads=THREADS)),
        "snapml:dual": (l2 and p.binary, partial(_snapml, dual=True)),
        "snapml:primal": ((l1 or l2) and p.binary, partial(_snapml, dual=False)),
        "sklearn:newton-cholesky": (l2 and narrow, partial(sklearn, solver="newton-cholesky")),
        "sklearn:newton-cg": (l2, partial(sklearn, solver="newton-cg")),
        "sklearn:lbfgs": (l2, partial(sklearn, solver="lbfgs")),
        "sklearnex:lbfgs": (l2 and dense, partial(_like_sklearn, "sklearnex.linear_model")),
        "skglm:prox-newton": (p.binary and not l2, _skglm),
        "celer:prox-newton": (l1 and p.binary and not p.intercept, _celer),
        "glum:irls": (p.binary and narrow, _glum),
        "cyanure:auto": (True, _cyanure),
        "sklearn:saga": (True, partial(sklearn, solver="saga")),
    }
    return {
        name: entrant
        for name, (suits, entrant) in field.items()
        if suits and find_spec(name.partition(":")[0])
    }


def _fastmaxent(p: Problem) -> Fit:
    warnings.simplefilter("error", ConvergenceWarning)  # a fit that warns has broken its promise

    def fit(tol: float) -> Callable[[], Solution]:
        model = fm.LogisticRegression(p.C, l1_ratio=p.l1_ratio, fit_intercept=p.intercept, tol=tol)
        model.fit(p.X, p.y).predict(p.X[:1])  # no work may be left for later
        return lambda: (model.coef_, model.intercept_)

    return fit


def _liblinear(p: Problem, solver: int, threads: int = 1, bias: float = 1) -> Fit:
    from liblinear.liblinearutil import problem, train

    converted = problem(2.0 * p.y - 1, sp.csr_matrix(p.X), bias=bias if p.intercept else -1)
    flags = f"-q -s {solver} -c {p.C}"
    if p.intercept:  # the dual solver can only penalise it, less so the larger `bias` is
        flags += f" -B {bias}" if solver == LIBLINEAR_DUAL else " -B 1 -R"
    if threads > 1:
        flags += f" -m {threads}"

    def fit(tol: float) -> Callable[[], Solution]:
        # The dual solver's tolerance is a gradient norm, on a far looser scale.
        model = train(converted, f"{flags} -e {tol * (10 if solver == LIBLINEAR_DUAL else 1)}")

        def read() -> Solution:
            width = p.X.shape[1]
            w = np.ctypeslib.as_array(model.w, (width + p.intercept,)) * model.get_labels()[0]
            return w[:width], w[width:] * bias if p.intercept else np.zeros(1)

        return read

    return fit


def _like_sklearn(module: str, p: Problem, solver: str = "lbfgs") -> Fit:
    estimator = import_module(module).LogisticRegression
    options = {"C": p.C, "l1_ratio": p.l1_ratio, "fit_intercept": p.intercept, "solver": solver}
    # Before 1.8, scikit-learn ignores l1_ratio unless `penalty` asks for it.
    if p.l1_ratio and getattr(estimator(), "penalty", None) == "l2":
        options["penalty"] = "elasticnet"
    return _estimator(p.X, p.y, partial(estimator, max_iter=100_000, **options))


def _snapml(p: Problem, dual: bool) -> Fit:
    from snapml import LogisticRegression

    options = {"regularizer": 1 / p.C, "penalty": "l1" if p.l1_ratio else "l2", "dual": dual}
    make = partial(LogisticRegression, n_jobs=THREADS, fit_intercept=p.intercept, **options)
    return _estimator(p.X, p.y, make)


def _cyanure(p: Problem) -> Fit:
    from cyanure.estimators import Classifier

    penalty = {0.0: "l2", 1.0: "l1"}.get(p.l1_ratio, "elasticnet")
    first_share = p.l1_ratio if penalty == "elasticnet" else 1
    make = partial(
        Classifier,
        loss="logistic" if p.binary else "multiclass-logistic",
        penalty=penalty,
        lambda_1=first_share * _alpha(p),
        lambda_2=(1 - first_share) * _alpha(p),
        fit_intercept=p.intercept,
        solver="auto",
        max_iter=5000,
        verbose=False,
        n_threads=THREADS,
    )
    return _estimator(p.X, p.y, make, lambda coef: np.reshape(coef, (p.X.shape[1], -1)).T)


def _skglm(p: Problem) -> Fit:
    from skglm import SparseLogisticRegression

    make = partial(SparseLogisticRegression, max_iter=200, **_like_glmnet(p))
    return _estimator(_by_column(p.X), p.y, make)


def _celer(p: Problem) -> Fit:
    from celer import LogisticRegression

    return _estimator(_by_column(p.X), p.y, partial(LogisticRegression, C=p.C, max_iter=200))


def _glum(p: Problem) -> Fit:
    from glum import GeneralizedLinearRegressor

    def make(tol: float) -> Any:
        return GeneralizedLinearRegressor(family="binomial", gradient_tol=tol, **_like_glmnet(p))

    return _estimator(_by_column(p.X), p.y, make)


def _estimator(
    X: Any, y: Any, make: Callable[..., Any], by_class: Callable[[Any], Any] = np.asarray
) -> Fit:
    def fit(tol: float) -> Callable[[], Solution]:
        model = make(tol=tol)
        model.fit(X, y)
        intercept = model.intercept_ if model.fit_intercept else np.zeros(1)
        return lambda: (by_class(model.coef_), intercept)

    return fit


def _alpha(p: Problem) -> float:
    return 1 / (p.C * len(p.y))


def _like_glmnet(p: Problem) -> dict[str, Any]:
    return {"alpha": _alpha(p), "l1_ratio": p.l1_ratio, "fit_intercept": p.intercept}


def _by_column(X: Any) -> Any:
    return X.tocsc() if sp.issparse(X) else np.asfortranarray(X)
