"""Passes of dual coordinate ascent over the rows.

The kernel explains a row's update. The free intercept rides on a constant column, penalised
around a centre that moves to its value after each pass: a proximal point method.
"""

import math
from dataclasses import replace

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.machine import require_memory
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array
from fastmaxent.core.weights import as_array, entries, from_entries
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.protocol import Goal
from fastmaxent.training.solvers.schedule import Schedule
from fastmaxent.training.solvers.tether import Tether

BIAS = 0.1  # the constant column's square, as a share of a row's squared length
LANES = 8  # classes are padded to a multiple of this
STIFFNESS = 20  # of a typical row, once it is tethered
TETHERED_PASSES = 20  # about what a tether needs under L2


def stiffness(problem: Problem) -> float:
    """How far a typical row's residual moves its own score, if the weights have an L2 of one."""
    mean = float(problem.loss.costs @ problem.squared_lengths) / problem.matrix.n_rows
    return problem.loss.steepness * mean


class Ascent:
    """The rows' residuals, and the sums that they add up to: without a tether, the weights."""

    def __init__(self, problem: Problem, start: Point, goal: Goal) -> None:
        self.problem, self.goal, penalty = problem, goal, problem.penalty
        n_rows, (n_columns, width) = problem.matrix.n_rows, problem.shape
        self.tension = max(stiffness(problem) / STIFFNESS - penalty.l2, penalty.l2 / 20)
        self.tension = max(self.tension, penalty.l1 / 1000)
        self.unit = penalty.l2 + self.tension if penalty.l1 else penalty.l2
        self.costs, self.threshold = problem.loss.costs / self.unit, penalty.l1 / self.unit
        # float32 sums drift from the residuals by more than a tether or a tight `tol` can bear.
        single = goal.tol >= 1e-7 and not (problem.has_large_values or penalty.l1)
        dtype = np.float32 if single and self.costs.max() > 1e-8 else np.float64
        padded = 1 if width == 1 else math.ceil(width / LANES) * LANES
        self.sums = _aligned_zeros((n_columns, padded), dtype)
        self.residuals = np.zeros((n_rows, width))
        self.centre = self.intercept = start.intercept.copy()
        self.bias, self.gain = self._bias(start) if problem.fit_intercept else 0.0, 1.0
        self.tether: Tether | None = None
        if penalty.l1:
            self._start_tethered(start)
        elif start.penalty:
            self._resume(start)
        self.intercept = self.centre - self.bias * (self.costs @ self.residuals)
        may_sleep = problem.loss.has_support and not penalty.l1
        self.schedule = Schedule(problem.loss.n_blocks, may_sleep, goal.random)
        self.noted_gap = self.expected_gap = math.inf
        self.objective, self.n_passes = start.objective, 0

    @property
    def most_work(self) -> float:
        """Between certificates."""
        return (50 if self.tether is None else 100) * self.problem.matrix.work(self.problem.width)

    def run_pass(self) -> float:
        """Returns its work."""
        problem, order = self.problem, self.schedule.order(self.tether is not None)
        work = 3 * problem.matrix.work(problem.width) * self.schedule.cost / problem.loss.n_blocks
        Split(len(order), work, 1).map(lambda a, b: problem.loss.ascend(self, order[a:b]))
        self.centre, self.intercept = self.intercept, 2 * self.intercept - self.centre
        self.n_passes += 1
        # A share is noted before its row's update, so the sum trails the truth by a pass.
        earlier, self.noted_gap = self.noted_gap, self.schedule.gap
        rate = min(max(self.noted_gap / earlier, 0.14), 1)
        self.expected_gap = self.noted_gap * rate
        if self.tether is not None:
            if self.n_passes.bit_count() == 1:
                self.objective = self.rough_objective()
            self.expected_gap += self.tether.follow(self.noted_gap, self.goal.tol * self.objective)
            return work + self.sums.size / 4 + len(self.tether.weights)
        if self._is_slow(rate):
            self.schedule.keep_awake()
            weights, self.sums = self.sums, _aligned_zeros(self.sums.shape, np.float64)
            self.sums[:] = weights
            self.tether = Tether(self, None, self.sums.ravel())
        return work

    def set_l2(self, l2: float) -> None:
        """The constant column's weight is penalised like the rest."""
        scale, self.gain = self.unit / l2 / self.gain, self.unit / l2
        self.bias *= scale
        self.intercept = self.centre + scale * (self.intercept - self.centre)

    def rough_objective(self) -> float:
        """At the optimum, the entropy is the objective plus the L2 penalty."""
        entropy = max(self.problem.entropy(self.residuals, 1), 1e-300)
        return entropy * (0.7 if self.problem.penalty.l2 else 1)

    def point(self) -> Point:
        problem, tether = self.problem, self.tether
        if tether is not None and tether.places is not None:
            columns, classes = np.divmod(tether.places, self.sums.shape[1])
            weights = from_entries(columns, classes, tether.weights, problem.shape)
        else:
            padded = self.sums if tether is None else tether.weights.reshape(self.sums.shape)
            weights = padded[:, : problem.width].astype(np.float64)
        point = problem.point(weights, self.centre.copy())
        if problem.loss.is_smooth:
            return point
        return replace(problem.stretched(point), residuals=self.residuals.copy())

    def _is_slow(self, rate: float) -> bool:
        """Whether a tether would finish sooner."""
        # Momentum would carry the weights past rows that are asleep, so none could sleep.
        if not self.problem.loss.is_smooth or self.schedule.share_moving < 0.25:
            return False
        if self.n_passes < 3 or self.tension < 2 * self.problem.penalty.l2 or rate < 0.5:
            return False
        allowance = max(self.goal.tol, 1e-4) * self.rough_objective()
        return self.noted_gap * rate**TETHERED_PASSES > allowance or rate > 0.75

    def _bias(self, start: Point) -> float:
        """Large enough to move the intercept, even if the rows are short or empty."""
        curvature = float(self.costs @ np.abs(start.residuals[:, 0]))
        return BIAS * float(self.problem.squared_lengths.mean()) + 10 / (curvature + 1e-30)

    def _resume(self, start: Point) -> None:
        """Take the start's residuals, shrunk so that their weights are closest to its own."""
        weights = self.problem.gradient(start.residuals) / -self.unit
        overlap = np.vdot(weights, as_array(start.weights))
        if overlap > 0:
            scale = overlap / max(np.vdot(weights, weights), overlap)
            self.residuals = scale * start.residuals
            self.sums[:, : self.problem.width] = scale * weights

    def _start_tethered(self, start: Point) -> None:
        """Centre on the start. Take its residuals too, unless they would pull far away from it."""
        columns, classes, values = entries(start.weights)
        if len(values):
            for own, block in self.problem.gradients(start.residuals):
                np.divide(block, -self.unit, out=self.sums[:, own.start : own.stop])
            squared_jumps, _ = kernels.penalties.excess(self.sums, self.threshold)
            if self.unit * squared_jumps < start.objective:
                self.residuals[:] = start.residuals
            else:
                self.sums[:] = 0
        self.tether = Tether(self, columns * self.sums.shape[1] + classes, values)


def _aligned_zeros(shape: tuple[int, ...], dtype: type) -> Array:
    """Starts on a cache line, so that a column's weights span as few as they can."""
    size = shape[0] * shape[1]
    require_memory(size * np.dtype(dtype).itemsize, f"Dual ascent on {size:,} weights")
    room: Array = np.full(size + 16, 0, dtype)  # adding to np.zeros faults on each page twice
    first = -room.ctypes.data % 64 // room.itemsize
    return room[first : first + size].reshape(shape)
