"""Rows that were read, which know where they came from."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np

from fastmaxent.core.csr import Rows
from fastmaxent.core.table import Table
from fastmaxent.core.types import Array, Floats
from fastmaxent.io.files import InputError

# How the library's messages name a row. What they quote is the user's text, and is passed over.
QUOTED = r"""\B'(\\.|[^'\\])*'|"(\\.|[^"\\])*\""""
ROW = re.compile(QUOTED + r"|(?P<lead>^In | in |, )?\b[Rr]ow (?P<row>\d+)\b( of X)?,?")


@dataclass(frozen=True, eq=False)
class Batch:
    X: Any  # Rows, a Table, or a list of texts or of dicts
    error: Callable[[int, str], InputError]  # the error about one of its rows
    labels: Array | None = None  # as the file has them
    weights: Floats | None = None
    kept: Sequence[list[str | None]] = ()  # columns to copy to the output

    def __len__(self) -> int:
        return self.X.shape[0] if isinstance(self.X, Rows) else len(self.X)

    @contextmanager
    def placing_errors(self, start: int = 0) -> Iterator[None]:
        """An error that names a row, counted from `start`, gets its file and line instead."""
        try:
            yield
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            text = str(error)
            found = next((match for match in ROW.finditer(text) if match["row"]), None)
            if found is None or start + int(found["row"]) >= len(self):
                raise
            rest = text[found.end() :]
            stand_in = " in" if rest.startswith(" column") else "" if found["lead"] else "the row"
            cause = (text[: found.start()] + stand_in + rest).lstrip()
            raise self.error(start + int(found["row"]), cause) from error


def at_lines(name: str, lines: Any) -> Callable[[int, str], InputError]:
    return lambda row, cause: InputError(name, int(lines[row]), cause)


def objects(items: Sequence[Any]) -> Array:
    """A 1-d array, even of lists."""
    return np.fromiter(items, object, len(items))


def joined(batches: Sequence[Batch]) -> Batch:
    """The rows of labelled batches, which hold one kind of input."""
    if len(batches) == 1:
        return batches[0]
    starts = [0, *accumulate(map(len, batches))]
    errors = [batch.error for batch in batches]

    def error(row: int, cause: str) -> InputError:
        part = bisect_right(starts, row) - 1
        return errors[part](row - starts[part], cause)

    labels: list[Any] = [batch.labels for batch in batches]
    weights = [batch.weights for batch in batches if batch.weights is not None]
    return Batch(
        _stacked([batch.X for batch in batches]),
        error,
        np.concatenate(labels, dtype=object if len({y.dtype for y in labels}) > 1 else None),
        np.concatenate(weights) if weights else None,
    )


def _stacked(parts: list[Any]) -> Any:
    if isinstance(parts[0], Table):
        return Table({name: _column([part[name] for part in parts]) for name in parts[0].columns})
    if isinstance(parts[0], Rows):
        ends = accumulate(len(part.data) for part in parts)
        bounds = [
            part.indptr[1:] + np.int64(end - len(part.data))
            for part, end in zip(parts, ends, strict=True)
        ]
        return Rows(
            np.concatenate([[0], *bounds]),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.data for part in parts]),
            (sum(part.shape[0] for part in parts), max(part.shape[1] for part in parts)),
        )
    return list(chain.from_iterable(parts))


def _column(parts: list[Array]) -> Array:
    """A file in which the column is empty reads it as numbers, and follows the others."""
    dtype = next((part.dtype for part in parts if part.dtype.kind != "f"), np.dtype(np.float64))
    return np.concatenate(
        [part if part.dtype == dtype else np.full(len(part), None, dtype) for part in parts]
    )
