"""svmlight and fastText files as batches, one for each block that is read."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING

from fastmaxent.core.csr import Rows
from fastmaxent.io.batch import Batch, at_lines, objects
from fastmaxent.io.files import InputError, OnRead, Source, name_of, quoted

if TYPE_CHECKING:
    from fastmaxent.io.svmlight_parser import Settings


def svmlight_batches(
    source: Source, settings: "Settings", n_threads: int, on_read: OnRead | None = None
) -> Iterator[Batch]:
    """Nothing is copied. Labels are int64, and a batch is as wide as the widest row so far."""
    from fastmaxent.io.svmlight_parser import parse

    width = 0
    for piece in parse(source, settings, n_threads, on_read):
        width = max(width, int(piece.indices.max(initial=-1)) + 1)
        rows = Rows(piece.indptr, piece.indices, piece.values, (len(piece.lines), width))
        error = at_lines(name_of(source), piece.lines)
        if (fractions := piece.labels != piece.whole_labels).any():
            label = quoted(str(piece.labels[row := int(fractions.argmax())]))
            raise error(row, f"the label {label} is no class: among numbers, each is whole")
        yield Batch(rows, error, piece.whole_labels)


def fasttext_batches(
    source: Source, labelled: bool = True, on_read: OnRead | None = None, multilabel: bool = False
) -> Iterator[Batch]:
    """If they are not `labelled`, a blank line is an empty text. `multilabel` gives lists."""
    from fastmaxent.io.fasttext import read_fasttext

    name = name_of(source)
    for first_line, labels, texts in read_fasttext(source, on_read, multilabel):
        lines: Sequence[int] = range(first_line, first_line + len(texts))
        if not labelled:
            yield Batch(texts, at_lines(name, lines))
            continue
        if None in labels:
            filled = list(map(any, zip(labels, texts, strict=True)))
            lines, labels = list(compress(lines, filled)), list(compress(labels, filled))
            texts = list(compress(texts, filled))
        if None in labels and not multilabel:
            raise InputError(name, lines[labels.index(None)], "the line has no __label__")
        given = [own.split(" ") if own else [] for own in labels] if multilabel else labels
        yield Batch(texts, at_lines(name, lines), objects(given))
