"""From raw text to a saved model, as whole processes: ours, scikit-learn and fastText."""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from subprocess import DEVNULL, CalledProcessError, Popen, check_output
from typing import IO, NamedTuple

# A child's peak memory starts at its parent's size, so this process imports nothing large.
OURS = [sys.executable, "-m", "fastmaxent"]
PEERS = [sys.executable, str(Path(__file__).with_name("command_peers.py"))]
PACKAGES = {"scikit-learn": "sklearn", "fastText": "fasttext"}
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Entrant(NamedTuple):
    train: list[str]
    test: list[str]  # prints JSON with an accuracy


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "files", nargs="*", metavar="TRAIN TEST", help="in fastText's format (default: seeded text)"
    )
    add("--rows", type=int, default=25_000, help="of the seeded text")
    add("--ngrams", type=int, default=1, help="for every entrant")
    add("--repeats", type=int, default=3, help="the fastest run is reported")
    args = parser.parse_args(argv)
    if len(args.files) not in (0, 2) or min(args.rows, args.ngrams, args.repeats) < 1:
        parser.error("give two files or none, and positive numbers")
    with tempfile.TemporaryDirectory() as folder:
        train, test = args.files or [f"{folder}/train.txt", f"{folder}/test.txt"]
        if not args.files:
            check_output([*PEERS, "generate", str(args.rows), train, test])
        model, ours = f"{folder}/model", None
        print(f"{'':14}{'seconds':>9}{'x ours':>8}{'peak MB':>9}{'model MB':>10}{'accuracy':>10}")
        for name, entrant in _entrants(train, test, model, str(args.ngrams)).items():
            seconds, peak = min(measured(entrant.train) for _ in range(args.repeats))
            ours = ours or seconds
            accuracy = json.loads(check_output(entrant.test))["accuracy"]
            sizes = f"{peak / 1e6:9.0f}{os.path.getsize(model) / 1e6:10.1f}"
            print(
                f"{name:14}{seconds:9.3f}{seconds / ours:8.1f}{sizes}{accuracy:10.4f}", flush=True
            )
            os.remove(model)


def _entrants(train: str, test: str, model: str, ngrams: str) -> dict[str, Entrant]:
    known = ["--format", "fasttext"]
    entrants = {
        "fastmaxent": Entrant(
            [*OURS, "train", train, "-o", model, "--ngrams", ngrams, *known],
            [*OURS, "evaluate", model, test, "--json", *known],
        )
    }
    for name, package in PACKAGES.items():
        if find_spec(package) is None:
            print(f"{name} is not installed, and is skipped", file=sys.stderr)
            continue
        entrants[name] = Entrant(
            [*PEERS, f"train_{package}", train, model, ngrams],
            [*PEERS, f"score_{package}", model, test],
        )
    return entrants


def measured(command: list[str], stdin: IO[bytes] | None = None) -> tuple[float, int]:
    """The seconds from start to exit, and the most resident bytes."""
    began = time.perf_counter()
    with Popen(command, stdin=stdin, stdout=DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    if status:
        raise CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return seconds, usage.ru_maxrss * RSS_UNIT


if __name__ == "__main__":
    main()
