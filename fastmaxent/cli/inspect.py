"""`fastmaxent inspect`: what a model is, how it was trained, and what it learned."""

import json
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from fastmaxent.analysis.report import plain_label
from fastmaxent.cli.labels import class_names
from fastmaxent.cli.terminal import show
from fastmaxent.core.display import aligned, printable
from fastmaxent.features.protocol import FeatureMap
from fastmaxent.model.decisions import label_tuple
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
    labels = label_tuple(model.classes)
    strongest = [model.top_features(arguments.top, label) for label in labels]
    facts = {
        "classes": list(map(plain_label, labels)),
        "n_features": model.n_features,
        "features": _features(model),
        "intercept": model.intercept.tolist(),
        "threshold": model.threshold,
        "costs": None if model.costs is None else model.costs.tolist(),
        "training": model.training,
    }
    if arguments.json:
        facts["top_features"] = [
            {"label": plain_label(label), "features": [{"name": n, "weight": w} for n, w in pairs]}
            for label, pairs in zip(labels, strongest, strict=True)
        ]
        show(json.dumps(_strict(facts)))
        return
    show(aligned(list(_outline(facts)), left=2))
    for name, pairs in zip(class_names(model), strongest, strict=True):
        if pairs:
            lines = (f"{weight:12.4g}  {printable(feature)}" for feature, weight in pairs)
            show("\n".join([f"\nstrongest for {printable(name)}", *lines]))


def _features(model: Model) -> dict[str, Any]:
    if model.features is not None:
        return _settings(model.features)
    names = model.feature_names
    return {"kind": "matrix", "columns": None if names is None else names.tolist()}


def _settings(features: FeatureMap) -> dict[str, Any]:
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
