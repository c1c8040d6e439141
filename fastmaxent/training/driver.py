"""The one loop over solvers' steps: it stops, switches, records and reports."""

import math
import time
from collections.abc import Callable
from enum import Enum, auto
from random import Random
from typing import NamedTuple

from fastmaxent.core.types import Floats
from fastmaxent.training.certificate import DualPoint, relative_gap
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.plan import Stage, plan
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.separation import SeparationWatch
from fastmaxent.training.solvers.by_name import solver_for
from fastmaxent.training.solvers.line_search import NOISE
from fastmaxent.training.solvers.protocol import Goal, Step, Unchecked

FULL_PRECISION = 1e-14
FIRST_LOOK, LOOKING = 0.5, 0.1  # the progress bar waits so many seconds, and takes this share
IDLE_STEPS = 6  # a solver that gains nothing in this many can do no better


class Status(Enum):
    CONVERGED = auto()
    STOPPED = auto()  # by the callback
    OUT_OF_STEPS = auto()
    STALLED = auto()
    SEPARATED = auto()


class Outcome(NamedTuple):
    point: Point
    status: Status
    history: list[Progress]
    proof: Floats | None = None  # under L1, the residuals that give the bound


class Driver:
    """Keeps the best point and the best bound, which need not come from the same step."""

    def __init__(
        self, problem: Problem, unit: float, options: Options, report: Callable[[Progress], bool]
    ) -> None:
        self.problem, self.unit, self.options, self.report = problem, unit, options, report
        self.bound, self.watch = -math.inf, SeparationWatch(problem)
        self.proof: Floats | None = None
        self.history: list[Progress] = []
        self.began = time.perf_counter()
        self.next_look = self.began + FIRST_LOOK

    def run(self, start: Point) -> Outcome:
        self.best = start
        del start
        if not self.best.objective:  # as for a label that no row has
            return Outcome(self.best, Status.CONVERGED, [self._progress(1, "none")])
        stages, is_small = plan(self.problem, self.options.solver, self.options.tol)
        self.target = FULL_PRECISION if is_small else max(self.options.tol, FULL_PRECISION)
        for stage in stages:
            status = self._run_stage(stage)
            if status is not Status.STALLED or stage.patience(self.best) == math.inf:
                break
        if not is_small:
            self.best = self.problem.with_best_intercept(self.best, precision=1e-3)
        if status is not Status.CONVERGED and self.problem.penalty:
            own = DualPoint(self.problem, self.best.residuals.copy())
            self.bound = max(self.bound, own.bound())
        if self.watch.is_separated:
            status = Status.SEPARATED
        elif self.gap <= max(self.options.tol, FULL_PRECISION):
            status = Status.CONVERGED
        last = self.history[-1]
        self.history[-1] = self._progress(last.iteration, last.solver)
        return Outcome(self.best, status, self.history, self.proof)

    @property
    def gap(self) -> float:
        return relative_gap(self.best.objective, self.bound)

    def _run_stage(self, stage: Stage) -> Status:
        goal = Goal(self.target, Random(self.options.seed))
        spent = idle = 0.0
        for step in solver_for(stage.solver, self.problem)(self.problem, self.best, goal):
            is_last = len(self.history) + 1 >= self.options.max_iter
            if isinstance(step, Unchecked) and not is_last:
                if self._report_unchecked(step, stage.solver):
                    return Status.STOPPED
                continue
            objective, gap = self.best.objective, self.gap
            self._keep(step := step.check() if isinstance(step, Unchecked) else step)
            should_stop = self._report(stage.solver)
            if self.watch.should_end(self.best, self.gap, step.is_drifting):
                return Status.SEPARATED
            # An estimated gap can be tiny while separated or outlying rows are moving.
            is_sure = self.problem.penalty or self.watch.is_proven or not step.is_drifting
            if self.gap <= self.target and is_sure:
                return Status.CONVERGED
            if should_stop:
                return Status.STOPPED
            if is_last:
                return Status.OUT_OF_STEPS
            gained = self.gap < 0.999 * gap or self.best.objective < objective * (1 - NOISE)
            idle = 0 if gained else idle + (0.05 if step.is_drifting else 1)  # drift takes a while
            spent += step.work
            # One rate says little, so a forecast counts only as far as work has been spent.
            forecast = min(self._work_left(step, gap), 4 * spent)
            if idle >= IDLE_STEPS or max(spent, forecast) > stage.patience(self.best):
                break
        return Status.STALLED

    def _report(self, solver: str) -> bool:
        self.history.append(self._progress(len(self.history) + 1, solver))
        return self.report(self.history[-1])

    def _report_unchecked(self, step: Unchecked, solver: str) -> bool:
        """Check it for someone who is watching, but forget that: watching must not alter a fit."""
        known = self.best, self.bound, self.proof
        is_due = self.options.verbose and time.perf_counter() > self.next_look
        if is_due or self.options.callback:
            began = time.perf_counter()
            self._keep(step.check())
            self.next_look = began + (time.perf_counter() - began) / LOOKING
        if not (should_stop := self._report(solver)):
            self.best, self.bound, self.proof = known
        return should_stop

    def _keep(self, step: Step) -> None:
        # A tie goes to the later point: under a tiny C, a whole step may gain less than rounding.
        if step.point.objective <= self.best.objective * (1 + NOISE):
            self.best = step.point
        if self.problem.penalty.l1 and step.bound > self.bound:
            self.proof = step.proof
        self.bound = max(self.bound, step.bound) if self.problem.penalty else step.bound

    def _work_left(self, step: Step, earlier_gap: float) -> float:
        """What the goal would cost at this step's rate."""
        if not self.target < self.gap < earlier_gap < math.inf:
            return 0
        return step.work * math.log(self.gap / self.target) / math.log(earlier_gap / self.gap)

    def _progress(self, iteration: int, solver: str) -> Progress:
        seconds = time.perf_counter() - self.began
        return Progress(iteration, solver, self.unit * self.best.objective, self.gap, seconds)
