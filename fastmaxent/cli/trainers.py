"""What fits each kind of model: the engine itself, or an estimator, which needs scikit-learn."""

import json
from argparse import Namespace
from collections.abc import Collection
from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

from fastmaxent.cli import fit_options
from fastmaxent.cli.recipes import refuse
from fastmaxent.cli.terminal import is_watched
from fastmaxent.features.protocol import Recipe
from fastmaxent.model.model import Model
from fastmaxent.training.fit import fit
from fastmaxent.training.options import Options
from fastmaxent.training.parameters import Parameters, recorded_model

SHARED = "C", "alpha", "l1_ratio", "standardize", "solver", "tol", "max_iter", "random_state"
# The estimators that are only a face of the engine, and their parameters.
DIRECT: dict[str, Collection[str]] = {
    "LogisticRegression": [field.name for field in fields(Parameters)],
    "LinearSVM": [*SHARED, "fit_intercept", "class_weight", "multiclass", "loss", "n_jobs"],
    "ConditionalMaxent": [*SHARED, "penalty_factor", "bounds", "p_norm", "max_nonzero", "n_jobs"],
}
DEFAULTS: dict[str, dict[str, Any]] = {"LinearSVM": {"loss": "squared_hinge", "multiclass": "ovr"}}


class Labelled(NamedTuple):
    X: Any
    y: Any
    weights: Any
    groups: Any  # of candidates
    recipe: Recipe | None


class Trainer:
    """Refuses what it can before the data is read. `given` are the estimator's parameters."""

    def __init__(self, arguments: Namespace) -> None:
        given = {name: getattr(arguments, name) for name in fit_options.NAMES if name in arguments}
        self.name, subject = _chosen(arguments)
        fit_options.check_needs(arguments)
        if "cv" in given and "l1_ratio" in given:
            refuse(given.keys() & {"l1_ratios"}, "a fit with --l1-ratio")
            given["l1_ratios"] = given.pop("l1_ratio")
        if self.name in DIRECT:
            known = DIRECT[self.name]
        else:
            from fastmaxent.cli.estimators import parameter_names

            known = parameter_names(self.name)
        refuse([name for name in given if name not in known], subject)
        if given.get("cv", 2) < 2:
            raise ValueError(f"--cv must be at least 2, but is {given['cv']}")
        self.given = DEFAULTS.get(self.name, {}) | given | {"n_jobs": arguments.n_jobs}
        if "tol" in known:
            self.options(class_weight=None, bounds=None)

    def options(self, **changes: Any) -> Options:
        """The engine's, for the models that it fits."""
        parameters = replace(self._parameters(), **changes)
        return parameters.options(parameters.random_state, self.given.get("loss", "log"))

    def fit(self, rows: Labelled, **record: Any) -> tuple[Model, list[str]]:
        """Also returns the warnings that the `status` in the model's record does not give."""
        if self.name not in DIRECT:
            from fastmaxent.cli.estimators import fitted

            model, warnings = fitted(self.name, self.given, *rows)
            return replace(model, facts=json.dumps(model.training | record)), warnings
        X, y, weights, groups, recipe = rows
        options = self.options(verbose=is_watched())
        if groups is None:
            result = fit(X, y, weights, options, features=recipe)
        else:
            from fastmaxent.training.maxent.candidates import fit_candidates

            result, _ = fit_candidates(X, y, groups, weights, options, features=recipe)
        every = asdict(self._parameters()) | self.given
        parameters = {name: every[name] for name in DIRECT[self.name]}
        return recorded_model(result, self.name, parameters, **record), []

    def _parameters(self) -> Parameters:
        names = self.given.keys() & DIRECT["LogisticRegression"]
        return Parameters(**{name: self.given[name] for name in names})


def _chosen(arguments: Namespace) -> tuple[str, str]:
    """The estimator, and the options that chose it."""
    model = arguments.model
    if model != "logistic":
        logistic_only = "cv", "summary", "multilabel", "candidates"
        refuse([name for name in logistic_only if name in arguments], f"--model {model}")
        return fit_options.MODELS[model], f"--model {model}"
    if "multilabel" in arguments:
        one_label_only = "cv", "summary", "candidates", "multiclass", "grouped", "max_nonzero"
        refuse([name for name in one_label_only if name in arguments], "--multilabel")
    if (way := getattr(arguments, "multiclass", "softmax")) != "softmax" and "summary" in arguments:
        refuse(["summary"], f"--multiclass {way}")
    if "candidates" in arguments and "reference" in arguments:
        refuse(["reference"], "--candidates")
    name = "ConditionalMaxent" if "candidates" in arguments else fit_options.MODELS[model]
    modes = [f"--{mode}" for mode in ("candidates", "cv") if mode in arguments]
    return name + "CV" * ("cv" in arguments), " with ".join(modes) or "--model logistic"
