"""A copy by column, in float32, of the columns that can have a weight."""

from typing import NamedTuple

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Integers
from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.problem import Problem


class Transposed(NamedTuple):
    kept: Integers  # the column that each row of `matrix` holds
    matrix: Matrix


def transposed(problem: Problem, needed: Integers) -> Transposed:
    """Where residuals are under one, a column with sum(costs * |x|) <= l1 keeps a weight of zero.

    Most n-grams and rare categories are such. They are left out, unless `needed`. Under L1 alone,
    so are all but the largest of a row's single-entry columns, which does their work for less.
    """
    source, penalty = problem.matrix, problem.penalty
    if isinstance(penalty, ShapedPenalty):
        needed = np.append(needed, np.flatnonzero(penalty.shape.factors.min(axis=1) < 1))
    split = source.split(scratch=source.n_columns)
    tallies = np.full((split.n_workers, source.n_columns, 2), 0, np.int32)
    scale = min(problem.loss.largest_residual / max(problem.penalty.l1, 1e-300), 1e300)
    split.run(
        lambda worker, start, stop: kernels.transpose.tally(
            source, problem.loss.costs, scale, tallies[worker], start, stop
        )
    )
    tallies.view(np.float32)[0, needed, 1] = np.inf
    kept, bounds = np.empty(source.n_columns, np.int32), np.empty(source.n_columns + 1, np.int64)
    n_kept = kernels.transpose.lay_out(tallies, kept, bounds)
    kept, bounds, cursors = kept[:n_kept], bounds[: n_kept + 1], tallies.view(np.int64)

    rows = np.empty(bounds[-1], np.int32)
    values = None if source.values is None else np.empty(bounds[-1], np.float32)
    copy = Matrix(bounds[:-1], bounds[1:], rows, values, source.n_rows, len(rows), source.n_threads)
    split.run(lambda w, a, b: kernels.transpose.copy(source, cursors[w], bounds[0], copy, a, b))
    if penalty.l2 or not penalty.l1 or len(needed) or isinstance(penalty, ShapedPenalty):
        return Transposed(kept, copy)
    listed = np.empty(n_kept, np.int32)
    listed = listed[: kernels.transpose.list_undominated(copy, listed)]
    return Transposed(kept[listed], copy.take(listed))
