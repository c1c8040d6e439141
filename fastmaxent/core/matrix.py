"""The view of a matrix that the kernels read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.core.weights import SparseWeights, Weights


@dataclass(frozen=True, eq=False)
class Matrix:
    """Row i is the entries from `starts[i]` to `stops[i]`, in arrays that may be the caller's.

    The kernels trust it: users' matrices come through `checks.checked_matrix`.
    """

    starts: Integers
    stops: Integers
    columns: Integers | None  # None: every row is dense
    values: Array | None  # float32 or float64; None: all ones
    n_columns: int
    n_entries: int
    n_threads: int

    @property
    def n_rows(self) -> int:
        return len(self.starts)

    @property
    def is_dense(self) -> bool:
        return self.columns is None

    def take(self, rows: Integers | slice) -> Matrix:
        """A view of some rows. No entry is copied."""
        starts, stops = self.starts[rows], self.stops[rows]
        return replace(self, starts=starts, stops=stops, n_entries=int((stops - starts).sum()))

    def select(self, chosen: Integers, n_spare: int = 0) -> Matrix:
        """A copy of some columns, and then `n_spare` empty ones."""
        n_columns, bounds = len(chosen) + n_spare, np.zeros(self.n_rows + 1, np.int64)
        values: Array | None
        if self.columns is None:
            assert self.values is not None
            table = self.values.reshape(-1, self.n_columns)
            table = table[np.ix_(self.starts // self.n_columns, chosen)]
            values, columns = np.pad(table, ((0, 0), (0, n_spare))).ravel(), None
            bounds[1:] = n_columns * np.arange(1, self.n_rows + 1)
        else:
            places = np.full(self.n_columns, -1, np.int32)
            places[chosen] = np.arange(len(chosen))
            columns = np.empty(self.n_entries, np.int32)  # the pages past the end stay untouched
            values = None if self.values is None else np.empty(self.n_entries)
            task = partial(kernels.selection.select, self, places, bounds, columns, values)
            Split(self.n_rows, self.work(), 1).map(task)
            columns = columns[: bounds[-1]]
            values = None if values is None else values[: bounds[-1]]
        arrays = bounds[:-1], bounds[1:], columns, values
        return Matrix(*arrays, n_columns, int(bounds[-1]), self.n_threads)

    def canonical(self) -> Matrix:
        """A copy of a whole sparse matrix, with each row sorted and its repeats added up."""
        assert self.columns is not None
        bounds, columns = np.append(0, self.stops), self.columns.copy()
        values = np.ones(len(columns)) if self.values is None else self.values.astype(np.float64)
        kernels.canonical.sort_and_sum(bounds, columns, values)
        size = int(bounds[-1])
        arrays = bounds[:-1], bounds[1:], columns[:size], values[:size]
        return Matrix(*arrays, self.n_columns, size, self.n_threads)

    def work(self, width: int = 1) -> float:
        """The cost of one product with `width` vectors, in non-zeros visited."""
        return (self.n_entries * (0.4 if self.is_dense else 1) + 4 * self.n_rows) * (1 + width / 8)

    def split(self, width: int = 1, scratch: int = 0) -> Split:
        """Ranges of rows for such a product. Each worker must repay its own `scratch` numbers."""
        affordable = max(1, int(self.work(width) / (3 * scratch + 1)))
        return Split(self.n_rows, self.work(width), min(self.n_threads, affordable))

    def squared_lengths(self) -> Floats:
        """Those of the rows."""
        lengths = np.empty(self.n_rows)
        self.split().map(partial(kernels.survey.survey, self, lengths))
        return lengths

    def scores(self, weights: Weights, intercept: Floats) -> Floats:
        """self @ weights + intercept"""
        sparse = isinstance(weights, SparseWeights)
        kernel = kernels.products.score_sparse if sparse else kernels.products.score
        out = np.empty((self.n_rows, len(intercept)))
        self.split(len(intercept)).map(partial(kernel, self, weights, intercept, out))
        return out
