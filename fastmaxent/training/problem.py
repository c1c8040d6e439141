"""The objective that solvers minimise, and a point with all that is known of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Floats, Integers
from fastmaxent.core.weights import Weights
from fastmaxent.training import products
from fastmaxent.training.losses.base import Loss
from fastmaxent.training.penalties.elastic_net import Penalty
from fastmaxent.training.penalties.shaped import ShapedPenalty

GRADIENT_BLOCK = 2**22  # numbers
STRETCHES = 1 + 0.2 / 2.0 ** np.arange(16)


@dataclass(frozen=True, eq=False)
class Point:
    """Weights, evaluated in float64 on the user's own values."""

    weights: Weights
    intercept: Floats
    scores: Floats
    residuals: Floats  # where the loss has kinks, a solver may put its dual's here
    loss: float
    penalty: float

    @property
    def objective(self) -> float:
        return self.loss + self.penalty


@dataclass(frozen=True, eq=False)
class Problem:
    """loss(matrix @ weights + intercept + offsets) + penalty(weights)"""

    matrix: Matrix
    loss: Loss
    penalty: Penalty
    fit_intercept: bool
    squared_lengths: Floats  # of the rows
    has_large_values: bool  # for the penalty, so that rounding matters
    offsets: Floats | None = None

    @property
    def width(self) -> int:
        return self.loss.width

    @property
    def shape(self) -> tuple[int, int]:
        """That of the weights."""
        return self.matrix.n_columns, self.width

    def point(self, weights: Weights, intercept: Floats, scores: Floats | None = None) -> Point:
        if scores is None:
            scores = products.scores(self.matrix, weights, intercept)
            if self.offsets is not None:
                scores += self.offsets
        loss, residuals = self.loss.evaluate(scores)
        return Point(weights, intercept, scores, residuals, loss, self.penalty.value(weights))

    def take(self, rows: Integers) -> Problem:
        """The problem of some rows alone."""
        return replace(
            self,
            matrix=self.matrix.take(rows),
            loss=self.loss.take(rows),
            squared_lengths=self.squared_lengths[rows],
            offsets=None if self.offsets is None else self.offsets[rows],
        )

    def select(self, columns: Integers | slice) -> Problem:
        """The problem of some columns alone, on a copy of them. A slice stands for all."""
        if isinstance(columns, slice) or len(columns) == self.matrix.n_columns:
            return self
        matrix, penalty = self.matrix.select(columns), self.penalty.take(columns)
        lengths = matrix.squared_lengths()
        return replace(self, matrix=matrix, penalty=penalty, squared_lengths=lengths)

    @cached_property
    def free(self) -> Problem | None:
        """That of the columns which a penalty leaves free, if there are any."""
        if not (isinstance(self.penalty, ShapedPenalty) and self.penalty):
            return None
        columns = np.flatnonzero(~self.penalty.shape.factors.any(axis=1))
        return self.select(columns) if len(columns) else None

    def gradient(self, residuals: Floats, classes: range | None = None) -> Floats:
        """The loss's gradient in the weights."""
        return products.gradient(self.matrix, self.loss.costs, residuals, classes)

    def gradients(self, residuals: Floats) -> Iterator[tuple[range, Floats]]:
        """The same, a block of classes at a time."""
        step = max(8, GRADIENT_BLOCK // self.matrix.n_columns // 8 * 8)
        for first in range(0, self.width, step):
            classes = range(first, min(first + step, self.width))
            yield classes, self.gradient(residuals, classes)

    def entropy(self, residuals: Floats, scale: float) -> float:
        """The loss's part of the dual, at `scale * residuals`."""
        entropy = self.loss.entropy(residuals, scale)
        if self.offsets is not None:
            entropy += scale * self.loss.costs @ np.einsum("ij,ij->i", residuals, self.offsets)
        return entropy

    def stretched(self, point: Point) -> Point:
        """A hinge charges a row far more for falling short than for overshooting, so aim high."""
        rows = np.flatnonzero(point.residuals.any(axis=1))
        if self.offsets is not None or not len(rows) or not isinstance(point.weights, np.ndarray):
            return point
        short, scores = self.loss.take(rows), point.scores[rows]
        scale = min(STRETCHES, key=lambda t: short.evaluate(t * scores)[0] + t * t * point.penalty)
        longer = self.point(scale * point.weights, scale * point.intercept, scale * point.scores)
        return min(point, longer, key=lambda point: point.objective)

    def with_best_intercept(self, point: Point, precision: float) -> Point:
        """Newton's method on the intercept, until a step is shorter than `precision`."""
        for _ in range(10 if self.fit_intercept and self.loss.is_smooth else 0):
            step = self.loss.intercept_step(point.residuals)
            length = np.abs(step).max()
            if length < precision**2:
                break
            step /= max(1, length)
            scores = point.scores + step
            loss, residuals = self.loss.evaluate(scores)
            if loss > point.loss:
                break
            point = Point(
                point.weights, point.intercept + step, scores, residuals, loss, point.penalty
            )
            if length < precision:
                break
        return point
