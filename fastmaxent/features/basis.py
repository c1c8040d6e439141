"""Fixed functions of a row's columns, for a Model that is linear in those and not in the columns.

A basis comes after any feature map, so it takes a matrix and gives one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from fastmaxent.core.checks import checked_matrix
from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.csr import Rows
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array, Integers
from fastmaxent.features.protocol import State
from fastmaxent.features.scales import Scales, ascending, values_of

BLOCK = 2**19  # entries that are expanded at once


class Basis(ABC):
    """Immutable, so any number of threads may use it."""

    kind: ClassVar[str]  # its name in a model file
    n_columns: int  # of its input

    @property
    @abstractmethod
    def n_terms(self) -> int: ...

    @abstractmethod
    def terms(self, matrix: Matrix) -> Matrix:
        """Of a whole, checked matrix in which no row names a column twice."""

    @abstractmethod
    def names(self, terms: Integers, named: Callable[[Integers], Array]) -> list[str]:
        """Those of these terms, given a function that names columns."""

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def restored(cls, state: State) -> Self:
        """Raises ValueError, TypeError or LookupError if the state is not sound."""

    @staticmethod
    def input(X: Any, n_threads: int) -> Matrix:
        """X, checked and with its repeats added up: a function of a sum is no sum of functions."""
        checked = checked_matrix(X, n_threads)
        return checked.matrix.canonical() if checked.may_repeat else checked.matrix

    def in_blocks(self, matrix: Matrix, task: Callable[[slice, Matrix], Any]) -> list[Any]:
        """`task(rows, their terms)` for each block of rows, on the matrix's threads."""
        size, work = self._row_cost(matrix.n_entries / max(matrix.n_rows, 1))
        step = max(1, int(BLOCK / (size + 1)))

        def run(start: int, stop: int) -> list[Any]:
            blocks = (slice(first, min(first + step, stop)) for first in range(start, stop, step))
            return [task(rows, self.terms(_block(matrix, rows))) for rows in blocks]

        parts = Split(matrix.n_rows, work * matrix.n_rows, matrix.n_threads).map(run)
        return [result for part in parts for result in part]

    def row(self, x: Array | tuple[Array, Array]) -> Array | tuple[Array, Array]:
        """The terms of a dense row or of (indices, values), which may be unchecked."""
        shape = 1, self.n_columns
        X = Rows(np.array([0, len(x[0])]), *x, shape) if isinstance(x, tuple) else x[None]
        terms = self.terms(self.input(X, n_threads=1))
        return values_of(terms) if terms.columns is None else (terms.columns, values_of(terms))

    def __reduce__(self) -> tuple[Callable[[State], Self], tuple[State]]:
        return type(self).restored, (self.state(),)

    def _row_cost(self, n_entries: float) -> tuple[float, float]:
        """The numbers that a row of so many entries takes, and its work."""
        return 2 * n_entries, 5 * n_entries


@dataclass(frozen=True, eq=False)
class Indicators(Basis):
    """1 for each column above a threshold. That is not negative, so sparse rows stay sparse."""

    kind = "indicators"
    n_columns: int
    threshold: float

    @property
    def n_terms(self) -> int:
        return self.n_columns

    def terms(self, matrix: Matrix) -> Matrix:
        if matrix.values is None and self.threshold < 1:
            return matrix
        is_above = values_of(matrix) > np.float64(self.threshold)
        if not matrix.is_dense and is_above.all():
            return replace(matrix, values=None)
        return replace(matrix, values=is_above.astype(np.float32))

    def names(self, terms: Integers, named: Callable[[Integers], Array]) -> list[str]:
        return [f"{name} > {self.threshold:g}" for name in named(terms)]

    def state(self) -> State:
        return State({"n_columns": self.n_columns, "threshold": self.threshold}, {})

    @classmethod
    def restored(cls, state: State) -> Self:
        if not (threshold := float(state.settings["threshold"])) >= 0:
            raise ValueError("the threshold is negative")
        return cls(int(state.settings["n_columns"]), threshold)


@dataclass(frozen=True, eq=False)
class Squares(Basis):
    """Terms 2j and 2j + 1 are column j, measured from its centre, and the square of that."""

    kind = "squares"
    n_columns: int
    scales: Scales

    @property
    def n_terms(self) -> int:
        return 2 * self.n_columns

    def terms(self, matrix: Matrix) -> Matrix:
        matrix = self.scales.applied(matrix)
        values, columns = values_of(matrix), matrix.columns
        pairs = np.column_stack([values, np.square(values, dtype=np.float64)]).ravel()
        if columns is not None:
            columns = np.column_stack([2 * columns, 2 * columns + 1]).ravel()
        bounds = 2 * matrix.starts, 2 * matrix.stops
        return Matrix(*bounds, columns, pairs, self.n_terms, len(pairs), matrix.n_threads)

    def names(self, terms: Integers, named: Callable[[Integers], Array]) -> list[str]:
        centres = dict(zip(self.scales.columns.tolist(), self.scales.centres, strict=True))
        return [
            (f"({name} - {centres[term // 2]:.12g})" if term // 2 in centres else str(name))
            + "^2" * (term % 2)
            for term, name in zip(terms.tolist(), named(terms // 2), strict=True)
        ]

    def state(self) -> State:
        return State({"n_columns": self.n_columns}, self.scales.arrays())

    @classmethod
    def restored(cls, state: State) -> Self:
        if (n_columns := int(state.settings["n_columns"])) >= 2**30:
            raise ValueError("the terms are too many")
        return cls(n_columns, Scales.restored(state.arrays, n_columns))


@dataclass(frozen=True, eq=False)
class Pooled(Basis):
    """Some columns, and then the sum of all the others; of their `indicators`, if there are any."""

    kind = "pooled"
    n_columns: int
    column_map: ColumnMap
    indicators: Indicators | None

    @property
    def n_terms(self) -> int:
        return self.column_map.n_places

    def terms(self, matrix: Matrix) -> Matrix:
        matrix = matrix if self.indicators is None else self.indicators.terms(matrix)
        return self.column_map.apply(matrix)

    def names(self, terms: Integers, named: Callable[[Integers], Array]) -> list[str]:
        kept = self.column_map.kept
        own = kept[terms[terms < len(kept)]]
        names = iter(
            named(own).tolist() if self.indicators is None else self.indicators.names(own, named)
        )
        return [next(names) if term < len(kept) else "other columns" for term in terms]

    def state(self) -> State:
        threshold = None if self.indicators is None else self.indicators.threshold
        settings = {"n_columns": self.n_columns, "threshold": threshold}
        return State(settings, {"columns": self.column_map.kept})

    @classmethod
    def restored(cls, state: State) -> Self:
        size = int(state.settings["n_columns"])
        indicators = None if state.settings["threshold"] is None else Indicators.restored(state)
        return cls(size, ColumnMap(ascending(state.arrays["columns"], size), size), indicators)


def _block(matrix: Matrix, rows: slice) -> Matrix:
    """Consecutive rows of a whole matrix, as a whole matrix for one thread."""
    starts, stops = matrix.starts[rows], matrix.stops[rows]
    own = slice(first := int(starts[0]), int(stops[-1]))
    columns, values = (None if a is None else a[own] for a in (matrix.columns, matrix.values))
    size = own.stop - first
    return Matrix(starts - first, stops - first, columns, values, matrix.n_columns, size, 1)
