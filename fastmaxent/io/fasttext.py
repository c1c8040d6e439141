"""fastText's format: a text on each line, and its label as a word `__label__name` anywhere."""

from collections.abc import Iterator
from typing import NamedTuple

from fastmaxent.core import kernels
from fastmaxent.io.files import (
    BLOCK_SIZE,
    InputError,
    OnRead,
    Source,
    lines_in_place,
    name_of,
    quoted,
)


class Texts(NamedTuple):
    """Consecutive lines, blank ones included."""

    first_line: int
    labels: list[str | None]
    texts: list[str]


def read_fasttext(
    source: Source, on_read: OnRead | None = None, multilabel: bool = False
) -> Iterator[Texts]:
    """The file, a block at a time. With `multilabel`, spaces part a line's labels."""
    for first_line, block, size in lines_in_place(source, BLOCK_SIZE, on_read):
        chunk = Texts(first_line, [], [])
        try:
            kernels.labelled.part_lines(block, size, chunk.labels, chunk.texts)
        except UnicodeDecodeError:
            line = first_line + len(chunk.texts)
            raise InputError(name_of(source), line, "the text is not UTF-8") from None
        for label in dict.fromkeys(chunk.labels):
            if label is not None and (not label or (" " in label and not multilabel)):
                line = first_line + chunk.labels.index(label)
                raise InputError(name_of(source), line, _fault(label))
        yield chunk


def _fault(label: str) -> str:
    if not label:
        return "no name follows __label__"
    return f"the line has several labels, {quoted(label)}, and a model learns one for each row"
