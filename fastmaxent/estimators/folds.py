"""Cuts the user's data into the folds of a scikit-learn splitter, and scores them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing

from fastmaxent.core.csr import Rows, is_sparse
from fastmaxent.core.table import Table
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.estimators.logistic import LogisticRegression
from fastmaxent.features.protocol import Recipe
from fastmaxent.model.model import Model
from fastmaxent.training.fit import featurised
from fastmaxent.training.labels import number_classes
from fastmaxent.training.options import Options
from fastmaxent.training.paths.selection import Fold
from fastmaxent.training.paths.study import Study
from fastmaxent.training.penalties.shape import carried_over
from fastmaxent.training.preparation import Solution, Task

LOG_LOSS = "neg_log_loss"


@dataclass(frozen=True, eq=False)
class Folds:
    study: Study
    X: Any  # as `indexable` gives it
    y: Array
    sample_weight: Floats | None
    recipe: Recipe | None
    scoring: Any

    def split(self, cv: Any, groups: Any) -> list[Callable[[Options], Fold]]:
        """A function for each fold that has rows to learn from and rows to score."""
        places = number_classes(self.y)[1]  # splitters refuse some labels, such as huge integers
        every, folds = np.arange(len(places)), []
        for rows in check_cv(cv, places, classifier=True).split(every[:, None], places, groups):
            train, test = (every[np.asarray(part)] if len(part) else every[:0] for part in rows)
            is_learnt = np.zeros(places.max() + 1, bool)
            is_learnt[places[train := self._counted(train)]] = True
            test = self._counted(test)
            if self.scoring == LOG_LOSS:  # an unseen class has an infinite loss under every C
                test = test[is_learnt[places[test]]]
            if len(test) and is_learnt.sum() > 1:
                folds.append(partial(self._fold, train, test))
        if not folds:
            raise ValueError("cv gives no fold with two classes to train on and a row to score.")
        return list(folds)

    def _counted(self, rows: Integers) -> Integers:
        counted = self.study.task.rows
        return rows if counted is None else rows[np.isin(rows, counted)]

    def _fold(self, train: Integers, test: Integers, options: Options) -> Fold:
        task, X = self.study.part(train), rows_of(self.X, test)
        study = replace(self.study, task=task)
        if self.recipe is not None:
            weights = None if self.sample_weight is None else self.sample_weight[train]
            features, checked = featurised(rows_of(self.X, train), weights, options, self.recipe)
            study = Study(features, checked, study.statement, task._replace(rows=None))
            if not getattr(self.recipe, "hash_bits", None):  # hashed columns never move
                options = carried_over(options, self.study.checked, checked)
        else:
            matrix = replace(study.checked.matrix, n_threads=options.n_threads)
            study = replace(study, checked=replace(study.checked, matrix=matrix))
        # Only a function of the user's own could tell the raw rows from their matrix.
        if study.features is not None and not callable(self.scoring):
            X = study.features.rows(X, options.n_threads)
        judge = self._judge(X, test, options.n_threads)
        return Fold(study.prepared(options), partial(_score, study, judge))

    def _judge(self, X: Any, rows: Integers, n_threads: int) -> Callable[[Model], float]:
        if self.scoring == LOG_LOSS:
            return partial(_minus_mean_loss, X, self.study.part(rows), n_threads)
        scorer, estimator = get_scorer(self.scoring), LogisticRegression(n_jobs=n_threads)
        weights = {} if self.sample_weight is None else {"sample_weight": self.sample_weight[rows]}

        offsets = self.study.part(rows).offsets

        def judge(model: Model) -> float:
            seen = X
            if offsets is not None:  # a scorer cannot pass them on, so it gets the summed scores
                seen = model.scores(X, n_threads).reshape(offsets.shape) + offsets
                model = _of_scores(model)
            estimator.model_ = model
            return float(scorer(estimator, seen, self.y[rows], **weights))

        return judge


def indexable(X: Any) -> Any:
    """In a form whose rows can be picked."""
    if is_sparse(X):
        return X.to_scipy() if isinstance(X, Rows) else X.tocsr()
    if isinstance(X, Table) or hasattr(X, "columns"):
        return X
    if hasattr(X, "to_pylist"):  # a column of Arrow's
        return X.to_pylist()
    return np.asarray(X) if hasattr(X, "__array__") else list(X)


def rows_of(X: Any, rows: Integers) -> Any:
    if isinstance(X, Table):
        return Table({name: column[rows] for name, column in X.columns.items()})
    return _safe_indexing(X, rows)


def _of_scores(model: Model) -> Model:
    """Takes that model's scores as its input, and gives what that would."""
    width = len(model.intercept)
    return Model(model.classes, width, None, np.zeros(width), np.eye(width), None)


def _score(study: Study, judge: Callable[[Model], float], solution: Solution) -> float:
    return judge(study.result(solution).model)


def _minus_mean_loss(X: Any, task: Task, n_threads: int, model: Model) -> float:
    scores = model.scores(X, n_threads).reshape(len(task.loss.costs), -1)
    loss, _ = task.loss.evaluate(scores if task.offsets is None else scores + task.offsets)
    return -loss / task.loss.costs.sum()
