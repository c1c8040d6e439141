"""The time that an entrant needs to reach an objective, and the optimum that sets that goal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from benchmarks.entrants import OURS, Entrant, entrants
from benchmarks.measure import LONG
from benchmarks.problem import Problem
from benchmarks.runner import EntrantError, Run, Runner

LADDER = [10 ** (-step / 2) for step in range(-2, 25)]
REPEATS = 3
REFERENCE_CAP = 3600.0  # seconds
# The solvers that may supply the optimum, in order of choice, each with a tight tolerance.
REFERENCES = {
    OURS: 1e-10,
    "liblinear:s6": 1e-6,
    "skglm:prox-newton": 1e-9,
    "sklearn:newton-cholesky": 1e-11,
    "liblinear:s0": 1e-7,
    "sklearn:newton-cg": 1e-8,
}


@dataclass
class Result:
    runs: list[Run] = field(default_factory=list)  # the fastest at each tolerance tried
    failure: str | None = None  # if there is none, the last run reached the goal
    peak_bytes: int | None = None

    @property
    def seconds(self) -> float:
        return math.inf if self.failure else self.runs[-1].seconds


def race(
    entrant: Entrant, problem: Problem, goal: float, ladder: Sequence[float], cap: float
) -> Result:
    """Tighten the tolerance until the objective is at most `goal`, and time that setting."""
    runs: list[Run] = []
    try:
        with Runner(entrant, problem, cap) as runner:
            for tol in ladder:
                runs.append(runner.fit(tol))
                if runs[-1].objective <= goal:
                    for _ in range(REPEATS - 1 if runs[-1].seconds < LONG else 0):
                        again = runner.fit(tol)
                        if again.objective <= goal and again.seconds < runs[-1].seconds:
                            runs[-1] = again
                    return Result(runs)
                if _has_settled(runs):
                    break
    except EntrantError as error:
        # A repeat that overruns the cap does not undo a run that reached the goal.
        return Result(runs, None if runs and runs[-1].objective <= goal else str(error))
    return Result(runs, "never gets there")


def _has_settled(runs: list[Run]) -> bool:
    """It has converged, to something else: a penalised intercept does that."""
    if len(runs) <= 8 or runs[-1].objective >= runs[0].objective:
        return False
    return math.isclose(runs[-1].objective, runs[-5].objective, rel_tol=1e-7)


def find_optimum(problem: Problem, precision: float) -> tuple[float, str]:
    """The least objective, and how it is known. fastmaxent's word alone never counts."""
    problem = replace(problem, X=problem.X.astype(np.float64, copy=False))
    installed = entrants(problem)
    least = math.inf
    for name in filter(installed.__contains__, REFERENCES):
        try:
            with Runner(installed[name], problem, REFERENCE_CAP) as runner:
                least = min(least, runner.fit(REFERENCES[name]).objective)
                if name != OURS:
                    return least, f"checked against {name}"
                if least <= runner.lower_bound() * (1 + precision):
                    return least, "confirmed by a dual bound"
        except EntrantError as error:
            print(f"no optimum from {name}: {error}")
    raise SystemExit("Nothing independent confirms the optimum. Give it with --optimum.")
