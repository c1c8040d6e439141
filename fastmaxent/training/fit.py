"""The one trip of the data: input, checked view, prepared problem, solver, Model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.checks import checked_matrix, require_entries
from fastmaxent.features.inference import inferred
from fastmaxent.features.protocol import Recipe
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


def fit(
    X: Any,
    y: Any,
    sample_weight: Any,
    options: Options,
    earlier: Model | None = None,
    features: Recipe | None = None,
) -> Fit:
    """`earlier` is a model to start from. Without `features`, raw input gets the default ones."""
    if features is None:
        features, X = inferred(X)
    fitted = None
    if features is not None:
        is_penalised = options.effective_C(total_weight=1) < np.inf
        fitted, X = features.fit(
            X,
            options.n_threads,
            penalised=is_penalised,
            intercept=options.fit_intercept,
            sample_weight=sample_weight,
        )
    checked = checked_matrix(X, options.n_threads)
    if fitted is not None:  # a map never repeats a column, which spares the search for repeats
        checked = replace(checked, may_repeat=False)
    require_entries(checked.matrix)
    targets = checked_targets(y, sample_weight, options.class_weight, checked.matrix.n_rows)
    with single_threaded_blas(), np.errstate(under="ignore"), reporter(options) as report:
        prepared = prepare(checked, targets, options, None if fitted is None else fitted.scaled)
        driver = Driver(prepared.problem, prepared.unit, options, report)
        outcome = driver.run(prepared.start(earlier))
        model = replace(prepared.model(outcome.point), features=fitted)
        return Fit(model, outcome.status, outcome.history)
