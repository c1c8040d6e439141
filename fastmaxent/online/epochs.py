"""Shuffled passes over rows that are in memory, with early stopping."""

import math

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.checks import require_entries
from fastmaxent.model.model import Model
from fastmaxent.online.batch import Batch
from fastmaxent.online.learner import Learner
from fastmaxent.online.state import unpacked

PATIENCE = 2  # passes without a better held-out loss


def learn_epochs(learner: Learner, batch: Batch, seed: int) -> tuple[int, list[float]]:
    """Returns the passes that are in the result, and the held-out loss after each that was made."""
    parameters, random = learner.parameters, np.random.default_rng(seed % 2**64)
    require_entries(batch.matrix)
    if not batch.weights.all():
        batch = batch.take(np.flatnonzero(batch.weights))
    # All classes join at once, since one may have only held-out rows.
    classes = batch.classes[np.bincount(batch.labels, minlength=len(batch.classes)) > 0]
    held = None
    if parameters.early_stopping:
        batch, held = _split(batch, parameters.validation_fraction, random)
    losses: list[float] = []
    best, n_passes = None, 0
    for epoch in range(1, parameters.epochs + 1):
        if epoch > 1:
            learner.repeat()
        learner.learn(batch.take(random.permutation(batch.n_rows)), classes)
        if held is None:
            n_passes = epoch
            continue
        losses.append(_mean_loss(learner.model(), held))
        if losses[-1] < min(losses[:-1], default=math.inf):
            best, n_passes = (learner.rule, learner.state.packed()), epoch
        elif epoch - n_passes >= PATIENCE:
            break
    if best is not None:
        learner.rule, learner.state = best[0], unpacked(best[1])
    return n_passes, losses


def _split(batch: Batch, fraction: float, random: np.random.Generator) -> tuple[Batch, Batch]:
    n_held = math.ceil(fraction * batch.n_rows)
    if n_held >= batch.n_rows:
        raise ValueError(
            f"validation_fraction={fraction} of {batch.n_rows} sample(s) leaves none to learn."
        )
    order = random.permutation(batch.n_rows)
    return batch.take(order[n_held:]), batch.take(np.sort(order[:n_held]))


def _mean_loss(model: Model, batch: Batch) -> float:
    matrix = batch.matrix if model.column_map is None else model.column_map.apply(batch.matrix)
    scores = matrix.scores(np.asarray(model.weights, np.float64), model.intercept)
    labels = model.classes.searchsorted(batch.classes).astype(np.int32)[batch.labels]
    total = kernels.losses.evaluate(labels, batch.weights, scores, np.empty_like(scores))
    return float(total / batch.weights.sum())
