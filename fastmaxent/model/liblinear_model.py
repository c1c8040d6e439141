"""What a LIBLINEAR model file holds, as a Model and back."""

import json
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.types import Array, Floats
from fastmaxent.core.weights import SparseWeights, Weights
from fastmaxent.model import layout
from fastmaxent.model.decisions import label_tuple
from fastmaxent.model.model import Model

SOLVERS = {
    0: "L2R_LR",
    1: "L2R_L2LOSS_SVC_DUAL",
    2: "L2R_L2LOSS_SVC",
    3: "L2R_L1LOSS_SVC_DUAL",
    4: "MCSVM_CS",
    5: "L1R_L2LOSS_SVC",
    6: "L1R_LR",
    7: "L2R_LR_DUAL",
    11: "L2R_L2LOSS_SVR",
    12: "L2R_L2LOSS_SVR_DUAL",
    13: "L2R_L1LOSS_SVR_DUAL",
    21: "ONECLASS_SVM",
}
LOGISTIC, REGRESSION, CRAMMER_SINGER, ONE_CLASS = (0, 6, 7), (11, 12, 13), 4, 21
SOLVER_OF_LINK = {"logistic": 0, "ovr": 0, "margin": 2, "identity": 11}
INTEGERS = range(-(2**31), 2**31)


@dataclass(frozen=True, eq=False)
class LiblinearModel:
    """Row j of the weights is for feature index j + 1; a last one is for `bias`, if that is >= 0.

    Of two classes there is one score, positive for the first label; solver 4 adds its opposite.
    With a `column_map` of those rows, `weights` has a row for each of its places instead.
    """

    solver: int
    labels: Array | None  # in the file's order; None for regression and one-class
    n_features: int
    bias: float
    rho: float  # of a one-class model
    weights: Weights
    column_map: ColumnMap | None = None

    @property
    def n_rows(self) -> int:
        return self.n_features + (self.bias >= 0)

    def rows(self, start: int, stop: int) -> Floats:
        return layout.dense_rows(self.weights, self.column_map, start, stop)

    def to_model(self) -> Model:
        """A Model that predicts the same, in which column j is feature index j.

        Its classes keep the file's order, which settles ties. Two are reversed, as a Model's score
        speaks for the second.
        """
        classes = np.array([1, -1] if self.labels is None else self.labels, np.int64)
        link = "ovr" if self.solver in LOGISTIC else "margin"
        if self.solver in REGRESSION:
            classes, link = classes[:0], "identity"
        intercept = self.rows(self.n_features, self.n_rows).sum(axis=0) * max(self.bias, 0)
        if self.solver == ONE_CLASS:
            intercept -= self.rho
        weights, column_map = self._by_index()
        if len(classes) == 2:
            classes = classes[::-1].copy()
            if len(intercept) == 2:  # LIBLINEAR reads only the first of solver 4's two scores
                first = layout.expanded(weights, column_map)[:, :1]
                weights, column_map, intercept = first.copy(), None, intercept[:1]
        facts = json.dumps({"solver_type": SOLVERS[self.solver]})
        described = classes, self.n_features + 1, None
        return Model(*described, intercept, weights, column_map, link=link, facts=facts)

    def _by_index(self) -> tuple[Weights, ColumnMap | None]:
        """The weights without the bias, behind an empty column 0."""
        weights, n = self.weights, self.n_features
        if self.column_map is not None:
            kept = self.column_map.kept[self.column_map.kept < n]
            return _cut(weights, 0, len(kept)), ColumnMap(kept + 1, n + 1)
        if isinstance(weights, SparseWeights):
            weights = _cut(weights, 0, n)
            assert isinstance(weights, SparseWeights)
            return replace(weights, bounds=np.r_[0, weights.bounds]), None
        room = weights.base  # `read` leaves a row of zeros in front, which saves a copy
        if (
            isinstance(room, np.ndarray)
            and room[1:].__array_interface__ == weights.__array_interface__
            and not room[0].any()
        ):
            return room[: n + 1], None
        return np.vstack([np.zeros(weights.shape[1]), weights[:n]]), None


def width_of(solver: int, n_classes: int) -> int:
    """The weights on a line of the file."""
    return 1 if n_classes == 2 and solver != CRAMMER_SINGER else n_classes


def from_model(model: Model, zero_based: bool) -> LiblinearModel:
    """The intercepts become the weights of a bias feature of 1."""
    if reason := _obstacle(model, zero_based):
        raise ValueError(f"LIBLINEAR's format cannot hold this model: {reason}.")
    labels = model.classes.astype(np.int64)[:: -1 if len(model.classes) == 2 else 1]
    n_features, column_map = model.n_features - zero_based, model.column_map
    if column_map is None:
        weights = _cut(model.weights, int(zero_based), model.n_features)
    else:
        skipped = int(zero_based and 0 in column_map.kept[:1])
        weights = _cut(model.weights, skipped, column_map.n_kept)
        kept = np.r_[column_map.kept[skipped:] - zero_based, n_features]
        column_map = ColumnMap(kept.astype(np.int32), n_features + 1)
    bias = 1.0 if model.intercept.any() else -1.0  # -1 leaves the last row unwritten
    described = SOLVER_OF_LINK[model.link], labels if len(labels) else None, n_features
    return LiblinearModel(*described, bias, 0.0, _with_row(weights, model.intercept), column_map)


def _obstacle(model: Model, zero_based: bool) -> str | None:
    if model.link == "softmax":
        return (
            "it has no softmax, so the probabilities would change. "
            "Train with multiclass='ovr' for a model that it can hold"
        )
    if model.link not in SOLVER_OF_LINK:
        return f"it has one score a class and one answer a row, unlike the {model.link} link"
    if model.basis is not None:
        return "this model is not linear in its columns"
    if model.features is not None:
        return "it has no place for the map from raw input to features"
    if model.threshold is not None or model.costs is not None:
        return "it has no place for a threshold or costs. `with_decision()` removes them"
    for label in label_tuple(model.classes):
        is_number = isinstance(label, Real) and model.classes.dtype.kind != "m"
        if not (is_number and label % 1 == 0 and int(label) in INTEGERS):
            return f"its labels are 32-bit integers, and {label!r} is not"
    if zero_based and layout.dense_rows(model.weights, model.column_map, 0, 1).any():
        return (
            "its features count from 1, and column 0 has weights. "
            "Pass zero_based=False to save column j as feature j + 1"
        )
    return None


def _cut(weights: Weights, start: int, stop: int) -> Weights:
    if not isinstance(weights, SparseWeights):
        return weights[start:stop]
    bounds = weights.bounds[start : stop + 1]
    own = slice(bounds[0], bounds[-1])
    bounds = bounds - own.start if own.start else bounds
    return SparseWeights(bounds, weights.classes[own], weights.values[own], weights.width)


def _with_row(weights: Weights, row: Floats) -> Weights:
    if not isinstance(weights, SparseWeights):
        return np.vstack([weights, row])
    bounds = np.r_[weights.bounds, weights.bounds[-1] + len(row)]
    classes = np.r_[weights.classes, np.arange(len(row), dtype=np.int32)]
    return SparseWeights(bounds, classes, np.r_[weights.values, row], weights.width)
