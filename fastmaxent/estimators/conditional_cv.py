"""ConditionalMaxentCV, as a scikit-learn estimator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv

from fastmaxent.core.groups import Groups
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.estimators.chooser import Chooser
from fastmaxent.estimators.cv import Searching
from fastmaxent.estimators.folds import LOG_LOSS, indexable, rows_of
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.features.inference import inferred
from fastmaxent.features.protocol import Recipe
from fastmaxent.training.maxent.candidates import Choices, featurised_candidates
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.parameters import Parameters
from fastmaxent.training.paths.selection import Fold
from fastmaxent.training.paths.study import Study
from fastmaxent.training.penalties.shape import carried_over
from fastmaxent.training.preparation import Solution


class ConditionalMaxentCV(Chooser, Searching):
    """ConditionalMaxent with the C, and the l1_ratio, that predict held-out groups best.

    Parameters
    ----------
    cv : int, splitter or list of (train, test), default=5
        It splits the groups, numbered as they first appear. A number means `KFold`.
    scoring : str or function, default="neg_log_loss"
        That and "accuracy" are means over the held-out choices. Any other scikit-learn scorer sees
        each candidate as a row of two classes: gold or not.

    The others, and the attributes, are those of ConditionalMaxent and LogisticRegressionCV.
    """

    def __init__(
        self,
        Cs: int | Sequence[float] | None = None,
        *,
        feature_function: Callable[[Any, Any], Any] | None = None,
        l1_ratios: float | Sequence[float] = (Parameters.l1_ratio,),
        cv: Any = 5,
        scoring: Any = LOG_LOSS,
        one_standard_error: bool = False,
        penalty_factor: Any = None,
        bounds: tuple[Any, Any] | None = None,
        p_norm: float | None = None,
        max_nonzero: int | None = None,
        standardize: bool = Parameters.standardize,
        features: Transformer | None = None,
        solver: str = Parameters.solver,
        tol: float = Parameters.tol,
        max_iter: int = Parameters.max_iter,
        n_jobs: int | None = None,
        random_state: Any = Parameters.random_state,
        verbose: bool = Parameters.verbose,
        callback: Callable[[Progress], object] | None = None,
    ) -> None:
        self.Cs = Cs
        self.feature_function = feature_function
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.one_standard_error = one_standard_error
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.p_norm = p_norm
        self.max_nonzero = max_nonzero
        self.standardize = standardize
        self.features = features
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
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
        """Takes what ConditionalMaxent does."""
        options, ratios = self._options(), self._ratios()
        get_scorer(self.scoring)  # refuses an unknown one before the work starts
        table, labels = self._training_table(X, y, groups, candidates, offset)
        default, X = inferred(table.X)
        recipe = self._recipe() or default
        study, choices = self._study(table._replace(X=X), sample_weight, options, recipe)
        folds = GroupFolds(study, choices, indexable(X), recipe, self.scoring).split(self.cv)
        self._search(study, folds, ratios, choices.options(options))
        self._labels, self.n_skipped_ = labels, choices.n_skipped
        return self


@dataclass(frozen=True, eq=False)
class GroupFolds:
    study: Study
    choices: Choices
    X: Any  # as `indexable` gives it
    recipe: Recipe | None
    scoring: Any

    def split(self, cv: Any) -> list[Callable[[Options], Fold]]:
        """A function for each fold that has groups to learn from and groups to score."""
        counts, folds = self.choices.is_counted, []
        for parts in check_cv(cv).split(counts[:, None]):
            train, test = masks = np.zeros((2, len(counts)), bool)
            for mask, part in zip(masks, parts, strict=True):
                mask[np.asarray(part) if len(part) else slice(0)] = True
            if train[counts].any() and test[counts].any():
                folds.append(partial(self._fold, train[counts], test[counts]))
        if not folds:
            raise ValueError("cv gives no fold with a group to train on and one to score.")
        return list(folds)

    def _fold(self, train: Array, test: Array, options: Options) -> Fold:
        learnt, held = self.choices.take(train), self.choices.take(test)
        X = rows_of(self.X, held.groups.members)
        if self.recipe is None:
            rows = np.flatnonzero(np.repeat(train, self.choices.groups.sizes))
            matrix = replace(self.study.checked.matrix, n_threads=options.n_threads)
            checked = replace(self.study.checked, matrix=matrix)
            study = replace(self.study, checked=checked, task=self.study.part(rows))
        else:
            own = rows_of(self.X, learnt.groups.members)
            features, checked = featurised_candidates(own, options, self.recipe)
            options = carried_over(options, self.study.checked, checked)
            study = learnt._replace(groups=Groups(learnt.groups.bounds)).study(features, checked)
            assert features is not None
            X = features.rows(X, options.n_threads)

        def score(solution: Solution) -> float:
            scores = study.result(solution).model.scores(X, options.n_threads)
            scores += 0 if held.offsets is None else held.offsets
            if self.scoring == LOG_LOSS:
                return -loss.evaluate(scores[:, None])[0] / held.weights.sum()
            best = held.groups.best(scores)
            if self.scoring == "accuracy":
                return float(np.average(held.targets[best], weights=held.weights))
            answers = Answers(loss.evaluate(scores[:, None])[1][:, 0] + held.targets, best)
            is_gold, scorer = (held.targets > 0).astype(int), get_scorer(self.scoring)
            weights = {"sample_weight": loss.costs} if np.ptp(loss.costs) else {}
            return float(scorer(answers, X, is_gold, **weights))

        loss = held.task().loss
        return Fold(study.prepared(options), score)


@dataclass(eq=False, repr=False)
class Answers(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The held-out candidates' probabilities and winners, in the shape that a scorer asks for."""

    probabilities: Floats
    best: Integers
    classes_ = np.arange(2)

    def predict(self, X: Any) -> Integers:
        return np.bincount(self.best, minlength=len(self.probabilities))

    def predict_proba(self, X: Any) -> Floats:
        return np.column_stack([1 - self.probabilities, self.probabilities]).clip(0, 1)
