"""The trained model: all that prediction needs."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.checks import Checked, checked_matrix
from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.machine import require_memory, thread_count
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array, Floats
from fastmaxent.core.weights import SparseWeights, Weights, as_array, entries


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable linear classifier, safe to share between threads.

    Each method takes a SciPy sparse matrix, an array or a numeric data frame, and `n_jobs`
    threads (by default, every usable core).

    Attributes
    ----------
    classes : the labels, in the order of the columns of `predict_proba`.
    n_features : the number of columns of the input.
    feature_names : their names, if the model was trained on a data frame; otherwise None.
    intercept : shape (1,) for two classes, otherwise (n_classes,).
    """

    classes: Array
    n_features: int
    feature_names: Array | None
    intercept: Floats
    weights: Weights  # a row for each column or, with a `column_map`, for each of its places
    column_map: ColumnMap | None

    def __post_init__(self) -> None:
        parts = [self, self.column_map, self.weights]
        for part in parts:
            for array in getattr(part, "__dict__", {}).values():
                if isinstance(array, np.ndarray):
                    array.flags.writeable = False

    def __reduce__(self) -> tuple[type[Model], tuple[Any, ...]]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<Model: {len(self.classes):,} classes, {self.n_features:,} features>"

    @cached_property
    def coef(self) -> Floats:
        """Read-only weights, of shape (1, n_features) or (n_classes, n_features)."""
        width = len(self.intercept)
        require_memory(8 * width * self.n_features, f"A {width:,} x {self.n_features:,} coef array")
        if self.column_map is None:
            weights = as_array(self.weights)
        else:
            weights = np.zeros((self.n_features, width))
            if isinstance(self.weights, SparseWeights):
                places, classes, values = entries(self.weights)
                weights[self.column_map.kept[places], classes] = values
            else:
                weights[self.column_map.kept] = self.weights[:-1]
        weights.flags.writeable = False
        return weights.T

    def scores(self, X: Any, n_jobs: int | None = None) -> Floats:
        """The log odds of `classes[1]`, one a row; with more classes, a score for each."""
        scores = self._scores(X, n_jobs)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any, n_jobs: int | None = None) -> Array:
        """The most probable class of each row."""
        scores = self.scores(X, n_jobs)
        return self.classes.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def predict_proba(self, X: Any, n_jobs: int | None = None) -> Floats:
        """Probabilities, of shape (n_rows, n_classes)."""
        return self._probabilities(X, n_jobs, logarithms=False)

    def predict_log_proba(self, X: Any, n_jobs: int | None = None) -> Floats:
        """Their logarithms, which stay finite however extreme the scores."""
        return self._probabilities(X, n_jobs, logarithms=True)

    def _probabilities(self, X: Any, n_jobs: int | None, logarithms: bool) -> Floats:
        scores = self._scores(X, n_jobs)
        out = np.empty((len(scores), len(self.classes)))
        Split(len(out), 2 * out.size, thread_count(n_jobs)).map(
            lambda a, b: kernels.links.probabilities(scores[a:b], out[a:b], logarithms)
        )
        return out

    def _scores(self, X: Any, n_jobs: int | None) -> Floats:
        checked = checked_matrix(X, thread_count(n_jobs))
        self._check_columns(checked)
        matrix, n_classes = checked.matrix, len(self.classes)
        require_memory(
            16 * matrix.n_rows * n_classes,
            f"Scoring {matrix.n_rows:,} rows x {n_classes:,} classes",
        )
        if self.column_map is not None:
            matrix = self.column_map.apply(matrix)
        return matrix.scores(self.weights, self.intercept)

    def _check_columns(self, checked: Checked) -> None:
        if checked.matrix.n_columns != self.n_features:
            # scikit-learn's checks, and programs that catch this, expect its wording.
            raise ValueError(
                f"X has {checked.matrix.n_columns} features, "
                f"but Model is expecting {self.n_features} features as input."
            )
        given, known = checked.names, self.feature_names
        if given is not None and known is not None and (differs := given != known).any():
            column = differs.argmax()
            raise ValueError(
                f"Column {column} of X is named {given[column]!r}, but the model was trained with "
                f"{known[column]!r} there. Pass the columns of `feature_names`, in that order."
            )
