"""Matrices made from the groups of another's rows, which lie between `bounds`."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.checks import Checked
from fastmaxent.core.groups import Groups
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Floats, Integers


def contrasts(checked: Checked, groups: Groups) -> Checked:
    """The rows, group after group, without what a group's rows share. No probability changes.

    In each group, each column moves towards zero until one of its values gets there. That adds
    no entry, takes the size out of a timestamp, and empties a column that tells no rows apart.
    """
    matrix, lengths = checked.matrix, checked.squared_lengths
    if is_changed := checked.may_repeat:
        matrix = matrix.canonical()
    if groups.rows is not None:
        matrix, lengths = matrix.take(groups.rows), lengths[groups.rows]
    sizes, split = matrix.stops - matrix.starts, _split(matrix, groups.bounds)
    remove = partial(kernels.grouped.remove_shared, matrix, groups.bounds, int(sizes.max()))
    # Dense products want their rows in order.
    if (matrix.is_dense and groups.rows is not None) or any(split.map(partial(remove, None))):
        copy, is_changed = _room(matrix, sizes, has_values=matrix.values is not None), True
        split.map(partial(remove, copy))
        matrix = _counted(copy)
    if is_changed:
        lengths = np.empty(matrix.n_rows)
        matrix.split().map(partial(kernels.survey.survey, matrix, lengths))
    return replace(checked, matrix=matrix, squared_lengths=lengths, may_repeat=False)


def combined(matrix: Matrix, bounds: Integers, amounts: Floats) -> Matrix:
    """A row for each group: the sum of its rows, each times its amount."""
    sizes = np.minimum(Groups(bounds).totals(matrix.stops - matrix.starts), matrix.n_columns)
    sums = _room(matrix, sizes, has_values=True)
    _split(matrix, bounds).map(partial(kernels.grouped.combine, matrix, bounds, amounts, sums))
    return _counted(sums)


def _split(matrix: Matrix, bounds: Integers) -> Split:
    return Split(len(bounds) - 1, matrix.work(), matrix.n_threads)


def _room(like: Matrix, sizes: Integers, has_values: bool) -> Matrix:
    """For rows of at most these sizes."""
    stops = sizes.cumsum()
    columns = None if like.is_dense else np.zeros(stops[-1], np.int32)
    values = np.zeros(stops[-1]) if has_values else None
    return replace(like, starts=stops - sizes, stops=stops, columns=columns, values=values)


def _counted(matrix: Matrix) -> Matrix:
    return matrix.take(slice(None))
