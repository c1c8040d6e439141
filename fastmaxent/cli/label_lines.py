"""fastText's format, with any number of labels on a line."""

from collections.abc import Iterator

from fastmaxent.core import kernels
from fastmaxent.io.batch import Batch, at_lines, objects
from fastmaxent.io.files import BLOCK_SIZE, InputError, OnRead, Source, lines_in_place, name_of


def multilabel_batches(source: Source, labelled: bool, on_read: OnRead | None) -> Iterator[Batch]:
    """Each row's labels are a list. If they are not `labelled`, a blank line is an empty text."""
    for first_line, block, size in lines_in_place(source, BLOCK_SIZE, on_read):
        labels: list[str | None] = []
        texts: list[str] = []
        try:
            kernels.labelled.part_lines(block, size, labels, texts)
        except UnicodeDecodeError:
            line = first_line + len(texts)
            raise InputError(name_of(source), line, "the text is not UTF-8") from None
        rows = [
            row for row, text in enumerate(texts) if text or labels[row] is not None or not labelled
        ]
        lists = [[] if (own := labels[row]) is None else own.split(" ") for row in rows]
        error = at_lines(name_of(source), [first_line + row for row in rows])
        yield Batch([texts[row] for row in rows], error, objects(lists))
