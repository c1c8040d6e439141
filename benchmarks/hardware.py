"""What a second thread and the vector kernels gain, and how near the hot loops come to memory."""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest.mock import patch

import fastmaxent as fm
from benchmarks.data import UnusableDataError, data_parser, describe, load
from benchmarks.loops import hot_loops, sequential_read
from benchmarks.measure import best_seconds
from fastmaxent.core import kernels

THREADS = (1, 2)
L1_RATIOS = (0.0, 1.0)


def main(argv: Sequence[str] | None = None) -> None:
    parser = data_parser(__doc__, nargs="+")
    parser.add_argument(
        "--read-mb", type=int, default=2000, help="the size of the bandwidth test; above any cache"
    )
    args = parser.parse_args(argv)
    fm.show_config()
    bandwidth = {n: sequential_read(args.read_mb * 10**6, n).rate for n in THREADS}
    for n_jobs, rate in bandwidth.items():
        print(f"read bandwidth, n_jobs={n_jobs}: {rate / 1e9:.1f} GB/s")
    for source in args.data:
        X, y = load(source, args.fraction)
        print(describe(source, X, y), flush=True)
        _print_gains(source, args.fraction, args.C)
        for n_jobs in THREADS:
            for name, loop in hot_loops(X, int(y.max()) + 1, n_jobs).items():
                share = f"{loop.rate / bandwidth[n_jobs]:.0%} of the read bandwidth"
                speed = f"{loop.seconds * 1e3:9.3f} ms {loop.rate / 1e9:6.1f} GB/s"
                print(f"  {name:9}n_jobs={n_jobs}{speed}, {share}", flush=True)


def _print_gains(source: str, fraction: float, C: float) -> None:
    best, (one, two) = kernels.AVAILABLE[-1], THREADS
    baseline = _with_kernels("baseline", source, fraction, C, [two])
    vector = _with_kernels(best, source, fraction, C, THREADS)
    for l1_ratio in L1_RATIOS:
        fastest = vector[l1_ratio, two]
        for change, before in {
            f"n_jobs={one} to {two}": vector[l1_ratio, one],
            f"baseline to {best}": baseline[l1_ratio, two],
        }.items():
            gain = f"{before:9.4f} s to {fastest:.4f} s, {before / fastest:.2f}x"
            print(f"  fit, l1_ratio={l1_ratio:g}, {change:22}{gain}", flush=True)


def _with_kernels(instruction_set: str, *arguments: Any) -> dict[tuple[float, int], float]:
    """`_fit_seconds` in a new interpreter, since kernels are chosen at import."""
    spawn = multiprocessing.get_context("spawn")
    with (
        patch.dict(os.environ, FASTMAXENT_ISA=instruction_set),
        ProcessPoolExecutor(1, spawn) as pool,
    ):
        return pool.submit(_fit_seconds, *arguments).result()


def _fit_seconds(
    source: str, fraction: float, C: float, threads: Sequence[int]
) -> dict[tuple[float, int], float]:
    X, y = load(source, fraction)

    def seconds(l1_ratio: float, n_jobs: int) -> float:
        estimator = fm.LogisticRegression(C, l1_ratio=l1_ratio, n_jobs=n_jobs)
        return best_seconds(lambda: estimator.fit(X, y))

    return {(ratio, n_jobs): seconds(ratio, n_jobs) for ratio in L1_RATIOS for n_jobs in threads}


if __name__ == "__main__":
    try:
        main()
    except UnusableDataError as error:
        raise SystemExit(error) from None
