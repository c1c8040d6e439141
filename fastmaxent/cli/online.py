"""`fastmaxent train --online`: learns the rows as they are read, in bounded memory."""

from argparse import Namespace
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import fields, replace

import numpy as np

from fastmaxent.cli import online_features, recipes
from fastmaxent.cli.arguments import request_of
from fastmaxent.cli.labels import StreamLabels
from fastmaxent.cli.online_checkpoints import NEW_DATA, Checkpoints
from fastmaxent.cli.online_position import OtherData, Position, resumed_steps
from fastmaxent.cli.terminal import progress
from fastmaxent.cli.training_data import Trained, TrainingData
from fastmaxent.io.batch import Batch
from fastmaxent.online import batch as online
from fastmaxent.online.files import check_paths
from fastmaxent.online.learner import Learner
from fastmaxent.online.settings import OnlineParameters
from fastmaxent.online.stream import learn_steps

SORTED = (
    "the rows look sorted by label, so the model favours the last classes; "
    "shuffle them, or train without --online"
)
FEWEST_CHANGES = 100  # of label that shuffled rows would have, for their lack to mean something


def train(arguments: Namespace) -> Trained:
    names = (field.name for field in fields(OnlineParameters))
    parameters = OnlineParameters(**{n: getattr(arguments, n) for n in names if n in arguments})
    recipes.check(arguments)
    check_paths(arguments.data, parameters.epochs)
    request = request_of(arguments, remembered={})
    checkpoints = Checkpoints(arguments, parameters, request)
    learner = checkpoints.learner
    if learner is not None and checkpoints.origin is not None:
        types = online_features.column_types(learner.feature_map, checkpoints.text)
        online_features.check_columns(arguments, types, checkpoints.text)
        request = replace(request, types=types)
    data = TrainingData(arguments, request)
    with closing(data.batches()) as batches:
        head, all_batches = online_features.head_of(batches)
        if learner is None:
            feature_map, checkpoints.text = online_features.chosen_map(arguments, head)
            learner = Learner(parameters, feature_map)
        inputs = online_features.Inputs(
            learner.feature_map, checkpoints.text, arguments.categorical, head
        )
        feed = _Feed(learner, data, all_batches, inputs)
        _learn(learner, feed, checkpoints, request.n_threads)
    checkpoints.save(learner)
    classes, spellings = feed.labels.typed(learner.state.classes)
    learner.state = replace(learner.state, classes=classes)
    model = learner.model(data=data.record(feed.counts.total(), spellings, checkpoints.text))
    outcome = f"progressive loss {learner.progressive_loss:.4g}"
    if checkpoints.start is not None and checkpoints.start.row:
        is_idle = checkpoints.position == checkpoints.start
        outcome += f"; {'all were already in' if is_idle else 'resumed from'} {checkpoints.path}"
    return Trained(model, outcome, [SORTED] if feed.is_sorted() else [])


def _learn(learner: Learner, feed: "_Feed", checkpoints: Checkpoints, n_threads: int) -> None:
    n_shown = 0
    with progress("learning", " rows") as advance:

        def reached(position: Position) -> None:
            nonlocal n_shown
            epoch = f"epoch {position.epoch + 1}, " if learner.parameters.epochs > 1 else ""
            advance(learner.n_rows - n_shown, f"{epoch}loss {learner.progressive_loss:.4f}")
            n_shown = learner.n_rows
            checkpoints.reached(learner, position)

        steps = resumed_steps(learner, feed.one_pass, checkpoints.start, reached)
        try:
            learn_steps(learner, steps, n_threads)
        except OtherData as error:
            raise ValueError(f"{checkpoints.path} is of other data: {error}; {NEW_DATA}") from None


class _Feed:
    """The data as the learner takes it. `begun` are the batches of the first pass."""

    def __init__(
        self,
        learner: Learner,
        data: TrainingData,
        begun: Iterator[Batch],
        inputs: online_features.Inputs,
    ) -> None:
        self.learner, self.data, self.begun, self.inputs = learner, data, [begun], inputs
        self.counts: Counter[object] = Counter()  # of each class, in the latest pass
        self.n_changes = 0  # of class, from one row to the next
        self.labels = StreamLabels(learner.state.classes, declared=data.format == "fasttext")

    def one_pass(self) -> Generator[online.Batch, None, None]:
        self.counts, self.n_changes, n_threads = Counter(), 0, self.data.request.n_threads
        with closing(self.data.batches()) as afresh:
            for batch in self.begun.pop() if self.begun else afresh:
                X = self.inputs.of(batch)
                y = self.labels.of(batch)
                with batch.placing_errors():
                    prepared = self.learner.prepare(X, y, batch.weights, n_threads)
                self._count(prepared)
                yield prepared

    def is_sorted(self) -> bool:
        n_rows = self.counts.total()
        expected = n_rows - sum(count**2 for count in self.counts.values()) / n_rows
        return expected >= FEWEST_CHANGES and self.n_changes < expected / 10

    def _count(self, batch: online.Batch) -> None:
        labels = batch.labels
        counts = zip(batch.classes.tolist(), np.bincount(labels).tolist(), strict=True)
        self.counts.update(dict(counts))
        # A slow pipe's batches are single rows, so each counts as a change.
        self.n_changes += 1 + int(np.count_nonzero(labels[1:] != labels[:-1]))
