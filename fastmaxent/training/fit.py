"""The one trip of the data: input, checked view, prepared problem, solver, Model."""

from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.checks import checked_matrix
from fastmaxent.model.model import Model
from fastmaxent.training.driver import Driver, Status
from fastmaxent.training.labels import checked_targets
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.preparation import prepare
from fastmaxent.training.progress import reporter


class Fit(NamedTuple):
    model: Model
    status: Status
    history: list[Progress]  # the last entry describes the model


def fit(X: Any, y: Any, sample_weight: Any, options: Options, earlier: Model | None = None) -> Fit:
    """`earlier` is a model to start from."""
    checked = checked_matrix(X, options.n_threads)
    shape = checked.matrix.n_rows, checked.matrix.n_columns
    if not all(shape):
        missing = "feature" if shape[0] else "sample"
        raise ValueError(f"X has 0 {missing}(s) (shape={shape}) while a minimum of 1 is required.")
    targets = checked_targets(y, sample_weight, options.class_weight, shape[0])
    with single_threaded_blas(), np.errstate(under="ignore"), reporter(options) as report:
        prepared = prepare(checked, targets, options)
        driver = Driver(prepared.problem, prepared.unit, options, report)
        outcome = driver.run(prepared.start(earlier))
        return Fit(prepared.model(outcome.point), outcome.status, outcome.history)
