"""`fastmaxent inspect`: what a model is, how it was trained, and what it learned."""

import json
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from fastmaxent.analysis.report import plain_label
from fastmaxent.cli.labels import class_names
from fastmaxent.cli.terminal import show
from fastmaxent.core.display import aligned, printable
from fastmaxent.model.decisions import label_tuple
from fastmaxent.model.links import LINKS
from fastmaxent.model.model import Model, load

WIDEST_VALUE = 200


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("--top", type=int, default=10, metavar="N", help="features for each class (default: 10)")
    add("--json", action="store_true", help="print the facts as JSON")


def run(arguments: Namespace) -> None:
    if arguments.top < 0:
        raise ValueError(f"--top must not be negative, but is {arguments.top}")
    model = load(arguments.model)
    strongest = list(_strongest(model, arguments.top))
    facts = {
        "classes": list(map(plain_label, label_tuple(model.classes))),
        "link": model.link,
        "n_features": model.n_features,
        "features": _features(model),
        "basis": None if model.basis is None else _settings(model.basis),
        "intercept": model.intercept.tolist(),
        "threshold": np.asarray(model.threshold).tolist(),
        "costs": None if model.costs is None else model.costs.tolist(),
        "training": model.training,
    }
    if arguments.json:
        facts["top_features"] = [
            side | {"features": [{"name": name, "weight": weight} for name, weight in pairs]}
            for side, _, pairs in strongest
        ]
        show(json.dumps(_strict(facts)))
        return
    show(aligned(list(_outline(facts)), left=2))
    for _, name, pairs in strongest:
        if pairs:
            lines = (f"{weight:12.4g}  {printable(feature)}" for feature, weight in pairs)
            show("\n".join([f"\nstrongest for {printable(name)}", *lines]))


def _strongest(model: Model, n: int) -> Iterator[tuple[dict[str, Any], str, list[Any]]]:
    """Each side that a feature may speak for, as JSON and in words, and those that do."""
    if not len(model.classes):  # its one score has two sides, like that of two classes
        model = replace(model, classes=np.array(["a lower score", "a higher score"]), link="margin")
    sides = list(zip(label_tuple(model.classes), class_names(model), strict=True))
    if LINKS[model.link].scores != "pairs":
        for label, name in sides:
            yield {"label": plain_label(label)}, name, model.top_features(n, label)
    elif n:
        for (label, name), (rival, other) in permutations(sides, 2):
            side = {"label": plain_label(label), "rival": plain_label(rival)}
            yield side, f"{name} against {other}", model.top_features(n, (label, rival))


def _features(model: Model) -> dict[str, Any]:
    if model.features is not None:
        return _settings(model.features)
    names = model.feature_names
    return {"kind": "matrix", "columns": None if names is None else names.tolist()}


def _settings(features: Any) -> dict[str, Any]:
    settings, _, parts = features.state()
    inner = {"parts": list(map(_settings, parts))} if parts else {}
    return {"kind": features.kind, **settings, **inner}


def _outline(facts: dict[str, Any], indent: str = "") -> Iterator[tuple[str, str]]:
    """The facts that are set, with those within another indented."""
    for name, fact in facts.items():
        if isinstance(fact, list) and name == "fields":  # of a table
            fact = {field["name"]: field["kind"] for field in fact}
        elif isinstance(fact, list) and name == "parts":  # its texts all have the same settings
            name, fact = "texts", next((part for part in fact if part["kind"] == "text"), None)
        if isinstance(fact, dict):
            if inner := list(_outline(fact, indent + "  ")):
                yield from [(indent + name, ""), *inner]
        elif fact is not None and (text := _brief(fact)):
            yield indent + name, text[:WIDEST_VALUE] + "..." * (len(text) > WIDEST_VALUE)


def _brief(fact: Any) -> str:
    if isinstance(fact, list | tuple):
        return ", ".join(map(_brief, fact[:WIDEST_VALUE]))
    return f"{fact:.7g}" if isinstance(fact, float) else str(fact)


def _strict(fact: Any) -> Any:
    """JSON has no infinity, which C and the gap may be, so it becomes the string "inf"."""
    if isinstance(fact, dict):
        return {name: _strict(value) for name, value in fact.items()}
    if isinstance(fact, list):
        return list(map(_strict, fact))
    return str(fact) if isinstance(fact, float) and not math.isfinite(fact) else fact
