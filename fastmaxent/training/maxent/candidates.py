"""Trains a model that chooses among candidates: a row for each, and a group for each choice."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from fastmaxent.core.checks import Checked
from fastmaxent.core.groups import Groups, checked_groups
from fastmaxent.core.types import Array, Floats
from fastmaxent.features.protocol import FeatureMap, Recipe
from fastmaxent.model.model import Model
from fastmaxent.training.fit import Fit, featurised, result_of
from fastmaxent.training.grouped import contrasts
from fastmaxent.training.labels import checked_amounts, checked_offsets
from fastmaxent.training.losses.candidates import CandidateLoss
from fastmaxent.training.options import Options
from fastmaxent.training.paths.study import Study
from fastmaxent.training.preparation import Solution, Task
from fastmaxent.training.reduction import solve
from fastmaxent.training.tasks import Statement

STATEMENT = Statement(np.empty(0, np.int64), "candidates", [], None, np.empty(0), None)


class Choices(NamedTuple):
    """The groups that count, and what was chosen in them. Arrays follow `groups.arranged`."""

    groups: Groups
    targets: Floats  # they sum to 1 in each group
    weights: Floats  # of the groups: the sample weight times the sum of y
    offsets: Floats | None
    n_skipped: int  # groups in which nothing was chosen
    is_counted: Array  # which of the given groups these are

    @property
    def costs(self) -> Floats:
        return np.repeat(self.weights, self.groups.sizes)

    def options(self, given: Options) -> Options:
        """There is no intercept, and `alpha` counts choices, not rows."""
        C = given.effective_C(float(self.weights.sum()))
        return replace(given, C=C, alpha=None, fit_intercept=False)

    def take(self, is_kept: Array) -> Self:
        """The groups of this mask."""
        rows, weights = np.repeat(is_kept, self.groups.sizes), self.weights[is_kept]
        offsets = None if self.offsets is None else self.offsets[rows]
        groups, targets = self.groups.take(is_kept), self.targets[rows]
        return type(self)(groups, targets, weights, offsets, 0, is_kept)

    def task(self) -> Task:
        """On the `contrasts` of these groups."""
        loss = CandidateLoss(self.costs, self.groups.bounds, self.targets)
        return Task(loss, offsets=None if self.offsets is None else self.offsets[:, None])

    def study(self, features: FeatureMap | None, checked: Checked) -> Study:
        """For paths, folds and summaries. It is to be solved under these choices' `options`."""
        task = self.task()
        statement = STATEMENT._replace(tasks=[self.task], weights=task.loss.costs)
        return Study(features, contrasts(checked, self.groups), statement, task)


def fit_candidates(
    X: Any,
    y: Any,
    groups: Any,
    sample_weight: Any,
    options: Options,
    earlier: Model | None = None,
    features: Recipe | None = None,
    offset: Any = None,
) -> tuple[Fit, int]:
    """Also returns the number of groups in which nothing was chosen. `options` have no say on
    the intercept, the loss or classes. `earlier` is a model to start from, if it has these columns.
    """
    fitted, checked = featurised_candidates(X, options, features)
    choices = checked_choices(y, groups, sample_weight, offset, checked.matrix.n_rows)
    checked = contrasts(checked, choices.groups)
    if earlier and (earlier.link, earlier.n_features) != ("candidates", checked.matrix.n_columns):
        earlier = None
    solution = solve(
        checked,
        [choices.task],
        choices.options(options),
        scaled=None if fitted is None else fitted.scaled,
        earlier=earlier,
    )
    return fit_of(solution, checked, fitted), choices.n_skipped


def featurised_candidates(
    X: Any, options: Options, features: Recipe | None
) -> tuple[FeatureMap | None, Checked]:
    """A softmax ignores a constant, so a category needs a reference level as with an intercept."""
    return featurised(X, None, replace(options, fit_intercept=True), features)


def fit_of(solution: Solution, checked: Checked, fitted: FeatureMap | None = None) -> Fit:
    return result_of(solution, STATEMENT, checked, fitted)


def checked_choices(y: Any, ids: Any, sample_weight: Any, offset: Any, n_rows: int) -> Choices:
    groups, counts = checked_groups(ids, n_rows), checked_amounts(y, "y", (n_rows,))
    totals = groups.totals(groups.arranged(counts))
    weights = totals * group_weights(sample_weight, groups)
    n_skipped = int(np.count_nonzero(totals == 0))
    if not weights.any():
        cause = "y is 0 in every row" if n_skipped == len(groups) else "their weights are all zero"
        raise ValueError(f"No group has a chosen candidate to learn from: {cause}.")
    if not (is_kept := weights > 0).all():
        groups, totals, weights = groups.take(is_kept), totals[is_kept], weights[is_kept]
    targets = groups.arranged(counts) / np.repeat(totals, groups.sizes)
    if (offsets := checked_offsets(offset, (n_rows, 1), groups.rows)) is not None:
        offsets = offsets[:, 0]  # only their differences matter, and dual ascent may use float32
        offsets = offsets - np.repeat(offsets[groups.best(offsets)], groups.sizes)
    return Choices(groups, targets, weights, offsets, n_skipped, is_kept)


def group_weights(sample_weight: Any, groups: Groups) -> Floats:
    """From one for each group, or one for each row that is the same throughout its group."""
    if sample_weight is None:
        return np.ones(len(groups))
    shapes = (len(groups),), (int(groups.bounds[-1]),), ()
    weights = checked_amounts(sample_weight, "sample_weight", *shapes)
    if weights.shape != shapes[1]:
        return weights * np.ones(len(groups))
    weights = groups.arranged(weights)
    firsts = weights[groups.bounds[:-1]]
    for place in np.flatnonzero(weights != np.repeat(firsts, groups.sizes)):
        raise ValueError(
            f"sample_weight has {weights[place]} in row {groups.row_at(place)}, but "
            f"{weights[place - 1]} earlier in its group. A weight belongs to a whole group."
        )
    return firsts
