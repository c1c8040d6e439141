"""Seeded models in every layout, and what plain NumPy says that they predict."""

import numpy as np
import scipy.sparse as sp

from fastmaxent import Model
from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.weights import SparseWeights

LAYOUTS = ("dense", "dense+map", "sparse", "sparse+map")


def make(n_classes=3, layout="dense", n_features=300, dtype=np.float64, seed=0, **fields):
    """A model, and its weights as an array of shape (n_features, width)."""
    rng = np.random.default_rng(seed)
    width = 1 if n_classes == 2 else n_classes
    weights = rng.normal(size=(n_features, width)).astype(dtype)
    if "sparse" in layout:
        weights[rng.random(weights.shape) < 0.8] = 0
    stored, column_map = weights.copy(), None
    if "map" in layout:
        kept = np.flatnonzero(rng.random(n_features) < min(0.3, 500 / n_features))
        weights[np.setdiff1d(np.arange(n_features), kept)] = 0
        stored = np.vstack([weights[kept], np.zeros((1, width), dtype)])
        column_map = ColumnMap(kept.astype(np.int32), n_features)
    if "sparse" in layout:
        csr = sp.csr_array(stored)
        stored = SparseWeights(csr.indptr.astype(np.int64), csr.indices, csr.data, width)
    parts = {
        "classes": np.arange(n_classes) * 10,
        "n_features": n_features,
        "feature_names": None,
        "intercept": rng.normal(size=width),
        "weights": stored,
        "column_map": column_map,
        "prior": np.full(n_classes, 1 / n_classes),
    }
    return Model(**parts | fields), weights.astype(np.float64)


def rows(n_rows=70, n_features=300, seed=1):
    """The first row is empty, and the second full."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.15)
    X[0], X[1] = 0, rng.normal(size=n_features)
    return X


def pair(row):
    return np.flatnonzero(row), row[row != 0]


def log_probabilities(X, weights, intercept):
    scores = X @ weights + intercept
    if scores.shape[1] == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
