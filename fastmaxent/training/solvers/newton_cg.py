"""Newton's method by preconditioned conjugate gradients: it needs only Hessian products."""

import math
from collections.abc import Iterator

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.core.weights import as_array
from fastmaxent.training import products
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.newton_steps import newton_steps
from fastmaxent.training.solvers.preconditioner import Operator, preconditioner
from fastmaxent.training.solvers.protocol import Goal, Step

MOST_PRODUCTS = 500


def solve(problem: Problem, start: Point, goal: Goal) -> Iterator[Step]:
    return newton_steps(problem, start, goal, _direction)


def _direction(problem: Problem, point: Point, gradient: Floats) -> tuple[Floats, float]:
    loss, bend = problem.loss, problem.penalty.bend(as_array(point.weights))

    def hessian_times(vector: Floats) -> Floats:
        changes = products.scores(problem.matrix, vector[:-1], vector[-1])
        loss.hessian_product(point.residuals, changes, out=changes)
        product = np.empty_like(vector)
        np.add(bend.times(vector[:-1]), problem.gradient(changes), out=product[:-1])
        product[-1] = loss.costs @ changes * problem.fit_intercept
        return product

    precondition = preconditioner(problem, loss.curvatures(point.residuals), bend.diagonal)
    gradient[:-1] += bend.gradient
    step, n_products = conjugate_gradients(hessian_times, gradient, precondition, point.objective)
    n_passes = 2 * n_products + 4
    return step, n_passes * (problem.matrix.work(problem.width) + 4 * step.size)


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
