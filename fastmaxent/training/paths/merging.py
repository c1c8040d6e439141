"""Under L2, the columns that only one row has act as a single column of that row.

Their weights are in proportion to their values, so one column of the same length has the same
scores and the same penalty. Most n-grams are such. A path repays the copy that merges them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Floats, Integers
from fastmaxent.core.weights import Weights, as_array
from fastmaxent.training import products

MOST_SHARED = 0.6  # of the columns: with more, a copy gains too little


@dataclass(frozen=True, eq=False)
class Merged:
    """The weight of the original column j is `factors[j]` times that of column `sources[j]`."""

    matrix: Matrix
    sources: Integers
    factors: Floats

    def expanded(self, weights: Weights) -> Floats:
        whole = as_array(weights).take(self.sources, axis=0)
        whole *= self.factors[:, None]
        return whole


def merged(matrix: Matrix) -> Merged | None:
    """None if it would not pay. Frequent columns come first, so that they share cache lines."""
    if matrix.is_dense:
        return None
    counts = products.moments(matrix, np.zeros(matrix.n_columns))[0]
    shared, lone = np.flatnonzero(counts > 1), np.flatnonzero(counts == 1)
    if not 0 < len(shared) <= MOST_SHARED * matrix.n_columns:
        return None
    shared = shared[np.argsort(-np.log2(counts[shared]).astype(np.int8), kind="stable")]

    singles = matrix.select(lone)
    assert singles.columns is not None
    lone, sizes = lone[singles.columns], singles.stops - singles.starts  # now row by row
    firsts, sizes = singles.starts[sizes > 0], sizes[sizes > 0]
    values = np.ones(len(lone)) if singles.values is None else singles.values
    lengths = np.sqrt(np.add.reduceat(values**2, firsts))
    sources, factors = np.zeros(matrix.n_columns, np.intp), np.zeros(matrix.n_columns)
    sources[shared], factors[shared] = np.arange(len(shared)), 1
    sources[lone] = len(shared) + np.arange(len(sizes)).repeat(sizes)
    factors[lone] = values / np.where(lengths > 0, lengths, 1).repeat(sizes)

    # A row's first lone column stays, and takes the length of them all.
    copy = matrix.select(np.append(shared, lone[firsts]))
    assert copy.columns is not None
    values = np.ones(copy.n_entries) if copy.values is None else copy.values
    values[copy.columns >= len(shared)] = lengths
    return Merged(replace(copy, values=values), sources, factors)
