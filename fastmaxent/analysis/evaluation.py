"""Measures a model on labelled rows."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import metrics

from fastmaxent.analysis.calibration import Calibration
from fastmaxent.analysis.goals import Goal, require_classes
from fastmaxent.analysis.label_sets import indicators
from fastmaxent.analysis.ranking import Ranking
from fastmaxent.analysis.report import Report, Scores
from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.model.decisions import label_tuple
from fastmaxent.model.model import Model
from fastmaxent.training.labels import label_array, number_classes, sample_weights

LEAST_PROBABILITY = np.finfo(np.float64).eps


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    costs: Any = None,
    precision: float | None = None,
) -> Report:
    """A Report of the model's decisions, of its ranking, and of its probabilities if it has any.

    model : a Model, whose decision rule is used, or a fitted classifier.
    X, y, sample_weight : as for `fit`. `y` may lack classes, and hold labels that are new.
    costs : of two classes, also find the threshold of least cost. As in `Model.with_decision`.
    precision : or find the threshold of most recall among those with at least this precision.
    """
    X = list(X) if isinstance(X, Iterator) else X  # it is read twice
    if isinstance(own := getattr(model, "model_", model), Model):
        require_classes(own)
        classes, has_probabilities = own.classes, own.has_probabilities
    else:
        classes, has_probabilities = model.classes_, hasattr(model, "predict_proba")
    predicted = model.predict(X)
    if not len(predicted) or y is None:
        raise ValueError("Evaluation needs at least one row, and its label.")
    is_multilabel = predicted.ndim == 2
    goal = Goal.of(costs, precision, classes, has_probabilities and not is_multilabel)
    scorer = "scores" if isinstance(model, Model) else "decision_function"
    scores = getattr(model, "predict_proba" if has_probabilities else scorer)(X)

    places = {label: place for place, label in enumerate(label_tuple(classes))}
    if is_multilabel:
        truth = indicators(y, len(predicted), places)
    else:
        truth = _numbered(label_array(y, len(predicted)), places)
        predicted = _numbered(predicted, places)
    return measured(list(places), truth, predicted, scores, has_probabilities, sample_weight, goal)


def measured(
    labels: list[Any],
    truth: Array,
    chosen: Array,
    scores: Floats,
    are_probabilities: bool,
    sample_weight: Any,
    goal: Goal | None,
) -> Report:
    """`truth` and `chosen` are places in `labels`, which start with the model's classes.

    With several labels a row they are masks, and `chosen` has columns only for those classes.
    """
    n_rows, weights = len(truth), None
    if sample_weight is not None:
        weights = sample_weights(sample_weight, n_rows)
        if not weights.any():
            raise ValueError("Every row's weight is zero, so there is nothing to evaluate.")
        truth, chosen, scores, weights = _rows(weights > 0, truth, chosen, scores, weights)
    n_classes = 2 if scores.ndim == 1 else scores.shape[1]
    has_known = truth[:, :n_classes].any() if truth.ndim == 2 else (truth < n_classes).any()
    if labels[n_classes:] and not has_known:
        raise ValueError(
            f"None of the labels, such as {labels[n_classes:][:5]}, "
            f"is among the model's classes, {labels[:n_classes][:20]}."
        )
    if truth.ndim == 2:
        facts = _set_decisions(truth, chosen, weights, labels)
        members = enumerate(truth.T[:n_classes])
        ranked: Any = ((k, scores[:, k], mask) for k, mask in members)
        judge = _set_probabilities
    else:
        facts = _class_decisions(truth, chosen, weights, labels)
        truth, scores, weights = _rows(truth < n_classes, truth, scores, weights)
        columns = scores.reshape(len(scores), -1).T
        places = [(1, columns[-1])] if n_classes == 2 else enumerate(columns)
        ranked = ((k, column, truth == k) for k, column in places)
        judge = _class_probabilities
    rankings = {
        labels[k]: Ranking.of(column, mask, weights, are_probabilities)
        for k, column, mask in ranked
        if mask.any() and not mask.all()
    }
    facts |= judge(truth, scores, weights) if are_probabilities else {}
    report = Report(n_rows=n_rows, unseen=labels[n_classes:], rankings=rankings, **facts)
    return report if goal is None else replace(report, best_threshold=goal.met(rankings))


def _rows(kept: Array, *arrays: Any) -> Any:
    return arrays if kept.all() else [None if part is None else part[kept] for part in arrays]


def _numbered(y: Array, places: dict[Any, int]) -> Integers:
    """Each label's place. A new label is given the next."""
    distinct, numbers = number_classes(y)
    found = [places.setdefault(label, len(places)) for label in label_tuple(distinct)]
    return np.array(found)[numbers]


