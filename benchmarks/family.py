"""Each classifier beside scikit-learn's: the time to fit, and the score on test rows.

    python -m benchmarks.family CASE DATA

The test rows of `name.npz` are in `name.test.npz`; without that file, a fifth is held out.
The case `multilabel` takes such a pair with 0/1 matrices for y, and scores by micro F1.
"""

import argparse
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import scipy.sparse as sp
from sklearn import discriminant_analysis, linear_model, naive_bayes
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.svm import SVC

import fastmaxent as fm
from benchmarks.data import data_parser, read_npz
from benchmarks.measure import best_seconds
from benchmarks.online import split


def liblinear(wrapper: type, C: float) -> Any:
    return wrapper(linear_model.LogisticRegression(C=C, solver="liblinear"), n_jobs=-1)


# From C to our estimator and the peer.
CASES: dict[str, Callable[[float], tuple[Any, Any]]] = {
    "ovr": lambda C: (
        fm.LogisticRegression(C, multiclass="ovr"),
        liblinear(OneVsRestClassifier, C),
    ),
    "ovo": lambda C: (fm.LogisticRegression(C, multiclass="ovo"), liblinear(OneVsOneClassifier, C)),
    "multilabel": lambda C: (fm.LogisticRegression(C), liblinear(OneVsRestClassifier, C)),
    "kernel-svm": lambda C: (fm.KernelSVM(C), SVC(C=C, cache_size=2000)),
    "kernel-logistic": lambda C: (fm.KernelLogisticRegression(C), SVC(C=C, cache_size=2000)),
    "perceptron": lambda _: (fm.Perceptron(), linear_model.Perceptron(n_jobs=-1)),
    "least-squares": lambda C: (
        fm.LeastSquaresClassifier(C),
        linear_model.RidgeClassifier(0.5 / C),
    ),
    "discriminant": lambda _: (
        fm.LinearDiscriminant(),
        discriminant_analysis.LinearDiscriminantAnalysis("lsqr"),  # its fastest solver
    ),
    "multinomial": lambda _: (fm.NaiveBayes(), naive_bayes.MultinomialNB()),
    "bernoulli": lambda _: (fm.NaiveBayes("bernoulli"), naive_bayes.BernoulliNB()),
    "gaussian": lambda _: (fm.NaiveBayes("gaussian"), naive_bayes.GaussianNB()),
}
DENSE_ONLY = "discriminant", "gaussian"  # the peers


def main(argv: Sequence[str] | None = None) -> int:
    cases = argparse.ArgumentParser(add_help=False)
    cases.add_argument("case", choices=CASES)
    parser = argparse.ArgumentParser(
        description=__doc__, parents=[cases, data_parser(None)], conflict_handler="resolve"
    )
    parser.add_argument("--rows", type=int, help="train and test on at most so many")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args(argv)
    if args.case == "multilabel":
        parts = read_npz(args.data), read_npz(str(Path(args.data).with_suffix(".test.npz")))
    else:
        parts = split(args.data, args.fraction)
    (X, y), (new_X, new_y) = ((X[: args.rows], y[: args.rows]) for X, y in parts)
    if args.case in DENSE_ONLY and sp.issparse(X):
        X, new_X = X.toarray(), new_X.toarray()
    print(f"{args.case} on {Path(args.data).name}: {X.shape[0]:,} x {X.shape[1]:,}")
    times = []
    for name, estimator in zip(
        ("fastmaxent", "scikit-learn"), CASES[args.case](args.C), strict=True
    ):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
            times.append(best_seconds(partial(estimator.fit, X, y), args.repeats))
        score = f1_score(new_y, estimator.predict(new_X), average="micro")  # or accuracy: the same
        print(f"  {name:13}{times[-1]:9.4f} s  test score {score:.4f}", flush=True)
    print(f"  {times[1] / times[0]:.2f} times as fast")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
