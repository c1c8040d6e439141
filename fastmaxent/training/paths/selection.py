"""Cross-validation: a path in each fold, on threads, until the held-out score has turned.

A fold is made when its turn comes and dropped after it, so memory follows the threads.
"""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.threads import Jobs
from fastmaxent.core.types import Floats
from fastmaxent.training.driver import Status
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.paths.grid import Grid, Span
from fastmaxent.training.paths.path import path
from fastmaxent.training.preparation import Prepared, Solution
from fastmaxent.training.progress import reporter

# A curve has turned if so many last scores are all this share below its best. A fold looks further
# than the mean of the folds, so that it is seldom called back.
FOLD_TURN, MEAN_TURN = (3, 0.03), (2, 0.01)


class Fold(NamedTuple):
    prepared: Prepared  # the training rows
    score: Callable[[Solution], float]  # on the held-out rows; higher is better


class Curves(NamedTuple):
    """The arrays are folds x l1_ratios x Cs, and NaN where a path had ended."""

    scores: Floats
    gaps: Floats
    status: Status  # the worst

    def choice(self, one_standard_error: bool) -> tuple[int, int]:
        """The places of the best l1_ratio and C. A tie goes to the smaller C."""
        means = self.scores.mean(axis=0)
        if np.isnan(means).all():
            raise ValueError("No C has a score in every fold: the scorer returned NaN.")
        place, ratio = divmod(int(np.nanargmax(means.T)), len(means))
        if one_standard_error and len(own := self.scores[:, ratio, place]) > 1:
            error = own.std(ddof=1) / math.sqrt(len(own))
            place = int(np.argmax(means[ratio] >= means[ratio, place] - error))
        return ratio, place


def cross_validate(
    folds: Sequence[Callable[[Options], Fold]], grid: Grid, options: Options
) -> Curves:
    """Each fold is made with the options that its path gets."""
    shape = len(folds), len(grid.spans), len(grid.Cs)
    scores, gaps = np.full((2, *shape), np.nan)
    lengths, statuses = np.zeros(shape[:2], int), {Status.CONVERGED}
    wanted = np.array([span.least for span in grid.spans])
    jobs, lock = Jobs(options.n_threads), threading.Lock()
    n_threads = max(1, options.n_threads // len(folds))
    each = replace(options, C=grid.Cs[-1], n_threads=n_threads, verbose=False, callback=None)

    def report(progress: Progress) -> bool:
        with lock:
            show(progress)
        return jobs.has_failed

    def extend(k: int) -> None:
        behind = np.flatnonzero(lengths[k] < wanted)
        if not len(behind):
            return
        prepared, score = folds[k](each)
        for r in behind:
            span = grid.spans[r]
            Cs, own = grid.Cs[lengths[k, r] : span.most], replace(each, l1_ratio=span.l1_ratio)
            for solution in path(prepared, Cs, own, report):
                if jobs.has_failed:
                    return
                n = lengths[k, r] = lengths[k, r] + 1
                scores[k, r, n - 1], gaps[k, r, n - 1] = score(solution), solution.history[-1].gap
                statuses.add(solution.status)
                if n >= wanted[r] and _has_turned(scores[k, r, :n], *FOLD_TURN):
                    break

    n_fits = len(folds) * sum(span.most for span in grid.spans)
    with single_threaded_blas(), reporter(replace(options, callback=None), n_fits) as show:
        while (lengths < wanted).any():
            jobs.map(extend, len(folds))
            for r, span in enumerate(grid.spans):
                wanted[r] = _length_wanted(scores[:, r], lengths[:, r], span)
    for r, length in enumerate(wanted):
        scores[:, r, length:] = gaps[:, r, length:] = np.nan
    return Curves(scores, gaps, max(statuses, key=lambda status: status.value))


def _length_wanted(scores: Floats, lengths: Floats, span: Span) -> int:
    """Of every fold's path."""
    common = int(lengths.min())
    if _has_turned(scores[:, :common].mean(axis=0), *MEAN_TURN):
        return common
    return min(max(int(lengths.max()), common + FOLD_TURN[0]), span.most)


def _has_turned(scores: Floats, n_last: int, share: float) -> bool:
    best = scores.max()
    return bool(scores[-n_last:].max() < best - share * abs(best))
