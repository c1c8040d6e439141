"""Ridge regression on each class's targets of 1 and -1.

The Hessian is the same for every class and at every point, so where it is affordable, one
factorisation solves them all. Wide sparse data go to the engine.
"""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.machine import require_memory
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Floats
from fastmaxent.features.protocol import Recipe
from fastmaxent.features.scales import values_of
from fastmaxent.training import cholesky, plan, products
from fastmaxent.training.design import Design, design_of
from fastmaxent.training.driver import FULL_PRECISION, Status
from fastmaxent.training.fit import Fit, featurised, result_of
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.penalties.elastic_net import strength_of
from fastmaxent.training.preparation import Solution
from fastmaxent.training.reduction import solve
from fastmaxent.training.tasks import Statement, stated

LARGEST_DENSE = 8_000  # rows or columns, whichever are fewer
REFINEMENTS = 8  # steps in all. One is exact but for rounding, which later ones repair.


def fit(X: Any, y: Any, sample_weight: Any, options: Options, features: Recipe | None) -> Fit:
    fitted, checked = featurised(X, sample_weight, options, features)
    matrix, scaled = checked.matrix, None if fitted is None else fitted.scaled
    statement = stated(y, sample_weight, None, options, matrix.n_rows)
    tasks, rows, weights = statement.tasks, statement.rows, statement.weights
    solution = None
    if _repays_factorising(matrix, len(tasks)):
        size = f"{matrix.n_rows:,} rows x {matrix.n_columns:,} columns x {len(tasks):,} scores"
        square = min(matrix.n_columns, LARGEST_DENSE) ** 2
        held = len(tasks) * (matrix.n_rows + matrix.n_columns) + square
        require_memory(32 * held, f"Fitting {size}")
        with single_threaded_blas(), np.errstate(under="ignore"):
            design = design_of(checked, options, len(tasks), weights, rows, scaled)
            solution = _factorised(design, statement, options)
    if solution is None:
        solution = solve(checked, tasks, options, rows=rows, weights=weights, scaled=scaled)
    return result_of(solution, statement, checked, fitted)


def _repays_factorising(matrix: Matrix, width: int) -> bool:
    if matrix.is_dense:
        return min(matrix.n_rows, matrix.n_columns) <= LARGEST_DENSE
    work = products.gram_work(matrix, 1) + matrix.n_columns**3 / 100
    iterating = width * (plan.DUAL_PASSES * matrix.work() + 10 * plan.SMALL_WORK)
    return matrix.n_columns <= plan.LARGEST_HESSIAN and work <= iterating


def _factorised(design: Design, statement: Statement, options: Options) -> Solution | None:
    """None if rounding keeps it from `tol`."""
    began, history = time.perf_counter(), list[Progress]()
    targets = np.column_stack([task().loss.targets for task in statement.tasks])  # type: ignore[attr-defined]
    mean_weight = float(statement.weights.mean())
    costs, strength = statement.weights / mean_weight, strength_of(design.C, mean_weight)
    matrix, axes = _within_its_span(design.matrix)
    hessian = 2 * products.grams(matrix, costs[:, None])[:, :, 0]
    hessian[-1] *= options.fit_intercept  # a weight without curvature stays put
    hessian[:, -1] = hessian[-1]
    hessian.flat[: -1 : len(hessian) + 1] += strength
    step_for = cholesky.factorised(hessian)
    point = np.zeros((len(hessian), targets.shape[1]))
    weights, intercept, errors = point[:-1], point[-1], -targets
    slopes = 2 * np.vstack([products.gradient(matrix, costs, errors), costs @ errors])
    for iteration in range(1, min(options.max_iter, REFINEMENTS) + 1):
        slopes[-1] *= options.fit_intercept
        point -= step_for(slopes)
        errors = products.scores(matrix, weights, intercept) - targets
        slopes = 2 * np.vstack([products.gradient(matrix, costs, errors), costs @ errors])
        slopes[:-1] += strength * weights
        objectives = costs @ errors**2 + strength / 2 * np.square(weights).sum(axis=0)
        excess = _excess(slopes, hessian[-1], strength)
        is_bounded = (excess < objectives).all()
        gap = float((excess / (objectives - excess)).max()) if is_bounded else np.inf
        objective = float(objectives.sum()) * mean_weight * design.C
        history.append(Progress(iteration, "cholesky", objective, gap, time.perf_counter() - began))
        if gap <= FULL_PRECISION or (gap <= options.tol and iteration > 1):
            break
    if not gap <= max(options.tol, FULL_PRECISION):
        return None
    restored = design.restored(weights if axes is None else axes @ weights, intercept)
    return Solution(*restored, design.column_map, Status.CONVERGED, history, None)


def _excess(slopes: Floats, curvatures: Floats, strength: float) -> Floats:
    """Each class's duality gap, with its residuals centred as a free intercept demands.

    `curvatures` is the intercept's row of the Hessian.
    """
    shifts = slopes[-1] / curvatures[-1] if curvatures[-1] else 0 * slopes[-1]
    centred = slopes[:-1] - np.outer(curvatures[:-1], shifts)
    return (np.square(centred).sum(axis=0) / strength + shifts * slopes[-1]) / 2


def _within_its_span(matrix: Matrix) -> tuple[Matrix, Floats | None]:
    """The weights are a sum of rows, so wide dense rows are put on orthonormal axes for those."""
    n_rows, n_columns = matrix.n_rows, matrix.n_columns
    if not matrix.is_dense or n_columns <= np.clip(2 * n_rows, 500, LARGEST_DENSE):
        return matrix, None
    table = values_of(matrix).reshape(-1, n_columns)[matrix.starts // n_columns]
    axes, triangle = np.linalg.qr(table.T.astype(np.float64, copy=False))
    bounds = np.arange(n_rows + 1, dtype=np.int64) * n_rows
    matrix = replace(matrix, starts=bounds[:-1], stops=bounds[1:], values=triangle.T.ravel())
    return replace(matrix, n_columns=n_rows, n_entries=n_rows**2), axes
