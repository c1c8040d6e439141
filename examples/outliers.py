"""Least squares punishes rows for being too right, so far ones move its boundary.

python examples/outliers.py [PICTURE]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import fastmaxent as fm

CLASSIFIERS = {
    "Least squares": (fm.LeastSquaresClassifier(), {"color": "#cc3311"}),
    "Logistic regression": (fm.LogisticRegression(), {"color": "black", "linestyle": "--"}),
}


def main(picture: str = "outliers.png") -> dict[str, list[float]]:
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 1], [60, 60, 25])
    X = np.repeat([[-1, 1], [1, -1], [10, -7]], [60, 60, 25], axis=0)
    X = X + rng.multivariate_normal([0, 0], [[1, 0.55], [0.55, 1]], len(y))
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    accuracies: dict[str, list[float]] = {name: [] for name in CLASSIFIERS}
    cases = (120, "Two classes"), (145, "With outliers, on their own side")
    for axes, (size, title) in zip(figure.subplots(1, 2), cases, strict=True):
        axes.scatter(*X[:size].T, s=12, c=np.where(y[:size], "#e69f00", "#0072b2"))
        for name, (classifier, style) in CLASSIFIERS.items():
            accuracies[name].append(classifier.fit(X[:size], y[:size]).score(X[:size], y[:size]))
            w, b = classifier.coef_[0], classifier.intercept_[0]
            label = f"{name}: {accuracies[name][-1]:.0%} right"
            axes.axline(-b * w / (w @ w), slope=-w[0] / w[1], label=label, **style)
        axes.set(title=title, xlim=(-5, 13), ylim=(-10, 5), aspect="equal")
        axes.legend(loc="lower left")
    figure.savefig(picture)
    return accuracies


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
