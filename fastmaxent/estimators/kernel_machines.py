"""KernelLogisticRegression and KernelSVM, as scikit-learn estimators."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from fastmaxent.estimators.certified import Certified
from fastmaxent.estimators.classifier import flat
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.training.family import kernel_machine
from fastmaxent.training.options import Progress
from fastmaxent.training.parameters import Parameters


class KernelMachine(Certified):
    """A subclass names its loss, and its way with three classes or more."""

    loss: str
    multiclass: str

    def __init__(
        self,
        C: float = Parameters.C,
        *,
        kernel: str = "gaussian",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        landmarks: int = 3000,
        class_weight: Mapping[Any, float] | str | None = None,
        features: Transformer | None = None,
        tol: float = Parameters.tol,
        max_iter: int = Parameters.max_iter,
        n_jobs: int | None = None,
        random_state: Any = Parameters.random_state,
        verbose: bool = Parameters.verbose,
        callback: Callable[[Progress], object] | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.landmarks = landmarks
        self.class_weight = class_weight
        self.features = features
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.callback = callback

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a sparse matrix, an array, a data frame, texts or dicts. The input is not changed."""
        options, recipe = self._options(self.loss), self._recipe()
        given = self.kernel, self.gamma, self.degree, self.coef0, self.landmarks
        settings = kernel_machine.Settings(*given)
        result, self.landmarks_ = kernel_machine.fit(
            X, flat(y), sample_weight, settings, options, recipe
        )
        if result.support is not None:
            self.support_ = result.support
        self._keep(result, options)
        return self


class KernelLogisticRegression(KernelMachine):
    """Logistic regression, or softmax, on a row's similarities to training rows.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the loss against the penalty, half the score's squared norm under the kernel.
    kernel : {"gaussian", "exponential", "polynomial", "linear"}, default="gaussian"
        `exp(-gamma * distance ** 2)`, `exp(-gamma * distance)`, `(gamma * dot + coef0) ** degree`
        or `dot`. The columns should have about one scale; a table's numbers are given one.
    gamma : float or "scale", default="scale"
        "scale" is 1 over the rows' mean squared distance from their mean; for the exponential
        kernel the root of that; and for the polynomial one, 1 over their mean squared length.
    degree : int, default=3
    coef0 : float, default=1.0
    landmarks : int, default=3000
        Up to so many rows, the fit is exact. Of more, so many are drawn at random, and the score is
        the best sum of similarities to those. Memory is 4 bytes x rows x landmarks.
    class_weight, features, tol, max_iter, n_jobs, random_state, verbose, callback
        As in LogisticRegression.

    Attributes
    ----------
    landmarks_ : array of int
        The training rows that the model keeps. The linear kernel needs none.
    coef_ : array
        The weights of the similarities to those; under the linear kernel, of the columns.
    model_, intercept_, classes_, n_features_in_, feature_names_in_, objective_, gap_, history_, \
n_iter_
        As in LogisticRegression. The gap is to the optimum for these landmarks.
    """

    loss, multiclass = "log", "softmax"


class KernelSVM(KernelMachine):
    """A soft-margin support vector machine, with no probabilities. Pairs of classes vote.

    It has the parameters and attributes of KernelLogisticRegression, and one more.

    Attributes
    ----------
    support_ : array of int
        The support vectors: the training rows on or inside some margin. When the fit is exact,
        the model keeps only those.
    """

    has_probabilities = False
    loss, multiclass = "hinge", "ovo"
