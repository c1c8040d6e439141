"""Lets Newton's method minimise under any shaped penalty: the method of multipliers.

Each round minimises the loss plus the penalty's envelope, and hands its forces to the next round,
whose springs are stiffer. Where the penalty makes zeros, a round moves only the likely columns.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from fastmaxent.core.types import Floats, Integers
from fastmaxent.core.weights import as_array
from fastmaxent.training import products
from fastmaxent.training.certificate import DualPoint, relative_gap
from fastmaxent.training.penalties.envelope import Envelope
from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.newton import FEW_COLUMNS
from fastmaxent.training.solvers.protocol import Goal, Solver, Step

FIRST_SOFTNESS, LEAST_SOFTNESS, HARDENING = 3.0, 1e-5, 5  # a spring's give, against the loss's
POWER_SOFTNESS = 0.03  # where there is no kink to find
DAMPING = 1e-3  # of the loss's curvature, while the gap is large
MOST_STEPS, EASY_STEPS = 30, 8  # in a round
NEAR = 0.8  # of l1: a column that pulls less sits a round out


def solve(smooth_solver: Solver, problem: Problem, start: Point, goal: Goal) -> Iterator[Step]:
    penalty, gap = problem.penalty, 1.0
    assert isinstance(penalty, ShapedPenalty)
    softness = FIRST_SOFTNESS if penalty.shape.is_kinked else POWER_SOFTNESS
    weights, reached = as_array(start.weights).copy(), start
    gradient = problem.gradient(start.residuals)
    forces = -gradient * (weights != 0)
    while True:
        columns, is_whole = _likely_columns(penalty, weights, gradient)
        part = problem.select(columns)
        assert isinstance(part.penalty, ShapedPenalty)
        scales = _curvatures(part, reached)
        damping = DAMPING * min(gap, softness) * scales
        envelope = Envelope(0, 0, part.penalty, softness / scales, forces[columns], damping)
        part = replace(part, penalty=envelope)
        reached = part.point(weights[columns], reached.intercept)
        # A certificate is of first order in the gradient, and the decrement is of second.
        tol = (0.03 * max(gap, 0.01 * goal.tol)) ** (1.5 if is_whole else 1)
        work, n_steps = 0.0, 0
        for step in islice(smooth_solver(part, reached, goal._replace(tol=tol)), MOST_STEPS):
            assert isinstance(step, Step)
            reached, proof, work, n_steps = step.point, step.proof, work + step.work, n_steps + 1
            if (decrement := reached.objective - step.bound) <= tol * reached.objective:
                break

        anchors, bend = envelope.anchored(as_array(reached.weights))
        weights[columns], gradient = anchors, problem.gradient(reached.residuals)
        forces = -gradient
        forces[columns] = bend.gradient
        if problem.width > 1 and not (penalty.l2 or penalty.shape.is_grouped):
            weights -= (shifts := _best_shifts(penalty, weights))
            weights, forces = penalty.clipped(weights), np.where(shifts, -gradient, forces)
        point = problem.point(weights.copy(), reached.intercept)
        # The Lagrangian, as far as Newton's method can tell its least value.
        estimate = reached.loss + point.penalty - decrement
        estimate += float(np.vdot(bend.gradient, as_array(reached.weights) - anchors))
        estimate = point.objective - abs(point.objective - estimate)
        proof = reached.residuals.copy() if proof is None else proof
        bound = DualPoint(problem, proof).bound() if penalty else estimate
        gap = min(gap, relative_gap(point.objective, estimate if is_whole else bound))
        yield Step(point, bound, work + 4 * problem.matrix.work(problem.width), proof=proof)
        if is_whole and n_steps < MOST_STEPS:
            softness = max(softness / (HARDENING if n_steps <= EASY_STEPS else 2), LEAST_SOFTNESS)


def _likely_columns(
    penalty: ShapedPenalty, weights: Floats, gradient: Floats
) -> tuple[Integers | slice, bool]:
    """And whether they include all that want a weight."""
    if not penalty.l1 or penalty.shape.power > 1 or len(weights) <= FEW_COLUMNS:
        return slice(None), True
    pulls = penalty.pulls(gradient).max(axis=1)
    pulls[is_held := weights.any(axis=1)] = math.inf
    room = 3 * int(is_held.sum()) + FEW_COLUMNS
    size = min(int(np.sum(pulls > NEAR * penalty.l1)), room) or 1
    return np.sort(np.argpartition(-pulls, size - 1)[:size]), np.sum(pulls > penalty.l1) <= room


def _best_shifts(penalty: ShapedPenalty, weights: Floats) -> Floats:
    """A softmax ignores a shift of a column's weights, and the least L1 is at their median.

    Under a weak penalty that gains less than rounding, so Newton's method would not find it.
    """
    shape, ranked, width = penalty.shape, np.sort(weights, axis=1), weights.shape[1]
    shifts = np.clip(0, ranked[:, [(width - 1) // 2]], ranked[:, [width // 2]])
    least = (weights - shape.upper).max(axis=1, keepdims=True)
    most = (weights - shape.lower).min(axis=1, keepdims=True)
    return shifts.clip(least, most) * (penalty.l1 * shape.factors * (shape.power == 1) > 0)


def _curvatures(problem: Problem, point: Point) -> Floats:
    """Of the loss, in each column. Never zero, even where the column is empty."""
    amounts = problem.loss.curvatures(point.residuals).mean(axis=1, keepdims=True)
    curvatures = products.squares(problem.matrix, amounts + 0.01 * amounts.mean())
    return np.where(curvatures > 1e-200, curvatures, 1)
