"""How far a run has come through its data, and the proof that a later run has the same data."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from fastmaxent.online.batch import Batch
from fastmaxent.online.learner import Learner
from fastmaxent.online.stream import Steps


class Digest(NamedTuple):
    """Checksums of rows as they are learnt, which do not depend on where batches end."""

    n_rows: int = 0
    n_entries: int = 0
    lengths: int = 0
    labels: int = 0
    weights: int = 0
    columns: int = 0
    values: int = 0  # of those other than 1, since a batch of ones keeps none
    places: int = 0  # the sum of their places among the entries

    def extended(self, batch: Batch) -> "Digest":
        matrix = batch.matrix
        if not batch.n_rows:
            return self
        assert matrix.columns is not None
        entries = slice(matrix.starts[0], matrix.stops[-1])
        names = np.array([crc32(ascii(label).encode()) for label in batch.classes.tolist()], "<u4")
        values = np.empty(0) if matrix.values is None else matrix.values[entries]
        places = np.flatnonzero(values != 1)
        return Digest(
            self.n_rows + batch.n_rows,
            self.n_entries + int(entries.stop - entries.start),
            crc32((matrix.stops - matrix.starts).astype("<i4").data, self.lengths),
            crc32(names[batch.labels].data, self.labels),
            crc32(batch.weights.data, self.weights),
            crc32(matrix.columns[entries].data, self.columns),
            crc32((values if len(places) == len(values) else values[places]).data, self.values),
            (self.places + int(places.sum()) + self.n_entries * len(places)) % 2**53,
        )


class Position(NamedTuple):
    epoch: int = 0  # counted from 0
    row: int = 0  # the rows of that epoch that are learnt
    digest: Digest = Digest()  # of the rows of the first epoch that are learnt

    def as_json(self) -> dict[str, Any]:
        return {"epoch": self.epoch, "row": self.row, "digest": self.digest._asdict()}

    @classmethod
    def from_json(cls, facts: dict[str, Any]) -> "Position":
        return cls(facts["epoch"], facts["row"], Digest(**facts["digest"]))


class OtherData(ValueError):
    """The data is not what a position was reached on."""


def resumed_steps(
    learner: Learner,
    one_pass: Callable[[], Generator[Batch, None, None]],
    start: Position | None,
    reached: Callable[[Position], None],
) -> Steps:
    """The steps after `start`, each batch followed by `reached`. None: no digest is wanted.

    The first epoch is always read, and nothing is learnt until it has matched `start`.
    """
    done, digest = start or Position(), Digest()
    for epoch in [0, *range(max(done.epoch, 1), learner.parameters.epochs)]:
        if epoch:
            yield learner.repeat
        n_learnt = done.row if epoch == done.epoch else 0 if epoch else done.digest.n_rows
        row = 0
        with closing(one_pass()) as batches:
            for batch in batches:
                if n_old := min(max(n_learnt - row, 0), batch.n_rows):
                    old, batch = batch.rows(0, n_old), batch.rows(n_old, batch.n_rows)
                    row += n_old
                    if not epoch:
                        digest = digest.extended(old)
                        if row == n_learnt:
                            _compare(digest, done.digest)
                if not batch.n_rows:
                    continue
                if epoch < done.epoch:
                    raise OtherData(f"it went through all {row:,} rows, and now there are more")
                row += batch.n_rows
                if start is not None and not epoch:
                    digest = digest.extended(batch)
                yield batch
                yield partial(reached, Position(epoch, row, digest))
        if row < n_learnt:
            raise OtherData(f"it has learnt {n_learnt:,} rows, and there are only {row:,}")


def _compare(found: Digest, expected: Digest) -> None:
    if found != expected:
        parts = "labels", "weights"
        part = next((p for p in parts if getattr(found, p) != getattr(expected, p)), "features")
        raise OtherData(f"the first {found.n_rows:,} rows have other {part} than those it learnt")
