"""Without a penalty, a direction that helps some rows and harms none has no best length."""

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.training.penalties.shaped import ShapedPenalty
from fastmaxent.training.problem import Point, Problem

DRIFT = 0.5  # Newton's step moves the margin of a separated row by about 1
SATURATED = 150  # a margin past this has no say, even in a row of the largest values
FEWEST_DRIFTS, MOST_DRIFTS = 4, 60


def drifts(problem: Problem, point: Point, changes: Floats) -> bool:
    """Whether a step moves some margin far, however little that gains.

    Separated rows do so for ever. A row with a huge value does for a few dozen steps, during which
    its curvature hides what the other rows want.
    """
    has_a_say = problem.loss.margins(point.scores) < SATURATED
    return bool((has_a_say & (np.abs(problem.loss.margins(changes)) >= DRIFT)).any())


class SeparationWatch:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.n_drifts = problem, 0
        penalty, free = problem.penalty, problem.free if problem.penalty else problem
        shape = penalty.shape if isinstance(penalty, ShapedPenalty) else None
        self.is_watching = not penalty and (shape is None or shape.is_cone)
        self.is_proven = (
            free is not None
            and not (isinstance(free.penalty, ShapedPenalty) and free.penalty.shape.is_bounded)
            and problem.loss.is_separated_by_a_column(free.matrix)
        )

    @property
    def is_separated(self) -> bool:
        return self.is_proven or self.n_drifts >= FEWEST_DRIFTS

    def should_end(self, point: Point, gap: float, is_drifting: bool) -> bool:
        """Notes a step, and says whether more of them would only lengthen the weights."""
        if not self.is_watching:
            return False
        self.n_drifts = 0 if gap > 1e-8 else self.n_drifts + (is_drifting and gap <= 1e-10)
        margins = self.problem.loss.margins(point.scores)
        is_complete = bool(margins.size and margins.min() > 1)
        self.is_proven |= is_complete
        return is_complete or self.n_drifts >= MOST_DRIFTS
