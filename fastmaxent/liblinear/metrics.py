"""LIBLINEAR's three measures of predictions."""

import math
from typing import Any

import numpy as np

from fastmaxent.core.types import Floats


class Tally:
    """Gathers blocks of labels and predictions, in constant memory."""

    def __init__(self) -> None:
        self.n_rows = self.n_right = 0
        self.squared_error = 0.0
        self.sums, self.products = np.zeros(2), np.zeros((2, 2))

    def add(self, labels: Floats, predictions: Floats) -> "Tally":
        if len(labels):
            pairs = np.array([labels, predictions], np.float64)
            self.n_right += int(np.count_nonzero(pairs[0] == pairs[1]))
            self.squared_error += float(np.square(pairs[0] - pairs[1]).sum())
            if not self.n_rows:
                self.origin = pairs[:, :1].copy()  # sums about zero would cancel in the variance
            pairs -= self.origin
            self.n_rows += len(labels)
            self.sums += pairs.sum(axis=1)
            self.products += np.einsum("ai,bi->ab", pairs, pairs)
        return self

    @property
    def accuracy(self) -> float:
        return 100 * _ratio(self.n_right, self.n_rows)

    @property
    def mean_squared_error(self) -> float:
        return _ratio(self.squared_error, self.n_rows)

    @property
    def squared_correlation(self) -> float:
        spread = self.n_rows * self.products - np.outer(self.sums, self.sums)
        return _ratio(spread[0, 1], spread[0, 0]) * _ratio(spread[0, 1], spread[1, 1])

    @property
    def measures(self) -> tuple[float, float, float]:
        return self.accuracy, self.mean_squared_error, self.squared_correlation

    def summary(self, is_regression: bool) -> str:
        """As `predict` prints it."""
        if is_regression:
            return (
                f"Mean squared error = {self.mean_squared_error:g} (regression)\n"
                f"Squared correlation coefficient = {self.squared_correlation:g} (regression)"
            )
        return f"Accuracy = {self.accuracy:g}% ({self.n_right}/{self.n_rows})"


def evaluations(ty: Any, pv: Any, useScipy: bool = True) -> tuple[float, float, float]:
    """The percentage of `pv` that equals `ty`, the mean squared error and the squared correlation.

    `useScipy` chooses between two ways to the same result in LIBLINEAR, and has no effect.
    """
    if len(ty) != len(pv):
        raise ValueError(f"There are {len(ty)} true values, but {len(pv)} predictions.")
    return Tally().add(np.asarray(ty), np.asarray(pv)).measures


def _ratio(above: float, below: float) -> float:
    return float(above / below) if below else math.nan
