"""Files and Python objects as matrices, with LIBLINEAR's bias as a last column."""

import io
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, TypeAlias

import numpy as np

from fastmaxent.core.checks import LARGEST_INDEX
from fastmaxent.core.csr import Rows, is_sparse
from fastmaxent.core.machine import usable_cores
from fastmaxent.core.types import Array, Floats
from fastmaxent.io.growing import GrowingArray
from fastmaxent.io.svmlight import Settings, read_batches

Table: TypeAlias = Rows | Array

CHUNK_ROWS = 2048  # at a time get their bias, so that a file's matrix is never held twice


class problem:
    """Labels and rows, converted once for several calls of `train`.

    `x` is a SciPy sparse matrix, a 2-d array, or a list of rows: dicts keyed from 1, sequences,
    or pairs of arrays (columns from 0, values). `train` replaces `bias` with that of its `-B`.
    """

    def __init__(self, y: Any, x: Any, bias: float = -1) -> None:
        self.x, self.bias = table_of(x), bias
        self.y = labels_of(y, self.x.shape[0])
        self.l = len(self.y)

    @property
    def n(self) -> int:
        return self.x.shape[1] + (self.bias >= 0)

    def set_bias(self, bias: float) -> None:
        self.bias = bias


def svm_read_problem(data_source: Any, return_scipy: bool = False) -> tuple[Any, Any]:
    """`(y, x)` from a path or an open file: a list and dicts, or an array and a `csr_matrix`.

    The matrix's column 0 is index 1, unless the file has an index 0.
    """
    if isinstance(data_source, io.TextIOBase):
        data_source = io.BytesIO(data_source.read().encode())
    (batch,) = read_batches(data_source, Settings(), n_threads=usable_cores(), lines=False)
    rows, y = batch.rows, np.asarray(batch.labels, np.float64)
    if not return_scipy:
        keys, values = rows.indices.data, rows.data.data
        ends = pairwise(rows.indptr.data)
        return y.tolist(), [dict(zip(keys[a:b], values[a:b], strict=True)) for a, b in ends]
    if len(rows.indices) and rows.indices.min() > 0:
        np.subtract(rows.indices, 1, out=rows.indices)
        rows = replace(rows, shape=(len(y), rows.shape[1] - 1))
    x = rows.to_scipy()
    x.eliminate_zeros()
    return y, x


def read_training_file(path: str, bias: float, n_threads: int) -> tuple[Floats, Table]:
    """The labels, and the matrix as `with_bias` would give it."""
    chunk_rows = CHUNK_ROWS if bias > 0 else None
    batches = read_batches(
        path, Settings(zero_based=False), chunk_rows=chunk_rows, n_threads=n_threads, lines=False
    )
    if not chunk_rows:
        (batch,) = batches
        return np.asarray(batch.labels, np.float64), with_bias(batch.rows, bias)
    labels = GrowingArray(np.float64)

    def blocks() -> Iterable[Rows]:
        for batch in batches:
            labels.extend(np.asarray(batch.labels))
            yield batch.rows

    rows = _joined_with_bias(blocks(), bias)
    return labels.finish(), rows


def with_bias(x: Table, bias: float) -> Table:
    """One more column, of this value, unless it is negative."""
    if bias < 0:
        return x
    if not isinstance(x, Rows):
        return np.column_stack([x, np.full(len(x), bias)])
    return _joined_with_bias([x], bias) if bias else with_width(x, x.shape[1] + 1)


def _joined_with_bias(blocks: Iterable[Rows], bias: float) -> Rows:
    lengths, indices, values = map(GrowingArray, (np.int64, np.int32, np.float64))
    width = 0
    for block in blocks:
        width, stops = block.shape[1], block.indptr[1:]
        lengths.extend(np.diff(block.indptr) + 1)
        indices.extend(np.insert(block.indices[: block.indptr[-1]], stops, 0))
        reals = block.data[: block.indptr[-1]].astype(np.float64, copy=False)
        values.extend(np.insert(reals, stops, bias))
    indptr, columns = np.append(0, lengths.finish().cumsum()), indices.finish()
    columns[indptr[1:] - 1] = width  # which is known only now
    return Rows(indptr, columns, values.finish(), (len(indptr) - 1, width + 1))


def with_width(x: Table, width: int) -> Table:
    """Drops the columns beyond `width`, or adds empty ones."""
    if not isinstance(x, Rows):
        lacking = width - x.shape[1]
        return np.pad(x, [(0, 0), (0, lacking)]) if lacking > 0 else x[:, :width]
    if width >= x.shape[1]:
        return replace(x, shape=(x.shape[0], width))
    kept = np.flatnonzero(x.indices < width)
    return Rows(kept.searchsorted(x.indptr), x.indices[kept], x.data[kept], (x.shape[0], width))


def labels_of(y: Any, n_rows: int) -> Floats:
    labels = np.array(y, np.float64)
    if labels.shape != (n_rows,):
        raise ValueError(f"x has {n_rows} rows, but y has shape {labels.shape}.")
    if not (is_finite := np.isfinite(labels)).all():
        raise ValueError(f"y has {labels[is_finite.argmin()]} in row {is_finite.argmin()}.")
    return labels


def table_of(x: Any) -> Table:
    """Shares the arrays of a matrix."""
    if is_sparse(x):
        x = x.tocsr()
        return Rows(x.indptr, x.indices, x.data, x.shape)
    if isinstance(x, np.ndarray) and x.ndim == 2:
        return np.asarray(x)
    if not isinstance(x, list | tuple | np.ndarray):
        kinds = "a list of rows, a 2-d array or a SciPy sparse matrix"
        raise TypeError(f"x must be {kinds}, not {type(x).__name__}.")
    rows = list(map(_entries, x))
    indptr = np.cumsum([0, *(len(keys) for keys, _ in rows)])
    features = np.fromiter(chain.from_iterable(keys for keys, _ in rows), np.float64, indptr[-1])
    values = np.fromiter(chain.from_iterable(row for _, row in rows), np.float64, indptr[-1])
    if (bad := (features < 1) | (features > LARGEST_INDEX) | (features != features.round())).any():
        row = indptr.searchsorted(bad.argmax(), "right") - 1
        raise ValueError(
            f"Row {row} of x has the feature {features[bad.argmax()]:g}, "
            f"but features are numbered from 1 to {LARGEST_INDEX:,}."
        )
    shape = len(rows), int(features.max(initial=0))
    return Rows(indptr, features.astype(np.int32) - 1, values, shape)


def _entries(row: Any) -> tuple[Collection[Any], Collection[Any]]:
    """A row's features, counted from 1, and their values."""
    if isinstance(row, Mapping):
        return row.keys(), row.values()
    if isinstance(row, tuple) and len(row) == 2 and isinstance(row[0], np.ndarray):
        if len(row[0]) != len(row[1]):
            raise ValueError(f"A row of x has {len(row[0])} columns, but {len(row[1])} values.")
        return (row[0] + 1).tolist(), row[1]
    if isinstance(row, list | tuple | np.ndarray):
        return range(1, len(row) + 1), row
    raise TypeError(f"A row of x must be a dict or a sequence, not {type(row).__name__}.")
