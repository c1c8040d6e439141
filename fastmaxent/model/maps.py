"""A feature map as the sections of a container, and back."""

import json
from typing import Any

import numpy as np

from fastmaxent.core.types import Array
from fastmaxent.features.protocol import KINDS, FeatureMap, State, map_class
from fastmaxent.model import labels
from fastmaxent.model.container import Container, ModelFileError, damaged, newer

SECTION = "features"
TYPES = "u1", "i4", "i8", "f4", "f8"


def arrays_of(features: FeatureMap) -> dict[str, Array]:
    """The description, and the arrays that it refers to by the names of their sections."""
    sections: dict[str, Array] = {}

    def section_for(array: Array) -> str:
        sections[name := f"{SECTION}.{len(sections)}"] = array
        return name

    def described(part: FeatureMap) -> dict[str, Any]:
        settings, arrays, parts = part.state()
        return {
            "kind": part.kind,
            "settings": settings,
            "arrays": {name: section_for(array) for name, array in arrays.items()},
            "parts": [described(inner) for inner in parts],
        }

    description = json.dumps(described(features)).encode()
    return {SECTION: np.frombuffer(description, np.uint8), **sections}


def map_of(file: Container) -> tuple[FeatureMap, set[str]]:
    """The file's map, and the names of its sections."""
    used = {SECTION}

    def restored(description: dict[str, Any]) -> FeatureMap:
        if (kind := description["kind"]) not in KINDS:
            raise newer(f"its features are of the kind {kind!r}")
        sections = dict(description["arrays"])
        used.update(sections.values())
        arrays = {name: file.array(section, *TYPES) for name, section in sections.items()}
        parts = [restored(part) for part in description["parts"]]
        return map_class(kind).restored(State(dict(description["settings"]), arrays, parts))

    text = file.verified(SECTION, "u1").tobytes()
    try:
        return restored(labels.parsed(text, dict, "the description of its features")), used
    except ModelFileError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise damaged(f"its features are inconsistent ({error!r:.200})") from error
