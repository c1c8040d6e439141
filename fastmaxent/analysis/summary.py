"""A model's coefficients and fit, and the statistics that follow from their covariance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fastmaxent.analysis import summary_display
from fastmaxent.analysis.report import plain_label
from fastmaxent.core.settings import Validated, within
from fastmaxent.core.types import Floats


class Term(NamedTuple):
    """A line of the table. `low` and `high` bound the coefficient. What is unknown is NaN."""

    name: str
    outcome: Any
    coefficient: float
    standard_error: float
    z: float
    p_value: float
    low: float
    high: float
    odds_ratio: float


class RatioTest(NamedTuple):
    statistic: float
    degrees_of_freedom: int
    p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Validated):
    """Print it, look a Term up as `summary[name]` or `summary[name, outcome]`, or read arrays.

    Attributes
    ----------
    names : of the terms.
    outcomes : the classes that the coefficients set against a reference class.
    coefficients, standard_errors, z, p_values, odds_ratios : one for each name or, with several
        outcomes, of shape (names, outcomes). What is unknown is NaN.
    intervals : the same with a last axis for both ends, at the confidence `level`.
    covariance : of `coefficients.ravel()`, or None.
    n_observations : the sum of the sample weights.
    n_parameters : the coefficients that are free, or None where counting them would mislead.
    log_likelihood, null_log_likelihood, pseudo_r_squared, aic, bic
    notes : what is withheld or doubtful, and the cure.
    """

    title: str
    names: Sequence[str]
    outcomes: Sequence[Any]
    coefficients: Floats
    n_observations: float
    log_likelihood: float
    null_log_likelihood: float
    n_null_parameters: int
    level: float
    n_parameters: int | None = None
    covariance: Floats | None = None
    is_robust: bool = False
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        is_share = within(self.level, 0, 1) and 0 < self.level < 1
        self._require("level", is_share, "between 0 and 1, such as 0.95")

    @cached_property
    def standard_errors(self) -> Floats:
        if self.covariance is None:
            return np.full(self.coefficients.shape, np.nan)
        return np.sqrt(self.covariance.diagonal().clip(0)).reshape(self.coefficients.shape)

    @cached_property
    def z(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.coefficients / self.standard_errors

    @cached_property
    def p_values(self) -> Floats:
        return 2 * special.ndtr(-np.abs(self.z))

    @cached_property
    def intervals(self) -> Floats:
        reach = -special.ndtri((1 - self.level) / 2) * self.standard_errors
        return np.stack([self.coefficients - reach, self.coefficients + reach], axis=-1)

    @cached_property
    def odds_ratios(self) -> Floats:
        with np.errstate(over="ignore", under="ignore"):
            return np.exp(self.coefficients)

    @property
    def pseudo_r_squared(self) -> float:
        """McFadden's."""
        null = self.null_log_likelihood
        return 1 - self.log_likelihood / null if null else math.nan

    @property
    def aic(self) -> float | None:
        return self._criterion(2)

    @property
    def bic(self) -> float | None:
        return self._criterion(math.log(self.n_observations))

    @property
    def null_test(self) -> RatioTest | None:
        """The likelihood-ratio test against the model without features."""
        return self._ratio_test(self.null_log_likelihood, self.n_null_parameters)

    def test_against(self, nested: Summary) -> RatioTest:
        """The likelihood-ratio test against a smaller model within this one, on the same rows."""
        if self.n_parameters is None or nested.n_parameters is None:
            raise ValueError(
                "A likelihood-ratio test needs two fits with no penalty, class weights or "
                "complete separation. Their `notes` say more."
            )
        sizes = self.n_observations, nested.n_observations
        if not math.isclose(*sizes) or len(self.outcomes) != len(nested.outcomes):
            raise ValueError(
                "The models must be fitted to the same rows and classes. They have "
                f"{sizes[0]:,.10g} and {sizes[1]:,.10g} observations."
            )
        test = self._ratio_test(nested.log_likelihood, nested.n_parameters)
        if test is None or nested.log_likelihood > self.log_likelihood * (1 - 1e-9):
            raise ValueError(
                "A nested model has fewer parameters and fits no better, but that one has "
                f"{nested.n_parameters:,} against {self.n_parameters:,}, and a log-likelihood of "
                f"{nested.log_likelihood:.6g} against {self.log_likelihood:.6g}."
            )
        return test

    def terms(self, places: Any = slice(None)) -> list[Term]:
        """The lines of the table, outcome by outcome, for all names or those at these places."""
        columns = self.coefficients, self.standard_errors, self.z, self.p_values
        ends = self.intervals[..., 0], self.intervals[..., 1]
        table = np.stack([part[places] for part in (*columns, *ends, self.odds_ratios)], axis=-1)
        chosen = np.arange(len(self.names))[places].tolist()
        table = table.reshape(len(chosen), len(self.outcomes), table.shape[-1])
        return [
            Term(self.names[place], outcome, *numbers)
            for k, outcome in enumerate(self.outcomes)
            for place, numbers in zip(chosen, table[:, k].tolist(), strict=True)
        ]

    def __getitem__(self, key: str | tuple[str, Any]) -> Term:
        name, *outcome = key if isinstance(key, tuple) else (key,)
        named = self.terms([place for place, known in enumerate(self.names) if known == name])
        found = [term for term in named if outcome in ([], [term.outcome])]
        if len(found) != 1:
            raise KeyError(
                f"{key!r} matches {len(found)} terms. Give one of `names` and, if there are "
                f"several, one of the outcomes {list(self.outcomes[:20])}."
            )
        return found[0]

    def to_dict(self) -> dict[str, Any]:
        """The same facts, in types that JSON holds. A number that is not finite is None."""
        figures = "n_observations", "n_parameters", "log_likelihood", "null_log_likelihood"
        others = "pseudo_r_squared", "aic", "bic", "level", "is_robust"
        terms = (term._replace(outcome=plain_label(term.outcome)) for term in self.terms())
        return {
            **_finite({name: getattr(self, name) for name in (*figures, *others)}),
            "null_test": self.null_test and self.null_test._asdict(),
            "terms": [_finite(term._asdict()) for term in terms],
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return summary_display.text(self)

    def _repr_html_(self) -> str:
        return summary_display.html(self)

    def _criterion(self, price: float) -> float | None:
        count = self.n_parameters
        return None if count is None else price * count - 2 * self.log_likelihood

    def _ratio_test(self, log_likelihood: float, n_parameters: int) -> RatioTest | None:
        if self.n_parameters is None or self.n_parameters <= n_parameters:
            return None
        statistic = max(2 * (self.log_likelihood - log_likelihood), 0.0)
        freedom = self.n_parameters - n_parameters
        return RatioTest(statistic, freedom, float(special.chdtrc(freedom, statistic)))


def _finite(facts: dict[str, Any]) -> dict[str, Any]:
    return {
        name: None if isinstance(fact, float) and not math.isfinite(fact) else fact
        for name, fact in facts.items()
    }
