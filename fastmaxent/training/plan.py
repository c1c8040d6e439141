"""Which solvers to run, in which order."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fastmaxent.core.weights import entries
from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers import newton
from fastmaxent.training.solvers.ascent import stiffness
from fastmaxent.training.solvers.by_name import has_kinks, require_suits, suits
from fastmaxent.training.solvers.preconditioner import affords_grams

SMALL_WORK = 300_000  # a Newton step this cheap is simply repeated to full precision
# In weights, so that a factorisation leaves time for Ctrl-C. Under L1 only a part is factorised.
LARGEST_HESSIAN, LARGEST_L1_HESSIAN = 4_000, 8_000
NEWTON_STEPS, SAMPLED_NEWTON_STEPS = 8, 3  # typical counts, to compare solvers by
DUAL_PASSES, LASSO_DUAL_PASSES = 40, 250
DUAL_OVERRUN = 6  # the most work that dual ascent gets under L1, over what was expected
DENSE_WEIGHTS = 12  # under L1, dual ascent may hold every weight if that many rows x classes would
ROUGH = 1e-2  # a `tol`
CD_SWEEPS = 100
KINKED_ROUNDS = 4  # what a problem with kinks costs Newton's method, in smooth problems
SUPPORT_PASSES = 4  # and what finding a hinge's support costs conjugate gradients, on top
NEWTON_CG_PASSES, GRAM_CG_PASSES = 300, 200


class Stage(NamedTuple):
    solver: str
    patience: Callable[[Point], float]  # the work that the next stage would need from that point


class Plan(NamedTuple):
    stages: list[Stage]
    is_small: bool


def plan(problem: Problem, solver: str, tol: float) -> Plan:
    a_pass = problem.matrix.work(problem.width)
    newton_step = _newton_step(problem, problem.matrix.n_columns)
    is_small = newton_step <= SMALL_WORK
    if solver != "auto":
        require_suits(solver, problem)
        return Plan([Stage(solver, partial(_fixed, math.inf))], is_small)

    n_steps = SAMPLED_NEWTON_STEPS if newton.is_tall(problem) else NEWTON_STEPS
    rounds = KINKED_ROUNDS if has_kinks(problem) else 1
    expected = {"newton": rounds * n_steps * newton_step}
    if is_small:
        return Plan(_ladder(expected), is_small)
    if _is_lasso(problem):
        return Plan(_lasso_stages(problem, expected["newton"], tol >= ROUGH), is_small)
    passes = GRAM_CG_PASSES if affords_grams(problem) else NEWTON_CG_PASSES
    passes *= SUPPORT_PASSES if problem.loss.has_support and rounds > 1 else 1
    expected = {"newton-cg": rounds * passes * a_pass} | expected
    if suits("dual", problem):
        expected = {"dual": _dual_work(problem)} | expected
    elif has_kinks(problem):
        expected = {"cd": _cd_work(problem)} | expected
    return Plan(_ladder(expected), is_small)


def _is_lasso(problem: Problem) -> bool:
    """Whether it has a plain L1 term, for which Newton's method has steps of its own."""
    return bool(problem.penalty.l1) and not isinstance(problem.penalty, ShapedPenalty)


def _cd_work(problem: Problem) -> float:
    if not suits("cd", problem):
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


def _lasso_stages(problem: Problem, newton_work: float, is_rough: bool) -> list[Stage]:
    cd_work = _cd_work(problem)
    stages = _ladder({"cd": cd_work, "newton": newton_work})
    stages = stages or _ladder({"newton": 0})
    if stages[0].solver == "cd" and not problem.matrix.is_dense:
        stages = [Stage("cd", partial(_newton_on_support, problem)), *_ladder({"newton": 0})]
    # Descent crawls where columns overlap much: in dense data, and indicators of several classes.
    # With indicators it is also slow to give even a rough certificate.
    is_indicators = problem.matrix.values is None
    overlaps = problem.matrix.is_dense or (is_indicators and (problem.width > 1 or is_rough))
    may_stall = problem.loss.has_support and not (is_rough and is_indicators)
    if may_stall or (dual_work := _dual_work(problem)) >= newton_work:
        return stages
    stages.insert(0, Stage("dual", partial(_fixed, min(DUAL_OVERRUN * dual_work, newton_work))))
    if dual_work > cd_work and not overlaps:
        stages.insert(0, Stage("cd", partial(_fixed, dual_work)))
    return stages


def _fixed(work: float, _: Point) -> float:
    return work


def _newton_step(problem: Problem, n_columns: int) -> float:
    limit = LARGEST_L1_HESSIAN if _is_lasso(problem) else LARGEST_HESSIAN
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
    if l1 and (problem.has_large_values or weights > dense_limit):
        return math.inf
    stiff = stiffness(problem) / l2 if l2 else math.inf
    tallness = max(1 - matrix.n_columns / matrix.n_rows, 0)
    passes = DUAL_PASSES * (1 + stiff * (tallness / 10 + 1 / 2000))
    if not problem.has_large_values:
        passes = min(passes, 2 * DUAL_PASSES + math.sqrt(stiff), LASSO_DUAL_PASSES)
    return passes * matrix.work(problem.width) + 10 * SMALL_WORK
