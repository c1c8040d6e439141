"""Dual coordinate ascent, for an L2 penalty on wide data.

The kernel explains a row's update. The free intercept rides on a constant column, penalised
around a centre that moves to its value after each pass: a proximal point method.
"""

from collections.abc import Iterator

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Floats, Integers
from fastmaxent.training.certificate import DualPoint
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.protocol import Goal, Step
import os
P = lambda k, d: float(os.environ.get(k, d))

PASSES_A_STEP = 12


class Ascent:
    """The rows' residuals, and the weights that they add up to."""

    def __init__(self, problem: Problem, start: Point, goal: Goal) -> None:
        self.problem, self.random = problem, goal.random
        n_columns, width = problem.shape
        self.costs = problem.loss.costs / problem.penalty.l2
        single = goal.tol >= 1e-7 and problem.column_lengths is None and self.costs.max() > 1e-8
        padded = 1 if width == 1 else -(-width // 8) * 8
        self.weights = _aligned_zeros((n_columns, padded), np.float32 if single else np.float64)
        self.residuals = np.zeros_like(start.residuals)
        self.gaps = np.zeros(len(self.costs), np.float32)
        self.intercept = start.intercept.copy()
        self.centre = start.intercept.copy()
        self.bias = P("BIAS", 0.03) * float(problem.squared_lengths.mean()) * problem.fit_intercept

    def visit(self, rows: Integers) -> None:
        kernels.shuffle.shuffle(rows, self.random.getrandbits(64))
        work = 3 * self.problem.matrix.work(self.problem.width) * len(rows) / len(self.costs)
        Split(len(rows), work, 1).map(lambda a, b: kernels.dual_ascent.ascend(self, rows[a:b]))

    def recentre(self) -> None:
        pull = self.intercept - self.centre
        self.centre = self.intercept.copy()
        self.intercept += pull

    def point(self) -> Point:
        weights = self.weights[:, : self.problem.width].astype(np.float64)
        return self.problem.point(weights, self.centre.copy())


def solve(problem: Problem, start: Point, goal: Goal) -> Iterator[Step]:
    ascent = Ascent(problem, start, goal)
    order = np.arange(problem.matrix.n_rows, dtype=np.int32)
    while True:
        ascent.visit(order)
        ascent.recentre()
        point = problem.with_best_intercept(ascent.point(), 0.03)
        yield Step(point, DualPoint(problem, ascent.residuals.copy()).bound(), 0)


def _aligned_zeros(shape: tuple[int, int], dtype: type) -> Floats:
    """Starts on a cache line, so that a column's weights span as few as they can."""
    size = shape[0] * shape[1]
    room = np.zeros(size + 16, dtype)
    first = -room.ctypes.data % 64 // room.itemsize
    return room[first : first + size].reshape(shape)
