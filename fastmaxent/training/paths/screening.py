"""Under L1 most columns stay at zero, so a path solves on a copy of the likely ones.

That is a guess, so each point gets a final check: the residuals that certified it on the copy must
also certify it on every column. The check's gradient says which columns the next point needs.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.core.weights import entries, from_entries
from fastmaxent.training.certificate import DualPoint
from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.preparation import Prepared
from fastmaxent.training.problem import Point, Problem

NEEDED, LIKELY = 0.9, 0.65  # shares of l1: a pull over the first calls for a copy of the second
MOST_COPIED = 0.5  # of the columns


def pulls_on(problem: Problem, residuals: Floats) -> Floats:
    """For each column, the `l1` below which these residuals would give it a weight.

    It is infinite for a free column.
    """
    watched = _Pulled.of(problem)
    for _ in watched.gradients(residuals):
        pass
    return watched.seen[0]


@dataclass(frozen=True, eq=False)
class _Pulled(Problem):
    """Keeps the pulls of its latest certificate."""

    seen: list[Floats] = field(default_factory=list, init=False)

    @classmethod
    def of(cls, problem: Problem) -> _Pulled:
        return cls(**{part.name: getattr(problem, part.name) for part in fields(Problem)})

    def gradients(self, residuals: Floats) -> Iterator[tuple[range, Floats]]:
        penalty = self.penalty
        for classes, block in super().gradients(residuals):
            yield classes, block
            join: np.ufunc = np.maximum
            if isinstance(penalty, ShapedPenalty):
                shape = penalty.shape.of_classes(classes)
                sizes = np.where(shape.factors, replace(penalty, shape=shape).pulls(block), np.inf)
                join = np.hypot if shape.is_grouped else join
            else:
                sizes = np.abs(block, out=block)
            pulls = sizes[:, 0] if sizes.shape[1] == 1 else sizes.max(axis=1)
            self.seen[:] = [join(pulls, self.seen[0]) if classes.start else pulls]


class Screen:
    """`prepared` is the problem on the chosen `columns`, and on one last column that is empty."""

    def __init__(self, whole: Prepared, origin: Point) -> None:
        self.whole = self.prepared = whole
        self.columns: Integers | None = None  # None: all
        self.pulls = pulls_on(whole.problem, origin.residuals)

    def adjust(self, l1: float, points: list[Point]) -> list[Point]:
        """Get ready for this penalty. Returns the points, renumbered if the columns changed."""
        if self.columns is not None and not self._left_out(NEEDED * l1).any():
            return points
        is_chosen = self.pulls >= min(LIKELY * l1, self.pulls.max())
        for point in points:
            is_chosen[self._in_whole(entries(point.weights)[0])] = True
        return self._choose(is_chosen, points)

    def widen(self, l1: float, points: list[Point]) -> list[Point]:
        """The same after a failed check. If no column is to blame, it takes them all."""
        is_chosen = self._left_out(NEEDED * l1 if self._left_out(l1).any() else -1)
        is_chosen[self.columns] = True
        return self._choose(is_chosen, points)

    def _left_out(self, pull: float) -> Array:
        """Marks those that pull harder than this."""
        marks = self.pulls > pull
        marks[self.columns] = False
        return marks

    def _choose(self, is_chosen: Array, points: list[Point]) -> list[Point]:
        chosen = np.flatnonzero(is_chosen) if is_chosen.mean() < MOST_COPIED else None
        if chosen is None and self.columns is None:
            return points
        self.prepared = self.whole  # frees the old copy before the new one is made
        if chosen is not None:
            self.prepared = _narrowed(self.whole, chosen)
        moved = []
        for point in points:
            columns, classes, values = entries(point.weights)
            columns = self._in_whole(columns)
            columns = columns if chosen is None else chosen.searchsorted(columns)
            weights = from_entries(columns, classes, values, self.prepared.problem.shape)
            moved.append(replace(point, weights=weights))
        self.columns = chosen
        return moved

    def bound(self, solved: Problem, proof: Floats, harmless: float) -> float:
        """On the optimum over every column. `harmless` is as in the certificate."""
        penalty = replace(self.whole.problem.penalty, l1=solved.penalty.l1, l2=solved.penalty.l2)
        whole = _Pulled.of(replace(self.whole.problem, penalty=penalty))
        bound = DualPoint(whole, proof).bound(harmless)
        self.pulls = whole.seen[0] if whole.seen else self.pulls
        return bound

    def _in_whole(self, columns: Integers) -> Integers:
        return columns if self.columns is None else self.columns[columns]


def _narrowed(whole: Prepared, chosen: Integers) -> Prepared:
    """Its design has a column map, so its solutions hold no weights for the other columns."""
    design, n_columns = whole.design, whole.problem.matrix.n_columns
    matrix = whole.problem.matrix.select(chosen, n_spare=1)
    lengths = matrix.squared_lengths()
    if design.column_map is None:
        column_map = ColumnMap(chosen.astype(np.int32), n_columns)
    else:
        column_map = ColumnMap(design.column_map.kept[chosen], design.column_map.n_columns)

    def own(numbers: Array | None, spare: float) -> Array | None:
        return None if numbers is None else np.append(numbers[chosen], spare)

    copied: dict[str, Any] = {"matrix": matrix, "squared_lengths": lengths}
    units, centres = own(design.units, 1), own(design.centres, 0)
    design = replace(design, column_map=column_map, units=units, centres=centres, **copied)
    if design.shape is not None:  # the empty column must not be a free one
        places = np.append(chosen, design.shape.factors.argmax())
        design = replace(design, shape=design.shape.take(places))
        copied["penalty"] = whole.problem.penalty.take(places)
    return replace(whole, design=design, problem=replace(whole.problem, **copied))
