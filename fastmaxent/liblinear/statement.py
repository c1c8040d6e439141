"""States the problem that LIBLINEAR's flags define, in the engine's terms."""

import sys
from dataclasses import replace
from typing import Self

import numpy as np

from fastmaxent.core.checks import Checked, checked_matrix
from fastmaxent.core.machine import thread_count
from fastmaxent.core.types import Floats
from fastmaxent.liblinear.data import Table, read_training_file, with_width
from fastmaxent.liblinear.flags import parameter
from fastmaxent.liblinear.targets import Targets
from fastmaxent.training.options import Options

MOST_STEPS = 10_000


class Statement:
    """`x` comes with its `param.bias_column`."""

    def __init__(self, y: Floats, x: Table, param: parameter) -> None:
        if not len(y):
            raise ValueError("There are no rows to train on.")
        self.param, self.targets = param, Targets(y, param)
        self.n_features = x.shape[1] - (param.bias_column >= 0)
        self.checked = _checked(x, param)
        self.options = _options(param, self.checked)
        if self.targets.labels is not None:
            for label in sorted(param.weights.keys() - self.targets.labels.tolist()):
                warn(f"class label {label} specified in weight is not found")

    @classmethod
    def of_file(cls, path: str, param: parameter) -> Self:
        y, x = read_training_file(path, param.bias_column, thread_count(param.nr_thread))
        return cls(y, x, param)


def warn_of_gap(gap: float) -> None:
    warn(f"the objective is proven only within {gap:.1e} of the optimum. Try a lower -c.")


def warn(message: str) -> None:
    print(f"WARNING: {message}", file=sys.stderr)


def _options(param: parameter, checked: Checked) -> Options:
    stiffness = param.C * float(checked.squared_lengths.mean())
    return Options(
        C=param.C,
        alpha=None,
        l1_ratio=param.solver.l1_ratio,
        fit_intercept=not param.regularize_bias,
        class_weight=None,
        standardize=False,
        solver="auto",
        tol=param.solver.tol(param.eps, stiffness),
        max_iter=MOST_STEPS,
        n_threads=checked.matrix.n_threads,
        seed=0,
        verbose=False,
        callback=None,
    )


def _checked(x: Table, param: parameter) -> Checked:
    checked = checked_matrix(x if x.shape[1] else with_width(x, 1), thread_count(param.nr_thread))
    matrix = checked.matrix
    if matrix.is_dense and param.solver.kind == "one-class":  # which needs an empty row
        columns = np.tile(np.arange(matrix.n_columns, dtype=np.int32), matrix.n_rows)
        return replace(checked, matrix=replace(matrix, columns=columns))
    return checked
