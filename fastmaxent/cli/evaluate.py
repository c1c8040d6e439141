"""`fastmaxent evaluate`: the report of `fm.evaluate`, for files."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import closing
from typing import Any

import numpy as np

from fastmaxent.cli.arguments import add_model_arguments, model_of
from fastmaxent.cli.labels import Matcher
from fastmaxent.cli.scoring import Scorer
from fastmaxent.cli.terminal import show
from fastmaxent.core.machine import require_memory


def add_arguments(parser: ArgumentParser) -> None:
    add_model_arguments(parser, weighted=True)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(arguments: Namespace) -> None:
    model = model_of(arguments)
    scorer, matcher = Scorer(model, arguments), Matcher(model.classes)
    truth, chosen, n_rows = [], [], 0
    weights: list[Any] = []
    probabilities: list[Any] = []
    with closing(scorer.batches()) as batches:
        for batch in batches:
            n_rows += len(batch)
            require_memory(16 * n_rows * len(model.classes), f"Evaluating {n_rows:,} rows")
            truth.append(matcher.places(batch))
            weights.append(batch.weights)
            for answers in scorer.answers(batch, probabilities=True):
                chosen.append(answers.chosen)
                probabilities.append(answers.probabilities)
    if not n_rows:
        raise ValueError(f"{', '.join(arguments.data)}: there are no rows to evaluate")

    from fastmaxent.analysis.evaluation import measured  # slow, so faults in the data come first

    report = measured(
        matcher.labels,
        np.concatenate(truth),
        np.concatenate(chosen),
        np.concatenate(probabilities),
        None if arguments.weight is None else np.concatenate(weights),
    )
    show(json.dumps(report.to_dict()) if arguments.json else str(report))
