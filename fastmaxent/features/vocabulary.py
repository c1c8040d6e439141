"""Numbers for tokens and their n-grams, in the order in which they first occur.

An n-gram is the pair of the numbers of its first n - 1 tokens and of its last, so none is ever
spelled out and no two can collide.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.types import Array, Integers

LARGEST = 2**31 - 2
PARTS = "slots", "keys", "bytes"


class Vocabulary:
    """`tables[n - 1]` holds the n-grams, which are columns from the length `shortest` up.

    Their columns are `stride * number + offsets[n - 1]`: one length after another when it is fixed,
    and interleaved while it grows.
    """

    def __init__(self, tables: Sequence[Any], shortest: int, grows: bool) -> None:
        self.tables, self.shortest = tables, shortest
        sizes = [len(table) * (n >= shortest) for n, table in enumerate(tables, 1)]
        *starts, self.n_columns = accumulate(sizes, initial=0)
        self.stride = len(tables) if grows else 1
        self.offsets = list(range(len(tables))) if grows else starts

    @classmethod
    def growing(cls, shortest: int, longest: int) -> Vocabulary:
        limit = LARGEST // longest
        return cls([kernels.numbering.Table(n == 0, limit) for n in range(longest)], shortest, True)

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], shortest: int, longest: int) -> Vocabulary:
        tables = []
        for n in range(1, longest + 1):
            parts = [arrays[f"{part}.{n}"] for part in PARTS[: 3 if n == 1 else 2]]
            tables.append(kernels.numbering.Table(n == 1, arrays=parts))
        return cls(tables, shortest, False)

    def arrays(self) -> dict[str, Array]:
        return {
            f"{part}.{n}": array
            for n, table in enumerate(self.tables, 1)
            for part, array in zip(PARTS, table.arrays(), strict=False)
        }

    def names(self, columns: Integers, separator: bytes) -> list[bytes]:
        _, bounds, spelling = self.tables[0].arrays()
        names = np.empty(len(columns), object)
        for level in range(self.shortest - 1, len(self.tables)):
            numbers = columns - self.offsets[level]
            chosen = (numbers >= 0) & (numbers < len(self.tables[level]))
            numbers, tokens = numbers[chosen], list[Array]()
            for table in self.tables[level:0:-1]:
                numbers, lasts = _halves(table.arrays()[1][numbers])
                tokens.insert(0, lasts)
            distinct, places = np.unique(np.concatenate([numbers, *tokens]), return_inverse=True)
            spans = zip(bounds[distinct].tolist(), bounds[distinct + 1].tolist(), strict=True)
            spelled = np.array([spelling.data[a:b].tobytes() for a, b in spans], object)
            grams = zip(*spelled[places].reshape(level + 1, -1).tolist(), strict=True)
            names[chosen] = np.array(list(map(separator.join, grams)), object)
        return names.tolist()

    def pruned(self, kept: Array) -> Vocabulary:
        """With only the columns of this mask, in their order, and the shorter n-grams they need."""
        masks = [np.zeros(len(table), bool) for table in self.tables]
        for level in reversed(range(len(masks))):
            if level + 1 >= self.shortest:
                # The parts of an n-gram are at least as frequent, so those are kept as well.
                masks[level] = kept[self.offsets[level] :][: len(masks[level])]
            if level:
                firsts, lasts = _halves(self.tables[level].arrays()[1][masks[level]])
                masks[level - 1][firsts] = masks[0][lasts] = True
        smaller = Vocabulary.growing(self.shortest, len(self.tables))
        smaller._absorb(self, masks)
        return smaller._fixed()

    def _fixed(self) -> Vocabulary:
        return Vocabulary.from_arrays(self.arrays(), self.shortest, len(self.tables))

    def _absorb(self, other: Vocabulary, masks: Sequence[Array] | None = None) -> list[Array]:
        """Add its n-grams, or those of the masks. Returns the numbers that they have here."""
        numbers: list[Array] = []
        for level, (table, source) in enumerate(zip(self.tables, other.tables, strict=True)):
            chosen = slice(None) if masks is None else masks[level]
            _, keys, *spelling = source.arrays()
            numbers.append(np.full(len(source), -1, np.int32))
            if level:
                firsts, lasts = _halves(keys[chosen])
                added = table.add_pairs(numbers[level - 1][firsts], numbers[0][lasts])
            else:
                added = table.add_strings(*spelling, np.column_stack([keys[:-1], keys[1:]])[chosen])
            numbers[level][chosen] = added
        return numbers


def merged(parts: Sequence[Vocabulary]) -> tuple[Vocabulary, list[Array]]:
    """The fixed union, and its column for each column of each part. The first part is used up.

    The parts grew on consecutive rows, so the union is the same however the rows were divided.
    """
    first, *others = parts
    numbers = [[np.arange(len(table), dtype=np.int32) for table in first.tables]]
    numbers += [first._absorb(other) for other in others]
    union, columns = first._fixed(), []
    for levels in numbers:
        interleaved = np.empty((max(map(len, levels)), len(levels)), np.int32)
        for level, known in enumerate(levels):
            np.add(known, union.offsets[level], out=interleaved[: len(known), level])
        columns.append(interleaved.reshape(-1))
    return union, columns


def _halves(pairs: Array) -> tuple[Array, Array]:
    halves = pairs.astype("<i8", copy=False).view("<i4")
    return halves[1::2], halves[::2]
