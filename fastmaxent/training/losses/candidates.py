"""The log loss of a choice among candidates: a row for each, and a softmax within each group."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.groups import Groups
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.training import products
from fastmaxent.training.grouped import combined
from fastmaxent.training.losses.base import Loss, has_one_sign
from fastmaxent.training.losses.segments import Segments

# Offsets may leave a gold row with no curvature. It is lent enough that a line search can cut its
# step down to size.
LEAST_SHARE = 1e-10
CANCELLATION = 4e-15  # what a covariance may lose to rounding, which must not leave it indefinite


@dataclass(frozen=True, eq=False)
class CandidateLoss(Loss):
    """Every row has the cost of its group. An intercept would change nothing."""

    bounds: Integers  # of the groups
    targets: Floats  # they sum to 1 in each group

    @property
    def n_blocks(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def segments(self) -> Segments:
        costs = self.costs[self.bounds[:-1]]
        return Segments(self.bounds, self.targets, costs, self.n_threads, LEAST_SHARE)

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        return self.segments.evaluate(scores)

    def hessian_product(self, residuals: Floats, changes: Floats, out: Floats) -> Floats:
        return self.segments.linearise(residuals, changes, out, add_residuals=False)

    def predicted(self, residuals: Floats, changes: Floats, out: Floats) -> Floats:
        return self.segments.linearise(residuals, changes, out, add_residuals=True)

    def curvatures(self, residuals: Floats) -> Floats:
        return self.segments.variances(residuals) * self.costs[:, None]

    def clip(self, residuals: Floats) -> Floats:
        return self.segments.clip(residuals)

    def entropy(self, residuals: Floats, scale: float) -> float:
        return self.segments.entropy(residuals, scale)

    def margins(self, scores: Floats) -> Floats:
        return self.segments.margins(scores)

    def take(self, rows: Integers) -> Self:
        """The rows must be whole groups."""
        firsts = np.flatnonzero(np.isin(rows, self.bounds, kind="table"))
        bounds = np.append(firsts, len(rows))
        return replace(self, costs=self.costs[rows], bounds=bounds, targets=self.targets[rows])

    def hessian(self, matrix: Matrix, residuals: Floats) -> Floats:
        """The sum of the groups' covariances of x.

        Each is taken as that among the favourite's rivals, plus that between it and their mean.
        Both parts are as small as the rivals' probability, so a sure favourite cancels nothing.
        """
        groups, costs = Groups(self.bounds), self.segments.costs
        rivals = self.segments.probabilities(residuals)[:, 0]
        favourites = groups.best(rivals)
        favoured, rivals[favourites] = rivals[favourites], 0
        masses = groups.totals(rivals)
        shares = rivals / np.repeat(np.maximum(masses, 1e-300), groups.sizes)
        hessian = np.zeros((matrix.n_columns + 1,) * 2)

        def add(rows: Matrix, amounts: Floats, sign: int) -> None:
            hessian[:-1, :-1] += sign * products.grams(rows, amounts[:, None])[:-1, :-1, 0]

        if self.segments.longest > 2:
            add(matrix, self.costs * rivals, 1)
            np.fill_diagonal(hessian, hessian.diagonal() * (1 + CANCELLATION))
            add(combined(matrix, self.bounds, shares), costs * masses, -1)
            np.fill_diagonal(hessian, np.maximum(hessian.diagonal(), 0))
        shares[favourites] = -1
        add(combined(matrix, self.bounds, shares), costs * masses * favoured, 1)
        return hessian

    def hessian_work(self, matrix: Matrix) -> float:
        sizes = np.minimum(
            Groups(self.bounds).totals(matrix.stops - matrix.starts), matrix.n_columns
        )
        means = replace(matrix, starts=0 * sizes, stops=sizes, n_entries=int(sizes.sum()))
        return super().hessian_work(matrix) + 2 * (super().hessian_work(means) + matrix.work())

    def is_separated_by_a_column(self, matrix: Matrix) -> bool:
        """A column of one sign that no chosen candidate has, and some rival does."""
        is_unchosen = products.squares(matrix, np.sign(self.targets)[:, None])[:, 0] == 0
        return bool((is_unchosen & has_one_sign(matrix)).any())

    def ascend(self, ascent: Any, order: Integers) -> None:
        kernels.group_ascent.ascend(ascent, self.segments, self._overlaps, order)

    @cached_property
    def _overlaps(self) -> Array:
        """What dual ascent has learnt of each group's stiffness, against that of disjoint rows."""
        return np.ones(self.n_blocks, np.float32)
