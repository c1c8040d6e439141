"""Lets Newton's method minimise a loss with kinks: the method of multipliers.

Each round rounds the kinks off, by charging softness / 2 * |residuals - centres| ** 2 in the dual.
That is the softened loss at scores shifted by softness * centres. Its optimum's residuals are the
next centres. They converge for any softness, and the sooner the smaller it is.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from fastmaxent.training.certificate import DualPoint, relative_gap
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.ascent import stiffness
from fastmaxent.training.solvers.protocol import Goal, Solver, Step

LEAST_SOFTNESS, HARDENING = 1e-5, 4
MOST_STEPS, EASY_STEPS = 40, 8  # in a round


def first_softness(problem: Problem) -> float:
    """More where the penalty is weak, as Newton's method then finds the support only row by row."""
    if problem.has_large_values:  # the rows' lengths say nothing
        return 1
    return min(max(stiffness(problem) / problem.penalty.l2 / 300, 1), 100)


def solve(smooth_solver: Solver, problem: Problem, start: Point, goal: Goal) -> Iterator[Step]:
    point, softness, gap = start, first_softness(problem), 1.0
    centres = start.residuals if start.penalty else np.zeros_like(start.residuals)
    while True:
        shifts = softness * centres
        offsets = shifts if problem.offsets is None else problem.offsets + shifts
        soft = replace(problem, loss=problem.loss.softened(softness), offsets=offsets)
        reached = soft.point(point.weights, point.intercept, point.scores + shifts)
        tol, work, n_steps = max(0.003 * gap, 0.01 * goal.tol, 1e-15), 0.0, 0
        for step in islice(smooth_solver(soft, reached, goal._replace(tol=tol)), MOST_STEPS):
            assert isinstance(step, Step)
            reached, work, n_steps = step.point, work + step.work, n_steps + 1
            if relative_gap(reached.objective, step.bound) <= tol:
                break
        centres = reached.residuals
        point = problem.point(reached.weights, reached.intercept)
        point = point if problem.loss.is_smooth else replace(point, residuals=centres)
        bound = DualPoint(problem, centres.copy()).bound()
        gap = min(gap, relative_gap(point.objective, bound))
        yield Step(point, bound, work)
        if n_steps < MOST_STEPS:
            softness /= HARDENING if n_steps <= EASY_STEPS else 2
        softness = max(softness, LEAST_SOFTNESS)
