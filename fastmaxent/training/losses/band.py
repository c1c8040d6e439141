"""How far a score lies outside a band, or the square of that: the losses of SVMs and least squares.

All are one formula, the largest over the allowed residuals r of

    r * (score - target) - radius * |r| - softness / 2 * r ** 2.

With |r| <= 1 and no softness it is the distance; with any r and a softness of 1/2, its square.
A hinge allows only residuals that pull a score out towards its target, never back.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.training import products
from fastmaxent.training.losses.base import Loss

FLAT = 1e-10  # stands in for a curvature of zero, which would leave the intercept stuck


@dataclass(frozen=True, eq=False)
class BandLoss(Loss):
    targets: Floats
    radius: float
    is_hinge: bool
    cap: float  # on |residual|
    softness: float

    @classmethod
    def hinge(cls, labels: Integers, costs: Floats, squared: bool) -> Self:
        """max(0, 1 - score) for the label 1, and max(0, 1 + score) for 0."""
        return replace(cls.around(2.0 * labels - 1, 0, costs, squared), is_hinge=True)

    @classmethod
    def around(cls, targets: Floats, radius: float, costs: Floats, squared: bool) -> Self:
        """max(0, |score - target| - radius)"""
        cap, softness = (math.inf, 0.5) if squared else (1, 0)
        return cls(costs, np.ascontiguousarray(targets, np.float64), radius, False, cap, softness)

    @property
    def steepness(self) -> float:
        return 4 if self.is_smooth else 8

    @property
    def largest_residual(self) -> float:
        return self.cap

    @property
    def is_smooth(self) -> bool:
        return self.softness > 0

    @property
    def has_support(self) -> bool:
        return self.is_hinge or self.radius > 0 or self.cap < math.inf

    @property
    def suits_descent(self) -> bool:
        return self.cap == math.inf

    @property
    def strata(self) -> Integers:
        return (self.targets > 0).astype(np.int32)

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        residuals = np.empty_like(scores)
        losses = self._split.map(lambda a, b: kernels.hinges.band(self, scores, residuals, a, b))
        return sum(losses), residuals

    def hessian_product(self, residuals: Floats, changes: Floats, out: Floats) -> Floats:
        return np.multiply(self._bends(residuals), changes, out=out)

    def curvatures(self, residuals: Floats) -> Floats:
        return self._bends(residuals) * self.costs[:, None]

    def hessian(self, matrix: Matrix, residuals: Floats) -> Floats:
        """Only the rows on the parabola count."""
        rows = np.flatnonzero(self._is_bent(residuals))
        amounts = self.costs[rows, None] / self.softness
        hessian = np.ascontiguousarray(products.grams(matrix.take(rows), amounts)[:, :, 0])
        hessian[-1, -1] += FLAT * len(residuals)
        return hessian

    def clip(self, residuals: Floats) -> Floats:
        if self.is_hinge:
            residuals *= residuals * self.targets[:, None] < 0
        return np.clip(residuals, -self.cap, self.cap, out=residuals)

    def entropy(self, residuals: Floats, scale: float) -> float:
        return kernels.hinges.band_entropy(self, residuals, scale)

    def take(self, rows: Integers) -> Self:
        return replace(self, targets=self.targets[rows], costs=self.costs[rows])

    def first_intercept(self) -> Floats:
        if np.ptp(self.targets) <= 2 * self.radius:  # this one has no loss at all
            return np.array([self.targets.min() + np.ptp(self.targets) / 2])
        return np.array([self.costs @ self.targets / self.costs.sum()])

    def softened(self, softness: float) -> Self:
        return replace(self, softness=self.softness + softness)

    def _is_bent(self, residuals: Floats) -> Array:
        sizes = np.abs(residuals)
        return (sizes < self.cap) & ((sizes > 0) | (not (self.is_hinge or self.radius)))

    def _bends(self, residuals: Floats) -> Floats:
        return self._is_bent(residuals) / self.softness + FLAT
