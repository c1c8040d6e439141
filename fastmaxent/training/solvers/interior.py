"""A primal-dual interior-point method for a quadratic plus an L1 penalty.

It takes a few dozen factorisations however ill-conditioned or singular the Hessian is. The weights
are u - v, and the optimum has u * (l1 + gradient) = v * (l1 - gradient) = 0 with no negative part.
Newton's method follows those equations with a right side that shrinks towards zero.
"""

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.training import cholesky

MOST_STEPS = 80
SIGNS = np.array([[1.0], [-1.0]])


def interior_step(
    hessian: Floats, gradient: Floats, weights: Floats, l1: float, precision: float
) -> Floats:
    """The step to within `precision` of the minimum. It makes weights tiny, never zero."""
    size = len(weights)
    parts = np.maximum(SIGNS * weights, 0) + np.abs(weights).mean()  # u and v
    slacks = np.full((2, size), l1)
    mismatch, length = gradient.copy(), 0.5  # the gradient, less the one that the slacks imply
    for _ in range(MOST_STEPS):
        products = parts * slacks
        if products.sum() < precision and np.abs(mismatch) @ parts.sum(axis=0) < precision:
            break
        wanted = (max((1 - length) ** 2, 0.05) * products.mean() - products) / slacks
        stiffness = 1 / (parts / slacks).sum(axis=0)
        stiffened = hessian.copy()
        stiffened.flat[:: size + 1] += stiffness
        move = cholesky.solve(stiffened, stiffness * (wanted[0] - wanted[1]) - mismatch)
        slack_moves = SIGNS * stiffness * (wanted[0] - wanted[1] - move)
        part_moves = wanted - parts / slacks * slack_moves
        length = 1 / max(
            1, 1.01 * (-part_moves / parts).max(), 1.01 * (-slack_moves / slacks).max()
        )
        parts += length * part_moves
        slacks += length * slack_moves
        mismatch *= 1 - length
    return parts[0] - parts[1] - weights
