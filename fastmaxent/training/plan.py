"""Which solvers to run, in which order."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fastmaxent.core.weights import entries
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers import cd, dual, newton, newton_cg
from fastmaxent.training.solvers.preconditioner import affords_grams
from fastmaxent.training.solvers.protocol import Solver

SOLVERS: dict[str, Solver] = {
    "dual": dual.solve,
    "cd": cd.solve,
    "newton": newton.solve,
    "newton-cg": newton_cg.solve,
}
SMALL_WORK = 300_000  # a Newton step this cheap is simply repeated to full precision
# In weights, so that a factorisation leaves time for Ctrl-C. Under L1 only a part is factorised.
LARGEST_HESSIAN, LARGEST_L1_HESSIAN = 4_000, 8_000
NEWTON_STEPS, SAMPLED_NEWTON_STEPS = 8, 3  # typical counts, to compare solvers by
DUAL_PASSES = 40
CD_SWEEPS = 100
NEWTON_CG_PASSES, GRAM_CG_PASSES = 300, 200


class Stage(NamedTuple):
    solver: str
    patience: Callable[[Point], float]  # the work that the next stage would need from that point


class Plan(NamedTuple):
    stages: list[Stage]
    is_small: bool


def plan(problem: Problem, solver: str) -> Plan:
    penalty, a_pass = problem.penalty, problem.matrix.work(problem.width)
    newton_step = _newton_step(problem, problem.matrix.n_columns)
    is_small = newton_step <= SMALL_WORK
    if solver != "auto":
        _check_suits(solver, problem)
        return Plan([Stage(solver, partial(_fixed, math.inf))], is_small)

    n_steps = SAMPLED_NEWTON_STEPS if newton.is_tall(problem) else NEWTON_STEPS
    expected = {"newton": n_steps * newton_step}
    if penalty.l1:  # its copy by column is sparse even if the matrix is not
        sweep = problem.matrix.n_entries * (1 + problem.width / 8)
        expected = {"cd": CD_SWEEPS * sweep + 20 * SMALL_WORK} | expected
    else:
        passes = GRAM_CG_PASSES if affords_grams(problem) else NEWTON_CG_PASSES
        expected = {"newton-cg": passes * a_pass} | expected
        if penalty.l2:
            expected = {"dual": _dual_passes(problem) * a_pass + 10 * SMALL_WORK} | expected
    # Each solver is surer than the one before, so one that is also cheaper replaces it.
    stages: list[Stage] = []
    patience = math.inf
    for name, work in reversed(expected.items()):
        if work < patience and not (is_small and stages):
            stages.insert(0, Stage(name, partial(_fixed, patience)))
            patience = work
    if stages[0].solver == "cd" and not problem.matrix.is_dense:
        last = Stage("newton", partial(_fixed, math.inf))
        stages = [Stage("cd", partial(_newton_on_support, problem)), last]
    return Plan(stages, is_small)


def _fixed(work: float, _: Point) -> float:
    return work


def _newton_step(problem: Problem, n_columns: int) -> float:
    limit = LARGEST_L1_HESSIAN if problem.penalty.l1 else LARGEST_HESSIAN
    fits = (n_columns + 1) * problem.width <= limit
    return newton.step_work(problem, n_columns) if fits else math.inf


def _newton_on_support(problem: Problem, point: Point) -> float:
    """Under L1, Newton's method needs only the columns that have a weight, and some more."""
    if math.prod(problem.shape) > LARGEST_HESSIAN**2:  # it holds every weight in an array
        return math.inf
    n_held = np.count_nonzero(np.bincount(entries(point.weights)[0]))
    n_columns = min(newton.working_set_size(int(n_held)), problem.matrix.n_columns)
    return NEWTON_STEPS * _newton_step(problem, n_columns)


def _dual_passes(problem: Problem) -> float:
    """Dual ascent slows as a row's update moves its own score more, most of all on tall data."""
    n_rows, n_columns = problem.matrix.n_rows, problem.matrix.n_columns
    stiffness = float(problem.loss.costs @ problem.squared_lengths) / n_rows / problem.penalty.l2
    return DUAL_PASSES * (1 + stiffness * (max(1 - n_columns / n_rows, 0) / 10 + 1 / 2000))


def _check_suits(solver: str, problem: Problem) -> None:
    if solver in ("dual", "newton-cg") and problem.penalty.l1:
        raise ValueError(
            f"solver={solver!r} cannot handle l1_ratio above 0. Use 'auto', 'cd' or 'newton'."
        )
    if solver == "dual" and not problem.penalty:
        raise ValueError("solver='dual' needs a penalty. Use a finite C, or solver='auto'.")
