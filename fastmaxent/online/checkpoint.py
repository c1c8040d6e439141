"""A Learner as the sections of a container, and back. docs/checkpoint-file.md describes each."""

import json
import os
from numbers import Integral
from typing import Any

import numpy as np

from fastmaxent.core.atomic import Path
from fastmaxent.core.types import Array
from fastmaxent.model import container, labels, maps
from fastmaxent.model.container import Container, ModelFileError, Section, damaged, newer
from fastmaxent.model.facts import recorded
from fastmaxent.model.sections import fact, finite_numbers
from fastmaxent.online.learner import Learner
from fastmaxent.online.settings import OnlineParameters
from fastmaxent.online.state import (
    HISTORY,
    LAST,
    MOST_COLUMNS,
    ROWS,
    SCALE,
    SLOTS,
    Packed,
    unpacked,
)

VERSION = 1
ARRAYS = "class_totals", "totals", "places", "columns", "weights", "lags"
# They are saved so that a run goes on as it began, even if the defaults change. With their ranges:
CONSTANTS = {
    "learning_rate": (1e-9, 1e3),
    "prior": (1e-9, 1e9),
    "patience": (1, 1e18),
    "ridge": (0, 1),
}
Position = dict[str, Any] | None


def save(learner: Learner, path: Path, position: Position = None) -> None:
    """Replace any file at `path` atomically. `position` says how far a stream got, in JSON."""
    with learner.lock:
        state, rule = learner.state.packed(), learner.rule
    label_type, classes = labels.encoded(state.classes)
    parameters = learner.parameters.as_dict() | {"features": None}
    if not isinstance(parameters["random_state"], Integral):
        parameters["random_state"] = None
    description = {
        "version": VERSION,
        "parameters": json.loads(recorded(**parameters)),
        **{name: getattr(rule, name) for name in (*CONSTANTS, "scoring")},
        "n_columns": state.n_columns,
        "feature_names": None if state.names is None else state.names.tolist(),
        "label_type": label_type,
        "position": position,
    }
    arrays = {
        "checkpoint": np.frombuffer(json.dumps(description).encode(), np.uint8),
        "classes": np.frombuffer(classes, np.uint8),
        **{name: getattr(state, name) for name in ARRAYS},
        **({} if learner.feature_map is None else maps.arrays_of(learner.feature_map)),
    }
    container.write(path, [Section(*item) for item in arrays.items() if item[1] is not None])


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
    if (version := fact(facts, "version", int)) > VERSION:
        raise newer(f"it is a checkpoint of version {version}, and the latest known is {VERSION}")
    _require(version > 0, "version")
    feature_map, map_sections = maps.map_of(file) if maps.SECTION in file else (None, set())
    file.require_known({"checkpoint", "classes", *ARRAYS, *map_sections})
    given = fact(facts, "parameters", dict)
    try:
        learner = Learner(OnlineParameters(**given), feature_map)
    except (TypeError, ValueError, OverflowError) as error:
        raise damaged(f"its parameters are unusable ({error!s:.200})") from None
    constants = {name: fact(facts, name, float) for name in CONSTANTS}
    _require(all(low <= constants[n] <= high for n, (low, high) in CONSTANTS.items()), "constants")
    learner.rule = learner.rule._replace(**constants, scoring=fact(facts, "scoring", bool))
    packed = _packed(file, facts, learner.rule.averaged)
    _require(feature_map is None or packed.n_columns in (0, feature_map.n_columns), "features")
    learner.state = unpacked(packed)
    return learner, fact(facts, "position", dict, type(None))


def _packed(file: Container, facts: dict[str, Any], averaged: bool) -> Packed:
    """The kernels trust the shapes and the places, and take a negative scale for an address."""
    n_columns, names = _input(facts)
    classes = labels.decoded(fact(facts, "label_type", str), file.array("classes", "u1").tobytes())
    try:
        np.argsort(classes)
    except TypeError:
        raise damaged("its classes mix text and numbers") from None
    class_totals = finite_numbers(file, "class_totals", "f8", (len(classes),))
    totals = finite_numbers(file, "totals", "f8", (SLOTS,))
    _require(min(totals.min(), class_totals.min(initial=0)) >= 0, "totals")
    _require(totals[ROWS] <= 2**53, "totals")
    places = file.array("places", "i4")
    _require(
        (np.diff(places.astype(np.int64), prepend=-1, append=n_columns + 1) > 0).all(), "places"
    )
    columns = finite_numbers(file, "columns", "f4", (len(places), 4))
    is_timely = (columns[:, LAST] >= 0) & (columns[:, LAST] <= np.float32(totals[ROWS]))
    is_sound = is_timely & (columns[:, SCALE] > 0) & (averaged | (columns[:, HISTORY] >= 0))
    _require(is_sound.all(), "columns")
    shape, is_softmax = (len(places), len(classes)), len(classes) > 2
    weights = finite_numbers(file, "weights", "f4", shape) if is_softmax else None
    lags = finite_numbers(file, "lags", "f4", shape) if is_softmax and averaged else None
    return Packed(n_columns, names, classes, class_totals, totals, places, columns, weights, lags)


def _input(facts: dict[str, Any]) -> tuple[int, Array | None]:
    n_columns = fact(facts, "n_columns", int)
    _require(0 <= n_columns <= MOST_COLUMNS, "number of columns")
    if (names := fact(facts, "feature_names", list, type(None))) is None:
        return n_columns, None
    _require(len(names) == n_columns and all(isinstance(name, str) for name in names), "names")
    return n_columns, np.array(names, dtype=object)


def _require(holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise damaged(f"there is a fault in its {what}")
