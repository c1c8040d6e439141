"""Small problems for the online learner."""

import numpy as np
import scipy.sparse as sp

from fastmaxent.online.learner import Learner
from fastmaxent.online.settings import OnlineParameters

METHODS = "adagrad", "ftrl", "sgd"
PENALTIES = {}, {"alpha": 1e-3}, {"alpha": 3e-3, "l1_ratio": 0.5}


def problem(n_classes, n_rows=400, n_columns=40, density=0.2, seed=0):
    """Columns of unlike scales, and classes that come late and out of order."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < density)
    scores = X @ rng.normal(size=(n_columns, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    is_late = np.arange(n_rows)[:, None] < 7 * np.arange(n_classes)
    y = n_classes - np.where(is_late, -np.inf, scores).argmax(axis=1)
    return sp.csr_matrix(X * 10 ** rng.uniform(-1, 1, n_columns)), y


def learnt(X, y, weights=None, **parameters):
    learner = Learner(OnlineParameters(**parameters))
    learner.learn(learner.prepare(X, y, weights))
    return learner


def bits(learner):
    model = learner.model()
    arrays = model.coef, model.intercept, model.prior, np.float64(learner.progressive_loss)
    return model.classes.tolist(), [array.tobytes() for array in arrays]
