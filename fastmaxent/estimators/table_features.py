"""TableFeatures, as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self, cast

from fastmaxent.core.csr import Rows
from fastmaxent.core.machine import thread_count
from fastmaxent.estimators.features import TextFeatures
from fastmaxent.estimators.transformer import Transformer
from fastmaxent.features.table import TableMap, TableRecipe


class TableFeatures(Transformer):
    """A data frame of numbers, categories, times and texts to a sparse matrix.

    Columns are matched by name. A missing number becomes the mean, a missing value of either kind
    fires an indicator, and a category that the fit never saw fires nothing.

    Parameters
    ----------
    categorical : list of str, optional
        Columns whose numbers are codes, such as postcodes.
    text : list of str, optional
        Columns of free text, each of which gets its own vocabulary.
    text_features : TextFeatures, optional
        The settings for those.
    scale : bool, default=True
        Put the numbers on a common scale, apart from columns of only 0 and 1. `transform` divides
        them by their standard deviations. Given as `features=`, it leaves that to the fit, whose
        coefficients are in the columns' own units.
    n_jobs : int, optional
        Threads. None and -1 mean every core that this process may use.

    Attributes
    ----------
    map_ : the immutable result of the fit.
    """

    def __init__(
        self,
        *,
        categorical: Sequence[str] | None = None,
        text: Sequence[str] | None = None,
        text_features: TextFeatures | None = None,
        scale: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.categorical = categorical
        self.text = text
        self.text_features = text_features
        self.scale = scale
        self.n_jobs = n_jobs

    def recipe(self) -> TableRecipe:
        words: Any = self.text_features
        words = words.recipe() if isinstance(words, TextFeatures) else words
        return TableRecipe(
            categorical=self.categorical, text=self.text, text_features=words, scale=self.scale
        )

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the columns, with their weighted means and deviations."""
        self._fit(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit` and `transform`, in one pass over the input."""
        return self._matrix(self._fit(X, sample_weight))

    def transform(self, X: Any) -> Any:
        """A CSR matrix of float64."""
        fitted = cast(TableMap, self._map)
        return self._matrix(fitted.rows(X, thread_count(self.n_jobs), standardized=True))

    def _fit(self, X: Any, sample_weight: Any = None) -> Rows:
        self.map_, rows = self.recipe().fit(
            X, thread_count(self.n_jobs), sample_weight=sample_weight, standardized=True
        )
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags
