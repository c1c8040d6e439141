"""A copy by column of those columns that a working set has needed."""

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Integers


class ColumnStore:
    """`columns` is a transposed matrix in float32: its row `slots[j] - 1` is column j."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.slots = np.zeros(matrix.n_columns, np.int32)
        self.bounds = np.zeros(1, np.int64)
        # Room for every column costs only addresses until it is written to.
        self.rows = np.empty(matrix.n_entries, np.int32)
        self.values = None if matrix.values is None else np.empty(matrix.n_entries, np.float32)

    def fetch(self, columns: Integers) -> Matrix:
        """A matrix whose rows are these columns. They may repeat."""
        missing = columns[self.slots[columns] == 0]
        if len(missing):
            self._copy(np.unique(missing))
        slots = self.slots[columns]
        starts, stops = self.bounds[slots - 1], self.bounds[slots]
        n_entries = int((stops - starts).sum())
        matrix = self.matrix
        return Matrix(starts, stops, self.rows, self.values, matrix.n_rows, n_entries, matrix.n_threads)

    def _copy(self, columns: Integers) -> None:
        first = len(self.bounds)
        self.slots[columns] = np.arange(first, first + len(columns))
        chosen = np.zeros(self.matrix.n_columns, bool)
        chosen[columns] = True
        bits = np.packbits(chosen, bitorder="little")
        split = self.matrix.split()
        cursors = np.zeros((split.n_workers, first + len(columns)), np.int64)

        def advance(rows: Integers | None, values: Array | None) -> None:
            split.run(
                lambda worker, start, stop: kernels.transpose.advance(
                    self.matrix, bits, self.slots, cursors[worker], rows, values, start, stop
                )
            )

        advance(None, None)
        counts = cursors[:, first:].T  # within a column, each worker's entries follow the last's
        ends = self.bounds[-1] + counts.cumsum().reshape(counts.shape)
        cursors[:, first:] = (ends - counts).T
        advance(self.rows, self.values)
        self.bounds = np.concatenate([self.bounds, ends[:, -1]])
