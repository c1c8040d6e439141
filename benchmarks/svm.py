"""LinearSVM against LinearSVC without an intercept, to the same objective.

The target is a share above the optimum. Each side runs at the loosest tolerance that reaches it.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

import fastmaxent as fm
from benchmarks.data import data_parser, describe, load
from benchmarks.measure import best_seconds, timed

CASES = {"squared": ("squared_hinge", 0), "hinge": ("hinge", 0), "l1": ("squared_hinge", 1)}
TOLERANCES = 10.0 ** -np.arange(0, 8)


def objective(fitted: Any, X: Any, y: Any, C: float, loss: str, l1_ratio: int) -> float:
    coef = np.asarray(fitted.coef_)
    signs = np.where(y[:, None] == fitted.classes_[-len(coef) :], 1, -1)
    losses = np.maximum(1 - signs * (X @ coef.T), 0) ** (2 if loss == "squared_hinge" else 1)
    return float(C * losses.sum() + (np.abs(coef).sum() if l1_ratio else (coef**2).sum() / 2))


def compare(X: Any, y: Any, C: float, case: str, share: float) -> None:
    loss, l1_ratio = CASES[case]
    ours = partial(fm.LinearSVM, C, loss=loss, l1_ratio=l1_ratio, fit_intercept=False)
    theirs = partial(LinearSVC, f"l{2 - l1_ratio}", loss, C=C, fit_intercept=False, max_iter=10**5)
    value = partial(objective, X=X, y=y, C=C, loss=loss, l1_ratio=l1_ratio)
    target, times = value(ours(tol=share / 10).fit(X, y)) * (1 + share), []
    for name, make in ("fastmaxent", ours), ("LinearSVC", theirs):
        for tol in TOLERANCES:
            seconds, fitted = timed(partial(make(tol=tol).fit, X, y))
            if is_there := value(fitted) <= target:
                break
        times.append(seconds if seconds > 3 else best_seconds(partial(fitted.fit, X, y)))
        print(
            f"{case:8} {name:11}{times[-1]:9.4f} s  tol {tol:g}{'' if is_there else ', not there'}"
        )
    print(f"{case:8} {times[1] / times[0]:.1f}x", flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--target", type=float, default=1e-3, help="above the optimum")
    given = parser.parse_args(arguments)
    X, y = load(given.data, given.fraction)
    print(describe(given.data, X, y))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for case in given.cases:
            compare(X, y, given.C, case, given.target)


if __name__ == "__main__":
    main()
