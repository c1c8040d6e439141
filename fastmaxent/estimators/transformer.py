"""What the scikit-learn faces of the features share. Each of them only states a recipe."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from fastmaxent.core import kernels
from fastmaxent.core.csr import Rows
from fastmaxent.core.machine import thread_count
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array
from fastmaxent.features.protocol import FeatureMap, Recipe

WORK_A_SORT = 8  # for each entry


class Transformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass's parameters are `n_jobs` and the fields of its `recipe_class`."""

    recipe_class: ClassVar[Callable[..., Recipe]]
    n_jobs: int | None

    def recipe(self) -> Recipe:
        settings = self.get_params(deep=False)
        del settings["n_jobs"]
        return type(self).recipe_class(**settings)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the columns."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit` and `transform`, in one pass over the input."""
        return self._matrix(self._fit(X))

    def transform(self, X: Any) -> Any:
        """A CSR matrix of float64."""
        return self._matrix(self._map.rows(X, thread_count(self.n_jobs)))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The name of each column."""
        return np.array(self._map.names(np.arange(self._map.n_columns)), dtype=object)

    def _fit(self, X: Any) -> Rows:
        self.map_, rows = self.recipe().fit(X, thread_count(self.n_jobs))
        return rows

    def _matrix(self, rows: Rows) -> Any:
        """Sorted, or some of scikit-learn, such as PolynomialFeatures, silently misreads it."""

        def sort(start: int, stop: int) -> None:
            bounds = rows.indptr[start : stop + 1].astype(np.int64)
            entries = slice(bounds[0], bounds[-1])
            # A map never repeats a column, so each row keeps its place.
            kernels.canonical.sort_and_sum(
                bounds - bounds[0], rows.indices[entries], rows.data[entries]
            )

        Split(rows.shape[0], WORK_A_SORT * len(rows.data), thread_count(self.n_jobs)).map(sort)
        return rows.to_scipy()

    @property
    def feature_names_in_(self) -> Array:
        if self._map.input_names is None:
            raise AttributeError(f"The input of {type(self).__name__} has no columns.")
        return np.array(self._map.input_names, dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    @property
    def _map(self) -> FeatureMap:
        if "map_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.map_
