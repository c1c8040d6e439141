"""Turns what users call a matrix into a checked view, or says what is wrong and where."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.csr import is_sparse
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats, Integers

LARGEST_INDEX = 2**31 - 2
LARGEST_VALUE = 1e30  # the solvers' scratch space is float32
CONTIGUOUS: Any = ("C", "ALIGNED")


@dataclass(frozen=True, eq=False)
class Checked:
    """A matrix that is safe to read, and what checking it found out."""

    matrix: Matrix
    names: Array | None
    squared_lengths: Floats
    may_repeat: bool  # a row's columns do not ascend, so it may name one twice
    name_columns: Callable[[Integers], list[str]] | None = None  # if a feature map made it

    def column_names(self) -> list[str]:
        if self.name_columns is not None:
            return self.name_columns(np.arange(self.matrix.n_columns))
        return [] if self.names is None else self.names.tolist()


def checked_matrix(X: Any, n_threads: int) -> Checked:
    """Never changes `X`, and shares its arrays where their types allow."""
    checked = checked_structure(X, n_threads)
    if not checked.squared_lengths.max(initial=0) <= LARGEST_VALUE**2:
        suspects = np.flatnonzero(~(checked.squared_lengths <= LARGEST_VALUE**2))
        _check_values(checked.matrix, suspects, checked.names)
    return checked


def checked_structure(X: Any, n_threads: int) -> Checked:
    """The same, but with any values."""
    matrix = _sparse_view(X, n_threads) if is_sparse(X) else _dense_view(X, n_threads)
    lengths = np.empty(matrix.n_rows)
    findings = matrix.split().map(partial(kernels.survey.survey, matrix, lengths))
    in_range, ascending, all_ones = map(all, zip(*findings, strict=True))
    if not in_range:
        assert matrix.columns is not None
        _check_indices(matrix.columns, matrix.n_columns, "column", matrix.stops)
    if all_ones and not matrix.is_dense:
        matrix = replace(matrix, values=None)
    return Checked(matrix, _column_names(X), lengths, may_repeat=not ascending)


def require_entries(matrix: Matrix) -> None:
    """For a fit, in the words that scikit-learn's checks expect."""
    shape = matrix.n_rows, matrix.n_columns
    if not all(shape):
        missing = "feature" if shape[0] else "sample"
        raise ValueError(f"X has 0 {missing}(s) (shape={shape}) while a minimum of 1 is required.")


def _column_names(X: Any) -> Array | None:
    names = list(getattr(X, "columns", ()))
    if names and all(isinstance(name, str) for name in names):
        return np.array(names, dtype=object)
    return None


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must have rows and columns, but its shape is {shape}. Reshape your data: "
            "X.reshape(1, -1) is one row, and X.reshape(-1, 1) one column."
        )
    if max(shape) > LARGEST_INDEX:
        raise ValueError(f"X has shape {shape}; the limit is {LARGEST_INDEX:,} rows or columns.")


def _real(values: Array) -> Array:
    """Contiguous float32 or float64."""
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers.")
    exact_in_single = values.dtype.itemsize <= 2 or values.dtype == np.float32
    return np.require(values, np.float32 if exact_in_single else np.float64, CONTIGUOUS)


def _dense_view(X: Any, n_threads: int) -> Matrix:
    array = np.asarray(X)
    if array.dtype.kind in "US" and array.ndim == 1:
        raise ValueError("X holds text, but a matrix of numbers is needed here.")
    _check_shape(array.shape)
    if array.dtype.kind not in "biufc":
        array = _numbers(array, _column_names(X))
    if type(X).__name__ == "MaskedArray":
        array = np.where(X.mask, np.nan, array)
    n_rows, n_columns = array.shape
    bounds = np.arange(n_rows + 1, dtype=np.int64) * n_columns
    values = _real(array).reshape(-1)
    return Matrix(bounds[:-1], bounds[1:], None, values, n_columns, array.size, n_threads)


