"""Chooses the (column, class) pairs that coordinate descent works on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastmaxent.core.types import Floats, Integers
from fastmaxent.training.certificate import DualPoint
import os
P = lambda k, d: float(os.environ.get(k, d))

FIRST_SIZE = int(P("FIRST", 2000))
GROWTH = P("GROW", 3)
NEAR = P("NEAR", 0.85)  # a gradient within this share of l1 may well pass it by the end of the round


class Pairs(NamedTuple):
    """Sorted by class."""

    columns: Integers
    classes: Integers
    weights: Floats
    anchors: Floats  # the gradient at the dual point that priced them

    def take(self, places: Integers) -> "Pairs":
        return Pairs(*(field[places] for field in self))


def price(dual: DualPoint, held: Pairs) -> tuple[Pairs, float, bool]:
    """The non-zero pairs and the most promising others; the dual point's bound; and whether
    those are all the pairs that promise anything."""
    held = held.take(np.flatnonzero(held.weights))
    room = max(FIRST_SIZE, int(GROWTH * len(held.weights)))
    threshold = NEAR * dual.problem.penalty.l1
    found: list[Pairs] = []

    def inspected() -> Iterator[Floats]:
        for classes, gradient in dual.gradients():
            yield gradient
            start, stop = held.classes.searchsorted([classes.start, classes.stop])
            own = held.columns[start:stop], held.classes[start:stop] - classes.start
            held.anchors[start:stop] = gradient[own]
            gradient[own] = 0
            flat = gradient.ravel()
            places = np.flatnonzero((flat > threshold) | (flat < -threshold))
            places = places[_largest(flat[places], room)]
            columns, offsets = np.divmod(places, len(classes))
            found.append(Pairs(columns, offsets + classes.start, np.zeros(len(places)), flat[places]))

    bound = dual.bound(inspected())
    fresh = _joined(found)
    pairs = _joined([held, fresh.take(_largest(fresh.anchors, room))])
    return pairs.take(np.lexsort((pairs.columns, pairs.classes))), bound, len(fresh.anchors) < room


def _largest(gradients: Floats, count: int) -> Integers:
    if len(gradients) <= count:
        return np.arange(len(gradients))
    return np.argpartition(np.abs(gradients), -count)[-count:]


def _joined(parts: list[Pairs]) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))
