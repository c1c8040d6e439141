"""OnlineLogisticRegression, as a scikit-learn estimator."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from itertools import chain, islice
from typing import Any, Self

import numpy as np

from fastmaxent.core.atomic import Path
from fastmaxent.core.machine import thread_count
from fastmaxent.core.types import Array
from fastmaxent.estimators.classifier import Classifier, flat
from fastmaxent.estimators.features import NamedFeatures, TextFeatures
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.features.inference import inferred
from fastmaxent.features.text import TextRecipe
from fastmaxent.features.tokens import TokenMap
from fastmaxent.model.model import Model
from fastmaxent.online import checkpoint
from fastmaxent.online.epochs import learn_epochs
from fastmaxent.online.files import learn_files, paths_of
from fastmaxent.online.hashing import hashed_map
from fastmaxent.online.learner import Learner
from fastmaxent.online.settings import OnlineParameters
from fastmaxent.online.stream import learn_stream
from fastmaxent.training.labels import label_array, number_classes

FIXED = "method", "alpha", "l1_ratio", "learning_rate", "fit_intercept"  # once learning has begun


class OnlineLogisticRegression(Classifier):
    """Logistic regression and softmax that learn a row at a time, for data that keeps coming.

    Steps are normalised by each column's scale, so columns need no scaling. It approaches::

        mean(losses) + alpha * (l1_ratio * sum(|w|) + (1 - l1_ratio) / 2 * sum(w ** 2))

    Parameters
    ----------
    method : {"adagrad", "ftrl", "sgd"}, default="adagrad"
        "ftrl" takes AdaGrad's steps, and gives the sparsest model under L1. "sgd" has one rate
        for all columns, and averages its iterates unless there is L1.
    alpha : float, optional
        The penalty's strength per row, as in LogisticRegression. By default the first pass has
        none, and further passes a weak L2 that follows the columns' scales.
    l1_ratio : float, default=0.0
        0 is L2, 1 is L1, and anything between is the elastic net.
    learning_rate : float, optional
        By default 0.2. "sgd" divides it by the rows' mean squared length, and takes 4 (1 with L1).
    fit_intercept : bool, default=True
    epochs : int, default=1
        The passes of `fit`.
    early_stopping : bool, default=False
        Hold out some rows of X, stop when two passes do not lower their loss, and keep the best.
    validation_fraction : float, default=0.1
        The share that is held out.
    features : TextFeatures or NamedFeatures, optional
        Turns raw input into columns, always by hashing (20 bits unless it has `hash_bits`) and
        without idf. By default it is inferred from the first batch.
    n_jobs : int, optional
        Threads for reading, checking and predicting. One thread learns.
    random_state : int, RandomState or None, default=0
        Seeds the shuffling in `fit`.

    Attributes
    ----------
    model_ : Model
        The immutable model as it stands, made when it is asked for.
    coef_, intercept_, classes_, n_features_in_, feature_names_in_
        As in scikit-learn, and read-only.
    progressive_loss_ : float
        The weighted mean log loss of the rows, each before it was first learnt.
    n_rows_ : int
        The rows learnt, over all passes.
    n_iter_ : int
        The passes of the last `fit` that are in the model.
    validation_losses_ : list of float
        With `early_stopping`, the held-out log loss after each pass.
    """

    def __init__(
        self,
        method: str = OnlineParameters.method,
        *,
        alpha: float | None = None,
        l1_ratio: float = OnlineParameters.l1_ratio,
        learning_rate: float | None = None,
        fit_intercept: bool = OnlineParameters.fit_intercept,
        epochs: int = OnlineParameters.epochs,
        early_stopping: bool = OnlineParameters.early_stopping,
        validation_fraction: float = OnlineParameters.validation_fraction,
        features: Transformer | None = None,
        n_jobs: int | None = None,
        random_state: Any = OnlineParameters.random_state,
    ) -> None:
        self.method = method
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.learning_rate = learning_rate
        self.fit_intercept = fit_intercept
        self.epochs = epochs
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.features = features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Start afresh, and make `epochs` passes.

        With `y`, X is a matrix, texts or dicts, and each pass is shuffled. Without, X is the path
        of an svmlight or fastText file, a list of paths, or an iterable of batches `(X, y)` or
        `(X, y, sample_weight)`, and rows are learnt in the order in which they come.
        """
        n_threads = thread_count(self.n_jobs)
        if y is None and not hasattr(X, "shape") and not hasattr(X, "__array__"):
            learner = self._learn_stream(X, sample_weight, n_threads)
            n_passes, losses = self.epochs, list[float]()
        else:
            learner, X = self._learner_for(X)
            batch = learner.prepare(X, flat(y), sample_weight, n_threads)
            n_passes, losses = learn_epochs(learner, batch, self._seed())
        learner.require_model()
        self._learner, self.n_iter_, self.validation_losses_ = learner, n_passes, losses
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn these rows, in order. A bad batch raises, and leaves the model as it was.

        Any batch may bring new classes and new columns. `classes` join before their first rows.
        """
        learner = earlier = vars(self).get("_learner")
        if learner is None:
            learner, X = self._learner_for(X)
        for name in FIXED:
            if (now := getattr(self, name)) != (then := getattr(learner.parameters, name)):
                raise ValueError(
                    f"{name} is {now!r}, but learning began with {then!r}. "
                    "Set it back, or start afresh with fit."
                )
        if classes is not None:
            listed = list(classes) if isinstance(classes, set | frozenset) else classes
            classes = number_classes(label_array(listed, len(listed)))[0] if len(listed) else None
        batch = learner.prepare(X, flat(y), sample_weight, thread_count(self.n_jobs))
        learner.expect_new_rows()
        learner.learn(batch, classes)
        if earlier is None and self.__dict__.setdefault("_learner", learner) is not learner:
            return self.partial_fit(X, y, classes, sample_weight)  # another thread began first
        return self

    def save_checkpoint(self, path: Path) -> None:
        """Write all that further learning needs, replacing any file at `path` atomically."""
        checkpoint.save(self._fitted, path)

    @classmethod
    def from_checkpoint(cls, path: Path) -> Self:
        """The estimator that was saved. A bad file raises ModelFileError, with the reason."""
        learner, _ = checkpoint.load(path)
        self = cls(**learner.parameters.as_dict())
        if isinstance(hashed := learner.feature_map, TokenMap):
            face = TextFeatures if hashed.kind == "text" else NamedFeatures
            self.features = face(**asdict(hashed.recipe))
        self._learner = learner
        return self

    @property
    def model_(self) -> Model:
        return self._fitted.current_model()

    @property
    def classes_(self) -> Array:
        return np.sort(self._fitted.state.classes)

    @property
    def progressive_loss_(self) -> float:
        return self._fitted.progressive_loss

    @property
    def n_rows_(self) -> int:
        return self._fitted.n_rows

    @property
    def _model(self) -> Model:
        return self.model_

    @property
    def _fitted(self) -> Learner:
        if not self.__sklearn_is_fitted__():
            raise self._not_fitted()
        return self._learner

    def __sklearn_is_fitted__(self) -> bool:
        return "_learner" in vars(self)

    def _new_learner(self, default: Any) -> Learner:
        given = {field.name: getattr(self, field.name) for field in fields(OnlineParameters)}
        return Learner(OnlineParameters(**given), hashed_map(self._recipe() or default))

    def _learner_for(self, X: Any) -> tuple[Learner, Any]:
        """With X, as a list if looking at it would have used it up."""
        recipe, X = inferred(X)
        return self._new_learner(recipe), X

    def _learn_stream(self, X: Any, sample_weight: Any, n_threads: int) -> Learner:
        if self.early_stopping or sample_weight is not None:
            name = "early_stopping" if self.early_stopping else "sample_weight"
            raise ValueError(f"{name} needs X and y in memory, but the target y is None.")
        self._new_learner(None)  # bad parameters fail before anything is read
        if (paths := paths_of(X)) is not None:
            return learn_files(
                lambda has_texts: self._new_learner(TextRecipe() if has_texts else None),
                *(paths, self.epochs, n_threads),
            )
        first, batches = _peeked(X)
        if not (first and isinstance(first[0], tuple | list) and first[0]):
            learner = self._new_learner(None)  # the stream says what is wrong
        else:
            learner, rows = self._learner_for(first[0][0])
            first[0] = rows, *first[0][1:]
        learn_stream(learner, batches, self.epochs, n_threads)
        return learner


def _peeked(batches: Iterable[Any]) -> tuple[list[Any], Iterable[Any]]:
    """A list of the first batch, if any, and all the batches. A pass reads each only once."""
    rest = iter(batches)
    first = list(islice(rest, 1))
    if isinstance(batches, list | tuple):
        return first, batches
    begun = chain(first, rest)
    return first, begun if isinstance(batches, Iterator) else _Begun(begun, batches)


class _Begun:
    """Batches whose first pass has begun."""

    def __init__(self, begun: Iterator[Any], batches: Iterable[Any]) -> None:
        self.passes = [begun]
        self.batches = batches

    def __iter__(self) -> Iterator[Any]:
        return self.passes.pop() if self.passes else iter(self.batches)
