"""Rosenblatt's perceptron, plain or averaged. With many classes, each has its own weights."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral
from random import Random

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.machine import require_memory
from fastmaxent.core.settings import Validated
from fastmaxent.core.threads import Split
from fastmaxent.model.model import Model
from fastmaxent.training.family.examples import Examples


@dataclass(frozen=True)
class Settings(Validated):
    average: bool
    max_iter: int
    shuffle: bool
    fit_intercept: bool
    seed: int

    def __post_init__(self) -> None:
        for name in "average", "shuffle", "fit_intercept":
            self._require(name, getattr(self, name) in (True, False), "True or False")
        counts = isinstance(self.max_iter, Integral) and self.max_iter > 0
        self._require("max_iter", counts, "a positive integer")


def fit(examples: Examples, settings: Settings) -> tuple[Model, list[int]]:
    """The model, and the mistakes of each pass. The first pass without one is the last."""
    n_classes, examples = len(examples.targets.classes), examples.narrowed()
    scales = examples.scales(centre=settings.fit_intercept, find_offsets=False)
    matrix = examples.with_matrix(scales.applied(examples.whole)).matrix
    shape = matrix.n_columns + 1, 1 if n_classes == 2 else n_classes
    size = f"{matrix.n_columns:,} columns x {n_classes:,} classes"
    require_memory(16 * shape[0] * shape[1], f"A perceptron for {size}")
    weights, delays = np.zeros(shape), np.zeros(shape) if settings.average else None
    labels, costs = examples.targets.labels, examples.targets.weights
    if not 1e-100 < costs.max() < 1e100:  # scores could overflow, and only ratios matter
        costs = costs / costs.max()
    order, random = np.arange(matrix.n_rows, dtype=np.int32), Random(settings.seed)
    ranges = Split(matrix.n_rows, matrix.work(shape[1]), n_threads=1)  # Ctrl-C is seen between
    mistakes: list[int] = []
    while len(mistakes) < settings.max_iter and 0 not in mistakes[-1:]:
        if settings.shuffle:
            order = kernels.shuffle.draw(np.ones(matrix.n_rows, np.float32), random.getrandbits(64))
        state = weights, delays, settings.fit_intercept, len(mistakes) * matrix.n_rows
        visit = partial(kernels.perceptron.visit, matrix, labels, costs, order, *state)
        mistakes.append(sum(ranges.map(visit)))
    if delays is not None:
        delays /= len(mistakes) * matrix.n_rows
        weights -= delays
    weights, intercept = weights[:-1], weights[-1].copy()
    scales.undo(weights, intercept)
    return examples.model(weights, intercept, "margin"), mistakes
