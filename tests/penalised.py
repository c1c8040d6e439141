"""A SciPy oracle for any convex penalty. It shares no code with fastmaxent."""

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from tests import reference


def class_loss(labels, costs):
    """From scores to the loss and its gradient."""

    def loss(scores):
        pulls = costs[:, None] * reference.residuals(scores, labels)
        return reference.loss(scores, labels, costs), pulls

    return loss


def choice_loss(chosen, size):
    """Of groups of `size` rows, in order."""
    loss = class_loss(chosen, np.ones(len(chosen)))

    def of_rows(scores):
        value, pulls = loss(scores.reshape(-1, size))
        return value, pulls.reshape(-1, 1)

    return of_rows


class Penalised:
    """Takes the estimators' parameters. Weights are columns x width, in the columns' own units."""

    def __init__(self, X, loss, width, offset=0, units=1, **parameters):
        given = parameters.get
        self.X, self.loss, self.width, self.offset = reference.dense(X), loss, width, offset
        self.C, self.grouped = given("C", 1), given("grouped", False)
        self.has_intercept, self.power = given("fit_intercept", True), given("p_norm", 1)
        self.ratio = 1 if "p_norm" in parameters else given("l1_ratio", 0)
        ones = np.ones((self.X.shape[1], 1))
        self.units, self.factors = ones * np.c_[units], ones * np.c_[given("penalty_factor", 1)]
        if np.isinf(self.C):
            self.C, self.factors = 1, 0 * ones
        lower, upper = given("bounds", (None, None))
        self.lower = ones * np.c_[-np.inf if lower is None else lower] * np.ones(width)
        self.upper = ones * np.c_[np.inf if upper is None else upper] * np.ones(width)

    def __call__(self, weights, intercept):
        assert ((self.lower <= weights) & (weights <= self.upper)).all()
        sizes = self._sizes(weights * self.units)
        terms = self.ratio * sizes**self.power + (1 - self.ratio) / 2 * sizes**2
        scores = self.X @ weights + intercept + self.offset
        return self.C * self.loss(scores)[0] + (self.factors * terms).sum()

    def of(self, model):
        return self(model.coef.T, model.intercept)

    def _sizes(self, weights):
        return np.linalg.norm(weights, axis=1, keepdims=True) if self.grouped else np.abs(weights)

    def optimum(self):
        """By L-BFGS-B, on two arrays a and b that make the objective smooth.

        The weights are a - b with neither negative. For the group lasso they are a * b with one b
        a column, since the least (|a| ** 2 + b ** 2) / 2 is then their length.
        """
        A, (n_columns, width) = self.X / self.units.T, self.lower.shape
        is_product, n = self.grouped and self.power == 1, n_columns * width
        l1, l2, power = self.ratio * self.factors, (1 - self.ratio) * self.factors, self.power

        def unpacked(x):
            a, b = x[:n].reshape(-1, width), x[n:-width].reshape(n_columns, -1)
            return a, b, a * b if is_product else a - b, x[-width:] * self.has_intercept

        def smooth(x):
            a, b, weights, intercept = unpacked(x)
            loss, pulls = self.loss(A @ weights + intercept + self.offset)
            value = self.C * loss + (l2 / 2 * weights**2).sum()
            slopes = self.C * A.T @ pulls + l2 * weights
            if is_product:
                value += ((l1 * a**2).sum() + (l1 * b**2).sum()) / 2
                parts = slopes * b + l1 * a, (slopes * a).sum(axis=1, keepdims=True) + l1 * b
            else:
                sizes = self._sizes(a + b) + 1e-100
                value += (l1 * sizes**power).sum()
                rises = l1 * power * sizes ** (power - 2) * (a + b if self.grouped else sizes)
                parts = rises + slopes, rises - slopes
            last = self.C * pulls.sum(axis=0) * self.has_intercept
            return value, np.concatenate([*parts, last], axis=None)

        lower, upper = (self.lower * self.units).ravel(), (self.upper * self.units).ravel()
        if is_product:
            limits = [*zip(lower, upper, strict=True), *[(1e-9, None)] * n_columns]
        else:
            limits = [(0, most) for most in (*upper, *-lower)]
        x = np.r_[np.zeros(n), np.full(len(limits) - n, float(is_product)), np.zeros(width)]
        settings = {"ftol": 0, "gtol": 1e-9, "maxiter": 5000, "maxcor": 20}
        limits += [(None, None)] * width
        with threadpool_limits(1):
            x = minimize(smooth, x, method="L-BFGS-B", jac=True, bounds=limits, options=settings).x
        _, _, weights, intercept = unpacked(x)
        return self(np.clip(weights / self.units, self.lower, self.upper), intercept)
