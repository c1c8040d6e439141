"""ConditionalMaxent against NLTK's MaxentClassifier and SciPy's L-BFGS, to the same objective."""

import argparse
import warnings
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize

import fastmaxent as fm
from benchmarks.measure import best_seconds, timed
from examples import attachment


def against_nltk(cases: list[Any], labels: list[str], n_iterations: int) -> None:
    """From dicts to a model, on the same features and without a penalty, which NLTK lacks.

    There is no optimum, so our fit ends at the first step whose loss is below NLTK's last.
    """
    from nltk.classify import MaxentClassifier

    inputs = [dict.fromkeys(attachment.contexts(words), True) for words in cases]
    pairs = list(zip(inputs, labels, strict=True))
    train = partial(MaxentClassifier.train, pairs, trace=0, max_iter=n_iterations)
    their_seconds, peer = timed(train)
    theirs = -sum(np.log(peer.prob_classify(x).prob(label)) for x, label in pairs)

    def fit() -> Any:
        # Like NLTK, it has only the features that were seen with their label.
        seen = {label: set() for label in labels}
        for x, label in pairs:
            seen[label].update(x)
        model = fm.ConditionalMaxent(
            np.inf,
            feature_function=lambda x, label: [label + name for name in x if name in seen[label]],
            callback=lambda step: step.objective <= theirs,
        )
        with warnings.catch_warnings(action="ignore"):  # of separation
            return model.fit(inputs, labels)

    report("NLTK", their_seconds, theirs, best_seconds(fit), fit().objective_)


def ragged(n_groups: int, n_columns: int, seed: int = 0) -> tuple[Any, Any, Any]:
    """2 to 18 candidates a group, each with about 20 indicators whose frequencies follow Zipf."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), rng.integers(2, 19, n_groups))
    bounds = np.append(0, rng.integers(10, 31, len(groups)).cumsum()).astype(np.int32)
    ranks = (n_columns ** rng.random(bounds[-1])).astype(np.int32) - 1
    columns = rng.permutation(n_columns).astype(np.int32)[ranks]
    X = sp.csr_array((np.ones(len(columns)), columns, bounds), (len(groups), n_columns))
    X.sum_duplicates()
    X.data[:] = 1
    utilities = X @ rng.normal(size=n_columns) / 2 + rng.gumbel(size=len(groups))
    best = np.maximum.reduceat(utilities, groups.searchsorted(np.arange(n_groups)))
    return X, (utilities == best[groups]).astype(float), groups


def against_lbfgs(X: Any, y: Any, groups: Any, C: float, error: float) -> None:
    """Both end within `error` of the optimum. L-BFGS is told when; we have to prove it."""
    firsts = np.flatnonzero(np.diff(groups, prepend=-1))

    def value_and_gradient(w: Any) -> tuple[float, Any]:
        scores = X @ w
        scores -= np.maximum.reduceat(scores, firsts)[groups]
        p = np.exp(scores)
        masses = np.add.reduceat(p, firsts)
        p /= masses[groups]
        return C * (np.log(masses).sum() - y @ scores) + w @ w / 2, C * (X.T @ (p - y)) + w

    def fit(tol: float = error) -> Any:
        return fm.ConditionalMaxent(C, tol=tol).fit(X, y, groups)

    def stop(intermediate_result: Any) -> None:
        if intermediate_result.fun <= goal:
            raise StopIteration

    goal = (1 + error) * value_and_gradient(fit(error / 100).coef_)[0]
    settings = {"method": "L-BFGS-B", "jac": True, "options": {"ftol": 0, "gtol": 0}}
    peer = partial(minimize, value_and_gradient, np.zeros(X.shape[1]), callback=stop, **settings)
    their_seconds, theirs = timed(peer)
    ours = value_and_gradient(fit().coef_)[0]
    report("L-BFGS", their_seconds, theirs.fun, best_seconds(fit), ours)


def report(peer: str, their_seconds: float, theirs: float, seconds: float, ours: float) -> None:
    print(f"{peer:10} {their_seconds:9.3f} s  objective {theirs:.8g}")
    print(f"fastmaxent {seconds:9.3f} s  objective {ours:.8g}")
    print(f"{their_seconds / seconds:.1f}x")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cases = parser.add_subparsers(dest="case", required=True)
    nltk = cases.add_parser("nltk", help="prepositional phrases")
    nltk.add_argument("corpus", help="as for examples/attachment.py")
    nltk.add_argument("--iterations", type=int, default=100, help="NLTK's, whose default is 100")
    seeded = cases.add_parser("ragged", help="seeded groups of many sizes")
    seeded.add_argument("--fraction", type=float, default=1, help="of the groups and columns")
    seeded.add_argument("-C", type=float, default=1)
    seeded.add_argument("--error", type=float, default=1e-4)
    given = parser.parse_args(arguments)
    if given.case == "nltk":
        against_nltk(*attachment.read(given.corpus, "train"), given.iterations)
    else:
        X, y, groups = ragged(int(100_000 * given.fraction), int(1_000_000 * given.fraction))
        print(f"{groups[-1] + 1:,} groups, {X.shape[0]:,} x {X.shape[1]:,}, {X.nnz:,} non-zeros")
        against_lbfgs(X, y, groups, given.C, given.error)


if __name__ == "__main__":
    main()
