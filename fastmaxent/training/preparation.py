"""From the user's data to the problem that solvers see, and from their answer back to a Model.

Every change is exact: the prepared problem has the same optimum.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from fastmaxent.core import kernels
from fastmaxent.core.checks import Checked, checked_matrix
from fastmaxent.core.columns import ColumnMap, used_columns
from fastmaxent.core.machine import require_memory
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats
from fastmaxent.core.weights import as_array, entries, from_entries
from fastmaxent.model.model import Model
from fastmaxent.training import products
from fastmaxent.training.labels import Targets
from fastmaxent.training.loss import LogLoss
from fastmaxent.training.options import Options
from fastmaxent.training.penalty import Penalty
from fastmaxent.training.problem import Point, Problem

SMALLEST_UNPENALISED = 1e-30
ROW_ARRAYS, WEIGHT_ARRAYS = 6, 3  # the least that a fit holds at once


@dataclass(frozen=True, eq=False)
class Prepared:
    problem: Problem
    unit: float  # the user's objective is this many times the problem's
    classes: Array
    n_features: int
    feature_names: Array | None
    column_map: ColumnMap | None
    centres: Floats | None  # subtracted from the columns

    def start(self, earlier: Model | None) -> Point:
        """The earlier model's weights, if it had these classes and columns; otherwise zeros."""
        problem = self.problem
        if (
            earlier is None
            or earlier.n_features != self.n_features
            or earlier.classes.tolist() != self.classes.tolist()
        ):
            nowhere = np.empty(0, np.int32)
            zeros = from_entries(nowhere, nowhere, np.empty(0), problem.shape)
            intercept = problem.loss.base_rates() * problem.fit_intercept
            scores = np.tile(intercept, (problem.matrix.n_rows, 1))
            loss, residuals = problem.loss.evaluate(scores)
            return Point(zeros, intercept, scores, residuals, loss, penalty=0)
        columns, classes, values = entries(earlier.weights)
        if earlier.column_map is not None:
            columns = earlier.column_map.kept[columns]
        if self.column_map is not None:
            columns = self.column_map.places(columns.astype(np.int32))
        # The weight of a column that is now empty must end as exactly zero.
        used = products.magnitudes(problem.matrix) > 0
        weights = from_entries(columns, classes, values * used[columns], problem.shape)
        intercept = earlier.intercept * problem.fit_intercept
        if self.centres is not None:
            intercept += self.centres @ as_array(weights)
        warm = problem.point(weights, intercept)
        return min(warm, self.start(None), key=lambda point: point.objective)

    def model(self, point: Point) -> Model:
        weights, intercept = point.weights, point.intercept
        if self.problem.width > 1 and not self.problem.penalty:
            weights = as_array(weights) - as_array(weights).mean(axis=1, keepdims=True)
        if self.centres is not None:
            columns, classes, values = entries(weights)
            shifts = np.bincount(classes, self.centres[columns] * values, len(intercept))
            intercept = intercept - shifts
        if self.problem.width > 1:
            intercept = intercept - intercept.mean()
        totals = np.bincount(self.problem.loss.labels, self.problem.loss.costs)
        described = self.classes, self.n_features, self.feature_names
        return Model(*described, intercept, weights, self.column_map, prior=totals / totals.sum())


