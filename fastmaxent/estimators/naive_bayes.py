"""NaiveBayes, as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from fastmaxent.core.checks import require_entries
from fastmaxent.core.machine import require_memory, thread_count
from fastmaxent.core.types import Array, Floats
from fastmaxent.estimators.classifier import Classifier, flat
from fastmaxent.estimators.fitting import examples_for, with_record
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.features.basis import Pooled
from fastmaxent.features.inference import inferred
from fastmaxent.online.hashing import hashed_map
from fastmaxent.training.family.counts import Counts, Settings, batch
from fastmaxent.training.family.naive_bayes import model_of
from fastmaxent.training.family.sampling import sample
from fastmaxent.training.labels import label_array, number_classes


class NaiveBayes(Classifier):
    """Takes the columns to be independent within a class, and learns by counting.

    Parameters
    ----------
    kind : {"multinomial", "bernoulli", "gaussian"}, default="multinomial"
        What a column holds: a count, a presence or a measurement.
    alpha : float, default=1.0
        The smoothing prior, in imagined observations: so many of each outcome in each class or, for
        Gaussians, so many rows with the column's overall variance. 0 is maximum likelihood.
    variances : {"class", "shared"}, default="class"
        For Gaussians. Shared variances give linear boundaries, and those by class quadratic ones.
    threshold : float, default=0.0
        For Bernoulli. A column is present when it is above this.
    features, n_jobs
        As in LogisticRegression.

    Attributes
    ----------
    model_, coef_, intercept_, classes_, n_features_in_, feature_names_in_
        As in LogisticRegression. With variances by class, `coef_` has two weights for each column:
        for its value and for its square.
    """

    def __init__(
        self,
        kind: str = "multinomial",
        *,
        alpha: float = 1.0,
        variances: str = "class",
        threshold: float = 0.0,
        features: Transformer | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kind = kind
        self.alpha = alpha
        self.variances = variances
        self.threshold = threshold
        self.features = features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a sparse matrix, an array, a data frame, texts or dicts. The input is not changed."""
        settings = self._settings()
        return self._keep(Counts.of(examples_for(self, X, flat(y), sample_weight), settings))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Count these rows too. A bad batch raises, and leaves the model as it was.

        The first call settles the classes: `classes`, or else those of its `y`. Unless `fit` came
        first, texts and dicts are hashed, as in OnlineLogisticRegression.
        """
        y, settings, n_threads = flat(y), self._settings(), thread_count(self.n_jobs)
        if (counts := vars(self).get("_counts")) is not None:
            if counts.settings != settings:
                raise ValueError(
                    f"Counting began with {counts.settings}. "
                    "Set the parameters back, or start afresh with fit."
                )
            return self._keep(counts.added(batch(X, counts.features, n_threads), y, sample_weight))
        recipe, X = inferred(X)
        features = hashed_map(self._recipe() or recipe)
        checked = batch(X, features, n_threads)
        require_entries(checked.matrix)
        named = (y, checked.matrix.n_rows) if classes is None else (list(classes), len(classes))
        if len(classes := number_classes(label_array(*named))[0]) < 2:
            raise ValueError("The first batch has only one class. Give them all as `classes`.")
        counts = Counts.empty(settings, classes, features, checked)
        return self._keep(counts.added(checked, y, sample_weight))

    # scikit-learn's checks feed negative numbers to any classifier with this and probabilities.
    @available_if(lambda self: self.kind != "multinomial")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """The log odds of `classes_[1]`, or a score for each class, as `model_.scores` gives."""
        return super().decision_function(X)

    @property
    def coef_(self) -> Floats:
        """With a weight for every column, even where the model holds one for all the empty."""
        coef, basis = self._model.coef, self._model.basis
        if not isinstance(basis, Pooled):
            return coef
        size = basis.n_columns
        require_memory(8 * len(coef) * size, f"A {len(coef):,} x {size:,} coef array")
        return coef[:, basis.column_map.places(np.arange(size, dtype=np.int32))]

    def sample(
        self, n_rows: int, *, length: int | None = None, random_state: int = 0
    ) -> tuple[Any, Array]:
        """Draw `(X, y)` from the model. X has its columns, and is sparse unless they are Gaussian.

        length : the sum of a multinomial row. By default it is Poisson, with its class's mean.
        """
        if "_counts" not in vars(self):
            raise self._not_fitted()
        for name, count in ("n_rows", n_rows), ("length", 1 if length is None else length):
            if not isinstance(count, Integral) or count < 1:
                raise ValueError(f"{name} must be a positive integer, not {count!r}.")
        return sample(self._counts, n_rows, length, random_state)

    def _settings(self) -> Settings:
        return Settings(self.kind, self.alpha, self.variances, self.threshold)

    def _keep(self, counts: Counts) -> Self:
        model = model_of(counts, thread_count(self.n_jobs))
        self._counts, self.model_ = counts, with_record(model, self)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.kind == "multinomial"
        tags.classifier_tags.poor_score = self.kind != "gaussian"  # on the checks' measurements
        return tags
