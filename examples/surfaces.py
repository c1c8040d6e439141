"""How each classifier divides the plane between three classes.

python examples/surfaces.py [PICTURE]
"""

import sys

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import fastmaxent as fm

COLOURS = ListedColormap(["#0072b2", "#e69f00", "#009e73"])
CLASSIFIERS = [
    fm.LogisticRegression(),
    fm.LinearSVM(),
    fm.Perceptron(),
    fm.LeastSquaresClassifier(),
    fm.LinearDiscriminant(),
    fm.NaiveBayes("gaussian"),
    fm.KernelLogisticRegression(C=10),
    fm.KernelSVM(C=10),
]


def spirals(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % 3
    radii = rng.uniform(0.2, 2, n_rows)
    angles = 2 * np.pi * y / 3 + 1.8 * radii + rng.normal(0, 0.35, n_rows)
    return np.c_[radii * np.cos(angles), radii * np.sin(angles)], y


def main(picture: str = "surfaces.png") -> dict[str, float]:
    (X, y), test = spirals(240, seed=0), spirals(3000, seed=1)
    grid = np.stack(np.meshgrid(*[np.linspace(-2.2, 2.2, 250)] * 2), axis=-1)
    figure, accuracies = Figure(figsize=(11, 6.2), layout="constrained"), {}
    for axes, classifier in zip(figure.subplots(2, 4).flat, CLASSIFIERS, strict=True):
        name = type(classifier).__name__
        accuracies[name] = classifier.fit(X, y).score(*test)
        regions = classifier.predict(grid.reshape(-1, 2)).reshape(grid.shape[:2])
        axes.imshow(regions, COLOURS, alpha=0.25, origin="lower", extent=[-2.2, 2.2] * 2)
        axes.scatter(*X.T, s=9, c=y, cmap=COLOURS)
        axes.set(title=f"{name}\n{accuracies[name]:.0%} of new points", xticks=[], yticks=[])
    figure.savefig(picture)
    return accuracies


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
