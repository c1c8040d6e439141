"""The basis of a kernel machine: a row's similarity to each of some stored rows, its landmarks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from numbers import Integral
from typing import Any, Self

import numpy as np

from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.settings import Validated, within
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.core.weights import SparseWeights, Weights
from fastmaxent.features.basis import Basis
from fastmaxent.features.protocol import State
from fastmaxent.features.scales import Scales, ascending, finite, values_of

KERNELS = ("gaussian", "exponential", "polynomial")
ROUNDING = 1e-14  # of a squared distance, relative to the squared lengths that it came from


@dataclass(frozen=True)
class Kernel(Validated):
    kernel: str
    gamma: float
    degree: int
    coef0: float

    def __post_init__(self) -> None:
        self._require("kernel", self.kernel in KERNELS, f"one of {KERNELS}")
        self._require("gamma", within(self.gamma, 1e-300, 1e300), "a positive number")
        is_whole = isinstance(self.degree, Integral) and self.degree > 0
        self._require("degree", is_whole, "a positive integer")
        # Below zero the function is no inner product, and the problem is not convex.
        self._require("coef0", within(self.coef0, 0, 1e300), "a number that is not negative")
        for name, kind in ("gamma", float), ("degree", int), ("coef0", float):
            object.__setattr__(self, name, kind(getattr(self, name)))

    def of(self, dots: Floats, own: Floats, others: Floats) -> Floats:
        """From inner products, which it overwrites, and the squared lengths of both sides."""
        if self.kernel == "polynomial":
            dots *= self.gamma
            dots += self.coef0
            bases = dots.copy()
            for _ in range(self.degree - 1):  # much faster than a general power
                dots *= bases
            if not np.isfinite(dots).all():
                raise ValueError("The polynomial kernel overflows. Lower gamma or degree.")
            return dots
        dots *= -2
        dots += others
        dots += own[:, None]
        if self.kernel == "exponential":  # the root would magnify what rounding left of a zero
            np.sqrt(np.where(dots > ROUNDING * own[:, None], dots, 0), out=dots)
        dots *= -self.gamma
        return np.exp(dots.clip(-300, 0, out=dots), out=dots)  # subnormal numbers are slow


@dataclass(frozen=True, eq=False)
class Similarities(Basis):
    """The landmarks are held as weights, so their inner products with a row are its scores."""

    kind = "kernel"
    n_columns: int
    kernel: Kernel
    scales: Scales  # applied to the landmarks already
    landmarks: Weights  # (columns, landmarks), or if sparse, (places, landmarks)
    column_map: ColumnMap | None
    lengths: Floats  # of the landmarks, squared

    @classmethod
    def to(cls, matrix: Matrix, rows: Integers, kernel: Kernel, scales: Scales) -> Self:
        """To these rows of a matrix."""
        chosen = scales.applied(copied(matrix, rows))
        values, described = values_of(chosen).astype(float), (matrix.n_columns, kernel, scales)
        if chosen.columns is None:
            table = np.ascontiguousarray(values.reshape(len(rows), -1).T)
            return cls(*described, table, None, chosen.squared_lengths())
        order = np.argsort(chosen.columns, kind="stable")
        kept, firsts = np.unique(chosen.columns[order], return_index=True)
        bounds = np.append(firsts, [len(order)] * 2).astype(np.int64)  # the spare place is empty
        owners = _owners(chosen)[order].astype(np.int32)
        landmarks = SparseWeights(bounds, owners, values[order], len(rows))
        return cls(
            *described, landmarks, ColumnMap(kept, matrix.n_columns), chosen.squared_lengths()
        )

    @property
    def n_terms(self) -> int:
        return len(self.lengths)

    def terms(self, matrix: Matrix) -> Matrix:
        matrix = self.scales.applied(matrix)
        if matrix.is_dense and matrix.n_rows > 1 and isinstance(self.landmarks, np.ndarray):
            dots = values_of(matrix).reshape(-1, self.n_columns) @ self.landmarks
        else:
            placed = matrix if self.column_map is None else self.column_map.apply(matrix)
            dots = placed.scores(self.landmarks, np.zeros(self.n_terms))
        with np.errstate(all="ignore"):
            values = self.kernel.of(dots, matrix.squared_lengths(), self.lengths).ravel()
        bounds = np.arange(matrix.n_rows + 1, dtype=np.int64) * self.n_terms
        return Matrix(bounds[:-1], bounds[1:], None, values, self.n_terms, len(values), 1)

    def in_blocks(self, matrix: Matrix, task: Callable[[slice, Matrix], Any]) -> list[Any]:
        """BLAS must add no threads to ours. Where NumPy is alone, nothing can tell it so."""
        if not (matrix.is_dense and matrix.n_rows > 1 and find_spec("threadpoolctl")):
            return super().in_blocks(matrix, task)
        from fastmaxent.core.blas import single_threaded_blas

        with single_threaded_blas():
            return super().in_blocks(matrix, task)

    def names(self, terms: Integers, named: Callable[[Integers], Array]) -> list[str]:
        return [f"landmark {term}" for term in terms]

    def state(self) -> State:
        arrays = self.scales.arrays() | {"lengths": self.lengths}
        if isinstance(held := self.landmarks, SparseWeights):
            assert self.column_map is not None
            arrays |= {"columns": self.column_map.kept, "bounds": held.bounds[:-1]}
            arrays |= {"owners": held.classes, "values": held.values}
        else:
            arrays["values"] = held.ravel()
        return State({"n_columns": self.n_columns, **asdict(self.kernel)}, arrays)

    @classmethod
    def restored(cls, state: State) -> Self:
        settings, arrays, _ = state
        n_columns, size = int(settings["n_columns"]), len(arrays["lengths"])
        kernel = Kernel(*(settings[name] for name in ("kernel", "gamma", "degree", "coef0")))
        described = n_columns, kernel, Scales.restored(arrays, n_columns)
        lengths = finite(arrays["lengths"], max(size, 1))
        if "columns" not in arrays:
            table = finite(arrays["values"], n_columns * size).reshape(n_columns, size)
            return cls(*described, table, None, lengths)
        kept, owners = ascending(arrays["columns"], n_columns), arrays["owners"]
        bounds = np.append(arrays["bounds"], np.int64(len(owners)))
        if bounds.dtype != np.int64 or owners.dtype != np.int32 or len(bounds) != len(kept) + 2:
            raise ValueError("the landmarks do not match their columns")
        landmarks = SparseWeights(bounds, owners, finite(arrays["values"], len(owners)), size)
        landmarks.check()
        return cls(*described, landmarks, ColumnMap(kept, n_columns), lengths)

    def _row_cost(self, n_entries: float) -> tuple[float, float]:
        return n_entries + self.n_terms, self.n_terms * (5 + n_entries / 20)


def copied(matrix: Matrix, rows: Integers) -> Matrix:
    """Some rows, as a whole matrix."""
    view = matrix.take(rows)
    sizes = view.stops - view.starts
    stops = sizes.cumsum()
    entries = np.arange(view.n_entries) + (view.stops - stops).repeat(sizes)
    columns, values = (None if a is None else a[entries] for a in (view.columns, view.values))
    return replace(view, starts=stops - sizes, stops=stops, columns=columns, values=values)


def _owners(matrix: Matrix) -> Integers:
    return np.arange(matrix.n_rows).repeat(matrix.stops - matrix.starts)
