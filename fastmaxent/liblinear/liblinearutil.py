"""Training and prediction, with the arguments and results of LIBLINEAR's `liblinearutil`."""

from typing import Any

import numpy as np

from fastmaxent.core.atomic import Path
from fastmaxent.core.types import Floats
from fastmaxent.liblinear.data import labels_of, problem, svm_read_problem, table_of, with_bias
from fastmaxent.liblinear.fitting import fit
from fastmaxent.liblinear.flags import Words, parameter, predict_flags, refuse_rest
from fastmaxent.liblinear.metrics import Tally, evaluations
from fastmaxent.liblinear.models import model
from fastmaxent.liblinear.prediction import Predictor, require_probabilities
from fastmaxent.liblinear.scaling import csr_find_scale_param, csr_scale
from fastmaxent.liblinear.solvers import solver_names
from fastmaxent.liblinear.statement import Statement
from fastmaxent.liblinear.validation import validate
from fastmaxent.model import liblinear_file

__all__ = [
    "csr_find_scale_param",
    "csr_scale",
    "evaluations",
    "load_model",
    "model",
    "parameter",
    "predict",
    "problem",
    "save_model",
    "solver_names",
    "svm_read_problem",
    "train",
]


def train(arg1: Any, arg2: Any = None, arg3: Any = None) -> Any:
    """`train(y, x, options)` or `train(problem, options)` returns a model.

    The options are flags, as a string or a list, or a `parameter`. With `-v` the result is the
    accuracy in percent, or a regression's mean squared error. With `-C` it is (C, p, score): of
    classes, p is -1 and the score is the accuracy as a fraction.
    """
    prob, options = (arg1, arg2) if isinstance(arg1, problem) else (problem(arg1, arg2), arg3)
    param = options if isinstance(options, parameter) else parameter(options)
    param.check()
    prob.set_bias(param.bias)
    statement = Statement(prob.y, with_bias(prob.x, param.bias_column), param)
    return validate(statement) if param.has_folds else model(fit(statement))


def predict(
    y: Any, x: Any, m: model, options: Words = ""
) -> tuple[list[float], tuple[float, float, float], list[list[float]]]:
    """The labels, their `evaluations`, and each row's scores or, with `-b 1`, its probabilities.

    `y` may be empty. `-q` hides the summary.
    """
    flags = predict_flags(options)
    refuse_rest(flags.rest)
    if flags.probabilities:
        require_probabilities(m)
    x = table_of(x)
    truth: Floats = labels_of(y, x.shape[0]) if len(y) else np.zeros(x.shape[0])
    predictor = Predictor(m, x)
    labels = predictor.labels()
    values = predictor.probabilities() if flags.probabilities else predictor.scores()
    tally, is_regression = Tally().add(truth, labels), m.is_regression_model()
    if not flags.quiet:
        print(tally.summary(is_regression) + ("" if is_regression else " (classification)"))
    return labels.tolist(), tally.measures, values.tolist()


def save_model(model_file_name: Path, model: model) -> None:
    liblinear_file.write(model_file_name, model.stored)


def load_model(model_file_name: Path) -> model | None:
    """None if there is no such file: that is how scripts learn that they must train."""
    try:
        return model(liblinear_file.read(model_file_name))
    except FileNotFoundError:
        print(f"can't open model file {model_file_name}")
        return None
