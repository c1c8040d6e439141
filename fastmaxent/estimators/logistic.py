"""LogisticRegression, as a scikit-learn estimator."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastmaxent.analysis.label_sets import indicators
from fastmaxent.analysis.moments import Moments, of_classes
from fastmaxent.estimators.certified import Certified
from fastmaxent.estimators.classifier import flat
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.training.fit import fit
from fastmaxent.training.maxent.soft_labels import SoftLabels
from fastmaxent.training.options import Progress
from fastmaxent.training.parameters import Parameters

if TYPE_CHECKING:
    from fastmaxent.analysis.summary import Summary


class LogisticRegression(Certified):
    """Logistic regression for two classes, and softmax for more, with a certified optimum.

    Minimises, with an intercept that is never penalised::

        C * sum(weights * losses) + l1_ratio * sum(|w|) + (1 - l1_ratio) / 2 * sum(w ** 2)

    Parameters
    ----------
    C : float, default=1.0
        The weight of the loss against the penalty. `inf` means no penalty.
    alpha : float, optional
        The penalty's strength per row, instead of C: `C = 1 / (alpha * sum(weights))`.
    l1_ratio : float, default=0.0
        0 is L2, 1 is L1, and anything between is the elastic net.
    fit_intercept : bool, default=True
    class_weight : dict or "balanced", optional
        Multiplies the sample weights. "balanced" gives every class the same total.
    penalty_factor : sequence or dict, optional
        Multiplies each column's penalty; 0 leaves it free. In a dict of columns, the default is 1.
    bounds : (lower, upper), optional
        Limits on the weights, which must allow 0. Each is None, a number, a sequence or a dict.
    grouped : bool, default=False
        Penalise the length of a column's weights, so that it leaves all the classes together.
    p_norm : float, optional
        Use the penalty `sum(|w| ** p_norm)` instead. Below 1, the optimum is a local one.
    max_nonzero : int, optional
        The most weights, or with `grouped` columns, that may be non-zero. The optimum is local.
    standardize : bool, default=False
        Penalise each weight as if its column had a standard deviation of one. `coef_` stays in
        the columns' own units.
    features : TextFeatures, NamedFeatures or TableFeatures, optional
        Turns raw input into columns. Its settings are fitted anew, and the result is kept in
        `model_`. By default it is inferred for texts, dicts, lists of names and mixed frames.
    multiclass : {"softmax", "ovr", "ovo"}, default="softmax"
        For three classes or more: one joint model, each against the rest, or every pair.
    solver : {"auto", "dual", "cd", "newton", "newton-cg"}, default="auto"
        "auto" chooses, and switches when a solver is slow. The optimum is the same.
    tol : float, default=1e-4
        A fit that ends without a warning has an objective within this share of the optimum.
    max_iter : int, default=10000
        The most steps, over all solvers.
    warm_start : bool, default=False
        Start from the last fit, if it had the same classes and number of columns.
    n_jobs : int, optional
        Threads. None and -1 mean every core that this process may use.
    random_state : int, RandomState or None, default=0
        Seeds the order in which solvers visit rows and columns.
    verbose : bool, default=False
        Show a progress bar on standard error.
    callback : function, optional
        Called with each new entry of `history_`. Returning True ends the fit.

    Attributes
    ----------
    model_ : Model
        The immutable trained model.
    coef_, intercept_, classes_, n_features_in_, feature_names_in_
        As in scikit-learn, and read-only.
    objective_ : float
        The objective of `coef_` and `intercept_`; without a penalty, the weighted sum of losses.
    gap_ : float
        A proven bound on `objective_ / optimum - 1`; without a penalty, an estimate.
    history_ : list of (iteration, solver, objective, gap, seconds)
        A named tuple for each step.
    n_iter_ : int
        The number of steps.
    """

    def __init__(
        self,
        C: float = Parameters.C,
        *,
        alpha: float | None = None,
        l1_ratio: float = Parameters.l1_ratio,
        fit_intercept: bool = Parameters.fit_intercept,
        class_weight: Mapping[Any, float] | str | None = None,
        penalty_factor: Any = None,
        bounds: tuple[Any, Any] | None = None,
        grouped: bool = Parameters.grouped,
        p_norm: float | None = None,
        max_nonzero: int | None = None,
        standardize: bool = Parameters.standardize,
        features: Transformer | None = None,
        multiclass: str = Parameters.multiclass,
        solver: str = Parameters.solver,
        tol: float = Parameters.tol,
        max_iter: int = Parameters.max_iter,
        warm_start: bool = Parameters.warm_start,
        n_jobs: int | None = None,
        random_state: Any = Parameters.random_state,
        verbose: bool = Parameters.verbose,
        callback: Callable[[Progress], object] | None = None,
    ) -> None:
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.grouped = grouped
        self.p_norm = p_norm
        self.max_nonzero = max_nonzero
        self.standardize = standardize
        self.features = features
        self.multiclass = multiclass
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.callback = callback

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit a sparse matrix, an array, a data frame, texts or dicts. The input is not changed.

        y : a label for each row; or, for any number of labels a row, a 0/1 matrix or lists of them.
        offset : known terms that are added to the training rows' scores, in the shape of those.
        """
        earlier = getattr(self, "model_", None) if self.warm_start else None
        options = self._options()
        self._keep(
            fit(X, flat(y), sample_weight, options, earlier, self._recipe(), offset), options
        )
        return self

    def fit_soft(
        self, X: Any, P: Any, sample_weight: Any = None, offset: Any = None, classes: Any = None
    ) -> Self:
        """Fit soft labels: P has a row for each of X, with a probability or a count of each class.

        classes : those of P's columns. By default a data frame's names, or else 0, 1, ...
        """
        earlier = getattr(self, "model_", None) if self.warm_start else None
        options, y = self._options(), SoftLabels(P, classes)
        self._keep(fit(X, y, sample_weight, options, earlier, self._recipe(), offset), options)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are right; with several labels a row, right in every label."""
        if self._model.link != "multilabel":
            return super().score(X, y, sample_weight)
        predicted, places = self.predict(X), {c: k for k, c in enumerate(self.classes_.tolist())}
        truth, known = indicators(y, len(predicted), places), len(self.classes_)
        is_right = (truth[:, :known] == predicted).all(axis=1) & ~truth[:, known:].any(axis=1)
        return float(np.average(is_right, weights=sample_weight))

    def moments(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Moments:
        """Each feature's total in each class, as observed and as the model expects it.

        y : as in `fit`, or soft labels with columns in the order of `classes_`.
        """
        return of_classes(self._model, X, y, sample_weight, offset, self._options().n_threads)

    def summary(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        robust: bool | None = None,
        level: float = 0.95,
        reference: Any = None,
    ) -> "Summary":
        """Coefficients by name and measures of fit; with `C=inf`, standard errors and tests too.

        X, y, sample_weight, offset : those of the fit. A weight counts as that many rows.
        robust : sandwich errors (HC0). By default, only with class weights, which need them.
        level : the confidence of the intervals.
        reference : the class that the others are set against. By default, `classes_[0]`.
        """
        from fastmaxent.analysis.logistic import summarise  # a plain fit need not wait for it

        data = X, flat(y), sample_weight, offset
        return summarise(
            self._model, *data, self._options(), robust=robust, level=level, reference=reference
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
