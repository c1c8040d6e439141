"""The searches for a local optimum: under a power below one, and with a limit on the non-zeros.

Each solves a run of convex problems, on few columns. No bound holds for the whole, so the gap is
infinite.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastmaxent.core.types import Array, Floats
from fastmaxent.core.weights import as_array
from fastmaxent.training import products
from fastmaxent.training.driver import Driver, Outcome, Status
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.penalties.elastic_net import Penalty
from fastmaxent.training.penalties.shape import LARGEST_FACTOR, Shape
from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.problem import Point, Problem

GROWTH = 1.5  # of the support, in a round


def minimise(
    problem: Problem,
    unit: float,
    start: Point,
    options: Options,
    report: Callable[[Progress], bool],
) -> Outcome:
    """Whatever the options ask for: the certified optimum, or else a local one."""
    if options.max_nonzero is not None:
        return Search(problem, unit, options, report).within(options.max_nonzero, start)
    if isinstance(problem.penalty, ShapedPenalty) and problem.penalty.shape.power < 1:
        return Search(problem, unit, options, report).reweighted(start)
    return Driver(problem, unit, options, report).run(start)


class Search:
    def __init__(
        self, problem: Problem, unit: float, options: Options, report: Callable[[Progress], bool]
    ) -> None:
        self.problem, self.unit, self.options, self.report = problem, unit, options, report
        self.shape = getattr(problem.penalty, "shape", None) or Shape.plain(problem.shape[0])
        self.history: list[Progress] = []
        self.status = Status.CONVERGED

    def reweighted(self, start: Point) -> Outcome:
        """From the L1 optimum, replace the power by its tangent, which is an L1 above it."""
        lasso = replace(self.shape, power=1)
        point = self._solve(start, lasso, np.ones((self.problem.shape[0], 1), bool))
        while self._may_go_on() and (sizes := lasso.sizes(as_array(point.weights))).any():
            slopes = self.shape.power * np.maximum(sizes, 1e-30) ** (self.shape.power - 1)
            factors = np.minimum(lasso.factors * slopes, LARGEST_FACTOR)
            is_held = (sizes > 0) | (factors == 0)
            earlier, point = point, self._solve(point, replace(lasso, factors=factors), is_held)
            if point.objective > earlier.objective * (1 - self.options.tol - 1e-12):
                break
        return self._outcome(point)

    def within(self, limit: int, start: Point) -> Outcome:
        """Grow the support by promise. Then take in more, drop the least useful, and compare."""
        point = self.problem.point(np.zeros(self.problem.shape), start.intercept)
        is_held = self.shape.sizes(as_array(point.weights)) > 0
        while self._may_go_on():
            size = int(is_held.sum())
            wider = self._widened(point, is_held, min(int(GROWTH * size) + 1, limit) - size)
            if self.history and np.array_equal(wider, is_held):
                break
            point, is_held = self._solve(point, self.shape, wider), wider
        n_swapped = max(1, min(limit // 2, 2 * math.isqrt(limit)))
        while n_swapped and self._may_go_on():
            if np.array_equal(wider := self._widened(point, is_held, n_swapped), is_held):
                break
            status, trial = self.status, self._solve(point, self.shape, wider)
            uses = self.shape.sizes(as_array(trial.weights) * np.sqrt(self._curvatures(trial)))
            if not np.array_equal(kept := _largest(uses, limit), is_held):
                trial = self._solve(trial, self.shape, kept)
                if trial.objective < point.objective * (1 - self.options.tol - 1e-12):
                    point, is_held = trial, kept
                    continue
            n_swapped //= 2
            if self._may_go_on():  # what befell a dropped trial, such as separation, is no news
                self.status = status
        return self._outcome(point)

    def _widened(self, point: Point, is_held: Array, count: int) -> Array:
        """With those that would gain most, each by itself."""
        gradient = self.problem.gradient(point.residuals)
        l1 = self.problem.penalty.l1 * self.shape.factors * (self.shape.power == 1)
        pulls = self.shape.sizes(gradient * (self.shape.reach(gradient) > 0))
        curvatures = self._curvatures(point)
        curvatures = curvatures.mean(axis=1, keepdims=True) if self.shape.is_grouped else curvatures
        return is_held | _largest(np.maximum(pulls - l1, 0) ** 2 / curvatures * ~is_held, count)

    def _curvatures(self, point: Point) -> Floats:
        """Of the objective in each weight, if the intercept follows it."""
        matrix, amounts = self.problem.matrix, self.problem.loss.curvatures(point.residuals)
        curvatures = squares = products.squares(matrix, amounts)
        if self.problem.fit_intercept:
            sums = products.gradient(matrix, np.ones(matrix.n_rows), amounts)
            curvatures = np.maximum(squares - sums**2 / (amounts.sum(0) + 1e-300), 1e-9 * squares)
        return curvatures + self.problem.penalty.l2 * self.shape.factors + 1e-250

    def _solve(self, start: Point, shape: Shape, is_allowed: Array) -> Point:
        """The optimum under a convex `shape`, with the other weights at zero."""
        whole, weights = self.problem, np.zeros(self.problem.shape)
        columns = np.flatnonzero(is_allowed.any(axis=1)) if is_allowed.any() else np.arange(1)
        shape = shape.take(columns).held_to(is_allowed[columns])
        penalty: Penalty = ShapedPenalty(whole.penalty.l1, whole.penalty.l2, shape)
        part = replace(whole.select(columns), penalty=penalty)
        first = part.point(as_array(start.weights)[columns] * is_allowed[columns], start.intercept)
        options = replace(self.options, max_iter=self.options.max_iter - len(self.history) or 1)
        done = self.history[-1] if self.history else Progress(0, "", 0, 0, 0)

        def continued(step: Progress) -> Progress:
            n, seconds = done.iteration + step.iteration, done.seconds + step.seconds
            return step._replace(iteration=n, gap=math.inf, seconds=seconds)

        driver = Driver(part, self.unit, options, lambda step: self.report(continued(step)))
        point, self.status, history, _ = driver.run(first)
        self.history += map(continued, history)
        weights[columns] = as_array(point.weights)
        return whole.point(weights, point.intercept, point.scores)

    def _may_go_on(self) -> bool:
        if len(self.history) >= self.options.max_iter and self.status is not Status.STOPPED:
            self.status = Status.OUT_OF_STEPS
        return self.status not in (Status.STOPPED, Status.OUT_OF_STEPS)

    def _outcome(self, point: Point) -> Outcome:
        self.history[-1] = self.history[-1]._replace(objective=self.unit * point.objective)
        return Outcome(point, self.status, self.history)


def _largest(merits: Floats, count: int) -> Array:
    """Marks at most that many, and none without merit."""
    marks = np.zeros(merits.shape, bool)
    if count := min(count, int(np.count_nonzero(merits))):
        marks.flat[np.argpartition(merits, -count, axis=None)[-count:]] = True
    return marks
