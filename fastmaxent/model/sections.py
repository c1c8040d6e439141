"""A Model as the sections of a container, and back. docs/model-file.md describes each."""

from __future__ import annotations

import json
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.types import Array
from fastmaxent.core.weights import SparseWeights, Weights, entries
from fastmaxent.model import labels, links, maps
from fastmaxent.model.container import Container, ModelFileError, Section, damaged, newer
from fastmaxent.model.layout import smallest, stored

if TYPE_CHECKING:
    from fastmaxent.model.model import Model

KNOWN = (
    *("model", "classes", "intercept", "prior", "threshold", "costs", "training", "feature_names"),
    *("columns", "weights.bounds", "weights.classes", "weights", "projection"),
)


def sections_of(model: Model, dtype: np.dtype[Any]) -> list[Section]:
    weights, column_map = smallest(model.weights, model.column_map, model.n_terms, dtype)
    label_type, classes = labels.encoded(model.classes)
    description = {
        "link": model.link,
        "n_features": int(model.n_features),
        "n_places": weights.shape[0],
        "depth": 0 if column_map is None else column_map.depth,
        "label_type": label_type,
    }
    names, sparse = model.feature_names, weights if isinstance(weights, SparseWeights) else None
    arrays = {
        "model": _bytes(json.dumps(description).encode()),
        "classes": _bytes(classes),
        "intercept": model.intercept,
        "prior": model.prior,
        "threshold": None if model.threshold is None else np.array(model.threshold, np.float64),
        "costs": model.costs,
        "projection": model.projection,
        "training": _bytes(model.facts.encode()),
        "feature_names": None if names is None else _bytes(labels.dumped(names.tolist())),
        **({} if model.features is None else maps.arrays_of(model.features)),
        **({} if model.basis is None else maps.arrays_of(model.basis, maps.BASIS)),
        "columns": column_map and column_map.nodes,
        "weights.bounds": sparse and sparse.bounds,
        "weights.classes": sparse and sparse.classes,
        "weights": stored(weights),
    }
    for name in "intercept", "prior", "threshold", "costs", "projection":
        if (numbers := getattr(model, name)) is not None and not np.isfinite(numbers).all():
            raise ValueError(f"The model cannot be saved: a number in its {name} is not finite.")
    return [
        Section(name, array, optional=name in ("prior", "projection", "training"))
        for name, array in arrays.items()
        if isinstance(array, np.ndarray)
    ]


def fields_of(file: Container, scan: bool) -> dict[str, Any]:
    """A Model's fields. Without `scan`, no section that grows with the columns is read."""
    if "model" not in file:
        raise ModelFileError("The file holds no model: it has no section 'model'.")
    features, map_sections = maps.map_of(file) if maps.SECTION in file else (None, set())
    basis, basis_sections = maps.map_of(file, maps.BASIS) if maps.BASIS in file else (None, set())
    file.require_known({*KNOWN, *map_sections, *basis_sections})
    description = labels.parsed(_read(file, "model"), dict, "its description")
    link = fact(description, "link", str)
    if link not in links.LINKS:
        raise newer(f"its link is {link!r}")
    classes = labels.decoded(fact(description, "label_type", str), _read(file, "classes"))
    n_classes, n_features = len(classes), fact(description, "n_features", int)
    suits = n_classes in links.LINKS[link].n_classes and link == links.resolved(link, n_classes)
    if not suits or not 0 < n_features < 2**31:
        raise damaged(f"it has {n_classes} classes and {n_features} features for a {link} link")
    for part in features, basis:
        if part is not None and part.n_columns != n_features:
            raise damaged(f"its features have {part.n_columns} columns, and not {n_features}")
    width = links.width(link, n_classes)
    n_places, depth = fact(description, "n_places", int), fact(description, "depth", int)
    column_map = _column_map(file, depth, n_places, n_features if basis is None else basis.n_terms)
    weights = _weights(file, n_places, width)
    if scan:
        _scan(weights, column_map)
    fields = {
        "classes": classes,
        "n_features": n_features,
        "feature_names": None,
        "intercept": finite_numbers(file, "intercept", "f8", (width,)),
        "weights": weights,
        "column_map": column_map,
        "link": link,
        "features": features,
        "basis": basis,
        "deferred_checks": None if scan else partial(_verify, file),
        **_adjustments(file, link, n_classes),
    }
    if "feature_names" in file:
        names = partial(_feature_names, file, n_features)
        fields["feature_names"] = names() if scan else names
    if "training" in file:
        labels.parsed(facts := _read(file, "training"), dict, "its record of training")
        fields["facts"] = facts.decode()
    return fields


