"""Newton's method with the whole Hessian (IRLS), for narrow problems. Scales do not matter to it.

The intercept is the weight of a last column of ones. Weights are ordered by column, then class.
"""

from collections.abc import Iterator

import numpy as np

from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Floats
from fastmaxent.training import cholesky, products
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.gram_lasso import lasso_step
from fastmaxent.training.solvers.newton_steps import newton_steps
from fastmaxent.training.solvers.protocol import Goal, Step


def step_work(problem: Problem) -> float:
    n_columns, width = problem.shape
    size = (n_columns + 1) * width
    grams = sum(products.gram_work(problem.matrix, n) for n in range(1, max(width, 2)))
    return grams + size**3 / 100 + 5 * size**2 + 3 * problem.matrix.work(width)


def solve(problem: Problem, start: Point, goal: Goal) -> Iterator[Step]:
    size = (problem.matrix.n_columns + 1) * problem.width
    require_memory(32 * size**2, f"solver='newton', with its {size:,} x {size:,} Hessian,")
    return newton_steps(problem, start, goal, _direction)


def _direction(problem: Problem, point: Point, gradient: Floats) -> tuple[Floats, float]:
    assert isinstance(point.weights, np.ndarray)
    hessian, width = _hessian(problem, point.residuals), problem.width
    n_weights = point.weights.size
    size = n_weights + width * problem.fit_intercept
    step = np.zeros(gradient.size)
    if problem.penalty.l1:
        step[:size] = lasso_step(
            hessian[:size, :size], gradient.ravel()[:size], point.weights.ravel(), problem.penalty
        )
    else:
        hessian.ravel()[: n_weights * (len(hessian) + 1) : len(hessian) + 1] += problem.penalty.l2
        gradient[:-1] += problem.penalty.l2 * point.weights
        if width > 1:
            _forbid_common_shifts(hessian, width)
        step[:size] = cholesky.solve(hessian[:size, :size], -gradient.ravel()[:size])
    return step.reshape(-1, width), step_work(problem)


def _hessian(problem: Problem, residuals: Floats) -> Floats:
    """Each pair of classes pulls its two scores together with stiffness p_k * p_l."""
    matrix, loss, width = problem.matrix, problem.loss, problem.width
    if width == 1:
        return np.ascontiguousarray(products.grams(matrix, loss.curvatures(residuals))[:, :, 0])
    size = matrix.n_columns + 1
    hessian = np.zeros((size, width, size, width))
    probabilities = loss.probabilities(residuals)
    for k in range(1, width):
        grams = products.grams(
            matrix, probabilities[:, :k] * (loss.costs * probabilities[:, k])[:, None]
        )
        hessian[:, k, :, :k] = -grams
        hessian[:, :k, :, k] = -grams.transpose(0, 2, 1)
    for k in range(width):
        hessian[:, k, :, k] = -hessian[:, k].sum(axis=2)
    return hessian.reshape(size * width, -1)


def _forbid_common_shifts(hessian: Floats, width: int) -> None:
    """Adding one number to all of a column's classes changes no probability: stiffen that move."""
    size = len(hessian) // width
    blocks = np.einsum("jkjl->jkl", hessian.reshape(size, width, size, width))
    blocks += np.einsum("jkk->j", blocks)[:, None, None] / width**2
