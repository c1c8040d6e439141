"""Labels that give each row a share of every class."""

from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.csr import is_sparse
from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Array, Floats
from fastmaxent.training.labels import (
    checked_amounts,
    class_weights,
    label_array,
    number_classes,
    sample_weights,
)


class SoftLabels(NamedTuple):
    """As the user gave them: rows x classes, and the class of each column, if known."""

    shares: Any
    classes: Any = None


def checked_masses(
    y: SoftLabels, sample_weight: Any, class_weight: Any, n_rows: int
) -> tuple[Array, Floats]:
    """The sorted classes that have any mass, and each row's weight times its shares of them."""
    shape = np.shape(y.shares)
    if len(shape) != 2 or shape[0] != n_rows:
        raise ValueError(f"P must have {n_rows} rows, like X, and a column a class, not {shape}.")
    require_memory(32 * n_rows * shape[1], f"Soft labels for {n_rows:,} x {shape[1]:,} classes")
    shares = checked_amounts(y.shares.toarray() if is_sparse(y.shares) else y.shares, "P", shape)
    given = getattr(y.shares, "columns", range(shape[1])) if y.classes is None else y.classes
    if len(given) != shape[1]:
        raise ValueError(f"P has {shape[1]} columns, but there are {len(given)} classes.")
    classes, places = number_classes(label_array(list(given), shape[1]))
    if len(classes) < shape[1]:
        raise ValueError(f"Each column of P needs a class of its own, unlike {list(given)[:20]}.")
    masses = shares.take(places.argsort(), axis=1)
    masses *= sample_weights(sample_weight, n_rows)[:, None]
    if class_weight is not None:
        masses *= class_weights(class_weight, classes, np.arange(len(classes)), masses.sum(axis=0))
    if (is_present := masses.any(axis=0)).sum() < 2:
        found = classes[is_present].tolist()
        raise ValueError(f"Training needs at least 2 classes with some weight, but P has {found}.")
    return classes[is_present], masses if is_present.all() else masses.compress(is_present, axis=1)
