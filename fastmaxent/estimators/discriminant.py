"""LinearDiscriminant, as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from fastmaxent.core.types import Floats
from fastmaxent.estimators.classifier import Classifier, flat
from fastmaxent.estimators.fitting import examples_for, with_record
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.training.family import discriminant


class LinearDiscriminant(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Classifier):  # type: ignore[misc]
    """Fisher's linear discriminant: Gaussian classes that share one covariance, in closed form.

    Memory grows with the square of the columns in use. Their units do not matter.

    Parameters
    ----------
    shrinkage : float or "auto", default=0.0
        The share by which correlations within the classes are pulled towards none. 0 is maximum
        likelihood, and 1 is naive Bayes. "auto" chooses by the number of rows, and is wise unless
        they far outnumber the columns.
    class_weight, features, n_jobs
        As in LogisticRegression.

    Attributes
    ----------
    model_, coef_, intercept_, classes_, n_features_in_, feature_names_in_
        As in LogisticRegression.
    shrinkage_ : float
        The share that was used.
    explained_variance_ratio_ : array
        Each output of `transform`'s share of the variance between the classes.
    """

    def __init__(
        self,
        shrinkage: float | str = 0.0,
        *,
        class_weight: Mapping[Any, float] | str | None = None,
        features: Transformer | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.class_weight = class_weight
        self.features = features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a sparse matrix, an array, a data frame, texts or dicts. The input is not changed."""
        result = discriminant.fit(examples_for(self, X, flat(y), sample_weight), self.shrinkage)
        self.shrinkage_, self._n_features_out = result.shrinkage, len(result.variances)
        self.explained_variance_ratio_ = result.variances / (result.variances.sum() or 1)
        self.model_ = with_record(result.model, self, shrinkage=result.shrinkage)
        return self

    def transform(self, X: Any) -> Floats:
        """Project onto the directions that separate the classes, the best first.

        They number one fewer than the classes, or as the columns if those are fewer.
        """
        return self._model.transform(X, self.n_jobs)
