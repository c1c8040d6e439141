"""The record of how a model was trained, as JSON text: immutable, and ready for the file."""

import json
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

LONGEST_LIST = 100


def recorded(**facts: Any) -> str:
    return json.dumps(_plain(facts))


def _plain(value: Any) -> Any:
    """What JSON cannot hold, such as a callback, is recorded by its type."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and len(value) <= LONGEST_LIST:
        return [_plain(item) for item in value]
    return f"<{type(value).__name__}>"
