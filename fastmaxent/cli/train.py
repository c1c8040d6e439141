"""`fastmaxent train`: files to a saved model, without scikit-learn."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from contextlib import ExitStack
from dataclasses import asdict, fields, replace
from typing import Any

from fastmaxent.cli import doubts, recipes
from fastmaxent.cli.arguments import COLUMNS, add_data_arguments, request_of
from fastmaxent.cli.batch import objects
from fastmaxent.cli.labels import Matcher, learned, lookalikes
from fastmaxent.cli.outputs import check_output
from fastmaxent.cli.terminal import is_watched, say, show
from fastmaxent.cli.training_data import read_all
from fastmaxent.core.display import printable
from fastmaxent.core.types import Array
from fastmaxent.training.driver import Status
from fastmaxent.training.fit import fit
from fastmaxent.training.options import SOLVER_NAMES
from fastmaxent.training.parameters import Parameters, recorded_model

WARNINGS = {
    Status.OUT_OF_STEPS: "the fit reached --max-iter with a gap of {gap:.2g}; raise it or --tol",
    Status.STALLED: "the fit could not get below a gap of {gap:.2g}; raise --tol or lower -C",
    Status.SEPARATED: (
        "the data show separation, so without a penalty the size of the weights is arbitrary; "
        "give a finite -C"
    ),
}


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


def run(arguments: Namespace) -> None:
    if arguments.output == "-":
        raise ValueError("a model is saved to a file, not to standard output")
    check_output(arguments.output, arguments.data)
    given = {f.name: getattr(arguments, f.name) for f in fields(Parameters) if f.name in arguments}
    class_weights = given.pop("class_weight", None)
    parameters = Parameters(**given)
    options = parameters.options(parameters.random_state)  # checks them before the data is read
    recipes.check(arguments)
    with ExitStack() as stack:
        request = request_of(arguments, remembered={})
        batch, file_format = read_all(arguments, request, stack)
        y, spellings = learned(batch, declared=file_format == "fasttext")
        recipe, X, text = recipes.chosen(arguments, batch)
        class_weight = class_weights and _by_class(class_weights, y)
        options = replace(options, class_weight=class_weight, verbose=is_watched())
        with batch.placing_errors():
            result = fit(X, y, batch.weights, options, features=recipe)
    data = {
        "format": file_format,
        "n_rows": len(y),
        "labels": spellings,
        **({"zero_based": request.zero_based} if file_format == "svmlight" else {}),
    }
    if file_format in ("jsonl", "table"):
        data |= {"target": request.target, "text": text, "ignore": request.roles[1:]}
    recorded = asdict(replace(parameters, class_weight=class_weight))
    model = recorded_model(result, "LogisticRegression", recorded, data=data)
    model.save(arguments.output)
    gap = result.history[-1].gap
    if result.status in WARNINGS:
        say(f"warning: {WARNINGS[result.status].format(gap=gap)}")
    if pair := lookalikes(model.classes):
        say(f"warning: the labels {pair[0]!r} and {pair[1]!r} look alike, but are two classes")
    for doubt in doubts.warnings(X, model.features, arguments.categorical):
        say(f"warning: {doubt}")
    size = f"{len(y):,} rows, {model.n_features:,} features, {len(model.classes):,} classes"
    note = f"; read as text: {', '.join(text)}" if text and not arguments.text else ""
    show(printable(f"{arguments.output}: {size}, gap {gap:.1e}{note}"))


def _class_weight(text: str) -> tuple[str, float] | None:
    """None for "balanced"."""
    if text == "balanced":
        return None
    try:
        label, weight = text.rsplit("=", 1)
        return label.strip(), float(weight)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is neither balanced nor LABEL=WEIGHT") from None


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
