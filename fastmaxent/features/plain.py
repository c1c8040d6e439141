"""Unusual inputs as the plain types that the encoders read, or an error that says why not."""

from collections.abc import Iterable, Mapping, Set
from numbers import Number
from typing import Any

import numpy as np

from fastmaxent.core.table import Table

BYTES = bytes, bytearray, memoryview


def batch(X: Any, what: str) -> tuple[Any, ...]:
    """The rows of X, which no other thread can then take away."""
    if isinstance(X, (str, Mapping, *BYTES)):
        raise ValueError(
            f"X must be a list of {what}, not a single {type(X).__name__}. "
            "Put it in a list, or use a Model's predict_one."
        )
    if isinstance(X, Table) or (hasattr(X, "columns") and len(getattr(X, "shape", ())) != 1):
        raise ValueError(f"X must be a list of {what}, not a table. Pass one of its columns.")
    if isinstance(X, Set) or not np.iterable(X):
        raise ValueError(f"X must be a list of {what}, not {_described(X)}.")
    if hasattr(X, "to_pylist"):  # Arrow
        return tuple(X.to_pylist())
    return tuple(X.tolist() if hasattr(X, "tolist") else X)


def text(x: Any, number: int | None = None) -> str:
    """A missing text is an empty one."""
    if issubclass(type(x), str):  # isinstance would pass a proxy, whose memory is no string
        return x
    if is_missing(x):
        return ""
    raise located(TypeError(f"expected a text, not {_described(x)}"), number)


def row(x: Any) -> dict[Any, Any] | list[Any]:
    """A dict, or a list of names."""
    if hasattr(x, "items"):
        return dict(x.items())
    if hasattr(x, "_asdict"):
        return x._asdict()
    if is_missing(x):
        return {}
    if isinstance(x, (str, *BYTES)) or not np.iterable(x):
        raise TypeError(f"expected a dict or a list of names, not {_described(x)}")
    return _listed(x)


def name(key: Any) -> str:
    """An integer or a tuple is named as Python prints it."""
    return key if isinstance(key, str) else repr(_literal(key))


def value(field: str, x: Any) -> float | list[str] | None:
    if isinstance(x, Number | np.bool_) and not isinstance(x, complex | np.complexfloating):
        return float(x)  # type: ignore[arg-type]
    if is_missing(x):
        return None
    if isinstance(x, (Mapping, *BYTES)) or not np.iterable(x):
        raise TypeError(f"{field!r} must be a string, a number or a list, not {_described(x)}")
    items = _listed(x)
    for item in items:
        if not isinstance(item, str):
            raise TypeError(f"the list of {field!r} must hold strings, not {_described(item)}")
    return items


def is_missing(x: Any) -> bool:
    is_nan = isinstance(x, float | np.floating) and x != x
    return x is None or is_nan or type(x).__name__ in ("NAType", "NaTType")


def located(error: Exception, number: int | None) -> ValueError:
    return ValueError(f"In {'x' if number is None else f'row {number} of X'}, {error}.")


def _listed(items: Iterable[Any]) -> list[Any]:
    """The order of a set changes from one process to the next, and that of columns must not."""
    return sorted(items, key=str) if isinstance(items, Set) else list(items)


def _literal(key: Any, within_tuple: bool = False) -> Any:
    key = key.item() if isinstance(key, np.generic) else key
    if isinstance(key, tuple):
        return tuple(_literal(part, within_tuple=True) for part in key)
    if isinstance(key, int) or (within_tuple and isinstance(key, str | None)):
        return key
    raise TypeError(f"a name must be a string, an integer or a tuple, not {_described(key)}")


def _described(x: Any) -> str:
    return f"{type(x).__name__} ({'decode it first' if isinstance(x, BYTES) else f'{x!r:.40}'})"
