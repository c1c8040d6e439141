"""Training data that is checked once and then solved many times: along a path, or in folds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmaxent.core.checks import Checked
from fastmaxent.core.types import Integers
from fastmaxent.features.protocol import FeatureMap, Recipe
from fastmaxent.training.fit import Fit, featurised, result_of
from fastmaxent.training.options import Options
from fastmaxent.training.preparation import Prepared, Solution, Task, prepare
from fastmaxent.training.reduction import solve
from fastmaxent.training.tasks import Statement, stated


@dataclass(frozen=True, eq=False)
class Study:
    features: FeatureMap | None
    checked: Checked
    statement: Statement
    task: Task  # its rows are those of `checked` that count

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        offset: Any,
        options: Options,
        recipe: Recipe | None,
    ) -> Study:
        features, checked = featurised(X, sample_weight, options, recipe)
        statement = stated(y, sample_weight, offset, options, checked.matrix.n_rows)
        if len(statement.tasks) > 1 or statement.link == "multilabel":
            raise ValueError(
                "A path needs one label a row, and multiclass='softmax'. "
                "Otherwise, use GridSearchCV with LogisticRegression."
            )
        return cls(features, checked, statement, statement.tasks[0]()._replace(rows=statement.rows))

    def part(self, rows: Integers) -> Task:
        """The task on those of these rows of the matrix that count."""
        loss, counted, offsets = self.task
        places = rows
        if counted is not None:
            rows = rows[np.isin(rows, counted)]
            places = counted.searchsorted(rows)
        return Task(loss.take(places), rows, None if offsets is None else offsets[places])

    def prepared(self, options: Options) -> Prepared:
        loss, rows, offsets = self.task
        scaled = None if self.features is None else self.features.scaled
        return prepare(self.checked, loss, options, rows, scaled, offsets)

    def fit(self, options: Options) -> Fit:
        """The same as a single fit."""
        scaled = None if self.features is None else self.features.scaled
        task, tasks = self.task, self.statement.tasks
        return self.result(solve(self.checked, tasks, options, rows=task.rows, scaled=scaled))

    def result(self, solution: Solution) -> Fit:
        return result_of(solution, self.statement, self.checked, self.features)
