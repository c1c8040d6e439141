"""Users' text, laid out for a terminal."""

import unicodedata
from collections.abc import Sequence

# Control characters drive a terminal, and the others break or reorder its lines.
_HIDDEN = (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _HIDDEN}


def printable(value: object) -> str:
    """One line that shows each control character as Python would spell it."""
    return str(value).translate(_ESCAPES).encode(errors="backslashreplace").decode()


def aligned(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """A table whose first `left` columns are flush left, and the others flush right."""
    cells = [[printable(value) for value in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - _width(cell))
        return cell + padding if column < left else padding + cell

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in cells)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    marks = sum(unicodedata.category(character) in ("Mn", "Me", "Cf") for character in text)
    return len(text) + wide - marks
