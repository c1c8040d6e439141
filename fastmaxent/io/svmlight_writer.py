"""Writes svmlight (LIBSVM) files that read back to the same bits."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from itertools import chain, islice
from typing import Any

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.atomic import replacing
from fastmaxent.core.checks import checked_structure
from fastmaxent.core.machine import thread_count
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array, Integers
from fastmaxent.io.files import Source
from fastmaxent.io.numbers import WORK_A_NUMBER
from fastmaxent.io.svmlight_parser import HUGE_LABEL, MOST_THREADS, check_zero_based

NUMBERS_A_THREAD = 2**16  # printed between one write and the next
COMPRESSORS: dict[str, tuple[str, dict[str, int]]] = {
    ".gz": ("gzip", {"compresslevel": 6}),  # as the gzip command; Python's 9 is far slower
    ".bz2": ("bz2", {}),
    ".xz": ("lzma", {}),
}


def write_svmlight(
    target: Source,
    X: Any,
    y: Any = None,
    *,
    zero_based: bool = True,
    multilabel: bool = False,
    qid: Any = None,
    n_jobs: int | None = None,
) -> None:
    """Write a sparse or dense matrix and its labels as an svmlight file.

    Parameters
    ----------
    target : a path, "-" for stdout, or a binary file. A path is replaced atomically, and is
        compressed if it ends in .gz, .bz2 or .xz.
    y : a number for each row. None writes rows without labels.
    zero_based : a column is its index. False adds 1, as LIBSVM and LIBLINEAR need.
    multilabel : y has a collection of labels for each row, or is a 0/1 matrix, a column a label.
    qid : an integer for each row.
    n_jobs : the number of threads, which does not change the file. None: every usable core.
    """
    is_file = hasattr(target, "write") and not isinstance(target, io.TextIOBase)
    if not (is_file or isinstance(target, str | os.PathLike)):
        raise TypeError(f"target must be a path or a binary file, not {type(target).__name__}.")
    check_zero_based(zero_based)
    matrix = _canonical(X, min(thread_count(n_jobs), MOST_THREADS))
    labels, label_bounds = _labels(y, multilabel, matrix.n_rows)
    qids = None if qid is None else _numbers(qid, "qid")
    if qids is not None and (qids.dtype.kind != "i" or len(qids) != matrix.n_rows):
        raise ValueError(f"qid must be {matrix.n_rows} integers, one for each row of X.")
    lines = partial(kernels.printer.svmlight, matrix, labels, label_bounds, qids, not zero_based)
    with _created(target) as file:
        for split in _splits(matrix):
            for text in split.map(lines):
                _write_all(file, text.data)


def _splits(matrix: Matrix) -> Iterator[Split]:
    """All rows in order, a few at a time, so that their text takes little memory."""
    n_numbers = np.r_[0, matrix.stops] + np.arange(matrix.n_rows + 1)  # before each row
    start = 0
    while start < matrix.n_rows:
        enough = n_numbers[start] + NUMBERS_A_THREAD * matrix.n_threads
        stop = min(int(n_numbers.searchsorted(enough)), matrix.n_rows)
        work = (n_numbers[stop] - n_numbers[start]) * WORK_A_NUMBER
        split = Split(stop - start, work, matrix.n_threads)
        split.bounds = [start + bound for bound in split.bounds]
        yield split
        start = stop


@contextmanager
def _created(target: Source) -> Iterator[Any]:
    with ExitStack() as stack:
        file: Any = target
        if target == "-":
            sys.stdout.flush()
            file = sys.stdout.buffer
            stack.callback(file.flush)
        elif isinstance(target, str | os.PathLike):
            file = stack.enter_context(replacing(target))
            if compressor := COMPRESSORS.get(os.path.splitext(target)[1].lower()):
                module, options = compressor
                file = stack.enter_context(import_module(module).open(file, "wb", **options))
        yield file


def _write_all(file: Any, text: memoryview) -> None:
    if isinstance(file, io.RawIOBase):  # an unbuffered file may take only a part
        while text:
            text = text[file.write(text) :]
    else:
        file.write(text)


def _canonical(X: Any, n_threads: int) -> Matrix:
    """Finite values in ascending columns, as other readers insist. `X` is never changed."""
    checked = checked_structure(X, n_threads)
    matrix = checked.matrix.canonical() if checked.may_repeat else checked.matrix
    for row in np.flatnonzero(~np.isfinite(checked.squared_lengths)):  # huge values overflow too
        assert matrix.values is not None
        entries = matrix.values[matrix.starts[row] : matrix.stops[row]]
        if (bad := ~np.isfinite(entries)).any():
            raise ValueError(f"X has {entries[bad][0]} in row {row}; values must be finite.")
    return matrix


def _labels(y: Any, multilabel: bool, n_rows: int) -> tuple[Array, Integers]:
    """Every label, and where each row's begin."""
    if y is None:
        return np.empty(0, np.int64), np.zeros(n_rows + 1, np.int64)
    if not multilabel:
        labels = _numbers(y, "y")
        bounds = np.arange(len(labels) + 1)
    else:
        labels, bounds = (_from_indicators if getattr(y, "ndim", 1) == 2 else _from_collections)(y)
    if len(bounds) != n_rows + 1:
        raise ValueError(f"X has {n_rows} rows, but y has {len(bounds) - 1}.")
    return labels, bounds.astype(np.int64, copy=False)


