"""LeastSquaresClassifier, as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

from fastmaxent.estimators.certified import Certified
from fastmaxent.estimators.classifier import flat
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.training.family import least_squares
from fastmaxent.training.parameters import Parameters


class LeastSquaresClassifier(Certified):
    """Ridge regression on targets of 1 and -1, with a certified optimum and no probabilities.

    Minimises, for each class against the rest::

        C * sum(weights * (score - target) ** 2) + sum(w ** 2) / 2

    Parameters
    ----------
    C : float, default=1.0
        The weight of the loss against the penalty. RidgeClassifier's `alpha` is `1 / (2 * C)`.
    fit_intercept, class_weight, standardize, features, tol, max_iter, n_jobs, random_state
        As in LogisticRegression.

    Attributes
    ----------
    model_, coef_, intercept_, classes_, n_features_in_, feature_names_in_, objective_, gap_, \
history_, n_iter_
        As in LogisticRegression.
    """

    has_probabilities = False
    multiclass = "ovr"

    def __init__(
        self,
        C: float = Parameters.C,
        *,
        fit_intercept: bool = Parameters.fit_intercept,
        class_weight: Mapping[Any, float] | str | None = None,
        standardize: bool = Parameters.standardize,
        features: Transformer | None = None,
        tol: float = Parameters.tol,
        max_iter: int = Parameters.max_iter,
        n_jobs: int | None = None,
        random_state: Any = Parameters.random_state,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.standardize = standardize
        self.features = features
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a sparse matrix, an array, a data frame, texts or dicts. The input is not changed."""
        options = self._options("squared")
        self._keep(least_squares.fit(X, flat(y), sample_weight, options, self._recipe()), options)
        return self
