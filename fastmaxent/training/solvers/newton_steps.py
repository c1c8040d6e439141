"""The iteration that Newton's method follows, however its direction is found."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.core.weights import as_array
from fastmaxent.training import products
from fastmaxent.training.certificate import DualPoint
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.separation import drifts
from fastmaxent.training.solvers.line_search import Direction, search
from fastmaxent.training.solvers.protocol import Goal, Step

# From the loss's gradient, which it may overwrite, to a step and the work that it took.
# Both have a last row for the intercept.
FindDirection: TypeAlias = Callable[[Problem, Point, Floats], tuple[Floats, float]]


def newton_steps(
    problem: Problem, start: Point, goal: Goal, find_direction: FindDirection
) -> Iterator[Step]:
    weights = as_array(start.weights)
    if problem.width > 1 and problem.penalty.is_centred:
        weights = weights - weights.mean(axis=1, keepdims=True)
    point = replace(start, weights=weights, penalty=problem.penalty.value(weights))
    while True:
        totals = problem.loss.costs @ point.residuals * problem.fit_intercept
        gradient = np.concatenate([problem.gradient(point.residuals), totals[None]])
        step, work = find_direction(problem, point, gradient)
        changes = products.scores(problem.matrix, step[:-1], step[-1])
        direction = Direction(step[:-1], step[-1], changes)
        move = search(problem, point, direction)
        is_slight = move.decrement < max(goal.tol, 1e-6) * point.objective
        is_drifting = problem.has_large_values and is_slight and drifts(problem, point, changes)
        bound, predicted = -math.inf, None
        if move.decrement < 3 * math.sqrt(goal.tol + 1e-16) * point.objective:
            # The residuals that the step predicts are as good as a further step.
            predicted = problem.loss.predicted(point.residuals, changes, changes)
        if not problem.penalty:  # there is no dual bound, and the decrement stands in for the gap
            bound = move.point.objective - move.decrement
        elif predicted is not None:
            size = np.abs(as_array(move.point.weights)).sum() + 1e-300
            bound = DualPoint(problem, predicted).bound(0.1 * goal.tol * point.objective / size)
        point = move.point
        yield Step(point, bound, work, is_drifting, proof=predicted)
        if not move.length or (move.decrement < 1e-20 * point.objective and not is_drifting):
            return
