"""Pictures of training."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import clone

from fastmaxent.plot.canvas import axis

ROUNDING = 1e-16  # where a gap of zero is drawn
UNMEASURED = "not measured: pass X and y"


def convergence(estimator: Any, *data: Any, ax: Axes | None = None, **more_data: Any) -> Axes:
    """The proven gap after each step, by solver, and how far the objective was above its last.

    To save time, a fit measures few of its steps. Given the arguments of `fit`, such as X and y,
    this fits a copy of the estimator, which takes the same steps and measures them all.
    """
    if data or more_data:
        estimator = clone(estimator).set_params(callback=lambda _: False).fit(*data, **more_data)
    if not hasattr(estimator, "history_"):
        raise TypeError(f"Expected a fitted estimator with a history_, not {estimator!r}.")
    ax, tol = axis(ax), max(estimator.tol, ROUNDING)
    steps, solvers, objectives, gaps, _ = map(np.array, zip(*estimator.history_, strict=True))
    gaps = np.maximum(gaps, ROUNDING)
    for solver in dict.fromkeys(solvers[np.isfinite(gaps)]):
        own = np.where(solvers == solver, gaps, np.nan)
        ax.plot(steps, own, "o-", markersize=5, label=f"gap, {solver}")
    # A step that was not measured repeats the objective before it.
    is_repeat = objectives[1:] == objectives[:-1]
    is_stale = np.append(is_repeat[:1].any(), is_repeat)
    if (shown := ~is_stale & (objectives > objectives[-1] * (1 + ROUNDING))).any():
        excess = objectives[shown] / objectives[-1] - 1
        ax.plot(steps[shown], excess, ".:", color="black", label="objective, above its last")
    if len(skipped := steps[is_stale & np.isinf(gaps)]):
        top: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "scaley": False}
        ax.plot(skipped, [0.98] * len(skipped), "x", color="grey", label=UNMEASURED, **top)
    ax.axhline(tol, color="grey", linestyle="--", label="tol")
    ax.set(xlabel="step", ylabel="share of the objective", yscale="log", xlim=(0, len(steps) + 1))
    ax.set_ylim(min(ax.get_ylim()[0], tol) / 3, max(ax.get_ylim()[1], 1))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="center left" if len(skipped) else "best")
    return ax
