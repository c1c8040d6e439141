"""A fitted Model beside its data again: as a point of the engine's problem, with named columns."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fastmaxent.analysis import inference
from fastmaxent.core.checks import Checked, checked_matrix, require_entries
from fastmaxent.core.csr import is_sparse
from fastmaxent.core.types import Floats, Integers
from fastmaxent.model import inputs
from fastmaxent.model.model import Model
from fastmaxent.training.driver import FULL_PRECISION, Driver, Outcome, Status
from fastmaxent.training.options import Options
from fastmaxent.training.preparation import Prepared
from fastmaxent.training.problem import Point, Problem

MOST_STEPS = 200
FRACTIONS = "A row counts as many observations as its weight says, so the weights' scale matters."
LIMITED = (
    "Standard errors, p-values, intervals, AIC and BIC do not hold under bounds or max_nonzero. "
    "To get them, fit without those."
)
UNFINISHED = "The fit had not converged. These are the coefficients that it was heading for."


def checked_rows(model: Model, X: Any, n_threads: int) -> Checked:
    if model.features is not None and not is_sparse(X):
        X = model.features.rows(X, n_threads)
    checked = checked_matrix(X, n_threads)
    require_entries(checked.matrix)
    inputs.check_columns(checked.matrix, model.n_features)
    inputs.check_names(getattr(X, "columns", ()), lambda: model.feature_names)
    if model.features is None:  # a dict of factors or bounds may use the names of the fit
        return replace(checked, names=model.feature_names)
    return replace(checked, name_columns=model.features.names)


def withheld(prepared: Prepared, options: Options) -> list[str]:
    """A note on why the coefficients can have no standard errors, if that is so."""
    shape = prepared.design.shape
    is_limited = bool(options.max_nonzero) or (shape is not None and shape.is_bounded)
    return [inference.PENALISED] * bool(prepared.problem.penalty) + [LIMITED] * is_limited


def point_of(model: Model, prepared: Prepared) -> Point:
    """Refuses a problem that is not the one that the model was fitted to."""
    point = prepared.start(model)
    objective, recorded = prepared.unit * point.objective, model.training["objective"]
    if not math.isclose(objective, recorded, rel_tol=1e-6):
        raise other_data(f"Their objective is {objective:.9g}, and it had {recorded:.9g}")
    return point


def other_data(evidence: str) -> ValueError:
    return ValueError(
        f"A summary needs the data of the fit, and these differ. {evidence}. Pass the same X, y, "
        "sample_weight and offset, with the same parameters. For new rows, use fm.evaluate."
    )


def at_maximum(
    model: Model, prepared: Prepared, point: Point, options: Options
) -> tuple[Model, Point, bool]:
    """Both to full precision, which `tol` does not give; and whether there is separation."""
    status = model.training["status"]
    if status == "converged" and model.training["gap"] <= FULL_PRECISION:
        return model, point, False
    solution = prepared.solution(outcome := finished(prepared.problem, point, options))
    model = replace(
        model,
        weights=solution.weights,
        intercept=solution.intercept,
        column_map=solution.column_map,
    )
    return model, outcome.point, status == "separated" or outcome.status is Status.SEPARATED


def finished(problem: Problem, start: Point, options: Options) -> Outcome:
    exact = replace(
        options, solver="newton", tol=0, max_iter=MOST_STEPS, verbose=False, callback=None
    )
    return Driver(problem, 1, exact, lambda _: False).run(start)


def doubts(model: Model, counts: Floats) -> list[str]:
    is_unfinished = model.training["status"] not in ("converged", "separated")
    return [UNFINISHED] * is_unfinished + [FRACTIONS] * bool((counts % 1).any())


def names(model: Model, columns: Integers) -> list[str]:
    if model.features is not None:
        return model.features.names(columns)
    if model.feature_names is not None:
        return model.feature_names[columns].tolist()
    return [f"x{column}" for column in columns.tolist()]


def left_out(model: Model, shown: Integers, which: str) -> list[str]:
    others = np.delete(np.arange(model.n_features), shown)
    first = names(model, others[: inference.TERMS_NAMED])
    return [f"{which} are left out: {inference.listed(first, len(others))}."] if first else []
