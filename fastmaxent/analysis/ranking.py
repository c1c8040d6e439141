"""How well a score ranks one label's rows above the rest: one sort gives every threshold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.settings import within
from fastmaxent.core.types import Array, Floats
from fastmaxent.model.decisions import checked_costs


class Threshold(NamedTuple):
    """The result of predicting the label where its score is at least `threshold`."""

    threshold: float
    precision: float
    recall: float
    cost: float  # the mean for a row; without costs, the share of errors


@dataclass(frozen=True, eq=False)
class Ranking:
    """An entry for each distinct score of a positive row, descending. Counts are weighted.

    Between two of them a lower threshold adds only false alarms, so no best one lies there.
    """

    scores: Floats
    next_scores: Floats  # the highest of any row below that
    hits: Floats  # positive rows with at least that score
    false_alarms: Floats  # negative rows with at least that score
    false_above: Floats  # negative rows with a higher one
    n_negatives: float
    strictest: float  # a threshold that no row reaches, unless its probability is 1
    false_at_strictest: float

    @classmethod
    def of(
        cls, scores: Floats, is_positive: Array, weights: Floats | None, are_probabilities: bool
    ) -> Ranking:
        """Needs a positive row and a negative one, and no weight of zero."""
        positives, true = _tallied(scores, is_positive, weights)
        negatives, false = _tallied(scores, ~is_positive, weights)
        firsts = np.flatnonzero(np.append(True, positives[1:] != positives[:-1]))
        distinct = positives[firsts]
        below, upto = negatives.searchsorted(distinct), negatives.searchsorted(distinct, "right")
        floor, ceiling = (0.0, 1.0) if are_probabilities else (-np.inf, np.inf)
        lower = np.maximum(
            np.where(below, negatives[below - 1], floor), np.append(floor, distinct[:-1])
        )
        strictest = _between(max(positives[-1], negatives[-1]), ceiling)
        return cls(
            scores=distinct[::-1],
            next_scores=lower[::-1],
            hits=true[firsts[::-1]],
            false_alarms=false[below[::-1]],
            false_above=false[upto[::-1]],
            n_negatives=float(false[0]),
            strictest=strictest,
            false_at_strictest=float(false[negatives.searchsorted(strictest)]),
        )

    @property
    def precision(self) -> Floats:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def recall(self) -> Floats:
        return self.hits / self.hits[-1]

    @property
    def roc_auc(self) -> float:
        """The chance that a positive row outranks a negative one, a tie counting half."""
        outranking = np.diff(self.recall, prepend=0) @ (self.false_alarms + self.false_above)
        return float(1 - outranking / 2 / self.n_negatives)

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    def best_threshold(self, *, costs: Any = None, precision: float | None = None) -> Threshold:
        """That of least cost or, given a `precision`, of most recall with at least that.

        costs : (of a false alarm, of a miss), or `costs[true][predicted]`. By default (1, 1).
        """
        table = checked_goal(costs, precision, np.arange(2))
        hits, false_alarms = (
            np.append(0, self.hits),
            np.append(self.false_at_strictest, self.false_alarms),
        )
        counts = self.n_negatives - false_alarms, false_alarms, hits[-1] - hits, hits
        means = table.ravel() @ np.array(counts) / (self.n_negatives + hits[-1])
        if precision is not None:
            best = self._last_with(precision)
        else:
            best = int(means[1:].argmin())
            if self.strictest > self.scores[0] and means[0] < means[best + 1]:
                return Threshold(self.strictest, 0.0, 0.0, float(means[0]))
        threshold = _between(self.next_scores[best], self.scores[best])
        results = self.precision[best], self.recall[best], means[best + 1]
        return Threshold(threshold, *map(float, results))

    def _last_with(self, precision: float) -> int:
        enough = np.flatnonzero(self.precision >= precision - 1e-12)  # sums of weights are rounded
        if not len(enough):
            raise ValueError(
                f"No threshold reaches a precision of {precision:g} on these rows. "
                f"The most is {self.precision.max():.6g}."
            )
        return int(enough[-1])


def checked_goal(costs: Any, precision: float | None, classes: Array) -> Floats:
    """The costs, as `costs[true, predicted]`."""
    if precision is not None and costs is not None:
        raise ValueError("Give costs or a precision, not both.")
    if precision is not None and not within(precision, 0, 1):
        raise ValueError(f"precision must be a share, from 0 to 1, not {precision!r}.")
    table = checked_costs((1, 1) if costs is None else costs, classes)
    table = table if table.ndim == 2 else table[:, None] * (1 - np.eye(2))
    if (table < table.diagonal()[:, None]).any():
        raise ValueError(f"In costs, an error is cheaper than the right answer: {table.tolist()}.")
    return table


def _tallied(scores: Floats, chosen: Array, weights: Floats | None) -> tuple[Floats, Floats]:
    """The chosen scores, ascending, and the weight from each to the last, and then a zero."""
    scores = scores.compress(chosen)
    if weights is None:
        scores.sort()  # several times faster than finding the order
        return scores, np.arange(len(scores), -1.0, -1)
    order = scores.argsort()
    return scores[order], np.append(weights.compress(chosen)[order[::-1]].cumsum()[::-1], 0)


def _between(lower: float, upper: float) -> float:
    """Halfway, where rounding cannot move a row across."""
    middle = lower / 2 + upper / 2
    return float(middle if middle > lower else upper)
