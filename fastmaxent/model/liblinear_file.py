"""Reads and writes LIBLINEAR's model files, a block at a time."""

import os
import stat
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import accumulate
from typing import Any, BinaryIO

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.atomic import Path, replacing
from fastmaxent.core.machine import require_memory, thread_count
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array
from fastmaxent.core.weights import SparseWeights, Weights
from fastmaxent.io.files import BLOCK_SIZE, InputError, lines_in_place, quoted
from fastmaxent.io.growing import GrowingArray
from fastmaxent.io.numbers import WORK_A_NUMBER
from fastmaxent.model import liblinear_header
from fastmaxent.model.container import ModelFileError, damaged, naming
from fastmaxent.model.liblinear_header import KEYS, WORD
from fastmaxent.model.liblinear_model import LiblinearModel

__all__ = ["LiblinearModel", "is_model_file", "read", "write", "write_to"]

MOST_THREADS = 8
NUMBERS_A_BLOCK = 2**16
DENSE_BYTES = 6  # a weight, on average. A zero takes 2 and another about 21, so a fifth are others.
DIGITS = 17


def is_model_file(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        word = WORD.search(file.read(64))
    return word is not None and word[0].decode("latin-1") in KEYS


def read(path: Path, n_jobs: int | None = None) -> LiblinearModel:
    """A bad file raises ModelFileError, with the line and the cause."""
    n_threads = min(thread_count(n_jobs), MOST_THREADS)
    with open(path, "rb", buffering=0) as file, naming(path):
        blocks = lines_in_place(file, BLOCK_SIZE * n_threads, None, kernels.weight_text.PADDING)
        with closing(blocks):
            try:
                return _parsed(_Text(blocks), file, n_threads)
            except InputError as error:
                raise damaged(error.cause) from None


def write(path: Path, model: LiblinearModel, n_jobs: int | None = None) -> None:
    """A regular file is replaced atomically."""
    is_device = os.path.exists(path) and not os.path.isfile(path)
    with open(path, "wb") if is_device else replacing(path) as file:
        write_to(file, model, n_jobs)


def write_to(file: BinaryIO, model: LiblinearModel, n_jobs: int | None = None) -> None:
    """The bytes that LIBLINEAR would write."""
    n_threads = min(thread_count(n_jobs), MOST_THREADS)
    step = NUMBERS_A_BLOCK // model.weights.shape[1] + 1
    starts = range(0, model.n_rows, step)

    def lines(block: range, first: int, stop: int) -> list[Array]:
        tables = (model.rows(start, min(start + step, model.n_rows)) for start in block[first:stop])
        return [_lines(table) for table in tables]

    file.write(liblinear_header.printed(model))
    for first in range(0, len(starts), n_threads):
        block = starts[first : first + n_threads]
        split = Split(len(block), len(block) * NUMBERS_A_BLOCK * WORK_A_NUMBER, n_threads)
        for texts in split.map(partial(lines, block)):
            file.writelines(text.data for text in texts)


def _lines(table: Array) -> Array:
    if not (finite := np.isfinite(table)).all():
        raise ValueError(f"The weight {table[~finite][0]:g} cannot be saved.")
    return kernels.printer.delimited(table, ord(" "), DIGITS, True, 0, len(table))


class _Text:
    """Blocks of whole lines, which are read first as words and then as what is left of them."""

    def __init__(self, blocks: Iterator[tuple[int, bytearray, int]]) -> None:
        self.blocks = blocks

    def words(self) -> Iterator[tuple[int, bytes]]:
        for first_line, buffer, stop in self.blocks:
            line, start = first_line, 0
            while word := WORD.search(buffer, start, stop):
                line += buffer.count(b"\n", start, word.start())
                start = word.end()
                self.unread = first_line, buffer, start, stop
                yield line, bytes(word[0])

    def rest(self) -> Iterator[tuple[int, bytearray, int, int]]:
        yield self.unread
        for line, buffer, stop in self.blocks:
            yield line, buffer, 0, stop


def _parsed(text: _Text, file: BinaryIO, n_threads: int) -> LiblinearModel:
    header = liblinear_header.parsed(text.words())
    status = os.fstat(file.fileno())
    n_bytes = status.st_size if stat.S_ISREG(status.st_mode) else 0
    weights = _Weights(header.shape, n_bytes)
    for line, buffer, start, stop in text.rest():
        if word := WORD.search(buffer, weights.add(buffer, start, stop, n_threads), stop):
            line += buffer.count(b"\n", 0, word.start())
            place = f"line {line:,} has {quoted(bytes(word[0]))}"
            if weights.n_read < weights.size:
                raise damaged(f"{place} where a finite weight should be")
            if word[0][0] in b"+-.0123456789":
                raise damaged(f"{place} after the {weights.size:,} weights that its header counts")
            return LiblinearModel(*header, weights.finish())  # LIBLINEAR too ignores a note here
    if weights.n_read < weights.size:
        cause = f"it has {weights.n_read:,} of {weights.size:,} weights"
        raise ModelFileError(f"The file is truncated: {cause}.")
    if n_bytes and os.pread(file.fileno(), 1, n_bytes - 1) in b".0123456789":
        raise ModelFileError("The file is truncated: no space or newline ends its last weight.")
    return LiblinearModel(*header, weights.finish())


class _Weights:
    """Dense if the file is large enough to fill such an array; else memory follows what is read."""

    def __init__(self, shape: tuple[int, int], n_bytes: int) -> None:
        self.shape, self.size, self.n_read = shape, shape[0] * shape[1], 0
        self.dense = self._zeros() if n_bytes >= DENSE_BYTES * self.size else None
        self.places, self.values = GrowingArray(np.int64), GrowingArray(np.float64)

    def add(self, text: bytearray, start: int, stop: int, n_threads: int) -> int:
        """Returns how far the text holds weights that are still due."""
        split = Split(stop - start, stop - start, n_threads)
        split.bounds = bounds = [start + bound for bound in split.bounds]
        counts = map(partial(kernels.weight_text.count, text), bounds, bounds[1:])
        numbers = dict(zip(bounds, accumulate(counts, initial=self.n_read), strict=True))

        def parse(start: int, stop: int) -> Any:
            first, size = numbers[start], numbers[stop] - numbers[start]
            is_sparse = self.dense is None
            out = (np.empty(size), np.empty(size, np.int64)) if is_sparse else (self.dense, None)
            return *out, *kernels.weight_text.parse(text, start, stop, first, self.size, *out)

        for end, result in zip(bounds[1:], split.map(parse), strict=True):
            values, places, self.n_read, n_kept, reached = result
            if places is not None:
                self.values.extend(values[:n_kept])
                self.places.extend(places[:n_kept])
            if reached < end:
                return int(reached)
        return stop

    def finish(self) -> Weights:
        if self.dense is not None:
            return self.dense
        (n_rows, width), places, values = self.shape, self.places.finish(), self.values.finish()
        if 8 * n_rows + 12 * len(values) >= 4 * self.size:  # sparse would not halve it
            dense = self._zeros()
            dense.reshape(-1)[places] = values
            return dense
        classes = np.remainder(places, width, out=np.empty(len(places), np.int32), casting="unsafe")
        places //= width
        places += 1
        bounds = np.bincount(places, minlength=n_rows + 1)
        return SparseWeights(np.cumsum(bounds, out=bounds), classes, values, width)

    def _zeros(self) -> Array:
        """Behind a spare row, which becomes a Model's column 0."""
        n_rows, width = self.shape
        require_memory(8 * self.size, f"A model of {n_rows:,} x {width:,} weights")
        return np.zeros((n_rows + 1, width))[1:]
