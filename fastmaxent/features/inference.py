"""The recipe that an input calls for, when none is given."""

from collections import deque
from collections.abc import Iterator, Mapping, ValuesView
from importlib import import_module
from typing import Any

import numpy as np

from fastmaxent.core.csr import is_sparse
from fastmaxent.core.table import Table
from fastmaxent.features.plain import is_missing
from fastmaxent.features.protocol import Recipe

RECIPES = {"text": "TextRecipe", "named": "NamedRecipe", "table": "TableRecipe"}


def inferred(X: Any) -> tuple[Recipe | None, Any]:
    """None for a matrix of numbers; and X, as a list if looking at it would have used it up."""
    X = list(X) if isinstance(X, Iterator) else X
    if (kind := _kind(X)) is None:
        return None, X
    return getattr(import_module(f"{__package__}.{kind}"), RECIPES[kind])(), X


def _kind(X: Any) -> str | None:
    if is_sparse(X):
        return None
    if isinstance(X, Table):
        return "table"  # it is no array, even if it holds only numbers
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        numeric = (_is_numeric(X, place, dtype) for place, dtype in enumerate(X.dtypes))
        return None if all(numeric) else "table"
    if isinstance(X, str):
        return "text"
    if hasattr(X, "to_pylist") and not hasattr(X, "columns"):  # a column of Arrow's
        return _kind_of_rows(row.as_py() for row in X)
    if isinstance(X, list | tuple | deque | ValuesView) or len(getattr(X, "shape", ())) == 1:
        return _kind_of_rows(X)
    return None


def _is_numeric(frame: Any, place: int, dtype: Any) -> bool:
    if hasattr(dtype, "is_numeric"):  # Polars
        return dtype.is_numeric() or str(dtype) == "Boolean"
    if isinstance(dtype, np.dtype) and dtype.kind == "O":
        return not any(isinstance(item, str) for item in frame.iloc[:, place])
    return dtype.kind in "biufc"


def _kind_of_rows(rows: Any) -> str | None:
    """By the first row that is neither missing nor empty."""
    for row in rows:
        if isinstance(row, str | bytes):
            return "text"
        if isinstance(row, Mapping):
            return "named"
        if isinstance(row, list | tuple | set | frozenset | np.ndarray) and np.iterable(row):
            if len(row):
                return "named" if all(isinstance(item, str) for item in row) else None
        elif not is_missing(row):
            return None
    return None
