"""The loss whose minimum is the distribution that has given moments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastmaxent.core.groups import Groups
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Floats
from fastmaxent.training import products
from fastmaxent.training.losses.candidates import CandidateLoss
from fastmaxent.training.losses.segments import Segments

ROUNDING = 1e-9  # of the residuals' scale in a certificate under L1
TRACE = 1e-12  # a step of its inverse is within the line search's reach


@dataclass(frozen=True, eq=False)
class MomentLoss(CandidateLoss):
    """One group, of cost 1. Its last row holds the moments, and is chosen but has no probability.

    So the loss is lift + log-sum-exp(the other scores) - the last score. Without the lift, it can
    be negative only if no distribution has those moments. Solvers need it to be positive.
    """

    lift: float

    @cached_property
    def segments(self) -> Segments:
        return Segments(self.bounds, self.targets, self.costs[:1], self.n_threads, least=0)

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        states, top = Groups.of_sizes([len(scores) - 1]), scores[:-1].argmax()
        probabilities = states.softmax(scores[:-1, 0])
        loss = scores[top, 0] - scores[-1, 0] - np.log(probabilities[top])
        return self.lift + float(loss), np.append(probabilities, -1)[:, None]

    def hessian(self, matrix: Matrix, residuals: Floats) -> Floats:
        """A step may land where one row has all the probability, and nothing has any curvature.

        So every row is lent a trace, which vanishes as the moments are met.
        """
        even = np.append(np.full(len(residuals) - 1, 1 / (len(residuals) - 1)), 0)[:, None]
        spreads = np.sqrt(products.squares(matrix, even))
        misses = np.abs(products.gradient(matrix, self.costs, residuals))
        worst = np.max(misses[spreads > 0] / spreads[spreads > 0], initial=0)
        return super().hessian(matrix, residuals + TRACE * min(worst, 1) * even)

    def clip(self, residuals: Floats) -> Floats:
        probabilities = np.maximum(residuals[:-1], 0)
        residuals[:-1], residuals[-1] = probabilities / probabilities.sum(), -1
        return residuals

    def entropy(self, residuals: Floats, scale: float) -> float:
        """Shrunk residuals would give the last row a probability, and so they bound nothing."""
        return self.lift + super().entropy(residuals, 1) if scale >= 1 - ROUNDING else -np.inf

    def margins(self, scores: Floats) -> Floats:
        """Where weights grow for ever, the probabilities still settle, and they are the answer."""
        return np.empty(0)

    def is_separated_by_a_column(self, matrix: Matrix) -> bool:
        return False
