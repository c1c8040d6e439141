"""Finds the weights under which a softmax over rows has given means, or shows that none do."""

import math
from dataclasses import replace

import numpy as np

from fastmaxent.core.checks import Checked
from fastmaxent.core.groups import Groups
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats
from fastmaxent.core.weights import as_array
from fastmaxent.training import products
from fastmaxent.training.candidates import fit_of
from fastmaxent.training.driver import Status
from fastmaxent.training.losses.moments import MomentLoss
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.preparation import Solution, Task
from fastmaxent.training.reduction import solve

NEWTON_COLUMNS = 1500  # the most for which the whole Hessian is worth making
GENTLE = 8  # a range of offsets under which every row starts with some curvature
ROUGH_TOL, ROUGH_STEPS = 1e-3, 30
UNMET = (
    "The moments cannot be met: no distribution over these rows has them{more}. "
    "Correct them, or match them approximately with a finite C and an l1_ratio below 1."
)


def matched(
    checked: Checked, wanted: Floats, sizes: Floats, offsets: Floats, options: Options
) -> tuple[Solution, float]:
    """Also returns the loss's lift. The smallest offset is 0.

    `sizes` are those of the means as the user wrote them, which say how they were rounded.
    """
    is_narrow = options.l1_ratio or checked.matrix.n_columns <= NEWTON_COLUMNS
    options = replace(options, solver="newton" if is_narrow else "newton-cg")
    extended, solution, lift = _with_row(checked, wanted), None, 1.0
    # A steep prior leaves Newton's method one row to see, so it comes in by doubling.
    rough = replace(options, tol=ROUGH_TOL, max_iter=ROUGH_STEPS)
    for halvings in range(math.ceil(math.log2(max(offsets.max() / GENTLE, 1))), -1, -1):
        own = rough if halvings else options
        solution, lift = _solve(extended, offsets / 2**halvings, lift, solution, own)
    assert solution is not None
    if math.isinf(options.C):
        solution = _judged(checked, wanted, sizes, offsets, solution, options.tol)
    elif solution.status is Status.STOPPED:
        raise ValueError(UNMET.format(more=", even within the slack that L1 allows"))
    return solution, lift


def means_of(matrix: Matrix, probabilities: Floats) -> Floats:
    return products.gradient(matrix, probabilities, np.ones((matrix.n_rows, 1)))[:, 0]


def _solve(
    extended: Checked, offsets: Floats, lift: float, gentler: Solution | None, options: Options
) -> tuple[Solution, float]:
    """It stops where the objective nears zero, unless L2 sets a floor that a lift can clear.

    With a lift of 1, an objective below that proves that the moments cannot be met.
    """
    n_rows, unit = extended.matrix.n_rows, 1 if math.isinf(options.C) else options.C
    targets, earlier = np.append(np.zeros(n_rows - 1), 1), None
    if gentler is not None and gentler.status is not Status.STOPPED:
        earlier = fit_of(gentler._replace(weights=2 * as_array(gentler.weights)), extended).model

    def is_low(progress: Progress) -> bool:
        return progress.objective < unit / 2

    def task() -> Task:
        loss = MomentLoss(np.ones(n_rows), np.array([0, n_rows], np.int64), targets, lift)
        return Task(loss, offsets=np.append(offsets, 0)[:, None])

    while True:
        solution = solve(extended, [task], replace(options, callback=is_low), earlier=earlier)
        if not is_low(last := solution.history[-1]):
            return solution, lift
        if math.isinf(options.C) or options.l1_ratio == 1:
            return solution._replace(status=Status.STOPPED), lift
        lift = 4 * (lift - last.objective / unit + 1)


def _judged(
    checked: Checked, wanted: Floats, sizes: Floats, offsets: Floats, solution: Solution, tol: float
) -> Solution:
    """By the means themselves.

    Moments that miss by their rounding let the objective sink for ever, and a real miss does not
    show in it if it is slight, or in a constant column.
    """
    matrix, weights = checked.matrix, fit_of(solution, checked).model.coef.T
    scores = matrix.scores(np.ascontiguousarray(weights), np.zeros(1))[:, 0] + offsets
    means = means_of(matrix, Groups.of_sizes([len(scores)]).softmax(scores))
    spreads = np.sqrt(products.squares(matrix, np.full((len(scores), 1), 1 / len(scores)))[:, 0])
    share = max(10 * math.sqrt(tol) * (solution.status is Status.CONVERGED), 1e-7)
    misses = np.flatnonzero(~(np.abs(means - wanted) <= share * spreads + 1e-12 * sizes))
    if not len(misses):
        return solution._replace(status=Status.CONVERGED)
    if solution.status is Status.STOPPED:
        raise ValueError(UNMET.format(more=""))
    if solution.status is Status.CONVERGED:
        name = misses[0] if checked.names is None else repr(checked.names[misses[0]])
        raise ValueError(UNMET.format(more=f", and column {name} is left off its mark"))
    return solution


def _with_row(checked: Checked, row: Floats) -> Checked:
    matrix, columns = checked.matrix, checked.matrix.columns
    values: Array | None = matrix.values
    if columns is not None:
        values = np.ones(len(columns)) if values is None else values
        columns, row = np.append(columns, np.flatnonzero(row).astype(np.int32)), row[row != 0]
    assert values is not None
    bounds = np.append(matrix.starts, len(values)), np.append(matrix.stops, len(values) + len(row))
    size = matrix.n_columns, matrix.n_entries + len(row)
    matrix = Matrix(*bounds, columns, np.append(values, row), *size, matrix.n_threads)
    return replace(
        checked, matrix=matrix, squared_lengths=np.append(checked.squared_lengths, row @ row)
    )
