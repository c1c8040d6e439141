"""Attributes that are made on first use.

Neither takes a lock, as functools.cached_property does in Python 3.11: a fork could inherit it
held. Threads that race make equal values.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")


class lazy(Generic[T]):
    """A method whose result replaces it on the instance, so that later uses run no Python."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make, self.__doc__ = make, make.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._make.__name__, self._make(instance))


class Deferred:
    """A read-only array as a dataclass field, which may be given as a function that makes it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: Any, value: Any) -> None:
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        vars(instance)[f"_get_{self._name}"] = cache(value) if callable(value) else lambda: value

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self.getter(instance, self._name)()  # fails on the class, so there is no default

    @staticmethod
    def getter(instance: Any, name: str) -> Callable[[], Any]:
        """Gives the value later, without keeping the instance alive."""
        return getattr(instance, f"_get_{name}")
