"""Inputs and their candidate labels, as the rows that a joint feature function makes of them."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmaxent.core.groups import Groups
from fastmaxent.core.types import Array, Floats
from fastmaxent.features import plain


@dataclass(frozen=True, eq=False)
class Pairs:
    inputs: tuple[Any, ...]
    candidates: list[tuple[Any, ...]]  # of each input

    @property
    def groups(self) -> Groups:
        return Groups.of_sizes(list(map(len, self.candidates)))

    def rows(self, function: Callable[[Any, Any], Any]) -> list[Any]:
        pairs = zip(self.inputs, self.candidates, strict=True)
        rows = [function(x, label) for x, labels in pairs for label in labels]
        if rows and rows[0] is None:
            raise ValueError("feature_function returned None. It must return a dict of features.")
        return rows

    def counts(self, golds: list[Mapping[Any, Any]]) -> Floats:
        """Of each pair. A gold label that is no candidate is lost."""
        if len(golds) != len(self.inputs):
            raise ValueError(f"There are {len(self.inputs)} inputs, but {len(golds)} labels.")
        pairs = zip(golds, self.candidates, strict=True)
        return np.array([gold.get(label, 0) for gold, labels in pairs for label in labels], float)

    def labels_at(self, rows: Array) -> list[Any]:
        places = (rows - self.groups.bounds[:-1]).tolist()
        return [labels[place] for labels, place in zip(self.candidates, places, strict=True)]

    def flat(self, offset: Any) -> Any:
        """From a sequence for each input, which has a number for each of its candidates."""
        if offset is None:
            return None
        parts = [np.asarray(part, np.float64) for part in offset]
        if len(parts) != len(self.inputs):
            raise ValueError(f"There are {len(self.inputs)} inputs, but {len(parts)} offsets.")
        for number, (part, labels) in enumerate(zip(parts, self.candidates, strict=True)):
            if part.shape != (len(labels),):
                raise ValueError(
                    f"Input {number} has {len(labels)} candidates, "
                    f"but its offset has shape {part.shape}."
                )
        return np.concatenate(parts)


def pairs_of(X: Any, candidates: Any, classes: Array) -> Pairs:
    """`candidates` is a list for each input, a function that gives it, or None for `classes`."""
    inputs = _listed(X, "inputs")
    if candidates is None:
        return Pairs(inputs, [tuple(classes.tolist())] * len(inputs))
    lists = list(map(candidates, inputs) if callable(candidates) else candidates)
    if len(lists) != len(inputs):
        raise ValueError(f"There are {len(inputs)} inputs, but {len(lists)} lists of candidates.")
    for number, labels in enumerate(lists):
        if isinstance(labels, str | bytes) or not np.iterable(labels):
            raise ValueError(f"Input {number} needs a list of candidates, not {labels!r:.40}.")
        labels = sorted(labels, key=repr) if isinstance(labels, Set) else labels
        lists[number] = labels = _listed(labels, "candidates")
        if not labels or len(set(labels)) < len(labels):
            raise ValueError(f"Input {number} has {'a repeated' if labels else 'no'} candidate.")
    return Pairs(inputs, lists)


def golds_of(y: Any) -> list[Mapping[Any, Any]]:
    """Each input's labels and their counts, from a label, a set or list of them, or a dict."""
    golds = []
    for gold in _listed(y, "labels"):
        if not isinstance(gold, Mapping):
            gold = gold.tolist() if isinstance(gold, np.ndarray) else gold
            several = gold if isinstance(gold, (list, set, frozenset)) else [gold]
            gold = {label: 1 for label in several if not plain.is_missing(label)}
        golds.append(gold)
    return golds


def classes_of(golds: list[Mapping[Any, Any]]) -> Array:
    """Sorted if they can be, and otherwise by their spelling."""
    distinct = {label for gold in golds for label in gold}
    try:
        labels = sorted(distinct)
    except TypeError:
        labels = sorted(distinct, key=repr)
    if {type(label) for label in labels} in ({int}, {bool}, {float}):
        array = np.array(labels)
        if array.tolist() == labels:
            return array
    return np.fromiter(labels, object, len(labels))


def _listed(items: Any, what: str) -> tuple[Any, ...]:
    n_axes = len(getattr(items, "shape", ()))
    if hasattr(items, "columns") and n_axes == 2:
        raise ValueError(f"The {what} must be a list, not a table. Pass a list of its rows.")
    if isinstance(items, str | bytes | Mapping | Set) or not hasattr(items, "__iter__"):
        raise ValueError(f"The {what} must be a list, not a {type(items).__name__}.")
    return tuple(items.tolist() if n_axes == 1 and hasattr(items, "tolist") else items)
