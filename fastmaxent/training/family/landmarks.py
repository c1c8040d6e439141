"""Finds the rows that a kernel machine must keep."""

import numpy as np
from scipy.linalg import cho_solve, lapack

from fastmaxent.core.types import Floats, Integers
from fastmaxent.model.model import Model

NEGLIGIBLE = 1e-13  # a landmark that the others explain but for this share adds only rounding


def pivoted_factor(gram: Floats) -> tuple[Floats, Integers]:
    """L and an order of the rows, in which `gram` was L L'. Each column of L is a needed row's."""
    # With every diagonal entry 1, one long row cannot make the others look negligible.
    lengths = np.sqrt(gram.diagonal().clip(1e-300))
    gram /= lengths
    gram /= lengths[:, None]
    np.fill_diagonal(gram, 1)
    lower, order, rank, _ = lapack.dpstrf(gram.T, NEGLIGIBLE, lower=True, overwrite_a=True)
    order -= 1
    return np.tril(lower[:, :rank]) * lengths[order, None], order


def on_support(
    features: Floats, labels: Integers, linear: Model, support: Integers
) -> tuple[Integers, Floats]:
    """Some rows, and weights for the similarities to them that serve as well as an SVM's `linear`.

    Projecting its weights on those rows keeps their scores and cannot raise the penalty. Short of
    the optimum it may bring another row inside a margin, and then that row is kept too. So the
    objective never rises, and the certificate holds.
    """
    first, second = np.triu_indices(len(linear.classes), 1)
    signs = (labels[:, None] == second).astype(np.int8) - (labels[:, None] == first)
    while True:
        own = features[support]
        lower, order = pivoted_factor(own @ own.T)
        own = own[needed := order[: lower.shape[1]]]
        weights = cho_solve((lower[: len(needed)], True), own @ linear.coef.T)
        margins = signs * (features @ (own.T @ weights) + linear.intercept)
        inside = np.flatnonzero(((margins < 1) & (signs != 0)).any(axis=1))
        if np.isin(inside, support).all():
            return support[needed], weights
        support = np.union1d(support, inside)
