"""What the estimators share that prove how near the optimum they came."""

import warnings
from dataclasses import fields

from sklearn.exceptions import ConvergenceWarning

from fastmaxent.estimators.classifier import Classifier
from fastmaxent.training.driver import Status
from fastmaxent.training.fit import Fit
from fastmaxent.training.options import Options
from fastmaxent.training.parameters import Parameters, recorded_model

WARNINGS = {
    Status.OUT_OF_STEPS: (
        "The fit reached max_iter={max_iter} with a gap of {gap:.2g}, above tol={tol:g}. "
        "Raise max_iter or tol{advice}."
    ),
    Status.STALLED: (
        "The fit could not bring its gap of {gap:.2g} down to tol={tol:g}. "
        "Raise tol or lower C{advice}."
    ),
    Status.SEPARATED: (
        "The data show separation: the features tell some classes apart without error, so without "
        "a penalty the best weights are infinite. These are finite, and their size is arbitrary. "
        "Add a penalty, with a finite C and no penalty_factor of 0 for those features."
    ),
}


class Certified(Classifier):
    """A subclass has some of the `Parameters`, and the rest keep their defaults."""

    def _options(self, loss: str = "log") -> Options:
        names = (field.name for field in fields(Parameters))
        given = {name: getattr(self, name) for name in names if hasattr(self, name)}
        return Parameters(**given).options(self._seed(), loss)

    def _keep(self, result: Fit, options: Options, stacklevel: int = 3) -> None:
        """Set the fitted attributes, and warn the caller of `fit` if the goal was not reached."""
        self.history_, self.n_iter_ = result.history, len(result.history)
        self.objective_, self.gap_ = result.history[-1].objective, result.history[-1].gap
        self.model_ = recorded_model(result, type(self).__name__, self.get_params(deep=False))
        warn_of(result.status, self.gap_, options, stacklevel + 1)


def warn_of(status: Status, gap: float, options: Options, stacklevel: int = 3) -> None:
    """Warn the caller's caller, if a fit missed its goal."""
    if status in WARNINGS:
        advice = "" if options.solver == "auto" else ", or use solver='auto'"
        facts = {"gap": gap, "tol": options.tol, "max_iter": options.max_iter, "advice": advice}
        warnings.warn(WARNINGS[status].format(**facts), ConvergenceWarning, stacklevel=stacklevel)
