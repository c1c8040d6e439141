"""What texts and dicts share: tokens become columns, by a vocabulary or by their hash."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from fastmaxent.core.csr import Rows
from fastmaxent.core.settings import Validated
from fastmaxent.core.types import Array, Floats, Integers
from fastmaxent.features.drafts import Drafts, Weighting
from fastmaxent.features.protocol import FeatureMap, State
from fastmaxent.features.vocabulary import Vocabulary, merged

MOST_BITS = 30
MOST_REPEATS = 2**30  # in all, so that frequencies fit in 32 bits after rounding
MOST_VOCABULARIES = 8  # each thread of a fit grows its own, and they are merged one by one


@dataclass(frozen=True, kw_only=True)
class TokenRecipe(Validated):
    min_count: int = 1
    hash_bits: int | None = None

    def __post_init__(self) -> None:
        self._require("min_count", is_within(self.min_count, 1, 2**31 - 1), "a positive integer")
        object.__setattr__(self, "min_count", int(self.min_count))
        if self.hash_bits is None:
            return
        bits = f"None or an integer from 1 to {MOST_BITS}"
        self._require("hash_bits", is_within(self.hash_bits, 1, MOST_BITS), bits)
        self._require("min_count", self.min_count == 1, "1 with hash_bits")
        object.__setattr__(self, "hash_bits", int(self.hash_bits))

    @property
    def lengths(self) -> tuple[int, int]:
        """The shortest and the longest n-gram."""
        return 1, 1


class TokenMap(FeatureMap):
    """Given only a recipe with `hash_bits`, it is a map that needs no fit, and has no idf."""

    recipe_class: ClassVar[type[TokenRecipe]]

    def __init__(
        self, recipe: Any, vocabulary: Vocabulary | None = None, idf: tuple[Any, int] = (None, 0)
    ) -> None:
        self.recipe, self._vocabulary = recipe, vocabulary
        self._weighting = Weighting(getattr(recipe, "weighting", "count"), *idf)
        self._encoder = self._new_encoder(
            recipe.lengths, recipe.hash_bits, vocabulary, self._weighting
        )

    @classmethod
    def fitted(cls, recipe: Any, X: Any, n_threads: int, sample_weight: Any) -> tuple[Self, Rows]:
        inputs, n_grams = cls._inputs(recipe, X)
        vocabulary, repeats = None, _repeats(sample_weight, len(inputs))
        if recipe.hash_bits:
            drafts = Drafts(inputs, n_grams, n_threads, lambda: cls(recipe)._encoder)
        else:
            vocabulary, drafts = cls._learnt(recipe, inputs, n_grams, n_threads)
        fitted = cls(recipe, vocabulary)
        needs_idf = fitted._weighting.name == "tfidf"
        prunes = vocabulary is not None and (recipe.min_count > 1 or not repeats.all())
        if needs_idf or prunes:
            frequencies = drafts.frequencies(fitted.n_columns, repeats)
            if vocabulary is not None and prunes:
                kept = frequencies >= recipe.min_count
                drafts.renumber(np.where(kept, kept.cumsum(dtype=np.int32) - 1, -1))
                vocabulary, frequencies = vocabulary.pruned(kept), frequencies[kept]
            idf = (frequencies, int(repeats.sum())) if needs_idf else (None, 0)
            fitted = cls(recipe, vocabulary, idf)
        if not fitted.n_columns:
            rare = f" in min_count={recipe.min_count} rows" if recipe.min_count > 1 else ""
            raise ValueError(
                f"The vocabulary is empty: X has {len(inputs):,} rows, "
                f"and no {fitted._wanted} occurs{rare}."
            )
        return fitted, drafts.rows(fitted.n_columns, fitted._weighting)

    @classmethod
    def _learnt(
        cls, recipe: Any, inputs: tuple[Any, ...], n_grams: int, n_threads: int
    ) -> tuple[Vocabulary, Drafts]:
        parts: list[Vocabulary] = []

        def encoder() -> Any:
            parts.append(Vocabulary.growing(*recipe.lengths))
            return cls(recipe, parts[-1])._encoder

        drafts = Drafts(inputs, n_grams, min(n_threads, MOST_VOCABULARIES), encoder)
        vocabulary, columns = merged(parts)
        drafts.renumber(columns)
        return vocabulary, drafts

    @property
    def n_columns(self) -> int:
        vocabulary = self._vocabulary
        return 1 << self.recipe.hash_bits if vocabulary is None else vocabulary.n_columns

    def rows(self, X: Any, n_threads: int) -> Rows:
        drafts = Drafts(*self._inputs(self.recipe, X), n_threads, lambda: self._encoder)
        return drafts.rows(self.n_columns, self._weighting)

    def row(self, x: Any) -> tuple[Integers, Floats]:
        return self._encoder.row(x)

    def row_function(self) -> Callable[[Any], tuple[Integers, Floats]]:
        return self._encoder.row

    def names(self, columns: Integers, x: Any = None) -> list[str]:
        columns = np.asarray(columns, np.int64)
        if not 0 <= columns.min(initial=0) <= columns.max(initial=0) < self.n_columns:
            raise ValueError(f"The columns run from 0 to {self.n_columns - 1:,}.")
        if self._vocabulary is None:
            found = self._hashed_names(x)
            return [" | ".join(found.get(column, [f"#{column}"])) for column in columns.tolist()]
        try:
            return list(map(_decoded, self._vocabulary.names(columns, self._separator)))
        except (IndexError, UnicodeError):
            raise ValueError("The model is damaged: its vocabulary cannot be read.") from None

    def _hashed_names(self, x: Any) -> dict[int, dict[str, None]]:
        """The distinct n-grams of x that fall in each column."""
        tokens, columns = self._encoder.spelled(x)
        shortest, longest = self.recipe.lengths
        sizes = range(shortest, longest + 1)
        grams = (tokens[i : i + n] for n in sizes for i in range(len(tokens) - n + 1))
        found: dict[int, dict[str, None]] = {}
        for column, gram in zip(columns, grams, strict=True):
            found.setdefault(column, {})[_decoded(self._separator.join(gram))] = None
        return found

    def state(self) -> State:
        settings = asdict(self.recipe)
        arrays = {} if self._vocabulary is None else self._vocabulary.arrays()
        if self._weighting.frequencies is not None:
            settings["n_rows"] = self._weighting.n_rows
            arrays["frequencies"] = self._weighting.frequencies.view()
        for array in arrays.values():
            array.flags.writeable = False
        return State(settings, arrays)

    @classmethod
    def restored(cls, state: State) -> Self:
        settings, arrays, _ = state
        recipe = cls.recipe_class(**{f.name: settings[f.name] for f in fields(cls.recipe_class)})
        vocabulary = None if recipe.hash_bits else Vocabulary.from_arrays(arrays, *recipe.lengths)
        if "frequencies" not in arrays:
            return cls(recipe, vocabulary)
        restored = cls(recipe, vocabulary, (arrays["frequencies"], settings["n_rows"]))
        if len(arrays["frequencies"]) != restored.n_columns or settings["n_rows"] < 0:
            raise ValueError("The frequencies do not suit the columns.")
        return restored

    @staticmethod
    @abstractmethod
    def _inputs(recipe: Any, X: Any) -> tuple[tuple[Any, ...], int]:
        """The rows as the encoder takes them, and a generous guess at their number of n-grams."""

    @abstractmethod
    def _new_encoder(self, *shared: Any) -> Any: ...

    @property
    @abstractmethod
    def _wanted(self) -> str:
        """What an empty vocabulary lacks."""

    @property
    def _separator(self) -> bytes:
        """Between the tokens of an n-gram's name."""
        return b""


def is_within(number: Any, lowest: int, highest: int) -> bool:
    is_integer = isinstance(number, Integral) and not isinstance(number, bool)
    return is_integer and lowest <= number <= highest


def _repeats(sample_weight: Any, n_rows: int) -> Array:
    """How many rows each counts as: its weight, rounded, but at least one unless it is zero."""
    weights = np.asarray(1 if sample_weight is None else sample_weight, np.float64)
    is_sound = weights.shape in ((), (n_rows,)) and np.all((weights >= 0) & (weights < np.inf))
    if not (is_sound and weights.any()):
        weights = np.ones(())  # training refuses them, and says why
    weights = np.broadcast_to(weights, n_rows)
    unit = max(1, (weights / MOST_REPEATS).sum())
    return np.maximum(np.rint(weights / unit), weights > 0).astype(np.int32)


def _decoded(name: bytes) -> str:
    return name.replace(b"\xff", b" & ").decode(errors="surrogatepass")
