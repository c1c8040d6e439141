"""Other origins and units for a few columns, such as timestamps, whose squares would cancel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats, Integers


@dataclass(frozen=True, eq=False)
class Scales:
    """Each of these columns becomes (x - centre) / unit."""

    columns: Integers
    centres: Floats
    units: Floats

    @classmethod
    def of(cls, centres: Floats, units: Floats) -> Self:
        """From a centre and a unit for every column."""
        columns = np.flatnonzero((centres != 0) | (units != 1)).astype(np.int32)
        return cls(columns, centres[columns], units[columns])

    def applied(self, matrix: Matrix) -> Matrix:
        """To a whole matrix, whose rows need not have these columns."""
        if not (n_added := len(self.columns)):
            return matrix
        values = values_of(matrix).astype(np.float64)
        if matrix.columns is None:
            table = values.reshape(-1, matrix.n_columns)
            table[:, self.columns] = (table[:, self.columns] - self.centres) / self.units
            return replace(matrix, values=values)
        ends, added = matrix.stops.repeat(n_added), n_added * np.arange(matrix.n_rows + 1)
        columns = np.insert(matrix.columns, ends, np.tile(self.columns, matrix.n_rows))
        values = np.insert(values, ends, np.tile(-self.centres, matrix.n_rows))
        starts, stops = matrix.starts + added[:-1], matrix.stops + added[1:]
        out = replace(
            matrix, starts=starts, stops=stops, columns=columns, values=values
        ).canonical()
        assert out.values is not None
        assert out.columns is not None
        out.values[np.isin(out.columns, self.columns)] /= np.tile(self.units, matrix.n_rows)
        return out

    def undo(self, weights: Floats, intercept: Floats) -> None:
        """Make a linear model of the changed columns into one of the columns as they were."""
        weights[self.columns] /= self.units[:, None]
        intercept -= self.centres @ weights[self.columns]

    def arrays(self) -> dict[str, Array]:
        return {"scaled": self.columns, "centres": self.centres, "units": self.units}

    @classmethod
    def restored(cls, arrays: dict[str, Array], n_columns: int) -> Self:
        size = len(columns := ascending(arrays["scaled"], n_columns))
        if not (finite(arrays["units"], size) > 0).all():
            raise ValueError("a unit is not positive")
        return cls(columns, finite(arrays["centres"], size), arrays["units"])


def values_of(matrix: Matrix) -> Array:
    return np.ones(matrix.n_entries) if matrix.values is None else matrix.values


def ascending(columns: Array, n_columns: int) -> Integers:
    """A file's columns, which the kernels will trust."""
    if columns.dtype != np.int32 or (np.diff(columns, prepend=-1, append=n_columns) <= 0).any():
        raise ValueError("the columns do not ascend within their range")
    return columns


def finite(numbers: Array, size: int) -> Floats:
    if numbers.dtype != np.float64 or len(numbers) != size or not np.isfinite(numbers).all():
        raise ValueError(f"an array does not hold {size} finite numbers")
    return numbers
