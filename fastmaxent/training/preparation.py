"""From the user's data to the problem that solvers see, and from their answer back to a Model.

Every change is exact: the prepared problem has the same optimum.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.checks import Checked
from fastmaxent.core.columns import ColumnMap, used_columns
from fastmaxent.core.machine import require_memory
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats
from fastmaxent.core.weights import as_array, divided_by_column, entries, from_entries
from fastmaxent.model.model import Model
from fastmaxent.training import products, scaling
from fastmaxent.training.labels import Targets
from fastmaxent.training.loss import LogLoss
from fastmaxent.training.options import Options
from fastmaxent.training.penalty import Penalty
from fastmaxent.training.problem import Point, Problem

VANISHING = 1e-30
ROW_ARRAYS, WEIGHT_ARRAYS = 6, 3  # the least that a fit holds at once


@dataclass(frozen=True, eq=False)
class Prepared:
    problem: Problem
    unit: float  # the user's objective is this many times the problem's
    classes: Array
    n_features: int
    feature_names: Array | None
    column_map: ColumnMap | None
    units: Floats | None  # the columns are divided by these
    centres: Floats | None  # and then these are subtracted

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
        values = values * (used if self.units is None else used * self.units)[columns]
        weights = from_entries(columns, classes, values, problem.shape)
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
        if self.units is not None:
            weights = divided_by_column(weights, self.units)
        if self.problem.width > 1:
            intercept = intercept - intercept.mean()
        totals = np.bincount(self.problem.loss.labels, self.problem.loss.costs)
        described = self.classes, self.n_features, self.feature_names
        return Model(*described, intercept, weights, self.column_map, prior=totals / totals.sum())


def prepare(
    checked: Checked, targets: Targets, options: Options, scaled: Array | None = None
) -> Prepared:
    """`scaled` marks the columns to standardize, if the options do not ask for all."""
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
    if checked.may_repeat and _has_repeats(matrix):
        matrix = matrix.canonical()
        lengths = _squared_lengths(matrix)
    if targets.rows is not None:
        matrix, lengths = matrix.take(targets.rows), lengths[targets.rows]

    units = centres = None
    if options.standardize or (scaled is not None and scaled.any()):
        units = _units(matrix, costs, None if options.standardize else scaled, column_map)
        matrix = scaling.divided(matrix, units)
        lengths = _squared_lengths(matrix)
    longest = math.sqrt(lengths.max())
    if has_large_values := longest > 300 or strength < 1e-5 * longest or not penalty:
        if options.fit_intercept and matrix.values is not None:
            centres = scaling.centres_of(matrix)
        if centres is not None:
            matrix = scaling.centred(matrix, centres)
            lengths = _squared_lengths(matrix)
        if not penalty:
            advice = "to fit without a penalty. Rescale the column, or set a finite C."
            _refuse_vanishing_columns(products.magnitudes(matrix), column_map, advice)

    problem = Problem(matrix, loss, penalty, bool(options.fit_intercept), lengths, has_large_values)
    unit = mean_weight * (C if penalty else 1)
    described = targets.classes, checked.matrix.n_columns, checked.names
    return Prepared(problem, unit, *described, column_map, units, centres)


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


def _units(
    matrix: Matrix, costs: Floats, chosen: Array | None, column_map: ColumnMap | None
) -> Floats:
    """The standard deviations of the `chosen` columns, or of all."""
    if chosen is not None and column_map is not None:
        chosen = np.append(chosen[column_map.kept], False)
    magnitudes = products.magnitudes(matrix) * (1 if chosen is None else chosen)
    _refuse_vanishing_columns(magnitudes, column_map, "to standardize. Rescale the column.")
    deviations = scaling.deviations(matrix, costs)
    return deviations if chosen is None else np.where(chosen, deviations, 1)


def _squared_lengths(matrix: Matrix) -> Floats:
    lengths = np.empty(matrix.n_rows)
    matrix.split().map(partial(kernels.survey.survey, matrix, lengths))
    return lengths


def _refuse_vanishing_columns(magnitudes: Floats, column_map: ColumnMap | None, end: str) -> None:
    for place in np.flatnonzero((magnitudes > 0) & (magnitudes < VANISHING)):
        raise ValueError(
            f"Column {place if column_map is None else column_map.kept[place]} of X has only "
            f"values below {VANISHING:g}, too small {end}"
        )
