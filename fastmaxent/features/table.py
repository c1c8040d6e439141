"""Tables to columns: numbers, categories and texts, side by side in the table's order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from typing import Any, Self, TypeVar

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.csr import Rows
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.features.protocol import FeatureMap, State
from fastmaxent.features.table_cells import CellError
from fastmaxent.features.table_columns import Column, columns_of, record_of, require_names
from fastmaxent.features.table_fields import CategoryField, Field, NumberField, Source, TextField
from fastmaxent.features.text import TextRecipe

T = TypeVar("T")

MOST_COLUMNS = 2**31 - 2
CELL_WORK = 10  # in non-zeros visited


@dataclass(frozen=True, kw_only=True)
class TableRecipe:
    """The settings of `TableFeatures`."""

    categorical: Sequence[str] | None = None
    text: Sequence[str] | None = None
    text_features: TextRecipe | None = None
    scale: bool = True

    def __post_init__(self) -> None:
        for setting in "categorical", "text":
            given = getattr(self, setting)
            names = () if given is None else [given] if isinstance(given, str) else given
            if not isinstance(names, Iterable) or isinstance(names, Mapping):
                raise ValueError(f"{setting} must be a list of the columns' names, not {given!r}.")
            object.__setattr__(self, setting, tuple(map(str, names)))
        if both := set(self.categorical or ()) & set(self.text or ()):
            raise ValueError(f"Column {min(both)!r} cannot be both categorical and text.")
        if not isinstance(self.text_features, TextRecipe | None):
            raise ValueError(f"text_features must be a TextFeatures, not {self.text_features!r}.")
        if not isinstance(self.scale, bool | np.bool_):
            raise ValueError(f"scale must be True or False, not {self.scale!r}.")

    def fit(
        self,
        X: Any,
        n_threads: int,
        *,
        penalised: bool = True,
        intercept: bool = True,
        sample_weight: Any = None,
        standardized: bool = False,
    ) -> tuple[TableMap, Rows]:
        """`standardized` is as in `TableMap.rows`."""
        columns = columns_of(X)
        categorical, text = self.categorical or (), self.text or ()
        require_names([*categorical, *text], {column.name: column for column in columns})
        if not columns or not len(columns[0]):
            raise ValueError(f"X has no {'rows' if columns else 'columns'}.")
        weights = _checked_weights(sample_weight, len(columns[0]))
        texts: dict[str, Rows] = {}

        def learnt(at: int) -> Field:
            column = columns[at]
            if column.name in text:
                part, texts[column.name] = self._fit_text(column, sample_weight, n_threads)
                return TextField(column.name, part)
            kind = "category" if column.name in categorical else column.kind()
            if kind == "category":
                return CategoryField.learnt(column, weights, reference=not penalised)
            return NumberField.learnt(column, kind, weights, self.scale)

        fields = _for_each(columns, learnt, n_threads)
        if not penalised and not intercept:
            # One field keeps all its levels, as their sum has to stand in for the intercept.
            for at, field in enumerate(fields):
                if isinstance(field, CategoryField) and any(columns[at].categories):
                    fields[at] = CategoryField.learnt(columns[at], weights, reference=False)
                    break
        fitted = TableMap(fields)
        if not fitted.n_columns:
            raise ValueError("X gives no features: its columns are empty or have a single level.")
        return fitted, fitted._assembled(columns, n_threads, standardized, texts)

    def _fit_text(self, column: Column, weights: Any, n_threads: int) -> tuple[FeatureMap, Rows]:
        recipe, texts = self.text_features or TextRecipe(), column.texts()
        try:
            return recipe.fit(texts, n_threads, sample_weight=weights)
        except ValueError as error:
            raise ValueError(f"Column {column.name!r}: {error}") from None


class TableMap(FeatureMap):
    kind = "table"

    def __init__(self, fields: Iterable[Field]) -> None:
        self.fields = tuple(fields)
        *self._starts, self._n_columns = accumulate((f.width for f in self.fields), initial=0)
        if self._n_columns > MOST_COLUMNS:
            raise ValueError(f"There are {self._n_columns:,} features, over {MOST_COLUMNS:,}.")
        self._steps = [
            (field.name, field.append, start)
            for field, start in zip(self.fields, self._starts, strict=True)
        ]

    @property
    def n_columns(self) -> int:
        return self._n_columns

    @property
    def input_names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def number_names(self) -> list[str]:
        """The columns that a file's reader is to give as numbers. The rest may be text."""
        return [field.name for field in self.fields if field.kind == "number"]

    @property
    def scaled(self) -> Array:
        mask = np.zeros(self.n_columns, bool)
        for field, start in zip(self.fields, self._starts, strict=True):
            if isinstance(field, NumberField):
                mask[start] = field.deviation is not None
        return mask

    def rows(self, X: Any, n_threads: int, standardized: bool = False) -> Rows:
        """If `standardized`, the `scaled` columns are divided by their deviations in training."""
        return self._assembled(columns_of(X, self.input_names), n_threads, standardized, {})

    def row(self, x: Any) -> tuple[Integers, Floats]:
        columns: list[int] = []
        values: list[float] = []
        record = x if type(x) is dict else record_of(x, self.input_names)
        for name, append, start in self._steps:
            if name not in record:
                record = record_of(x, self.input_names)
            try:
                append(record[name], start, columns, values)
            except CellError as error:
                raise CellError(error.cause, name) from None
        return np.array(columns, np.int32), np.array(values, np.float64)

    def names(self, columns: Integers, x: Any = None) -> list[str]:
        columns = np.asarray(columns, np.int64)
        if not 0 <= columns.min(initial=0) <= columns.max(initial=0) < self.n_columns:
            raise ValueError(f"The columns run from 0 to {self.n_columns - 1:,}.")
        record = {} if x is None else record_of(x, self.input_names)
        names, order = np.empty(len(columns), object), columns.argsort()
        shares = np.split(order, columns[order].searchsorted(self._starts[1:]))
        for field, start, share in zip(self.fields, self._starts, shares, strict=True):
            if len(share):
                names[share] = field.names(columns[share] - start, record.get(field.name))
        return names.tolist()

    def state(self) -> State:
        described = [{"kind": field.kind, **vars(field)} for field in self.fields]
        parts: list[FeatureMap] = []
        for field in described:
            if field.get("part") is not None:
                parts.append(field["part"])
                field["part"] = len(parts) - 1
        return State({"fields": described}, {}, parts)

    @classmethod
    def restored(cls, state: State) -> Self:
        def part(place: int, kind: str) -> FeatureMap:
            if state.parts[place].kind != kind:
                raise ValueError(f"Part {place} is not of the kind {kind!r}.")
            return state.parts[place]

        def restored(field: dict[str, Any]) -> Field:
            name, kind = str(field["name"]), field["kind"]
            if kind == "text":
                return TextField(name, part(field["part"], "text"))
            has_gaps = bool(field["has_gaps"])
            if kind == "category":
                levels = None if field["part"] is None else part(field["part"], "named")
                return CategoryField(name, has_gaps, levels)
            if kind not in ("number", "time"):
                raise ValueError(f"Column {name!r} is of the unknown kind {kind!r}.")
            return NumberField(name, kind, has_gaps, field["mean"], field["deviation"])

        return cls(map(restored, state.settings["fields"]))

    def _assembled(
        self, columns: list[Column], n_threads: int, standardized: bool, texts: dict[str, Rows]
    ) -> Rows:
        """`texts` has the rows of those columns of text that a fit has just read."""

        def source(at: int) -> Source:
            field, column, start = self.fields[at], columns[at], self._starts[at]
            if isinstance(field, NumberField):
                return field.source(column, start, standardized)
            if isinstance(field, CategoryField):
                return field.source(column, start)
            rows = texts.get(field.name) or field.part.rows(column.texts(), n_threads)
            return field.source(rows, start)

        assembler, n_rows = kernels.cells.Assembler(), len(columns[0])
        for add in _for_each(columns, source, n_threads):
            add(assembler)
        bounds = np.zeros(n_rows + 1, np.int64)
        Split(n_rows, n_rows * len(columns), n_threads).map(partial(assembler.count, bounds[1:]))
        n_entries = int(np.cumsum(bounds, out=bounds)[-1])
        indices, values = np.empty(n_entries, np.int32), np.empty(n_entries)
        fill = partial(assembler.fill, bounds, indices, values)
        Split(n_rows, CELL_WORK * n_entries, n_threads).map(fill)
        return Rows(bounds, indices, values, (n_rows, self.n_columns))


def _for_each(columns: list[Column], task: Callable[[int], T], n_threads: int) -> list[T]:
    """On threads, as NumPy and Arrow let go of the GIL."""
    split = Split(len(columns), CELL_WORK * len(columns) * len(columns[0]), n_threads)
    return list(chain(*split.map(lambda start, stop: list(map(task, range(start, stop))))))


def _checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Relative to the heaviest, so that no sum overflows."""
    if np.ndim(sample_weight) == 0:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, but sample_weight has shape {weights.shape}.")
    if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise ValueError("sample_weight must be finite, never negative, and not all zero.")
    return weights / weights.max()
