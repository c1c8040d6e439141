"""The two hot loops that make up a pass over the matrix, and the memory that bounds them."""

from typing import Any, NamedTuple

import numpy as np

from benchmarks.measure import best_seconds
from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.checks import checked_matrix
from fastmaxent.core.threads import Split
from fastmaxent.training import products

REPEATS = 5


class Traffic(NamedTuple):
    n_bytes: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.n_bytes / self.seconds


def hot_loops(X: Any, n_classes: int, n_threads: int) -> dict[str, Traffic]:
    """Each array counts once, however often the loop returns to it: the least traffic possible."""
    matrix = checked_matrix(X, n_threads).matrix
    width = 1 if n_classes == 2 else n_classes
    rng = np.random.default_rng(0)
    weights, intercept = rng.random((matrix.n_columns, width)), np.zeros(width)
    residuals, costs = rng.random((matrix.n_rows, width)), np.ones(matrix.n_rows)
    # Scores read the weights and write a row's worth; the gradient does the reverse.
    arrays = matrix.starts, matrix.columns, matrix.values, weights, residuals
    n_bytes = sum(array.nbytes for array in arrays if array is not None)
    with single_threaded_blas():
        scores = best_seconds(lambda: products.scores(matrix, weights, intercept), REPEATS)
        gradient = best_seconds(lambda: products.gradient(matrix, costs, residuals), REPEATS)
    return {
        "scores": Traffic(n_bytes, scores),
        "gradient": Traffic(n_bytes + costs.nbytes, gradient),
    }


def sequential_read(n_bytes: int, n_threads: int) -> Traffic:
    """A vectorised maximum does too little arithmetic to be bound by anything but memory."""
    numbers = np.ones(n_bytes // 4, np.int32)
    split = Split(len(numbers), len(numbers), n_threads)

    def read() -> None:
        split.map(lambda start, stop: numbers[start:stop].max())

    return Traffic(numbers.nbytes, best_seconds(read, REPEATS))
