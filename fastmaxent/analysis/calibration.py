"""Whether things that were given a probability happen at that rate."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastmaxent.core.types import Array, Floats

N_BINS = 10


class Bin(NamedTuple):
    predicted: float  # the mean probability
    observed: float  # the rate
    support: float


class Calibration(NamedTuple):
    """`error` is the mean of |observed - predicted| over the `bins`, weighted by support."""

    error: float
    bins: list[Bin]  # of equal width, without the empty ones

    @classmethod
    def of(cls, probabilities: Floats, happened: Array, weights: Floats | None) -> Calibration:
        places = (np.ceil(probabilities * N_BINS) - 1).clip(0, N_BINS - 1).astype(np.intp)
        support = np.bincount(places, weights)
        used = np.flatnonzero(support)
        predicted, observed = (
            np.bincount(places, part if weights is None else part * weights)[used] / support[used]
            for part in (probabilities, happened)
        )
        error = np.average(np.abs(observed - predicted), weights=support[used])
        columns = predicted.tolist(), observed.tolist(), support[used].tolist()
        return cls(float(error), list(map(Bin, *columns)))
