"""The elastic net, and what solvers ask of any penalty."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.types import Floats, Integers
from fastmaxent.core.weights import SparseWeights, Weights


class Bend(NamedTuple):
    """A smooth penalty near some weights. Column j's Hessian is diag(diagonal[j]) - u[j] v[j]'."""

    gradient: Floats
    diagonal: Floats | float
    u: Floats | None = None
    v: Floats | None = None

    def times(self, vector: Floats) -> Floats:
        if self.u is None or self.v is None:
            return self.diagonal * vector
        return self.diagonal * vector - self.u * np.einsum("jk,jk->j", self.v, vector)[:, None]


class Conjugate(NamedTuple):
    """What a dual point pays for its gradient: in full, or less once the residuals are shrunk."""

    whole: float
    shrinkage: float
    shrunk: float


@dataclass(frozen=True, eq=False)
class Penalty:
    """l1 * sum(|w|) + l2 / 2 * sum(w ** 2)"""

    l1: float
    l2: float

    def __bool__(self) -> bool:
        """Whether it gives the problem a dual bound."""
        return bool(self.l1 or self.l2)

    @property
    def is_centred(self) -> bool:
        """Whether a column's weights sum to zero over a softmax's classes, at the optimum."""
        return not self.l1

    @property
    def is_piecewise(self) -> bool:
        """Whether Newton's method meets jumps in its curvature."""
        return False

    def take(self, columns: Integers | slice, classes: Integers | None = None) -> Self:
        """That of some columns or, with `classes`, of a flat list of weights."""
        return self

    def value(self, weights: Weights) -> float:
        flat = (weights.values if isinstance(weights, SparseWeights) else weights).ravel()
        lasso = self.l1 * np.abs(flat).sum() if self.l1 else 0
        return float(lasso + (self.l2 / 2 * (flat @ flat) if self.l2 else 0))

    def bend(self, weights: Floats) -> Bend:
        """That of the L2 term."""
        return Bend(self.l2 * weights, self.l2)

    def clipped(self, weights: Floats) -> Floats:
        """The nearest weights that are allowed."""
        return weights

    def pulls(self, gradient: Floats) -> Floats:
        """The `l1` below which this gradient of the loss would move each weight from zero."""
        return np.abs(gradient)

    def violations(self, weights: Floats, gradient: Floats) -> Floats:
        """How far the loss's gradient is from what would make each weight optimal."""
        pull = gradient + self.l2 * weights
        held = np.abs(pull + self.l1 * np.sign(weights))
        return np.where(weights == 0, np.maximum(held - self.l1, 0), held)

    def conjugate(self, gradients: Iterable[tuple[range, Floats]]) -> Conjugate:
        """At the loss's gradient, which comes a block of classes at a time."""
        squares = largest = 0.0
        for _, block in gradients:
            block_squares, block_largest = kernels.penalties.excess(block, self.l1)
            squares, largest = squares + block_squares, max(largest, block_largest)
        whole = squares / self.l2 / 2 if self.l2 else math.inf
        return Conjugate(whole, self.l1 / (self.l1 + largest) if self.l1 else 0, shrunk=0)


def strength_of(C: float, mean_weight: float) -> float:
    """l1 + l2, against costs that average 1."""
    return min(1 / max(C, 5e-324) / mean_weight, 1e300)
