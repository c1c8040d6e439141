"""Solves with a Hessian that may be badly scaled or singular."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from fastmaxent.core.types import Floats

DAMPINGS = (1e-13, 1e-10, 1e-7, 1e-4, 1.0)  # relative to the diagonal, so scales do not matter


def solve(hessian: Floats, right: Floats) -> Floats:
    return factorised(hessian)(right)


def factorised(hessian: Floats) -> Callable[[Floats], Floats]:
    """Adds the least damping that lets Cholesky through, so a flat direction barely moves."""
    diagonal = hessian.diagonal()
    floor = np.where(diagonal > 1e-250, diagonal, np.inf)  # a weight with no curvature stays put
    for damping in DAMPINGS:
        damped = hessian.copy()
        damped.flat[:: len(damped) + 1] = np.minimum(floor * (1 + damping), 1e300)
        factor, failed = dpotrf(damped.T, lower=True, clean=False, overwrite_a=True)
        if not failed:
            break
    else:
        return lambda right: (right.T / floor).T
    return lambda right: dpotrs(factor, right, lower=True)[0]


def solve_intercept(hessian: Floats, right: Floats) -> Floats:
    """Shifting every softmax score changes nothing, so the heaviest class is held still."""
    if len(hessian) > 1:
        heaviest = hessian.diagonal().argmax()
        hessian = hessian.copy()
        hessian[heaviest, heaviest] = 0
    return solve(hessian, right)
