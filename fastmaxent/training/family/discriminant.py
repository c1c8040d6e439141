"""Fisher's linear discriminant: Gaussian classes that share one covariance, S.

With the classes' means M measured from the overall mean, the weights are S^-1 M. The projection
that best separates the classes lies in their span, so it is a linear function of the scores.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.machine import require_memory
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.settings import within
from fastmaxent.core.types import Array, Floats
from fastmaxent.model.model import Model
from fastmaxent.training import products
from fastmaxent.training.family import class_sums
from fastmaxent.training.family.examples import Examples, contrasted

SINGULAR, RIDGE = 1e-10, 1e-4  # variances, as shares of a column's own
SQUARE_ARRAYS = 4  # held at once, and one more for each thread


class Discriminant(NamedTuple):
    model: Model
    shrinkage: float
    variances: Floats  # between the classes, along each direction of the model's projection


def fit(examples: Examples, shrinkage: float | str) -> Discriminant:
    if shrinkage != "auto" and not within(shrinkage, 0, 1):
        raise ValueError(f"shrinkage must be 'auto' or a number from 0 to 1, not {shrinkage!r}.")
    examples = examples.narrowed().distinct()
    _require_memory(examples.whole, len(examples.targets.classes))
    examples.refuse_vanishing_columns()
    scales, shares = examples.scales(centre=True), examples.shares
    matrix = examples.with_matrix(scales.applied(examples.whole)).matrix
    rates = np.bincount(examples.targets.labels, shares).astype(np.float64)
    with single_threaded_blas(), np.errstate(under="ignore"):
        means = np.zeros((len(rates), matrix.n_columns))
        class_sums.add_sums(matrix, examples.targets.labels, shares, means)
        means /= rates[:, None]
        squares = products.grams(matrix, shares[:, None])[:-1, :-1, 0]
        centre = rates @ means
        variances = squares.diagonal() - centre**2
        varies = variances > 1e-14 * centre**2
        to_unit = varies / np.sqrt(np.where(varies, variances, 1))  # a constant column drops out
        covariance = (squares - (means.T * rates) @ means) * to_unit * to_unit[:, None]
        if isinstance(shrinkage, str):
            shrinkage = _best_shrinkage(covariance, examples.targets.weights.sum() - len(rates))
        diagonal = np.where(varies, covariance.diagonal(), 1)
        covariance *= 1 - shrinkage
        np.fill_diagonal(covariance, diagonal)
        means -= centre
        kernels.triangular.solve(_factor(covariance), weights := means * to_unit)
        weights = np.ascontiguousarray((weights * to_unit).T)
        between = means @ weights
        at_centre = np.log(rates) - between.diagonal() / 2  # the scores there
        projection, spreads = _projection(between, rates, min(len(rates) - 1, matrix.n_columns))
        weights, intercept = contrasted(weights), contrasted(at_centre - centre @ weights)
    scales.undo(weights, intercept)
    projection = np.vstack([projection, (intercept - contrasted(at_centre)) @ projection])
    model = examples.model(weights, intercept, "softmax", projection=projection)
    return Discriminant(model, float(shrinkage), spreads)


def _require_memory(matrix: Matrix, n_classes: int) -> None:
    size = matrix.n_columns
    numbers = (SQUARE_ARRAYS + matrix.n_threads) * size**2 + 4 * n_classes * (size + n_classes)
    cure = "Use LogisticRegression, LeastSquaresClassifier or NaiveBayes."
    purpose = f"A discriminant on {size:,} columns and {n_classes:,} classes"
    require_memory(8 * numbers, purpose, cure)


def _best_shrinkage(covariance: Floats, n_rows: float) -> float:
    """The oracle approximating shrinkage (OAS) of the correlations towards none."""
    kept = covariance.diagonal() > SINGULAR
    deviations = np.sqrt(covariance.diagonal()[kept])
    size = len(deviations)
    squares = np.square(covariance[np.ix_(kept, kept)] / deviations / deviations[:, None]).sum()
    return min(1, (squares + size**2) / max((n_rows + 1) * (squares - size), 1e-300))


def _factor(covariance: Floats) -> Array:
    """A direction without variance within the classes gets a little: it may separate them."""
    with suppress(np.linalg.LinAlgError):
        if (factor := np.linalg.cholesky(covariance)).diagonal().min() ** 2 > SINGULAR:
            return factor
    covariance.flat[:: len(covariance) + 1] += RIDGE
    return np.linalg.cholesky(covariance)


def _projection(between: Floats, rates: Floats, size: int) -> tuple[Floats, Floats]:
    """From M' S^-1 M. The last class lies on the positive side of each direction."""
    roots = np.sqrt(rates)
    variances, vectors = np.linalg.eigh(between * roots * roots[:, None])
    variances, vectors = variances[::-1][:size], vectors[:, ::-1][:, :size]
    variances = np.where(variances > 1e-13 * variances[0], variances, 0)
    signs = np.where(vectors[-1] < 0, -1, 1) * (variances > 0)
    projection = roots[:, None] * vectors * signs / np.sqrt(np.where(variances > 0, variances, 1))
    if len(rates) == 2:  # the one score stands for two, whose mean under `rates` is zero
        projection = np.array([[-rates[1], rates[0]]]) @ projection
    return projection, variances
