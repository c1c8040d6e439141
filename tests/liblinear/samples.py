"""Seeded files."""

import numpy as np
import scipy.sparse as sp

from fastmaxent import write_svmlight
from tests.data import table

CLASSIFIERS, REGRESSORS = range(8), (11, 12, 13)
# In the order in which they first appear, which is not the sorted one.
LABELS = {"one": [3], "signs": [-1, 1], "bits": [0, 1], "many": [7, -2, 1, 123456]}


def sample(kind, n_rows=90, n_columns=7, seed=0):
    """`kind` is a key of LABELS, or "numbers"."""
    labels = LABELS.get(kind, LABELS["bits"])
    X, places = table(n_rows, n_columns, max(len(labels), 2), seed=seed)
    if kind == "numbers":
        rng = np.random.default_rng(seed)
        return sp.csr_matrix(X), X @ rng.normal(size=n_columns) + rng.normal(1, 0.5, n_rows)
    return sp.csr_matrix(X), np.take(labels, places, mode="clip").astype(float)


def write(path, *arguments, **keywords):
    X, y = sample(*arguments, **keywords)
    write_svmlight(path, X, y, zero_based=False)
    return X, y
