"""The line search of the Newton-type solvers. It works on scores, never on the matrix."""

from typing import NamedTuple

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.training.problem import Point, Problem

NOISE = 1e-14  # the share of the objective that rounding can hide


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

    slope = problem.loss.costs @ np.einsum("ij,ij->i", point.residuals, direction.scores)
    slope += penalty.l2 * np.vdot(weights, direction.weights)
    if penalty.l1:
        slope += penalty.l1 * (np.abs(weights + direction.weights) - np.abs(weights)).sum()
    decrement = max(-float(slope), 0)
    length = 1.0
    for _ in range(60):
        trial = at(length)
        fall = point.objective - trial.objective
        if fall >= 0.01 * length * decrement - NOISE * point.objective:
            break
        length /= 2
    else:
        return Move(point, 0, decrement)
    # A parabola falls by half the decrement. Far from the optimum the log loss flattens out.
    # Stretching undoes the exact zeros of L1, so there it is only for the early steps.
    least = (1e-3 if penalty.l1 else 1e-6) * point.objective
    if length == 1 and fall > max(0.56 * decrement, least):
        while length < 8 and (longer := at(1.6 * length)).objective < trial.objective:
            trial, length = longer, 1.6 * length
    return Move(trial, length, decrement)
