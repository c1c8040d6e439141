"""Which format a file has: by its extension, or else by its first line."""

import io
import os
import re
from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

from fastmaxent.io.files import BYTE_ORDER_MARK, OnRead, Source, name_of, opened

# CSV, TSV and Parquet have one reader, which tells them apart.
FORMATS = {
    "svmlight": "svmlight",
    "fasttext": "fasttext",
    "jsonl": "jsonl",
    "csv": "table",
    "tsv": "table",
    "parquet": "table",
}
EXTENSIONS = FORMATS | {
    **dict.fromkeys(["svm", "libsvm"], "svmlight"),
    **dict.fromkeys(["json", "ndjson"], "jsonl"),
    **dict.fromkeys(["tab", "pq"], "table"),
    "ft": "fasttext",
}
COMPRESSED = r"\.(gz|bz2|xz)$"
LONGEST_HEAD = 2**16
NUMBER = rb"[-+]?[0-9.][-+0-9.eE]*"
ENTRY = rb"(qid|[0-9]+):" + NUMBER
FIRST_LINES = {
    "table": rb"PAR1[\x00-\x1f]",
    "jsonl": rb'\s*\{\s*["}]',
    "svmlight": rb"\s*(%b(,%b)*\s+)?(%b\s+){1,8}?(%b|#|$)" % (NUMBER, NUMBER, ENTRY, ENTRY),
    "fasttext": rb"(.*\s)?__label__",
}


def by_extension(path: str) -> str | None:
    return EXTENSIONS.get(os.path.splitext(re.sub(COMPRESSED, "", path.lower()))[1][1:])


def by_first_line(line: bytes, columns: Collection[str]) -> str | None:
    """`columns` are names that would show the line to be a table's header."""
    for name, pattern in FIRST_LINES.items():
        if re.match(pattern, line + b"\n"):
            return name
    cells = [cell.strip('" \r\n') for cell in re.split("[,;\t|]", line.decode(errors="replace"))]
    return "table" if len(cells) > 1 and not set(cells).isdisjoint(columns) else None


def is_like_prose(line: bytes) -> bool:
    """Whether a line that names a column may yet be a sentence, as `text, me later` is."""
    return b" " in line and not re.match(FIRST_LINES["table"], line)


def first_line(path: Source, stack: ExitStack, on_read: OnRead | None) -> tuple[bytes, Source]:
    """The first line that says something, and a source that still starts before it.

    A source other than `path` lasts as long as `stack`, and tells `on_read` of its reads.
    """
    if isinstance(path, str) and path != "-" and os.path.isfile(path):
        with opened(path) as stream:
            return _head(stream)[1], path
    stream = stack.enter_context(opened(path, on_read))
    head, line = _head(stream)
    replayed: Any = _Replayed(head, stream, name_of(path))
    return line, replayed


def _head(stream: io.BufferedReader) -> tuple[bytes, bytes]:
    """What was read, and its last line."""
    head = bytearray()
    while line := stream.readline(LONGEST_HEAD):
        head += line
        line = line.removeprefix(BYTE_ORDER_MARK).strip()
        # A comment, or a lone number, may precede the first svmlight row with features.
        if len(head) >= LONGEST_HEAD or not re.fullmatch(rb"(#( .*)?|%b)?" % NUMBER, line):
            break
    return bytes(head), line


class _Replayed(io.RawIOBase):
    """A pipe, with the bytes that were taken from it put back."""

    def __init__(self, head: bytes, stream: io.BufferedReader, name: str) -> None:
        self.head, self.stream, self.name = io.BytesIO(head), stream, name

    def read(self, size: int = -1) -> bytes:
        return self.head.read(size) or self.stream.read1(size)
