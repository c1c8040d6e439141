"""Time, peak memory, and the one fit that several commands report."""

import ctypes
import gc
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fastmaxent import LogisticRegression

T = TypeVar("T")

PROCESS = Path("/proc/self")
CAN_MEASURE_MEMORY = (PROCESS / "clear_refs").exists()
LONG = 10.0  # seconds; a run this long is steady enough without repeats


def timed(task: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    result = task()
    return time.perf_counter() - began, result


def best_seconds(task: Callable[[], object], repeats: int = 3) -> float:
    times = [timed(task)[0]]
    while len(times) < repeats and times[0] < LONG:
        times.append(timed(task)[0])
    return min(times)


def with_peak_memory(task: Callable[[], T]) -> tuple[int, T]:
    """The most resident bytes during `task`, above those before it. Needs Linux."""
    gc.collect()
    # Freed memory that stayed resident would be reused unseen.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    (PROCESS / "clear_refs").write_text("5")  # resets the high-water mark
    before = _status_bytes("VmRSS")
    result = task()
    return max(0, _status_bytes("VmHWM") - before), result


def _status_bytes(field: str) -> int:
    words = (PROCESS / "status").read_text().split()
    return 1024 * int(words[words.index(f"{field}:") + 1])


def megabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e6:9,.1f} MB"


class FitReport(NamedTuple):
    l1_ratio: float
    seconds: float
    solvers: str
    steps: int
    gap: float
    warnings: list[str]

    def __str__(self) -> str:
        facts = f"{self.seconds:9.4f} s  gap {self.gap:7.1e} {self.steps:4} steps of {self.solvers}"
        return "  WARNING: ".join([f"l1_ratio={self.l1_ratio:<4g}{facts}", *self.warnings])


def report_fit(X: Any, y: Any, C: float, l1_ratio: float) -> FitReport:
    """One fit, with every other setting at its default."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        seconds, fitted = timed(lambda: LogisticRegression(C, l1_ratio=l1_ratio).fit(X, y))
    solvers = ", ".join(dict.fromkeys(step.solver for step in fitted.history_))
    messages = [str(warning.message) for warning in caught]
    return FitReport(l1_ratio, seconds, solvers, fitted.n_iter_, fitted.gap_, messages)
