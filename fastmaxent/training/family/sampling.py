"""Draws rows from the distributions that naive Bayes has counted."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.training.family.counts import Counts


def sample(counts: Counts, n_rows: int, length: int | None, seed: int) -> tuple[Any, Array]:
    """Dense rows of Gaussians, or else sparse ones; and their labels."""
    random, shape = np.random.default_rng(seed), (n_rows, counts.n_columns)
    labels = random.choice(len(counts.classes), n_rows, p=counts.totals / counts.totals.sum())
    places = np.arange(counts.n_columns, dtype=np.int32)
    places = places if counts.column_map is None else counts.column_map.places(places)
    if counts.settings.kind == "gaussian":
        require_memory(24 * shape[0] * shape[1], f"A sample of {shape[0]:,} x {shape[1]:,}")
        (means, variances, _), cells = counts.gaussians(), np.ix_(labels, places)
        return random.normal(means[cells], np.sqrt(variances)[cells]), counts.classes[labels]
    entries, trials = [], counts.trials()
    for k in np.unique(labels):
        rows = np.flatnonzero(labels == k)
        rates = (counts.sums[k, places] + counts.alpha) / trials[k]
        if counts.settings.kind == "bernoulli":
            entries.append(_flips(rows, rates, random))
        else:
            usual = counts.sums[k].sum() / counts.totals[k]
            rows = rows.repeat(random.poisson(usual, len(rows)) if length is None else length)
            entries.append((rows, random.choice(len(rates), len(rows), p=rates)))
    rows, columns = np.concatenate(entries, axis=1)
    return csr_array((np.ones(len(rows)), (rows, columns)), shape), counts.classes[labels]


def _flips(rows: Integers, rates: Floats, random: Any) -> tuple[Integers, Integers]:
    """The entries that come up, in time that follows their number and not rows x columns.

    A coin comes up as often as a Poisson count of mean -log(1 - rate) is positive.
    """
    counts = random.poisson(-np.log((1 - rates).clip(1e-17, 1)) * len(rows))
    cells = np.arange(len(rates)).repeat(counts) * len(rows)
    columns, places = np.divmod(np.unique(cells + random.choice(len(rows), len(cells))), len(rows))
    return rows[places], columns
