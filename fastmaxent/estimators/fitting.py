"""The first and last step of a fit that does not go straight to the solvers."""

from dataclasses import replace
from typing import Any

from fastmaxent import __version__
from fastmaxent.estimators.classifier import Classifier
from fastmaxent.model.facts import recorded
from fastmaxent.model.model import Model
from fastmaxent.training.family.examples import Examples
from fastmaxent.training.parameters import Parameters


def examples_for(estimator: Classifier, X: Any, y: Any, sample_weight: Any) -> Examples:
    class_weight = getattr(estimator, "class_weight", None)
    options = Parameters(class_weight=class_weight, n_jobs=estimator.n_jobs).options(seed=0)
    return Examples.of(X, y, sample_weight, options, estimator._recipe())


def with_record(model: Model, estimator: Classifier, **more: Any) -> Model:
    name, parameters = type(estimator).__name__, estimator.get_params(deep=False)
    facts = recorded(version=__version__, estimator=name, parameters=parameters, **more)
    return replace(model, facts=facts)
