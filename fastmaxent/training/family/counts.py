"""What naive Bayes knows of each column in each class, which batches add to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmaxent.core.checks import Checked, checked_matrix
from fastmaxent.core.columns import ColumnMap, used_columns
from fastmaxent.core.machine import require_memory
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.settings import Validated, within
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.features.basis import Indicators
from fastmaxent.features.protocol import FeatureMap
from fastmaxent.model import inputs
from fastmaxent.training.family import class_sums
from fastmaxent.training.family.examples import VANISHING, Examples
from fastmaxent.training.labels import label_array, number_classes, sample_weights

KINDS = ("multinomial", "bernoulli", "gaussian")
LEAST_COUNT = 1e-200  # stands for 0 without smoothing, so that every weight is finite
LEAST_VARIANCE = 1e-9  # as a share of the column's over all classes
FEW = 2**21  # so many counts of empty columns are kept, since plain weights predict faster


@dataclass(frozen=True)
class Settings(Validated):
    kind: str
    alpha: float
    variances: str
    threshold: float

    def __post_init__(self) -> None:
        self._require("kind", self.kind in KINDS, f"one of {KINDS}")
        self._require("variances", self.variances in ("class", "shared"), "'class' or 'shared'")
        for name in "alpha", "threshold":
            self._require(name, within(getattr(self, name), 0, 1e30), "a number from 0 to 1e30")
            object.__setattr__(self, name, float(getattr(self, name)))


@dataclass(frozen=True, eq=False)
class Counts:
    """All that the rows so far have taught."""

    settings: Settings
    classes: Array
    features: FeatureMap | None
    names: Array | None
    n_columns: int
    column_map: ColumnMap | None  # if most columns are empty so far: those share its spare place
    totals: Floats  # each class's weight
    sums: Floats  # (classes, places), or for Gaussians (classes, 3, places) as in add_moments

    @classmethod
    def of(cls, examples: Examples, settings: Settings) -> Counts:
        targets, checked = examples.targets, examples.checked
        self = cls.empty(settings, targets.classes, examples.features, checked)
        self = self._with_room_for(checked.matrix)
        self._add(checked, targets.rows, targets.labels, targets.weights)
        return self

    @classmethod
    def empty(
        cls, settings: Settings, classes: Array, features: FeatureMap | None, like: Checked
    ) -> Counts:
        n_classes, n_columns = len(classes), like.matrix.n_columns
        columns = like.names, n_columns, ColumnMap(np.empty(0, np.int32), n_columns)
        sums = np.zeros((n_classes, 3, 1) if settings.kind == "gaussian" else (n_classes, 1))
        return cls(settings, classes, features, *columns, np.zeros(n_classes), sums)

    def added(self, checked: Checked, y: Any, sample_weight: Any) -> Counts:
        """With one more batch, whose classes are among these."""
        n_rows = checked.matrix.n_rows
        inputs.check_columns(checked.matrix, self.n_columns)
        inputs.check_names(() if checked.names is None else checked.names, lambda: self.names)
        present, labels = number_classes(label_array(y, n_rows))
        places = {label: place for place, label in enumerate(self.classes.tolist())}
        for label in set(present.tolist()) - set(places):
            raise ValueError(
                f"y has {label!r}, which is not among the classes {list(places)[:20]}. "
                "Give them all to the first call of partial_fit, as `classes`."
            )
        labels = np.array([places[label] for label in present.tolist()])[labels]
        rows = np.flatnonzero(weights := sample_weights(sample_weight, n_rows))
        later = self._with_room_for(checked.matrix)
        later._add(checked, rows, labels[rows], weights[rows])
        return later

    @property
    def alpha(self) -> float:
        return max(self.settings.alpha, LEAST_COUNT)

    def trials(self) -> Floats:
        """What divides a class's smoothed counts, in a multinomial or Bernoulli model."""
        if self.settings.kind == "bernoulli":
            return self.totals + 2 * self.alpha
        return self.sums.sum(axis=1) + self.n_columns * self.alpha

    def gaussians(self) -> tuple[Floats, Floats, Floats]:
        """The means and variances by class, and the overall variances."""
        stored, means, squares = self.sums.transpose(1, 0, 2)
        totals, alpha = self.totals[:, None], self.settings.alpha
        shares = stored / np.maximum(totals, LEAST_COUNT)  # the other rows hold zeros
        squares, means = squares + means**2 * stored * (1 - shares), means * shares
        first = means[totals.argmax()]  # measured from here, a constant column is exactly zero
        offsets, rates = means - first, self.totals / totals.sum()
        overall = squares.sum(axis=0) / totals.sum() + rates @ (offsets - rates @ offsets) ** 2
        for place in np.flatnonzero((overall < VANISHING**2) & offsets[rates > 0].any(axis=0)):
            column = place if self.column_map is None else self.column_map.kept[place]
            raise ValueError(
                f"Column {column} of X varies by less than {VANISHING:g}, "
                "too little to have a variance. Rescale the column."
            )
        if self.settings.variances == "shared":
            squares, totals = squares.sum(axis=0), totals.sum()
        variances = (squares + alpha * overall) / np.maximum(totals + alpha, LEAST_COUNT)
        return means, np.broadcast_to(variances + LEAST_VARIANCE * overall, means.shape), overall

    def _with_room_for(self, matrix: Matrix) -> Counts:
        """A copy. Its places depend only on the columns seen, not on how they came in batches."""
        if (earlier := self.column_map) is None:
            return replace(self, totals=self.totals.copy(), sums=self.sums.copy())
        n_classes, size, column_map, places = len(self.classes), self.n_columns, None, earlier.kept
        if matrix.columns is not None and size * n_classes > FEW:
            used = used_columns(np.append(places, used_columns(matrix.columns, size)), size)
            if size - len(used) > max(len(used), FEW / n_classes):
                column_map = ColumnMap(used, size)
                size, places = column_map.n_places, column_map.places(places)
        each = 96 if self.settings.kind == "gaussian" else 24
        purpose = f"Counting {size:,} columns x {n_classes:,} classes"
        require_memory(each * n_classes * size, purpose)
        sums = np.zeros((*self.sums.shape[:-1], size))
        sums[..., places] = self.sums[..., :-1]
        return replace(self, column_map=column_map, totals=self.totals.copy(), sums=sums)

    def _add(self, checked: Checked, rows: Integers | None, labels: Array, costs: Floats) -> None:
        matrix, kind = checked.matrix, self.settings.kind
        if not 1e-100 < (heaviest := costs.max() if len(costs) else 1) < 1e100:
            raise ValueError(
                f"The largest weight of a row is {heaviest:g}; the limits are 1e-100 and 1e100."
            )
        if checked.may_repeat and (kind != "multinomial" or _has_negatives(matrix)):
            matrix = matrix.canonical()
        if kind == "multinomial" and _has_negatives(matrix):
            raise _negative_count(matrix)
        if kind == "bernoulli":
            matrix = Indicators(matrix.n_columns, self.settings.threshold).terms(matrix)
        if self.column_map is not None:
            matrix = self.column_map.apply(matrix)
        add = class_sums.add_moments if kind == "gaussian" else class_sums.add_sums
        add(matrix if rows is None else matrix.take(rows), labels, costs, self.sums)
        np.add.at(self.totals, labels, costs)  # in order, as the sums are


def batch(X: Any, features: FeatureMap | None, n_threads: int) -> Checked:
    return checked_matrix(X if features is None else features.rows(X, n_threads), n_threads)


def _has_negatives(matrix: Matrix) -> bool:
    return matrix.values is not None and matrix.values.min(initial=0) < 0


def _negative_count(matrix: Matrix) -> ValueError:
    assert matrix.values is not None
    entry = int((matrix.values < 0).argmax())
    column = entry % matrix.n_columns if matrix.columns is None else matrix.columns[entry]
    return ValueError(  # scikit-learn's checks expect the first words
        f"Negative values in data: X has {matrix.values[entry]:g} in row "
        f"{matrix.stops.searchsorted(entry, 'right')}, column {column}, which is no count. "
        "Use kind='gaussian' or kind='bernoulli'."
    )
