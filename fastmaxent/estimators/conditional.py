"""ConditionalMaxent, as a scikit-learn estimator."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from fastmaxent.analysis.moments import Moments, of_choices
from fastmaxent.core.groups import checked_groups
from fastmaxent.core.types import Array, Floats
from fastmaxent.estimators.certified import Certified
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.features import joint
from fastmaxent.training.candidates import fit_candidates, group_weights
from fastmaxent.training.labels import checked_amounts
from fastmaxent.training.options import Progress
from fastmaxent.training.parameters import Parameters

if TYPE_CHECKING:
    from fastmaxent.analysis.summary import Summary


class Table(NamedTuple):
    """Either kind of input, as a row for each candidate."""

    X: Any
    y: Any
    groups: Any
    offset: Any
    pairs: joint.Pairs | None


class Chooser(Certified):
    """All that follows from having a Model of candidates."""

    feature_function: Callable[[Any, Any], Any] | None

    def decision_function(self, X: Any, *, candidates: Any = None) -> Any:
        """The candidates' scores, laid out as by `predict_proba`."""
        table = self._table(X, None, None, candidates, None)
        return self._by_input(self._model.scores(table.X, self.n_jobs), table, candidates)

    def predict(
        self, X: Any, groups: Any = None, *, candidates: Any = None, offset: Any = None
    ) -> Array:
        """The row of each group's best candidate, or with a feature function each input's label.

        Groups are in the order in which they first appear. Of equals, the first is best.
        """
        table = self._table(X, None, groups, candidates, offset)
        rows = self._model.predict(table.X, self.n_jobs, groups=table.groups, offset=table.offset)
        if table.pairs is None:
            return rows
        if candidates is None:
            return self.classes_[rows % len(self.classes_)]
        return np.fromiter(table.pairs.labels_at(rows), object, len(rows))

    def predict_proba(
        self, X: Any, groups: Any = None, *, candidates: Any = None, offset: Any = None
    ) -> Any:
        """Each row's probability within its group.

        With a feature function: an array of inputs x `classes_`, or if `candidates` are given a
        list with an array for each input.
        """
        return self._probabilities(self._model.predict_proba, X, groups, candidates, offset)

    def predict_log_proba(
        self, X: Any, groups: Any = None, *, candidates: Any = None, offset: Any = None
    ) -> Any:
        """Their logarithms, which stay finite however extreme the scores."""
        return self._probabilities(self._model.predict_log_proba, X, groups, candidates, offset)

    def score(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        candidates: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> float:
        """The share of the groups whose best candidate is a gold one. One without any is a miss."""
        table = self._table(X, y, groups, candidates, offset)
        counts = checked_amounts(table.y, "y", (len(table.y),))
        found = checked_groups(table.groups, len(counts))
        rows = self._model.predict(table.X, self.n_jobs, groups=found, offset=table.offset)
        return float(np.average(counts[rows] > 0, weights=group_weights(sample_weight, found)))

    def moments(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        candidates: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> Moments:
        """Each feature's total over the gold candidates, and the total that the model expects."""
        table = self._table(X, y, groups, candidates, offset)
        data = table.X, table.y, table.groups, sample_weight, table.offset
        return of_choices(self._model, *data, self._options().n_threads)

    @property
    def coef_(self) -> Floats:
        return self._model.coef[0]

    @property
    def classes_(self) -> Array:
        if self._model is None or self._labels is None:
            raise AttributeError("classes_ needs a fit with a feature_function.")
        return self._labels

    def _training_table(
        self, X: Any, y: Any, groups: Any, candidates: Any, offset: Any
    ) -> tuple[Table, Array | None]:
        """And the labels that it has, for `_labels` once the fit has succeeded."""
        if self.feature_function is None:
            return self._table(X, y, groups, candidates, offset), None
        labels = joint.classes_of(golds := joint.golds_of(y))
        if candidates is None and len(labels) < 2:
            raise ValueError(f"A choice needs 2 labels or more, but there are {labels.tolist()}.")
        return self._table(X, golds, groups, candidates, offset, labels), labels

    def _table(
        self, X: Any, y: Any, groups: Any, candidates: Any, offset: Any, labels: Array | None = None
    ) -> Table:
        if self.feature_function is None:
            if candidates is not None:
                raise ValueError("candidates needs a feature_function. With rows, give groups.")
            return Table(X, y, groups, offset, None)
        if not callable(self.feature_function):
            raise ValueError(f"feature_function must be a function, not {self.feature_function!r}.")
        if groups is not None:
            raise ValueError("With a feature_function each input is a group. Give candidates=.")
        pairs = joint.pairs_of(X, candidates, self.classes_ if labels is None else labels)
        counts = None if y is None else pairs.counts(joint.golds_of(y))
        rows = pairs.rows(self.feature_function)
        return Table(rows, counts, pairs.groups, pairs.flat(offset), pairs)

    def _probabilities(
        self, method: Callable[..., Floats], X: Any, groups: Any, candidates: Any, offset: Any
    ) -> Any:
        table = self._table(X, None, groups, candidates, offset)
        values = method(table.X, self.n_jobs, groups=table.groups, offset=table.offset)
        return self._by_input(values, table, candidates)

    def _by_input(self, values: Floats, table: Table, candidates: Any) -> Any:
        if table.pairs is None:
            return values
        if candidates is None:
            return values.reshape(-1, len(self.classes_))
        return np.split(values, table.groups.bounds[1:])[:-1]

    _labels: Array | None = None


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
    C, l1_ratio, standardize, features, tol, max_iter, warm_start, n_jobs, random_state, verbose,
    callback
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
