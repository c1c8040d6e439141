"""A penalty with factors, bounds, groups or a power."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastmaxent.core.types import Floats, Integers
from fastmaxent.core.weights import SparseWeights, Weights, as_array, entries
from fastmaxent.training.penalties.elastic_net import Bend, Conjugate, Penalty
from fastmaxent.training.penalties.shape import Shape

FREE_PULL = 1e300


@dataclass(frozen=True, eq=False)
class ShapedPenalty(Penalty):
    """sum(factors * (l1 * sizes ** power + l2 / 2 * sizes ** 2)), within the bounds"""

    shape: Shape

    @property
    def is_smooth(self) -> bool:
        return not (self.l1 or self.shape.is_bounded)

    @property
    def is_centred(self) -> bool:
        return self.is_smooth

    def take(self, columns: Integers | slice, classes: Integers | None = None) -> Self:
        return replace(self, shape=self.shape.take(columns, classes))

    def value(self, weights: Weights) -> float:
        if isinstance(weights, SparseWeights) and not self.shape.is_grouped:
            columns, classes, values = entries(weights)
            return self.take(columns, classes).value(values)
        return float(self._terms(self.shape, self.shape.sizes(as_array(weights))).sum())

    def bend(self, weights: Floats) -> Bend:
        diagonal = self.l2 * self.shape.factors
        return Bend(diagonal * weights, diagonal)

    def clipped(self, weights: Floats) -> Floats:
        return np.clip(weights, self.shape.lower, self.shape.upper)

    def pulls(self, gradient: Floats) -> Floats:
        shape, factors = self.shape, self.shape.factors
        sizes = shape.sizes(gradient * (shape.reach(gradient) > 0))
        return np.divide(sizes, factors, out=FREE_PULL * np.sign(sizes), where=factors > 0)

    def violations(self, weights: Floats, gradient: Floats) -> Floats:
        factors = self.shape.factors
        pull = gradient + factors * (self.l2 * weights + self.l1 * np.sign(weights))
        excess = np.maximum(np.abs(pull) - self.l1 * factors * (weights == 0), 0)
        return excess * (weights != np.where(pull < 0, self.shape.upper, self.shape.lower))

    def conjugate(self, gradients: Iterable[tuple[range, Floats]]) -> Conjugate:
        """The gradient counts as zero where a free weight could follow it for ever."""
        if self.shape.is_grouped:
            squares = sum(self._pulls_squared(classes, block) for classes, block in gradients)
            return self._conjugate(self.shape, np.sqrt(squares), np.full(1, np.inf))
        parts = []
        for classes, block in gradients:
            shape = self.shape.of_classes(classes)
            parts.append(self._conjugate(shape, np.abs(block), shape.reach(block)))
        shrinkage = min(part.shrinkage for part in parts)
        return Conjugate(sum(p.whole for p in parts), shrinkage, sum(p.shrunk for p in parts))

    def _conjugate(self, shape: Shape, pulls: Floats, reach: Floats) -> Conjugate:
        """The most that weights within their reach can gain from these pulls, less the penalty."""
        power, is_open = shape.power, np.isinf(reach)
        ratios = np.where(is_open, 0, FREE_PULL) * np.sign(pulls)
        np.divide(pulls, shape.factors, out=ratios, where=shape.factors > 0)
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            if power > 1:
                sizes = (ratios / (self.l1 * power)) ** (1 / (power - 1))
            else:
                sizes = np.where(ratios > self.l1, (ratios - self.l1) / self.l2, 0)
            sizes = np.minimum(sizes, reach)
            gains = pulls * sizes - self._terms(shape, sizes)
        gains[np.isnan(gains)] = math.inf
        # Shrunk until no open weight gains, the others gain no more than now.
        largest = np.max(ratios, where=is_open, initial=self.l1)
        shrinkage = self.l1 / largest if self.l1 and power == 1 else 0
        return Conjugate(float(gains.sum()), shrinkage, float(gains.sum(where=~is_open)))

    def _terms(self, shape: Shape, sizes: Floats) -> Floats:
        return shape.factors * (self.l1 * sizes**shape.power + self.l2 / 2 * sizes**2)

    def _pulls_squared(self, classes: range, block: Floats) -> Floats:
        pulls = block * (self.shape.of_classes(classes).reach(block) > 0)
        return np.einsum("jk,jk->j", pulls, pulls)[:, None]
