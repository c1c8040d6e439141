"""Naive Bayes: within a class the columns are independent, so training only counts.

Each kind's log p(x | class) is linear in the columns, or in a basis: indicators for Bernoulli, and
squares for Gaussians whose variance depends on the class.
"""

import numpy as np

from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Floats
from fastmaxent.features.basis import Basis, Indicators, Pooled, Squares
from fastmaxent.features.scales import Scales
from fastmaxent.model.model import Model
from fastmaxent.training.family.counts import Counts
from fastmaxent.training.family.examples import contrasted

IMPOSSIBLE = -1e100  # the intercept of a class that has no row yet
BLOCK = 2**15  # weights that are made at once, within the cache

Terms = tuple[Floats, Floats, ColumnMap | None, Basis | None]  # weights and intercept first


def model_of(counts: Counts, n_threads: int) -> Model:
    if not (total := counts.totals.sum()):
        raise ValueError("Every row's weight is zero, so no class is left to learn.")
    with np.errstate(under="ignore"):
        is_gaussian = counts.settings.kind == "gaussian"
        terms = _gaussian_terms(counts) if is_gaussian else _discrete_terms(counts, n_threads)
    (weights, intercept, column_map, basis), prior = terms, counts.totals / total
    intercept = np.where(counts.totals > 0, intercept + np.log(prior.clip(1e-300)), IMPOSSIBLE)
    described = counts.classes, counts.n_columns, counts.names, contrasted(intercept)
    return Model(
        *described, weights, column_map, features=counts.features, basis=basis, prior=prior
    )


def _discrete_terms(counts: Counts, n_threads: int) -> Terms:
    (n_classes, n_places), is_bernoulli = counts.sums.shape, counts.settings.kind == "bernoulli"
    weights = np.empty((n_places, 1 if n_classes == 2 else n_classes))
    log_trials, step = np.log(counts.trials())[:, None], max(1, BLOCK // n_classes)

    def fill(first: int) -> Floats:
        """A block of the weights. Returns its part of the intercept."""
        sums = counts.sums[:, first : first + step]
        logs, base = np.log(sums + counts.alpha), log_trials
        if is_bernoulli:
            base = np.log(counts.totals[:, None] - sums + counts.alpha)
        logs -= base
        if n_classes > 2:  # no probability moves, and a weight's sign then says whom it speaks for
            logs -= logs.mean(axis=0)
        weights[first : first + step] = contrasted(logs.T)
        return (base - log_trials).sum(axis=1)

    firsts = range(0, n_places, step)
    split = Split(len(firsts), 5 * counts.sums.size, n_threads)
    parts = split.map(lambda start, stop: [fill(first) for first in firsts[start:stop]])
    intercept = np.concatenate(parts).sum(axis=0)
    basis = Indicators(counts.n_columns, counts.settings.threshold) if is_bernoulli else None
    if counts.column_map is None:
        return weights, intercept, None, basis
    intercept += (counts.n_columns - n_places) * fill(n_places - 1)  # the other empty columns
    return weights, intercept, None, Pooled(counts.n_columns, counts.column_map, basis)


def _gaussian_terms(counts: Counts) -> Terms:
    means, variances, overall = counts.gaussians()
    precisions = np.divide(1, variances, out=np.zeros(means.shape), where=overall > 0)
    centre, column_map = counts.totals @ means / counts.totals.sum(), counts.column_map
    is_shared = counts.settings.variances == "shared"
    if not is_shared:  # a centre costs sparse rows an entry, so only far ones are kept
        centre *= (centre**2 > 100 * overall) & (overall > 0)
    linear = (means - centre) * precisions
    intercept = -((means - centre) * linear).sum(axis=1) / 2
    if is_shared:
        intercept -= (linear * centre).sum(axis=1)
        return contrasted(linear.T.copy()), intercept, column_map, None
    if counts.n_columns >= 2**30:
        raise ValueError(
            "Variances by class need fewer than 2**30 columns. Use variances='shared'."
        )
    intercept -= np.log(variances[:, overall > 0]).sum(axis=1) / 2
    weights = np.stack([linear.T, -precisions.T / 2], axis=1).reshape(-1, len(means))
    scales = Scales.of(centre, np.ones(len(centre)))
    if column_map is not None:
        scales = Scales(column_map.kept[scales.columns], scales.centres, scales.units)
        terms = np.column_stack([2 * column_map.kept, 2 * column_map.kept + 1]).ravel()
        weights, column_map = weights[:-1], ColumnMap(terms, 2 * counts.n_columns)
    basis = Squares(counts.n_columns, scales)
    return contrasted(np.ascontiguousarray(weights)), intercept, column_map, basis
