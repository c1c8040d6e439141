"""Cross-entropy against soft targets, within the segments of a flat array of scores."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.groups import Groups
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Floats, Integers


@dataclass(frozen=True, eq=False)
class Segments:
    """The methods are those of a Loss, for scores of any shape that ravels to that array."""

    bounds: Integers
    targets: Floats  # they sum to 1 in each segment
    costs: Floats  # one a segment
    n_threads: int
    # A residual hides a probability below this share of its target. Taken for zero, that would
    # leave a slope with no curvature, which Newton's method does not follow.
    least: float = 1e-16

    @cached_property
    def anchors(self) -> Integers:
        """The place of each segment's largest target."""
        return Groups(self.bounds).best(self.targets, self.n_threads)

    @cached_property
    def longest(self) -> int:
        return int(np.diff(self.bounds).max())

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        residuals = np.empty_like(scores)
        losses = self._split.map(partial(kernels.segments.evaluate, self, scores, residuals))
        return sum(losses), residuals

    def linearise(
        self, residuals: Floats, changes: Floats, out: Floats, add_residuals: bool
    ) -> Floats:
        kernel = kernels.segments.hessian_product
        self._split.map(partial(kernel, self, residuals, changes, out, add_residuals))
        return out

    def clip(self, residuals: Floats) -> Floats:
        self._split.map(partial(kernels.segments.clip, self, residuals))
        return residuals

    def entropy(self, residuals: Floats, scale: float) -> float:
        return sum(self._split.map(partial(kernels.segments.entropy, self, residuals, scale)))

    def probabilities(self, residuals: Floats, rows: slice = slice(None)) -> Floats:
        targets = self.targets.reshape(residuals.shape)[rows]
        return np.maximum(residuals[rows] + targets, self.least * targets)

    def variances(self, residuals: Floats) -> Floats:
        """p * (1 - p), accurate where p is nearly 1."""
        rest = (1 - self.targets.reshape(residuals.shape)) - residuals
        return self.probabilities(residuals) * np.maximum(rest, self.least * np.abs(residuals))

    def margins(self, scores: Floats) -> Floats:
        """How far each anchor leads the others. A lead over one that has a target earns nothing."""
        leads = np.repeat(scores.ravel()[self.anchors], np.diff(self.bounds)) - scores.ravel()
        return np.delete(np.where(self.targets > 0, 0, leads), self.anchors)

    @cached_property
    def _split(self) -> Split:
        return Groups(self.bounds).split(self.n_threads)
