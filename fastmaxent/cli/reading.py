"""Files of every format, as batches of rows."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from fastmaxent.cli.terminal import say
from fastmaxent.core.table import Table
from fastmaxent.core.types import Array, Floats
from fastmaxent.io import formats
from fastmaxent.io.batch import Batch, at_lines, objects
from fastmaxent.io.files import InputError, OnRead, name_of, quoted
from fastmaxent.io.line_batches import fasttext_batches, svmlight_batches
from fastmaxent.io.pipes import widened

DEFAULT_TARGET, DEFAULT_TEXT, DEFAULT_GROUP = "label", "text", "qid"
NAME_THE_GROUP = "; name the candidates' groups with --group"
CHUNK_ROWS = 2**14
CHUNK_CELLS = 2**18


@dataclass(frozen=True)
class Request:
    """What to read. A column is also a field of JSON Lines."""

    format: str | None  # a value of FORMATS; None: each file's own
    usual_format: str | None  # if a file does not show its own
    n_threads: int
    target: str | None
    weight: str | None
    zero_based: bool
    labelled: bool = True
    multilabel: bool = False  # a row's labels may be a list
    group: str | None = None  # of candidates; its column is the last that a batch has `kept`
    training: bool = False
    whole: bool = False  # a file is one batch, where memory need not be bounded
    n_features: int | None = None  # of svmlight rows
    columns: Sequence[str] | None = None  # the features; None: all that have no other role
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    types: dict[str, bool] = field(default_factory=dict)  # whether a column holds numbers

    @property
    def roles(self) -> list[str]:
        """The columns that are not features."""
        names = self.target, self.weight, *self.ignore, self.group
        return [name for name in names if name is not None]


class DataFile:
    """A file's batches, none of them empty. Their errors can be placed until `stack` closes."""

    def __init__(
        self, path: str, request: Request, stack: ExitStack, on_read: OnRead | None
    ) -> None:
        self.name, self.request, self.stack = name_of(path), request, stack
        self.source = widened(path, stack)  # a missing file is reported before its format
        self.unseen = set(request.ignore if request.training else ())  # columns not yet shown
        self.on_read = on_read
        self.is_guess = False  # whether nothing in the file showed its format
        self.format = request.format or formats.by_extension(path) or self._found(path)
        if request.multilabel and request.labelled and self.format == "table":
            raise self.error("a table has one label a row; give svmlight, fasttext or jsonl")
        if request.group is not None and self.format == "fasttext":
            raise self.error("fasttext data has no groups; give svmlight, jsonl or a table")
        if self.format in ("svmlight", "fasttext"):
            for name in (*request.keep, *filter(None, [request.weight])):
                raise self.error(f"{self.format} data has no columns, such as {quoted(name)}")

    def __iter__(self) -> Iterator[Batch]:
        readers: dict[str, Callable[[], Iterator[Batch]]] = {
            "svmlight": self._svmlight,
            "fasttext": self._fasttext,
            "jsonl": self._jsonl,
            "table": self._table,
        }
        batches = map(_checked, filter(len, readers[self.format]()))
        return batches if self.request.group is None else map(_grouped, batches)

    def error(self, cause: str) -> InputError:
        return InputError(self.name, None, cause)

    def _found(self, path: str) -> str:
        line, self.source = formats.first_line(self.source, self.stack, self.on_read)
        self.on_read = self.on_read if self.source is path else None
        request = self.request
        columns = {*request.roles, *request.keep, *request.types, *(request.columns or ())}
        found = formats.by_first_line(line, columns)
        may_be_text = request.usual_format == "fasttext" and not (request.labelled or request.keep)
        if found == "table" and may_be_text and formats.is_like_prose(line):
            cause = f"{quoted(line)} may be a header or a text"
            raise self.error(f"{cause}; give --format csv or --format fasttext")
        self.is_guess, found = found is None, found or request.usual_format
        if found is None and line:
            choices = "|".join(formats.FORMATS)
            raise self.error(
                f"neither its name nor {quoted(line)} shows its format; give --format {choices}"
            )
        return found or "svmlight"  # whose reader passes over blank lines and comments

    def _svmlight(self) -> Iterator[Batch]:
        from fastmaxent.io.svmlight import Settings, read_batches

        request = self.request
        settings = Settings(
            n_features=request.n_features,
            drops_columns=request.n_features is not None,
            zero_based=request.zero_based,
            labelled=request.labelled,
            multilabel=request.multilabel,
            qid=request.group is not None,
        )
        if request.training and not request.whole:
            yield from svmlight_batches(self.source, settings, request.n_threads, self.on_read)
            return
        for chunk in read_batches(
            self.source,
            settings,
            chunk_rows=None if request.whole else CHUNK_ROWS,
            n_threads=request.n_threads,
            on_read=self.on_read,
        ):
            labels: Any = chunk.labels
            if chunk.label_bounds is not None:
                every, bounds = labels.tolist(), pairwise(chunk.label_bounds.tolist())
                labels = objects([every[start:stop] for start, stop in bounds])
            kept: Any = () if chunk.qids is None else [chunk.qids]
            yield Batch(chunk.rows, at_lines(self.name, chunk.lines), labels, kept=kept)

    def _fasttext(self) -> Iterator[Batch]:
        request = self.request
        return fasttext_batches(self.source, request.labelled, self.on_read, request.multilabel)

    def _jsonl(self) -> Iterator[Batch]:
        from fastmaxent.io.jsonl import read_jsonl

        request = self.request
        for lines, records in read_jsonl(self.source, self.on_read):
            if self.unseen:
                self.unseen.difference_update(*records)
            batch = Batch(records, at_lines(self.name, lines))
            kept = [_as_text(_field(batch, name)) for name in request.keep]
            if request.group is not None:
                kept.append(_as_text(_field(batch, request.group, NAME_THE_GROUP)))
            if request.labelled:
                labels = _field(batch, request.target, "; name the labels' field with --target")
                batch = replace(batch, labels=objects(labels))
            if request.weight is not None:
                batch = replace(batch, weights=_numbers(batch, _field(batch, request.weight)))
            for name in set(request.roles).difference(request.columns or ()):
                list(map(dict.pop, records, repeat(name), repeat(None)))
            yield replace(batch, kept=kept)

    def _table(self) -> Iterator[Batch]:
        from fastmaxent.io.tables import open_table

        request = self.request
        file = self.stack.enter_context(open_table(self.source, request.n_threads, self.on_read))
        columns = request.columns
        if self.is_guess and columns and len(columns) == 1 and columns[0] not in file.names:
            cause = f"no header has the column {quoted(columns[0])}"
            raise self.error(f"{cause}; for plain lines of text, give --format fasttext")
        if columns is None:
            file.require_headers()
            columns = [name for name in file.names if name not in request.roles]
        text = [name for name, is_number in request.types.items() if not is_number]
        self.unseen.difference_update(file.names)
        numbers = [name for name, is_number in request.types.items() if is_number]
        target = [request.target] if request.labelled and request.target is not None else []
        if target == [DEFAULT_TARGET] and DEFAULT_TARGET not in file.names:
            listed = ", ".join(map(quoted, file.names[:20]))
            raise self.error(f"give --target, the column of the labels, from among {listed}")
        weight = [] if request.weight is None else [request.weight]
        group = [] if request.group is None else [request.group]
        for name in set(group).difference(file.names):
            raise self.error(f"there is no column {quoted(name)}{NAME_THE_GROUP}")
        wanted = [*columns, *target, *weight, *group]
        text, numbers = text + target + group, numbers + weight
        if not columns:
            raise self.error("no column is left for the features")
        size = min(CHUNK_ROWS, CHUNK_CELLS // len(wanted) + 1)
        if request.whole:
            tables = iter([file.read(wanted, text=text, numbers=numbers)])
        else:
            tables = file.chunks(wanted, text=text, numbers=numbers, chunk_rows=size)
        # These are read apart, since a feature that is kept is wanted as its text too.
        copies = file.chunks(request.keep, text=request.keep, chunk_rows=size)
        start = 0
        for table in tables:
            copy = next(copies) if request.keep else table
            if len(table.columns) > 1 and (row := _repeated_header(table)) is not None:
                raise file.error(start + row, "the header is repeated; give each file by itself")
            yield Batch(
                Table({name: table[name] for name in columns}),
                lambda row, cause, start=start: file.error(start + row, cause),  # type: ignore[misc]
                table[target[0]] if target else None,
                table[weight[0]] if weight else None,
                [copy[name].tolist() for name in request.keep] + [table[n].tolist() for n in group],
            )
            start += len(table)
        if not (request.labelled or request.keep) and (n_skipped := file.count_skipped()):
            cause = f"rows of empty cells, here {n_skipped:,}, get no prediction"
            say(f"warning: {self.name}: {cause}; --keep an ID to match the others")


def field_table(records: list[dict[str, Any]], names: Sequence[str]) -> Table:
    """A field that a record lacks is a missing value."""
    return Table({name: objects(list(map(dict.get, records, repeat(name)))) for name in names})


def _repeated_header(table: Table) -> int | None:
    """The first row that repeats it, as where files were joined. Numbers would have refused it."""
    if any(column.dtype != object for column in table.columns.values()):
        return None
    rows = np.arange(len(table))
    for name, column in table.columns.items():
        rows = rows[column[rows] == name]
    return int(rows[0]) if len(rows) else None


def _field(batch: Batch, name: Any, cure: str = "") -> list[Any]:
    try:
        return list(map(dict.__getitem__, batch.X, repeat(name)))
    except KeyError:
        row = next(row for row, record in enumerate(batch.X) if name not in record)
        raise batch.error(row, f"the object has no field {quoted(name)}{cure}") from None


def _as_text(values: list[Any]) -> list[str | None]:
    types = set(map(type, values))
    if types <= {str, int, float}:
        return list(map(str, values))
    return [v if isinstance(v, str | None) else json.dumps(v, ensure_ascii=False) for v in values]


def _numbers(batch: Batch, values: list[Any]) -> Floats:
    if not set(map(type, values)) <= {int, float}:
        row = next(row for row, value in enumerate(values) if type(value) not in (int, float))
        raise batch.error(row, f"the weight {quoted(json.dumps(values[row]))} is not a number")
    return np.array(values, np.float64)


def _grouped(batch: Batch) -> Batch:
    *kept, ids = batch.kept
    if isinstance(ids, list):
        ids = [(text or "").strip() for text in ids]
        if "" in ids:
            raise batch.error(ids.index(""), "the row has no group")
    return replace(batch, kept=[*kept, ids])


def column_of(batches: Sequence[Batch], place: int) -> Array:
    """One that they have all `kept`."""
    parts = (batch.kept[place] for batch in batches)
    return np.concatenate([objects(part) if isinstance(part, list) else part for part in parts])


def _checked(batch: Batch) -> Batch:
    weights = batch.weights
    if weights is not None and (bad := ~np.isfinite(weights) | (weights < 0)).any():
        weight = weights[row := int(bad.argmax())]
        cause = f"the weight {weight} is negative or infinite"
        raise batch.error(row, "the row has no weight" if np.isnan(weight) else cause)
    return batch
