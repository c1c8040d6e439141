"""`fastmaxent evaluate` for the models without classes: those of candidates, and regressions."""

from contextlib import closing
from typing import Any

import numpy as np

from fastmaxent.cli import labels
from fastmaxent.cli.scoring import Scorer
from fastmaxent.core.types import Floats

Figures = dict[str, float | None]


def of_candidates(scorer: Scorer) -> Figures:
    """A group in which nothing was chosen is a miss, and has no loss."""
    parts = []
    with closing(scorer.contests()) as contests:
        for contest in contests:
            groups = contest.groups
            counts, scores = groups.arranged(contest.counts), groups.arranged(contest.scores)
            owners = np.arange(len(groups)).repeat(groups.sizes)
            ranks = np.arange(1, len(scores) + 1) - groups.bounds[owners]
            is_chosen = counts[np.lexsort((-scores, owners))] > 0
            reciprocals = np.maximum.reduceat(is_chosen / ranks, groups.bounds[:-1])
            losses = -groups.totals(counts * groups.softmax(scores, logarithms=True))
            totals = groups.totals(counts)
            parts.append([groups.sizes, contest.weights, totals, reciprocals, losses])
    sizes, weights, totals, reciprocals, losses = _joined(scorer, parts)
    shares = _shares(weights)
    return {
        "n_rows": int(sizes.sum()),
        "n_groups": len(sizes),
        "n_without_choice": int(np.count_nonzero(totals == 0)),
        "accuracy": float(shares @ (reciprocals == 1)),
        "mean_reciprocal_rank": float(shares @ reciprocals),
        "log_loss": float(shares @ losses / (shares @ totals)) if shares @ totals else None,
    }


def of_regression(scorer: Scorer) -> Figures:
    parts = []
    with closing(scorer.batches()) as batches:
        for batch in batches:
            weights = np.ones(len(batch)) if batch.weights is None else batch.weights
            parts.append([labels.numbers(batch), scorer.scores(batch), weights])
    truth, predicted, weights = _joined(scorer, parts)
    shares, errors = _shares(weights), predicted - truth
    squared, variance = float(shares @ errors**2), float(shares @ (truth - shares @ truth) ** 2)
    return {
        "n_rows": len(truth),
        "mean_squared_error": squared,
        "mean_absolute_error": float(shares @ np.abs(errors)),
        "r_squared": 1 - squared / variance if np.ptp(truth[shares > 0]) else None,
    }


def _joined(scorer: Scorer, parts: list[list[Any]]) -> Floats:
    if not parts:
        raise ValueError(f"{', '.join(scorer.paths)}: there are no rows to evaluate")
    return np.hstack(parts)


def _shares(weights: Floats) -> Floats:
    if not weights.any():
        raise ValueError("every row's weight is zero, so there is nothing to evaluate")
    return weights / weights.sum()
