"""Which solvers to run, in which order."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fastmaxent.core.weights import entries
from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers import cd, dual, multipliers, newton, newton_cg, softening, support
from fastmaxent.training.solvers.ascent import stiffness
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
DUAL_PASSES, LASSO_DUAL_PASSES = 40, 250
DUAL_OVERRUN = 6  # the most work that dual ascent gets under L1, over what was expected
DENSE_WEIGHTS = 12  # under L1, dual ascent may hold every weight if that many rows x classes would
CD_SWEEPS = 100
SOFTENED_ROUNDS = 4  # what a loss with kinks costs Newton's method, in smooth problems
NEWTON_CG_PASSES, GRAM_CG_PASSES = 300, 200


class Stage(NamedTuple):
    solver: str
    patience: Callable[[Point], float]  # the work that the next stage would need from that point


class Plan(NamedTuple):
    stages: list[Stage]
    is_small: bool


def solver_for(name: str, problem: Problem) -> Solver:
    solver, loss = SOLVERS[name], problem.loss
    if isinstance(problem.penalty, ShapedPenalty):
        is_direct = name == "cd" or problem.penalty.is_smooth
        return solver if is_direct else partial(multipliers.solve, solver)
    if (
        name == "dual" and not problem.penalty.l1
    ):  # it takes kinks as they are, and skips rows itself
        return solver
    if loss.has_support and name != "newton":
        solver = partial(support.solve, solver)
    return (
        partial(softening.solve, solver) if _needs_softening(problem) and name != "cd" else solver
    )


def _needs_multipliers(problem: Problem) -> bool:
    return isinstance(problem.penalty, ShapedPenalty) and not problem.penalty.is_smooth


def _suits_descent(problem: Problem) -> bool:
    penalty = problem.penalty
    if isinstance(penalty, ShapedPenalty) and (
        penalty.shape.is_grouped or penalty.shape.power != 1 or not penalty
    ):
        return False
    return problem.loss.suits_descent


def _needs_softening(problem: Problem) -> bool:
    if problem.penalty.l1 or not problem.loss.has_support:
        return False
    return not problem.loss.is_smooth or softening.first_softness(problem) > 1


def plan(problem: Problem, solver: str) -> Plan:
    penalty, a_pass = problem.penalty, problem.matrix.work(problem.width)
    newton_step = _newton_step(problem, problem.matrix.n_columns)
    is_small = newton_step <= SMALL_WORK
    if solver != "auto":
        _check_suits(solver, problem)
        return Plan([Stage(solver, partial(_fixed, math.inf))], is_small)

    n_steps = SAMPLED_NEWTON_STEPS if newton.is_tall(problem) else NEWTON_STEPS
    rounds = SOFTENED_ROUNDS if _needs_softening(problem) or _needs_multipliers(problem) else 1
    expected = {"newton": rounds * n_steps * newton_step}
    if is_small:
        return Plan(_ladder(expected), is_small)
    is_shaped = isinstance(penalty, ShapedPenalty)
    if penalty.l1 and not is_shaped:
        return Plan(_lasso_stages(problem, expected["newton"]), is_small)
    passes = GRAM_CG_PASSES if affords_grams(problem) else NEWTON_CG_PASSES
    expected = {"newton-cg": rounds * passes * a_pass} | expected
    if not is_shaped:
        expected = {"dual": _dual_work(problem)} | expected
    elif _needs_multipliers(problem):
        expected = {"cd": _cd_work(problem)} | expected
    return Plan(_ladder(expected), is_small)


def _cd_work(problem: Problem) -> float:
    if not _suits_descent(problem):
        return math.inf
    # The copy by column is sparse even if the matrix is not.
    return CD_SWEEPS * problem.matrix.n_entries * (1 + problem.width / 8) + 20 * SMALL_WORK


def _ladder(expected: dict[str, float]) -> list[Stage]:
    """Each solver is surer than the one before, so one that is also cheaper replaces it."""
    stages: list[Stage] = []
    patience = math.inf
    for name, work in reversed(expected.items()):
        if work < patience:
            stages.insert(0, Stage(name, partial(_fixed, patience)))
            patience = work
    return stages


def _lasso_stages(problem: Problem, newton_work: float) -> list[Stage]:
    cd_work = _cd_work(problem)
    stages = _ladder({"cd": cd_work, "newton": newton_work})
    stages = stages or _ladder({"newton": 0})
    if stages[0].solver == "cd" and not problem.matrix.is_dense:
        stages = [Stage("cd", partial(_newton_on_support, problem)), *_ladder({"newton": 0})]
    if (dual_work := _dual_work(problem)) >= newton_work:
        return stages
    stages.insert(0, Stage("dual", partial(_fixed, min(DUAL_OVERRUN * dual_work, newton_work))))
    # Descent crawls where columns overlap much: in dense data, and indicators of several classes.
    overlaps = problem.matrix.is_dense or (problem.matrix.values is None and problem.width > 1)
    if dual_work > cd_work and not overlaps:
        stages.insert(0, Stage("cd", partial(_fixed, dual_work)))
    return stages


def _fixed(work: float, _: Point) -> float:
    return work


def _newton_step(problem: Problem, n_columns: int) -> float:
    is_lasso = problem.penalty.l1 and not isinstance(problem.penalty, ShapedPenalty)
    limit = LARGEST_L1_HESSIAN if is_lasso else LARGEST_HESSIAN
    fits = (n_columns + 1) * problem.width <= limit
    return newton.step_work(problem, n_columns) if fits else math.inf


def _newton_on_support(problem: Problem, point: Point) -> float:
    """Under L1, Newton's method needs only the columns that have a weight, and some more."""
    if math.prod(problem.shape) > LARGEST_HESSIAN**2:  # it holds every weight in an array
        return math.inf
    n_held = np.count_nonzero(np.bincount(entries(point.weights)[0]))
    n_columns = min(newton.working_set_size(int(n_held)), problem.matrix.n_columns)
    return NEWTON_STEPS * _newton_step(problem, n_columns)


