"""What one cell means as a number, a time or a category, wherever the table came from.

A cell that has no such meaning raises a CellError.
"""

import math
import re
import sys
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from numbers import Number
from typing import Any

import numpy as np

from fastmaxent.core.spelling import MISSING, TRUTHS

LARGEST = 1e30  # that training takes
SECOND = np.timedelta64(1, "s")
EPOCH = np.datetime64(0, "s")
TIMES = date, np.datetime64
DURATIONS = timedelta, np.timedelta64
PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
WHOLE_FLOAT = re.compile(r"-?[0-9]+\.0")


class CellError(ValueError):
    """`row` counts from 0, and is None for a row that came alone."""

    def __init__(self, cause: str, column: str = "", row: int | None = None) -> None:
        super().__init__(cause, column, row)
        self.cause, self.column, self.row = cause, column, row

    def __str__(self) -> str:
        place = "" if self.row is None else f", row {self.row},"
        return f"Column {self.column!r}{place} has {self.cause}"


def is_missing(cell: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if cell is None or (pandas is not None and (cell is pandas.NA or cell is pandas.NaT)):
        return True
    return isinstance(cell, Number | np.datetime64) and bool(cell != cell)


def number_of(cell: Any) -> float:
    """NaN if it is missing. A duration is in seconds."""
    if type(cell) in (float, int) and -LARGEST <= cell <= LARGEST:
        return float(cell)
    if is_missing(cell):
        return math.nan
    if isinstance(cell, str):
        if (text := cell.strip().lower()) in MISSING or text in TRUTHS:
            return TRUTHS.get(text, math.nan)
        number: Any = float(text) if PLAIN_NUMBER.fullmatch(text) else None
    elif isinstance(cell, DURATIONS):
        number = cell.total_seconds() if isinstance(cell, timedelta) else cell / SECOND
    else:
        plain: Any = cell.item() if isinstance(cell, np.number | np.bool_) else cell
        number = plain if isinstance(plain, Number) and not isinstance(plain, complex) else None
    if number is None:
        raise CellError(f"{shown(cell)}, which is not a number.")
    if not abs(number) <= LARGEST:
        raise CellError(f"{shown(cell)}; the limit is {LARGEST:g}.")
    return float(number)


def seconds_of(cell: Any) -> float:
    """Since 1970, or NaN. A time without a zone counts as UTC, so that no machine's zone does."""
    if is_missing(cell) or (isinstance(cell, str) and cell.strip().lower() in MISSING):
        return math.nan
    if isinstance(cell, np.datetime64):
        return float((cell - EPOCH) / SECOND)
    try:
        moment = datetime.fromisoformat(cell.strip()) if isinstance(cell, str) else cell
        moment = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    except (TypeError, ValueError):
        raise CellError(f"{shown(cell)}, which is not a time such as 2024-12-31 23:59.") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def category_of(cell: Any) -> str:
    """Its text, or "" if it is missing.

    1, 1.0, "1" and "1.0" are one category, as a missing value turns a frame's integers to floats.
    """
    if isinstance(cell, str):
        text = str.strip(cell)
        if text.endswith(".0") and WHOLE_FLOAT.fullmatch(text):
            return text[:-2]
        return text.lower() if len(text) < 6 and text.lower() in TRUTHS else text
    if type(cell) is int:
        return str(cell)
    if is_missing(cell):
        return ""
    if isinstance(cell, Collection):
        raise CellError(f"{shown(cell)}, but a cell holds one string or number.")
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, np.datetime64):
        cell = (cell.astype("M8[us]") if cell.dtype == "M8[ns]" else cell).item()  # or it is an int
    return category_of(str(cell))


def text_of(cell: Any) -> str:
    return cell if isinstance(cell, str) else category_of(cell)


def shown(cell: Any) -> str:
    text = repr(cell.item() if isinstance(cell, np.number | np.str_) else cell)
    return text if len(text) <= 50 else text[:47] + "..."
