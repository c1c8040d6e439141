"""Reads svmlight (LIBSVM) files, whole or in chunks."""

from collections.abc import Iterator
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.csr import Rows
from fastmaxent.core.machine import thread_count
from fastmaxent.core.types import Array, Integers
from fastmaxent.io.files import OnRead, Source
from fastmaxent.io.growing import GrowingArray
from fastmaxent.io.svmlight_parser import Piece, Settings, parse

__all__ = ["Batch", "Settings", "read_batches", "read_svmlight"]

LARGEST_INT32 = 2**31 - 1


class Batch(NamedTuple):
    """Rows of a file. What was not asked for is None."""

    rows: Rows
    labels: Array | None  # int64 if all are whole, else float64
    label_bounds: Integers | None  # multi-label: row i has labels[bounds[i] : bounds[i + 1]]
    qids: Integers | None
    lines: Integers | None  # each row's line, counted from 1


def read_svmlight(
    source: Source,
    *,
    like: Any = None,
    n_features: int | None = None,
    zero_based: bool = True,
    multilabel: bool = False,
    qid: bool = False,
    chunk_rows: int | None = None,
    dtype: Any = np.float64,
    n_jobs: int | None = None,
) -> Any:
    """Read an svmlight file as `(X, y)`: a SciPy CSR matrix, and its labels.

    Parameters
    ----------
    source : a path, "-" for stdin, or a binary file; plain, or gzip, bzip2 or xz.
    like : a Model or a fitted estimator. X gets its width, and columns beyond are dropped.
    n_features : the width of X. A column beyond is an error.
    zero_based : an index is its column. False subtracts 1.
    multilabel : a row has any number of labels, and y is a list of sorted tuples.
    qid : return `(X, y, qids)`.
    chunk_rows : return an iterator of such results, of this many rows each but for the last.
    dtype : of X, float64 or float32. Labels are int64 if all are whole, and otherwise float64.
    n_jobs : the number of threads, which does not change the result. None: every usable core.
    """
    if like is not None:
        if n_features is not None:
            raise ValueError("Give like or n_features, not both.")
        model = getattr(like, "model_", like)  # an estimator of texts has no n_features_in_
        n_features = getattr(model, "n_features_in_", getattr(model, "n_features", None))
        if n_features is None:
            raise TypeError(f"like must be a Model or a fitted estimator, not {like!r}.")
    if chunk_rows is not None and not (isinstance(chunk_rows, Integral) and chunk_rows > 0):
        raise ValueError(f"chunk_rows must be None or a positive integer, not {chunk_rows!r}.")
    settings = Settings(
        n_features, like is not None, zero_based, multilabel=multilabel, qid=qid, dtype=dtype
    )
    batches = read_batches(
        source, settings, chunk_rows=chunk_rows, n_threads=thread_count(n_jobs), lines=False
    )
    return _as_result(*batches) if chunk_rows is None else (_as_result(batch) for batch in batches)


def read_batches(
    source: Source,
    settings: Settings,
    *,
    chunk_rows: int | None = None,
    n_threads: int = 1,
    lines: bool = True,
    on_read: OnRead | None = None,
) -> Iterator[Batch]:
    """Batches of `chunk_rows` rows, or just one of the whole file. SciPy is not needed.

    Without `settings.n_features`, a batch is as wide as the widest row so far.
    """
    builder = _Builder(settings, lines, settings.n_features or 0)
    for piece in parse(source, settings, n_threads, on_read):
        start, size = 0, len(piece.lines)
        while chunk_rows and (stop := start + chunk_rows - builder.n_rows) <= size:
            builder.add(piece.rows(start, stop))
            yield builder.finish()
            builder, start = _Builder(settings, lines, builder.width), stop
        builder.add(piece.rows(start, size))
        del piece  # before the next is made
    if builder.n_rows or not chunk_rows:
        yield builder.finish()


def _as_result(batch: Batch) -> tuple[Any, ...]:
    y: Any = batch.labels
    if batch.label_bounds is not None:
        bounds = pairwise(batch.label_bounds.data)
        y = [tuple(sorted(y.data[start:stop])) for start, stop in bounds]
    X = batch.rows.to_scipy()
    return (X, y) if batch.qids is None else (X, y, batch.qids)


class _Builder:
    """Joins pieces into a batch."""

    def __init__(self, settings: Settings, lines: bool, width: int) -> None:
        self.settings, self.width, self.n_rows = settings, width, 0
        self.indptr, self.indices = _Bounds(), GrowingArray(np.int32)
        self.values = GrowingArray(settings.dtype)
        self.labels = GrowingArray(np.int64) if settings.labelled else None
        self.label_bounds = _Bounds() if settings.labelled and settings.multilabel else None
        self.qids = GrowingArray(np.int64) if settings.qid else None
        self.lines = GrowingArray(np.int64) if lines else None

    def add(self, piece: Piece) -> None:
        self.n_rows += len(piece.lines)
        if self.settings.n_features is None:
            self.width = max(self.width, int(piece.indices.max(initial=-1)) + 1)
        self.indptr.extend(piece.indptr)
        self.indices.extend(piece.indices)
        self.values.extend(piece.values)
        if self.label_bounds is not None:
            self.label_bounds.extend(piece.label_bounds)
        if self.qids is not None:
            self.qids.extend(piece.qids)
        if self.lines is not None:
            self.lines.extend(piece.lines)
        if self.labels is not None:
            if (piece.labels != piece.whole_labels).any():
                self.labels.convert(np.float64)
            self.labels.extend(
                piece.labels if self.labels.dtype.kind == "f" else piece.whole_labels
            )

    def finish(self) -> Batch:
        arrays = self.indptr.finish(), self.indices.finish(), self.values.finish()
        extras = self.labels, self.label_bounds, self.qids, self.lines
        rows = Rows(*arrays, (self.n_rows, self.width))
        return Batch(rows, *(None if array is None else array.finish() for array in extras))


class _Bounds:
    """Joins the `indptr` of pieces, in 32 bits while they suffice, as SciPy would have it."""

    def __init__(self) -> None:
        self.array = GrowingArray(np.int32)
        self.array.extend(np.zeros(1, np.int32))
        self.end = 0

    def extend(self, piece: Array) -> None:
        start, self.end = self.end, self.end + int(piece[-1])
        if self.end > LARGEST_INT32:
            self.array.convert(np.int64)
        self.array.extend(piece[1:] + start)

    def finish(self) -> Integers:
        return self.array.finish()
