"""The Summary of a model of candidates: the conditional logit."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmaxent.analysis import inference, restating
from fastmaxent.analysis.covariance import require_room
from fastmaxent.analysis.logistic_curvature import curvature_at, filled_places
from fastmaxent.analysis.summary import Summary
from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.types import Floats, Integers
from fastmaxent.model.model import Model
from fastmaxent.training import products
from fastmaxent.training.grouped import combined
from fastmaxent.training.maxent.candidates import Choices, checked_choices
from fastmaxent.training.options import Options
from fastmaxent.training.preparation import Prepared
from fastmaxent.training.problem import Point


def summarise(
    model: Model,
    X: Any,
    y: Any,
    groups: Any,
    sample_weight: Any,
    offset: Any,
    options: Options,
    *,
    robust: bool,
    level: float,
) -> Summary:
    """The data and `options` are those of the model's fit. ConditionalMaxent.summary says more."""
    checked = restating.checked_rows(model, X, options.n_threads)
    choices = checked_choices(y, groups, sample_weight, offset, checked.matrix.n_rows)
    with single_threaded_blas(), np.errstate(under="ignore"):
        prepared = choices.study(model.features, checked).prepared(choices.options(options))
        problem, point = prepared.problem, restating.point_of(model, prepared)

        def estimates(model: Model, loss: float, columns: Integers, *notes: str) -> Summary:
            return Summary(
                "Conditional logit",
                restating.names(model, columns),
                outcomes=[None],
                coefficients=model.coef[0, columns],
                n_observations=float(choices.weights.sum()),
                log_likelihood=-prepared.mean_weight * loss,
                null_log_likelihood=-prepared.mean_weight * prepared.start(None).loss,
                n_null_parameters=0,
                level=level,
                notes=notes,
            )

        if reasons := restating.withheld(prepared, options):
            columns = np.flatnonzero(model.coef[0])
            notes = restating.left_out(model, columns, "Columns whose weights are zero")
            return estimates(model, point.loss, columns, *reasons, *notes)

        require_room(problem.matrix.n_columns + 1)
        model, point, is_separated = restating.at_maximum(model, prepared, point, options)
        places, column_map = filled_places(prepared), prepared.design.column_map
        columns = places if column_map is None else column_map.kept[places]
        notes = restating.left_out(model, columns, "Columns that differ within no group")
        notes += restating.doubts(model, choices.weights)
        if is_separated and problem.loss.margins(point.scores).min() > 0:
            return estimates(model, point.loss, columns, inference.SEPARATED, *notes)

        curvature = curvature_at(prepared, point, places, 0, None, is_separated)
        if robust:
            scatter = _scatter(prepared, point, choices)[np.ix_(places, places)]
            curvature = replace(curvature, scatter=scatter)
        return inference.with_errors(estimates(model, point.loss, columns, *notes), curvature)


def _scatter(prepared: Prepared, point: Point, choices: Choices) -> Floats:
    """The outer products of the choices' gradients: their covariance in each group, and mean."""
    matrix, loss = prepared.problem.matrix, prepared.problem.loss
    means = combined(matrix, choices.groups.bounds, point.residuals)
    within = prepared.mean_weight * loss.hessian(matrix, np.zeros_like(point.residuals))
    return within + products.grams(means, choices.weights[:, None])[:, :, 0]
