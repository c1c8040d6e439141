"""Moves residuals until they put no force on the weights that have no penalty."""

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.training import cholesky, products
from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.problem import Problem

MOST_STEPS = 12


def balance(free: Problem, residuals: Floats) -> bool:
    """`free` is the problem of the free columns. Says whether it could.

    The move is the one that Newton's step in those columns predicts. That is linear, so it lands
    exactly, unless it must be clipped. A weight with a bound on one side may be pushed that way.
    """
    assert isinstance(free.penalty, ShapedPenalty)
    matrix, loss, shape = free.matrix, free.loss, free.penalty.shape
    lengths = np.sqrt(
        np.append(products.squares(matrix, np.ones((matrix.n_rows, 1))), matrix.n_rows)
    )
    is_held = np.zeros((matrix.n_columns + 1, free.width), bool)
    is_held[:-1], is_held[-1] = np.isinf(shape.lower) & np.isinf(shape.upper), free.fit_intercept
    for _ in range(MOST_STEPS):
        gradient = np.vstack([free.gradient(residuals), loss.costs @ residuals])
        noise = 1e-14 * np.linalg.norm(loss.costs[:, None] * residuals) * lengths[:, None]
        is_felt = np.abs(gradient) > noise
        is_held[:-1] |= is_felt[:-1] & np.isinf(shape.reach(gradient[:-1]))
        if not (is_felt & is_held).any():
            return True
        held, step = np.flatnonzero(is_held), np.zeros_like(gradient)
        hessian = loss.hessian(matrix, residuals)[np.ix_(held, held)]
        step.flat[held] = -cholesky.solve(hessian, gradient.flat[held])
        changes = products.scores(matrix, step[:-1], step[-1])
        residuals[:] = loss.clip(loss.predicted(residuals, changes, changes))
    return False
