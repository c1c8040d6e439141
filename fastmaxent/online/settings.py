"""The parameters of an online fit, and the update rule that they make."""

from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, NamedTuple

from fastmaxent.core.settings import Validated, within

HASH_BITS = 20  # for texts and dicts, unless `features` says otherwise
METHODS = "adagrad", "ftrl", "sgd"
LEARNING_RATES = {"adagrad": 0.2, "ftrl": 0.2, "sgd": 1.0}
AVERAGED_RATE = 4.0  # averaging removes the noise of long steps
PRIOR = 0.25  # the squared gradient of a coin toss
PATIENCE = 10_000.0  # rows after which SGD's rate starts to fall
RIDGE = 0.01  # times the mean squared row length: the prior precision of a scaled weight


class Rule(NamedTuple):
    """What the kernels read. src/solvers/online_columns.pxd explains the update."""

    adaptive: bool
    proximal: bool
    averaged: bool
    has_intercept: bool
    learning_rate: float
    l1: float
    l2: float
    prior: float
    patience: float
    ridge: float = 0.0
    scoring: bool = True  # whether rows count towards the progressive loss


@dataclass(frozen=True)
class OnlineParameters(Validated):
    """Checked on construction. OnlineLogisticRegression documents each."""

    method: str = "adagrad"
    alpha: float | None = None
    l1_ratio: float = 0.0
    learning_rate: float | None = None
    fit_intercept: bool = True
    epochs: int = 1
    early_stopping: bool = False
    validation_fraction: float = 0.1
    features: Any = None
    n_jobs: int | None = None
    random_state: Any = 0

    def __post_init__(self) -> None:
        self._require("method", self.method in METHODS, f"one of {METHODS}")
        is_strength = self.alpha is None or within(self.alpha, 0, 1e30)
        self._require("alpha", is_strength, "None or a number from 0 to 1e30")
        self._require("l1_ratio", within(self.l1_ratio, 0, 1), "a number from 0 to 1")
        is_rate = self.learning_rate is None or within(self.learning_rate, 1e-9, 1e3)
        self._require("learning_rate", is_rate, "None or a number from 1e-9 to 1000")
        counts = isinstance(self.epochs, Integral) and self.epochs > 0
        self._require("epochs", counts, "a positive integer")
        for name in "fit_intercept", "early_stopping":
            self._require(name, getattr(self, name) in (True, False), "True or False")
        is_share = within(self.validation_fraction, 0, 1) and 0 < self.validation_fraction < 1
        self._require("validation_fraction", is_share, "a number between 0 and 1")
        if self.l1_ratio and self.alpha is None:
            raise ValueError(f"l1_ratio={self.l1_ratio!r} needs a strength: set alpha too.")

    def rule(self) -> Rule:
        alpha, share = float(self.alpha or 0), float(self.l1_ratio)
        averaged = self.method == "sgd" and not alpha * share  # an average has no exact zeros
        default_rate = AVERAGED_RATE if averaged else LEARNING_RATES[self.method]
        return Rule(
            adaptive=self.method != "sgd",
            proximal=self.method == "ftrl",
            averaged=averaged,
            has_intercept=bool(self.fit_intercept),
            learning_rate=float(self.learning_rate or default_rate),
            l1=alpha * share,
            l2=alpha * (1 - share),
            prior=PRIOR,
            patience=PATIENCE,
        )

    def as_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
