"""Files as the input of a given model, and its answers, in pieces of bounded size."""

from argparse import Namespace
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.cli import labels
from fastmaxent.cli.arguments import request_of
from fastmaxent.cli.doubts import check_against
from fastmaxent.cli.reading import DEFAULT_TEXT, DataFile, Request, column_of, field_table
from fastmaxent.cli.terminal import reading_progress, say
from fastmaxent.core.csr import Rows
from fastmaxent.core.groups import Groups, checked_groups
from fastmaxent.core.table import Table
from fastmaxent.core.types import Array, Floats
from fastmaxent.io.batch import Batch, joined
from fastmaxent.io.files import quoted
from fastmaxent.model.model import Model

PIECE_SCORES = 2**18
# For each kind of input: its name, and the formats that can hold it.
INPUTS = {
    "matrix": ("numbers", ("svmlight", "table", "jsonl")),
    "text": ("texts", ("fasttext", "table", "jsonl")),
    "named": ("named features", ("jsonl", "fasttext")),
    "table": ("named columns", ("table", "jsonl")),
}


class Answers(NamedTuple):
    rows: slice  # of their batch
    chosen: Array  # places among the classes, or a regression's numbers
    probabilities: Floats | None
    scores: Floats | None


class Contest(NamedTuple):
    """The candidates of one file."""

    groups: Groups
    scores: Floats
    kept: list[Array]  # the last has the groups' ids
    counts: Floats  # how often each was chosen; empty unless they are labelled
    weights: Floats | None  # of the groups