def _dual_work(problem: Problem) -> float:
    """Dual ascent slows as a row's update moves its own score more, most of all on tall data.

    A tether caps that, unless the columns' scales differ widely.
    """
    matrix, (l1, l2) = problem.matrix, (problem.penalty.l1, problem.penalty.l2)
    weights = math.prod(problem.shape)
    dense_limit = max(matrix.n_entries, DENSE_WEIGHTS * matrix.n_rows * problem.width)
    is_hard = problem.has_large_values or problem.loss.has_support or weights > dense_limit
    if not problem.penalty or (l1 and is_hard):
        return math.inf
    stiff = stiffness(problem) / l2 if l2 else math.inf
    tallness = max(1 - matrix.n_columns / matrix.n_rows, 0)
    passes = DUAL_PASSES * (1 + stiff * (tallness / 10 + 1 / 2000))
    if not problem.has_large_values:
        passes = min(passes, 2 * DUAL_PASSES + math.sqrt(stiff), LASSO_DUAL_PASSES)
    return passes * matrix.work(problem.width) + 10 * SMALL_WORK


def _check_suits(solver: str, problem: Problem) -> None:
    is_shaped = isinstance(problem.penalty, ShapedPenalty)
    if solver == "newton-cg" and problem.penalty.l1 and not is_shaped:
        raise ValueError("solver='newton-cg' cannot handle l1_ratio above 0. Use solver='auto'.")
    if (solver == "cd" and not _suits_descent(problem)) or (solver == "dual" and is_shaped):
        raise ValueError(
            f"solver={solver!r} cannot handle this loss and penalty. Use solver='auto'."
        )
    if solver == "dual" and not problem.penalty:
        raise ValueError("solver='dual' needs a penalty. Use a finite C, or solver='auto'.")
