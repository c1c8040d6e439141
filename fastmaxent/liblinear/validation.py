"""`-v` and `-C`: cross-validation, and the search for C and p, with LIBLINEAR's lines."""

import math

import numpy as np

from fastmaxent.liblinear.folds import Folds
from fastmaxent.liblinear.metrics import Tally
from fastmaxent.liblinear.statement import Statement, warn, warn_of_gap

LARGEST_C, LARGEST_REGRESSION_C = 2.0**10, 2.0**20
P_STEPS = 20


def validate(statement: Statement) -> float | tuple[float, float, float]:
    """Prints the result, and returns it as `train` does."""
    param, n_rows = statement.param, len(statement.targets.y)
    if n_rows < 2:
        raise ValueError("Cross-validation needs at least 2 rows.")
    if param.nr_fold > n_rows:
        warn(f"there are only {n_rows} rows, so this is leave-one-out cross validation.")
    folds = Folds(statement, min(param.nr_fold, n_rows))
    result: float | tuple[float, float, float]
    if not param.flag_find_parameters:
        result = _cross_validate(folds)
    elif param.solver.kind == "regression":
        result = _search_C_and_p(folds)
    else:
        result = _search_C(folds)
    if folds.shortfalls:
        warn_of_gap(max(folds.shortfalls))
    return result


def _cross_validate(folds: Folds) -> float:
    param = folds.statement.param
    (tally,) = _tallies(folds, [param.C], param.p)
    if param.solver.kind != "regression":
        print(f"Cross Validation Accuracy = {tally.accuracy:g}%")
        return tally.accuracy
    print(f"Cross Validation Mean squared error = {tally.mean_squared_error:g}")
    print(f"Cross Validation Squared correlation coefficient = {tally.squared_correlation:g}")
    return tally.mean_squared_error


def _search_C(folds: Folds) -> tuple[float, float, float]:
    statement, param = folds.statement, folds.statement.param
    steepness = 1 if param.solver.loss == "log" else 2
    Cs = _doubling(statement, 1 / (steepness * len(statement.targets.y)), LARGEST_C)
    rates = [tally.accuracy for tally in _tallies(folds, Cs, param.p)]
    best = rates.index(max(rates))
    if not param.quiet:
        for C, rate in zip(Cs, rates, strict=True):
            print(f"log2c={math.log2(C):7.2f}\trate={rate:g}")
        if best == len(Cs) - 1:
            print("WARNING: maximum C reached.")
    print(f"Best C = {Cs[best]:g}  CV accuracy = {rates[best]:g}%")
    return Cs[best], -1.0, rates[best] / 100


def _search_C_and_p(folds: Folds) -> tuple[float, float, float]:
    statement, param = folds.statement, folds.statement.param
    sizes = np.abs(statement.targets.y)
    largest, n_steps = float(sizes.max()), P_STEPS
    if not largest:
        raise ValueError("Every label is 0, which leaves nothing to search for.")
    if param.flag_p_specified and param.p > 0:
        n_steps = int(min(param.p / (largest / P_STEPS) + 1, P_STEPS))
    trials = []
    for step in reversed(range(n_steps)):
        p = step * largest / P_STEPS
        excess = np.maximum(sizes - p, 0) / sizes.sum()
        Cs = _doubling(statement, excess @ excess / 800, LARGEST_REGRESSION_C)
        for C, tally in zip(Cs, _tallies(folds, Cs, p), strict=True):
            trials.append((error := tally.mean_squared_error, C, p))
            if not param.quiet:
                print(f"log2c={math.log2(C):7.2f}\tp={p:7.2f}\tMean squared error={error:g}")
    error, C, p = min(trials, key=lambda trial: trial[0])
    print(f"Best C = {C:g} Best p = {p:g}  CV MSE = {error:g}")
    return C, p, error


def _doubling(statement: Statement, first: float, last: float) -> list[float]:
    """From `-c`, or else from a power of two near `first`, which is for rows of length 1."""
    param = statement.param
    longest = float(statement.checked.squared_lengths.max()) + (not param.regularize_bias)
    first = min(first / longest, last) if longest else last
    Cs = [param.C if param.flag_C_specified else 2.0 ** math.floor(math.log2(first))]
    while 2 * Cs[-1] <= last:
        Cs.append(2 * Cs[-1])
    return Cs


def _tallies(folds: Folds, Cs: list[float], p: float) -> list[Tally]:
    return [Tally().add(folds.statement.targets.y, row) for row in folds.predictions(Cs, p)]