def _verify(file: Container) -> None:
    file.verify()
    fields_of(file, scan=True)


def _adjustments(file: Container, link: str, n_classes: int) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if "prior" in file:
        found["prior"] = finite_numbers(file, "prior", "f8", (n_classes,))
        if found["prior"].min(initial=0) < 0:
            raise damaged("its prior is negative")
    if "costs" in file:
        found["costs"] = finite_numbers(file, "costs", "f8", (n_classes,), (n_classes, n_classes))
        if link in ("multilabel", "candidates") or not links.LINKS[link].has_probabilities:
            raise damaged("its costs do not suit it")
    if "projection" in file:
        n_rows = links.width(link, n_classes) + 1
        shape = n_rows, max(1, len(file.array("projection", "f8")) // n_rows)
        found["projection"] = finite_numbers(file, "projection", "f8", shape)
    if "threshold" in file:
        each = finite_numbers(file, "threshold", "f8", (links.width(link, n_classes),))
        suits = link in ("logistic", "multilabel") and "costs" not in file
        if not suits or not 0 <= each.min() <= each.max() <= 1:
            raise damaged("its threshold does not suit it")
        found["threshold"] = each if link == "multilabel" else each.item()
    return found


def _column_map(file: Container, depth: int, n_places: int, n_features: int) -> ColumnMap | None:
    if depth == 0 and n_places == n_features and "columns" not in file:
        return None
    nodes = file.array("columns", "i4")
    if not (1 <= depth <= 6 and 0 <= n_places <= n_features and len(nodes) and len(nodes) % 2 == 0):
        raise damaged("its column map does not match its description")
    return ColumnMap.from_nodes(nodes.reshape(-1, 2), depth, n_places, n_features)


def _weights(file: Container, n_places: int, width: int) -> Weights:
    values = file.array("weights", "f4", "f8")
    if "weights.bounds" in file or "weights.classes" in file:
        bounds, classes = file.array("weights.bounds", "i8"), file.array("weights.classes", "i4")
        if len(bounds) == n_places + 1 and len(classes) == len(values):
            return SparseWeights(bounds, classes, values, width)
    elif len(values) == n_places * width:
        return values.reshape(n_places, width)
    raise damaged("its weights do not match its description")


def _scan(weights: Weights, column_map: ColumnMap | None) -> None:
    """A checksum shows only that the bytes are those that were written."""
    if not np.isfinite(stored(weights)).all():
        raise damaged("a weight is not finite")
    try:
        if column_map is not None:
            column_map.kept  # noqa: B018  (finding them checks every node)
        if isinstance(weights, SparseWeights):
            places, classes, _ = entries(weights)
            if (np.diff(places * weights.width + classes) <= 0).any():
                raise ValueError("The classes of a place do not ascend.")
    except ValueError as error:
        raise damaged("its indices are inconsistent") from error


def _feature_names(file: Container, n_features: int) -> Array:
    names = labels.parsed(_read(file, "feature_names"), list, "its feature names")
    if len(names) != n_features or not all(isinstance(name, str) for name in names):
        raise damaged(f"it does not name {n_features:,} features")
    array = np.array(names, dtype=object)
    array.flags.writeable = False
    return array


def finite_numbers(file: Container, name: str, kind: str, *shapes: tuple[int, ...]) -> Array:
    array = file.verified(name, kind)
    for shape in shapes:
        if array.size == np.prod(shape) and np.isfinite(array).all():
            return array.reshape(shape)
    raise damaged(f"section {name!r} does not hold finite numbers of shape {shapes[0]}")


def fact(description: dict[str, Any], key: str, *kinds: type) -> Any:
    if type(description.get(key)) not in kinds:
        raise damaged(f"its description has no {key}")
    return description.get(key)


def _read(file: Container, name: str) -> bytes:
    return file.verified(name, "u1").tobytes()


def _bytes(data: bytes) -> Array:
    return np.frombuffer(data, np.uint8)
