"""The arrays that the online kernels update, and how they grow.

Growth makes a new State, which replaces the old in one assignment: Ctrl-C finds one or the other.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.training.labels import number_classes

MOST_COLUMNS = 2**28
SCALE, LAST, HISTORY, WEIGHT = range(4)  # the numbers of a column
ROWS, TOTAL_WEIGHT, LENGTH, LOSS, SCORED, SLOTS = range(N_TOTALS := 6)
ROOMY = 2**25  # weights that are reserved at once; memory that is not written costs nothing


class Packed(NamedTuple):
    """A State as checkpoints and pickles keep it."""

    n_columns: int
    names: Array | None
    classes: Array
    class_totals: Floats
    totals: Floats
    places: Integers  # of the columns that were seen; the rest have a row for each
    columns: Array
    weights: Array | None
    lags: Array | None


@dataclass(frozen=True, eq=False)
class State:
    """Arrays may be longer than what is in use. Until a third class comes, one score is enough."""

    n_columns: int = 0
    names: Array | None = None
    classes: Array = field(default_factory=lambda: np.empty(0))  # in the order of joining
    class_totals: Floats = field(default_factory=lambda: np.zeros(0))
    totals: Floats = field(default_factory=lambda: np.zeros(N_TOTALS))
    columns: Array = field(default_factory=lambda: zeros(1, 4))  # the intercept comes first
    weights: Array | None = None  # with more classes, a slot for each column that was seen
    lags: Array | None = None  # the same, for averaging

    @cached_property
    def places(self) -> dict[Any, int]:
        return {label: place for place, label in enumerate(self.classes.tolist())}

    @property
    def n_slots(self) -> int:
        return int(self.totals[SLOTS])

    @property
    def slots(self) -> Integers:
        """Each column's slot, as a view."""
        return self.columns.view(np.int32)[:, WEIGHT]

    def seen(self) -> Integers:
        """The places in `columns` that have had a value."""
        return np.flatnonzero(self.columns[: self.n_columns + 1, SCALE] != 0)

    def packed(self) -> Packed:
        """A copy of what is in use, which shows neither the spare room nor the order of slots."""
        seen = self.seen()
        columns = self.columns.take(seen, axis=0)
        weights, lags = (
            None if array is None else array[self.slots[seen], : len(self.classes)]
            for array in (self.weights, self.lags)
        )
        if weights is not None:
            columns[:, WEIGHT] = 0
        totals = self.class_totals.copy(), self.totals[:SLOTS].copy()
        described = self.n_columns, self.names, self.classes
        return Packed(*described, *totals, seen.astype(np.int32), columns, weights, lags)

    def with_columns(self, n_columns: int, names: Array | None) -> State:
        if n_columns > MOST_COLUMNS:
            raise ValueError(
                f"The input has {n_columns:,} columns, and online learning takes at most "
                f"{MOST_COLUMNS:,}. Renumber or hash them."
            )
        columns = self.columns
        if n_columns >= len(columns):
            size = min(max(n_columns, 2 * self.n_columns), MOST_COLUMNS) + 1
            columns = _grown(columns[: self.n_columns + 1], size, 4)
        return replace(self, n_columns=n_columns, names=names, columns=columns)

    def with_room(self, n_entries: int) -> State:
        """With slots for a row of so many new columns."""
        if self.weights is None or self.n_slots + n_entries < len(self.weights):
            return self
        return self._resized(self.weights.shape[1], n_entries)

    def with_class(self, label: Array, averaged: bool) -> State:
        """`label` is an array of one. It starts with no weights, and the lowest intercept."""
        n_known, classes = len(self.classes), _joined(self.classes, label)
        state = replace(self, classes=classes, class_totals=np.append(self.class_totals, 0))
        if n_known < 2:
            return state
        if state.weights is None:
            state = state._split(averaged)
        elif n_known == state.weights.shape[1]:
            state = state._resized(lanes(n_known + 1), 0)
        assert state.weights is not None
        if state.columns[0, SCALE]:  # the intercept, whose lane the old state does not read
            intercept = state.weights[state.slots[0]]
            intercept[n_known] = intercept[:n_known].min()
        return state

    def _split(self, averaged: bool) -> State:
        """The same probabilities from two scores, each with half of the log odds."""
        seen = self.seen()
        old = self.columns[seen]
        columns, halves = zeros(*self.columns.shape), np.array([-0.5, 0.5], np.float32)
        columns[seen] = old
        if averaged:
            columns[seen, HISTORY] = 0
        weights = old[:, WEIGHT, None] * halves
        lags = old[:, HISTORY, None] * halves if averaged else None
        state = replace(self, columns=columns, totals=self.totals.copy())
        return state.with_slots(seen, weights, lags)

    def with_slots(self, seen: Integers, weights: Array, lags: Array | None) -> State:
        """Gives the columns `seen` these weights. Only for a state that nobody else holds."""
        self.slots[seen], self.totals[SLOTS] = np.arange(len(seen)), len(seen)
        return replace(self, weights=weights, lags=lags)._resized(lanes(len(self.classes)), 0)

    def _resized(self, width: int, n_entries: int) -> State:
        used = self.n_slots
        size = max((used + n_entries) * 3 // 2 + 1, min(2 * len(self.columns), ROOMY // width))
        weights, lags = (
            None if array is None else _grown(array[:used], size, width)
            for array in (self.weights, self.lags)
        )
        return replace(self, weights=weights, lags=lags)


def unpacked(packed: Packed) -> State:
    """It writes to none of the given arrays, which may be read-only."""
    totals = np.array(packed.class_totals), np.append(packed.totals, 0)
    state = State(0, None, packed.classes, *totals).with_columns(packed.n_columns, packed.names)
    state.columns[packed.places] = packed.columns
    if packed.weights is None:
        return state
    return state.with_slots(packed.places, packed.weights, packed.lags)


def lanes(n_classes: int) -> int:
    """Whole vectors, in steps that grow. The bits depend on it, so it depends on no batch."""
    step = max(8, 1 << n_classes.bit_length() >> 3)
    return n_classes + -n_classes % step


def zeros(n_rows: int, width: int) -> Array:
    """float32 that starts on a cache line."""
    require_memory(4 * n_rows * width, f"Learning {n_rows:,} x {width:,} numbers")
    room = np.zeros(n_rows * width + 16, np.float32)
    start = -room.__array_interface__["data"][0] // 4 % 16
    return room[start : start + n_rows * width].reshape(n_rows, width)


def _grown(array: Array, n_rows: int, width: int) -> Array:
    grown = zeros(n_rows, width)
    grown[: len(array), : array.shape[1]] = array
    return grown


def _joined(classes: Array, label: Array) -> Array:
    if not len(classes):
        return label.copy()
    if classes.dtype.kind == label.dtype.kind:
        return np.concatenate([classes, label])
    # NumPy's own promotion would round large integers.
    ordered, places = number_classes(np.array(classes.tolist() + label.tolist(), dtype=object))
    return ordered[places]
