"""Coordinate descent over a working set.

While the other classes rest, one class of a softmax is exactly a two-class problem: that class
against the log-sum-exp of its rivals. Its pairs go in blocks. The kernel descends a block on the
quadratic model, a line search checks the move on the true loss, and the model is made anew.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Floats, Integers
from fastmaxent.training.loss import LogLoss
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.line_search import NOISE
from fastmaxent.training.solvers.working_set import Pairs, P

BLOCK_ENTRIES = P("BLK", 20)  # a row: the work that repays a new model


@dataclass(eq=False)
class TwoClasses:
    loss: LogLoss
    anchor_residuals: Floats
    scores: Floats
    value: float
    residuals: Floats


class Descent:
    def __init__(
        self, problem: Problem, point: Point, pairs: Pairs, columns: Matrix, anchor_residuals: Floats
    ) -> None:
        self.loss, self.penalty = problem.loss, problem.penalty
        self.fit_intercept, self.columns, self.anchors = problem.fit_intercept, columns, pairs.anchors
        self.weights, self.intercept = pairs.weights.copy(), point.intercept.copy()
        self.gradients, self.gains = pairs.anchors.copy(), np.zeros(len(pairs.anchors))
        self.edges = pairs.classes.searchsorted(np.arange(problem.width + 1))
        self.sizes = columns.stops - columns.starts + 20
        self.anchor_residuals = np.ascontiguousarray(anchor_residuals.T)
        self.scores = np.array(point.scores.T, order="C")
        self.scratch = np.empty((columns.n_columns, 2))
        self.work = 0
        self.nfail = 0
        if problem.width == 1:
            self.two = TwoClasses(self.loss, anchor_residuals, point.scores, point.loss, point.residuals)

    def sweep(self, active: Integers, random: Random, l1: float, only_violators: bool, repeats=1) -> float:
        progress = 0.0
        if len(self.scores) > 1:
            self.scores -= self.scores.max(axis=0)
            exps = np.exp(self.scores)
            totals = exps.sum(axis=0)
        for k, (a, b) in enumerate(pairwise(active.searchsorted(self.edges))):
            orders = [active[a:b].astype(np.int32) for _ in range(repeats)]
            for order in orders: kernels.shuffle.shuffle(order, random.getrandbits(64))
            order = np.concatenate(orders)
            if len(self.scores) > 1:
                rivals = np.maximum(totals - exps[k], 1e-15 * totals)
                offsets = np.log(rivals)
                loss = LogLoss((self.loss.labels == k).astype(np.int32), self.loss.costs, 2, 1)
                scores = (self.scores[k] - offsets)[:, None]
                self.two = TwoClasses(loss, self.anchor_residuals[k], scores, *loss.evaluate(scores))
            work = self.sizes[order].sum()
            self.work += work
            n_blocks = max(1, int(work / (BLOCK_ENTRIES * len(self.scratch) + 50_000)))
            for block in np.array_split(order, n_blocks):
                progress += self._descend(k, block, l1, only_violators, active[a:b] if repeats > 1 else block)
            if len(self.scores) > 1:
                self.scores[k] = self.two.scores[:, 0] + offsets
                exps[k] = np.exp(self.scores[k])
                totals = rivals + exps[k]
        return progress

    def residuals(self):
        if len(self.scores) == 1:
            return self.two.residuals.copy()
        return self.loss.evaluate(np.ascontiguousarray(self.scores.T))[1]

    def _descend(self, k: int, order: Integers, l1: float, only_violators: bool, pairs) -> float:
        two, before = self.two, self.weights[pairs]
        penalty = replace(self.penalty, l1=l1)
        changes = np.empty_like(two.scores)
        shift, progress = kernels.descent.descend(self, two, order, self.scratch, changes, l1, only_violators)
        objective, after = two.value + penalty.value(before), self.weights[pairs]
        noise = NOISE * objective + 1e-7 * math.sqrt(progress * objective)
        for _ in range(30):
            scores = two.scores + changes
            value, residuals = two.loss.evaluate(scores)
            if value + penalty.value(after) <= objective + noise:
                two.scores, two.value, two.residuals = scores, value, residuals
                self.weights[pairs] = after
                self.intercept[k] += shift
                return progress
            changes /= 2
            self.nfail += 1
            after, shift = (before + after) / 2, shift / 2
        self.weights[pairs] = before
        return 0
