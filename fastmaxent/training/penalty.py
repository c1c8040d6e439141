"""The elastic net, which sees only weights."""

from dataclasses import dataclass

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.core.weights import SparseWeights, Weights


@dataclass(frozen=True)
class Penalty:
    """l1 * sum(|w|) + l2 / 2 * sum(w ** 2)"""

    l1: float
    l2: float

    def __bool__(self) -> bool:
        return bool(self.l1 or self.l2)

    def value(self, weights: Weights) -> float:
        flat = (weights.values if isinstance(weights, SparseWeights) else weights).ravel()
        lasso = self.l1 * np.abs(flat).sum() if self.l1 else 0
        return float(lasso + (self.l2 / 2 * (flat @ flat) if self.l2 else 0))

    def violations(self, weights: Floats, gradient: Floats) -> Floats:
        """How far the loss's gradient is from what would make each weight optimal."""
        pull = gradient + self.l2 * weights
        held = np.abs(pull + self.l1 * np.sign(weights))
        return np.where(weights == 0, np.maximum(held - self.l1, 0), held)


def strength_of(C: float, mean_weight: float) -> float:
    """l1 + l2, against costs that average 1."""
    return min(1 / max(C, 5e-324) / mean_weight, 1e300)
