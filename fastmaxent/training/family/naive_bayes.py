"""Naive Bayes: within a class the columns are independent, so training only counts.

Each kind's log p(x | class) is linear in the columns, or in a basis: indicators for Bernoulli, and
squares for Gaussians whose variance depends on the class.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmaxent.core.checks import Checked, checked_matrix
from fastmaxent.core.machine import require_memory
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.settings import Validated, within
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.features.basis import Basis, Indicators, Squares
from fastmaxent.features.protocol import FeatureMap
from fastmaxent.features.scales import Scales
from fastmaxent.model import inputs
from fastmaxent.model.model import Model
from fastmaxent.training.family import class_sums
from fastmaxent.training.family.examples import VANISHING, Examples, contrasted
from fastmaxent.training.labels import label_array, number_classes, sample_weights

KINDS = ("multinomial", "bernoulli", "gaussian")
LEAST_COUNT = 1e-200  # stands for 0 without smoothing, so that every weight is finite
LEAST_VARIANCE = 1e-9  # as a share of the column's over all classes
IMPOSSIBLE = -1e100  # the intercept of a class that has no row yet
BLOCK = 2**15  # weights that are made at once, within the cache


@dataclass(frozen=True)
class Settings(Validated):
    kind: str
    alpha: float
    variances: str
    threshold: float

    def __post_init__(self) -> None:
        self._require("kind", self.kind in KINDS, f"one of {KINDS}")
        self._require("variances", self.variances in ("class", "shared"), "'class' or 'shared'")
        for name in "alpha", "threshold":
            self._require(name, within(getattr(self, name), 0, 1e30), "a number from 0 to 1e30")
            object.__setattr__(self, name, float(getattr(self, name)))


@dataclass(frozen=True, eq=False)
class Counts:
    """All that the rows so far have taught."""

    settings: Settings
    classes: Array
    features: FeatureMap | None
    names: Array | None
    totals: Floats  # each class's weight
    sums: Floats  # (classes, columns), or for Gaussians (classes, 3, columns) as in add_moments

    @classmethod
    def of(cls, examples: Examples, settings: Settings) -> Counts:
        targets = examples.targets
        self = cls.empty(settings, targets.classes, examples.features, examples.checked)
        self._add(examples.checked, targets.rows, targets.labels, targets.weights)
        return self

    @classmethod
    def empty(
        cls, settings: Settings, classes: Array, features: FeatureMap | None, like: Checked
    ) -> Counts:
        n_classes, n_columns = len(classes), like.matrix.n_columns
        is_gaussian = settings.kind == "gaussian"
        size = f"{n_columns:,} columns x {n_classes:,} classes"
        require_memory((96 if is_gaussian else 24) * n_classes * n_columns, f"Counting {size}")
        sums = np.zeros((n_classes, 3, n_columns) if is_gaussian else (n_classes, n_columns))
        return cls(settings, classes, features, like.names, np.zeros(n_classes), sums)

    def added(self, checked: Checked, y: Any, sample_weight: Any) -> Counts:
        """With one more batch, whose classes are among these."""
        n_rows = checked.matrix.n_rows
        inputs.check_columns(checked.matrix, self.sums.shape[-1])
        inputs.check_names(() if checked.names is None else checked.names, lambda: self.names)
        present, labels = number_classes(label_array(y, n_rows))
        places = {label: place for place, label in enumerate(self.classes.tolist())}
        for label in set(present.tolist()) - set(places):
            raise ValueError(
                f"y has {label!r}, which is not among the classes {list(places)[:20]}. "
                "Give them all to the first call of partial_fit, as `classes`."
            )
        labels = np.array([places[label] for label in present.tolist()])[labels]
        rows = np.flatnonzero(weights := sample_weights(sample_weight, n_rows))
        later = replace(self, totals=self.totals.copy(), sums=self.sums.copy())
        later._add(checked, rows, labels[rows], weights[rows])
        return later

    def model(self, n_threads: int) -> Model:
        if not (total := self.totals.sum()):
            raise ValueError("Every row's weight is zero, so no class is left to learn.")
        n_columns, basis = self.sums.shape[-1], None
        with np.errstate(under="ignore"):
            if self.settings.kind == "gaussian":
                weights, intercept, basis = self._gaussian_terms()
            else:
                weights, intercept, basis = self._discrete_terms(n_threads)
        seen, prior = self.totals > 0, self.totals / total
        intercept = np.where(seen, intercept + _log(prior), IMPOSSIBLE)
        described = self.classes, n_columns, self.names, contrasted(intercept)
        return Model(*described, weights, None, features=self.features, basis=basis, prior=prior)

    def rates(self) -> Floats:
        """The probability of each column in each class, of a multinomial or Bernoulli model."""
        return (self.sums + self._alpha) / self._trials()[:, None]

    def gaussians(self) -> tuple[Floats, Floats, Floats]:
        """The means and variances by class, and the overall variances."""
        stored, means, squares = self.sums.transpose(1, 0, 2)
        totals, alpha = self.totals[:, None], self.settings.alpha
        shares = stored / np.maximum(totals, LEAST_COUNT)  # the other rows hold zeros
        squares, means = squares + means**2 * stored * (1 - shares), means * shares
        first = means[totals.argmax()]  # measured from here, a constant column is exactly zero
        offsets, rates = means - first, self.totals / totals.sum()
        overall = squares.sum(axis=0) / totals.sum() + rates @ (offsets - rates @ offsets) ** 2
        for column in np.flatnonzero((overall < VANISHING**2) & offsets[rates > 0].any(axis=0)):
            raise ValueError(
                f"Column {column} of X varies by less than {VANISHING:g}, "
                "too little to have a variance. Rescale the column."
            )
        if self.settings.variances == "shared":
            squares, totals = squares.sum(axis=0), totals.sum()
        variances = (squares + alpha * overall) / np.maximum(totals + alpha, LEAST_COUNT)
        return means, np.broadcast_to(variances + LEAST_VARIANCE * overall, means.shape), overall

    def sample(self, n_rows: int, length: int | None, seed: int) -> tuple[Any, Array]:
        """Dense rows of Gaussians, or else sparse ones; and their labels."""
        from scipy.sparse import csr_array

        random = np.random.default_rng(seed)
        labels = random.choice(len(self.classes), n_rows, p=self.totals / self.totals.sum())
        shape = n_rows, self.sums.shape[-1]
        if self.settings.kind == "gaussian":
            require_memory(24 * shape[0] * shape[1], f"A sample of {shape[0]:,} x {shape[1]:,}")
            means, variances, _ = self.gaussians()
            return random.normal(means[labels], np.sqrt(variances)[labels]), self.classes[labels]
        entries, all_rates = [], self.rates()
        for k in np.unique(labels):
            rows, rates = np.flatnonzero(labels == k), all_rates[k]
            if self.settings.kind == "bernoulli":
                entries.append(_flips(rows, rates, random))
            else:
                usual = self.sums[k].sum() / self.totals[k]
                rows = rows.repeat(random.poisson(usual, len(rows)) if length is None else length)
                entries.append((rows, random.choice(len(rates), len(rows), p=rates)))
        rows, columns = np.concatenate(entries, axis=1)
        return csr_array((np.ones(len(rows)), (rows, columns)), shape), self.classes[labels]

    def _add(self, checked: Checked, rows: Integers | None, labels: Array, costs: Floats) -> None:
        matrix, kind = checked.matrix, self.settings.kind
        if not 1e-100 < (heaviest := costs.max() if len(costs) else 1) < 1e100:
            raise ValueError(
                f"The largest weight of a row is {heaviest:g}; the limits are 1e-100 and 1e100."
            )
        if checked.may_repeat and (kind != "multinomial" or _has_negatives(matrix)):
            matrix = matrix.canonical()
        if kind == "multinomial" and _has_negatives(matrix):
            raise _negative_count(matrix)
        if kind == "bernoulli":
            matrix = Indicators(matrix.n_columns, self.settings.threshold).terms(matrix)
        add = class_sums.add_moments if kind == "gaussian" else class_sums.add_sums
        add(matrix if rows is None else matrix.take(rows), labels, costs, self.sums)
        np.add.at(self.totals, labels, costs)  # in order, as the sums are

    @property
    def _alpha(self) -> float:
        return max(self.settings.alpha, LEAST_COUNT)

    def _trials(self) -> Floats:
        if self.settings.kind == "bernoulli":
            return self.totals + 2 * self._alpha
        return self.sums.sum(axis=1) + self.sums.shape[1] * self._alpha

    def _discrete_terms(self, n_threads: int) -> tuple[Floats, Floats, Basis | None]:
        (n_classes, n_columns), is_bernoulli = self.sums.shape, self.settings.kind == "bernoulli"
        weights = np.empty((n_columns, 1 if n_classes == 2 else n_classes))
        log_trials, step = np.log(self._trials())[:, None], max(1, BLOCK // n_classes)

        def fill(first: int) -> Floats:
            """A block of the weights. Returns its part of the intercept."""
            sums = self.sums[:, first : first + step]
            logs, base = np.log(sums + self._alpha), log_trials
            if is_bernoulli:
                base = np.log(self.totals[:, None] - sums + self._alpha)
            logs -= base
            weights[first : first + step] = contrasted(logs.T)
            return (base - log_trials).sum(axis=1)

        firsts = range(0, n_columns, step)
        split = Split(len(firsts), 5 * self.sums.size, n_threads)
        parts = split.map(lambda start, stop: [fill(first) for first in firsts[start:stop]])
        basis = Indicators(n_columns, self.settings.threshold) if is_bernoulli else None
        return weights, np.concatenate(parts).sum(axis=0), basis

    def _gaussian_terms(self) -> tuple[Floats, Floats, Basis | None]:
        means, variances, overall = self.gaussians()
        precisions = np.divide(1, variances, out=np.zeros(means.shape), where=overall > 0)
        centre = self.totals @ means / self.totals.sum()
        is_shared = self.settings.variances == "shared"
        if not is_shared:  # a centre costs sparse rows an entry, so only far ones are kept
            centre *= (centre**2 > 100 * overall) & (overall > 0)
        linear = (means - centre) * precisions
        intercept = -((means - centre) * linear).sum(axis=1) / 2
        if is_shared:
            return contrasted(linear.T.copy()), intercept - (linear * centre).sum(axis=1), None
        intercept -= np.log(variances[:, overall > 0]).sum(axis=1) / 2
        weights = np.stack([linear.T, -precisions.T / 2], axis=1).reshape(-1, len(means))
        scales = Scales.of(centre, np.ones(len(centre)))
        return contrasted(np.ascontiguousarray(weights)), intercept, Squares(len(centre), scales)


def batch(X: Any, features: FeatureMap | None, n_threads: int) -> Checked:
    return checked_matrix(X if features is None else features.rows(X, n_threads), n_threads)


def _log(rates: Floats) -> Floats:
    return np.log(np.maximum(rates, 1e-300))


def _flips(rows: Integers, rates: Floats, random: Any) -> tuple[Integers, Integers]:
    """The entries that come up, in time that follows their number and not rows x columns.

    A coin comes up as often as a Poisson count of mean -log(1 - rate) is positive.
    """
    counts = random.poisson(-_log(1 - rates).clip(-40, 0) * len(rows))
    cells = np.arange(len(rates)).repeat(counts) * len(rows)
    columns, places = np.divmod(np.unique(cells + random.choice(len(rows), len(cells))), len(rows))
    return rows[places], columns


def _has_negatives(matrix: Matrix) -> bool:
    return matrix.values is not None and matrix.values.min(initial=0) < 0


def _negative_count(matrix: Matrix) -> ValueError:
    assert matrix.values is not None
    entry = int((matrix.values < 0).argmax())
    column = entry % matrix.n_columns if matrix.columns is None else matrix.columns[entry]
    return ValueError(  # scikit-learn's checks expect the first words
        f"Negative values in data: X has {matrix.values[entry]:g} in row "
        f"{matrix.stops.searchsorted(entry, 'right')}, column {column}, which is no count. "
        "Use kind='gaussian' or kind='bernoulli'."
    )
