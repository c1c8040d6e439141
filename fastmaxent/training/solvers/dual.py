"""Dual coordinate ascent, for an L2 penalty on wide data.

The kernel explains a row's update. The free intercept rides on a constant column, penalised
around a centre that moves to its value after each pass: a proximal point method.

A certificate costs more than a pass. The kernel notes each row's share of the gap for free, and
those shares decide both which rows to visit more often and when to ask for a certificate.
"""

import math
from collections.abc import Iterator

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array, Integers
from fastmaxent.core.weights import as_array
from fastmaxent.training.certificate import DualPoint
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.protocol import Goal, Step, Unchecked

MOST_PASSES = 16  # between certificates
BIAS = 0.1  # the constant column's square, as a share of a row's squared length
EVEN_VISITS, EARNED_VISITS, MOST_VISITS = 0.6, 0.5, 30  # to a row in a pass
LANES = 8  # classes are padded to a multiple of this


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
        for n_passes in range(1, MOST_PASSES + 1):
            work += ascent.run_pass()
            expected = optimism * ascent.expected_gap
            if expected <= goal.tol * objective:
                objective = min(objective, ascent.rough_objective())
            if expected <= goal.tol * objective or n_passes == MOST_PASSES:
                break
            yield Unchecked(check)
        yield (step := check())
        objective, work = step.point.objective, 0
        optimism = max(1, (objective - max(step.bound, 0)) / ascent.expected_gap)
        del step


class Ascent:
    """The rows' residuals, and the weights that they add up to."""

    def __init__(self, problem: Problem, start: Point, goal: Goal) -> None:
        self.problem, self.random = problem, goal.random
        n_rows, (n_columns, width) = problem.matrix.n_rows, problem.shape
        self.costs = problem.loss.costs / problem.penalty.l2
        single = goal.tol >= 1e-7 and not problem.has_large_values and self.costs.max() > 1e-8
        padded = 1 if width == 1 else math.ceil(width / LANES) * LANES
        self.weights = _aligned_zeros((n_columns, padded), np.float32 if single else np.float64)
        self.residuals = np.zeros((n_rows, width))
        self.centre = start.intercept.copy()
        self.bias = self._bias(start) if problem.fit_intercept else 0.0
        if start.penalty:
            self._resume(start)
        self.intercept = self.centre - self.bias * (self.costs @ self.residuals)
        self.gaps = np.zeros(n_rows, np.float32)
        self.priorities = np.zeros(n_rows, np.float32)
        self.noted_gap = self.expected_gap = math.inf

    def run_pass(self) -> float:
        """Returns its work."""
        rows = self._schedule()
        work = 3 * self.problem.matrix.work(self.problem.width) * len(rows) / len(self.costs)
        Split(len(rows), work, 1).map(lambda a, b: kernels.dual_ascent.ascend(self, rows[a:b]))
        self.centre, self.intercept = self.intercept, 2 * self.intercept - self.centre
        # A share is noted before its row's update, so the sum trails the truth by a pass.
        earlier, self.noted_gap = self.noted_gap, float(self.gaps.sum()) + 1e-30
        self.expected_gap = self.noted_gap * min(max(self.noted_gap / earlier, 0.14), 1)
        return work

    def rough_objective(self) -> float:
        """At the optimum, the entropy is the loss plus twice the penalty."""
        return 0.7 * self.problem.loss.entropy(self.residuals, 1)

    def point(self) -> Point:
        weights = self.weights[:, : self.problem.width].astype(np.float64)
        return self.problem.point(weights, self.centre.copy())

    def _schedule(self) -> Integers:
        """Every row; after the first pass, each more often the larger its recent gaps."""
        visits = np.ones(len(self.gaps), np.float32)
        if (mean := self.gaps.mean()) > 1e-25:
            self.priorities *= 0.4
            self.priorities += self.gaps / mean
            np.sqrt(self.priorities, out=visits)
            visits *= EARNED_VISITS / visits.mean()
            visits += EVEN_VISITS
            np.minimum(visits, MOST_VISITS, out=visits)
        return kernels.shuffle.draw(visits, self.random.getrandbits(64))

    def _bias(self, start: Point) -> float:
        """Large enough to move the intercept, even if the rows are short or empty."""
        curvature = float(self.costs @ np.abs(start.residuals[:, 0]))
        return BIAS * float(self.problem.squared_lengths.mean()) + 10 / (curvature + 1e-30)

    def _resume(self, start: Point) -> None:
        """Take the start's residuals, shrunk so that their weights are closest to its own."""
        weights = self.problem.gradient(start.residuals) / -self.problem.penalty.l2
        overlap = np.vdot(weights, as_array(start.weights))
        if overlap > 0:
            scale = overlap / max(np.vdot(weights, weights), overlap)
            self.residuals = scale * start.residuals
            self.weights[:, : self.problem.width] = scale * weights


def _aligned_zeros(shape: tuple[int, int], dtype: type) -> Array:
    """Starts on a cache line, so that a column's weights span as few as they can."""
    size = shape[0] * shape[1]
    room: Array = np.full(size + 16, 0, dtype)  # adding to np.zeros faults on each page twice
    first = -room.ctypes.data % 64 // room.itemsize
    return room[first : first + size].reshape(shape)
