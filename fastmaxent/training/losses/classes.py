"""What the losses share whose residuals are probabilities minus one-hot labels."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Floats, Integers
from fastmaxent.training import products
from fastmaxent.training.losses.base import Loss

BLOCK = 32_768  # numbers in a temporary that stays in the cache


@dataclass(frozen=True, eq=False)
class Labelled:
    labels: Integers


@dataclass(frozen=True, eq=False)
class ClassLoss(Loss, Labelled):
    n_classes: int

    @property
    def strata(self) -> Integers:
        return self.labels

    @abstractmethod
    def couplings(self, residuals: Floats, rows: slice = slice(None)) -> Floats:
        """In a row's Hessian, classes k and l pull together with the product of their couplings."""

    def take(self, rows: Integers) -> Self:
        return replace(self, labels=self.labels[rows], costs=self.costs[rows])

    def clip(self, residuals: Floats) -> Floats:
        self._split.map(lambda a, b: kernels.losses.clip(self.labels[a:b], residuals[a:b]))
        return residuals

    def hessian(self, matrix: Matrix, residuals: Floats) -> Floats:
        size, width = matrix.n_columns + 1, self.width
        if width == 1:
            return super().hessian(matrix, residuals)
        hessian = np.zeros((size, width, size, width))
        couplings = self.couplings(residuals)
        for k in range(1, width):
            amounts = couplings[:, :k] * (self.costs * couplings[:, k])[:, None]
            grams = products.grams(matrix, amounts)
            hessian[:, k, :, :k] = -grams
            hessian[:, :k, :, k] = -grams.transpose(0, 2, 1)
        for k in range(width):
            hessian[:, k, :, k] = -hessian[:, k].sum(axis=2)
        return hessian.reshape(size * width, -1)

    def intercept_hessian(self, residuals: Floats) -> Floats:
        if self.width == 1:
            return super().intercept_hessian(residuals)

        def add_products(out: Floats, start: int, stop: int) -> None:
            step = max(256, BLOCK // self.width)
            for first in range(start, stop, step):
                rows = slice(first, min(first + step, stop))
                block = self.couplings(residuals, rows)
                block *= np.sqrt(self.costs[rows, None])
                out -= block.T @ block

        split = Split(len(residuals), residuals.size * (2 + self.width / 20), self.n_threads)
        hessian = split.sum(add_products, (self.width, self.width))
        # Each row sums to zero, which gives the diagonal without cancellation.
        np.fill_diagonal(hessian, 0)
        np.fill_diagonal(hessian, -hessian.sum(axis=1))
        return hessian

    def probabilities(self, residuals: Floats, rows: slice = slice(None)) -> Floats:
        """Those of some rows, when each class has a score."""
        labels = self.labels[rows]
        probabilities = np.array(residuals[rows])
        probabilities[np.arange(len(labels)), labels] += 1
        return probabilities
