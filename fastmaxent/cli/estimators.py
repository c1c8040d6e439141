"""A fit by way of a scikit-learn estimator."""

import warnings
from typing import Any

import fastmaxent
from fastmaxent.cli.terminal import is_watched
from fastmaxent.estimators.certified import WARNINGS
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.features.protocol import Recipe
from fastmaxent.model.model import Model


class ChosenFeatures(Transformer):
    """The recipe that the options and the data called for."""

    def __init__(self, chosen: Recipe) -> None:
        self.chosen = chosen

    def recipe(self) -> Recipe:
        return self.chosen


def parameter_names(estimator: str) -> list[str]:
    return list(getattr(fastmaxent, estimator)().get_params(deep=False))


def fitted(
    name: str,
    parameters: dict[str, Any],
    X: Any,
    y: Any,
    weights: Any,
    groups: Any,
    recipe: Recipe | None,
) -> tuple[Model, list[str]]:
    """The model, and the warnings but for that of its `status`, which the command words itself."""
    features = None if recipe is None else ChosenFeatures(recipe)
    estimator = getattr(fastmaxent, name)(**parameters, features=features)
    if "verbose" in parameter_names(name):
        estimator.set_params(verbose=is_watched())
    more = {} if groups is None else {"groups": groups}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        estimator.fit(X, y, sample_weight=weights, **more)
    told = tuple(message.partition("{")[0] for message in WARNINGS.values())
    messages = dict.fromkeys(str(warning.message) for warning in caught)
    return estimator.model_, [message for message in messages if not message.startswith(told)]
