"""`fastmaxent train`: files to a saved model, without scikit-learn."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from importlib import import_module
from typing import Any

from fastmaxent.cli import recipes
from fastmaxent.cli.arguments import CHECKPOINT_SECONDS, COLUMNS, add_data_arguments
from fastmaxent.cli.labels import lookalikes
from fastmaxent.cli.outputs import check_output
from fastmaxent.cli.terminal import say, show
from fastmaxent.core.display import printable
from fastmaxent.online.settings import METHODS, OnlineParameters
from fastmaxent.training.options import SOLVER_NAMES
from fastmaxent.training.parameters import Parameters

OFFLINE_ONLY = (
    *("C", "class_weight", "standardize", "solver", "tol", "max_iter", "random_state"),
    "min_count",
)
ONLINE_ONLY = "method", "learning_rate", "epochs", "checkpoint", "checkpoint_every", "start_from"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to save")
    data = add_data_arguments(parser)
    data.add_argument("--categorical", **COLUMNS, help="columns whose numbers are codes")
    recipes.add_arguments(parser.add_argument_group("features", argument_default=SUPPRESS))
    group = parser.add_argument_group("fit", argument_default=SUPPRESS)

    def add(option: str, meaning: str, **how: Any) -> None:
        default = getattr(Parameters, option.lstrip("-").replace("-", "_"))
        meaning += "" if default is None else f" (default: {default})"
        group.add_argument(option, help=meaning, **how)

    add("-C", "the weight of the loss against the penalty; inf for none", type=float)
    add("--alpha", "the penalty's strength per row, instead of -C", type=float)
    add("--l1-ratio", "0 is L2, 1 is L1, and between is the elastic net", type=float, metavar="R")
    add("--fit-intercept", "add an intercept", action=BooleanOptionalAction)
    each = {"type": _class_weight, "action": "append", "metavar": "balanced|LABEL=WEIGHT"}
    add("--class-weight", "multiplies the rows' weights; repeat it for several labels", **each)
    add("--standardize", "penalise all columns on a common scale", action="store_true")
    add("--solver", "each finds the same optimum", choices=SOLVER_NAMES)
    add("--tol", "the objective is proven within this share of the optimum", type=float)
    add("--max-iter", "the most steps", type=int, metavar="N")
    add("--random-state", "seeds the order of rows and columns", type=int, metavar="SEED")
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
    else:
        recipes.refuse(
            [name for name in ONLINE_ONLY if name in arguments], "a fit without --online"
        )
    # The other's imports would take time.
    engine = import_module(f"{__package__}.{'online' if arguments.online else 'offline'}")
    model, outcome, warnings = engine.train(arguments)
    model.save(arguments.output)
    for warning in warnings:
        say(f"warning: {warning}")
    if pair := lookalikes(model.classes):
        say(f"warning: the labels {pair[0]!r} and {pair[1]!r} look alike, but are two classes")
    data = model.training["data"]
    size = f"{data['n_rows']:,} rows, {model.n_features:,} features, {len(model.classes):,} classes"
    text = () if arguments.text else data.get("text")
    note = f"; read as text: {', '.join(text)}" if text else ""
    show(printable(f"{arguments.output}: {size}, {outcome}{note}"))


def _class_weight(text: str) -> tuple[str, float] | None:
    """None for "balanced"."""
    if text == "balanced":
        return None
    try:
        label, weight = text.rsplit("=", 1)
        return label.strip(), float(weight)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is neither balanced nor LABEL=WEIGHT") from None
