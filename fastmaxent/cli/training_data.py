"""All the rows of several files, as one batch."""

from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from fastmaxent.cli.batch import Batch, joined
from fastmaxent.cli.reading import DataFile, Request
from fastmaxent.cli.terminal import reading_progress
from fastmaxent.core.table import Table
from fastmaxent.io.files import quoted

COLUMN_OPTIONS = "target", "text", "ignore", "categorical"


def read_all(arguments: Namespace, request: Request, stack: ExitStack) -> tuple[Batch, str]:
    """The rows, whose errors can be placed until `stack` closes; and the files' format."""
    named = [*arguments.text, *arguments.categorical]
    for name in set(named).intersection(request.roles):
        raise ValueError(f"{quoted(name)} cannot be a feature, and also target, weight or ignored")
    if request.weight == request.target:
        raise ValueError(f"{quoted(str(request.target))} cannot be both target and weight")
    has_columns = request.weight or any(getattr(arguments, name) for name in COLUMN_OPTIONS)
    request = replace(
        request,
        whole=True,
        types=dict.fromkeys(named, False),
        usual_format="table" if has_columns else None,
    )
    batches: list[Batch] = []
    unseen = set(request.ignore)
    with reading_progress(arguments.data) as on_read:
        for path in arguments.data:
            file = DataFile(path, request, stack, on_read)
            if has_columns and file.format not in ("jsonl", "table"):
                option = next(name for name in COLUMN_OPTIONS if getattr(arguments, name))
                raise file.error(f"{file.format} data has no columns for --{option} to name")
            for batch in file:
                if not batches:
                    first = file
                elif file.format != first.format:
                    raise file.error(
                        f"this is {file.format} data, but {first.name} is {first.format}"
                    )
                if isinstance(batch.X, Table):
                    _check_columns(batch.X, batches[0].X if batches else batch.X, file)
                    request = replace(request, types=request.types | _settled_types(batch.X))
                batches.append(batch)
            unseen &= file.unseen
    if not batches:
        raise ValueError(f"{', '.join(arguments.data)}: there are no rows to train on")
    if unseen:  # misspelled, it would leave the column that was meant among the features
        raise ValueError(f"--ignore names {quoted(min(unseen))}, but the data has no such column")
    return joined(batches), first.format


def _check_columns(table: Table, first: Table, file: DataFile) -> None:
    for name in sorted(table.columns.keys() ^ first.columns.keys()):
        raise file.error(f"the column {quoted(name)} is in only some of the files; --ignore it")


def _settled_types(table: Table) -> dict[str, bool]:
    """Later files are read as this one was, except where its column is empty."""
    return {
        name: column.dtype.kind == "f"
        for name, column in table.columns.items()
        if column.dtype.kind == "O" or (column.dtype.kind == "f" and not np.isnan(column).all())
    }
