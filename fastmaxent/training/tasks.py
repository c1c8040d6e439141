"""States a classifier's labels and options as problems for the engine."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.training.labels import checked_offsets, checked_targets, class_weights, weighed_rows
from fastmaxent.training.losses.band import BandLoss
from fastmaxent.training.losses.base import Loss
from fastmaxent.training.losses.crammer_singer import CrammerSinger
from fastmaxent.training.losses.log import LogLoss
from fastmaxent.training.losses.soft import SoftLoss
from fastmaxent.training.maxent.soft_labels import SoftLabels, checked_masses
from fastmaxent.training.multilabel import ONE_LABEL, is_multilabel, members_of
from fastmaxent.training.options import Options
from fastmaxent.training.preparation import Task

PAIR_BYTES = 4_000  # the least that one pair's weights and history take


class Statement(NamedTuple):
    classes: Array
    link: str
    tasks: list[Callable[[], Task]]
    rows: Integers | None  # those that count
    weights: Floats  # of those
    prior: Floats | None


def stated(y: Any, sample_weight: Any, offset: Any, options: Options, n_rows: int) -> Statement:
    if isinstance(y, SoftLabels):
        return _soft(y, sample_weight, offset, options, n_rows)
    if is_multilabel(y):
        return _each_label(y, sample_weight, offset, options, n_rows)
    targets = checked_targets(y, sample_weight, options.class_weight, n_rows)
    labels, weights, n_classes = targets.labels, targets.weights, len(targets.classes)
    way, is_log = options.multiclass, options.loss == "log"
    if way == "ovo" and n_classes > 2 and offset is not None:
        raise ValueError("An offset cannot be used with multiclass='ovo'.")
    offsets = checked_offsets(offset, (n_rows, 1 if n_classes == 2 else n_classes), targets.rows)

    def pair(first: int, second: int) -> Task:
        rows = np.flatnonzero((labels == first) | (labels == second))
        return Task(_binary(options.loss, labels[rows] == second, weights[rows]), rows)

    def against_rest(k: int) -> Task:
        own = None if offsets is None else offsets[:, [k]].copy()
        return Task(_binary(options.loss, labels == k, weights), offsets=own)

    tasks: list[Callable[[], Task]]
    link = way if is_log else "ovo-margin" if way == "ovo" else "margin"
    if way == "crammer_singer":
        tasks = [partial(Task, CrammerSinger(labels, weights, n_classes))]
    elif n_classes == 2:
        tasks = [partial(Task, _binary(options.loss, labels, weights), offsets=offsets)]
    elif way == "softmax":
        tasks = [partial(Task, LogLoss(labels, weights, n_classes), offsets=offsets)]
    elif way == "ovr":
        tasks = [partial(against_rest, k) for k in range(n_classes)]
    else:
        n_pairs = n_classes * (n_classes - 1) // 2
        require_memory(PAIR_BYTES * n_pairs, f"Fitting {n_pairs:,} pairs of classes")
        tasks = [partial(pair, *classes) for classes in combinations(range(n_classes), 2)]
    totals = np.bincount(labels, weights / weights.max())
    return Statement(targets.classes, link, tasks, targets.rows, weights, totals / totals.sum())


def _each_label(
    y: Any, sample_weight: Any, offset: Any, options: Options, n_rows: int
) -> Statement:
    if options.loss != "log":
        raise ValueError(ONE_LABEL)
    if options.grouped or options.max_nonzero is not None:
        raise ValueError(
            "Each of several labels is fitted alone, so grouped and max_nonzero cannot be used. "
            "Use l1_ratio for sparse weights."
        )
    members = members_of(y, n_rows)
    rows, weights = weighed_rows(sample_weight, n_rows)
    n_labels = len(members.classes)
    offsets = checked_offsets(offset, (n_rows, n_labels), rows)
    order = np.argsort(members.labels, kind="stable")
    bounds = members.labels[order].searchsorted(np.arange(n_labels + 1))

    def present(k: int) -> Task:
        labels = np.zeros(n_rows, np.int32)
        labels[members.rows[order[bounds[k] : bounds[k + 1]]]] = 1
        labels, costs = labels if rows is None else labels[rows], weights
        if options.class_weight is not None:
            costs = costs * class_weights(options.class_weight, np.arange(2), labels, costs)[labels]
            if not costs.all():
                raise ValueError("With several labels a row, class_weight must be above zero.")
        own = None if offsets is None else offsets[:, [k]].copy()
        return Task(LogLoss(labels, costs, 2), offsets=own)

    tasks: list[Callable[[], Task]] = [partial(present, k) for k in range(n_labels)]
    return Statement(members.classes, "multilabel", tasks, rows, weights, None)


def _soft(
    y: SoftLabels, sample_weight: Any, offset: Any, options: Options, n_rows: int
) -> Statement:
    classes, masses = checked_masses(y, sample_weight, options.class_weight, n_rows)
    n_classes, totals = len(classes), masses.sum(axis=0)
    if options.multiclass != "softmax" and n_classes > 2:
        raise ValueError(f"Soft labels need multiclass='softmax', not {options.multiclass!r}.")
    rows, weights = weighed_rows(masses.sum(axis=1), n_rows)
    loss: Loss
    # With few shares, a row is simply listed once for each, which suits every solver.
    if np.count_nonzero(masses) <= 2 * len(weights):
        rows, labels = np.nonzero(masses)
        loss = LogLoss(labels.astype(np.int32), weights := masses[rows, labels], n_classes)
    else:
        shares = (masses if rows is None else masses[rows]) / weights[:, None]
        loss = SoftLoss(shares.argmax(axis=1).astype(np.int32), weights, n_classes, shares)
    task = partial(Task, loss, offsets=checked_offsets(offset, (n_rows, loss.width), rows))
    return Statement(classes, "softmax", [task], rows, weights, totals / totals.sum())


def _binary(name: str, is_positive: Array, costs: Floats) -> Loss:
    labels = is_positive.astype(np.int32, copy=False)
    if name == "log":
        return LogLoss(labels, costs, 2)
    if name == "squared":
        return BandLoss.around(2.0 * labels - 1, 0, costs, squared=True)
    return BandLoss.hinge(labels, costs, squared=name == "squared_hinge")
