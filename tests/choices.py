"""Seeded candidate sets, and their objective in plain NumPy."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize


class Choices(NamedTuple):
    X: Any
    y: Any
    groups: Any


def choices(n_groups=60, n_columns=8, n_entries=3, overlap=0.0, largest=7, soft=False, seed=0):
    """`overlap` is the share of a row's entries that are in its group's own columns."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), rng.integers(1, largest + 1, n_groups))
    shape = len(groups), n_entries
    common = rng.integers(n_columns, size=(n_groups, n_entries))[groups]
    columns = np.where(rng.random(shape) < overlap, common, rng.integers(n_columns, size=shape))
    values = rng.choice([1.0, 1.0, 2.0, -0.5], shape)
    bounds = np.arange(len(groups) + 1) * n_entries
    X = sp.csr_array((values.ravel(), columns.ravel(), bounds), (len(groups), n_columns))
    X.sum_duplicates()
    utilities = X @ rng.normal(size=n_columns) / 2 + rng.gumbel(size=len(groups))
    p = probabilities(utilities, groups)
    y = rng.poisson(3 * p) if soft else p == largest_in_group(p, groups)
    return Choices(X, y.astype(float), groups)


def largest_in_group(values, groups):
    tops = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(tops, groups, values)
    return tops[groups]


def log_probabilities(scores, groups):
    scores = scores - largest_in_group(scores, groups)
    return scores - np.log(np.bincount(groups, np.exp(scores))[groups])


def probabilities(scores, groups):
    return np.exp(log_probabilities(scores, groups))


def objective(w, data, C, l1_ratio=0.0, offset=0.0):
    loss = -data.y @ log_probabilities(data.X @ w + offset, data.groups)
    return C * loss + l1_ratio * np.abs(w).sum() + (1 - l1_ratio) / 2 * w @ w


def optimum(data, C, l1_ratio=0.0, offset=0.0):
    """By L-BFGS-B on the weights' positive and negative parts."""
    X, y, groups = data

    def value(parts):
        w = np.subtract(*np.split(parts, 2))
        expected = np.bincount(groups, y)[groups] * probabilities(X @ w + offset, groups)
        slope = C * X.T @ (expected - y) + (1 - l1_ratio) * w
        smooth = objective(w, data, C, l1_ratio, offset) - l1_ratio * np.abs(w).sum()
        return smooth + l1_ratio * parts.sum(), np.append(slope, -slope) + l1_ratio

    size, settings = 2 * X.shape[1], {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 5000}
    return minimize(
        value, np.zeros(size), jac=True, bounds=[(0, None)] * size, options=settings
    ).fun
