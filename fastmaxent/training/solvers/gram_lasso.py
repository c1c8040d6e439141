"""Minimises a quadratic, given by its Hessian, plus an elastic net.

Coordinate descent finds which weights are zero but crawls along correlated columns. Cholesky on
the other weights, with their signs held, does not. The two take turns.
"""

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.types import Floats
from fastmaxent.training import cholesky
from fastmaxent.training.penalty import Penalty

TURNS = 30


def lasso_step(
    hessian: Floats, gradient: Floats, weights: Floats, penalty: Penalty, objective: float
) -> Floats:
    """The step to the minimum. Any variables after the weights are intercepts, which go free."""
    n = len(weights)
    reduced, pull = hessian[:n, :n].copy(), gradient[:n].copy()
    follow = np.zeros((0, n + 1))
    if len(gradient) > n:  # the intercepts' best step is linear in the weights' step
        follow = -cholesky.solve_intercept(hessian[n:, n:], np.c_[hessian[n:, :n], gradient[n:]])
        reduced += hessian[:n, n:] @ follow[:, :n]
        pull += hessian[:n, n:] @ follow[:, n]
    reduced.flat[:: n + 1] += 1e-13 * hessian.diagonal()[:n] + 1e-250
    step = _minimise(reduced, pull, weights.copy(), penalty, objective) - weights
    return np.concatenate([step, follow[:, :n] @ step + follow[:, n]])


def _minimise(
    hessian: Floats, gradient: Floats, weights: Floats, penalty: Penalty, objective: float
) -> Floats:
    """More exactly the less there is to gain, so that Newton's method keeps its pace."""
    first = None
    for _ in range(TURNS):
        progress = kernels.gram_descent.sweep(hessian, gradient, weights, penalty.l1, penalty.l2, 1)
        first = progress if first is None else first
        if progress <= first * min(max((first / objective) ** 2, 1e-16), 1e-4):
            break
        n_sweeps = 10 + len(weights) // 20
        kernels.gram_descent.sweep(hessian, gradient, weights, penalty.l1, penalty.l2, n_sweeps)
        _step_on_support(hessian, gradient, weights, penalty)
    return weights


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
