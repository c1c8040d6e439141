"""The SVMs' objectives in plain NumPy, and their optima from SciPy's SLSQP. For small problems."""

from itertools import combinations

import numpy as np
from scipy.optimize import minimize

from tests.reference import dense


class Hinges:
    """The penalty plus C * sum(weight * max(0, shortfalls) ** power), with a row's worst shortfall.

    Parameters are of shape (columns + 1, width), with the intercept last. A shortfall is
    1 - lead @ parameters.ravel(), for each of the row's `leads`.
    """

    def __init__(self, X, contrasts, costs, power, l1_ratio, fit_intercept):
        A = np.c_[X, np.full(len(X), float(fit_intercept))]
        self.leads = np.einsum("ij,irk->irjk", A, contrasts).reshape(*contrasts.shape[:2], -1)
        self.n_penalised = X.shape[1] * contrasts.shape[2]
        self.costs, self.power, self.l1, self.l2 = costs, power, l1_ratio, 1 - l1_ratio

    def shortfalls(self, parameters):
        return (1 - self.leads @ parameters.ravel()).max(axis=1)

    def __call__(self, parameters):
        weights = parameters.ravel()[: self.n_penalised]
        penalty = self.l1 * np.abs(weights).sum() + self.l2 / 2 * weights @ weights
        return penalty + self.costs @ np.maximum(self.shortfalls(parameters), 0) ** self.power

    def optimum(self):
        """A quadratic programme in the parameters' positive and negative parts, and the slacks."""
        n_rows, n_rivals, size = self.leads.shape
        leads = self.leads.reshape(-1, size)
        margins = np.c_[leads, -leads, np.eye(n_rows).repeat(n_rivals, axis=0)]
        penalised = np.tile(np.arange(size) < self.n_penalised, 2)
        linear = np.r_[self.l1 * penalised, self.costs * (self.power == 1)]
        square = np.r_[self.l2 * penalised, 2 * self.costs * (self.power == 2)]
        found = minimize(
            lambda x: (x @ (linear + square * x / 2), linear + square * x),
            np.r_[np.zeros(2 * size), np.ones(n_rows)],
            jac=True,
            method="SLSQP",
            bounds=[(0, None)] * len(linear),
            constraints={
                "type": "ineq",
                "fun": lambda x: margins @ x - 1,
                "jac": lambda _: margins,
            },
            options={"ftol": 1e-12, "maxiter": 500},
        )
        return self(found.x[:size] - found.x[size : 2 * size])


def problems(svm, X, y, sample_weight=None):
    """Each problem that a fitted LinearSVM stands for: its rows, objective and parameters."""
    X, (classes, labels) = dense(X), np.unique(y, return_inverse=True)
    costs = svm.C * (np.ones(len(X)) if sample_weight is None else sample_weight)
    parameters, k, everyone = np.c_[svm.coef_, svm.intercept_].T, len(classes), np.arange(len(X))
    penalty, power = (svm.l1_ratio, svm.fit_intercept), 1 if svm.loss == "hinge" else 2
    if svm.multiclass == "crammer_singer":
        rivals = (labels[:, None] + np.arange(1, k)) % k
        contrasts = np.eye(k)[labels, None] - np.eye(k)[rivals]
        return [(everyone, Hinges(X, contrasts, costs, 1, *penalty), parameters)]
    if svm.multiclass == "ovo" or k == 2:
        sides = [
            (np.flatnonzero(np.isin(labels, two)), two[1]) for two in combinations(range(k), 2)
        ]
    else:
        sides = [(everyone, own) for own in range(k)]
    found = []
    for (rows, own), column in zip(sides, parameters.T, strict=True):
        signs = np.where(labels[rows] == own, 1.0, -1.0)[:, None, None]
        found.append((rows, Hinges(X[rows], signs, costs[rows], power, *penalty), column))
    return found


def value(*arguments):
    return sum(objective(parameters) for _, objective, parameters in problems(*arguments))


def optimum(*arguments):
    return sum(objective.optimum() for _, objective, _ in problems(*arguments))
