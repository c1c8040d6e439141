"""Renumbers a sparse matrix's columns so that the empty ones cost nothing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Integers


def used_columns(columns: Integers, n_columns: int) -> Integers:
    """The distinct `columns`, ascending."""
    if n_columns > 16 * len(columns):
        ordered = np.sort(columns)  # np.unique hashes, which is several times slower
        return ordered[np.diff(ordered, prepend=-1) > 0]
    marks = np.zeros(n_columns, np.uint8)
    kernels.survey.mark_columns(columns, marks)
    return np.flatnonzero(marks.view(bool)).astype(np.int32)


class ColumnMap:
    """Gives the `kept` columns the places 0, 1, ..., and all the others one last, spare place.

    A column's high bits name a bucket of `kept` to search, so memory follows the kept columns.
    """

    def __init__(self, kept: Integers, n_columns: int) -> None:
        self.kept = kept
        self.n_columns = n_columns
        self.shift = (n_columns // (4 * len(kept) + 4)).bit_length()
        sizes = np.bincount((kept >> self.shift) + 1, minlength=(n_columns >> self.shift) + 2)
        self.buckets = np.cumsum(sizes, dtype=np.int32)

    @property
    def n_places(self) -> int:
        return len(self.kept) + 1

    def places(self, columns: Integers, n_threads: int = 1) -> Integers:
        out = np.empty_like(columns)
        Split(len(out), 2 * len(out), n_threads).map(
            lambda start, stop: kernels.survey.renumber(self, columns[start:stop], out[start:stop])
        )
        return out

    def apply(self, matrix: Matrix) -> Matrix:
        """The matrix with places for columns. It shares its values with `matrix`."""
        if matrix.columns is None:
            every = self.places(np.arange(matrix.n_columns, dtype=np.int32))
            places = np.tile(every, matrix.n_rows)
        else:
            places = self.places(matrix.columns, matrix.n_threads)
        return replace(matrix, columns=places, n_columns=self.n_places)
