"""What a score is made of."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.display import printable
from fastmaxent.core.types import Array, Floats
from fastmaxent.model.inputs import model_fault

SHOWN = 10


class Explanation(NamedTuple):
    """`score = intercept + contributions.sum()`, with the largest contribution in size first."""

    label: Any
    score: float
    intercept: float
    features: Array  # names if the model has them, otherwise columns
    values: Floats
    contributions: Floats

    def __str__(self) -> str:
        whose = "" if self.label is None else f" of {self.label!r}"
        lines = [f"{self.score:+12.4f}  score{whose}"]
        lines.append(f"{self.intercept:+12.4f}  intercept")
        parts = self.contributions[:SHOWN], self.features, self.values
        lines += [f"{c:+12.4f}  {printable(f)} = {x:g}" for c, f, x in zip(*parts, strict=False)]
        if len(rest := self.contributions[SHOWN:]):
            lines.append(f"{rest.sum():+12.4f}  {len(rest):,} more")
        return "\n".join(lines)


def terms(
    scorer: Any, row: Array | tuple[Array, Array], width: int
) -> tuple[Array, Floats, Floats]:
    """The distinct columns of a sound row, their values, and their weights for each score."""
    columns, values = row if isinstance(row, tuple) else (np.arange(len(row)), row)
    columns, places = np.unique(columns, return_inverse=True)
    values = np.bincount(places, values, len(columns)).astype(np.float64)
    columns, values = columns[values != 0], values[values != 0]
    weights = np.zeros((len(columns), width))
    for column, out in zip(columns.tolist(), weights, strict=True):
        scorer.weights_of(column, out)
    if not np.isfinite(weights).all():
        raise model_fault()
    return columns, values, weights
