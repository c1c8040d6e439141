"""Texts to columns: n-grams of words or of characters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fastmaxent.core import kernels
from fastmaxent.core.csr import Rows
from fastmaxent.features import characters, plain
from fastmaxent.features.tokens import TokenMap, TokenRecipe, is_within

ANALYZERS = "word", "char"
WEIGHTINGS = "tfidf", "count", "binary"
CHARACTERS_A_WORD = 4


@dataclass(frozen=True, kw_only=True)
class TextRecipe(TokenRecipe):
    """The settings of `TextFeatures`."""

    ngrams: int | tuple[int, int] = 1
    analyzer: str = "word"
    weighting: str = "tfidf"

    def __post_init__(self) -> None:
        super().__post_init__()
        most = kernels.encoder.LONGEST_NGRAM
        pair = self.ngrams if isinstance(self.ngrams, tuple | list) else (1, self.ngrams)
        is_range = len(pair) == 2 and all(is_within(n, 1, most) for n in pair)
        wanted = f"an integer from 1 to {most}, or a pair (shortest, longest) of those"
        self._require("ngrams", is_range and pair[0] <= pair[1], wanted)
        self._require("analyzer", self.analyzer in ANALYZERS, f"one of {ANALYZERS}")
        self._require("weighting", self.weighting in WEIGHTINGS, f"one of {WEIGHTINGS}")
        object.__setattr__(self, "ngrams", tuple(map(int, pair)))

    @property
    def lengths(self) -> tuple[int, int]:
        assert isinstance(self.ngrams, tuple)
        return self.ngrams

    def fit(
        self, X: Any, n_threads: int, *, sample_weight: Any = None, **_: Any
    ) -> tuple[TextMap, Rows]:
        return TextMap.fitted(self, X, n_threads, sample_weight)


class TextMap(TokenMap):
    kind = "text"
    recipe_class = TextRecipe

    @staticmethod
    def _inputs(recipe: TextRecipe, X: Any) -> tuple[tuple[str, ...], int]:
        texts = plain.batch(X, "texts")
        if not set(map(type, texts)) <= {str}:
            texts = tuple(plain.text(x, number) for number, x in enumerate(texts))
        shortest, longest = recipe.lengths
        n_tokens = sum(map(len, texts)) // (CHARACTERS_A_WORD if recipe.analyzer == "word" else 1)
        return texts, n_tokens * (longest - shortest + 1)

    def _new_encoder(self, *shared: Any) -> Any:
        words = self.recipe.analyzer == "word"
        return kernels.encoder.TextEncoder(
            *shared, plain, words, characters.TRAITS, characters.learn
        )

    @property
    def _wanted(self) -> str:
        unit = "word (of two or more characters)" if self.recipe.analyzer == "word" else "character"
        shortest = self.recipe.lengths[0]
        return unit if shortest == 1 else f"{shortest}-gram"

    @property
    def _separator(self) -> bytes:
        return b" " if self.recipe.analyzer == "word" else b""
