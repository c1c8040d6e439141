"""Numbers the classes and weighs the rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from fastmaxent.core.checks import LARGEST_VALUE
from fastmaxent.core.types import Array, Floats, Integers


@dataclass(frozen=True, eq=False)
class Targets:
    """The rows that count. A row of weight zero is dropped, and so is a class left with none."""

    classes: Array
    labels: Integers  # places in `classes`
    weights: Floats  # sample weights times class weights, all positive
    rows: Integers | None  # None: every row


def checked_targets(
    y: Any, sample_weight: Any, class_weight: Mapping[Any, float] | str | None, n_rows: int
) -> Targets:
    classes, labels = number_classes(label_array(y, n_rows))
    weights = sample_weights(sample_weight, n_rows)
    if class_weight is not None:
        weights = weights * class_weights(class_weight, classes, labels, weights)[labels]
    rows, weights = weighed_rows(weights, n_rows)
    if rows is not None:
        present, labels = number_classes(labels[rows])
        classes = classes[present]
    if len(classes) < 2:
        raise ValueError(
            f"Training needs at least 2 classes, but y has only one class, {classes.tolist()[0]!r}"
            + ("." if rows is None else ", among the rows whose weight is not zero.")
        )
    return Targets(classes, labels.astype(np.int32), weights, rows)


def label_array(y: Any, n_rows: int) -> Array:
    if y is None:
        raise ValueError("Training requires y to be passed, but the target y is None.")
    array = np.asarray(y)
    if isinstance(y, list | tuple) and array.dtype.kind in "fUS" and array.tolist() != list(y):
        array = np.array(
            y, dtype=object
        )  # NumPy turns 1 into "1" beside text, and rounds 2**64 - 1
    if array.ndim != 1:
        raise ValueError(f"y should be a 1d array, one label a row, but has shape {array.shape}.")
    if len(array) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(array)} labels.")
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels.")
    return array


def number_classes(y: Array) -> tuple[Array, Integers]:
    """The sorted classes, and each row's place among them."""
    if y.dtype.kind == "O":
        return _number_objects(y.tolist())
    if y.dtype.kind in "fmM":
        fractional = y != np.round(y) if y.dtype.kind == "f" else False
        if (bad := ~np.isfinite(y) | fractional).any():
            raise _bad_label(y[bad.argmax()].item(), int(bad.argmax()))
    if y.dtype.kind in "biuf" and -1 <= int(y.min()) <= int(y.max()) <= len(y):
        shifted = y.astype(np.intp) + 1  # small integers are counted, which is faster than sorting
        present = np.bincount(shifted) > 0
        return (np.flatnonzero(present) - 1).astype(y.dtype), (np.cumsum(present) - 1)[shifted]
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def _number_objects(y: list[Any]) -> tuple[Array, Integers]:
    distinct = list(dict.fromkeys(y))
    for label in distinct:
        whole = isinstance(label, Real | np.bool_) and label % 1 == 0
        if not whole and not isinstance(label, str | bytes):
            raise _bad_label(label, next(row for row, item in enumerate(y) if item is label))
        if any(isinstance(label, kind) != isinstance(distinct[0], kind) for kind in (str, bytes)):
            raise ValueError(
                f"y mixes text and numbers: {distinct[0]!r} in row 0 "
                f"and {label!r} in row {y.index(label)}."
            )
    distinct.sort()
    places = {label: place for place, label in enumerate(distinct)}
    classes = np.array(distinct)
    if classes.dtype.kind in "US" or classes.tolist() != distinct:
        classes = np.array(distinct, dtype=object)
    return classes, np.fromiter(map(places.__getitem__, y), np.int32, len(y))


def _bad_label(label: Any, row: int) -> ValueError:
    if isinstance(label, Real) and np.isfinite(float(label)):
        return ValueError(
            f"Unknown label type: continuous. y has {label!r} in row {row}; "
            "a class label is a whole number, a boolean or a string."
        )
    cause = "NaN and infinity are not classes" if isinstance(label, Real) else "That is no class"
    return ValueError(
        f"y has {label!r} in row {row}. {cause}: a label is a whole number, a boolean or a string."
    )


def sample_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, but sample_weight has shape {weights.shape}.")
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise ValueError(
            f"sample_weight has {weights[bad.argmax()]} in row {bad.argmax()}; "
            "a weight must be finite and not negative."
        )
    return weights


def checked_amounts(given: Any, name: str, *shapes: tuple[int, ...]) -> Floats:
    """Counts, shares or weights, in one of these shapes."""
    if given is None or (array := np.asarray(given)).dtype.kind not in "biufO":
        found = "None" if given is None else array.dtype
        raise ValueError(f"{name} must hold numbers that are not negative, not {found}.")
    if array.shape not in shapes:
        wanted = " or ".join(str(shape) for shape in dict.fromkeys(shapes) if shape)
        raise ValueError(f"{name} must have shape {wanted}, not {array.shape}.")
    try:
        amounts = np.require(array, np.float64, "C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers ({error}).") from None
    if not 0 <= amounts.min(initial=0) <= amounts.max(initial=0) < np.inf:
        each = np.atleast_1d(amounts)
        place = tuple(np.argwhere(~np.isfinite(each) | (each < 0))[0])
        rule = "it must be finite and not negative"
        raise ValueError(f"{name} has {each[place]} in row {place[0]}; {rule}.")
    return amounts


def weighed_rows(sample_weight: Any, n_rows: int) -> tuple[Integers | None, Floats]:
    """The rows whose weight is not zero (None: all), and their weights."""
    weights = sample_weights(sample_weight, n_rows)
    if weights.all():
        return None, weights
    if not len(rows := np.flatnonzero(weights)):
        raise ValueError("Every row's weight is zero, so no class is left to learn.")
    return rows, weights[rows]


def checked_offsets(offset: Any, shape: tuple[int, int], rows: Integers | None) -> Floats | None:
    """What is added to the scores of `rows`. One score a row may be given as a flat array."""
    if offset is None:
        return None
    offsets, wanted = np.asarray(offset, np.float64), shape[:1] if shape[1] == 1 else shape
    if offsets.shape not in (shape, wanted):
        raise ValueError(f"offset must have shape {wanted}, like the scores, not {offsets.shape}.")
    offsets = np.ascontiguousarray(offsets.reshape(shape))
    for row, k in np.argwhere(~(np.abs(offsets) <= LARGEST_VALUE)):
        limit = f"an offset must be finite, and at most {LARGEST_VALUE:g} in size"
        raise ValueError(f"offset has {offsets[row, k]} in row {row}; {limit}.")
    return offsets if rows is None else offsets[rows]


def class_weights(
    class_weight: Mapping[Any, float] | str, classes: Array, labels: Integers, weights: Floats
) -> Floats:
    if isinstance(class_weight, str):
        totals = np.bincount(labels, weights, len(classes))
        shares = np.count_nonzero(totals) * totals
        return np.divide(totals.sum(), shares, out=np.zeros_like(totals), where=totals > 0)
    known = classes.tolist()
    for label, weight in class_weight.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise ValueError(
                f"class_weight has {weight!r} for {label!r}; "
                "a weight must be finite and not negative."
            )
    # A fold may lack a class, but a stray key beside an unweighted class is a typo.
    strays, unweighted = set(class_weight) - set(known), set(known) - set(class_weight)
    if strays and unweighted:
        raise ValueError(f"class_weight names {sorted(strays, key=str)}, but y has {known[:20]}.")
    return np.array([class_weight.get(label, 1) for label in known], dtype=np.float64)
