"""The softmax loss against a share of each class, where a hard label would name one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.training.losses.log import LogLoss
from fastmaxent.training.losses.segments import Segments


@dataclass(frozen=True, eq=False)
class SoftLoss(LogLoss):
    """For three classes or more. Each row's label is the class of its largest share."""

    shares: Floats  # rows x classes; each row sums to 1

    @property
    def suits_descent(self) -> bool:
        return False

    @property
    def totals(self) -> Floats:
        return self.costs @ self.shares

    @cached_property
    def segments(self) -> Segments:
        bounds = np.arange(len(self.costs) + 1, dtype=np.int64) * self.width
        return Segments(bounds, self.shares.ravel(), self.costs, self.n_threads)

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        return self.segments.evaluate(scores)

    def entropy(self, residuals: Floats, scale: float) -> float:
        return self.segments.entropy(residuals, scale)

    def clip(self, residuals: Floats) -> Floats:
        return self.segments.clip(residuals)

    def curvatures(self, residuals: Floats) -> Floats:
        return self.segments.variances(residuals) * self.costs[:, None]

    def probabilities(self, residuals: Floats, rows: slice = slice(None)) -> Floats:
        return self.segments.probabilities(residuals, rows)

    def margins(self, scores: Floats) -> Floats:
        return self.segments.margins(scores)

    def take(self, rows: Integers) -> Self:
        return replace(super().take(rows), shares=self.shares[rows])

    def _members(self) -> Array:
        return self.shares > 0

    def _linearise(
        self, residuals: Floats, changes: Floats, out: Floats, add_residuals: bool
    ) -> Floats:
        if changes.ndim == 1:
            changes = np.tile(changes, (len(residuals), 1))
        return self.segments.linearise(residuals, changes, out, add_residuals)