def _numbers(array: Array, names: Array | None) -> Floats:
    if array.dtype.kind != "O":
        raise ValueError(f"X must hold numbers, not {array.dtype}.")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError):
        for (row, column), item in np.ndenumerate(array):
            try:
                float(item)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(item, dict | list | set | tuple) else ValueError
                raise kind(
                    f"X must hold numbers, but has {item!r} {_place(row, column, names)} ({error})."
                ) from None
        raise


def _sparse_view(X: Any, n_threads: int) -> Matrix:
    _check_shape(X.shape)
    if X.format != "csr":
        X = _checked_to_csr(X)
    n_rows, n_columns = X.shape
    bounds = _checked_bounds(X, n_rows, "row")
    columns, values = X.indices[: bounds[-1]], _real(X.data[: bounds[-1]])
    if columns.dtype != np.int32:  # narrowing could wrap a bad index into range
        _check_indices(columns, n_columns, "column", bounds[1:])
    columns = np.require(columns, np.int32, CONTIGUOUS)
    return Matrix(bounds[:-1], bounds[1:], columns, values, n_columns, len(columns), n_threads)


def _checked_to_csr(X: Any) -> Any:
    """SciPy's conversions trust the indices, and crash on bad ones."""
    if X.format == "csc":
        bounds = _checked_bounds(X, X.shape[1], "column")
        _check_indices(X.indices[: bounds[-1]], X.shape[0], "row", bounds[1:])
    elif X.format == "bsr":
        bounds = _checked_bounds(X, X.shape[0] // X.blocksize[0], "block row")
        _check_indices(X.indices[: bounds[-1]], X.shape[1] // X.blocksize[1], "block column")
    elif X.format == "coo":
        _check_indices(X.row, X.shape[0], "row")
        _check_indices(X.col, X.shape[1], "column")
    return X.tocsr()


def _checked_bounds(X: Any, size: int, axis: str) -> Integers:
    bounds = np.require(X.indptr, np.int64, CONTIGUOUS)
    stored = min(len(X.indices), len(X.data))
    if bounds.shape != (size + 1,):
        raise ValueError(f"X.indptr has {bounds.size} entries, but {size} {axis}s need {size + 1}.")
    if bounds[0] != 0 or bounds[-1] > stored:
        raise ValueError(
            f"X.indptr runs from {bounds[0]} to {bounds[-1]}, but X stores entries 0 to {stored}."
        )
    if (falls := bounds[1:] < bounds[:-1]).any():
        raise ValueError(f"X.indptr decreases at {axis} {falls.argmax()}.")
    return bounds


def _check_indices(indices: Integers, size: int, axis: str, stops: Integers | None = None) -> None:
    if len(indices) and not 0 <= indices.min() <= indices.max() < size:
        entry = np.argmax((indices < 0) | (indices >= size))
        place = f"Entry {entry}"
        if stops is not None:
            place = f"{'Column' if axis == 'row' else 'Row'} {stops.searchsorted(entry, 'right')}"
        raise ValueError(f"{place} of X names {axis} {indices[entry]}, but X has {size} {axis}s.")


def _check_values(matrix: Matrix, suspects: Integers, names: Array | None) -> None:
    assert matrix.values is not None
    for row in suspects:
        start = matrix.starts[row]
        values = matrix.values[start : matrix.stops[row]]
        for offset in np.flatnonzero(~(np.abs(values) <= LARGEST_VALUE)):
            column = offset if matrix.columns is None else matrix.columns[start + offset]
            value, place = values[offset], _place(row, int(column), names)
            if np.isnan(value):
                raise ValueError(f"X contains NaN {place}. Fill in or drop missing values.")
            if np.isinf(value):
                raise ValueError(f"X contains infinity {place}.")
            raise ValueError(
                f"X contains {value:g} {place}; the limit is {LARGEST_VALUE:g}. Rescale the column."
            )


def _place(row: int, column: int, names: Array | None) -> str:
    return f"in row {row}, column {column if names is None else repr(names[column])}"
