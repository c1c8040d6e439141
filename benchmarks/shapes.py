"""Seeded data in the shapes that real problems have.

A row's label is drawn first, and a few of its entries then come from columns that its class
favours. Columns follow Zipf's law: a few are in most rows, and most are in few.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer

from fastmaxent.core.types import Array, Integers

Data = tuple[Any, Integers]  # a CSR or dense matrix, and labels from 0

NOISE = 0.15  # the share of rows that look like a class drawn afresh, so that none is separable
CLUE_WORDS = 100  # a class favours twice this many columns, and shares half with the next class
ZIPF_OFFSET = 3  # as in text, the top ranks are flatter than 1 / rank
SCATTER = 2_147_483_647  # a prime above any width: multiplying by it permutes the columns
CHUNK = 20_000  # rows


def counts(
    rng: np.random.Generator, n_rows: int, n_columns: int, *, shares: Sequence[float], length: int
) -> Data:
    """Word counts of documents of about `length` words."""
    y, topics = _labels(rng, n_rows, shares)
    lengths = np.ceil(rng.lognormal(np.log(length), 0.6, n_rows)).astype(int)
    words = _columns(rng, np.repeat(topics, lengths), n_columns, length)
    bounds = np.r_[0, lengths.cumsum()]
    X = sp.csr_matrix((np.ones(len(words)), words, bounds), shape=(n_rows, n_columns))
    X.sum_duplicates()
    return X, y


def tfidf(*size: Any, dtype: type = np.float64, **options: Any) -> Data:
    """`counts`, weighted and scaled to unit length."""
    X, y = counts(*size, **options)
    return TfidfTransformer(sublinear_tf=True).fit_transform(X).astype(dtype), y


def fields(
    rng: np.random.Generator,
    n_rows: int,
    n_columns: int,
    *,
    shares: Sequence[float],
    length: int,
    indicators: bool = True,
) -> Data:
    """One entry in each of `length` categorical fields: ones, or else float32 weights.

    Chunks are written straight into the matrix's arrays, so the largest sizes fit in memory.
    """
    y, topics = _labels(rng, n_rows, shares)
    edges = np.linspace(0, n_columns, length + 1).astype(np.int64)
    columns = np.empty((n_rows, length), np.int32)
    values = np.ones(columns.shape, np.float64 if indicators else np.float32)
    for start in range(0, n_rows, CHUNK):
        rows = slice(start, start + CHUNK)
        of_entries = np.broadcast_to(topics[rows, None], columns[rows].shape)
        columns[rows] = edges[:-1] + _columns(rng, of_entries, np.diff(edges), length)
        if not indicators:
            values[rows] = rng.uniform(0.5, 1.5, of_entries.shape) / np.sqrt(length)
    arrays = values.ravel(), columns.ravel(), np.arange(n_rows + 1) * length
    return sp.csr_matrix(arrays, shape=(n_rows, n_columns)), y


def table(
    rng: np.random.Generator,
    n_rows: int,
    n_columns: int,
    *,
    shares: Sequence[float],
    decades: float,
) -> Data:
    """Dense, correlated, uncentred columns, whose scales span `decades` powers of ten."""
    y, topics = _labels(rng, n_rows, shares)
    X = rng.normal(size=(n_rows, n_columns))
    X += rng.normal(0, 1.5 / np.sqrt(n_columns), (len(shares), n_columns))[topics]
    X += rng.normal(size=(n_rows, 3)) @ rng.normal(0, 0.5, (3, n_columns))
    X += rng.uniform(0, 3, n_columns)
    X *= np.logspace(0, decades, n_columns)
    return X, y


def _labels(rng: np.random.Generator, n_rows: int, shares: Sequence[float]) -> tuple[Array, Array]:
    """Each row's label, and the class that its entries look like."""
    y, others = rng.choice(len(shares), (2, n_rows), p=np.divide(shares, sum(shares)))
    y[: len(shares)] = range(len(shares))  # even the rarest class has a row
    return y, np.where(rng.random(n_rows) < NOISE, others, y)


def _columns(rng: np.random.Generator, topics: Array, width: Any, length: int) -> Array:
    """A column below `width` for each entry, in rows of about `length` entries."""
    spread = np.exp(rng.random(topics.shape) * np.log1p(width / ZIPF_OFFSET))
    ranks = (ZIPF_OFFSET * (spread - 1)).astype(np.int64)
    # The square root keeps long rows about as hard to classify as short ones.
    is_clue = rng.random(topics.shape) < 1 / np.sqrt(length)
    ranks = np.where(is_clue, (topics + 1) * CLUE_WORDS + ranks % (2 * CLUE_WORDS), ranks)
    return ranks * SCATTER % width  # real vocabularies are not sorted by frequency


EVEN = [1, 1]
LONG_TAIL = [1 / rank for rank in range(1, 301)]

# name: (generator, rows, columns)
SHAPES: dict[str, tuple[Callable[..., Data], int, int]] = {
    "text": (partial(tfidf, shares=EVEN, length=200), 25_000, 1_500_000),
    "text-float32": (partial(tfidf, shares=EVEN, length=200, dtype=np.float32), 25_000, 1_500_000),
    "topics": (partial(tfidf, shares=[1] * 20, length=120), 12_000, 130_000),
    "many-classes": (partial(tfidf, shares=LONG_TAIL, length=30), 30_000, 30_000),
    "rare-classes": (partial(tfidf, shares=[1000, 100, 10, 3, 1], length=50), 50_000, 100_000),
    "rare-positives": (partial(fields, shares=[500, 1], length=20), 300_000, 300_000),
    "indicators": (partial(fields, shares=[3, 1], length=8), 1_000_000, 200_000),
    "counts": (partial(counts, shares=EVEN, length=600), 20_000, 100_000),
    "tall": (partial(table, shares=[3, 1], decades=5), 300_000, 50),
    "tall-classes": (partial(table, shares=[1] * 7, decades=3), 100_000, 50),
    "small": (partial(table, shares=EVEN, decades=0), 270, 13),
}


def generate(name: str, fraction: float = 1.0, seed: int = 0) -> Data:
    """`fraction` scales the rows and the columns, down to a floor that keeps the shape's nature."""
    generator, n_rows, n_columns = SHAPES[name]
    n_rows = max(round(n_rows * fraction), min(n_rows, 2 * len(LONG_TAIL)))
    n_columns = max(round(n_columns * fraction), min(n_columns, 200))
    return generator(np.random.default_rng(seed), n_rows, n_columns)
