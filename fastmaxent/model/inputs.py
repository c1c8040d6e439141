"""What users pass to a Model, as arrays for the scorer.

The scorer checks indices and values as it reads them. What was wrong is found here, afterwards.
"""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fastmaxent.core.csr import is_sparse
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array

REALS = np.dtype(np.float32), np.dtype(np.float64)
INDICES = np.dtype(np.int32), np.dtype(np.int64)
CONTIGUOUS: Any = ("C", "ALIGNED", "ENSUREARRAY")
LOST = object()  # a named tuple renames the fields that are not identifiers to _0, _1, ...
ONE_ROW = "One row is a 1-d array of {:,} numbers, or a tuple (indices, values)"


def matrix_of(X: Any, n_threads: int) -> Matrix:
    """A view for the scorer alone, as it may be unchecked."""
    if (matrix := _unchecked(X, n_threads)) is not None:
        return matrix
    return _checked(X, n_threads)


def check_columns(matrix: Matrix, n_features: int) -> None:
    if matrix.n_columns != n_features:
        # scikit-learn's checks, and programs that catch this, expect its wording.
        raise ValueError(
            f"X has {matrix.n_columns} features, "
            f"but Model is expecting {n_features} features as input."
        )


def check_names(labels: Iterable[Any], feature_names: Callable[[], Array | None]) -> None:
    """Labels without any text are only positions, and LOST matches any name."""
    given = list(labels)
    if not any(isinstance(name, str) for name in given) or (known := feature_names()) is None:
        return
    for column, (name, expected) in enumerate(zip(given, known.tolist(), strict=True)):
        if name is not LOST and str(name) != expected:
            raise ValueError(
                f"Column {column} of X is named {name!r}, but the model was trained with "
                f"{expected!r} there. Pass the columns of `feature_names`, in that order."
            )


def batch_fault(X: Any) -> ValueError:
    """Why the scorer refused X."""
    try:
        _checked(X, 1)
    except ValueError as error:
        return error
    return model_fault()


def model_fault() -> ValueError:
    return ValueError(
        "A score is not finite though the input is sound, so the model is damaged. "
        "Its `verify` method checks a mapped file."
    )


class RowHelper:
    """The slow paths of the scorer's one-row methods."""

    def __init__(self, n_features: int, feature_names: Callable[[], Array | None]) -> None:
        self.n_features, self.feature_names = n_features, feature_names

    def converted(self, x: Any) -> Array | tuple[Array, Array]:
        """A dense row or (indices, values), as plain arrays of the right length."""
        if isinstance(x, tuple) and len(x) == 2 and np.ndim(x[0]):
            if _is_masked(x[0]):
                raise ValueError("The indices of x have masked entries. Drop those entries.")
            return self._pair(np.asarray(x[0]), self._values(x[1]))
        if is_sparse(x) and x.shape in ((1, self.n_features), (self.n_features,)):
            matrix = _checked(x.reshape(1, -1), 1)
            ones = np.ones(matrix.n_entries)
            return self.converted(
                (matrix.columns, ones if matrix.values is None else matrix.values)
            )
        if is_sparse(x) or np.shape(x) != (self.n_features,):
            given = f"has shape {np.shape(x)}" if np.shape(x) else f"is a {type(x).__name__}"
            raise ValueError(f"{ONE_ROW.format(self.n_features)}, but x {given}.")
        if hasattr(x, "keys"):  # a row of a data frame
            check_names(x.keys(), self.feature_names)
        elif hasattr(x, "_fields"):  # the same, from itertuples
            check_names([LOST if f[0] == "_" else f for f in x._fields], self.feature_names)
        return self._values(x)

    def fault(self, x: Array | tuple[Array, Array]) -> Exception:
        """Why the scorer refused a converted row."""
        columns, values = x if isinstance(x, tuple) else (np.arange(len(x)), x)
        if (outside := (columns < 0) | (columns >= self.n_features)).any():
            return self._bad_index(columns, int(outside.argmax()))
        for entry in np.flatnonzero(~(np.abs(values) <= 1e30)):
            value, place = values[entry], f"in column {columns[entry]}"
            if np.isnan(value):
                return ValueError(f"x contains NaN {place}. Fill in or drop missing values.")
            return ValueError(f"x contains {value:g} {place}, which is too large to score.")
        return model_fault()

    def _pair(self, indices: Array, values: Array) -> tuple[Array, Array]:
        if indices.ndim != 1 or indices.shape != values.shape:
            raise ValueError(
                f"x has indices of shape {indices.shape} and values of shape {values.shape}; "
                "they must be 1-d and of one length."
            )
        if indices.size and indices.dtype.kind not in "iu":
            raise ValueError(f"The indices of x must be integers, not {indices.dtype}.")
        if indices.dtype == np.uint64 and indices.max(initial=0) >= self.n_features:
            raise self._bad_index(indices, int(indices.argmax()))  # before it could wrap
        return np.require(indices, np.int64, CONTIGUOUS), values

    def _values(self, given: Any) -> Array:
        values = np.asarray(given)
        if _is_masked(given):
            values = np.where(given.mask, np.nan, values)
        if values.dtype.kind not in "biufO":
            raise ValueError(f"x must hold real numbers, not {values.dtype}.")
        try:
            return np.require(values, np.float64, CONTIGUOUS)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"x must hold real numbers ({error}).") from None

    def _bad_index(self, indices: Array, entry: int) -> ValueError:
        return ValueError(
            f"Entry {entry} of x names column {indices[entry]}, "
            f"but the model has {self.n_features} columns."
        )


def _checked(X: Any, n_threads: int) -> Matrix:
    from fastmaxent.core.checks import checked_matrix  # most services never need it

    return checked_matrix(X, n_threads).matrix


def _unchecked(X: Any, n_threads: int) -> Matrix | None:
    """A view of the usual inputs, which need no conversion."""
    if type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and _is_plain(X, REALS):
        bounds = np.arange(len(X) + 1, dtype=np.int64) * X.shape[1]
        return Matrix(bounds[:-1], bounds[1:], None, X.reshape(-1), X.shape[1], X.size, n_threads)
    if (
        is_sparse(X)
        and X.format == "csr"
        and X.ndim == 2
        and _is_plain(X.data, REALS)
        and _is_plain(X.indices, INDICES)
        and X.indptr.shape == (X.shape[0] + 1,)
        and X.indptr[0] == 0
    ):
        bounds, size = X.indptr.astype(np.int64), len(X.data)
        return Matrix(bounds[:-1], bounds[1:], X.indices, X.data, X.shape[1], size, n_threads)
    return None


def _is_plain(array: Array, dtypes: tuple[np.dtype[Any], ...]) -> bool:
    return array.dtype in dtypes and array.flags.c_contiguous and array.flags.aligned


def _is_masked(array: Any) -> bool:
    ma = sys.modules.get("numpy.ma")
    return ma is not None and isinstance(array, ma.MaskedArray) and ma.is_masked(array)
