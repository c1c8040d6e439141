"""The objective that LIBLINEAR's flags state, at a model file's weights, in plain NumPy."""

import sys
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from fastmaxent import read_svmlight
from fastmaxent.liblinear.flags import parameter


def read_model(path: str | Path) -> tuple[dict[str, list[str]], Any]:
    """The words of each line of the header, by its first; and a row of weights for each line."""
    with open(path, encoding="ascii") as file:
        lines = takewhile(lambda words: words != ["w"], map(str.split, file))
        return {key: words for key, *words in lines}, np.loadtxt(file, ndmin=2)


def objective(X: Any, y: Any, model: str | Path, flags: str | list[str]) -> float:
    """Summed over the one-vs-rest problems."""
    given, (header, weights) = parameter(flags), read_model(model)
    number, scores = given.solver_type, X @ weights[: X.shape[1]]
    if given.bias >= 0:
        scores += given.bias * weights[-1]
    penalised = weights if given.regularize_bias else weights[:-1]
    penalty = np.abs(penalised).sum() if number in (5, 6) else np.vdot(penalised, penalised) / 2
    if number == 21:
        rho = float(header["rho"][0])
        return penalty - given.nu * len(y) * rho + np.maximum(rho - scores, 0).sum()
    if number in (11, 12, 13):
        excess = np.maximum(np.abs(y - scores[:, 0]) - given.p, 0)
        return penalty + given.C * (excess if number == 13 else excess**2).sum()
    labels = np.array(header["label"], int)
    is_own = y[:, None] == labels
    factors = is_own @ np.array([given.weights.get(label, 1.0) for label in labels])
    if number == 4:
        return penalty + given.C * factors @ ((scores + ~is_own).max(axis=1) - scores[is_own])
    margins = np.where(is_own[:, : scores.shape[1]], scores, -scores)
    if number in (0, 6, 7):
        losses = np.logaddexp(0, -margins)
    else:
        losses = np.maximum(1 - margins, 0) ** (1 if number == 3 else 2)
    costs = factors[:, None] if len(labels) == 2 else np.where(is_own, factors[:, None], 1)
    return penalty + given.C * (costs * losses).sum()


if __name__ == "__main__":
    data, flags, *models = sys.argv[1:]
    X, y = read_svmlight(data, zero_based=False)
    print(*(objective(X, y, model, flags) for model in models))
