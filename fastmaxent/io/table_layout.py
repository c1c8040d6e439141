"""Where the cells of a CSV or TSV file lie: its separator, its header and each row's line.

DuckDB is told all this, as its sniffer loses data: it takes a file with one ragged row for a
single column, and rows that start with # for comments.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, NamedTuple

from fastmaxent.io.files import InputError

SEPARATORS = "\t;|,"  # a tie goes to the one that is rarer within cells
HEAD_LINES = 100
LONGEST_ROW = 2_000_000
SPACES = " \t\r\n\xa0"
NOT_UTF8 = re.compile("[\udc80-\udcff]")


class Record(NamedTuple):
    line: int
    cells: list[str]
    end: str

    @property
    def n_filled(self) -> int:
        return sum(bool(cell.strip(SPACES)) for cell in self.cells)


@dataclass(frozen=True)
class Layout:
    path: str
    name: str  # for messages
    separator: str
    n_skipped: int  # records above the header
    header: Record
    quotes: bool = True

    @classmethod
    def of(cls, path: str, name: str) -> "Layout":
        with _text(path) as file:
            head = list(islice(_lines(file, name), HEAD_LINES))
        best, most_alike = None, 0
        for separator in SEPARATORS:
            records = list(_records(head, separator))
            if not (filled := [record for record in records if record.n_filled]):
                raise InputError(name, None, f"found no header in the first {HEAD_LINES} lines")
            header = _header(filled)
            n_alike = sum(len(record.cells) == len(header.cells) for record in filled)
            splits = len(header.cells) > 1 and (header is filled[0] or 2 * n_alike >= len(filled))
            if splits and n_alike > most_alike:
                best = cls(path, name, separator, records.index(header), header)
                most_alike = n_alike
        best = best or cls(path, name, ",", records.index(filled[0]), filled[0])
        if error := best._odd_end(islice(_records(head, best.separator), best.n_skipped)):
            raise error  # DuckDB would skip too much
        return best

    @property
    def multiline_head(self) -> bool:
        """Whether a quoted cell of the header, or above it, spans lines."""
        return self.header.line > self.n_skipped + 1 or "\n" in "".join(self.header.cells)

    @property
    def is_single_column(self) -> bool:
        """If so, an empty line is a row with a missing value, which has no other spelling."""
        return len(self.header.cells) == 1

    def line_of(self, row: int) -> int | None:
        lines = (r.line for r in self._body() if r.n_filled or self.is_single_column)
        return next(islice(lines, row, None), None)

    def ragged(self) -> Record | None:
        """The first row that has not the header's length, apart from empty cells at its end."""
        width = len(self.header.cells)
        for record in self._body():
            if 0 < len(record.cells) < width or any(record.cells[width:]):
                return record
        return None

    def fault(self) -> InputError | None:
        """Why DuckDB refused the file. Its own messages count rows, not lines."""
        if (record := self.ragged()) is not None:
            size, width = len(record.cells), len(self.header.cells)
            cause = f"{size} cell{'s' * (size > 1)}, but the header on line {self.header.line} "
            cause += f"has {width}"
            if not record.n_filled:
                cause = "the line looks blank, but holds spaces or separators; delete it"
            elif any("\n" in cell for cell in record.cells):
                cause += "; is a quote left open?"
            elif size > width:
                cause += f"; a cell that holds {self.separator!r} needs double quotes"
            return InputError(self.name, record.line, cause)
        if self.quotes:
            with _text(self.path) as file:
                rows, line = csv.reader(file, delimiter=self.separator, strict=True), 1
                try:
                    for _ in rows:
                        line = rows.line_num + 1
                except csv.Error:
                    cause = 'a quoted cell does not end at its quote; write " within it as ""'
                    return InputError(self.name, line, cause)
        with _text(self.path) as file:
            return self._odd_end(_records(file, self.separator, self.quotes))

    def _odd_end(self, records: Iterable[Record]) -> InputError | None:
        for record in records:
            if record.end not in (self.header.end, ""):
                cause = "the line ends differently from the header; use LF or CRLF throughout"
                return InputError(self.name, record.line, cause)
        return None

    def _body(self) -> Iterator[Record]:
        with _text(self.path) as file:
            records = _records(_lines(file, self.name), self.separator, self.quotes)
            yield from (record for record in records if record.line > self.header.line)


def _header(records: list[Record]) -> Record:
    """The first record that fills most of the table's width, which a title does not."""
    counts = Counter(record.n_filled for record in records)
    width = max(counts, key=lambda n_filled: (n_filled > 1, counts[n_filled], n_filled))
    return next(record for record in records if 2 * record.n_filled > width)


def _text(path: str) -> IO[str]:
    return open(path, encoding="utf-8-sig", errors="surrogateescape", newline="")


def _lines(file: IO[str], name: str) -> Iterator[str]:
    for line, text in enumerate(iter(lambda: file.readline(LONGEST_ROW), ""), 1):
        if len(text) == LONGEST_ROW:
            raise InputError(name, line, f"the row is over the limit of {LONGEST_ROW:,} bytes")
        if not text.isascii() and NOT_UTF8.search(text):
            raise InputError(name, line, "the text is not UTF-8; save the file as UTF-8")
        yield text


def _records(lines: Iterable[str], separator: str, quotes: bool = True) -> Iterator[Record]:
    line, last = 1, ""
    csv.field_size_limit(2**31 - 1)  # the default refuses a long document
    quote = '"' if quotes else None
    rows = csv.reader(
        (last := text for text in lines),
        delimiter=separator,
        quotechar=quote,
        skipinitialspace=True,
    )
    for cells in rows:
        yield Record(line, cells, last[len(last.rstrip("\r\n")) :])
        line = rows.line_num + 1
