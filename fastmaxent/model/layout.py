"""The forms of a model's weights: the smallest for a file, the fastest for scoring."""

from typing import Any

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.columns import ColumnMap
from fastmaxent.core.machine import require_memory
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.core.weights import SparseWeights, Weights, as_array, entries


def stored(weights: Weights) -> Array:
    return weights.values if isinstance(weights, SparseWeights) else weights


def expanded(weights: Weights, column_map: ColumnMap | None) -> Floats:
    """float64 of shape (n_features, width), which is `weights` itself if they are that."""
    if column_map is None:
        return np.asarray(as_array(weights), np.float64)
    out = np.zeros((column_map.n_columns, weights.shape[1]))
    if isinstance(weights, SparseWeights):
        places, classes, values = entries(weights)
        out[column_map.kept[places], classes] = values
    else:
        out[column_map.kept] = weights[: column_map.n_kept]
    return out


def dense_rows(weights: Weights, column_map: ColumnMap | None, start: int, stop: int) -> Floats:
    """`expanded(weights, column_map)[start:stop]`, without making the rest."""
    first, last, rows = start, stop, None
    if column_map is not None:
        first, last = column_map.kept.searchsorted(np.array([start, stop], np.int32))
        rows = column_map.kept[first:last] - start
    if not isinstance(weights, SparseWeights) and rows is None:
        return np.ascontiguousarray(weights[start:stop], np.float64)
    out = np.zeros((stop - start, weights.shape[1]))
    if isinstance(weights, SparseWeights):
        bounds = weights.bounds[first : last + 1]
        rows = (np.arange(stop - start) if rows is None else rows).repeat(np.diff(bounds))
        own = slice(bounds[0], bounds[-1])
        out[rows, weights.classes[own]] = weights.values[own]
    else:
        out[rows] = weights[first:last]
    return out


def panels(weights: Floats) -> Floats:
    """Expanded weights as the scorer's dense tiles read them: a few classes after another."""
    (n_features, width), lanes = weights.shape, kernels.scorer.PANEL_WIDTH
    size = -(-width // lanes) * n_features * lanes
    require_memory(8 * size, f"Scoring dense rows with {width:,} x {n_features:,} weights")
    room = np.zeros(size + lanes)
    start = -room.__array_interface__["data"][0] // 8 % lanes  # no load straddles cache lines
    out = room[start : start + size].reshape(-1, n_features, lanes)
    for panel, first in zip(out, range(0, width, lanes), strict=True):
        panel[:, : width - first] = weights[:, first : first + lanes]
    return out


def class_weights(weights: Weights, column_map: ColumnMap | None, k: int) -> tuple[Integers, Array]:
    """The columns that have a weight for score `k`, and those weights."""
    if isinstance(weights, SparseWeights):
        places, classes, values = entries(weights)
        places, values = places[classes == k], values[classes == k]
    else:
        places = np.flatnonzero(weights[:, k])
        values = weights[places, k]
    return places if column_map is None else column_map.kept[places], values


def smallest(
    weights: Weights, column_map: ColumnMap | None, n_features: int, dtype: np.dtype[Any]
) -> tuple[Weights, ColumnMap | None]:
    """Dense or sparse, for every column or only for the used ones: whichever is fewest bytes."""
    width = weights.shape[1]
    if isinstance(weights, SparseWeights):
        places, classes, values = entries(weights)
        order = np.lexsort((classes, places))
        values = _rounded(values[order], dtype)
        order, values = order[values != 0], values[values != 0]
        counts, classes = np.bincount(places[order]), classes[order]
    else:
        array = _rounded(weights, dtype)
        counts = np.count_nonzero(array, axis=1)
    used = np.flatnonzero(counts)
    columns = used if column_map is None else column_map.kept[used]
    new_map = ColumnMap(columns.astype(np.int32), n_features)
    sparse_bytes, map_bytes = int(counts.sum()) * (4 + dtype.itemsize), new_map.nodes.nbytes
    _, is_sparse, is_mapped = min(
        (n_features * width * dtype.itemsize, False, False),
        (len(used) * width * dtype.itemsize + map_bytes, False, True),
        (8 * (n_features + 1) + sparse_bytes, True, False),
        (8 * (len(used) + 1) + sparse_bytes + map_bytes, True, True),
    )
    rows, n_rows = (np.arange(len(used)), len(used)) if is_mapped else (columns, n_features)
    result: Weights
    if is_sparse:
        if not isinstance(weights, SparseWeights):
            places, classes = np.nonzero(array)
            values = array[places, classes]
        sizes = np.zeros(n_rows + 1, np.int64)
        sizes[rows + 1] = counts[used]
        result = SparseWeights(np.cumsum(sizes), classes.astype(np.int32), values, width)
    elif isinstance(weights, SparseWeights):
        result = np.zeros((n_rows, width), dtype)
        result[np.repeat(rows, counts[used]), classes] = values
    elif is_mapped:
        result = array[used]
    else:
        result = array if column_map is None else expanded(array, column_map).astype(dtype)
    return result, new_map if is_mapped else None


def _rounded(values: Array, dtype: np.dtype[Any]) -> Array:
    with np.errstate(all="ignore"):
        rounded = values.astype(dtype, copy=False)
    if not (finite := np.isfinite(rounded)).all():
        raise ValueError(f"The weight {values[~finite][0]:g} cannot be saved as {dtype}.")
    return rounded
