"""Centres and scales columns without adding an entry."""

from dataclasses import replace

import numpy as np

from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Floats
from fastmaxent.training import products


def refuse_vanishing(
    magnitudes: Floats, column_map: ColumnMap | None, end: str, least: float = 1e-30
) -> None:
    """`magnitudes` are the columns' sums of |x|, and `end` completes "too small ..."."""
    for place in np.flatnonzero((magnitudes > 0) & (magnitudes < least)):
        raise ValueError(
            f"Column {place if column_map is None else column_map.kept[place]} of X has only "
            f"values below {least:g}, too small {end}"
        )


def centres_of(matrix: Matrix) -> Floats | None:
    """The first row's values, in the columns that never stray far from them, as timestamps.

    Such a column has no zeros, so centring it adds no entries.
    """
    first = slice(matrix.starts[0], matrix.stops[0])
    origins = np.zeros(matrix.n_columns)
    values = 1 if matrix.values is None else matrix.values[first]
    origins[slice(None) if matrix.columns is None else matrix.columns[first]] = values
    counts, distances = products.moments(matrix, origins)
    offset = (counts == matrix.n_rows) & (np.abs(origins) * matrix.n_rows > 30 * distances)
    return origins * offset if offset.any() else None


def deviations(matrix: Matrix, costs: Floats) -> Floats:
    """Each column's weighted standard deviation, or one where it is constant."""
    if (centres := centres_of(matrix)) is not None:  # or the two moments would cancel
        matrix = centred(matrix, centres)
    shares = costs / costs.sum()
    means = products.gradient(matrix, shares, np.ones((len(shares), 1)))[:, 0]
    variances = products.squares(matrix, shares[:, None])[:, 0] - means**2
    return np.sqrt(np.where(variances > 1e-14 * means**2, variances, 1))


def centred(matrix: Matrix, centres: Floats) -> Matrix:
    return _with_each_column(matrix, np.subtract, centres)


def divided(matrix: Matrix, units: Floats) -> Matrix:
    return _with_each_column(matrix, np.divide, units)


def _with_each_column(matrix: Matrix, operation: np.ufunc, numbers: Floats) -> Matrix:
    if matrix.columns is None:
        assert matrix.values is not None
        table = operation(matrix.values.reshape(-1, len(numbers)), numbers)
        return replace(matrix, values=table.ravel())
    values = numbers[matrix.columns]
    operation(1 if matrix.values is None else matrix.values, values, out=values)
    return replace(matrix, values=values)
