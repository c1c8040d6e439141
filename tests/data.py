"""Seeded problems."""

import numpy as np
import scipy.sparse as sp


def labels_for(X, n_classes, rng, strength=1.5):
    scores = X @ rng.standard_normal((X.shape[1], n_classes))
    scores = strength * (scores - scores.mean(axis=0)) / scores.std()
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:n_classes] = np.arange(n_classes)
    return y


def table(n_rows=120, n_columns=8, n_classes=2, density=0.6, seed=0):
    """Dense, with values that float32 holds exactly."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < density)
    X = X.astype(np.float32).astype(np.float64)
    return X, labels_for(X, n_classes, rng)


def text(n_rows=2000, n_columns=20_000, n_classes=2, words=30, seed=0):
    """Unit rows over Zipf-distributed columns."""
    rng = np.random.default_rng(seed)
    columns = (n_columns ** rng.random(n_rows * words)).astype(np.int32) - 1
    bounds = np.arange(n_rows + 1, dtype=np.int32) * words
    X = sp.csr_matrix((np.ones(len(columns)), columns, bounds), shape=(n_rows, n_columns))
    X.sum_duplicates()
    X = sp.csr_matrix(X.multiply(1 / sp.linalg.norm(X, axis=1)[:, None]))
    return X, labels_for(X, n_classes, rng, strength=3)
