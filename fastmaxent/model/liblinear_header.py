"""The lines of a LIBLINEAR model file that precede its weights."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastmaxent.core.types import Array
from fastmaxent.io.files import quoted
from fastmaxent.model.container import ModelFileError, damaged
from fastmaxent.model.liblinear_model import (
    INTEGERS,
    ONE_CLASS,
    REGRESSION,
    SOLVERS,
    LiblinearModel,
    width_of,
)

KEYS = "solver_type", "nr_class", "label", "nr_feature", "bias", "rho"
WHOLE = {"nr_class": range(1, 2**31), "label": INTEGERS, "nr_feature": range(2**31 - 1)}
WORD = re.compile(rb"\S+")


class Header(NamedTuple):
    """The first fields of a LiblinearModel."""

    solver: int
    labels: Array | None
    n_features: int
    bias: float
    rho: float

    @property
    def shape(self) -> tuple[int, int]:
        n_classes = 2 if self.labels is None else len(self.labels)
        return self.n_features + (self.bias >= 0), width_of(self.solver, n_classes)


def printed(model: LiblinearModel) -> bytes:
    labels = model.labels
    lines = [
        f"solver_type {SOLVERS[model.solver]}",
        f"nr_class {2 if labels is None else len(labels)}",
        *([] if labels is None else ["label" + "".join(f" {int(label)}" for label in labels)]),
        f"nr_feature {model.n_features}",
        f"bias {model.bias:.17g}",
        *([f"rho {model.rho:.17g}"] if model.solver == ONE_CLASS else []),
    ]
    return "\n".join([*lines, "w\n"]).encode()


def parsed(words: Iterator[tuple[int, bytes]]) -> Header:
    """Takes (line, word) up to the word `w`. Keys come in any order, `label` after its count."""
    found: dict[str, list[Any]] = {}
    for line, word in words:
        if word == b"w":
            return _checked(found)
        key = word.decode("latin-1")
        if key not in KEYS:
            raise damaged(f"line {line} has {quoted(word)}, which is no key of a LIBLINEAR model")
        if key in found:
            raise damaged(f"line {line} repeats {key}")
        if key == "label" and "nr_class" not in found:
            raise damaged(f"line {line} has the labels before nr_class")
        size = found["nr_class"][0] if key == "label" else 1
        found[key] = [_value(key, *item) for _, item in zip(range(size), words, strict=False)]
    raise ModelFileError("The file is truncated: it ends before the line 'w'.")


def _value(key: str, line: int, word: bytes) -> float:
    try:
        if key == "solver_type":
            wanted = "the name of a solver"
            return {name.encode(): solver for solver, name in SOLVERS.items()}[word]
        if key in WHOLE:
            wanted = f"an integer from {WHOLE[key][0]:,} to {WHOLE[key][-1]:,}"
            if int(word) in WHOLE[key]:
                return int(word)
        else:
            wanted = "a finite number"
            if math.isfinite(float(word)):
                return float(word)
    except (KeyError, ValueError):
        pass
    raise damaged(f"line {line} has {quoted(word)} where {key} needs {wanted}")


def _checked(found: dict[str, list[Any]]) -> Header:
    (solver,) = found.get("solver_type", [None])
    has_labels = solver not in (*REGRESSION, ONE_CLASS)
    needed = {"label": has_labels, "rho": solver == ONE_CLASS}
    for key in KEYS:
        if key not in found and needed.get(key, True):
            raise damaged(f"its header has no {key}")
    if not has_labels and found["nr_class"] != [2]:
        raise damaged(f"nr_class must be 2 for {SOLVERS[solver]}")
    if has_labels and len(set(found["label"])) < len(found["label"]):
        raise damaged("two of its labels are equal")
    labels = np.array(found["label"], np.int64) if has_labels else None
    return Header(solver, labels, *found["nr_feature"], *found["bias"], *found.get("rho", [0.0]))
