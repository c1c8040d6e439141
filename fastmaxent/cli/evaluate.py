"""`fastmaxent evaluate`: the report of `fm.evaluate`, for files."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fastmaxent.analysis.goals import Goal
from fastmaxent.analysis.label_sets import mask_of
from fastmaxent.analysis.report import Report
from fastmaxent.cli import figures
from fastmaxent.cli.arguments import add_model_arguments, model_of
from fastmaxent.cli.labels import Matcher, each_label
from fastmaxent.cli.outputs import check_output
from fastmaxent.cli.recipes import refuse
from fastmaxent.cli.scoring import Scorer
from fastmaxent.cli.terminal import show
from fastmaxent.core.atomic import replacing
from fastmaxent.core.display import aligned
from fastmaxent.core.machine import require_memory
from fastmaxent.model.model import Model

PICTURES = ".png", ".svg", ".pdf"


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser, weighted=True)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    meaning = f"also draw it, as {', '.join(PICTURES)}"
    parser.add_argument("--plot", type=_picture, metavar="FILE", help=meaning)
    add = parser.add_mutually_exclusive_group().add_argument
    meaning = "of missing that class (default: 1); finds the threshold of least cost"
    add("--cost", type=_cost, action="append", metavar="LABEL=COST", help=meaning)
    meaning = "finds the threshold of most recall with at least this precision"
    add("--precision", type=float, metavar="P", help=meaning)


def run(arguments: Namespace) -> None:
    if not len((model := model_of(arguments)).classes):
        show(_figures(model, arguments))
        return
    if arguments.plot:  # what can fail does so before the long work
        check_output(arguments.plot, [arguments.model, *arguments.data])
        plot = import_module("fastmaxent.plot.report")
    report = _report(model, arguments)
    if arguments.plot:
        with replacing(arguments.plot) as file:
            plot.save_page(report, file, Path(arguments.plot).suffix[1:].lower())
    show(json.dumps(report.to_dict()) if arguments.json else str(report))


def _figures(model: Model, arguments: Namespace) -> str:
    given = [name for name in ("plot", "cost", "precision") if getattr(arguments, name) is not None]
    refuse(given, f"a model with the {model.link} link")
    measure = figures.of_candidates if model.link == "candidates" else figures.of_regression
    found = measure(Scorer(model, arguments))
    if arguments.json:
        return json.dumps(found)
    lines = [
        (name.removeprefix("n_").replace("_", " "), format(x, "," if type(x) is int else ".4g"))
        for name, x in found.items()
        if x is not None
    ]
    return aligned(lines, left=1)


def _report(model: Model, arguments: Namespace) -> Report:
    is_multilabel, matcher = model.link == "multilabel", Matcher(model.classes)
    costs = arguments.cost and {matcher.labels[matcher.place(k)]: c for k, c in arguments.cost}
    goal = Goal.of(costs, arguments.precision, model.classes, model.link == "logistic")
    scorer = Scorer(model, arguments)
    places, owners, chosen, n_rows, is_probable = [], [], [], 0, model.has_probabilities
    scores: list[Any] = []
    weights: list[Any] = []
    with closing(scorer.batches()) as batches:
        for batch in batches:
            n_rows += len(batch)
            require_memory(32 * n_rows * len(model.classes), f"Evaluating {n_rows:,} rows")
            weights.append(batch.weights)
            for answers in scorer.answers(batch, is_probable, not is_probable):
                chosen.append(answers.chosen)
                scores.append(answers.probabilities if is_probable else answers.scores)
            if is_multilabel:
                first = n_rows - len(batch)
                batch, rows = each_label(batch)
                owners.append(first + rows)
            places.append(matcher.places(batch).astype(np.intp))
    if not n_rows:
        raise ValueError(f"{', '.join(arguments.data)}: there are no rows to evaluate")

    from fastmaxent.analysis.evaluation import measured  # slow, so faults in the data come first

    truth = np.concatenate(places)
    if is_multilabel:
        truth = mask_of(np.concatenate(owners), truth, (n_rows, len(matcher.labels)))
    return measured(
        matcher.labels,
        truth,
        np.concatenate(chosen),
        np.concatenate(scores),
        is_probable,
        None if arguments.weight is None else np.concatenate(weights),
        goal,
    )


def _picture(path: str) -> str:
    if Path(path).suffix.lower() not in PICTURES:
        raise ArgumentTypeError(f"{path!r} ends in none of {', '.join(PICTURES)}")
    return path


def _cost(text: str) -> tuple[str, float]:
    try:
        label, cost = text.rsplit("=", 1)
        return label.strip(), float(cost)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not LABEL=COST") from None
