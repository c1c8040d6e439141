"""What the pictures share."""

from typing import Any

from matplotlib.axes import Axes

from fastmaxent.core.display import printable
from fastmaxent.model.model import Model

LONGEST_NAME = 32


def axis(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # which chooses a backend, so it waits until it is needed

        _, ax = pyplot.subplots(layout="constrained")
    return ax


def literal(name: object) -> str:
    """A user's name as a label. Between two dollars, matplotlib would read a formula."""
    text = printable(name)
    text = text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 13]}…{text[-12:]}"
    return text.replace("$", r"\$")


def feature_label(feature: object) -> str:
    """A column without a name is x0, x1, ..."""
    return literal(feature) if isinstance(feature, str) else f"x{feature}"


def weight_label(label: object) -> str:
    """A model of candidates has no classes."""
    return "weight" if label is None else f"weight for {literal(label)}"


def model_of(fitted: Any) -> Model:
    if not isinstance(model := getattr(fitted, "model_", fitted), Model):
        raise TypeError(f"Expected a Model or a fitted fastmaxent estimator, not {fitted!r}.")
    return model
