"""Features for a stream: hashed, and settled by its first rows, since it is never seen whole."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from typing import Any

from fastmaxent.cli import doubts, recipes
from fastmaxent.cli.reading import field_table
from fastmaxent.core.csr import Rows
from fastmaxent.core.table import Table
from fastmaxent.features.protocol import FeatureMap
from fastmaxent.io.batch import Batch, joined
from fastmaxent.io.files import quoted

HEAD_ROWS = 1000
COLUMN_BITS = 16  # each column of categories in a table has a range of its own


def head_of(batches: Iterator[Batch]) -> tuple[Batch, Iterator[Batch]]:
    """The first rows, which are the same however a pipe is cut; and all the batches again."""
    taken = [next(batches)]
    if not _is_json(taken[0].X):
        return taken[0], chain(taken, batches)
    while sum(map(len, taken)) < HEAD_ROWS and (batch := next(batches, None)):
        taken.append(batch)
    head = joined(taken)
    return replace(head, X=head.X[:HEAD_ROWS]), chain(taken, batches)


def chosen_map(arguments: Namespace, head: Batch) -> tuple[FeatureMap | None, list[str]]:
    """The kind of map that a batch fit would choose, and the columns of free text."""
    recipe: Any
    recipe, X, text = recipes.chosen(arguments, head, hashes_tables=True)
    if recipe is None:
        return None, text
    if not isinstance(X, Table):
        from fastmaxent.online.hashing import hashed_map

        return hashed_map(recipe), text
    with head.placing_errors():
        return _table_map(recipe, X, getattr(arguments, "hash_bits", COLUMN_BITS)), text


def column_types(feature_map: Any, text: list[str]) -> dict[str, bool]:
    """Whether each column that the map reads holds numbers."""
    if feature_map is None or feature_map.kind != "table":
        return dict.fromkeys(text, False)
    return {f.name: f.kind == "number" for f in feature_map.fields if f.kind != "time"}


def check_columns(arguments: Namespace, types: dict[str, bool], text: list[str]) -> None:
    """Refuses options that a checkpoint's map, whose columns have these `types`, cannot follow."""
    categories = {name for name, is_number in types.items() if not is_number} - {*text}
    for option, learnt in ("text", text), ("categorical", categories):
        for name in sorted(set(getattr(arguments, option)).difference(learnt)):
            raise ValueError(f"{arguments.start_from} was not made with --{option} {quoted(name)}")


class Inputs:
    """Gives a batch's X as the map takes it, and refuses what the first rows did not foretell."""

    def __init__(
        self, feature_map: FeatureMap | None, text: list[str], categorical: list[str], head: Batch
    ) -> None:
        self.kind = "matrix" if feature_map is None else feature_map.kind
        self.names = list(getattr(feature_map, "input_names", None) or text)
        if self.kind == "named":
            suits = _is_json(head.X)
        elif self.names:
            suits = _is_json(head.X) or isinstance(head.X, Table)
        else:
            is_text = isinstance(head.X, list) and not _is_json(head.X)
            suits = isinstance(head.X, Rows) if self.kind == "matrix" else is_text
        if not suits:
            raise head.error(0, "the checkpoint learnt from another kind of data")
        self.barred = _barred(feature_map, categorical, head.X) if _is_json(head.X) else set()

    def of(self, batch: Batch) -> Any:
        X = batch.X
        if self.barred and (mixed := self.barred & doubts.field_types(X)):
            name, kind = min(mixed, key=str)
            error = doubts.string_among_numbers if kind is str else doubts.number_among_categories
            raise error(batch, name)
        if not self.names:
            return X
        is_table = isinstance(X, Table)
        if new := (set(X.columns) if is_table else set().union(*X)).difference(self.names):
            name = min(new)
            row = 0 if is_table else next(row for row, record in enumerate(X) if name in record)
            cause = f"{quoted(name)} is new: the first rows settled the columns; --ignore it"
            raise batch.error(row, cause)
        table = X if is_table else field_table(X, self.names)
        return table[self.names[0]] if self.kind == "text" else table


def _table_map(recipe: Any, table: Table, bits: int) -> FeatureMap:
    from fastmaxent.features.named import NamedRecipe
    from fastmaxent.features.table import TableMap
    from fastmaxent.features.table_columns import Column, columns_of
    from fastmaxent.features.table_fields import CategoryField, Field, NumberField, TextField
    from fastmaxent.online.hashing import hashed_map

    def field(column: Column) -> Field:
        name, cells = column.name, table[column.name]
        if name in recipe.text:
            part = hashed_map(recipe.text_features)
            assert part is not None
            return TextField(name, part)
        is_blank = cells.dtype == object and all(cell is None for cell in cells)
        kind = "category" if is_blank or name in recipe.categorical else column.kind()
        if kind == "category":
            return CategoryField(name, True, hashed_map(NamedRecipe(hash_bits=bits)))
        return NumberField(name, kind, has_gaps=True, mean=0.0, deviation=None)

    return TableMap(map(field, columns_of(table)))


def _is_json(X: Any) -> bool:
    return isinstance(X, list) and isinstance(X[0], dict)


def _barred(
    feature_map: Any, categorical: list[str], head: list[dict[str, Any]]
) -> set[tuple[str, type]]:
    """The JSON fields and types that the map would take, but not as they were meant."""
    seen = doubts.field_types(head) if feature_map.kind == "named" else set()
    numbers = {name for name, kind in seen if kind in (int, float)}
    categories = {name for name, kind in seen if kind is str} - numbers
    if feature_map.kind == "table":
        categories = {f.name for f in feature_map.fields if f.kind == "category"} - {*categorical}
    return {*product(numbers, [str]), *product(categories, [int, float])}