def _from_indicators(y: Any) -> tuple[Array, Integers]:
    from scipy.sparse import csr_matrix

    y = csr_matrix(y, dtype=np.float64, copy=True)
    y.sum_duplicates()
    y.eliminate_zeros()
    if (bad := y.data != 1).any():
        raise ValueError(f"A matrix of labels must hold 0 and 1, but y has {y.data[bad][0]}.")
    return y.indices.astype(np.int64), y.indptr


def _from_collections(y: Any) -> tuple[Array, Integers]:
    y = list(y)
    for row, labels in enumerate(y):
        if not hasattr(labels, "__len__") or len(set(labels)) < len(labels):
            raise ValueError(
                f"y has {labels!r} in row {row}, which is not a collection of distinct labels. "
                "Give a 0/1 matrix as a NumPy or SciPy array."
            )
    return _numbers(list(chain.from_iterable(y)), "y"), np.cumsum([0, *map(len, y)])


def _numbers(given: Any, name: str) -> Array:
    """int64 if all are whole, or else float64: what reading them gives."""
    n_dimensions = getattr(given, "ndim", int(hasattr(given, "__len__")))
    if n_dimensions != 1 or any(np.ndim(item) for item in islice(given, 1)):
        hint = " For several labels a row, pass multilabel=True." if name == "y" else ""
        raise ValueError(f"{name} must have one number for each row.{hint}")
    if np.ma.isMaskedArray(given):
        given = given.tolist()  # a masked item becomes None, and is refused
    array = np.atleast_1d(given)
    if array.dtype.kind in "biu" and array.max(initial=0) <= np.iinfo(np.int64).max:
        return np.ascontiguousarray(array, np.int64)
    if array.dtype.kind == "f" and (np.abs(reals := array.astype(np.float64)) < HUGE_LABEL).all():
        return reals if (reals % 1).any() else reals.astype(np.int64)
    # One by one, since NumPy rounds a list's huge integers if it also has floats.
    items = list(given) if isinstance(given, list | tuple) else array.tolist()
    items = [item.item() if isinstance(item, np.generic) else item for item in items]
    for item in items:
        if not (isinstance(item, int | float) and -(2**63) <= item < 2**63):
            raise ValueError(
                f"{name} has {item!r}, but must hold numbers between -2**63 and 2**63."
            )
    if all(item % 1 == 0 for item in items):
        return np.array([int(item) for item in items], np.int64)
    if max(map(abs, items)) >= HUGE_LABEL:
        raise ValueError(f"{name} has both fractions and numbers past 2**53: no array holds both.")
    return np.array(items, np.float64)
