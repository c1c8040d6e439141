"""The options of a fit. Each has the name of an estimator's parameter, and its default."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from typing import Any

from fastmaxent.cli.arguments import option
from fastmaxent.cli.labels import Matcher
from fastmaxent.core.types import Array
from fastmaxent.io.batch import objects
from fastmaxent.training.options import REDUCTIONS, SOLVER_NAMES
from fastmaxent.training.parameters import Parameters

MODELS = {
    "logistic": "LogisticRegression",
    "svm": "LinearSVM",
    "kernel-logistic": "KernelLogisticRegression",
    "kernel-svm": "KernelSVM",
    "perceptron": "Perceptron",
    "least-squares": "LeastSquaresClassifier",
    "discriminant": "LinearDiscriminant",
    "naive-bayes": "NaiveBayes",
}


def _value(form: str, parse: Callable[[str], Any], **more: Any) -> dict[str, Any]:
    def parsed(text: str) -> Any:
        try:
            return parse(text)
        except ValueError:
            raise ArgumentTypeError(f"{text!r} is not {form.replace('|', ' or ')}") from None

    return {"metavar": form, "type": parsed, **more}


def _number_or(word: str) -> dict[str, Any]:
    return _value(f"NUMBER|{word}", lambda text: text if text == word else float(text))


def _named(text: str) -> tuple[str, float]:
    name, number = text.rsplit("=", 1)
    return name.strip(), float(number)


def _class_weight(text: str) -> tuple[str, float] | None:
    return None if text == "balanced" else _named(text)


def _limits(text: str) -> tuple[str, float, float]:
    name, _, pair = text.rpartition("=")
    low, high = pair.split(",")
    return name.strip(), float(low or "-inf"), float(high or "inf")


def _choice(*words: str) -> dict[str, Any]:
    return {"choices": words}


NUMBER, COUNT = {"type": float, "metavar": "NUMBER"}, {"type": int, "metavar": "N"}
NUMBERS = _value("NUMBER,...", lambda text: list(map(float, text.split(","))))
FLAG, SWITCH = {"action": "store_true"}, {"action": BooleanOptionalAction}
GROUPS: dict[str, dict[str, tuple[str, dict[str, Any]]]] = {
    "fit (the defaults are those of --model logistic)": {
        "C": ("the weight of the loss against the penalty; inf for none", NUMBER),
        "alpha": ("the penalty's strength per row, instead of -C; naive Bayes's smoothing", NUMBER),
        "l1_ratio": ("0 is L2, 1 is L1, and between is the elastic net", NUMBER),
        "fit_intercept": ("add an intercept", SWITCH),
        "class_weight": (
            "multiplies the rows' weights; repeat it for several labels",
            _value("balanced|LABEL=WEIGHT", _class_weight, action="append"),
        ),
        "standardize": ("penalise all columns on a common scale", FLAG),
        "multiclass": ("of three classes up", _choice("softmax", *REDUCTIONS, "crammer_singer")),
        "solver": ("each finds the same optimum", _choice(*SOLVER_NAMES)),
        "tol": ("the objective is proven within this share of the optimum", NUMBER),
        "max_iter": ("the most steps, or a perceptron's passes", COUNT),
        "random_state": ("seeds the order of rows and columns", COUNT),
    },
    "other penalties": {
        "penalty_factor": (
            "multiplies a feature's penalty, and 0 frees it; repeat it for several",
            _value("NAME=FACTOR", _named, action="append"),
        ),
        "bounds": (
            "limits on all weights, or a feature's; an empty side has none",
            _value("[NAME=]LOW,HIGH", _limits, action="append"),
        ),
        "grouped": ("a feature leaves all the classes together", FLAG),
        "p_norm": ("penalise the sum of this power of the weights' sizes", NUMBER),
        "max_nonzero": ("the most weights that are not zero", COUNT),
    },
    "cross-validation": {
        "cv": ("choose -C with so many folds", COUNT),
        "Cs": ("the values to try (default: from the data)", NUMBERS),
        "l1_ratios": ("values of --l1-ratio to try", NUMBERS),
        "scoring": ("a scikit-learn scorer (default: neg_log_loss)", {"metavar": "NAME"}),
        "one_standard_error": ("the smallest C that is about as good as the best", FLAG),
    },
    "other models": {
        "loss": ("of svm", _choice("squared_hinge", "hinge")),
        "kernel": ("of kernel-*", _choice("gaussian", "exponential", "polynomial", "linear")),
        "gamma": ("of a kernel: multiplies distances or products", _number_or("scale")),
        "degree": ("of a polynomial kernel", COUNT),
        "coef0": ("of a polynomial kernel: its constant", NUMBER),
        "landmarks": ("of a kernel: the most training rows to compare with", COUNT),
        "average": ("of perceptron: keep the mean of the weights", SWITCH),
        "shuffle": ("of perceptron: a new order in each pass", SWITCH),
        "shrinkage": ("of discriminant: 0 to 1", _number_or("auto")),
        "kind": ("of naive-bayes", _choice("multinomial", "bernoulli", "gaussian")),
        "variances": ("of Gaussian naive Bayes", _choice("class", "shared")),
        "threshold": ("of Bernoulli naive Bayes: a value above it is present", NUMBER),
    },
}
NAMES = [name for group in GROUPS.values() for name in group]
# The options that have a say only beside another, or beside one value of it.
NEEDS = {
    **dict.fromkeys(["Cs", "l1_ratios", "scoring", "one_standard_error"], ("cv", None)),
    **dict.fromkeys(["robust", "level", "reference"], ("summary", None)),
    **dict.fromkeys(["degree", "coef0"], ("kernel", "polynomial")),
    "variances": ("kind", "gaussian"),
    "threshold": ("kind", "bernoulli"),
}


def add_arguments(parser: ArgumentParser) -> None:
    for title, options in GROUPS.items():
        group = parser.add_argument_group(title, argument_default=SUPPRESS)
        for name, (meaning, how) in options.items():
            default = getattr(Parameters, name, None)
            meaning += "" if default is None or default is False else f" (default: {default})"
            group.add_argument(option(name), help=meaning, **how)


def check_needs(arguments: Namespace) -> None:
    for name, (other, value) in NEEDS.items():
        is_met = other in arguments and value in (None, getattr(arguments, other))
        if name in arguments and not is_met:
            raise ValueError(f"{option(name)} needs {option(other)} {value or ''}".rstrip())
    if "gamma" in arguments and getattr(arguments, "kernel", None) == "linear":
        raise ValueError("--gamma does not apply to --kernel linear")


def by_class(given: list[Any], y: Array) -> Any:
    """`class_weight`, from the values of its option."""
    if given == [None]:
        return "balanced"
    if None in given:
        raise ValueError("--class-weight is either balanced or weights of labels, not both")
    return {class_named(label, y, "--class-weight"): weight for label, weight in given}


def class_named(label: str, y: Array, by: str) -> Any:
    classes = list(dict.fromkeys(y.tolist()))
    if (place := Matcher(objects(classes)).place(label)) >= len(classes):
        raise ValueError(f"{by} names {label!r}, but the labels are {classes[:20]}")
    return classes[place]


def by_column(given: dict[str, Any], first_index: int | None) -> dict[str, Any]:
    """`penalty_factor` and `bounds`. With a `first_index`, their names are svmlight's indices."""

    def column(name: str) -> str | int:
        return int(name) - first_index if first_index is not None and name.isdecimal() else name

    found: dict[str, Any] = {}
    if factors := given.get("penalty_factor"):
        found["penalty_factor"] = {column(name): factor for name, factor in factors}
    if bounds := given.get("bounds"):
        names, *sides = zip(*bounds, strict=True)
        if "" in names and len(names) > 1:
            raise ValueError("--bounds is given once for all features, or else for each by name")
        found["bounds"] = tuple(
            dict(zip(map(column, names), side, strict=True)) if all(names) else side[0]
            for side in sides
        )
    return found
