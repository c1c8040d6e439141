"""Perceptron, as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

from fastmaxent.estimators.classifier import Classifier, flat
from fastmaxent.estimators.fitting import examples_for, with_record
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.training.family import perceptron


class Perceptron(Classifier):
    """Learns from its mistakes, a row at a time, and stops when a pass makes none.

    It has no probabilities and no optimum, and it wants columns of about one scale.

    Parameters
    ----------
    average : bool, default=True
        Keep the mean of the weights over all visits, which predicts better. Only the last weights,
        which False keeps, are sure to get every training row right when `separated_` is true.
    max_iter : int, default=10
        The most passes. Few data sets can be separated, so reaching it is no cause for a warning.
    shuffle : bool, default=True
        Visit the rows in a new order in each pass.
    fit_intercept, class_weight, features, n_jobs, random_state
        As in LogisticRegression. A row's weight multiplies its updates.

    Attributes
    ----------
    model_, coef_, intercept_, classes_, n_features_in_, feature_names_in_
        As in LogisticRegression.
    mistakes_ : list of int
        Those of each pass.
    separated_ : bool
        Whether the last pass made none.
    n_iter_ : int
        The number of passes.
    """

    has_probabilities = False

    def __init__(
        self,
        *,
        average: bool = True,
        max_iter: int = 10,
        shuffle: bool = True,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        features: Transformer | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.average = average
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.features = features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a sparse matrix, an array, a data frame, texts or dicts. The input is not changed."""
        given = self.average, self.max_iter, self.shuffle, self.fit_intercept, self._seed()
        settings = perceptron.Settings(*given)
        model, mistakes = perceptron.fit(examples_for(self, X, flat(y), sample_weight), settings)
        self.mistakes_, self.n_iter_, self.separated_ = mistakes, len(mistakes), not mistakes[-1]
        self.model_ = with_record(model, self, n_iter=self.n_iter_)
        return self
