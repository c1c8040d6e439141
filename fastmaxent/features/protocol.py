"""Raw input becomes a matrix in two steps: a recipe is fitted, and gives a map."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from fastmaxent.core.csr import Rows
from fastmaxent.core.types import Array, Floats, Integers

# A kind's module is imported only when a model needs it.
KINDS = {"text": "text.TextMap", "named": "named.NamedMap", "table": "table.TableMap"}


class Recipe(Protocol):
    """Frozen settings, checked on construction."""

    def fit(
        self,
        X: Any,
        n_threads: int,
        *,
        penalised: bool = True,
        intercept: bool = True,
        sample_weight: Any = None,
    ) -> tuple[FeatureMap, Rows]:
        """The map, and its rows of X. A fit that is not `penalised` wants no redundant column."""


class State(NamedTuple):
    """All of a map, as the model file and pickle keep it."""

    settings: dict[str, Any]  # what JSON can hold
    arrays: dict[str, Array]  # 1-d, of uint8, int32, int64, float32 or float64
    parts: Sequence[FeatureMap] = ()  # the maps within it


class FeatureMap(ABC):
    """Fitted and immutable, so any number of threads may use it."""

    kind: ClassVar[str]  # a key of KINDS

    @property
    @abstractmethod
    def n_columns(self) -> int: ...

    @property
    def scaled(self) -> Array | None:
        """A mask of the columns that a fit puts on a common scale, if there are any."""
        return None

    @property
    def input_names(self) -> Sequence[str] | None:
        """The columns that it reads, if its input is a table."""
        return None

    @abstractmethod
    def rows(self, X: Any, n_threads: int) -> Rows:
        """float64 values and int32 columns, which are distinct within a row but in any order."""

    @abstractmethod
    def row(self, x: Any) -> tuple[Integers, Floats]:
        """The columns and values of one input."""

    def row_function(self) -> Callable[[Any], tuple[Integers, Floats]]:
        """`row`, as the scorer calls it. A compiled one spares a Python frame."""
        return self.row

    @abstractmethod
    def names(self, columns: Integers, x: Any = None) -> list[str]:
        """Those of these columns. Hashing keeps no names, but finds the ones in the input `x`."""

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def restored(cls, state: State) -> Self:
        """Raises ValueError, TypeError or LookupError if the state is not sound.

        The arrays are read-only, and those of a mapped file are unverified.
        """

    def __reduce__(self) -> tuple[Callable[[State], Self], tuple[State]]:
        return type(self).restored, (self.state(),)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.n_columns:,} columns>"
