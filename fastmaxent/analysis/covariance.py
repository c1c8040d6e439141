"""The covariance of maximum-likelihood estimates, from a Hessian that may be singular."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Floats, Integers

FLAT = 1e-11  # a coefficient that keeps less of its curvature, given the others, has none
INVOLVED = 1e-5  # a smaller part in a flat direction is rounding
COPIES = 7  # the most arrays of the Hessian's size that are held at once


class Inverse(NamedTuple):
    """The inverse is right for the coefficients that no flat direction moves."""

    matrix: Floats
    flat: Floats  # a column for each direction in which the likelihood does not change

    @property
    def rank(self) -> int:
        return self.flat.shape[0] - self.flat.shape[1]


def require_room(n_coefficients: int) -> None:
    """Call it before making the Hessian."""
    require_memory(
        8 * COPIES * n_coefficients**2,
        f"The Hessian for the standard errors of {n_coefficients:,} coefficients",
    )


def inverted(hessian: Floats) -> Inverse:
    """By Cholesky's method with pivoting, at a unit diagonal so that scales do not matter."""
    size, diagonal = len(hessian), hessian.diagonal()
    scales = np.where(diagonal > 0, diagonal, 1) ** -0.5
    factor, order, rank, _ = lapack.dpstrf((hessian * scales * scales[:, None]).T, FLAT)
    kept, spare = order[:rank] - 1, order[rank:] - 1
    inverse, flat = np.zeros((size, size)), np.zeros((size, len(spare)))
    flat[spare, np.arange(len(spare))] = 1
    if rank:
        upper = np.triu(lapack.dpotri(factor[:rank, :rank])[0])
        inverse[np.ix_(kept, kept)] = upper + np.triu(upper, 1).T
        flat[kept] = -solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
    flat[np.abs(flat) < INVOLVED] = 0
    return Inverse(inverse * scales * scales[:, None], flat * scales[:, None])


def moved(flat: Floats, basis: Any) -> Any:
    """A sparse mask of the coefficients, `basis @ x`, that each flat direction x moves."""
    return sparse.csc_array(np.abs(basis @ flat) > 1e-9 * (abs(basis) @ np.abs(flat)))


def linked_sets(moves: Any) -> list[Integers]:
    """The rows of such a mask that have an entry, in sets that share no direction."""
    _, sets = sparse.csgraph.connected_components(moves @ moves.T)
    rows = np.unique(moves.nonzero()[0])
    return [rows[sets[rows] == number] for number in dict.fromkeys(sets[rows].tolist())]
