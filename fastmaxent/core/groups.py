"""Rows that belong together, such as the candidates for one input."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array, Floats, Integers

WORK_A_ROW = 4


@dataclass(frozen=True, eq=False)
class Groups:
    """Group g is `rows[bounds[g] : bounds[g + 1]]`, and none is empty."""

    bounds: Integers
    rows: Integers | None = None  # None: every row, as they come

    @classmethod
    def of_sizes(cls, sizes: Any, rows: Integers | None = None) -> Groups:
        return cls(np.append(0, np.cumsum(sizes, dtype=np.int64)), rows)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def sizes(self) -> Integers:
        return np.diff(self.bounds)

    @property
    def members(self) -> Integers:
        """The rows, group after group."""
        return np.arange(self.bounds[-1]) if self.rows is None else self.rows

    def arranged(self, values: Array) -> Array:
        """The rows' values, group after group."""
        return values if self.rows is None else values[self.rows]

    def restored(self, arranged: Array) -> Array:
        """The inverse of `arranged`, if every row is in a group."""
        if self.rows is None:
            return arranged
        values = np.empty_like(arranged)
        values[self.rows] = arranged
        return values

    def row_at(self, places: Any) -> Any:
        return places if self.rows is None else self.rows[places]

    def take(self, is_kept: Array) -> Groups:
        """The groups of this mask."""
        places = np.flatnonzero(np.repeat(is_kept, self.sizes))
        return Groups.of_sizes(self.sizes[is_kept], self.row_at(places))

    def totals(self, arranged: Array) -> Array:
        return np.add.reduceat(arranged, self.bounds[:-1])

    def best(self, arranged: Floats, n_threads: int = 1) -> Integers:
        """The place of each group's highest value, the first of equals."""
        out = np.empty(len(self), np.int64)
        self.split(n_threads).map(partial(kernels.segments.best, self.bounds, arranged, out))
        return out

    def softmax(self, arranged: Floats, logarithms: bool = False, n_threads: int = 1) -> Floats:
        out = np.empty(len(arranged))
        task = partial(kernels.segments.softmax, self.bounds, arranged, logarithms, out)
        self.split(n_threads).map(task)
        return out

    def split(self, n_threads: int) -> Split:
        return Split(len(self), WORK_A_ROW * int(self.bounds[-1]), n_threads)


def checked_groups(groups: Any, n_rows: int) -> Groups:
    """From an id for each row. The groups keep the order in which they first appear."""
    if isinstance(groups, Groups):
        return groups
    if groups is None:
        raise ValueError("groups is needed: an id for each row, shared by the rows that compete.")
    is_listed = isinstance(groups, list | tuple)  # NumPy would make 1 and "1" alike
    ids = np.fromiter(groups, object, len(groups)) if is_listed else np.asarray(groups)
    if ids.shape != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, but groups has shape {ids.shape}: one id a row.")
    try:
        firsts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1])[:n_rows])
        heads = ids[firsts]
        is_missing = (heads != heads) | (heads.dtype == object and heads == np.array(None))
    except TypeError as error:  # pandas' NA is neither equal nor unequal
        raise ValueError(
            f"groups has a missing id, or one that cannot be compared ({error})."
        ) from None
    for row in firsts[is_missing]:
        raise ValueError(f"groups has {ids[row]} in row {row}; every row needs an id.")
    runs = Groups(np.append(firsts, n_rows))
    if heads.dtype != object and (heads[1:] > heads[:-1]).all():
        return runs
    numbers = _numbered(heads)
    if numbers.max(initial=-1) + 1 == len(runs):
        return runs
    numbers = np.repeat(numbers, runs.sizes)
    return Groups.of_sizes(np.bincount(numbers), np.argsort(numbers, kind="stable"))


def _numbered(ids: Array) -> Integers:
    """0, 1, ... by first appearance."""
    if ids.dtype == object:
        seen: dict[Any, int] = {}
        return np.array([seen.setdefault(one, len(seen)) for one in ids.tolist()], np.int64)
    _, firsts, places = np.unique(ids, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[places]
