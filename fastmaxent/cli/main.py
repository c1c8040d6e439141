"""The `fastmaxent` command: finds the subcommand, and turns each failure into one line."""

import argparse
import atexit
import gc
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from fastmaxent import __version__
from fastmaxent.cli.terminal import say

# Each is a module here, with `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "train": "Fit a model to labelled data, and save it.",
    "predict": "Write a model's prediction for each row, as CSV.",
    "evaluate": "Measure a model on labelled data.",
    "inspect": "Show how a model was trained, and its strongest features.",
}
FAILED, MISUSED, SIGNALLED = 1, 2, 128
GRACE = 2  # seconds

_received: list[int] = [signal.SIGINT]  # the last is behind a KeyboardInterrupt


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"error: {message} (see {self.prog} --help)")
        raise SystemExit(MISUSED)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status. Without `argv`, the process is the command's own."""
    if argv is None:
        argv = sys.argv[1:]
        _prepare_process()
    try:
        arguments = _parser(argv).parse_args(argv)
        arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return SIGNALLED + _received[-1]
    except BrokenPipeError:  # as with `| head`, which has all that it wants
        _settle_stdout()
        return 0
    except (ValueError, TypeError, OverflowError, OSError, MemoryError, ImportError) as error:
        say(f"error: {_described(error)}")
        _settle_stdout()
        return FAILED
    return 0


def _parser(argv: Sequence[str]) -> Parser:
    parser = Parser(prog="fastmaxent", description="Fast, certified logistic regression.")
    parser.add_argument("--version", action="version", version=f"fastmaxent {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        # An abbreviation would stop working when a new option shares its start.
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in argv[:1]:  # the others' imports would take time
            module = import_module(f"{__package__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _prepare_process() -> None:
    # A fit holds BLAS to one thread, and the idle ones would spin on our cores as NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and rows make many objects and few cycles, and none is worth a search at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _terminate)


def _terminate(number: int, _: object) -> NoReturn:
    """Unwinds, which removes temporary files."""
    signal.alarm(GRACE)  # a compiled module that is being imported can swallow the exception
    _received.append(number)  # DuckDB turns the exception into a KeyboardInterrupt
    sys.exit(SIGNALLED + number)


def _settle_stdout() -> None:
    """Drops what cannot be written, or Python would try again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    message = str(error) or type(error).__name__
    return re.sub(r"pass categorical=\[(.*?)\]", r"give --categorical \1", message)
