"""The objective that judges every entrant, in plain NumPy: it shares no code with any of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax, xlogy

from fastmaxent.core.types import Array, Floats, Integers

Solution = tuple[Array, Array]  # coefficients (classes x features), intercepts


@dataclass(frozen=True)
class Problem:
    """C * sum(log loss) + l1_ratio * |W|_1 + (1 - l1_ratio) / 2 * |W|_2^2"""

    X: Any
    y: Integers
    C: float
    l1_ratio: float
    intercept: bool

    @property
    def binary(self) -> bool:
        return int(self.y.max()) == 1

    def objective(self, coef: Array, intercept: Array) -> float:
        scores = self._scores(coef, intercept)
        losses = logsumexp(scores - scores[np.arange(len(self.y)), self.y, None], axis=1)
        W = np.asarray(coef, np.float64)
        penalty = self.l1_ratio * np.abs(W).sum() + (1 - self.l1_ratio) / 2 * np.vdot(W, W)
        return float(self.C * losses.sum() + penalty)

    def lower_bound(self, coef: Array, intercept: Array) -> float:
        """The dual value at these coefficients' residuals. Useful only very near the optimum."""
        scores = self._scores(coef, intercept)
        observed = np.eye(scores.shape[1])[self.y]
        predicted = softmax(scores, axis=1)
        if self.intercept:  # a dual point must then match the class totals
            for _ in range(8):
                totals = predicted.sum(axis=0)
                hessian = np.diag(totals) - predicted.T @ predicted
                scores += np.linalg.lstsq(hessian, observed.sum(axis=0) - totals, rcond=1e-12)[0]
                predicted = softmax(scores, axis=1)
            if not np.allclose(predicted.sum(axis=0), observed.sum(axis=0), rtol=1e-9, atol=0):
                return -np.inf
        residuals = (observed - predicted)[:, int(self.binary) :]
        pull = np.abs(self.C * (self.X.T @ residuals))
        if self.l1_ratio == 1:
            predicted = observed + (predicted - observed) / max(1, pull.max())
            conjugate = 0.0
        else:
            conjugate = (np.maximum(pull - self.l1_ratio, 0) ** 2).sum() / (2 - 2 * self.l1_ratio)
        return float(-self.C * xlogy(predicted, predicted).sum() - conjugate)

    def _scores(self, coef: Array, intercept: Array) -> Floats:
        """A column for each class: with two, the first is zero."""
        scores = self.X @ np.atleast_2d(np.asarray(coef, np.float64)).T + np.ravel(intercept)
        return np.hstack([np.zeros_like(scores), scores]) if self.binary else scores
