"""What the commands' DATA argument may be: a seeded shape, an .npz matrix or an svmlight file."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from benchmarks.shapes import SHAPES, Data, generate


class UnusableDataError(ValueError):
    """The file does not hold a matrix with one label a row."""


class MultiLabelError(UnusableDataError):
    """Its rows have several labels."""


def load(source: str, fraction: float = 1.0, labels: Path | None = None) -> Data:
    """`fraction` scales a seeded shape. `labels` is a .npy or text file that replaces a file's."""
    if source in SHAPES:
        return generate(source, fraction)
    X, y = read_npz(source) if source.endswith(".npz") else _read_svmlight(source)
    if labels is not None:
        y = np.load(labels) if labels.suffix == ".npy" else np.loadtxt(labels, dtype=str)
    if y is None:
        raise UnusableDataError(f"{source} has no labels: it needs an array named y.")
    if y.ndim > 1 and y.shape[1] > 1:
        raise MultiLabelError(f"{source} has several labels a row.")
    if len(y) != X.shape[0]:
        raise UnusableDataError(f"{source} has {X.shape[0]} rows, but there are {len(y)} labels.")
    X = X if X.dtype == np.float32 else X.astype(np.float64, copy=False)
    return X, np.unique(y.ravel(), return_inverse=True)[1]


def read_npz(path: str) -> tuple[Any, Any]:
    with np.load(path) as stored:
        if "X" in stored:
            X = stored["X"]
        elif "format" in stored:
            X = sp.csr_matrix(sp.load_npz(path))
        elif {"data", "indices", "indptr", "shape"} <= set(stored):
            arrays = stored["data"], stored["indices"], stored["indptr"]
            X = sp.csr_matrix(arrays, shape=tuple(stored["shape"]))
        else:
            raise UnusableDataError(f"{path} needs X, or else data, indices, indptr and shape.")
        return X, stored.get("y")


def _read_svmlight(path: str) -> tuple[Any, Any]:
    try:
        X, label_sets = load_svmlight_file(path, multilabel=True)
    except ValueError as error:
        raise UnusableDataError(f"{path} is not an svmlight file: {error}") from error
    if any(len(labels) != 1 for labels in label_sets):
        raise MultiLabelError(f"{path} does not have one label a row.")
    # Built anew, the matrix has 32-bit indices, which most peers need.
    return sp.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape), np.ravel(label_sets)


def describe(source: str, X: Any, y: Any) -> str:
    entries = f"{X.nnz:,} non-zeros" if sp.issparse(X) else "dense"
    size = f"{X.shape[0]:,} x {X.shape[1]:,}"
    return f"{Path(source).name}: {size}, {entries}, {X.dtype}, {y.max() + 1} classes"


def data_parser(description: str | None, nargs: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    sources = f"an .npz matrix, an svmlight file, or a seeded shape: {', '.join(SHAPES)}"
    parser.add_argument("data", metavar="DATA", nargs=nargs, type=_source, help=sources)
    parser.add_argument("--fraction", type=float, default=1.0, help="scales a seeded shape")
    parser.add_argument("-C", type=float, default=1.0, help="as in LogisticRegression")
    return parser


def _source(text: str) -> str:
    if text not in SHAPES and not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is neither a file nor one of {', '.join(SHAPES)}")
    return text
