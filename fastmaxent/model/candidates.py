"""The candidates link: rows compete within a group, by the softmax of their scores."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.csr import is_sparse
from fastmaxent.core.groups import checked_groups
from fastmaxent.core.machine import thread_count
from fastmaxent.core.types import Floats, Integers
from fastmaxent.model.inputs import matrix_of
from fastmaxent.model.scoring import Scoring


class Ranker:
    def __init__(self, scoring: Scoring) -> None:
        self.scoring, self.score_one = scoring, scoring.scorer.predict_one

    def best(self, X: Any, groups: Any, offset: Any, n_jobs: int | None) -> Integers:
        scores = _with_offset(self._scores(X, n_jobs), offset)
        found = checked_groups(groups, len(scores))
        return found.row_at(found.best(found.arranged(scores), thread_count(n_jobs)))

    def probabilities(
        self, X: Any, groups: Any, offset: Any, n_jobs: int | None, logarithms: bool
    ) -> Floats:
        scores = _with_offset(self._scores(X, n_jobs), offset)
        found = checked_groups(groups, len(scores))
        arranged = found.softmax(found.arranged(scores), logarithms, thread_count(n_jobs))
        return found.restored(arranged)

    def best_of_one(self, candidates: Any, offset: Any = None) -> int:
        return int(self._scores_of_one(candidates, offset).argmax())

    def probabilities_of_one(self, candidates: Any, offset: Any = None) -> Floats:
        return kernels.segments.softmax_one(self._scores_of_one(candidates, offset))

    def rank(self, candidates: Any, offset: Any) -> tuple[Integers, Floats]:
        scores = self._scores_of_one(candidates, offset)
        order = (-scores).argsort(kind="stable")
        return order, kernels.segments.softmax_one(scores)[order]

    def _scores(self, X: Any, n_jobs: int | None) -> Floats:
        return self.scoring.batch(X, n_jobs, 1, "scores")[0][:, 0]

    def _scores_of_one(self, candidates: Any, offset: Any) -> Floats:
        if isinstance(candidates, (list, tuple)):
            scores = np.fromiter(map(self.score_one, candidates), np.float64, len(candidates))
        elif hasattr(candidates, "shape"):
            scores = self._scores_of_matrix(candidates)
        else:
            kind = type(candidates).__name__
            raise ValueError(f"Candidates come as a list or a matrix of rows, not as a {kind}.")
        if not len(scores):
            raise ValueError("There are no candidates to choose among.")
        return _with_offset(scores, offset)

    def _scores_of_matrix(self, X: Any) -> Floats:
        """One call of the kernel if X needs no map and has no names. A batch words any fault."""
        if (type(X) is np.ndarray and self.scoring.features is None) or is_sparse(X):
            matrix = matrix_of(X, 1)
            scores = np.empty(matrix.n_rows)
            if self.scoring.scorer.score(matrix, 0, len(scores), scores=scores):
                return scores
        return self._scores(X, 1)


def _with_offset(scores: Floats, offset: Any) -> Floats:
    if offset is None:
        return scores
    offsets = np.asarray(offset, np.float64)
    if offsets.shape != scores.shape:
        raise ValueError(f"There are {len(scores)} rows, but offset has shape {offsets.shape}.")
    if not (is_finite := np.isfinite(scores := scores + offsets)).all():
        row = is_finite.argmin()
        raise ValueError(f"offset has {offsets[row]} in row {row}; an offset must be finite.")
    return scores
