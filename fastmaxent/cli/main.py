"""The `fastmaxent` command: finds the subcommand, and runs it."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from fastmaxent import __version__
from fastmaxent.cli.process import exit_status
from fastmaxent.cli.terminal import say

# Each is a module here, with `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "train": "Fit a model to labelled data, and save it.",
    "predict": "Write a model's prediction for each row, as CSV.",
    "evaluate": "Measure a model on labelled data.",
    "inspect": "Show how a model was trained, and its strongest features.",
}
MISUSED = 2


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"error: {message} (see {self.prog} --help)")
        raise SystemExit(MISUSED)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status. Without `argv`, the process is the command's own."""
    return exit_status(_run, argv)


def _run(argv: Sequence[str]) -> None:
    arguments = _parser(argv).parse_args(argv)
    arguments.run(arguments)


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
