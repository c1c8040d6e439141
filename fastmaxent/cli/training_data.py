"""The labelled rows of several files, which must agree with one another."""

from argparse import Namespace
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.cli.reading import DataFile, Request, column_of
from fastmaxent.cli.terminal import reading_progress
from fastmaxent.core.groups import Groups, checked_groups
from fastmaxent.core.table import Table
from fastmaxent.core.types import Array
from fastmaxent.io.batch import Batch, joined
from fastmaxent.io.files import OnRead, quoted
from fastmaxent.model.model import Model

COLUMN_OPTIONS = "target", "text", "ignore", "categorical", "group"


class Trained(NamedTuple):
    model: Model
    outcome: str  # for the last line
    warnings: Sequence[str] = ()
    summarise: Callable[[], str] | None = None


class TrainingData:
    format: str  # once a batch has been read
    groups: Groups  # of candidates, once the whole has been read
    _file: DataFile  # that of the latest batch

    def __init__(self, arguments: Namespace, request: Request) -> None:
        named = [*arguments.text, *arguments.categorical]
        for name in set(named).intersection(request.roles):
            cause = "cannot be a feature, and also target, weight or ignored"
            raise ValueError(f"{quoted(name)} {cause}")
        if request.weight == request.target:
            raise ValueError(f"{quoted(str(request.target))} cannot be both target and weight")
        if request.group is not None and request.group in (request.target, request.weight):
            raise ValueError(f"{quoted(request.group)} cannot be the group, and target or weight")
        self.paths: list[str] = arguments.data
        self.column_options = [name for name in COLUMN_OPTIONS if getattr(arguments, name)]
        self.request = replace(
            request,
            training=True,
            types=request.types | dict.fromkeys(named, False),
            usual_format="table" if request.weight or self.column_options else None,
        )

    def whole(self, stack: ExitStack) -> Batch:
        """All the rows, whose errors can be placed until `stack` closes."""
        with reading_progress(self.paths) as on_read:
            files: dict[DataFile, list[Batch]] = {}
            for batch in self.batches(stack, on_read):
                files.setdefault(self._file, []).append(batch)
        if self.request.group is not None:
            self.groups = _groups([column_of(batches, -1) for batches in files.values()])
        return joined([batch for batches in files.values() for batch in batches])

    def batches(
        self, keeper: ExitStack | None = None, on_read: OnRead | None = None
    ) -> Generator[Batch, None, None]:
        """At least one. Without a `keeper`, they are small, and one file is open at a time."""
        request, first = replace(self.request, whole=keeper is not None), None
        kinds: dict[str, str | None] = {}
        unseen = set(request.ignore)
        for n_left, path in enumerate(self.paths, 1 - len(self.paths)):
            with ExitStack() as stack:
                file = DataFile(path, request, keeper or stack, on_read)
                for option in self.column_options if file.format not in ("jsonl", "table") else ():
                    raise file.error(f"{file.format} data has no columns for --{option} to name")
                for batch in file:
                    first = first or file
                    self.format, self._file = first.format, file
                    if file.format != first.format:
                        cause = f"this is {file.format} data, but {first.name} is {first.format}"
                        raise file.error(cause)
                    if isinstance(batch.X, Table):
                        _settle(kinds, batch.X, file)  # later files are read as this one was
                        types = {name: k == "f" for name, k in kinds.items() if k in ("f", "O")}
                        request = replace(request, types=request.types | types)
                        if not n_left:  # the last header is known long before the last row
                            _check_seen(unseen & file.unseen)
                    yield batch
                unseen &= file.unseen
        if first is None:
            raise ValueError(f"{', '.join(self.paths)}: there are no rows to train on")
        _check_seen(unseen)

    def record(self, n_rows: int, spellings: dict[str, str], text: list[str]) -> dict[str, Any]:
        """What a model remembers of its data."""
        request = self.request
        record = {"format": self.format, "n_rows": n_rows, "labels": spellings}
        if self.format == "svmlight":
            record["zero_based"] = request.zero_based
        if self.format in ("jsonl", "table"):
            record |= {"target": request.target, "text": text, "ignore": request.roles[1:]}
            record |= {} if request.group is None else {"group": request.group}
        return record


def _groups(ids: list[Array]) -> Groups:
    """From each file's ids, which mean nothing in another."""
    parts = [checked_groups(own, len(own)) for own in ids]
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *map(len, ids)])
    rows = [start + part.members for start, part in zip(starts, parts, strict=False)]
    return Groups.of_sizes(np.concatenate([part.sizes for part in parts]), np.concatenate(rows))


def _check_seen(unseen: set[str]) -> None:
    if unseen:  # misspelled, it would leave the column that was meant among the features
        raise ValueError(f"--ignore names {quoted(min(unseen))}, but the data has no such column")


def _settle(kinds: dict[str, str | None], table: Table, file: DataFile) -> None:
    """Notes the kind of each column's dtype, on which files must agree unless it is empty."""
    for name in sorted(kinds.keys() ^ table.columns.keys() if kinds else ()):
        raise file.error(f"the column {quoted(name)} is in only some of the files; --ignore it")
    for name, column in table.columns.items():
        kind = column.dtype.kind
        if kind == "f" and np.isnan(column).all():
            kinds.setdefault(name, None)
        elif kinds.get(name) in (None, kind):
            kinds[name] = kind
        else:
            raise file.error(f"the column {quoted(name)} holds times in only some of the files")
