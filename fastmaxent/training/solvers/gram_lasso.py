"""Minimises a quadratic, given by its Hessian, plus an elastic net.

Coordinate descent finds which weights are zero but crawls along correlated columns. Cholesky on
the other weights, with their signs held, does not. The two take turns. If they do not finish
soon, the problem is degenerate, and an interior-point method finds the zeros for them.
"""

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.types import Floats
from fastmaxent.training import cholesky
from fastmaxent.training.penalties.elastic_net import Penalty
from fastmaxent.training.solvers.interior import interior_step

TURNS, EASY_TURNS = 12, 4


def lasso_step(
    hessian: Floats, gradient: Floats, weights: Floats, penalty: Penalty, objective: float
) -> Floats:
    """The step to the minimum. Any variables after the weights are intercepts, which go free."""
    n = weights.size
    reduced, pull = hessian[:n, :n].copy(), gradient[:n].copy()
    follow = np.zeros((0, n + 1))
    if len(gradient) > n:  # the intercepts' best step is linear in the weights' step
        follow = -cholesky.solve_intercept(hessian[n:, n:], np.c_[hessian[n:, :n], gradient[n:]])
        reduced += hessian[:n, n:] @ follow[:, :n]
        pull += hessian[:n, n:] @ follow[:, n]
    reduced.flat[:: n + 1] += 1e-13 * hessian.diagonal()[:n] + 1e-250
    step = _minimise(reduced, pull, weights.copy(), penalty, objective) - weights.ravel()
    return np.concatenate([step, follow[:, :n] @ step + follow[:, n]])


def _minimise(
    hessian: Floats, gradient: Floats, table: Floats, penalty: Penalty, objective: float
) -> Floats:
    """More exactly the less there is to gain, so that Newton's method keeps its pace."""
    weights, width = table.ravel(), table.shape[1]
    l1, l2, precision = penalty.l1, penalty.l2, None
    for turn in range(TURNS):
        progress = kernels.gram_descent.sweep(hessian, gradient, weights, l1, l2, 1)
        if precision is None:
            precision = progress * min(max(progress / objective, 1e-8), 1e-2) ** 2
        if progress <= precision:
            break
        if turn and turn % EASY_TURNS == 0 and weights.any():
            _step_inside(hessian, gradient, weights, penalty, max(precision, 1e-13 * objective))
        kernels.gram_descent.sweep(hessian, gradient, weights, l1, l2, 10 + len(weights) // 200)
        if width > 1 and not l2:  # softmax ignores a column's common shift, and L1 wants its median
            table -= np.sort(table, axis=1)[:, [width // 2]]
        _step_on_support(hessian, gradient, weights, penalty)
    return weights


def _step_inside(
    hessian: Floats, gradient: Floats, weights: Floats, penalty: Penalty, precision: float
) -> None:
    """The interior-point step for the weights that are, or may well become, non-zero."""
    near = np.flatnonzero((weights != 0) | (np.abs(gradient) > 0.7 * penalty.l1))
    held, rows = weights[near], hessian[near]
    block = rows[:, near]
    block.flat[:: len(near) + 1] += penalty.l2
    step = interior_step(block, gradient[near] + penalty.l2 * held, held, penalty.l1, precision)
    weights[near] += step
    gradient += step @ rows


def _step_on_support(hessian: Floats, gradient: Floats, weights: Floats, penalty: Penalty) -> None:
    """Newton's step for the non-zero weights, as far as the first that reaches zero."""
    support = np.flatnonzero(weights)
    if not len(support):
        return
    held, rows = weights[support], hessian[support]
    block = rows[:, support]
    block.flat[:: len(support) + 1] += penalty.l2
    step = -cholesky.solve(
        block, gradient[support] + penalty.l2 * held + penalty.l1 * np.sign(held)
    )
    overshoots = -step / held
    if (worst := overshoots.max()) > 1:
        step = np.where(overshoots == worst, -held, step / worst)
    weights[support] += step
    gradient += step @ rows
