"""Online learning: test log loss beside Vowpal Wabbit and the batch solver, and speed in memory.

    python -m benchmarks.online DATA...

The test rows of `name.npz` are in `name.test.npz`; without that file, a fifth is held out.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit
from sklearn.linear_model import SGDClassifier

import fastmaxent as fm
from benchmarks.data import data_parser, describe, load
from benchmarks.measure import timed
from benchmarks.shapes import Data

METHODS = "adagrad", "ftrl", "sgd"
STRENGTHS = 0.1, 1, 10, 100, 1000
LEAST_PROBABILITY = 1e-15  # for every entrant, as Vowpal Wabbit's file rounds to zero


def split(source: str, fraction: float) -> tuple[Data, Data]:
    """Training rows, in the one shuffled order that every entrant gets, and test rows."""
    X, y = load(source, fraction)
    order = np.random.default_rng(0).permutation(len(y))
    tests = Path(source).with_suffix(".test.npz")
    if not tests.exists():
        held, order = np.split(order, [len(y) // 5])
        return (X[order], y[order]), (X[held], y[held])
    with np.load(source) as train, np.load(tests) as test:
        classes, labels = np.unique(train["y"]), test["y"]
    known = np.isin(labels, classes)
    return (X[order], y[order]), (load(str(tests))[0][known], classes.searchsorted(labels[known]))


def log_loss(probabilities: Any, y: Any) -> float:
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], LEAST_PROBABILITY)).mean()


def loss_of(fitted: Any, test: Data) -> float:
    return log_loss(fitted.predict_proba(test[0]), test[1])


def vowpal_wabbit_loss(train: Data, test: Data) -> float:
    """One pass under its defaults, with the logistic loss and enough bits for no collision."""
    n_classes = train[1].max() + 1
    bits = int(train[0].shape[1]).bit_length() + int(n_classes - 1).bit_length()
    many = ["--oaa", str(n_classes), "--probabilities"] if n_classes > 2 else []
    with tempfile.TemporaryDirectory() as folder:
        for name, (X, y) in ("train", train), ("test", test):
            path = Path(folder, name)
            fm.write_svmlight(path, sp.csr_matrix(X), y + 1 if many else 2 * y - 1)
            lines = (line.partition(b" ") for line in path.read_bytes().splitlines())
            path.write_bytes(b"".join(b"%b | %b\n" % (label, row) for label, _, row in lines))
        command = [sys.executable, "-m", "vowpalwabbit", "--quiet", "--loss_function", "logistic"]
        for words in (
            ["-d", "train", "-b", str(max(bits, 18)), "-f", "model", *many],
            ["-d", "test", "-t", "-i", "model", "-p", "out", *many[2:]],
        ):
            subprocess.run(command + words, cwd=folder, check=True)
        numbers = np.array(Path(folder, "out").read_text().replace(":", " ").split(), float)
    if many:
        return log_loss(numbers[1::2].reshape(-1, n_classes), test[1])
    return log_loss(expit(np.outer(numbers, [-1, 1])), test[1])


def report_losses(train: Data, test: Data, given_C: float) -> None:
    def online(**parameters: Any) -> str:
        losses = []
        for method in METHODS:
            estimator = fm.OnlineLogisticRegression(method, **parameters)
            learn = estimator.fit if "epochs" in parameters else estimator.partial_fit
            losses.append(f"{method} {loss_of(learn(*train), test):.4f}")
        return ", ".join(losses)

    peer = f"{vowpal_wabbit_loss(train, test):.4f}" if find_spec("vowpalwabbit") else "is missing"
    print(f"  one pass: {online()}; Vowpal Wabbit {peer}")
    strengths = {*STRENGTHS, given_C}
    batch = {C: loss_of(fm.LogisticRegression(C, tol=1e-3).fit(*train), test) for C in strengths}
    best = min(batch, key=batch.__getitem__)
    print(f"  ten passes, defaults: {online(epochs=10)}; batch {batch[1]:.4f}")
    for C in dict.fromkeys([given_C, best]):
        same = online(epochs=10, alpha=1 / (C * len(train[1])))
        print(f"  ten passes, C={C}{' (the best)' * (best == C)}: {same}; batch {batch[C]:.4f}")


def report_speed(train: Data, repeats: int) -> None:
    """`fit`, so each entrant checks its input, shuffles, and ends with a model."""
    peer = SGDClassifier("log_loss", max_iter=1, tol=None, random_state=0)
    entrants: dict[str, Callable[[], object]] = {"SGDClassifier": partial(peer.fit, *train)}
    for method in METHODS:
        entrants[method] = lambda method=method: (
            fm.OnlineLogisticRegression(method, n_jobs=1).fit(*train).model_
        )
    best = dict.fromkeys(entrants, np.inf)
    for _ in range(repeats):
        for name, run in entrants.items():
            best[name] = min(best[name], timed(run)[0])
    for name, seconds in best.items():
        print(f"  {name:14}{seconds * 1e3:9.1f} ms{best['SGDClassifier'] / seconds:7.1f}x")


def main(arguments: list[str] | None = None) -> int:
    parser = data_parser(__doc__, nargs="+")
    parser.add_argument("--only", choices=["loss", "speed"])
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args(arguments)
    for source in given.data:
        train, test = split(source, given.fraction)
        print(describe(source, *train))
        if given.only != "speed":
            report_losses(train, test, given.C)
        if given.only != "loss":
            report_speed(train, given.repeats)
    return 0


if __name__ == "__main__":
    sys.exit(main())
