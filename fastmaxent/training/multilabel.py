"""Reads a `y` that gives each row any number of labels."""

from collections.abc import Set
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.csr import is_sparse
from fastmaxent.core.types import Array, Integers
from fastmaxent.training.labels import label_array, number_classes

COLLECTIONS = (list, tuple, Set, np.ndarray)
ONE_LABEL = "y has several labels a row, which only LogisticRegression can learn."


class Members(NamedTuple):
    """Row `rows[n]` has the label `classes[labels[n]]`."""

    classes: Array
    rows: Integers
    labels: Integers


def is_multilabel(y: Any) -> bool:
    """A single column is one label a row, as in scikit-learn."""
    if len(getattr(y, "shape", ())) == 2:
        return y.shape[1] != 1 or is_sparse(y)
    kind = str(getattr(y, "dtype", getattr(y, "type", ""))).lower()
    if kind.startswith(("list", "large_list")):  # a column of Polars or Arrow
        return True
    if kind != "object" and not isinstance(y, list | tuple):
        return False
    if not isinstance(next(iter(y), None), COLLECTIONS):
        return False
    return any(
        isinstance(own, Set) or not isinstance(own, COLLECTIONS) or len(own) != 1 for own in y
    )


def members_of(y: Any, n_rows: int) -> Members:
    """From a 0/1 matrix with a column for each label, or a collection of labels for each row."""
    is_matrix = len(getattr(y, "shape", ())) == 2
    if (size := y.shape[0] if is_matrix else len(y)) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {size}.")
    members = _from_matrix(y) if is_matrix else _from_collections(collections_of(y))
    if not len(members.classes):
        raise ValueError("Training needs at least one label, but y has none.")
    return members


def collections_of(y: Any) -> list[Any]:
    """Each row's labels. Iterating would give the rows of Polars and Arrow in their own types."""
    return getattr(y, "to_pylist", getattr(y, "to_list", lambda: list(y)))()


def _from_matrix(y: Any) -> Members:
    if is_sparse(y):
        cells = y.tocoo(copy=True)
        cells.sum_duplicates()
        rows, labels, values = cells.row, cells.col, cells.data
    else:
        table = np.asarray(y)
        if table.dtype == object:  # pandas' NA cannot be compared
            table = np.frompyfunc(lambda x: x if isinstance(x, Real | np.bool_) else str(x), 1, 1)(
                table
            )
        rows, labels = np.nonzero(table != 0)
        values = table[rows, labels]
    for place in np.flatnonzero((values != 0) & (values != 1)):
        raise ValueError(
            f"y has {values[[place]].tolist()[0]!r} in row {rows[place]}, column {labels[place]}. "
            "A y with several columns marks each row's labels with 0 and 1."
        )
    names = list(getattr(y, "column_names", getattr(y, "columns", ())))
    is_named = all(isinstance(name, str) for name in names) and len(set(names)) == y.shape[1]
    classes = np.array(names, dtype=object) if is_named else np.arange(y.shape[1])
    return Members(classes, rows[values != 0], labels[values != 0])


def _from_collections(y: list[Any]) -> Members:
    for row, own in enumerate(y):
        if not isinstance(own, COLLECTIONS):
            raise ValueError(f"y has a list of labels in row 0, but {own!r} in row {row}.")
    sizes, flat = [len(own) for own in y], list(chain.from_iterable(y))
    has_sets = any(isinstance(own, Set) for own in y)
    if not has_sets and len(set(sizes)) == 1 and set(flat) <= {0, 1}:
        return _from_matrix(np.array(y))
    rows = np.repeat(np.arange(len(y)), sizes)
    try:
        classes, labels = number_classes(label_array(flat, len(flat)))
    except ValueError as error:
        raise ValueError(f"Counting the labels of all the rows as one list: {error}") from None
    return Members(classes, rows, labels)
