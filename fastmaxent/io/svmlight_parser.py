"""Turns svmlight text into pieces of a matrix, a block at a time, on threads."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.checks import LARGEST_INDEX
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.io.files import (
    BLOCK_SIZE,
    InputError,
    OnRead,
    Source,
    lines_in_place,
    name_of,
    quoted,
)

MOST_THREADS = 8  # reading the file, which one thread does, then takes longer than parsing it
WORK_A_BYTE = 0.5
HUGE_LABEL = 2**53  # from here on, a float stands for several integers
TOO_LARGE = {"float64": np.inf, "float32": 2.0**128 - 2.0**103}  # the least that rounds to infinity
TOKEN = re.compile(rb"[\r \t]*[^\s#]{0,100}")
CAUSES = {
    "unlabelled": "the row has no label: it starts with {token}",
    "label": "the label {token} is not a number",
    "labels": "{token} is several labels, but a row must have one",
    "huge label": "the label {token} is too large: past 2**53, it must be a 64-bit integer",
    "no qid": "the row has no qid",
    "qid": "the qid in {token} is not a 64-bit integer",
    "entry": "{token} is not index:value, with an index from {first} to {last}",
    "index": "the index in {token} is not from {first} to {last}",
    "value": "the value in {token} is not a finite number",
    "huge value": "the value in {token} is too large for {dtype}",
    "return": "the carriage return in {token} is not followed by a newline",
}


@dataclass(frozen=True)
class Settings:
    """How to read a file."""

    n_features: int | None = None  # None: as many as the file names
    drops_columns: bool = False  # if not, a column beyond `n_features` is an error
    zero_based: bool = True
    labelled: bool = True  # if not, a row needs no label, and none is kept
    multilabel: bool = False
    qid: bool = False
    dtype: Any = np.float64

    most_columns: ClassVar[int] = LARGEST_INDEX

    def __post_init__(self) -> None:
        width: Any = self.n_features
        if width is not None and not (
            isinstance(width, Integral) and 0 <= int(width) <= LARGEST_INDEX
        ):
            raise ValueError(f"n_features must be from 0 to {LARGEST_INDEX:,}, not {width!r}.")
        check_zero_based(self.zero_based)
        if np.dtype(self.dtype).name not in TOO_LARGE:
            raise ValueError(f"dtype must be float64 or float32, not {np.dtype(self.dtype)}.")

    @property
    def needs_label(self) -> bool:
        return self.labelled and not self.multilabel

    @property
    def column_limit(self) -> int:
        return LARGEST_INDEX if self.n_features is None else self.n_features

    @property
    def too_large(self) -> float:
        return TOO_LARGE[np.dtype(self.dtype).name]


def check_zero_based(zero_based: object) -> None:
    if zero_based not in (True, False):
        raise ValueError(f"zero_based must be True or False, not {zero_based!r}.")


class Piece(NamedTuple):
    """Some rows in CSR form. Their labels are in that form too, as floats and as integers."""

    indptr: Integers
    indices: Integers
    values: Floats
    label_bounds: Integers
    labels: Floats
    whole_labels: Integers
    qids: Integers
    lines: Integers

    def rows(self, start: int, stop: int) -> "Piece":
        indptr, label_bounds = self.indptr[start : stop + 1], self.label_bounds[start : stop + 1]
        entries, labels = slice(indptr[0], indptr[-1]), slice(label_bounds[0], label_bounds[-1])
        return Piece(
            indptr - indptr[0] if start else indptr,
            self.indices[entries],
            self.values[entries],
            label_bounds - label_bounds[0] if start else label_bounds,
            self.labels[labels],
            self.whole_labels[labels],
            self.qids[start:stop],
            self.lines[start:stop],
        )


def parse(
    source: Source, settings: Settings, n_threads: int, on_read: OnRead | None = None
) -> Iterator[Piece]:
    """The file's rows in order, each sorted by column. Where pieces end depends on `n_threads`."""
    name, mixture = name_of(source), _LabelMixture(name_of(source))
    n_threads = min(n_threads, MOST_THREADS)
    blocks = lines_in_place(source, BLOCK_SIZE * n_threads, on_read, kernels.svmlight.PADDING)
    with closing(blocks):  # an error's traceback would keep the file open
        for line, text, size in blocks:
            split = Split(size, size * WORK_A_BYTE, n_threads)
            for parser, piece in filter(None, split.map(partial(_parse_range, settings, text))):
                np.add(piece.lines, line, out=piece.lines)
                line += parser.n_lines
                if parser.unordered:
                    _check_sums(piece, settings, name)
                if settings.labelled:
                    mixture.check(parser, piece)
                if parser.fault:
                    raise InputError(name, line, _cause(parser, text, settings))
                yield piece
                del parser, piece  # or they would outlast the parsing of the next block


