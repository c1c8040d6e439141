"""Labelled rows, as the classifiers that do not go straight to the solvers take them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmaxent.core.checks import Checked
from fastmaxent.core.columns import ColumnMap, used_columns
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Array, Floats
from fastmaxent.core.weights import Weights
from fastmaxent.features.protocol import FeatureMap, Recipe
from fastmaxent.features.scales import Scales
from fastmaxent.model.model import Model
from fastmaxent.training import products, scaling
from fastmaxent.training.fit import featurised
from fastmaxent.training.labels import Targets, checked_targets
from fastmaxent.training.multilabel import ONE_LABEL, is_multilabel
from fastmaxent.training.options import Options

VANISHING = 1e-100  # the squares of smaller values would underflow on the way


@dataclass(frozen=True, eq=False)
class Examples:
    checked: Checked
    targets: Targets
    features: FeatureMap | None
    column_map: ColumnMap | None = None  # applied to the matrix already

    @classmethod
    def of(
        cls, X: Any, y: Any, sample_weight: Any, options: Options, recipe: Recipe | None
    ) -> Examples:
        """Without a `recipe`, raw input gets the default features."""
        if is_multilabel(y):
            raise ValueError(ONE_LABEL)
        features, checked = featurised(X, sample_weight, options, recipe)
        targets = checked_targets(y, sample_weight, options.class_weight, checked.matrix.n_rows)
        return cls(checked, targets, features)

    @property
    def whole(self) -> Matrix:
        return self.checked.matrix

    @property
    def matrix(self) -> Matrix:
        """The rows that count, which are those of the targets."""
        return self.whole if self.targets.rows is None else self.whole.take(self.targets.rows)

    @property
    def shares(self) -> Floats:
        """The rows' weights, summing to 1."""
        weights = self.targets.weights / self.targets.weights.max()
        return weights / weights.sum()

    def with_matrix(self, whole: Matrix) -> Examples:
        return replace(self, checked=replace(self.checked, matrix=whole))

    def distinct(self) -> Examples:
        """With repeated columns added up, for whatever is not linear in the entries."""
        return self.with_matrix(self.whole.canonical()) if self.checked.may_repeat else self

    def narrowed(self) -> Examples:
        """Without the empty columns of a sparse matrix, if they are many."""
        whole = self.whole
        if whole.columns is None:
            return self
        if len(used := used_columns(whole.columns, whole.n_columns)) > 0.8 * whole.n_columns:
            return self
        column_map = ColumnMap(used, whole.n_columns)
        return replace(self.with_matrix(column_map.apply(whole)), column_map=column_map)

    def scales(self, *, centre: bool, find_offsets: bool = True) -> Scales:
        """Units for a table's numbers and, with `centre`, origins for those and for offsets."""
        matrix, size = self.matrix, self.whole.n_columns
        centres = scaling.centres_of(matrix) if centre and find_offsets else None
        centres, units = np.zeros(size) if centres is None else centres, np.ones(size)
        if (scaled := self._scaled()) is not None:
            units[scaled] = scaling.deviations(matrix, self.shares)[scaled]
            means = products.gradient(matrix, self.shares, np.ones((matrix.n_rows, 1)))
            centres[scaled] = means[scaled, 0] * centre
        return Scales.of(centres, units)

    def refuse_vanishing_columns(self) -> None:
        """For whatever divides by a column's variance."""
        end = "to have a variance. Rescale the column."
        scaling.refuse_vanishing(products.magnitudes(self.matrix), self.column_map, end, VANISHING)

    def model(self, weights: Weights, intercept: Floats, link: str, **more: Any) -> Model:
        n_features = self.whole.n_columns if self.column_map is None else self.column_map.n_columns
        prior = np.bincount(self.targets.labels, self.shares)
        described = self.targets.classes, n_features, self.checked.names
        more |= {"link": link, "features": self.features, "prior": prior}
        return Model(*described, intercept, weights, self.column_map, **more)

    def _scaled(self) -> Array | None:
        if self.features is None or (scaled := self.features.scaled) is None or not scaled.any():
            return None
        return scaled if self.column_map is None else np.append(scaled[self.column_map.kept], False)


def contrasted(scores: Floats) -> Floats:
    """With the classes along the last axis. Two of them have one score, their difference."""
    return np.diff(scores) if scores.shape[-1] == 2 else scores
