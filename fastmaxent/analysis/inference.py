"""From a likelihood at its maximum to a Summary. Nothing here knows the kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from fastmaxent.analysis.covariance import inverted, linked_sets, moved
from fastmaxent.analysis.summary import Summary
from fastmaxent.core.types import Array, Floats, Integers

SETS_NAMED, TERMS_NAMED = 10, 12
PENALISED = (
    "A penalty shrinks the coefficients, so standard errors, p-values, intervals, AIC and BIC "
    "would mislead. To get them, fit without one: C=float('inf'), or -C inf in the command."
)
SEPARATED = (
    "The data show complete separation: the features predict every row without error, so the "
    "best coefficients are infinite and these have an arbitrary size. There are no standard "
    "errors. Use fewer features or more rows, or a finite C to predict."
)


@dataclass(frozen=True, eq=False)
class Curvature:
    """Sums over the observations, at the maximum, in coordinates of the caller's choice.

    hessian : of the negative log-likelihood.
    scatter : the outer products of the observations' gradients. It makes the errors robust.
    basis : a sparse matrix from these coordinates to `coefficients.ravel()`, if they differ.
    design : for separated data, whose `hessian` leaves out what is predicted without error:
        the Hessian at a point where no probability is extreme.
    """

    hessian: Floats
    scatter: Floats | None = None
    basis: Any = None
    design: Floats | None = None


def with_errors(estimates: Summary, curvature: Curvature) -> Summary:
    """Adds the covariance, the number of free coefficients, and notes on those that lack errors."""
    basis = curvature.basis
    basis = sparse.eye_array(len(curvature.hessian), format="csr") if basis is None else basis
    inverse = inverted(curvature.hessian)
    design = inverse if curvature.design is None else inverted(curvature.design)
    covariance = inverse.matrix
    if curvature.scatter is not None:
        covariance = covariance @ curvature.scatter @ covariance
    covariance = basis @ (basis @ covariance).T

    collinear = moved(design.flat, basis)
    is_loose = moved(inverse.flat, basis).sum(axis=1) > 0
    covariance[is_loose] = covariance[:, is_loose] = np.nan
    notes = _collinearity(estimates, collinear)
    if inverse.rank < design.rank:
        # Of a collinear set, only a column with no curvature at all is surely to blame.
        is_alone = abs(basis) @ (curvature.hessian.diagonal() == 0) > 0
        notes.append(_separation(estimates, is_loose & (is_alone | (collinear.sum(axis=1) == 0))))
    return replace(
        estimates,
        covariance=covariance,
        is_robust=curvature.scatter is not None,
        n_parameters=design.rank,
        notes=(*estimates.notes, *notes),
    )


def _collinearity(estimates: Summary, moves: Any) -> list[str]:
    # Every class repeats the same sets.
    sets = list(dict.fromkeys(listed(_names(estimates, rows)) for rows in linked_sets(moves)))
    if not sets:
        return []
    more = f"; and {len(sets) - SETS_NAMED:,} more sets" if len(sets) > SETS_NAMED else ""
    return [
        f"Collinear columns: {'; '.join(sets[:SETS_NAMED])}{more}. The data cannot tell the "
        "coefficients of a set apart, so they are arbitrary and have no standard errors. "
        "Drop columns until none follows from the others."
    ]


def _separation(estimates: Summary, is_separating: Array) -> str:
    names = _names(estimates, np.flatnonzero(is_separating))
    return (
        f"The data show separation by {listed(names) or 'the collinear columns'}: some rows are "
        "predicted without error, so the best coefficients are infinite. Those shown have an "
        "arbitrary size and no standard errors. Merge rare levels, or drop those columns."
    )


def _names(estimates: Summary, places: Integers) -> Sequence[str]:
    return [estimates.names[term] for term in np.unique(places // len(estimates.outcomes))]


def listed(names: Sequence[str], count: int | None = None) -> str:
    """The first of `count` names."""
    n_more = (len(names) if count is None else count) - TERMS_NAMED
    return ", ".join(map(repr, names[:TERMS_NAMED])) + f" and {n_more:,} more" * (n_more > 0)
