"""Checks the numbers that users give for each class: costs of errors, and rates."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from fastmaxent.core.types import Array, Floats


def place_of(label: Any, classes: Array) -> int:
    for place, known in enumerate(label_tuple(classes)):
        if known == label:
            return place
    raise ValueError(f"{label!r} is not a class. The classes are {classes[:20].tolist()}.")


def label_tuple(classes: Array) -> tuple[Any, ...]:
    """Python's own objects, except for times, which it might turn into integers."""
    return tuple(classes if classes.dtype.kind in "mM" else classes.tolist())


def checked_thresholds(thresholds: Any, labels: Array) -> Floats:
    """One for each of several independent labels."""
    array = _by_class(thresholds, labels, "threshold", default=0.5)
    if array.shape not in ((), labels.shape):
        raise ValueError(f"threshold must be one number or {len(labels):,}, not {array.shape}.")
    return np.array([checked_threshold(t, 2) for t in np.resize(array, len(labels)).tolist()])


def checked_threshold(threshold: Any, n_classes: int) -> float:
    if n_classes != 2:
        raise ValueError(f"A threshold needs two classes, and there are {n_classes}. Use costs.")
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise ValueError(f"threshold must be a probability, from 0 to 1, not {threshold!r}.")
    return float(threshold)


def checked_costs(costs: Any, classes: Array) -> Floats:
    n = len(classes)
    array = _by_class(costs, classes, "costs", default=1.0)
    if array.shape not in ((n,), (n, n)):
        raise ValueError(f"costs must have shape ({n},) or ({n}, {n}), not {array.shape}.")
    if (bad := ~np.isfinite(array)).any():
        raise ValueError(f"costs must be finite, but costs{np.argwhere(bad)[0].tolist()} is not.")
    if array.ndim == 1 and (array.min() < 0 or not array.any()):
        raise ValueError(f"The costs of misses must not be negative or all zero: {array[:20]}.")
    return array


def checked_rates(rates: Any, classes: Array) -> Floats:
    """Shares that sum to 1."""
    if isinstance(rates, Real) and len(classes) == 2:
        if not 0 < float(rates) < 1:
            raise ValueError(f"A single rate must be between 0 and 1, not {rates!r}.")
        rates = [1 - float(rates), float(rates)]
    array = _by_class(rates, classes, "rates", default=np.nan)
    if array.shape != classes.shape:
        raise ValueError(f"rates must have shape {classes.shape}, one a class, not {array.shape}.")
    if (bad := ~np.isfinite(array) | (array <= 0)).any():
        label = label_tuple(classes)[bad.argmax()]
        raise ValueError(f"rates needs a finite, positive rate for the class {label!r}.")
    array /= array.max()  # or the sum could overflow
    array /= array.sum()
    if not array.all():
        label = label_tuple(classes)[array.argmin()]
        raise ValueError(f"The rate of the class {label!r} is so small that its share is zero.")
    return array


def _by_class(numbers: Any, classes: Array, name: str, default: float) -> Floats:
    if hasattr(numbers, "to_dict") and np.ndim(numbers) == 1:
        numbers = numbers.to_dict()  # as from pandas' value_counts, whose order is not ours
    if isinstance(numbers, Mapping):
        given, numbers = numbers, [default] * len(classes)
        for place, number in zip(_places(given, classes), given.values(), strict=True):
            numbers[place] = number
    elif len(getattr(numbers, "axes", ())) == 2:  # a data frame
        rows, columns = (_places(axis, classes) for axis in numbers.axes)
        if not sorted(rows) == sorted(columns) == list(range(len(classes))):
            raise ValueError(f"A data frame of {name} must name each class once on each axis.")
        numbers = numbers.iloc[np.argsort(rows), np.argsort(columns)]
    try:
        return np.array(numbers, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers ({error}).") from None


def _places(labels: Iterable[Any], classes: Array) -> list[int]:
    places = {label: place for place, label in enumerate(label_tuple(classes))}
    return [places[label] if label in places else place_of(label, classes) for label in labels]
