"""Overlaps reading with learning.

The calling thread reads, since only it can be interrupted while it waits for a pipe, and since
the caller's iterator may be tied to it. A second thread learns, in order, so the bits are the same.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any, TypeAlias

from fastmaxent.online.batch import Batch
from fastmaxent.online.learner import Learner

# What may wait to be learnt: two batches of any size, or enough small ones to even out the pace.
MOST_WAITING = 2**20  # entries
ROW_SIZE, STEP_SIZE = 2, 2**13  # what a row and a step count for, in entries
SLICE_WORK = 2**27  # entries x classes between two looks at whether to stop

# A batch to learn, or something to do once the batches before it are learnt.
Step: TypeAlias = Batch | Callable[[], object]
Steps: TypeAlias = Generator[Step, None, None]


def learn_stream(learner: Learner, batches: Iterable[Any], epochs: int, n_threads: int) -> None:
    """Learns batches `(X, y)` or `(X, y, sample_weight)`, up to the first bad one."""
    if epochs > 1 and isinstance(batches, Iterator):
        raise ValueError(
            f"epochs={epochs} needs batches that can be read again, but these are an iterator. "
            "Pass a list, files, or an object whose __iter__ starts afresh."
        )
    # A generator may refill its arrays while the other thread still reads them.
    copies = n_threads > 1 and not isinstance(batches, list | tuple)

    def one_pass() -> Steps:
        for number, item in enumerate(batches):
            batch = _prepared(learner, item, number, n_threads)
            yield _detached(learner, batch) if copies else batch

    learn_steps(learner, passes(learner, one_pass, epochs), n_threads)


def passes(learner: Learner, one_pass: Callable[[], Steps], epochs: int) -> Steps:
    for epoch in range(epochs):
        if epoch:
            yield learner.repeat
        n_steps = 0
        with closing(one_pass()) as steps:
            for step in steps:
                n_steps += 1
                yield step
        if epoch and not n_steps:
            raise ValueError(f"Epoch {epoch + 1} found no batches: they can be read only once.")
        if not n_steps:
            return


def learn_steps(learner: Learner, steps: Steps, n_threads: int) -> None:
    """What was read before an error is learnt, as with one thread. Ctrl-C drops it."""
    with closing(steps):  # an error's traceback would keep a file open
        if n_threads > 1:
            _Pupil(learner).follow(steps)
            return
        for step in steps:
            if isinstance(step, Batch):
                learner.learn(step)
            else:
                step()


def _prepared(learner: Learner, item: Any, number: int, n_threads: int) -> Batch:
    if not isinstance(item, tuple | list) or len(item) not in (2, 3):
        raise TypeError(
            f"Without y, X must be files or batches, but its item {number} is "
            f"{type(item).__name__}, and not (X, y) or (X, y, sample_weight)."
        )
    X, y, weights = [*item, None][:3]
    try:
        return learner.prepare(X, y, weights, n_threads)
    except (ValueError, TypeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"Batch {number}: {error}") from error


def _detached(learner: Learner, batch: Batch) -> Batch:
    """A batch that shares no array with the caller. A feature map has made a new matrix."""
    if learner.feature_map is None:
        return deepcopy(batch)
    return replace(batch, weights=batch.weights.copy())


class _Pupil:
    """Takes steps on a thread that lasts as long as `follow`."""

    def __init__(self, learner: Learner) -> None:
        self.learner, self.is_stopped = learner, False
        self.failure: BaseException | None = None
        self.waiting: SimpleQueue[Step | None] = SimpleQueue()
        self.taken: SimpleQueue[None] = SimpleQueue()
        self.finished = Event()  # an interrupted `Thread.join` can take the thread for ended

    def follow(self, steps: Steps) -> None:
        thread = Thread(target=self._take_all, name="fastmaxent-learner")
        try:
            thread.start()
            self._hand_over(steps)
        except BaseException as error:
            self.is_stopped |= not isinstance(error, Exception)
            raise
        finally:
            self.waiting.put(None)
            if thread.ident is not None:
                self._wait(thread)
            if self.failure is not None:  # it concerns an earlier row than the reader's error
                raise self.failure

    def _hand_over(self, steps: Steps) -> None:
        sizes: deque[int] = deque()
        for step in steps:
            self.waiting.put(step)
            sizes.append(min(_size(step), MOST_WAITING // 2))
            while sum(sizes) > MOST_WAITING:
                self.taken.get()
                sizes.popleft()
            if self.is_stopped:
                return

    def _wait(self, thread: Thread) -> None:
        try:
            self.finished.wait()
        finally:
            self.is_stopped = True
            thread.join()

    def _take_all(self) -> None:
        for step in iter(self.waiting.get, None):
            try:
                self._take(step)
            except BaseException as failure:
                self.failure, self.is_stopped = failure, True
            self.taken.put(None)
        self.finished.set()

    def _take(self, step: Step) -> None:
        if not isinstance(step, Batch):
            if not self.is_stopped:
                step()
            return
        n_classes = max(len(step.classes), len(self.learner.state.classes))
        n_rows = step.n_rows * SLICE_WORK // (_size(step) * (n_classes + 8)) + 1
        for start in range(0, step.n_rows or 1, n_rows):
            if not self.is_stopped:
                is_whole = n_rows >= step.n_rows
                self.learner.learn(step if is_whole else step.rows(start, start + n_rows))


def _size(step: Step) -> int:
    if isinstance(step, Batch):
        return STEP_SIZE + step.matrix.n_entries + ROW_SIZE * step.n_rows
    return STEP_SIZE
