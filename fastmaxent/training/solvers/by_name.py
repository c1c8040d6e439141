"""What a solver's name stands for on a given problem, and which problems it suits."""

from functools import partial

from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.problem import Problem
from fastmaxent.training.solvers import cd, dual, multipliers, newton, newton_cg, softening, support
from fastmaxent.training.solvers.protocol import Solver

SOLVERS: dict[str, Solver] = {
    "dual": dual.solve,
    "cd": cd.solve,
    "newton": newton.solve,
    "newton-cg": newton_cg.solve,
}


def solver_for(name: str, problem: Problem) -> Solver:
    solver, loss = SOLVERS[name], problem.loss
    # Dual ascent skips idle rows by itself, unless it is tethered, and so does a Hessian.
    if loss.has_support and name != "newton" and (name != "dual" or problem.penalty.l1):
        solver = partial(support.solve, solver)
    if name in ("dual", "cd") or not has_kinks(problem):
        return solver
    return partial(softening.solve if loss.has_support else multipliers.solve, solver)


def has_kinks(problem: Problem) -> bool:
    """Whether Newton's method needs rounds that smooth the loss or the penalty."""
    penalty, loss = problem.penalty, problem.loss
    if isinstance(penalty, ShapedPenalty):
        return not penalty.is_smooth
    if penalty.l1 or not loss.has_support:
        return False
    return not loss.is_smooth or softening.first_softness(problem) > 1


def suits(name: str, problem: Problem) -> bool:
    penalty = problem.penalty
    if not isinstance(penalty, ShapedPenalty):
        plain = {"dual": penalty, "cd": problem.loss.suits_descent, "newton-cg": not penalty.l1}
        return bool(plain.get(name, True))
    is_separable = penalty.shape.power == 1 and not penalty.shape.is_grouped
    shaped = {"dual": False, "cd": problem.loss.suits_descent and is_separable and penalty}
    return bool(shaped.get(name, True))


def require_suits(name: str, problem: Problem) -> None:
    if suits(name, problem):
        return
    if name == "newton-cg":
        raise ValueError("solver='newton-cg' cannot handle l1_ratio above 0. Use solver='auto'.")
    if name == "dual" and not problem.penalty:
        raise ValueError("solver='dual' needs a penalty. Use a finite C, or solver='auto'.")
    raise ValueError(f"solver={name!r} cannot handle this loss and penalty. Use solver='auto'.")
