"""`fastmaxent train` without `--online`: holds all the rows, and finds the optimum."""

from argparse import Namespace
from contextlib import ExitStack
from dataclasses import asdict, fields, replace
from typing import Any

from fastmaxent.cli import doubts, recipes
from fastmaxent.cli.arguments import request_of
from fastmaxent.cli.labels import Matcher, learned
from fastmaxent.cli.terminal import is_watched
from fastmaxent.cli.training_data import Trained, TrainingData
from fastmaxent.core.types import Array
from fastmaxent.io.batch import objects
from fastmaxent.training.driver import Status
from fastmaxent.training.fit import fit
from fastmaxent.training.parameters import Parameters, recorded_model

WARNINGS = {
    Status.OUT_OF_STEPS: "the fit reached --max-iter with a gap of {gap:.2g}; raise it or --tol",
    Status.STALLED: "the fit could not get below a gap of {gap:.2g}; raise --tol or lower -C",
    Status.SEPARATED: (
        "the data show separation, so without a penalty the size of the weights is arbitrary; "
        "give a finite -C"
    ),
}


def train(arguments: Namespace) -> Trained:
    given = {f.name: getattr(arguments, f.name) for f in fields(Parameters) if f.name in arguments}
    class_weights = given.pop("class_weight", None)
    parameters = Parameters(**given)
    options = parameters.options(parameters.random_state)  # checks them before the data is read
    recipes.check(arguments)
    data = TrainingData(arguments, request_of(arguments, remembered={}))
    with ExitStack() as stack:
        batch = data.whole(stack)
        y, spellings = learned(batch, declared=data.format == "fasttext")
        recipe, X, text = recipes.chosen(arguments, batch)
        class_weight = class_weights and _by_class(class_weights, y)
        options = replace(options, class_weight=class_weight, verbose=is_watched())
        with batch.placing_errors():
            result = fit(X, y, batch.weights, options, features=recipe)
    recorded = asdict(replace(parameters, class_weight=class_weight))
    record = data.record(len(y), spellings, text)
    model = recorded_model(result, "LogisticRegression", recorded, data=record)
    gap = result.history[-1].gap
    warnings = [WARNINGS[result.status].format(gap=gap)] if result.status in WARNINGS else []
    warnings += doubts.warnings(X, model.features, arguments.categorical)
    return Trained(model, f"gap {gap:.1e}", warnings)


def _by_class(given: list[Any], y: Array) -> Any:
    if given == [None]:
        return "balanced"
    if None in given:
        raise ValueError("--class-weight is either balanced or weights of labels, not both")
    classes = list(dict.fromkeys(y.tolist()))
    matcher = Matcher(objects(classes))
    for label, _ in given:
        if matcher.place(label) >= len(classes):
            raise ValueError(f"--class-weight names {label!r}, but the labels are {classes[:20]}")
    return {classes[matcher.place(label)]: weight for label, weight in given}
