"""The online methods in plain NumPy: dense, in float64, with FTRL's z and a true average."""

import numpy as np
from scipy.special import log_softmax


def fitted(X, labels, costs, n_classes, rule):
    """(intercept and weights, progressive loss), knowing every class from the start."""
    X = np.column_stack([np.ones(len(X)), X])
    width = 1 if n_classes == 2 else n_classes
    scale, squares, last = np.zeros((3, X.shape[1], 1))
    v, history = np.zeros((X.shape[1], width)), []
    length = loss = 0
    penalised = np.arange(X.shape[1])[:, None] > 0

    def rates(t):
        if rule.adaptive:
            return rule.learning_rate / np.sqrt(rule.prior + squares)
        return rule.learning_rate / max(length / max(t, 1), 8) / np.sqrt(1 + t / rule.patience)

    def owed(t):
        return rates(t) * (t - last * (not rule.proximal)) * penalised

    def weights(t):
        unit = np.where(scale, scale, 1)
        shrunk = np.sign(v) * np.maximum(np.abs(v) - owed(t) * rule.l1 / unit, 0)
        return shrunk / (1 + owed(t) * rule.l2 / unit**2)

    def pay(active, w):
        for j in np.flatnonzero(active):
            for earlier in history[int(last[j, 0]) :]:
                earlier[j] = w[j]

    for t, (row, label) in enumerate(zip(X[:, :, None], labels, strict=True)):
        active, grown = row != 0, np.maximum(scale, np.abs(row))
        unit = np.where(grown, grown, 1)
        squares, scale, x = squares * (scale / unit) ** 2, grown, row / unit
        w, old_rates = weights(t), rates(t)
        gains = 1 / (1 + owed(t) * rule.l2 / unit**2) if rule.adaptive else 1
        pay(active, w)
        scores = (x * w).sum(axis=0)
        logs = log_softmax(np.append(0, scores) if width == 1 else scores)
        residuals = np.exp(logs) - (np.arange(n_classes) == label)
        wrong, residuals = -residuals[label], residuals[-width:]
        loss, length = loss - costs[t] * logs[label], length + (x**2).sum()
        cost = costs[t] / costs[: t + 1].mean()
        squares = squares + cost * x**2 * (residuals @ residuals)
        new_rates = rates(t + 1)
        stiffness = cost * (gains * new_rates * x**2).sum() * (residuals @ residuals) / wrong**2
        if stiffness > 1:
            cost *= min(np.log1p(stiffness * wrong / np.exp(logs[label])) / (stiffness * wrong), 1)
        gradient = cost * x * residuals
        if rule.proximal:
            z = -v / old_rates + gradient - (1 / new_rates - 1 / old_rates) * w
            v = np.where(active, -z * new_rates, v)
        else:
            v = np.where(active, w - new_rates * gradient, v)
        last = np.where(active, t, last)
        history.append(v.copy())
    w = weights(len(X))
    if rule.averaged:
        pay(scale, w)
        w = np.average(history, axis=0, weights=2 * np.arange(len(X)) + 1)
    return w / np.where(scale, scale, 1), loss / costs.sum()
