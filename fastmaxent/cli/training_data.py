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
    kinds: dict[str, str | None] = {}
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
                    _settle(kinds, batch.X, file)  # later files are read as this one was
                    types = {
                        name: kind == "f" for name, kind in kinds.items() if kind in ("f", "O")
                    }
                    request = replace(request, types=request.types | types)
                batches.append(batch)
            unseen &= file.unseen
    if not batches:
        raise ValueError(f"{', '.join(arguments.data)}: there are no rows to train on")
    if unseen:  # misspelled, it would leave the column that was meant among the features
        raise ValueError(f"--ignore names {quoted(min(unseen))}, but the data has no such column")
    return joined(batches), first.format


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
