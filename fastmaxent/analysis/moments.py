"""Each feature's observed and expected total. A maximum-entropy fit makes the two agree."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fastmaxent.analysis.restating import checked_rows
from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.csr import is_sparse
from fastmaxent.core.machine import require_memory
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.types import Floats
from fastmaxent.model.decisions import label_tuple, place_of
from fastmaxent.model.model import Model
from fastmaxent.training import products
from fastmaxent.training.labels import (
    checked_amounts,
    checked_offsets,
    label_array,
    number_classes,
    sample_weights,
)
from fastmaxent.training.maxent.candidates import checked_choices
from fastmaxent.training.multilabel import is_multilabel, members_of


class Moments(NamedTuple):
    """Both have the shape of `coef_`. With a penalty, they differ by its slope over C."""

    observed: Floats
    expected: Floats


def of_choices(
    model: Model, X: Any, y: Any, groups: Any, sample_weight: Any, offset: Any, n_threads: int
) -> Moments:
    """Over the groups that have a gold candidate."""
    matrix = checked_rows(model, X, n_threads).matrix
    choices = checked_choices(y, groups, sample_weight, offset, matrix.n_rows)
    if choices.groups.rows is not None:
        matrix = matrix.take(choices.groups.rows)
    scores = _scores(model, matrix)[:, 0] + (0 if choices.offsets is None else choices.offsets)
    shares = choices.targets, choices.groups.softmax(scores)
    return Moments(*(_totals(matrix, choices.costs, part[:, None])[0] for part in shares))


def of_classes(
    model: Model, X: Any, y: Any, sample_weight: Any, offset: Any, n_threads: int
) -> Moments:
    """`y` has a label for each row, or a column of shares for each class."""
    if model.link not in ("logistic", "softmax", "ovr", "multilabel"):
        raise ValueError(f"Moments need a score for each class, unlike the {model.link} link.")
    matrix, width = checked_rows(model, X, n_threads).matrix, len(model.intercept)
    shape = matrix.n_rows, len(model.classes)
    require_memory(16 * width * model.n_features + 24 * shape[0] * shape[1], "Summing the moments")
    observed, weights = _shares(model, y, shape), sample_weights(sample_weight, shape[0])
    scores = _scores(model, matrix)
    if (offsets := checked_offsets(offset, scores.shape, None)) is not None:
        scores += offsets
    expected = special.softmax(scores, axis=1) if model.link == "softmax" else special.expit(scores)
    if model.link != "multilabel":
        expected *= observed.sum(axis=1, keepdims=True)
    return Moments(*(_totals(matrix, weights, part[:, -width:]) for part in (observed, expected)))


def _shares(model: Model, y: Any, shape: tuple[int, int]) -> Floats:
    shares = np.zeros(shape)
    if is_sparse(y) or len(getattr(y, "shape", ())) == 2:
        return checked_amounts(y.toarray() if is_sparse(y) else y, "y", shape)
    if is_multilabel(y):
        members = members_of(y, shape[0])
        classes, rows, labels = members.classes, members.rows, members.labels
    else:
        (classes, labels), rows = number_classes(label_array(y, shape[0])), np.arange(shape[0])
    places = np.array([place_of(label, model.classes) for label in label_tuple(classes)], int)
    shares[rows, places[labels]] = 1
    return shares


def _scores(model: Model, matrix: Matrix) -> Floats:
    return matrix.scores(np.ascontiguousarray(model.coef.T, np.float64), model.intercept)


def _totals(matrix: Matrix, weights: Floats, shares: Floats) -> Floats:
    with single_threaded_blas(), np.errstate(under="ignore"):
        weights, shares = np.ascontiguousarray(weights), np.ascontiguousarray(shares)
        return products.gradient(matrix, weights, shares).T
