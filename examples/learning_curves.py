"""Naive Bayes learns from fewer rows, and logistic regression learns more from many.

python examples/learning_curves.py [PICTURE]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import fastmaxent as fm

SIZES = [10, 20, 40, 80, 160, 320, 640, 1280, 2560]
CLASSIFIERS = {
    "Naive Bayes": fm.NaiveBayes("gaussian", variances="shared"),
    "Logistic regression": fm.LogisticRegression(C=100),
}


def draw(n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Ten of the 40 columns share some noise, which naive Bayes counts ten times."""
    y = np.arange(n_rows) % 2
    X = rng.standard_normal((n_rows, 40)) + 0.4 * y[:, None]
    X[:, :10] += 0.8 * rng.standard_normal((n_rows, 1))
    return X, y


def main(picture: str = "learning-curves.png", repeats: int = 30) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    test = draw(5000, rng)
    errors = {name: np.zeros(len(SIZES)) for name in CLASSIFIERS}
    for place, size in repeats * list(enumerate(SIZES)):
        X, y = draw(size, rng)
        for name, classifier in CLASSIFIERS.items():
            errors[name][place] += 100 * (1 - classifier.fit(X, y).score(*test)) / repeats
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    for name, curve in errors.items():
        axes.semilogx(SIZES, curve, "o-", label=name)
    axes.set(xlabel="Training rows", ylabel=f"Test error (%), mean of {repeats} draws")
    axes.legend()
    figure.savefig(picture)
    return errors


if __name__ == "__main__":
    main(*sys.argv[1:2])
