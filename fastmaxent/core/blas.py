"""Keeps BLAS on one thread during fits: the threads are ours, and their sums have a fixed order."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy  # noqa: F401  (its BLAS must be loaded before the search)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders: list[int] = []  # the thread of each fit that is running
_earlier: list[tuple[Any, int]] = []


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The setting is process-wide, so the last of overlapping holders restores it."""
    try:
        with _lock:
            _holders.append(threading.get_ident())
            if len(_holders) == 1:
                libraries = _libraries("scipy.linalg" in sys.modules)
                _earlier[:] = [(library, library.num_threads) for library in libraries]
                for library in libraries:
                    _set_threads(library, 1)
        yield
    finally:
        with _lock:
            _holders.remove(threading.get_ident())
            _restore_if_free()


@cache
def _libraries(with_scipy: bool) -> list[Any]:
    """SciPy brings a BLAS of its own, so its arrival calls for a new search."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _restore_if_free() -> None:
    while _earlier and not _holders:
        _set_threads(*_earlier.pop())


def _set_threads(library: Any, n_threads: int) -> None:
    """threadpoolctl 3.8 heeds only one thread at a time, but any may run the first or last fit."""
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(n_threads)
    release(force=False)


def _forget_other_threads() -> None:
    global _lock
    _lock = threading.Lock()
    _holders[:] = [holder for holder in _holders if holder == threading.get_ident()]
    _restore_if_free()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
