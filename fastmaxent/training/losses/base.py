"""What solvers ask of a loss.

Scores have the shape (rows, width). So do residuals, the loss's gradient in the scores over each
row's cost. They are all that the Hessian and the dual need to know.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.training import products
from fastmaxent.training.cholesky import solve_intercept


def has_one_sign(matrix: Matrix) -> Array:
    """Marks the columns that are not empty, and have no values of opposite signs."""
    sums = products.gradient(matrix, np.ones(matrix.n_rows), np.ones((matrix.n_rows, 1)))[:, 0]
    return np.abs(sums) > (1 - 1e-12) * products.magnitudes(matrix)


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    costs: Floats  # the weight of each row
    n_threads: int = field(default=1, kw_only=True)

    @property
    def width(self) -> int:
        return 1

    @property
    def n_blocks(self) -> int:
        """Of rows that dual ascent moves together."""
        return len(self.costs)

    @property
    def steepness(self) -> float:
        """A typical row's curvature, against the log loss's."""
        return 1

    @property
    def largest_residual(self) -> float:
        return 1

    @property
    def is_smooth(self) -> bool:
        """If not, it has no Hessian until it is `softened`."""
        return True

    @property
    def has_support(self) -> bool:
        """Whether rows that are scored well enough have a residual of exactly zero."""
        return False

    @property
    def suits_descent(self) -> bool:
        """Whether coordinate descent by column has a quadratic model of it."""
        return False

    @property
    def strata(self) -> Integers | None:
        """Kinds of row that a sample should represent alike. None if rows cannot be sampled."""
        return None

    @abstractmethod
    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        """The loss and the residuals."""

    @abstractmethod
    def hessian_product(self, residuals: Floats, changes: Floats, out: Floats) -> Floats:
        """How the residuals move with `changes` in the scores, to first order."""

    @abstractmethod
    def curvatures(self, residuals: Floats) -> Floats:
        """The diagonal of each row's Hessian, times its cost."""

    @abstractmethod
    def clip(self, residuals: Floats) -> Floats:
        """Make them residuals that some scores could have, in place."""

    @abstractmethod
    def entropy(self, residuals: Floats, scale: float) -> float:
        """Minus the conjugate of the loss at `scale * residuals`."""

    @abstractmethod
    def take(self, rows: Integers) -> Self:
        """The loss of some rows."""

    def predicted(self, residuals: Floats, changes: Floats, out: Floats) -> Floats:
        """The residuals after `changes` in the scores, to first order."""
        return np.add(residuals, self.hessian_product(residuals, changes, out), out=out)

    def hessian(self, matrix: Matrix, residuals: Floats) -> Floats:
        """In the weights, ordered by column and then by score, with the intercept last."""
        return np.ascontiguousarray(products.grams(matrix, self.curvatures(residuals))[:, :, 0])

    def hessian_work(self, matrix: Matrix) -> float:
        # Each pair of classes has a Gram matrix, made with the others of the same first class.
        return products.gram_work(matrix, self.width // 2 or 1) * max(self.width - 1, 1)

    def intercept_hessian(self, residuals: Floats) -> Floats:
        """The sum of the rows' Hessians, times their costs."""
        return self.curvatures(residuals).sum(keepdims=True)

    def intercept_step(self, residuals: Floats) -> Floats:
        """Newton's step for the intercept alone."""
        return -solve_intercept(self.intercept_hessian(residuals), self.costs @ residuals)

    def first_intercept(self) -> Floats:
        """The best intercept when every weight is zero, or a fair one."""
        return np.zeros(self.width)

    def balance(self, residuals: Floats) -> bool:
        """Move clipped residuals a little, so that they add up to zero. Says whether it could."""
        pulls = self.costs * residuals[:, 0]
        total, size = pulls.sum(), np.abs(pulls).sum()
        if total:  # shrink those of the heavier sign
            share = max(size - abs(total), 0) / (size + abs(total))
            np.multiply(residuals, share, out=residuals, where=residuals * total > 0)
        return True

    def softened(self, softness: float) -> Self:
        """The loss whose conjugate is larger by softness / 2 * residuals ** 2."""
        return self

    def margins(self, scores: Floats) -> Floats:
        """The differences of scores that the loss rewards without end as they grow."""
        return np.empty(0)

    def is_separated_by_a_column(self, matrix: Matrix) -> bool:
        """Whether one weight alone can grow for ever, to the loss's gain."""
        return False

    def ascend(self, ascent: Any, order: Integers) -> None:
        """Take dual ascent's step in each of these blocks."""
        kernels.dual_ascent.ascend(ascent, order)

    @cached_property
    def _split(self) -> Split:
        return Split(len(self.costs), 2 * len(self.costs) * self.width, self.n_threads)
