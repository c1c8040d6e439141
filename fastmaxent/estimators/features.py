"""TextFeatures and NamedFeatures, as scikit-learn transformers."""

from collections.abc import Sequence
from typing import Any

from fastmaxent.estimators.transformer import Transformer
from fastmaxent.features.named import NamedRecipe
from fastmaxent.features.text import TextRecipe


class TextFeatures(Transformer):
    """Texts to a sparse matrix of their lower-case n-grams. A missing text is an empty one.

    Parameters
    ----------
    ngrams : int or (int, int), default=1
        The longest n-gram, so 2 means single words and pairs; or the shortest and the longest.
    analyzer : {"word", "char"}, default="word"
        A word is two or more letters, digits or underscores, with their combining marks. Scripts
        without spaces give pairs of characters.
    weighting : {"tfidf", "count", "binary"}, default="tfidf"
        "tfidf" takes 1 + log(count), times the smoothed idf, and gives rows of unit length.
    min_count : int, default=1
        Keep the n-grams that occur in at least this many texts.
    hash_bits : int, optional
        Hash the n-grams into `2 ** hash_bits` columns, and keep no vocabulary.
    n_jobs : int, optional
        Threads. None and -1 mean every core that this process may use.

    Attributes
    ----------
    map_ : the immutable result of the fit.
    """

    recipe_class = TextRecipe

    def __init__(
        self,
        ngrams: int | tuple[int, int] = 1,
        *,
        analyzer: str = "word",
        weighting: str = "tfidf",
        min_count: int = 1,
        hash_bits: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.ngrams = ngrams
        self.analyzer = analyzer
        self.weighting = weighting
        self.min_count = min_count
        self.hash_bits = hash_bits
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class NamedFeatures(Transformer):
    """Dicts, or lists of names, to a sparse matrix.

    A string gives the column `field=string` a 1, as does each string of a list. A number or True
    is the value of the column `field`. 0, False, None and NaN fire nothing.

    Parameters
    ----------
    crosses : list of tuples of str, optional
        Fields to combine: `[("site", "hour")]` adds columns such as `site=news & hour=late`.
    min_count : int, default=1
        Keep the names that fire in at least this many rows.
    hash_bits : int, optional
        Hash the names into `2 ** hash_bits` columns, and keep no vocabulary.
    n_jobs : int, optional
        Threads. None and -1 mean every core that this process may use.

    Attributes
    ----------
    map_ : the immutable result of the fit.
    """

    recipe_class = NamedRecipe

    def __init__(
        self,
        crosses: Sequence[Sequence[str]] | None = None,
        *,
        min_count: int = 1,
        hash_bits: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.crosses = crosses
        self.min_count = min_count
        self.hash_bits = hash_bits
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.dict, tags.input_tags.two_d_array = True, False
        return tags
