"""The weighted log loss, which sees only scores. The kernels explain widths and residuals."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Floats, Integers

BLOCK = 32_768  # numbers in a temporary that stays in the cache


@dataclass(frozen=True, eq=False)
class LogLoss:
    labels: Integers
    costs: Floats
    n_classes: int
    n_threads: int

    @property
    def width(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @cached_property
    def _split(self) -> Split:
        return Split(len(self.labels), 2 * len(self.labels) * self.width, self.n_threads)

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        """The loss and the residuals."""
        residuals = np.empty_like(scores)
        losses = self._split.map(
            lambda a, b: kernels.losses.evaluate(
                self.labels[a:b], self.costs[a:b], scores[a:b], residuals[a:b]
            )
        )
        return sum(losses), residuals

    def hessian_product(self, residuals: Floats, changes: Floats, out: Floats) -> Floats:
        """How the residuals move with `changes` in the scores, to first order."""
        return self._linearise(residuals, changes, out, add_residuals=False)

    def predicted(self, residuals: Floats, changes: Floats, out: Floats) -> Floats:
        """The residuals after that move. `changes` may be one vector for every row."""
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

    def clip(self, residuals: Floats) -> Floats:
        """Make them the residuals of some probabilities, in place."""
        self._split.map(lambda a, b: kernels.losses.clip(self.labels[a:b], residuals[a:b]))
        return residuals

    def entropy(self, residuals: Floats, scale: float) -> float:
        """Minus the conjugate of the loss at `scale * residuals`."""
        return sum(
            self._split.map(
                lambda a, b: kernels.losses.entropy(self.costs[a:b], residuals[a:b], scale)
            )
        )

    def curvatures(self, residuals: Floats) -> Floats:
        """The diagonal of each row's Hessian, times its cost."""
        sizes = np.abs(residuals)
        sizes *= 1 - sizes
        sizes *= self.costs[:, None]
        return sizes

    def probabilities(self, residuals: Floats, rows: slice | Integers = slice(None)) -> Floats:
        """Those of some rows, for three classes or more."""
        labels = self.labels[rows]
        probabilities = np.array(residuals[rows])
        probabilities[np.arange(len(labels)), labels] += 1
        return probabilities

    def intercept_hessian(self, residuals: Floats) -> Floats:
        """The sum of the rows' Hessians, times their costs."""
        if self.width == 1:
            return self.curvatures(residuals).sum(keepdims=True)

        def add_products(out: Floats, start: int, stop: int) -> None:
            step = max(256, BLOCK // self.width)
            for first in range(start, stop, step):
                rows = slice(first, min(first + step, stop))
                block = self.probabilities(residuals, rows)
                block *= np.sqrt(self.costs[rows, None])
                out -= block.T @ block

        split = Split(len(residuals), residuals.size * (2 + self.width / 20), self.n_threads)
        hessian = split.sum(add_products, (self.width, self.width))
        # Each row sums to zero, which gives the diagonal without cancellation.
        np.fill_diagonal(hessian, 0)
        np.fill_diagonal(hessian, -hessian.sum(axis=1))
        return hessian

    def base_rates(self) -> Floats:
        """The best intercept when every weight is zero."""
        logs = np.log(np.bincount(self.labels, self.costs))
        return logs[1:] - logs[0] if self.width == 1 else logs - logs.mean()

    def margins(self, scores: Floats) -> Floats:
        """How far each row's true class leads each of the others."""
        if self.width == 1:
            return scores * (2 * self.labels[:, None] - 1)
        is_true = self.labels[:, None] == np.arange(self.width)
        return scores[is_true][:, None] - scores[~is_true].reshape(len(scores), -1)
