"""Learns batches of rows in order, and gives a Model at any time."""

from __future__ import annotations

import json
import math
from itertools import pairwise
from threading import RLock
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmaxent import __version__
from fastmaxent.core import kernels
from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.csr import is_sparse
from fastmaxent.core.types import Array, Integers
from fastmaxent.model.facts import recorded
from fastmaxent.model.inputs import check_columns, check_names
from fastmaxent.model.model import Model
from fastmaxent.online.batch import Batch, checked_batch
from fastmaxent.online.settings import RIDGE, OnlineParameters
from fastmaxent.online.state import LOSS, ROWS, SCORED, State, unpacked

if TYPE_CHECKING:
    from fastmaxent.features.protocol import FeatureMap

PLAIN_COLUMNS = 2**24  # with two classes, an array of so many weights is quicker than a map
KINDS = str, bytes  # labels that do not sort beside numbers, or each other


class Learner:
    """The result depends on the rows and their order, and not on how they are cut into batches.

    `feature_map` turns raw input into columns. The kernels work in place and without the GIL, so
    whoever reads or writes the state's arrays holds `lock`.
    """

    def __init__(self, parameters: OnlineParameters, feature_map: FeatureMap | None = None) -> None:
        self.parameters, self.feature_map = parameters, feature_map
        self.rule, self.state = parameters.rule(), State()
        self._model: Model | None = None
        self.lock = RLock()

    @property
    def n_rows(self) -> int:
        """The rows learnt, over all passes. Those of weight zero do not count."""
        return int(self.state.totals[ROWS])

    @property
    def progressive_loss(self) -> float:
        """The mean log loss of the rows, each before it was first learnt."""
        totals = self.state.totals
        return float(totals[LOSS] / totals[SCORED]) if totals[SCORED] else math.nan

    def prepare(self, X: Any, y: Any, sample_weight: Any = None, n_threads: int = 1) -> Batch:
        """Check a batch. It changes nothing, so it may run while another thread learns."""
        if self.feature_map is not None:
            if is_sparse(X):
                raise ValueError("X is a matrix, but this model learns from texts or dicts.")
            X = self.feature_map.rows(X, n_threads)
        return checked_batch(X, y, sample_weight, n_threads)

    def learn(self, batch: Batch, classes: Array | None = None) -> None:
        """Distinct `classes` join before the first row. A refused batch changes nothing."""
        with self.lock:
            self._learn(batch, classes)

    def _learn(self, batch: Batch, classes: Array | None) -> None:
        state = self._admitting(batch, classes)
        self._model, self.state, row, matrix = None, state, 0, batch.matrix
        places = np.array([state.places.get(c, -1) for c in batch.classes.tolist()], np.int32)
        while (row := kernels.online.learn(state, self.rule, batch, places, row)) < batch.n_rows:
            if batch.weights[row] and places[label := batch.labels[row]] < 0:
                places[label] = len(state.classes)
                state = state.with_class(batch.classes[label : label + 1], self.rule.averaged)
            self.state = state = state.with_room(int(matrix.stops[row] - matrix.starts[row]))

    def repeat(self) -> None:
        """Say that the rows from here on are further passes over those so far.

        They no longer count towards the progressive loss. They can be overfitted, so without an
        `alpha` they bring a penalty, which is a fixed prior shared out over one pass.
        """
        ridge = self.rule.ridge
        if self.parameters.alpha is None and not ridge and self.n_rows:
            ridge = RIDGE / self.n_rows
        self.rule = self.rule._replace(ridge=ridge, scoring=False)

    def expect_new_rows(self) -> None:
        """Undo `repeat`, for the progressive loss. What was learnt still owes its penalty."""
        if not self.rule.scoring:
            self.rule = self.rule._replace(scoring=True)

    def model(self, **facts: Any) -> Model:
        """The model as it stands. `facts` are added to its `training`, and must suit JSON."""
        with self.lock:
            return self._made(facts)

    def _made(self, facts: dict[str, Any]) -> Model:
        state = self.state
        self.require_model()
        order = np.argsort(state.classes).astype(np.int32)
        weights, column_map = self._weights(order)
        intercept = np.zeros((1, weights.shape[1]), np.float32)
        kernels.online_weights.read(state, self.rule, None, 0, order, intercept)
        totals = state.class_totals[order]
        return Model(
            *(state.classes[order], state.n_columns, state.names),
            *(intercept[0].astype(np.float64), weights, column_map),
            features=self.feature_map,
            prior=totals / totals.sum() if totals.any() else None,
            facts=json.dumps(json.loads(recorded(**self._facts())) | facts),
        )

    def current_model(self) -> Model:
        """`model()`, made only once for as long as nothing is learnt."""
        with self.lock:
            if self._model is None:
                self._model = self.model()
            return self._model

    def require_model(self) -> None:
        """Raise if too little is known to make one."""
        state = self.state
        if len(state.classes) < 2:
            found = f"one class, {state.classes.tolist()[0]!r}" if len(state.classes) else "none"
            raise ValueError(
                "A model needs at least 2 classes, but the rows so far whose weight is not zero "
                f"have {found}."
            )
        if not state.n_columns:
            raise ValueError("A model needs at least 1 column, but the rows so far have none.")

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            return vars(self) | {"state": self.state.packed(), "_model": None, "lock": None}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, state=unpacked(saved["state"]), lock=RLock())

    def _weights(self, order: Integers) -> tuple[Array, ColumnMap | None]:
        """The columns that were never seen are left out, where that saves much memory."""
        state, width = self.state, 1 if len(order) == 2 else len(order)
        if state.n_columns <= (PLAIN_COLUMNS if width == 1 else 2 * state.n_slots):
            weights = np.zeros((state.n_columns, width), np.float32)
            kernels.online_weights.read(state, self.rule, None, 1, order, weights)
            return weights, None
        seen = state.seen().astype(np.int32)
        seen = seen[seen > 0]
        weights = np.zeros((len(seen) + 1, width), np.float32)
        kernels.online_weights.read(state, self.rule, seen, 0, order, weights[:-1])
        return weights, ColumnMap(seen - 1, state.n_columns)

    def _facts(self) -> dict[str, Any]:
        return {
            "version": __version__,
            "estimator": "OnlineLogisticRegression",
            "parameters": self.parameters.as_dict(),
            "n_rows": self.n_rows,
            "progressive_loss": self.progressive_loss if self.n_rows else None,
        }

    def _admitting(self, batch: Batch, classes: Array | None) -> State:
        """The state, with the batch's columns and with `classes`, if they suit it."""
        state, n_columns = self.state, batch.matrix.n_columns
        given = batch.classes[:0] if classes is None else classes
        _check_alike([labels for labels in (state.classes, given, batch.classes) if len(labels)])
        if batch.matrix.is_dense and n_columns < state.n_columns:
            check_columns(batch.matrix, state.n_columns)  # nothing says which are missing
        if batch.names is not None and state.names is not None:
            check_names(batch.names[: len(state.names)], lambda: self.state.names)
        if n_columns > state.n_columns:
            state = state.with_columns(n_columns, batch.names)
        known = state.places
        for place, label in enumerate(given.tolist()):
            if label not in known:
                state = state.with_class(given[place : place + 1], self.rule.averaged)
        return state


def _check_alike(sets: list[Array]) -> None:
    for old, new in pairwise(sets):
        # One time in two units would be taken for two classes.
        if old.dtype != new.dtype and {old.dtype.kind, new.dtype.kind} & set("mM"):
            raise ValueError(f"y has the type {new.dtype}, but the classes have {old.dtype}.")
        known, label = old.item(0), new.item(0)
        if any(isinstance(label, kind) != isinstance(known, kind) for kind in KINDS):
            raise ValueError(f"y has {label!r}, which cannot be a class beside {known!r}.")
