"""Pictures of training."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fastmaxent.plot.canvas import axis

ROUNDING = 1e-16  # where a gap of zero is drawn


def convergence(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """The gap after each step of a fit, with a colour for each solver, against `tol`.

    A triangle at the top is a step with no bound yet. A fit with a `callback` bounds more of them.
    """
    if not hasattr(estimator, "history_"):
        raise TypeError(f"Expected a fitted estimator with a history_, not {estimator!r}.")
    ax = axis(ax)
    numbers, solvers, _, every_gap, _ = map(np.array, zip(*estimator.history_, strict=True))
    for solver in dict.fromkeys(solvers):
        gaps = np.where(solvers == solver, np.maximum(every_gap, ROUNDING), np.nan)
        (line,) = ax.plot(numbers, gaps, "o-", markersize=4, label=solver)
        unknown = numbers[np.isinf(gaps)]
        top: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "color": line.get_color()}
        ax.plot(unknown, np.full(len(unknown), 0.98), "^", scaley=False, **top)
    ax.axhline(max(estimator.tol, ROUNDING), color="grey", linestyle="--", label="tol")
    ax.set(xlabel="step", ylabel="gap to the optimum", yscale="log")
    ax.set_xlim(0, len(estimator.history_) + 1)
    ax.set_ylim(top=max(ax.get_ylim()[1], 1))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax
