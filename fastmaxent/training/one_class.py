"""The one-class SVM: minimise |w| ** 2 / 2 - nu * n * rho + sum(max(0, rho - w . x)).

It is a two-class SVM of the rows against the origin. With the intercept 1 - rho, each row has the
usual hinge. The term in rho is the hinge of one empty row of weight nu * n, whose target is so far
off that it is never reached.

The optimum is -|w| ** 2 / 2, and may be zero. So `tol` is a share of the most that it can be.
"""

import math
from dataclasses import replace

import numpy as np

from fastmaxent.core.checks import Checked
from fastmaxent.training import products
from fastmaxent.training.losses.band import BandLoss
from fastmaxent.training.options import Options
from fastmaxent.training.preparation import Solution, Task
from fastmaxent.training.reduction import solve as solve_tasks


def solve(checked: Checked, nu: float, options: Options) -> Solution:
    """For a sparse matrix, and 0 < nu <= 1. The intercept is -rho. Options give no C."""
    matrix, n_rows = checked.matrix, checked.matrix.n_rows
    assert not matrix.is_dense
    ones = np.ones(n_rows)
    # Every row pulling with nu is a dual point, so the optimum's weights are no longer than these.
    length = float(np.linalg.norm(products.gradient(matrix, nu * ones, ones[:, None])))
    longest = math.sqrt(checked.squared_lengths.max())
    # C scales w and rho alike. This one brings the scores near 1, which the solvers expect.
    C = 1 / max(length * longest, 1e-3 * nu * n_rows**0.5 * longest**2, 1e-100)
    end = matrix.stops[-1]
    matrix = replace(
        matrix, starts=np.append(matrix.starts, end), stops=np.append(matrix.stops, end)
    )
    checked = replace(checked, matrix=matrix, squared_lengths=np.append(checked.squared_lengths, 0))
    loss = BandLoss.hinge(np.append(ones, 0), np.append(ones, nu * n_rows), squared=False)
    constant = 2 * C * nu * n_rows  # what the origin's hinge adds to the objective
    tol = options.tol * (C * length) ** 2 / 2 / constant
    options = replace(options, C=C, alpha=None, l1_ratio=0, fit_intercept=True, tol=tol)
    solution = solve_tasks(checked, [lambda: Task(loss)], options)
    assert isinstance(solution.weights, np.ndarray)
    history = [
        step._replace(objective=(step.objective - constant) / C**2) for step in solution.history
    ]
    intercept = (solution.intercept - 1) / C
    return solution._replace(weights=solution.weights / C, intercept=intercept, history=history)