def prepare(checked: Checked, targets: Targets, options: Options) -> Prepared:
    # Costs average 1, so that no size of C or of the weights can overflow a solver.
    if not 1e-290 < (heaviest := targets.weights.max()) < 1e290:
        raise ValueError(
            f"The largest weight of a row is {heaviest:g}; the limits are 1e-290 and 1e290. "
            "Rescale the weights, and C the other way."
        )
    mean_weight = float(targets.weights.mean())
    C = options.effective_C(mean_weight * len(targets.weights))
    strength = min(1 / max(C, 5e-324) / mean_weight, 1e300)
    penalty = Penalty(strength * options.l1_ratio, strength * (1 - options.l1_ratio))
    costs = targets.weights / mean_weight
    loss = LogLoss(targets.labels, costs, len(targets.classes), options.n_threads)

    matrix, lengths = checked.matrix, checked.squared_lengths
    column_map = _column_map(matrix, loss.width)
    if column_map is not None:
        matrix = column_map.apply(matrix)
    _require_memory(matrix, loss.width, penalty)
    if not checked.ascending and _has_repeats(matrix):
        merged = checked_matrix(_summed(matrix), matrix.n_threads)
        matrix, lengths = merged.matrix, merged.squared_lengths
    if targets.rows is not None:
        matrix, lengths = matrix.take(targets.rows), lengths[targets.rows]

    centres = None
    longest = math.sqrt(lengths.max())
    if has_large_values := longest > 300 or strength < 1e-5 * longest or not penalty:
        centres = _centres(matrix) if options.fit_intercept else None
        if centres is not None:
            matrix = _centred(matrix, centres)
            matrix.split().map(partial(kernels.survey.survey, matrix, lengths := lengths.copy()))
        if not penalty:
            _refuse_vanishing_columns(products.magnitudes(matrix), column_map)

    problem = Problem(matrix, loss, penalty, bool(options.fit_intercept), lengths, has_large_values)
    unit = mean_weight * (C if penalty else 1)
    n_features = checked.matrix.n_columns
    return Prepared(problem, unit, targets.classes, n_features, checked.names, column_map, centres)


def _column_map(matrix: Matrix, width: int) -> ColumnMap | None:
    """Renumbering copies the indices, which pays when the unused weights would outweigh them."""
    if matrix.columns is None or matrix.n_columns * width < matrix.n_entries / 2:
        return None
    used = used_columns(matrix.columns, matrix.n_columns)
    if (matrix.n_columns - len(used)) * width <= max(matrix.n_entries / 2, 100):
        return None
    return ColumnMap(used, matrix.n_columns)


def _require_memory(matrix: Matrix, width: int, penalty: Penalty) -> None:
    weights = matrix.n_columns * (min(width, 8) if penalty.l1 else width)
    numbers = ROW_ARRAYS * matrix.n_rows * width + WEIGHT_ARRAYS * (weights + width * width)
    shape = f"{matrix.n_rows:,} rows x {matrix.n_columns:,} columns x {max(width, 2):,} classes"
    require_memory(8 * numbers, f"Fitting {shape}")


def _has_repeats(matrix: Matrix) -> bool:
    split = matrix.split(scratch=matrix.n_columns // 8)
    marks = np.zeros((split.n_workers, matrix.n_columns), np.uint8)
    return any(
        split.run(lambda worker, a, b: kernels.survey.has_repeats(matrix, marks[worker], a, b))
    )


def _summed(matrix: Matrix) -> sp.csr_array:
    assert matrix.columns is not None
    values = np.ones(matrix.n_entries) if matrix.values is None else matrix.values.astype(float)
    arrays = values, matrix.columns.copy(), np.append(0, matrix.stops)
    copy = sp.csr_array(arrays, shape=(matrix.n_rows, matrix.n_columns))
    copy.sum_duplicates()
    return copy


def _centres(matrix: Matrix) -> Floats | None:
    """The first row's values, in the columns that never stray far from them, as timestamps.

    Such a column has no zeros, so centring it adds no entries.
    """
    if matrix.values is None:
        return None
    first = slice(matrix.starts[0], matrix.stops[0])
    origins = np.zeros(matrix.n_columns)
    origins[slice(None) if matrix.columns is None else matrix.columns[first]] = matrix.values[first]
    counts, distances = products.moments(matrix, origins)
    offset = (counts == matrix.n_rows) & (np.abs(origins) * matrix.n_rows > 30 * distances)
    return origins * offset if offset.any() else None


def _centred(matrix: Matrix, centres: Floats) -> Matrix:
    assert matrix.values is not None
    if matrix.columns is None:
        return replace(matrix, values=(matrix.values.reshape(-1, len(centres)) - centres).ravel())
    values = centres[matrix.columns]
    return replace(matrix, values=np.subtract(matrix.values, values, out=values))


def _refuse_vanishing_columns(magnitudes: Floats, column_map: ColumnMap | None) -> None:
    for place in np.flatnonzero((magnitudes > 0) & (magnitudes < SMALLEST_UNPENALISED)):
        raise ValueError(
            f"Column {place if column_map is None else column_map.kept[place]} of X has only "
            f"values below {SMALLEST_UNPENALISED:g}, too small to fit without a penalty. "
            "Rescale the column, or set a finite C."
        )
