"""The line search of the Newton-type solvers. It works on scores, never on the matrix."""

from typing import NamedTuple

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.core.weights import as_array
from fastmaxent.training.problem import Point, Problem

NOISE = 1e-14  # the share of the objective that rounding can hide
BISECTIONS = 8


class Direction(NamedTuple):
    weights: Floats
    intercept: Floats
    scores: Floats


class Move(NamedTuple):
    point: Point
    length: float
    decrement: float  # the fall that a whole step promises to first order


def search(problem: Problem, point: Point, direction: Direction) -> Move:
    """Halve a step until it falls enough (Armijo's rule), or stretch one that falls too well."""
    assert isinstance(point.weights, np.ndarray)
    weights, penalty = point.weights, problem.penalty

    def at(length: float) -> Point:
        scores = direction.scores * length
        scores += point.scores
        return problem.point(
            weights + length * direction.weights,
            point.intercept + length * direction.intercept,
            scores,
        )

    def slope_at(where: Point) -> float:
        """Without the L1 penalty."""
        slope = problem.loss.costs @ np.einsum("ij,ij->i", where.residuals, direction.scores)
        return float(
            slope + np.vdot(penalty.bend(as_array(where.weights)).gradient, direction.weights)
        )

    slope = slope_at(point)
    if penalty.l1:
        slope += penalty.l1 * (np.abs(weights + direction.weights) - np.abs(weights)).sum()
    decrement = max(-float(slope), 0)
    length = 1.0
    for _ in range(200):
        trial = at(length)
        fall = point.objective - trial.objective
        if fall >= 0.01 * length * decrement - NOISE * point.objective:
            break
        length /= 2
    else:
        return Move(point, 0, decrement)
    if length < 1 and (problem.loss.has_support or penalty.is_piecewise):
        # Whatever blocks the step gets curvature only once the step has carried it over its kink.
        low, high = 0.0, 2 * length
        for _ in range(BISECTIONS):
            middle = at((low + high) / 2)
            lasso_slope = penalty.l1 * np.vdot(np.sign(as_array(middle.weights)), direction.weights)
            is_past = slope_at(middle) + lasso_slope > 0
            low, high = (low, (low + high) / 2) if is_past else ((low + high) / 2, high)
        if (past := at(high)).objective < point.objective - 0.5 * fall:
            return Move(past, high, decrement)
    # A parabola falls by half the decrement. Far from the optimum the log loss flattens out.
    # Stretching undoes the exact zeros of L1, so there it is only for the early steps.
    least = (1e-3 if penalty.l1 else 1e-6) * point.objective
    if length == 1 and fall > max(0.56 * decrement, least):
        while length < 8 and (longer := at(1.6 * length)).objective < trial.objective:
            trial, length = longer, 1.6 * length
    return Move(trial, length, decrement)
