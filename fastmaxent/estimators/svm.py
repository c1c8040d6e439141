"""LinearSVM, as a scikit-learn estimator."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from fastmaxent.estimators.certified import Certified
from fastmaxent.estimators.classifier import flat
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.training.fit import fit
from fastmaxent.training.options import Progress
from fastmaxent.training.parameters import Parameters

LOSSES = ("squared_hinge", "hinge")


class LinearSVM(Certified):
    """A linear support vector machine, with a certified optimum and no probabilities.

    Minimises LogisticRegression's objective, with `max(0, 1 - sign * score)` or its square as loss.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the loss against the penalty.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    l1_ratio : float, default=0.0
        0 is L2, 1 is L1, and anything between is the elastic net. Above 0 needs the squared hinge.
    multiclass : {"ovr", "ovo", "crammer_singer"}, default="ovr"
        Each class against the rest, every pair, or one joint hinge, which replaces `loss`.
    alpha, fit_intercept, class_weight, standardize, features, solver, tol, max_iter, n_jobs, \
random_state, verbose, callback
        As in LogisticRegression.

    Attributes
    ----------
    support_ : array of int
        The training rows that hold the weights up: those on or inside some margin.
    model_, coef_, intercept_, classes_, n_features_in_, feature_names_in_, objective_, gap_, \
history_, n_iter_
        As in LogisticRegression.
    """

    has_probabilities = False

    def __init__(
        self,
        C: float = Parameters.C,
        *,
        loss: str = LOSSES[0],
        alpha: float | None = None,
        l1_ratio: float = Parameters.l1_ratio,
        fit_intercept: bool = Parameters.fit_intercept,
        class_weight: Mapping[Any, float] | str | None = None,
        standardize: bool = Parameters.standardize,
        features: Transformer | None = None,
        multiclass: str = "ovr",
        solver: str = Parameters.solver,
        tol: float = Parameters.tol,
        max_iter: int = Parameters.max_iter,
        n_jobs: int | None = None,
        random_state: Any = Parameters.random_state,
        verbose: bool = Parameters.verbose,
        callback: Callable[[Progress], object] | None = None,
    ) -> None:
        self.C = C
        self.loss = loss
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.standardize = standardize
        self.features = features
        self.multiclass = multiclass
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.callback = callback

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a sparse matrix, an array, a data frame, texts or dicts. The input is not changed."""
        if self.loss not in LOSSES:
            raise ValueError(f"loss must be one of {LOSSES}, not {self.loss!r}.")
        options = self._options(self.loss)
        result = fit(X, flat(y), sample_weight, options, features=self._recipe())
        self.support_ = result.support
        self._keep(result, options)
        return self
