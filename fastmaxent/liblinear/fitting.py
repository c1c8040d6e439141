"""Solves a statement, and gives the answer the shape of LIBLINEAR's model."""

import numpy as np

from fastmaxent.liblinear.statement import Statement, warn_of_gap
from fastmaxent.model.liblinear_model import LiblinearModel, from_model
from fastmaxent.model.model import Model
from fastmaxent.training import one_class, reduction
from fastmaxent.training.driver import Status
from fastmaxent.training.preparation import Solution


def fit(statement: Statement) -> LiblinearModel:
    param, checked, options = statement.param, statement.checked, statement.options
    if param.solver.kind == "one-class":
        solution = one_class.solve(checked, param.nu, options)
    else:
        solution = reduction.solve(checked, statement.targets.tasks(param.p), options)
    last = solution.history[-1]
    if solution.status is not Status.CONVERGED:
        warn_of_gap(last.gap)
    if not param.quiet:
        print(f"optimization finished, #iter = {last.iteration}")
        print(f"Objective value = {last.objective:f}", flush=True)
    return _model_of(statement, solution)


def _model_of(statement: Statement, solution: Solution) -> LiblinearModel:
    param, weights, column_map = statement.param, solution.weights, solution.column_map
    if not param.regularize_bias:  # the free intercept becomes the weight of the bias
        described = np.arange(max(len(solution.intercept), 2)), statement.n_features, None
        plain = Model(*described, solution.intercept, weights, column_map, link="margin")
        joined = from_model(plain, zero_based=False)
        weights, column_map = joined.weights, joined.column_map
    rho = -float(solution.intercept[0]) if param.solver.kind == "one-class" else 0.0
    facts = int(param.solver_type), statement.targets.labels, statement.n_features, param.bias, rho
    return LiblinearModel(*facts, weights, column_map)
