"""The one trip of the data: input, checked view, prepared problem, solver, Model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.checks import Checked, checked_matrix, require_entries
from fastmaxent.core.types import Integers
from fastmaxent.core.weights import as_array
from fastmaxent.features.inference import inferred
from fastmaxent.features.protocol import FeatureMap, Recipe
from fastmaxent.model.links import resolved
from fastmaxent.model.model import Model
from fastmaxent.training.driver import Status
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.preparation import Solution
from fastmaxent.training.reduction import solve
from fastmaxent.training.tasks import Statement, stated


class Fit(NamedTuple):
    model: Model
    status: Status
    history: list[Progress]  # the last entry describes the model
    support: Integers | None = None  # under a hinge, the rows that have a say


def fit(
    X: Any,
    y: Any,
    sample_weight: Any,
    options: Options,
    earlier: Model | None = None,
    features: Recipe | None = None,
    offset: Any = None,
) -> Fit:
    """`earlier` is a model to start from, if it has these classes and columns."""
    fitted, checked = featurised(X, sample_weight, options, features)
    n_features = checked.matrix.n_columns
    statement = stated(y, sample_weight, offset, options, checked.matrix.n_rows)
    solution = solve(
        checked,
        statement.tasks,
        options,
        rows=statement.rows,
        weights=statement.weights,
        scaled=None if fitted is None else fitted.scaled,
        earlier=earlier if earlier and _suits(earlier, statement, n_features) else None,
    )
    if options.multiclass == "crammer_singer" and len(statement.classes) == 2:
        weights, intercept = np.diff(as_array(solution.weights)), np.diff(solution.intercept)
        solution = solution._replace(weights=weights, intercept=intercept)
    return result_of(solution, statement, checked, fitted)


def result_of(
    solution: Solution, statement: Statement, checked: Checked, fitted: FeatureMap | None
) -> Fit:
    model = Model(
        *(statement.classes, checked.matrix.n_columns, checked.names),
        *(solution.intercept, solution.weights, solution.column_map),
        link=statement.link,
        features=fitted,
        prior=statement.prior,
    )
    support = None if solution.support is None else np.flatnonzero(solution.support)
    if support is not None and statement.rows is not None:
        support = statement.rows[support]
    return Fit(model, solution.status, solution.history, support)


def featurised(
    X: Any, sample_weight: Any, options: Options, features: Recipe | None
) -> tuple[FeatureMap | None, Checked]:
    """The fitted map, if any, and the matrix. Without `features`, raw input gets the default."""
    if features is None:
        features, X = inferred(X)
    fitted = None
    if features is not None:
        is_penalised = options.effective_C(total_weight=1) < np.inf
        fitted, X = features.fit(
            X,
            options.n_threads,
            penalised=is_penalised,
            intercept=options.fit_intercept,
            sample_weight=sample_weight,
        )
    checked = checked_matrix(X, options.n_threads)
    if fitted is not None:  # a map never repeats a column, which spares the search for repeats
        checked = replace(checked, may_repeat=False, name_columns=fitted.names)
    require_entries(checked.matrix)
    return fitted, checked


def _suits(earlier: Model, statement: Statement, n_features: int) -> bool:
    return (
        earlier.n_features == n_features
        and earlier.classes.tolist() == statement.classes.tolist()
        and earlier.link == resolved(statement.link, len(statement.classes))
    )
