"""What the driver gives a solver, and what it gets back."""

from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple, TypeAlias

from fastmaxent.core.types import Floats
from fastmaxent.training.problem import Point, Problem


class Goal(NamedTuple):
    """The driver decides when to stop. `tol` only tells a solver how much effort is worthwhile."""

    tol: float
    random: Random


class Step(NamedTuple):
    point: Point
    bound: float  # on the optimum, from below; an estimate when there is no penalty
    work: float  # in non-zeros visited, since the last Step
    is_drifting: bool = False  # see `separation.drifts`
    proof: Floats | None = None  # the residuals that give the bound


class Unchecked(NamedTuple):
    """A step that is not yet worth the cost of an objective and a bound."""

    check: Callable[[], Step]  # leaves the solver as it was


# A solver ends by itself only when it can do no better.
Solver: TypeAlias = Callable[[Problem, Point, Goal], Iterator[Step | Unchecked]]
