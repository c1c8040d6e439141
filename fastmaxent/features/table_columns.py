"""The columns of a data frame, a Table, a dict of columns or a list of dicts, read in one way.

Python sees each distinct cell once, and never each row.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from numbers import Number
from typing import Any, TypeVar

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.spelling import AMOUNT, MISSING, TRUTHS, mostly_numbers
from fastmaxent.core.table import Table
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.features import table_cells as cells
from fastmaxent.features.table_cells import CellError

T = TypeVar("T")

IS_AMOUNT = re.compile(AMOUNT).fullmatch
IS_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ t][0-9]{2}:[0-9]{2}[-+:.0-9z]*)?").fullmatch


class Column:
    def __init__(self, name: str, source: Any) -> None:
        """`source` is a pandas or Polars series, an array or a list."""
        self.name = name
        dtype = getattr(source, "dtype", None)
        self.is_declared = str(dtype).lower().startswith(("categor", "enum", "dictionary"))
        self.is_ordered = str(dtype) == "category"  # pandas lists the levels in the user's order
        self._is_pandas = hasattr(source, "factorize")
        if not self._is_pandas:
            is_list = isinstance(source, list | tuple)
            source = np.fromiter(source, object, len(source)) if is_list else _unmasked(source)
            if source.ndim != 1:
                raise ValueError(f"Column {name!r} has shape {source.shape}, but must be 1-d.")
        self._source = source
        self._dtype_kind: str = source.dtype.kind

    def __len__(self) -> int:
        return len(self._source)

    def kind(self) -> str:
        """What the cells are: "number", "time" or "category"."""
        if self.is_declared:
            return "category"
        if self._dtype_kind in "biufcmM":
            return "time" if self._dtype_kind == "M" else "number"
        sorts = self._each(_sort_of)
        n_cells: Counter[str] = Counter()
        for sort, count in zip(sorts, self.counts(None).tolist(), strict=True):
            n_cells[sort] += count
        present = {sort for sort, count in n_cells.items() if count} - {"missing"}
        n_amounts, n_times = n_cells["amount"] + n_cells["digits"], n_cells["time"]
        is_time = mostly_numbers(n_times, n_amounts + n_cells["word"])
        n_others = n_cells["word"] + n_times
        if n_others and not is_time and not mostly_numbers(n_amounts, n_others):
            return "category"
        cure = f"If the column holds categories, pass categorical=[{self.name!r}]"
        if present == {"digits"}:  # nothing tells why they are text
            cause = f"whole numbers as text. {cure}; otherwise convert it to numbers."
            raise CellError(cause, self.name)
        try:
            self._each(cells.seconds_of if is_time else cells.number_of)
        except CellError as error:
            cause = f"{error.cause} {cure}; otherwise correct the cell."
            raise CellError(cause, self.name, error.row) from None
        return "time" if is_time else "number"

    @cached_property
    def numbers(self) -> Floats:
        if self._dtype_kind not in "biuf":
            return self._converted(cells.number_of, "m", np.timedelta64(0, "s"))
        if isinstance(self._source.dtype, np.dtype):
            numbers = np.require(np.asarray(self._source), np.float64, ["C", "A"])
        else:
            numbers = np.ascontiguousarray(self._source.to_numpy(np.float64, na_value=np.nan))
        lowest, highest = np.fmin.reduce(numbers, initial=0), np.fmax.reduce(numbers, initial=0)
        if self._dtype_kind == "f" and max(-lowest, highest) > cells.LARGEST:
            row = int((np.abs(numbers) > cells.LARGEST).argmax())
            raise CellError(f"{numbers[row]:g}; the limit is {cells.LARGEST:g}.", self.name, row)
        return numbers

    @cached_property
    def seconds(self) -> Floats:
        return self._converted(cells.seconds_of, "M", cells.EPOCH)

    def texts(self) -> list[str]:
        texts = self._source.tolist()
        if set(map(type, texts)) <= {str}:
            return texts
        return self.spread(np.array(self._each(cells.text_of), object)).tolist()

    @cached_property
    def categories(self) -> list[str]:
        """One for each distinct cell, and last "" for the missing ones. They may repeat."""
        return self._each(cells.category_of)

    def counts(self, weights: Floats | None) -> Array:
        """The weight of each distinct cell's rows, and last that of the missing ones."""
        return self._n_rows if weights is None else self._summed(weights)

    def spread(self, values: Array) -> Array:
        """For each row, the one of these `values` that belongs to its distinct cell."""
        return values.take(self._coded[0])

    @cached_property
    def _n_rows(self) -> Array:
        return self._summed(None)

    def _summed(self, weights: Floats | None) -> Array:
        codes, distinct = self._coded
        return np.roll(np.bincount(np.add(codes, 1, dtype=np.intp), weights, len(distinct) + 1), -1)

    def _converted(self, convert: Callable[[Any], float], dtype_kind: str, origin: Any) -> Floats:
        if self._dtype_kind != dtype_kind:
            return self.spread(np.array(self._each(convert)))
        source = self._source
        if hasattr(source.dtype, "pyarrow_dtype"):
            source = getattr(source, "array", source).__arrow_array__()
        elif hasattr(source.dtype, "tz"):
            source = source.to_numpy("M8[us]")  # in UTC
        return (np.asarray(source) - origin) / cells.SECOND

    def _each(self, convert: Callable[[Any], T]) -> list[T]:
        """For each distinct cell, and then for a missing one."""
        codes, distinct = self._coded
        results: list[T] = []
        try:
            results.extend(map(convert, distinct))
        except CellError as error:
            rows = np.flatnonzero(codes == len(results))
            raise CellError(error.cause, self.name, int(rows[0]) if len(rows) else None) from None
        return [*results, convert(None)]

    @cached_property
    def _coded(self) -> tuple[Integers, Sequence[Any]]:
        """Each row's place among the distinct cells, or -1; and those cells."""
        source = self._source
        if self._is_pandas and source.dtype != object:
            if self.is_ordered:
                categorical = getattr(source, "array", source)
                return categorical.codes, categorical.categories.tolist()
            with suppress(NotImplementedError):  # Arrow's lists, which are refused as objects
                codes, distinct = source.factorize()
                return codes, distinct.tolist()
        if self._dtype_kind in "biufmM":
            distinct, codes = np.unique(source, return_inverse=True)
            return codes, list(distinct)
        objects, codes = np.asarray(source, object), np.empty(len(source), np.int32)
        try:
            return codes, kernels.cells.encode(objects, codes)
        except TypeError:  # an unhashable cell, which no conversion accepts
            return np.arange(len(objects)), objects.tolist()


