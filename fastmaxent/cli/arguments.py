"""The options that several subcommands share."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Mapping
from typing import Any

from fastmaxent.cli.reading import DEFAULT_GROUP, DEFAULT_TARGET, Request
from fastmaxent.core.machine import thread_count
from fastmaxent.io.formats import FORMATS
from fastmaxent.model.model import Model, load

CHECKPOINT_SECONDS = 60.0
COLUMNS: dict[str, Any] = {
    "metavar": "COLUMN,...",
    "action": "extend",
    "type": lambda text: [name.strip() for name in text.split(",")] if "," in text else [text],
    "default": [],
}


def option(name: str) -> str:
    return ("-" if len(name) == 1 else "--") + name.replace("_", "-")


def add_data_arguments(parser: ArgumentParser, weighted: bool = True) -> Any:
    """Returns their group, for a subcommand's own."""
    parser.add_argument(
        "data", nargs="+", metavar="DATA", help="a file, plain or compressed, or - for stdin"
    )
    parser.add_argument("--n-jobs", type=int, metavar="N", help="threads (default: every core)")
    group = parser.add_argument_group("data")
    add = group.add_argument
    add("--format", choices=FORMATS, help="default: by the extension, or else the first line")
    add(
        "--target",
        metavar="COLUMN",
        help=f"the labels (default: as in training, or {DEFAULT_TARGET})",
    )
    add("--text", **COLUMNS, help="columns of free text")
    add("--ignore", **COLUMNS, help="columns that are not features")
    if weighted:
        add("--weight", metavar="COLUMN", help="the weights of the rows")
    add(
        "--zero-based",
        action=BooleanOptionalAction,
        help="an svmlight index is its column (the default), or its column plus 1",
    )
    meaning = "the rows of a group compete, and a label says how often its row was chosen"
    add("--candidates", action="store_true", default=SUPPRESS, help=meaning)
    meaning = f"of candidates: their groups (default: as in training, or {DEFAULT_GROUP})"
    add("--group", metavar="COLUMN", help=meaning)
    return group


def request_of(arguments: Namespace, remembered: Mapping[str, Any]) -> Request:
    """What the options say, and where they are silent, what a model has `remembered`."""
    if arguments.data.count("-") > 1:
        raise ValueError("standard input can be read only once")
    if arguments.group and "candidates" not in arguments:
        raise ValueError("--group needs --candidates")
    zero_based, group = arguments.zero_based, remembered.get("group", DEFAULT_GROUP)
    return Request(
        format=FORMATS.get(arguments.format),
        usual_format=remembered.get("format"),
        n_threads=thread_count(arguments.n_jobs),
        target=arguments.target or remembered.get("target", DEFAULT_TARGET),
        weight=getattr(arguments, "weight", None),
        zero_based=remembered.get("zero_based", True) if zero_based is None else zero_based,
        ignore=arguments.ignore,
        group=arguments.group or group if "candidates" in arguments else None,
    )


def add_model_arguments(parser: ArgumentParser, weighted: bool) -> None:
    """A saved model, and data for it."""
    parser.add_argument("model", metavar="MODEL")
    add_data_arguments(parser, weighted)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="P",
        help="of two classes, choose the second from this probability up; likewise each label",
    )


def model_of(arguments: Namespace) -> Model:
    model, threshold = load(arguments.model), arguments.threshold
    if model.link == "candidates":
        arguments.candidates = True
    elif "candidates" in arguments:
        raise ValueError(f"--candidates does not apply to a model with the {model.link} link")
    if threshold is not None and not (model.has_probabilities and len(model.classes)):
        raise ValueError(f"--threshold does not apply to a model with the {model.link} link")
    return model if threshold is None else model.with_decision(threshold=threshold)
