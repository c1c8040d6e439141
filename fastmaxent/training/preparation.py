"""From a loss on a design to the problem that solvers see, and from their answer back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastmaxent.core.checks import Checked
from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.machine import require_memory
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.core.weights import Weights, as_array, entries, from_entries
from fastmaxent.model.model import Model
from fastmaxent.training import products
from fastmaxent.training.design import Design, design_of
from fastmaxent.training.driver import Outcome, Status
from fastmaxent.training.losses.base import Loss
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.penalties.elastic_net import Penalty, strength_of
from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.problem import Point, Problem

ROW_ARRAYS, WEIGHT_ARRAYS = 6, 3  # the least that a fit holds at once


class Task(NamedTuple):
    """One problem on a matrix. The loss's costs are the rows' weights, all positive."""

    loss: Loss
    rows: Integers | None = None  # those that the loss is about; None: all
    offsets: Floats | None = None  # added to their scores


class Solution(NamedTuple):
    """In the user's units."""

    weights: Weights
    intercept: Floats
    column_map: ColumnMap | None
    status: Status
    history: list[Progress]  # the last entry describes the weights
    support: Array | None  # under a hinge, marks the rows that have a say


@dataclass(frozen=True, eq=False)
class Prepared:
    """Costs average 1, so that no size of C or of the weights can overflow a solver."""

    design: Design
    problem: Problem
    mean_weight: float
    is_power: bool  # `p_norm` is given, and takes the place of L1
    unit: float = 1  # the user's objective is this many times the problem's

    def at(self, C: float, l1_ratio: float) -> Prepared:
        """Under another penalty, which should be no weaker than the design's."""
        strength = strength_of(C, self.mean_weight)
        unit, shape = self.mean_weight * (C if strength else 1), self.design.shape
        l1_ratio = 1 if self.is_power else l1_ratio
        strength *= shape is None or bool(shape.factors.any())
        terms = strength * l1_ratio, strength * (1 - l1_ratio)
        penalty = Penalty(*terms) if shape is None else ShapedPenalty(*terms, shape)
        return replace(self, problem=replace(self.problem, penalty=penalty), unit=unit)

    def start(self, earlier: Model | Solution | None) -> Point:
        """The weights of `earlier`, which has these scores and columns, unless zeros are better."""
        problem, design = self.problem, self.design
        if earlier is None:
            nowhere = np.empty(0, np.int32)
            zeros = from_entries(nowhere, nowhere, np.empty(0), problem.shape)
            intercept = problem.loss.first_intercept() * problem.fit_intercept
            scores = np.tile(intercept, (problem.matrix.n_rows, 1))
            if problem.offsets is not None:
                scores += problem.offsets
            loss, residuals = problem.loss.evaluate(scores)
            return Point(zeros, intercept, scores, residuals, loss, penalty=0)
        columns, classes, values = entries(earlier.weights)
        if earlier.column_map is not None:
            columns = earlier.column_map.kept[columns]
        if design.column_map is not None:
            columns = design.column_map.places(columns.astype(np.int32))
        # The weight of a column that is now empty must end as exactly zero.
        used = products.magnitudes(problem.matrix) > 0
        values = values * (used if design.units is None else used * design.units)[columns]
        values = problem.penalty.take(columns, classes).clipped(values)
        weights = from_entries(columns, classes, values, problem.shape)
        intercept = earlier.intercept * problem.fit_intercept
        if design.centres is not None:
            intercept += design.centres @ as_array(weights)
        warm = problem.point(weights, intercept)
        return min(warm, self.start(None), key=lambda point: point.objective)

    def solution(self, outcome: Outcome) -> Solution:
        point, design = outcome.point, self.design
        weights, intercept = point.weights, point.intercept
        if self.problem.width > 1 and self.problem.penalty.is_centred and not self.problem.penalty:
            weights = as_array(weights) - as_array(weights).mean(axis=1, keepdims=True)
        weights, intercept = design.restored(weights, intercept)
        if self.problem.width > 1:
            intercept = intercept - intercept.mean()
        support = np.abs(point.residuals).max(axis=1) > 0 if self.problem.loss.has_support else None
        ending = outcome.status, outcome.history
        return Solution(weights, intercept, design.column_map, *ending, support)


def prepare(
    checked: Checked,
    loss: Loss,
    options: Options,
    rows: Integers | None = None,
    scaled: Array | None = None,
    offsets: Floats | None = None,
) -> Prepared:
    """A single problem on some `rows`, with a design of its own."""
    design = design_of(checked, options, loss.width, loss.costs, rows, scaled)
    return prepare_task(design, Task(loss, offsets=offsets), options)


def prepare_task(design: Design, task: Task, options: Options) -> Prepared:
    matrix, lengths = replace(design.matrix, n_threads=options.n_threads), design.squared_lengths
    if task.rows is not None:
        matrix, lengths = matrix.take(task.rows), lengths[task.rows]
    is_sparse = options.makes_zeros and not options.grouped and np.isfinite(design.C)
    _require_memory(matrix, task.loss.width, is_sparse)
    mean_weight = float(task.loss.costs.mean())
    costs = task.loss.costs if mean_weight == 1 else task.loss.costs / mean_weight
    loss = replace(task.loss, costs=costs, n_threads=options.n_threads)
    facts = bool(options.fit_intercept), lengths, design.has_large_values, task.offsets
    problem = Problem(matrix, loss, Penalty(0, 0), *facts)
    return Prepared(design, problem, mean_weight, options.p_norm is not None).at(
        design.C, options.l1_ratio
    )


def _require_memory(matrix: Matrix, width: int, is_sparse: bool) -> None:
    weights = matrix.n_columns * (min(width, 8) if is_sparse else width)
    numbers = ROW_ARRAYS * matrix.n_rows * width + WEIGHT_ARRAYS * (weights + width * width)
    shape = f"{matrix.n_rows:,} rows x {matrix.n_columns:,} columns x {max(width, 2):,} classes"
    require_memory(8 * numbers, f"Fitting {shape}")
