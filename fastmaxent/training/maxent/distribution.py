"""The distribution over a matrix's rows that is nearest to a prior, given its columns' means."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.checks import LARGEST_VALUE, Checked
from fastmaxent.core.groups import Groups
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Floats
from fastmaxent.features.protocol import FeatureMap
from fastmaxent.training.fit import Fit
from fastmaxent.training.grouped import contrasts
from fastmaxent.training.labels import checked_amounts
from fastmaxent.training.maxent.candidates import featurised_candidates, fit_of
from fastmaxent.training.maxent.matching import matched, means_of
from fastmaxent.training.options import Options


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
            means_of(matrix, shares),
            means_of(contrasted.matrix, states.arranged(shares)),
        )
    else:
        total, observed = 1, _checked_moments(moments, checked, fitted)
        first = _row(matrix, states.row_at(0))
        wanted = observed - (first - _row(contrasted.matrix, 0))

    C = options.effective_C(total) * total
    options = replace(options, C=C, alpha=None, fit_intercept=False)
    solution, lift = matched(contrasted, wanted, np.abs(observed), logs - logs.min(), options)
    # The objective as documented: no lift, and a prior that sums to 1, or none.
    shift = lift + (0 if prior is None else math.log(base.sum()) - logs.min())
    shift, unit = (shift, total) if math.isinf(C) else (shift * C, 1)
    history = [s._replace(objective=unit * (s.objective - shift)) for s in solution.history]
    fit = fit_of(solution._replace(history=history), checked, fitted)

    weights, probabilities = np.ascontiguousarray(fit.model.coef.T), np.zeros(shape)
    scores = contrasted.matrix.scores(weights, np.zeros(1))[:, 0]
    probabilities[states.members] = states.softmax(scores + logs)
    top = int(probabilities.argmax())
    share = 1 if prior is None else base[top] / base.sum()
    log_partition = float(_row(matrix, top) @ weights[:, 0]) + math.log(share / probabilities[top])
    return Distribution(
        fit, probabilities, log_partition, observed, means_of(matrix, probabilities)
    )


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
        raise ValueError(
            f"moments has {means[column]} for column {column}; the limit is {LARGEST_VALUE:g}."
        )
    return means


def _row(matrix: Matrix, row: int) -> Floats:
    return means_of(matrix.take(slice(row, row + 1)), np.ones(1))
