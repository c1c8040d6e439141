"""Which solvers to run, in which order."""

import math
from typing import NamedTuple

from fastmaxent.training.problem import Problem
from fastmaxent.training.solvers import cd, dual, newton, newton_cg
from fastmaxent.training.solvers.protocol import Solver

SOLVERS: dict[str, Solver] = {
    "dual": dual.solve,
    "cd": cd.solve,
    "newton": newton.solve,
    "newton-cg": newton_cg.solve,
}
SMALL_WORK = 300_000  # a Newton step this cheap is simply repeated to full precision
LARGEST_HESSIAN = 8_000  # weights; 512 MB
NEWTON_STEPS, SAMPLED_NEWTON_STEPS = 8, 3  # typical counts, to compare solvers by
DUAL_PASSES = 40
CD_SWEEPS = 100
NEWTON_CG_PASSES, GRAM_CG_PASSES = 300, 200


class Stage(NamedTuple):
    solver: str
    patience: float  # the work that the next stage is expected to need


class Plan(NamedTuple):
    stages: list[Stage]
    is_small: bool


def plan(problem: Problem, solver: str) -> Plan:
    penalty, a_pass = problem.penalty, problem.matrix.work(problem.width)
    is_narrow = (problem.matrix.n_columns + 1) * problem.width <= LARGEST_HESSIAN
    newton_step = newton.step_work(problem) if is_narrow else math.inf
    is_small = newton_step <= SMALL_WORK
    if solver != "auto":
        _check_suits(solver, problem)
        return Plan([Stage(solver, math.inf)], is_small)

    n_steps = SAMPLED_NEWTON_STEPS if newton.is_tall(problem) else NEWTON_STEPS
    expected = {"newton": n_steps * newton_step}
    if penalty.l1:  # its copy by column is sparse even if the matrix is not
        sweep = problem.matrix.n_entries * (1 + problem.width / 8)
        expected = {"cd": CD_SWEEPS * sweep + 20 * SMALL_WORK} | expected
    else:
        passes = GRAM_CG_PASSES if newton_cg.affords_gram(problem) else NEWTON_CG_PASSES
        expected = {"newton-cg": passes * a_pass} | expected
        if penalty.l2:
            expected = {"dual": _dual_passes(problem) * a_pass + 10 * SMALL_WORK} | expected
    # Each solver is surer than the one before, so one that is also cheaper replaces it.
    stages: list[Stage] = []
    patience = math.inf
    for name, work in reversed(expected.items()):
        if work < patience and not (is_small and stages):
            stages.insert(0, Stage(name, patience))
            patience = work
    return Plan(stages, is_small)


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
