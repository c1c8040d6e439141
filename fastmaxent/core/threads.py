"""Runs nogil kernels over ranges, on threads that last as long as one call.

The ranges are fixed and their results combine in a fixed order, so bits never depend on timing.
"""

import _thread
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from fastmaxent.core.types import Floats

T = TypeVar("T")

# Work is counted in non-zeros visited: about a nanosecond each.
THREAD_START = 200_000
LONGEST_CALL = 30_000_000  # Python sees Ctrl-C only between kernel calls
RANGES_A_WORKER = 8  # evens out rows that are sorted by length


class Split:
    """The ranges of a job of `n_items`, dealt out to as many threads as its `work` repays."""

    def __init__(self, n_items: int, work: float, n_threads: int) -> None:
        # Threads start one by one: time is about workers * start + work / workers.
        self.n_workers = max(1, min(n_threads, n_items, math.isqrt(int(work / THREAD_START))))
        each = min(RANGES_A_WORKER, int(work / THREAD_START / 3)) if self.n_workers > 1 else 1
        each = max(each, math.ceil(work / (LONGEST_CALL * self.n_workers)))
        n_ranges = max(1, min(n_items, each * self.n_workers))
        self.bounds = [n_items * part // n_ranges for part in range(n_ranges + 1)]

    def map(self, task: Callable[[int, int], T]) -> list[T]:
        """`task(start, stop)` for each range, by whichever worker is free."""
        if len(self.bounds) == 2:
            return [task(*self.bounds)]
        parts = iter(range(len(self.bounds) - 1))
        return self._run(lambda _, start, stop: task(start, stop), [parts] * self.n_workers, [])

    def sum(self, task: Callable[[Floats, int, int], None], shape: tuple[int, ...]) -> Floats:
        """All that `task(out, start, stop)` adds to `out`, of which each worker has its own."""
        total, *others = sums = [np.empty(shape) for _ in range(self.n_workers)]

        def add(worker: int, start: int, stop: int) -> None:
            if start == self.bounds[worker]:
                sums[worker].fill(0)  # adding to np.zeros would fault on each page twice
            task(sums[worker], start, stop)

        self.run(add)
        for other in others:
            total += other
        return total

    def run(self, task: Callable[[int, int, int], T]) -> list[T]:
        """`task(worker, start, stop)` for each range, always by the same worker."""
        parts = range(len(self.bounds) - 1)
        shares = [parts[worker :: self.n_workers] for worker in range(self.n_workers)]
        return self._run(task, shares, [])

    def _run(
        self,
        task: Callable[[int, int, int], T],
        shares: Sequence[Iterable[int]],
        failures: list[BaseException],
    ) -> list[T]:
        results: list[Any] = [None] * (len(self.bounds) - 1)

        def work(worker: int) -> None:
            try:
                for part in shares[worker]:
                    if not failures:
                        results[part] = task(worker, self.bounds[part], self.bounds[part + 1])
            except BaseException as failure:
                failures.append(failure)

        def assist(worker: int, busy: _thread.LockType) -> None:
            work(worker)
            busy.release()

        helpers = []
        try:
            for worker in range(1, self.n_workers):
                busy = _thread.allocate_lock()
                busy.acquire()
                # threading.Thread would wait for each to start, which takes as long as a small job.
                _thread.start_new_thread(assist, (worker, busy))
                helpers.append(busy)
            work(0)
            while helpers:
                with helpers[-1]:
                    helpers.pop()
        except BaseException as failure:
            failures.append(failure)
            for busy in helpers:
                busy.acquire()
        if failures:
            raise failures[0]
        return results


class Jobs:
    """Runs long Python jobs, such as whole fits, on threads. They should watch `has_failed`."""

    def __init__(self, n_threads: int) -> None:
        self.n_threads = n_threads
        self._failures: list[BaseException] = []

    @property
    def has_failed(self) -> bool:
        """Whether a job has raised or Ctrl-C has come, so that the results will be dropped."""
        return bool(self._failures)

    def map(self, job: Callable[[int], T], n_jobs: int) -> list[T]:
        """`job(k)` for each k, by whichever thread is free."""
        split = Split(n_jobs, LONGEST_CALL * n_jobs * self.n_threads**2, self.n_threads)
        shares = [iter(range(n_jobs))] * split.n_workers
        return split._run(lambda _, k, __: job(k), shares, self._failures)
