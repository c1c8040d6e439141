"""The values of C that a path visits: from where the penalty rules to where it hardly matters."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.training import products
from fastmaxent.training.driver import Driver
from fastmaxent.training.parameters import Parameters
from fastmaxent.training.paths.screening import pulls_on
from fastmaxent.training.preparation import Prepared
from fastmaxent.training.problem import Point

RIDGE_STEP, LASSO_STEP, MOST_STEPS = 2, math.sqrt(2), 100
LEAST_RANGE = 100
MOST_REPEATS = 1000  # a row of weight two counts as two rows, up to this mean weight
# The l1 at which a small column has had its say, and the last, as shares of its length.
# On wide data, a weak one only fits noise.
TALL, WIDE = (0.03, 1e-3), (0.5, 0.02)
SMALLEST = 1e-9  # of the median column's length: a shorter column does not stretch the grid


class Span(NamedTuple):
    """The part of a grid that one `l1_ratio` needs."""

    l1_ratio: float
    least: int  # so many Cs come before the small columns have had their say
    most: int


class Grid(NamedTuple):
    Cs: Floats  # rising
    spans: list[Span]


def grid_for(prepared: Prepared, Cs: Any, l1_ratios: Sequence[float]) -> Grid:
    """`Cs` is None, their number, or the values themselves."""
    if Cs is not None and not (isinstance(Cs, Integral) and int(Cs) > 0):
        given = _checked(Cs)
        return Grid(given, [Span(ratio, len(given), len(given)) for ratio in l1_ratios])
    shape, likes = prepared.design.shape, l1_ratios
    if prepared.is_power:  # the elastic net that it resembles
        likes = [min(max(2 - (1 if shape is None else shape.power), 0), 1)] * len(l1_ratios)
    with np.errstate(under="ignore"):
        marks = np.clip(_landmarks(prepared, likes), 1e-250, 1e250)
    first, last = marks[:, 0].min(), marks[:, 2].max()
    step = LASSO_STEP if any(likes) else RIDGE_STEP
    needed = math.ceil((math.log(last) - math.log(first)) / math.log(step)) + 1
    values = np.geomspace(first, last, Cs or min(needed, MOST_STEPS))
    counts = np.minimum(values.searchsorted(marks[:, 1:]) + 1, len(values)).tolist()
    return Grid(values, [Span(ratio, *own) for ratio, own in zip(l1_ratios, counts, strict=True)])


def _checked(Cs: Any) -> Floats:
    values = np.asarray(Cs)
    is_listed = values.ndim == 1 and len(values) and values.dtype.kind in "iuf"
    if not (is_listed and ((values > 0) & (values < np.inf)).all()):
        raise ValueError(
            f"Cs must be None, a positive count, or a list of finite positive numbers, not {Cs!r}."
        )
    return np.unique(values.astype(np.float64))


def _landmarks(prepared: Prepared, l1_ratios: Sequence[float]) -> list[tuple[float, float, float]]:
    """For each ratio: the first C, that at which small columns have had their say, and the last.

    Noise alone pulls on a column with about its length, and its curvature is about that squared.
    """
    problem, weight = prepared.problem, prepared.mean_weight
    repeats = min(max(weight, 1), MOST_REPEATS)
    n_rows = round(repeats * problem.matrix.n_rows)
    squares = repeats * products.squares(problem.matrix, problem.loss.costs[:, None])[:, 0]
    shape = prepared.design.shape
    factors = np.ones(len(squares)) if shape is None else shape.factors[:, 0]
    is_held_back = (squares > 0) & (factors > 0)
    squares, factors = (
        a[is_held_back] if is_held_back.any() else np.ones(1) for a in (squares, factors)
    )
    heard, spent = WIDE if len(squares) > n_rows else TALL
    pulls = pulls_on(problem, _origin(prepared).residuals)
    strongest = repeats * pulls.max(where=np.isfinite(pulls), initial=0)

    def C_for(l1: float, ratio: float) -> float:
        """At which neither penalty holds back a column of that length."""
        return max(ratio / l1, 1 / (ratio * l1 + (1 - ratio) * l1**2 + 1e-300))

    marks = []
    for ratio in l1_ratios:
        # A factor does to the penalty what dividing the column by this would.
        lengths = np.sort(np.sqrt(squares) / factors ** ((1 + ratio) / 2))[::-1]
        small = max(lengths[:n_rows][-1], SMALLEST * np.median(lengths))
        pull = strongest if strongest > 1e-9 * small else small  # no weight ever enters
        first = ratio / pull if ratio else 1 / float(lengths @ lengths)
        last = max(C_for(spent * small, ratio), LEAST_RANGE * first)
        scale = repeats / weight
        marks.append((first * scale, C_for(heard * small, ratio) * scale, last * scale))
    return marks


def _origin(prepared: Prepared) -> Point:
    """The optimum under an endless penalty, which leaves the intercept and the free columns."""
    start, free = prepared.start(None), prepared.problem.free
    if free is None:
        return prepared.problem.with_best_intercept(start, precision=1e-6)
    free = replace(free, penalty=replace(free.penalty, l1=0, l2=0))
    options = Parameters(tol=1e-10, max_iter=MOST_STEPS).options(seed=0)
    start = free.point(np.zeros(free.shape), start.intercept)
    return Driver(free, 1, options, lambda _: False).run(start).point
