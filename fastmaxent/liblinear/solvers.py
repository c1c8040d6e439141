"""What each of LIBLINEAR's solvers minimises, and how closely.

A primal solver and its dual twin state one problem, and the engine chooses how to solve it.
"""

from enum import IntEnum
from typing import Literal, NamedTuple

TIGHTEST_TOL, LOOSEST_TOL = 1e-11, 0.1


class solver_names(IntEnum):
    L2R_LR = 0
    L2R_L2LOSS_SVC_DUAL = 1
    L2R_L2LOSS_SVC = 2
    L2R_L1LOSS_SVC_DUAL = 3
    MCSVM_CS = 4
    L1R_L2LOSS_SVC = 5
    L1R_LR = 6
    L2R_LR_DUAL = 7
    L2R_L2LOSS_SVR = 11
    L2R_L2LOSS_SVR_DUAL = 12
    L2R_L1LOSS_SVR_DUAL = 13
    ONECLASS_SVM = 21


class Solver(NamedTuple):
    kind: Literal["classes", "regression", "one-class"]
    loss: Literal["log", "hinge", "squared_hinge", "crammer_singer"]
    l1_ratio: float
    default_eps: float
    default_tol: float  # the gap at which the objective is as low as LIBLINEAR's at `default_eps`
    most_slack: float = 1
    least_slack: float = 1

    def tol(self, eps: float, stiffness: float) -> float:
        """`eps` bounds a gradient, and near the optimum the objective's error is its square.

        LIBLINEAR's relative error grows with `stiffness`: C times the rows' mean squared length.
        Where that is small, even poor weights are within a loose `tol` of the best.
        """
        share = eps / self.default_eps
        slack = min(max(stiffness, self.least_slack), self.most_slack)
        return min(max(self.default_tol * slack * share * share, TIGHTEST_TOL), LOOSEST_TOL)


SOLVERS = {
    0: Solver("classes", "log", 0, 0.01, 1e-5, most_slack=16),
    1: Solver("classes", "squared_hinge", 0, 0.1, 1e-6, most_slack=16),
    2: Solver("classes", "squared_hinge", 0, 0.01, 1e-4, most_slack=16),
    3: Solver("classes", "hinge", 0, 0.1, 1e-4, most_slack=16),
    4: Solver("classes", "crammer_singer", 0, 0.1, 3e-3, least_slack=1e-5),
    5: Solver("classes", "squared_hinge", 1, 0.01, 3e-3, most_slack=5),
    6: Solver("classes", "log", 1, 0.01, 1e-2, most_slack=5),
    7: Solver("classes", "log", 0, 0.1, 1e-7, most_slack=8),
    11: Solver("regression", "squared_hinge", 0, 0.0001, 1e-6),
    12: Solver("regression", "squared_hinge", 0, 0.1, 1e-3),
    13: Solver("regression", "hinge", 0, 0.1, 1e-2),
    21: Solver("one-class", "hinge", 0, 0.01, 1e-7),
}
