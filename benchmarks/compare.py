"""Time fastmaxent and its installed peers to the same value of the same objective."""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from benchmarks.data import UnusableDataError, data_parser, describe, load
from benchmarks.entrants import OURS, entrants
from benchmarks.measure import CAN_MEASURE_MEMORY, megabytes
from benchmarks.plot import draw
from benchmarks.problem import Problem
from benchmarks.race import LADDER, Result, find_optimum, race
from benchmarks.runner import EntrantError, Runner

CERTIFIED = f"{OURS}, certified"


def main(argv: Sequence[str] | None = None) -> None:
    args = _arguments(argv)
    X, y = load(args.data, args.fraction, args.labels)
    problem = Problem(X, y, args.C, args.l1_ratio, args.intercept)
    names = [name for name in entrants(problem) if name.startswith(tuple(args.only.split(",")))]
    if not names:
        raise SystemExit(f"--only matches none of {', '.join(entrants(problem))}")
    title = f"{describe(args.data, X, y)}\n"
    title += f"C={args.C:g} l1_ratio={args.l1_ratio:g} intercept={args.intercept}"
    print(title, f"target={args.target:g}", flush=True)
    optimum, proof = args.optimum, "given"
    if optimum is None:
        optimum, proof = find_optimum(problem, args.target / 10)
    print(f"optimum={optimum:.10g} ({proof})", flush=True)

    results = {}
    for label, result in _races(problem, names, optimum * (1 + args.target), args):
        print(f"  {label:26}{_row(result)}", flush=True)
        if any(run.objective < optimum * (1 - args.target / 10) for run in result.runs):
            raise SystemExit(f"{label} went below the optimum, which is therefore wrong.")
        results[label] = result
    _print_ratios(results)
    if args.json:
        record = {label: asdict(result) for label, result in results.items()}
        with args.json.open("a") as file:
            row = vars(args) | {"optimum": optimum, "results": record}
            print(json.dumps(row, default=str), file=file)
    if args.plot:
        draw(results, optimum, args.target, title, args.plot)


def _races(
    problem: Problem, names: list[str], goal: float, args: argparse.Namespace
) -> Iterator[tuple[str, Result]]:
    field, cap = entrants(problem), args.cap
    for name in names:
        ladders = {name: LADDER} | ({CERTIFIED: [args.target]} if name == OURS else {})
        for label, ladder in ladders.items():
            result = race(field[name], problem, goal, ladder, cap)
            if args.memory and result.runs:
                with Runner(field[name], problem, cap) as runner:
                    result.peak_bytes = runner.peak_memory(result.runs[-1].tol)
            yield label, result
        # Times alone need only the fastest peer, so one that is far behind it is cut short.
        if name != OURS and not (args.memory or args.plot):
            cap = min(cap, 3 * result.seconds + 0.5)


def _row(result: Result) -> str:
    outcome = result.failure or f"{result.seconds:9.4f} s  tol={result.runs[-1].tol:.1e}"
    return outcome if result.peak_bytes is None else f"{outcome:24}{megabytes(result.peak_bytes)}"


def _print_ratios(results: dict[str, Result]) -> None:
    finished = {label: result.seconds for label, result in results.items() if not result.failure}
    ours = {label: finished.pop(label) for label in (OURS, CERTIFIED) if label in finished}
    if finished:
        peer = min(finished, key=finished.__getitem__)
        for label, seconds in ours.items():
            print(f"{label}: {finished[peer] / seconds:.2f}x the speed of the fastest peer, {peer}")


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = data_parser(__doc__)
    add = parser.add_argument
    add("--l1-ratio", type=float, default=0.0, help="as in LogisticRegression")
    add("--intercept", action=argparse.BooleanOptionalAction, default=True)
    add("--labels", type=Path, metavar="FILE", help="a .npy file, or text with a label a line")
    add("--target", type=float, default=1e-4, help="the relative error to reach")
    add("--optimum", type=float, help="the least objective, if it is known")
    add("--cap", type=float, default=60.0, help="seconds that one fit may take")
    add("--only", default="", help="entrants' names or prefixes, comma-separated")
    add("--memory", action="store_true", help="report peak memory above the caller's matrix")
    add("--plot", type=Path, metavar="FILE", help="draw error against time")
    add("--json", type=Path, metavar="FILE", help="append the results, as one line")
    args = parser.parse_args(argv)
    if not (0 < args.C < math.inf and 0 <= args.l1_ratio <= 1 and args.target > 0):
        parser.error("C must be positive and finite, l1-ratio from 0 to 1, and target positive")
    if args.memory and not CAN_MEASURE_MEMORY:
        parser.error("--memory needs Linux")
    if args.plot and not find_spec("matplotlib"):
        parser.error("--plot needs matplotlib")
    return args


if __name__ == "__main__":
    try:
        main()
    except (UnusableDataError, EntrantError) as error:
        raise SystemExit(error) from None
