"""The labels of rows that have any number of them, as a mask."""

from collections.abc import Set
from itertools import chain
from typing import Any

import numpy as np

from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Array, Integers
from fastmaxent.training.multilabel import COLLECTIONS, collections_of, members_of


def indicators(y: Any, n_rows: int, places: dict[Any, int]) -> Array:
    """From a 0/1 matrix, or a collection of labels a row. A new label is given the next place."""
    if len(getattr(y, "shape", ())) == 2:
        return _of_matrix(y, n_rows, places)
    if len(y := collections_of(y)) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(y)}.")
    for row, labels in enumerate(y):
        if not isinstance(labels, COLLECTIONS):
            raise ValueError(
                f"y has {labels!r} in row {row}, but a multi-label model needs a 0/1 matrix, or "
                "a list of labels for each row."
            )
    flat = list(chain.from_iterable(y))
    # Unlike a fit, this knows the number of labels, which tells a matrix from lists of 0 and 1.
    if all(len(own) == len(places) and not isinstance(own, Set) for own in y) and {*flat} <= {0, 1}:
        return _of_matrix(np.array(y), n_rows, places)
    found = np.array([places.setdefault(label, len(places)) for label in flat], np.intp)
    return mask_of(np.arange(n_rows).repeat(list(map(len, y))), found, (n_rows, len(places)))


def mask_of(rows: Integers, places: Integers, shape: tuple[int, int]) -> Array:
    require_memory(4 * shape[0] * shape[1], f"{shape[0]:,} rows x {shape[1]:,} labels")
    mask = np.zeros(shape, bool)
    mask[rows, places] = True
    return mask


def _of_matrix(y: Any, n_rows: int, places: dict[Any, int]) -> Array:
    names, rows, columns = members_of(y, n_rows)
    if names.dtype == object:  # a data frame's
        columns = np.array([places.setdefault(name, len(places)) for name in names])[columns]
    elif len(names) != len(places):
        raise ValueError(f"y has shape {y.shape}, but the model has {len(places):,} labels.")
    return mask_of(rows, columns, (n_rows, len(places)))
