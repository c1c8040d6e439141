"""The Summary of a logistic or softmax model: the engine's problem, looked at from its optimum."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmaxent.analysis import inference, restating
from fastmaxent.analysis.covariance import require_room
from fastmaxent.analysis.logistic_curvature import curvature_at, filled_places
from fastmaxent.analysis.summary import Summary
from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.checks import checked_matrix
from fastmaxent.core.types import Floats, Integers
from fastmaxent.model.decisions import label_tuple, place_of
from fastmaxent.model.model import Model
from fastmaxent.training.labels import checked_offsets, checked_targets, sample_weights
from fastmaxent.training.losses.log import LogLoss
from fastmaxent.training.options import Options
from fastmaxent.training.penalties.elastic_net import Penalty
from fastmaxent.training.preparation import Prepared, prepare
from fastmaxent.training.problem import Point

INTERCEPT = "(intercept)"
CLASS_WEIGHTS = (
    "Class weights add no observations, so only robust errors hold, and AIC, BIC and the "
    "likelihood-ratio test are withheld. The log-likelihoods are weighted."
)


def summarise(
    model: Model,
    X: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    options: Options,
    *,
    robust: bool | None = None,
    level: float = 0.95,
    reference: Any = None,
) -> Summary:
    """The data and `options` are those of the model's fit. LogisticRegression.summary says more."""
    if model.link not in ("logistic", "softmax"):
        raise ValueError(
            f"A summary needs one likelihood for all classes, which the {model.link} link lacks. "
            "Fit with multiclass='softmax', or fit each label by itself."
        )
    base = 0 if reference is None else place_of(reference, model.classes)
    with single_threaded_blas(), np.errstate(under="ignore"):
        prepared, point, counts = _restated(model, X, y, sample_weight, offset, options)
        problem, unit = prepared.problem, prepared.mean_weight
        null = -unit * _null_loss(prepared, options)

        def estimates(model: Model, loss: float, columns: Integers, *notes: str) -> Summary:
            fit = {"log_likelihood": -unit * loss, "null_log_likelihood": null}
            facts = {"n_observations": float(counts.sum()), "level": level, "notes": notes}
            return _estimates(model, columns, base, problem.fit_intercept, **fit, **facts)

        if reasons := restating.withheld(prepared, options):
            columns = np.flatnonzero(model.coef.any(axis=0))
            notes = restating.left_out(model, columns, "Columns whose weights are zero")
            return estimates(model, point.loss, columns, *reasons, *notes)

        require_room((problem.matrix.n_columns + 1) * problem.width)
        model, point, is_separated = restating.at_maximum(model, prepared, point, options)

        class_weights = unit * problem.loss.costs / counts
        has_class_weights = not np.allclose(class_weights, 1, rtol=1e-9, atol=0)
        places, column_map = filled_places(prepared), prepared.design.column_map
        columns = places if column_map is None else column_map.kept[places]
        notes = restating.left_out(model, columns, "Empty columns")
        notes += [CLASS_WEIGHTS] * has_class_weights + restating.doubts(model, counts)
        if is_separated and problem.loss.margins(point.scores).min() > 0:
            return estimates(model, point.loss, columns, inference.SEPARATED, *notes)

        summary = estimates(model, point.loss, columns, *notes)
        is_robust = has_class_weights if robust is None else robust
        amounts = counts * class_weights**2 if is_robust else None
        curvature = curvature_at(prepared, point, places, base, amounts, is_separated)
        summary = inference.with_errors(summary, curvature)
    return replace(summary, n_parameters=None) if has_class_weights else summary


def _restated(
    model: Model, X: Any, y: Any, sample_weight: Any, offset: Any, options: Options
) -> tuple[Prepared, Point, Floats]:
    """The fit's problem, the model as a point of it, and its rows' sample weights."""
    checked = restating.checked_rows(model, X, options.n_threads)
    n_rows = checked.matrix.n_rows
    targets = checked_targets(y, sample_weight, options.class_weight, n_rows)
    if label_tuple(targets.classes) != label_tuple(model.classes):
        raise restating.other_data(f"Their classes are {targets.classes[:20].tolist()}")
    loss = LogLoss(targets.labels, targets.weights, len(targets.classes))
    offsets = checked_offsets(offset, (n_rows, loss.width), targets.rows)
    scaled = None if model.features is None else model.features.scaled
    prepared = prepare(checked, loss, options, targets.rows, scaled, offsets)
    point = restating.point_of(model, prepared)
    counts = sample_weights(sample_weight, n_rows)
    return prepared, point, counts if targets.rows is None else counts[targets.rows]


def _null_loss(prepared: Prepared, options: Options) -> float:
    """Without features. Beside an offset, the best intercept has no closed form."""
    problem, start = prepared.problem, prepared.start(None)
    if problem.offsets is None or not problem.fit_intercept:
        return start.loss
    empty = checked_matrix(np.zeros((problem.matrix.n_rows, 1)), options.n_threads).matrix
    null = replace(problem, matrix=empty, penalty=Penalty(0, 0))
    intercept = start.intercept - problem.offsets.mean(axis=0)
    return restating.finished(null, null.point(np.zeros(null.shape), intercept), options).point.loss


def _estimates(
    model: Model, columns: Integers, base: int, has_intercept: bool, **facts: Any
) -> Summary:
    table = np.vstack([model.intercept, model.coef.T[columns]])[0 if has_intercept else 1 :]
    outcomes = list(label_tuple(model.classes))
    rival = outcomes.pop(base)
    if len(outcomes) == 1:
        title = f"Logistic regression: {outcomes[0]!r} against {rival!r}"
        table = table[:, 0] * (1 - 2 * base)
    else:
        title = f"Softmax regression: each class against {rival!r}"
        table = np.delete(table, base, axis=1) - table[:, [base]]
    names = [INTERCEPT] * has_intercept + restating.names(model, columns)
    n_null_parameters = len(outcomes) * has_intercept
    return Summary(title, names, outcomes, table, n_null_parameters=n_null_parameters, **facts)
