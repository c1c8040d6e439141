"""LIBLINEAR's programs and ours, as whole processes: time, memory, objective and accuracy."""

import argparse
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from subprocess import check_output

from benchmarks.command import measured

# A child's peak memory starts at its parent's size, so this process imports nothing large.
OURS = [sys.executable, "-m", "fastmaxent.cli.liblinear_{}"]
OBJECTIVES = [sys.executable, "-m", "benchmarks.drop_in_objective"]
LONG = 10  # seconds; a run this long is steady enough without repeats
HEADING = (
    f"{'':18}{'train s':>9}{'x ours':>8}{'peak MB':>9}{'objective':>16}"
    f"{'predict s':>11}{'x ours':>8}{'peak MB':>9}{'accuracy or MSE':>17}"
)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("train", metavar="TRAIN", help="an svmlight file that LIBLINEAR can read")
    add("test", metavar="TEST", nargs="?", help="another, to predict (default: TRAIN)")
    add("--solvers", default="1", help="LIBLINEAR's numbers, as in 0,1,6 (default: 1)")
    add("--flags", default="", help="more for both trainers, as in --flags='-c 10 -B 1'")
    add("--probabilities", action="store_true", help="predict with -b 1")
    add("--theirs", default="liblinear-{}", help="its programs, with {} for train or predict")
    add("--repeats", type=int, default=3, help="the fastest run is reported")
    args = parser.parse_args(argv)
    if not shutil.which(args.theirs.format("train")):
        parser.error(f"{args.theirs.format('train')} is not installed; see --theirs")
    print(HEADING)
    for number in args.solvers.split(","):
        with tempfile.TemporaryDirectory() as folder:
            _compare(args, number, Path(folder))


def _compare(args: argparse.Namespace, number: str, folder: Path) -> None:
    entrants = {"fastmaxent": OURS, "LIBLINEAR": [args.theirs]}
    flags, models = f"-s {number} {args.flags}", [str(folder / name) for name in entrants]
    wanted = ["-b", "1"] if args.probabilities else []
    runs = []
    for program, model in zip(entrants.values(), models, strict=True):
        train = [*program[:-1], program[-1].format("train"), *flags.split(), args.train, model]
        predict = [*program[:-1], program[-1].format("predict"), *wanted]
        predict += [args.test or args.train, model, f"{model}.out"]
        costs = _cost(train, args.repeats), _cost(predict, args.repeats)
        runs.append((*costs, re.findall(r"= (\S+)", check_output(predict, text=True))[0]))
    objectives = check_output([*OBJECTIVES, args.train, flags, *models]).split()
    our_training, our_predicting, _ = runs[0]
    for name, (training, predicting, score), value in zip(entrants, runs, objectives, strict=True):
        print(
            f"-s {number:<4}{name:11}{_shown(training, our_training)}{float(value):16.9g}"
            f"  {_shown(predicting, our_predicting)}{score:>17}",
            flush=True,
        )


def _cost(command: list[str], repeats: int) -> tuple[float, int]:
    costs = [measured(command)]
    while len(costs) < repeats and costs[0][0] < LONG:
        costs.append(measured(command))
    return min(costs)


def _shown(cost: tuple[float, int], ours: tuple[float, int]) -> str:
    return f"{cost[0]:9.3f}{cost[0] / ours[0]:8.1f}{cost[1] / 1e6:9.0f}"


if __name__ == "__main__":
    main()
