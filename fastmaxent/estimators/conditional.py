"""ConditionalMaxent, as a scikit-learn estimator."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from fastmaxent.estimators.chooser import Chooser
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.training.maxent.candidates import fit_candidates
from fastmaxent.training.options import Progress
from fastmaxent.training.parameters import Parameters

if TYPE_CHECKING:
    from fastmaxent.analysis.summary import Summary
    from fastmaxent.estimators.path import RegularizationPath


class ConditionalMaxent(Chooser):
    """A choice among candidates: p(y | x) is proportional to exp(w . f(x, y)).

    Also known as the conditional logit. Minimises, over the candidates of all groups::

        C * sum(weight * y * -log(p)) + l1_ratio * sum(|w|) + (1 - l1_ratio) / 2 * sum(w ** 2)

    Parameters
    ----------
    feature_function : function, optional
        `f(x, label)` gives a dict of binary, count or real features, and X is a list of inputs.
        Without it, X has a row for each candidate, and `groups` says which rows compete.
    alpha : float, optional
        The penalty's strength per choice, instead of C: `C = 1 / (alpha * sum(weight * y))`.
    solver : {"auto", "dual", "newton", "newton-cg"}, default="auto"
    C, l1_ratio, penalty_factor, bounds, p_norm, max_nonzero, standardize, features, tol, max_iter,
    warm_start, n_jobs, random_state, verbose, callback
        As in LogisticRegression.

    Attributes
    ----------
    model_ : Model
        It ranks rows, such as the dicts of the feature function, which is not part of it.
    coef_ : one weight a feature. There is no intercept, since it would change no probability.
    classes_ : with a feature function, the labels of the fit.
    n_skipped_ : the groups that were left out because no candidate of theirs was gold.
    objective_, gap_, history_, n_iter_
        As in LogisticRegression.
    """

    def __init__(
        self,
        C: float = Parameters.C,
        *,
        feature_function: Callable[[Any, Any], Any] | None = None,
        alpha: float | None = None,
        l1_ratio: float = Parameters.l1_ratio,
        penalty_factor: Any = None,
        bounds: tuple[Any, Any] | None = None,
        p_norm: float | None = None,
        max_nonzero: int | None = None,
        standardize: bool = Parameters.standardize,
        features: Transformer | None = None,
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
        self.feature_function = feature_function
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.p_norm = p_norm
        self.max_nonzero = max_nonzero
        self.standardize = standardize
        self.features = features
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.callback = callback

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        candidates: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> Self:
        """Fit rows and their `groups`, or with a feature function inputs and their labels.

        y : for each row, how often it was chosen: 0 or 1, a count or a share. With a feature
            function, for each input a label, a set of gold labels, or a dict of their counts.
        groups : an id for each row, in any order.
        candidates : for each input a list of labels, or a function that gives it. By default,
            every label in y.
        sample_weight : one for each group, or for each row and the same throughout its group.
        offset : a base score for each row, or for each input a list of its candidates'.
        """
        earlier = getattr(self, "model_", None) if self.warm_start else None
        options = self._options()
        table, labels = self._training_table(X, y, groups, candidates, offset)
        data = table.X, table.y, table.groups, sample_weight
        result, n_skipped = fit_candidates(*data, options, earlier, self._recipe(), table.offset)
        self._labels, self.n_skipped_ = labels, n_skipped
        self._keep(result, options)
        return self

    def path(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        Cs: int | Sequence[float] | None = None,
        candidates: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> "RegularizationPath":
        """A model for each of `Cs`, as by `regularization_path`. This estimator is not fitted.

        It gives the other parameters, and its own `C` or `alpha` has no say.
        """
        from fastmaxent.estimators.path import traced

        options = replace(self._options(), C=Parameters.C, alpha=None)
        table, _ = self._training_table(X, y, groups, candidates, offset)
        study, choices = self._study(table, sample_weight, options, self._recipe())
        return traced(study, Cs, choices.options(options), self.get_params(deep=False))

    def summary(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        candidates: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        robust: bool = False,
        level: float = 0.95,
    ) -> "Summary":
        """Coefficients by name and measures of fit; with `C=inf`, standard errors and tests too.

        The data are those of the fit. A count or a weight stands for that many choices.

        robust : sandwich errors (HC0).
        level : the confidence of the intervals.
        """
        from fastmaxent.analysis.choices import summarise  # a plain fit need not wait for it

        table = self._table(X, y, groups, candidates, offset)
        data = table.X, table.y, table.groups, sample_weight, table.offset
        return summarise(self._model, *data, self._options(), robust=robust, level=level)
