"""The trained model: all that prediction needs."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from fastmaxent.core.atomic import Path
from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Array, Floats
from fastmaxent.core.weights import Weights
from fastmaxent.model import container, decisions, inputs, layout, links, sections
from fastmaxent.model.explanation import Explanation, terms
from fastmaxent.model.lazy import Deferred, lazy
from fastmaxent.model.scoring import Scoring

if TYPE_CHECKING:
    from fastmaxent.features.basis import Basis
    from fastmaxent.features.protocol import FeatureMap
    from fastmaxent.model.candidates import Ranker


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable linear classifier, safe to share between threads and across a fork.

    The batch methods take a SciPy sparse matrix, an array or a numeric data frame, and `n_jobs`
    threads (by default, every usable core). One row is `(indices, values)` or a dense array.
    A model with `features` takes what it was trained on instead: texts, dicts or a table.

    Attributes
    ----------
    classes : the labels, in the order of the columns of `predict_proba`.
    features : the fitted map from raw input to columns, or None if the input is a matrix.
    n_features : the number of columns.
    feature_names : their names, if that matrix was a data frame; otherwise None.
    basis : functions of the columns, such as a kernel's, that the weights apply to; or None.
    link : what the scores mean. By default "logistic" for two classes and "softmax" for more;
        also "ovr", "ovo", "multilabel", "candidates", and without probabilities "margin",
        "ovo-margin" and "identity". docs/serving.md describes each.
    intercept : one for each score: 1 for two classes, otherwise one a class, label or pair.
    prior : the rates of the classes that the probabilities assume.
    projection : a discriminant's, for `transform`; or None.
    threshold, costs : as given to `with_decision`, or None.
    """

    classes: Array
    n_features: int
    feature_names: Array | None
    intercept: Floats
    weights: Weights  # a row for each column or, with a `column_map`, for each of its places
    column_map: ColumnMap | None
    _: KW_ONLY
    link: str = ""
    features: FeatureMap | None = None
    basis: Basis | None = None
    prior: Floats | None = None
    threshold: float | Floats | None = None
    costs: Floats | None = None
    projection: Floats | None = None  # a row for each score without its intercept, then a shift
    facts: str = "{}"  # `training`, as JSON
    deferred_checks: Callable[[], None] | None = None  # those that a mapped load skipped

    if not TYPE_CHECKING:  # which would take it for a default
        feature_names = Deferred()  # a mapped file's are parsed when they are first needed

    def __post_init__(self) -> None:
        object.__setattr__(self, "link", links.resolved(self.link or "softmax", len(self.classes)))
        for part in self, self.column_map, self.weights:
            for array in getattr(part, "__dict__", {}).values():
                if isinstance(array, np.ndarray):
                    array.flags.writeable = False

    def __reduce__(self) -> tuple[Callable[[], Model], tuple[()]]:
        self.verify()  # the copy cannot be checked against the file
        state = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "deferred_checks"}
        return partial(type(self), **state), ()

    def __repr__(self) -> str:
        link = "" if self.link in ("logistic", "softmax") else f", {self.link} link"
        return f"<Model: {len(self.classes):,} classes, {self.n_features:,} features{link}>"

    @property
    def n_terms(self) -> int:
        """The weights of each score: one a column, or one for each function of the `basis`."""
        return self.n_features if self.basis is None else self.basis.n_terms

    @property
    def has_probabilities(self) -> bool:
        """Whether `predict_proba`, and all that rests on it, works with this link."""
        return links.LINKS[self.link].has_probabilities

    @property
    def training(self) -> dict[str, Any]:
        """How it was trained: version, estimator, parameters, status, objective, gap, n_iter."""
        return json.loads(self.facts)

    @lazy
    def coef(self) -> Floats:
        """Read-only weights, with a row of n_terms for each intercept."""
        width = len(self.intercept)
        require_memory(8 * width * self.n_terms, f"A {width:,} x {self.n_terms:,} coef array")
        weights = layout.expanded(self.weights, self.column_map)
        weights.flags.writeable = False
        return weights.T

    def scores(self, X: Any, n_jobs: int | None = None) -> Floats:
        """Of two classes, one score a row for `classes[1]`; with more, a score for each.

        They are log odds under the logistic link, and votes when the model compares pairs.
        """
        meaning = links.LINKS[self.link].scores
        size = len(self.classes if meaning == "pairs" else self.intercept)
        (scores,) = self._scoring.batch(X, n_jobs, size, "scores")
        return scores[:, 0] if size == 1 and meaning != "labels" else scores

    def predict(
        self, X: Any, n_jobs: int | None = None, *, groups: Any = None, offset: Any = None
    ) -> Array:
        """The class of each row: the best scored, unless `with_decision` set another rule.

        A multi-label model gives a 0 or 1 for each row and label, and a regression its scores.
        One of candidates gives the row of the best in each of the `groups`.
        """
        if links.has_groups(self.link, groups, offset):
            return self._ranker.best(X, groups, offset, n_jobs)
        meaning = links.LINKS[self.link].scores
        if meaning == "number":
            return self.scores(X, n_jobs)
        if meaning == "labels":
            return self._scoring.batch(X, n_jobs, len(self.classes), "decisions")[0]
        return self.classes.take(self._scoring.batch(X, n_jobs, 1, "decisions")[0][:, 0])

    def predict_proba(
        self, X: Any, n_jobs: int | None = None, *, groups: Any = None, offset: Any = None
    ) -> Floats:
        """Probabilities, of shape (n_rows, n_classes); of candidates, each row's in its group."""
        if links.has_groups(self.link, groups, offset):
            return self._ranker.probabilities(X, groups, offset, n_jobs, logarithms=False)
        links.require_probabilities(self.link, "predict_proba")
        return self._scoring.batch(X, n_jobs, len(self.classes), "probabilities")[0]

    def predict_log_proba(
        self, X: Any, n_jobs: int | None = None, *, groups: Any = None, offset: Any = None
    ) -> Floats:
        """Their logarithms, which stay finite however extreme the scores."""
        if links.has_groups(self.link, groups, offset):
            return self._ranker.probabilities(X, groups, offset, n_jobs, logarithms=True)
        links.require_probabilities(self.link, "predict_log_proba")
        return self._scoring.batch(X, n_jobs, len(self.classes), "probabilities", logarithms=True)[
            0
        ]

    def top_k(self, X: Any, k: int, n_jobs: int | None = None) -> tuple[Array, Floats]:
        """The `k` most probable classes of each row, best first, and their probabilities."""
        links.require_class_probabilities(self.link, "top_k")
        size = min(_count(k, "k", least=1), len(self.classes))
        ranks, probabilities = self._scoring.batch(X, n_jobs, size, "ranks", "probabilities")
        return self.classes.take(ranks), probabilities

    def transform(self, X: Any, n_jobs: int | None = None) -> Floats:
        """A discriminant's projection onto the directions that separate its classes."""
        if self.projection is None:
            raise ValueError("transform needs the model of a LinearDiscriminant.")
        scores = self.scores(X, n_jobs).reshape(-1, len(self.intercept)) - self.intercept
        return scores @ self.projection[:-1] + self.projection[-1]

    def rank(self, candidates: Any, offset: Any = None) -> tuple[Array, Floats]:
        """The places of one list or matrix of candidates, best first, and their probabilities."""
        if self.link != "candidates":
            raise ValueError(f"rank is for the candidates link, not for {self.link}. Use `top_k`.")
        return self._ranker.rank(candidates, offset)

    @lazy
    def predict_one(self) -> Callable[[Any], Any]:
        """`predict_one(x)` is one row's class, list of labels or number, in plain Python.

        For a list of candidates, it is the place of the best.
        """
        if self.link == "candidates":
            return self._ranker.best_of_one
        return self._scoring.scorer.predict_one

    @lazy
    def predict_proba_one(self) -> Callable[[Any], Floats]:
        """`predict_proba_one(x)` is one row's probabilities, in the order of `classes`.

        For a list of candidates, it is theirs.
        """
        if self.link == "candidates":
            return self._ranker.probabilities_of_one
        if not self.has_probabilities:
            link = self.link
            return lambda x: cast(Floats, links.require_probabilities(link, "predict_proba_one"))
        return self._scoring.scorer.predict_proba_one

    def explain(self, x: Any, label: Any = None) -> Explanation:
        """Each feature's contribution to one row's score for `label`.

        By default that is `classes[1]` of two classes, as in `scores`, or else the predicted one.
        A model that compares pairs takes `(label, rival)`.
        """
        x = list(x) if isinstance(x, Iterator) else x  # it is read more than once
        row = self._scoring.helper.converted(x if self.features is None else self.features.row(x))
        predicted = self._scoring.scorer.predict_one(row if self.features is None else x)
        if label is None and links.LINKS[self.link].scores == "classes" and len(self.classes) > 2:
            label = predicted
        label, k, sign = links.side(self.link, self.classes, label)
        row = row if self.basis is None else self.basis.row(row)
        columns, values, weights = terms(self._scoring.scorer, row, len(self.intercept))
        parts, intercept = sign * weights[:, k] * values, sign * float(self.intercept[k])
        order = np.argsort(-np.abs(parts), kind="stable")
        score, features = intercept + float(parts.sum()), self._named(columns[order], x)
        return Explanation(label, score, intercept, features, values[order], parts[order])

    def top_features(self, n: int = 10, label: Any = None) -> list[tuple[Any, float]]:
        """At most `n` (feature, weight) that speak for `label`, the strongest first.

        Of two classes, `label` is by default `classes[1]`. Of pairs, it is `(label, rival)`.
        """
        _, k, sign = links.side(self.link, self.classes, label)
        columns, weights = layout.class_weights(self.weights, self.column_map, k)
        if not np.isfinite(weights).all():
            raise inputs.model_fault()
        columns, weights = columns[sign * weights > 0], np.abs(weights[sign * weights > 0])
        best = np.argsort(-weights, kind="stable")[: _count(n, "n", least=0)]
        return list(zip(self._named(columns[best]).tolist(), weights[best].tolist(), strict=True))

    def with_decision(self, *, threshold: Any = None, costs: Any = None) -> Model:
        """A model with the same probabilities, which predicts by another rule.

        threshold : of two classes, predict `classes[1]` when its probability is at least this.
            For several labels: one number, a sequence, or a dict in which the default is 0.5.
        costs : predict the class of least expected cost. Give `costs[true][predicted]`, or the
            cost of missing each class, as a sequence or a dict in which the default is 1.

        With neither, it predicts by the scores again.
        """
        if threshold is not None and costs is not None:
            raise ValueError("Give a threshold or costs, not both.")
        if threshold is not None or costs is not None:
            links.require_class_probabilities(self.link, "with_decision")
        if self.link == "multilabel":
            if costs is not None:
                raise ValueError("Labels are decided one by one: give thresholds, not costs.")
            if threshold is not None:
                threshold = decisions.checked_thresholds(threshold, self.classes)
        elif threshold is not None:
            threshold = decisions.checked_threshold(threshold, len(self.classes))
        if costs is not None:
            costs = decisions.checked_costs(costs, self.classes)
        return replace(self, threshold=threshold, costs=costs)

    def with_prior(self, rates: Any) -> Model:
        """A model for a population with these rates of the classes. Only the intercepts move.

        rates : shares or counts, as a sequence or a dict; or, of two classes, `classes[1]`'s share.
        """
        links.require_bayes(self.link)
        rates = decisions.checked_rates(rates, self.classes)
        if self.prior is None or not self.prior.all():
            raise ValueError("This model does not record the rates that it was trained with.")
        shifts = links.prior_shifts(self.link, np.log(rates) - np.log(self.prior))
        return replace(self, intercept=self.intercept + shifts, prior=rates)

    def verify(self) -> None:
        """Make the checks that `load` skips with `mmap`. A bad file raises ModelFileError."""
        if self.deferred_checks is not None:
            self.deferred_checks()

    def save(self, path: Path, dtype: Any = None) -> None:
        """Write one file for `load`, replacing any at `path` atomically and durably.

        dtype : "float32" halves the weights. By default they keep their precision.
        """
        dtype = layout.stored(self.weights).dtype if dtype is None else dtype
        if dtype not in ("float32", "float64", np.float32, np.float64):
            raise ValueError(f"dtype must be 'float32' or 'float64', not {dtype!r}.")
        self.verify()  # or damaged weights would get a valid checksum
        container.write(path, sections.sections_of(self, np.dtype(dtype)))

    def save_liblinear(self, path: Path, *, zero_based: bool = True) -> None:
        """Write a model file for LIBLINEAR, or raise ValueError if its answers would differ.

        zero_based : a column is its feature index, as in `read_svmlight`. False adds 1.
        """
        from fastmaxent.model import liblinear_file, liblinear_model

        self.verify()
        liblinear_file.write(path, liblinear_model.from_model(self, bool(zero_based)))

    @lazy
    def _scoring(self) -> Scoring:
        return Scoring(self)

    @lazy
    def _ranker(self) -> Ranker:
        from fastmaxent.model.candidates import Ranker

        return Ranker(self._scoring)

    def _named(self, places: Array, x: Any = None) -> Array:
        if self.basis is None:
            return self._named_columns(places, x)
        return np.array(self.basis.names(places, lambda own: self._named_columns(own, x)), object)

    def _named_columns(self, columns: Array, x: Any) -> Array:
        if self.features is not None:
            return np.array(self.features.names(columns, x), dtype=object)
        return columns if self.feature_names is None else self.feature_names[columns]


def load(path: Path, *, mmap: bool = False) -> Model:
    """The model that `Model.save` or LIBLINEAR wrote. A bad file raises ModelFileError.

    mmap : map the file instead of reading it. Any size then opens at once and processes share
        its pages, but the checksums of the weights wait for `Model.verify`.
    """
    try:
        with container.naming(path):
            return Model(**sections.fields_of(container.Container(path, mmap), scan=not mmap))
    except container.ModelFileError:
        from fastmaxent.model import liblinear_file

        if not liblinear_file.is_model_file(path):
            raise
    return liblinear_file.read(path).to_model()


def _count(number: Any, name: str, least: int) -> int:
    if not isinstance(number, Integral) or int(number) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {number!r}.")
    return int(number)
