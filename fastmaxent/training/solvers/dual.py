"""Dual coordinate ascent. A certificate costs more than a pass, so it waits until it may hold."""

import itertools
from collections.abc import Iterator

from fastmaxent.training.certificate import DualPoint
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.ascent import Ascent
from fastmaxent.training.solvers.protocol import Goal, Step, Unchecked


def solve(problem: Problem, start: Point, goal: Goal) -> Iterator[Step | Unchecked]:
    ascent = Ascent(problem, start, goal)
    objective, optimism = start.objective, 1.3
    del start
    work = 0.0

    def check() -> Step:
        point = problem.with_best_intercept(ascent.point(), precision=0.03)
        bound = DualPoint(problem, ascent.residuals.copy()).bound()
        return Step(point, bound, work + 3 * problem.matrix.work(problem.width))

    while True:
        for n_passes in itertools.count(1):
            work += ascent.run_pass()
            expected = optimism * ascent.expected_gap
            if expected <= goal.tol * objective:
                objective = min(objective, ascent.rough_objective())
            if expected <= goal.tol * objective or n_passes >= ascent.most_passes:
                break
            yield Unchecked(check)
        yield (step := check())
        objective, work = step.point.objective, 0
        optimism = max(1, (objective - max(step.bound, 0)) / ascent.expected_gap)
        ascent.schedule.wake()
        del step
