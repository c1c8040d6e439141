"""The losses that labels and flags define: one, or one for each class against the rest."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fastmaxent.core.types import Floats, Integers
from fastmaxent.liblinear.flags import parameter
from fastmaxent.model.liblinear_model import width_of
from fastmaxent.training.labels import number_classes
from fastmaxent.training.losses.band import BandLoss
from fastmaxent.training.losses.base import Loss
from fastmaxent.training.losses.crammer_singer import CrammerSinger
from fastmaxent.training.losses.log import LogLoss
from fastmaxent.training.preparation import Task


class Targets:
    """Of classes, `labels` are in LIBLINEAR's order, and `places` has each row's among them."""

    def __init__(self, y: Floats, param: parameter) -> None:
        self.y, self.param = y, param
        self.labels: Integers | None = None
        if param.solver.kind == "classes":
            self.labels, self.places = _classes(y)
            self.factors = _factors(self.labels, param.weights)

    def tasks(self, p: float) -> list[Callable[[], Task]]:
        """`p` is the half width of a regression's band."""
        name = self.param.solver.loss
        if self.labels is None:
            return [
                partial(Task, BandLoss.around(self.y, p, np.ones(len(self.y)), name != "hinge"))
            ]
        if name == "crammer_singer":
            loss = CrammerSinger(self.places, self.factors[self.places], len(self.labels))
            return [partial(_without_weightless_rows, loss)]
        width = width_of(self.param.solver_type, len(self.labels))
        return [partial(self._against_the_rest, place) for place in range(width)]

    def _against_the_rest(self, place: int) -> Task:
        """The rest have plain C, unless they are a single class."""
        is_own, name = self.places == place, self.param.solver.loss
        others = self.factors[1] if len(self.factors) == 2 else 1.0
        sides, costs = is_own.astype(np.int32), np.where(is_own, self.factors[place], others)
        if name == "log":
            return _without_weightless_rows(LogLoss(sides, costs, 2))
        return _without_weightless_rows(BandLoss.hinge(sides, costs, name != "hinge"))


def _classes(y: Floats) -> tuple[Integers, Integers]:
    """In the order of their first rows, but 1 before -1 if there are no others."""
    if (bad := (y != y.round()) | (y < -(2**31)) | (y >= 2**31)).any():
        raise ValueError(
            f"The label {y[bad.argmax()]:.17g} of row {bad.argmax() + 1} is not a whole number of "
            "32 bits, as a class must be. Solvers 11, 12 and 13 are for regression."
        )
    labels, places = number_classes(y)
    firsts = np.full(len(labels), len(y))
    np.minimum.at(firsts, places, np.arange(len(y)))
    order = np.array([1, 0]) if labels.tolist() == [-1, 1] else firsts.argsort()
    return labels[order].astype(np.int64), order.argsort().astype(np.int32)[places]


def _factors(labels: Integers, weights: dict[int, float]) -> Floats:
    factors = np.array([weights.get(label, 1.0) for label in labels.tolist()], np.float64)
    if not factors.any():
        raise ValueError("-w gives every class the weight 0, which leaves nothing to learn.")
    return factors


def _without_weightless_rows(loss: Loss) -> Task:
    if loss.costs.all():
        return Task(loss)
    rows = np.flatnonzero(loss.costs)
    return Task(loss.take(rows), rows)
