"""Newton's method by preconditioned conjugate gradients: it needs only Hessian products."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.core.weights import as_array
from fastmaxent.training import cholesky, products
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.newton_steps import newton_steps
from fastmaxent.training.solvers.protocol import Goal, Step

MOST_PRODUCTS = 500
# The whole diagonal would scatter the many eigenvalues that the penalty alone sets.
DIAGONAL_SHARE = 0.03
GRAM_PASSES = 40  # the most that a Gram matrix may cost

Operator: TypeAlias = Callable[[Floats], Floats]


def affords_gram(problem: Problem) -> bool:
    matrix = problem.matrix
    budget = GRAM_PASSES * matrix.work(problem.width) - matrix.n_columns**3 / 100
    return matrix.n_columns < 4000 and products.gram_work(matrix, 1) < budget


def solve(problem: Problem, start: Point, goal: Goal) -> Iterator[Step]:
    return newton_steps(problem, start, goal, _direction)


def _direction(problem: Problem, point: Point, gradient: Floats) -> tuple[Floats, float]:
    loss, l2 = problem.loss, problem.penalty.l2

    def hessian_times(vector: Floats) -> Floats:
        changes = products.scores(problem.matrix, vector[:-1], vector[-1])
        loss.hessian_product(point.residuals, changes, out=changes)
        product = l2 * vector
        product[:-1] += problem.gradient(changes)
        product[-1] = loss.costs @ changes * problem.fit_intercept
        return product

    precondition = _preconditioner(problem, loss.curvatures(point.residuals))
    gradient[:-1] += l2 * as_array(point.weights)
    step, n_products = conjugate_gradients(hessian_times, gradient, precondition, point.objective)
    return step, (2 * n_products + 4) * (problem.matrix.work(problem.width) + 4 * step.size)


def _preconditioner(problem: Problem, curvatures: Floats) -> Operator:
    """One Gram matrix for all the classes, which undoes correlations; or else the diagonal."""
    matrix, l2 = problem.matrix, problem.penalty.l2
    if affords_gram(problem):
        gram = products.grams(matrix, curvatures.mean(axis=1, keepdims=True))[:, :, 0]
        gram[np.diag_indices(matrix.n_columns)] += l2
        gram[-1, -1] *= problem.fit_intercept  # without curvature, it stays put
        return cholesky.factorised(gram)
    diagonal = np.concatenate([products.squares(matrix, curvatures), [curvatures.sum(axis=0)]])
    diagonal *= DIAGONAL_SHARE
    diagonal[:-1] += l2
    return partial(np.multiply, np.divide(1, diagonal, out=0 * diagonal, where=diagonal > 1e-250))


def conjugate_gradients(
    hessian_times: Operator, gradient: Floats, precondition: Operator, objective: float
) -> tuple[Floats, int]:
    """The step, solved more exactly as it promises less, and the number of products taken."""
    step = np.zeros_like(gradient)
    heading = np.ascontiguousarray(-precondition(gradient))
    first = size = -float(np.vdot(gradient, heading))
    fall = 0.0
    for n_products in range(1, MOST_PRODUCTS + 1):
        bend = hessian_times(heading)
        curvature = float(np.vdot(heading, bend))
        if curvature <= 0:
            break
        length = size / curvature
        step += length * heading
        bend *= length
        gradient += bend
        fall += length * size / 2
        scaled = precondition(gradient)
        size, earlier = float(np.vdot(gradient, scaled)), size
        forcing = min(max(math.sqrt(fall / objective), 1e-4), 0.1)
        if size <= forcing * first and n_products * length * earlier / 2 <= 3 * forcing * fall:
            break
        heading *= size / earlier
        heading -= scaled
    return step, n_products
