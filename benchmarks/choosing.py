"""Cross-validation and paths against a peer's, over the peer's whole grid.

Both sides' objectives are recomputed from their weights: on the first fold, or for glmnet on all
the rows. Our `tol` is tightened until our worst point is no worse than the peer's worst.
"""

import re
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold

import fastmaxent as fm
from benchmarks.data import data_parser, describe, load
from benchmarks.entrants import THREADS
from benchmarks.measure import best_seconds, timed
from benchmarks.problem import Problem, Solution

TOLERANCES = 10.0 ** -np.arange(4, 10)


class Entry(NamedTuple):
    """A peer's run, and what it solved."""

    seconds: float
    Cs: Any
    solutions: Iterable[Solution]
    rows: Any  # those that the solutions were fitted to
    l1_ratio: float = 0
    intercept: bool = True
    has_folds: bool = True


def scikit_learn(X: Any, y: Any, folds: list[Any]) -> Entry:
    settings = {"l1_ratios": (0,), "scoring": "neg_log_loss", "use_legacy_attributes": False}
    peer = LogisticRegressionCV(cv=folds, n_jobs=THREADS, **settings)
    with warnings.catch_warnings(action="ignore"):
        seconds, _ = timed(lambda: peer.fit(X, y))
    solutions = ((coef[:, :-1], coef[:, -1]) for coef in peer.coefs_paths_[0, 0])
    return Entry(seconds, peer.Cs_, solutions, folds[0][0])


def liblinear(X: Any, y: Any, folds: list[Any]) -> Entry:
    """-C keeps its weights to itself, so one fold is run again, untimed, with the same starts."""
    from liblinear.liblinear import PRINT_STRING_FUN
    from liblinear.liblinearutil import parameter, problem, train

    if y.max() > 1:
        raise SystemExit("LIBLINEAR has no softmax: give it two classes.")
    X, signs, rows, printed = sp.csr_matrix(X), 2.0 * y - 1, folds[0][0], []
    search = parameter(f"-s 0 -C -v {len(folds)}")
    search.print_func = PRINT_STRING_FUN(printed.append)
    seconds, _ = timed(partial(train, problem(signs, X), search))
    Cs = 2 ** np.array(re.findall(rb"log2c= *(\S+)", b"".join(printed)), float)

    def solutions() -> Iterator[Solution]:
        fold, settings = problem(signs[rows], X[rows]), parameter("-s 0 -q")
        for settings.C in Cs:
            model = train(fold, settings)
            weights = np.ctypeslib.as_array(model.w, (X.shape[1],)).copy()
            yield weights * model.get_labels()[0], np.zeros(1)
            settings.init_sol = np.ctypeslib.as_ctypes(weights)

    return Entry(seconds, Cs, solutions(), rows, intercept=False)


def glmnet(X: Any, y: Any, folds: list[Any], cross_validates: bool = False) -> Entry:
    X, numbers = sp.csc_matrix(X), np.zeros(len(y))
    for number, (_, held_out) in enumerate(folds if cross_validates else [], 1):
        numbers[held_out] = number
    with tempfile.TemporaryDirectory() as name:
        given = {"bounds": X.indptr, "rows": X.indices, "values": X.data, "y": y, "folds": numbers}
        for part, array in given.items():
            array.astype(np.float64).tofile(Path(name, part))
        subprocess.run(["Rscript", Path(__file__).with_name("glmnet.R")], cwd=name, check=True)
        found = {path.stem: np.fromfile(path) for path in Path(name).glob("*.out")}
    Cs, width = 1 / (len(y) * found["lambdas"]), y.max() + 1 if y.max() > 1 else 1
    places = found["points"].astype(int) - 1, found["places"].astype(int) - 1
    table = sp.csr_matrix((found["weights"], places), (len(Cs), width * (X.shape[1] + 1)))
    coefs = (row.toarray().reshape(width, -1) for row in table)
    solutions = ((coef[:, 1:], coef[:, 0]) for coef in coefs)
    return Entry(found["seconds"][0], Cs, solutions, slice(None), 1, has_folds=cross_validates)


PEERS = {
    "sklearn": scikit_learn,
    "liblinear": liblinear,
    "glmnet": glmnet,
    "cv.glmnet": partial(glmnet, cross_validates=True),
}


def compare(X: Any, y: Any, peer: str, n_folds: int) -> None:
    folds = list(StratifiedKFold(n_folds, shuffle=True, random_state=0).split(y, y))
    entry = PEERS[peer](X, y, folds)
    part = X[entry.rows], y[entry.rows]
    problems = [Problem(*part, C, entry.l1_ratio, entry.intercept) for C in entry.Cs]

    def objectives(solutions: Iterable[Solution]) -> Any:
        return np.array([p.objective(*own) for p, own in zip(problems, solutions, strict=True)])

    theirs = objectives(entry.solutions)
    for tol in TOLERANCES:
        settings = {"Cs": entry.Cs, "fit_intercept": entry.intercept, "tol": tol}
        walk = partial(fm.regularization_path, l1_ratio=entry.l1_ratio, **settings)
        models = walk(*part).models[::-1]  # each is dropped in turn, with its dense `coef`
        ours = objectives((m.coef, m.intercept) for m in (models.pop() for _ in problems))
        if (ours / theirs).max() <= (theirs / ours).max():
            break
    search = fm.LogisticRegressionCV(l1_ratios=entry.l1_ratio, cv=folds, **settings)
    seconds = best_seconds(partial(search.fit if entry.has_folds else walk, X, y))
    print(f"{len(entry.Cs)} Cs from {entry.Cs[0]:.3g} to {entry.Cs[-1]:.3g}")
    print(f"{peer:10} {entry.seconds:8.2f} s  at worst {(theirs / ours).max() - 1:+.1e} on ours")
    print(f"fastmaxent {seconds:8.2f} s  at worst {(ours / theirs).max() - 1:+.1e} on the peer's")
    print(f"{entry.seconds / seconds:.1f}x at tol={tol:g}")


def main(arguments: list[str] | None = None) -> None:
    parser = data_parser(__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth row")
    given = parser.parse_args(arguments)
    X, y = load(given.data, given.fraction)
    X, y = X[:: given.every], y[:: given.every]
    print(describe(given.data, X, y))
    compare(X, y, given.peer, given.folds)


if __name__ == "__main__":
    main()
