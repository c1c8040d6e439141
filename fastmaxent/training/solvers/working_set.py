"""Chooses the (column, class) pairs that coordinate descent works on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastmaxent.core.columns import used_columns
from fastmaxent.core.types import Floats, Integers
from fastmaxent.core.weights import Weights, entries, from_entries
from fastmaxent.training.penalties.elastic_net import Penalty
from fastmaxent.training.problem import Problem
from fastmaxent.training.solvers.transpose import transposed

FIRST_SIZE, GROWTH = 2000, 3  # the pairs that may join: at least, and for each non-zero one
NEAR = 0.85  # a gradient over this share of l1 may well pass it by the end of a round
FAR = 0.4  # and one under this share hardly will, once the objective has levelled off
BLOCK = 2**19  # gradients held at once


class Pairs(NamedTuple):
    """Sorted by class. Columns are numbered as the rows of the transposed matrix."""

    columns: Integers
    classes: Integers
    weights: Floats
    gradients: Floats  # of the loss, when last seen
    defects: Floats  # what the float32 copy gets wrong of those

    def take(self, places: Integers) -> Pairs:
        return Pairs._make(field[places] for field in self)


class Pricer:
    """Holds the copy by column, and takes gradients from it."""

    def __init__(self, problem: Problem, weights: Weights) -> None:
        self.problem = problem
        columns, classes, values = entries(weights)
        self.kept, self.columns = transposed(problem, needed=columns)
        self.penalty = problem.penalty.take(self.kept)
        zeros = np.zeros((2, len(values)))
        self.start = Pairs(self.kept.searchsorted(columns), classes, values, *zeros)
        self.watched: Integers | None = None  # None: every column
        self.work = 0.0

    def weights(self, pairs: Pairs) -> Weights:
        columns = self.kept[pairs.columns]
        return from_entries(columns, pairs.classes, pairs.weights, self.problem.shape)

    def price(self, held: Pairs, residuals: Floats, narrow: bool) -> tuple[Pairs, bool]:
        """The non-zero pairs and the most promising others, and whether no violator is left out.

        With `narrow`, later calls look only at the columns that are not far from having a weight.
        """
        held = held.take(np.flatnonzero(held.weights))
        held = held.take(np.argsort(held.columns, kind="stable"))
        room = max(FIRST_SIZE, GROWTH * len(held.weights))
        l1, width = self.problem.penalty.l1, self.problem.width
        fresh, close = held.take(np.arange(0)), [held.columns]
        for columns, gradients in self._gradients(residuals):
            own = slice(*held.columns.searchsorted([columns[0], columns[-1] + 1]))
            places = columns.searchsorted(held.columns[own]) * width + held.classes[own]
            held.gradients[own] = gradients[places] + held.defects[own]
            gradients[places] = 0
            sizes = self.penalty.take(columns).pulls(gradients.reshape(-1, width)).ravel()
            if narrow:
                close.append(columns[np.flatnonzero(sizes > FAR * l1) // width])
            found = np.flatnonzero(sizes > NEAR * l1)
            found = found[largest(sizes[found], room)]
            weights, defects = np.zeros((2, len(found)))
            new = Pairs(columns[found // width], found % width, weights, gradients[found], defects)
            fresh = _joined(fresh, new)
            fresh = fresh.take(largest(self._pulls(fresh), room))
        is_whole = self.watched is None and np.count_nonzero(self._pulls(fresh) > l1) < room
        if narrow:
            self.watched = used_columns(np.concatenate(close).astype(np.int32), len(self.kept))
        pairs = _joined(held, fresh)
        order = np.argsort(pairs.classes * len(self.kept) + pairs.columns, kind="stable")
        return pairs.take(order), bool(is_whole)

    def correct(self, pairs: Pairs, residuals: Floats) -> None:
        """Measure the defects of freshly priced pairs against the user's own values."""
        for classes, exact in self.problem.gradients(residuals):
            own = slice(*pairs.classes.searchsorted([classes.start, classes.stop]))
            gradients = exact[self.kept[pairs.columns[own]], pairs.classes[own] - classes.start]
            pairs.defects[own] += gradients - pairs.gradients[own]
            pairs.gradients[own] = gradients

    def penalty_of(self, pairs: Pairs) -> Penalty:
        return self.penalty.take(pairs.columns, pairs.classes)

    def _pulls(self, pairs: Pairs) -> Floats:
        return self.penalty_of(pairs).pulls(pairs.gradients)

    def _gradients(self, residuals: Floats) -> Iterator[tuple[Integers, Floats]]:
        """Blocks of the watched columns, and their gradients, flat."""
        width = self.problem.width
        pulls = self.problem.loss.costs[:, None] * residuals
        watched = np.arange(len(self.kept)) if self.watched is None else self.watched
        for first in range(0, len(watched), step := max(1, BLOCK // width)):
            span = slice(first, first + step)
            block = self.columns.take(span if self.watched is None else watched[span])
            self.work += block.work(width)
            yield watched[span], block.scores(pulls, np.zeros(width)).ravel()


def largest(sizes: Floats, count: int) -> Integers:
    if len(sizes) <= count:
        return np.arange(len(sizes))
    return np.argpartition(sizes, -count)[-count:]


def _joined(*parts: Pairs) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))
