"""Lower bounds on the optimum, by Fenchel duality.

Any residuals that some scores could have give the bound

    sum(costs * entropy) - conjugate of the penalty at the gradient of those residuals,

provided that they add up to zero when there is a free intercept. "Entropy" is minus the loss's
conjugate, after what that is for the log loss. The solvers only propose residuals; the bound holds
for any, up to the rounding of its sums.
"""

import math

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.types import Floats
from fastmaxent.training import products
from fastmaxent.training.problem import Problem

EPSILON = float(np.finfo(np.float64).eps)


class DualPoint:
    """Takes over `residuals`, and moves them to the nearest that give a bound, if it can."""

    def __init__(self, problem: Problem, residuals: Floats) -> None:
        self.problem = problem
        self.residuals = problem.loss.clip(residuals)
        self.is_feasible = not problem.fit_intercept or problem.loss.balance(self.residuals)

    def bound(self, harmless: float = 0) -> float:
        """An error of up to `harmless` in each gradient is not worth the work of allowing for."""
        if not self.is_feasible:
            return -math.inf
        penalty, noise = self.problem.penalty, self._rounding_noise(harmless)
        squares = largest = 0.0
        for _, block in self.problem.gradients(self.residuals):
            if noise is not None:
                block = np.maximum(np.abs(block) - noise, 0)
            block_squares, block_largest = kernels.penalties.excess(block, penalty.l1)
            squares, largest = squares + block_squares, max(largest, block_largest)
        # Either pay the conjugate, or shrink the residuals until it is zero.
        bounds = []
        if penalty.l2:
            bounds.append(self.problem.entropy(self.residuals, 1) - squares / penalty.l2 / 2)
        if penalty.l1:
            shrinkage = penalty.l1 / (penalty.l1 + largest)
            bounds.append(self.problem.entropy(self.residuals, shrinkage))
        return max(bounds)

    def _rounding_noise(self, harmless: float) -> Floats | None:
        """The part of each column's gradient that float64 cannot tell from zero."""
        if not self.problem.has_large_values:
            return None
        sizes = np.einsum("ij,ij->i", self.residuals, self.residuals) * self.problem.loss.costs**2
        # By Cauchy-Schwarz, at least the sum of |x * cost * residual| over a column.
        unit = EPSILON * (16 + math.sqrt(len(sizes))) * math.sqrt(len(sizes))
        if unit * math.sqrt(sizes @ self.problem.squared_lengths) <= harmless:
            return None
        return unit * np.sqrt(products.squares(self.problem.matrix, sizes[:, None]))


def relative_gap(objective: float, bound: float) -> float:
    if not objective:  # no loss is negative
        return 0
    return max(objective - bound, 0) / bound if bound > 0 else math.inf
