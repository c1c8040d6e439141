"""The engine's Hessian, and the rows' gradients, over the coefficients of a Summary.

They are taken on the design's columns, which are centred where rounding would otherwise matter.
"""

from typing import Any

import numpy as np
from scipy import sparse

from fastmaxent.analysis.inference import Curvature
from fastmaxent.core.types import Floats, Integers
from fastmaxent.training import products
from fastmaxent.training.preparation import Prepared
from fastmaxent.training.problem import Point, Problem

NEGLIGIBLE = 1e-12  # of the loss: at full precision, what separated rows have left is less


def filled_places(prepared: Prepared) -> Integers:
    """The design's columns that are not empty."""
    is_filled = products.magnitudes(prepared.problem.matrix) > 0
    if (centres := prepared.design.centres) is not None:  # a constant column is all in its centre
        is_filled |= centres != 0
    return np.flatnonzero(is_filled)


def curvature_at(
    prepared: Prepared,
    point: Point,
    places: Integers,
    base: int,
    amounts: Floats | None,
    is_separated: bool,
) -> Curvature:
    """With the class `base` held at zero. `amounts` weigh the rows for robust errors."""
    problem, width, loss = prepared.problem, prepared.problem.width, prepared.problem.loss
    terms = np.append(problem.matrix.n_columns, places) if problem.fit_intercept else places
    scores = np.delete(np.arange(width), base) if width > 1 else np.arange(1)
    free = (terms[:, None] * width + scores).ravel()

    def hessian(residuals: Floats) -> Floats:
        return prepared.mean_weight * loss.hessian(problem.matrix, residuals)[np.ix_(free, free)]

    residuals, design, scatter = point.residuals, None, None
    if is_separated:
        design = hessian(loss.evaluate(np.zeros_like(point.scores))[1])
        residuals = residuals * (np.abs(residuals) * loss.costs[:, None] > NEGLIGIBLE * point.loss)
    if amounts is not None:
        scatter = _scatter(problem, residuals, amounts, scores)[np.ix_(free, free)]
    return Curvature(hessian(residuals), scatter, _basis(prepared, places, len(scores)), design)


def _scatter(problem: Problem, residuals: Floats, amounts: Floats, scores: Integers) -> Floats:
    """A row's gradient is its residuals times its values, so each pair of scores has a Gram."""
    size = problem.matrix.n_columns + 1
    scatter = np.zeros((size, problem.width, size, problem.width))
    for n_done, k in enumerate(scores):
        others = scores[: n_done + 1]
        signed = np.ascontiguousarray(residuals[:, others] * (amounts * residuals[:, k])[:, None])
        grams = products.grams(problem.matrix, signed.clip(min=0))
        if n_done:  # a Gram takes no negative amounts, so those rows are summed apart
            grams = grams - products.grams(problem.matrix, (-signed).clip(min=0))
        for at, other in enumerate(others):
            scatter[:, k, :, other] = scatter[:, other, :, k] = grams[:, :, at]
    return scatter.reshape(size * problem.width, -1)


def _basis(prepared: Prepared, places: Integers, n_scores: int) -> Any:
    """From the design's weights to the user's, with any intercept first. None if they agree."""
    units, centres = prepared.design.units, prepared.design.centres
    if units is None and centres is None:
        return None
    scales = np.ones(len(places)) if units is None else 1 / units[places]
    basis = sparse.diags_array(
        np.append([1] * prepared.problem.fit_intercept, scales), format="lil"
    )
    if centres is not None:
        basis[0, 1:] = -centres[places]
    return sparse.kron(basis, sparse.eye_array(n_scores), format="csr")
