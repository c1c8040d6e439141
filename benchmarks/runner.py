"""One entrant in a process of its own, so that a crash or a slow fit ends only that one."""

import multiprocessing
import os
import warnings
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, Self

import numpy as np

from benchmarks.entrants import Entrant
from benchmarks.measure import timed, with_peak_memory
from benchmarks.problem import Problem


class EntrantError(Exception):
    """Why an entrant gave no answer."""


class Run(NamedTuple):
    tol: float
    seconds: float
    objective: float


class Runner:
    """`cap` is the seconds that one fit may take."""

    def __init__(self, entrant: Entrant, problem: Problem, cap: float) -> None:
        self._cap = cap
        self._pipe, theirs = multiprocessing.Pipe()
        # Forked, so that the matrix is shared and not sent.
        self._process = multiprocessing.get_context("fork").Process(
            target=_serve, args=(theirs, self._pipe, entrant, problem), daemon=True
        )
        self._process.start()
        theirs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def fit(self, tol: float) -> Run:
        self._ask("prepare")
        return Run(tol, self._ask("fit", tol, cap=self._cap), self._ask("objective"))

    def lower_bound(self) -> float:
        """`Problem.lower_bound` at the last fit."""
        return self._ask("lower_bound")

    def peak_memory(self, tol: float) -> int:
        """The bytes that converting the input and fitting it need, above the caller's matrix."""
        return self._ask("peak_memory", tol)

    def _ask(self, method: str, *arguments: float, cap: float | None = None) -> Any:
        try:
            self._pipe.send((method, arguments))
            if not self._pipe.poll(cap):
                raise EntrantError(f"not there in {cap:.1f} s")
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise EntrantError("crashed") from None
        if isinstance(answer, EntrantError):
            raise answer
        return answer


class _Worker:
    """The other end of a `Runner`."""

    def __init__(self, entrant: Entrant, problem: Problem) -> None:
        self.entrant, self.problem = entrant, problem

    def prepare(self) -> None:
        if not hasattr(self, "train"):
            self._warm_up()
            self.train = self.entrant(self.problem)

    def fit(self, tol: float) -> float:
        seconds, self.read = timed(partial(self.train, tol))
        return seconds

    def objective(self) -> float:
        return self.problem.objective(*self.read())

    def lower_bound(self) -> float:
        return self.problem.lower_bound(*self.read())

    def peak_memory(self, tol: float) -> int:
        self._warm_up()
        return with_peak_memory(lambda: self.entrant(self.problem)(tol))[0]

    def _warm_up(self) -> None:
        """Imports and just-in-time compilation happen here, on a corner of the matrix."""
        X, y = self.problem.X, self.problem.y
        rows = np.union1d(np.unique(y, return_index=True)[1], np.arange(min(200, len(y))))
        self.entrant(replace(self.problem, X=X[rows][:, :2000].copy(), y=y[rows]))(0.1)


def _serve(pipe: Connection, other_end: Connection, entrant: Entrant, problem: Problem) -> None:
    other_end.close()  # or this process would wait for ever if the caller were killed
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # some peers print from C
    worker = _Worker(entrant, problem)
    while True:
        method, arguments = pipe.recv()
        try:
            pipe.send(getattr(worker, method)(*arguments))
        except Exception as error:
            pipe.send(EntrantError(f"failed: {error!r}"))
