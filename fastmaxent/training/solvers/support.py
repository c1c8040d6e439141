"""Solves a hinge's problem on the few rows that may have a say, and adds those that were missed.

Leaving rows out can only lower the optimum, so the smaller problem's bound holds for the whole.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from fastmaxent.core.types import Array
from fastmaxent.training.certificate import relative_gap
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.protocol import Goal, Solver, Step, Unchecked

NEAR = 0.75  # a row is near the margin if it would be inside with this share of its scores
GROWTH, FEWEST = 2.5, 500  # rows that are kept: for each that has a say, and besides
FEW = 0.5  # of the rows
RIVALS = 4  # rows of the commonest kind in a first guess, for each of the others
FIRST_TOL, FORGETFUL_ROUNDS = 0.1, 2


def solve(solver: Solver, problem: Problem, start: Point, goal: Goal) -> Iterator[Step | Unchecked]:
    is_kept = _near(problem, start) if start.penalty else _guess(problem, goal)
    point, tol, n_rounds = start, FIRST_TOL, 0
    del start
    while 0 < is_kept.mean() < FEW:
        rows = np.flatnonzero(is_kept)
        part = problem.take(rows)
        first = part.point(point.weights, point.intercept, point.scores[rows])
        tol = max(tol, goal.tol)
        for step in solver(part, first, goal._replace(tol=tol)):
            if isinstance(step, Unchecked):
                yield Unchecked(partial(_checked, problem, step))
                continue
            yield (whole := _whole(problem, step))
            point = whole.point
            missed = (point.objective - step.point.objective) / (point.objective + 1e-300)
            gap = relative_gap(step.point.objective, step.bound)
            if gap < max(missed, tol * (tol > goal.tol)):
                break
        else:
            if tol <= goal.tol and not point.residuals[~is_kept].any():
                return
        n_rounds += 1
        has_a_say = is_kept & point.residuals.any(axis=1)
        is_kept = is_kept if n_rounds > FORGETFUL_ROUNDS else has_a_say
        is_kept |= _near(problem, point, int(has_a_say.sum()))
        tol = min(tol / 2, missed / 10)
    yield from solver(problem, point, goal)


def _whole(problem: Problem, step: Step) -> Step:
    point = problem.point(step.point.weights, step.point.intercept)
    return step._replace(point=point, work=step.work + 2 * problem.matrix.work(problem.width))


def _checked(problem: Problem, step: Unchecked) -> Step:
    return _whole(problem, step.check())


def _near(problem: Problem, point: Point, n_held: float = math.inf) -> Array:
    """The rows that are furthest inside the margin, or nearest to it: a few for each one held."""
    sizes = np.abs(problem.loss.evaluate(NEAR * point.scores)[1]).max(axis=1)
    sizes += np.abs(point.residuals).max(axis=1)
    n_held = min(n_held, int(point.residuals.any(axis=1).sum()))
    size = min(int(GROWTH * n_held) + FEWEST, len(sizes))
    return sizes >= max(np.partition(sizes, -size)[-size], 1e-300)


def _guess(problem: Problem, goal: Goal) -> Array:
    strata = problem.loss.strata
    assert strata is not None
    is_rare = strata != np.bincount(strata).argmax()
    draws = np.random.default_rng(goal.random.getrandbits(64)).random(len(strata))
    return is_rare | (draws < max(RIVALS * is_rare.mean(), 0.02))
