"""Sweeps of coordinate descent over a working set.

While the other classes rest, one class of a softmax is exactly a two-class problem: that class
against the log-sum-exp of its rivals. Its pairs go in blocks. The kernel descends a block on the
quadratic model, a line search checks the move on the true loss, and the model is made anew.

Descent crawls where columns nearly repeat each other. Those are mostly short, so a pair is visited
more often the more it lately gained for its length; momentum between sweeps does the rest.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from random import Random
from typing import NamedTuple

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.training.losses.base import Loss
from fastmaxent.training.losses.log import LogLoss
from fastmaxent.training.problem import Problem
from fastmaxent.training.solvers.line_search import NOISE
from fastmaxent.training.solvers.working_set import Pairs

VISIT_WORK, RIVALS_WORK, MODEL_WORK = 30, 12, 30_000  # fixed costs, in non-zeros visited
WORK_A_MODEL = 6  # a block is this many times the work of making its model
IDLE_VISITS, EARNED_WORK, MOST_VISITS = 0.2, 0.5, 100
MOST_MOMENTUM = 0.95


class Position(NamedTuple):
    weights: Floats  # of the pairs
    intercept: Floats
    scores: Floats  # a row for each class


@dataclass(eq=False)
class TwoClasses:
    loss: Loss
    scores: Floats
    value: float
    residuals: Floats


class Descent:
    """Moves the weights of `pairs`, `intercept` and `scores` (a row for each class) in place.

    The problem's penalty is that of the pairs, as a flat list.
    """

    def __init__(
        self,
        problem: Problem,
        columns: Matrix,
        pairs: Pairs,
        intercept: Floats,
        scores: Floats,
        random: Random,
    ) -> None:
        self.loss, self.penalty = problem.loss, problem.penalty
        self.fit_intercept, self.random = problem.fit_intercept, random
        self.pairs, self.intercept, self.scores = pairs, intercept, scores
        self.columns = columns.take(pairs.columns)
        self.sizes = self.columns.stops - self.columns.starts + float(VISIT_WORK)
        edges = pairs.classes.searchsorted(np.arange(problem.width + 1))
        self.classes = [slice(*ends) for ends in pairwise(edges.tolist())]
        self.class_penalties = [self.penalty.take(own) for own in self.classes]
        self.gains = np.zeros(len(pairs.weights))
        self.origins = np.empty(len(pairs.weights))  # where the quadratic model was made
        self.scratch = np.empty((scores.shape[1], 2))
        self.objective, self.work = math.inf, 0.0
        self.position = Position(pairs.weights, intercept, scores)
        self.earlier: Position | None = None
        self.falls = 0  # sweeps in a row that lowered the objective

    def sweep(self, only_violators: bool = False) -> float:
        """Returns the sum of curvature * move ** 2, which is about twice the gain."""
        visits = self._visits()
        if len(self.scores) == 1:
            progress, loss = self._sweep_class(0, self.loss, visits, only_violators)
        else:
            progress, loss = self._sweep_softmax(visits, only_violators)
        objective = loss + self.penalty.value(self.pairs.weights)
        if objective > 1.001 * self.objective and self.earlier is not None:
            for now, before in zip(self.position, self.earlier, strict=True):
                now[:] = before  # momentum overshot
            objective = self.objective
        self.falls = self.falls + 1 if objective < self.objective else 0
        self.objective = objective
        return progress

    def coast(self) -> None:
        """Nesterov's momentum, undone if the next sweep ends well higher. Weights stop at zero."""
        live = self.position
        earlier, self.earlier = self.earlier, Position(*map(np.copy, live))
        if earlier is None or self.falls < 2:
            return
        momentum = min((self.falls - 1) / (self.falls + 2), MOST_MOMENTUM)
        for now, before in zip(live, earlier, strict=True):
            before -= now
            before *= momentum
            now -= before
        allowed = self.penalty.clipped(live.weights * (live.weights * self.earlier.weights > 0))
        backs = allowed - live.weights
        for k, own in enumerate(self.classes):
            if len(places := own.start + np.flatnonzero(backs[own])):
                columns, n = self.columns.take(places), len(places)
                back, out = backs[places, None], self.scores[k, :, None]
                kernels.products.add_transposed(columns, np.ones(n), back, 0, out, 0, n)
        live.weights[:] = allowed

    def residuals(self) -> Floats:
        return self.loss.evaluate(np.ascontiguousarray(self.scores.T))[1]

    def refresh_gradients(self, residuals: Floats) -> None:
        """A sweep notes each gradient in passing, and later moves outdate it."""
        for k, own in enumerate(self.classes):
            pulls = (self.loss.costs * residuals[:, k])[:, None]
            gradients = self.columns.take(own).scores(pulls, np.zeros(1))[:, 0]
            self.pairs.gradients[own] = gradients + self.pairs.defects[own]

    def _visits(self) -> Array:
        """Once to each pair that is or may become non-zero, and more by merit."""
        merits = (self.gains / self.sizes) ** 0.7
        if not (work := merits @ self.sizes) > 1e-250:
            return np.ones(len(merits), np.float32)
        merits *= EARNED_WORK * (self.sizes.sum() + 2 * self.scores.size) / work
        is_near = self.penalty.pulls(self.pairs.gradients) > 0.95 * self.penalty.l1
        merits += np.where(is_near | (self.pairs.weights != 0), 1, IDLE_VISITS)
        return np.minimum(merits, MOST_VISITS).astype(np.float32)

    def _sweep_softmax(self, visits: Array, only_violators: bool) -> tuple[float, float]:
        assert isinstance(self.loss, LogLoss)
        labels, costs, progress = self.loss.labels, self.loss.costs, 0.0
        self.scores -= self.scores.max(axis=0)
        exps = np.exp(self.scores)
        totals = exps.sum(axis=0)
        for k, scores in enumerate(self.scores):
            rivals = np.maximum(totals - exps[k], 1e-15 * totals + 1e-300)
            offsets = np.log(rivals)
            scores -= offsets
            loss = LogLoss((labels == k).astype(np.int32), costs, 2)
            progress += self._sweep_class(k, loss, visits, only_violators)[0]
            scores += offsets
            totals = rivals + np.exp(np.minimum(scores, 600))
        self.work += RIVALS_WORK * self.scores.size
        true_scores = self.scores[labels, np.arange(len(labels))]
        return progress, float(costs @ (np.log(totals) - true_scores))

    def _sweep_class(
        self, k: int, loss: Loss, visits: Array, only_violators: bool
    ) -> tuple[float, float]:
        own, scores = self.classes[k], self.scores[k, :, None]
        two = TwoClasses(loss, scores, *loss.evaluate(scores))
        order = kernels.shuffle.draw(visits[own], self.random.getrandbits(64))
        order += own.start
        work, model_work = visits[own] @ self.sizes[own], 3 * len(scores) + MODEL_WORK
        n_blocks = max(1, int(work / (WORK_A_MODEL * model_work)))
        self.work += 2 * work + n_blocks * model_work
        blocks = np.array_split(order, n_blocks)
        progress = sum(self._descend(two, k, block, only_violators) for block in blocks)
        scores[:] = two.scores
        return progress, two.value

    def _descend(self, two: TwoClasses, k: int, order: Integers, only_violators: bool) -> float:
        own, penalty = self.classes[k], self.class_penalties[k]
        weights = self.pairs.weights[own]
        self.origins[own] = weights
        before, changes = self.origins[own], np.empty_like(two.scores)
        shift, progress = kernels.descent.descend(self, two, order, changes, only_violators)
        objective = two.value + penalty.value(before)
        noise = NOISE * objective + 1e-7 * math.sqrt(progress * objective)
        for _ in range(30):
            scores = two.scores + changes
            value, residuals = two.loss.evaluate(scores)
            if value + penalty.value(weights) <= objective + noise:
                two.scores, two.value, two.residuals = scores, value, residuals
                self.intercept[k] += shift
                return progress
            changes /= 2
            weights[:], shift, progress = (before + weights) / 2, shift / 2, progress / 2
        weights[:] = before
        return 0
