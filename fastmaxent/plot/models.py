"""Pictures of a trained model."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from fastmaxent.core.types import Array, Floats
from fastmaxent.model import links
from fastmaxent.model.decisions import label_tuple
from fastmaxent.plot.canvas import axis, feature_label, literal, model_of, weight_label
from fastmaxent.training.labels import label_array

GRID, MARGIN = 300, 0.08
PALEST, DEEPEST = 0.08, 0.5  # the opacity of a region, from a toss-up to certainty
LONGEST_LEGEND = 12


def top_features(model: Any, n: int = 10, label: Any = None, *, ax: Axes | None = None) -> Axes:
    """Bars for the `n` weights that speak most for `label`. Of two classes, `n` for each."""
    model = model_of(model)
    label = links.side(model.link, model.classes, label)[0]
    sides = [(label, model.top_features(n, label))]
    if len(model.classes) == 2 and model.link != "multilabel":
        (other,) = (known for known in label_tuple(model.classes) if known != label)
        sides.append((other, [(name, -size) for name, size in model.top_features(n, other)[::-1]]))
    ax = axis(ax)
    bars = [(*bar, colour) for colour, (_, side) in enumerate(sides) for bar in side]
    colours = ["C1", "C0"]  # as the classes have in `decision_surface`
    ax.barh(range(len(bars)), [bar[1] for bar in bars], color=[colours[bar[2]] for bar in bars])
    ax.set_yticks(range(len(bars)), [feature_label(bar[0]) for bar in bars])
    ax.set_ylim(len(bars), -1)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel(weight_label(label))
    if len(sides) == 2:
        names = [literal(side[0]) for side in sides]
        ax.legend([Patch(color=colour) for colour in colours], names, loc="lower right")
    return ax


def decision_surface(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The predicted class over the plane of X's two columns, deeper where it is more probable.

    model : a Model or any fitted classifier. With `y`, the rows are coloured by their labels.
    """
    points = _plane(X)
    classes = label_tuple(
        np.asarray(model.classes if hasattr(model, "classes") else model.classes_)
    )
    reach = np.where(np.ptp(points, axis=0) > 0, MARGIN * np.ptp(points, axis=0), 1)
    low, high = points.min(axis=0) - reach, points.max(axis=0) + reach
    across, up = np.meshgrid(*np.linspace(low, high, GRID).T)
    grid = np.column_stack([across.ravel(), up.ravel()])
    if hasattr(X, "columns"):  # the model may find its columns by name
        grid = type(X)(dict(zip(X.columns, grid.T, strict=True)))
    if (predicted := model.predict(grid)).ndim != 1 or not classes:
        raise ValueError("A decision surface needs a model that gives each row one class.")

    chosen, colours = _places(predicted, classes), _palette(len(classes))
    image = colours[chosen]
    image[:, 3] = PALEST + (DEEPEST - PALEST) * _sureness(model, grid)
    ax = axis(ax)
    extent = low[0], high[0], low[1], high[1]
    ax.imshow(image.reshape(GRID, GRID, 4), extent=extent, origin="lower", aspect="auto")
    for region in (chosen.reshape(GRID, GRID) == k for k in np.unique(chosen)[1:]):
        ax.contour(across, up, region, [0.5], colors="dimgrey", linewidths=0.7)
    if y is not None:
        places = _places(label_array(y, len(points)), classes)
        ax.scatter(
            points[:, 0], points[:, 1], 16, colours[places], edgecolors="white", linewidths=0.4
        )
    names = list(getattr(X, "columns", range(2)))
    ax.set(xlabel=feature_label(names[0]), ylabel=feature_label(names[1]))
    if len(classes) <= LONGEST_LEGEND:
        handles = [Patch(color=colour) for colour in colours[:-1]]
        ax.legend(handles, list(map(literal, classes)), loc="upper right")
    return ax


def _plane(X: Any) -> Floats:
    points = np.asarray(X.toarray() if hasattr(X, "toarray") and X.shape[1] == 2 else X)
    if points.shape[1:] != (2,) or not len(points):
        raise ValueError(f"A decision surface needs rows of two columns, not {np.shape(X)}.")
    points = points.astype(np.float64)
    for row, column in np.argwhere(~np.isfinite(points))[:1]:
        raise ValueError(f"X has {points[row, column]} in row {row}, which cannot be drawn.")
    return points


def _places(labels: Array, classes: tuple[Any, ...]) -> Array:
    """-1 for a label that is no class."""
    places = {label: place for place, label in enumerate(classes)}
    return np.array([places.get(label, -1) for label in label_tuple(labels)])


def _palette(n_classes: int) -> Floats:
    """RGBA for each class, and then black."""
    if n_classes <= colormaps["tab10"].N:
        colours = colormaps["tab10"](np.arange(n_classes))
    else:
        colours = colormaps["turbo"](np.linspace(0, 1, n_classes))
    return np.vstack([colours, (0, 0, 0, 1)])


def _sureness(model: Any, grid: Any) -> Floats | float:
    """From 0, where all classes are as probable, to 1."""
    own = getattr(model, "model_", model)
    if not getattr(own, "has_probabilities", hasattr(model, "predict_proba")):
        return 0.5
    probabilities = model.predict_proba(grid)
    chance = 1 / probabilities.shape[1]
    return ((probabilities.max(axis=1) - chance) / (1 - chance)).clip(0, 1)
