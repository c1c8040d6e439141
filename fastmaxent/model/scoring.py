"""Runs the scorer's kernel on the form of a model's weights that suits the input."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.csr import is_sparse
from fastmaxent.core.machine import require_memory, thread_count
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats
from fastmaxent.core.weights import SparseWeights, Weights
from fastmaxent.model import inputs, layout
from fastmaxent.model.decisions import label_tuple
from fastmaxent.model.lazy import Deferred, lazy

if TYPE_CHECKING:
    from fastmaxent.features.basis import Basis
    from fastmaxent.model.model import Model

SMALL = 2**17  # weights that fit in the cache as a plain array, which is then the fastest form
TILED_ROWS = 8  # the fewest dense rows that repay scoring in tiles


class Scoring:
    """It keeps the model's parts but not the model, as a cycle would hold a mapped file open."""

    def __init__(self, model: Model) -> None:
        self.weights, self.column_map = model.weights, model.column_map
        self.features, self.n_features = model.features, model.n_features
        self.basis, self.n_terms, self.width = model.basis, model.n_terms, len(model.intercept)
        self.helper = inputs.RowHelper(model.n_features, Deferred.getter(model, "feature_names"))
        row_of: Any = model.features and model.features.row_function()
        helper = self.helper
        if model.basis is not None:  # the scorer then sees only terms
            row_of = partial(_terms_of_row, row_of, helper, model.basis)
            helper = inputs.RowHelper(model.n_terms, lambda: None)
        self._new_scorer = partial(
            kernels.scorer.Scorer,
            labels=label_tuple(model.classes),
            n_features=model.n_terms,
            intercept=model.intercept,
            link=model.link,
            thresholds=None if model.threshold is None else np.array(model.threshold, np.float64),
            costs=None if model.costs is None else np.ascontiguousarray(model.costs.T),
            row_of=row_of,
            helper=helper,
        )

    @lazy
    def scorer(self) -> Any:
        if self.n_terms * self.width <= SMALL:
            return self._plain_scorer
        return self._scorer_of(self.weights, self.column_map)

    def batch(
        self, X: Any, n_jobs: int | None, size: int, *outputs: str, logarithms: bool = False
    ) -> list[Array]:
        """The scorer's `outputs`, each of shape (n_rows, size)."""
        if self.features is not None and not is_sparse(X):
            X = self.features.rows(X, thread_count(n_jobs))
        view = inputs.matrix_of if self.basis is None else self.basis.input
        matrix = view(X, thread_count(n_jobs))
        inputs.check_columns(matrix, self.n_features)
        inputs.check_names(getattr(X, "columns", ()), self.helper.feature_names)
        shape = matrix.n_rows, size
        require_memory(
            8 * len(outputs) * shape[0] * size, f"Scoring {shape[0]:,} rows x {size:,} classes"
        )
        arrays = {
            name: np.empty(shape, np.int64 if name in ("decisions", "ranks") else np.float64)
            for name in outputs
        }
        fill, basis = partial(self._fill, arrays, logarithms), self.basis
        if not (fill(slice(None), matrix) if basis is None else all(basis.in_blocks(matrix, fill))):
            raise inputs.batch_fault(X)
        return list(arrays.values())

    def _fill(self, whole: dict[str, Array], logarithms: bool, rows: slice, matrix: Matrix) -> bool:
        """These rows of the outputs, from their terms. False if a score is not finite."""
        arrays = {name: array[rows] for name, array in whole.items()}
        panels = self._panels if self._repays_panels(matrix) else None
        # Looking weights up costs more than a plain array does, if the batch dwarfs that array.
        is_large = matrix.n_entries >= 4 * self.n_terms * self.width
        scorer = self._plain_scorer if is_large and not matrix.is_dense else self.scorer
        task = partial(scorer.score, matrix, panels=panels, logarithms=logarithms, **arrays)
        return all(matrix.split(self.width).map(task))

    def _repays_panels(self, matrix: Matrix) -> bool:
        """They are a dense copy of the weights, which must not dwarf both X and the model."""
        room = max(SMALL, matrix.n_entries, 2 * layout.stored(self.weights).size)
        fits = 1 < self.width <= room / self.n_terms
        return matrix.is_dense and matrix.n_rows >= TILED_ROWS and fits

    @lazy
    def _panels(self) -> Floats:
        return layout.panels(layout.expanded(self.weights, self.column_map))

    @lazy
    def _plain_scorer(self) -> Any:
        return self._scorer_of(layout.expanded(self.weights, self.column_map), None)

    def _scorer_of(self, weights: Weights, column_map: ColumnMap | None) -> Any:
        sparse = weights if isinstance(weights, SparseWeights) else None
        return self._new_scorer(
            weights=np.ascontiguousarray(layout.stored(weights)),
            bounds=sparse and sparse.bounds,
            classes=sparse and sparse.classes,
            column_map=column_map,
        )


def _terms_of_row(row_of: Any, helper: inputs.RowHelper, basis: Basis, x: Any) -> Any:
    return basis.row(helper.converted(x if row_of is None else row_of(x)))
