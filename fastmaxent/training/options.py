"""The settings of a batch fit, checked."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

from fastmaxent.core.settings import Validated, within

SOLVER_NAMES = ("auto", "dual", "cd", "newton", "newton-cg")
LARGEST_POWER = 10
REDUCTIONS = ("ovr", "ovo")


class Progress(NamedTuple):
    """The state of a fit after a step: an entry of `history_`, and the callback's argument."""

    iteration: int
    solver: str
    objective: float
    gap: float
    seconds: float


@dataclass(frozen=True)
class Options(Validated):
    C: float
    alpha: float | None
    l1_ratio: float
    fit_intercept: bool
    class_weight: Mapping[Any, float] | str | None
    standardize: bool
    solver: str
    tol: float
    max_iter: int
    n_threads: int
    seed: int
    verbose: bool
    callback: Callable[[Progress], object] | None
    loss: str = "log"  # or "hinge", "squared_hinge" or "squared"
    multiclass: str = "softmax"
    penalty_factor: Any = None
    bounds: Any = None
    grouped: bool = False
    p_norm: float | None = None
    max_nonzero: int | None = None

    def __post_init__(self) -> None:
        self._require("C", within(self.C, 0, math.inf) and self.C > 0, "a positive number")
        finite_alpha = self.alpha is None or within(self.alpha, 0, 1e300)
        self._require("alpha", finite_alpha, "None or a finite number that is not negative")
        self._require("l1_ratio", within(self.l1_ratio, 0, 1), "a number from 0 to 1")
        self._require("fit_intercept", self.fit_intercept in (True, False), "True or False")
        self._require("standardize", self.standardize in (True, False), "True or False")
        self._require("solver", self.solver in SOLVER_NAMES, f"one of {SOLVER_NAMES}")
        self._require("tol", within(self.tol, 0, math.inf), "a number that is not negative")
        counts = isinstance(self.max_iter, Integral) and self.max_iter > 0
        self._require("max_iter", counts, "a positive integer")
        self._require("callback", self.callback is None or callable(self.callback), "a function")
        weights = self.class_weight
        known = weights is None or isinstance(weights, Mapping) or str(weights) == "balanced"
        self._require("class_weight", known, "None, 'balanced' or a dict of labels and weights")
        ways = "softmax" if self.loss == "log" else "crammer_singer", *REDUCTIONS
        self._require("multiclass", self.multiclass in ways, f"one of {ways}")
        if self.loss != "log":
            self._require("C", self.effective_C(1) < math.inf, f"finite with the {self.loss} loss")
        if self.loss == "hinge" or self.multiclass == "crammer_singer":
            self._require("l1_ratio", not self.l1_ratio, "0 with a hinge that is not squared")
        self._check_shape()
        if self.alpha is not None and self.C != 1:
            raise ValueError(f"Set C or alpha, not both: C={self.C!r} and alpha={self.alpha!r}.")
        for name in ("l1_ratio", "tol"):  # a float32 would round, or overflow, all that it meets
            object.__setattr__(self, name, float(getattr(self, name)))

    def _check_shape(self) -> None:
        is_pair = isinstance(self.bounds, tuple | list) and len(self.bounds) == 2
        self._require("bounds", self.bounds is None or is_pair, "None or a pair (lower, upper)")
        self._require("grouped", self.grouped in (True, False), "True or False")
        if self.grouped:
            self._require("multiclass", self.multiclass == "softmax", "'softmax' with grouped=True")
        if self.p_norm is not None:
            is_power = within(self.p_norm, 0, LARGEST_POWER) and self.p_norm > 0
            self._require("p_norm", is_power, f"None or a number above 0, up to {LARGEST_POWER}")
            self._require("l1_ratio", not self.l1_ratio, "0 with p_norm, which replaces it")
        if self.max_nonzero is not None:
            counts = isinstance(self.max_nonzero, Integral) and self.max_nonzero > 0
            self._require("max_nonzero", counts, "None or a positive integer")
            self._require("p_norm", (self.p_norm or 1) >= 1, "at least 1 with max_nonzero")
            self._require("multiclass", self.multiclass == "softmax", "'softmax' with max_nonzero")

    @property
    def makes_zeros(self) -> bool:
        return bool(self.l1_ratio or self.max_nonzero or (self.p_norm or 2) <= 1)

    def effective_C(self, total_weight: float) -> float:
        if self.alpha is None:
            return float(self.C)
        return 1 / float(self.alpha) / total_weight if self.alpha else math.inf
