"""What the estimator and the command share: the parameters, their defaults, a fit's record."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from fastmaxent import __version__
from fastmaxent.core.machine import thread_count
from fastmaxent.model.facts import recorded
from fastmaxent.model.model import Model
from fastmaxent.training.options import Options, Progress

if TYPE_CHECKING:  # online training should not wait for the batch solvers
    from fastmaxent.training.fit import Fit


@dataclass(frozen=True)
class Parameters:
    """As the user gave them. LogisticRegression documents each."""

    C: float = 1.0
    alpha: float | None = None
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    class_weight: Mapping[Any, float] | str | None = None
    penalty_factor: Any = None
    bounds: Any = None
    grouped: bool = False
    p_norm: float | None = None
    max_nonzero: int | None = None
    standardize: bool = False
    features: Any = None
    multiclass: str = "softmax"
    solver: str = "auto"
    tol: float = 1e-4
    max_iter: int = 10_000
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool = False
    callback: Callable[[Progress], object] | None = None

    def options(self, seed: int, loss: str = "log") -> Options:
        names = {field.name for field in fields(Options)} & {field.name for field in fields(self)}
        given = {name: getattr(self, name) for name in names}
        return Options(**given, n_threads=thread_count(self.n_jobs), seed=seed, loss=loss)


def recorded_model(fit: Fit, estimator: str, parameters: Mapping[str, Any], **more: Any) -> Model:
    """The fit's model, with its `training`. `more` is recorded too, and must suit JSON."""
    facts = recorded(
        version=__version__,
        estimator=estimator,
        parameters=parameters,
        status=fit.status.name.lower(),
        objective=fit.history[-1].objective,
        gap=fit.history[-1].gap,
        n_iter=len(fit.history),
    )
    return replace(fit.model, facts=json.dumps(json.loads(facts) | more))
