"""The distribution over a matrix's rows that is nearest to a prior, given its columns' means."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.checks import LARGEST_VALUE, Checked
from fastmaxent.core.groups import Groups
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats
from fastmaxent.features.protocol import FeatureMap
from fastmaxent.training import products
from fastmaxent.training.candidates import featurised_candidates, fit_of
from fastmaxent.training.driver import Status
from fastmaxent.training.fit import Fit
from fastmaxent.training.grouped import contrasts
from fastmaxent.training.labels import checked_amounts
from fastmaxent.training.losses.moments import MomentLoss
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.preparation import Solution, Task
from fastmaxent.training.reduction import solve

NEWTON_COLUMNS = 1500  # the most for which the whole Hessian is worth making
UNMET = (
    "The moments cannot be met: no distribution over these rows has them{where}. "
    "Correct them, or match them approximately with a finite C and an l1_ratio below 1."
)


class Distribution(NamedTuple):
    fit: Fit
    probabilities: Floats
    log_partition: float
    observed: Floats
    expected: Floats


def fit_distribution(
    F: Any, counts: Any, moments: Any, prior: Any, options: Options
) -> Distribution:
    """Given `moments` count as one observation, for C."""
    if (counts is None) == (moments is None):
        raise ValueError("Give either counts, one for each row, or moments, one for each column.")
    fitted, checked = featurised_candidates(F, options, None)
    matrix, shape = checked.matrix, (checked.matrix.n_rows,)
    base = np.ones(shape) if prior is None else _checked_masses(prior, "prior", shape)
    states = Groups.of_sizes([len(base)]) if base.all() else _support(base)
    logs, contrasted = np.log(states.arranged(base)), contrasts(checked, states)
    if moments is None:
        counts = _checked_masses(counts, "counts", shape)
        for row in np.flatnonzero((counts > 0) & (base == 0)):
            raise ValueError(f"counts has {counts[row]:g} in row {row}, where the prior is 0.")
        total, shares = float(counts.sum()), counts / counts.sum()
        observed, wanted = (
            _means(matrix, shares),
            _means(contrasted.matrix, states.arranged(shares)),
        )
    else:
        total, observed = 1, _checked_moments(moments, checked, fitted)
        first = _row(matrix, states.row_at(0))
        wanted = observed - (first - _row(contrasted.matrix, 0))

    C = options.effective_C(total) * total
    solver = "newton" if options.l1_ratio or matrix.n_columns <= NEWTON_COLUMNS else "newton-cg"
    options = replace(options, C=C, alpha=None, fit_intercept=False, solver=solver)
    solution, lift = _solve(_with_row(contrasted, wanted), logs - logs.min(), options)
    # The objective as documented: no lift, and a prior that sums to 1, or none.
    shift = lift + (0 if prior is None else math.log(base.sum()) - logs.min())
    shift, unit = (shift * C, 1) if math.inf > C else (shift, total)
    history = [
        step._replace(objective=unit * (step.objective - shift)) for step in solution.history
    ]
    fit = fit_of(solution._replace(history=history), checked, fitted)

    weights, zero = np.ascontiguousarray(fit.model.coef.T), np.zeros(1)
    own = states.softmax(contrasted.matrix.scores(weights, zero)[:, 0] + logs)
    probabilities = np.zeros(shape)
    probabilities[states.members] = own
    if math.inf == C and moments is not None and solution.status is not Status.OUT_OF_STEPS:
        _require_met(contrasted, own, wanted, observed, options.tol)
    top = int(probabilities.argmax())
    share = 1 if prior is None else base[top] / base.sum()
    log_partition = float(_row(matrix, top) @ weights[:, 0]) + math.log(share / probabilities[top])
    return Distribution(fit, probabilities, log_partition, observed, _means(matrix, probabilities))


def _solve(checked: Checked, offsets: Floats, options: Options) -> tuple[Solution, float]:
    """Also returns the loss's lift, which is raised whenever the objective nears zero.

    It starts at 1, and an objective below that proves that the moments cannot be met.
    """
    n_rows, unit = checked.matrix.n_rows, options.C if math.inf > options.C else 1
    targets, lift = np.append(np.zeros(n_rows - 1), 1), 1.0

    def is_low(progress: Progress) -> bool:
        return progress.objective < unit / 2

    def task() -> Task:
        loss = MomentLoss(np.ones(n_rows), np.array([0, n_rows], np.int64), targets, lift)
        return Task(loss, offsets=np.append(offsets, 0)[:, None])

    while True:
        solution = solve(checked, [task], replace(options, callback=is_low))
        if not is_low(last := solution.history[-1]):
            return solution, lift
        if math.inf == options.C or options.l1_ratio == 1:
            where = "" if math.inf == options.C else ", even within the slack that L1 allows"
            raise ValueError(UNMET.format(where=where))
        lift = 4 * (lift - last.objective / unit + 1)


def _require_met(
    contrasted: Checked, probabilities: Floats, wanted: Floats, observed: Floats, tol: float
) -> None:
    """A miss can be too slight to show in the objective, or in a column that has no say."""
    matrix = contrasted.matrix
    sizes = np.sqrt(products.squares(matrix, np.full((matrix.n_rows, 1), 1 / matrix.n_rows))[:, 0])
    allowed = max(10 * math.sqrt(tol), 1e-6) * sizes + 1e-9 * np.abs(observed)
    for column in np.flatnonzero(np.abs(_means(matrix, probabilities) - wanted) > allowed):
        name = column if contrasted.names is None else repr(contrasted.names[column])
        raise ValueError(UNMET.format(where=f", and column {name} is left off its mark"))


def _support(prior: Floats) -> Groups:
    return Groups.of_sizes([np.count_nonzero(prior)], np.flatnonzero(prior))


def _checked_masses(given: Any, name: str, shape: tuple[int]) -> Floats:
    if not (masses := checked_amounts(given, name, shape)).any():
        raise ValueError(f"{name} is 0 in every row.")
    return masses


def _checked_moments(moments: Any, checked: Checked, fitted: FeatureMap | None) -> Floats:
    """One for each column, in their order or by their names."""
    n_columns, names = checked.matrix.n_columns, checked.names
    if fitted is not None:
        names = np.array(fitted.names(np.arange(n_columns)), object)
    if hasattr(moments, "keys") and names is not None:
        for name in sorted(set(moments.keys()) ^ set(names), key=str):
            raise ValueError(f"moments must name each feature and no other, unlike {name!r}.")
        moments = [moments[name] for name in names]
    elif isinstance(moments, dict):
        raise ValueError("moments has names, but the columns of F have none. Give a list.")
    means = np.atleast_1d(np.array(moments, np.float64))
    if means.shape != (n_columns,):
        raise ValueError(f"F has {n_columns} columns, but moments has shape {means.shape}.")
    for column in np.flatnonzero(~(np.abs(means) <= LARGEST_VALUE)):
        raise ValueError(f"moments has {means[column]} for column {column}; it must be finite.")
    return means


def _means(matrix: Matrix, probabilities: Floats) -> Floats:
    return products.gradient(matrix, probabilities, np.ones((matrix.n_rows, 1)))[:, 0]


def _row(matrix: Matrix, row: int) -> Floats:
    return _means(matrix.take(slice(row, row + 1)), np.ones(1))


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