class Scorer:
    def __init__(self, model: Model, arguments: Namespace, **wanted: Any) -> None:
        """`wanted` are fields of the Request."""
        self.model = replace(model, classes=np.arange(len(model.classes)))  # predicts places
        self.kind = "matrix" if model.features is None else model.features.kind
        self.remembered = model.training.get("data", {})
        self.paths = arguments.data
        request = replace(request_of(arguments, self.remembered), **wanted)
        request = replace(request, multilabel=model.link == "multilabel")
        self.request = request = self._suited(request, arguments)
        if request.labelled and request.target in (request.columns or ()):
            raise ValueError(f"{request.target!r} is a feature; name the labels with --target")

    def batches(self, progress: bool = True) -> Generator[Batch, None, None]:
        """Each can place its errors until the next is asked for."""
        with reading_progress(self.paths, progress) as on_read:
            for path in self.paths:
                with ExitStack() as stack:
                    yield from self._batches(DataFile(path, self.request, stack, on_read))

    def contests(self, progress: bool = True) -> Generator[Contest, None, None]:
        """A group's rows may be anywhere in their file, so its scores are held until it ends."""
        with reading_progress(self.paths, progress) as on_read:
            for path in self.paths:
                with ExitStack() as stack:
                    file = DataFile(path, self.request, stack, on_read)
                    if parts := [replace(b, X=self.scores(b)) for b in self._batches(file)]:
                        yield self._contest(parts)

    def answers(self, batch: Batch, probabilities: bool, scores: bool) -> Iterator[Answers]:
        model, n_jobs = self.model, self.request.n_threads
        step = PIECE_SCORES // len(model.intercept) + 1
        for start in range(0, len(batch), step):
            rows = slice(start, min(start + step, len(batch)))
            X = _sliced(batch.X, rows)
            with batch.placing_errors(start):
                chosen = model.predict(X, n_jobs)
            yield Answers(
                rows,
                chosen,
                model.predict_proba(X, n_jobs) if probabilities else None,
                model.scores(X, n_jobs) if scores else None,
            )

    def scores(self, batch: Batch) -> Floats:
        with batch.placing_errors():
            return self.model.scores(batch.X, self.request.n_threads)

    def _batches(self, file: DataFile) -> Iterator[Batch]:
        self._check_format(file)
        file.unseen = set(self.request.columns or ())
        n_rows = 0
        for batch in file:
            n_rows += len(batch)
            with batch.placing_errors():
                X = self._matrix(batch, file)
            yield replace(batch, X=X)
        if n_rows and file.format == "jsonl" and file.unseen:  # perhaps misspelled
            names = ", ".join(map(quoted, sorted(file.unseen)[:20]))
            say(f"warning: {file.name}: no object has {names}, which count as missing")

    def _contest(self, scored: list[Batch]) -> Contest:
        scores = np.concatenate([batch.X for batch in scored])
        kept = [column_of(scored, place) for place in range(len(scored[0].kept))]
        groups = checked_groups(kept[-1], len(scores))
        if not self.request.labelled:
            return Contest(groups, scores, kept, np.empty(0), None)
        from fastmaxent.training.maxent.candidates import group_weights

        whole = joined(scored)
        with whole.placing_errors():
            weights = group_weights(whole.weights, groups)
        return Contest(groups, scores, kept, labels.numbers(whole, least=0), weights)

    def _suited(self, request: Request, arguments: Namespace) -> Request:
        model, remembered = self.model, self.remembered
        features: Any = model.features
        ignore = [*request.ignore, *remembered.get("ignore", ())]
        request = replace(request, ignore=ignore, n_features=model.n_features)
        if len(arguments.text) > (self.kind == "text"):
            raise ValueError("--text names one column, for a model that was trained on texts alone")
        if self.kind == "text":
            column = (arguments.text or remembered.get("text") or [DEFAULT_TEXT])[0]
            usual = "table" if arguments.text else request.usual_format or "fasttext"
            return replace(request, types={column: False}, columns=[column], usual_format=usual)
        if self.kind == "named":
            # In a model from Python, "label" may be a feature. If not, a vocabulary passes it over.
            is_hashed = features.recipe.hash_bits is not None
            has_target = request.labelled or remembered or arguments.target or is_hashed
            target = request.target if has_target else None
            return replace(request, target=target, usual_format="jsonl")
        if self.kind == "table":
            types = dict.fromkeys(features.input_names, False)
            types |= dict.fromkeys(features.number_names, True)
        elif model.feature_names is not None:
            types = dict.fromkeys(model.feature_names.tolist(), True)
        else:
            return replace(request, ignore=[*ignore, *request.keep])
        return replace(request, types=types, columns=list(types), usual_format="table")

    def _check_format(self, file: DataFile) -> None:
        what, formats = INPUTS[self.kind]
        if self.remembered and self.kind == "named":
            formats = formats[:1]  # only Python trains on lists of names, which lines can hold
        if file.format not in formats:
            wanted = " or ".join(formats).replace("table", "csv, tsv, parquet")
            cause = f"this is {file.format} data, but the model takes {what}: {wanted}"
            raise file.error(f"{cause}; see --format")

    def _matrix(self, batch: Batch, file: DataFile) -> Rows | Array:
        X, columns, features = batch.X, self.request.columns, self.model.features
        if file.format == "jsonl" and self.kind != "named":
            X = self._fields(batch)
        if features is None:
            return X if isinstance(X, Rows) else self._dense(X, file)
        if self.kind == "text" and isinstance(X, Table):
            X = X[columns[0]]  # type: ignore[index]
        elif self.kind == "named" and file.format == "fasttext":
            X = list(map(str.split, X))
        elif self.kind == "named" and features.recipe.hash_bits is None:  # type: ignore[attr-defined]
            check_against(features, batch)
        return features.rows(X, self.request.n_threads)

    def _fields(self, batch: Batch) -> Table:
        request = self.request
        if request.columns is None:  # the first object orders them, for good
            self.request = request = replace(request, columns=list(batch.X[0]))
        assert request.columns is not None
        if any(lacking := list(map(set(request.columns).isdisjoint, batch.X))):
            names = list(map(quoted, request.columns[:20]))
            cause = f"the object has none of the model's fields: {', '.join(names)}"
            raise batch.error(lacking.index(True), cause + "; see --text" * (self.kind == "text"))
        return field_table(batch.X, request.columns)

    def _dense(self, table: Table, file: DataFile) -> Array:
        """Without names, the model's columns are the file's, in their order."""
        from fastmaxent.features.table_columns import columns_of

        names = self.request.columns or list(table.columns)
        if len(names) != self.model.n_features:
            raise file.error(
                f"the model takes {self.model.n_features:,} columns in order, but there are "
                f"{len(names):,}; name the others with --target or --ignore"
            )
        return np.column_stack([column.numbers for column in columns_of(table, names)])


def _sliced(X: Rows | Array, rows: slice) -> Rows | Array:
    if not isinstance(X, Rows):
        return X[rows]
    bounds = X.indptr[rows.start : rows.stop + 1]
    entries = slice(bounds[0], bounds[-1])
    shape = len(bounds) - 1, X.shape[1]
    return Rows(bounds - bounds[0], X.indices[entries], X.data[entries], shape)
