"""Fast, certified maximum-entropy (logistic regression) models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastmaxent.analysis.evaluation import evaluate
    from fastmaxent.core.config import show_config
    from fastmaxent.estimators.conditional import ConditionalMaxent
    from fastmaxent.estimators.conditional_cv import ConditionalMaxentCV
    from fastmaxent.estimators.cv import LogisticRegressionCV
    from fastmaxent.estimators.discriminant import LinearDiscriminant
    from fastmaxent.estimators.distribution import MaxentDistribution
    from fastmaxent.estimators.features import NamedFeatures, TextFeatures
    from fastmaxent.estimators.kernel_machines import KernelLogisticRegression, KernelSVM
    from fastmaxent.estimators.least_squares import LeastSquaresClassifier
    from fastmaxent.estimators.logistic import LogisticRegression
    from fastmaxent.estimators.naive_bayes import NaiveBayes
    from fastmaxent.estimators.online import OnlineLogisticRegression
    from fastmaxent.estimators.path import regularization_path
    from fastmaxent.estimators.perceptron import Perceptron
    from fastmaxent.estimators.svm import LinearSVM
    from fastmaxent.estimators.table_features import TableFeatures
    from fastmaxent.io.files import InputError
    from fastmaxent.io.svmlight import read_svmlight
    from fastmaxent.io.svmlight_writer import write_svmlight
    from fastmaxent.model.container import ModelFileError
    from fastmaxent.model.model import Model, load

__version__ = "0.1.0"
__all__ = [
    "ConditionalMaxent",
    "ConditionalMaxentCV",
    "InputError",
    "KernelLogisticRegression",
    "KernelSVM",
    "LeastSquaresClassifier",
    "LinearDiscriminant",
    "LinearSVM",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MaxentDistribution",
    "Model",
    "ModelFileError",
    "NaiveBayes",
    "NamedFeatures",
    "OnlineLogisticRegression",
    "Perceptron",
    "TableFeatures",
    "TextFeatures",
    "evaluate",
    "load",
    "read_svmlight",
    "regularization_path",
    "show_config",
    "write_svmlight",
]

# Names load on first use, so that predicting never pays for importing scikit-learn.
_HOMES = {
    "ConditionalMaxent": "estimators.conditional",
    "ConditionalMaxentCV": "estimators.conditional_cv",
    "InputError": "io.files",
    "KernelLogisticRegression": "estimators.kernel_machines",
    "KernelSVM": "estimators.kernel_machines",
    "LeastSquaresClassifier": "estimators.least_squares",
    "LinearDiscriminant": "estimators.discriminant",
    "LinearSVM": "estimators.svm",
    "LogisticRegression": "estimators.logistic",
    "LogisticRegressionCV": "estimators.cv",
    "MaxentDistribution": "estimators.distribution",
    "Model": "model.model",
    "ModelFileError": "model.container",
    "NaiveBayes": "estimators.naive_bayes",
    "NamedFeatures": "estimators.features",
    "OnlineLogisticRegression": "estimators.online",
    "Perceptron": "estimators.perceptron",
    "TableFeatures": "estimators.table_features",
    "TextFeatures": "estimators.features",
    "evaluate": "analysis.evaluation",
    "load": "model.model",
    "read_svmlight": "io.svmlight",
    "regularization_path": "estimators.path",
    "show_config": "core.config",
    "write_svmlight": "io.svmlight_writer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
