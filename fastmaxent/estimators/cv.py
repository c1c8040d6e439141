"""LogisticRegressionCV, as a scikit-learn estimator."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer

from fastmaxent.core.blas import single_threaded_blas
from fastmaxent.core.settings import within
from fastmaxent.estimators.certified import WARNINGS, Certified
from fastmaxent.estimators.classifier import flat
from fastmaxent.estimators.folds import LOG_LOSS, Folds, indexable
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.features.inference import inferred
from fastmaxent.training.driver import Status
from fastmaxent.training.labels import label_array, sample_weights
from fastmaxent.training.options import Options, Progress
from fastmaxent.training.parameters import Parameters, recorded_model
from fastmaxent.training.paths.grid import grid_for
from fastmaxent.training.paths.selection import Fold, cross_validate
from fastmaxent.training.paths.study import Study


class Searching(Certified):
    """What the estimators share that choose their penalty by cross-validation."""

    Cs: int | Sequence[float] | None
    l1_ratios: float | Sequence[float]
    one_standard_error: bool

    def _search(
        self,
        study: Study,
        folds: Sequence[Callable[[Options], Fold]],
        ratios: list[float],
        options: Options,
    ) -> None:
        if self.one_standard_error not in (True, False):
            raise ValueError(
                f"one_standard_error must be True or False, not {self.one_standard_error!r}."
            )
        with single_threaded_blas():
            grid = grid_for(study.prepared(options), self.Cs, ratios)
        curves = cross_validate(folds, grid, options)
        ratio, place = curves.choice(self.one_standard_error)
        options = replace(options, C=float(grid.Cs[place]), l1_ratio=ratios[ratio])
        result = study.fit(options)

        self.C_, self.l1_ratio_ = options.C, options.l1_ratio
        self.Cs_, self.l1_ratios_ = grid.Cs, np.array(ratios)
        self.scores_, self.gaps_ = curves.scores, curves.gaps
        self._keep(result, options, stacklevel=4)
        chosen = {"C": self.C_, "l1_ratio": self.l1_ratio_}
        self.model_ = recorded_model(result, type(self).__name__, self.get_params(False), **chosen)
        warn_of_path(curves.status, float(np.nanmax(curves.gaps)), options)

    def _ratios(self) -> list[float]:
        ratios = np.atleast_1d(np.array(self.l1_ratios, dtype=object)).tolist()
        if not (ratios and all(within(ratio, 0, 1) for ratio in ratios)):
            raise ValueError(f"l1_ratios must be numbers from 0 to 1, not {self.l1_ratios!r}.")
        return [float(ratio) for ratio in ratios]


class LogisticRegressionCV(Searching):
    """LogisticRegression with the C, and the l1_ratio, that predict held-out rows best.

    Parameters
    ----------
    Cs : int or list of floats, optional
        The values to try, all of them. Or their number, or None, for a grid that is derived from
        the data and left once the held-out score has clearly turned.
    l1_ratios : float or list of floats, default=(0.0,)
    cv : int, splitter or list of (train, test) rows, default=5
        As in scikit-learn: a number means stratified folds, without shuffling.
    scoring : str or function, default="neg_log_loss"
        A scikit-learn scorer, or its name. Higher is better.
    one_standard_error : bool, default=False
        Choose the smallest C whose mean score is within one standard error of the best.

    The others are LogisticRegression's. `features` are fitted inside each fold, folds run on
    `n_jobs` threads, and `callback` sees only the final fit.

    Attributes
    ----------
    C_, l1_ratio_ : float
        The choice.
    Cs_, l1_ratios_ : arrays
        The grid. `Cs_` rises.
    scores_, gaps_ : arrays of shape (n_folds, n_l1_ratios, n_Cs)
        Each fit's held-out score and certificate. NaN where a path had ended.

    The others are those of LogisticRegression, for the final fit on all the rows.
    """

    def __init__(
        self,
        Cs: int | Sequence[float] | None = None,
        *,
        l1_ratios: float | Sequence[float] = (Parameters.l1_ratio,),
        cv: Any = 5,
        scoring: Any = LOG_LOSS,
        one_standard_error: bool = False,
        fit_intercept: bool = Parameters.fit_intercept,
        class_weight: Mapping[Any, float] | str | None = None,
        penalty_factor: Any = None,
        bounds: tuple[Any, Any] | None = None,
        grouped: bool = Parameters.grouped,
        p_norm: float | None = None,
        max_nonzero: int | None = None,
        standardize: bool = Parameters.standardize,
        features: Transformer | None = None,
        solver: str = Parameters.solver,
        tol: float = Parameters.tol,
        max_iter: int = Parameters.max_iter,
        n_jobs: int | None = None,
        random_state: Any = Parameters.random_state,
        verbose: bool = Parameters.verbose,
        callback: Callable[[Progress], object] | None = None,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.one_standard_error = one_standard_error
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.grouped = grouped
        self.p_norm = p_norm
        self.max_nonzero = max_nonzero
        self.standardize = standardize
        self.features = features
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.callback = callback

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, *, groups: Any = None
    ) -> Self:
        """Takes what LogisticRegression does, with one label a row. `groups` go to the splitter."""
        options, ratios, scoring = self._options(), self._ratios(), self._scoring()
        default, X = inferred(X)
        recipe, y = self._recipe() or default, flat(y)
        study = Study.of(X, y, sample_weight, offset, options, recipe)
        n_rows = study.checked.matrix.n_rows
        weights = None if sample_weight is None else sample_weights(sample_weight, n_rows)
        folds = Folds(study, indexable(X), label_array(y, n_rows), weights, recipe, scoring)
        self._search(study, folds.split(self.cv, groups), ratios, options)
        return self

    def _scoring(self) -> Any:
        scoring = LOG_LOSS if self.scoring is None else self.scoring
        get_scorer(scoring)  # refuses an unknown one before the work starts
        return scoring


def warn_of_path(status: Status, gap: float, options: Options) -> None:
    """Warn the caller of the public function, if the worst point of a path missed its goal."""
    if status in WARNINGS:
        facts = {"gap": gap, "tol": options.tol, "max_iter": options.max_iter, "advice": ""}
        message = "On the path: " + WARNINGS[status].format(**facts)
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
