"""Measures a model on labelled rows, with scikit-learn's metrics."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import metrics

from fastmaxent.analysis.report import Report, Scores
from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.model.decisions import label_tuple
from fastmaxent.model.model import Model
from fastmaxent.training.labels import label_array, number_classes, sample_weights


def evaluate(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Report:
    """Accuracy, precision, recall, F1, log loss, ROC-AUC and the confusion matrix.

    model : a Model, whose decision rule is used, or a fitted classifier with `predict_proba`.
    X, y, sample_weight : as for `fit`. `y` may lack classes, and hold labels that are new.
    """
    X = list(X) if isinstance(X, Iterator) else X  # it is read twice
    predicted, probabilities = model.predict(X), model.predict_proba(X)
    classes = model.classes if isinstance(model, Model) else model.classes_
    if not len(predicted) or y is None:
        raise ValueError("Evaluation needs at least one row, and its label.")
    places = {label: place for place, label in enumerate(label_tuple(classes))}
    truth, chosen = _numbered(label_array(y, len(predicted)), places), _numbered(predicted, places)
    return measured(list(places), truth, chosen, probabilities, sample_weight)


def measured(
    labels: list[Any], truth: Integers, chosen: Integers, probabilities: Floats, sample_weight: Any
) -> Report:
    """`truth` and `chosen` are places in `labels`, which start with the model's classes."""
    n_rows, n_classes = probabilities.shape
    known = truth < n_classes
    if not known.any():
        raise ValueError(
            f"None of the labels, such as {labels[n_classes:][:5]}, "
            f"is among the model's classes, {labels[:n_classes][:20]}."
        )
    weights = sample_weights(sample_weight, n_rows)
    if not weights.any():
        raise ValueError("Every row's weight is zero, so there is nothing to evaluate.")
    weights = weights.astype(np.int64) if sample_weight is None else weights
    require_memory(16 * len(labels) ** 2, f"A confusion matrix of {len(labels):,} labels")
    scored = np.flatnonzero(known & (weights > 0))
    with warnings.catch_warnings():
        # With few rows to a class, scikit-learn suspects a regression problem.
        warnings.filterwarnings("ignore", "The number of unique classes")
        return Report(
            n_rows=n_rows,
            log_loss=_log_loss(probabilities[scored, truth[scored]], weights[scored]),
            roc_auc=_roc_auc(truth[scored], probabilities, scored, weights[scored]),
            unseen=labels[n_classes:],
            **_decision_metrics(truth, chosen, weights, labels),
        )


def _numbered(y: Array, places: dict[Any, int]) -> Integers:
    """Each label's place. A new label is given the next."""
    distinct, numbers = number_classes(y)
    found = [places.setdefault(label, len(places)) for label in label_tuple(distinct)]
    return np.array(found)[numbers]


def _decision_metrics(
    truth: Integers, chosen: Integers, weights: Array, labels: list[Any]
) -> dict[str, Any]:
    every = np.arange(len(labels))
    confusion = metrics.confusion_matrix(truth, chosen, labels=every, sample_weight=weights)
    # Each cell stands for all its rows, so the other metrics need no pass over them.
    cells = np.nonzero(confusion)
    totals, support = confusion[cells], confusion.sum(axis=1)

    def scores(**how: Any) -> Any:
        return metrics.precision_recall_fscore_support(
            *cells, sample_weight=totals, zero_division=0, **how
        )[:3]

    def average(kind: str) -> Scores:
        precision, recall, f1 = map(float, scores(average=kind))
        return Scores(precision, recall, f1, support.sum().item())

    each = map(Scores, *(column.tolist() for column in (*scores(labels=every), support)))
    return {
        "accuracy": float(metrics.accuracy_score(*cells, sample_weight=totals)),
        "per_class": dict(zip(labels, each, strict=True)),
        "micro": average("micro"),
        "macro": average("macro"),
        "confusion": confusion,
    }


def _log_loss(of_truth: Floats, weights: Array) -> float | None:
    """Only the true class's probability counts, which spares an array of rows x classes."""
    if not len(of_truth):
        return None
    ones = np.ones(len(of_truth), np.int8)
    return float(metrics.log_loss(ones, of_truth, sample_weight=weights, labels=[0, 1]))


def _roc_auc(
    truth: Integers, probabilities: Floats, rows: Integers, weights: Array
) -> float | None:
    """With more than two classes, the mean over those that occur, each against the rest."""
    present = np.unique(truth)
    if len(present) < 2:
        return None
    areas = [
        metrics.roc_auc_score(truth == k, probabilities[rows, k], sample_weight=weights)
        for k in (present if probabilities.shape[1] > 2 else [1])
    ]
    return float(np.mean(areas))
