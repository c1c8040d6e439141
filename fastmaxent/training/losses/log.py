"""The log loss: logistic for two classes, which have one score, and softmax for more."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats
from fastmaxent.training import products
from fastmaxent.training.losses.base import has_one_sign
from fastmaxent.training.losses.classes import ClassLoss

NEVER = -750  # a logarithm whose exponential is exactly zero


@dataclass(frozen=True, eq=False)
class LogLoss(ClassLoss):
    @property
    def width(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @property
    def suits_descent(self) -> bool:
        return True

    @property
    def totals(self) -> Array:
        """The cost of each class's rows."""
        return np.bincount(self.labels, self.costs, self.n_classes)

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        residuals = np.empty_like(scores)
        losses = self._split.map(
            lambda a, b: kernels.losses.evaluate(
                self.labels[a:b], self.costs[a:b], scores[a:b], residuals[a:b]
            )
        )
        return sum(losses), residuals

    def hessian_product(self, residuals: Floats, changes: Floats, out: Floats) -> Floats:
        return self._linearise(residuals, changes, out, add_residuals=False)

    def predicted(self, residuals: Floats, changes: Floats, out: Floats) -> Floats:
        """`changes` may be one vector for every row."""
        return self._linearise(residuals, changes, out, add_residuals=True)

    def _linearise(
        self, residuals: Floats, changes: Floats, out: Floats, add_residuals: bool
    ) -> Floats:
        def task(a: int, b: int) -> None:
            own = changes[a:b] if changes.ndim == 2 else changes
            kernels.losses.hessian_product(
                self.labels[a:b], residuals[a:b], own, out[a:b], add_residuals
            )

        self._split.map(task)
        return out

    def entropy(self, residuals: Floats, scale: float) -> float:
        return sum(
            self._split.map(
                lambda a, b: kernels.losses.entropy(self.costs[a:b], residuals[a:b], scale)
            )
        )

    def curvatures(self, residuals: Floats) -> Floats:
        sizes = np.abs(residuals)
        sizes *= 1 - sizes
        sizes *= self.costs[:, None]
        return sizes

    def couplings(self, residuals: Floats, rows: slice = slice(None)) -> Floats:
        return self.probabilities(residuals, rows)

    def first_intercept(self) -> Floats:
        totals = self.totals
        logs = np.log(totals, out=np.full(len(totals), NEVER, np.float64), where=totals > 0)
        return logs[1:] - logs[0] if self.width == 1 else logs - logs.mean()

    def balance(self, residuals: Floats) -> bool:
        """Tilt every row by one vector: a move that is linear, so it lands exactly."""
        for _ in range(8):
            tilt = self.intercept_step(residuals)
            spread = np.ptp(tilt) if len(tilt) > 1 else abs(tilt[0])
            is_whole = spread < 0.9  # beyond 1, a probability could turn negative
            self.predicted(residuals, tilt if is_whole else tilt * (0.9 / spread), residuals)
            noise = 1e-12 * math.sqrt(np.vdot(residuals, residuals)) * self.costs.max()
            if is_whole and np.abs(self.costs @ residuals).max() <= noise:
                return True
        return False

    def margins(self, scores: Floats) -> Floats:
        """How far each row's true class leads each of the others."""
        if self.width == 1:
            return scores * (2 * self.labels[:, None] - 1)
        is_true = self.labels[:, None] == np.arange(self.width)
        return scores[is_true][:, None] - scores[~is_true].reshape(len(scores), -1)

    def is_separated_by_a_column(self, matrix: Matrix) -> bool:
        """A column of one sign that some class never has."""
        lacks_a_class = ~products.squares(matrix, self._members().astype(np.float64)).all(axis=1)
        return bool((lacks_a_class & has_one_sign(matrix)).any())

    def _members(self) -> Array:
        return self.labels[:, None] == np.arange(self.n_classes)
