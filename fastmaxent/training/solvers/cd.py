"""Coordinate descent on a growing working set, for L1 and the elastic net.

A round prices the columns, and sweeps the promising pairs while that is worthwhile. Under L1 a dual
point needs every |gradient| within l1. Shrinking all residuals for the sake of the worst one gives
a poor bound, so a copy of the weights first pushes back just the gradients that stick out.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastmaxent.training.certificate import DualPoint
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers import newton_cg
from fastmaxent.training.solvers.descent import Descent
from fastmaxent.training.solvers.protocol import Goal, Step, Unchecked
from fastmaxent.training.solvers.working_set import Pricer

MOST_PASSES = 130  # the work between certificates
MOST_SWEEPS, MOST_REPAIRS = 50, 30


def solve(problem: Problem, start: Point, goal: Goal) -> Iterator[Step | Unchecked]:
    search = Search(problem, start, goal)
    del start

    def check(dual: DualPoint | None = None) -> Step:
        point = search.point()
        if not problem.penalty:  # only Newton's decrement can estimate the gap
            return next(newton_cg.solve(problem, point, goal))._replace(work=search.work)
        dual = dual or DualPoint(problem, point.residuals.copy())
        return Step(point, dual.bound(), search.work, proof=dual.residuals)

    while True:
        dual = search.dual_point() if search.run_round() else None
        if dual is None and search.work < MOST_PASSES * problem.matrix.work(problem.width):
            yield Unchecked(check)
        else:
            yield check(dual)
            search.work, search.pricer.watched = 0, None


class Search:
    """Gains and gaps are shares of the objective."""

    def __init__(self, problem: Problem, start: Point, goal: Goal) -> None:
        self.problem, self.goal = problem, goal
        self.pricer = Pricer(problem, start.weights)
        self.pairs, self.intercept = self.pricer.start, start.intercept.copy()
        self.scores, self.residuals = start.scores.T.copy(), start.residuals
        self.objective, self.gain, self.gap = start.objective, math.inf, math.inf
        self.wanted_gap, self.work = 0.6 * goal.tol, 0.0
        # The float32 copy moves gradients by about 1e-7 of their terms.
        self.needs_exact = goal.tol < 1e-6 or problem.has_large_values

    def run_round(self) -> bool:
        """Returns whether a certificate is likely to hold."""
        is_whole = self._price()
        self.penalty = self.pricer.penalty_of(self.pairs)
        descent = Descent(
            replace(self.problem, penalty=self.penalty),
            self.pricer.columns,
            self.pairs,
            self.intercept,
            self.scores,
            self.goal.random,
        )
        self.gain, progress = 0.0, math.inf
        for _ in range(MOST_SWEEPS):
            if progress < 1e-2 or descent.earlier is not None:
                descent.coast()
            progress = descent.sweep() / self.objective
            self.gain += progress
            self.gap = min(self._expected_gaps()) if self.problem.penalty else progress
            # A round that gained much has likely woken pairs outside the set.
            is_spent = progress < self.gain * min(0.1, math.sqrt(self.gain) / 2)
            if self.gap <= self.wanted_gap or (is_spent and self.gain > 3 * self.goal.tol):
                break
        self.objective, self.residuals = max(descent.objective, 1e-300), descent.residuals()
        self.work += descent.work
        return is_whole and self.gap <= self.wanted_gap and self.gain < self.goal.tol

    def point(self) -> Point:
        return self.problem.point(self.pricer.weights(self.pairs), self.intercept.copy())

    def dual_point(self) -> DualPoint | None:
        """None if it is plain that more sweeps are needed. Those will aim for a smaller gap."""
        self.wanted_gap = self.gap / 2
        lasso_gap, ridge_gap = self._expected_gaps()
        if ridge_gap <= lasso_gap or not self.pairs.weights.any():
            return DualPoint(self.problem, self.residuals.copy())
        return self._repair()

    def _price(self) -> bool:
        pricer = self.pricer
        if is_exact := self.needs_exact and self.gain < 1e-5:
            point = self.point()
            self.scores, self.residuals = point.scores.T.copy(), point.residuals
        if self.gap <= self.wanted_gap:
            pricer.watched = None
        narrow = pricer.watched is None and self.gain < 0.3
        self.pairs, is_whole = pricer.price(self.pairs, self.residuals, narrow)
        if is_exact:
            pricer.correct(self.pairs, self.residuals)
        self.work, pricer.work = self.work + pricer.work, 0
        return is_whole

    def _repair(self) -> DualPoint | None:
        penalty, weights = self.penalty, self.pairs.weights
        allowance = self.goal.tol * self.objective
        norm = replace(penalty, l2=0).value(weights) + 1e-300
        strict = replace(penalty, l1=penalty.l1 * (1 - min(0.15 * allowance / norm, 0.01)))
        copy = self.pairs.take(np.arange(len(weights)))
        repair = Descent(
            replace(self.problem, penalty=strict),
            self.pricer.columns,
            copy,
            self.intercept.copy(),
            self.scores.copy(),
            self.goal.random,
        )

        def gap_parts() -> tuple[float, float]:
            """From gradients that fall short of l1, and from shrinking those that exceed it."""
            pulls = copy.gradients + penalty.bend(copy.weights).gradient
            _, shrinkage, shrunk = penalty.conjugate([(range(1), pulls)])
            return float(norm + weights @ pulls + shrunk), norm * (1 / shrinkage - 1)

        for _ in range(MOST_REPAIRS):
            repair.sweep(only_violators=True)
            self.work, repair.work = self.work + repair.work, 0
            slack, shrinkage = gap_parts()
            if slack > 0.9 * allowance:
                break
            if slack + shrinkage < 2 * allowance:
                dual = DualPoint(self.problem, repair.residuals())
                repair.refresh_gradients(dual.residuals)
                if sum(gap_parts()) < 0.95 * allowance:
                    return dual
        return None

    def _expected_gaps(self) -> tuple[float, float]:
        """Roughly what a certificate would say by way of L1, and by way of L2."""
        penalty, pairs = self.penalty, self.pairs
        violations = penalty.violations(pairs.weights, pairs.gradients)
        sizes = np.abs(pairs.weights)
        typical = sizes.sum() / (np.count_nonzero(sizes) + 1)
        lasso = (sizes + typical) @ violations / 2 if penalty.l1 else math.inf
        ridge = 0.2 * (violations @ violations) / penalty.l2 if penalty.l2 else math.inf
        return float(lasso) / self.objective, float(ridge) / self.objective
