"""Cheap stand-ins for the inverse Hessian. Vectors have a last row for the intercept."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.training import cholesky, products
from fastmaxent.training.problem import Problem

Operator: TypeAlias = Callable[[Floats], Floats]

# The whole diagonal would scatter the many eigenvalues that the penalty alone sets.
DIAGONAL_SHARE = 0.03
DRAWS_A_COLUMN = 8
GRAM_PASSES, GRAM_NUMBERS = 60, 2**25  # the most that the Gram matrices may cost and hold


def affords_grams(problem: Problem) -> bool:
    matrix, (n_columns, width) = problem.matrix, problem.shape
    if width * n_columns**2 > GRAM_NUMBERS:
        return False
    share = min(_n_draws(problem) / matrix.n_rows, 1)
    work = width * (share * products.gram_work(matrix, 1) + n_columns**3 / 100)
    return work < GRAM_PASSES * matrix.work(width)


def preconditioner(problem: Problem, curvatures: Floats, penalty: Floats | float) -> Operator:
    """A Gram matrix for each class, which undoes correlations; or else the diagonal.

    `curvatures` are the rows', and `penalty` is the diagonal of the penalty's Hessian.
    """
    diagonal = np.concatenate([products.squares(problem.matrix, curvatures), [curvatures.sum(0)]])
    diagonal[-1] *= problem.fit_intercept  # a weight without curvature stays put
    is_sampled = affords_grams(problem)
    diagonal *= DIAGONAL_SHARE**2 if is_sampled else DIAGONAL_SHARE  # a sample misses rare columns
    diagonal[:-1] += penalty
    if not is_sampled:
        scales = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=diagonal > 1e-250)
        return partial(np.multiply, scales)
    solvers = []
    for own, floor in zip(curvatures.T, diagonal.T, strict=True):
        gram = _sampled_gram(problem, own)
        gram[np.diag_indices(len(gram))] = (gram.diagonal() + floor) * (floor > 0)
        solvers.append(cholesky.factorised(gram))

    def precondition(gradient: Floats) -> Floats:
        step = np.stack([solve(own) for solve, own in zip(solvers, gradient.T, strict=True)], 1)
        # Softmax ignores a column's common shift, and the optimum has none.
        is_centred = problem.width > 1 and problem.penalty.is_centred
        return step - step.mean(axis=1, keepdims=True) if is_centred else step

    return precondition


def _n_draws(problem: Problem) -> float:
    return max(problem.matrix.n_rows / problem.width, DRAWS_A_COLUMN * problem.matrix.n_columns)


def _sampled_gram(problem: Problem, curvatures: Floats) -> Floats:
    """From rows drawn in proportion to their curvature, since most have next to none."""
    quantum = curvatures.sum() / _n_draws(problem) + 1e-300
    amounts = np.diff(np.floor(curvatures.cumsum() / quantum), prepend=0) * quantum
    rows = np.flatnonzero(amounts)
    return products.grams(problem.matrix.take(rows), amounts[rows, None])[:, :, 0]
