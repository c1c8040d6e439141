"""Solves several problems on one design, on threads, and puts their scores side by side."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.checks import Checked
from fastmaxent.core.machine import require_memory
from fastmaxent.core.threads import Jobs
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.core.weights import SparseWeights, Weights, as_array, entries, from_entries
from fastmaxent.model.model import Model
from fastmaxent.training.design import Design, design_of
from fastmaxent.training.driver import Status
from fastmaxent.training.local import minimise
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.preparation import Solution, Task, prepare_task
from fastmaxent.training.progress import reporter


def solve(
    checked: Checked,
    tasks: Sequence[Callable[[], Task]],
    options: Options,
    *,
    rows: Integers | None = None,
    weights: Floats | None = None,
    scaled: Array | None = None,
    earlier: Model | None = None,
) -> Solution:
    """The tasks are made when their turn comes. If there are several, each has one score a row.

    rows : those of the matrix that the tasks see. By default, all.
    weights : of those rows, for `alpha` and `standardize`. By default, the first task's.
    earlier : a model to start from, with the same columns and scores.
    """
    first = tasks[0]()
    weights = first.loss.costs if weights is None else weights
    with single_threaded_blas(), reporter(options, len(tasks)) as report:
        design = design_of(checked, options, len(tasks) * first.loss.width, weights, rows, scaled)
        if len(tasks) == 1:
            return _solve_task(design, first, options, earlier, report)
        # A hinge leaves many zeros, but gathering the rest holds them twice.
        is_vast = design.matrix.n_columns * len(tasks) > 2 * design.matrix.n_entries
        has_zeros = options.makes_zeros or (first.loss.has_support and is_vast)
        is_dense = not has_zeros and first.rows is None
        del first
        return _solve_all(design, tasks, options, earlier, report, is_dense)


def _solve_task(
    design: Design,
    task: Task,
    options: Options,
    earlier: Model | Solution | None,
    report: Callable[[Progress], bool],
) -> Solution:
    with np.errstate(under="ignore"):
        prepared = prepare_task(design, task, options)
        outcome = minimise(
            prepared.problem, prepared.unit, prepared.start(earlier), options, report
        )
        return prepared.solution(outcome)


def _solve_all(
    design: Design,
    tasks: Sequence[Callable[[], Task]],
    options: Options,
    earlier: Model | None,
    report: Callable[[Progress], bool],
    is_dense: bool,
) -> Solution:
    jobs, lock, stopping = Jobs(options.n_threads), threading.Lock(), threading.Event()
    each = replace(options, n_threads=max(1, options.n_threads // len(tasks)))
    stack = _Stack((design.matrix.n_columns, len(tasks)), is_dense)
    support = np.zeros(design.matrix.n_rows, bool)
    start_of = _starts(earlier)

    def report_in_turn(progress: Progress) -> bool:
        with lock:
            if not stopping.is_set() and report(progress):
                stopping.set()
        return stopping.is_set() or jobs.has_failed

    def solve_one(k: int) -> tuple[Floats, Status, list[Progress], bool]:
        task = tasks[k]()
        own = _solve_task(design, task, each, start_of(k), report_in_turn)
        stack.put(k, as_array(own.weights)[:, 0])
        if own.support is not None:
            support[own.support if task.rows is None else task.rows[own.support]] = True
        return own.intercept, own.status, own.history, own.support is not None

    intercepts, statuses, histories, supported = zip(*jobs.map(solve_one, len(tasks)), strict=True)
    status = max(statuses, key=lambda status: status.value)
    ending = status, list(_joined(histories)), support if any(supported) else None
    return Solution(stack.weights(), np.concatenate(intercepts), design.column_map, *ending)


class _Stack:
    """Gathers the problems' weights: in their final table, or each one's non-zeros apart."""

    def __init__(self, shape: tuple[int, int], is_dense: bool) -> None:
        self.shape, self.table = shape, None
        self.parts: dict[int, tuple[Integers, Floats]] = {}
        if is_dense:
            require_memory(8 * shape[0] * shape[1], f"{shape[1]:,} x {shape[0]:,} weights")
            self.table = np.empty(shape)

    def put(self, k: int, weights: Floats) -> None:
        if self.table is None:
            columns = np.flatnonzero(weights != 0).astype(np.int32)
            self.parts[k] = columns, weights[columns]
        else:
            self.table[:, k] = weights

    def weights(self) -> Weights:
        if self.table is not None:
            return self.table
        counts = np.zeros(self.shape[0] + 1, np.int64)
        for columns, _ in self.parts.values():
            kernels.stacking.count(columns, counts[1:])
        bounds, size = counts.cumsum(), counts.sum()
        stacked = SparseWeights(bounds, np.empty(size, np.int32), np.empty(size), self.shape[1])
        cursors = bounds.copy()
        for k in range(self.shape[1]):
            kernels.stacking.append(*self.parts.pop(k), k, cursors, stacked)
        return stacked


def _starts(earlier: Model | None) -> Callable[[int], Solution | None]:
    """Each of the model's scores alone."""
    if earlier is None:
        return lambda _: None
    columns, classes, values = entries(earlier.weights)
    shape = earlier.weights.shape[0], 1

    def start_of(k: int) -> Solution:
        own = classes == k
        weights = from_entries(columns[own], classes[own], values[own], shape)
        return Solution(
            weights, earlier.intercept[[k]], earlier.column_map, Status.STOPPED, [], None
        )

    return start_of


def _joined(histories: Sequence[list[Progress]]) -> Iterator[Progress]:
    """As if one ran after another. An entry includes the problems before its own."""
    done = Progress(0, "", objective=0, gap=0, seconds=0)
    for history in histories:
        before = done
        for step in history:
            objective, seconds = before.objective + step.objective, before.seconds + step.seconds
            gap = max(before.gap, step.gap)
            yield (done := Progress(done.iteration + 1, step.solver, objective, gap, seconds))
