"""Sums over the rows of each class. One thread takes a class in order, so bits never vary."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Floats, Integers

Adder = Callable[[Matrix, Floats, Floats, int, int], None]


def add_sums(matrix: Matrix, labels: Integers, costs: Floats, out: Floats) -> None:
    """out[k] += the rows of class k, times their costs."""
    ones = np.ones((matrix.n_rows, 1))

    def add(rows: Matrix, costs: Floats, sums: Floats, start: int, stop: int) -> None:
        kernels.products.add_transposed(rows, costs, ones, 0, sums[:, None], start, stop)

    _by_class(add, matrix, labels, costs, out)


def add_moments(matrix: Matrix, labels: Integers, costs: Floats, out: Floats) -> None:
    """out[k] is the weight, mean and sum of squared deviations of each column's stored entries."""
    _by_class(kernels.moments.add_moments, matrix, labels, costs, out)


def _by_class(add: Adder, matrix: Matrix, labels: Integers, costs: Floats, out: Floats) -> None:
    order = np.argsort(labels.astype(np.min_scalar_type(len(out))), kind="stable")  # a radix sort
    bounds = np.append(0, np.bincount(labels, minlength=len(out)).cumsum())

    def task(start: int, stop: int) -> None:
        for k in range(start, stop):
            own = matrix.take(rows := order[bounds[k] : bounds[k + 1]])
            Split(own.n_rows, own.work(), n_threads=1).map(partial(add, own, costs[rows], out[k]))

    Split(len(out), 2 * matrix.work(), matrix.n_threads).map(task)
