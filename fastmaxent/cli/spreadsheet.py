"""Text as the cells of a CSV file that is safe to open in a spreadsheet, or to print."""

import re
from collections.abc import Iterable, Sequence

from fastmaxent.core.display import printable

FORMULA = re.compile(r"\s*[-+=@\uff0b\uff0d\uff1d\uff20]")  # some programs take the wide forms too
NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
NEEDS_QUOTES = re.compile('[",;]')
NOT_PLAIN = re.compile(r"[^\w./:-]")


def cell(text: str | None) -> bytes:
    text = printable(text or "")
    if FORMULA.match(text) and not NUMBER.fullmatch(text):
        text = "'" + text
    if NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode()


def cells(texts: Sequence[str | None]) -> Iterable[bytes]:
    """`cell` of each. Most identifiers need no change, which one search shows for all."""
    if None not in texts:
        together = "/".join(texts)  # type: ignore[arg-type]
        if not NOT_PLAIN.search(together) and "/-" not in "/" + together:
            return map(str.encode, texts)  # type: ignore[arg-type]
    return map(cell, texts)


def lines(columns: Sequence[Iterable[bytes]]) -> bytes:
    rows = columns[0] if len(columns) == 1 else map(b",".join, zip(*columns, strict=True))
    return b"\n".join(rows) + b"\n"
