"""A trained model, with the attributes and methods of LIBLINEAR's."""

from functools import cached_property

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.liblinear.flags import parameter
from fastmaxent.model.liblinear_model import LiblinearModel
from fastmaxent.model.model import Model


class model:
    """What `train` and `load_model` return. Features count from 1, and labels' places from 0."""

    def __init__(self, stored: LiblinearModel) -> None:
        self.stored, self.param = stored, parameter(f"-s {stored.solver}")
        self.label: list[int] = [] if stored.labels is None else stored.labels.tolist()
        self.nr_class, self.nr_feature = len(self.label) or 2, stored.n_features
        self.bias, self.rho = stored.bias, stored.rho

    def __reduce__(self) -> tuple[type, tuple[LiblinearModel]]:
        return type(self), (self.stored,)

    @cached_property
    def w(self) -> Floats:
        """The weights in the file's order, read-only."""
        weights = self.stored.rows(0, self.stored.n_rows).reshape(-1)
        weights.flags.writeable = False
        return weights

    def get_nr_feature(self) -> int:
        return self.nr_feature

    def get_nr_class(self) -> int:
        return self.nr_class

    def get_labels(self) -> list[int]:
        return self.label[:] or [0, 0]

    def get_decfun(self, label_idx: int = 0) -> tuple[list[float], float]:
        """The weights and the intercept of a label's score."""
        weights = self._weights(0, self.nr_feature, label_idx).tolist()
        return weights, -self.rho if self.is_oneclass_model() else self.get_decfun_bias(label_idx)

    def get_decfun_coef(self, feat_idx: int, label_idx: int = 0) -> float:
        """0 for a feature or a label that the model lacks."""
        if not 1 <= feat_idx <= self.nr_feature:
            return 0.0
        return float(self._weights(feat_idx - 1, feat_idx, label_idx)[0])

    def get_decfun_bias(self, label_idx: int = 0) -> float:
        if self.is_oneclass_model():
            raise TypeError("A one-class model has no bias. Use get_decfun_rho.")
        weights = self._weights(self.nr_feature, self.stored.n_rows, label_idx)
        return self.bias * float(weights[0]) if self.bias > 0 else 0.0

    def get_decfun_rho(self) -> float:
        if not self.is_oneclass_model():
            raise TypeError("Only a one-class model has a rho. Use get_decfun_bias.")
        return self.rho

    def is_probability_model(self) -> bool:
        return self.param.solver.loss == "log"

    def is_regression_model(self) -> bool:
        return self.param.solver.kind == "regression"

    def is_oneclass_model(self) -> bool:
        return self.param.solver.kind == "one-class"

    @cached_property
    def scorer(self) -> Model:
        """Its column j is feature j, so column 0 is empty."""
        return self.stored.to_model()

    def _weights(self, start: int, stop: int, place: int) -> Floats:
        rows, place = self.stored.rows(start, stop), place if self.label else 0
        if not 0 <= place < self.nr_class:
            return np.zeros(stop - start)
        return rows[:, place] if place < rows.shape[1] else -rows[:, 0]
