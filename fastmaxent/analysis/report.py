"""The result of an evaluation, as text and as a dict."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.analysis.calibration import Calibration
from fastmaxent.analysis.ranking import Ranking, Threshold
from fastmaxent.core.display import aligned
from fastmaxent.core.types import Array

WIDEST_MATRIX = 12  # beyond this many labels, only the commonest errors are printed
ERRORS_SHOWN = 10


class Scores(NamedTuple):
    """Of one label, or an average. `support` is the number of its rows, or their weight."""

    precision: float
    recall: float
    f1: float
    support: float


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """How well a model did on labelled rows. Print it, or take `to_dict()`.

    Attributes
    ----------
    n_rows, accuracy
    log_loss, brier_score, calibration : None without probabilities.
    rankings : the Ranking of `classes[1]`, or of each class that some rows have and some lack.
    roc_auc, average_precision : their means; None if there is none.
    best_threshold : the Threshold for the given costs or precision, or None.
    per_class : the Scores of each label: the model's classes, and then the `unseen`.
    micro, macro : their averages, over the labels that occur or are predicted.
    confusion : `confusion[true, predicted]`, in the order of `labels`. With several labels a
        row, `confusion[label, true, predicted]`, and `accuracy` asks for all of a row's labels.
    unseen : the labels that are not among the model's classes. They count as errors, and are left
        out of the figures for probabilities and rankings.
    """

    n_rows: int
    accuracy: float
    per_class: dict[Any, Scores]
    micro: Scores
    macro: Scores
    confusion: Array
    unseen: list[Any]
    rankings: dict[Any, Ranking]
    log_loss: float | None = None
    brier_score: float | None = None
    calibration: Calibration | None = None
    best_threshold: Threshold | None = None

    @property
    def roc_auc(self) -> float | None:
        return _mean([ranking.roc_auc for ranking in self.rankings.values()])

    @property
    def average_precision(self) -> float | None:
        return _mean([ranking.average_precision for ranking in self.rankings.values()])

    @property
    def is_multilabel(self) -> bool:
        return self.confusion.ndim == 3

    @property
    def used(self) -> Array:
        """The places of the labels that occur or are predicted."""
        if self.is_multilabel:
            return np.flatnonzero(self.confusion.reshape(-1, 4)[:, 1:].any(axis=1))
        return np.flatnonzero(self.confusion.any(axis=0) | self.confusion.any(axis=1))

    @property
    def labels(self) -> list[Any]:
        return list(self.per_class)

    def to_dict(self) -> dict[str, Any]:
        """The same facts, in types that JSON holds."""
        calibration = self.calibration and {
            "error": self.calibration.error,
            "bins": [part._asdict() for part in self.calibration.bins],
        }
        return {
            "n_rows": self.n_rows,
            "accuracy": self.accuracy,
            "log_loss": self.log_loss,
            "roc_auc": self.roc_auc,
            "average_precision": self.average_precision,
            "brier_score": self.brier_score,
            "calibration": calibration,
            "best_threshold": self.best_threshold and self.best_threshold._asdict(),
            "micro": self.micro._asdict(),
            "macro": self.macro._asdict(),
            "per_class": [
                {"label": plain_label(label), **scores._asdict()}
                for label, scores in self.per_class.items()
            ],
            "labels": list(map(plain_label, self.labels)),
            "confusion": self.confusion.tolist(),
            "unseen": list(map(plain_label, self.unseen)),
        }

    def __repr__(self) -> str:
        used, errors = self.used, ""
        if not self.is_multilabel:
            errors = self._matrix(used) if len(used) <= WIDEST_MATRIX else self._commonest_errors()
        parts = self._summary(), self._scores(used), errors, self._threshold(), self._unseen_note()
        return "\n\n".join(filter(None, parts))

    def _summary(self) -> str:
        figures = {
            "exact matches" if self.is_multilabel else "accuracy": self.accuracy,
            "ROC-AUC": self.roc_auc,
            "average precision": self.average_precision,
        }
        if self.calibration is not None:
            figures["log loss"], figures["Brier score"] = self.log_loss, self.brier_score
            figures["calibration error"] = self.calibration.error
        rows = [(name, "undefined" if x is None else f"{x:.4f}") for name, x in figures.items()]
        return aligned([("rows", f"{self.n_rows:,}"), *rows])

    def _scores(self, used: Array) -> str:
        every = list(self.per_class.items())
        entries = [every[place] for place in used]
        entries += [("micro average", self.micro), ("macro average", self.macro)]
        rows = [
            (name, *(f"{share:.4f}" for share in scores[:3]), _amount(scores.support))
            for name, scores in entries
        ]
        kind = "label" if self.is_multilabel else "class"
        return aligned([(kind, "precision", "recall", "F1", "support"), *rows])

    def _matrix(self, used: Array) -> str:
        labels = self.labels
        rows = [(labels[true], *map(_amount, self.confusion[true, used])) for true in used]
        return aligned([("true \\ predicted", *(labels[place] for place in used)), *rows])

    def _commonest_errors(self) -> str:
        labels, cells = self.labels, np.argwhere(self.confusion)
        cells = cells[cells[:, 0] != cells[:, 1]]
        commonest = np.argsort(-self.confusion[*cells.T], kind="stable")[:ERRORS_SHOWN]
        rows = [(labels[t], labels[p], _amount(self.confusion[t, p])) for t, p in cells[commonest]]
        return aligned([("true", "predicted", "commonest errors"), *rows], left=2) if rows else ""

    def _threshold(self) -> str:
        if (best := self.best_threshold) is None:
            return ""
        head = f"best threshold for {self.labels[1]}", "precision", "recall", "mean cost"
        # It is printed whole, to be copied: rounding could move rows across it.
        return aligned([head, (best.threshold, *(f"{figure:.4f}" for figure in best[1:]))])

    def _unseen_note(self) -> str:
        if not self.unseen:
            return ""
        more = f" and {len(self.unseen) - 5:,} more" if len(self.unseen) > 5 else ""
        return (
            f"The model never saw {', '.join(map(repr, self.unseen[:5]))}{more}. Those rows count "
            "as errors, and only decisions are measured for those labels."
        )


def plain_label(label: Any) -> Any:
    """A label that JSON can hold."""
    return label if isinstance(label, str | int | float) else str(label)


def _mean(figures: list[float]) -> float | None:
    return sum(figures) / len(figures) if figures else None


def _amount(weight: float) -> str:
    return f"{weight:,.0f}" if weight % 1 == 0 or weight >= 1e5 else f"{weight:,.5g}"