def _class_decisions(
    truth: Integers, chosen: Integers, weights: Floats | None, labels: list[Any]
) -> dict[str, Any]:
    size = len(labels)
    require_memory(16 * size**2, f"A confusion matrix of {size:,} labels")
    confusion = np.bincount(truth * size + chosen, weights, size**2).reshape(size, size)
    true, predicted = np.nonzero(confusion)
    accuracy = float(confusion.trace() / confusion.sum())
    scores = _scores(true, predicted, confusion[true, predicted], labels)
    return {"accuracy": accuracy, "confusion": confusion, **scores}


def _set_decisions(
    truth: Array, chosen: Array, weights: Floats | None, labels: list[Any]
) -> dict[str, Any]:
    size = len(labels)
    outcomes = truth * np.uint8(2)  # places in a label's own 2 x 2 matrix
    outcomes[:, : chosen.shape[1]] += chosen.astype(np.uint8)
    confusion = np.array([np.bincount(column, weights, 4) for column in outcomes.T])
    is_right = ~((outcomes == 1) | (outcomes == 2)).any(axis=1)
    # A false alarm or a miss confuses the label with an extra one, which is not scored.
    own, extra = np.arange(size), np.full(size, size)
    cells = np.concatenate([extra, own, own]), np.concatenate([own, extra, own])
    return {
        "accuracy": float(np.average(is_right, weights=weights)),
        "confusion": confusion.reshape(size, 2, 2),
        **_scores(*cells, totals=confusion[:, 1:].T.ravel(), labels=labels),
    }


def _scores(truth: Integers, chosen: Integers, totals: Array, labels: list[Any]) -> dict[str, Any]:
    """Each cell of the confusion stands for all its rows, so these need no pass over them."""
    support, predictions = (
        np.bincount(places, totals, len(labels))[: len(labels)].astype(totals.dtype)
        for places in (truth, chosen)
    )
    used = np.flatnonzero(support + predictions)

    def scores(places: Integers, average: str | None = None) -> Any:
        if not len(used):  # no row has a label, or is given one
            return np.zeros(3 if average else (3, len(places)))
        with warnings.catch_warnings():
            # With few rows to a class, scikit-learn suspects a regression problem.
            warnings.filterwarnings("ignore", "The number of unique classes")
            return metrics.precision_recall_fscore_support(
                truth, chosen, labels=places, average=average, sample_weight=totals, zero_division=0
            )[:3]

    def average(kind: str) -> Scores:
        precision, recall, f1 = map(float, scores(used, kind))
        return Scores(precision, recall, f1, support.sum().item())

    each = map(Scores, *(part.tolist() for part in (*scores(np.arange(len(labels))), support)))
    per_class = dict(zip(labels, each, strict=True))
    return {"per_class": per_class, "micro": average("micro"), "macro": average("macro")}


def _class_probabilities(truth: Integers, p: Floats, weights: Floats | None) -> dict[str, Any]:
    if p.shape[1] == 2:
        return _of_events(p[:, 1], truth == 1, np.where(truth, p[:, 1], p[:, 0]), weights)
    rows, top = np.arange(len(p)), p.argmax(axis=1)
    of_truth = p[rows, truth]
    squares = np.einsum("ik,ik->i", p, p) - 2 * of_truth + 1
    facts = _of_events(p[rows, top], top == truth, of_truth, weights)
    return facts | {"brier_score": float(np.average(squares, weights=weights))}


def _set_probabilities(truth: Array, p: Floats, weights: Floats | None) -> dict[str, Any]:
    """Each label of each row is an event."""
    require_memory(48 * p.size, f"Evaluating {len(p):,} rows x {p.shape[1]:,} labels")
    weights = None if weights is None else weights.repeat(p.shape[1])
    happened, p = truth[:, : p.shape[1]].ravel(), p.ravel()
    return _of_events(p, happened, np.where(happened, p, 1 - p), weights)


def _of_events(
    p: Floats, happened: Array, of_truth: Floats, weights: Floats | None
) -> dict[str, Any]:
    losses = -np.log(of_truth.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
    return {
        "log_loss": float(np.average(losses, weights=weights)),
        "brier_score": float(np.average((p - happened) ** 2, weights=weights)),
        "calibration": Calibration.of(p, happened, weights),
    }
