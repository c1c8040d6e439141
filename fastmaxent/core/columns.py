"""Renumbers a sparse matrix's columns so that the empty ones cost nothing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.matrix import Matrix
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Integers

FREE_ROOTS = 1024  # nodes that are too few to be worth a further level


def used_columns(columns: Integers, n_columns: int) -> Integers:
    """The distinct `columns`, ascending."""
    if n_columns > 16 * len(columns):
        ordered = np.sort(columns)  # np.unique hashes, which is several times slower
        return ordered[np.diff(ordered, prepend=-1) > 0]
    marks = np.zeros(n_columns, np.uint8)
    kernels.survey.mark_columns(columns, marks)
    return np.flatnonzero(marks.view(bool)).astype(np.int32)


class ColumnMap:
    """Gives the `kept` columns the places 0, 1, ..., and all the others one last, spare place.

    It is a trie that takes five bits of a column at each of `depth` levels, below a root that takes
    the rest. A node is a mask of the children that exist and the number of the first, so a step is
    a count of bits. The levels are as few as let memory follow the kept columns.
    """

    def __init__(self, kept: Integers, n_columns: int) -> None:
        self.n_columns, self.n_kept, self.depth = n_columns, len(kept), 1
        while _n_roots(n_columns, self.depth) > max(len(kept), FREE_ROOTS):
            self.depth += 1
        self.nodes = _nodes(kept, n_columns, self.depth)
        self._kept: Integers | None = kept

    @classmethod
    def from_nodes(cls, nodes: Integers, depth: int, n_kept: int, n_columns: int) -> ColumnMap:
        """Reads no node: the kernels check those that they visit, and `kept` checks them all."""
        self = cls.__new__(cls)
        self.nodes, self.depth, self.n_kept, self.n_columns = nodes, depth, n_kept, n_columns
        self._kept = None
        return self

    @property
    def kept(self) -> Integers:
        """The kept columns, ascending."""
        if self._kept is None:
            self._kept = self._walk()
        return self._kept

    @property
    def n_places(self) -> int:
        return self.n_kept + 1

    def _walk(self) -> Integers:
        damaged = ValueError("The model is damaged: its column map is inconsistent.")
        masks = self.nodes[:, 0].astype("<i4")
        if _n_roots(self.n_columns, self.depth) > len(masks):
            raise damaged
        found = np.arange(_n_roots(self.n_columns, self.depth))
        for _ in range(self.depth):
            level, masks = masks[: len(found)], masks[len(found) :]
            bits = np.flatnonzero(np.unpackbits(level.view(np.uint8), bitorder="little"))
            found = found[bits >> 5] << 5 | bits & 31
        if len(found) != self.n_kept or found.max(initial=0) >= self.n_columns:
            raise damaged
        kept = found.astype(np.int32)
        if not np.array_equal(self.nodes, _nodes(kept, self.n_columns, self.depth)):
            raise damaged
        kept.flags.writeable = False
        return kept

    def places(self, columns: Integers, n_threads: int = 1) -> Integers:
        out = np.empty_like(columns)
        Split(len(out), 2 * len(out), n_threads).map(
            lambda start, stop: kernels.places.renumber(self, columns[start:stop], out[start:stop])
        )
        return out

    def apply(self, matrix: Matrix) -> Matrix:
        """The matrix with places for columns. It shares its values with `matrix`."""
        if matrix.columns is None:
            every = self.places(np.arange(matrix.n_columns, dtype=np.int32))
            places = np.tile(every, matrix.n_rows)
        else:
            places = self.places(matrix.columns, matrix.n_threads)
        return replace(matrix, columns=places, n_columns=self.n_places)


def _n_roots(n_columns: int, depth: int) -> int:
    return ((n_columns - 1) >> 5 * depth) + 1


def _nodes(kept: Integers, n_columns: int, depth: int) -> Integers:
    """The roots, then each level below. The last level's children are places."""
    levels: list[Integers] = []
    children = kept
    for level in range(depth):
        firsts = np.flatnonzero(np.diff(children >> 5, prepend=np.int32(-1)) > 0)
        parents = children[firsts] >> 5
        masks = np.bitwise_or.reduceat(np.int32(1) << (children & 31).astype(np.int32), firsts)
        is_top = level == depth - 1
        nodes = np.zeros((_n_roots(n_columns, depth) if is_top else len(parents), 2), np.int32)
        own = parents if is_top else slice(None)
        nodes[own, 0], nodes[own, 1] = masks, firsts
        levels.insert(0, nodes)
        children = parents
    n_above = 0
    for nodes in levels[:-1]:
        n_above += len(nodes)
        nodes[nodes[:, 0] != 0, 1] += n_above  # an empty root stays two zeros
    return np.concatenate(levels)
