"""A feature map or a basis as the sections of a container, and back."""

import json
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmaxent.core.types import Array
from fastmaxent.features.protocol import KINDS, FeatureMap, State
from fastmaxent.model import labels
from fastmaxent.model.container import Container, ModelFileError, damaged, newer

if TYPE_CHECKING:
    from fastmaxent.features.basis import Basis

SECTION, BASIS = "features", "basis"
TYPES = "u1", "i4", "i8", "f4", "f8"
BASES = {
    "indicators": "basis.Indicators",
    "squares": "basis.Squares",
    "pooled": "basis.Pooled",
    "kernel": "similarities.Similarities",
}


def arrays_of(whole: "FeatureMap | Basis", section: str = SECTION) -> dict[str, Array]:
    """The description, and the arrays that it refers to by the names of their sections."""
    sections: dict[str, Array] = {}

    def section_for(array: Array) -> str:
        sections[name := f"{section}.{len(sections)}"] = array
        return name

    def described(part: "FeatureMap | Basis") -> dict[str, Any]:
        settings, arrays, parts = part.state()
        return {
            "kind": part.kind,
            "settings": settings,
            "arrays": {name: section_for(array) for name, array in arrays.items()},
            "parts": [described(inner) for inner in parts],
        }

    description = json.dumps(described(whole)).encode()
    return {section: np.frombuffer(description, np.uint8), **sections}


def map_of(file: Container, section: str = SECTION) -> tuple[Any, set[str]]:
    """The file's feature map or its basis, and the names of their sections."""
    used, kinds = {section}, KINDS if section == SECTION else BASES

    def restored(description: dict[str, Any]) -> Any:
        if (kind := description["kind"]) not in kinds:
            raise newer(f"its features are of the kind {kind!r}")
        sections = dict(description["arrays"])
        used.update(sections.values())
        arrays = {name: file.array(section, *TYPES) for name, section in sections.items()}
        parts = [restored(part) for part in description["parts"]]
        module, name = kinds[kind].split(".")
        own = getattr(import_module(f"fastmaxent.features.{module}"), name)
        return own.restored(State(dict(description["settings"]), arrays, parts))

    text = file.verified(section, "u1").tobytes()
    try:
        return restored(labels.parsed(text, dict, "the description of its features")), used
    except ModelFileError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise damaged(f"its features are inconsistent ({error!r:.200})") from error
