"""Any loss of the engine, under a kernel.

If K = L L' among the landmarks, then L^-1 k(x) are features whose inner products are the kernel's:
exactly if every row is a landmark, and otherwise as Nystroem's approximation. The engine fits
weights w to those, and the model keeps L'^-1 w, which apply to k(x) itself.
"""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.machine import require_memory
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.settings import Validated
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.features.protocol import Recipe
from fastmaxent.features.scales import Scales, values_of
from fastmaxent.features.similarities import KERNELS, Kernel, Similarities, copied
from fastmaxent.training import fit as engine
from fastmaxent.training import products
from fastmaxent.training.family.examples import Examples
from fastmaxent.training.family.landmarks import on_support, pivoted_factor
from fastmaxent.training.options import Options

PANEL = 384  # columns of a triangle that are multiplied at once, so that its zeros mostly are not


@dataclass(frozen=True)
class Settings(Validated):
    kernel: str
    gamma: float | str
    degree: int
    coef0: float
    landmarks: int

    def __post_init__(self) -> None:
        kernels = "linear", *KERNELS
        self._require("kernel", self.kernel in kernels, f"one of {kernels}")
        is_known = not isinstance(self.gamma, str) or self.gamma == "scale"
        self._require("gamma", is_known, "'scale' or a positive number")
        counts = isinstance(self.landmarks, Integral) and self.landmarks > 0
        self._require("landmarks", counts, "a positive integer")


def fit(
    X: Any, y: Any, sample_weight: Any, settings: Settings, options: Options, recipe: Recipe | None
) -> tuple[engine.Fit, Integers]:
    """The fit, and the rows of X that its model's terms stand for."""
    if settings.kernel == "linear":  # the columns are its features, exactly and at any size
        return engine.fit(X, y, sample_weight, options, features=recipe), np.empty(0, np.intp)
    examples = Examples.of(X, y, sample_weight, options, recipe).distinct()
    targets = examples.targets
    rows = np.arange(len(targets.labels)) if targets.rows is None else targets.rows
    matrix = examples.whole if targets.rows is None else copied(examples.whole, rows)
    chosen = _drawn(examples.shares, settings.landmarks, options.seed)
    _require_memory(len(rows), len(chosen), len(targets.classes), options.multiclass == "ovo")
    with single_threaded_blas(), np.errstate(under="ignore"):
        kernel, scales = _kernel(settings, examples)
        is_exact = len(chosen) == len(rows)
        chosen, factor, features = _features(matrix, chosen, kernel, scales)
        options = replace(options, class_weight=None)  # they are in the rows' weights by now
        result = engine.fit(features, targets.labels, targets.weights, options)
        linear, support = result.model, result.support
        if is_exact and support is not None and 0 < len(support) < len(rows):
            chosen, weights = on_support(features, targets.labels, linear, support)
        else:
            weights = solve_triangular(factor, linear.coef.T, trans="T", lower=True)
    basis = Similarities.to(matrix, chosen, kernel, scales)
    model = examples.model(weights.copy(), linear.intercept, linear.link, basis=basis)
    support = None if support is None else rows[support]
    return result._replace(model=model, support=support), rows[chosen]


def _require_memory(n_rows: int, size: int, n_classes: int, in_pairs: bool) -> None:
    scoring = 2 * size * n_classes**2 if in_pairs else (6 * n_rows + 3 * size) * n_classes
    shape = f"{n_rows:,} rows x {size:,} landmarks x {n_classes:,} classes"
    cure = "Lower `landmarks`, or use a linear model."
    require_memory(4 * size * (n_rows + 8 * size) + 8 * scoring, f"Fitting {shape}", cure)


def _kernel(settings: Settings, examples: Examples) -> tuple[Kernel, Scales]:
    """With gamma="scale", typical rows are neither all alike nor all unlike."""
    is_distance, gamma = settings.kernel != "polynomial", settings.gamma
    narrow = examples.narrowed()
    scales = narrow.scales(centre=True, find_offsets=is_distance)  # which change no distance
    if isinstance(gamma, str):
        matrix, shares = narrow.with_matrix(scales.applied(narrow.whole)).matrix, narrow.shares
        means = products.gradient(matrix, shares, np.ones((len(shares), 1)))
        spread = (products.squares(matrix, shares[:, None]) - is_distance * means**2).sum()
        if spread < 1e-200:
            narrow.refuse_vanishing_columns()
            spread = 1  # all rows are the same
        gamma = 1 / (np.sqrt(spread) if settings.kernel == "exponential" else spread)
    if narrow.column_map is not None:
        scales = replace(scales, columns=narrow.column_map.kept[scales.columns])
    return Kernel(settings.kernel, gamma, settings.degree, settings.coef0), scales


def _drawn(shares: Floats, budget: int, seed: int) -> Integers:
    """So many distinct rows, the heavier ones more likely; or all."""
    waits = np.random.default_rng(seed).exponential(size=len(shares)) / (shares + 1e-300)
    return np.sort(np.argsort(waits)[:budget])


def _features(
    matrix: Matrix, chosen: Integers, kernel: Kernel, scales: Scales
) -> tuple[Integers, Floats, Array]:
    """The `chosen` rows that are needed, their factor, and every row's features."""
    n_rows, size = matrix.n_rows, len(chosen)
    gram = np.empty((size, size))
    Similarities.to(matrix, chosen, kernel, scales).in_blocks(
        copied(matrix, chosen), lambda rows, terms: np.copyto(gram[rows], _table(terms))
    )
    lower, order = pivoted_factor(gram)
    rank = lower.shape[1]
    chosen, factor = chosen[order[:rank]], lower[:rank]
    if size == n_rows:
        return chosen, factor, lower[np.argsort(order)]
    inverse = lapack.dtrtri(factor, lower=True)[0].T
    features = np.empty((n_rows, rank), np.float32)  # far finer than the approximation

    def fill(rows: slice, terms: Matrix) -> None:
        for first in range(0, rank, PANEL):
            last = first + PANEL
            features[rows, first:last] = _table(terms)[:, :last] @ inverse[:last, first:last]

    Similarities.to(matrix, chosen, kernel, scales).in_blocks(matrix, fill)
    return chosen, factor, features


def _table(dense: Matrix) -> Array:
    return values_of(dense).reshape(-1, dense.n_columns)
