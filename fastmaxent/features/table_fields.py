"""What a fit has learnt about one column of a table, and the features that it gives.

A field's features are numbered from 0, and placed at `start` among the table's.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fastmaxent.core.csr import Rows
from fastmaxent.core.types import Floats, Integers
from fastmaxent.features import table_cells as cells
from fastmaxent.features.named import NamedRecipe
from fastmaxent.features.protocol import FeatureMap
from fastmaxent.features.table_columns import Column

Source: TypeAlias = Callable[[Any], None]  # adds a column's cells to an Assembler


@dataclass(frozen=True)
class NumberField:
    """The number itself and, if training met a missing one, an indicator of that."""

    name: str
    kind: str  # "number" or "time"
    has_gaps: bool
    mean: float
    deviation: float | None  # None if it is not to be scaled

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and 0 < (self.deviation or 1) < math.inf):
            raise ValueError(f"The mean or the deviation of {self.name!r} is not finite.")

    @classmethod
    def learnt(cls, column: Column, kind: str, weights: Floats | None, scale: bool) -> Field:
        numbers = column.seconds if kind == "time" else column.numbers
        if weights is not None:
            numbers, weights = numbers[weights > 0], weights[weights > 0]
        total = len(numbers) if weights is None else weights.sum()
        gaps = np.isnan(numbers)
        if gaps.all():  # nothing says what it holds, so it accepts anything
            return CategoryField(column.name, False, None)
        if has_gaps := bool(gaps.any()):
            numbers, weights = numbers[~gaps], None if weights is None else weights[~gaps]
        lowest, highest = numbers.min(), numbers.max()
        # Rounding must not let a constant column vary once it is filled in.
        mean = float(np.clip(np.average(numbers, weights=weights), lowest, highest))
        deviation = None
        if scale and not (lowest >= 0 and highest <= 1 and np.isin(numbers, (0, 1)).all()):
            squares = numbers - mean
            squares *= squares if weights is None else squares * weights
            deviation = math.sqrt(squares.sum() / total) or 1.0
        return cls(column.name, kind, has_gaps, mean, deviation)

    @property
    def width(self) -> int:
        return 1 + self.has_gaps

    def names(self, features: Integers, cell: Any) -> list[str]:
        return [f"{self.name} is missing" if feature else self.name for feature in features]

    def source(self, column: Column, start: int, standardized: bool = False) -> Source:
        numbers = column.seconds if self.kind == "time" else column.numbers
        gap, unit = start + 1 if self.has_gaps else -1, (standardized and self.deviation) or 1
        return lambda assembler: assembler.add_numbers(numbers, start, gap, self.mean, unit)

    def append(self, cell: Any, start: int, columns: list[int], values: list[float]) -> None:
        number = cells.seconds_of(cell) if self.kind == "time" else cells.number_of(cell)
        if value := number if number == number else self.mean:
            columns.append(start)
            values.append(value)
        if number != number and self.has_gaps:
            columns.append(start + 1)
            values.append(1)


@dataclass(frozen=True)
class CategoryField:
    """An indicator for each level and, if training met a missing one, for that."""

    name: str
    has_gaps: bool
    part: FeatureMap | None  # a NamedMap of the levels, if there are any

    kind = "category"

    @classmethod
    def learnt(cls, column: Column, weights: Floats | None, reference: bool) -> CategoryField:
        """With a `reference`, the first level gets no indicator."""
        counted = zip(column.categories, column.counts(weights).tolist(), strict=True)
        present = dict.fromkeys(category for category, count in counted if count)
        levels = list(filter(None, present if column.is_ordered else sorted(present)))[reference:]
        part = NamedRecipe().fit([levels], 1)[0] if levels else None
        return cls(column.name, "" in present and len(present) > 1, part)

    @property
    def width(self) -> int:
        return self._n_levels + self.has_gaps

    @property
    def _n_levels(self) -> int:
        return 0 if self.part is None else self.part.n_columns

    def names(self, features: Integers, cell: Any) -> list[str]:
        is_level = features < self._n_levels
        levels = iter(self.part.names(features[is_level]) if self.part else ())
        return [f"{self.name}={next(levels)}" if f else f"{self.name} is missing" for f in is_level]

    def source(self, column: Column, start: int) -> Source:
        categories = np.array(column.categories, object)
        features = np.full(len(categories), -1, np.int32)
        if self.part is not None:
            found = self.part.rows(categories[:, None].tolist(), 1)
            features[np.diff(found.indptr) > 0] = found.indices + start
        if self.has_gaps:
            features[categories == ""] = start + self._n_levels
        indicators = column.spread(features)
        return lambda assembler: assembler.add_indicators(indicators)

    def append(self, cell: Any, start: int, columns: list[int], values: list[float]) -> None:
        if not (category := cells.category_of(cell)):
            found = [self._n_levels] * self.has_gaps
        else:
            found = [] if self.part is None else self.part.row([category])[0].tolist()
        for feature in found:
            columns.append(start + feature)
            values.append(1)


@dataclass(frozen=True)
class TextField:
    name: str
    part: FeatureMap

    kind = "text"

    @property
    def width(self) -> int:
        return self.part.n_columns

    def names(self, features: Integers, cell: Any) -> list[str]:
        return [f"{self.name}: {name}" for name in self.part.names(features, cells.text_of(cell))]

    @staticmethod
    def source(rows: Rows, start: int) -> Source:
        bounds = np.asarray(rows.indptr, np.int64)
        return lambda assembler: assembler.add_rows(bounds, rows.indices, rows.data, start)

    def append(self, cell: Any, start: int, columns: list[int], values: list[float]) -> None:
        features, weights = self.part.row(cells.text_of(cell))
        columns += (features + start).tolist()
        values += weights.tolist()


Field: TypeAlias = NumberField | CategoryField | TextField
