"""One pass over a text file, as whole processes: ours and Vowpal Wabbit. Or a long pipe."""

import argparse
import json
import math
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE, Popen, check_call, check_output

from benchmarks.command import OURS, measured

CLICKS = [sys.executable, str(Path(__file__).with_name("clicks.py"))]
PEER = [sys.executable, "-m", "vowpalwabbit", "--quiet"]
PEER_BITS = 18  # its default
FILE_ROWS, PIPE_ROWS = 2_000_000, 50_000_000
LEAST_PROBABILITY = 1e-6  # it prints six decimals


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("train", nargs="?", help="plain svmlight, with sorted indices (default: seeded clicks)")
    add("test", nargs="?", help="the same, for the log loss")
    add("--rows", type=int, help=f"of clicks (default: {FILE_ROWS:,}; in a pipe, {PIPE_ROWS:,})")
    add("--pipe", action="store_true", help="show our memory on clicks from a pipe")
    add("--repeats", type=int, default=3, help="the fastest run is reported")
    args = parser.parse_args(argv)
    if args.train and (args.pipe or args.rows):
        parser.error("--pipe and --rows are for the seeded clicks")
    if args.repeats < 1 or (args.rows is not None and args.rows < 100):
        parser.error("give at least 1 repeat and 100 rows")
    with tempfile.TemporaryDirectory() as folder:
        if args.pipe:
            _pipe(args.rows or PIPE_ROWS, folder)
        elif args.train:
            _race(args.train, args.test, args.repeats, folder)
        else:
            n_rows = args.rows or FILE_ROWS
            train, test = _clicks(n_rows, 0, folder), _clicks(n_rows // 10, 1, folder)
            _race(train, test, args.repeats, folder)


def _ours(data: str, model: str) -> list[str]:
    return [*OURS, "train", data, "-o", model, "--online", "--format", "svmlight"]


def _clicks(n_rows: int, seed: int, folder: str) -> str:
    with open(path := f"{folder}/clicks{seed}.svm", "wb") as file:
        check_call([*CLICKS, "generate", str(n_rows), str(seed)], stdout=file)
    return path


def _pipe(n_rows: int, folder: str) -> None:
    print(f"{'rows':>12}{'seconds':>9}{'rows/s':>12}{'peak MB':>9}")
    for length in n_rows // 10, n_rows:
        with Popen([*CLICKS, "generate", str(length), "0"], stdout=PIPE) as source:
            seconds, peak = measured(_ours("-", f"{folder}/model"), source.stdout)
        print(f"{length:12,}{seconds:9.2f}{length / seconds:12,.0f}{peak / 1e6:9.0f}", flush=True)


def _race(train: str, test: str | None, repeats: int, folder: str) -> None:
    model, its_train = f"{folder}/model", f"{folder}/train.vw"
    facts = json.loads(check_output([*CLICKS, "convert", train, its_train]))
    print(f"{'':14}{'seconds':>9}{'x ours':>8}{'rows/s':>12}{'peak MB':>9}{'log loss':>10}")

    def report(name: str, seconds: float, peak: int, loss: float | None) -> None:
        speed = f"{seconds:9.3f}{seconds / ours:8.1f}{facts['n_rows'] / seconds:12,.0f}"
        shown = "" if loss is None else f"{loss:10.4f}"
        print(f"{name:14}{speed}{peak / 1e6:9.0f}{shown}", flush=True)

    ours, peak = min(measured(_ours(train, model)) for _ in range(repeats))
    report("fastmaxent", ours, peak, _our_loss(model, test) if test else None)
    if find_spec("vowpalwabbit") is None:
        print("Vowpal Wabbit is not installed, and is skipped", file=sys.stderr)
        return
    labels = facts["labels"]
    bits = max(PEER_BITS, facts["last_index"].bit_length())
    # Enough bits that its columns, like ours, do not collide. Its classes share them.
    bits += 0 if len(labels) == 2 else (len(labels) - 1).bit_length()
    kind = ["--link", "logistic"] if len(labels) == 2 else ["--oaa", str(len(labels))]
    command = [*PEER, "-d", its_train, "-f", model, "-b", str(bits), "--loss_function", "logistic"]
    seconds, peak = min(measured([*command, *kind]) for _ in range(repeats))
    loss = _peer_loss(model, test, labels, folder) if test else None
    report("Vowpal Wabbit", seconds, peak, loss)


def _our_loss(model: str, test: str) -> float:
    command = [*OURS, "evaluate", model, test, "--json", "--format", "svmlight"]
    return json.loads(check_output(command))["log_loss"]


def _peer_loss(model: str, test: str, labels: list[float], folder: str) -> float:
    its_test, answers = f"{folder}/test.vw", f"{folder}/answers"
    check_output([*CLICKS, "convert", test, its_test, *map(str, labels)])
    wanted = [] if len(labels) == 2 else ["--probabilities", "--loss_function", "logistic"]
    check_call([*PEER, "-t", "-i", model, "-d", its_test, "-p", answers, *wanted])
    with open(its_test) as rows, open(answers) as lines:
        losses = [
            -math.log(max(_probability(int(row.split(None, 1)[0]), line), LEAST_PROBABILITY))
            for row, line in zip(rows, lines, strict=True)
        ]
    return math.fsum(losses) / len(losses)


def _probability(label: int, answer: str) -> float:
    """`answer` is the probability of the label 1, or `label:probability` for each class."""
    if ":" in answer:
        return float(dict(pair.split(":") for pair in answer.split())[str(label)])
    return float(answer) if label == 1 else 1 - float(answer)


if __name__ == "__main__":
    main()
