"""The products that training takes with the matrix. Dense ones with many vectors go to BLAS."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Floats
from fastmaxent.core.weights import SparseWeights, Weights

BLOCK = 65_536  # entries of a dense block, which stays in the cache


def scores(matrix: Matrix, weights: Weights, intercept: Floats) -> Floats:
    """matrix @ weights + intercept"""
    if not matrix.is_dense or len(intercept) == 1 or isinstance(weights, SparseWeights):
        return matrix.scores(weights, intercept)
    out = np.empty((matrix.n_rows, len(intercept)))

    def task(start: int, stop: int) -> None:
        for rows, block in _dense_blocks(matrix, start, stop):
            np.add(block @ weights, intercept, out=out[rows])

    matrix.split(len(intercept)).map(task)
    return out


def gradient(
    matrix: Matrix, costs: Floats, residuals: Floats, classes: range | None = None
) -> Floats:
    """matrix.T @ (costs * residuals), for some or all of the classes."""
    first, width = (classes.start, len(classes)) if classes else (0, residuals.shape[1])

    def add_dense(out: Floats, start: int, stop: int) -> None:
        for rows, block in _dense_blocks(matrix, start, stop):
            out += block.T @ (costs[rows, None] * residuals[rows, first : first + width])

    add_any = partial(kernels.products.add_transposed, matrix, costs, residuals, first)
    split = matrix.split(width, scratch=matrix.n_columns * width)
    return split.sum(
        add_dense if matrix.is_dense and width > 1 else add_any, (matrix.n_columns, width)
    )


def squares(matrix: Matrix, amounts: Floats) -> Floats:
    """(matrix ** 2).T @ amounts"""
    width = amounts.shape[1]
    split = matrix.split(width, scratch=matrix.n_columns * width)
    task = partial(kernels.products.add_squares, matrix, amounts)
    return split.sum(task, (matrix.n_columns, width))


def moments(matrix: Matrix, origins: Floats) -> Floats:
    """For each column, its number of entries and their sum of |x - origin|."""
    task = partial(kernels.survey.add_column_moments, matrix, origins)
    return matrix.split(8, scratch=2 * matrix.n_columns).sum(task, (matrix.n_columns, 2)).T


def magnitudes(matrix: Matrix) -> Floats:
    """Each column's sum of |x|."""
    return moments(matrix, np.zeros(matrix.n_columns))[1]


def gram_work(matrix: Matrix, width: int) -> float:
    """The cost of `grams`, in non-zeros visited."""
    if matrix.is_dense:
        return width * matrix.n_entries * (1 + matrix.n_columns / 50)
    sizes = (matrix.stops - matrix.starts) + 4.0
    return float(sizes @ sizes) / 2 * (1 + width / 4)


def grams(matrix: Matrix, amounts: Floats) -> Floats:
    """out[:, :, k] = A.T @ diag(amounts[:, k]) @ A, where A is the matrix and a column of ones.

    No amount may be negative.
    """
    size, width = matrix.n_columns + 1, amounts.shape[1]

    def add_dense(out: Floats, start: int, stop: int) -> None:
        for rows, block in _dense_blocks(matrix, start, stop):
            scaled = np.empty((len(block), size))
            for k, roots in enumerate(np.sqrt(amounts[rows].T)):
                np.multiply(block, roots[:, None], out=scaled[:, :-1])
                scaled[:, -1] = roots
                out[k] += scaled.T @ scaled

    work = gram_work(matrix, width)
    affordable = max(1, int(work / (size * size * width)))
    split = Split(matrix.n_rows, work, min(matrix.n_threads, affordable))
    if matrix.is_dense:
        return split.sum(add_dense, (width, size, size)).transpose(1, 2, 0)
    halves = split.sum(
        partial(kernels.products.add_half_grams, matrix, amounts), (size, size, width)
    )
    halves[np.arange(size), np.arange(size)] /= 2
    return halves + halves.transpose(1, 0, 2)


def _dense_blocks(matrix: Matrix, start: int, stop: int) -> Iterator[tuple[slice, Floats]]:
    assert matrix.values is not None
    table = matrix.values.reshape(-1, matrix.n_columns)
    step = max(min(256, 16 * BLOCK // matrix.n_columns), BLOCK // matrix.n_columns, 1)
    for first in range(start, stop, step):
        rows = slice(first, min(first + step, stop))
        places = matrix.starts[rows] // matrix.n_columns
        block = table[places[0] : places[-1] + 1] if (np.diff(places) == 1).all() else table[places]
        yield rows, block.astype(np.float64, copy=False)
