"""Crammer and Singer's hinge: max(0, 1 + the best wrong score - the true score).

It is the largest, over probabilities q with residuals r, of r . scores + the wrong classes' q.
Softening subtracts softness / 2 * |r| ** 2, and the best q is then a projection onto the simplex.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.types import Floats
from fastmaxent.training.losses.band import FLAT
from fastmaxent.training.losses.classes import ClassLoss


@dataclass(frozen=True, eq=False)
class CrammerSinger(ClassLoss):
    softness: float = 0

    @property
    def width(self) -> int:
        return self.n_classes

    @property
    def steepness(self) -> float:
        return 8

    @property
    def is_smooth(self) -> bool:
        return self.softness > 0

    @property
    def has_support(self) -> bool:
        return True

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        residuals = np.empty_like(scores)
        losses = self._split.map(lambda a, b: kernels.hinges.joint(self, scores, residuals, a, b))
        return sum(losses), residuals

    def couplings(self, residuals: Floats, rows: slice = slice(None)) -> Floats:
        is_held = self.probabilities(residuals, rows) > 0
        return (is_held + FLAT) / np.sqrt(self.softness * is_held.sum(axis=1, keepdims=True))

    def hessian_product(self, residuals: Floats, changes: Floats, out: Floats) -> Floats:
        couplings = self.couplings(residuals)
        moves = changes * couplings.sum(axis=1, keepdims=True)
        moves -= np.einsum("ij,ij->i", couplings, changes)[:, None]
        return np.multiply(couplings, moves, out=out)

    def curvatures(self, residuals: Floats) -> Floats:
        couplings = self.couplings(residuals)
        return couplings * (couplings.sum(axis=1, keepdims=True) - couplings) * self.costs[:, None]

    def entropy(self, residuals: Floats, scale: float) -> float:
        wrong = -residuals[np.arange(len(residuals)), self.labels]
        squares = np.einsum("ij,ij->i", residuals, residuals) if self.softness else 0
        return float(scale * self.costs @ (wrong - scale * self.softness / 2 * squares))

    def balance(self, residuals: Floats) -> bool:
        """Shrink each class's rows, until it gives the others as much probability as it gets."""
        flows = np.zeros((self.width, self.width))
        np.add.at(flows, self.labels, self.costs[:, None] * residuals)
        # The nearest shares to all ones that balance, by projecting out the flows' range.
        shares = np.maximum(1 - flows @ np.linalg.lstsq(flows, np.ones(self.width), 1e-13)[0], 0)
        shares /= max(shares.max(), 1)
        residuals *= shares[self.labels, None]
        return bool(np.abs(shares @ flows).max() <= 1e-12 * np.abs(flows).max())

    def softened(self, softness: float) -> Self:
        return replace(self, softness=self.softness + softness)
