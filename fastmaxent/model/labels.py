"""Class labels to bytes and back, with their types and without pickle."""

import json
import re
import sys
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastmaxent.core.types import Array
from fastmaxent.model.container import damaged, newer

# NumPy accepts a multiplier of 0, and later divides by it. It cannot print a date without a unit.
TIME_UNIT = r"\[([1-9][0-9]{0,8})?([YMWDhm]|[munpfa]?s)\]"
FIXED_WIDTH = rf"b1|[iu][1248]|f[248]|[SU][1-9][0-9]{{0,7}}|m8|[mM]8{TIME_UNIT}"
SURROGATE = r"[\ud800-\udfff]"
VARIABLE_WIDTH = {"O": "object", "T": "string"}


def encoded(classes: Array) -> tuple[str, bytes]:
    """The name of the labels' type, and the labels."""
    if not _are_distinct(classes):
        raise ValueError("The classes cannot be saved: two are equal.")
    if classes.dtype.kind in VARIABLE_WIDTH:
        items = [_to_json(label) for label in classes.tolist()]
        return VARIABLE_WIDTH[classes.dtype.kind], dumped(items)
    name = classes.dtype.str[1:]
    if not re.fullmatch(FIXED_WIDTH, name):
        raise TypeError(f"Classes of type {classes.dtype} cannot be saved.")
    return name, classes.astype(f"<{name}").tobytes()


def decoded(name: str, data: bytes) -> Array:
    classes = _from_list(name, data) if name in VARIABLE_WIDTH.values() else _from_bytes(name, data)
    if not _are_distinct(classes):
        raise damaged("two of its classes are equal")
    return classes


def _are_distinct(classes: Array) -> bool:
    labels = classes.astype(np.int64) if classes.dtype.kind in "mM" else classes
    return len(set(labels.tolist())) == len(labels)


def _from_list(name: str, data: bytes) -> Array:
    items = parsed(data, list, "its classes")
    if name == "object":
        return np.array([_from_json(item) for item in items], dtype=object)
    if not all(isinstance(item, str) and not re.search(SURROGATE, item) for item in items):
        raise damaged("its classes are not Unicode")
    return np.array(items, dtype=np.dtypes.StringDType())


def _from_bytes(name: str, data: bytes) -> Array:
    if not re.fullmatch(FIXED_WIDTH, name):
        raise newer(f"its classes have the type {name!r}")
    try:
        classes = np.frombuffer(data, f"<{name}")
    except (TypeError, ValueError):
        raise damaged(f"its classes are not of type {name!r}") from None
    # NumPy would make strings that Python cannot hold.
    if name[0] == "U" and np.frombuffer(data, "<u4").max(initial=0) > sys.maxunicode:
        raise damaged("its classes are not Unicode")
    return classes.astype(name)


def dumped(items: list[Any]) -> bytes:
    """A JSON list that reads back the same. JSON joins two surrogates into one character."""
    text = json.dumps(items)
    for item, back in zip(items, json.loads(text), strict=True):
        if item != back:
            raise ValueError(f"{item!r} cannot be saved: it would load as {back!r}.")
    return text.encode()


def parsed(data: bytes, kind: type, what: str) -> Any:
    """A JSON list or dict."""
    try:
        value = json.loads(data.decode())
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, kind):
        raise damaged(f"{what} cannot be read")
    return value


def _to_json(label: Any) -> Any:
    if isinstance(label, str):
        return label
    if isinstance(label, bytes):
        return {"hex": label.hex()}
    if isinstance(label, bool | np.bool_):
        return bool(label)
    if isinstance(label, Integral):
        return int(label)
    if isinstance(label, Real) and float(label) == label:
        return float(label)
    raise TypeError(f"The class {label!r} cannot be saved: it is not a number, text or bytes.")


def _from_json(item: Any) -> Any:
    if isinstance(item, str | int | float):
        return item
    try:
        return bytes.fromhex(item["hex"])
    except (TypeError, ValueError, KeyError):
        raise damaged(f"{item!r:.40} is not a class") from None
