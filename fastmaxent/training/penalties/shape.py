"""What sets a penalty apart from the plain elastic net: factors, bounds, groups and a power."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastmaxent.core.checks import Checked
from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.training.options import Options

LEAST_FACTOR, LARGEST_FACTOR = 1e-30, 1e30
MOST_FREE = 4_000  # weights, since a certificate factorises their Hessian


@dataclass(frozen=True, eq=False)
class Shape:
    """The arrays have a row for each column of the matrix, and one number or one for each class."""

    factors: Floats
    lower: Floats  # never above zero
    upper: Floats  # never below it
    is_grouped: bool
    power: float

    @cached_property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    @property
    def is_kinked(self) -> bool:
        """A power well above one is smooth, where no bound cuts it off."""
        return self.power < 1.2 or self.is_bounded

    @cached_property
    def is_cone(self) -> bool:
        """Whether allowed weights stay so when they are stretched."""
        limits = np.abs(np.concatenate([self.lower, self.upper], axis=None))
        return bool(np.isin(limits, (0, np.inf)).all())

    def take(self, columns: Integers | slice, classes: Integers | None = None) -> Shape:
        if classes is None:
            return self._map(lambda array: array[columns])
        return self._map(lambda array: array[columns, classes % array.shape[1]])

    def of_classes(self, classes: range) -> Shape:
        own = slice(classes.start, classes.stop)
        return self._map(lambda array: array[:, own] if array.shape[1:] > (1,) else array)

    def reach(self, gradient: Floats) -> Floats:
        """How far from zero each weight may go, against this gradient."""
        return np.where(gradient < 0, self.upper, -self.lower)

    def sizes(self, weights: Floats) -> Floats:
        """What the power is taken of: each weight's size, or each column's length."""
        return (
            np.linalg.norm(weights, axis=1, keepdims=True) if self.is_grouped else np.abs(weights)
        )

    def held_to(self, is_allowed: Array) -> Shape:
        """With the other weights bound to zero."""
        lower, upper = (np.where(is_allowed, limit, 0) for limit in (self.lower, self.upper))
        return replace(self, lower=lower, upper=upper)

    def _map(self, part: Callable[[Floats], Floats]) -> Shape:
        return replace(
            self, factors=part(self.factors), lower=part(self.lower), upper=part(self.upper)
        )

    @classmethod
    def plain(cls, n_columns: int) -> Shape:
        ones = np.ones((n_columns, 1))
        return cls(ones, -np.inf * ones, np.inf * ones, is_grouped=False, power=1)


def shape_of(
    options: Options,
    checked: Checked,
    width: int,
    column_map: ColumnMap | None,
    units: Floats | None,
) -> Shape | None:
    """For the columns that `column_map` keeps, divided by `units`. None for the elastic net."""
    power = 1 if options.p_norm is None else float(options.p_norm)
    is_grouped = (
        options.grouped
        and width > 1
        and bool(options.l1_ratio or options.p_norm or options.max_nonzero)
    )
    if options.penalty_factor is None and options.bounds is None and power == 1 and not is_grouped:
        return None

    def by_place(name: str, given: Any, default: float, low: float, high: float) -> Floats:
        numbers = _by_column(name, given, default, checked)
        for column in np.flatnonzero(~((low <= numbers) & (numbers <= high))):
            place = f" for column {column}" if np.ndim(given) or isinstance(given, Mapping) else ""
            raise ValueError(
                f"{name} must be from {low:g} to {high:g}, not {numbers[column]}{place}."
            )
        if column_map is None:
            return np.broadcast_to(numbers, checked.matrix.n_columns)[:, None].copy()
        kept = np.broadcast_to(numbers, checked.matrix.n_columns)[column_map.kept]
        return np.append(kept, default)[:, None]

    lower, upper = (None, None) if options.bounds is None else options.bounds
    factors = by_place("penalty_factor", options.penalty_factor, 1, 0, LARGEST_FACTOR)
    factors[factors < LEAST_FACTOR] = 0
    if column_map is not None:
        factors[-1] = factors[:-1].max(initial=0)  # the spare place is empty
    scales = 1 if units is None else units[:, None] * (1 - 1e-15)  # to stay inside on the way back
    lower = by_place("The lower bound", lower, -np.inf, -np.inf, 0) * scales
    upper = by_place("The upper bound", upper, np.inf, 0, np.inf) * scales
    shape = Shape(factors, lower, upper, is_grouped, power)
    if is_grouped and not shape.is_cone:
        raise ValueError("With grouped=True, each bound must be 0 or None.")
    n_free = np.count_nonzero(factors == 0) * width
    if n_free > MOST_FREE and factors.any() and options.effective_C(1) < np.inf:
        raise ValueError(
            f"penalty_factor leaves {n_free:,} weights free, and the limit is {MOST_FREE:,}. "
            "Give their columns a small factor instead."
        )
    return shape


def carried_over(options: Options, source: Checked, target: Checked) -> Options:
    """Factors and bounds for the columns of `source`, moved by name to those of `target`."""
    given = options.penalty_factor, *(options.bounds or (None, None))
    if all(part is None or np.isscalar(part) for part in given):
        return options
    known = {name: column for column, name in enumerate(source.column_names())}
    places = np.array([known.get(name, -1) for name in target.column_names()])

    def moved(part: Any, default: float) -> Any:
        if part is None or np.isscalar(part):
            return part
        return np.append(_by_column("", part, default, source), default)[places]

    factors, lower, upper = map(moved, given, (1, -np.inf, np.inf))
    return replace(options, penalty_factor=factors, bounds=options.bounds and (lower, upper))


def _by_column(name: str, given: Any, default: float, checked: Checked) -> Floats:
    """One number, or one for each column: from a number, a sequence or a dict."""
    n_columns = checked.matrix.n_columns
    given = default if given is None else given
    if hasattr(given, "to_dict") and any(isinstance(key, str) for key in given.index):
        given = given.to_dict()  # a series, whose order need not be that of the columns
    try:
        values = list(given.values()) if isinstance(given, Mapping) else given
        numbers = np.array(values, np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers ({error}).") from None
    if isinstance(given, Mapping):
        if numbers.ndim > 1:
            raise ValueError(f"{name} must have one number for each column that it names.")
        numbers, own = np.full(n_columns, float(default)), numbers
        numbers[_columns_named(name, list(given), checked)] = own
    elif np.ndim(given) and numbers.shape != (n_columns,):
        raise ValueError(f"X has {n_columns} columns, but {name} has shape {numbers.shape}.")
    return numbers


def _columns_named(name: str, keys: list[Any], checked: Checked) -> list[int]:
    n_columns, places = checked.matrix.n_columns, dict[Any, int]()
    if any(isinstance(key, str) for key in keys):
        places = {own: column for column, own in enumerate(checked.column_names())}
    places |= {
        key: int(key) for key in keys if isinstance(key, int | np.integer) and 0 <= key < n_columns
    }
    for key in keys:
        if key not in places:
            known = checked.column_names()[:10] or f"numbered from 0 to {n_columns - 1}"
            raise ValueError(f"{name} names {key!r}, which is no column. The columns are {known}.")
    return [places[key] for key in keys]
