"""Lower bounds on the optimum, by Fenchel duality.

Any residuals that some scores could have give the bound

    sum(costs * entropy) - conjugate of the penalty at the gradient of those residuals,

provided that they put no force on the intercept or on a free column. "Entropy" is minus the
loss's conjugate, after what that is for the log loss. The solvers only propose residuals; the bound
holds for any, up to the rounding of its sums.
"""

import math

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.training import free_block, products
from fastmaxent.training.problem import Problem

EPSILON = float(np.finfo(np.float64).eps)


class DualPoint:
    """Takes over `residuals`, and moves them to the nearest that give a bound, if it can."""

    def __init__(self, problem: Problem, residuals: Floats) -> None:
        self.problem = problem
        self.residuals = problem.loss.clip(residuals)
        if problem.free is not None:
            self.is_feasible = free_block.balance(problem.free, self.residuals)
        else:
            self.is_feasible = not problem.fit_intercept or problem.loss.balance(self.residuals)

    def bound(self, harmless: float = 0) -> float:
        """An error of up to `harmless` in each gradient is not worth the work of allowing for."""
        if not self.is_feasible:
            return -math.inf
        problem, residuals = self.problem, self.residuals
        gradients = problem.gradients(residuals)
        if (noise := self._rounding_noise(harmless)) is not None:
            gradients = ((own, block - block.clip(-noise, noise)) for own, block in gradients)
        whole, shrinkage, shrunk = problem.penalty.conjugate(gradients)
        return max(
            problem.entropy(residuals, 1) - whole if whole < math.inf else -math.inf,
            problem.entropy(residuals, shrinkage) - shrunk if shrinkage else -math.inf,
        )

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
