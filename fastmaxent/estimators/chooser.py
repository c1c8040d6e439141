"""What the estimators of candidates share: both kinds of input, and all that a Model gives."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.analysis.moments import Moments, of_choices
from fastmaxent.core.groups import checked_groups
from fastmaxent.core.types import Array, Floats
from fastmaxent.estimators.certified import Certified
from fastmaxent.features import joint
from fastmaxent.features.protocol import Recipe
from fastmaxent.training.labels import checked_amounts
from fastmaxent.training.maxent.candidates import (
    Choices,
    checked_choices,
    featurised_candidates,
    group_weights,
)
from fastmaxent.training.options import Options
from fastmaxent.training.paths.study import Study


class Table(NamedTuple):
    """Either kind of input, as a row for each candidate."""

    X: Any
    y: Any
    groups: Any
    offset: Any
    pairs: joint.Pairs | None


class Chooser(Certified):
    """A subclass sets these, the second when it is fitted."""

    feature_function: Callable[[Any, Any], Any] | None
    _labels: Array | None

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
        if "model_" not in vars(self):
            raise self._not_fitted()
        if self._labels is None:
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

    def _study(
        self, table: Table, sample_weight: Any, options: Options, recipe: Recipe | None
    ) -> tuple[Study, Choices]:
        features, checked = featurised_candidates(table.X, options, recipe)
        n_rows = checked.matrix.n_rows
        choices = checked_choices(table.y, table.groups, sample_weight, table.offset, n_rows)
        return choices.study(features, checked), choices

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
