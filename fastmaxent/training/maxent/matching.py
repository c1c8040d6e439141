"""Finds the weights under which a softmax over rows has given means, or shows that none do."""

import math
from dataclasses import replace

import numpy as np

from fastmaxent.core.checks import Checked
from fastmaxent.core.groups import Groups
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats
from fastmaxent.core.weights import as_array
from fastmaxent.model.model import Model
from fastmaxent.training import products, scaling
from fastmaxent.training.driver import Status
from fastmaxent.training.losses.moments import MomentLoss
from fastmaxent.training.maxent.candidates import fit_of
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.preparation import Solution, Task
from fastmaxent.training.reduction import solve

NEWTON_COLUMNS = 1500  # the most for which the whole Hessian is worth making
GENTLE = 8  # a range of offsets under which every row starts with some curvature
ROUGH_TOL, ROUGH_STEPS = 1e-3, 30
ROUNDING = 4e-15  # of a moment's size
PRECISE, NEAR = 1e-13, 1e-7  # misses, as shares of a column's spread: the aim, and what will do
FADING_CS = 1e3 ** np.arange(1, 9)  # up to where a miss of PRECISE weighs as much as the loss
LARGEST_LIFT = 1e9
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
    is_narrow = options.makes_zeros or checked.matrix.n_columns <= NEWTON_COLUMNS
    options = replace(options, solver="newton" if is_narrow else "newton-cg")
    if math.isinf(options.C) and options.bounds is None and options.max_nonzero is None:
        return _exactly(checked, wanted, ROUNDING * sizes, offsets, options), 1
    # An objective below the lift proves the moments impossible. These penalties then set no floor.
    is_linear = math.isinf(options.C) or options.l1_ratio == 1 or (options.p_norm or 2) <= 1
    if options.bounds is None and is_linear:
        most = 1.0
    else:
        most = LARGEST_LIFT if is_linear or options.penalty_factor is not None else math.inf
    solution, lift = _gently(_with_row(checked, wanted), offsets, most, options)
    if solution.status is Status.STOPPED:
        raise ValueError(UNMET.format(more=", even within the slack that the penalty allows"))
    return solution, lift


def means_of(matrix: Matrix, probabilities: Floats) -> Floats:
    return products.gradient(matrix, probabilities, np.ones((matrix.n_rows, 1)))[:, 0]


def _exactly(
    checked: Checked, wanted: Floats, rounding: Floats, offsets: Floats, options: Options
) -> Solution:
    """Under an L2 penalty that fades until the means are met, as far as they can be told.

    With none, weights would run off after moments that are impossible only by their rounding.
    A column's unit is in proportion to the miss that it is allowed, so the roughest give way first.
    """
    matrix, states = checked.matrix, Groups.of_sizes([len(offsets)])
    even = np.full((len(offsets), 1), 1 / len(offsets))
    spreads = np.sqrt(products.squares(matrix, even)[:, 0])
    units = spreads + rounding / PRECISE
    units[units == 0] = 1
    extended = _with_row(checked, wanted)
    scaled = scaling.divided(extended.matrix, units)
    extended = replace(extended, matrix=scaled, squared_lengths=scaled.squared_lengths())
    options = replace(options, l1_ratio=0, penalty_factor=None, p_norm=None)
    earlier = None
    for C in FADING_CS:
        own = replace(options, C=C)
        if earlier is None:
            solution, _ = _gently(extended, offsets, 1, own)
        else:
            solution, _ = _solve(extended, offsets, 1, 1, earlier, own)
        if solution.status is Status.STOPPED:
            raise ValueError(UNMET.format(more=""))
        earlier = fit_of(solution, extended).model
        weights = earlier.coef.T / units[:, None]
        scores = matrix.scores(np.ascontiguousarray(weights), np.zeros(1))[:, 0]
        misses = np.abs(means_of(matrix, states.softmax(scores + offsets)) - wanted)
        is_near = misses <= NEAR * spreads + 10 * rounding
        is_spent = solution.status is not Status.CONVERGED
        if (misses <= PRECISE * units).all() or (is_spent and is_near.all()):
            break
    if not (is_near.all() or is_spent):
        column = is_near.argmin()
        name = column if checked.names is None else repr(checked.names[column])
        raise ValueError(UNMET.format(more=f", and column {name} is left off its mark"))
    return solution._replace(
        weights=weights,
        column_map=None,
        status=Status.CONVERGED if is_near.all() else solution.status,
        history=[step._replace(objective=step.objective / C) for step in solution.history],
    )


def _gently(
    extended: Checked, offsets: Floats, most: float, options: Options
) -> tuple[Solution, float]:
    """A steep prior leaves Newton's method one row to see, so it comes in by doubling."""
    rough, earlier, lift = replace(options, tol=ROUGH_TOL, max_iter=ROUGH_STEPS), None, 1.0
    for halvings in range(math.ceil(math.log2(max(offsets.max() / GENTLE, 1))), 0, -1):
        gentler, lift = _solve(extended, offsets / 2**halvings, lift, most, earlier, rough)
        if gentler.status is not Status.STOPPED:
            doubled = gentler._replace(weights=2 * as_array(gentler.weights))
            earlier = fit_of(doubled, extended).model
    return _solve(extended, offsets, lift, most, earlier, options)


def _solve(
    extended: Checked,
    offsets: Floats,
    lift: float,
    most: float,
    earlier: Model | None,
    options: Options,
) -> tuple[Solution, float]:
    """Where the objective nears zero it raises the lift, or stops if that would be over `most`."""
    n_rows, unit = extended.matrix.n_rows, 1 if math.isinf(options.C) else options.C
    targets = np.append(np.zeros(n_rows - 1), 1)

    def is_low(progress: Progress) -> bool:
        return progress.objective < unit / 2

    def task() -> Task:
        loss = MomentLoss(np.ones(n_rows), np.array([0, n_rows], np.int64), targets, lift)
        return Task(loss, offsets=np.append(offsets, 0)[:, None])

    while True:
        solution = solve(extended, [task], replace(options, callback=is_low), earlier=earlier)
        if not is_low(last := solution.history[-1]):
            return solution, lift
        if (higher := 4 * (lift - last.objective / unit + 1)) > most:
            return solution._replace(status=Status.STOPPED), lift
        lift = higher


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
