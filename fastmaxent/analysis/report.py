"""The result of an evaluation, as text and as a dict."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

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
    log_loss, roc_auc : over the rows whose label the model knows; None where undefined.
    per_class : the Scores of each label: the model's classes, and then the `unseen`.
    micro, macro : their averages, over the labels that occur or are predicted.
    confusion : `confusion[true, predicted]`, in the order of `labels`.
    unseen : the labels that are not among the model's classes. Their rows count as errors.
    """

    n_rows: int
    accuracy: float
    log_loss: float | None
    roc_auc: float | None
    per_class: dict[Any, Scores]
    micro: Scores
    macro: Scores
    confusion: Array
    unseen: list[Any]

    @property
    def labels(self) -> list[Any]:
        return list(self.per_class)

    def to_dict(self) -> dict[str, Any]:
        """The same facts, in types that JSON holds."""
        return {
            "n_rows": self.n_rows,
            "accuracy": self.accuracy,
            "log_loss": self.log_loss,
            "roc_auc": self.roc_auc,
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
        used = np.flatnonzero(self.confusion.any(axis=0) | self.confusion.any(axis=1))
        errors = self._matrix(used) if len(used) <= WIDEST_MATRIX else self._commonest_errors()
        parts = self._summary(), self._scores(used), errors, self._unseen_note()
        return "\n\n".join(filter(None, parts))

    def _summary(self) -> str:
        figures = {"accuracy": self.accuracy, "log loss": self.log_loss, "ROC-AUC": self.roc_auc}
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
        return aligned([("class", "precision", "recall", "F1", "support"), *rows])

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

    def _unseen_note(self) -> str:
        if not self.unseen:
            return ""
        more = f" and {len(self.unseen) - 5:,} more" if len(self.unseen) > 5 else ""
        return (
            f"The model never saw {', '.join(map(repr, self.unseen[:5]))}{more}. Those rows count "
            "as errors, and are left out of log loss and ROC-AUC."
        )


def plain_label(label: Any) -> Any:
    """A label that JSON can hold."""
    return label if isinstance(label, str | int | float) else str(label)


def _amount(weight: float) -> str:
    return f"{weight:,.0f}" if weight % 1 == 0 or weight >= 1e5 else f"{weight:,.5g}"
