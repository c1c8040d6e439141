"""A batch on its way to a matrix. Each thread drafts a run of consecutive rows."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.csr import Rows
from fastmaxent.core.machine import require_memory
from fastmaxent.core.threads import Split
from fastmaxent.core.types import Array

WORK_A_GRAM = 15
LARGEST_GUESS = 2**28  # entries to make room for before any is seen


class Weighting(NamedTuple):
    name: str
    frequencies: Array | None = None  # int32: how many of the fit's rows had each column
    n_rows: int = 0


class Draft(NamedTuple):
    """As src/text/drafts.pyx reads it."""

    sizes: Array
    columns: Array
    values: Array


class Drafts:
    """The entries of `inputs`, which have about `n_grams` in all, by an encoder for each thread."""

    def __init__(
        self, inputs: tuple[Any, ...], n_grams: int, n_threads: int, encoder: Callable[[], Any]
    ) -> None:
        split = Split(len(inputs), WORK_A_GRAM * (n_grams + 4 * len(inputs)), n_threads)
        ranges = np.array_split(list(pairwise(split.bounds)), split.n_workers)
        turns = [iter(run.tolist()) for run in ranges]
        encoders = [encoder() for _ in turns]
        drafts = [kernels.drafts.Draft(min(n_grams // len(turns), LARGEST_GUESS)) for _ in turns]
        # A worker takes the next range of its own run, in place of the one that it is dealt.
        split.run(lambda w, *_: encoders[w].encode(inputs, drafts[w], *next(turns[w])))
        self._parts = [Draft(*draft.arrays()) for draft in drafts]

    def renumber(self, numbers: Sequence[Array] | Array) -> None:
        """By one array for all threads' parts, or one for each. A column numbered -1 is dropped."""

        def renumbered(k: int, part: Draft) -> Draft:
            new = numbers if isinstance(numbers, np.ndarray) else numbers[k]
            n_entries, n_values = kernels.drafts.renumber(*part, new)
            return Draft(part.sizes, part.columns[:n_entries], part.values[:n_values])

        self._update(renumbered)

    def frequencies(self, n_columns: int, repeats: Array) -> Array:
        """The number of rows that have each column, if each row is there `repeats` times."""
        require_memory(4 * n_columns, f"Counting {n_columns:,} columns")
        counts = np.zeros(n_columns, np.int32)
        for part in self._parts:
            kernels.drafts.count(part.sizes, part.columns, repeats, counts)
            repeats = repeats[len(part.sizes) :]
        return counts

    def rows(self, n_columns: int, weighting: Weighting) -> Rows:
        """This uses the drafts up."""
        bounds = list(accumulate((len(part.columns) for part in self._parts), initial=0))
        require_memory(12 * bounds[-1], f"A matrix of {bounds[-1]:,} entries")
        indices, data = np.empty(bounds[-1], np.int32), np.empty(bounds[-1])

        def moved(k: int, part: Draft) -> Draft:
            (place := indices[bounds[k] : bounds[k + 1]])[:] = part.columns
            return part._replace(columns=place)

        def finished(k: int, part: Draft) -> Draft:
            kernels.drafts.finish(*part, data[bounds[k] : bounds[k + 1]], weighting)
            return part

        self._update(moved)  # which frees the drafts' columns before `data` takes any memory
        self._update(finished)
        sizes = np.concatenate([np.zeros(1, np.int32), *(part.sizes for part in self._parts)])
        indptr: Array = np.cumsum(sizes, dtype=np.int32 if bounds[-1] < 2**31 else np.int64)
        return Rows(indptr, indices, data, (len(indptr) - 1, n_columns))

    def _update(self, task: Callable[[int, Draft], Draft]) -> None:
        parts = self._parts
        split = Split(len(parts), 2 * sum(len(part.columns) for part in parts), len(parts))
        done = split.map(lambda start, stop: [task(k, parts[k]) for k in range(start, stop)])
        self._parts = [part for some in done for part in some]
