"""`fastmaxent train`: files to a saved model."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from importlib import import_module
from typing import Any

from fastmaxent.cli import fit_options, recipes
from fastmaxent.cli.arguments import CHECKPOINT_SECONDS, COLUMNS, add_data_arguments
from fastmaxent.cli.labels import lookalikes
from fastmaxent.cli.outputs import check_output
from fastmaxent.cli.terminal import say, show
from fastmaxent.core.display import printable
from fastmaxent.online.settings import METHODS, OnlineParameters

OFFLINE_ONLY = (
    *(name for name in fit_options.NAMES if name not in ("alpha", "l1_ratio", "fit_intercept")),
    *("min_count", "multilabel", "candidates", "summary", "robust", "level", "reference"),
)
ONLINE_ONLY = "method", "learning_rate", "epochs", "checkpoint", "checkpoint_every", "start_from"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to save")
    models: Any = {"choices": fit_options.MODELS, "default": "logistic", "metavar": "NAME"}
    meaning = f"{', '.join(fit_options.MODELS)} (default: logistic)"
    parser.add_argument("--model", **models, help=meaning)
    data = add_data_arguments(parser)
    data.add_argument("--categorical", **COLUMNS, help="columns whose numbers are codes")
    meaning = "a row has any number of labels"
    data.add_argument("--multilabel", action="store_true", default=SUPPRESS, help=meaning)
    recipes.add_arguments(parser.add_argument_group("features", argument_default=SUPPRESS))
    fit_options.add_arguments(parser)
    add = parser.add_argument_group("summary", argument_default=SUPPRESS).add_argument
    add("--summary", action="store_true", help="print the coefficients; with -C inf, their tests")
    add("--robust", action="store_true", help="sandwich standard errors")
    add("--level", type=_level, metavar="P", help="of the intervals (default: 0.95)")
    add("--reference", metavar="LABEL", help="the class that the others are set against")
    _add_online_arguments(parser.add_argument_group("streams", argument_default=SUPPRESS))


def _add_online_arguments(group: Any) -> None:
    add, usual = group.add_argument, OnlineParameters
    meaning = "learn the rows as they are read, in bounded memory"
    add("--online", action="store_true", default=False, help=meaning)
    add("--method", choices=METHODS, help=f"the update (default: {usual.method})")
    add("--learning-rate", type=float, metavar="R", help="default: the method's own")
    add("--epochs", type=int, metavar="N", help=f"passes over the files (default: {usual.epochs})")
    add("--checkpoint", metavar="FILE", help="keep the progress here, and resume from it")
    meaning = f"between checkpoints, at least (default: {CHECKPOINT_SECONDS:g})"
    add("--checkpoint-every", type=float, metavar="SECONDS", help=meaning)
    add("--start-from", metavar="FILE", help="a checkpoint of earlier data, to learn further")


def run(arguments: Namespace) -> None:
    if arguments.output == "-":
        raise ValueError("a model is saved to a file, not to standard output")
    check_output(arguments.output, arguments.data)
    if arguments.online:
        recipes.refuse([name for name in OFFLINE_ONLY if name in arguments], "--online")
        if arguments.model != "logistic":
            recipes.refuse(["online"], f"--model {arguments.model}")
    else:
        recipes.refuse(
            [name for name in ONLINE_ONLY if name in arguments], "a fit without --online"
        )
    # The other's imports would take time.
    engine = import_module(f"{__package__}.{'online' if arguments.online else 'offline'}")
    model, outcome, warnings, summarise = engine.train(arguments)
    model.save(arguments.output)
    for warning in warnings:
        say(f"warning: {warning}")
    if pair := lookalikes(model.classes):
        say(f"warning: the labels {pair[0]!r} and {pair[1]!r} look alike, but are two classes")
    data = model.training["data"]
    facts = [f"{data['n_rows']:,} rows", f"{model.n_features:,} features"]
    if n_classes := len(model.classes):
        facts.append(f"{n_classes:,} {'labels' if model.link == 'multilabel' else 'classes'}")
    line = ", ".join(filter(None, [*facts, outcome]))
    text = () if arguments.text else data.get("text")
    note = f"; read as text: {', '.join(text)}" if text else ""
    show(printable(f"{arguments.output}: {line}{note}"))
    if summarise is not None:  # last, as a failure here must not cost the model
        show(f"\n{summarise()}")


def _level(text: str) -> float:
    if not 0 < (level := float(text)) < 1:
        raise ArgumentTypeError(f"{text!r} is not between 0 and 1")
    return level
