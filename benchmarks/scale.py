"""L2 and L1 fits of 300 million non-zeros, and of a tenth of that: time, memory and a pass."""

import argparse
from collections.abc import Sequence
from functools import partial

import numpy as np

from benchmarks.data import describe
from benchmarks.loops import hot_loops
from benchmarks.measure import CAN_MEASURE_MEMORY, megabytes, report_fit, with_peak_memory
from benchmarks.shapes import EVEN, Data, fields
from fastmaxent.core.machine import usable_cores

ROWS, COLUMNS, ROW_LENGTH = 10_000_000, 20_000_000, 30
SMALLEST_FRACTION = 1e-4


def generate(fraction: float) -> Data:
    size = round(ROWS * fraction), round(COLUMNS * fraction)
    return fields(np.random.default_rng(0), *size, shares=EVEN, length=ROW_LENGTH, indicators=False)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fraction", type=float, default=1.0, help="scales both sizes")
    parser.add_argument("-C", type=float, default=1.0, help="as in LogisticRegression")
    args = parser.parse_args(argv)
    if not args.fraction >= SMALLEST_FRACTION:
        parser.error(f"--fraction must be at least {SMALLEST_FRACTION:g}")
    if not CAN_MEASURE_MEMORY:
        parser.error("measuring memory needs Linux")
    tenth, whole = (_run(fraction, args.C) for fraction in (args.fraction / 10, args.fraction))
    print(f"At ten times the size, a pass costs {whole / tenth:.1f}x as much.")


def _run(fraction: float, C: float) -> float:
    """Reports one size, and returns the seconds of a pass."""
    X, y = generate(fraction)
    print(describe(f"fraction {fraction:g}", X, y))
    print(f"  the matrix {megabytes(X.data.nbytes + X.indices.nbytes + X.indptr.nbytes)}")
    a_pass = sum(loop.seconds for loop in hot_loops(X, len(EVEN), usable_cores()).values())
    print(f"  a pass     {a_pass:9.4f} s, {a_pass / X.nnz * 1e9:.2f} ns a non-zero", flush=True)
    for l1_ratio in (0.0, 1.0):
        peak, report = with_peak_memory(partial(report_fit, X, y, C, l1_ratio))
        print(f"  {report}")
        per_entry = f"{peak / X.nnz:.1f} bytes a non-zero"
        print(f"    peak     {megabytes(peak)} above the matrix, {per_entry}", flush=True)
    return a_pass


if __name__ == "__main__":
    main()
