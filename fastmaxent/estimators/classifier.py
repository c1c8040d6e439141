"""What the classifiers' scikit-learn faces share: all that follows from having a Model."""

import warnings
from numbers import Integral
from operator import attrgetter
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from fastmaxent.core.types import Array, Floats
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.features.protocol import Recipe
from fastmaxent.model.model import Model
from fastmaxent.training.multilabel import is_multilabel


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass has these parameters, and a `model_` once it is fitted."""

    features: Transformer | None
    n_jobs: int | None
    random_state: Any
    has_probabilities = True

    def decision_function(self, X: Any) -> Floats:
        """The log odds of `classes_[1]`, one a row; with more classes, a score for each."""
        return self._model.scores(X, self.n_jobs)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        return self._model.predict(X, self.n_jobs)

    @available_if(attrgetter("has_probabilities"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Probabilities, with columns in the order of `classes_`."""
        return self._model.predict_proba(X, self.n_jobs)

    @available_if(attrgetter("has_probabilities"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """Their logarithms, which stay finite however extreme the scores."""
        return self._model.predict_log_proba(X, self.n_jobs)

    @property
    def coef_(self) -> Floats:
        return self._model.coef

    @property
    def intercept_(self) -> Floats:
        return self._model.intercept

    @property
    def classes_(self) -> Array:
        return self._model.classes

    @property
    def n_features_in_(self) -> int:
        model = self._model
        return model.n_features if model.features is None else len(self.feature_names_in_)

    @property
    def feature_names_in_(self) -> Array:
        model = self._model
        names = model.feature_names if model.features is None else model.features.input_names
        if names is None:
            raise AttributeError("feature_names_in_ needs a fit on a frame with named columns.")
        return np.asarray(names, dtype=object)

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise self._not_fitted()
        return self.model_

    def _not_fitted(self) -> Exception:
        return NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _recipe(self) -> Recipe | None:
        if self.features is not None and not isinstance(self.features, Transformer):
            raise ValueError(
                "features must be None, a TextFeatures, a NamedFeatures or a TableFeatures, "
                f"not {self.features!r}. Put other transformers in a Pipeline."
            )
        return None if self.features is None else self.features.recipe()

    def _seed(self) -> int:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = (np.random.RandomState() if seed is None else check_random_state(seed)).randint(
                2**31 - 1
            )
        return int(seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def flat(y: Any) -> Any:
    """scikit-learn's estimators take a single column of labels, with this warning."""
    if is_multilabel(y) or (array := np.asarray(y)).shape[1:] != (1,):
        return y
    message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
    warnings.warn(message, DataConversionWarning, stacklevel=3)
    return array[:, 0]
