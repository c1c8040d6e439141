"""The matrix as solvers see it, made once for all the problems on it.

Every change is exact: a problem on the design has the same optimum as on the user's matrix.
"""

import math
from dataclasses import dataclass

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.checks import Checked
from fastmaxent.core.columns import ColumnMap, used_columns
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.core.weights import Weights, divided_by_column, entries
from fastmaxent.training import products, scaling
from fastmaxent.training.options import Options
from fastmaxent.training.penalties.elastic_net import strength_of
from fastmaxent.training.penalties.shape import Shape, shape_of


@dataclass(frozen=True, eq=False)
class Design:
    matrix: Matrix
    squared_lengths: Floats  # of the rows
    C: float  # the largest that it is made for
    has_large_values: bool  # for that C, so that rounding matters
    column_map: ColumnMap | None
    units: Floats | None  # the columns are divided by these
    centres: Floats | None  # and then these are subtracted
    shape: Shape | None  # of the penalty, if that is not the plain elastic net

    def restored(self, weights: Weights, intercept: Floats) -> tuple[Weights, Floats]:
        """In the units of the user's columns."""
        if self.centres is not None:
            columns, classes, values = entries(weights)
            shifts = np.bincount(classes, self.centres[columns] * values, len(intercept))
            intercept = intercept - shifts
        return weights if self.units is None else divided_by_column(weights, self.units), intercept


def design_of(
    checked: Checked,
    options: Options,
    width: int,
    weights: Floats,
    rows: Integers | None = None,
    scaled: Array | None = None,
) -> Design:
    """For `width` scores a row in all, and for `rows` that have these `weights`.

    `scaled` marks the columns to standardize, if the options do not ask for all.
    """
    if not 1e-290 < (heaviest := weights.max()) < 1e290:
        raise ValueError(
            f"The largest weight of a row is {heaviest:g}; the limits are 1e-290 and 1e290. "
            "Rescale the weights, and C the other way."
        )
    mean_weight = float(weights.mean())
    C = options.effective_C(mean_weight * len(weights))
    strength = strength_of(C, mean_weight)

    matrix, lengths = checked.matrix, checked.squared_lengths
    column_map = _column_map(matrix, width)
    if column_map is not None:
        matrix = column_map.apply(matrix)
    if checked.may_repeat and _has_repeats(matrix):
        matrix = matrix.canonical()
        lengths = matrix.squared_lengths()
    if rows is not None:
        matrix, lengths = matrix.take(rows), lengths[rows]

    units = centres = None
    if options.standardize or (scaled is not None and scaled.any()):
        chosen = None if options.standardize else scaled
        units = _units(matrix, weights / mean_weight, chosen, column_map)
        matrix = scaling.divided(matrix, units)
        lengths = matrix.squared_lengths()
    shape = shape_of(options, checked, width, column_map, units)
    weakest = strength * (1 if shape is None else min(shape.factors.min(), 1))
    longest = math.sqrt(lengths.max())
    if has_large_values := longest > 300 or weakest < 1e-5 * longest or not weakest:
        if options.fit_intercept and matrix.values is not None:
            centres = scaling.centres_of(matrix)
        if centres is not None:
            matrix = scaling.centred(matrix, centres)
            lengths = matrix.squared_lengths()
        if not strength:
            advice = "to fit without a penalty. Rescale the column, or set a finite C."
            scaling.refuse_vanishing(products.magnitudes(matrix), column_map, advice)
    return Design(matrix, lengths, C, has_large_values, column_map, units, centres, shape)


def _column_map(matrix: Matrix, width: int) -> ColumnMap | None:
    """Renumbering copies the indices, which pays when the unused weights would outweigh them."""
    if matrix.columns is None or matrix.n_columns * width < matrix.n_entries / 2:
        return None
    used = used_columns(matrix.columns, matrix.n_columns)
    if (matrix.n_columns - len(used)) * width <= max(matrix.n_entries / 2, 100):
        return None
    return ColumnMap(used, matrix.n_columns)


def _has_repeats(matrix: Matrix) -> bool:
    split = matrix.split(scratch=matrix.n_columns // 8)
    marks = np.zeros((split.n_workers, matrix.n_columns), np.uint8)
    return any(
        split.run(lambda worker, a, b: kernels.survey.has_repeats(matrix, marks[worker], a, b))
    )


def _units(
    matrix: Matrix, costs: Floats, chosen: Array | None, column_map: ColumnMap | None
) -> Floats:
    """The standard deviations of the `chosen` columns, or of all."""
    if chosen is not None and column_map is not None:
        chosen = np.append(chosen[column_map.kept], False)
    magnitudes = products.magnitudes(matrix) * (1 if chosen is None else chosen)
    scaling.refuse_vanishing(magnitudes, column_map, "to standardize. Rescale the column.")
    deviations = scaling.deviations(matrix, costs)
    return deviations if chosen is None else np.where(chosen, deviations, 1)
