"""`fastmaxent train` without `--online`: holds all the rows, and finds the optimum."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastmaxent.cli import doubts, fit_options, labels, recipes
from fastmaxent.cli.arguments import request_of
from fastmaxent.cli.trainers import Labelled, Trainer
from fastmaxent.cli.training_data import Trained, TrainingData
from fastmaxent.io.files import InputError
from fastmaxent.model.model import Model

WARNINGS = {
    "out_of_steps": "the fit reached --max-iter with a gap of {gap:.2g}; raise it or --tol",
    "stalled": "the fit could not get below a gap of {gap:.2g}; raise --tol or lower -C",
    "separated": (
        "the data show separation, so without a penalty the size of the weights is arbitrary; "
        "give a finite -C"
    ),
}
OUTCOMES = {"C": "C {:.4g}", "l1_ratio": "l1 ratio {:g}", "gap": "gap {:.1e}"}


def train(arguments: Namespace) -> Trained:
    trainer = Trainer(arguments)
    recipes.check(arguments)
    request = replace(request_of(arguments, remembered={}), multilabel="multilabel" in arguments)
    data, groups, given = TrainingData(arguments, request), None, trainer.given
    with ExitStack() as stack, _suggesting_multilabel():
        batch, declared = data.whole(stack), data.format == "fasttext"
        y: Any
        spellings: dict[str, str]
        if request.group is not None:
            y, spellings, groups = labels.numbers(batch, least=0), {}, data.groups
        elif request.multilabel:
            y, spellings = labels.learned_sets(batch, declared)
        else:
            y, spellings = labels.learned(batch, declared)
        recipe, X, text = recipes.chosen(arguments, batch)
        if "class_weight" in given:  # of several labels, each is absent or present
            classes = np.arange(2) if request.multilabel else y
            given["class_weight"] = fit_options.by_class(given["class_weight"], classes)
        first_index = int(not request.zero_based) if data.format == "svmlight" else None
        given |= fit_options.by_column(given, first_index)
        rows, summary = (
            Labelled(X, y, batch.weights, groups, recipe),
            _summary_options(arguments, y),
        )
        with batch.placing_errors():
            model, warnings = trainer.fit(rows, data=data.record(len(y), spellings, text))
    facts = model.training
    if facts.get("status") in WARNINGS:
        warnings.append(WARNINGS[facts["status"]].format(**facts))
    warnings += doubts.warnings(X, model.features, arguments.categorical)
    outcomes = [form.format(facts[name]) for name, form in OUTCOMES.items() if name in facts]
    if groups is not None:
        outcomes.insert(0, f"{len(groups):,} groups")
        if n_skipped := np.count_nonzero(groups.totals(groups.arranged(y)) == 0):
            warnings.append(f"groups with no chosen candidate, here {n_skipped:,}, were left out")
    summarise = partial(_summary, model, rows, trainer, summary) if "summary" in arguments else None
    return Trained(model, ", ".join(outcomes), warnings, summarise)


@contextmanager
def _suggesting_multilabel() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not re.search(r"(is|has) several labels|has one label, not .\[", str(error)):
            raise
        raise ValueError(f"{error}; see --multilabel") from error


def _summary_options(arguments: Namespace, y: Any) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in ("robust", "level") if name in arguments}
    if "reference" in arguments:
        given["reference"] = fit_options.class_named(arguments.reference, y, "--reference")
    return given


def _summary(model: Model, rows: Labelled, trainer: Trainer, given: dict[str, Any]) -> str:
    from fastmaxent.analysis import choices, logistic

    X, y, weights, groups, _ = rows
    chosen = {name: model.training[name] for name in ("C", "l1_ratio") if name in model.training}
    options = trainer.options(**chosen)
    if groups is None:
        return str(logistic.summarise(model, X, y, weights, None, options, **given))
    given = {"robust": False, "level": 0.95} | given
    return str(choices.summarise(model, X, y, groups, weights, None, options, **given))
