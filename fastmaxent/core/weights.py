"""Weights of shape (columns, width): a plain array, or sparse when most are zero.

They are float64, except in a model that was saved as float32.
"""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from fastmaxent.core.types import Floats, Integers


@dataclass(frozen=True, eq=False)
class SparseWeights:
    """Column j has `values[bounds[j]:bounds[j + 1]]`, for those places of `classes`."""

    bounds: Integers
    classes: Integers
    values: Floats
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bounds) - 1, self.width

    def check(self) -> None:
        """A mapped file's arrays are unverified, and the training kernels trust theirs."""
        bounds, classes = self.bounds, self.classes
        if bounds[0] != 0 or bounds[-1] != len(classes) or (bounds[1:] < bounds[:-1]).any():
            raise ValueError("The model is damaged: its sparse weights' bounds are out of order.")
        if not 0 <= classes.min(initial=0) <= classes.max(initial=0) < self.width:
            raise ValueError("The model is damaged: a sparse weight names an unknown class.")


Weights: TypeAlias = Floats | SparseWeights


def from_entries(
    columns: Integers, classes: Integers, values: Floats, shape: tuple[int, int]
) -> Weights:
    """With one score a row, an array is both smaller and faster."""
    if shape[1] == 1:
        weights = np.zeros(shape)
        weights[columns, 0] = values
        return weights
    order = np.flatnonzero(values)
    order = order[np.argsort(columns[order], kind="stable")]
    counts = np.bincount(columns[order] + 1, minlength=shape[0] + 1)
    bounds = np.cumsum(counts, dtype=np.int64)
    return SparseWeights(bounds, classes[order].astype(np.int32), values[order], shape[1])


def entries(weights: Weights) -> tuple[Integers, Integers, Floats]:
    """The columns, classes and float64 values of the non-zero weights."""
    if isinstance(weights, SparseWeights):
        weights.check()
        columns = np.repeat(np.arange(weights.shape[0]), np.diff(weights.bounds))
        return columns, weights.classes, weights.values.astype(np.float64, copy=False)
    places = np.flatnonzero(weights.ravel() != 0)
    values = weights.ravel()[places].astype(np.float64, copy=False)
    return *np.divmod(places, weights.shape[1]), values


def as_array(weights: Weights) -> Floats:
    if not isinstance(weights, SparseWeights):
        return weights
    array = np.zeros(weights.shape)
    columns, classes, values = entries(weights)
    array[columns, classes] = values
    return array


def divided_by_column(weights: Weights, divisors: Floats) -> Weights:
    if isinstance(weights, SparseWeights):
        return replace(weights, values=weights.values / divisors.repeat(np.diff(weights.bounds)))
    return weights / divisors[:, None]
