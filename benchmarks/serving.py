"""Prediction beside scikit-learn and NumPy: python -m benchmarks.serving [--quick]

All three use the same seeded weights, ours after a save and a mapped load. The weights are drawn,
not fitted: under L2 every column has one, and under L1 a few, mostly in frequent columns.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import fastmaxent as fm

NON_ZEROS = 50
FIRST_PREDICTION = (
    "import sys, fastmaxent as fm; "
    "fm.load(sys.argv[1], mmap=True).predict_proba_one(([1, 5], [1.0, 2.0]))"
)
HEADINGS = {
    "One row (goals: 100x and 3x)": "fastmaxent | scikit-learn | ratio | NumPy | ratio",
    "A batch (goal: 2x)": "input | fastmaxent | scikit-learn | ratio | ratio on one thread",
    "A new process (goal: +30 ms)": "file | mapped load | import numpy | fastmaxent | difference",
}
ONE_ROW, BATCH, PROCESS = HEADINGS


def problem(n_classes: int, penalty: str, n_columns: int, n_rows: int) -> tuple[Any, Any, Any]:
    """Rows whose columns follow Zipf's law, as words do, with weights and intercepts."""
    rng = np.random.default_rng(0)
    by_frequency = rng.permutation(n_columns).astype(np.int32)
    ranks = np.sort((n_columns - NON_ZEROS) ** rng.random((n_rows, NON_ZEROS))).astype(int)
    columns = np.sort(by_frequency[ranks - 1 + np.arange(NON_ZEROS)])  # distinct within a row
    bounds = np.arange(n_rows + 1, dtype=np.int32) * NON_ZEROS
    X = sp.csr_matrix((rng.random(columns.size), columns.ravel(), bounds), (n_rows, n_columns))
    weights = rng.normal(size=(n_columns, 1 if n_classes == 2 else n_classes))
    if penalty == "L1":
        chances = np.empty(n_columns)
        chances[by_frequency] = np.minimum(0.2, 2 * n_columns**0.5 / np.arange(1, n_columns + 1))
        weights[rng.random(weights.shape) > chances[:, None]] = 0
    return X, weights, rng.normal(size=weights.shape[1])


def seconds_each(jobs: Sequence[Callable[[], object]], budget: float) -> list[float]:
    """Each job's best time. They take turns, so that a change in the machine's load hits all."""
    best = [np.inf] * len(jobs)
    for _, (place, job) in itertools.product(range(3), enumerate(jobs)):
        end = time.perf_counter() + budget / 3
        while (start := time.perf_counter()) < end:
            job()
            best[place] = min(best[place], time.perf_counter() - start)
    return best


def one_row(model: fm.Model, peer: Any, X: Any, weights: Any, budget: float) -> list[str]:
    rows = [X[i] for i in range(1000)]
    # NumPy indexes faster with intp, and with one class's weights in a 1-d array.
    pairs = [(row.indices.astype(np.intp), row.data) for row in rows]
    w, b = (
        (weights[:, 0], peer.intercept_[0]) if weights.shape[1] == 1 else (weights, peer.intercept_)
    )

    def ours() -> None:
        for pair in pairs:
            model.predict_proba_one(pair)

    def theirs() -> None:
        for row in rows[:20]:
            peer.predict_proba(row)

    def logistic() -> None:
        for i, v in pairs:
            expit(w[i] @ v + b)

    def softmax() -> None:
        for i, v in pairs:
            scores = v @ w[i] + b
            p = np.exp(scores - scores.max())
            p /= p.sum()

    jobs = ours, theirs, logistic if w.ndim == 1 else softmax
    own, other, plain = np.divide(seconds_each(jobs, budget), (len(pairs), 20, len(pairs))) * 1e6
    return [
        f"{own:.2f} us",
        f"{other:.0f} us",
        f"{other / own:.0f}x",
        f"{plain:.2f} us",
        f"{plain / own:.1f}x",
    ]


def batch(model: fm.Model, peer: Any, X: Any, budget: float) -> list[str]:
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-12)
    jobs = (
        lambda: model.predict_proba(X),
        lambda: model.predict_proba(X, n_jobs=1),
        lambda: peer.predict_proba(X),
    )
    own, alone, other = np.multiply(seconds_each(jobs, budget), 1e3)
    name = f"{X.shape[0]:,} {'sparse' if sp.issparse(X) else 'dense'} rows"
    return [
        name,
        f"{own:.1f} ms",
        f"{other:.1f} ms",
        f"{other / own:.1f}x",
        f"{other / alone:.1f}x",
    ]


def new_process(path: Path, budget: float) -> list[str]:
    def run(code: str) -> Callable[[], object]:
        return lambda: subprocess.run([sys.executable, "-c", code, path], check=True)

    jobs = lambda: fm.load(path, mmap=True), run("import numpy"), run(FIRST_PREDICTION)
    load, bare, own = np.multiply(seconds_each(jobs, budget), 1e3)
    size = f"{path.stat().st_size / 1e3:,.0f} kB"
    return [size, f"{load:.2f} ms", f"{bare:.0f} ms", f"{own:.0f} ms", f"{own - bare:+.0f} ms"]


def measure(
    n_classes: int, penalty: str, n_columns: int, path: Path, quick: bool
) -> Iterator[tuple[str, list[str]]]:
    n_rows, budget = (2000, 0.01) if quick else (100_000, 1.0)
    X, weights, intercept = problem(n_classes, penalty, n_columns, n_rows)
    fm.Model(np.arange(n_classes), n_columns, None, intercept, weights, None).save(path)
    model, peer = fm.load(path, mmap=True), LogisticRegression()
    # In this order of coef_, scikit-learn's sparse product does not copy it: its best case.
    peer.classes_, peer.coef_, peer.intercept_ = model.classes, weights.T, intercept
    peer.n_features_in_ = n_columns
    yield ONE_ROW, one_row(model, peer, X, weights, budget)
    yield BATCH, batch(model, peer, X, budget)
    if n_columns <= 1000:
        dense = np.random.default_rng(1).normal(size=(n_rows // 5, n_columns))
        yield BATCH, batch(model, peer, dense, budget)
    yield PROCESS, new_process(path, 2 * budget)


def print_table(title: str, rows: list[list[str]]) -> None:
    headings = ["classes", "penalty", "columns", *HEADINGS[title].split(" | ")]
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    print(f"\n{title}\n")
    for row in headings, ["-" * (width - 1) + ":" for width in widths], *rows:
        print("|", " | ".join(map(str.rjust, row, widths)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that it runs")
    quick = parser.parse_args().quick
    fm.show_config()
    tables: dict[str, list[list[str]]] = {title: [] for title in HEADINGS}
    widths = 1000, 150_000 if quick else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        for case in itertools.product((2, 20), ("L2", "L1"), widths):
            for title, cells in measure(*case, Path(folder, "model.fmx"), quick):
                tables[title].append([str(case[0]), case[1], f"{case[2]:,}", *cells])
    for title, rows in tables.items():
        print_table(title, rows)


if __name__ == "__main__":
    main()
