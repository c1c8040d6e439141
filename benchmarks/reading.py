"""Reading and writing svmlight files, beside scikit-learn: time and peak memory."""

import argparse
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from benchmarks.data import UnusableDataError, describe, load
from benchmarks.measure import CAN_MEASURE_MEMORY, best_seconds, megabytes, with_peak_memory
from benchmarks.shapes import SHAPES
from fastmaxent import read_svmlight, write_svmlight
from fastmaxent.core.machine import usable_cores
from fastmaxent.io.files import line_blocks

PEER = "scikit-learn"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    sources = f"an svmlight file, an .npz matrix, or a seeded shape: {', '.join(SHAPES)}"
    parser.add_argument("data", metavar="DATA", help=sources)
    parser.add_argument("--fraction", type=float, default=1.0, help="scales a seeded shape")
    args = parser.parse_args(argv)
    if not CAN_MEASURE_MEMORY:
        parser.error("measuring memory needs Linux")
    try:
        X, y = load(args.data, args.fraction)
    except (OSError, UnusableDataError) as error:
        parser.error(str(error))
    print(describe(args.data, X, y))
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = os.path.join(folder, "ours.svm"), os.path.join(folder, "theirs.svm")
        print("writing")
        _compare(partial(dump_svmlight_file, X, y, theirs), partial(write_svmlight, ours, X, y))
        is_matrix = args.data in SHAPES or Path(args.data).suffix == ".npz"
        return _reading(theirs if is_matrix else args.data)


def _reading(path: str) -> int:
    peer = partial(load_svmlight_file, path, zero_based=True)
    result = _arrays(*read_svmlight(path))
    if not all(map(np.array_equal, result, _arrays(*peer()))):
        print("The two readers disagree.")
        return 1
    text_size = sum(len(block.text) for block in line_blocks(path))
    result_size = sum(array.nbytes for array in result)
    print(f"reading {text_size / 1e6:,.1f} MB of text into {result_size / 1e6:,.1f} MB")
    _compare(peer, partial(read_svmlight, path))
    return 0


def _arrays(X: Any, y: Any) -> list[Any]:
    return [X.indptr, X.indices, X.data, y]


def _compare(peer: Callable[[], object], ours: Callable[..., object]) -> None:
    tasks = {PEER: peer}
    for n_jobs in sorted({1, usable_cores()}):
        tasks[f"fastmaxent, n_jobs={n_jobs}"] = partial(ours, n_jobs=n_jobs)
    seconds = {}
    for name, task in tasks.items():
        peak, seconds[name] = with_peak_memory(task)[0], best_seconds(task)
        speed = f"{seconds[name]:9.4f} s {seconds[PEER] / seconds[name]:6.1f}x"
        print(f"  {name:24}{speed}   peak {megabytes(peak)}", flush=True)


if __name__ == "__main__":
    raise SystemExit(main())
