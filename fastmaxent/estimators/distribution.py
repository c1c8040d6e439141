"""MaxentDistribution, as a scikit-learn estimator."""

import math
from typing import Any, Self

import numpy as np
from scipy.special import entr
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastmaxent.analysis.moments import Moments
from fastmaxent.core.types import Integers
from fastmaxent.estimators.certified import warn_of
from fastmaxent.training.maxent.distribution import fit_distribution
from fastmaxent.training.parameters import Parameters, recorded_model


class MaxentDistribution(BaseEstimator):  # type: ignore[misc]
    """The distribution of greatest entropy over a finite set, among those with given moments.

    With a prior, it is the nearest to that. It has the form
    `p = prior * exp(F @ coef_ - log_partition_)`, and is found by minimising::

        C * n * (log_partition - moments @ w) + l1_ratio * sum(|w|) + (1 - l1_ratio) / 2 * sum(w**2)

    where n is the sum of the counts, or 1 for given moments.

    Parameters
    ----------
    C : float, default=inf
        Without a penalty the moments are met, or `fit` raises ValueError. With one, roughly.
    alpha : float, optional
        The penalty's strength per observation, instead of C: `C = 1 / (alpha * n)`.
    tol : float, default=1e-10
        Bounds `gap_`. The error of a moment is about its square root, or less.
    max_iter : int, default=500
        The most steps of Newton's method, in each round.
    l1_ratio, penalty_factor, bounds, p_norm, max_nonzero, n_jobs
        As in LogisticRegression.

    Attributes
    ----------
    probabilities_ : one for each row of F.
    entropy_ : theirs, in nats.
    log_partition_ : the logarithm of `sum(prior * exp(F @ coef_))`, with a prior that is scaled to
        a sum of 1, or else is 1 in every row.
    coef_ : the weights, or Lagrange multipliers.
    model_ : a Model of candidates with those weights. The prior is not part of it.
    objective_, gap_, history_, n_iter_
        As in LogisticRegression, but the objective can be negative, so `gap_` is a share of a
        lifted one. docs/maxent.md gives the lift.
    """

    def __init__(
        self,
        C: float = math.inf,
        *,
        alpha: float | None = None,
        l1_ratio: float = Parameters.l1_ratio,
        penalty_factor: Any = None,
        bounds: tuple[Any, Any] | None = None,
        p_norm: float | None = None,
        max_nonzero: int | None = None,
        tol: float = 1e-10,
        max_iter: int = 500,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.p_norm = p_norm
        self.max_nonzero = max_nonzero
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, F: Any, counts: Any = None, moments: Any = None, prior: Any = None) -> Self:
        """F has a row of features for each member of the set: a matrix, a frame or dicts.

        counts : how often each row was seen. The moments are then the features' means.
        moments : instead of counts, the mean that each feature should have; by name, if they have.
        prior : a mass for each row, on any scale.
        """
        given = self.get_params()
        if self.alpha is not None:
            if math.inf != self.C:
                raise ValueError(
                    f"Set C or alpha, not both: C={self.C!r} and alpha={self.alpha!r}."
                )
            given = given | {"C": Parameters.C}
        options = Parameters(**given).options(seed=0)
        found = fit_distribution(F, counts, moments, prior, options)
        self.model_ = recorded_model(found.fit, type(self).__name__, self.get_params())
        self.coef_, self.log_partition_ = self.model_.coef[0], found.log_partition
        self.probabilities_, self.entropy_ = (
            found.probabilities,
            float(entr(found.probabilities).sum()),
        )
        self.history_, self.n_iter_ = found.fit.history, len(found.fit.history)
        self.objective_, self.gap_ = self.history_[-1].objective, self.history_[-1].gap
        self._moments = Moments(found.observed, found.expected)
        warn_of(found.fit.status, self.gap_, options)
        return self

    def moments(self) -> Moments:
        """Each feature's mean as it was given or counted, and under `probabilities_`."""
        check_is_fitted(self)
        return self._moments

    def sample(self, n: int = 1, random_state: Any = None) -> Integers:
        """`n` rows of F, drawn independently. `random_state` is a seed or a NumPy generator."""
        check_is_fitted(self)
        random = np.random.default_rng(random_state)
        return random.choice(len(self.probabilities_), n, p=self.probabilities_)
