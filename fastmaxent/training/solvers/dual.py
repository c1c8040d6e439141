"""Dual coordinate ascent. A certificate costs more than a pass, so it waits until it may hold."""

import itertools
from collections.abc import Iterator

from fastmaxent.training.certificate import DualPoint
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.ascent import Ascent
from fastmaxent.training.solvers.protocol import Goal, Step, Unchecked

MOST_PASSES = 200  # between certificates, however few rows they visit
OPTIMISM = 1.3  # how far the expected gap is taken to fall short of the true one


def solve(problem: Problem, start: Point, goal: Goal) -> Iterator[Step | Unchecked]:
    ascent = Ascent(problem, start, goal)
    least_optimism = 1 if problem.loss.is_smooth else 0.05  # the noted gap is not yet stretched
    objective, optimism = start.objective, OPTIMISM
    del start
    work = 0.0

    def check() -> Step:
        point = problem.with_best_intercept(ascent.point(), precision=0.03)
        dual = DualPoint(problem, ascent.residuals.copy())
        spent = work + 3 * problem.matrix.work(problem.width)
        return Step(point, dual.bound(), spent, proof=dual.residuals)

    while True:
        for n_passes in itertools.count(1):
            work += ascent.run_pass()
            expected = optimism * ascent.expected_gap
            if expected <= goal.tol * objective:
                objective = min(objective, ascent.rough_objective())
            is_overdue = work >= ascent.most_work or n_passes >= MOST_PASSES
            if expected <= goal.tol * objective or is_overdue:
                break
            yield Unchecked(check)
        yield (step := check())
        objective, work = step.point.objective, 0
        found = (objective - max(step.bound, 0)) / ascent.expected_gap
        optimism = max((OPTIMISM if problem.loss.has_support else 1) * found, least_optimism)
        ascent.schedule.wake()
        del step
