"""Dicts and lists of names to columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from operator import length_hint
from typing import Any

import numpy as np

from fastmaxent.core import kernels
from fastmaxent.core.csr import Rows
from fastmaxent.features import plain
from fastmaxent.features.tokens import TokenMap, TokenRecipe

SAMPLED_ROWS = 256


@dataclass(frozen=True, kw_only=True)
class NamedRecipe(TokenRecipe):
    """The settings of `NamedFeatures`."""

    crosses: Sequence[Sequence[str]] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.crosses or ()
        wanted = "a list of tuples, each of two or more names of fields, such as [('site', 'hour')]"
        self._require(
            "crosses", isinstance(given, list | tuple) and all(map(_is_cross, given)), wanted
        )
        object.__setattr__(self, "crosses", tuple(dict.fromkeys(map(tuple, given))))

    @property
    def crossed(self) -> dict[str, int]:
        """A number for each field that is in a cross."""
        names = dict.fromkeys(field for cross in self.crosses or () for field in cross)
        return {name: number for number, name in enumerate(names)}

    def fit(
        self, X: Any, n_threads: int, *, sample_weight: Any = None, **_: Any
    ) -> tuple[NamedMap, Rows]:
        inputs = plain.batch(X, "dicts")
        fitted = NamedMap.fitted(self, inputs, n_threads, sample_weight)
        unseen, rows = set(self.crossed), iter(inputs)
        while unseen:
            if (row := next(rows, rows)) is rows:
                raise ValueError(f"crosses names the field {min(unseen)!r}, which no row of X has.")
            unseen.difference_update(map(plain.name, plain.row(row)))
        return fitted


class NamedMap(TokenMap):
    kind = "named"
    recipe_class = NamedRecipe

    @staticmethod
    def _inputs(recipe: NamedRecipe, X: Any) -> tuple[tuple[Any, ...], int]:
        rows = plain.batch(X, "dicts")
        step = len(rows) // SAMPLED_ROWS + 1
        n_fields = step * sum(map(length_hint, rows[::step]))
        return rows, 2 * n_fields + len(rows) * len(recipe.crosses or ())

    def _new_encoder(self, *shared: Any) -> Any:
        fields = self.recipe.crossed
        crosses = [
            n for cross in self.recipe.crosses for n in (len(cross), *map(fields.get, cross))
        ]
        return kernels.encoder.NameEncoder(*shared, plain, fields, np.array(crosses, np.int32))

    @property
    def _wanted(self) -> str:
        return "name with a value other than 0"


def _is_cross(cross: Any) -> bool:
    is_listed = isinstance(cross, list | tuple) and len(cross) > 1
    return is_listed and all(isinstance(field, str) for field in cross)
