"""regularization_path: a model for each of a run of Cs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.types import Floats, Integers
from fastmaxent.estimators.classifier import flat
from fastmaxent.estimators.cv import warn_of_path
from fastmaxent.estimators.logistic import LogisticRegression
from fastmaxent.model import layout, links
from fastmaxent.model.model import Model
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.parameters import recorded_model
from fastmaxent.training.paths.grid import grid_for
from fastmaxent.training.paths.path import path
from fastmaxent.training.paths.study import Study
from fastmaxent.training.progress import reporter


@dataclass(frozen=True, eq=False, repr=False)
class RegularizationPath:
    """Each attribute has an entry for each of the rising `Cs`."""

    Cs: Floats
    models: list[Model]
    objectives: Floats
    gaps: Floats  # the certificates

    def __repr__(self) -> str:
        return f"<RegularizationPath: {len(self.Cs)} Cs, {self.Cs[0]:.3g} to {self.Cs[-1]:.3g}>"

    @property
    def intercepts(self) -> Floats:
        return np.array([model.intercept for model in self.models])

    @property
    def n_nonzero(self) -> Integers:
        """The number of weights that are not zero."""
        return np.array([np.count_nonzero(layout.stored(model.weights)) for model in self.models])

    def coefs(self, label: Any = None) -> Any:
        """A SciPy sparse array of Cs x features: the weights for `label`.

        Of two classes, `label` is by default `classes[1]`.
        """
        _, k, sign = links.side(self.models[0].link, self.models[0].classes, label)
        parts = [layout.class_weights(model.weights, model.column_map, k) for model in self.models]
        columns, values = map(np.concatenate, zip(*parts, strict=True))
        bounds = np.cumsum([0] + [len(own) for own, _ in parts])
        return csr_array((sign * values, columns, bounds), (len(parts), self.models[0].n_features))


def regularization_path(
    X: Any,
    y: Any,
    Cs: int | Sequence[float] | None = None,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    **parameters: Any,
) -> RegularizationPath:
    """Fit a certified model for each C, far faster than one at a time.

    Cs : the values, or their number, or None. Without values, the grid is derived from the data:
        under L1 it starts where the first weight enters.
    parameters : those of LogisticRegression, such as `l1_ratio`, but not `C`, `alpha` or
        `warm_start`. A `callback` that returns True ends the path.
    """
    for name in sorted(parameters.keys() & {"C", "alpha", "warm_start"}):
        raise ValueError(f"A path takes no {name}: it solves for each of Cs from the one before.")
    estimator = LogisticRegression(**parameters)
    options = estimator._options()
    study = Study.of(X, flat(y), sample_weight, offset, options, estimator._recipe())
    return traced(study, Cs, options, estimator.get_params(deep=False))


def traced(study: Study, Cs: Any, options: Options, given: dict[str, Any]) -> RegularizationPath:
    """`given` are the parameters for each model's record."""
    with single_threaded_blas():
        grid = grid_for(study.prepared(options), Cs, [options.l1_ratio]).Cs
        prepared = study.prepared(replace(options, C=grid[-1]))
    fits, is_stopped = [], False

    def report(progress: Progress) -> bool:
        nonlocal is_stopped
        return (is_stopped := show(progress) or is_stopped)

    with reporter(options, len(grid)) as show:
        for solution in path(prepared, grid, options, report):
            fits.append(study.result(solution))
            if is_stopped:
                break
    grid = grid[: len(fits)]
    models = [
        recorded_model(fit, "regularization_path", given | {"C": C})
        for C, fit in zip(grid, fits, strict=True)
    ]
    objectives, gaps = np.array(
        [(fit.history[-1].objective, fit.history[-1].gap) for fit in fits]
    ).T
    warn_of_path(max((fit.status for fit in fits), key=lambda s: s.value), gaps.max(), options)
    return RegularizationPath(grid, models, objectives, gaps)
