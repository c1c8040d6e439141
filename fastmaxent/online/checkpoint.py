"""A Learner as the sections of a container, and back. docs/checkpoint-file.md describes each."""

import json
import os
from dataclasses import fields
from typing import Any

import numpy as np

from fastmaxent.core.atomic import Path
from fastmaxent.core.types import Array
from fastmaxent.model import container, labels, maps
from fastmaxent.model.container import Container, ModelFileError, Section, damaged, newer
from fastmaxent.model.facts import recorded
from fastmaxent.online.learner import Learner
from fastmaxent.online.settings import OnlineParameters
from fastmaxent.online.state import (
    HISTORY,
    LAST,
    MOST_COLUMNS,
    N_TOTALS,
    ROWS,
    SCALE,
    SLOTS,
    WEIGHT,
    State,
)

VERSION = 1
KNOWN = "checkpoint", "classes", "class_totals", "totals", "places", "columns", "weights", "lags"
Position = dict[str, Any] | None


def save(learner: Learner, path: Path, position: Position = None) -> None:
    """Replace any file at `path` atomically. `position` says how far a stream got, in JSON."""
    state, seen = learner.state, learner.state.seen()
    label_type, classes = labels.encoded(state.classes)
    parameters = {f.name: getattr(learner.parameters, f.name) for f in fields(OnlineParameters)}
    if not isinstance(parameters["random_state"], int | np.integer):
        parameters["random_state"] = None
    description = {
        "version": VERSION,
        "parameters": json.loads(recorded(**parameters | {"features": None})),
        "n_columns": state.n_columns,
        "feature_names": None if state.names is None else state.names.tolist(),
        "label_type": label_type,
        "ridge": learner.rule.ridge,
        "scoring": learner.rule.scoring,
        "position": position,
    }
    arrays: dict[str, Array] = {
        "checkpoint": np.frombuffer(json.dumps(description).encode(), np.uint8),
        "classes": np.frombuffer(classes, np.uint8),
        "class_totals": state.class_totals,
        "totals": state.totals[:SLOTS],
        "places": seen.astype(np.int32),
        "columns": state.columns.take(seen, axis=0),
        **({} if learner.feature_map is None else maps.arrays_of(learner.feature_map)),
    }
    for name, array in ("weights", state.weights), ("lags", state.lags):
        if array is not None:
            arrays[name] = array[state.slots[seen], : len(state.classes)]
            arrays["columns"][:, WEIGHT] = 0
    container.write(path, [Section(name, array) for name, array in arrays.items()])


def load(path: Path) -> tuple[Learner, Position]:
    """What `save` wrote. A bad file raises ModelFileError, with the reason."""
    try:
        return _restored(Container(path, mapped=False))
    except ModelFileError as error:
        error.args = (f"Cannot resume from {os.fspath(path)!r}. {error}",)
        raise


def _restored(file: Container) -> tuple[Learner, Position]:
    if "checkpoint" not in file:
        raise ModelFileError("The file is not a checkpoint. A saved Model cannot learn further.")
    facts = labels.parsed(file.array("checkpoint", "u1").tobytes(), dict, "its description")
    if (version := _fact(facts, "version", int)) > VERSION:
        raise newer(f"it is a checkpoint of version {version}, and the latest known is {VERSION}")
    feature_map, map_sections = maps.map_of(file) if maps.SECTION in file else (None, set())
    file.require_known({*KNOWN, *map_sections})
    given = _fact(facts, "parameters", dict)
    try:
        learner = Learner(OnlineParameters(**given), feature_map)
    except (TypeError, ValueError, OverflowError) as error:
        raise damaged(f"its parameters are unusable ({error!s:.200})") from None
    ridge, scoring = _fact(facts, "ridge", float), _fact(facts, "scoring", bool)
    _require(version > 0 and 0 <= ridge <= 1, "description")
    learner.rule = learner.rule._replace(ridge=ridge, scoring=scoring)
    learner.state = _with_weights(file, _empty_state(file, facts), learner.rule.averaged)
    _require(
        feature_map is None or learner.state.n_columns in (0, feature_map.n_columns), "features"
    )
    return learner, _fact(facts, "position", dict, type(None))


def _empty_state(file: Container, facts: dict[str, Any]) -> State:
    classes = labels.decoded(_fact(facts, "label_type", str), file.array("classes", "u1").tobytes())
    try:
        np.argsort(classes)
    except TypeError:
        raise damaged("its classes mix text and numbers") from None
    class_totals = _numbers(file, "class_totals", "f8", len(classes)).copy()
    totals = np.append(_numbers(file, "totals", "f8", N_TOTALS - 1), 0)
    _require(totals.min() >= 0 and class_totals.min(initial=0) >= 0, "totals")
    _require(totals[ROWS] <= 2**53, "totals")
    n_columns, names = (
        _fact(facts, "n_columns", int),
        _fact(facts, "feature_names", list, type(None)),
    )
    _require(0 <= n_columns <= MOST_COLUMNS, "number of columns")
    if names is not None:
        _require(len(names) == n_columns and all(isinstance(n, str) for n in names), "names")
        names = np.array(names, dtype=object)
    state = State(classes=classes, class_totals=class_totals, totals=totals)
    return state.with_columns(n_columns, names)


def _with_weights(file: Container, state: State, averaged: bool) -> State:
    """The kernels trust the places, and take a negative scale for an address."""
    seen, n_classes = file.array("places", "i4"), len(state.classes)
    bounded = np.concatenate([[-1], seen, [state.n_columns + 1]], dtype=np.int64)
    _require(bool((np.diff(bounded) > 0).all()), "places")
    columns = _numbers(file, "columns", "f4", len(seen), 4)
    is_timely = (columns[:, LAST] >= 0) & (columns[:, LAST] <= np.float32(state.totals[ROWS]))
    is_sound = is_timely & (columns[:, SCALE] > 0) & (averaged | (columns[:, HISTORY] >= 0))
    _require(bool(is_sound.all()), "columns")
    state.columns[seen] = columns
    if n_classes <= 2:
        return state
    weights = _numbers(file, "weights", "f4", len(seen), n_classes)
    lags = _numbers(file, "lags", "f4", len(seen), n_classes) if averaged else None
    return state.with_slots(seen, weights, lags)


def _numbers(file: Container, name: str, kind: str, *shape: int) -> Array:
    array = file.array(name, kind)
    if array.size != np.prod(shape) or not np.isfinite(array).all():
        raise damaged(f"section {name!r} does not hold finite numbers of shape {shape}")
    return array.reshape(shape)


def _fact(facts: dict[str, Any], key: str, *kinds: type) -> Any:
    if type(facts.get(key)) not in kinds:
        raise damaged(f"its description has no {key}")
    return facts.get(key)


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise damaged(f"there is a fault in its {what}")