def columns_of(X: Any, wanted: Sequence[str] | None = None) -> list[Column]:
    """The `wanted` ones, in that order, or all. A label that is not a string goes by its text."""
    labels, cells_of = _opened(X)
    counts = Counter(map(str, labels))
    by_name = {str(label): label for label in labels}
    wanted = list(by_name) if wanted is None else wanted
    require_names(wanted, by_name)
    if repeated := [name for name in wanted if counts[name] > 1]:
        raise ValueError(f"X has several columns named {_listed(repeated)}.")
    columns = [Column(name, cells_of(by_name[name])) for name in wanted]
    for column in columns:
        if len(column) != len(columns[0]):
            raise ValueError(
                f"Column {column.name!r} has {len(column):,} rows, "
                f"but {columns[0].name!r} has {len(columns[0]):,}."
            )
    return columns


def record_of(x: Any, wanted: Sequence[str]) -> dict[str, Any]:
    """One row of any form as a dict, which has the `wanted` names."""
    x = x._asdict() if hasattr(x, "_asdict") else x
    if not hasattr(x, "keys") or hasattr(x, "columns"):
        raise ValueError(
            f"One row of a table is a dict, a Series or a named tuple, not a {type(x).__name__}."
        )
    record = {str(label): x[label] for label in x.keys()}  # noqa: SIM118, a Series yields values
    require_names(wanted, record)
    return record


def require_names(wanted: Iterable[str], present: Mapping[str, Any]) -> None:
    if absent := [name for name in wanted if name not in present]:
        raise ValueError(f"The input has no column {_listed(absent)}. It has {_listed(present)}.")


def _opened(X: Any) -> tuple[list[Hashable], Callable[[Any], Any]]:
    """The labels of the columns, and what gives the cells under a label."""
    X = X.columns if isinstance(X, Table) else X
    if isinstance(X, Mapping):
        return list(X), X.__getitem__
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        return list(X.columns), X.__getitem__
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):

        def cells_of(label: Hashable) -> list[Any]:
            for at in (at for at, row in enumerate(X) if label not in row):
                raise ValueError(f"Row {at} has no {label!r}. Give a missing value as None.")
            return [row[label] for row in X]

        return list({label: None for row in X for label in row}), cells_of
    raise ValueError(
        "Columns are matched by name, so X must be a data frame, a dict of columns or a list of "
        f"dicts, not this {type(X).__name__}."
    )


def _unmasked(source: Any) -> Array:
    array = np.asarray(source)
    return np.where(source.mask, np.array(None), array) if hasattr(source, "mask") else array


def _sort_of(cell: Any) -> str:
    if not isinstance(cell, str):
        if cells.is_missing(cell):
            return "missing"
        if isinstance(cell, bool | np.bool_):
            return "truth"
        if isinstance(cell, cells.TIMES):
            return "time"
        return "amount" if isinstance(cell, (Number, *cells.DURATIONS)) else "word"
    if not (text := cell.strip().lower()):
        return "missing"
    if text.isdecimal():
        return "digits"
    if text in MISSING or text in TRUTHS:
        return "gap" if text in MISSING else "truth"
    return "amount" if IS_AMOUNT(text) else "time" if IS_TIME(text) else "word"


def _listed(names: Iterable[str]) -> str:
    first = list(names)[:21]
    return ", ".join(map(repr, first[:20])) + (", ..." if len(first) > 20 else "") or "none"
