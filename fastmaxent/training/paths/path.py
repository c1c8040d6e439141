"""Solves one problem under a run of penalties, each from the solutions before it."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.weights import entries
from fastmaxent.training.certificate import DualPoint, relative_gap
from fastmaxent.training.driver import FULL_PRECISION, Outcome, Status
from fastmaxent.training.local import minimise
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.paths.extrapolation import along_line, within_span
from fastmaxent.training.paths.merging import merged
from fastmaxent.training.paths.screening import Screen
from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.plan import plan
from fastmaxent.training.preparation import Prepared, Solution
from fastmaxent.training.problem import Point, Problem

SPAN = 3  # the points that a guess under L2 mixes
PROMISING = 0.1  # after a guess that missed by this share of `tol`, the next is worth a certificate
LEAST_GUESSED_TOL = 1e-8  # mixed scores carry some rounding


def path(
    prepared: Prepared,
    Cs: Iterable[float],
    options: Options,
    report: Callable[[Progress], bool] = lambda _: False,
) -> Iterator[Solution]:
    """A certified solution for each C, made when it is asked for, under `options.l1_ratio`.

    The Cs are finite and should rise, and `prepared` should be made for the largest. Under L1, each
    solution may have its own `column_map`. `report` is as in the Driver.
    """
    prepared = prepared.at(prepared.design.C, options.l1_ratio)
    walk = None
    for C in Cs:
        with single_threaded_blas(), np.errstate(under="ignore"):
            walk = walk or _walk_for(prepared.problem, options)(prepared, options, report)
            solution = walk.to(C)
        yield solution


class Walk:
    """Starts each solve from the last point."""

    def __init__(
        self, prepared: Prepared, options: Options, report: Callable[[Progress], bool]
    ) -> None:
        self.prepared, self.options, self.report = prepared, options, report
        self.origin = prepared.start(None)
        self.points: list[Point] = []  # the latest that were solved for

    def to(self, C: float) -> Solution:
        here = self.prepared.at(C, self.options.l1_ratio)
        outcome = self._solve(here, self._last(here.problem))
        self.points = [outcome.point]
        return here.solution(outcome)

    def _solve(self, here: Prepared, start: Point) -> Outcome:
        return minimise(here.problem, here.unit, start, self.options, self.report)

    def _last(self, problem: Problem) -> Point:
        if not self.points:
            return self.origin
        return replace(self.points[-1], penalty=problem.penalty.value(self.points[-1].weights))


class RidgeWalk(Walk):
    """Under L2 the path bends so gently that a guess often passes `tol` with no solver at all."""

    def __init__(
        self, prepared: Prepared, options: Options, report: Callable[[Progress], bool]
    ) -> None:
        self.merged = merged(prepared.problem.matrix)
        if self.merged is not None:
            problem = replace(prepared.problem, matrix=self.merged.matrix)
            prepared = replace(prepared, problem=problem)
        super().__init__(prepared, options, report)
        self.miss = math.inf  # of the last guess, as a share of the objective

    def to(self, C: float) -> Solution:
        here = self.prepared.at(C, 0)
        point, status, history, _ = self._guess_or_solve(here)
        if self.merged is not None:
            point = replace(point, weights=self.merged.expanded(point.weights))
        return here.solution(Outcome(point, status, history))

    def _guess_or_solve(self, here: Prepared) -> Outcome:
        began, tol, problem = time.perf_counter(), self.options.tol, here.problem
        guess = within_span(problem, self.origin, self.points) if self.points else self.origin
        if self.miss <= PROMISING * tol and tol >= LEAST_GUESSED_TOL and len(self.points) == SPAN:
            gap = relative_gap(guess.objective, DualPoint(problem, guess.residuals.copy()).bound())
            if gap <= tol:
                self.miss = gap / 2
                facts = here.unit * guess.objective, gap, time.perf_counter() - began
                self.report(progress := Progress(1, "extrapolation", *facts))
                return Outcome(guess, Status.CONVERGED, [progress])
        del self.points[: 1 - SPAN]
        outcome = self._solve(here, guess)
        point = outcome.point
        self.miss = relative_gap(guess.objective, point.objective)
        # Newton's method only adds to the guess's scores, whose rounding would then compound.
        if point.weights is guess.weights or outcome.history[-1].solver != "dual":
            point = problem.point(point.weights, point.intercept)
        self.points.append(point)
        return outcome


class LassoWalk(Walk):
    """Solves on the columns that pass a screen."""

    def __init__(
        self, prepared: Prepared, options: Options, report: Callable[[Progress], bool]
    ) -> None:
        super().__init__(prepared, options, report)
        self.screen = Screen(prepared, self.origin)
        self.points, self.logs = [self.origin], [-math.inf]

    def to(self, C: float) -> Solution:
        screen, ratio = self.screen, self.options.l1_ratio
        l1 = self.prepared.at(C, ratio).problem.penalty.l1
        self.points = screen.adjust(l1, self.points)
        guess = self._guess(screen.prepared.at(C, ratio).problem, math.log(C))
        points, history = [self.points[-1], guess], list[Progress]()
        while True:
            here = screen.prepared.at(C, ratio)
            outcome, is_done = self._solve_and_check(here, points[-1])
            points[-1] = outcome.point
            history += outcome.history
            if is_done:
                break
            points = screen.widen(l1, points)
        self.points, self.logs = points, [self.logs[-1], math.log(C)]
        history = [step._replace(iteration=n) for n, step in enumerate(history, 1)]
        return here.solution(outcome._replace(history=history))

    def _guess(self, problem: Problem, log: float) -> Point:
        last, stride = self._last(problem), self.logs[-1] - self.logs[0]
        if not 0 < stride < math.inf:
            return last
        earlier = self.points[0]
        ahead = along_line(problem, earlier, last, (log - self.logs[-1]) / stride)
        return min(last, ahead, key=lambda point: point.objective)

    def _solve_and_check(self, here: Prepared, start: Point) -> tuple[Outcome, bool]:
        """The outcome, with the gap over every column, and whether more columns could not help."""
        if self.screen.columns is None:
            return self._solve(here, start), True
        point, status, history, proof = self._solve(here, start)
        proof = point.residuals.copy() if proof is None else proof
        tol = max(self.options.tol, FULL_PRECISION)
        harmless = 0.1 * tol * point.objective / (np.abs(entries(point.weights)[2]).sum() + 1e-300)
        gap = relative_gap(point.objective, self.screen.bound(here.problem, proof, harmless))
        history[-1] = history[-1]._replace(gap=gap)
        is_done = gap <= tol or status in (Status.STOPPED, Status.OUT_OF_STEPS)
        return Outcome(point, Status.CONVERGED if gap <= tol else status, history), is_done


def _walk_for(problem: Problem, options: Options) -> type[Walk]:
    """A small problem is solved to full precision, which no guess or screen would hasten."""
    if (
        options.max_nonzero
        or not problem.loss.is_smooth
        or plan(problem, options.solver, options.tol).is_small
    ):
        return Walk
    if problem.penalty.l1 and options.p_norm in (None, 1):
        return LassoWalk
    return Walk if isinstance(problem.penalty, ShapedPenalty) else RidgeWalk