def _parse_range(
    settings: Settings, text: bytearray, start: int, stop: int
) -> tuple[Any, Piece] | None:
    """Parses the lines that end in this range."""
    stop = text.rfind(b"\n", start, stop) + 1
    if not stop:
        return None
    start = text.rfind(b"\n", 0, start) + 1

    def count(character: str) -> int:
        return kernels.buffers.count(text, ord(character), start, stop)

    n_rows, n_entries = count("\n"), count(":")
    n_labels = n_rows + (count(",") if settings.multilabel else 0)
    room = Piece(
        indptr=np.empty(n_rows + 1, np.int64),
        indices=np.empty(n_entries, np.int32),
        values=np.empty(n_entries),
        label_bounds=np.empty(n_rows + 1, np.int64),
        labels=np.empty(n_labels),
        whole_labels=np.empty(n_labels, np.int64),
        qids=np.empty(n_rows, np.int64),
        lines=np.empty(n_rows, np.int64),
    )
    parser = kernels.svmlight.Parser(settings, room)
    parser.parse(text, start, stop)
    piece = room.rows(0, parser.n_rows)
    if parser.unordered:
        kernels.canonical.sort_and_sum(piece.indptr, piece.indices, piece.values)
        piece = piece.rows(0, parser.n_rows)
    return parser, piece


def _cause(parser: Any, text: bytearray, settings: Settings) -> str:
    token = TOKEN.match(text, parser.position)
    assert token is not None
    first = int(not settings.zero_based)
    limit = LARGEST_INDEX if settings.drops_columns else settings.column_limit
    return CAUSES[parser.fault.decode()].format(
        token=quoted(bytes(token[0])),
        first=first,
        last=limit - 1 + first,
        dtype=np.dtype(settings.dtype),
    )


def _check_sums(piece: Piece, settings: Settings, name: str) -> None:
    if (bad := ~(np.abs(piece.values) < settings.too_large)).any():
        index = piece.indices[bad.argmax()] + (not settings.zero_based)
        cause = f"the values of index {index} add up to too much for {np.dtype(settings.dtype)}"
        raise InputError(name, _line_of(piece, piece.indptr, bad), cause)


def _line_of(piece: Piece, bounds: Integers, marked: Array) -> int:
    """The line of the first entry, or label, that is marked."""
    return int(piece.lines[bounds.searchsorted(marked.argmax(), "right") - 1])


class _LabelMixture:
    """Refuses fractions beside huge integers: no one type of array holds both."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.first: dict[str, tuple[int, float]] = {}

    def check(self, parser: Any, piece: Piece) -> None:
        if parser.has_fraction and "fraction" not in self.first:
            self._note("fraction", piece, piece.labels, piece.labels % 1 != 0)
        if parser.has_huge_label and "huge" not in self.first:
            self._note("huge", piece, piece.whole_labels, np.abs(piece.labels) >= HUGE_LABEL)
        if len(self.first) == 2:
            (earlier_line, earlier), (line, label) = sorted(self.first.values())
            raise InputError(
                self.name,
                line,
                f"the label {label} cannot join {earlier} of line {earlier_line}: "
                "fractions need floats, which would merge integers past 2**53",
            )

    def _note(self, kind: str, piece: Piece, labels: Array, marked: Array) -> None:
        if marked.any():
            line = _line_of(piece, piece.label_bounds, marked)
            self.first[kind] = line, labels[marked.argmax()].item()
