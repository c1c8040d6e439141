"""The feature maps that a stream can use: those that need no look at the data."""

from dataclasses import replace

from fastmaxent.features.named import NamedMap, NamedRecipe
from fastmaxent.features.protocol import FeatureMap, Recipe
from fastmaxent.features.text import TextMap, TextRecipe
from fastmaxent.online.settings import HASH_BITS


def hashed_map(recipe: Recipe | None) -> FeatureMap | None:
    """A map without a vocabulary or idf."""
    if recipe is None:
        return None
    if not isinstance(recipe, TextRecipe | NamedRecipe):
        raise ValueError(
            "Online learning takes numbers, texts or dicts, but not a table with text in it. "
            "Pass its rows as dicts, as pandas' to_dict('records') gives them."
        )
    recipe = replace(recipe, hash_bits=recipe.hash_bits or HASH_BITS)
    return TextMap(recipe) if isinstance(recipe, TextRecipe) else NamedMap(recipe)
