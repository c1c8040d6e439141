"""Solves with a Hessian that may be badly scaled or singular."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.types import Array, Floats

DAMPINGS = (1e-13, 1e-10, 1e-7, 1e-4, 1.0)  # relative to the diagonal, so scales do not matter


def solve(hessian: Floats, right: Floats) -> Floats:
    return factorised(hessian)(right)


def factorised(hessian: Floats) -> Callable[[Floats], Floats]:
    """Adds the least damping that lets Cholesky through, so a flat direction barely moves."""
    diagonal = hessian.diagonal()
    floor = np.where(diagonal > 1e-250, diagonal, np.inf)  # a weight with no curvature stays put
    damped = hessian.copy()
    for damping in DAMPINGS:
        damped.flat[:: len(damped) + 1] = np.minimum(floor * (1 + damping), 1e300)
        with suppress(np.linalg.LinAlgError):
            return partial(_solve_factorised, np.linalg.cholesky(damped.T))
    return lambda right: (right.T / floor).T


def _solve_factorised(factor: Array, right: Floats) -> Floats:
    kernels.triangular.solve(factor, solution := right.T.copy())
    return solution.T


def solve_intercept(hessian: Floats, right: Floats) -> Floats:
    """Shifting every softmax score changes nothing, so the heaviest class is held still."""
    if len(hessian) > 1:
        heaviest = hessian.diagonal().argmax()
        hessian = hessian.copy()
        hessian[heaviest, heaviest] = 0
    return solve(hessian, right)
