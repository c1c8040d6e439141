"""A batch of rows, checked and ready to learn."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmaxent.core.checks import checked_matrix
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.training.labels import label_array, number_classes, sample_weights

HEAVIEST = 1e200  # the sums of weights and of losses must stay finite


@dataclass(frozen=True, eq=False)
class Batch:
    matrix: Matrix
    names: Array | None
    classes: Array
    labels: Integers  # places in `classes`
    weights: Floats
    longest: int  # no row has more entries

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    def rows(self, start: int, stop: int) -> Batch:
        return self.take(slice(start, stop))

    def take(self, rows: Integers | slice) -> Batch:
        """Some rows, in any order. No entry is copied."""
        matrix = self.matrix.take(rows)
        return replace(self, matrix=matrix, labels=self.labels[rows], weights=self.weights[rows])


def checked_batch(X: Any, y: Any, sample_weight: Any, n_threads: int) -> Batch:
    checked = checked_matrix(X, n_threads)
    matrix = checked.matrix
    y = label_array(y, matrix.n_rows)
    classes, labels = number_classes(y) if len(y) else (y, np.empty(0, np.int32))
    weights = np.require(sample_weights(sample_weight, len(y)), requirements=("C", "ALIGNED"))
    if sample_weight is not None and weights.max(initial=0) > HEAVIEST:
        raise ValueError(
            f"sample_weight has {weights.max():g} in row {weights.argmax()}; "
            f"the limit is {HEAVIEST:g}. Rescale the weights."
        )
    longest = int((matrix.stops - matrix.starts).max(initial=0))
    return Batch(matrix, checked.names, classes, labels.astype(np.int32), weights, longest)
