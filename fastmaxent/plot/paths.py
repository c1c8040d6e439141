"""Pictures of the choice of C."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fastmaxent.analysis import restating
from fastmaxent.model import links
from fastmaxent.plot.canvas import axis, literal, weight_label

MOST_LINES = 2_000


def coefficient_path(path: Any, n: int = 10, label: Any = None, *, ax: Axes | None = None) -> Axes:
    """The weights for `label` along a `regularization_path`. The `n` largest are named."""
    model = path.models[-1]
    label = links.side(model.link, model.classes, label)[0]
    coefs = path.coefs(label)
    sizes = np.zeros(coefs.shape[1])
    np.maximum.at(sizes, coefs.indices, np.abs(coefs.data))
    columns = np.flatnonzero(sizes)
    columns = columns[np.argsort(-sizes[columns], kind="stable")[:MOST_LINES]]
    curves = coefs[:, columns].toarray().T
    ax = axis(ax)
    ax.set(xscale="log", xlabel="C", ylabel=weight_label(label))
    others = [np.column_stack([path.Cs, curve]) for curve in curves[n:]]
    ax.add_collection(LineCollection(others, colors="lightgrey", linewidths=0.6, zorder=1))
    order = np.argsort(-curves[:n, -1], kind="stable")  # as the lines end
    lines = ax.plot(path.Cs, curves[order].T)
    names = [literal(name) for name in restating.names(model, columns[order])]
    ax.legend(lines, names, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def cross_validation(estimator: Any, *, ax: Axes | None = None) -> Axes:
    """The held-out score of a LogisticRegressionCV, within a standard error, and its choice."""
    if not hasattr(estimator, "scores_"):
        raise TypeError(f"Expected a fitted LogisticRegressionCV, not {estimator!r}.")
    ax, Cs, n_folds = axis(ax), estimator.Cs_, len(estimator.scores_)
    scoring = estimator.scoring or "neg_log_loss"
    name = scoring if isinstance(scoring, str) else "score"
    scores = -estimator.scores_ if name.startswith("neg_") else estimator.scores_
    errors = scores.std(axis=0) / np.sqrt(max(n_folds - 1, 1))
    for ratio, means, reach in zip(estimator.l1_ratios_, scores.mean(axis=0), errors, strict=True):
        penalty = f"p_norm = {estimator.p_norm:g}" if estimator.p_norm else f"l1_ratio = {ratio:g}"
        (line,) = ax.plot(Cs, means, "o-", markersize=3, label=penalty)
        ax.fill_between(Cs, means - reach, means + reach, color=line.get_color(), alpha=0.2, lw=0)
        if ratio == estimator.l1_ratio_:
            chosen = f"chosen: C = {estimator.C_:.3g}"
            ax.axvline(estimator.C_, color=line.get_color(), linestyle="--", label=chosen)
    ylabel = f"held-out {name.removeprefix('neg_').replace('_', ' ')}"
    ax.set(xscale="log", xlabel="C", ylabel=ylabel)
    ax.legend()
    return ax
